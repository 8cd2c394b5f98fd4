//! The floating-point formats that instructions name, and the NaNs and infinities in each.

use alu::Registers;
use isa::{Instruction, Operand, Place};

use crate::transfer::row_of;

/// How a register holds floating-point numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    Half,
    Brain,
    Single,
    Double,
}

impl Float {
    /// The formats of an instruction's result and of its sources, if it does float arithmetic.
    pub(crate) fn of(instruction: &Instruction) -> Option<(Self, Self)> {
        let mut formats = Self::named_by(instruction);
        let result =
            formats.next().flatten().filter(|_| !instruction.op.name().contains("_cmp"))?;
        Some((result, formats.next().unwrap_or(Some(result))?))
    }

    /// The format of an instruction's sources, whatever it makes of them.
    pub(crate) fn of_sources(instruction: &Instruction) -> Option<Self> {
        Self::named_by(instruction).take(2).last()?
    }

    /// The types in an instruction's name, with `None` for any that is not a float of ours.
    fn named_by(instruction: &Instruction) -> impl Iterator<Item = Option<Self>> {
        instruction.op.name().split('_').filter_map(|word| match word {
            "f16" => Some(Some(Self::Half)),
            "bf16" => Some(Some(Self::Brain)),
            "f32" => Some(Some(Self::Single)),
            "f64" => Some(Some(Self::Double)),
            "i32" | "u32" | "i16" | "u16" | "u8" | "b32" | "fp8" | "bf8" => Some(None),
            _ => None,
        })
    }

    /// Whether the exponent is all ones: with a fraction that is not zero, or else with any.
    pub(crate) fn is_special(self, bits: u64, nan_only: bool) -> bool {
        let (magnitude, infinity) = match self {
            Self::Half => (bits & 0x7fff, 0x7c00),
            Self::Brain => (bits & 0x7fff, 0x7f80),
            Self::Single => (bits & 0x7fff_ffff, 0x7f80_0000),
            Self::Double => (bits & u64::MAX >> 1, 0x7ff << 52),
        };
        magnitude >= infinity + u64::from(nan_only)
    }

    /// The lanes in which an operand holds a NaN, or if not `nan_only`, an infinity too.
    pub(crate) fn special_lanes(
        self,
        operand: Operand,
        registers: &Registers,
        nan_only: bool,
    ) -> u64 {
        let word = |index: u8, lane: usize| match (row_of(Some(operand)), operand.place) {
            (Some(row), _) => registers.row(row + u16::from(index))[lane],
            (_, Place::Scalar(slot)) => registers.scalar(slot + index),
            (_, Place::Literal(bits)) if self != Self::Double || index == 1 => bits,
            _ => 0,
        };
        let is_special = |lane: usize| {
            let word = |index| u64::from(word(index, lane));
            let test = |bits| self.is_special(bits, nan_only);
            match self {
                Self::Double => {
                    (1..operand.dwords).step_by(2).any(|n| test(word(n) << 32 | word(n - 1)))
                }
                _ => (0..operand.dwords).any(|index| test(word(index))),
            }
        };
        (0..alu::LANES).map(|lane| u64::from(is_special(lane)) << lane).sum()
    }
}
