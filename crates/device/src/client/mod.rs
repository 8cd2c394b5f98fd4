//! One process's GPU, or a launch file's.

mod blocks;
mod calling;
mod deadlock;
mod fault;
mod launching;
mod loader;
mod outbox;
mod packet;
mod queue;
mod requests;
mod restraint;
mod saving;
mod work;

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use machine::gpu::{self, CodeObject, StopReason};
use sim::{Progress, Simulator};
use wire::{Header, MailKind};

use blocks::Blocks;
use launching::Stage;
use loader::Loader;
use outbox::Outbox;
pub(crate) use packet::Shape;
pub use packet::read_dispatch;
use queue::Queue;
pub use saving::Foreign;
use work::{Blocked, FIRST_INTERNAL_DISPATCH};

use crate::hostcall::Hostcalls;
use crate::memory::{Memory, Process};
use crate::target::Target;
use crate::{Config, Device, Event, Result};

/// Wave-instructions for each thread in one `advance`: about a millisecond's worth.
const SLICE: u64 = 150_000;

pub struct Client {
    pid: u32,
    target: Target,
    compute_units: u32,
    memory: Memory,
    loader: Loader,
    queues: Vec<Queue>,
    /// The copies that wait for a signal, each with its number.
    copies: Vec<(u64, wire::Copy)>,
    blocked: Blocked,
    blocks: Blocks,
    restraint: restraint::Restraint,
    hostcalls: Hostcalls,
    outbox: Outbox,
    events: VecDeque<Event>,
    /// How far a launch file has come.
    stage: Option<Stage>,
    queue_count: u64,
    copy_count: u64,
    /// The user's, and the runtime's own.
    dispatch_counts: [u64; 2],
    /// Whether we serve the waves' calls to the host, in place of HIP's listener thread.
    answers_calls: bool,
    is_debugged: bool,
    is_host_held: bool,
    /// What the host looked like when it and the waves were last seen waiting.
    stillness: Option<deadlock::Stillness>,
}

/// What a debugger has asked for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Debugging {
    pub pid: Option<u32>,
    pub holds_host: bool,
    pub holds_new_waves: bool,
}

impl Client {
    /// `arena` is where the process has reserved room for it, and its size.
    pub(crate) fn new(
        pid: u32,
        config: &Config,
        target: Target,
        arena: (u64, u64),
    ) -> Result<Self> {
        let &Config { gpus, compute_units, seed, threads, .. } = config;
        let chip = target.chip;
        let simulated = sim::Config { chip, gpus, compute_units, seed, threads, debugger: false };
        let process = (pid != Device::LAUNCH).then_some(Process(pid));
        Ok(Self {
            pid,
            target,
            compute_units,
            memory: Memory::new(simulated, process, arena.0, arena.1)?,
            loader: Loader::default(),
            queues: Vec::new(),
            copies: Vec::new(),
            blocked: Blocked::No,
            blocks: Blocks::default(),
            restraint: restraint::Restraint::default(),
            hostcalls: Hostcalls::default(),
            outbox: Outbox::default(),
            events: [Event::Connected].into(),
            stage: None,
            queue_count: 0,
            copy_count: 0,
            dispatch_counts: [0; 2],
            answers_calls: process.is_none(),
            is_debugged: false,
            is_host_held: false,
            stillness: None,
        })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn chip(&self) -> &'static isa::Chip {
        self.target.chip
    }

    /// For waves, dispatches, registers, memory and breakpoints. Running it is the device's job.
    pub fn simulator(&mut self) -> &mut Simulator {
        &mut self.memory.simulator
    }

    pub fn queues(&self) -> Vec<gpu::Queue> {
        self.queues.iter().map(|queue| queue.record(&self.memory.arena)).collect()
    }

    /// All but the runtime's own.
    pub fn code_objects(&self) -> impl Iterator<Item = &CodeObject> {
        self.loader.code_objects()
    }

    /// Where an address lies: "8,192 bytes past the end of a 256-byte allocation".
    pub fn describe_address(&self, address: u64) -> Option<String> {
        self.memory.describe(address)
    }

    /// All that the GPU has mapped.
    pub fn memory_map(&self) -> Vec<crate::Extent> {
        self.memory.extents()
    }

    pub fn allocations(&self) -> Vec<sim::Allocation> {
        self.memory.allocations()
    }

    /// Whether the address is among those set aside for the GPU, be it allocated or not.
    pub fn has_reserved(&self, address: u64) -> bool {
        self.memory.arena.contains(address)
    }

    /// Whether a dispatch is running, or a packet or copy is waiting.
    pub fn has_work(&self) -> bool {
        self.blocked != Blocked::No || self.queues.iter().any(|it| it.running().next().is_some())
    }

