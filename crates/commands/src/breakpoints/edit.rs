//! Deleting, enabling and changing breakpoints.

use engine::{Breakpoint, BreakpointId, Disposition, Place};

use super::mention::{Latest, warn_of_invalid_conditions};
use super::{change, command};
use crate::shell::numbers;
use crate::{
    Block, Completions, Dashed, NumberList, Options, Result, Session, Shell, bail, complete, outln,
    words,
};

pub(super) fn register(shell: &Shell) {
    for suffix in ["", " breakpoints"] {
        let add = |name: &str, handler: fn(&mut Session, &str) -> Result, aliases, help| {
            let command = command(&format!("{name}{suffix}"), handler, help).no_repeat();
            shell.add(if suffix.is_empty() { command.aliases(aliases) } else { command });
        };
        add(
            "delete",
            delete,
            &["d", "del"],
            "Delete breakpoints, or all of them.\nUsage: delete [NUMBER]...",
        );
        add(
            "enable",
            |session, list| switch(session, list, true),
            &["en"],
            "Enable breakpoints, or all of them.\nUsage: enable [NUMBER[.LOCATION]]...",
        );
        add(
            "disable",
            |session, list| switch(session, list, false),
            &["dis", "disa"],
            "Disable breakpoints, or all of them.\nUsage: disable [NUMBER[.LOCATION]]...",
        );
        let add = |name: &str, handler: fn(&mut Session, &str) -> Result, help| {
            shell.add(command(&format!("enable{suffix} {name}"), handler, help));
        };
        add(
            "once",
            |session, list| enable_as(session, list, Disposition::Disable(1)),
            "Enable breakpoints for one stop.\nUsage: enable once NUMBER...",
        );
        add(
            "delete",
            |session, list| enable_as(session, list, Disposition::Delete),
            "Enable breakpoints, and delete each at its next stop.\nUsage: enable delete NUMBER...",
        );
        add(
            "count",
            enable_count,
            "Enable breakpoints for some stops.\nUsage: enable count COUNT NUMBER...",
        );
    }
    shell.add(
        command(
            "clear",
            clear,
            "Delete the breakpoints at a place, or on the current line.\nUsage: clear [LOCATION]",
        )
        .aliases(&["cl"])
        .completer(complete::location),
    );
    shell.add(
        command(
            "condition",
            condition,
            "Make a breakpoint stop only when an expression is true, or with none, always.\n\
             Usage: condition [-force] NUMBER [EXPRESSION]\n\
             -force accepts an expression that means nothing at the breakpoint yet.",
        )
        .completer(complete_condition),
    );
    shell.add(command(
        "ignore",
        ignore,
        "Pass a breakpoint some times without stopping.\nUsage: ignore NUMBER COUNT",
    ));
    shell.add(
        command(
            "commands",
            commands,
            "Give breakpoints commands to run when they stop the program, up to \"end\".\n\
             Usage: commands [NUMBER]...\n\
             The default is the last breakpoint set. A first line \"silent\" hides the stop.\n\
             The first command that resumes the program is the last to run.",
        )
        .block(Block::Commands),
    );
}

fn to_id(number: u32) -> BreakpointId {
    BreakpointId(i32::try_from(number).unwrap_or(i32::MAX))
}

/// Those of `numbers` that are breakpoints. The user is told of the others.
fn existing(session: &Session, numbers: Vec<u32>) -> Vec<BreakpointId> {
    let exists = |id: &BreakpointId| {
        session.engine.breakpoint(*id).inspect_err(|error| outln!(session, "{error}")).is_ok()
    };
    numbers.into_iter().map(to_id).filter(exists).collect()
}

fn listed(session: &mut Session, list: &str) -> Result<Vec<BreakpointId>> {
    if list.is_empty() {
        bail!("Argument required (one or more breakpoint numbers).");
    }
    let numbers = NumberList::parse(session, list)?.numbers()?;
    Ok(existing(session, numbers))
}

fn all(session: &Session) -> Vec<BreakpointId> {
    session.engine.breakpoints().iter().map(|breakpoint| breakpoint.id).collect()
}

fn delete(session: &mut Session, list: &str) -> Result {
    let ids = if list.is_empty() { all(session) } else { listed(session, list)? };
    if list.is_empty()
        && !ids.is_empty()
        && session.is_interactive()
        && !session.query("Delete all breakpoints?")?
    {
        return Ok(());
    }
    for id in ids {
        // A list may name one twice.
        if session.engine.breakpoint(id).is_ok() {
            session.engine.delete_breakpoint(id)?;
        }
    }
    Ok(())
}

