//! The simulator as its user drives it.

mod control;
mod inspect;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use isa::Chip;
use machine::gpu::{Access, Dispatch, DispatchId};

use crate::execute::{Code, Surroundings};
use crate::group::members;
use crate::kernel::Kernel;
use crate::observe::{Observers, Watches};
use crate::schedule::{Crew, Dispatcher, Policy, Shift, Worker};
use crate::{Error, Event, Mapping, Observer, Progress, Result, RuntimeEvent, WaveView};

/// What the clock is moved on by when the user is told to nap: 100 microseconds.
const NAP_TICKS: u64 = 10_000;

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

pub struct Simulator {
    config: Config,
    surroundings: Surroundings,
    dispatcher: Mutex<Dispatcher>,
    worker: Worker,
    policy: Policy,
    crew: Option<Crew>,
    observers: Observers,
    events: VecDeque<Event>,
    admits: bool,
    /// The part of the clock that passed in naps.
    napped: u64,
}

impl Simulator {
    pub fn new(config: Config) -> Self {
        Self {
            config,
            surroundings: Surroundings { debugger: config.debugger, ..Surroundings::default() },
            dispatcher: Mutex::new(Dispatcher::new(&config)),
            worker: Worker::default(),
            policy: Policy::new(config.seed),
            crew: Crew::new(config.threads),
            observers: Observers::default(),
            events: VecDeque::new(),
            admits: true,
            napped: 0,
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
        let Dispatch { id, agent, .. } = launch.dispatch;
        if !(1..=self.config.gpus.into()).contains(&agent.0) {
            return Err(Error::Launch(format!("there is no GPU {}", agent.0)));
        }
        let kernel = Kernel::new(launch, self.config.chip, &self.surroundings.memory)?;
        self.observers.each(|observer| observer.dispatch_began(&kernel.launch));
        if kernel.group_count() == 0 {
            self.observers.each(|observer| observer.dispatch_ended(id));
            self.events.push_back(Event::DispatchDone(id));
        } else {
            self.dispatcher().add(Arc::new(kernel));
        }
        Ok(())
    }

    /// Ends a dispatch and its waves at once, with no event.
    pub fn abort(&mut self, dispatch: DispatchId) {
        let dispatcher = self.dispatcher.get_mut().unwrap_or_else(PoisonError::into_inner);
        if dispatcher.find(dispatch).is_some() {
            self.observers.each(|observer| observer.dispatch_ended(dispatch));
        }
        dispatcher.remove(dispatch);
        let groups = &mut self.worker.groups;
        for group in groups.extract_if(.., |group| group.shared.kernel().dispatch().id == dispatch)
        {
            dispatcher.retire(&group.shared.place);
        }
    }

    /// Runs about `budget` wave-instructions on each thread, or until there is an event.
    /// `100_000` take about a millisecond.
    pub fn run(&mut self, budget: u64) -> Progress {
        let is_worth_sharing = self.crew.is_some() && self.has_several_groups();
        let (mut shift, policy, crew) = self.shift();
        let progress = match crew {
            Some(crew)
                if is_worth_sharing && shift.observers.is_none() && policy.urgent.is_empty() =>
            {
                crew.run(shift, policy, budget)
            }
            _ => policy.run(&mut shift, budget, || false),
        };
        if progress == Progress::Polling {
            self.worker.clock += NAP_TICKS;
            self.napped += NAP_TICKS;
        }
        // Whoever looks at a stopped GPU should find it full, as hardware would be.
        let is_stop = |event: &Event| matches!(event, Event::Stopped { .. });
        if self.surroundings.debugger && self.worker.events.iter().any(is_stop) {
            let (mut shift, ..) = self.shift();
            while shift.start_group() {}
        }
        self.events.extend(self.worker.events.drain(..));
        progress
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// Wave-instructions executed so far. One that has to wait, as a barrier does, counts twice.
    pub fn executed(&self) -> u64 {
        self.worker.clock - self.napped
    }

    /// How many of a dispatch's work-groups have ended, and how many it has.
    pub fn groups_done(&self, dispatch: DispatchId) -> Option<(u64, u64)> {
        self.dispatcher().find(dispatch).map(|running| (running.ended, running.total))
    }

    /// There can be one observer of each type; this replaces any other.
    pub fn add_observer<T: Observer>(&mut self, mut observer: T) {
        self.observers.remove::<T>();
        for running in &self.dispatcher().dispatches {
            observer.dispatch_began(&running.kernel.launch);
        }
        self.wave_views().for_each(|wave| observer.wave_began(&wave));
        self.observers.list.push(Box::new(observer));
    }

    pub fn observer<T: Observer>(&mut self) -> Option<&mut T> {
        self.observers.get()
    }

    pub fn remove_observer<T: Observer>(&mut self) -> Option<T> {
        self.observers.remove()
    }

    /// All resident waves, internal ones too.
    fn wave_views(&self) -> impl Iterator<Item = WaveView<'_>> {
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

    fn has_several_groups(&self) -> bool {
        let dispatcher = self.dispatcher();
        dispatcher.dispatches.iter().map(|each| (each.total - each.ended).min(2)).sum::<u64>() > 1
    }

    fn dispatcher(&self) -> MutexGuard<'_, Dispatcher> {
        self.dispatcher.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn shift(&mut self) -> (Shift<'_>, &mut Policy, Option<&mut Crew>) {
        let shift = Shift {
            worker: &mut self.worker,
            surroundings: &self.surroundings,
            dispatcher: &self.dispatcher,
            observers: self.observers.active(),
            admits: self.admits,
        };
        (shift, &mut self.policy, self.crew.as_mut())
    }

    fn each_code(&mut self, mut change: impl FnMut(&mut Code)) {
        let helpers = self.crew.iter_mut().flat_map(Crew::workers);
        helpers.chain([&mut self.worker]).for_each(|worker| change(&mut worker.code));
    }

    fn forget_code_in(&mut self, address: u64, bytes: u64) {
        if self.surroundings.memory.has_code(address, bytes) {
            self.each_code(Code::forget_all);
        }
    }
}
