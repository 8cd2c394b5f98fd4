//! One matrix in a wave's registers.

use isa::Operand;

use crate::float::{Format, Rounding};
use crate::lower::fixed_source;
use crate::operation::Source;
use crate::types::Type;
use crate::{LANES, Registers};

/// Where one element is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    /// Counted from the operand's first register.
    pub register: u8,
    pub lane: u8,
    /// The element's lowest bit. A wide element goes on in the next register.
    pub bit: u8,
}

impl Cell {
    /// The cell that starts `offset` bits into a lane's registers.
    pub(super) fn new(lane: usize, offset: usize) -> Self {
        Self { register: (offset / 32) as u8, lane: (lane % LANES) as u8, bit: (offset % 32) as u8 }
    }
}

#[derive(Debug)]
pub struct Matrix {
    pub operand: Operand,
    pub blocks: usize,
    pub rows: usize,
    pub columns: usize,
    /// Block by block, and row by row.
    pub cells: Vec<Cell>,
    pub(super) element: Type,
    pub(super) source: Source,
    /// The operand's `neg` and `abs` negate the low and the high half of each register.
    pub(super) signs_by_half: bool,
}

impl Matrix {
    pub(super) fn new(
        operand: Operand,
        element: Type,
        [blocks, rows, columns]: [usize; 3],
        cell: impl Fn(usize, usize, usize) -> Cell,
    ) -> Option<Self> {
        let cells = (0..blocks * rows * columns)
            .map(|index| cell(index / columns / rows, index / columns % rows, index % columns))
            .collect();
        let source = fixed_source(&operand, element)?;
        Some(Self { operand, blocks, rows, columns, cells, element, source, signs_by_half: false })
    }

    /// The elements' type, as mnemonics spell it.
    pub fn element_name(&self) -> String {
        match self.element.format() {
            Some(format) => format.name().to_owned(),
            None => format!(
                "{}{}",
                if self.element.is_signed() { 'i' } else { 'u' },
                self.element_bits()
            ),
        }
    }

    pub fn element_bits(&self) -> u32 {
        self.element.bits()
    }

    /// The elements in the order of [`Self::cells`], with the operand's modifiers applied.
    pub fn values(&self, registers: &Registers) -> Vec<f64> {
        let mut values = match self.element {
            Type::F32 => self.decode(registers, |bits| f32::from_bits(bits as u32).into()),
            Type::F16 => self.decode(registers, |bits| Format::F16.decode(bits)),
            Type::Float(Format::Bf16) => {
                self.decode(registers, |bits| f32::from_bits((bits as u32) << 16).into())
            }
            Type::Float(format) => self.decode(registers, |bits| format.decode(bits)),
            integer => self.decode(registers, |bits| integer.integer(bits) as i64 as f64),
        };
        if self.element.format().is_some() && (self.operand.neg || self.operand.abs) {
            self.apply_signs(&mut values);
        }
        values
    }

    #[inline(always)]
    fn decode(&self, registers: &Registers, value: impl Fn(u64) -> f64) -> Vec<f64> {
        if self.source.is_uniform() {
            return vec![value(self.source.uniform_pair(registers)); self.cells.len()];
        }
        let (first, may_straddle) = (self.source.first_row(), 32 % self.element.bits() != 0);
        let word = |cell: &Cell, next: u16| {
            u64::from(
                registers.lanes(first + u16::from(cell.register) + next)
                    [usize::from(cell.lane) % LANES],
            )
        };
        let bits = |cell: &Cell| {
            (word(cell, 0) | if may_straddle { word(cell, 1) << 32 } else { 0 }) >> cell.bit
        };
        self.cells.iter().map(|cell| value(bits(cell))).collect()
    }

    fn apply_signs(&self, values: &mut [f64]) {
        let Operand { neg, abs, .. } = self.operand;
        for (value, cell) in values.iter_mut().zip(&self.cells) {
            let magnitude = if abs && !self.signs_by_half { value.abs() } else { *value };
            let negates = if self.signs_by_half && cell.bit != 0 { abs } else { neg };
            *value = if negates { -magnitude } else { magnitude };
        }
    }

    /// Writes `values` to the cells. All NaNs become the same one, so that no result depends on
    /// how the host orders operands.
    pub(super) fn store(&self, values: &[f64], saturates: bool, registers: &mut Registers) {
        let canonical = |value: f64| if value.is_nan() { crate::float::DEFAULT_NAN } else { value };
        match self.element {
            Type::F32 => {
                self.encode(values, registers, |value| (canonical(value) as f32).to_bits().into())
            }
            Type::Float(format) => {
                self.encode(values, registers, |value| {
                    format.encode(canonical(value), Rounding::Nearest).bits
                });
            }
            _ if saturates => self.encode(values, registers, |value| value as i32 as u64),
            _ => self.encode(values, registers, |value| value as i64 as u64),
        }
    }

    #[inline(always)]
    fn encode(&self, values: &[f64], registers: &mut Registers, bits: impl Fn(f64) -> u64) {
        let width = self.element.bits();
        for (cell, &value) in self.cells.iter().zip(values) {
            let (row, lane) = (
                self.source.first_row() + u16::from(cell.register),
                usize::from(cell.lane) % LANES,
            );
            let (bits, word) = (bits(value), &mut registers.lanes_mut(row)[lane]);
            *word = if width == 16 {
                *word & !(0xffff << cell.bit) | (bits as u32) << cell.bit
            } else {
                bits as u32
            };
            if width == 64 {
                registers.lanes_mut(row + 1)[lane] = (bits >> 32) as u32;
            }
        }
    }
}
