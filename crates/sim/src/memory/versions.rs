//! What pages held at checkpoints, before they were written.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::PAGE;
use crate::Moment;

/// About what a version takes besides its contents.
const VERSION_BYTES: u64 = 96;
static ZEROS: [u8; PAGE as usize] = [0; PAGE as usize];

/// `None` is all zeros, as most of a fresh allocation is.
type Contents = Option<Arc<[u8]>>;

#[derive(Default)]
pub(super) struct Versions {
    /// By page address, oldest first.
    by_page: FxHashMap<u64, Vec<(Moment, Contents)>>,
    /// For each checkpoint, the pages that may have been written before the next.
    by_checkpoint: BTreeMap<Moment, Vec<u64>>,
    bytes: u64,
}

impl Versions {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn add_checkpoint(&mut self, moment: Moment) {
        self.by_checkpoint.entry(moment).or_default();
    }

    pub fn last_checkpoint(&self) -> Moment {
        self.by_checkpoint.keys().next_back().copied().unwrap_or(0)
    }

    /// What a page held at a checkpoint, unless it still holds that.
    pub fn get(&self, page: u64, checkpoint: Moment) -> Option<&[u8]> {
        let all = self.by_page.get(&page)?;
        let (_, contents) = all.get(all.partition_point(|(at, _)| *at < checkpoint))?;
        Some(contents.as_deref().unwrap_or(&ZEROS))
    }

    /// Notes what a page held at a checkpoint, unless that is known.
    pub fn save(&mut self, page: u64, checkpoint: Moment, bytes: &[u8]) {
        let all = self.by_page.entry(page).or_insert_with(|| Vec::with_capacity(1));
        let Err(index) = all.binary_search_by_key(&checkpoint, |(at, _)| *at) else { return };
        let contents = match index.checked_sub(1).map(|previous| &all[previous].1) {
            Some(Some(previous)) if **previous == *bytes => Some(Arc::clone(previous)),
            _ if *bytes == ZEROS[..bytes.len()] => None,
            _ => {
                self.bytes += bytes.len() as u64;
                Some(bytes.into())
            }
        };
        self.bytes += VERSION_BYTES;
        all.insert(index, (checkpoint, contents));
        self.by_checkpoint.entry(checkpoint).or_default().push(page);
    }

    /// The pages that may have been written after some checkpoints, each perhaps more than once.
    pub fn written(&self, checkpoints: Range<Moment>) -> impl Iterator<Item = u64> {
        self.by_checkpoint.range(checkpoints).flat_map(|(_, pages)| pages).copied()
    }

    pub fn was_written(&self, page: u64, checkpoints: &Range<Moment>) -> bool {
        self.by_page.get(&page).into_iter().flatten().any(|(at, _)| checkpoints.contains(at))
    }

    pub fn checkpoint_before(&self, moment: Moment) -> Option<Moment> {
        self.by_checkpoint.range(..moment).next_back().map(|(at, _)| *at)
    }

    /// Forgets some checkpoints, with all that was written after them.
    pub fn forget(&mut self, checkpoints: Range<Moment>) {
        let moments: Vec<_> = self.by_checkpoint.range(checkpoints).map(|(at, _)| *at).collect();
        moments.into_iter().for_each(|moment| self.remove(moment, None));
    }

    /// Removes a checkpoint. An `heir`, the one before it, takes the versions that it lacks.
    pub fn remove(&mut self, checkpoint: Moment, heir: Option<Moment>) {
        for page in self.by_checkpoint.remove(&checkpoint).unwrap_or_default() {
            let Some(all) = self.by_page.get_mut(&page) else { continue };
            let index = all.partition_point(|(at, _)| *at < checkpoint);
            if let Some(heir) = heir.filter(|heir| index == 0 || all[index - 1].0 != *heir) {
                all[index].0 = heir;
                self.by_checkpoint.entry(heir).or_default().push(page);
                continue;
            }
            let unshared = all.remove(index).1.filter(|contents| Arc::strong_count(contents) == 1);
            self.bytes -= VERSION_BYTES + unshared.map_or(0, |contents| contents.len() as u64);
            if all.is_empty() {
                self.by_page.remove(&page);
            }
        }
    }
}
