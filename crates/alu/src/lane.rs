//! Running a meaning one lane at a time, with every mode and exception honoured.

use std::cell::Cell;

use machine::LaneMask;

use crate::float::{self, DEFAULT_NAN, Exact, Format, Rounded, Rounding};
use crate::operation::{Detail, Source};
use crate::sequence::Cursor;
use crate::types::Type;
use crate::{Exceptions, LANES, Mode, Operation, Registers};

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
    /// Whether the operation runs a vector kernel in the usual mode.
    pub has_kernels: bool,
    /// gfx12 has fixed rules in place of MODE's IEEE and DX10_CLAMP bits.
    pub is_gfx12: bool,
}

/// The kernel of a per-lane function, and where vector kernels go in an unusual mode.
#[inline(never)]
pub fn run(cursor: Cursor, registers: &mut Registers) -> Exceptions {
    run_one(cursor.operation(), registers) | cursor.proceed(registers)
}

/// Where vector kernels go when they have doubts about `lanes`. The other active lanes are done,
/// and gave `flags`.
#[cold]
#[inline(never)]
pub fn take_over(cursor: Cursor, registers: &mut Registers, lanes: u64, flags: u64) -> Exceptions {
    finish(cursor.operation(), registers, lanes, flags) | cursor.proceed(registers)
}

fn run_one(operation: &Operation, registers: &mut Registers) -> Exceptions {
    if registers.mode.has(Mode::INDEXING) {
        return operation.run_indexed(registers);
    }
    if let Detail::Lanes(rules) = &operation.detail
        && rules.has_kernels
        && registers.mode.0 & Mode::EXCEPTIONS == 0
        && registers.mode.0 & Mode::SINGLE_DENORMALS == 0
        && !has_denormal_source(operation, rules, registers)
    {
        return run_and_flush(operation, rules, registers);
    }
    finish(operation, registers, operation.active_lanes(registers), 0)
}

#[inline(always)]
fn is_denormal(single: u32) -> bool {
    (single << 1).wrapping_sub(1) < (1 << 24) - 1
}

fn has_denormal_source(operation: &Operation, rules: &PerLane, registers: &Registers) -> bool {
    let mut singles =
        operation.sources.iter().zip(rules.sources).filter(|(_, kind)| *kind == Type::F32);
    singles.any(|(source, _)| match source.is_uniform() {
        true => is_denormal(source.uniform_word(registers, 0)),
        false => {
            let words = registers.lanes(source.first_row());
            let active = LaneMask(operation.active_lanes(registers));
            words.iter().fold(false, |found, &word| found | is_denormal(word))
                && active.iter().any(|lane| is_denormal(words[lane as usize]))
        }
    })
}

/// Many programs flush `f32` denormals. While no source is one, the vector kernel still serves.
fn run_and_flush(operation: &Operation, rules: &PerLane, registers: &mut Registers) -> Exceptions {
    let active = LaneMask(operation.active_lanes(registers));
    registers.mode.0 |= Mode::SINGLE_DENORMALS;
    let raised = operation.run(registers);
    registers.mode.0 &= !Mode::SINGLE_DENORMALS;
    let words = registers.lanes_mut(operation.target.first_row());
    if rules.result == Type::F32
        && words.iter().fold(false, |found, &word| found | is_denormal(word))
    {
        for lane in active.iter() {
            let word = &mut words[lane as usize];
            *word &= if is_denormal(*word) { 1 << 31 } else { u32::MAX };
        }
    }
    raised
}

/// Computes `lanes`. The other active lanes are done, and gave `flags`.
#[inline(never)]
fn finish(
    operation: &Operation,
    registers: &mut Registers,
    lanes: u64,
    mut flags: u64,
) -> Exceptions {
    let Detail::Lanes(rules) = &operation.detail else {
        unreachable!("a meaning that depends on MODE or has doubts also has a per-lane function")
    };
    let flags_in = registers.mask(operation.flags, operation.wave64);
    let mut sources = [[0; LANES]; 3];
    for (position, values) in sources.iter_mut().enumerate() {
        load(values, &operation.sources[position], rules.sources[position].words(), registers);
    }
    let mut results = [0; LANES];
    let mut lane = Lane::new(rules, registers.mode);
    flags &= !lanes;
    for index in (0..LANES).filter(|index| lanes >> index & 1 != 0) {
        lane.bits = [sources[0][index], sources[1][index], sources[2][index]];
        lane.flag.set(flags_in >> index & 1 != 0);
        results[index] = (rules.function)(&lane);
        flags |= u64::from(lane.flag.get()) << index;
    }
    for word in 0..rules.result.words() {
        let row = registers.lanes_mut(operation.target.first_row() + word);
        for (index, (word_now, result)) in row.iter_mut().zip(&results).enumerate() {
            if lanes == u64::MAX || lanes >> index & 1 != 0 {
                *word_now = (result >> (32 * word)) as u32;
            }
        }
    }

    operation.write_flags(registers, operation.wave64, operation.active_lanes(registers), flags);
    let raised = lane.raised.get() & registers.mode.enabled();
    registers.exceptions |= raised;
    raised
}

