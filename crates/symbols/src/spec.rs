//! Location specs: how a user names a place in the code.

use std::fmt;

use crate::{Error, Result, names};

const KEYWORDS: [&str; 6] = ["if", "thread", "task", "lane", "inferior", "-force-condition"];
const OPTIONS: [&str; 5] = ["-source", "-function", "-qualified", "-line", "-label"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    pub file: Option<String>,
    pub function: Option<String>,
    pub label: Option<String>,
    pub line: Option<LineOffset>,
    /// `-qualified`: the function's name is complete, and matches in no other scope.
    pub is_qualified: bool,
    /// Written with `-source`, `-function`, `-label` or `-line`.
    pub is_explicit: bool,
    /// The user named no file: [`crate::Program::anchor`] filled it in.
    pub is_in_default_file: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineOffset {
    Absolute(u32),
    /// `+N` or `-N`.
    Relative(i64),
}

impl LineOffset {
    fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(['+', '-']).unwrap_or(text).trim_start();
        if text.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let number = if digits.is_empty() { 0 } else { digits.parse().unwrap_or(u32::MAX) };
        Some(match text.as_bytes()[0] {
            b'+' => Self::Relative(number.into()),
            b'-' => Self::Relative(-i64::from(number)),
            _ => Self::Absolute(number),
        })
    }
}

impl Spec {
    /// Parses the spec at the start of `text`, and returns the rest: from a comma, or from one of the
    /// words `if`, `thread`, `task`, `lane`, `inferior` and `-force-condition`.
    /// `*ADDRESS` is an expression, and the caller's to handle. Empty text gives the default spec.
    pub fn parse(text: &str) -> Result<(Self, &str)> {
        let mut spec = Self::default();
        let mut rest = text.trim_start();
        while is_option(rest) {
            rest = spec.parse_option(rest)?.trim_start();
        }
        if spec.is_explicit {
            if spec.file.is_some()
                && (&spec.function, &spec.label, spec.line) == (&None, &None, None)
            {
                return Err(Error::Other(
                    "Source filename requires function, label, or line offset.".into(),
                ));
            }
        } else if !rest.is_empty() && !rest.starts_with(',') && !starts_with_keyword(rest, true) {
            rest = spec.parse_parts(rest)?;
        }
        Ok((spec, rest.trim_start()))
    }

    fn parse_option<'a>(&mut self, text: &'a str) -> Result<&'a str> {
        let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
        let option = OPTIONS.into_iter().find(|option| option.starts_with(word));
        let option = option.ok_or_else(|| {
            Error::Other(format!("invalid explicit location argument, \"{word}\""))
        })?;
        if option == "-qualified" {
            self.is_qualified = true;
            return Ok(rest);
        }
        let rest = rest.trim_start();
        let (value, rest) = match option {
            "-function" => part(rest)?,
            _ if rest.starts_with(['\'', '"']) => part(rest)?,
            _ => rest.split_at(rest.find([' ', '\t', ',']).unwrap_or(rest.len())),
        };
        if value.is_empty() {
            return Err(Error::Other(format!("missing argument for \"{word}\"")));
        }
        self.is_explicit = true;
        match option {
            "-source" => self.file = Some(value.into()),
            "-function" => self.function = Some(value.into()),
            "-label" => self.label = Some(value.into()),
            _ => {
                let malformed = Error::Other(format!("malformed line offset: \"{value}\""));
                self.line = Some(LineOffset::parse(value).ok_or(malformed)?);
            }
        }
        Ok(rest)
    }

    /// Parses `FILE:FUNCTION:LABEL` or `FILE:LINE`, of which the leading parts may be left out.
    fn parse_parts<'a>(&mut self, mut text: &'a str) -> Result<&'a str> {
        let mut parts = Vec::new();
        loop {
            let (value, rest) = part(text.trim_start())?;
            parts.push(value);
            text = rest.trim_start();
            match text.strip_prefix(':') {
                Some(rest) => text = rest,
                None => break,
            }
        }
        // A file and its line may share one pair of quotes.
        if let [whole] = parts[..]
            && let Some((file, place)) = whole
                .split_once(':')
                .filter(|(file, rest)| is_file_name(file) && !rest.starts_with(':'))
        {
            parts = vec![file, place];
        }
        let unexpected =
            |what: &str| Error::Other(format!("malformed linespec error: unexpected {what}"));
        if parts.contains(&"") {
            return Err(unexpected(if parts.last() == Some(&"") {
                "end of input"
            } else {
                "colon"
            }));
        }
        self.line = parts.last().and_then(|last| LineOffset::parse(last));
        parts.truncate(parts.len() - usize::from(self.line.is_some()));
        let owned = |text: &str| Some(text.to_owned());
        match (&parts[..], self.line) {
            ([], _) => {}
            ([file], Some(_)) => self.file = owned(file),
            ([function], None) => self.function = owned(function),
            ([file, function], _) if is_file_name(file) => {
                (self.file, self.function) = (owned(file), owned(function));
            }
            ([function, label], _) => (self.function, self.label) = (owned(function), owned(label)),
            ([file, function, label], _) => {
                (self.file, self.function, self.label) =
                    (owned(file), owned(function), owned(label));
            }
            _ => return Err(unexpected("colon")),
        }
        if let Some((number, word)) = self.function.as_ref().and_then(|name| name.split_once(' '))
            && LineOffset::parse(number).is_some()
        {
            return Err(unexpected(&format!("string, \"{}\"", word.trim())));
        }
        Ok(text)
    }
}

