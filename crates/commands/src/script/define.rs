//! User-defined commands.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::indented;
use crate::shell::registry::{Entry, join, split_name};
use crate::{Block, Class, Command, Result, Session, bail, complete, outln};

const UNDOCUMENTED: &str = "User-defined.";

#[derive(Default)]
struct UserCommands {
    bodies: BTreeMap<String, Rc<[String]>>,
    /// How many are running.
    depth: usize,
}

/// The full name for a new command, with its prefixes spelled out.
fn full_name(session: &Session, text: &str) -> Result<String> {
    if text.is_empty() {
        bail!("Argument required (name of command to define).");
    }
    let (prefix, word) = text.rsplit_once([' ', '\t']).unwrap_or(("", text));
    let junk = split_name(word).1;
    if !junk.is_empty() {
        bail!("Junk in argument list: \"{junk}\"");
    }
    if prefix.is_empty() {
        return Ok(word.into());
    }
    let found = session.shell.registry.borrow().find(prefix)?;
    if !found.command.is_prefix || !found.arguments.is_empty() {
        bail!("\"{prefix}\" is not a prefix command.");
    }
    Ok(join(&found.command.name, word))
}

fn has_body(session: &Session, name: &str) -> bool {
    session
        .shell
        .state::<UserCommands>()
        .borrow()
        .bodies
        .get(name)
        .is_some_and(|body| !body.is_empty())
}

fn confirm_redefinition(session: &mut Session, name: &str) -> Result {
    let registry = session.shell.registry.borrow();
    let existing = registry.entry(name).cloned();
    drop(registry);
    let (question, refusal) = match existing {
        None => return Ok(()),
        Some(Entry::Command(command)) if command.class == Class::UserDefined => {
            match command.is_prefix {
                true if !has_body(session, name) => return Ok(()),
                true => (
                    "Keeping subcommands of prefix command \"{}\".\nRedefine command \"{}\"?",
                    "Command",
                ),
                false => ("Redefine command \"{}\"?", "Command"),
            }
        }
        Some(Entry::Command(command)) if command.is_prefix => {
            bail!("Can't redefine built-in prefix command \"{name}\".")
        }
        Some(Entry::Alias(alias)) if alias.user_defined => ("Redefine command \"{}\"?", "Command"),
        Some(_) => ("Really redefine built-in command \"{}\"?", "Built-in command"),
    };
    let word = name.rsplit(' ').next().unwrap_or(name);
    session.confirm(&question.replace("{}", word), &format!("{refusal} \"{word}\" not redefined."))
}

fn confirm_hook(session: &mut Session, name: &str) -> Result {
    let (prefix, word) = name.rsplit_once(' ').unwrap_or(("", name));
    let Some(hooked) = word.strip_prefix("hook-").or_else(|| word.strip_prefix("hookpost-")) else {
        return Ok(());
    };
    let hooked = join(prefix, hooked);
    if hooked == "stop" || session.shell.registry.borrow().get(&hooked).is_some() {
        return Ok(());
    }
    session.warn(format_args!("Your new `{name}' command does not hook any existing command."));
    session.confirm("Proceed?", "Not confirmed.")
}

pub(super) fn define(session: &mut Session, arguments: &str) -> Result {
    let name = full_name(session, arguments)?;
    confirm_redefinition(session, &name)?;
    confirm_hook(session, &name)?;
    let body = session
        .ask_for_block(&format!("Type commands for definition of \"{name}\"."), Block::Commands)?;
    let body: Rc<[String]> = body.into();
    session.shell.state::<UserCommands>().borrow_mut().bodies.insert(name.clone(), body.clone());

    let previous = session.shell.registry.borrow().get(&name);
    let previous = previous.filter(|command| command.class == Class::UserDefined);
    let help = previous.as_ref().map_or(UNDOCUMENTED, |command| &command.help);
    let handler = move |session: &mut Session, arguments: &str| call(session, &body, arguments);
    let mut command =
        Command::new(&name, Class::UserDefined, handler, help).completer(complete::expression);
    command.is_prefix = previous.is_some_and(|command| command.is_prefix);
    session.shell.add(command);
    Ok(())
}

fn call(session: &mut Session, body: &Rc<[String]>, arguments: &str) -> Result {
    let state = session.shell.state::<UserCommands>();
    if session.shell.limit("max-user-call-depth").is_some_and(|limit| state.borrow().depth >= limit)
    {
        bail!("Max user call depth exceeded -- command aborted.");
    }
    state.borrow_mut().depth += 1;
    let result = session.execute_nested(body.clone(), Some(split_arguments(arguments).into()));
    state.borrow_mut().depth -= 1;
    result
}

/// Splits at the spaces that are outside quotes, and keeps the quotes.
fn split_arguments(text: &str) -> Vec<String> {
    let mut quote = None;
    let mut escaped = false;
    let separates = |letter: char| {
        let was_escaped = std::mem::take(&mut escaped);
        match letter {
            _ if was_escaped => {}
            '\\' => escaped = true,
            _ if quote == Some(letter) => quote = None,
            '"' | '\'' if quote.is_none() => quote = Some(letter),
            _ => return quote.is_none() && letter.is_whitespace(),
        }
        false
    };
    text.split(separates).filter(|word| !word.is_empty()).map(String::from).collect()
}

pub(super) fn define_prefix(session: &mut Session, arguments: &str) -> Result {
    let name = full_name(session, arguments)?;
    let existing = session.shell.registry.borrow().get(&name);
    let mut command = match existing {
        Some(command) if command.class != Class::UserDefined => {
            bail!("Command \"{name}\" is built-in.")
        }
        Some(command) => Command::clone(&command),
        None => Command::prefix(&name, Class::UserDefined, UNDOCUMENTED),
    };
    command.is_prefix = true;
    command.handler = command.handler.filter(|_| has_body(session, &name));
    session.shell.add(command);
    Ok(())
}

pub(super) fn document(session: &mut Session, arguments: &str) -> Result {
    let name = full_name(session, arguments)?;
    let mut command = Command::clone(&*session.shell.find(&name)?);
    if command.class != Class::UserDefined {
        bail!("Command \"{name}\" is built-in.");
    }
    command.help = session
        .ask_for_block(&format!("Type documentation for \"{name}\"."), Block::Text)?
        .join("\n");
    session.shell.add(command);
    Ok(())
}

pub(super) fn show_user(session: &mut Session, arguments: &str) -> Result {
    let chosen = if arguments.is_empty() { None } else { Some(session.shell.find(arguments)?) };
    if chosen.as_ref().is_some_and(|command| command.class != Class::UserDefined) {
        bail!("Not a user command.");
    }
    let is_chosen = |name: &str| {
        let rest = chosen.as_ref().map_or(Some(""), |command| name.strip_prefix(&command.name));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    };
    let bodies = session.shell.state::<UserCommands>().borrow().bodies.clone();
    for (name, body) in bodies.iter().filter(|(name, _)| is_chosen(name)) {
        let kind = if session.shell.find(name)?.is_prefix { "prefix command" } else { "command" };
        outln!(session, "User {kind} \"{name}\":\n{}", indented(&session.shell, body, 2));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_keep_their_quotes() {
        assert_eq!(split_arguments(r#"a  "b c" 'd"' e\ f"#), ["a", "\"b c\"", "'d\"'", r"e\ f"]);
    }
}
