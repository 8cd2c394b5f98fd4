//! `catch` and `tcatch`.

use engine::{BreakpointKind, Catch, Disposition, ExceptionEvent, NewBreakpoint};

use super::{command, create};
use crate::{Class, Command, Result, Session, Shell, bail, words};

/// Makes an event out of the regular expression that narrows it.
type Event = fn(Option<String>) -> Catch;

const EVENTS: [(Event, &str); 10] = [
    (
        |types| Catch::Exception(ExceptionEvent::Throw, types),
        "a C++ exception is thrown, of a type that matches",
    ),
    (
        |types| Catch::Exception(ExceptionEvent::Rethrow, types),
        "a C++ exception is rethrown, of a type that matches",
    ),
    (
        |types| Catch::Exception(ExceptionEvent::Catch, types),
        "a C++ exception is caught, of a type that matches",
    ),
    (|_| Catch::Fork, "the program calls fork"),
    (|_| Catch::Vfork, "the program calls vfork"),
    (|_| Catch::Exec, "the program calls exec"),
    (Catch::Load, "a library or a code object is loaded, with a name that matches"),
    (Catch::Unload, "a library or a code object is unloaded, with a name that matches"),
    (Catch::Dispatch, "a kernel starts, with a name that matches"),
    (|_| Catch::Nan, "a GPU instruction makes a NaN out of numbers"),
];

pub(super) fn register(shell: &Shell) {
    shell.add(Command::prefix("catch", Class::Breakpoints, "Stop the program at an event."));
    shell.add(Command::prefix(
        "tcatch",
        Class::Breakpoints,
        "Like \"catch\", but deleted at its first stop.",
    ));
    for (prefix, disposition) in [("catch", Disposition::Keep), ("tcatch", Disposition::Delete)] {
        for (event, when) in EVENTS {
            let name = format!("{prefix} {}", catch_kind(&event(None)));
            let regex = if takes_pattern(event) { " [REGEX]" } else { "" };
            let help = format!("Stop when {when}.\nUsage: {name}{regex} [if CONDITION]");
            shell.add(command(
                &name,
                move |session, text| catch(session, text, event, disposition),
                &help,
            ));
        }
    }
}

fn takes_pattern(event: Event) -> bool {
    pattern(&event(Some(String::new()))).is_some()
}

fn catch(session: &mut Session, arguments: &str, event: Event, disposition: Disposition) -> Result {
    let (pattern, clauses) = create::split_clauses(arguments);
    if !pattern.is_empty() && !takes_pattern(event) {
        bail!("Junk at end of arguments.");
    }
    words::regex(pattern)?;
    let event = event(Some(pattern.to_owned()).filter(|pattern| !pattern.is_empty()));
    let mut new = NewBreakpoint::from(BreakpointKind::Catch(event));
    new.options.disposition = disposition;
    create::apply_clauses(session, clauses, &mut new)?;
    create::add(session, new).map(drop)
}

/// The word after `catch`.
pub fn catch_kind(event: &Catch) -> &'static str {
    match event {
        Catch::Exception(ExceptionEvent::Throw, _) => "throw",
        Catch::Exception(ExceptionEvent::Rethrow, _) => "rethrow",
        Catch::Exception(ExceptionEvent::Catch, _) => "catch",
        Catch::Fork => "fork",
        Catch::Vfork => "vfork",
        Catch::Exec => "exec",
        Catch::Load(_) => "load",
        Catch::Unload(_) => "unload",
        Catch::Dispatch(_) => "dispatch",
        Catch::Nan => "nan",
    }
}

pub(super) fn pattern(event: &Catch) -> Option<&str> {
    match event {
        Catch::Exception(_, pattern)
        | Catch::Load(pattern)
        | Catch::Unload(pattern)
        | Catch::Dispatch(pattern) => pattern.as_deref(),
        Catch::Fork | Catch::Vfork | Catch::Exec | Catch::Nan => None,
    }
}

/// What `info breakpoints` shows under "What".
pub fn catch_subject(event: &Catch) -> String {
    let kind = catch_kind(event);
    let matching = pattern(event).map(|pattern| format!(" matching {pattern}")).unwrap_or_default();
    match event {
        Catch::Exception(..) => format!("exception {kind}"),
        Catch::Load(_) | Catch::Unload(_) => format!("{kind} of library{matching}"),
        Catch::Dispatch(_) => format!("{kind} of kernel{matching}"),
        Catch::Fork | Catch::Vfork | Catch::Exec | Catch::Nan => kind.into(),
    }
}
