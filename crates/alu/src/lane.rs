//! Running a meaning one lane at a time, with every mode and exception honoured.

use std::cell::Cell;

use machine::LaneMask;

use crate::float::{self, DEFAULT_NAN, Exact, Format, Rounded, Rounding};
use crate::operation::Detail;
use crate::types::Type;
use crate::{Exceptions, Mode, Operation, Registers};

/// Computes the bits of one lane's result.
pub type LaneFunction = fn(&Lane) -> u64;

/// A per-lane function, and all that it needs to know of its instruction.
#[derive(Clone, Copy)]
pub struct PerLane {
    pub function: LaneFunction,
    pub sources: [Type; 3],
    pub result: Type,
    /// Tells apart the instructions that share the function.
    pub parameter: u32,
    /// Whether an integer result saturates instead of wrapping.
    pub saturates: bool,
    /// Whether denormals count as zero, whatever MODE says.
    pub flushes: bool,
    /// gfx12 has fixed rules in place of MODE's IEEE and DX10_CLAMP bits.
    pub is_gfx12: bool,
}

/// The kernel of a per-lane function, and where vector kernels go in an unusual mode.
#[inline(never)]
pub fn run(operation: &Operation, registers: &mut Registers) -> Exceptions {
    if registers.mode.has(Mode::INDEXING) {
        return operation.run_indexed(registers);
    }
    finish(operation, registers, operation.active_lanes(registers), 0)
}

/// Computes `lanes`. The other active lanes are done, and gave `flags`.
#[inline(never)]
pub fn finish(
    operation: &Operation,
    registers: &mut Registers,
    lanes: u64,
    mut flags: u64,
) -> Exceptions {
    let Detail::Lanes(rules) = &operation.detail else {
        unreachable!("a meaning that depends on MODE or has doubts also has a per-lane function")
    };
    let flags_in = LaneMask(registers.mask(operation.flags, operation.wave64));
    let source_words = rules.sources.map(Type::words);
    let result_words = rules.result.words();
    let mut lane = Lane::new(rules, registers.mode);
    for number in LaneMask(lanes).iter() {
        let index = number as usize;
        for (position, source) in operation.sources.iter().enumerate() {
            let high =
                if source_words[position] > 1 { source.read(registers, 1, index) } else { 0 };
            lane.bits[position] =
                u64::from(high) << 32 | u64::from(source.read(registers, 0, index));
        }
        lane.flag.set(flags_in.contains(number));
        let result = (rules.function)(&lane);
        for word in 0..result_words {
            registers.lanes_mut(operation.target.first_row() + word)[index] =
                (result >> (32 * word)) as u32;
        }
        flags = flags & !(1 << number) | u64::from(lane.flag.get()) << number;
        registers.new_nans |= u64::from(lane.made_nan.take()) << number;
    }
    operation.write_flags(registers, operation.active_lanes(registers), flags);
    let raised = lane.raised.get() & registers.mode.enabled();
    registers.exceptions |= raised;
    raised
}

/// One lane's operands, and the arithmetic of the wave's mode.
pub struct Lane<'a> {
    pub rules: &'a PerLane,
    pub mode: Mode,
    /// The bits of the sources.
    pub bits: [u64; 3],
    /// The carry or condition that comes in; the function may replace it with one that goes out.
    pub flag: Cell<bool>,
    raised: Cell<Exceptions>,
    made_nan: Cell<bool>,
}

impl<'a> Lane<'a> {
    fn new(rules: &'a PerLane, mode: Mode) -> Self {
        let (flag, raised, made_nan) = Default::default();
        Self { rules, mode, bits: [0; 3], flag, raised, made_nan }
    }

    pub fn raise(&self, exceptions: Exceptions) {
        self.raised.set(self.raised.get() | exceptions);
    }

    /// Gives a flag, and no other result.
    pub fn give_flag(&self, flag: bool) -> u64 {
        self.flag.set(flag);
        0
    }

    pub fn word(&self, source: usize) -> u32 {
        self.bits[source] as u32
    }

    pub fn integer(&self, source: usize) -> i128 {
        self.rules.sources[source].integer(self.bits[source])
    }

    /// An integer result, saturated if the instruction has `clamp`.
    pub fn fit(&self, value: i128) -> u64 {
        (if self.rules.saturates { self.rules.result.saturate(value) } else { value }) as u64
    }

