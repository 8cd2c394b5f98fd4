//! Numbers of breakpoints, threads and the like, alone and in lists: `1 3-5 $last`.

use std::ops::RangeInclusive;

use crate::{Result, Session, bail, words};

/// The most numbers that a list may spell out.
const MAX_NUMBERS: usize = 1 << 17;

/// A literal or a debugger variable. `None` if `word` is neither.
pub fn number(session: &mut Session, word: &str) -> Result<Option<i64>> {
    let Some(name) = word.strip_prefix('$') else { return Ok(word.parse().ok()) };
    let value = session.engine.evaluate(word)?;
    if !values::classify::is_integer(value.ty()) {
        let is_history = name.chars().all(|c| c == '$' || c.is_ascii_digit());
        let kind = if is_history { "History value" } else { "Convenience variable" };
        bail!("{kind} must have integer value.");
    }
    session.evaluate_integer(word).map(Some)
}

/// `N` or `N-M`. `None` if `word` is neither.
pub fn range(session: &mut Session, word: &str) -> Result<Option<RangeInclusive<u32>>> {
    let (first, last) = word.split_once('-').unwrap_or((word, word));
    if first.is_empty() && last.starts_with(|c: char| c.is_ascii_digit() || c == '$') {
        bail!("negative value");
    }
    let Some(first) = number(session, first)? else { return Ok(None) };
    let last = number(session, last)?.unwrap_or(-1);
    match (u32::try_from(first), u32::try_from(last)) {
        _ if first < 0 => bail!("negative value"),
        _ if last < first => bail!("inverted range"),
        (Ok(first), Ok(last)) => Ok(Some(first..=last)),
        _ => Ok(None),
    }
}

/// Whether `text` starts with something that is meant as a number.
fn starts_with_number(text: &str) -> bool {
    let text = text.strip_prefix('-').unwrap_or(text);
    text.starts_with(|c: char| c.is_ascii_digit() || c == '$')
}

/// Numbers in the order in which they were given.
#[derive(Clone, Debug, Default)]
pub struct NumberList(Vec<RangeInclusive<u32>>);

impl NumberList {
    /// Reads the list at the start of `text`, and returns the rest.
    pub fn take<'a>(session: &mut Session, text: &'a str) -> Result<(Self, &'a str)> {
        Self::take_with(text, |word| match range(session, word)? {
            Some(range) => Ok(Some(range)),
            None => bail!("Arguments must be numbers or '$' variables."),
        })
    }

    /// Reads a list that is all of `text`.
    pub fn parse(session: &mut Session, text: &str) -> Result<Self> {
        match Self::take(session, text)? {
            (list, "") => Ok(list),
            _ => bail!("Arguments must be numbers or '$' variables."),
        }
    }

    /// The same as `take` for ids that may name their inferior: `1.2`, `1.*`.
    pub fn take_ids<'a>(session: &mut Session, text: &'a str) -> Result<(Self, &'a str)> {
        Self::take_with(text, |word| {
            let (inferior, ids) = word.split_once('.').unwrap_or(("1", word));
            let ids = if ids == "*" { Some(1..=u32::MAX) } else { range(session, ids)? };
            match (number(session, inferior)?, ids) {
                (Some(..=-1), _) => bail!("negative value"),
                (Some(1), Some(ids)) if *ids.start() > 0 => Ok(Some(ids)),
                (Some(2..), Some(_)) => Ok(None),
                _ => bail!("Invalid thread ID: {word}"),
            }
        })
    }

    /// Reads a list of ids that is all of `text`. An empty one stands for all ids.
    pub fn parse_ids(session: &mut Session, text: &str) -> Result<Self> {
        match Self::take_ids(session, text)? {
            _ if text.is_empty() => Ok(Self(vec![0..=u32::MAX])),
            (list, "") => Ok(list),
            (_, junk) => bail!("Invalid thread ID: {junk}"),
        }
    }

    fn take_with(
        mut text: &str,
        mut parse: impl FnMut(&str) -> Result<Option<RangeInclusive<u32>>>,
    ) -> Result<(Self, &str)> {
        let mut ranges = Vec::new();
        while starts_with_number(text) {
            let (word, rest) = words::split_first(text);
            ranges.extend(parse(word)?);
            text = rest;
        }
        Ok((Self(ranges), text))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, number: u64) -> bool {
        u32::try_from(number).is_ok_and(|number| self.0.iter().any(|range| range.contains(&number)))
    }

    pub fn ranges(&self) -> &[RangeInclusive<u32>] {
        &self.0
    }

    pub fn numbers(&self) -> Result<Vec<u32>> {
        spell_out(self.0.iter().cloned().flatten())
    }
}

pub(crate) fn spell_out(numbers: impl Iterator<Item = u32>) -> Result<Vec<u32>> {
    let numbers: Vec<u32> = numbers.take(MAX_NUMBERS + 1).collect();
    if numbers.len() > MAX_NUMBERS {
        bail!("A list may hold at most {MAX_NUMBERS} numbers.");
    }
    Ok(numbers)
}
