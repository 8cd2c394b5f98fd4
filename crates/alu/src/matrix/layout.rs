//! Which lane and which bits hold each element of a matrix, on each generation of hardware.

use isa::{Family, Generation, Instruction};

use super::{Cell, Dimensions, Name};
use crate::types::Type;

pub struct Layout<'a> {
    instruction: &'a Instruction,
    pub dimensions: Dimensions,
    is_sparse: bool,
    /// A field that elsewhere moves lanes may name a format, an index or a sign instead.
    broadcasts: bool,
    result_bits: usize,
}

/// Where an element lies along `k`: in which group of lanes, and how far into each lane.
struct Slot {
    group: usize,
    item: usize,
}

impl<'a> Layout<'a> {
    pub fn new(instruction: &'a Instruction, name: &Name, result: Type) -> Option<Self> {
        let [m, n, k] = name.sizes;
        let result_bits = result.bits() as usize;
        let blocks = match instruction.chip.generation {
            Generation::Gfx9 => {
                usize::from(instruction.dst?.dwords) * 32 * 64 / (m * n * result_bits)
            }
            _ => 1,
        };
        let broadcasts = instruction.chip.generation == Generation::Gfx9
            && !name.is_sparse
            && name.factors[0] != "f8f6f4"
            && result != Type::F64;
        let dimensions = Dimensions { m, n, k, blocks };
        (blocks > 0).then_some(Self {
            instruction,
            dimensions,
            is_sparse: name.is_sparse,
            broadcasts,
            result_bits,
        })
    }

    fn wave64(&self) -> bool {
        self.instruction.wave_size == 64
    }

    /// The place of element `at` along a dense line of `length` elements of `bits` bits.
    fn slot(&self, bits: usize, length: usize, at: usize) -> Slot {
        let Dimensions { m, blocks, .. } = self.dimensions;
        // Runs of elements are dealt out to the groups in turn.
        let deal = |run: usize, groups: usize| Slot {
            group: at / run % groups,
            item: at / run / groups * run + at % run,
        };
        match self.instruction.chip.generation {
            Generation::Gfx9 => {
                let groups = 64 / (m * blocks);
                let is_split = matches!(bits, 8 | 16) && length / groups * bits == 256;
                deal(if is_split { 128 / bits } else { length / groups }, groups)
            }
            Generation::Gfx10 | Generation::Gfx11 => Slot { group: 0, item: at },
            Generation::Gfx12 => {
                // A wave of 64 lanes moves the second half of each lane's items up by 32 lanes.
                let Slot { group, item } = deal((64 / bits).min(length / 2), 2);
                let kept = if self.wave64() { (length / 4).max(32 / bits) } else { length / 2 };
                Slot { group: group + 2 * (item / kept), item: item % kept }
            }
        }
    }

    fn lane(&self, slot: &Slot, block: usize, line: usize) -> usize {
        line + self.dimensions.m * (block + self.dimensions.blocks * slot.group)
    }

    /// The place of a stored element of A.
    fn left_slot(&self, element: Type, at: usize) -> Slot {
        let k = self.dimensions.k;
        self.slot(element.bits() as usize, if self.is_sparse { k / 2 } else { k }, at)
    }

    /// An element of A. In a sparse product, `at` counts the stored elements.
    pub fn left(&self, element: Type, block: usize, row: usize, at: usize) -> Cell {
        let fields = &self.instruction.modifiers.matrix;
        let slot = self.left_slot(element, at);
        let mut lane = self.lane(&slot, block, row);
        if self.broadcasts && fields.cbsz != 0 {
            let shared = 1 << fields.cbsz;
            let source = block / shared * shared + usize::from(fields.abid) % shared;
            lane = self.lane(&slot, source, row);
        }
        Cell::new(lane, slot.item * element.bits() as usize)
    }

    /// An element of B.
    pub fn right(&self, element: Type, block: usize, at: usize, column: usize) -> Cell {
        let (bits, k) = (element.bits() as usize, self.dimensions.k);
        let follows_left = self.is_sparse
            && self.instruction.chip.generation == Generation::Gfx12
            && bits * k > 128;
        let slot = if follows_left {
            let Slot { group, item } = self.left_slot(element, at / 2);
            Slot { group, item: 2 * item + at % 2 }
        } else {
            self.slot(bits, k, at)
        };
        let lane = self.lane(&slot, block, column);
        let lane = match if self.broadcasts { self.instruction.modifiers.matrix.blgp } else { 0 } {
            0 => lane,
            half @ (1 | 2) => lane % 32 + 32 * usize::from(half - 1),
            3 => lane + 16,
            quarter => lane % 16 + 16 * usize::from(quarter - 4),
        };
        Cell::new(lane, slot.item * bits)
    }

    /// The two bits that place a stored element of a sparse A. They are in the element's own lane,
    /// in one of the sets that fit a register.
    pub fn position(&self, element: Type, row: usize, at: usize) -> Cell {
        let fields = &self.instruction.modifiers.matrix;
        let last = self.left_slot(element, self.dimensions.k / 2 - 1);
        let set_bits = 2 * (last.item + 1);
        let set = match self.instruction.chip.family {
            Family::Gfx1201 => fields.index_key,
            _ if fields.cbsz & 3 == 0 => fields.abid,
            _ => 0,
        };
        let slot = self.left_slot(element, at);
        Cell::new(self.lane(&slot, 0, row), usize::from(set) * set_bits % 32 + 2 * slot.item)
    }

    /// An element of C or D.
    pub fn result(&self, block: usize, row: usize, column: usize) -> Cell {
        let Dimensions { m, n, .. } = self.dimensions;
        let bits = self.result_bits;
        match self.instruction.chip.generation {
            Generation::Gfx9 => {
                // A lane holds `height` consecutive rows. Blocks too small to fill the wave lie
                // side by side.
                let height = if bits == 64 { 1 } else { 4 };
                let beside = 64usize.div_ceil(n * m / height);
                let stacked = 64 / beside / n;
                let turn = row / (height * stacked) + m / (height * stacked) * (block / beside);
                let lane = column + n * (block % beside + beside * (row / height % stacked));
                Cell::new(lane, (row % height + height * turn) * bits)
            }
            Generation::Gfx10 | Generation::Gfx11 => {
                let groups = if self.wave64() { 4 } else { 2 };
                let is_high = bits == 16 && self.instruction.modifiers.op_sel & 4 != 0;
                Cell::new(
                    column + 16 * (row % groups),
                    32 * (row / groups) + 16 * usize::from(is_high),
                )
            }
            Generation::Gfx12 if self.wave64() => {
                Cell::new(column + 16 * (row / 8) + 32 * (row / 4 % 2), row % 4 * bits)
            }
            Generation::Gfx12 => Cell::new(column + 16 * (row / 8), row % 8 * bits),
        }
    }
}