    /// Asks the runtime library for what only checkers need, and what costs time: the host's
    /// stack at each allocation and free, and each completion that the host sees. Work then
    /// starts only when the host waits for it.
    pub fn observe_host(&mut self, on: bool) {
        self.memory.arena.header().observed.store(on.into(), SeqCst);
    }

    /// Has the process write out what it has buffered, before it is killed. It gets a second.
    pub fn flush_streams(&mut self) {
        if self.memory.process.is_some() {
            self.outbox.push(MailKind::Flush, &[]);
            let start = Instant::now();
            while !self.outbox.deliver(&self.memory, false) && start.elapsed().as_secs() == 0 {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }

    pub(crate) fn arena_descriptor(&self) -> u32 {
        self.memory.arena.descriptor()
    }

    pub(crate) fn set_debugging(&mut self, debugging: Debugging) {
        self.is_debugged = debugging.pid == Some(self.pid);
        self.is_host_held = self.is_debugged && debugging.holds_host;
        self.memory.simulator.set_debugger(self.is_debugged);
        self.memory.simulator.allow_new_waves(!(self.is_debugged && debugging.holds_new_waves));
    }

    pub(crate) fn has_events(&mut self) -> bool {
        while let Some(event) = self.memory.simulator.next_event() {
            self.absorb(event);
        }
        !self.events.is_empty()
    }

    pub(crate) fn next_event(&mut self) -> Option<Event> {
        self.has_events().then(|| self.events.pop_front())?
    }

    pub(crate) fn disconnect(&mut self) {
        self.has_events();
        self.events.push_back(Event::Disconnected);
    }

    pub(crate) fn advance(&mut self) -> Progress {
        self.advance_launch();
        if self.events.is_empty() {
            self.take_up_work();
            self.answer_calls();
        }
        if self.has_events() {
            return Progress::Busy;
        }
        let progress = self.memory.simulator.run(SLICE);
        let has_events = self.has_events();
        let answered = self.answer_calls();
        self.advance_launch();
        // What the program changes after this, it tells us of; what it changed before, we see next.
        let wants = if self.blocked == Blocked::No { 0 } else { Header::SIGNALS };
        let is_busy = progress == Progress::Busy || has_events || answered;
        let wants = if is_busy { 0 } else { wants | Header::DOORBELLS };
        self.memory.arena.header().device_wants.store(wants, SeqCst);
        let was_blocked = self.blocked;
        let moved = self.take_up_work() || self.blocked > was_blocked;
        match self.blocked {
            _ if is_busy || moved || !self.events.is_empty() => Progress::Busy,
            Blocked::OnMemory => Progress::Polling,
            _ => progress,
        }
    }

    /// Says whether a wave got its answer.
    fn answer_calls(&mut self) -> bool {
        let outbox = &mut self.outbox;
        let mut print = |stderr, text: &[u8]| outbox.push(MailKind::Print { stderr }, text);
        if let Err(failure) = self.hostcalls.serve(&mut self.memory, &mut print) {
            self.events.push_back(Event::Failed(failure));
        }
        let directly = self.is_host_held || self.memory.process.is_none();
        self.outbox.deliver(&self.memory, directly) && self.hostcalls.release(&self.memory.arena)
    }

    fn absorb(&mut self, event: sim::Event) {
        let event = match event {
            sim::Event::DispatchDone(dispatch) => match self.finish_dispatch(dispatch) {
                Ok(()) => return,
                Err(failure) => Event::Failed(failure),
            },
            sim::Event::Stopped { dispatch, reason: StopReason::Fault(fault), .. }
                if self.is_due_to_death(&fault) =>
            {
                return self.memory.simulator.abort(dispatch);
            }
            sim::Event::Stopped { dispatch, reason: StopReason::Fault(fault), .. }
                if dispatch.0 >= FIRST_INTERNAL_DISPATCH =>
            {
                return self.fail_internal(dispatch, &fault);
            }
            sim::Event::Stopped { wave, reason, .. } => Event::Stopped { wave, reason },
            sim::Event::SteppedOffEnd(wave) => Event::SteppedOffEnd(wave),
            sim::Event::FaultDelivered { dispatch, fault, .. } => {
                return self.deliver_fault(dispatch, &fault);
            }
            sim::Event::Interrupt if self.answers_calls => return,
            sim::Event::Interrupt => {
                return self.memory.arena.header().wake(Header::SIGNAL_CHANNELS);
            }
            sim::Event::CopyWatched(id) => Event::CopyWatched(id),
        };
        self.events.push_back(event);
    }
}
