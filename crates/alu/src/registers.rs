//! A wave's register file.

use std::fmt;
use std::ptr::NonNull;

use crate::{Exceptions, Mode};

/// The lanes of the widest wave.
pub const LANES: usize = 64;

/// One vector register. A wave of 32 lanes uses the first half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Row(pub [u32; LANES]);

/// The registers of one wave.
///
/// A new file holds zeros, and costs only the pages that are touched. No instruction depends on
/// what an earlier wave left in it, so one file can serve wave after wave without being cleared.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct Registers {
    rows: Rows,
    pub mode: Mode,
    pub scc: bool,
    /// The float exceptions raised so far, as in TRAPSTS. Only those enabled in MODE are recorded.
    pub exceptions: Exceptions,
    /// Long enough that no slot number, and no pair, needs a check.
    scalars: [u32; 257],
}

/// Slots and rows past those that a program can name. They hold what one step of an instruction
/// hands to the next.
pub(crate) mod spare {
    /// A pair that is always zero.
    pub const ZERO: u8 = 128;
    /// A pair that is always the mask of lane 0.
    pub const FIRST_LANE: u8 = 130;
    /// A pair that nothing reads.
    pub const DISCARD: u8 = 132;
    pub const FIRST_SLOT: u8 = 134;
    pub const FIRST_ROW: u16 = 512;
    pub const END_OF_ROWS: u16 = FIRST_ROW + 32;
}

impl Registers {
    /// The slots that a program can name. `sN` is slot N.
    pub const SCALAR_SLOTS: u8 = 128;
    /// VCC's low half; the high half follows.
    pub const VCC: u8 = isa::slot::VCC;
    pub const TTMP0: u8 = isa::slot::TTMP;
    pub const M0: u8 = isa::slot::M0;
    /// EXEC's low half; the high half follows.
    pub const EXEC: u8 = isa::slot::EXEC;
    /// `vN` is row N, and `aN` is row `FIRST_ACCUMULATOR + N`.
    pub const FIRST_ACCUMULATOR: u16 = 256;
    pub const ROWS: usize = 512;

    pub fn new() -> Self {
        let mut scalars = [0; 257];
        scalars[usize::from(spare::FIRST_LANE)] = 1;
        Self {
            rows: Rows::new(),
            mode: Mode::default(),
            scc: false,
            exceptions: Exceptions::NONE,
            scalars,
        }
    }

    #[inline(always)]
    pub fn scalar(&self, slot: u8) -> u32 {
        self.scalars[slot as usize]
    }

    #[inline(always)]
    pub fn set_scalar(&mut self, slot: u8, value: u32) {
        self.scalars[slot as usize] = value;
    }

    /// Two slots as one value, the low half first.
    #[inline(always)]
    pub fn pair(&self, slot: u8) -> u64 {
        self.scalar(slot) as u64 | (self.scalars[slot as usize + 1] as u64) << 32
    }

    #[inline(always)]
    pub fn set_pair(&mut self, slot: u8, value: u64) {
        self.set_scalar(slot, value as u32);
        self.scalars[slot as usize + 1] = (value >> 32) as u32;
    }

    /// A lane mask: one slot in a wave of 32 lanes, and a pair in a wave of 64.
    #[inline(always)]
    pub fn mask(&self, slot: u8, wave64: bool) -> u64 {
        if wave64 { self.pair(slot) } else { self.scalar(slot) as u64 }
    }

    #[inline(always)]
    pub(crate) fn set_mask(&mut self, slot: u8, wave64: bool, lanes: u64) {
        if wave64 { self.set_pair(slot, lanes) } else { self.set_scalar(slot, lanes as u32) }
    }

    /// The slots that a program can name.
    #[inline(always)]
    pub fn scalars_mut(&mut self) -> &mut [u32] {
        &mut self.scalars[..Self::SCALAR_SLOTS as usize]
    }

    /// Both halves of EXEC. In a wave of 32 lanes only the low half selects lanes.
    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.pair(Self::EXEC)
    }

    #[inline(always)]
    pub fn set_exec(&mut self, lanes: u64) {
        self.set_pair(Self::EXEC, lanes);
    }

    /// Both halves of VCC. In a wave of 32 lanes the high half is an ordinary register.
    #[inline(always)]
    pub fn vcc(&self) -> u64 {
        self.pair(Self::VCC)
    }

    /// A row's lanes. Row numbers wrap around at [`Self::ROWS`].
    #[inline(always)]
    pub fn row(&self, row: u16) -> &[u32; LANES] {
        &self.rows()[row as usize % Self::ROWS].0
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: u16) -> &mut [u32; LANES] {
        &mut self.rows_mut()[row as usize % Self::ROWS].0
    }

    #[inline(always)]
    pub fn rows(&self) -> &[Row; Self::ROWS] {
        // SAFETY: `first` points at `ROWS` aligned, initialised rows that `self` owns.
        unsafe { self.rows.first.cast().as_ref() }
    }

    #[inline(always)]
    pub fn rows_mut(&mut self) -> &mut [Row; Self::ROWS] {
        // SAFETY: as in `rows`, and `self` is borrowed exclusively.
        unsafe { self.rows.first.cast().as_mut() }
    }

    /// A row's lanes, spare rows included.
    #[inline(always)]
    pub(crate) fn lanes(&self, row: u16) -> &[u32; LANES] {
        assert!(row < spare::END_OF_ROWS);
        // SAFETY: the row lies within the storage.
        unsafe { &self.rows.first.add(row as usize).as_ref().0 }
    }

    #[inline(always)]
    pub(crate) fn lanes_mut(&mut self, row: u16) -> &mut [u32; LANES] {
        assert!(row < spare::END_OF_ROWS);
        // SAFETY: the row lies within the storage, and `self` is borrowed exclusively.
        unsafe { &mut self.rows.first.add(row as usize).as_mut().0 }
    }

    /// Lane 0 of row 0. All rows follow it, up to the last spare one.
    #[inline(always)]
    pub(crate) fn first_word(&mut self) -> *mut u32 {
        self.rows.first.as_ptr().cast()
    }
}

impl Default for Registers {
    fn default() -> Self {
        Self::new()
    }
}

/// The vector rows, aligned by hand: the allocator clears over-aligned memory itself, which would
/// touch every page.
struct Rows {
    first: NonNull<Row>,
    _storage: Vec<u32>,
}

// SAFETY: `first` points into `_storage`, which this value owns.
unsafe impl Send for Rows {}
// SAFETY: as above; a shared reference gives only reads.
unsafe impl Sync for Rows {}

impl Rows {
    fn new() -> Self {
        let mut storage = vec![0u32; (usize::from(spare::END_OF_ROWS) + 1) * LANES];
        let start = storage.as_mut_ptr();
        let first = start.wrapping_add(start.align_offset(align_of::<Row>())).cast();
        Self { first: NonNull::new(first).expect("a vector is never at null"), _storage: storage }
    }
}

impl Clone for Rows {
    fn clone(&self) -> Self {
        let copy = Self::new();
        // SAFETY: both point at `ROWS` rows, in separate allocations.
        unsafe { copy.first.copy_from_nonoverlapping(self.first, Registers::ROWS) };
        copy
    }
}

impl fmt::Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("..")
    }
}
