//! Reads and writes, which go to the mapping, its shadow or its overlay as the tense has it.

use std::sync::atomic::Ordering::Relaxed;

use super::{Duplicate, Need, PAGE, Tense};
use crate::memory::{Backing, Memory, Region};

impl Memory {
    #[inline(always)]
    pub fn tense(&self) -> Tense {
        self.journal.tense
    }

    /// The copy that waves use instead of a region, if they do, and its current generation.
    #[inline(always)]
    fn stand_in<'a>(&self, region: &'a Region) -> Option<(Option<&'a Duplicate>, u64)> {
        match self.journal.tense {
            // What nothing has written since history began is its own past.
            Tense::Past if region.pages.saved.is_empty() && !region.mapping.host_writable => None,
            Tense::Past => Some((region.pages.overlay.as_deref(), self.journal.visit)),
            Tense::Recording if region.mapping.host_writable => {
                Some((region.pages.shadow.as_deref(), self.journal.fresh.load(Relaxed)))
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub(in crate::memory) fn guarded_pointer(
        &self,
        region: &Region,
        write: bool,
    ) -> Option<*mut u8> {
        match (self.stand_in(region), &region.mapping.backing) {
            // A write must reach the host as well as the shadow.
            (Some(_), _) if write && self.journal.tense == Tense::Recording => None,
            (Some((copy, _)), _) => copy.map(Duplicate::first),
            (None, _) if write && self.journal.tense == Tense::Past => None,
            (None, Backing::Direct(first)) => Some(*first),
            (None, Backing::Remote(_)) => None,
        }
    }

    /// Whether every page of a region is always ready for reading.
    #[inline(always)]
    pub fn reads_freely(&self, region: &Region) -> bool {
        self.stand_in(region).is_none()
    }

    #[inline(always)]
    pub fn is_ready(&self, region: &Region, offset: u64, write: bool) -> bool {
        let is_loaded = self.stand_in(region).is_none_or(|(copy, generation)| {
            copy.is_some_and(|copy| copy.generation(offset) == generation)
        });
        let is_saved =
            || region.pages.saved.get((offset / PAGE) as usize) == Some(&self.journal.epoch);
        is_loaded && (!write || self.journal.tense != Tense::Recording || is_saved())
    }

    /// Adds the pages of a range that are not ready.
    pub fn find_needs(&self, address: u64, bytes: u64, write: bool, needs: &mut Vec<Need>) {
        if self.frozen.is_some() {
            return;
        }
        // What is not mapped needs nothing.
        let _ = self.walk(address, bytes as usize, |region, offset, _| {
            let need = Need { page: region.mapping.address + offset / PAGE * PAGE, write };
            if needs.last() != Some(&need) && !self.is_ready(region, offset, write) {
                needs.push(need);
            }
            true
        });
    }

    pub(in crate::memory) fn read_page(
        &self,
        region: &Region,
        offset: u64,
        bytes: &mut [u8],
    ) -> bool {
        match self.stand_in(region) {
            Some((Some(copy), now)) if copy.generation(offset) == now => {
                copy.mapping.read(offset, bytes)
            }
            _ if self.journal.tense == Tense::Past => self.journal.read_past(region, offset, bytes),
            _ => region.mapping.read(offset, bytes),
        }
    }

    pub(in crate::memory) fn write_page(&self, region: &Region, offset: u64, bytes: &[u8]) -> bool {
        let Some((copy, _)) = self.stand_in(region) else {
            return self.journal.tense != Tense::Past && region.mapping.write(offset, bytes);
        };
        if self.journal.tense == Tense::Recording {
            self.journal.exposed.store(true, Relaxed);
            if !region.mapping.write(offset, bytes) {
                return false;
            }
        }
        copy.is_some_and(|copy| copy.mapping.write(offset, bytes))
    }

    /// An atomic on the host's memory is done on the real thing, so what it finds is logged.
    pub(in crate::memory) fn update_page(
        &self,
        region: &Region,
        offset: u64,
        bytes: u32,
        change: impl Fn(u64) -> u64,
    ) -> Option<u64> {
        let Some((copy, _)) = self.stand_in(region) else {
            let is_present = self.journal.tense != Tense::Past;
            return is_present.then(|| region.mapping.update(offset, bytes, change))?;
        };
        let (copy, journal) = (&copy?.mapping, &self.journal);
        if !region.mapping.host_writable {
            return copy.update(offset, bytes, change);
        }
        if journal.tense == Tense::Past {
            let old = journal.found().pop_front()?;
            return copy.update(offset, bytes, |_| change(old)).map(|_| old);
        }
        let old = region.mapping.update(offset, bytes, &change)?;
        journal.found().push_back(old);
        journal.exposed.store(true, Relaxed);
        if copy.update(offset, bytes, |_| change(old))? != old {
            self.look_again();
        }
        Some(old)
    }
}
