//! Stops a wave when an instruction makes a NaN out of operands that are not NaNs.

use isa::Instruction;
use machine::LaneMask;
use machine::gpu::StopReason;

use super::{Float, Observer, Step};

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
