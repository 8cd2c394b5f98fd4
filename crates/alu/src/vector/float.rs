//! Floating-point arithmetic, for `f16`, `f32` and `f64` alike.

use std::f64::consts::TAU;

use super::{Definition, powers, two_over_pi};
use crate::float::{Exact, Format, Rounding, power_of_two};
use crate::lane::Lane;
use crate::simd::{
    CEILING, FLOOR, NEAREST, Output, SIGN, Shape, TRUNCATE, Words, by_lane, float, simd, word,
};
use crate::types::Type;
use crate::{Exceptions, Mode};

pub const HALF: u32 = Mode::HALF_AND_DOUBLE | Mode::SATURATE_HALVES;
const SINGLE: u32 = Mode::SINGLE;
const DOUBLE: u32 = Mode::HALF_AND_DOUBLE;

const fn doubles(count: usize) -> Shape {
    Shape::new([2, 2, 2 * (count - 2)], 2).in_usual(DOUBLE)
}

pub fn define(stem: &str, operand: Type) -> Option<Definition> {
    arithmetic(stem, operand)
        .or_else(|| parts(stem, operand))
        .or_else(|| approximation(stem, operand))
        .or_else(|| graphics(stem, operand))
}

fn arithmetic(stem: &str, operand: Type) -> Option<Definition> {
    let [binary, ternary] = [2, 3].map(|count| Definition::uniform(count, operand));
    Some(match stem {
        "add" => binary
            .lane(|x| x.fused(x.float(0), 1.0, x.float(1)))
            .simd_for(Type::F32, float!(SINGLE, |a, b| Output::number(a.float_add(b))))
            .simd_for(
                Type::F16,
                float!(HALF, |a, b| half(a.half_to_float().float_add(b.half_to_float()))),
            )
            .simd_for(
                Type::F64,
                simd!(doubles(2), |x| double(x.pair(0), splat_double(1.0), x.pair(1))),
            ),
        "sub" => binary
            .lane(|x| x.fused(x.float(0), 1.0, negated(x.float(1))))
            .simd_for(Type::F32, float!(SINGLE, |a, b| Output::number(a.float_sub(b))))
            .simd_for(
                Type::F16,
                float!(HALF, |a, b| half(a.half_to_float().float_sub(b.half_to_float()))),
            ),
        "mul" => binary
            .lane(|x| x.product(x.float(0), x.float(1)))
            .simd_for(Type::F32, float!(SINGLE, |a, b| Output::number(a.float_mul(b))))
            .simd_for(
                Type::F16,
                float!(HALF, |a, b| half(a.half_to_float().float_mul(b.half_to_float()))),
            )
            .simd_for(
                Type::F64,
                simd!(doubles(2), |x| double(x.pair(0), x.pair(1), splat_double(-0.0))),
            ),
        "fma_legacy" | "fma_dx9_zero" if operand == Type::F32 => ternary.flushing().lane(|x| {
            let [a, b] = zero_wins(x);
            x.fused(a, b, x.float(2))
        }),
        "fma" | "fmaak" | "fmamk" | "fma_legacy" => ternary
            .lane(|x| x.fused(x.float(0), x.float(1), x.float(2)))
            .simd_for(Type::F32, float!(SINGLE, |a, b, c| Output::number(a.float_fma(b, c))))
            .simd_for(Type::F16, float!(HALF, |a, b, c| fused_halves(a, b, c)))
            .simd_for(Type::F64, simd!(doubles(3), |x| double(x.pair(0), x.pair(1), x.pair(2)))),
        "mad_legacy" if operand == Type::F32 => {
            ternary.flushing().lane(|x| unfused(x, zero_wins(x)))
        }
        "mad" | "madak" | "madmk" | "mad_legacy" => {
            ternary.flushing().lane(|x| unfused(x, x.floats())).simd_for(
                Type::F32,
                float!(SINGLE, |a, b, c| {
                    let (product, sum) = (a.float_mul(b), a.float_mul(b).float_add(c));
                    let sources = is_denormal(a) | is_denormal(b) | is_denormal(c);
                    Output::number(sum).unless(sources | is_denormal(product) | is_denormal(sum))
                }),
            )
        }
        "mul_legacy" | "mul_dx9_zero" => binary.lane(|x| {
            let [a, b] = zero_wins(x);
            x.product(a, b)
        }),
        "subrev" => arithmetic("sub", operand)?.swapped(),
        "fmac" => arithmetic("fma", operand)?.accumulating(),
        "mac" => arithmetic("mad", operand)?.accumulating(),
        "mac_legacy" => arithmetic("mad_legacy", operand)?.accumulating(),
        "fmac_legacy" | "fmac_dx9_zero" => arithmetic("fma_legacy", operand)?.accumulating(),
        _ => return None,
    })
}

