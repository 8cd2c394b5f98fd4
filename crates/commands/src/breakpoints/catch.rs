//! `catch` and `tcatch`.

use engine::{BreakpointKind, Catch, Disposition, ExceptionEvent, NewBreakpoint};
use machine::Signal;
use syscalls::Sysno;

use super::clauses::{apply_clauses, split_clauses};
use super::{command, create};
use crate::{Class, Command, Completions, Result, Session, Shell, bail, words};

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

/// An event that names and numbers narrow.
struct Listed {
    kind: &'static str,
    event: fn(&str) -> Result<Catch>,
    names: fn() -> Vec<String>,
    when: &'static str,
}

const LISTS: [Listed; 2] = [
    Listed {
        kind: "signal",
        event: signals,
        names: || Signal::all().map(|signal| signal.to_string()).collect(),
        when: "the program gets a signal; only \"all\" includes SIGINT and SIGTRAP",
    },
    Listed {
        kind: "syscall",
        event: system_calls,
        names: || Sysno::iter().map(|known| known.name().into()).collect(),
        when: "a system call begins or returns",
    },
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
        for Listed { kind, event, names, when } in LISTS {
            let help = format!(
                "Stop when {when}.\nUsage: {prefix} {kind} [NAME | NUMBER]... [if CONDITION]"
            );
            let handler = move |session: &mut Session, text: &str| {
                let (list, clauses) = split_clauses(text);
                add(session, event(list)?, clauses, disposition)
            };
            let complete = move |_: &mut Session, text: &str| Completions::last_word(text, names());
            shell.add(command(&format!("{prefix} {kind}"), handler, &help).completer(complete));
        }
    }
}

fn signals(list: &str) -> Result<Catch> {
    let parse = |word: &str| match (Signal::from_name(word), word.parse()) {
        (Some(signal), _) => Ok(signal),
        (None, Ok(number)) => crate::execution::numbered_signal(number),
        _ if word == "all" => bail!("'all' cannot be caught with other signals"),
        _ => bail!("Unknown signal name '{word}'."),
    };
    Ok(Catch::Signals(match list {
        "all" => Signal::all().collect(),
        _ => list.split_whitespace().map(parse).collect::<Result<_>>()?,
    }))
}

fn system_calls(list: &str) -> Result<Catch> {
    let parse = |word: &str| match (word.parse::<Sysno>(), word.parse()) {
        (Ok(known), _) => Ok(known.id().cast_unsigned()),
        (_, Ok(number)) => Ok(number),
        _ => bail!("Unknown syscall name '{word}'."),
    };
    list.split_whitespace().map(parse).collect::<Result<_>>().map(Catch::Syscalls)
}

pub fn syscall_name(number: u32) -> String {
    Sysno::new(number as usize).map_or_else(|| number.to_string(), |known| known.name().into())
}

fn takes_pattern(event: Event) -> bool {
    event(Some(String::new())).pattern().is_some()
}

fn catch(session: &mut Session, arguments: &str, event: Event, disposition: Disposition) -> Result {
    let (pattern, clauses) = split_clauses(arguments);
    if !pattern.is_empty() && !takes_pattern(event) {
        bail!("Junk at end of arguments.");
    }
    words::regex(pattern)?;
    let event = event(Some(pattern.to_owned()).filter(|pattern| !pattern.is_empty()));
    add(session, event, clauses, disposition)
}

fn add(session: &mut Session, event: Catch, clauses: &str, disposition: Disposition) -> Result {
    let mut new = NewBreakpoint::from(BreakpointKind::Catch(event));
    new.options.disposition = disposition;
    apply_clauses(session, clauses, &mut new)?;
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
        Catch::Signals(_) => "signal",
        Catch::Syscalls(_) => "syscall",
        Catch::Load(_) => "load",
        Catch::Unload(_) => "unload",
        Catch::Dispatch(_) => "dispatch",
        Catch::Nan => "nan",
    }
}

/// What was typed after that word.
pub(super) fn arguments(event: &Catch) -> Vec<String> {
    match event {
        Catch::Signals(all) if all.iter().copied().eq(Signal::all()) => vec!["all".into()],
        Catch::Signals(signals) => signals.iter().map(Signal::to_string).collect(),
        Catch::Syscalls(numbers) => numbers.iter().copied().map(syscall_name).collect(),
        _ => event.pattern().map(String::from).into_iter().collect(),
    }
}

/// What follows a new catchpoint's number, in brackets.
pub(super) fn summary(event: &Catch) -> String {
    let (kind, arguments) = (catch_kind(event), arguments(event));
    let plural = if arguments.len() > 1 { "s" } else { "" };
    match event {
        Catch::Signals(_) if arguments.is_empty() => "standard signals".into(),
        Catch::Signals(_) | Catch::Syscalls(_) if arguments.is_empty() || arguments == ["all"] => {
            format!("any {kind}")
        }
        Catch::Signals(_) => format!("{kind}{plural} {}", arguments.join(" ")),
        Catch::Syscalls(numbers) => {
            let each =
                arguments.iter().zip(numbers).map(|(name, number)| format!(" '{name}' [{number}]"));
            format!("{kind}{plural}{}", each.collect::<String>())
        }
        _ => kind.into(),
    }
}

/// What `info breakpoints` shows under "What".
pub fn catch_subject(event: &Catch) -> String {
    let kind = catch_kind(event);
    let matching =
        event.pattern().map(|pattern| format!(" matching {pattern}")).unwrap_or_default();
    match event {
        Catch::Exception(..) => format!("exception {kind}"),
        Catch::Load(_) | Catch::Unload(_) => format!("{kind} of library{matching}"),
        Catch::Dispatch(_) => format!("{kind} of kernel{matching}"),
        Catch::Signals(_) | Catch::Syscalls(_) => {
            let separator = if matches!(event, Catch::Signals(_)) { " " } else { ", " };
            match &arguments(event)[..] {
                [one] if one != "all" => format!("{kind} \"{one}\""),
                [] | [_] => format!("{kind} \"<{}>\"", summary(event)),
                several => format!("{kind}s \"{}\"", several.join(separator)),
            }
        }
        Catch::Fork | Catch::Vfork | Catch::Exec | Catch::Nan => kind.into(),
    }
}
