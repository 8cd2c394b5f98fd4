//! Taking a command's arguments apart.

use crate::{Result, bail};

/// The first word, and the rest without its leading space.
pub fn split_first(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

/// Whether `word` is a start of `full`, and not empty.
pub fn abbreviates(word: &str, full: &str) -> bool {
    !word.is_empty() && full.starts_with(word)
}

pub fn boolean(word: &str) -> Option<bool> {
    let is_any = |names: [&str; 3]| names.iter().any(|name| abbreviates(word, name));
    match word {
        "on" => Some(true),
        "of" | "off" => Some(false),
        _ if is_any(["1", "yes", "enable"]) => Some(true),
        _ if is_any(["0", "no", "disable"]) => Some(false),
        _ => None,
    }
}

/// The one of `choices` that `text` names or starts.
pub fn choose<'a>(text: &str, choices: &'a [impl AsRef<str>]) -> Result<&'a str> {
    let choices: Vec<&str> = choices.iter().map(AsRef::as_ref).collect();
    let (word, junk) = split_first(text);
    if word.is_empty() {
        bail!("Requires an argument. Valid arguments are {}.", choices.join(", "));
    }
    let matches: Vec<&str> =
        choices.into_iter().filter(|choice| choice.starts_with(word)).collect();
    let chosen = match (matches.iter().find(|&&choice| choice == word), matches.as_slice()) {
        (Some(chosen), _) | (None, [chosen]) => *chosen,
        (None, []) => bail!("Undefined item: \"{word}\"."),
        (None, _) => bail!("Ambiguous item \"{word}\"."),
    };
    if !junk.is_empty() {
        bail!("Junk after item \"{word}\": {junk}");
    }
    Ok(chosen)
}

/// Splits at spaces as a shell does, minding quotes and backslashes.
pub fn split_quoted(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            ('\\', _) => word.get_or_insert_default().extend(letters.next()),
            ('"' | '\'', None) => {
                quote = Some(letter);
                word.get_or_insert_default();
            }
            (_, Some(open)) if letter == open => quote = None,
            (_, None) if letter.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    words
}

/// Replaces C's backslash escapes. A backslash at the end is dropped. Octal escapes are the bytes
/// of UTF-8, or where they cannot be, of Latin-1.
pub fn unescape(text: &str) -> String {
    let mut plain = Vec::new();
    let mut bytes = text.bytes().peekable();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            plain.push(byte);
            continue;
        }
        plain.extend(bytes.next().map(|escaped| match escaped {
            b'a' => 0x07,
            b'b' => 0x08,
            b'e' => 0x1b,
            b'f' => 0x0c,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'v' => 0x0b,
            b'0'..=b'7' => {
                let more = std::iter::from_fn(|| bytes.next_if(|it| matches!(it, b'0'..=b'7')));
                more.take(2).fold(escaped - b'0', |code, digit| code << 3 | (digit - b'0'))
            }
            other => other,
        }));
    }
    let chunks = plain.utf8_chunks();
    chunks
        .flat_map(|it| it.valid().chars().chain(it.invalid().iter().map(|&byte| byte.into())))
        .collect()
}

/// Puts the home directory in place of a leading `~`.
pub fn expand_tilde(path: &str) -> String {
    match (path.strip_prefix('~'), std::env::var("HOME")) {
        (Some(rest), Ok(home)) if rest.is_empty() || rest.starts_with('/') => home + rest,
        _ => path.into(),
    }
}

/// A regular expression for names and source, in which `( ) { } | + ?` are operators only after a `\`.
pub fn basic_regex(pattern: &str) -> Result<regex::Regex> {
    let (mut translated, mut rest) = (String::new(), pattern.chars());
    while let Some(c) = rest.next() {
        match (c, if c == '\\' { rest.next() } else { None }) {
            ('(' | ')' | '{' | '}' | '|' | '+' | '?', _) => translated.extend(['\\', c]),
            ('*', _) if translated.is_empty() => translated.extend(['\\', c]),
            (_, Some(operator @ ('(' | ')' | '{' | '}' | '|' | '+' | '?'))) => {
                translated.push(operator)
            }
            (_, escaped) => translated.extend([c].into_iter().chain(escaped)),
        }
    }
    regex(&translated)
}

/// Compiles a user's regular expression.
pub fn regex(pattern: &str) -> Result<regex::Regex> {
    regex::Regex::new(pattern).or_else(|error| {
        let text = error.to_string();
        let reason = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
        bail!("Invalid regexp ({reason}): {pattern}")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_hold_a_word_together() {
        assert_eq!(split_quoted(r#" a "b c" '' d\ e "#), ["a", "b c", "", "d e"]);
    }

    #[test]
    fn escapes_are_those_of_c() {
        assert_eq!(unescape(r"a\n\101\0618\q\"), "a\nA18q");
        assert_eq!(unescape(r"\303\251 \351 \é"), "é é é");
    }
}
