//! What is said about a new breakpoint.

use engine::{Breakpoint, BreakpointId, BreakpointKind, ThreadId};
use machine::gpu::Access;

use super::catch;
use crate::{Session, Style, outln, stack};

/// What the last command created, which a bare `commands` is about.
#[derive(Default)]
pub(super) struct Latest(pub Vec<BreakpointId>);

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

/// Names the other breakpoints at the same addresses.
pub(super) fn note_neighbours(session: &Session, new: &Breakpoint) {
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
