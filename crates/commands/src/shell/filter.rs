//! The arguments that narrow a list of symbols.

use crate::{Dashed, Options, Result, bail, words};

/// What follows a command that lists symbols: `[FLAGS] [-t TYPE] [--] [NAME]`.
pub(crate) struct Filter<'a> {
    flags: [Options<'a>; 2],
    pub type_name: &'a str,
    pub name: &'a str,
}

impl<'a> Filter<'a> {
    pub fn parse(flags: &[Dashed], text: &'a str) -> Result<Self> {
        let (before, rest) = Options::take(flags, text)?;
        if before.is_closed {
            return Ok(Self { flags: [before, Options::default()], type_name: "", name: rest });
        }
        let (type_name, rest) = take_type_pattern(rest)?;
        let (after, name) = Options::take_strictly(flags, rest)?;
        Ok(Self { flags: [before, after], type_name, name })
    }

    pub fn is_on(&self, flag: &str) -> bool {
        self.flags.iter().any(|flags| flags.is_on(flag))
    }
}

/// The expression after `-t`, which may be quoted and is empty without a `-t`, and the rest.
fn take_type_pattern(text: &str) -> Result<(&str, &str)> {
    let Some(text) =
        text.strip_prefix("-t").filter(|rest| rest.is_empty() || rest.starts_with(' '))
    else {
        return Ok(("", text));
    };
    let text = text.trim_start();
    let quoted = text.strip_prefix(['\'', '"']).and_then(|rest| rest.split_once(&text[..1]));
    match quoted.unwrap_or_else(|| words::split_first(text)) {
        ("", "") => bail!("-t requires an argument"),
        (pattern, rest) => Ok((pattern, rest.trim_start())),
    }
}