/// Reads every lane's value of a source of `words` words.
fn load(values: &mut [u64; LANES], source: &Source, words: u16, registers: &Registers) {
    if source.is_uniform() {
        values
            .fill(source.uniform_pair(registers) & !u64::MAX.unbounded_shl(32 * u32::from(words)));
        return;
    }
    for word in 0..words {
        for (value, &bits) in values.iter_mut().zip(registers.lanes(source.first_row() + word)) {
            *value |= u64::from(bits) << (32 * word);
        }
    }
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
    /// Whether the host's rounding is the wave's, and no exception is watched for.
    is_usual: bool,
}

impl<'a> Lane<'a> {
    fn new(rules: &'a PerLane, mode: Mode) -> Self {
        let (flag, raised) = Default::default();
        let is_usual = mode.0 & (Mode::ROUNDING | Mode::EXCEPTIONS) == 0;
        Self { rules, mode, bits: [0; 3], flag, raised, is_usual }
    }

    #[inline]
    pub fn raise(&self, exceptions: Exceptions) {
        self.raised.set(self.raised.get() | exceptions);
    }

    /// Gives a flag, and no other result.
    #[inline]
    pub fn give_flag(&self, flag: bool) -> u64 {
        self.flag.set(flag);
        0
    }

    #[inline]
    pub fn word(&self, source: usize) -> u32 {
        self.bits[source] as u32
    }

    #[inline]
    pub fn integer(&self, source: usize) -> i128 {
        self.rules.sources[source].integer(self.bits[source])
    }

    /// An integer result, saturated if the instruction has `clamp`.
    #[inline]
    pub fn fit(&self, value: i128) -> u64 {
        (if self.rules.saturates { self.rules.result.saturate(value) } else { value }) as u64
    }

    /// A source's format. An integer source is taken for `f32`.
    #[inline]
    pub fn format(&self, source: usize) -> Format {
        self.rules.sources[source].format().unwrap_or(Format::F32)
    }

    #[inline]
    pub fn result_format(&self) -> Format {
        self.rules.result.format().unwrap_or(Format::F32)
    }

    #[inline]
    pub fn float(&self, source: usize) -> f64 {
        self.read(self.format(source), self.bits[source])
    }

    /// The first `N` sources.
    #[inline]
    pub fn floats<const N: usize>(&self) -> [f64; N] {
        std::array::from_fn(|source| self.float(source))
    }

    /// Reads `bits` as an input: a denormal may be flushed, and a signalling NaN is invalid.
    #[inline]
    pub fn read(&self, format: Format, bits: u64) -> f64 {
        match format {
            Format::F32 if f32::from_bits(bits as u32).is_normal() => {
                f32::from_bits(bits as u32).into()
            }
            Format::F64 if f64::from_bits(bits).is_normal() => f64::from_bits(bits),
            Format::F16 if (1..31).contains(&(bits >> 10 & 31)) => Format::F16.decode(bits),
            _ => self.read_any(format, bits),
        }
    }

    fn read_any(&self, format: Format, mut bits: u64) -> f64 {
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
        DEFAULT_NAN
    }

    pub fn rounding(&self) -> Rounding {
        self.mode.rounding(self.result_format())
    }

    /// Rounds `value` to the result's format.
    #[inline]
    pub fn round(&self, value: f64) -> u64 {
        let single = value as f32;
        match self.rules.result {
            Type::F64 if value.is_normal() => value.to_bits(),
            Type::F32 if self.is_usual && single.is_normal() => single.to_bits().into(),
            _ => self.round_to(self.result_format(), value, self.rounding()),
        }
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
        if self.is_usual
            && scale == 0
            && self.rules.result == Type::F64
            && a.mul_add(b, c).is_normal()
        {
            return a.mul_add(b, c).to_bits();
        }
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
    #[inline]
    pub fn checked(&self, operands: &[f64], result: f64) -> f64 {
        match operands.iter().find(|operand| operand.is_nan()) {
            Some(&nan) => nan,
            None if result.is_nan() => self.invalid(),
            None => result,
        }
    }

    /// Applies a function of one float to the first source.
    #[inline]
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
