//! Characters and strings in C's notation.

use std::fmt::Write;

use super::PrintOptions;

/// How a type's elements spell characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spelling {
    /// Bytes in a code unit.
    pub width: usize,
    /// `L`, `u`, `U` or nothing.
    pub prefix: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum Glyph {
    Character(char),
    /// A code unit that is no part of a character.
    Invalid(u32),
}

impl Spelling {
    pub const NARROW: Self = Self { width: 1, prefix: "" };

    pub fn units(self, bytes: &[u8]) -> impl Iterator<Item = u32> {
        let unit = |unit: &[u8]| unit.iter().rev().fold(0, |all, &byte| all << 8 | u32::from(byte));
        bytes.chunks_exact(self.width).map(unit)
    }

    /// The text itself, with U+FFFD for what is not a character.
    pub fn decode(self, bytes: &[u8]) -> String {
        let character = |glyph| match glyph {
            Glyph::Character(c) => c,
            Glyph::Invalid(_) => char::REPLACEMENT_CHARACTER,
        };
        self.glyphs(bytes, true).into_iter().map(character).collect()
    }

    fn glyphs(self, bytes: &[u8], is_utf8: bool) -> Vec<Glyph> {
        let last = if self.width == 1 { 0x7f } else { char::MAX.into() };
        let of_unit = |unit: u32| {
            char::from_u32(unit)
                .filter(|_| unit <= last)
                .map_or(Glyph::Invalid(unit), Glyph::Character)
        };
        match self.width {
            1 if is_utf8 => bytes
                .utf8_chunks()
                .flat_map(|chunk| {
                    let invalid = chunk.invalid().iter().map(|&byte| Glyph::Invalid(byte.into()));
                    chunk.valid().chars().map(Glyph::Character).chain(invalid)
                })
                .collect(),
            2 => char::decode_utf16(self.units(bytes).map(|unit| unit as u16))
                .map(|c| of_unit(c.map_or_else(|bad| bad.unpaired_surrogate().into(), u32::from)))
                .collect(),
            _ => self.units(bytes).map(of_unit).collect(),
        }
    }

    /// `'a'`, from one code unit.
    pub fn character(self, bytes: &[u8], options: &PrintOptions) -> String {
        let mut out = String::new();
        self.quote(&mut out, '\'', &self.glyphs(bytes, options.utf8), options);
        format!("{}{out}", self.prefix)
    }

    /// `"abc", 'x' <repeats 20 times>`, with `...` if it is or was cut short.
    pub fn string(self, bytes: &[u8], mut is_cut: bool, options: &PrintOptions) -> String {
        let whole = if self.width == 1 && options.utf8 { without_partial(bytes) } else { bytes };
        let glyphs = self.glyphs(whole, options.utf8);
        let mut pieces: Vec<(&[Glyph], bool)> = Vec::new();
        let mut shown = 0;
        for run in glyphs.chunk_by(PartialEq::eq) {
            if shown >= options.most_characters() {
                is_cut = true;
                break;
            }
            let is_repeat = run.len() > options.repeats;
            match pieces.last_mut() {
                Some((piece, false)) if !is_repeat => {
                    *piece = &glyphs[shown - piece.len()..shown + run.len()];
                }
                _ => pieces.push((run, is_repeat)),
            }
            shown += run.len();
        }
        let mut out = self.prefix.to_owned();
        for (index, &(piece, is_repeat)) in pieces.iter().enumerate() {
            out += if index > 0 { ", " } else { "" };
            if is_repeat {
                self.quote(&mut out, '\'', &piece[..1], options);
                _ = write!(out, " <repeats {} times>", piece.len());
            } else {
                self.quote(&mut out, '"', piece, options);
            }
        }
        if shown == glyphs.len() && whole.len() < bytes.len() {
            let partial = bytes[whole.len()..].iter().map(|byte| format!("\\{byte:03o}"));
            let comma = if pieces.is_empty() { "" } else { ", " };
            _ = write!(out, "{comma}<incomplete sequence {}>", partial.collect::<String>());
        } else if pieces.is_empty() {
            out += "\"\"";
        }
        out + if is_cut { "..." } else { "" }
    }

    fn quote(self, out: &mut String, quote: char, glyphs: &[Glyph], options: &PrintOptions) {
        out.push(quote);
        let mut is_after_hex = false;
        for &glyph in glyphs {
            let would_merge = std::mem::take(&mut is_after_hex);
            let units = match glyph {
                Glyph::Character(c) if c == quote || c == '\\' => {
                    out.extend(['\\', c]);
                    continue;
                }
                Glyph::Character(c @ '\x07'..='\r') => {
                    out.extend(['\\', char::from(b"abtnvfr"[c as usize - 7])]);
                    continue;
                }
                Glyph::Character(c)
                    if is_printable(c, options) && !(would_merge && c.is_ascii_hexdigit()) =>
                {
                    out.push(c);
                    continue;
                }
                Glyph::Character(c) if self.width == 1 => {
                    c.to_string().bytes().map(u32::from).collect()
                }
                Glyph::Character(c) => vec![c.into()],
                Glyph::Invalid(unit) => vec![unit],
            };
            for unit in units {
                is_after_hex = unit > 0o777;
                _ = if is_after_hex {
                    write!(out, "\\x{unit:x}")
                } else {
                    write!(out, "\\{unit:03o}")
                };
            }
        }
        out.push(quote);
    }
}

fn is_printable(c: char, options: &PrintOptions) -> bool {
    let is_unassigned = c as u32 & 0xfffe == 0xfffe || c > '\u{323af}';
    !c.is_control()
        && (c.is_ascii() || options.utf8 && !options.seven_bit_strings && !is_unassigned)
}

/// The bytes before a last UTF-8 character that lacks its end.
fn without_partial(bytes: &[u8]) -> &[u8] {
    let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let is_partial = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
    if is_partial { &bytes[..bytes.len() - tail.len()] } else { bytes }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn string(bytes: &[u8], elements: usize) -> String {
        let options = PrintOptions { elements, utf8: true, ..PrintOptions::default() };
        Spelling::NARROW.string(bytes, false, &options)
    }

    #[test]
    fn long_runs_fold() {
        let bytes = [b"ab".as_slice(), &[0; 11], b"c\n"].concat();
        assert_eq!(string(&bytes, 200), r#""ab", '\000' <repeats 11 times>, "c\n""#);
        assert_eq!(string(&bytes, 1), r#""a"..."#);
    }

    #[test]
    fn broken_utf8_is_shown_as_bytes() {
        assert_eq!(string(b"\xc3\xa9\xff", 200), r#""é\377""#);
        assert_eq!(string(b"a\xe2\x82", 200), r#""a", <incomplete sequence \342\202>"#);
    }
}
