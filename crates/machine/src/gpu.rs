//! What a GPU holds, and why a wave stops: the same records from every back end.

use serde::{Deserialize, Serialize};

use crate::{Address, Architecture, LaneMask, Signal};

macro_rules! ids {
    ($($name:ident),*) => {$(
        /// Counts from 1, and is never used twice.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u64);
    )*};
}
ids!(AgentId, QueueId, DispatchId, WaveId, CodeObjectId, WatchId);

/// A size or a position: x, y, z.
pub type Dim3 = [u32; 3];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agent {
    pub id: AgentId,
    /// The driver's number for it.
    pub gpu_id: u32,
    /// Such as `gfx90a`.
    pub chip: String,
    pub name: String,
    pub simds: u32,
    pub max_waves: u32,
    pub pci_location: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue {
    pub id: QueueId,
    pub agent: AgentId,
    /// The driver's number for it.
    pub os_id: u32,
    pub read_index: u64,
    pub write_index: u64,
    pub ring_address: u64,
    pub ring_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FenceScope {
    None,
    Agent,
    System,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dispatch {
    pub id: DispatchId,
    pub agent: AgentId,
    pub queue: QueueId,
    /// The packet's index in its queue.
    pub packet: u64,
    pub dimensions: u8,
    /// In work-items.
    pub grid: Dim3,
    pub group: Dim3,
    pub barrier: bool,
    pub acquire: FenceScope,
    pub release: FenceScope,
    /// LDS for each work-group.
    pub lds_bytes: u32,
    /// Scratch for each work-item.
    pub private_bytes: u32,
    pub descriptor: u64,
    pub entry: u64,
    pub kernarg: u64,
    pub completion_signal: u64,
}

/// What does not change while a wave lives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wave {
    pub id: WaveId,
    pub dispatch: DispatchId,
    pub architecture: Architecture,
    /// The work-group's position in the grid.
    pub group: Dim3,
    /// The work-group's real size, which is smaller at the grid's edge.
    pub group_size: Dim3,
    pub index_in_group: u32,
    pub slot: Slot,
    pub scalar_registers: u16,
    pub vector_registers: u16,
    pub accumulator_registers: u16,
}

impl Wave {
    /// The lanes that have a work-item.
    pub fn used_lanes(&self) -> LaneMask {
        let size = self.architecture.wave_size();
        let items = self.group_size.iter().product::<u32>();
        LaneMask::first(items.saturating_sub(self.index_in_group * size).min(size))
    }

    /// The position of a lane's work-item in its work-group.
    pub fn work_item(&self, lane: u32) -> Dim3 {
        let flat = self.index_in_group * self.architecture.wave_size() + lane;
        let [x, y, _] = self.group_size.map(|size| size.max(1));
        [flat % x, flat / x % y, flat / (x * y)]
    }
}

/// Where on the chip a wave is resident.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Slot {
    pub engine: u8,
    pub array: u8,
    pub unit: u8,
    pub simd: u8,
    pub wave: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeObject {
    pub id: CodeObjectId,
    pub agent: AgentId,
    /// `file://PATH#offset=N&size=N` or `memory://PID#offset=0xADDRESS&size=N`.
    pub uri: String,
    /// What to add to an address in the ELF file.
    pub load_bias: u64,
    /// The ELF file.
    pub image: Vec<u8>,
}

/// How a stopped thread or wave goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resume {
    /// Stop again after one instruction.
    pub step: bool,
    /// Execute the instruction at the PC even if it has a breakpoint. A wave that is stopped
    /// again before it gets to do so remembers this.
    pub over_breakpoint: bool,
    /// The signal to deliver. On a wave this hands its fault to the runtime.
    pub signal: Option<Signal>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StopReason {
    /// At a breakpoint, before its instruction.
    Breakpoint,
    Step,
    /// Just after an access to watched memory.
    Watch {
        id: WatchId,
        lanes: LaneMask,
        access: Access,
    },
    Fault(Fault),
    /// Just after an instruction that made a NaN out of numbers.
    Nan {
        lanes: LaneMask,
    },
    /// A checker found a defect of this kind. `report` is whole lines.
    Finding {
        kind: String,
        report: String,
        lanes: LaneMask,
        other: Option<OtherAccess>,
    },
}

/// The earlier access of a race between waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OtherAccess {
    pub wave: WaveId,
    pub pc: u64,
    pub address: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
    /// Both: an atomic, or a watchpoint on either.
    ReadWrite,
}

impl Access {
    /// What a fault or a finding calls an instruction's access.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::ReadWrite => "atomic update",
        }
    }
}

/// The wave stands on the instruction at fault, except after a trap other than `s_trap 2`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    /// `address` is that of the lowest of `lanes`; a scalar access has no lanes.
    Memory {
        address: Address,
        access: Access,
        bytes: u32,
        lanes: LaneMask,
    },
    /// A bad access, of which hardware tells only the signal. The PC may be well past it.
    Unlocated(Signal),
    /// The PC is not in loaded code.
    BadPc,
    IllegalInstruction,
    /// A valid instruction that the simulator lacks, as text.
    Unsupported(String),
    /// An enabled arithmetic exception.
    Arithmetic {
        lanes: LaneMask,
    },
    /// `s_trap N`. Number 2 is an abort or a failed assertion.
    Trap(u16),
}

impl Fault {
    /// The signal that ROCgdb reports it as.
    pub fn signal(&self) -> Signal {
        match self {
            Self::Memory { address, .. } if address.space != crate::Space::Global => Signal::BUS,
            Self::Memory { .. } | Self::BadPc => Signal::SEGV,
            Self::IllegalInstruction | Self::Unsupported(_) => Signal::ILL,
            Self::Unlocated(signal) => *signal,
            Self::Arithmetic { .. } => Signal::FPE,
            Self::Trap(2) => Signal::ABRT,
            Self::Trap(_) => Signal::TRAP,
        }
    }
}

/// A range of memory to watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watch {
    pub address: Address,
    pub bytes: u64,
    pub access: Access,
    /// Whose LDS or scratch it is; global memory has no owner.
    pub owner: Option<Lane>,
}

/// One lane of one wave, which is what gives an address outside global memory its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lane {
    pub wave: WaveId,
    pub index: u32,
}
