//! Instructions that compute several results a lane, or mix precisions, as steps of plain ones.

use isa::{Encoding, Generation, Instruction, Place};

use super::Plan;
use crate::Operation;
use crate::operation::Source;
use crate::types::Type;
use crate::vector::{self, Definition, bitwise, convert, float};

impl Plan<'_> {
    /// `v_pk_` and then `name`: the instruction `name`, once for each half of the result.
    pub(super) fn packed(&mut self, name: &str) -> Option<()> {
        let target = self.target(self.instruction.dst)?;
        let definition = vector::define(name, self.instruction)?;
        let low = self.packed_step(name, &definition, 0)?;
        let high = self.packed_step(name, &definition, 1)?;
        let is_wide = definition.result.bits() == 32;
        let halves = if is_wide { target } else { self.spare_rows(2) };
        let halves = [halves.word(0), halves.word(1)];
        self.together(
            Operation { target: halves[0], ..low },
            Operation { target: halves[1], ..high },
        );
        for half in halves {
            self.modify_output(half, definition.result);
        }
        if !is_wide {
            self.write(target, &float::pack_halves(), &halves);
        }
        Some(())
    }

    fn packed_step(&mut self, name: &str, definition: &Definition, half: u8) -> Option<Operation> {
        let modifiers = &self.instruction.modifiers;
        let mut sources = [Source::ZERO; 3];
        if name == "mov_b32" {
            sources[0] = self.source(half.into(), Type::U32)?.word(modifiers.op_sel >> half & 1);
        } else {
            for (position, source) in sources.iter_mut().enumerate() {
                if definition.sources[position] != Type::Absent {
                    *source = self.packed_source(definition, position, half)?;
                }
            }
        }
        Some(self.step(definition, sources, modifiers.clamp))
    }

    /// What the result's half number `half` reads of a source.
    fn packed_source(
        &mut self,
        definition: &Definition,
        position: usize,
        half: u8,
    ) -> Option<Source> {
        let Instruction { modifiers, encoding, chip, dst, src, .. } = self.instruction;
        let kind = definition.sources[position];
        let operand = if definition.accumulates && position == 2 { *dst } else { src[position] }?;
        let part = match operand.place {
            _ if *encoding == Encoding::Vop3p => {
                [modifiers.op_sel, modifiers.op_sel_hi][usize::from(half)] >> position & 1
            }
            Place::Float(_) | Place::Integer(_) if chip.generation >= Generation::Gfx11 => 0,
            _ => half,
        };
        let whole = self.operand(&operand, kind, position)?;
        let source = match kind.bits() {
            32 => whole.word(part.min(operand.dwords.saturating_sub(1))),
            _ => self.half(whole, kind, part != 0, definition),
        };
        let negates = kind.format().is_some() && [operand.neg, operand.abs][usize::from(half)];
        Some(self.signed(source, kind, false, negates))
    }

    /// `v_fma_mix*` and `v_mad_mix*`: a sum in `f32` of sources that may each be a half.
    pub(super) fn mixed(&mut self, stem: &str, result: &str) -> Option<()> {
        let target = self.target(self.instruction.dst)?;
        let definition = vector::define(&format!("{stem}_f32"), self.instruction)?;
        let sources = [self.mixed_source(0)?, self.mixed_source(1)?, self.mixed_source(2)?];
        if result == "_f32" {
            self.write(target, &definition, &sources);
            self.modify_output(target, Type::F32);
        } else {
            let sum = self.compute(&definition, &sources);
            let half = self.compute(&convert::plain(Type::F32, Type::F16), &[sum]);
            self.modify_output(half, Type::F16);
            self.insert(target, half, if result == "hi_f16" { 16 } else { 0 }, 16, target);
        }
        Some(())
    }

    fn mixed_source(&mut self, position: usize) -> Option<Source> {
        let (modifiers, operand) = (&self.instruction.modifiers, self.instruction.src[position]?);
        let is_half = modifiers.op_sel_hi >> position & 1 != 0;
        let mut source = self.source(position, if is_half { Type::F16 } else { Type::F32 })?;
        if position == 0
            && let Some(routing) = crate::Routing::of(self.instruction)
        {
            (source, self.exec) = self.route(routing, source, 1);
        }
        if is_half {
            let widen = convert::plain(Type::F16, Type::F32);
            let half = self.half(source, Type::F16, modifiers.op_sel >> position & 1 != 0, &widen);
            source = self.compute(&widen, &[half]);
        }
        Some(self.signed(source, Type::F32, operand.abs, operand.neg))
    }

    /// `v_mqsad_u32_u8`: `v_msad_u8` on four windows of the first source.
    pub(super) fn window_distances(&mut self) -> Option<()> {
        let target = self.target(self.instruction.dst)?;
        let bytes = self.source(0, Type::U64)?;
        let bytes = self.compute(&vector::define("mov_b64", self.instruction)?, &[bytes]);
        let (reference, starts) = (self.source(1, Type::U32)?, self.source(2, Type::U32)?);
        let align = vector::define("alignbyte_b32", self.instruction)?;
        let distance = vector::define("msad_u8", self.instruction)?;
        let sums = self.spare_rows(4);
        for word in 0..4 {
            let window =
                self.compute(&align, &[bytes.word(1), bytes, Source::constant(word.into())]);
            let sources = [window, reference, starts.word(word)];
            let step = self.step(&distance, sources, self.instruction.modifiers.clamp);
            self.push(Operation { target: sums.word(word), ..step });
        }
        for word in 0..4 {
            self.write(target.word(word), &bitwise::copy(), &[sums.word(word)]);
        }
        Some(())
    }
}