/// `N` or `N-M`, counting from 1. `what` names the numbers in errors.
fn positive_range(session: &mut Session, text: &str, what: &str) -> Result<Vec<u32>> {
    let mut bound = |word: &str| match numbers::number(session, word)? {
        Some(..=-1) => bail!("Negative {what} number '{word}'"),
        Some(number @ 1..=0x7fff_ffff) => Ok(number as u32),
        _ => bail!("Bad {what} number '{word}'"),
    };
    let (first, last) = match text.split_once('-') {
        Some((first, "")) if !first.is_empty() => bail!("Bad {what} number at or near: '{text}'"),
        Some((first, last)) if !first.is_empty() => (bound(first)?, bound(last)?),
        _ => (bound(text)?, bound(text)?),
    };
    if last < first {
        bail!("Inverted {what} range at '{text}'");
    }
    numbers::spell_out(first..=last)
}

fn switch(session: &mut Session, list: &str, enabled: bool) -> Result {
    let switch_all = |session: &mut Session, ids: Vec<BreakpointId>| {
        ids.into_iter().try_for_each(|id| change(session, id, &|options| options.enabled = enabled))
    };
    if list.is_empty() {
        return switch_all(session, all(session));
    }
    for word in list.split_whitespace() {
        match word.split_once('.') {
            Some((_, "")) => bail!("Bad breakpoint number at or near: '{word}'"),
            Some((number, locations)) => match numbers::number(session, number)? {
                Some(number @ 1..=0x7fff_ffff) => {
                    switch_locations(session, BreakpointId(number as i32), locations, enabled)?
                }
                Some(..=-1) => bail!("Negative breakpoint number '{word}'"),
                _ => bail!("Bad breakpoint number '{word}'"),
            },
            None => {
                let numbers = positive_range(session, word, "breakpoint")?;
                switch_all(session, existing(session, numbers))?;
            }
        }
    }
    Ok(())
}

fn switch_locations(session: &mut Session, id: BreakpointId, range: &str, enabled: bool) -> Result {
    for number in positive_range(session, range, "breakpoint location")? {
        let Ok(breakpoint) = session.engine.breakpoint(id) else {
            bail!("Bad breakpoint number '{id}'")
        };
        if breakpoint.is_pending() && number == 1 {
            return change(session, id, &|options| options.enabled = enabled);
        }
        let Some(location) = breakpoint.locations.get(number as usize - 1) else {
            bail!("Bad breakpoint location number '{number}'");
        };
        if enabled && location.condition_error.is_some() {
            bail!("Breakpoint {id}'s condition is invalid at location {number}, cannot enable.");
        }
        session.engine.enable_location(id, number as usize, enabled)?;
    }
    Ok(())
}

fn enable_as(session: &mut Session, list: &str, disposition: Disposition) -> Result {
    listed(session, list)?.into_iter().try_for_each(|id| {
        change(session, id, &|options| (options.enabled, options.disposition) = (true, disposition))
    })
}

fn enable_count(session: &mut Session, arguments: &str) -> Result {
    let (count, list) = words::split_first(arguments);
    let Some(count) = numbers::number(session, count)?.and_then(|count| u32::try_from(count).ok())
    else {
        bail!("Argument required (hit count).");
    };
    enable_as(session, list, Disposition::Disable(count.max(1)))
}

fn clear(session: &mut Session, location: &str) -> Result {
    let places = match session.engine.selected_frame() {
        Ok(frame) if location.is_empty() => {
            vec![Place { source: frame.source, ..session.engine.place(frame.pc) }]
        }
        Err(_) if location.is_empty() => bail!("No source file specified."),
        _ => session.engine.resolve_location(location).or_else(|error| {
            let is_pending = |other: &Breakpoint| other.location_text() == Some(location);
            if session.engine.breakpoints().iter().any(is_pending) {
                Ok(Vec::new())
            } else {
                Err(error)
            }
        })?,
    };
    let is_there = |other: &Place| {
        let by_line = !location.starts_with('*') && other.source.is_some();
        places
            .iter()
            .any(|place| place.address == other.address || by_line && place.source == other.source)
    };
    let mut found = session.engine.breakpoints();
    found.retain(|breakpoint| {
        breakpoint.locations.iter().any(|location| is_there(&location.place))
            || breakpoint.is_pending() && breakpoint.location_text() == Some(location)
    });
    match (found.len(), location) {
        (0, "") => bail!("No breakpoint at this line."),
        (0, _) => bail!("No breakpoint at {location}."),
        (1, _) if !session.is_interactive() => {}
        (count, _) => {
            let numbers: Vec<_> =
                found.iter().map(|breakpoint| format!("{} ", breakpoint.id)).collect();
            outln!(
                session,
                "Deleted breakpoint{} {}",
                if count > 1 { "s" } else { "" },
                numbers.concat()
            );
        }
    }
    found.iter().try_for_each(|breakpoint| Ok(session.engine.delete_breakpoint(breakpoint.id)?))
}

