//! Memory's part in history: what it held before, and what the host did to it meanwhile.
//!
//! It works like paging. An instruction that touches a page that is not *ready* changes nothing
//! and ends its turn; the page is prepared, and the instruction runs again.
//!
//! - While recording, a page is saved before its first write after each checkpoint.
//! - Memory that the host can write is read from a *shadow*, which is compared with the real thing
//!   now and then. Each difference becomes a [`Patch`] in the log, so a replay reads the same.
//! - In the past all memory is an *overlay*, filled on demand from the saved pages.

mod access;
mod history;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};

use memmap2::{MmapOptions, MmapRaw};

use super::versions::Versions;
use super::{Backing, Mapping, Region};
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
