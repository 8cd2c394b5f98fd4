//! Memory's part in history: what it held before, and what the host did to it meanwhile.
//!
//! It works like paging. An instruction that touches a page that is not *ready* changes nothing
//! and ends its turn; the page is prepared, and the instruction runs again.
//!
//! - While recording, a page is saved before its first write after each checkpoint.
//! - Memory that the host can write is read from a *shadow*, which is compared with the real thing
//!   now and then. Each difference becomes a [`Patch`] in the log, so a replay reads the same.
//! - In the past all memory is an *overlay*, filled on demand from the saved pages.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use memmap2::{MmapOptions, MmapRaw};
use rustc_hash::FxHashSet;

use super::versions::Versions;
use super::{Backing, Mapping, Memory, Region};
use crate::Moment;

/// Pages are counted from the start of their mapping.
pub(crate) const PAGE: u64 = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tense {
    #[default]
    Unrecorded,
    Recording,
    Past,
}

/// A page that an instruction is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Need {
    page: u64,
    write: bool,
}

/// A change to memory that no wave made.
#[derive(Clone)]
pub(crate) struct Patch {
    pub address: u64,
    pub bytes: Vec<u8>,
}

/// A private copy of a mapping, which costs only the pages that are loaded.
struct Duplicate {
    mapping: Mapping,
    /// For each page, the generation in which it was loaded.
    loaded: Vec<u64>,
    storage: MmapRaw,
}

impl Duplicate {
    fn of(original: &Mapping) -> Option<Self> {
        let mut options = MmapOptions::new();
        let length = original.bytes.next_multiple_of(PAGE) as usize + 8;
        let storage = MmapRaw::from(options.len(length).no_reserve_swap().map_anon().ok()?);
        let first = storage.as_mut_ptr().wrapping_add(original.address as usize % 8);
        let mapping = Mapping { backing: Backing::Direct(first), ..original.clone() };
        Some(Self { mapping, loaded: vec![0; original.bytes.div_ceil(PAGE) as usize], storage })
    }

    #[inline(always)]
    fn first(&self) -> *mut u8 {
        self.storage.as_mut_ptr().wrapping_add(self.mapping.address as usize % 8)
    }

    #[inline(always)]
    fn generation(&self, offset: u64) -> u64 {
        self.loaded.get((offset / PAGE) as usize).copied().unwrap_or(0)
    }
}

/// What the journal keeps for one region.
#[derive(Default)]
pub(super) struct Pages {
    shadow: Option<Box<Duplicate>>,
    overlay: Option<Box<Duplicate>>,
    /// For each page, the epoch in which it was last saved. Empty until this recording saves one.
    saved: Vec<u64>,
}

#[derive(Default)]
pub(super) struct Journal {
    tense: Tense,
    /// Shadow pages of an older generation must be compared again.
    fresh: AtomicU64,
    /// The first generation of this recording.
    first_fresh: u64,
    /// Overlay pages of another generation must be loaded again.
    visit: u64,
    /// The checkpoint that the overlay starts from.
    visited: Moment,
    /// Counts checkpoints.
    epoch: u64,
    versions: Versions,
    /// How many pages the overlays hold, and how many of them this visit has loaded.
    overlay_pages: u64,
    visited_pages: u64,
    /// How many pages this epoch has saved that an earlier one had saved too.
    saved_again: usize,
    /// What atomics on the host's memory found: on its way to the log, or from it.
    found: Mutex<VecDeque<u64>>,
    /// Whether a wave has written the host's memory.
    exposed: AtomicBool,
}

