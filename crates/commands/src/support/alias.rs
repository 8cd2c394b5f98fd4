//! The user's own names for commands, and marking old names as deprecated.

use super::command;
use crate::shell::registry::{Alias, Entry, Found, join, split_name};
use crate::{
    Class, Command, Completions, Dashed, Options, Result, Session, Shell, bail, complete, words,
};

const OPTIONS: [Dashed; 1] = [Dashed::Flag("a")];

pub(super) fn register(shell: &Shell) {
    shell.add(
        command(
            "alias",
            alias,
            "Give a command another name, and optionally arguments that always come first.\n\
             Usage: alias [-a] [--] ALIAS = COMMAND [ARGUMENTS]\n\
             -a keeps the alias out of help's lists. Example: alias btf = backtrace -full",
        )
        .completer(complete_alias)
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

fn complete_alias(session: &mut Session, text: &str) -> Completions {
    match text.split_once('=') {
        Some((_, line)) => complete::command(session, line).within(text, line),
        None => Options::complete(session, &OPTIONS, text, complete::command),
    }
}

fn alias(session: &mut Session, arguments: &str) -> Result {
    let (options, definition) = Options::take_strictly(&OPTIONS, arguments)?;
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
            let Some((parent, _)) = found.command.name.rsplit_once(' ').filter(|(parent, _)| {
                parent.split(' ').count() == prefix.split_whitespace().count()
            }) else {
                bail!("Mismatched command length between ALIAS and COMMAND.");
            };
            if !registry.find(prefix).is_ok_and(|prefix| prefix.command.name == parent) {
                bail!("ALIAS and COMMAND prefixes do not match.");
            }
            join(parent, word)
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
    let is_whole = |found: &Found| found.arguments.is_empty() || found.arguments.starts_with('"');
    let Some(found) = registry.find(arguments).ok().filter(is_whole) else {
        bail!("Can't find command '{arguments}' to deprecate.");
    };
    let replacement = words::split_quoted(found.arguments).into_iter().next();
    registry.deprecate(found.alias.as_ref().unwrap_or(&found.command.name), replacement);
    Ok(())
}
