//! Memory instructions.
//!
//! Each is first turned into [`MemoryAccess`]es, which observers see too, and those are then
//! carried out lane by lane: `addressing` and `general` are the whole truth. `fast` takes the
//! common shapes with vector instructions, and leaves everything else to them.

mod addressing;
mod atomic;
mod buffer;
mod compile;
#[cfg(target_arch = "x86_64")]
mod fast;
mod general;
mod permute;
mod scalar;
mod transpose;

use alu::{LANES, Registers};
use isa::{Generation, Operand, Place, RegisterRange};
use machine::gpu::{Access, Fault};
use machine::{Address, LaneMask, Space};

use atomic::Combine;
pub(crate) use buffer::scratch_descriptor;
pub(crate) use permute::Permute;
pub(crate) use scalar::ScalarTransfer;
use transpose::Transposition;

use crate::execute::Context;
use crate::memory::{Hint, Need};

/// What some lanes of one instruction do in one address space.
///
/// Most instructions make one. There are more for two addresses (`ds_read2_b32`), for a flat
/// instruction whose lanes go to different spaces, and for a load into LDS (a read, then a write).
#[derive(Clone, Debug)]
pub struct MemoryAccess {
    /// An atomic is `ReadWrite`.
    pub kind: Access,
    /// `Global`, `Local` or `PrivateLane`.
    pub space: Space,
    /// A scalar instruction has just lane 0, whatever EXEC says.
    pub lanes: LaneMask,
    pub scalar: bool,
    /// Active lanes that are outside their buffer: they touch nothing, and read zero.
    pub discarded: LaneMask,
    /// For each lane.
    pub bytes: u32,
    /// Meaningful for `lanes` only.
    pub addresses: [u64; LANES],
    /// The registers that are stored, or an atomic's operand.
    pub data: Option<RegisterRange>,
    /// The registers that receive what is read.
    pub result: Option<RegisterRange>,
}

impl MemoryAccess {
    pub fn address(&self, lane: u32) -> Address {
        Address::new(self.space, self.addresses[lane as usize])
    }

    fn fault(&self, lanes: LaneMask) -> Box<Refusal> {
        Box::new(Refusal::Fault(Fault::Memory {
            address: self.address(lanes.lowest().unwrap_or(0)),
            access: self.kind,
            bytes: self.bytes,
            lanes: if self.scalar { LaneMask(0) } else { lanes },
        }))
    }
}

/// Why an instruction did not run. It has changed nothing.
pub(crate) enum Refusal {
    Fault(Fault),
    /// It can run once these pages are ready.
    Unprepared(Vec<Need>),
}

pub(crate) type Transferred<T = ()> = Result<T, Box<Refusal>>;

/// A 32-bit scalar operand.
#[derive(Clone, Copy)]
pub(crate) enum Scalar {
    Slot(u8),
    Constant(u32),
}

impl Scalar {
    /// An absent operand is zero.
    pub fn new(operand: Option<Operand>) -> Option<Self> {
        Some(match operand.map_or(Place::Null, |operand| operand.place) {
            Place::Scalar(slot) => Self::Slot(slot),
            Place::Null => Self::Constant(0),
            Place::Integer(value) => Self::Constant(value as u32),
            Place::Float(value) => Self::Constant(value.f32_bits()),
            Place::Literal(value) => Self::Constant(value),
            Place::Vector(_) | Place::Accumulator(_) | Place::Special(_) => return None,
        })
    }

    #[inline(always)]
    pub fn read(self, registers: &Registers) -> u32 {
        match self {
            Self::Slot(slot) => registers.scalar(slot),
            Self::Constant(value) => value,
        }
    }
}

/// The first row of a vector or accumulator operand.
pub(crate) fn row_of(operand: Option<Operand>) -> Option<u16> {
    match operand?.place {
        Place::Vector(number) => Some(number.into()),
        Place::Accumulator(number) => Some(Registers::FIRST_ACCUMULATOR + u16::from(number)),
        _ => None,
    }
}

/// The first slot of a scalar operand.
pub(crate) fn slot_of(operand: Option<Operand>) -> Option<u8> {
    match operand?.place {
        Place::Scalar(slot) => Some(slot),
        _ => None,
    }
}

/// Where an instruction's addresses come from. Vector registers are named by their rows.
#[derive(Clone, Copy)]
#[repr(u8)]
enum Addressing {
    /// A 64-bit address for each lane; `generic` if it may lie in an aperture.
    Pointer {
        row: u16,
        generic: bool,
    },
    /// A scalar base, and a 32-bit offset for each lane or else four times its number.
    Based {
        base: u8,
        row: Option<u16>,
    },
    Scratch {
        scalar: Scalar,
        row: Option<u16>,
    },
    Buffer {
        slot: u8,
        scalar: Scalar,
        index: Option<u16>,
        row: Option<u16>,
    },
    Local {
        row: u16,
    },
    /// M0 plus four times the lane's number.
    LocalByLane,
    /// One address for all.
    LocalFixed,
}

/// Where a value of one or two bytes goes in its register.
#[derive(Clone, Copy, Default, PartialEq)]
struct Narrow {
    signed: bool,
    /// 16 for the high half.
    shift: u32,
    /// The bits that the value fills; none stands for all.
    field: u32,
    /// The bits that the register keeps.
    kept: u32,
}

impl Narrow {
    #[inline(always)]
    fn widen(self, value: u32, bytes: u32, old: u32) -> u32 {
        let spare = 32 - 8 * bytes.min(4);
        let value = if self.signed { ((value << spare) as i32 >> spare) as u32 } else { value };
        if self.field == 0 { value } else { value << self.shift & self.field | old & self.kept }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Load,
    Store,
    Atomic {
        combine: Combine,
        second: Option<u16>,
    },
    /// `ds_append` and `ds_consume`: each lane counts one, and all get the value from before.
    Count(Combine),
    /// The data goes to LDS at M0, in the order of the lanes.
    LoadToLds,
    LoadTransposed(Transposition),
}

/// One of the places that an instruction reaches from each lane's address.
#[derive(Clone, Copy)]
struct Part {
    offset: i32,
    data: Option<u16>,
    result: Option<u16>,
}

/// A vector memory instruction.
#[derive(Clone)]
pub(crate) struct Transfer {
    addressing: Addressing,
    effect: Effect,
    /// Of each part.
    bytes: u32,
    narrow: Narrow,
    parts: Vec<Part>,
    /// Whether the bits of M0 choose among the parts.
    chosen_by_m0: bool,
    generation: Generation,
    wave_size: u32,
    hint: Hint,
    #[cfg(target_arch = "x86_64")]
    fast: Option<fast::Shape>,
}

impl Transfer {
    #[inline(always)]
    pub fn run(&self, context: &mut Context) -> Transferred {
        if self.run_fast(context) { Ok(()) } else { self.run_generally(context) }
    }

    /// Runs the instruction, or changes nothing and returns false.
    #[inline(always)]
    pub fn run_fast(&self, context: &mut Context) -> bool {
        #[cfg(target_arch = "x86_64")]
        if let Some(shape) = &self.fast {
            return shape.run(self, context);
        }
        false
    }

    #[inline(always)]
    fn active_lanes(&self, registers: &Registers) -> LaneMask {
        LaneMask(registers.mask(Registers::EXEC, self.wave_size == 64))
    }
}
