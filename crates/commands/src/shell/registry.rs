//! The table of commands, and finding one by its abbreviated words.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::{Command, Result, bail};

#[derive(Clone, Debug)]
pub(crate) struct Alias {
    /// The full name of a command.
    pub target: String,
    /// These go before the user's arguments.
    pub arguments: String,
    pub user_defined: bool,
    /// Whether `help` shows it.
    pub listed: bool,
}

#[derive(Clone)]
pub(crate) enum Entry {
    Command(Rc<Command>),
    Alias(Alias),
}

/// A line, split into its command and the rest.
pub(crate) struct Found<'a> {
    pub command: Rc<Command>,
    /// The alias by which it was named.
    pub alias: Option<String>,
    /// What an alias adds before `arguments`.
    pub defaults: String,
    pub arguments: &'a str,
}

#[derive(Default)]
pub(crate) struct Registry {
    /// By full name. A subcommand's name is its prefix's, a space and one word.
    entries: BTreeMap<String, Entry>,
    /// The names whose next use gets a warning, each with its replacement.
    deprecated: BTreeMap<String, Option<String>>,
}

pub(crate) fn join(prefix: &str, word: &str) -> String {
    if prefix.is_empty() || word.is_empty() {
        [prefix, word].concat()
    } else {
        [prefix, word].join(" ")
    }
}

/// Splits off what can be a command's name.
pub(crate) fn split_name(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let in_name = |c: char| c.is_ascii_alphanumeric() || "-_.+<>$".contains(c);
    let end = match text.chars().next() {
        Some('!' | '|') => 1,
        _ => text.find(|c| !in_name(c)).unwrap_or(text.len()),
    };
    text.split_at(end)
}

impl Registry {
    /// Replaces any command of the same name, and makes the prefixes that are missing.
    pub fn add(&mut self, mut command: Command) {
        if let Some((parent, _)) = command.name.rsplit_once(' ') {
            match self.entries.get_mut(parent) {
                Some(Entry::Command(parent)) => Rc::make_mut(parent).is_prefix = true,
                _ => {
                    let help = format!("Commands that start with \"{parent}\".");
                    self.add(Command::prefix(parent, command.class, &help));
                }
            }
        }
        command.is_prefix |= self.children(&command.name).next().is_some();
        for name in &command.aliases {
            let target = command.name.clone();
            self.add_alias(
                name,
                Alias { target, arguments: String::new(), user_defined: false, listed: true },
            );
        }
        self.entries.insert(command.name.clone(), Entry::Command(Rc::new(command)));
    }

