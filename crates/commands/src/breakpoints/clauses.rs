//! The `thread`, `if` and `-force-condition` that may follow a location or an expression.

use engine::NewBreakpoint;

use crate::{Result, Session, bail, words};

/// Whether `text` starts with a clause such as `thread 2` or `if x`.
fn starts_clause(text: &str) -> bool {
    // In `break thread if x`, the first word names a function.
    let (word, rest) = words::split_first(text);
    looks_like_clause(text) && !(word == "thread" && looks_like_clause(rest))
}

fn looks_like_clause(text: &str) -> bool {
    let (word, rest) = words::split_first(text);
    let is_numbered = rest.starts_with(|c: char| c.is_ascii_digit() || c == '$');
    let is_abbreviation = words::abbreviates(word, "thread") || words::abbreviates(word, "task");
    match word {
        "if" => !rest.is_empty(),
        "thread" => is_numbered || rest.starts_with(char::is_alphabetic),
        "-force-condition" => true,
        _ => word.starts_with("if(") || is_abbreviation && is_numbered,
    }
}

/// The offset of the first character outside quotes and brackets that `wanted` accepts.
pub(super) fn find_outermost(text: &str, wanted: impl Fn(usize, char) -> bool) -> Option<usize> {
    let (mut depth, mut quote, mut escaped) = (0usize, None, false);
    for (at, letter) in text.char_indices() {
        match letter {
            _ if std::mem::take(&mut escaped) => {}
            '\\' => escaped = true,
            _ if quote.is_some() => quote = quote.filter(|&open| open != letter),
            _ if depth == 0 && wanted(at, letter) => return Some(at),
            '"' | '\'' => quote = Some(letter),
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

/// Splits a location or an expression from the clauses after it.
pub(super) fn split_clauses(text: &str) -> (&str, &str) {
    let starts_word = |at| at == 0 || text[..at].ends_with([' ', '\t']);
    let end = find_outermost(text, |at, letter| {
        letter != ' ' && starts_word(at) && starts_clause(&text[at..])
    });
    let (subject, clauses) = text.split_at(end.unwrap_or(text.len()));
    (subject.trim(), clauses)
}

pub(super) fn apply_clauses(
    session: &mut Session,
    mut text: &str,
    new: &mut NewBreakpoint,
) -> Result {
    while !text.is_empty() {
        let (word, rest) = words::split_first(text);
        let (argument, after) = words::split_first(rest);
        text = if let Some(condition) = text.strip_prefix("if") {
            let (condition, after) = split_clauses(condition);
            new.options.condition = Some(condition.into());
            after
        } else if word == "-force-condition" {
            new.force_condition = true;
            rest
        } else if !words::abbreviates(word, "thread") {
            bail!("Unknown task {argument}.");
        } else if new.options.thread.is_some() {
            bail!("You can specify only one thread.");
        } else {
            new.options.thread = Some(crate::threads::parse_thread(session, argument)?.id);
            after
        };
        if !text.is_empty() && !starts_clause(text) {
            bail!("Junk at end of arguments.");
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clauses_start_at_keywords_outside_brackets_and_quotes() {
        assert_eq!(split_clauses("f(int, t 1) if(x) t 2"), ("f(int, t 1)", "if(x) t 2"));
        assert_eq!(split_clauses("if x"), ("", "if x"));
        assert_eq!(split_clauses("thread"), ("thread", ""));
        assert_eq!(split_clauses("thread if x"), ("thread", "if x"));
        assert_eq!(split_clauses("thread thread 1"), ("thread", "thread 1"));
        assert_eq!(split_clauses(&("thread ".repeat(100_000) + "1")).1, "thread 1");
        assert_eq!(split_clauses("thread == 1 thread 2"), ("thread == 1", "thread 2"));
        assert_eq!(split_clauses("t * 2 == \" if x\""), ("t * 2 == \" if x\"", ""));
    }
}
