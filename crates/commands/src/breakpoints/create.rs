//! `break`, `watch` and their kin.

use std::collections::BTreeMap;

use engine::{Breakpoint, BreakpointId, BreakpointKind, Disposition, NewBreakpoint, ThreadId};
use machine::gpu::Access;

use super::{catch, command};
use crate::{
    Completions, Dashed, Options, Result, Session, Setting, SettingValue, Shell, Style, bail,
    complete, outln, stack, words,
};

pub(super) fn register(shell: &Shell) {
    let breaks = |name, disposition, help| {
        command(name, move |session, text| set_breakpoint(session, text, disposition), help)
            .completer(complete_break)
    };
    shell.add(
        breaks(
            "break",
            Disposition::Keep,
            "Stop the program at a place in its code.\n\
             Usage: break [LOCATION] [thread ID] [-force-condition] [if CONDITION]\n\
             LOCATION is FUNCTION, LINE, FILE:LINE, FILE:FUNCTION, FUNCTION:LABEL, +N, -N or\n\
             *ADDRESS; without one, it is the selected frame's next instruction.\n\
             On the GPU, CONDITION is tested in each active lane, and the wave stops if it holds\n\
             in any. A breakpoint in a kernel shows as pending until that code is loaded.",
        )
        .aliases(&["b", "br", "bre", "brea"]),
    );
    shell.add(
        breaks("tbreak", Disposition::Delete, "Like \"break\", but deleted at its first stop.")
            .aliases(&["tb"]),
    );
    shell.add(breaks(
        "hbreak",
        Disposition::Keep,
        "The same as \"break\": no debug register is used.",
    ));
    shell.add(breaks(
        "thbreak",
        Disposition::Delete,
        "The same as \"tbreak\": no debug register is used.",
    ));
    shell.add(command(
        "rbreak",
        break_on_matches,
        "Set a breakpoint on each function whose name matches.\nUsage: rbreak [FILE:]REGEX",
    ));
    let watches = |name: &str, access, summary: &str| {
        let help = format!(
            "Stop the program when an expression {summary}.\n\
             Usage: {name} [-location] EXPRESSION [thread ID] [if CONDITION]\n\
             -location watches the memory that EXPRESSION names now, whatever it names later."
        );
        command(name, move |session, text| watch(session, text, access), &help)
            .completer(complete::expression)
    };
    shell.add(watches("watch", Access::Write, "changes").aliases(&["wa"]));
    shell.add(watches("rwatch", Access::Read, "is read"));
    shell.add(watches("awatch", Access::ReadWrite, "is read or written"));
    shell.add_setting(
        Setting::auto_boolean(
            "breakpoint pending",
            "whether a breakpoint on an unknown place waits for a library.\nWith auto, you are asked.",
        )
        .shows("Debugger's behavior regarding pending breakpoints is {}."),
    );
    shell.add_setting(
        Setting::integer(
            "can-use-hw-watchpoints",
            1,
            "whether watchpoints may avoid single-stepping.\n0 means no.",
        )
        .shows("Debugger's willingness to use watchpoint hardware is {}.")
        .on_change(|session, value| {
            session.engine.settings.hardware_watchpoints = value.limit() != Some(0);
            Ok(())
        }),
    );
}

