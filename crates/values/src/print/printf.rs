//! The `printf` command's formatting.

use super::format_bare;
use crate::classify::{as_array, is_integer, is_number};
use crate::error::{Result, fail};
use crate::parse::{control_character, take_digits};
use crate::{Builtin, Context, Expression, Until, Value};

/// The largest width or precision.
const WIDEST: usize = 10_000;

enum Piece {
    Text(Vec<u8>),
    Conversion(Conversion),
}

struct Conversion {
    flags: String,
    width: usize,
    precision: Option<usize>,
    length: String,
    letter: char,
}

/// Formats `"FORMAT", ARGUMENT, ...`.
pub fn printf(cx: &mut dyn Context, text: &str) -> Result<String> {
    let Some(quoted) = text.trim_start().strip_prefix('"') else {
        fail!("Bad format string, missing '\"'.")
    };
    let (pieces, rest) = pieces(quoted)?;
    let mut rest = rest.trim();
    if !rest.is_empty() && !rest.starts_with(',') {
        fail!("Invalid argument syntax");
    }
    let (scope, mut arguments) = (cx.scope(), Vec::new());
    while let Some(next) = rest.strip_prefix(',').filter(|next| !next.is_empty()) {
        let (expression, after) = Expression::parse_until(cx, next, &scope, Until::Comma)?;
        arguments.push(expression.evaluate(cx)?);
        rest = after;
    }
    if arguments.len()
        != pieces.iter().filter(|piece| matches!(piece, Piece::Conversion(_))).count()
    {
        fail!("Wrong number of arguments for specified format-string");
    }
    let (mut out, mut arguments) = (Vec::new(), arguments.iter());
    for piece in pieces {
        out.extend(match piece {
            Piece::Text(bytes) => bytes,
            Piece::Conversion(conversion) => {
                let argument = arguments.next().expect("counted above").follow_reference(cx)?;
                conversion.apply(cx, &argument)?
            }
        });
    }
    Ok(String::from_utf8_lossy(&out).into())
}

/// The pieces of a format up to its closing quote, and what follows that.
fn pieces(mut rest: &str) -> Result<(Vec<Piece>, &str)> {
    let mut pieces = Vec::new();
    loop {
        let Some(end) = rest.find(['"', '\\', '%']) else {
            fail!("Bad format string, non-terminated '\"'.")
        };
        pieces.push(Piece::Text(rest[..end].into()));
        let mark = rest.as_bytes()[end];
        rest = &rest[end + 1..];
        pieces.push(match mark {
            b'"' => return Ok((pieces, rest)),
            b'\\' => Piece::Text(vec![escape(&mut rest)?]),
            _ if rest.starts_with('%') => Piece::Text(take(&mut rest, 1, |_| true).into()),
            _ => Piece::Conversion(Conversion::parse(&mut rest)?),
        });
    }
}

fn take<'a>(rest: &mut &'a str, at_most: usize, accepts: impl Fn(char) -> bool) -> &'a str {
    let length = rest.chars().take(at_most).take_while(|&c| accepts(c)).map(char::len_utf8).sum();
    let (taken, after) = rest.split_at(length);
    *rest = after;
    taken
}

fn escape(rest: &mut &str) -> Result<u8> {
    if let Some(code) = take_digits(rest, 8, 3) {
        return Ok(code as u8);
    }
    match take(rest, 1, |_| true).chars().next() {
        None => fail!("Bad format string, non-terminated '\"'."),
        Some(c @ ('\\' | '"')) => Ok(c as u8),
        Some(c) => match control_character(c) {
            Some(control) => Ok(control as u8),
            None => fail!("Unrecognized escape character \\{c} in format string."),
        },
    }
}

