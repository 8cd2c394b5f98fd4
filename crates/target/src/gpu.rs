//! The GPU of a debugged process, in the shape of amd-dbgapi.

use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

use machine::gpu::{
    Agent, CodeObject, CodeObjectId, Dispatch, DispatchId, Lane, Queue, Resume, StopReason, Watch,
    WatchId, Wave, WaveId,
};
use machine::standing::Standing;
use machine::{Address, Register};
use serde::{Deserialize, Serialize};

use crate::{Error, History, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GpuEvent {
    /// None of its code runs before the next call of `Gpu::advance`.
    CodeLoaded(CodeObject),
    CodeUnloaded(CodeObjectId),
    Stopped {
        wave: WaveId,
        reason: StopReason,
    },
    /// A wave ended during a single step. Other waves vanish without a word.
    SteppedOffEnd(WaveId),
    /// A copy or fill by the runtime touched watched memory.
    CopyWatched(WatchId),
    /// A launch file's dispatch is over. It has no host process to exit, so this is its status.
    LaunchEnded(std::result::Result<(), machine::Signal>),
    Warning(String),
}

/// The faults that a GPU can be slowed down for, so that a wave stops where it made one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Memory,
    Arithmetic,
}

impl Precision {
    /// In ROCgdb's words.
    pub fn subject(self) -> &'static str {
        match self {
            Self::Memory => "memory access",
            Self::Arithmetic => "ALU exceptions",
        }
    }
}

/// The runtime's internal kernels never appear here, and never stop.
pub trait Gpu {
    /// Becomes readable when `advance` has work again.
    fn notifier(&self) -> BorrowedFd<'_>;

    /// Lets the GPU work for about a millisecond, or until it has an event, and says whether
    /// it has more to do at once. A simulated GPU moves only inside this call, so the event
    /// loop must make it even while every wave is stopped.
    fn advance(&mut self) -> Result<bool>;
    fn next_event(&mut self) -> Option<GpuEvent>;

    fn agents(&mut self) -> Result<Vec<Agent>>;
    fn queues(&mut self) -> Result<Vec<Queue>>;
    fn dispatches(&mut self) -> Result<Vec<Dispatch>>;
    fn dispatch(&mut self, id: DispatchId) -> Result<Dispatch>;
    /// The resident waves, by ascending id.
    fn waves(&mut self) -> Result<Vec<Wave>>;
    fn wave(&mut self, id: WaveId) -> Result<Wave>;

    /// Stops waves, with no event, before it returns. A wave that had stopped by itself keeps
    /// its event. Waves that have ended are passed over, here and in `resume`.
    fn stop(&mut self, waves: &[WaveId]) -> Result<()>;
    fn resume(&mut self, waves: &[(WaveId, Resume)]) -> Result<()>;
    /// Whether new waves may start. They may at first.
    fn allow_new_waves(&mut self, allowed: bool) -> Result<()>;
    /// Whether the debugger holds the host's threads, so that none can serve device printf.
    fn set_host_held(&mut self, held: bool) -> Result<()>;
    /// A simulated GPU is always precise.
    fn set_precise(&mut self, _what: Precision, _wanted: bool) -> Result<()> {
        Ok(())
    }

    /// All lanes of the register, as little-endian bytes.
    fn read_register(&mut self, wave: WaveId, register: Register) -> Result<Vec<u8>>;
    fn write_register(&mut self, wave: WaveId, register: Register, bytes: &[u8]) -> Result<()>;
    /// Global memory here is what the GPU has mapped: the rest of the process is the host's to
    /// read. Every other space needs a lane. Breakpoints are never visible.
    fn read_memory(&mut self, lane: Option<Lane>, address: Address, bytes: &mut [u8])
    -> Result<()>;
    fn write_memory(&mut self, lane: Option<Lane>, address: Address, bytes: &[u8]) -> Result<()>;

    fn insert_breakpoint(&mut self, address: u64) -> Result<()>;
    fn remove_breakpoint(&mut self, address: u64) -> Result<()>;
    fn insert_watch(&mut self, id: WatchId, watch: Watch) -> Result<()>;
    fn remove_watch(&mut self, id: WatchId) -> Result<()>;

    /// Makes `folder`, a capture of a dispatch from its start, and gives its launch file. Every
    /// wave must be stopped.
    fn save_dispatch(&mut self, _id: DispatchId, _folder: &Path) -> Result<PathBuf> {
        Err(not_here("save a dispatch"))
    }

    /// Lets every wave go, and keeps the GPU working until the process exits.
    fn detach(self: Box<Self>) -> Result<()>;

    /// What only a simulated GPU can do.
    fn simulator(&mut self) -> Option<&mut dyn Simulator> {
        None
    }
}

pub trait Simulator {
    /// Runs the resumed waves until each stops, waits, ends or uses up a bounded slice, so that
    /// neighbours reach a breakpoint together, as they do on hardware.
    fn settle(&mut self) -> Result<()>;
    /// Where an address lies: "8,192 bytes past the end of a 256-byte allocation".
    fn describe_address(&mut self, address: u64) -> Result<Option<String>>;
    /// All that the GPU has mapped. On hardware that is among the host's mappings.
    fn memory_map(&mut self) -> Result<Vec<crate::Extent>>;
    /// What each wave is doing, or would be if it were resumed.
    fn standings(&mut self) -> Result<Vec<Standing>>;
    /// Lets the process's waves go, and debugs this child of it instead.
    fn follow_child(&mut self, _pid: i32) -> Result<()> {
        Err(not_here("follow a child"))
    }
    /// Whether a wave stops after an instruction that makes a NaN out of numbers.
    fn catch_nan(&mut self, wanted: bool) -> Result<()>;
    /// Whether a wave stops at each new defect that the checkers find.
    fn check(&mut self, _wanted: bool) -> Result<()> {
        Err(not_here("look for defects"))
    }
    fn history(&mut self) -> Option<&mut dyn History> {
        None
    }
}

fn not_here(deed: &str) -> Error {
    Error::Refused(format!("Only the GPU of a program that was started here can {deed}."))
}
