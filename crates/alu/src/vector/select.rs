//! Minima, maxima and medians.

use super::Definition;
use crate::Mode;
use crate::float::is_signalling;
use crate::lane::Lane;
use crate::simd::{Kernels, Output, Words, float, word};
use crate::types::Type;

/// The parameter's bits: which of the two steps take the larger value, and whether any NaN wins.
const FIRST_IS_MAX: u32 = 1;
const SECOND_IS_MAX: u32 = 2;
const NAN_WINS: u32 = 4;

pub fn define(stem: &str, operand: Type) -> Option<Definition> {
    let stem = stem.strip_suffix("_num").unwrap_or(stem);
    let nan_rule = if stem.contains("imum") { NAN_WINS } else { 0 };
    let stem = stem.replace("imum", "");
    let (count, steps) = match stem.as_str() {
        "min" => (2, 0),
        "max" => (2, FIRST_IS_MAX),
        "min3" | "med3" => (3, 0),
        "max3" => (3, FIRST_IS_MAX | SECOND_IS_MAX),
        "minmax" => (3, SECOND_IS_MAX),
        "maxmin" => (3, FIRST_IS_MAX),
        _ => return None,
    };
    let definition = Definition::uniform(count, operand).with(steps | nan_rule).extending();
    let function = match (operand, stem.as_str()) {
        (Type::Float(_), "med3") => float_median,
        (Type::Float(_), _) => float_extreme,
        (_, "med3") => integer_median,
        _ => integer_extreme,
    };
    Some(Definition { kernels: kernels(&stem, operand), ..definition.lane(function) })
}

fn kernels(stem: &str, operand: Type) -> Option<Kernels> {
    Some(match (stem, operand) {
        ("min", Type::Signed(_)) => word!(|a, b| a.min_signed(b)),
        ("max", Type::Signed(_)) => word!(|a, b| a.max_signed(b)),
        ("min", Type::Unsigned(_)) => word!(|a, b| a.min_unsigned(b)),
        ("max", Type::Unsigned(_)) => word!(|a, b| a.max_unsigned(b)),
        ("med3", Type::Signed(_)) => word!(|a, b, c| median(a, b, c)),
        ("min3", Type::Signed(_)) => word!(|a, b, c| a.min_signed(b).min_signed(c)),
        ("max3", Type::Signed(_)) => word!(|a, b, c| a.max_signed(b).max_signed(c)),
        ("min3", Type::Unsigned(_)) => word!(|a, b, c| a.min_unsigned(b).min_unsigned(c)),
        ("max3", Type::Unsigned(_)) => word!(|a, b, c| a.max_unsigned(b).max_unsigned(c)),
        ("min3", Type::F32) => float!(Mode::SINGLE, |a, b, c| {
            let least = ordinal(a).min_signed(ordinal(b)).min_signed(ordinal(c));
            Output::word(ordinal(least)).unless(a.unordered(b) | c.unordered(c))
        }),
        ("med3", Type::F32) => float!(Mode::SINGLE, |a, b, c| {
            let middle = median(ordinal(a), ordinal(b), ordinal(c));
            Output::word(ordinal(middle)).unless(a.unordered(b) | c.unordered(c))
        }),
        ("min", Type::F32) => float!(Mode::SINGLE, |a, b| {
            Output::word(ordinal(ordinal(a).min_signed(ordinal(b)))).unless(a.unordered(b))
        }),
        ("max", Type::F32) => float!(Mode::SINGLE, |a, b| {
            Output::word(ordinal(ordinal(a).max_signed(ordinal(b)))).unless(a.unordered(b))
        }),
        ("max3", Type::F32) => float!(Mode::SINGLE, |a, b, c| {
            let largest = ordinal(a).max_signed(ordinal(b)).max_signed(ordinal(c));
            Output::word(ordinal(largest)).unless(a.unordered(b) | c.unordered(c))
        }),
        _ => return None,
    })
}

#[inline(always)]
fn median<W: Words>(a: W, b: W, c: W) -> W {
    a.min_signed(b).max_signed(a.max_signed(b).min_signed(c))
}

/// Maps floats to integers in the same order, with -0 below +0, and back.
#[inline(always)]
fn ordinal<W: Words>(float: W) -> W {
    float ^ float.sign().magnitude()
}

fn has_third(x: &Lane) -> bool {
    x.rules.sources[2] != Type::Absent
}

fn integer_extreme(x: &Lane) -> u64 {
    let pick = |a: i128, b, step| if x.rules.parameter & step != 0 { a.max(b) } else { a.min(b) };
    let first = pick(x.integer(0), x.integer(1), FIRST_IS_MAX);
    (if has_third(x) { pick(first, x.integer(2), SECOND_IS_MAX) } else { first }) as u64
}

fn integer_median(x: &Lane) -> u64 {
    let mut values = [0, 1, 2].map(|source| x.integer(source));
    values.sort_unstable();
    values[1] as u64
}

fn float_extreme(x: &Lane) -> u64 {
    let first = pick(x, x.float(0), x.float(1), x.rules.parameter & FIRST_IS_MAX != 0);
    if !has_third(x) {
        return x.round(first);
    }
    // Rounding makes a signalling NaN quiet, as the first step does.
    let first = x.result_format().decode(x.round(first));
    x.round(pick(x, first, x.float(2), x.rules.parameter & SECOND_IS_MAX != 0))
}

fn float_median(x: &Lane) -> u64 {
    let mut values: [f64; 3] = x.floats();
    if values.iter().any(|value| value.is_nan()) {
        return float_extreme(x);
    }
    values.sort_unstable_by(f64::total_cmp);
    x.round(values[1])
}

fn pick(x: &Lane, a: f64, b: f64, is_max: bool) -> f64 {
    let nan_wins = x.rules.parameter & NAN_WINS != 0;
    let signalling_wins = nan_wins || (!x.rules.is_gfx12 && x.mode.has(Mode::IEEE));
    match (a.is_nan(), b.is_nan()) {
        (false, false) => {
            if a.total_cmp(&b).is_gt() == is_max {
                a
            } else {
                b
            }
        }
        _ if signalling_wins && is_signalling(a) => a,
        _ if signalling_wins && is_signalling(b) => b,
        (true, true) => a,
        (a_is_nan, _) => {
            if a_is_nan == nan_wins {
                a
            } else {
                b
            }
        }
    }
}
