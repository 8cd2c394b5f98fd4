//! The simulator as its user drives it.

mod call;
mod control;
mod inspect;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use isa::Chip;
use machine::gpu::{Access, Dispatch, DispatchId};

pub use call::{Call, CallProgress, RunningCall};

use crate::execute::{Code, Surroundings};
use crate::group::members;
use crate::hang::Quiet;
use crate::history::{Entry, Past, Recording};
use crate::kernel::Kernel;
use crate::observe::{Observers, Watches};
use crate::schedule::{Crew, Dispatcher, Policy, Reach, Shift, Worker};
use crate::{Error, Event, Mapping, Observer, Progress, Result, RuntimeEvent, Turn, WaveView};

/// What the clock is moved on by when the user is told to nap: 100 microseconds.
const NAP_TICKS: u32 = 10_000;
/// History is tended between runs, so while it is recorded they are no longer than this.
const RECORDED_RUN: u64 = 100_000;

#[derive(Clone, Copy)]
pub struct Config {
    pub chip: &'static Chip,
    /// Their agent ids count from 1.
    pub gpus: u32,
    /// For each GPU. A unit holds `Config::WAVES_PER_UNIT` waves.
    pub compute_units: u32,
    /// Picks the schedule. With 0, waves take long turns in order.
    pub seed: u64,
    /// More than one spreads work-groups over the host's cores, and gives up reproducibility.
    pub threads: usize,
    /// Whether a debugger is there to take `s_trap 3`, which otherwise does nothing.
    pub debugger: bool,
}

impl Config {
    pub const WAVES_PER_UNIT: u32 = 32;
}

/// A kernel dispatch packet that is ready to run.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Its id is the user's to choose. `entry` is filled in from the kernel descriptor.
    pub dispatch: Dispatch,
    /// Where the 64-byte packet is; it must stay there until the dispatch is done.
    pub packet_address: u64,
    /// Where the `amd_queue_t` is.
    pub queue_address: u64,
    /// One of the runtime's own kernels: it is never listed, held back or stopped by the debugger,
    /// and it uses up no wave ids.
    pub internal: bool,
}

impl Launch {
    pub const PACKET_BYTES: u64 = 64;
}

pub struct Simulator {
    config: Config,
    pub(crate) surroundings: Surroundings,
    dispatcher: Mutex<Dispatcher>,
    pub(crate) worker: Worker,
    policy: Policy,
    crew: Option<Crew>,
    pub(crate) observers: Observers,
    events: VecDeque<Event>,
    /// Whether the user's kernels may start waves.
    pub(crate) allows_new_waves: bool,
    pub(crate) history_budget: u64,
    pub(crate) recording: Option<Recording>,
    /// While this is there, all the state above is that of an earlier moment.
    pub(crate) past: Option<Past>,
    /// Whether a replay goes on even through a stretch with no resumed wave.
    pub(crate) is_flowing: bool,
    /// Whether history must keep its epochs, because a replay has its place among them.
    pub(crate) is_history_pinned: bool,
    pub(crate) quiet: Quiet,
}

impl Simulator {
    pub fn new(config: Config) -> Self {
        let mut surroundings = Surroundings::default();
        surroundings.debugger = config.debugger;
        Self {
            config,
            surroundings,
            dispatcher: Mutex::new(Dispatcher::new(&config)),
            worker: Worker::default(),
            policy: Policy::new(config.seed),
            crew: Crew::new(config.threads),
            observers: Observers::default(),
            events: VecDeque::new(),
            allows_new_waves: true,
            history_budget: 0,
            recording: None,
            past: None,
            is_flowing: false,
            is_history_pinned: false,
            quiet: Quiet::default(),
        }
    }

    /// # Safety
    /// A direct backing must stay valid for reads and writes of `bytes` bytes until it is
    /// unmapped or the simulator is dropped.
    pub unsafe fn map(&mut self, mapping: Mapping) -> Result<()> {
        self.surroundings.memory.map(mapping)
    }