/// Taking a float apart, and putting one together.
fn parts(stem: &str, operand: Type) -> Option<Definition> {
    let unary = Definition::uniform(1, operand);
    let exponent = if operand == Type::F16 { Type::I16 } else { Type::I32 };
    Some(match stem {
        "floor" => unary
            .lane(|x| x.map(f64::floor))
            .simd_for(Type::F32, float!(SINGLE, |a| Output::number(a.round::<FLOOR>())))
            .simd_for(Type::F64, by_lane!(DOUBLE, |a: f64| -> f64 { number(a.floor()) })),
        "ceil" => unary
            .lane(|x| x.map(f64::ceil))
            .simd_for(Type::F32, float!(SINGLE, |a| Output::number(a.round::<CEILING>()))),
        "trunc" => unary
            .lane(|x| x.map(f64::trunc))
            .simd_for(Type::F32, float!(SINGLE, |a| Output::number(a.round::<TRUNCATE>())))
            .simd_for(Type::F64, by_lane!(DOUBLE, |a: f64| -> f64 { number(a.trunc()) })),
        "rndne" => unary
            .lane(|x| x.map(f64::round_ties_even))
            .simd_for(Type::F32, float!(SINGLE, |a| Output::number(a.round::<NEAREST>())))
            .simd_for(Type::F64, by_lane!(DOUBLE, |a: f64| -> f64 { number(a.round_ties_even()) })),
        "fract" => unary.lane(fraction).simd_for(
            Type::F32,
            float!(SINGLE, |a| {
                let fraction = a.float_sub(a.round::<FLOOR>());
                let below_one = fraction.min_unsigned(W::splat(1f32.to_bits() - 1));
                Output::word(below_one).unless(fraction.unordered(fraction))
            }),
        ),
        "frexp_mant" => {
            unary.lane(|x| scale(x, x.float(0), -binary_exponent(x.float(0)))).simd_for(
                Type::F32,
                float!(SINGLE, |a| {
                    let mantissa = a & !f32::INFINITY.to_bits() | 0.5f32.to_bits();
                    Output::word(is_zero(a).select(a, mantissa)).unless(is_special(a))
                }),
            )
        }
        "frexp_exp_i16" | "frexp_exp_i32" => Definition::new(&[operand], exponent)
            .lane(|x| binary_exponent(x.float(0)) as u64)
            .simd_for(
                Type::F32,
                float!(SINGLE, |a| {
                    Output::word(((a.magnitude() >> 23) - 126) & is_zero(a).not())
                        .unless(is_special(a))
                }),
            ),
        "ldexp" => Definition::new(&[operand, exponent], operand)
            .lane(|x| scale(x, x.float(0), x.integer(1) as i32))
            .simd_for(
                Type::F32,
                float!(SINGLE, |a, b| {
                    let field = b + 127;
                    Output::number(a.float_mul(field << 23))
                        .unless(W::splat(253).below_unsigned(field - 1))
                }),
            ),
        "pack_b32" => pack_halves(),
        "trig_preop" => Definition::new(&[operand, Type::U32], operand).lane(two_over_pi::segment),
        _ => return None,
    })
}