    pub fn add_alias(&mut self, name: &str, alias: Alias) {
        self.entries.insert(name.into(), Entry::Alias(alias));
    }

    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.get(name)
    }

    /// The command with exactly this name.
    pub fn get(&self, name: &str) -> Option<Rc<Command>> {
        match self.entries.get(name)? {
            Entry::Command(command) => Some(command.clone()),
            Entry::Alias(_) => None,
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.entries.iter().map(|(name, entry)| (name.as_str(), entry))
    }

    /// The entries directly under `prefix`, each with its last word.
    pub fn children(&self, prefix: &str) -> impl Iterator<Item = (&str, &Entry)> {
        self.starting_with(prefix, "")
    }

    pub fn starting_with(&self, prefix: &str, word: &str) -> impl Iterator<Item = (&str, &Entry)> {
        let skipped = if prefix.is_empty() { 0 } else { prefix.len() + 1 };
        let start = if prefix.is_empty() { word.to_owned() } else { format!("{prefix} {word}") };
        self.entries
            .range(start.clone()..)
            .take_while(move |(name, _)| name.starts_with(&start))
            .map(move |(name, entry)| (&name[skipped..], entry))
            .filter(|(word, _)| !word.contains(' '))
    }

    /// The aliases that `help` shows for a command.
    pub fn aliases_of(&self, command: &str) -> impl DoubleEndedIterator<Item = (&String, &Alias)> {
        self.entries.iter().filter_map(move |(name, entry)| match entry {
            Entry::Alias(alias) if alias.listed && alias.target == command => Some((name, alias)),
            _ => None,
        })
    }

    pub fn deprecate(&mut self, name: &str, replacement: Option<String>) {
        if let Some(Entry::Alias(alias)) = self.entries.get_mut(name) {
            alias.listed = false;
        }
        self.deprecated.insert(name.into(), replacement);
    }

    /// The warning that is due for a deprecated name, once.
    pub fn take_warning(&mut self, found: &Found) -> Option<String> {
        let name = &found.command.name;
        let of_alias = found.alias.as_ref().and_then(|alias| self.deprecated.remove(alias));
        let (subject, replacement) = match (self.deprecated.remove(name), &found.alias) {
            (Some(replacement), Some(alias)) => {
                (format!("command '{name}' ({alias})"), replacement)
            }
            (Some(replacement), None) => (format!("command '{name}'"), replacement),
            (None, alias) => {
                (format!("'{}', an alias for the command '{name}',", alias.as_ref()?), of_alias?)
            }
        };
        let advice =
            replacement.map_or("No alternative known".into(), |name| format!("Use '{name}'"));
        Some(format!("Warning: {subject} is deprecated.\n{advice}.\n"))
    }

    fn resolve(&self, prefix: &str, word: &str) -> Option<Found<'static>> {
        let name = join(prefix, word);
        let (command, alias, defaults) = match self.entries.get(&name)? {
            Entry::Command(command) => (command.clone(), None, String::new()),
            Entry::Alias(alias) => (self.get(&alias.target)?, Some(name), alias.arguments.clone()),
        };
        Some(Found { command, alias, defaults, arguments: "" })
    }

    /// The commands under `prefix` that `word` may stand for.
    fn matches(&self, prefix: &str, word: &str) -> Vec<Found<'static>> {
        if word.is_empty() {
            return Vec::new();
        } else if let Some(exact) = self.resolve(prefix, word) {
            return vec![exact];
        }
        let entries = self.starting_with(prefix, word);
        let mut matches: Vec<_> =
            entries.filter_map(|(word, _)| self.resolve(prefix, word)).collect();
        matches.dedup_by(|a, b| Rc::ptr_eq(&a.command, &b.command) && a.defaults == b.defaults);
        matches
    }

    /// Follows the words of `line` as far as they name subcommands of `prefix`.
    pub fn find_under<'a>(&self, prefix: &str, line: &'a str) -> Result<Found<'a>> {
        let (word, rest) = split_name(line);
        let mut matches = self.matches(prefix, word);
        let Some(found) = matches.pop() else {
            let shown = if prefix.is_empty() { word } else { line.trim() };
            let (kind, help) = (join(prefix, "command"), join("help", prefix));
            bail!("Undefined {kind}: \"{shown}\".  Try \"{help}\".")
        };
        if !matches.is_empty() {
            let names: Vec<_> = self.starting_with(prefix, word).map(|(name, _)| name).collect();
            bail!(
                "Ambiguous {} \"{}\": {}.",
                join(prefix, "command"),
                line.trim(),
                names.join(", ")
            )
        }
        let (command, arguments) = (&found.command, rest.trim_start());
        let takes_arguments = || {
            command.handler.is_some() && self.matches(&command.name, split_name(rest).0).is_empty()
        };
        if command.is_prefix && !arguments.is_empty() && !takes_arguments() {
            return self.find_under(&command.name, arguments);
        }
        Ok(Found { arguments, ..found })
    }

    pub fn find<'a>(&self, line: &'a str) -> Result<Found<'a>> {
        self.find_under("", line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Class;

    fn find(line: &str) -> String {
        let mut registry = Registry::default();
        let command = |name| Command::new(name, Class::Data, |_, _| Ok(()), "");
        for name in ["info line", "info locals", "thread apply", "thread", "ptype"] {
            registry.add(command(name));
        }
        registry.add(command("print").aliases(&["p"]));
        match registry.find(line) {
            Ok(found) => format!("{}|{}", found.command.name, found.arguments),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn unique_starts_and_aliases_name_a_command() {
        assert_eq!(find("i  li main"), "info line|main");
        assert_eq!(find("p/x 1"), "print|/x 1");
        assert_eq!(find("t 2"), "thread|2");
        assert_eq!(find("t a all bt"), "thread apply|all bt");
    }

    #[test]
    fn other_words_are_explained() {
        assert_eq!(find("info l"), "Ambiguous info command \"l\": line, locals.");
        assert_eq!(find("info z"), "Undefined info command: \"z\".  Try \"help info\".");
        assert_eq!(find("zap 1"), "Undefined command: \"zap\".  Try \"help\".");
    }
}
