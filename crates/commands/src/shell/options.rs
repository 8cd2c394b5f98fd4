//! The `-option` words that come before a command's other arguments.

use crate::{Completions, Result, Session, bail, words};

/// An option's name, without its dash, and what follows it.
#[derive(Clone, Copy, Debug)]
pub enum Dashed {
    Flag(&'static str),
    /// Optionally followed by `on` or `off`.
    Switch(&'static str),
    /// Followed by one word.
    Valued(&'static str),
}

impl Dashed {
    fn name(self) -> &'static str {
        match self {
            Self::Flag(name) | Self::Switch(name) | Self::Valued(name) => name,
        }
    }
}

/// The options that were given, each with its value: `on` for a flag.
#[derive(Debug, Default)]
pub struct Options<'a> {
    given: Vec<(&'static str, &'a str)>,
    /// Whether a `--` ended them, so that what follows is no option even with a dash.
    pub(crate) is_closed: bool,
}

impl<'a> Options<'a> {
    /// Reads options up to `--` or the first other word, and returns the rest.
    pub fn take(known: &[Dashed], mut text: &'a str) -> Result<(Self, &'a str)> {
        let mut given = Vec::new();
        loop {
            let (word, rest) = words::split_first(text);
            let Some(name) = word.strip_prefix('-') else { break };
            if name == "-" {
                return Ok((Self { given, is_closed: true }, rest));
            }
            let starts = known.iter().filter(|option| words::abbreviates(name, option.name()));
            let starts: Vec<_> = starts.collect();
            let option = match (starts.iter().find(|option| option.name() == name), &starts[..]) {
                (Some(option), _) | (None, [option]) => **option,
                (None, []) => break,
                (None, _) => bail!("Ambiguous option at: {text}"),
            };
            let (next, after) = words::split_first(rest);
            let (value, after) = match option {
                Dashed::Valued(name) if next.is_empty() => bail!("-{name} requires an argument"),
                Dashed::Valued(_) => (next, after),
                Dashed::Switch(_) if words::boolean(next).is_some() => (next, after),
                Dashed::Switch(_) | Dashed::Flag(_) => ("on", rest),
            };
            given.push((option.name(), value));
            text = after;
        }
        Ok((Self { given, is_closed: false }, text))
    }

    /// The same for a command whose other arguments never start with a dash.
    pub fn take_strictly(known: &[Dashed], text: &'a str) -> Result<(Self, &'a str)> {
        let (options, rest) = Self::take(known, text)?;
        if rest.starts_with('-') && !options.is_closed {
            bail!("Unrecognized option at: {rest}");
        }
        Ok((options, rest))
    }

    pub fn value(&self, name: &str) -> Option<&'a str> {
        self.given.iter().rev().find(|(given, _)| *given == name).map(|&(_, value)| value)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.value(name).and_then(words::boolean) == Some(true)
    }

    /// Completes an option's name, or else hands what follows the options to `otherwise`.
    pub fn complete(
        session: &mut Session,
        known: &[Dashed],
        text: &str,
        otherwise: fn(&mut Session, &str) -> Completions,
    ) -> Completions {
        let last = text.rsplit(' ').next().unwrap_or(text);
        let before = Options::take(known, &text[..text.len() - last.len()]);
        if last.starts_with('-') && before.is_ok_and(|(_, rest)| rest.is_empty()) {
            let names = known.iter().map(|option| format!("-{}", option.name()));
            return Completions::last_word(text, names);
        }
        match Options::take(known, text) {
            // An option's value is being typed.
            Ok((_, "")) if !last.is_empty() => Completions::default(),
            Ok((_, rest)) => otherwise(session, rest).within(text, rest),
            Err(_) => Completions::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KNOWN: [Dashed; 3] =
        [Dashed::Flag("full"), Dashed::Switch("past-main"), Dashed::Valued("frame-info")];

    #[test]
    fn options_end_at_the_first_other_word() {
        let (options, rest) = Options::take(&KNOWN, "-fu -p off -fr location -3").unwrap();
        assert!(options.is_on("full") && !options.is_on("past-main"));
        assert_eq!((options.value("frame-info"), rest), (Some("location"), "-3"));
        assert_eq!(Options::take(&KNOWN, "-- -full").unwrap().1, "-full");
        assert_eq!(
            Options::take(&KNOWN, "-f 1").unwrap_err().to_string(),
            "Ambiguous option at: -f 1"
        );
    }
}
