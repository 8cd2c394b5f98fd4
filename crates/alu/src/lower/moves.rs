//! Vector instructions that only move values: between lanes, or between indexed registers.

use super::Plan;
use crate::operation::Source;
use crate::types::Type;
use crate::vector::bitwise;
use crate::{Exceptions, Operation, Registers, Routing};

/// Takes a register index out of M0.
type Index = fn(u32) -> u32;

const NONE: Index = |_| 0;
const WHOLE: Index = |m0| m0;
const LOW_FIELD: Index = |m0| m0 & 0x3ff;
const HIGH_FIELD: Index = |m0| m0 >> 16 & 0x3ff;

impl Plan<'_> {
    pub(super) fn movement(&mut self, name: &str) -> Option<()> {
        let wave64 = self.wave64();
        match name {
            "nop" | "pipeflush" => {}
            "clrexcp" => self.push(Operation::closure(wave64, |_, registers| {
                registers.exceptions = Exceptions::NONE;
            })),
            "readlane_b32" | "readfirstlane_b32" => self.read_lane(name == "readlane_b32")?,
            "writelane_b32" => self.write_lane()?,
            "swap_b32" => self.indexed_move(NONE, NONE, true)?,
            "swaprel_b32" => self.indexed_move(LOW_FIELD, HIGH_FIELD, true)?,
            "movrels_b32" => self.indexed_move(WHOLE, NONE, false)?,
            "movreld_b32" => self.indexed_move(NONE, WHOLE, false)?,
            "movrelsd_b32" => self.indexed_move(WHOLE, WHOLE, false)?,
            "movrelsd_2_b32" => self.indexed_move(LOW_FIELD, HIGH_FIELD, false)?,
            "swap_b16" => self.swap_halves()?,
            "permlane16_swap_b32" => self.swap_rows(0xffff_0000_ffff_0000)?,
            "permlane32_swap_b32" => self.swap_rows(0xffff_ffff_0000_0000)?,
            _ if name.starts_with("permlane") => {
                let mut source = self.source(0, Type::U32)?;
                (source, self.exec) = self.route(Routing::of(self.instruction)?, source, 1);
                self.write(self.target(self.instruction.dst)?, &bitwise::copy(), &[source]);
            }
            _ => return None,
        }
        Some(())
    }

    /// Adds the step that hands each lane another lane's value. Returns those values, and the slot
    /// of the lanes that go on to compute a result.
    pub(super) fn route(&mut self, routing: Routing, source: Source, words: u16) -> (Source, u8) {
        let (target, scalar_target) = (self.spare_rows(words), self.spare_pair());
        let step = Operation::closure(self.wave64(), move |step, registers| {
            routing.gather(step, words.into(), registers);
        });
        self.push(Operation { sources: [source; 3], target, scalar_target, ..step });
        (target, scalar_target)
    }

    fn read_lane(&mut self, has_number: bool) -> Option<()> {
        let value = self.source(0, Type::U32)?;
        let number = if has_number { self.source(1, Type::U32)? } else { Source::ZERO };
        let last_lane = self.instruction.wave_size - 1;
        let step = Operation::closure(self.wave64(), move |step, registers| {
            let lane = match has_number {
                true => step.sources[1].read(registers, 0, 0),
                false => step.active_lanes(registers).trailing_zeros(),
            };
            let value = step.sources[0].read(registers, 0, (lane & last_lane) as usize);
            registers.set_scalar(step.scalar_target, value);
        });
        let scalar_target = Self::scalar_target(self.instruction.dst)?;
        self.push(Operation { sources: [value, number, Source::ZERO], scalar_target, ..step });
        Some(())
    }

    fn write_lane(&mut self) -> Option<()> {
        let sources = [self.source(0, Type::U32)?, self.source(1, Type::U32)?, Source::ZERO];
        let last_lane = self.instruction.wave_size - 1;
        let step = Operation::closure(self.wave64(), move |step, registers| {
            let [value, lane, _] = step.sources.map(|source| source.read(registers, 0, 0));
            registers.lanes_mut(step.target.first_row())[(lane & last_lane) as usize] = value;
        });
        self.push(Operation { sources, target: self.target(self.instruction.dst)?, ..step });
        Some(())
    }

    /// A copy, or an exchange, between registers whose numbers M0 may add to.
    fn indexed_move(&mut self, from: Index, to: Index, exchanges: bool) -> Option<()> {
        let (operand, modifiers) = (self.instruction.src[0]?, &self.instruction.modifiers);
        let (source, target) = (self.source(0, Type::U32)?, self.target(self.instruction.dst)?);
        let selects_part = modifiers.sdwa.is_some();
        if selects_part || (exchanges && source.is_uniform()) {
            return None;
        }
        let mut value = self.spare_rows(1);
        let fetch = Operation { target: value, ..self.step(&bitwise::copy(), [source; 3], false) };
        self.push(Operation::closure(self.wave64(), move |_, registers| {
            let source = source.indexed_or_first(from(registers.scalar(Registers::M0)));
            Operation { sources: [source; 3], ..fetch.clone() }.run(registers);
        }));
        if let Some(routing) = Routing::of(self.instruction) {
            (value, self.exec) = self.route(routing, value, 1);
        }
        let value = self.signed(value, Type::F32, operand.abs, operand.neg);
        let store = self.step(&bitwise::copy(), [value; 3], false);
        self.push(Operation::closure(self.wave64(), move |_, registers| {
            let m0 = registers.scalar(Registers::M0);
            let Some(target) = target.indexed(to(m0)) else { return };
            if exchanges && let Some(other) = source.indexed(from(m0)) {
                Operation { sources: [target; 3], target: other, ..store.clone() }.run(registers);
            }
            Operation { target, ..store.clone() }.run(registers);
        }));
        Some(())
    }

    /// The two registers of an instruction that writes its source too.
    fn exchanged(&self) -> Option<[Source; 2]> {
        Some([self.target(self.instruction.dst)?, self.target(self.instruction.src[0])?])
    }

    fn swap_halves(&mut self) -> Option<()> {
        let registers = self.exchanged()?;
        let offsets = [3, 0].map(|bit| 16 * (self.instruction.modifiers.op_sel >> bit & 1));
        let halves = [0, 1].map(|side| self.field(registers[side], offsets[side], 16, false));
        for side in 0..2 {
            self.insert(registers[side], halves[1 - side], offsets[side], 16, registers[side]);
        }
        Some(())
    }

    /// Exchanges the destination's `upper` lanes with the source's other lanes.
    fn swap_rows(&mut self, upper: u64) -> Option<()> {
        let (routing, [first, second]) = (Routing::of(self.instruction)?, self.exchanged()?);
        let to_first = self.route(routing.clone().only(upper), second, 1);
        let to_second = self.route(routing.only(!upper), first, 1);
        for (target, (value, lanes)) in [(first, to_first), (second, to_second)] {
            self.exec = lanes;
            self.write(target, &bitwise::copy(), &[value]);
        }
        Some(())
    }
}
