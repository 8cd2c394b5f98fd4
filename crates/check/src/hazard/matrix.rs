//! How long the results of a matrix instruction take, as the CDNA manuals give it.

use isa::{Family, Instruction};

use crate::registers::RegisterSet;

/// The unit that multiplies.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Narrow,
    Single,
    Double,
}

/// The wait states that must come before each kind of later instruction.
pub struct Matrix {
    pub unit: Unit,
    /// It keeps the next matrix instruction waiting for this many.
    pub passes: u8,
    pub factors: RegisterSet,
    pub addend: RegisterSet,
    pub before_read: u8,
    pub before_write: u8,
    pub before_memory: u8,
    pub before_factor: u8,
    /// For an addend that overlaps the result without being the same registers.
    pub before_addend: u8,
    pub before_addend_is_written: u8,
}

impl Matrix {
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let (name, family) = (instruction.op.name(), instruction.chip.family);
        let size = alu::matrix::Product::of(instruction)?.dimensions;
        let unit = match () {
            () if name.ends_with("_f64") => Unit::Double,
            () if name.ends_with("_f32") => Unit::Single,
            () => Unit::Narrow,
        };
        let is_halved = family >= Family::Gfx942 && size.blocks == 1 && unit != Unit::Single;
        let formats = &instruction.modifiers.matrix;
        let has_wide_format = name.ends_with("f8f6f4") && formats.cbsz.min(formats.blgp) < 2;
        let passes = match (unit, size.m as u8) {
            (Unit::Double, 4) => 4,
            (Unit::Double, _) => 8,
            (_, rows) if is_halved && !has_wide_format => rows / 4,
            (_, rows) => rows / 2,
        };
        let result = match (family, unit) {
            (Family::Gfx950, Unit::Double) if passes == 8 => 19,
            (_, Unit::Double) if passes == 8 => 11,
            (_, Unit::Double) => 6,
            (Family::Gfx908, _) | (Family::Gfx942 | Family::Gfx950, Unit::Single) => passes + 2,
            (Family::Gfx950, Unit::Narrow) if passes > 2 => passes + 4,
            _ => passes + 3,
        };
        let [a, b, third, ..] = instruction.src;
        let is_sparse = name.starts_with("v_smfmac");
        let (is_cdna1, is_double) = (family == Family::Gfx908, unit == Unit::Double);
        Some(Self {
            unit,
            passes,
            factors: RegisterSet::of_operands(&[a, b, third.filter(|_| is_sparse)]),
            addend: RegisterSet::of_operands(&[if is_sparse { instruction.dst } else { third }]),
            before_read: result,
            before_write: if is_cdna1 {
                passes - 1
            } else if is_double {
                result.min(11)
            } else {
                result
            },
            before_memory: if is_double { 9 * passes / 4 } else { result },
            before_factor: if is_cdna1 { 4 } else { result },
            before_addend: if is_cdna1 { 2 } else { passes },
            before_addend_is_written: match (family, unit) {
                (Family::Gfx908, _) => passes.saturating_sub(3),
                (_, Unit::Narrow) | (Family::Gfx90a, Unit::Single) => passes - 1,
                _ => 0,
            },
        })
    }
}
