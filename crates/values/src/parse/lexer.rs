//! Splits an expression into tokens, one at a time.

use super::literal::{self, Encoding, Number};
use crate::error::{Result, fail};

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Number(Number),
    Character(Encoding, u32),
    /// The code units, without the final zero.
    Text(Encoding, Vec<u32>),
    Name(&'a str),
    /// A name or a file between single quotes.
    Quoted(&'a str),
    /// What follows a `$`.
    Dollar(&'a str),
    Mark(&'static str),
    End,
}

/// Longer marks come first, so that the first match is the right one.
pub const MARKS: [&str; 48] = [
    "<<=", ">>=", "->*", "...", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "++", "--", "->",
    "&&", "||", "<<", ">>", "::", "==", "!=", "<=", ">=", ".*", "+", "-", "*", "/", "%", "|", "&",
    "^", "~", "!", "@", "<", ">", "?", ":", "=", "{", "}", "[", "]", "(", ")", ",",
];

const SPELLED_MARKS: [(&str, &str); 11] = [
    ("and", "&&"),
    ("and_eq", "&="),
    ("bitand", "&"),
    ("bitor", "|"),
    ("compl", "~"),
    ("not", "!"),
    ("not_eq", "!="),
    ("or", "||"),
    ("or_eq", "|="),
    ("xor", "^"),
    ("xor_eq", "^="),
];

#[derive(Clone, Copy)]
pub struct Lexer {
    pub radix: u32,
    pub is_cpp: bool,
}

pub fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

impl Lexer {
    /// The token that `text` starts with, and its length.
    pub fn token(self, text: &str) -> Result<(Token<'_>, usize)> {
        let mut characters = text.chars();
        let Some(first) = characters.next() else { return Ok((Token::End, 0)) };
        let digit_follows = characters.next().is_some_and(|c| c.is_ascii_digit());
        if first.is_ascii_digit() || first == '.' && digit_follows {
            let length = self.number_length(text);
            return Ok((Token::Number(literal::number(&text[..length], self.radix)?), length));
        }
        if let Some((encoding, prefix)) = Encoding::of_literal(text) {
            return quotation(text, encoding, prefix);
        }
        if is_name_character(first) {
            let length = text.find(|c| !is_name_character(c)).unwrap_or(text.len());
            return Ok((self.word(&text[..length]), length));
        }
        match MARKS.iter().chain(&[".", "#"]).find(|mark| text.starts_with(**mark)) {
            Some(&".*" | &"->*") if !self.is_cpp => {
                let mark = if first == '.' { "." } else { "->" };
                Ok((Token::Mark(mark), mark.len()))
            }
            Some(mark) => Ok((Token::Mark(mark), mark.len())),
            None => fail!("Invalid character '{first}' in expression."),
        }
    }

    fn word(self, word: &str) -> Token<'_> {
        if let Some(name) = word.strip_prefix('$') {
            return Token::Dollar(name);
        }
        match SPELLED_MARKS.iter().find(|(spelling, _)| self.is_cpp && *spelling == word) {
            Some((_, mark)) => Token::Mark(mark),
            None => Token::Name(word),
        }
    }

    fn number_length(self, text: &str) -> usize {
        let is_hex = self.radix > 10 || text.starts_with("0x") || text.starts_with("0X");
        let exponent = if is_hex { b'p' } else { b'e' };
        let bytes = text.as_bytes();
        let belongs = |&at: &usize| match bytes[at] {
            b'+' | b'-' => bytes[at - 1].to_ascii_lowercase() == exponent,
            b'.' => !bytes[..at].contains(&b'.'),
            byte => byte.is_ascii_alphanumeric(),
        };
        (0..bytes.len()).take_while(belongs).count()
    }
}

/// A string, a character or a quoted name, whose quote follows `prefix` bytes.
fn quotation(text: &str, encoding: Encoding, prefix: usize) -> Result<(Token<'_>, usize)> {
    let quote = char::from(text.as_bytes()[prefix]);
    let body = &text[prefix + 1..];
    let Some((units, length)) = literal::quoted_units(body, quote, encoding)? else {
        match quote {
            '"' => fail!("Unterminated string in expression."),
            _ => fail!("Unmatched single quote."),
        }
    };
    let token = match (quote, units.as_slice()) {
        ('"', _) => Token::Text(encoding, units),
        (_, []) => fail!("Empty character constant."),
        (_, &[unit]) => Token::Character(encoding, unit),
        _ if prefix == 0 => Token::Quoted(&body[..length]),
        _ => fail!("Invalid character constant."),
    };
    Ok((token, prefix + length + 2))
}

/// The length of the `<...>` that `text` starts with, if it can be a template's arguments.
pub fn template_arguments_length(text: &str) -> Option<usize> {
    let (mut angles, mut parentheses) = (0usize, 0usize);
    let mut characters = text.char_indices();
    while let Some((at, c)) = characters.next() {
        match c {
            '\'' => while characters.next()?.1 != '\'' {},
            '(' | '{' | '[' => parentheses += 1,
            ')' | '}' | ']' => parentheses = parentheses.checked_sub(1)?,
            _ if parentheses > 0 => {}
            '<' => angles += 1,
            '>' if angles == 1 => return Some(at + 1),
            '>' => angles = angles.checked_sub(1)?,
            '"' | '|' | '?' | '=' | '$' => return None,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(text: &str) -> (Token<'_>, usize) {
        Lexer { radix: 10, is_cpp: true }.token(text).unwrap()
    }

    #[test]
    fn the_longest_token_wins() {
        assert_eq!(first("<<=1"), (Token::Mark("<<="), 3));
        assert_eq!(first("1e+5+2").1, 4);
        assert_eq!(first("0x1e+5").1, 4);
        assert_eq!(first("$$2+"), (Token::Dollar("$2"), 3));
    }

    #[test]
    fn single_quotes_hold_a_character_or_a_name() {
        assert_eq!(first(r"'\''"), (Token::Character(Encoding::Narrow, 39), 4));
        assert_eq!(first("'a.c'::x"), (Token::Quoted("a.c"), 5));
    }

    #[test]
    fn comparisons_are_not_template_arguments() {
        assert_eq!(template_arguments_length("<A<int>, '>'>::x"), Some(13));
        assert_eq!(template_arguments_length("< 3 || b > 2"), None);
    }
}
