//! `help`, `apropos` and `complete`.

use std::rc::Rc;

use super::command;
use crate::shell::registry::{Alias, Entry, Registry};
use crate::{
    Class, Command, Completions, Dashed, Options, Result, Session, Shell, Style, bail, complete,
    outln, words,
};

const TOPICS: [(Class, &str, &str); 12] = [
    (Class::Breakpoints, "breakpoints", "Stopping the program at a place or an event"),
    (Class::Data, "data", "Looking at values, memory and registers"),
    (Class::Files, "files", "Programs and their source files"),
    (Class::Gpu, "gpu", "Agents, queues, dispatches, waves and lanes"),
    (Class::Internals, "internals", "Looking into the debugger itself"),
    (Class::Obscure, "obscure", "Features that few need"),
    (Class::Running, "running", "Running and stepping the program"),
    (Class::Stack, "stack", "Looking at the call stack"),
    (Class::Status, "status", "Asking about the program and the settings"),
    (Class::Support, "support", "Scripts, settings and the system"),
    (Class::TextUserInterface, "text-user-interface", "The full-screen interface"),
    (Class::UserDefined, "user-defined", "Commands made with \"define\""),
];

const ADVICE: &str =
    "Type \"apropos WORD\" to search all help. Any unique start of a name will do.";

pub(super) fn register(shell: &Shell) {
    shell.add(
        command(
            "help",
            help,
            "Explain a command or list a topic's commands.\nUsage: help [COMMAND | TOPIC | aliases | all]",
        )
        .aliases(&["h"])
        .completer(complete_topic),
    );
    shell.add(command(
        "apropos",
        apropos,
        "List the commands whose name or help matches a regular expression.\n\
         Usage: apropos [-v] REGEX\n\
         -v prints their whole help.",
    ));
    shell.add(
        command("complete", complete, "List the ways to complete a line.\nUsage: complete TEXT")
            .no_repeat(),
    );
}

fn complete_topic(session: &mut Session, text: &str) -> Completions {
    let mut completions = complete::command(session, text);
    if completions.start == 0 {
        completions
            .candidates
            .extend(Completions::last_word(text, TOPICS.map(|(_, name, _)| name)).candidates);
    }
    completions
}

pub(crate) fn help(session: &mut Session, arguments: &str) -> Result {
    let shell = session.shell.clone();
    let registry = shell.registry.borrow();
    let found = registry.find(arguments);
    let is_topic =
        |name| name == arguments || found.is_err() && words::abbreviates(arguments, name);
    let text = if arguments.is_empty() {
        let topics = TOPICS.map(|(_, name, about)| {
            format!("{} -- {about}.\n", session.styled(Style::Title, name))
        });
        format!(
            "List of classes of commands:\n\n{}\n\
             Type \"help\" and a class or a command for more, or \"help all\" for every command.\n{ADVICE}\n",
            topics.concat()
        )
    } else if arguments == "aliases" {
        format!(
            "User-defined aliases of other commands.\n\nList of commands:\n\n{}",
            aliases(&registry)
        )
    } else if arguments == "all" {
        list(session, &registry, |_| true)
    } else if let Some((class, _, about)) = TOPICS.iter().find(|(_, name, _)| is_topic(*name)) {
        let is_setting = |command: &Command| {
            command.name.starts_with("set ") || command.name.starts_with("show ")
        };
        let listed = |command: &Command| {
            command.class == *class && (*class == Class::UserDefined || !is_setting(command))
        };
        format!("{about}.\n\nList of commands:\n\n{}\n{ADVICE}\n", list(session, &registry, listed))
    } else {
        let command = found?.command;
        explain(session, &registry, &command) + &subcommands(session, &registry, &command)
    };
    drop(registry);
    session.write(&text);
    Ok(())
}

