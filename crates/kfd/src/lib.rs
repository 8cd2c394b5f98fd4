//! The data that AMD's kernel driver, KFD, shares with a debugger.
//!
//! The driver has no call that reads a wave. It suspends a queue, and the hardware then writes each
//! wave of that queue to a *save area* in the process's memory. A core file is that memory, and a
//! [`Snapshot`] that says where to look.
//!
//! `record` and `control` give a wave's layout in a save area, which `load` reads and `save` writes.
//! `code` is the runtime's list of code objects, each named by a `uri`, and `maps` lists the mappings
//! of a live process.

mod code;
mod control;
mod load;
mod maps;
mod record;
mod save;
mod snapshot;
mod uri;

pub use code::{CodeEntry, CodeList};
pub use control::{Control, Trap};
pub use load::{QueueState, Saved};
pub use maps::{Mapping, mappings};
pub use record::Record;
pub use save::{Area, Waves};
pub use snapshot::{AgentEntry, QueueEntry, Runtime, Snapshot};
pub use uri::{Uri, open_regular};

use std::ffi::CStr;

use isa::Chip;
use machine::Architecture;
use machine::gpu::{Dim3, Dispatch};
use target::Result;
use zerocopy::{FromBytes, IntoBytes};

pub const PAGE: u64 = 4096;
/// The size of a packet in a queue's ring.
pub const PACKET_BYTES: u64 = 64;

/// A process's memory, or what a core file has of it.
pub trait Memory {
    /// An error names the first byte that cannot be read.
    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()>;
}

impl dyn Memory + '_ {
    pub fn get<T: FromBytes + IntoBytes>(&self, address: u64) -> Result<T> {
        let mut value = T::new_zeroed();
        self.read(address, value.as_mut_bytes()).map(|()| value)
    }

    /// The bytes before the first NUL, as far as they can be read and a path may go.
    pub fn text(&self, address: u64) -> Vec<u8> {
        const LONGEST: usize = 4 * PAGE as usize;
        let mut text = Vec::new();
        while text.len() < LONGEST {
            // What cannot be read stays zero, and so ends it.
            let mut part = [0; 256];
            _ = self.read(address.wrapping_add(text.len() as u64), &mut part);
            match CStr::from_bytes_until_nul(&part) {
                Ok(end) => return [&text, end.to_bytes()].concat(),
                Err(_) => text.extend(part),
            }
        }
        text
    }
}

pub fn architecture(chip: &Chip, wave_size: u32) -> Architecture {
    Architecture::Amdgcn { wave_size, wave_scaled_stack: !chip.has_architected_flat_scratch() }
}

/// The size of the work-group at a position, which is smaller at the grid's edge.
pub fn group_size(dispatch: &Dispatch, position: Dim3) -> Dim3 {
    [0, 1, 2].map(|axis| {
        let before = position[axis].saturating_mul(dispatch.group[axis]);
        dispatch.grid[axis].saturating_sub(before).min(dispatch.group[axis])
    })
}

/// Some bits of a word: the lowest, and how many.
#[derive(Clone, Copy)]
struct Field(u32, u32);

impl Field {
    fn get(self, word: u32) -> u32 {
        word >> self.0 & ((1 << self.1) - 1)
    }

    /// The word with only this field set.
    fn with(self, value: u32) -> u32 {
        (value & ((1 << self.1) - 1)) << self.0
    }

    fn set(self, word: &mut u32, value: u32) {
        *word = *word & !self.with(u32::MAX) | self.with(value);
    }
}
