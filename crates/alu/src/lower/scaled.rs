//! CDNA 4's conversions to and from 4-, 6- and 8-bit floats that share a power of two.

use machine::LaneMask;

use super::Plan;
use crate::float::{Format, Rounding, power_of_two};
use crate::operation::Source;
use crate::types::Type;
use crate::vector::bitwise::next_random;
use crate::vector::convert::saturate_if_asked;
use crate::{Operation, Registers};

/// One lane's registers of an operand, with room to spare for reading past the last.
type Words = [u32; 33];

#[derive(Clone, Copy)]
struct Conversion {
    from: Format,
    to: Format,
    count: u32,
    /// The elements come from the first two sources in turn.
    interleaves: bool,
    /// The second source seeds stochastic rounding.
    is_stochastic: bool,
    /// The source that holds the scale.
    scale: usize,
    /// In bits.
    source_offset: u32,
    target_offset: u32,
}

impl Plan<'_> {
    /// `v_cvt_scalef32_` and then `name`, such as `sr_pk32_fp6_f32`.
    pub(super) fn scaled_conversion(&mut self, name: &str) -> Option<()> {
        let instruction = self.instruction;
        let mut parts = name.rsplit('_');
        let mut format = || Type::named(parts.next()?, instruction.chip)?.format();
        let (from, to) = (format()?, format()?);
        let count = match parts.next() {
            Some("pk32" | "2xpk16") => 32,
            Some("pk") => 2,
            _ => 1,
        };
        let is_stochastic = name.starts_with("sr_");
        let scale = if instruction.src[2].is_some() { 2 } else { 1 };
        let op_sel = u32::from(instruction.modifiers.op_sel);
        let offset = |format: Format, byte: u32, half: u32| match count * format.bits() {
            8 => 8 * (byte & 3),
            16 => 16 * (half & 1),
            _ => 0,
        };
        let conversion = Conversion {
            from,
            to,
            count,
            interleaves: scale == 2 && !is_stochastic,
            is_stochastic,
            scale,
            source_offset: offset(from, op_sel, op_sel),
            target_offset: offset(to, op_sel >> 2, op_sel >> 3),
        };
        let mut sources = [Source::ZERO; 3];
        for (position, source) in sources.iter_mut().enumerate().take(scale + 1) {
            let is_data = position == 0 || (position == 1 && conversion.interleaves);
            let kind = if is_data && from.bits() >= 16 { Type::Float(from) } else { Type::F32 };
            let operand = instruction.src[position]?;
            *source = self.source(position, kind)?;
            if operand.dwords == 1 && (position != 0 || count == 1 || from == Format::F32) {
                *source = self.signed(*source, kind, operand.abs, operand.neg);
            }
        }
        let step = Operation::closure(self.wave64(), move |step, registers| {
            for lane in LaneMask(step.active_lanes(registers)).iter() {
                conversion.run(step, registers, lane as usize);
            }
        });
        self.push(Operation { sources, target: self.target(instruction.dst)?, ..step });
        Some(())
    }
}

impl Conversion {
    fn run(&self, step: &Operation, registers: &mut Registers, lane: usize) {
        let streams = 1 + u32::from(self.interleaves);
        let load = |source: Source, bits: u32| -> Words {
            let is_used = |word: usize| word < bits.div_ceil(32) as usize;
            std::array::from_fn(
                |word| if is_used(word) { source.read(registers, word, lane) } else { 0 },
            )
        };
        let data = [0, streams as usize - 1]
            .map(|at| load(step.sources[at], self.count / streams * self.from.bits()));
        let mut result = load(step.target, self.count * self.to.bits());
        let factor = self.factor(step.sources[self.scale].read(registers, 0, lane));
        let mut random = step.sources[1].read(registers, 0, lane);
        for index in 0..self.count {
            let offset = self.source_offset + index / streams * self.from.bits();
            let value = self.from.decode(bits_at(&data[(index % streams) as usize], offset));
            let value = if value.is_nan() { value } else { value * factor };
            let value = saturate_if_asked(registers.mode, self.to, value);
            let rounding =
                if self.is_stochastic { Rounding::Stochastic(random) } else { Rounding::Nearest };
            let bits = self.to.encode(value, rounding).bits;
            put_bits(
                &mut result,
                self.target_offset + index * self.to.bits(),
                self.to.bits(),
                bits,
            );
            random = next_random(random);
        }
        for word in 0..(self.count * self.to.bits()).div_ceil(32) as u16 {
            registers.lanes_mut(step.target.first_row() + word)[lane] = result[usize::from(word)];
        }
    }

    /// Only the scale's exponent counts. Widening multiplies by it, and narrowing divides.
    fn factor(&self, scale: u32) -> f64 {
        match Format::F32.exponent_field(scale.into()) {
            255 => f64::NAN,
            field if self.to.bits() > self.from.bits() => power_of_two(field - 127),
            field => power_of_two(127 - field),
        }
    }
}

fn bits_at(words: &Words, offset: u32) -> u64 {
    let word = offset as usize / 32;
    (u64::from(words[word + 1]) << 32 | u64::from(words[word])) >> (offset % 32)
}

fn put_bits(words: &mut Words, offset: u32, width: u32, bits: u64) {
    let (word, shift) = (offset as usize / 32, offset % 32);
    let window = bits_at(words, offset - shift) & !(((1 << width) - 1) << shift) | bits << shift;
    words[word..word + 2].copy_from_slice(&[window as u32, (window >> 32) as u32]);
}
