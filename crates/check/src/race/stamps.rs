//! Who made an access, where and when. A cell names a stamp by its number.

use std::ops::Index;

use machine::gpu::Dim3;

use super::cells::Cells;
use super::class::Class;
use super::tasks::Task;
use crate::atlas::Spot;

/// So many stamps are not worth a collection.
const FEW: usize = 1 << 12;
/// Garbage may take a quarter as much room as the cells do.
const CELLS_PER_STAMP: usize = 20;
const RECENT: usize = 256;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Who {
    pub task: Task,
    /// 0 for a copy.
    pub wave: u64,
    pub position: Dim3,
    /// How many barriers the wave has passed.
    pub phase: u32,
    pub index: u8,
}

impl Who {
    /// The id of its group's first wave.
    #[inline(always)]
    pub fn group(&self) -> u64 {
        self.wave - u64::from(self.index)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct What {
    pub class: Class,
    /// A bit for each byte of the word.
    pub bytes: u8,
    /// Whoever reads it also learns of other waves' releases.
    pub relays: bool,
    /// The wave had used an atomic or a fence before, so a store may be an atomic one.
    pub synchronises: bool,
    /// It stored what another wave had just stored.
    pub repeats: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Stamp {
    pub who: Who,
    pub what: What,
    pub spot: Spot,
    /// A loop uses one stamp for all its rounds: these are the times of the first and the latest.
    pub first: u64,
    pub latest: u64,
    /// The wave's stores from before this time had reached memory by the latest round.
    pub flushed: u64,
}

pub struct Stamps {
    all: Vec<Stamp>,
    /// By a hash of the instruction: a stamp that may serve again.
    recent: [u32; RECENT],
    limit: usize,
}

impl Default for Stamps {
    fn default() -> Self {
        Self { all: vec![Stamp::default()], recent: [0; RECENT], limit: FEW }
    }
}

impl Index<u32> for Stamps {
    type Output = Stamp;

    #[inline(always)]
    fn index(&self, number: u32) -> &Stamp {
        &self.all[number as usize]
    }
}

impl Stamps {
    /// Uses a like stamp again, unless it is from before `since`.
    #[inline]
    pub fn number(&mut self, stamp: &Stamp, since: u64) -> u32 {
        let What { bytes, relays, .. } = stamp.what;
        let hash = stamp.spot.pc as usize / 4 + 16 * usize::from(bytes) + 7 * usize::from(relays);
        let number = &mut self.recent[hash % RECENT];
        let old = &mut self.all[*number as usize];
        if *number != 0
            && old.first >= since
            && (old.spot, old.who, old.what) == (stamp.spot, stamp.who, stamp.what)
        {
            (old.latest, old.flushed) = (stamp.latest, stamp.flushed);
        } else {
            *number = self.all.len() as u32;
            self.all.push(*stamp);
        }
        *number
    }

    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.all.len() > self.limit
    }

    /// Drops the stamps that no cell names, numbers the rest afresh, and returns them.
    pub fn collect(&mut self, memories: Vec<&mut Cells>) -> &[Stamp] {
        let (mut numbers, mut kept, mut cells) =
            (vec![0; self.all.len()], vec![Stamp::default()], 0);
        let (mut old, mut new) = ([0; 4], [0; 4]);
        for memory in memories {
            memory.all().for_each(|cell| {
                if *cell != old {
                    old = *cell;
                    new = old.map(|number| {
                        let renumbered = &mut numbers[number as usize];
                        if number != 0 && *renumbered == 0 {
                            *renumbered = kept.len() as u32;
                            kept.push(self.all[number as usize]);
                        }
                        *renumbered
                    });
                }
                *cell = new;
                cells += 1;
            });
        }
        self.limit = kept.len() + kept.len() / 2 + FEW + cells / CELLS_PER_STAMP;
        (self.all, self.recent) = (kept, [0; RECENT]);
        &self.all
    }
}
