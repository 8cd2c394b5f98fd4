//! The simulator as its user drives it.
#![allow(unused_variables)]

use isa::Chip;
use machine::gpu::{Dispatch, DispatchId, Lane, Resume, Watch, WatchId, Wave, WaveId};
use machine::{Address, Register};

use crate::{Event, Mapping, Progress, Result, RuntimeEvent};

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

pub struct Simulator {}

impl Simulator {
    pub fn new(config: Config) -> Self {
        todo!()
    }

    /// # Safety
    /// A direct backing must stay valid for reads and writes of `bytes` bytes until it is
    /// unmapped or the simulator is dropped.
    pub unsafe fn map(&mut self, mapping: Mapping) -> Result<()> {
        todo!()
    }
    /// Removes the mapping that starts at `address`, and any code in it.
    pub fn unmap(&mut self, address: u64) {
        todo!()
    }
    /// Makes a mapped range executable. Instructions are decoded when first reached.
    pub fn load_code(&mut self, address: u64, bytes: u64) {
        todo!()
    }
    /// Tells watchpoints, history and observers what the runtime does.
    pub fn notify(&mut self, event: &RuntimeEvent) {
        todo!()
    }

    /// Dispatches run side by side, so submit one only when its queue's barriers allow.
    pub fn submit(&mut self, launch: Launch) -> Result<()> {
        todo!()
    }
    /// Ends a dispatch and its waves at once, with no event.
    pub fn abort(&mut self, dispatch: DispatchId) {
        todo!()
    }
    /// Runs about `budget` wave-instructions on each thread, or until there is an event.
    /// `100_000` take about a millisecond.
    pub fn run(&mut self, budget: u64) -> Progress {
        todo!()
    }
    pub fn next_event(&mut self) -> Option<Event> {
        todo!()
    }
    /// Wave-instructions executed so far.
    pub fn executed(&self) -> u64 {
        todo!()
    }
    /// How many of a dispatch's work-groups have ended, and how many it has.
    pub fn groups_done(&self, dispatch: DispatchId) -> Option<(u64, u64)> {
        todo!()
    }

    /// The unfinished dispatches, but for internal ones.
    pub fn dispatches(&self) -> Vec<Dispatch> {
        todo!()
    }
    pub fn dispatch(&self, id: DispatchId) -> Option<Dispatch> {
        todo!()
    }
    /// The resident waves by ascending id, but for internal ones.
    pub fn waves(&self) -> Vec<Wave> {
        todo!()
    }
    pub fn wave(&self, id: WaveId) -> Result<Wave> {
        todo!()
    }
    /// The return addresses of the calls that the wave is in, innermost first.
    pub fn call_stack(&self, id: WaveId) -> Result<Vec<u64>> {
        todo!()
    }

    pub fn set_debugger(&mut self, attached: bool) {
        todo!()
    }
    pub fn stop(&mut self, waves: &[WaveId]) {
        todo!()
    }
    pub fn resume(&mut self, waves: &[(WaveId, Resume)]) {
        todo!()
    }
    pub fn allow_new_waves(&mut self, allowed: bool) {
        todo!()
    }
    /// Runs the resumed waves until each stops, waits, ends or uses up a bounded slice.
    pub fn settle(&mut self) {
        todo!()
    }

    pub fn read_register(&self, wave: WaveId, register: Register) -> Result<Vec<u8>> {
        todo!()
    }
    pub fn write_register(&mut self, wave: WaveId, register: Register, bytes: &[u8]) -> Result<()> {
        todo!()
    }
    pub fn read_memory(
        &mut self,
        lane: Option<Lane>,
        address: Address,
        bytes: &mut [u8],
    ) -> Result<()> {
        todo!()
    }
    pub fn write_memory(
        &mut self,
        lane: Option<Lane>,
        address: Address,
        bytes: &[u8],
    ) -> Result<()> {
        todo!()
    }

    pub fn insert_breakpoint(&mut self, address: u64) -> Result<()> {
        todo!()
    }
    pub fn remove_breakpoint(&mut self, address: u64) {
        todo!()
    }
    pub fn insert_watch(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        todo!()
    }
    pub fn remove_watch(&mut self, id: WatchId) {
        todo!()
    }
}
