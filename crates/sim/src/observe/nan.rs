//! Stops a wave when an instruction makes a NaN out of operands that are not NaNs.

use alu::Registers;
use isa::{Instruction, Operand, Place};
use machine::LaneMask;
use machine::gpu::StopReason;

use super::{Observer, Step};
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

#[derive(Default)]
pub(crate) struct NanCatcher {
    /// By site: the formats, once they are known.
    formats: Vec<Option<Option<(Float, Float)>>>,
    /// For each half of the current instruction, the active lanes with no NaN among its sources.
    clean: [u64; 2],
}

impl NanCatcher {
    fn formats(&mut self, step: &Step, half: &Instruction) -> Option<(Float, Float)> {
        if step.instruction.dual.is_some() {
            return Float::of(half);
        }
        if self.formats.len() <= step.site {
            self.formats.resize(step.site + 1, None);
        }
        *self.formats[step.site].get_or_insert_with(|| {
            // The steps of a division see NaNs that its last step, `v_div_fixup_*`, removes.
            let name = half.op.name();
            Float::of(half)
                .filter(|_| !name.starts_with("v_div_scale") && !name.starts_with("v_div_fmas"))
        })
    }
}

impl Observer for NanCatcher {
    fn sees_replays(&self) -> bool {
        true
    }

    fn before(&mut self, step: &Step) -> Option<StopReason> {
        self.clean = [0; 2];
        for (index, half) in step.instruction.halves().enumerate() {
            let Some((result, sources)) = self.formats(step, half) else { continue };
            let name = half.op.name();
            let nans =
                |format: Float, operand| format.special_lanes(operand, step.wave.registers(), true);
            // A division's first operand is its estimate, not the user's data.
            let skipped = usize::from(name.starts_with("v_div_fixup"));
            let read = half.src[skipped..].iter().flatten().map(|operand| nans(sources, *operand));
            let accumulates = name.contains("mac_") || name.contains("c_f32_");
            let kept = half.dst.filter(|_| accumulates).map(|operand| nans(result, operand));
            let dirty = read.chain(kept).fold(0, |all, lanes| all | lanes);
            let is_matrix = half.op.is_matrix_product();
            self.clean[index] =
                if is_matrix && dirty != 0 { 0 } else { step.wave.active_lanes().0 & !dirty };
        }
        None
    }

    fn after(&mut self, step: &Step) -> Option<StopReason> {
        let mut lanes = 0;
        for (half, clean) in step.instruction.halves().zip(std::mem::take(&mut self.clean)) {
            if let (true, Some((format, _)), Some(dst)) =
                (clean != 0, self.formats(step, half), half.dst)
            {
                lanes |= clean & format.special_lanes(dst, step.wave.registers(), true);
            }
        }
        (lanes != 0).then_some(StopReason::Nan { lanes: LaneMask(lanes) })
    }
}
