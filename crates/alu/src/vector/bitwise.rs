//! Moves, logic, shifts and bit fields.

use super::Definition;
use crate::lane::Lane;
use crate::simd::{Output, Shape, Words, by_lane, simd, word};
use crate::types::Type;

pub fn define(stem: &str, operand: Type, truth_table: u8) -> Option<Definition> {
    if operand.bits() == 64 {
        return define_wide(stem, operand);
    }
    let [unary, binary, ternary] = [1, 2, 3].map(|count| Definition::uniform(count, operand));
    let is_narrow = operand.bits() == 16;
    Some(match stem {
        "mov" => unary.simd(word!(|a| a)),
        "not" => unary.simd(word!(|a| a.not())),
        "and" => binary.simd(word!(|a, b| a & b)),
        "or" => binary.simd(word!(|a, b| a | b)),
        "xor" => binary.simd(word!(|a, b| a ^ b)),
        "xnor" => binary.lane(|x| !(x.bits[0] ^ x.bits[1])),
        "or3" => ternary.simd(word!(|a, b, c| a | b | c)),
        "xor3" => ternary.simd(word!(|a, b, c| a ^ b ^ c)),
        "and_or" => ternary.simd(word!(|a, b, c| a & b | c)),
        "bitop3" => ternary.lane(look_up).with(truth_table.into()),
        "cndmask" => Definition::new(&[operand, operand, Type::Mask], operand)
            .simd(simd!(Shape::words(2).taking_flag(), |x| Output::word(
                x.flag.select(x.low[1], x.low[0])
            ))),

        "lshlrev" if is_narrow => binary.simd(word!(|a, b| b << (a & 15))),
        "lshrrev" | "ashrrev" if is_narrow => {
            binary.extending().simd(word!(|a, b| b.shr_signed(a & 15)))
        }
        "lshlrev" => binary.simd(word!(|a, b| b << (a & 31))),
        "lshrrev" => binary.simd(word!(|a, b| b >> (a & 31))),
        "ashrrev" => binary.simd(word!(|a, b| b.shr_signed(a & 31))),
        "lshl_or" => ternary.simd(word!(|a, b, c| a << (b & 31) | c)),
        "alignbit" => aligning().simd(word!(|a, b, c| shift_pair_right([b, a], c & 31)[0])),
        "alignbyte" => aligning().lane(|x| (x.bits[0] << 32 | x.bits[1]) >> (8 * (x.bits[2] & 3))),

        "bfe" => extract(operand.is_signed()),
        "bfi" => ternary.simd(word!(|a, b, c| a & b | a.not() & c)),
        "bfm" => binary.lane(|x| ((1 << (x.bits[0] & 31)) - 1) << (x.bits[1] & 31)),
        "bfrev" => unary.lane(|x| x.word(0).reverse_bits().into()),
        "perm" => permute_bytes(),
        "ffbl" => unary.lane(|x| position(x.word(0).trailing_zeros())),
        "ffbh" if operand.is_signed() => {
            unary.lane(|x| position((x.word(0) ^ (x.word(0) as i32 >> 31) as u32).leading_zeros()))
        }
        "ffbh" => unary
            .lane(|x| position(x.word(0).leading_zeros()))
            .simd(by_lane!(0, |a: u32| -> u32 { (position(a.leading_zeros()) as u32, true) })),
        "bcnt_u32" => binary.simd(word!(|a, b| count_ones(a) + b)),
        "mbcnt_lo_u32" => binary.simd(simd!(Shape::words(2), |x| {
            Output::word(count_ones(x.low[0] & low_bits(x.lane)) + x.low[1])
        })),
        "mbcnt_hi_u32" => binary.simd(simd!(Shape::words(2), |x| {
            let lanes_below = low_bits(x.lane.max_unsigned(W::splat(32)) - 32);
            Output::word(count_ones(x.low[0] & lanes_below) + x.low[1])
        })),
        "prng" => unary.lane(|x| next_random(x.word(0)).into()),
        _ => return None,
    })
}