fn take_id<'a>(session: &mut Session, text: &'a str) -> Result<Option<(BreakpointId, &'a str)>> {
    let (word, rest) = words::split_first(text);
    let number = numbers::number(session, word)?.and_then(|number| i32::try_from(number).ok());
    Ok(number.map(|number| (BreakpointId(number), rest)))
}

const FORCE: [Dashed; 1] = [Dashed::Flag("force")];

fn condition(session: &mut Session, arguments: &str) -> Result {
    if arguments.is_empty() {
        bail!("Argument required (breakpoint number).");
    }
    let (given, arguments) = Options::take_strictly(&FORCE, arguments)?;
    let Some((id, expression)) = take_id(session, arguments)? else {
        bail!("Bad breakpoint argument: '{arguments}'");
    };
    let Breakpoint { mut options, locations: before, .. } = session.engine.breakpoint(id)?.clone();
    options.condition = Some(expression.to_owned()).filter(|expression| !expression.is_empty());
    session.engine.change_breakpoint(id, options, given.is_on("force"))?;
    warn_of_invalid_conditions(session, session.engine.breakpoint(id)?, &format!("{id}."));
    for ((before, now), number) in
        before.iter().zip(&session.engine.breakpoint(id)?.locations).zip(1..)
    {
        if before.condition_error.is_some() && now.condition_error.is_none() && now.enabled {
            outln!(
                session,
                "Breakpoint {id}'s condition is now valid at location {number}, enabling."
            );
        }
    }
    if expression.is_empty() && session.is_interactive() {
        outln!(session, "Breakpoint {id} now unconditional.");
    }
    Ok(())
}

fn complete_condition(session: &mut Session, text: &str) -> Completions {
    let mut completions =
        Options::complete(session, &FORCE, text, |session, text| match text.split_once(' ') {
            Some((_, expression)) => {
                complete::expression(session, expression).within(text, expression)
            }
            None if text.starts_with('$') => complete::expression(session, text),
            None => Completions::last_word(text, all(session).iter().map(BreakpointId::to_string)),
        });
    if text.is_empty() {
        completions.candidates.push("-force".into());
    }
    completions
}

fn ignore(session: &mut Session, arguments: &str) -> Result {
    if arguments.is_empty() {
        bail!("Argument required (a breakpoint number).");
    }
    let Some((id, count)) = take_id(session, arguments)? else {
        bail!("bad breakpoint number: '{arguments}'")
    };
    if count.is_empty() {
        bail!("Second argument (specified ignore-count) is missing.");
    }
    let count = u32::try_from(session.evaluate_integer(count)?.max(0)).unwrap_or(u32::MAX);
    let news = set_ignore_count(session, id, count)?;
    if session.is_interactive() {
        outln!(session, "{news}");
    }
    Ok(())
}

/// Returns the sentence that tells the user so.
pub(crate) fn set_ignore_count(
    session: &mut Session,
    id: BreakpointId,
    count: u32,
) -> Result<String> {
    change(session, id, &|options| options.ignore_count = count)?;
    Ok(match count {
        0 => format!("Will stop next time breakpoint {id} is reached."),
        1 => format!("Will ignore next crossing of breakpoint {id}."),
        _ => format!("Will ignore next {count} crossings of breakpoint {id}."),
    })
}

fn commands(session: &mut Session, list: &str) -> Result {
    let latest = session.shell.state::<Latest>().borrow().0.clone();
    let list = match &latest[..] {
        [only] if list.is_empty() => only.to_string(),
        [first, .., last] if list.is_empty() => format!("{first}-{last}"),
        _ => list.to_owned(),
    };
    let ids = listed(session, &list)?;
    if ids.is_empty() && session.is_interactive() {
        return Ok(());
    }
    let request = format!("Type commands for breakpoint(s) {list}, one per line.");
    let lines = session.ask_for_block(&request, Block::Commands)?;
    let silent = lines.first().is_some_and(|line| line == "silent");
    let lines = &lines[usize::from(silent)..];
    ids.into_iter().try_for_each(|id| {
        change(session, id, &|options| {
            (options.silent, options.commands) = (silent, lines.to_vec())
        })
    })
}
