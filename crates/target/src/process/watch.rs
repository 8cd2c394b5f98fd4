//! Watchpoints in the four x86 debug registers.

use machine::gpu::{Access, Watch, WatchId};

use super::ptrace;
use crate::{Error, Result, Tid};

const SLOTS: usize = 4;
const STATUS: usize = 6;
const CONTROL: usize = 7;

/// An aligned run of 1, 2, 4 or 8 bytes: what one debug register can watch.
#[derive(Clone, Copy)]
struct Slot {
    id: WatchId,
    address: u64,
    bytes: u64,
    access: Access,
}

#[derive(Clone, Default)]
pub struct DebugRegisters(Vec<Slot>);

impl DebugRegisters {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn with(&self, id: WatchId, watch: Watch) -> Result<Self> {
        let mut slots = self.0.clone();
        let (mut address, mut left) = (watch.address.offset, watch.bytes);
        while left > 0 {
            if slots.len() == SLOTS {
                return Err(Error::NoWatchSlot);
            }
            let bytes = 1 << address.trailing_zeros().min(left.ilog2()).min(3);
            slots.push(Slot { id, address, bytes, access: watch.access });
            address = address.wrapping_add(bytes);
            left -= bytes;
        }
        Ok(Self(slots))
    }

    pub fn without(&self, id: WatchId) -> Self {
        Self(self.0.iter().copied().filter(|slot| slot.id != id).collect())
    }

    pub fn load_into(&self, thread: Tid) -> Result<()> {
        // The kernel checks each address against the length in force, so switch all off first.
        ptrace::set_debug_register(thread, CONTROL, 0)?;
        let mut control = 0;
        for (number, slot) in self.0.iter().enumerate() {
            ptrace::set_debug_register(thread, number, slot.address)?;
            // The processor cannot watch reads alone.
            let kind = if slot.access == Access::Write { 0b01 } else { 0b11 };
            let length = if slot.bytes == 8 { 0b10 } else { slot.bytes - 1 };
            control |= 1 << (2 * number) | (kind | length << 2) << (16 + 4 * number);
        }
        ptrace::set_debug_register(thread, CONTROL, control)
    }

    /// The watchpoints that made the thread trap.
    pub fn take_hits(&self, thread: Tid) -> Result<Vec<WatchId>> {
        if self.is_empty() {
            return Ok(Vec::new());
        }
        let status = ptrace::debug_register(thread, STATUS)?;
        ptrace::set_debug_register(thread, STATUS, 0)?;
        let hit = self.0.iter().enumerate().filter(|(number, _)| status >> number & 1 != 0);
        let mut ids: Vec<WatchId> = hit.map(|(_, slot)| slot.id).collect();
        ids.dedup();
        Ok(ids)
    }
}