fn commands(registry: &Registry) -> impl Iterator<Item = &Rc<Command>> {
    registry.entries().filter_map(|(_, entry)| match entry {
        Entry::Command(command) => Some(command),
        Entry::Alias(_) => None,
    })
}

/// The command's name and aliases, and a line for each alias that adds arguments.
fn names(session: &Session, registry: &Registry, command: &Command) -> (Vec<String>, String) {
    let mut names = vec![session.styled(Style::Title, &command.name)];
    let mut definitions = String::new();
    for (name, alias) in registry.aliases_of(&command.name).rev() {
        names.push(session.styled(Style::Title, name));
        definitions += &definition(name, alias);
    }
    (names, definitions)
}

fn aliases(registry: &Registry) -> String {
    let line = |(name, entry): (&str, &Entry)| match entry {
        Entry::Alias(alias) if alias.user_defined && alias.listed => {
            let command = registry.get(&alias.target)?;
            Some(format!("{name} -- {}\n{}", command.summary(), definition(name, alias)))
        }
        _ => None,
    };
    registry.entries().filter_map(line).collect()
}

/// Nothing, for an alias that is only another name.
fn definition(name: &str, Alias { target, arguments, .. }: &Alias) -> String {
    if arguments.is_empty() {
        String::new()
    } else {
        format!("  alias {name} = {target} {arguments}\n")
    }
}

fn explain(session: &Session, registry: &Registry, command: &Command) -> String {
    match names(session, registry, command) {
        (names, _) if names.len() == 1 => format!("{}\n", command.help),
        (names, definitions) => format!("{}\n{definitions}{}\n", names.join(", "), command.help),
    }
}

/// A line for each command that `wanted` accepts.
fn list(session: &Session, registry: &Registry, wanted: impl Fn(&Command) -> bool) -> String {
    let line = |command: &Rc<Command>| {
        let (names, definitions) = names(session, registry, command);
        format!("{} -- {}\n{definitions}", names.join(", "), command.summary())
    };
    commands(registry).filter(|command| wanted(command)).map(line).collect()
}

fn subcommands(session: &Session, registry: &Registry, prefix: &Command) -> String {
    if !prefix.is_prefix {
        return String::new();
    }
    let name = &prefix.name;
    let is_child =
        |command: &Command| command.name.rsplit_once(' ').is_some_and(|(parent, _)| parent == name);
    format!(
        "\nList of {name} subcommands:\n\n{}\n\
         Type \"help {name}\" and a subcommand for more.\n{ADVICE}\n",
        list(session, registry, is_child)
    )
}

fn apropos(session: &mut Session, arguments: &str) -> Result {
    let (options, pattern) = Options::take(&[Dashed::Flag("v")], arguments)?;
    if pattern.is_empty() {
        bail!("REGEXP string is empty");
    }
    let pattern = words::regex(&format!("(?i){pattern}"))?;
    let matches =
        |command: &Command| pattern.is_match(&command.name) || pattern.is_match(&command.help);
    let registry = session.shell.registry.borrow();
    let text = if options.is_on("v") {
        let whole = |command: &Rc<Command>| {
            format!("{}\n{}\n\n", session.styled(Style::Title, &command.name), command.help)
        };
        commands(&registry).filter(|command| matches(command)).map(whole).collect()
    } else {
        list(session, &registry, matches)
    };
    drop(registry);
    session.write(&text);
    Ok(())
}

fn complete(session: &mut Session, line: &str) -> Result {
    let limit = session.shell.limit("max-completions").unwrap_or(usize::MAX);
    if limit == 0 {
        outln!(session, "max-completions is zero, completion is disabled.");
        return Ok(());
    }
    let Completions { start, candidates } = session.complete(line);
    for candidate in candidates.iter().take(limit) {
        outln!(session, "{}{candidate}", &line[..start]);
    }
    if candidates.len() >= limit {
        outln!(session, "{line} *** List may be truncated, max-completions reached. ***");
    }
    Ok(())
}
