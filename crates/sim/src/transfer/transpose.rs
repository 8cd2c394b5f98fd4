//! The loads that transpose a matrix on its way into registers.
//!
//! Each lane reads from its own address. What a group of neighbouring lanes has read, taken in
//! order, is a matrix with one column for each of them, and each lane receives its column.

use alu::LANES;
use isa::Instruction;

use super::general::Data;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Transposition {
    element_bits: usize,
    /// The elements that each lane reads.
    read: usize,
    /// The lanes in a group.
    columns: usize,
    /// In an RDNA wave64 only the low lanes read, and the high ones get half of each column.
    pub is_halved: bool,
}

impl Transposition {
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let (element_bits, read, columns) = match instruction.op.name() {
            "ds_read_b64_tr_b4" => (4, 16, 16),
            "ds_read_b96_tr_b6" => (6, 16, 16),
            "ds_read_b64_tr_b8" => (8, 8, 16),
            "ds_read_b64_tr_b16" => (16, 4, 16),
            "global_load_tr_b64" => (8, 8, 8),
            "global_load_tr_b128" => (16, 8, 8),
            _ => return None,
        };
        let is_halved = columns == 8 && instruction.wave_size == 64;
        Some(Self { element_bits, read, columns, is_halved })
    }

    /// What each lane reads.
    pub fn bytes(self) -> u32 {
        (self.element_bits * self.read / 8) as u32
    }

    pub fn apply(self, data: &Data) -> Data {
        let Self { element_bits, read, columns, is_halved } = self;
        let (readers, received) = if is_halved { (LANES / 2, read / 2) } else { (LANES, read) };
        std::array::from_fn(|lane| {
            let (reader, first_row) = (lane % readers, lane / readers * received);
            let (group, column) = (reader - reader % columns, reader % columns);
            let element = |row: usize| {
                let index = (first_row + row) * columns + column;
                let source = u128::from_le_bytes(data[group + index / read]);
                source >> (index % read * element_bits) & ((1 << element_bits) - 1)
            };
            (0..received)
                .map(|row| element(row) << (row * element_bits))
                .sum::<u128>()
                .to_le_bytes()
        })
    }
}
