//! What history asks of memory: to prepare pages, to keep checkpoints, and to go back to one.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use super::{Need, PAGE, Patch, Tense, page_length};
use crate::Moment;
use crate::memory::versions::Versions;
use crate::memory::{Memory, Region};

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