    /// Removes the mapping that starts at `address`, and any code in it.
    pub fn unmap(&mut self, address: u64) {
        if self.recording.is_some() && self.surroundings.memory.may_have_used(address) {
            self.stop_recording();
        }
        if self.surroundings.memory.unmap(address) {
            self.each_code(Code::forget_all);
        }
    }

    /// Makes a mapped range executable. Instructions are decoded when first reached.
    pub fn load_code(&mut self, address: u64, bytes: u64) {
        self.surroundings.memory.add_code(address, bytes);
        self.each_code(Code::forget_all);
    }

    /// Tells watchpoints, history and observers what the runtime does.
    pub fn notify(&mut self, event: &RuntimeEvent) {
        self.at_present(|this| this.notify_present(event));
    }

    fn notify_present(&mut self, event: &RuntimeEvent) {
        self.note_copy(event);
        self.observers.each(|observer| observer.runtime(event));
        let RuntimeEvent::Copy { to, from, bytes, .. } = *event else { return };
        if let Some(watches) = self.observers.get::<Watches>() {
            for (address, kind) in [(from, Access::Read), (to, Access::Write)] {
                let touched = address.into_iter().flat_map(|at| watches.touched(at, bytes, kind));
                self.events.extend(touched.map(Event::CopyWatched));
            }
        }
        if let Some(address) = to {
            self.forget_code_in(address, bytes);
        }
    }

    /// Dispatches run side by side, so submit one only when its queue's barriers allow.
    pub fn submit(&mut self, launch: Launch) -> Result<()> {
        self.at_present(|this| this.submit_to_present(launch))
    }

    fn submit_to_present(&mut self, launch: Launch) -> Result<()> {
        let (Dispatch { id, agent, .. }, is_internal) = (&launch.dispatch, launch.internal);
        let (id, agent) = (*id, *agent);
        self.log_copies();
        if !(1..=self.config.gpus.into()).contains(&agent.0) {
            return Err(Error::Launch(format!("there is no GPU {}", agent.0)));
        }
        let kernel = Kernel::new(launch, self.config.chip, &self.surroundings.memory)?;
        self.observers.each(|observer| observer.dispatch_began(&kernel.launch));
        if kernel.group_count() == 0 {
            self.observers.each(|observer| observer.dispatch_ended(id));
            self.events.push_back(Event::DispatchDone(id));
            return Ok(());
        }
        let kernel = Arc::new(kernel);
        self.dispatcher().add(Arc::clone(&kernel));
        self.log(Entry::Submit(kernel));
        self.expose("the host has since launched a kernel");
        if !is_internal {
            self.note_dispatch_start(id);
        }
        Ok(())
    }

    /// Ends a dispatch and its waves at once, with no event.
    pub fn abort(&mut self, dispatch: DispatchId) {
        self.at_present(|this| {
            if this.dispatcher().find(dispatch).is_some() {
                this.observers.each(|observer| observer.dispatch_ended(dispatch));
                this.remove_dispatch(dispatch);
                this.log(Entry::Abort(dispatch));
                this.expose("a dispatch has since been aborted");
                this.tend_history();
            }
        });
    }

    pub(crate) fn remove_dispatch(&mut self, dispatch: DispatchId) {
        let dispatcher = self.dispatcher.get_mut().unwrap_or_else(PoisonError::into_inner);
        dispatcher.remove(dispatch);
        let groups = &mut self.worker.groups;
        for group in groups.extract_if(.., |group| group.shared.kernel().dispatch().id == dispatch)
        {
            dispatcher.retire(&group.shared.place);
        }
    }

    /// Makes a dispatch that has just been submitted take the turns of a `schedule`. When they
    /// are used up, or no longer fit, the scheduler chooses as usual.
    pub fn follow(&mut self, dispatch: DispatchId, schedule: &[Turn]) {
        self.policy.script = schedule.iter().rev().map(|turn| (dispatch, *turn)).collect();
    }

    /// Runs about `budget` wave-instructions on each thread, or until there is an event.
    /// `100_000` take about a millisecond.
    pub fn run(&mut self, budget: u64) -> Progress {
        let progress = match self.past {
            Some(_) => self.run_in_past(budget),
            None => self.run_at_present(budget),
        };
        self.events.extend(self.worker.events.drain(..));
        progress
    }