/// The functions that the hardware approximates to within one unit in the last place. Here they
/// are computed in double precision and rounded.
fn approximation(stem: &str, operand: Type) -> Option<Definition> {
    let unary = Definition::uniform(1, operand);
    let flushing = Definition { flushes: operand == Type::F32, ..unary };
    Some(match stem {
        "rcp" | "rcp_iflag" => flushing
            .lane(if stem == "rcp" { |x| x.map(f64::recip) } else { integer_reciprocal })
            .simd_for(
                Type::F32,
                float!(SINGLE, |a| {
                    let reciprocal = W::splat(1f32.to_bits()).float_div(a);
                    Output::number(reciprocal).unless(is_denormal(a) | is_denormal(reciprocal))
                }),
            )
            .simd_for(Type::F64, by_lane!(DOUBLE, |a: f64| -> f64 { number(a.recip()) })),
        "sqrt" => flushing.lane(|x| x.map(f64::sqrt)).simd_for(
            Type::F32,
            float!(SINGLE, |a| Output::number(a.float_sqrt()).unless(is_denormal(a))),
        ),
        "rsq" => flushing
            .lane(|x| x.map(|value| value.sqrt().recip()))
            .simd_for(
                Type::F32,
                by_lane!(SINGLE, |a: f32| -> f32 {
                    (f64::from(a).sqrt().recip() as f32, a >= f32::MIN_POSITIVE)
                }),
            )
            .simd_for(Type::F64, by_lane!(DOUBLE, |a: f64| -> f64 { number(a.sqrt().recip()) })),
        "exp" | "exp_legacy" => flushing
            .lane(|x| x.map(f64::exp2))
            .simd_for(Type::F32, by_lane!(SINGLE, |a: f32| -> f32 { powers::exp2(a) })),
        "log" | "log_legacy" => flushing
            .lane(|x| x.map(f64::log2))
            .simd_for(Type::F32, by_lane!(SINGLE, |a: f32| -> f32 { powers::log2(a) })),
        "sin" => unary.lane(|x| x.map(sine_of_turns)),
        "cos" => unary.lane(|x| x.map(|turns| sine_of_turns(0.25 - (turns - turns.round()).abs()))),
        _ => return None,
    })
}

fn graphics(stem: &str, operand: Type) -> Option<Definition> {
    let ternary = Definition::uniform(3, operand);
    let cube = |part| ternary.flushing().lane(cube_face).with(part);
    Some(match stem {
        "cubeid" => cube(0),
        "cubesc" => cube(1),
        "cubetc" => cube(2),
        "cubema" => cube(3),
        "mullit" => ternary.lane(|x| {
            let [a, b] = zero_wins(x);
            let lowest = f32::MIN.into();
            if x.float(1) > lowest && x.float(2) > 0.0 { x.product(a, b) } else { x.round(lowest) }
        }),
        _ => return None,
    })
}

/// The low halves of two sources, side by side.
pub fn pack_halves() -> Definition {
    Definition::new(&[Type::F16; 2], Type::U32).simd(word!(|a, b| a & 0xffff | b << 16))
}

/// The `clamp` modifier: limits a result to the range from zero to one.
pub fn clamp(operand: Type) -> Definition {
    Definition::uniform(1, operand)
        .lane(|x| match x.result_format().decode(x.bits[0]) {
            value if value > 0.0 => x.round(value.min(1.0)),
            value if value.is_nan() && !x.rules.is_gfx12 && !x.mode.has(Mode::DX10_CLAMP) => {
                x.bits[0]
            }
            _ => 0,
        })
        .simd_for(
            Type::F32,
            float!(SINGLE, |a| {
                let clamped = a.max_signed(W::splat(0)).min_signed(W::splat(1f32.to_bits()));
                Output::word(clamped).unless(a.unordered(a))
            }),
        )
}

/// The output modifier: multiplies a result by `2^power`. Before gfx12 the hardware ignores it in
/// IEEE mode, and while denormal results are kept.
pub fn output_scale(operand: Type, power: i32) -> Definition {
    Definition::uniform(1, operand).flushing().with(power as u32).lane(|x| {
        let format = x.result_format();
        if !x.rules.is_gfx12 && (x.mode.has(Mode::IEEE) || x.mode.keeps_denormal_results(format)) {
            return x.bits[0];
        }
        let scaled = scale(x, format.decode(x.bits[0]), x.rules.parameter as i32);
        if scaled == format.sign_bit() { 0 } else { scaled }
    })
}

/// An `f16` result from its value as an `f32`. For a sum or a product, rounding twice is harmless.
#[inline(always)]
pub fn half<W: Words>(value: W) -> Output<W> {
    Output::word(value.float_to_half()).unless(value.unordered(value))
}

/// The product of two halves is exact as an `f32`. The sum is rounded to odd, which makes rounding
/// it again harmless.
#[inline(always)]
fn fused_halves<W: Words>(a: W, b: W, c: W) -> Output<W> {
    let (product, addend) = (a.half_to_float().float_mul(b.half_to_float()), c.half_to_float());
    let sum = product.float_add(addend);
    let from_addend = sum.float_sub(product);
    let error =
        product.float_sub(sum.float_sub(from_addend)).float_add(addend.float_sub(from_addend));
    let is_inexact = W::splat(0).float_below(error.magnitude());
    let truncated = sum + (error ^ sum).sign();
    half(is_inexact.select(truncated | 1, sum))
}