impl Journal {
    fn found(&self) -> MutexGuard<'_, VecDeque<u64>> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The shadow of a page, if this recording has loaded it.
    fn shadow<'a>(&self, region: &'a Region, offset: u64) -> Option<&'a Mapping> {
        let shadow = region.pages.shadow.as_deref()?;
        (shadow.generation(offset) >= self.first_fresh).then_some(&shadow.mapping)
    }

    /// Reads within a page what it held at the checkpoint that is being visited.
    fn read_past(&self, region: &Region, offset: u64, bytes: &mut [u8]) -> bool {
        match self.versions.get(region.mapping.address + offset / PAGE * PAGE, self.visited) {
            Some(page) => bytes.copy_from_slice(&page[(offset % PAGE) as usize..][..bytes.len()]),
            None => {
                return self.shadow(region, offset).unwrap_or(&region.mapping).read(offset, bytes);
            }
        }
        true
    }

    fn save(&mut self, region: &mut Region, offset: u64) {
        if region.pages.saved.is_empty() {
            region.pages.saved = vec![0; region.mapping.bytes.div_ceil(PAGE) as usize];
        }
        let last = std::mem::replace(&mut region.pages.saved[(offset / PAGE) as usize], self.epoch);
        if last == self.epoch {
            return;
        }
        self.saved_again += usize::from(last > 0);
        let mut page = [0; PAGE as usize];
        let source = self.shadow(region, offset).unwrap_or(&region.mapping);
        let page = &mut page[..page_length(source, offset)];
        source.read(offset, page);
        self.versions.save(region.mapping.address + offset, self.versions.last_checkpoint(), page);
    }

    /// Brings a page's shadow up to date. Fails if there is no room for a shadow, or no page.
    fn compare(
        &mut self,
        region: &mut Region,
        offset: u64,
        patches: &mut Vec<Patch>,
    ) -> Option<()> {
        let (mut real, mut known) = ([0; PAGE as usize], [0; PAGE as usize]);
        let length = page_length(&region.mapping, offset);
        let (real, known) = (&mut real[..length], &mut known[..length]);
        region.mapping.read(offset, real).then_some(())?;
        let is_known = self.shadow(region, offset).is_some_and(|shadow| shadow.read(offset, known));
        if is_known && real != known {
            let differs = |index: &usize| real[*index] != known[*index];
            let (first, last) = ((0..length).find(differs)?, (0..length).rfind(differs)?);
            let address = region.mapping.address + offset + first as u64;
            patches.push(Patch { address, bytes: real[first..=last].to_vec() });
            self.save(region, offset);
        }
        let shadow = duplicate(&mut region.pages.shadow, &region.mapping)?;
        shadow.mapping.write(offset, real);
        shadow.loaded[(offset / PAGE) as usize] = *self.fresh.get_mut();
        Some(())
    }

    fn load_overlay(&mut self, region: &mut Region, offset: u64) -> Option<()> {
        let mut page = [0; PAGE as usize];
        let page = &mut page[..page_length(&region.mapping, offset)];
        self.read_past(region, offset, page).then_some(())?;
        let overlay = duplicate(&mut region.pages.overlay, &region.mapping)?;
        overlay.mapping.write(offset, page);
        let last = std::mem::replace(&mut overlay.loaded[(offset / PAGE) as usize], self.visit);
        self.overlay_pages += u64::from(last == 0);
        self.visited_pages += 1;
        Some(())
    }
}

fn page_length(mapping: &Mapping, offset: u64) -> usize {
    (mapping.bytes - offset).min(PAGE) as usize
}

fn duplicate<'a>(slot: &'a mut Option<Box<Duplicate>>, of: &Mapping) -> Option<&'a mut Duplicate> {
    if slot.is_none() {
        *slot = Duplicate::of(of).map(Box::new);
    }
    slot.as_deref_mut()
}

