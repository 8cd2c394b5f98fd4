//! Where operands are, and the steps that apply source modifiers to them.

use isa::{Generation, Operand, Place, Special};
use machine::Address;

use super::Plan;
use crate::float::Format;
use crate::operation::Source;
use crate::registers::spare;
use crate::types::Type;
use crate::vector::bitwise;
use crate::{Operation, Registers};

/// The source of an operand that is a register or a constant of type `kind`.
pub fn fixed_source(operand: &Operand, kind: Type) -> Option<Source> {
    const APERTURE_END: u64 = u32::MAX as u64;
    Some(Source::constant(match operand.place {
        Place::Scalar(slot) => return Some(Source::slot(slot)),
        Place::Vector(number) => return Some(Source::row(number.into())),
        Place::Accumulator(number) => {
            return Some(Source::row(Registers::FIRST_ACCUMULATOR + u16::from(number)));
        }
        Place::Null => 0,
        Place::Integer(value) => i64::from(value) as u64,
        Place::Float(value) => match kind {
            Type::F16 | Type::Pair(Format::F16) => value.f16_bits().into(),
            Type::Float(Format::Bf16) | Type::Pair(Format::Bf16) => value.bf16_bits().into(),
            _ if kind.bits() == 64 => value.f64_bits(),
            _ => value.f32_bits().into(),
        },
        Place::Literal(word) => match kind {
            Type::F64 => u64::from(word) << 32,
            Type::I64 => i64::from(word as i32) as u64,
            _ => word.into(),
        },
        Place::Special(Special::SharedBase) => Address::LOCAL_APERTURE,
        Place::Special(Special::SharedLimit) => Address::LOCAL_APERTURE + APERTURE_END,
        Place::Special(Special::PrivateBase) => Address::PRIVATE_APERTURE,
        Place::Special(Special::PrivateLimit) => Address::PRIVATE_APERTURE + APERTURE_END,
        Place::Special(_) => return None,
    }))
}

impl Plan<'_> {
    /// An operand as it is, before modifiers. `position` is 0 to 2 for a source, 3 for the result.
    pub fn operand(&mut self, operand: &Operand, kind: Type, position: usize) -> Option<Source> {
        let condition: fn(&Registers, bool) -> bool = match operand.place {
            Place::Special(Special::Scc) => |registers, _| registers.scc,
            Place::Special(Special::Vccz) => {
                |registers, wave64| registers.mask(Registers::VCC, wave64) == 0
            }
            Place::Special(Special::Execz) => {
                |registers, wave64| registers.mask(Registers::EXEC, wave64) == 0
            }
            _ => return Some(self.indexable(fixed_source(operand, kind)?, position)),
        };
        let slot = self.spare_pair();
        self.push(Operation::closure(self.wave64(), move |step, registers| {
            registers.set_pair(slot, condition(registers, step.wave64).into());
        }));
        Some(Source::slot(slot))
    }

    /// Only gfx9 has the indexing mode; later chips use its bit of MODE for something else.
    fn indexable(&self, source: Source, position: usize) -> Source {
        let has_indexing = self.instruction.chip.generation == Generation::Gfx9;
        if has_indexing { source.at_position(position) } else { source }
    }

    /// The instruction's source number `position`.
    pub fn source(&mut self, position: usize, kind: Type) -> Option<Source> {
        self.operand(&self.instruction.src[position]?, kind, position)
    }

    /// The first row of a vector destination.
    pub(super) fn target(&self, destination: Option<Operand>) -> Option<Source> {
        let target = fixed_source(&destination?, Type::U32)?;
        (!target.is_uniform()).then(|| self.indexable(target, 3))
    }

    /// The slot of a scalar destination.
    pub fn scalar_target(destination: Option<Operand>) -> Option<u8> {
        match destination.map(|operand| operand.place) {
            Some(Place::Scalar(slot)) => Some(slot),
            None | Some(Place::Null) => Some(spare::DISCARD),
            Some(_) => None,
        }
    }

    /// A slot that holds a uniform value.
    pub(super) fn in_slot(&mut self, source: Source) -> Option<u8> {
        source.as_slot().or_else(|| {
            let (value, slot) = (source.as_constant()?, self.spare_pair());
            self.push(Operation::closure(self.wave64(), move |_, registers| {
                registers.set_pair(slot, value)
            }));
            Some(slot)
        })
    }

    /// The `width` bits at `offset`, extended to a word.
    pub(super) fn field(
        &mut self,
        source: Source,
        offset: u8,
        width: u8,
        is_signed: bool,
    ) -> Source {
        let kind = if is_signed { Type::Signed(width) } else { Type::Unsigned(width) };
        match source.as_constant() {
            Some(value) => Source::constant(kind.integer(value >> offset) as u64),
            None => {
                let [offset, width] = [offset, width].map(|bits| Source::constant(bits.into()));
                self.compute(&bitwise::extract(is_signed), &[source, offset, width])
            }
        }
    }

    /// Clears the bits `cleared` of a value of `words` words, then flips the bits `flipped`.
    pub(super) fn adjust(
        &mut self,
        source: Source,
        words: u16,
        cleared: u64,
        flipped: u64,
    ) -> Source {
        if cleared | flipped == 0 {
            return source;
        }
        if let Some(value) = source.as_constant() {
            return Source::constant(value & !cleared ^ flipped);
        }
        let target = self.spare_rows(words);
        for word in 0..words as u8 {
            let [kept, flipped] =
                [!cleared, flipped].map(|bits| Source::constant(bits >> (32 * word)));
            self.write(
                target.word(word),
                &bitwise::adjust_signs(),
                &[source.word(word), kept, flipped],
            );
        }
        target
    }

    /// Applies `abs` and `neg` to a value of type `kind`.
    pub(super) fn signed(&mut self, source: Source, kind: Type, abs: bool, neg: bool) -> Source {
        let sign = |is_set: bool| u64::from(is_set) << (kind.bits() - 1);
        self.adjust(source, kind.words(), sign(abs), sign(neg))
    }

    /// Puts the low `width` bits of `value` at `offset` in `around`, and writes that to `target`.
    pub(super) fn insert(
        &mut self,
        target: Source,
        value: Source,
        offset: u8,
        width: u8,
        around: Source,
    ) {
        let mask = (u32::MAX >> (32 - width)) << offset;
        let field = Source::constant(u64::from(mask) << 32 | u64::from(offset));
        self.write(target, &bitwise::insert(), &[value, field, around]);
    }
}