fn define_wide(stem: &str, operand: Type) -> Option<Definition> {
    const SHIFT: Shape = Shape::new([1, 2, 0], 2);
    let shift = Definition::new(&[Type::U32, operand], operand);
    Some(match stem {
        "mov" => Definition::uniform(1, operand)
            .simd(simd!(Shape::new([2, 0, 0], 2), |x| Output::pair(x.pair(0)))),
        "lshlrev" => {
            shift.simd(simd!(SHIFT, |x| Output::pair(shift_pair_left(x.pair(1), x.low[0] & 63))))
        }
        "lshrrev" => {
            shift.simd(simd!(SHIFT, |x| Output::pair(shift_pair_right(x.pair(1), x.low[0] & 63))))
        }
        "ashrrev" => shift.simd(simd!(SHIFT, |x| {
            let sign = x.high[1].sign();
            let [low, high] = shift_pair_right([x.low[1] ^ sign, x.high[1] ^ sign], x.low[0] & 63);
            Output::pair([low ^ sign, high ^ sign])
        })),
        _ => return None,
    })
}

/// The count of `v_align*` may come from either half of its register.
fn aligning() -> Definition {
    Definition::new(&[Type::U32, Type::U32, Type::U16], Type::U32)
}

pub fn copy() -> Definition {
    Definition::uniform(1, Type::U32).simd(word!(|a| a))
}

/// The field of the first source that starts at the second and is as wide as the third.
pub fn extract(is_signed: bool) -> Definition {
    Definition::uniform(3, Type::U32).simd(if is_signed {
        word!(|a, b, c| {
            let sign_bit = W::splat(1) << ((c & 31) - 1);
            ((a.shr_signed(b & 31) & low_bits(c & 31)) ^ sign_bit) - sign_bit
        })
    } else {
        word!(|a, b, c| a >> (b & 31) & low_bits(c & 31))
    })
}

/// The third source, with the first put into one of its fields. The second is the field's offset
/// and then its mask.
pub fn insert() -> Definition {
    Definition::new(&[Type::U32, Type::U64, Type::U32], Type::U32)
        .simd(simd!(Shape::new([1, 2, 1], 1), |x| Output::word(
            x.low[0] << x.low[1] & x.high[1] | x.low[2] & x.high[1].not()
        )))
}

/// The first source, masked by the second and flipped by the third: `abs` and `neg`.
pub fn adjust_signs() -> Definition {
    Definition::uniform(3, Type::U32).simd(word!(|a, b, c| a & b ^ c))
}

/// Each byte of the third source picks a byte, a sign or a constant from the first two.
pub fn permute_bytes() -> Definition {
    Definition::uniform(3, Type::U32).simd(word!(|a, b, c| {
        let mut result = W::splat(0);
        for offset in [0, 8, 16, 24] {
            let selector = c >> offset & 0xff;
            let byte = shift_pair_right([b, a], selector << 3)[0];
            let sign = W::splat(0) - (shift_pair_right([b, a], (selector << 4) - 113)[0] & 1);
            let ones = W::splat(12).below_signed(selector);
            result = result | ((byte | sign | ones) & 0xff) << offset;
        }
        result
    }))
}

#[inline(always)]
fn low_bits<W: Words>(count: W) -> W {
    (W::splat(1) << count) - 1
}

/// Shifts a 64-bit value. Counts that go below zero wrap around, and so shift everything out.
#[inline(always)]
pub fn shift_pair_left<W: Words>([low, high]: [W; 2], count: W) -> [W; 2] {
    [low << count, high << count | low >> (W::splat(32) - count) | low << (count - 32)]
}

#[inline(always)]
fn shift_pair_right<W: Words>([low, high]: [W; 2], count: W) -> [W; 2] {
    [low >> count | high << (W::splat(32) - count) | high >> (count - 32), high >> count]
}

#[inline(always)]
fn count_ones<W: Words>(word: W) -> W {
    let pairs = word - (word >> 1 & 0x5555_5555);
    let nibbles = (pairs & 0x3333_3333) + (pairs >> 2 & 0x3333_3333);
    (((nibbles + (nibbles >> 4)) & 0x0f0f_0f0f) * 0x0101_0101) >> 24
}

/// The position of a bit, or -1 if the search ran off the word.
fn position(zeros: u32) -> u64 {
    if zeros == 32 { u64::MAX } else { zeros.into() }
}

fn look_up(x: &Lane) -> u64 {
    let literal =
        |source: usize, is_set: u32| if is_set != 0 { x.bits[source] } else { !x.bits[source] };
    (0..8).filter(|row| x.rules.parameter >> row & 1 != 0).fold(0, |result, row| {
        result | literal(0, row & 4) & literal(1, row & 2) & literal(2, row & 1)
    })
}

/// The generator behind stochastic rounding.
pub fn next_random(state: u32) -> u32 {
    state << 1 ^ if state >> 31 != 0 { 197 } else { 0 }
}
