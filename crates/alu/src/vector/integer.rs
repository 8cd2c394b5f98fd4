//! Integer arithmetic.
//!
//! The low bits of a sum or a product do not depend on the high bits of its operands, so 16-bit
//! instructions share the 32-bit kernels.

use super::Definition;
use super::bitwise::shift_pair_left;
use crate::lane::Lane;
use crate::simd::{Output, Shape, Words, simd, word};
use crate::types::Type;

const U24: Type = Type::Unsigned(24);
const I24: Type = Type::Signed(24);

pub fn define(stem: &str, operand: Type) -> Option<Definition> {
    let [binary, ternary] = [2, 3].map(|count| Definition::uniform(count, operand));
    let with_carry = Definition::new(&[operand, operand, Type::Mask], operand);
    const CARRY: Shape = Shape::words(2).giving_flag();
    Some(match stem {
        "lshl_add" if operand.bits() == 64 => Definition::new(
            &[operand, Type::U32, operand],
            operand,
        )
        .simd(simd!(Shape::new([2, 1, 2], 2), |x| {
            Output::pair(add_pairs(shift_pair_left(x.pair(0), x.low[1] & 7), x.pair(2)))
        })),
        _ if operand.bits() > 32 => return None,
        "add" => binary.simd(word!(|a, b| a + b)).lane(|x| x.fit(x.integer(0) + x.integer(1))),
        "sub" => binary.simd(word!(|a, b| a - b)).lane(|x| x.fit(x.integer(0) - x.integer(1))),
        "add_co" => {
            binary.lane(|x| carried(x, x.integer(0) + x.integer(1))).simd(simd!(CARRY, |x| {
                let sum = x.low[0] + x.low[1];
                Output::word(sum).with_flag(sum.below_unsigned(x.low[0]))
            }))
        }
        "sub_co" => {
            binary.lane(|x| carried(x, x.integer(0) - x.integer(1))).simd(simd!(CARRY, |x| {
                Output::word(x.low[0] - x.low[1]).with_flag(x.low[0].below_unsigned(x.low[1]))
            }))
        }
        "addc_co" => with_carry
            .lane(|x| carried(x, x.integer(0) + x.integer(1) + i128::from(x.flag.get())))
            .simd(simd!(CARRY.taking_flag(), |x| {
                let [a, b, _] = x.low;
                let sum = a + b - x.flag;
                Output::word(sum).with_flag((a & b | (a | b) & sum.not()).sign())
            })),
        "subb_co" => with_carry
            .lane(|x| carried(x, x.integer(0) - x.integer(1) - i128::from(x.flag.get())))
            .simd(simd!(CARRY.taking_flag(), |x| {
                let [a, b, _] = x.low;
                let difference = a - b + x.flag;
                Output::word(difference)
                    .with_flag((a.not() & b | (a.not() | b) & difference).sign())
            })),
        "subrev" => define("sub", operand)?.swapped(),
        "subrev_co" => define("sub_co", operand)?.swapped(),
        "subbrev_co" => define("subb_co", operand)?.swapped(),
        "add3" => ternary.simd(word!(|a, b, c| a + b + c)),
        "xad" => ternary.simd(word!(|a, b, c| (a ^ b) + c)),
        "lshl_add" => ternary.simd(word!(|a, b, c| (a << (b & 31)) + c)),
        "add_lshl" => ternary.simd(word!(|a, b, c| (a + b) << (c & 31))),
        "mul_lo" => binary.simd(word!(|a, b| a * b)),
        "mul_hi" if operand.is_signed() => binary.simd(word!(|a, b| signed_mul_high(a, b))),
        "mul_hi" => binary.simd(word!(|a, b| a.mul_high(b))),
        "mad" | "mad_legacy" => ternary.simd(word!(|a, b, c| a * b + c)).lane(multiply_add),
        _ => return None,
    })
}