/// Whether `text` starts with a clause such as `thread 2` or `if x`.
fn starts_clause(text: &str) -> bool {
    let (word, rest) = words::split_first(text);
    let is_numbered = rest.starts_with(|c: char| c.is_ascii_digit() || c == '$');
    let is_abbreviation = words::abbreviates(word, "thread") || words::abbreviates(word, "task");
    match word {
        "if" => !rest.is_empty(),
        // In `break thread if x`, it names a function.
        "thread" => is_numbered || rest.starts_with(char::is_alphabetic) && !starts_clause(rest),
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

fn complete_break(session: &mut Session, text: &str) -> Completions {
    match split_clauses(text) {
        (_, "") => complete::location(session, text),
        (_, clauses) => complete::expression(session, clauses).within(text, clauses),
    }
}

fn set_breakpoint(session: &mut Session, arguments: &str, disposition: Disposition) -> Result {
    let (location, clauses) = split_clauses(arguments);
    let mut new = NewBreakpoint::from(BreakpointKind::Code { location: location.into() });
    new.options.disposition = disposition;
    apply_clauses(session, clauses, &mut new)?;
    add(session, new).map(drop)
}

fn break_on_matches(session: &mut Session, arguments: &str) -> Result {
    let is_file =
        |(file, pattern): &(&str, &str)| !file.ends_with(':') && !pattern.starts_with(':');
    let (file, pattern) = arguments.split_once(':').filter(is_file).unwrap_or(("", arguments));
    let mut created = Vec::new();
    for function in crate::source::matching_functions(session, pattern.trim())? {
        let Some(position) = function.position() else { continue };
        if !position.file.path().ends_with(file.trim()) {
            continue;
        }
        session.check_interrupt()?;
        let location = format!("{}:'{}'", position.file.name(), function.full_name());
        created.extend(
            add(session, BreakpointKind::Code { location }.into())?.map(|breakpoint| breakpoint.id),
        );
        let storage = if function.is_external() { "" } else { "static " };
        outln!(session, "{storage}{};", function.ty().declaration(function.name()));
    }
    session.shell.state::<Latest>().borrow_mut().0 = created;
    Ok(())
}

fn watch(session: &mut Session, arguments: &str, access: Access) -> Result {
    let (options, arguments) = Options::take(&[Dashed::Flag("location")], arguments)?;
    let (expression, clauses) = split_clauses(arguments);
    if expression.is_empty() {
        bail!("Argument required (expression to compute).");
    }
    let by_location = options.is_on("location");
    let mut new = NewBreakpoint::from(BreakpointKind::Watch {
        expression: expression.into(),
        access,
        by_location,
    });
    apply_clauses(session, clauses, &mut new)?;
    add(session, new).map(drop)
}

/// What the last command created, which a bare `commands` is about.
#[derive(Default)]
pub(super) struct Latest(pub Vec<BreakpointId>);

/// The conditions that were typed with their locations. GDB shows those as part of a pending one.
#[derive(Default)]
pub(super) struct FirstConditions(pub BTreeMap<BreakpointId, String>);

/// Makes a breakpoint and says so. `None` if the user declines to leave it pending.
pub fn add(session: &mut Session, new: NewBreakpoint) -> Result<Option<Breakpoint>> {
    let policy = session.shell.setting("breakpoint pending").map(|setting| setting.value(session));
    let breakpoint = match session.engine.add_breakpoint(new.clone()) {
        Err(engine::Error::NotFound(reason)) if policy != Some(SettingValue::Boolean(false)) => {
            session.report(reason);
            let is_dprintf = matches!(new.kind, BreakpointKind::Dprintf { .. });
            let noun = if is_dprintf { "dprintf" } else { "breakpoint" };
            let question = &format!("Make {noun} pending on future shared library load?");
            if policy == Some(SettingValue::Auto) && !session.query_with_default(question, false)? {
                return Ok(None);
            }
            session.engine.add_breakpoint(NewBreakpoint { allow_pending: true, ..new })?
        }
        result => result?,
    };
    if let Some(condition) = breakpoint.options.condition.clone() {
        session.shell.state::<FirstConditions>().borrow_mut().0.insert(breakpoint.id, condition);
    }
    warn_of_invalid_conditions(session, &breakpoint, "");
    if session.is_interactive() {
        note_neighbours(session, &breakpoint);
    }
    mention(session, &breakpoint);
    Ok(Some(breakpoint))
}

/// `prefix` goes before each location's number.
pub(super) fn warn_of_invalid_conditions(session: &Session, breakpoint: &Breakpoint, prefix: &str) {
    for (location, number) in breakpoint.locations.iter().zip(1..) {
        if let Some(error) = &location.condition_error {
            session.warn(format_args!(
                "failed to validate condition at location {prefix}{number}, disabling:\n  {error}"
            ));
        }
    }
}

fn note_neighbours(session: &Session, new: &Breakpoint) {
    let describe = |other: &Breakpoint| {
        let thread = match other.options.thread {
            Some(ThreadId(thread)) => format!(" (thread {thread})"),
            None if new.options.thread.is_some() => " (all threads)".into(),
            None => String::new(),
        };
        format!("{}{thread}{}", other.id, if other.options.enabled { "" } else { " (disabled)" })
    };
    let all = session.engine.breakpoints();
    for address in new.locations.iter().map(|location| location.place.address) {
        let is_there = |other: &&Breakpoint| {
            other.id != new.id
                && other.locations.iter().any(|location| location.place.address == address)
        };
        let others = match &all.iter().filter(is_there).map(describe).collect::<Vec<_>>()[..] {
            [] => continue,
            [only] => format!("breakpoint {only}"),
            [most @ .., last] => format!("breakpoints {} and {last}", most.join(", ")),
        };
        outln!(
            session,
            "Note: {others} also set at pc {}.",
            session.styled(Style::Address, format_args!("{address:#x}"))
        );
    }
}

/// Says that a breakpoint has been made, and makes it `$bpnum`.
pub fn mention(session: &mut Session, breakpoint: &Breakpoint) {
    let (id, temporary) = (breakpoint.id, breakpoint.is_temporary());
    session.set_variable("bpnum", Some(id.0));
    session.shell.state::<Latest>().borrow_mut().0 = vec![id];
    match &breakpoint.kind {
        BreakpointKind::Code { location } => {
            let kind = if temporary { "Temporary breakpoint" } else { "Breakpoint" };
            outln!(session, "{kind} {id}{}", whereabouts(session, breakpoint, location));
        }
        BreakpointKind::Dprintf { location, .. } => {
            outln!(session, "Dprintf {id}{}", whereabouts(session, breakpoint, location));
        }
        BreakpointKind::Watch { .. } => outln!(session, "{}", watch_title(breakpoint)),
        BreakpointKind::Catch(event) => {
            // GDB makes the difference only for exceptions.
            let says_temporary = temporary && matches!(event, engine::Catch::Exception(..));
            let kind = if says_temporary { "Temporary catchpoint" } else { "Catchpoint" };
            outln!(session, "{kind} {id} ({})", catch::summary(event));
        }
    }
}

/// `Hardware watchpoint 2: x`, or nothing for another kind of breakpoint.
pub(crate) fn watch_title(breakpoint: &Breakpoint) -> String {
    let BreakpointKind::Watch { expression, access, by_location } = &breakpoint.kind else {
        return String::new();
    };
    let kind = match access {
        Access::Write if breakpoint.hardware => "Hardware watchpoint",
        Access::Write => "Watchpoint",
        Access::Read => "Hardware read watchpoint",
        Access::ReadWrite => "Hardware access (read/write) watchpoint",
    };
    let option = if *by_location { "-location " } else { "" };
    format!("{kind} {}: {option}{expression}", breakpoint.id)
}

fn whereabouts(session: &Session, breakpoint: &Breakpoint, location: &str) -> String {
    let Some(first) = breakpoint.locations.first() else {
        return format!(" ({location}) pending.");
    };
    let address = session.styled(Style::Address, format_args!("{:#x}", first.place.address));
    match (&first.place.source, breakpoint.locations.len()) {
        (None, 1) => format!(" at {address}"),
        (None, count) => format!(" at {address} ({count} locations)"),
        (Some(source), 1) => {
            format!(
                " at {address}: file {}, line {}.",
                stack::file_name(session, source),
                source.line
            )
        }
        (Some(_), count) => {
            format!(" at {address}: {}. ({count} locations)", location.replace('\'', ""))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clauses_start_at_keywords_outside_brackets_and_quotes() {
        assert_eq!(split_clauses("f(int, t 1) if(x) t 2"), ("f(int, t 1)", "if(x) t 2"));
        assert_eq!(split_clauses("if x"), ("", "if x"));
        assert_eq!(split_clauses("thread"), ("thread", ""));
        assert_eq!(split_clauses("thread == 1 thread 2"), ("thread == 1", "thread 2"));
        assert_eq!(split_clauses("t * 2 == \" if x\""), ("t * 2 == \" if x\"", ""));
    }
}