    fn run_at_present(&mut self, mut budget: u64) -> Progress {
        if self.history_budget > 0 {
            budget = budget.min(RECORDED_RUN);
            match self.recording {
                Some(_) => self.log_copies(),
                None => self.tend_history(),
            }
        }
        let is_shared = self.crew.is_some() && self.is_worth_sharing();
        let (mut shift, policy, crew) = self.shift();
        let progress = match crew {
            Some(crew) if is_shared => crew.run(shift, policy, budget),
            _ => policy.run(&mut shift, budget, || false),
        };
        if progress == Progress::Polling {
            self.log(Entry::Nap(NAP_TICKS));
        }
        // Whoever looks at a stopped GPU should find it full, as hardware would be.
        let is_stop = |event: &Event| matches!(event, Event::Stopped { .. });
        if self.surroundings.debugger && self.worker.events.iter().any(is_stop) {
            let (mut shift, ..) = self.shift();
            while shift.start_group() {}
        }
        self.surroundings.memory.look_again();
        self.tend_history();
        self.rest_if_stuck(progress)
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// How many of a dispatch's work-groups have ended, and how many it has.
    pub fn groups_done(&self, dispatch: DispatchId) -> Option<(u64, u64)> {
        self.dispatcher().find(dispatch).map(|running| (running.ended, running.total))
    }

    /// There can be one observer of each type; this replaces any other.
    pub fn add_observer<T: Observer>(&mut self, mut observer: T) {
        self.remove_observer::<T>();
        self.at_present(|this| {
            for running in &this.dispatcher().dispatches {
                observer.dispatch_began(&running.kernel.launch);
            }
            this.wave_views().for_each(|wave| observer.wave_began(&wave));
            this.observers.list.push(Box::new(observer));
        });
    }

    pub fn observer<T: Observer>(&mut self) -> Option<&mut T> {
        self.observers.get().or_else(|| self.past.as_mut()?.observers.get())
    }

    pub fn remove_observer<T: Observer>(&mut self) -> Option<T> {
        self.observers.remove().or_else(|| self.past.as_mut()?.observers.remove())
    }

    /// All resident waves, internal ones too.
    pub(crate) fn wave_views(&self) -> impl Iterator<Item = WaveView<'_>> {
        self.worker.groups.iter().flat_map(|group| {
            members(group.live()).map(|index| {
                WaveView::new(
                    &group.waves[index as usize],
                    &group.shared,
                    &self.surroundings.memory,
                )
            })
        })
    }

    /// Whether there is work for several threads, and nothing that needs it done in one order.
    fn is_worth_sharing(&self) -> bool {
        let is_ordered = self.recording.is_some()
            || !self.observers.list.is_empty()
            || !self.policy.urgent.is_empty()
            || !self.policy.script.is_empty();
        let dispatcher = self.dispatcher();
        let groups = dispatcher.dispatches.iter().map(|each| (each.total - each.ended).min(2));
        !is_ordered && groups.sum::<u64>() > 1
    }

    pub(crate) fn dispatcher(&self) -> MutexGuard<'_, Dispatcher> {
        self.dispatcher.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn shift(&mut self) -> (Shift<'_>, &mut Policy, Option<&mut Crew>) {
        let shift = Shift {
            worker: &mut self.worker,
            reach: Reach::Sole(
                &mut self.surroundings,
                self.recording.as_mut().filter(|_| self.past.is_none()),
            ),
            dispatcher: &self.dispatcher,
            observers: self.observers.active(),
            allows_new_waves: self.allows_new_waves,
        };
        (shift, &mut self.policy, self.crew.as_mut())
    }

    fn each_code(&mut self, mut change: impl FnMut(&mut Code)) {
        let helpers = self.crew.iter_mut().flat_map(Crew::workers);
        helpers.chain([&mut self.worker]).for_each(|worker| change(&mut worker.code));
    }

    fn forget_code_in(&mut self, address: u64, bytes: u64) {
        if self.surroundings.memory.has_code(address, bytes) {
            // History knows only one version of the code.
            self.stop_recording();
            self.each_code(Code::forget_all);
        }
    }
}
