//! MI's input syntax.

use std::str::FromStr;

use commands::{Error, Result, bail, words};

/// A line without its token: `-operation --thread 1 ARGUMENTS`.
pub struct Request<'a> {
    pub operation: &'a str,
    pub thread: Option<u32>,
    pub lane: Option<u32>,
    pub frame: Option<usize>,
    pub language: Option<&'a str>,
    /// `--all`, or `--thread-group`: there is only one.
    pub all_threads: bool,
    /// What follows those general options.
    pub text: &'a str,
}

/// The digits that a line starts with, and the rest.
pub fn split_token(line: &str) -> (&str, &str) {
    let line = line.trim();
    line.split_at(line.find(|c: char| !c.is_ascii_digit()).unwrap_or(line.len()))
}

impl<'a> Request<'a> {
    /// `line` starts after the dash.
    pub fn parse(line: &'a str) -> Result<Self> {
        let (operation, text) = words::split_first(line);
        let mut request = Self {
            operation,
            thread: None,
            lane: None,
            frame: None,
            language: None,
            all_threads: false,
            text,
        };
        loop {
            let (option, after_option) = words::split_first(request.text);
            let (value, after_value) = words::split_first(after_option);
            match option {
                "--thread" => set_once(&mut request.thread, option, value)?,
                "--lane" => set_once(&mut request.lane, option, value)?,
                "--frame" => set_once(&mut request.frame, option, value)?,
                "--language" => request.language = Some(value),
                "--thread-group" if value == "i1" => request.all_threads = true,
                "--thread-group" => bail!("Invalid thread group for the --thread-group option"),
                "--all" => request.all_threads = true,
                _ => return Ok(request),
            }
            request.text = if option == "--all" { after_option } else { after_value };
        }
    }

    pub fn arguments(&self) -> Result<Arguments<'a>> {
        let mut words = Vec::new();
        let mut rest = self.text;
        while !rest.is_empty() {
            let (word, after) = match rest.strip_prefix('"') {
                Some(inside) => c_string(inside).ok_or_else(|| {
                    Error::new(format!(
                        "Problem parsing arguments: {} {}",
                        self.operation, self.text
                    ))
                })?,
                None => (words::split_first(rest).0.into(), words::split_first(rest).1),
            };
            words.push(word);
            rest = after.trim_start();
        }
        Ok(Arguments { operation: self.operation, words })
    }
}

fn set_once<T: FromStr>(slot: &mut Option<T>, option: &str, value: &str) -> Result {
    let Ok(value) = value.parse() else { bail!("Invalid value for the '{option}' option") };
    if slot.replace(value).is_some() {
        bail!("Duplicate '{option}' option");
    }
    Ok(())
}

/// The text up to the closing quote, which must end a word, and what follows.
fn c_string(text: &str) -> Option<(String, &str)> {
    let mut is_escaped = false;
    let end = text.find(|c| {
        let closes = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        closes
    })?;
    let after = &text[end + 1..];
    after
        .chars()
        .next()
        .is_none_or(char::is_whitespace)
        .then(|| (words::unescape(&text[..end]), after))
}

/// An operation's own options and parameters.
pub struct Arguments<'a> {
    operation: &'a str,
    pub words: Vec<String>,
}

/// The options that were given, each with its value if it takes one.
pub struct Options(Vec<(&'static str, String)>);

impl Arguments<'_> {
    /// Takes the leading options. Of those `known`, the ones that end in `=` have a value.
    pub fn take_options(&mut self, known: &[&'static str]) -> Result<Options> {
        let mut given = Vec::new();
        while self.words.first().is_some_and(|word| word.starts_with('-')) {
            let word = self.words.remove(0);
            match known.iter().find(|option| option.trim_end_matches('=') == word) {
                _ if word == "--" => break,
                None => return Err(self.error(&format!("Unknown option ``{}''", &word[1..]))),
                Some(option) if !option.ends_with('=') => given.push((*option, String::new())),
                Some(_) if self.words.is_empty() => {
                    return Err(self.error(&format!("Option {word} requires an argument")));
                }
                Some(option) => given.push((option.trim_end_matches('='), self.words.remove(0))),
            }
        }
        Ok(Options(given))
    }

    /// Takes one option that has no value, wherever it stands.
    pub fn take_flag(&mut self, flag: &str) -> bool {
        self.words.extract_if(.., |word| word == flag).count() > 0
    }

    pub fn exactly<const N: usize>(&self, usage: &str) -> Result<[String; N]> {
        self.words.clone().try_into().map_err(|_| self.usage(usage))
    }

    pub fn number<T: FromStr>(&self, word: &str) -> Result<T> {
        word.parse().map_err(|_| self.error(&format!("Invalid number \"{word}\"")))
    }

    pub fn usage(&self, parameters: &str) -> Error {
        self.error(&format!("Usage: {parameters}"))
    }

    pub fn error(&self, message: &str) -> Error {
        Error::new(format!("-{}: {message}", self.operation))
    }
}

impl Options {
    pub fn value(&self, option: &str) -> Option<&str> {
        self.0.iter().rfind(|(name, _)| *name == option).map(|(_, value)| value.as_str())
    }

    pub fn has(&self, option: &str) -> bool {
        self.value(option).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn general_options_come_before_the_arguments() {
        let request = Request::parse(r#"op --thread 6 --lane 5 -c "a == \"b\"" -t -- -x"#).unwrap();
        assert_eq!((request.operation, request.thread, request.lane), ("op", Some(6), Some(5)));
        let mut arguments = request.arguments().unwrap();
        let options = arguments.take_options(&["-c=", "-t", "-d"]).unwrap();
        assert_eq!(
            (options.value("-c"), options.has("-t"), options.has("-d")),
            (Some("a == \"b\""), true, false)
        );
        assert_eq!(arguments.words, ["-x"]);
    }

    #[test]
    fn an_open_string_is_an_error() {
        let error = Request::parse(r#"op "a\""#).unwrap().arguments().err().unwrap();
        assert_eq!(error.to_string(), r#"Problem parsing arguments: op "a\""#);
    }
}
