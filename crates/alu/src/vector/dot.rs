//! Dot products of the elements packed into two words.

use isa::{Family, Instruction};

use super::Definition;
use crate::float::{Format, Rounding};
use crate::lane::Lane;
use crate::simd::{Kernels, Words, word};
use crate::types::Type;

/// The parameter's bits. The element count is in the low four, and each factor has a bit that says
/// that it is signed, or that it is `bf8` and not `fp8`.
const COUNT: u32 = 15;
const VARIANT: [u32; 2] = [16, 32];

/// The meaning of `v_dot` and then `name`, such as `4c_i32_i8`.
pub fn define(name: &str, instruction: &Instruction) -> Option<Definition> {
    let mut parts = name.split('_');
    let (count, suffix) = parts.next()?.split_at_checked(1)?;
    let count: u32 = count.parse().ok()?;
    let result = Type::named(parts.next()?, instruction.chip)?;
    let first = parts.next()?;
    let elements = [first, parts.next().unwrap_or(first)];
    let is_variant = |side: usize| match elements[side] {
        "iu8" | "iu4" => instruction.src[side].is_some_and(|source| source.neg),
        element => element == "bf8" || element.starts_with('i'),
    };
    let variants: u32 = (0..2).filter(|&side| is_variant(side)).map(|side| VARIANT[side]).sum();
    let factor = match first {
        "f16" => Type::Pair(Format::F16),
        "bf16" => Type::Pair(Format::Bf16),
        _ => Type::U32,
    };
    let function = if result.format().is_some() { float_dot } else { integer_dot };
    Some(Definition {
        kernels: kernels(count | variants, result),
        accumulates: !suffix.is_empty(),
        flushes: instruction.chip.family == Family::Gfx90a || result == Type::Float(Format::Bf16),
        ..Definition::new(&[factor, factor, result], result).lane(function).with(count | variants)
    })
}

/// Only the products of bytes are common enough.
fn kernels(parameter: u32, result: Type) -> Option<Kernels> {
    match (parameter ^ 4, result.format()) {
        (0, None) => Some(word!(|a, b, sum| add_byte_products::<W, false>(a, b, sum))),
        (both, None) if both == VARIANT[0] | VARIANT[1] => {
            Some(word!(|a, b, sum| add_byte_products::<W, true>(a, b, sum)))
        }
        _ => None,
    }
}

#[inline(always)]
fn add_byte_products<W: Words, const SIGNED: bool>(a: W, b: W, mut sum: W) -> W {
    for offset in [0, 8, 16, 24] {
        let (a, b) = (a << offset, b << offset);
        let top = W::splat(24);
        sum = sum
            + if SIGNED { a.shr_signed(top) * b.shr_signed(top) } else { (a >> top) * (b >> top) };
    }
    sum
}

fn integer_dot(x: &Lane) -> u64 {
    let count = x.rules.parameter & COUNT;
    let width = 32 / count;
    let element = |side: usize, index: u32| {
        let is_signed = x.rules.parameter & VARIANT[side] != 0;
        let element =
            if is_signed { Type::Signed(width as u8) } else { Type::Unsigned(width as u8) };
        element.integer(x.bits[side] >> (index * width))
    };
    x.fit(
        (0..count).map(|index| element(0, index) * element(1, index)).sum::<i128>() + x.integer(2),
    )
}

/// The products are exact. They are summed in double precision, and the sum is rounded to nearest.
fn float_dot(x: &Lane) -> u64 {
    let count = x.rules.parameter & COUNT;
    let element = |side: usize, index: u32| {
        let byte = if x.rules.parameter & VARIANT[side] != 0 { Format::Bf8 } else { Format::Fp8 };
        let format = x.rules.sources[side].format().unwrap_or(byte);
        x.read(format, x.bits[side] >> (index * format.bits()))
    };
    let sum = (0..count).fold(x.float(2), |sum, index| {
        let (a, b) = (element(0, index), element(1, index));
        x.checked(&[a, b, sum], a * b + sum)
    });
    x.round_to(x.result_format(), sum, Rounding::Nearest)
}
