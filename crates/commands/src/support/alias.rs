//! The user's own names for commands, and marking old names as deprecated.

use super::command;
use crate::shell::registry::{Alias, Entry, join, split_name};
use crate::{Class, Command, Dashed, Options, Result, Session, Shell, bail, complete, words};

pub(super) fn register(shell: &Shell) {
    shell.add(
        command(
            "alias",
            alias,
            "Give a command another name, and optionally arguments that always come first.\n\
             Usage: alias [-a] [--] ALIAS = COMMAND [ARGUMENTS]\n\
             -a keeps the alias out of help's lists. Example: alias btf = backtrace -full",
        )
        .no_repeat(),
    );
    shell.add(
        Command::new(
            "maintenance deprecate",
            Class::Internals,
            deprecate,
            "Warn, at its next use, that a command or an alias is deprecated.\n\
             Usage: maintenance deprecate COMMAND [\"REPLACEMENT\"]",
        )
        .completer(complete::command),
    );
}

fn alias(session: &mut Session, arguments: &str) -> Result {
    let (options, definition) = Options::take_strictly(&[Dashed::Flag("a")], arguments)?;
    let sides = definition.split_once('=').map(|(name, target)| (name.trim(), target.trim()));
    let Some((name, target)) =
        sides.filter(|(name, target)| !name.is_empty() && !target.is_empty())
    else {
        bail!("Usage: alias [-a] [--] ALIAS = COMMAND [DEFAULT-ARGS...]");
    };
    if let Some(word) = name.split_whitespace().find(|word| !split_name(word).1.is_empty()) {
        let part = if word == name { "name" } else { "element name" };
        bail!("Invalid command {part}: {word}");
    }
    let mut registry = session.shell.registry.borrow_mut();
    let found = registry.find(target)?;
    let name = match name.rsplit_once(' ') {
        None => name.to_owned(),
        Some((prefix, word)) => {
            if name.split_whitespace().count() != found.command.name.split(' ').count() {
                bail!("Mismatched command length between ALIAS and COMMAND.");
            }
            let prefix = registry.find(prefix)?.command;
            if found.command.name.rsplit_once(' ').is_none_or(|(parent, _)| parent != prefix.name) {
                bail!("ALIAS and COMMAND prefixes do not match.");
            }
            join(&prefix.name, word)
        }
    };
    match registry.entry(&name) {
        Some(Entry::Alias(_)) => bail!("Alias already exists: {name}"),
        Some(Entry::Command(_)) => bail!("Alias {name} is the name of an existing command"),
        None => {}
    }
    let alias = Alias {
        target: found.command.name.clone(),
        arguments: join(&found.defaults, found.arguments),
        user_defined: true,
        listed: !options.is_on("a"),
    };
    registry.add_alias(&name, alias);
    Ok(())
}

fn deprecate(session: &mut Session, arguments: &str) -> Result {
    if arguments.is_empty() {
        bail!(
            "\"maintenance deprecate\" takes a command, and optionally its replacement in quotes."
        );
    }
    let mut registry = session.shell.registry.borrow_mut();
    let Ok(found) = registry.find(arguments) else {
        bail!("Can't find command '{arguments}' to deprecate.");
    };
    let replacement = words::split_quoted(found.arguments).into_iter().next();
    registry.deprecate(found.alias.as_ref().unwrap_or(&found.command.name), replacement);
    Ok(())
}
