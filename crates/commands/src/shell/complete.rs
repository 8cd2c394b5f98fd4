//! Completing a command line, and the completers that commands share.

use std::path::Path;

use super::registry::{Entry, join, split_name};
use crate::{Session, words};

/// How many commands a line may name inside each other, as `with` and `help` do, and be completed.
const MAX_DEPTH: usize = 64;

/// How many commands' arguments are being completed.
#[derive(Default)]
struct Depth(usize);

/// What may stand in place of the text from `start` on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Completions {
    /// A byte offset into the completed text.
    pub start: usize,
    pub candidates: Vec<String>,
}

impl Completions {
    /// Those of `names` that start with the last word of `text`.
    pub fn last_word(text: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let start = text.rfind([' ', '\t']).map_or(0, |space| space + 1);
        let names = names.into_iter().filter(|name| name.as_ref().starts_with(&text[start..]));
        Self { start, candidates: names.map(|name| name.as_ref().to_owned()).collect() }
    }

    /// For completions of `tail`, the same as completions of the `whole` that it ends.
    #[must_use]
    pub fn within(mut self, whole: &str, tail: &str) -> Self {
        self.start += whole.len() - tail.len();
        self
    }
}

impl Session<'_> {
    /// The sorted completions of a line.
    pub fn complete(&mut self, line: &str) -> Completions {
        let mut completions = command(self, line);
        completions.candidates.sort();
        completions.candidates.dedup();
        completions
    }
}

/// Completes a command and its arguments.
pub fn command(session: &mut Session, line: &str) -> Completions {
    subcommand(session, "", line)
}

/// Completes what follows the command `prefix`.
pub(crate) fn subcommand(session: &mut Session, prefix: &str, line: &str) -> Completions {
    let depth = session.shell.state::<Depth>();
    if depth.borrow().0 >= MAX_DEPTH {
        return Completions::default();
    }
    depth.borrow_mut().0 += 1;
    let completions = name_or_arguments(session, prefix, line);
    depth.borrow_mut().0 -= 1;
    completions
}

fn name_or_arguments(session: &mut Session, prefix: &str, line: &str) -> Completions {
    let shell = session.shell.clone();
    let (word, rest) = split_name(line);
    if rest.is_empty() {
        let registry = shell.registry.borrow();
        // A built-in alias that only shortens its command's name would get in the way of that name.
        let is_short = |name: &str, entry: &Entry| matches!(entry, Entry::Alias(it) if !it.user_defined && it.target.starts_with(&join(prefix, name)));
        let entries = registry.starting_with(prefix, word).filter(|(name, it)| !is_short(name, it));
        let candidates = entries.map(|(name, _)| name.into()).collect();
        return Completions { start: line.len() - word.len(), candidates };
    }
    let Ok(found) = shell.registry.borrow().find_under(prefix, word) else {
        return Completions::default();
    };
    let arguments = rest.trim_start();
    let mut completions = Completions::default();
    if found.command.is_prefix {
        completions = subcommand(session, &found.command.name, arguments);
    }
    if let (true, Some(completer)) = (completions.candidates.is_empty(), &found.command.completer) {
        completions = completer(session, arguments);
    }
    completions.within(line, arguments)
}

/// Completes the last word as a path. A directory ends with a slash.
pub fn filename(_: &mut Session, text: &str) -> Completions {
    let path = text.rsplit([' ', '\t']).next().unwrap_or(text);
    let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
    let entries = Path::new(".").join(words::expand_tilde(folder)).read_dir();
    let names = entries.into_iter().flatten().flatten().map(|entry| {
        let slash = if entry.path().is_dir() { "/" } else { "" };
        format!("{folder}{}{slash}", entry.file_name().display())
    });
    Completions::last_word(text, names)
}

/// Completes the name at the end of an expression.
pub fn expression(session: &mut Session, text: &str) -> Completions {
    crate::data::complete_expression(session, text)
}

/// Completes a function or a source file.
pub fn location(session: &mut Session, text: &str) -> Completions {
    crate::source::complete_location(session, text)
}

pub fn nothing(_: &mut Session, _: &str) -> Completions {
    Completions::default()
}
