//! Matrix products: MFMA, WMMA and their sparse forms. Each computes `D = A * B + C` on matrices
//! that are spread over a wave's lanes and registers.

mod layout;
mod multiply;
mod operand;

use isa::{Family, Instruction, Operand};

use layout::Layout;
pub use operand::{Cell, Matrix};

use crate::Registers;
use crate::float::{Format, power_of_two};
use crate::lower::fixed_source;
use crate::operation::Source;
use crate::types::Type;

/// The sizes of a product: `blocks` independent ones, of `m` by `k` and `k` by `n` matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimensions {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub blocks: usize,
}

/// A matrix instruction's operands, and where their elements are.
#[derive(Debug)]
pub struct Product {
    pub dimensions: Dimensions,
    /// In a sparse product, the two elements of every four that are stored.
    pub a: Matrix,
    pub b: Matrix,
    pub c: Matrix,
    pub d: Matrix,
    /// In a sparse product, where among its four columns each element of `a` belongs.
    pub positions: Option<Matrix>,
    /// The biased powers of two that scale each run of 32 elements along `k`, in A and in B.
    pub scales: Option<[Matrix; 2]>,
    /// Denormals count as zero.
    flushes: bool,
    /// Only ten bits of each factor's fraction count.
    truncates: bool,
    /// An integer result saturates.
    saturates: bool,
}

/// What a mnemonic says.
struct Name<'a> {
    is_sparse: bool,
    result: &'a str,
    sizes: [usize; 3],
    factors: [&'a str; 2],
}

impl<'a> Name<'a> {
    /// Reads `v_mfma_f32_32x32x4_2b_f16`, or the older `v_mfma_f32_32x32x4f16`.
    fn parse(name: &'a str) -> Option<Self> {
        let (kind, rest) = name.strip_prefix("v_")?.split_once('_')?;
        let is_sparse = matches!(kind, "smfmac" | "swmmac");
        if !is_sparse && !matches!(kind, "mfma" | "wmma") {
            return None;
        }
        let (result, rest) = rest.strip_prefix("scale_").unwrap_or(rest).split_once('_')?;
        let (m, rest) = rest.split_once('x')?;
        let (n, rest) = rest.split_once('x')?;
        let (k, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
        let mut types = rest.split('_').filter(|part| part.starts_with(char::is_alphabetic));
        let first = types.next()?;
        let sizes = [m.parse().ok()?, n.parse().ok()?, k.parse().ok()?];
        Some(Self { is_sparse, result, sizes, factors: [first, types.next().unwrap_or(first)] })
    }

    /// The element type of A (side 0) or B.
    fn factor(&self, side: usize, instruction: &Instruction) -> Option<Type> {
        const SELECTABLE: [Format; 5] =
            [Format::Fp8, Format::Bf8, Format::Fp6, Format::Bf6, Format::Fp4];
        let fields = &instruction.modifiers.matrix;
        let integer = if instruction.src[side]?.neg { Type::Signed } else { Type::Unsigned };
        match self.factors[side] {
            "f8f6f4" => SELECTABLE
                .get(usize::from([fields.cbsz, fields.blgp][side]))
                .copied()
                .map(Type::Float),
            "iu8" => Some(integer(8)),
            "iu4" => Some(integer(4)),
            "xf32" => Some(Type::F32),
            name => Type::named(name, instruction.chip),
        }
    }
}

impl Product {
    /// The product that `instruction` computes, if it is a matrix instruction.
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let name = Name::parse(instruction.op.name())?;
        let result = Type::named(name.result, instruction.chip)?;
        let factors = [name.factor(0, instruction)?, name.factor(1, instruction)?];
        let layout = Layout::new(instruction, &name, result)?;
        let dimensions @ Dimensions { m, n, k, blocks } = layout.dimensions;
        let stored = if name.is_sparse { k / 2 } else { k };
        let [a, b, third, ..] = instruction.src;
        let addend = if name.is_sparse { instruction.dst } else { third };
        let result_cell = |block, row, column| layout.result(block, row, column);
        let mut product = Self {
            dimensions,
            a: Matrix::new(a?, factors[0], [blocks, m, stored], |block, row, at| {
                layout.left(factors[0], block, row, at)
            })?,
            b: Matrix::new(b?, factors[1], [blocks, k, n], |block, at, column| {
                layout.right(factors[1], block, at, column)
            })?,
            c: Matrix::new(addend?, result, [blocks, m, n], result_cell)?,
            d: Matrix::new(instruction.dst?, result, [blocks, m, n], result_cell)?,
            positions: None,
            scales: None,
            flushes: instruction.chip.family == Family::Gfx90a && factors[0].bits() == 16,
            truncates: name.factors[0] == "xf32",
            saturates: instruction.modifiers.clamp,
        };
        product.a.signs_by_half = factors[0].bits() == 16;
        product.b.signs_by_half = factors[1].bits() == 16;
        if name.is_sparse {
            let cell = |_, row, at| layout.position(factors[0], row, at);
            product.positions = Some(Matrix::new(third?, Type::Unsigned(2), [1, m, stored], cell)?);
        }
        if let [_, _, _, Some(a), Some(b)] = instruction.src {
            product.scales = Some([
                scale_matrix(instruction, a, 0, dimensions)?,
                scale_matrix(instruction, b, 1, dimensions)?,
            ]);
        }
        if result == Type::F64 && instruction.chip.family >= Family::Gfx942 {
            for (bit, matrix) in
                [&mut product.a, &mut product.b, &mut product.c].into_iter().enumerate()
            {
                matrix.operand.neg = instruction.modifiers.matrix.blgp >> bit & 1 != 0;
            }
        }
        (!product.d.source.is_uniform()).then_some(product)
    }

