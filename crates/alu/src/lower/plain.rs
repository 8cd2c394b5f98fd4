//! Vector instructions with one result a lane, and their modifiers: DPP, SDWA, `op_sel`, `abs`,
//! `neg`, `omod` and `clamp`.

use isa::{Encoding, Generation, Instruction, Operand, OutputScale, Place, Sdwa, Select, Unused};

use super::Plan;
use crate::float::Format;
use crate::operation::Source;
use crate::registers::spare;
use crate::types::Type;
use crate::vector::{self, Definition, bitwise, float};
use crate::{Operation, Registers, Routing};

/// The offset and width of a part of a register.
fn span(select: Select) -> (u8, u8) {
    match select {
        Select::Byte(index) => (8 * index, 8),
        Select::Word(index) => (16 * index, 16),
        Select::Dword => (0, 32),
    }
}

impl<'a> Plan<'a> {
    pub(super) fn plain(&mut self, name: &str) -> Option<()> {
        let definition = vector::define(name, self.instruction)?;
        let step = self.main_step(&definition)?;
        if definition.result == Type::Mask {
            return self.comparison(step, name.starts_with("cmpx_"));
        }
        let target = self.target(self.instruction.dst)?;
        let step =
            Operation { scalar_target: Self::scalar_target(self.instruction.carry)?, ..step };
        let sdwa = self.instruction.modifiers.sdwa;
        let is_whole =
            definition.result.bits() >= 32 && sdwa.is_none_or(|sdwa| sdwa.dst == Select::Dword);
        let value = if is_whole { target } else { self.spare_rows(1) };
        self.push(Operation { target: value, ..step });
        // Float dot products ignore `clamp`, which AMD's device library sets on them all.
        if !name.starts_with("dot") {
            self.modify_output(value, definition.result);
        }
        match sdwa {
            _ if is_whole => {}
            Some(sdwa) => self.write_selected(target, value, definition.result, sdwa),
            None => self.write_part(target, value, definition.result, name),
        }
        Some(())
    }

    /// Both halves of a dual issue.
    pub(super) fn dual(&mut self, name: &str, second: &'a Instruction) -> Option<()> {
        let first = self.half_of_dual(name)?;
        self.instruction = second;
        let second = self.half_of_dual(second.op.name().strip_prefix("v_")?)?;
        self.together(first, second);
        Some(())
    }

    fn half_of_dual(&mut self, name: &str) -> Option<Operation> {
        let step = self.main_step(&vector::define(name, self.instruction)?)?;
        Some(Operation { target: self.target(self.instruction.dst)?, ..step })
    }

    /// Adds two steps on single words so that neither sees the other's result.
    pub(super) fn together(&mut self, first: Operation, second: Operation) {
        let feeds = |writer: &Operation, reader: &Operation| {
            reader.sources.iter().any(|source| source.first_row() == writer.target.first_row())
        };
        if !feeds(&first, &second) {
            self.steps.extend([first, second]);
        } else if !feeds(&second, &first) {
            self.steps.extend([second, first]);
        } else {
            let (target, held) = (first.target, self.spare_rows(1));
            self.steps.extend([Operation { target: held, ..first }, second]);
            self.write(target, &bitwise::copy(), &[held]);
        }
    }

    /// A scalar instruction on floats: its vector namesake, run in one lane.
    pub(super) fn scalar_float(&mut self, name: &str) -> Option<()> {
        self.exec = spare::FIRST_LANE;
        let definition = vector::define(&name.replace("cvt_hi_", "cvt_"), self.instruction)?;
        let mut step = self.main_step(&definition)?;
        if name.starts_with("cvt_hi_") {
            step.sources[0] = self.field(step.sources[0], 16, 16, false);
        }
        let (value, flag) = (self.spare_rows(1), self.spare_pair());
        self.push(Operation { target: value, scalar_target: flag, ..step });
        self.modify_output(value, definition.result);
        let (slot, bits) = (Self::scalar_target(self.instruction.dst)?, definition.result.bits());
        self.push(Operation::closure(self.wave64(), move |_, registers| match bits {
            0 => registers.scc = registers.scalar(flag) != 0,
            _ => registers.set_scalar(slot, value.read(registers, 0, 0) & u32::MAX >> (32 - bits)),
        }));
        Some(())
    }

    /// Adds the steps that prepare the sources, and returns the step that computes the result.
    fn main_step(&mut self, definition: &Definition) -> Option<Operation> {
        let mut sources = [Source::ZERO; 3];
        let mut flags = Registers::VCC;
        for (position, kind) in definition.sources.into_iter().enumerate() {
            match kind {
                Type::Absent => {}
                Type::Mask => {
                    let mask = self.source(position, kind)?;
                    flags = self.in_slot(mask)?;
                }
                _ => sources[position] = self.modified_source(definition, position)?,
            }
        }
        Some(Operation {
            flags,
            ..self.step(definition, sources, self.instruction.modifiers.clamp)
        })
    }

    fn modified_source(&mut self, definition: &Definition, position: usize) -> Option<Source> {
        let kind = definition.sources[position];
        let (operand, position) = match position {
            2 if definition.accumulates => (self.instruction.dst?, 3),
            _ => (self.instruction.src[position]?, position),
        };
        let mut source = self.operand(&operand, kind, position)?;
        if position == 0
            && let Some(routing) = Routing::of(self.instruction)
        {
            (source, self.exec) = self.route(routing, source, kind.words());
        }
        if let Type::Pair(format) = kind {
            return Some(self.pair_of_halves(source, &operand, format, position));
        }
        let source = self.selected_part(source, &operand, definition, position);
        // In an integer dot product, `neg` says that the elements are signed.
        let has_signs = kind.format().is_some() || self.instruction.encoding != Encoding::Vop3p;
        Some(if has_signs { self.signed(source, kind, operand.abs, operand.neg) } else { source })
    }