#[inline(always)]
pub fn splat_double<W: Words>(value: f64) -> [W; 2] {
    [W::splat(value.to_bits() as u32), W::splat((value.to_bits() >> 32) as u32)]
}

/// Whether a double's high word is that of a quiet NaN, the only kind that arithmetic gives.
#[inline(always)]
pub fn is_quiet_double<W: Words>(high: W) -> W {
    W::splat(0x7ff0_0000).below_signed(high.magnitude())
}

#[inline(always)]
fn double<W: Words>(a: [W; 2], b: [W; 2], c: [W; 2]) -> Output<W> {
    let result = W::double_fma(a, b, c);
    Output::pair(result).unless(is_quiet_double(result[1]))
}

/// A lane's result, which is right unless it is a NaN.
#[inline(always)]
fn number(value: f64) -> (f64, bool) {
    (value, !value.is_nan())
}

#[inline(always)]
fn is_zero<W: Words>(float: W) -> W {
    float.magnitude().equals(W::splat(0))
}

#[inline(always)]
fn is_denormal<W: Words>(float: W) -> W {
    ((float & !SIGN) - 1).below_unsigned(W::splat(f32::MIN_POSITIVE.to_bits() - 1))
}

/// The lanes with an `f32` that is denormal, infinite or a NaN.
#[inline(always)]
pub fn is_special<W: Words>(float: W) -> W {
    is_denormal(float) | W::splat(f32::MAX.to_bits()).below_signed(float.magnitude())
}

fn negated(value: f64) -> f64 {
    if value.is_nan() { value } else { -value }
}

/// The factors of a legacy product, in which zero times anything is zero.
fn zero_wins(x: &Lane) -> [f64; 2] {
    let factors: [f64; 2] = x.floats();
    if factors.contains(&0.0) { [0.0; 2] } else { factors }
}

fn unfused(x: &Lane, [a, b]: [f64; 2]) -> u64 {
    x.fused(x.result_format().decode(x.product(a, b)), 1.0, x.float(2))
}

/// `value * 2^power`, in the result's format.
pub fn scale(x: &Lane, value: f64, power: i32) -> u64 {
    let scaled = value * power_of_two(power.clamp(-1022, 1023));
    if scaled.is_normal() && scaled.abs() != f64::MIN_POSITIVE && power.unsigned_abs() <= 1022 {
        return x.round(scaled);
    }
    if value.is_finite() { x.round_exact(Exact::of(value).scaled(power)) } else { x.round(value) }
}

/// The exponent that C's `frexp` gives.
fn binary_exponent(value: f64) -> i32 {
    if value.is_finite() && value != 0.0 { Exact::of(value).leading_exponent() + 1 } else { 0 }
}

/// The fraction of a tiny negative number would round to one; the hardware keeps it below.
fn fraction(x: &Lane) -> u64 {
    let (value, format) = (x.float(0), x.result_format());
    let bits = x.fused(value, 1.0, -value.floor());
    if bits == format.encode(1.0, Rounding::Nearest).bits { bits - 1 } else { bits }
}

/// The reciprocal inside an integer division, which raises that exception and no other.
fn integer_reciprocal(x: &Lane) -> u64 {
    let flushed =
        |bits: u64| if Format::F32.is_denormal(bits) { bits & u64::from(SIGN) } else { bits };
    let divisor = Format::F32.decode(flushed(x.bits[0]));
    if divisor == 0.0 {
        x.raise(Exceptions::INTEGER_DIVIDE_BY_ZERO);
    }
    let reciprocal = if divisor.is_nan() { divisor } else { divisor.recip() };
    flushed(Format::F32.encode(reciprocal, x.rounding()).bits)
}

/// The sine of a number of whole turns. It is exact at every quarter turn.
fn sine_of_turns(turns: f64) -> f64 {
    if turns == 0.0 {
        return turns;
    }
    let within = turns - turns.round();
    let folded = if within.abs() > 0.25 { 0.5f64.copysign(within) - within } else { within };
    (folded * TAU).sin()
}

/// For a direction: the face of a cube map, the two coordinates on it, and twice the major axis.
fn cube_face(lane: &Lane) -> u64 {
    let [x, y, z] = lane.floats();
    let parts = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, z] } else { [4.0, x, -y, z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, y] } else { [2.0, x, z, y] }
    } else if x < 0.0 {
        [1.0, z, -y, x]
    } else {
        [0.0, -z, -y, x]
    };
    let part = lane.rules.parameter as usize;
    scale(lane, parts[part], (part == 3).into())
}
