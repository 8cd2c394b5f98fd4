//! Global memory: the ranges that the GPU has mapped.

mod backing;
mod journal;
mod scratch;
mod versions;

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(crate) use backing::update_shared;
pub use backing::{Backing, Mapping, Remote};
use journal::{Journal, Pages};
pub(crate) use journal::{Need, PAGE, Patch, Tense};
pub(crate) use scratch::{SCRATCH_BASE, Scratch};

use crate::{Error, Result};

/// Which region an instruction used last time. A stale one costs a search, and nothing else.
#[derive(Clone, Default)]
pub(crate) struct Hint(Cell<u32>);

pub(crate) struct Region {
    pub mapping: Mapping,
    pages: Pages,
}

/// The first address that could not be reached.
pub(crate) type Reached = std::result::Result<(), u64>;

/// The GPU's global address space.
#[derive(Default)]
pub(crate) struct Memory {
    /// By address, and disjoint.
    regions: Vec<Region>,
    code: Vec<Range<u64>>,
    journal: Journal,
    /// While this is there, writes are dropped, and one that would have changed anything sets it.
    frozen: Option<AtomicBool>,
    /// Whether accesses need more care than a bounds check: it is frozen, or keeps history.
    is_guarded: bool,
}

impl Memory {
    pub fn map(&mut self, mapping: Mapping) -> Result<()> {
        let index = self.regions.partition_point(|other| other.mapping.end() <= mapping.address);
        let limit = self.regions.get(index).map_or(SCRATCH_BASE, |next| next.mapping.address);
        let fits = mapping.address.checked_add(mapping.bytes).is_some_and(|end| end <= limit);
        if !fits || mapping.bytes == 0 {
            return Err(Error::BadMapping(mapping.address));
        }
        self.regions.insert(index, Region { mapping, pages: Pages::default() });
        Ok(())
    }

    /// Removes a mapping, and says whether it held code.
    pub fn unmap(&mut self, address: u64) -> bool {
        let Ok(index) = self.regions.binary_search_by_key(&address, |r| r.mapping.address) else {
            return false;
        };
        let mapping = self.regions.remove(index).mapping;
        let had_code = self.has_code(address, mapping.bytes);
        self.code.retain(|code| !mapping.contains(code.start));
        had_code
    }

    pub fn add_code(&mut self, address: u64, bytes: u64) {
        self.code.push(address..address.saturating_add(bytes));
    }

    pub fn has_code(&self, address: u64, bytes: u64) -> bool {
        let end = address.saturating_add(bytes);
        self.code.iter().any(|code| code.start < end && address < code.end)
    }

    /// As much of the code at `pc` as fits in `buffer`.
    pub fn fetch<'a>(&self, pc: u64, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        let code = self.code.iter().find(|code| code.contains(&pc) && pc.is_multiple_of(4))?;
        let length = (code.end - pc).min(buffer.len() as u64) as usize;
        self.read(pc, &mut buffer[..length]).ok()?;
        Some(&buffer[..length])
    }

    fn index_of(&self, address: u64) -> Option<usize> {
        let index = self.regions.partition_point(|region| region.mapping.end() <= address);
        self.regions.get(index)?.mapping.contains(address).then_some(index)
    }

    pub fn find(&self, address: u64) -> Option<&Region> {
        Some(&self.regions[self.index_of(address)?])
    }

    #[inline(always)]
    pub fn find_hinted(&self, address: u64, hint: &Hint) -> Option<&Region> {
        match self.regions.get(hint.0.get() as usize) {
            Some(region) if region.mapping.contains(address) => Some(region),
            _ => self.find_and_hint(address, hint),
        }
    }

    #[cold]
    fn find_and_hint(&self, address: u64, hint: &Hint) -> Option<&Region> {
        let index = self.index_of(address)?;
        hint.0.set(index as u32);
        Some(&self.regions[index])
    }

    #[inline(always)]
    pub fn is_guarded(&self) -> bool {
        self.is_guarded
    }

    /// Where a region starts, if it can be read or written through a pointer. While memory is
    /// guarded that holds only for the pages that are ready.
    #[inline(always)]
    pub fn pointer(&self, region: &Region, write: bool) -> Option<*mut u8> {
        match &region.mapping.backing {
            _ if write && !region.mapping.writable => None,
            _ if self.is_guarded => {
                self.guarded_pointer(region, write).filter(|_| self.frozen.is_none())
            }
            Backing::Direct(first) => Some(*first),
            Backing::Remote(_) => None,
        }
    }

    /// Visits the regions under a range, each with the offset in it and its share of the range.
    /// While memory is guarded, no share spans pages.
    fn walk(
        &self,
        address: u64,
        bytes: usize,
        mut visit: impl FnMut(&Region, u64, Range<usize>) -> bool,
    ) -> Reached {
        let mut done = 0;
        while done < bytes {
            let at = address.wrapping_add(done as u64);
            let region = self.find(at).ok_or(at)?;
            let offset = at - region.mapping.address;
            let room = if self.is_guarded { PAGE - offset % PAGE } else { u64::MAX };
            let length = (region.mapping.end() - at).min(room).min((bytes - done) as u64) as usize;
            if !visit(region, offset, done..done + length) {
                return Err(at);
            }
            done += length;
        }
        Ok(())
    }

    pub fn allows(&self, address: u64, bytes: u64, write: bool) -> bool {
        self.walk(address, bytes as usize, |region, _, _| region.mapping.writable || !write).is_ok()
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Reached {
        self.walk(address, bytes.len(), |region, offset, part| {
            self.read_page(region, offset, &mut bytes[part])
        })
    }

    /// Writes even where the GPU may not, as a debugger does. The pages must be ready.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Reached {
        let Some(attempted) = &self.frozen else {
            return self.walk(address, bytes.len(), |region, offset, part| {
                self.write_page(region, offset, &bytes[part])
            });
        };
        let mut old = vec![0; bytes.len()];
        self.read(address, &mut old)?;
        attempted.fetch_or(old != bytes, Relaxed);
        Ok(())
    }

    /// Atomically replaces the 4 or 8 aligned bytes at `address`, and returns what they held.
    pub fn update(&self, address: u64, bytes: u32, change: impl Fn(u64) -> u64) -> Option<u64> {
        let region = self.find(address)?;
        let offset = address - region.mapping.address;
        if self.frozen.is_none() {
            return self.update_page(region, offset, bytes, change);
        }
        let mut old = [0; 8];
        self.read(address, &mut old[..bytes as usize]).ok()?;
        let old = u64::from_le_bytes(old);
        self.write(address, &change(old).to_le_bytes()[..bytes as usize]).ok().map(|()| old)
    }

    pub fn set_frozen(&mut self, frozen: bool) {
        self.frozen = frozen.then(AtomicBool::default);
        self.is_guarded = frozen || self.tense() != Tense::Unrecorded;
    }

    /// Whether a write has been dropped since the last call that would have changed something.
    pub fn take_attempted_change(&self) -> bool {
        self.frozen.as_ref().is_some_and(|attempted| attempted.swap(false, Relaxed))
    }
}
