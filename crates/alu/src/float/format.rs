//! The floating-point formats, from 4 to 64 bits.

use super::{Exact, power_of_two};
use crate::Exceptions;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F64,
    F32,
    F16,
    Bf16,
    /// E4M3 and E5M2, as the Open Compute Project defines them.
    Fp8,
    Bf8,
    /// CDNA 3's E4M3 and E5M2: no infinities, and the one NaN stands where -0 would.
    Fp8Fnuz,
    Bf8Fnuz,
    /// E2M3, E3M2 and E2M1: numbers only.
    Fp6,
    Bf6,
    Fp4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    TowardZero,
    /// Adds this fraction of the last place to the magnitude, then truncates.
    Stochastic(u32),
}

/// A value in some format, and what rounding it raised.
#[derive(Clone, Copy, Debug)]
pub struct Rounded {
    pub bits: u64,
    pub raised: Exceptions,
}

impl Format {
    /// The widths of the exponent and the fraction, and the exponent's bias.
    #[inline]
    const fn fields(self) -> (u32, u32, i32) {
        match self {
            Self::F64 => (11, 52, 1023),
            Self::F32 => (8, 23, 127),
            Self::F16 => (5, 10, 15),
            Self::Bf16 => (8, 7, 127),
            Self::Fp8 => (4, 3, 7),
            Self::Bf8 => (5, 2, 15),
            Self::Fp8Fnuz => (4, 3, 8),
            Self::Bf8Fnuz => (5, 2, 16),
            Self::Fp6 => (2, 3, 1),
            Self::Bf6 => (3, 2, 3),
            Self::Fp4 => (2, 1, 1),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::F64 => "f64",
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::Fp8 | Self::Fp8Fnuz => "fp8",
            Self::Bf8 | Self::Bf8Fnuz => "bf8",
            Self::Fp6 => "fp6",
            Self::Bf6 => "bf6",
            Self::Fp4 => "fp4",
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        1 + self.fields().0 + self.fraction_bits()
    }

    #[inline]
    pub fn fraction_bits(self) -> u32 {
        self.fields().1
    }

    pub fn bias(self) -> i32 {
        self.fields().2
    }

    #[inline]
    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The biased exponent in `bits`.
    #[inline]
    pub fn exponent_field(self, bits: u64) -> i32 {
        ((bits & (self.sign_bit() - 1)) >> self.fraction_bits()) as i32
    }

    #[inline]
    pub fn is_denormal(self, bits: u64) -> bool {
        self.exponent_field(bits) == 0 && bits & (self.sign_bit() - 1) != 0
    }

    fn has_infinity(self) -> bool {
        matches!(self, Self::F64 | Self::F32 | Self::F16 | Self::Bf16 | Self::Bf8)
    }

    fn has_negative_zero(self) -> bool {
        !matches!(self, Self::Fp8Fnuz | Self::Bf8Fnuz)
    }

    /// The bits of the largest finite value.
    #[inline]
    pub fn largest(self) -> u64 {
        let all = self.sign_bit() - 1;
        match self {
            _ if self.has_infinity() => all - (1 << self.fraction_bits()),
            Self::Fp8 => all - 1,
            _ => all,
        }
    }

    /// What stands for a magnitude past the largest: infinity, else NaN, else the largest.
    fn beyond(self, sign: u64) -> u64 {
        match self {
            Self::Fp8Fnuz | Self::Bf8Fnuz => self.sign_bit(),
            Self::Fp6 | Self::Bf6 | Self::Fp4 => sign | self.largest(),
            _ => sign | (self.largest() + 1),
        }
    }

    /// The value in the low bits of `bits`. A NaN keeps its payload, and stays signalling.
    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        if self == Self::F64 {
            return f64::from_bits(bits);
        }
        let (sign, magnitude) = (bits & self.sign_bit(), bits & (self.sign_bit() - 1));
        let (_, fraction_bits, bias) = self.fields();
        let widened = magnitude << (52 - fraction_bits);
        let value = if magnitude > self.largest() {
            0x7ff << 52 | widened
        } else if magnitude >> fraction_bits != 0 {
            widened + (((1023 - bias) as u64) << 52)
        } else if magnitude == 0 && sign != 0 && !self.has_negative_zero() {
            f64::NAN.to_bits()
        } else {
            (magnitude as f64 * power_of_two(1 - bias - fraction_bits as i32)).to_bits()
        };
        f64::from_bits(value | u64::from(sign != 0) << 63)
    }

    /// Rounds any value to this format. A NaN becomes quiet.
    pub fn encode(self, value: f64, rounding: Rounding) -> Rounded {
        if value.is_finite() {
            return self.round(Exact::of(value), rounding);
        }
        let mut bits = self.beyond(if value.is_sign_negative() { self.sign_bit() } else { 0 });
        if value.is_nan() && self.has_infinity() {
            let payload = value.to_bits() << 12 >> (64 - self.fraction_bits());
            bits |= payload | 1 << (self.fraction_bits() - 1);
        }
        Rounded { bits, raised: Exceptions::NONE }
    }

    pub fn round(self, value: Exact, rounding: Rounding) -> Rounded {
        let (_, fraction_bits, bias) = self.fields();
        let lowest = 1 - bias;
        let leading = if value.significand == 0 { lowest } else { value.leading_exponent() };
        let dropped = leading.max(lowest) - fraction_bits as i32 - value.exponent;
        let (kept, rest) = split(value.significand, dropped);
        let goes_up = match rounding {
            Rounding::Nearest => rest > 1 << 127 || (rest == 1 << 127 && kept & 1 != 0),
            Rounding::Up => rest != 0 && !value.negative,
            Rounding::Down => rest != 0 && value.negative,
            Rounding::TowardZero => false,
            Rounding::Stochastic(random) => rest.checked_add(u128::from(random) << 96).is_none(),
        };
        // The leading bit of `kept` adds one to the exponent field, and so does a carry out of it.
        let field = (leading.max(lowest) - lowest) as u128;
        let magnitude = (field << fraction_bits) + kept + u128::from(goes_up);
        let is_negative = value.negative && (magnitude != 0 || self.has_negative_zero());
        let sign = if is_negative { self.sign_bit() } else { 0 };
        if magnitude > self.largest().into() {
            return self.overflow(sign, rounding);
        }
        let raised = match rest {
            0 => Exceptions::NONE,
            _ if leading < lowest => Exceptions::INEXACT | Exceptions::UNDERFLOW,
            _ => Exceptions::INEXACT,
        };
        Rounded { bits: sign | magnitude as u64, raised }
    }

    fn overflow(self, sign: u64, rounding: Rounding) -> Rounded {
        let stays_finite = match rounding {
            Rounding::Nearest | Rounding::Stochastic(_) => false,
            Rounding::Up => sign != 0,
            Rounding::Down => sign == 0,
            Rounding::TowardZero => true,
        };
        let bits = if stays_finite { sign | self.largest() } else { self.beyond(sign) };
        Rounded { bits, raised: Exceptions::OVERFLOW | Exceptions::INEXACT }
    }
}

/// Drops the `count` low bits of `significand`, and returns them as a fraction of 2^128 too.
fn split(significand: u128, count: i32) -> (u128, u128) {
    match count {
        ..=0 => (significand.unbounded_shl(count.unsigned_abs()), 0),
        1..=128 => (significand.unbounded_shr(count as u32), significand << (128 - count)),
        _ => (0, significand.unbounded_shr(count as u32 - 128) | u128::from(significand != 0)),
    }
}
