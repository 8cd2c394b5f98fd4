//! How many waves stand at each address.

use std::collections::HashMap;
use std::fmt;

use machine::gpu::Slot;

#[derive(Debug, Default)]
pub struct Census {
    /// By VMID and PC.
    slots: HashMap<(u32, u64), Vec<Slot>>,
    total: u64,
}

/// Some of the active waves. It displays as umr's `[  3 waves ( 75 %)]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    pub waves: u64,
    pub total: u64,
}

impl Census {
    pub fn add(&mut self, vmid: u32, pc: u64, slot: Slot) {
        self.slots.entry((vmid, pc)).or_default().push(slot);
        self.total += 1;
    }

    pub fn slots(&self, vmid: u32, pc: u64) -> &[Slot] {
        self.slots.get(&(vmid, pc)).map_or(&[], Vec::as_slice)
    }

    /// The waves at any of these addresses, unless there are none.
    pub fn share(&self, vmid: u32, addresses: impl IntoIterator<Item = u64>) -> Option<Share> {
        let waves = addresses.into_iter().map(|pc| self.slots(vmid, pc).len() as u64).sum();
        (waves > 0).then_some(Share { waves, total: self.total })
    }
}

impl Share {
    /// An instruction's text, padded, with the share after it.
    pub fn after(self, instruction: &str) -> String {
        format!("{instruction:<60}\t{self}")
    }

    /// The line that follows a listing.
    pub fn summary(self) -> String {
        format!("\t{} waves in this shader (out of {} active waves)\n", self.waves, self.total)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "[{:3} waves ({:3} %)]", self.waves, self.waves * 100 / self.total.max(1))
    }
}