    /// The values of A and B as they are multiplied: with a sparse A's zeros, and with the scales
    /// applied. Each goes block by block and row by row.
    #[inline(always)]
    pub fn factors(&self, registers: &Registers) -> [Vec<f64>; 2] {
        let Dimensions { n, k, .. } = self.dimensions;
        let (mut a, mut b) =
            (self.values_in_mode(&self.a, registers), self.values_in_mode(&self.b, registers));
        if let Some(positions) = &self.positions {
            let mut dense = vec![0.0; 2 * a.len()];
            for (index, (value, position)) in a.iter().zip(positions.values(registers)).enumerate()
            {
                dense[index / 2 * 4 + position as usize] += value;
            }
            a = dense;
        }
        if let Some(scales) = &self.scales {
            let factor = |biased: f64| {
                if biased == 255.0 { f64::NAN } else { power_of_two(biased as i32 - 127) }
            };
            let [rows, columns] = scales.each_ref().map(|scale| scale.values(registers));
            for (index, value) in a.iter_mut().enumerate() {
                *value *= factor(rows[index / 32]);
            }
            for (index, value) in b.iter_mut().enumerate() {
                *value *= factor(columns[index % n * (k / 32) + index / n / 32]);
            }
        }
        [a, b]
    }

    #[inline(always)]
    fn values_in_mode(&self, matrix: &Matrix, registers: &Registers) -> Vec<f64> {
        let mut values = matrix.values(registers);
        let mode_flushes =
            matrix.element == Type::F32 && !registers.mode.keeps_denormal_inputs(Format::F32);
        if self.flushes || mode_flushes {
            flush(&mut values, matrix.element);
        }
        if self.truncates {
            for value in &mut values {
                *value = f64::from_bits(value.to_bits() >> 42 << 42);
            }
        }
        values
    }
}

/// Replaces what is denormal in the type `element` with zero.
#[inline(always)]
fn flush(values: &mut [f64], element: Type) {
    let smallest = element.format().map_or(0.0, |format| power_of_two(1 - format.bias()));
    for value in values {
        *value = if value.abs() < smallest { 0f64.copysign(*value) } else { *value };
    }
}

/// The scales of A's rows (side 0) or B's columns: one byte a lane.
fn scale_matrix(
    instruction: &Instruction,
    operand: Operand,
    side: u8,
    dimensions: Dimensions,
) -> Option<Matrix> {
    let modifiers = &instruction.modifiers;
    let byte = modifiers.op_sel >> side & 1 | (modifiers.op_sel_hi >> side & 1) << 1;
    let cell = |_, line, run| Cell::new(line + dimensions.m * run, 8 * usize::from(byte));
    let mut matrix =
        Matrix::new(operand, Type::Unsigned(8), [1, dimensions.m, dimensions.k / 32], cell)?;
    if let isa::Place::Float(_) = operand.place {
        let bits = fixed_source(&operand, Type::F32)?.as_constant()?;
        matrix.source = Source::constant(Format::F32.exponent_field(bits) as u64);
    }
    Some(matrix)
}