/// Accesses, as the tense has them.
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
    pub(super) fn guarded_pointer(&self, region: &Region, write: bool) -> Option<*mut u8> {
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

    pub(super) fn read_page(&self, region: &Region, offset: u64, bytes: &mut [u8]) -> bool {
        match self.stand_in(region) {
            Some((Some(copy), now)) if copy.generation(offset) == now => {
                copy.mapping.read(offset, bytes)
            }
            _ if self.journal.tense == Tense::Past => self.journal.read_past(region, offset, bytes),
            _ => region.mapping.read(offset, bytes),
        }
    }

    pub(super) fn write_page(&self, region: &Region, offset: u64, bytes: &[u8]) -> bool {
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
    pub(super) fn update_page(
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

/// What history asks of memory.
impl Memory {
    /// Makes pages ready, and returns what the host is found to have changed. Fails with the
    /// address of a page that cannot be had.
    pub fn prepare(&mut self, needs: &[Need]) -> Result<Vec<Patch>, u64> {
        let mut patches = Vec::new();
        // Once one change by the host is seen, all its earlier ones must be seen too. A host that
        // never stops writing must not stop the GPU, though.
        for passes_left in (0..4).rev() {
            let seen = patches.len();
            for need in needs {
                self.prepare_page(*need, &mut patches).ok_or(need.page)?;
            }
            if patches.len() == seen {
                break;
            }
            let fresh = self.journal.fresh.get_mut();
            *fresh += u64::from(passes_left > 0);
        }
        Ok(patches)
    }

    fn prepare_page(&mut self, need: Need, patches: &mut Vec<Patch>) -> Option<()> {
        let index = self.index_of(need.page)?;
        let offset = need.page - self.regions[index].mapping.address;
        let is_loaded = self.is_ready(&self.regions[index], offset, false);
        let (journal, region) = (&mut self.journal, &mut self.regions[index]);
        match journal.tense {
            _ if is_loaded => {}
            Tense::Past => journal.load_overlay(region, offset)?,
            _ => journal.compare(region, offset, patches)?,
        }
        if need.write && journal.tense == Tense::Recording {
            journal.save(region, offset);
        }
        Some(())
    }

    /// Prepares a range for a write from outside.
    pub fn prepare_range(&mut self, address: u64, bytes: u64) -> Result<Vec<Patch>, u64> {
        let mut needs = Vec::new();
        self.find_needs(address, bytes, true, &mut needs);
        self.prepare(&needs)
    }

    /// Lets waves see what the host has written since they last looked.
    pub fn look_again(&self) {
        self.journal.fresh.fetch_add(1, Relaxed);
    }

    pub fn set_tense(&mut self, tense: Tense) {
        self.journal.tense = tense;
        self.is_guarded = tense != Tense::Unrecorded;
    }

    pub fn start_recording(&mut self) {
        self.look_again();
        self.journal.first_fresh = *self.journal.fresh.get_mut();
        self.set_tense(Tense::Recording);
    }

    pub fn stop_recording(&mut self) {
        self.journal.versions = Versions::default();
        self.regions.iter_mut().for_each(|region| region.pages.saved = Vec::new());
        self.set_tense(Tense::Unrecorded);
    }

    /// Notes a checkpoint: from now on, each page is saved again before it is written.
    pub fn begin_epoch(&mut self, now: Moment) {
        let journal = &mut self.journal;
        (journal.epoch, journal.saved_again) = (journal.epoch + 1, 0);
        journal.versions.add_checkpoint(now);
    }

    /// Notes a checkpoint in the past, at the moment on show.
    pub fn insert_checkpoint(&mut self, now: Moment) {
        let previous = self.journal.versions.checkpoint_before(now).unwrap_or(0);
        for address in self.journal.versions.written(previous..now).collect::<Vec<_>>() {
            let mut page = [0; PAGE as usize];
            if let Some((_, page)) = self.read_whole_page(address, &mut page) {
                self.journal.versions.save(address, now, page);
            }
        }
        self.journal.versions.add_checkpoint(now);
        self.journal.visited = now;
    }

    fn read_whole_page<'a>(&self, address: u64, page: &'a mut [u8]) -> Option<(&Region, &'a [u8])> {
        let region = self.find(address)?;
        let offset = address - region.mapping.address;
        let page = &mut page[..page_length(&region.mapping, offset)];
        self.read_page(region, offset, page).then_some((region, page))
    }

    /// Not the first, nor the one that is `visited`.
    pub fn drop_checkpoint(&mut self, moment: Moment) {
        let versions = &mut self.journal.versions;
        versions.remove(moment, versions.checkpoint_before(moment));
    }

    pub fn forget_before(&mut self, checkpoint: Moment) {
        self.journal.versions.forget(0..checkpoint);
    }

    /// The checkpoint that the past on show depends on.
    pub fn visited(&self) -> Moment {
        self.journal.visited
    }

    pub fn overlay_bytes(&self) -> u64 {
        self.journal.overlay_pages * PAGE
    }

    fn drop_overlays(&mut self) {
        self.regions.iter_mut().for_each(|region| region.pages.overlay = None);
        self.journal.overlay_pages = 0;
    }

    /// Goes to a checkpoint.
    pub fn visit(&mut self, checkpoint: Moment) {
        // Pages that visits keep needing are worth keeping, since fresh memory is slow to touch.
        if self.journal.overlay_pages > 2 * std::mem::take(&mut self.journal.visited_pages) + 256 {
            self.drop_overlays();
        }
        self.journal.visit += 1;
        self.journal.visited = checkpoint;
        self.journal.found().clear();
        self.set_tense(Tense::Past);
    }

    pub fn leave_past(&mut self) {
        self.drop_overlays();
        self.journal.found().clear();
        self.set_tense(Tense::Recording);
    }

    /// Makes what the overlay shows the present, and forgets what was saved after `now`, where a
    /// new epoch must then begin.
    pub fn adopt_past(&mut self, now: Moment) {
        let changed = self.journal.versions.written(self.journal.visited..Moment::MAX);
        for address in changed.collect::<FxHashSet<_>>() {
            if let Some((region, page)) = self.read_whole_page(address, &mut [0; PAGE as usize]) {
                // What the host wrote stays, and will be found again.
                let offset = address - region.mapping.address;
                self.journal.shadow(region, offset).unwrap_or(&region.mapping).write(offset, page);
            }
        }
        self.journal.versions.forget(now..Moment::MAX);
        self.look_again();
        self.leave_past();
    }

    /// Whether the page of `address` may have been written between two checkpoints.
    pub fn was_written(&self, address: u64, between: std::ops::Range<Moment>) -> bool {
        let Some(start) = self.find(address).map(|region| region.mapping.address) else {
            return false;
        };
        self.journal.versions.was_written(address - (address - start) % PAGE, &between)
    }

    /// Whether going back could need the mapping at `address`.
    pub fn may_have_used(&self, address: u64) -> bool {
        self.find(address).is_some_and(|region| {
            let mut loaded = region.pages.shadow.iter().flat_map(|shadow| &shadow.loaded);
            !region.mapping.host_writable || loaded.any(|at| *at >= self.journal.first_fresh)
        })
    }

    pub fn saved_bytes(&self) -> u64 {
        self.journal.versions.bytes()
    }

    /// What this epoch has spent on pages that the next one is likely to save again.
    pub fn resaved_bytes(&self) -> u64 {
        self.journal.saved_again as u64 * PAGE
    }

    /// If a wave has written the host's memory since the last call: what its atomics found there.
    #[inline]
    pub fn take_exposure(&mut self) -> Option<Vec<u64>> {
        std::mem::take(self.journal.exposed.get_mut())
            .then(|| self.journal.found().drain(..).collect())
    }

    /// Gives a replay what the atomics of its next turn found.
    pub fn expect_atomics(&self, found: &[u64]) {
        self.journal.found().extend(found);
    }
}
