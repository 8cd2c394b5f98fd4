//! Every scaled conversion, on values that each format holds exactly.

use isa::{Family, Place};

use crate::matrices::codes;
use crate::samples::samples;
use crate::{compile, wave};

pub fn is_scaled(name: &str) -> bool {
    name.starts_with("v_cvt_scalef32_")
}

/// `count` copies of a format's 1 or 2, packed into words.
fn repeated(format: &str, value: usize, count: usize) -> Vec<u32> {
    let width: usize = format.trim_start_matches(char::is_alphabetic).parse().unwrap();
    let code = codes(format, Family::Gfx950)[value];
    let mut words = vec![0; (count * width).div_ceil(32)];
    for bit in 0..count * width {
        words[bit / 32] |= ((code >> (bit % width) & 1) as u32) << (bit % 32);
    }
    words
}

#[test]
fn widening_multiplies_by_the_scale_and_narrowing_divides() {
    let all = samples(Family::Gfx950).iter().map(|sample| sample.instruction.clone());
    let conversions: Vec<_> = all.filter(|instruction| is_scaled(instruction.op.name())).collect();
    assert!(conversions.len() >= 49);
    for mut instruction in conversions {
        let [from, to, packing] = instruction.op.name().rsplit('_').take(3).collect::<Vec<_>>()[..]
        else {
            unreachable!()
        };
        let count = match packing {
            "pk32" | "2xpk16" => 32,
            "pk" => 2,
            _ => 1,
        };
        let widens = to.ends_with("16") || to.ends_with("32");
        let mut registers = wave();
        let sources: Vec<_> = instruction.src.iter_mut().flatten().collect();
        let scale = sources.len() - 1;
        for (position, source) in sources.into_iter().enumerate() {
            let first = 64 + 32 * position as u8;
            source.place = Place::Vector(first);
            let words = if position == scale {
                vec![2f32.to_bits()]
            } else {
                repeated(from, if widens { 1 } else { 2 }, count)
            };
            (first.into()..).zip(words).for_each(|(row, word)| registers.row_mut(row).fill(word));
        }
        compile(&instruction).run(&mut registers);
        let expected = repeated(to, if widens { 2 } else { 1 }, count);
        let results: Vec<_> =
            (0..expected.len() as u16).map(|row| registers.row(row)[63]).collect();
        assert_eq!(results, expected, "{instruction}");
    }
}
