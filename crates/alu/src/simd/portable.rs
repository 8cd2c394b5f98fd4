//! [`Words`] for any processor: one lane at a time.

use super::{CEILING, FLOOR, NEAREST, Words, methods, operators};
use crate::float::{Format, Rounding};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Portable(u32);

fn float(word: u32) -> f32 {
    f32::from_bits(word)
}

fn mask(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

operators!(Portable, |a, b| {
    Add::add => a.wrapping_add(b),
    Sub::sub => a.wrapping_sub(b),
    Mul::mul => a.wrapping_mul(b),
    BitAnd::bitand => a & b,
    BitOr::bitor => a | b,
    BitXor::bitxor => a ^ b,
    Shl::shl => a.unbounded_shl(b),
    Shr::shr => a.unbounded_shr(b),
});

impl Words for Portable {
    const LANES: usize = 1;

    fn splat(word: u32) -> Self {
        Self(word)
    }

    fn from_bits(bits: u64, vector: usize) -> Self {
        Self(mask(bits >> vector & 1 != 0))
    }

    fn to_bits(self) -> u32 {
        self.0 >> 31
    }

    methods! {
        select(mask, set, clear) => if mask != 0 { set } else { clear },
        mul_high(a, b) => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        shr_signed(a, count) => (a as i32).unbounded_shr(count) as u32,
        min_signed(a, b) => (a as i32).min(b as i32) as u32,
        max_signed(a, b) => (a as i32).max(b as i32) as u32,
        min_unsigned(a, b) => a.min(b),
        max_unsigned(a, b) => a.max(b),
        equals(a, b) => mask(a == b),
        below_signed(a, b) => mask((a as i32) < b as i32),
        float_add(a, b) => (float(a) + float(b)).to_bits(),
        float_sub(a, b) => (float(a) - float(b)).to_bits(),
        float_mul(a, b) => (float(a) * float(b)).to_bits(),
        float_div(a, b) => (float(a) / float(b)).to_bits(),
        float_fma(a, b, c) => float(a).mul_add(float(b), float(c)).to_bits(),
        float_sqrt(a) => float(a).sqrt().to_bits(),
        float_below(a, b) => mask(float(a) < float(b)),
        float_at_most(a, b) => mask(float(a) <= float(b)),
        float_equals(a, b) => mask(float(a) == float(b)),
        unordered(a, b) => mask(float(a).is_nan() || float(b).is_nan()),
        signed_to_float(a) => (a as i32 as f32).to_bits(),
        float_to_signed(a) => float(a) as i32 as u32,
        half_to_float(a) => (Format::F16.decode(a.into()) as f32).to_bits(),
        float_to_half(a) => Format::F16.encode(float(a).into(), Rounding::Nearest).bits as u32,
    }

    fn round<const DIRECTION: i32>(self) -> Self {
        let round = match DIRECTION {
            NEAREST => f32::round_ties_even,
            FLOOR => f32::floor,
            CEILING => f32::ceil,
            _ => f32::trunc,
        };
        Self(round(float(self.0)).to_bits())
    }

    fn double_fma(a: [Self; 2], b: [Self; 2], c: [Self; 2]) -> [Self; 2] {
        let join =
            |[low, high]: [Self; 2]| f64::from_bits(u64::from(high.0) << 32 | u64::from(low.0));
        let bits = join(a).mul_add(join(b), join(c)).to_bits();
        [Self(bits as u32), Self((bits >> 32) as u32)]
    }
}