    /// A source's format. An integer source is taken for `f32`.
    pub fn format(&self, source: usize) -> Format {
        self.rules.sources[source].format().unwrap_or(Format::F32)
    }

    pub fn result_format(&self) -> Format {
        self.rules.result.format().unwrap_or(Format::F32)
    }

    pub fn float(&self, source: usize) -> f64 {
        self.read(self.format(source), self.bits[source])
    }

    /// The first `N` sources.
    pub fn floats<const N: usize>(&self) -> [f64; N] {
        std::array::from_fn(|source| self.float(source))
    }

    /// Reads `bits` as an input: a denormal may be flushed, and a signalling NaN is invalid.
    pub fn read(&self, format: Format, mut bits: u64) -> f64 {
        if format.is_denormal(bits) {
            self.raise(Exceptions::INPUT_DENORMAL);
            if self.rules.flushes || !self.mode.keeps_denormal_inputs(format) {
                bits &= format.sign_bit();
            }
        }
        let value = format.decode(bits);
        if float::is_signalling(value) {
            self.raise(Exceptions::INVALID);
        }
        value
    }

    /// The result of an invalid operation.
    pub fn invalid(&self) -> f64 {
        self.raise(Exceptions::INVALID);
        self.made_nan.set(true);
        DEFAULT_NAN
    }

    pub fn rounding(&self) -> Rounding {
        self.mode.rounding(self.result_format())
    }

    /// Rounds `value` to the result's format.
    pub fn round(&self, value: f64) -> u64 {
        self.round_to(self.result_format(), value, self.rounding())
    }

    pub fn round_to(&self, format: Format, value: f64, rounding: Rounding) -> u64 {
        self.deliver(format, format.encode(value, rounding))
    }

    pub fn round_exact(&self, value: Exact) -> u64 {
        let format = self.result_format();
        self.deliver(format, format.round(value, self.rounding()))
    }

    /// Applies the mode's rules for results that are too large or denormal.
    fn deliver(&self, format: Format, Rounded { bits, raised }: Rounded) -> u64 {
        self.raise(raised);
        let sign = bits & format.sign_bit();
        if raised.contains(Exceptions::OVERFLOW)
            && format.bits() == 16
            && self.mode.has(Mode::SATURATE_HALVES)
        {
            return sign | format.largest();
        }
        if format.is_denormal(bits)
            && (self.rules.flushes || !self.mode.keeps_denormal_results(format))
        {
            self.raise(Exceptions::UNDERFLOW | Exceptions::INEXACT);
            return sign;
        }
        bits
    }

    /// `(a * b + c) * 2^scale`, rounded once. The first NaN among the operands passes through.
    pub fn fused_and_scaled(&self, a: f64, b: f64, c: f64, scale: i32) -> u64 {
        if a.is_finite() && b.is_finite() && c.is_finite() {
            let sum = Exact::product(a, b).plus(Exact::of(c), self.rounding() == Rounding::Down);
            return self.round_exact(sum.scaled(scale));
        }
        // A finite product is nothing beside an infinite addend, however large it is.
        let product = if a.is_finite() && b.is_finite() { 0.0 } else { a * b };
        self.round(self.checked(&[a, b, c], product + c))
    }

    pub fn fused(&self, a: f64, b: f64, c: f64) -> u64 {
        self.fused_and_scaled(a, b, c, 0)
    }

    pub fn product(&self, a: f64, b: f64) -> u64 {
        // Adding a zero of the product's own sign changes nothing, in any rounding mode.
        let is_negative = a.is_sign_negative() != b.is_sign_negative();
        self.fused(a, b, if is_negative { -0.0 } else { 0.0 })
    }

    /// `result` as the GPU gives it: the first NaN among `operands`, or the NaN of an invalid
    /// operation if the host made one.
    pub fn checked(&self, operands: &[f64], result: f64) -> f64 {
        match operands.iter().find(|operand| operand.is_nan()) {
            Some(&nan) => nan,
            None if result.is_nan() => self.invalid(),
            None => result,
        }
    }

    /// Applies a function of one float to the first source.
    pub fn map(&self, function: fn(f64) -> f64) -> u64 {
        let operand = self.float(0);
        let result = self.checked(&[operand], function(operand));
        if result.is_infinite() && operand.is_finite() {
            self.raise(if operand == 0.0 {
                Exceptions::DIVIDE_BY_ZERO
            } else {
                Exceptions::OVERFLOW
            });
        }
        self.round(result)
    }
}
