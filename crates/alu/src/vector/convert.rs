//! Conversions between types.

use isa::Chip;

use super::float::{HALF, half, is_special};
use super::{Definition, split_type};
use crate::Mode;
use crate::float::{Format, Rounding};
use crate::lane::Lane;
use crate::simd::{Kernels, Output, SIGN, Shape, by_lane, float, simd};
use crate::types::Type;

/// The meaning of `v_cvt_` and then `name`, which ends in the result's type and the source's.
pub fn define(name: &str, chip: &Chip) -> Option<Definition> {
    if let Some(byte) = name.strip_prefix("f32_ubyte") {
        return Some(byte_to_float(byte.parse().ok()?));
    }
    let (rest, from) = split_type(name, chip)?;
    let (kind, to) = split_type(rest, chip).or_else(|| Some(("", Type::named(rest, chip)?)))?;
    let single = Definition::new(&[from], to);
    let pair = Definition::new(&[from; 2], Type::Unsigned(2 * to.bits() as u8)).with(code(to));
    let into_byte = Definition::new(&[from, Type::U32, Type::U32], Type::U32).lane(insert_byte);
    Some(match (kind, to) {
        ("", _) => plain(from, to),
        ("flr" | "floor", _) => single.lane(|x| truncate(x.float(0).floor(), x.rules.result)),
        ("rpi" | "nearest", _) => {
            single.lane(|x| truncate((x.float(0) + 0.5).floor(), x.rules.result))
        }
        ("off", _) => single.lane(|x| x.round(x.integer(0) as f64 / 16.0)),
        ("norm", _) => single.lane(|x| normalize(x.float(0), x.rules.result)),
        ("sr", _) => Definition::new(&[from, Type::U32], to)
            .lane(|x| narrow(x, x.result_format(), x.float(0), Rounding::Stochastic(x.word(1)))),
        ("pk", Type::Unsigned(8)) => into_byte,
        ("pkaccum", _) => into_byte.accumulating(),
        ("pk", Type::F32) => Definition::new(&[Type::U16], Type::U64).with(code(from)).lane(|x| {
            let format = element(x).format().unwrap_or(Format::Fp8);
            let widen = |byte| Format::F32.encode(format.decode(byte), Rounding::Nearest).bits;
            widen(x.bits[0]) | widen(x.bits[0] >> 8) << 32
        }),
        ("pk", _) => pair.lane(|x| pack(x, |source| convert_element(x, source, Rounding::Nearest))),
        ("pkrtz" | "pk_rtz", _) => {
            pair.lane(|x| pack(x, |source| convert_element(x, source, Rounding::TowardZero)))
        }
        ("pknorm" | "pk_norm", _) => {
            pair.lane(|x| pack(x, |source| normalize(x.float(source), element(x))))
        }
        _ => return None,
    })
}

/// The conversion of one value, as C's cast does it, except that floats saturate.
pub fn plain(from: Type, to: Type) -> Definition {
    let function = match (from, to) {
        (Type::Float(_), Type::Float(_)) => |x: &Lane| x.round(x.float(0)),
        (Type::Float(_), _) => |x: &Lane| truncate(x.float(0), x.rules.result),
        (_, Type::Float(_)) => |x: &Lane| x.round(x.integer(0) as f64),
        _ => |x: &Lane| x.integer(0) as u64,
    };
    Definition { kernels: kernels(from, to), ..Definition::new(&[from], to).lane(function) }
}

