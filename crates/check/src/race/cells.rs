//! The latest accesses to each word.

use std::ops::Range;

use crate::memory::{Sparse, units, within};

/// The numbers of up to four stamps, 0 for none: the latest write, the latest atomic update, and
/// two more, which are mostly reads.
pub type Cell = [u32; 4];
pub const WRITE: usize = 0;
pub const UPDATE: usize = 1;
pub const OLDER: usize = 2;
pub const NEWER: usize = 3;

const WORDS: usize = 16;

/// A wave mostly touches whole chunks, and then one cell serves for all its words.
enum Chunk {
    Uniform(Cell),
    Split(Box<[Cell; WORDS]>),
}

impl Default for Chunk {
    fn default() -> Self {
        Self::Uniform(Cell::default())
    }
}

impl Chunk {
    #[inline(always)]
    fn split(&mut self) -> &mut [Cell; WORDS] {
        if let Self::Uniform(cell) = self {
            *self = Self::Split(Box::new([*cell; WORDS]));
        }
        let Self::Split(cells) = self else { unreachable!("it has just been split") };
        cells
    }

    fn cells(&mut self) -> &mut [Cell] {
        match self {
            Self::Uniform(cell) => std::slice::from_mut(cell),
            Self::Split(cells) => &mut cells[..],
        }
    }
}

pub trait Visitor {
    /// Takes a cell that stands for a whole chunk, or says that it must see each word.
    fn chunk(&mut self, cell: &mut Cell) -> bool;
    /// `bytes` has a bit for each byte of the word that is touched.
    fn word(&mut self, cell: &mut Cell, offset: u64, bytes: u8);
}

#[derive(Default)]
pub struct Cells(Sparse<Chunk>);

impl Cells {
    pub const CHUNK: u64 = 4 * WORDS as u64;

    #[inline(always)]
    pub fn visit(&mut self, range: &Range<u64>, visitor: &mut impl Visitor) {
        for index in units(range, Self::CHUNK) {
            let (chunk, part) = (self.0.entry(index), within(range, Self::CHUNK, index));
            if let Chunk::Uniform(cell) = chunk
                && part.len() == 4 * WORDS
                && visitor.chunk(cell)
            {
                continue;
            }
            let (cells, first, last) = (chunk.split(), part.start / 4, (part.end - 1) / 4);
            let mut bytes = 0xf << (part.start % 4) & 0xf;
            for (word, cell) in (first..).zip(&mut cells[first..last + 1]) {
                if word == last {
                    bytes &= 0xf >> (3 - (part.end - 1) % 4);
                }
                visitor.word(cell, index as u64 * Self::CHUNK + 4 * word as u64, bytes);
                bytes = 0xf;
            }
        }
    }

    /// The cells of the words that begin in a range, as far as any were made.
    pub fn within(&mut self, range: Range<u64>) -> impl Iterator<Item = &mut Cell> {
        self.0.made(units(&range, Self::CHUNK)).flat_map(move |(index, chunk)| {
            let part = within(&range, Self::CHUNK, index);
            match part.len() == 4 * WORDS {
                true => chunk.cells(),
                false => &mut chunk.split()[part.start.div_ceil(4)..part.end.div_ceil(4)],
            }
        })
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Cell> {
        self.0.made(0..usize::MAX / 2).flat_map(|(_, chunk)| chunk.cells())
    }

    pub fn forget(&mut self, range: &Range<u64>) {
        self.within(range.clone()).for_each(|cell| *cell = Cell::default());
    }
}