    /// Moves the byte or the half that the instruction reads to the bottom of a word.
    fn selected_part(
        &mut self,
        mut source: Source,
        operand: &Operand,
        definition: &Definition,
        position: usize,
    ) -> Source {
        let modifiers = &self.instruction.modifiers;
        let kind = definition.sources[position.min(2)];
        let select = modifiers.sdwa.and_then(|sdwa| sdwa.src.get(position).copied());
        if let Some((offset, width @ ..32)) = select.map(span) {
            source = self.field(source, offset, width, operand.sext);
        }
        let is_high = modifiers.op_sel >> position & 1 != 0;
        match kind.bits() {
            16 => self.half(source, kind, is_high, definition),
            8 if modifiers.byte_sel != 0 => self.field(source, 8 * modifiers.byte_sel, 8, false),
            _ => source,
        }
    }

    /// One half of `source`, as `definition` needs it.
    pub(super) fn half(
        &mut self,
        source: Source,
        kind: Type,
        is_high: bool,
        definition: &Definition,
    ) -> Source {
        let needs_extending = definition.extends && definition.kernels.is_some();
        if is_high || needs_extending {
            self.field(source, 16 * u8::from(is_high), 16, kind.is_signed())
        } else {
            source
        }
    }

    /// A factor of a dot product of 16-bit floats.
    fn pair_of_halves(
        &mut self,
        mut source: Source,
        operand: &Operand,
        format: Format,
        position: usize,
    ) -> Source {
        let Instruction { modifiers, encoding, chip, .. } = self.instruction;
        let is_packed = *encoding == Encoding::Vop3p;
        let fills_both =
            chip.generation >= Generation::Gfx11 && (!is_packed || format == Format::Bf16);
        let halves = match operand.place {
            Place::Float(_) if fills_both => [0, 0],
            _ if is_packed => {
                [modifiers.op_sel, modifiers.op_sel_hi].map(|bits| u64::from(bits >> position & 1))
            }
            _ => [0, 1],
        };
        if halves != [0, 1] {
            let bytes = Source::constant(0x0100_0100 + 0x0202 * (halves[0] | halves[1] << 16));
            source = self.compute(&bitwise::permute_bytes(), &[Source::ZERO, source, bytes]);
        }
        let signs = |low: bool, high: bool| u64::from(low) << 15 | u64::from(high) << 31;
        if is_packed {
            self.adjust(source, 1, 0, signs(operand.neg, operand.abs))
        } else {
            self.adjust(source, 1, signs(operand.abs, operand.abs), signs(operand.neg, operand.neg))
        }
    }

    /// `v_cmpx_*` writes EXEC, and on gfx9 its destination as well.
    fn comparison(&mut self, step: Operation, writes_exec: bool) -> Option<()> {
        let slot = Self::scalar_target(self.instruction.dst)?;
        self.push(Operation {
            scalar_target: if writes_exec { Registers::EXEC } else { slot },
            ..step
        });
        if writes_exec && slot != spare::DISCARD {
            self.push(Operation::closure(self.wave64(), move |step, registers| {
                registers.set_mask(slot, step.wave64, step.active_lanes(registers));
            }));
        }
        Some(())
    }

    /// Applies `omod` and `clamp` to a float result.
    pub(super) fn modify_output(&mut self, value: Source, kind: Type) {
        let modifiers = &self.instruction.modifiers;
        if !matches!(kind, Type::F16 | Type::F32 | Type::F64) {
            return;
        }
        let power = match modifiers.output_scale {
            OutputScale::One => 0,
            OutputScale::Two => 1,
            OutputScale::Four => 2,
            OutputScale::Half => -1,
        };
        if power != 0 {
            self.write(value, &float::output_scale(kind, power), &[value]);
        }
        if modifiers.clamp {
            self.write(value, &float::clamp(kind), &[value]);
        }
    }

    /// Writes a result to the part of its register that SDWA selects.
    fn write_selected(&mut self, target: Source, mut value: Source, kind: Type, sdwa: Sdwa) {
        let (offset, width) = span(sdwa.dst);
        if u32::from(width) > kind.bits() {
            value = self.field(value, 0, 16, false);
        }
        match sdwa.unused {
            Unused::Preserve => self.insert(target, value, offset, width, target),
            Unused::SignExtend if width < 32 => {
                let extended = self.field(value, 0, width, true);
                self.insert(target, extended, offset, 32 - offset, Source::ZERO);
            }
            _ => self.insert(target, value, offset, width, Source::ZERO),
        }
    }

    /// Writes a result of 8 or 16 bits.
    fn write_part(&mut self, target: Source, value: Source, kind: Type, name: &str) {
        let Instruction { modifiers, chip, .. } = self.instruction;
        let width = kind.bits() as u8;
        let index = match width {
            8 if chip.generation == Generation::Gfx9 => modifiers.op_sel >> 2 & 3,
            8 => modifiers.byte_sel,
            _ => modifiers.op_sel >> 3 & 1,
        };
        let clears = index == 0 && vector::clears_other_half(name, chip);
        self.insert(
            target,
            value,
            index * width,
            width,
            if clears { Source::ZERO } else { target },
        );
    }
}
