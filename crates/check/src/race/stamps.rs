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
    /// The numbers that no cell names.
    free: Vec<u32>,
    /// How many more may be made before the next collection.
    allowance: usize,
}

impl Default for Stamps {
    fn default() -> Self {
        Self { all: vec![Stamp::default()], recent: [0; RECENT], free: Vec::new(), allowance: FEW }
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
            self.allowance = self.allowance.saturating_sub(1);
            *number = self.free.pop().unwrap_or(self.all.len() as u32);
            match self.all.get_mut(*number as usize) {
                Some(unused) => *unused = *stamp,
                None => self.all.push(*stamp),
            }
        }
        *number
    }

    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.allowance == 0
    }

    /// Frees the stamps that no cell names, and returns the rest.
    pub fn collect(&mut self, memories: Vec<&mut Cells>) -> impl Iterator<Item = &Stamp> {
        let (mut is_named, mut cells) = (vec![false; self.all.len()], 0);
        is_named[0] = true;
        for memory in memories {
            memory.all().for_each(|cell| {
                cell.iter().for_each(|number| is_named[*number as usize] = true);
                cells += 1;
            });
        }
        self.free.clear();
        self.free
            .extend((0..self.all.len() as u32).rev().filter(|number| !is_named[*number as usize]));
        let kept = self.all.len() - self.free.len();
        self.allowance = self.free.len().max(FEW + kept / 4 + cells / CELLS_PER_STAMP);
        self.recent = [0; RECENT];
        self.all.iter().zip(is_named).filter_map(|(stamp, is_named)| is_named.then_some(stamp))
    }
}
