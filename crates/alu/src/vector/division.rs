//! The three instructions around the Newton iteration that divides floats.
//!
//! `v_div_scale` moves operands away from the ends of the range, `v_div_fmas` undoes that in the
//! last step, and `v_div_fixup` deals with zeros, infinities and NaNs.

use super::Definition;
use super::float::scale;
use crate::float::{DEFAULT_NAN, Exact, Format, power_of_two};
use crate::lane::Lane;
use crate::simd::{Output, SIGN, Shape, Words, float, simd};
use crate::types::Type;
use crate::{Exceptions, Mode};

pub fn define(stem: &str, operand: Type) -> Option<Definition> {
    const STEP: Shape = Shape::words(3).in_usual(Mode::SINGLE);
    let ternary = Definition::uniform(3, operand);
    Some(match stem {
        "div_scale" => ternary.lane(scale_operand).simd_for(
            Type::F32,
            simd!(STEP.giving_flag(), |x| {
                let is_extreme = is_extreme(x.low[1]) | is_extreme(x.low[2]);
                Output::number(x.low[0]).unless(is_extreme)
            }),
        ),
        "div_fmas" => ternary.lane(last_step).simd_for(
            Type::F32,
            simd!(STEP.taking_flag(), |x| {
                Output::number(x.low[0].float_fma(x.low[1], x.low[2])).unless(x.flag)
            }),
        ),
        "div_fixup" | "div_fixup_legacy" => ternary.lane(fix_up).simd_for(
            Type::F32,
            float!(Mode::SINGLE, |quotient, denominator, numerator| {
                Output::number(quotient.magnitude() | (denominator ^ numerator) & SIGN)
                    .unless(is_extreme(denominator) | is_extreme(numerator))
            }),
        ),
        _ => return None,
    })
}

/// The lanes with an `f32` outside 2^-47 to 2^48. No two within that range need scaling.
#[inline(always)]
fn is_extreme<W: Words>(float: W) -> W {
    W::splat(94).below_unsigned((float.magnitude() >> 23) - 80)
}

/// The power of two by which operands are scaled.
fn step(format: Format) -> i32 {
    if format == Format::F64 { 128 } else { 64 }
}

/// Scales the first source, which is the denominator or the numerator that follow it. The flag says
/// that only one of the two is scaled, and so the quotient is too.
fn scale_operand(x: &Lane) -> u64 {
    let [operand, denominator, numerator] = x.floats();
    let format = x.result_format();
    let (step, lowest) = (step(format), 1 - format.bias());
    let (far_apart, tiny) = if format == Format::F64 { (768, 53) } else { (96, 23) };
    let field = |source| format.exponent_field(x.bits[source]);
    let reciprocal_is_denormal = denominator.abs() > power_of_two(-lowest) || denominator.is_nan();
    let quotient_is_denormal = field(2) - field(1) <= lowest;
    let (power, only) = match () {
        _ if field(2) - field(1) >= far_apart => (step, Some(denominator)),
        _ if field(1) == 0 => (step, None),
        _ if reciprocal_is_denormal => (-step, quotient_is_denormal.then_some(denominator)),
        _ if quotient_is_denormal => (step, Some(numerator)),
        _ if field(2) <= tiny => (step, None),
        _ => (0, None),
    };
    x.flag.set(only.is_some());
    if denominator == 0.0 || numerator == 0.0 {
        return x.round(DEFAULT_NAN);
    }
    scale(x, operand, if only.is_none_or(|only| only == operand) { power } else { 0 })
}

/// A fused multiply-add that, under the flag, moves the quotient back toward the end of the range
/// that it came from.
fn last_step(x: &Lane) -> u64 {
    let [a, b, quotient] = x.floats();
    let step = if x.flag.get() { step(x.result_format()) } else { 0 };
    x.fused_and_scaled(a, b, quotient, if quotient.abs() >= 2.0 { step } else { -step })
}

fn fix_up(x: &Lane) -> u64 {
    let format = x.result_format();
    let (quotient, denominator, numerator) = (format.decode(x.bits[0]), x.float(1), x.float(2));
    let is_ordinary = |value: f64| value.is_finite() && value != 0.0;
    if !is_ordinary(denominator) || !is_ordinary(numerator) {
        if denominator == 0.0 && is_ordinary(numerator) {
            x.raise(Exceptions::DIVIDE_BY_ZERO);
        }
        return x.round(x.checked(&[numerator, denominator], numerator / denominator));
    }
    let negative = denominator.is_sign_negative() != numerator.is_sign_negative();
    let out_of_range = |exponent| x.round_exact(Exact { negative, significand: 1, exponent });
    let distance = format.exponent_field(x.bits[2]) - format.exponent_field(x.bits[1]);
    if distance < -format.bias() - format.fraction_bits() as i32 {
        out_of_range(-5000)
    } else if !quotient.is_finite() {
        out_of_range(5000)
    } else {
        x.round(if negative { -quotient.abs() } else { quotient.abs() })
    }
}
