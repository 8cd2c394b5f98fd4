//! The values of numbers, characters and strings as they are written.

use crate::error::{Error, Result, fail};
use crate::float::{Layout, Real};

#[derive(Clone, Debug, PartialEq)]
pub enum Number {
    /// `longs` counts the `long`s in the name of its type.
    Integer {
        value: u64,
        longs: usize,
        is_unsigned: bool,
    },
    Float {
        bits: u128,
        layout: Layout,
    },
    Imaginary(Box<Number>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Narrow,
    Utf16,
    Utf32,
    Wide,
}

impl Encoding {
    /// The encoding of the quotation that `text` starts with, and the length of its prefix.
    pub fn of_literal(text: &str) -> Option<(Self, usize)> {
        let prefixes = [
            ("", Self::Narrow),
            ("u8", Self::Narrow),
            ("u", Self::Utf16),
            ("U", Self::Utf32),
            ("L", Self::Wide),
        ];
        prefixes.into_iter().find_map(|(prefix, encoding)| {
            text.strip_prefix(prefix)?.starts_with(['"', '\'']).then_some((encoding, prefix.len()))
        })
    }

    fn push(self, units: &mut Vec<u32>, c: char) {
        match self {
            Self::Narrow => units.extend(c.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
            Self::Utf16 => units.extend(c.encode_utf16(&mut [0; 2]).iter().map(|&u| u32::from(u))),
            Self::Utf32 | Self::Wide => units.push(c.into()),
        }
    }
}

pub fn number(text: &str, radix: u32) -> Result<Number> {
    let invalid = || Error::new(format!("Invalid number \"{text}\"."));
    let lower = text.to_ascii_lowercase();
    let (digits, is_imaginary) = lower.strip_suffix('i').map_or((&*lower, false), |d| (d, true));
    let is_hex = digits.starts_with("0x");
    let exponent = if is_hex || radix > 10 { 'p' } else { 'e' };
    let number = if digits.contains(['.', exponent]) {
        float(digits, is_hex).ok_or_else(invalid)?
    } else {
        integer(digits, radix).ok_or_else(invalid)??
    };
    Ok(if is_imaginary { Number::Imaginary(Box::new(number)) } else { number })
}

fn float(text: &str, is_hex: bool) -> Option<Number> {
    let (digits, layout) = match text.split_at_checked(text.len() - 1)? {
        (digits, "f") if !is_hex || digits.contains('p') => (digits, Layout::SINGLE),
        (digits, "l") => (digits, Layout::X87),
        _ => (text, Layout::DOUBLE),
    };
    Some(Number::Float { bits: layout.encode(Real::parse(digits)?), layout })
}

/// The smallest type that holds the number, as C chooses it.
fn integer(text: &str, default_radix: u32) -> Option<Result<Number>> {
    let digits = text.trim_end_matches(['u', 'l']);
    let suffix = &text[digits.len()..];
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', _, ..] => (&digits[2..], 16),
        [b'0', b'b', _, ..] => (&digits[2..], 2),
        [b'0', b't' | b'd', _, ..] => (&digits[2..], 10),
        [b'0', _, ..] => (digits, 8),
        _ => (digits, default_radix),
    };
    if !digits.chars().all(|c| c.is_digit(radix)) {
        return None;
    }
    let is_marked_unsigned = suffix.contains('u');
    let may_be_unsigned = is_marked_unsigned || radix != 10;
    let fitting = u64::from_str_radix(digits, radix).ok().and_then(|value| {
        (suffix.matches('l').count().min(2)..=2).find_map(|longs| {
            let max = if longs == 0 { u32::MAX.into() } else { u64::MAX };
            let is_unsigned = is_marked_unsigned || value > max / 2;
            (value <= max && (may_be_unsigned || !is_unsigned)).then_some(Number::Integer {
                value,
                longs,
                is_unsigned,
            })
        })
    });
    Some(fitting.ok_or_else(|| Error::new("Numeric constant too large.")))
}

/// The code units before the closing `quote`, and where that is; `None` if there is none.
pub fn quoted_units(
    text: &str,
    quote: char,
    encoding: Encoding,
) -> Result<Option<(Vec<u32>, usize)>> {
    let mut units = Vec::new();
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        if c == quote {
            return Ok(Some((units, text.len() - rest.len())));
        }
        rest = &rest[c.len_utf8()..];
        if c == '\\' {
            escape(&mut rest, encoding, &mut units)?;
        } else {
            encoding.push(&mut units, c);
        }
    }
    Ok(None)
}

fn escape(rest: &mut &str, encoding: Encoding, units: &mut Vec<u32>) -> Result<()> {
    let Some(c) = rest.chars().next() else { return Ok(()) };
    if let Some(unit) = take_digits(rest, 8, 3) {
        units.push(unit);
        return Ok(());
    }
    *rest = &rest[c.len_utf8()..];
    match c {
        'x' => match take_digits(rest, 16, 8) {
            Some(unit) => units.push(unit),
            None => fail!("\\x escape without a following hex digit"),
        },
        'u' | 'U' => match take_digits(rest, 16, if c == 'u' { 4 } else { 8 }) {
            Some(code) => encoding.push(units, char::from_u32(code).unwrap_or('\u{fffd}')),
            None => fail!("\\u escape without a following hex digit"),
        },
        _ => encoding.push(units, control_character(c).unwrap_or(c)),
    }
    Ok(())
}

/// What `\` and a letter stand for.
pub fn control_character(letter: char) -> Option<char> {
    "abfnrtve".find(letter).map(|at| char::from(b"\x07\x08\x0c\n\r\t\x0b\x1b"[at]))
}

pub fn take_digits(rest: &mut &str, radix: u32, at_most: usize) -> Option<u32> {
    let length = rest.chars().take(at_most).take_while(|c| c.is_digit(radix)).count();
    let (digits, after) = rest.split_at(length);
    *rest = after;
    u32::from_str_radix(digits, radix).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(text: &str) -> (usize, bool) {
        match number(text, 10).unwrap() {
            Number::Integer { longs, is_unsigned, .. } => (longs, is_unsigned),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn integers_take_the_smallest_type_that_holds_them() {
        assert_eq!(shape("2147483647"), (0, false));
        assert_eq!(shape("2147483648"), (1, false));
        assert_eq!(shape("0x80000000"), (0, true));
        assert_eq!(shape("1ull"), (2, true));
    }

    #[test]
    fn malformed_numbers_are_refused() {
        for text in ["0x", "09", "0b2", "1.1ff", "12abc", "1e", "tempé", "18446744073709551616"] {
            assert!(number(text, 10).is_err(), "{text}");
        }
    }
}
