//! The three kinds of memory, what is kept beside each, and their bounds.

mod arrays;
mod bounds;
mod heap;
mod pointers;
mod private;
mod shadow;
mod subject;

use std::ops::Range;

use machine::gpu::Access;
use rustc_hash::FxHashMap;

pub use arrays::Arrays;
pub use bounds::{Located, Piece};
pub use heap::{Extent, Heap};
pub use pointers::{Arithmetic, Pointers};
pub use private::Private;
pub use shadow::{Shadow, Sparse, units, within};
pub use subject::Subject;

use crate::taint::Stain;

/// The memory that an access goes to.
pub enum Memory<'a> {
    Global(&'a mut Heap),
    Local(&'a mut Lds),
    Private(&'a mut Private),
}

/// One work-group's.
#[derive(Default)]
pub struct Lds {
    bytes: u64,
    pub shadow: Shadow,
    /// By address: what was stored in the bytes that do not count as written.
    pub stains: FxHashMap<u64, Stain>,
}

impl Lds {
    pub fn reset(&mut self, bytes: u32, is_written: bool) {
        if is_written || self.shadow.counts_all_as_written() {
            self.shadow = Shadow::new(0, is_written);
        }
        self.shadow.renew(&(0..self.bytes));
        self.stains.clear();
        self.bytes = bytes.into();
    }
}

impl Memory<'_> {
    /// The part of a range that may be used. Private memory has no pieces.
    #[inline(always)]
    pub fn locate(&self, range: &Range<u64>, by_block: bool) -> Option<Piece> {
        match self {
            Self::Global(heap) => heap.locate(range, by_block),
            Self::Local(lds) => Some(Piece { region: 0, range: overlap(range, &(0..lds.bytes))? }),
            Self::Private(_) => None,
        }
    }

    #[inline(always)]
    pub fn shadow(&mut self, piece: &Piece) -> &mut Shadow {
        match self {
            Self::Global(heap) => heap.shadow(piece.region),
            Self::Local(lds) => &mut lds.shadow,
            Self::Private(_) => unreachable!("private memory has no pieces"),
        }
    }
}

#[inline(always)]
pub fn overlap(first: &Range<u64>, second: &Range<u64>) -> Option<Range<u64>> {
    Some(first.start.max(second.start)..first.end.min(second.end)).filter(|both| !both.is_empty())
}

/// `write of 4 bytes`.
pub fn deed(kind: Access, bytes: u64) -> String {
    format!("{} of {}", kind.noun(), listing::counted(bytes, "byte"))
}
