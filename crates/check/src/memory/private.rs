//! Which bytes of a wave's private memory have been written.

use rustc_hash::FxHashMap;
use sim::MemoryAccess;

use crate::taint::Stain;

/// More than any lane has.
const LIMIT: u64 = 1 << 20;

#[derive(Default)]
pub struct Private {
    /// For each address, the lanes that have written it.
    written: Vec<u64>,
    counts_all_as_written: bool,
    /// By address and lane: what was stored in the bytes that do not count as written.
    stains: FxHashMap<(u64, u32), Stain>,
}

/// Groups the neighbouring lanes that have one address, as all do for a local variable.
#[inline(always)]
fn alike(access: &MemoryAccess, mut each: impl FnMut(std::ops::Range<usize>, u64)) {
    let mut flush = |address: u64, lanes| {
        if address < LIMIT {
            each(address as usize..address as usize + access.bytes as usize, lanes);
        }
    };
    let (mut address, mut lanes) = (LIMIT, 0);
    for lane in access.lanes.iter() {
        if access.addresses[lane as usize] != address {
            flush(address, lanes);
            (address, lanes) = (access.addresses[lane as usize], 0);
        }
        lanes |= 1 << lane;
    }
    flush(address, lanes);
}

impl Private {
    pub fn reset(&mut self, is_written: bool) {
        self.written.clear();
        self.stains.clear();
        self.counts_all_as_written = is_written;
    }

    /// What a function leaves on the stack is no value for the next one.
    pub fn forget_from(&mut self, top: u64) {
        self.written.truncate(top as usize);
        if !self.stains.is_empty() {
            self.stains.retain(|(address, _), _| *address < top);
        }
    }

    pub fn is_written(&self, access: &MemoryAccess) -> bool {
        let mut is_written = true;
        alike(access, |bytes, lanes| {
            is_written &= self
                .written
                .get(bytes)
                .is_some_and(|bytes| bytes.iter().all(|it| lanes & !it == 0));
        });
        is_written || self.counts_all_as_written
    }

    pub fn write(&mut self, access: &MemoryAccess) {
        alike(access, |bytes, lanes| {
            self.written.resize(self.written.len().max(bytes.end), 0);
            self.written[bytes].iter_mut().for_each(|written| *written |= lanes);
        });
    }

    /// None if the byte is written; otherwise what was stored in it, if anything was.
    pub fn unwritten(&self, address: u64, lane: u32) -> Option<Option<Stain>> {
        let is_written =
            self.written.get(address as usize).is_some_and(|lanes| lanes >> lane & 1 != 0);
        (!is_written && address < LIMIT).then(|| self.stains.get(&(address, lane)).copied())
    }

    pub fn stain(&mut self, address: u64, lane: u32, stain: Stain) {
        if let Some(lanes) = self.written.get_mut(address as usize) {
            *lanes &= !(1 << lane);
            self.stains.insert((address, lane), stain);
        }
    }
}
