//! One matrix in a wave's registers.

use isa::Operand;

use crate::float::{DEFAULT_NAN, Format, Rounding, power_of_two};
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
    runs: Runs,
    /// What each code stands for, if an element is a byte or less.
    small_values: Vec<f64>,
}

/// The cells, in runs that lie in neighbouring lanes and so convert as one vector.
#[derive(Debug)]
struct Runs {
    /// 16 or 1.
    length: usize,
    /// How far apart a run's elements are in the matrix.
    stride: usize,
    /// The index of each run's first element.
    starts: Vec<usize>,
}

impl Runs {
    fn of(cells: &[Cell], columns: usize) -> Self {
        let attempt = |length: usize, stride: usize| {
            let starts: Vec<_> =
                (0..cells.len()).filter(|index| (index / stride).is_multiple_of(length)).collect();
            let is_run = |&start: &usize| {
                let neighbour =
                    |step: usize| Cell { lane: cells[start].lane + step as u8, ..cells[start] };
                (0..length).all(|step| cells.get(start + step * stride) == Some(&neighbour(step)))
            };
            starts.iter().all(is_run).then_some(Self { length, stride, starts })
        };
        attempt(16, 1).or_else(|| attempt(16, columns)).unwrap_or_else(|| Self {
            length: 1,
            stride: 1,
            starts: (0..cells.len()).collect(),
        })
    }
}

fn decode(element: Type, bits: u64) -> f64 {
    element.format().map_or_else(|| element.integer(bits) as f64, |format| format.decode(bits))
}

/// Widens an `f16` without a branch.
#[inline(always)]
fn widen_half(bits: u32) -> f32 {
    let magnitude = f32::from_bits((bits & 0x7fff) << 13) * power_of_two(112) as f32;
    let special = if bits & 0x7c00 == 0x7c00 { f32::INFINITY.to_bits() } else { 0 };
    f32::from_bits(magnitude.to_bits() | special | (bits & 0x8000) << 16)
}

impl Matrix {
    pub(super) fn new(
        operand: Operand,
        element: Type,
        [blocks, rows, columns]: [usize; 3],
        cell: impl Fn(usize, usize, usize) -> Cell,
    ) -> Option<Self> {
        let cells: Vec<Cell> = (0..blocks * rows * columns)
            .map(|index| cell(index / columns / rows, index / columns % rows, index % columns))
            .collect();
        let runs = Runs::of(&cells, columns);
        let codes = if element.bits() <= 8 { 1 << element.bits() } else { 0 };
        let small_values = (0..codes).map(|code| decode(element, code)).collect();
        let source = fixed_source(&operand, element)?;
        Some(Self {
            operand,
            blocks,
            rows,
            columns,
            cells,
            element,
            source,
            signs_by_half: false,
            runs,
            small_values,
        })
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
    #[inline(always)]
    pub fn values(&self, registers: &Registers) -> Vec<f64> {
        let mut values = vec![0.0; self.cells.len()];
        match self.element {
            _ if self.source.is_uniform() => {
                values.fill(decode(self.element, self.source.uniform_pair(registers)))
            }
            _ if self.runs.length == 1 || 32 % self.element.bits() != 0 => {
                self.read_singly(registers, &mut values)
            }
            Type::F32 => self.read_runs(registers, &mut values, |bits| f32::from_bits(bits).into()),
            Type::F16 => self.read_runs(registers, &mut values, |bits| widen_half(bits).into()),
            Type::Float(Format::Bf16) => {
                self.read_runs(registers, &mut values, |bits| f32::from_bits(bits << 16).into())
            }
            Type::I32 => self.read_runs(registers, &mut values, |bits| (bits as i32).into()),
            _ => self.read_runs(registers, &mut values, |bits| {
                self.small_values[bits as usize & (self.small_values.len() - 1)]
            }),
        }
        if self.element.format().is_some() && (self.operand.neg || self.operand.abs) {
            self.apply_signs(&mut values);
        }
        values
    }

    fn row(&self, cell: &Cell) -> u16 {
        self.source.first_row() + u16::from(cell.register)
    }

    fn read_singly(&self, registers: &Registers, values: &mut [f64]) {
        for (value, cell) in values.iter_mut().zip(&self.cells) {
            let word =
                |next| u64::from(registers.lanes(self.row(cell) + next)[usize::from(cell.lane)]);
            *value = decode(self.element, (word(1) << 32 | word(0)) >> cell.bit);
        }
    }

    #[inline(always)]
    fn read_runs(&self, registers: &Registers, values: &mut [f64], value: impl Fn(u32) -> f64) {
        for &start in &self.runs.starts {
            let cell = &self.cells[start];
            let words = &registers.lanes(self.row(cell))[cell.lane.into()..][..16];
            let mut run = [0.0; 16];
            for (element, word) in run.iter_mut().zip(words) {
                *element = value(word >> cell.bit);
            }
            if self.runs.stride == 1 {
                values[start..start + 16].copy_from_slice(&run);
            } else {
                for (step, element) in run.into_iter().enumerate() {
                    values[start + step * self.runs.stride] = element;
                }
            }
        }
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
    #[inline(always)]
    pub(super) fn store(&self, values: &[f64], saturates: bool, registers: &mut Registers) {
        let single =
            |value: f64| if value.is_nan() { 0xffc0_0000 } else { (value as f32).to_bits() };
        match self.element {
            Type::F32 => self.write_words(values, registers, single),
            Type::Float(format) => self.write_singly(values, format, registers),
            _ if saturates => self.write_words(values, registers, |value| value as i32 as u32),
            _ => self.write_words(values, registers, |value| value as i64 as u32),
        }
    }

    /// A result's runs go along its rows.
    #[inline(always)]
    fn write_words(&self, values: &[f64], registers: &mut Registers, bits: impl Fn(f64) -> u32) {
        for &start in &self.runs.starts {
            let cell = &self.cells[start];
            let words = &mut registers.lanes_mut(self.row(cell))[cell.lane.into()..];
            if self.runs.length == 1 {
                words[0] = bits(values[start]);
                continue;
            }
            // By way of a copy, or the compiler would fear an overlap and not vectorise.
            let mut run = [0; 16];
            for (word, &value) in run.iter_mut().zip(&values[start..start + 16]) {
                *word = bits(value);
            }
            words[..16].copy_from_slice(&run);
        }
    }

    fn write_singly(&self, values: &[f64], format: Format, registers: &mut Registers) {
        for (cell, &value) in self.cells.iter().zip(values) {
            let bits = format
                .encode(if value.is_nan() { DEFAULT_NAN } else { value }, Rounding::Nearest)
                .bits;
            let (row, lane) = (self.row(cell), usize::from(cell.lane));
            let word = &mut registers.lanes_mut(row)[lane];
            if format == Format::F64 {
                *word = bits as u32;
                registers.lanes_mut(row + 1)[lane] = (bits >> 32) as u32;
            } else {
                *word = *word & !(0xffff << cell.bit) | (bits as u32) << cell.bit;
            }
        }
    }
}