/// The instructions whose operands differ in type.
pub fn define_irregular(name: &str) -> Option<Definition> {
    const WIDENING: Shape = Shape::new([1, 1, 2], 2).giving_flag();
    let product = |factor, result| Definition::new(&[factor; 2], result).lane(multiply_add);
    let sum =
        |factor, result| Definition::new(&[factor, factor, result], result).lane(multiply_add);
    let words = Definition::uniform(3, Type::U32);
    let windows = Definition::new(&[Type::U64, Type::U32, Type::U64], Type::U64);
    let high_product = |x: &Lane| ((x.integer(0) * x.integer(1)) >> 32) as u64;
    Some(match name {
        "mul_u32_u24" => {
            product(U24, Type::U32).simd(word!(|a, b| (a & 0xff_ffff) * (b & 0xff_ffff)))
        }
        "mul_i32_i24" => product(I24, Type::I32).simd(word!(|a, b| signed_24(a) * signed_24(b))),
        "mul_hi_u32_u24" => product(U24, Type::U32).lane(high_product),
        "mul_hi_i32_i24" => product(I24, Type::I32).lane(high_product),
        "mad_u32_u24" => {
            sum(U24, Type::U32).simd(word!(|a, b, c| (a & 0xff_ffff) * (b & 0xff_ffff) + c))
        }
        "mad_i32_i24" => sum(I24, Type::I32).simd(word!(|a, b, c| signed_24(a) * signed_24(b) + c)),
        "mad_u32_u16" => sum(Type::U16, Type::U32),
        "mad_i32_i16" => sum(Type::I16, Type::I32),
        "mad_u64_u32" => sum(Type::U32, Type::U64).simd(simd!(WIDENING, |x| {
            let [a, b, _] = x.low;
            let high = a.mul_high(b);
            let sum = add_pairs([a * b, high], x.pair(2));
            Output::pair(sum)
                .with_flag((high & x.high[2] | (high | x.high[2]) & sum[1].not()).sign())
        })),
        "mad_i64_i32" => sum(Type::I32, Type::I64).simd(simd!(WIDENING, |x| {
            let [a, b, _] = x.low;
            let high = signed_mul_high(a, b);
            let sum = add_pairs([a * b, high], x.pair(2));
            // Bit 64 of the signed sum.
            Output::pair(sum).with_flag((high & x.high[2] | (high | x.high[2]) & sum[1]).sign())
        })),

        "lerp_u8" => words.lane(|x| {
            let mean = |at: u32| {
                ((x.bits[0] >> at & 0xff) + (x.bits[1] >> at & 0xff) + (x.bits[2] >> at & 1)) / 2
            };
            (0..4).map(|byte| mean(8 * byte) << (8 * byte)).sum()
        }),
        "sad_u8" => words.lane(add_distance).with(8),
        "sad_u16" => words.lane(add_distance).with(16),
        "sad_u32" => words.lane(add_distance).with(32),
        "sad_hi_u8" => {
            words.lane(|x| x.fit((distance(x.word(0), x.word(1), 8, false) << 16) + x.integer(2)))
        }
        "msad_u8" => words.lane(|x| x.fit(distance(x.word(0), x.word(1), 8, true) + x.integer(2))),
        "qsad_pk_u16_u8" => windows.lane(|x| add_window_distances(x, false)),
        "mqsad_pk_u16_u8" => windows.lane(|x| add_window_distances(x, true)),

        "sat_pk_u8_i16" => Definition::new(&[Type::U32], Type::U16).lane(|x| {
            let byte = |half: u64| (half as i16).clamp(0, 255) as u64;
            byte(x.bits[0]) | byte(x.bits[0] >> 16) << 8
        }),
        "ashr_pk_i8_i32" | "ashr_pk_u8_i32" => Definition::new(&[Type::I32; 3], Type::U16)
            .with(name.contains("_i8_").into())
            .lane(|x| {
                let byte = if x.rules.parameter != 0 { Type::Signed(8) } else { Type::Unsigned(8) };
                let shifted =
                    |source| byte.saturate(x.integer(source) >> (x.bits[2] & 31)) as u64 & 0xff;
                shifted(0) | shifted(1) << 8
            }),
        _ => return None,
    })
}

#[inline(always)]
fn add_pairs<W: Words>(a: [W; 2], b: [W; 2]) -> [W; 2] {
    let low = a[0] + b[0];
    [low, a[1] + b[1] - low.below_unsigned(a[0])]
}

#[inline(always)]
fn signed_mul_high<W: Words>(a: W, b: W) -> W {
    a.mul_high(b) - (a.sign() & b) - (b.sign() & a)
}

#[inline(always)]
fn signed_24<W: Words>(word: W) -> W {
    (word << 8).shr_signed(W::splat(8))
}

/// A result that also gives the bit just above it as the flag.
fn carried(x: &Lane, value: i128) -> u64 {
    x.flag.set(value >> x.rules.result.bits() & 1 != 0);
    x.fit(value)
}

fn multiply_add(x: &Lane) -> u64 {
    carried(x, x.integer(0) * x.integer(1) + x.integer(2))
}

/// The sum of the differences between fields of `width` bits. If `is_masked`, the fields that are
/// zero in `reference` do not count.
fn distance(value: u32, reference: u32, width: u32, is_masked: bool) -> i128 {
    let field = |word: u32, index: u32| word >> (index * width) & u32::MAX >> (32 - width);
    (0..32 / width)
        .filter(|&index| !is_masked || field(reference, index) != 0)
        .map(|index| i128::from(field(value, index).abs_diff(field(reference, index))))
        .sum()
}

fn add_distance(x: &Lane) -> u64 {
    x.fit(distance(x.word(0), x.word(1), x.rules.parameter, false) + x.integer(2))
}

/// Four 16-bit sums, one for each window of four bytes in the first source.
fn add_window_distances(x: &Lane, is_masked: bool) -> u64 {
    let sum = |window: u32| {
        let start = i128::from((x.bits[2] >> (16 * window)) as u16);
        let sum = start + distance((x.bits[0] >> (8 * window)) as u32, x.word(1), 8, is_masked);
        (if x.rules.saturates { Type::U16.saturate(sum) } else { sum }) as u16
    };
    (0..4).map(|window| u64::from(sum(window)) << (16 * window)).sum()
}
