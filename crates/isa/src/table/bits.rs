//! Bit fields of an instruction's words.

use std::ops::RangeInclusive;

/// The words of the longest instruction.
pub type Words = [u32; 5];

/// A field, as its (lowest bit, width) runs, least significant first. No run crosses a word.
#[derive(Clone, Debug, Default)]
pub struct Bits(Vec<(usize, u32)>);

impl Bits {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let run = |run: &str| {
            let (low, width) = run.split_once(':').unwrap_or((run, "1"));
            Some((low.parse().ok()?, width.parse().ok()?))
        };
        text.split(',').map(run).collect::<Option<_>>().map(Self)
    }

    pub fn width(&self) -> u32 {
        self.0.iter().map(|run| run.1).sum()
    }

    pub fn get(&self, words: &Words) -> u32 {
        self.0.iter().rev().fold(0, |value, &(low, width)| {
            value << width | words[low / 32] >> (low % 32) & ((1 << width) - 1)
        })
    }

    /// A copy of `words` with `value` in this field.
    pub fn with(&self, mut words: Words, mut value: u32) -> Words {
        for &(low, width) in &self.0 {
            let mask = ((1 << width) - 1) << (low % 32);
            words[low / 32] = words[low / 32] & !mask | value << (low % 32) & mask;
            value >>= width;
        }
        words
    }
}

/// A test of a field's value.
#[derive(Clone, Debug)]
pub struct Condition {
    pub bits: Bits,
    values: RangeInclusive<u32>,
}

impl Condition {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let number = |text: &str| match text.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => text.parse().ok(),
        };
        let (bits, values) = text.split_once('=').unwrap_or((text, "1"));
        let (low, high) = values.split_once('-').unwrap_or((values, values));
        Some(Self { bits: Bits::parse(bits)?, values: number(low)?..=number(high)? })
    }

    pub fn holds(&self, words: &Words) -> bool {
        self.values.contains(&self.bits.get(words))
    }

    /// A copy of `words` in which the condition holds.
    pub fn met(&self, words: Words) -> Words {
        self.bits.with(words, *self.values.start())
    }
}
