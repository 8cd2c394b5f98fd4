//! Comparisons. Swapping the operands and negating the answer turn each into one of a few.

use std::cmp::Ordering;

use isa::Chip;

use super::float::{is_quiet_double, is_special, splat_double};
use super::{Definition, split_type};
use crate::Mode;
use crate::float::is_signalling;
use crate::lane::Lane;
use crate::simd::{Kernels, Output, Shape, Words, simd};
use crate::types::Type;

/// A relation is the set of outcomes in which it holds. None holds for a NaN.
const LESS: u32 = 1;
const EQUAL: u32 = 2;
const GREATER: u32 = 4;
const AT_MOST: u32 = LESS | EQUAL;
const ORDERED: u32 = AT_MOST | GREATER;

const WORDS: Shape = Shape::new([1, 1, 0], 0).giving_flag();

pub fn define(name: &str, chip: &Chip) -> Option<Definition> {
    let (predicate, operand) = split_type(name, chip)?;
    if predicate == "class" {
        let classes = if operand.bits() == 16 { Type::U16 } else { Type::U32 };
        let kernels = simd!(WORDS, |x| single_has_class(x.low[0], x.low[1]));
        return Some(
            Definition::new(&[operand, classes], Type::Mask)
                .lane(has_class)
                .simd_for(Type::F32, kernels),
        );
    }
    let is_float = operand.format().is_some();
    let test = |relation| {
        let function = if is_float { compare_floats } else { compare_integers };
        let definition = Definition::new(&[operand; 2], Type::Mask).lane(function).with(relation);
        Definition { kernels: kernels(relation, operand), extends: !is_float, ..definition }
    };
    Some(match predicate {
        "f" => test(0),
        "t" | "tru" => test(0).inverted(),
        "eq" => test(EQUAL),
        "ne" | "neq" => test(EQUAL).inverted(),
        "lt" => test(LESS),
        "gt" => test(LESS).swapped(),
        "le" if is_float => test(AT_MOST),
        "ge" if is_float => test(AT_MOST).swapped(),
        "le" | "ngt" => test(LESS).swapped().inverted(),
        "ge" | "nlt" => test(LESS).inverted(),
        "nle" => test(AT_MOST).inverted(),
        "nge" => test(AT_MOST).swapped().inverted(),
        "lg" => test(LESS | GREATER),
        "nlg" => test(LESS | GREATER).inverted(),
        "o" => test(ORDERED),
        "u" => test(ORDERED).inverted(),
        _ => return None,
    })
}

fn kernels(relation: u32, operand: Type) -> Option<Kernels> {
    const PAIRS: Shape = Shape::new([2, 2, 0], 0).giving_flag();
    const FLOATS: Shape = WORDS.in_usual(Mode::SINGLE);
    const DOUBLES: Shape = PAIRS.in_usual(Mode::HALF_AND_DOUBLE);
    Some(match (relation, operand) {
        (LESS, Type::F32) => simd!(FLOATS, |x| Output::flag(x.low[0].float_below(x.low[1]))),
        (EQUAL, Type::F32) => simd!(FLOATS, |x| Output::flag(x.low[0].float_equals(x.low[1]))),
        (AT_MOST, Type::F32) => simd!(FLOATS, |x| Output::flag(x.low[0].float_at_most(x.low[1]))),
        (LESS, Type::F64) => simd!(DOUBLES, |x| by_difference::<W, LESS>(x.pair(0), x.pair(1))),
        (EQUAL, Type::F64) => simd!(DOUBLES, |x| by_difference::<W, EQUAL>(x.pair(0), x.pair(1))),
        (AT_MOST, Type::F64) => {
            simd!(DOUBLES, |x| by_difference::<W, AT_MOST>(x.pair(0), x.pair(1)))
        }
        (ORDERED, Type::F32) => simd!(FLOATS, |x| Output::flag(x.low[0].unordered(x.low[1]).not())),
        (_, Type::Float(_)) => return None,
        (EQUAL, Type::I64 | Type::U64) => {
            simd!(PAIRS, |x| Output::flag(x.low[0].equals(x.low[1]) & x.high[0].equals(x.high[1])))
        }
        (LESS, Type::I64) => simd!(PAIRS, |x| {
            Output::flag(
                x.high[0].below_signed(x.high[1]) | below_in_low_word(x.pair(0), x.pair(1)),
            )
        }),
        (LESS, Type::U64) => simd!(PAIRS, |x| {
            Output::flag(
                x.high[0].below_unsigned(x.high[1]) | below_in_low_word(x.pair(0), x.pair(1)),
            )
        }),
        (EQUAL, _) => simd!(WORDS, |x| Output::flag(x.low[0].equals(x.low[1]))),
        (LESS, Type::Signed(_)) => simd!(WORDS, |x| Output::flag(x.low[0].below_signed(x.low[1]))),
        (LESS, _) => simd!(WORDS, |x| Output::flag(x.low[0].below_unsigned(x.low[1]))),
        _ => return None,
    })
}

#[inline(always)]
fn below_in_low_word<W: Words>(a: [W; 2], b: [W; 2]) -> W {
    a[1].equals(b[1]) & a[0].below_unsigned(b[0])
}

/// Compares doubles by their difference, which is zero only if they are equal.
#[inline(always)]
fn by_difference<W: Words, const RELATION: u32>(a: [W; 2], b: [W; 2]) -> Output<W> {
    let [low, high] = W::double_fma(b, splat_double(-1.0), a);
    let is_equal = (low | high.magnitude()).equals(W::splat(0));
    let holds = match RELATION {
        LESS => high.sign() & is_equal.not(),
        EQUAL => is_equal,
        _ => high.sign() | is_equal,
    };
    Output::flag(holds).unless(is_quiet_double(high))
}

/// The class of a normal or zero `f32`, tested against a set of classes.
#[inline(always)]
fn single_has_class<W: Words>(float: W, classes: W) -> Output<W> {
    let is_zero = float.magnitude().equals(W::splat(0));
    let positive = is_zero.select(W::splat(6), W::splat(8));
    let class = float.sign().select(W::splat(11) - positive, positive);
    Output::flag((classes >> class << 31).sign()).unless(is_special(float))
}

fn answer(x: &Lane, outcome: Option<Ordering>) -> u64 {
    let outcome = outcome.map_or(0, |order| [LESS, EQUAL, GREATER][(order as i8 + 1) as usize]);
    x.give_flag(x.rules.parameter & outcome != 0)
}

fn compare_integers(x: &Lane) -> u64 {
    answer(x, x.integer(0).partial_cmp(&x.integer(1)))
}

fn compare_floats(x: &Lane) -> u64 {
    answer(x, x.float(0).partial_cmp(&x.float(1)))
}

/// The second source has a bit for each class, from signalling NaN up to positive infinity.
fn has_class(x: &Lane) -> u64 {
    let format = x.format(0);
    let value = format.decode(x.bits[0]);
    let size = match value.abs() {
        0.0 => 0,
        f64::INFINITY => 3,
        _ if format.is_denormal(x.bits[0]) => 1,
        _ => 2,
    };
    let class = match value {
        _ if value.is_nan() => u32::from(!is_signalling(value)),
        _ if value.is_sign_negative() => 5 - size,
        _ => 6 + size,
    };
    x.give_flag(x.bits[1] >> class & 1 != 0)
}