fn kernels(from: Type, to: Type) -> Option<Kernels> {
    const DOUBLE: u32 = Mode::HALF_AND_DOUBLE;
    const TWO_TO_31: u32 = 2_147_483_648f32.to_bits();
    Some(match (from, to) {
        (Type::I32, Type::F32) => float!(Mode::SINGLE, |a| Output::word(a.signed_to_float())),
        (Type::U32, Type::F32) => float!(Mode::SINGLE, |a| {
            let (high, low) = ((a >> 16).signed_to_float(), (a & 0xffff).signed_to_float());
            Output::word(high.float_fma(W::splat(65536f32.to_bits()), low))
        }),
        (Type::F32, Type::I32) => float!(Mode::SINGLE, |a| {
            Output::word(a.float_to_signed())
                .unless(a.magnitude().float_below(W::splat(TWO_TO_31)).not())
        }),
        (Type::F32, Type::U32) => float!(Mode::SINGLE, |a| {
            let is_large = W::splat(TWO_TO_31).float_at_most(a);
            let reduced = a.float_sub(is_large & TWO_TO_31).max_signed(W::splat(0));
            let fits = reduced.float_below(W::splat(TWO_TO_31));
            Output::word(reduced.float_to_signed() | is_large & SIGN).unless(fits.not())
        }),
        (Type::F32, Type::F64) => simd!(Shape::new([1, 0, 0], 2).in_usual(Mode::SINGLE), |x| {
            let (single, magnitude) = (x.low[0], x.low[0].magnitude());
            let is_zero = magnitude.equals(W::splat(0));
            let high = ((magnitude >> 3) + ((1023 - 127) << 20)) & is_zero.not() | single & SIGN;
            Output::pair([single << 29, high]).unless(is_special(single))
        }),
        (Type::I32, Type::F64) => by_lane!(DOUBLE, |a: i32| -> f64 { (a.into(), true) }),
        (Type::U32, Type::F64) => by_lane!(DOUBLE, |a: u32| -> f64 { (a.into(), true) }),
        (Type::F64, Type::I32) => by_lane!(DOUBLE, |a: f64| -> i32 { (a as i32, true) }),
        (Type::F64, Type::F32) => {
            by_lane!(DOUBLE | Mode::SINGLE, |a: f64| -> f32 { (a as f32, !a.is_nan()) })
        }
        (Type::F16, Type::F32) => float!(HALF, |a| Output::number(a.half_to_float())),
        (Type::F32, Type::F16) => float!(HALF | Mode::SINGLE, |a| half(a)),
        _ => return None,
    })
}

fn byte_to_float(byte: u32) -> Definition {
    Definition::new(&[Type::U32], Type::F32)
        .with(8 * byte)
        .lane(|x| x.round(((x.bits[0] >> x.rules.parameter) as u8).into()))
        .simd(match byte {
            0 => float!(Mode::SINGLE, |a| Output::word((a & 0xff).signed_to_float())),
            1 => float!(Mode::SINGLE, |a| Output::word((a >> 8 & 0xff).signed_to_float())),
            2 => float!(Mode::SINGLE, |a| Output::word((a >> 16 & 0xff).signed_to_float())),
            _ => float!(Mode::SINGLE, |a| Output::word((a >> 24).signed_to_float())),
        })
}

/// The types of the elements of packed conversions. The parameter is an index into them.
const ELEMENTS: [Type; 8] = [
    Type::I16,
    Type::U16,
    Type::F16,
    Type::Float(Format::Bf16),
    Type::Float(Format::Fp8),
    Type::Float(Format::Bf8),
    Type::Float(Format::Fp8Fnuz),
    Type::Float(Format::Bf8Fnuz),
];

fn code(element: Type) -> u32 {
    ELEMENTS.iter().position(|&known| known == element).unwrap_or(0) as u32
}

fn element(x: &Lane) -> Type {
    ELEMENTS[x.rules.parameter as usize]
}

/// Puts the conversions of the first two sources side by side.
fn pack(x: &Lane, convert: impl Fn(usize) -> u64) -> u64 {
    let width = element(x).bits();
    convert(0) & ((1 << width) - 1) | convert(1) << width
}

fn convert_element(x: &Lane, source: usize, rounding: Rounding) -> u64 {
    match (x.rules.sources[source], element(x)) {
        (_, Type::Float(format)) => narrow(x, format, x.float(source), rounding),
        (Type::Float(_), integer) => truncate(x.float(source), integer),
        (_, integer) => integer.saturate(x.integer(source)) as u64,
    }
}

fn narrow(x: &Lane, format: Format, value: f64, rounding: Rounding) -> u64 {
    x.round_to(format, saturate_if_asked(x.mode, format, value), rounding)
}

/// MODE can ask that 8-bit floats saturate, even from infinity.
pub fn saturate_if_asked(mode: Mode, format: Format, value: f64) -> f64 {
    let largest = format.decode(format.largest());
    let saturates = format.bits() == 8 && mode.has(Mode::SATURATE_HALVES);
    if saturates { value.clamp(-largest, largest) } else { value }
}

/// A float as an integer: truncated and saturated, and zero for a NaN.
fn truncate(value: f64, integer: Type) -> u64 {
    integer.saturate((value as i64).into()) as u64
}

/// Maps the range from -1 or 0 to 1 onto the range of an integer type.
fn normalize(value: f64, integer: Type) -> u64 {
    let largest = integer.saturate(i128::MAX) as f64;
    truncate((value.clamp(-1.0, 1.0) * largest).round_ties_even(), integer)
}

fn insert_byte(x: &Lane) -> u64 {
    let offset = 8 * (x.bits[1] & 3);
    x.bits[2] & !(0xff << offset)
        | truncate(x.float(0).round_ties_even(), Type::Unsigned(8)) << offset
}