fn is_file_name(text: &str) -> bool {
    text.contains(['.', '/']) && !text.contains(['(', '<', ':'])
}

fn is_option(text: &str) -> bool {
    text.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
        && !starts_with_keyword(text, true)
}

/// A function may be called `thread`, so at the start a keyword needs something after it.
fn starts_with_keyword(text: &str, is_first: bool) -> bool {
    KEYWORDS.iter().any(|keyword| match text.strip_prefix(keyword) {
        Some("") => !is_first || keyword.starts_with('-'),
        Some(rest) if *keyword == "if" => rest.starts_with([' ', '\t', '(']),
        Some(rest) => {
            rest.starts_with([' ', '\t']) && !(is_first && rest.trim_start().starts_with("if "))
        }
        None => false,
    })
}

/// Splits off a quoted string, or the text up to a colon, a comma, a keyword or an option.
fn part(text: &str) -> Result<(&str, &str)> {
    if let Some(quote) = text.chars().next().filter(|first| matches!(first, '\'' | '"')) {
        return text[1..].split_once(quote).ok_or_else(|| Error::Other("unmatched quote".into()));
    }
    let ends_part = |(at, token): &(usize, &str)| {
        let rest = &text[*at..];
        matches!(*token, ":" | ",")
            || text[..*at].ends_with([' ', '\t'])
                && (starts_with_keyword(rest, false) || is_option(rest) || is_thread_clause(rest))
    };
    let end = names::top_level(text).find(ends_part).map_or(text.len(), |(at, _)| at);
    Ok((text[..end].trim_end(), &text[end..]))
}

/// `thread N` may be shortened.
fn is_thread_clause(text: &str) -> bool {
    text.split_once(' ').is_some_and(|(word, rest)| {
        "thread".starts_with(word) && rest.starts_with(|c: char| c.is_ascii_digit())
    })
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| match line {
            LineOffset::Absolute(line) => line.to_string(),
            LineOffset::Relative(offset) => format!("{offset:+}"),
        });
        let parts = [
            ("-source", &self.file),
            ("-function", &self.function),
            ("-label", &self.label),
            ("-line", &line),
        ];
        let parts = parts.into_iter().filter_map(|(option, value)| Some((option, value.as_ref()?)));
        let parts: Vec<_> = match self.is_explicit {
            true => parts.map(|(option, value)| format!("{option} {value}")).collect(),
            false => parts.map(|(_, value)| value.clone()).collect(),
        };
        let qualified = if self.is_qualified { "-qualified " } else { "" };
        write!(f, "{qualified}{}", parts.join(if self.is_explicit { " " } else { ":" }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spec_ends_where_its_clauses_start() {
        for (text, spec, rest) in [
            ("a.c:12 if x > 1", "a.c:12", "if x > 1"),
            ("ns::f<a, b>(int, char) const thread 2", "ns::f<a, b>(int, char) const", "thread 2"),
            ("A::operator,(int), \"x\"", "A::operator,(int)", ", \"x\""),
            ("'my file.c':f:done", "my file.c:f:done", ""),
            ("\"a.c:7\"", "a.c:7", ""),
            ("-func f(int) -li +3 if(y)", "-function f(int) -line +3", "if(y)"),
            ("-q main", "-qualified main", ""),
            ("if x", "", "if x"),
            ("thread", "thread", ""),
        ] {
            let (parsed, left) = Spec::parse(text).unwrap();
            assert_eq!((parsed.to_string().as_str(), left), (spec, rest));
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, message) in [
            ("a.c:", "malformed linespec error: unexpected end of input"),
            ("12 twelve", "malformed linespec error: unexpected string, \"twelve\""),
            ("'main", "unmatched quote"),
            ("-source a.c", "Source filename requires function, label, or line offset."),
            ("-line x", "malformed line offset: \"x\""),
            ("-colour red", "invalid explicit location argument, \"-colour\""),
        ] {
            assert_eq!(Spec::parse(text).unwrap_err().to_string(), message);
        }
    }
}