impl Conversion {
    fn parse(rest: &mut &str) -> Result<Self> {
        let number = |rest: &mut &str| match take(rest, usize::MAX, |c| c.is_ascii_digit()) {
            "" => Ok(0),
            digits => match digits.parse() {
                Ok(number @ ..=WIDEST) => Ok(number),
                _ => fail!("A width or precision in printf may be at most {WIDEST}."),
            },
        };
        let flags = take(rest, usize::MAX, |c| "-+ #0".contains(c)).to_owned();
        let width = number(rest)?;
        let has_precision = !take(rest, 1, |c| c == '.').is_empty();
        let precision = has_precision.then(|| number(rest)).transpose()?;
        let length = take(rest, 2, |c| "hlLzjt".contains(c)).to_owned();
        let letter = match take(rest, 1, |c| c != '"').chars().next() {
            None => fail!("Incomplete format specifier at end of format string"),
            Some('*') => fail!("`*' not supported for precision or width in printf"),
            Some('n') => fail!("Format specifier `n' not supported in printf"),
            Some(letter) if "diuxXocspfFeEgGV".contains(letter) => letter,
            Some(letter) => fail!("Unrecognized format specifier '{letter}' in printf"),
        };
        let is_plain = flags.chars().all(|flag| flag == '-');
        if "pcs".contains(letter) && !is_plain || "pc".contains(letter) && has_precision {
            fail!("Inappropriate modifiers to format specifier '{letter}' in printf");
        }
        Ok(Self { flags, width, precision, length, letter })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn apply(&self, cx: &mut dyn Context, value: &Value) -> Result<Vec<u8>> {
        let bytes = match self.letter {
            's' => {
                let mut bytes = self.string(cx, value)?;
                bytes.truncate(self.precision.unwrap_or(usize::MAX));
                bytes
            }
            'c' if self.length == "l" => {
                let code = char::from_u32(value.to_integer(cx)? as u32);
                code.unwrap_or(char::REPLACEMENT_CHARACTER).to_string().into()
            }
            'c' => vec![value.to_integer(cx)? as u8],
            'p' => match value.to_address(cx)? {
                address if address.offset == address.space.null() => "(nil)".into(),
                address => address.to_string().into(),
            },
            'V' => {
                let options = cx.state().print;
                format_bare(cx, value, &options)?.into()
            }
            'd' | 'i' | 'u' | 'x' | 'X' | 'o' => self.integer(value.to_integer(cx)?).into(),
            _ => self.float(cx, value)?.into(),
        };
        let padding = vec![b' '; self.width.saturating_sub(bytes.len())];
        Ok(if self.has('-') { [bytes, padding] } else { [padding, bytes] }.concat())
    }

    fn string(&self, cx: &mut dyn Context, value: &Value) -> Result<Vec<u8>> {
        let is_wide = self.length == "l";
        let text = match as_array(value.ty()) {
            Some(_) if value.address().is_none() => value.clone(),
            _ => match value.to_address(cx)? {
                address if address.offset == address.space.null() => return Ok("(null)".into()),
                address => Value::pointer(
                    &if is_wide { Builtin::WideChar } else { Builtin::Char }.ty(),
                    address,
                ),
            },
        };
        if is_wide { Ok(text.to_text(cx)?.into()) } else { text.string_bytes(cx, None) }
    }

    /// Puts the sign or prefix before the digits, with zeros between if they are asked for.
    fn signed(&self, is_negative: bool, prefix: &str, digits: &str, may_fill: bool) -> String {
        let is_unsigned = "uxXo".contains(self.letter);
        let positive =
            ["+", " "].into_iter().find(|sign| self.flags.contains(sign) && !is_unsigned);
        let lead =
            format!("{}{prefix}", if is_negative { "-" } else { positive.unwrap_or_default() });
        let is_filled = may_fill && self.has('0') && !self.has('-');
        let width = if is_filled { self.width.saturating_sub(lead.len()) } else { 0 };
        let text = format!("{lead}{digits:0>width$}");
        if self.letter.is_ascii_uppercase() { text.to_uppercase() } else { text }
    }

    fn integer(&self, number: i128) -> String {
        let spare = 128
            - match self.length.as_str() {
                "hh" => 8,
                "h" => 16,
                "" => 32,
                _ => 64,
            };
        let (signed, unsigned) = (number << spare >> spare, (number << spare) as u128 >> spare);
        let is_marked = self.has('#') && unsigned != 0;
        let (prefix, digits) = match self.letter {
            _ if unsigned == 0 && self.precision == Some(0) => ("", String::new()),
            'x' | 'X' => (if is_marked { "0x" } else { "" }, format!("{unsigned:x}")),
            'o' => ("", format!("{}{unsigned:o}", if is_marked { "0" } else { "" })),
            'u' => ("", unsigned.to_string()),
            _ => ("", signed.unsigned_abs().to_string()),
        };
        let digits = format!("{digits:0>0$}", self.precision.unwrap_or(0));
        self.signed(
            signed < 0 && "di".contains(self.letter),
            prefix,
            &digits,
            self.precision.is_none(),
        )
    }

    fn float(&self, cx: &mut dyn Context, value: &Value) -> Result<String> {
        if !is_number(value.ty()) {
            fail!("The argument of %{} is not a number.", self.letter);
        }
        let is_narrowed = self.length != "L" || is_integer(value.ty());
        let real =
            if is_narrowed { value.convert(cx, &Builtin::Double.ty())? } else { value.clone() }
                .to_real(cx)?;
        let precision = self.precision.unwrap_or(6);
        let digits = match self.letter.to_ascii_lowercase() {
            'f' => real.fixed(precision),
            'e' => real.scientific(precision),
            _ => real.general(precision, self.has('#')),
        };
        Ok(self.signed(
            real.is_negative(),
            "",
            &digits,
            digits.starts_with(|c: char| c.is_ascii_digit()),
        ))
    }
}
