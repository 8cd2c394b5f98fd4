//! Buffer descriptors: how they form addresses, and what they count as out of range.

use alu::Registers;
use isa::Generation;

use crate::memory::SCRATCH_BASE;

const ADD_LANE: u32 = 1 << 23;

/// The descriptor that a kernel is given for its scratch memory.
pub(crate) fn scratch_descriptor(generation: Generation, wave_size: u32) -> [u32; 4] {
    let swizzle = if generation >= Generation::Gfx11 { 1 << 30 } else { 1 << 31 };
    let index_stride = (wave_size.trailing_zeros() - 3) << 21;
    let unchecked = if generation > Generation::Gfx9 { 2 << 28 } else { 0 };
    let high = (SCRATCH_BASE >> 32) as u32;
    [SCRATCH_BASE as u32, high | swizzle, u32::MAX, ADD_LANE | index_stride | unchecked]
}

/// The four scalar registers that describe a buffer.
#[derive(Clone, Copy)]
pub(super) struct Buffer {
    words: [u32; 4],
    generation: Generation,
}

/// A lane's place in a buffer.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub lane: u32,
    /// Present if the instruction has `idxen`.
    pub index: Option<u32>,
    pub offset: u32,
    pub scalar_offset: u32,
}

impl Buffer {
    #[inline(always)]
    pub fn at(registers: &Registers, slot: u8, generation: Generation) -> Self {
        Self { words: [0, 1, 2, 3].map(|n| registers.scalar(slot.wrapping_add(n))), generation }
    }

    #[inline(always)]
    pub fn base(self) -> u64 {
        u64::from(self.words[0]) | u64::from(self.words[1] & 0xffff) << 32
    }

    #[inline(always)]
    fn stride(self) -> u64 {
        u64::from(self.words[1] >> 16 & 0x3fff)
    }

    #[inline(always)]
    fn records(self) -> u64 {
        self.words[2].into()
    }

    #[inline(always)]
    fn adds_lane(self) -> bool {
        self.words[3] & ADD_LANE != 0
    }

    /// RDNA's OOB_SELECT.
    #[inline(always)]
    fn range_rule(self) -> u32 {
        self.words[3] >> 28 & 3
    }

    /// How many bytes of one index lie together, if the buffer is swizzled.
    #[inline(always)]
    fn element_size(self) -> Option<u64> {
        match (self.generation >= Generation::Gfx11, self.words[1] >> 30) {
            (true, 3) => Some(16),
            (true, 1 | 2) | (false, 2 | 3) => Some(4),
            _ => None,
        }
    }

    /// A descriptor with no data format stands for no buffer at all.
    #[inline(always)]
    fn is_unbound(self) -> bool {
        let format = match self.generation {
            Generation::Gfx9 => self.words[3] >> 15 & 15,
            _ => self.words[3] >> 12 & 127,
        };
        format == 0 && !self.adds_lane()
    }

    /// The size that scalar loads check against.
    pub fn scalar_size(self) -> u64 {
        self.stride().max(1) * self.records()
    }

    /// If this is the wave's scratch memory: the private address at which `scalar_offset`, which
    /// counts the bytes of all lanes, puts offset 0.
    #[inline(always)]
    pub fn private_origin(self, scalar_offset: u32, wave_size: u32) -> Option<u32> {
        let start = u32::try_from(self.base().checked_sub(SCRATCH_BASE)?).ok()?;
        let start = start.wrapping_add(scalar_offset);
        let is_by_lane = self.adds_lane() && self.element_size() == Some(4);
        (is_by_lane && start & (4 * wave_size - 1) == 0)
            .then(|| start >> wave_size.trailing_zeros())
    }

    /// If addresses are just base plus offset: the end of the offsets that are in range.
    #[inline(always)]
    pub fn raw_size(self, scalar_offset: u32) -> Option<u64> {
        if self.element_size().is_some() || self.adds_lane() || self.is_unbound() {
            return None;
        }
        match (self.generation, self.range_rule()) {
            (Generation::Gfx9, _) => Some(self.records()),
            (_, 3) => Some(self.records().saturating_sub(scalar_offset.into())),
            _ => None,
        }
    }

    /// The address of `bytes` bytes, unless they are out of range.
    pub fn address(self, element: Element, bytes: u32) -> Option<u64> {
        let lane = if self.adds_lane() { element.lane } else { 0 };
        let index = u64::from(element.index.unwrap_or(0).wrapping_add(lane));
        if !self.holds(element, index, bytes) {
            return None;
        }
        let stride = match self.generation {
            Generation::Gfx9 if self.adds_lane() => {
                self.stride() | u64::from(self.words[3] >> 15 & 15) << 14
            }
            _ => self.stride(),
        };
        let Element { offset, scalar_offset, .. } = element;
        let Some(size) = self.element_size() else {
            return Some(
                self.base() + u64::from(scalar_offset) + index * stride + u64::from(offset),
            );
        };
        // gfx12 swizzles the scalar offset too.
        let (outside, offset) = match self.generation {
            Generation::Gfx12 => (0, u64::from(offset.wrapping_add(scalar_offset))),
            _ => (u64::from(scalar_offset), u64::from(offset)),
        };
        let together = 8 << (self.words[3] >> 21 & 3);
        let row = index / together * stride + offset / size * size;
        Some(self.base() + outside + row * together + index % together * size + offset % size)
    }

    fn holds(self, element: Element, index: u64, bytes: u32) -> bool {
        let end = u64::from(element.offset) + u64::from(bytes);
        let has_record = index < self.records();
        let is_structured = self.stride() != 0 && self.element_size().is_some();
        match (self.generation, self.range_rule()) {
            _ if self.is_unbound() => false,
            (Generation::Gfx9, _) => match element.index {
                None if self.adds_lane() => true,
                Some(_) if self.stride() != 0 => has_record,
                _ => end <= self.records(),
            },
            (_, 1) => has_record,
            (_, 2) => self.records() != 0,
            (_, 3) if !is_structured => end + u64::from(element.scalar_offset) <= self.records(),
            _ => has_record && end <= self.stride(),
        }
    }
}
