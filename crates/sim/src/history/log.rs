//! The log of all that could differ between two runs, in pieces.

use std::borrow::Cow;
use std::sync::Arc;

use machine::gpu::{DispatchId, Lane, WaveId};
use machine::{Address, Register};

use super::Moment;
use crate::kernel::Kernel;
use crate::memory::Patch;

/// A change from outside.
#[derive(Clone)]
pub(crate) enum Edit {
    Register {
        wave: WaveId,
        register: Register,
        bytes: Vec<u8>,
    },
    /// To LDS or scratch.
    Own {
        lane: Lane,
        address: Address,
        bytes: Vec<u8>,
    },
    Global(Patch),
}

#[derive(Clone)]
pub(crate) enum Entry {
    Turn {
        wave: WaveId,
        steps: u32,
    },
    /// The next group starts; an internal one, unless `any`.
    Start {
        any: bool,
    },
    Submit(Arc<Kernel>),
    Abort(DispatchId),
    Edit(Box<Edit>),
    /// What the atomics of the next turn found in the host's memory.
    Atomics(Vec<u64>),
    Nap(u32),
}

impl Entry {
    pub fn ticks(&self) -> u64 {
        match self {
            Self::Turn { steps: ticks, .. } | Self::Nap(ticks) => (*ticks).into(),
            Self::Atomics(_) => 0,
            _ => 1,
        }
    }

    /// What it takes on the heap.
    fn heap_bytes(&self) -> usize {
        match self {
            Self::Edit(edit) => match &**edit {
                Edit::Register { bytes, .. } | Edit::Own { bytes, .. } => 96 + bytes.len(),
                Edit::Global(patch) => 96 + patch.bytes.len(),
            },
            Self::Atomics(found) => 64 + 8 * found.len(),
            Self::Submit(_) => 4096,
            _ => 0,
        }
    }
}

/// A kernel with barriers has a turn every few instructions, so most turns take one word: below
/// this, the wave's distance from the last turn's, above 16 bits of steps.
const RARE: u32 = 1 << 31;
const START_ANY: u32 = RARE + 1;
const START_INTERNAL: u32 = RARE + 2;
/// Added to a distance, which may be negative.
const BIAS: u64 = 1 << 14;
const MOST_STEPS: u32 = u16::MAX as u32;

/// One piece of the log. Checkpoints lie only at the starts of pieces.
pub(super) struct Log {
    pub start: Moment,
    words: Vec<u32>,
    /// What the words that are `RARE` stand for.
    rare: Vec<Entry>,
    rare_bytes: usize,
    /// That of the last turn.
    wave: u64,
}

/// A place between two entries of a piece.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    word: usize,
    rare: usize,
    wave: u64,
}

impl Log {
    /// One that has room for a little more than the piece before it.
    pub fn new(start: Moment, previous: Option<&Self>) -> Self {
        let words = Vec::with_capacity(previous.map_or(0, |it| it.words.len() * 9 / 8));
        Self { start, words, rare: Vec::new(), rare_bytes: 0, wave: 0 }
    }

    pub fn push(&mut self, entry: Entry) {
        match entry {
            Entry::Turn { wave, steps } => self.push_turn(wave, steps),
            Entry::Start { any } => self.words.push(if any { START_ANY } else { START_INTERNAL }),
            _ => self.push_rare(entry),
        }
    }

    #[inline(always)]
    pub fn push_turn(&mut self, wave: WaveId, steps: u32) {
        let distance = wave.0.wrapping_sub(std::mem::replace(&mut self.wave, wave.0));
        match (distance.wrapping_add(BIAS), self.words.last_mut()) {
            (BIAS, Some(last)) if *last < RARE && steps <= MOST_STEPS - (*last & MOST_STEPS) => {
                *last += steps;
            }
            (biased, _) if biased < 2 * BIAS && steps <= MOST_STEPS => {
                self.words.push((biased as u32) << 16 | steps);
            }
            _ => self.push_rare(Entry::Turn { wave, steps }),
        }
    }

    #[cold]
    fn push_rare(&mut self, entry: Entry) {
        self.rare_bytes += entry.heap_bytes();
        self.words.push(RARE);
        self.rare.push(entry);
    }

    /// The entry at a mark, and the mark after it.
    #[inline]
    pub fn read(&self, mark: Mark) -> Option<(Cow<'_, Entry>, Mark)> {
        let word = *self.words.get(mark.word)?;
        let entry = match word {
            RARE => Cow::Borrowed(&self.rare[mark.rare]),
            START_ANY | START_INTERNAL => Cow::Owned(Entry::Start { any: word == START_ANY }),
            _ => {
                let wave = WaveId(mark.wave.wrapping_add(u64::from(word >> 16)).wrapping_sub(BIAS));
                Cow::Owned(Entry::Turn { wave, steps: word & MOST_STEPS })
            }
        };
        let wave = if let Entry::Turn { wave, .. } = *entry { wave.0 } else { mark.wave };
        Some((
            entry,
            Mark { word: mark.word + 1, rare: mark.rare + usize::from(word == RARE), wave },
        ))
    }

    /// Each entry, with the moment just before it.
    pub fn entries(&self) -> impl Iterator<Item = (Moment, Cow<'_, Entry>)> {
        let (mut mark, mut clock) = (Mark::default(), self.start);
        std::iter::from_fn(move || {
            let entry;
            (entry, mark) = self.read(mark)?;
            let next = clock + entry.ticks();
            Some((std::mem::replace(&mut clock, next), entry))
        })
    }

    /// Drops what lies at or after a moment.
    pub fn cut(&mut self, end: Moment) {
        let mut kept = Self::new(self.start, None);
        for (moment, entry) in self.entries().take_while(|(moment, _)| *moment < end) {
            let ticks = entry.ticks().min(end - moment) as u32;
            kept.push(match entry.into_owned() {
                Entry::Turn { wave, .. } => Entry::Turn { wave, steps: ticks },
                Entry::Nap(_) => Entry::Nap(ticks),
                whole => whole,
            });
        }
        *self = kept;
    }

    pub fn shrink(&mut self) {
        self.words.shrink_to_fit();
        self.rare.shrink_to_fit();
    }

    pub fn bytes(&self) -> u64 {
        let rare = self.rare.capacity() * size_of::<Entry>() + self.rare_bytes;
        (2 * size_of::<Self>() + self.words.capacity() * size_of::<u32>() + rare) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turns(log: &Log) -> Vec<(Moment, u64, u32)> {
        let turn = |(moment, entry): (_, Cow<Entry>)| match *entry {
            Entry::Turn { wave, steps } => Some((moment, wave.0, steps)),
            _ => None,
        };
        log.entries().filter_map(turn).collect()
    }

    #[test]
    fn turns_of_any_wave_and_length_come_back() {
        let mut log = Log::new(10, None);
        log.push(Entry::Start { any: true });
        for (wave, steps) in
            [(7, 3), (7, 4), (2, 65_535), (2, 1), (1 << 62, 5), (3, 70_000), (4, 9)]
        {
            log.push_turn(WaveId(wave), steps);
        }
        let mut expected = vec![(11, 7, 7), (18, 2, 65_535), (65_553, 2, 1), (65_554, 1 << 62, 5)];
        assert_eq!(turns(&log)[4..], [(65_559, 3, 70_000), (135_559, 4, 9)]);
        log.cut(65_560);
        expected.push((65_559, 3, 1));
        assert_eq!(turns(&log), expected);
    }
}
