//! Writing breakpoints as a command file.

use engine::{Breakpoint, BreakpointKind, Disposition};
use machine::gpu::Access;

use super::{catch, command, list};
use crate::{Class, Command, Error, Result, Session, Shell, bail, complete, outln, script, words};

pub(super) fn register(shell: &Shell) {
    shell.add(Command::prefix("save", Class::Breakpoints, "Write part of the session to a file."));
    shell.add(
        command(
            "save breakpoints",
            save,
            "Write commands that set the breakpoints again, for \"source\".\nUsage: save breakpoints FILE",
        )
        .completer(complete::filename),
    );
}

fn save(session: &mut Session, name: &str) -> Result {
    if name.is_empty() {
        bail!("Argument required (file name in which to save)");
    }
    let breakpoints = session.engine.breakpoints();
    if breakpoints.is_empty() {
        session.warn("Nothing to save.");
        return Ok(());
    }
    let name = words::expand_tilde(name);
    let text: String =
        breakpoints.iter().map(|breakpoint| recreation(&session.shell, breakpoint)).collect();
    std::fs::write(&name, text).map_err(|error| Error::file(&name, &error))?;
    if session.is_interactive() {
        outln!(session, "Saved to file '{name}'.");
    }
    Ok(())
}

fn creation(breakpoint: &Breakpoint) -> String {
    let temporary = if breakpoint.is_temporary() { "t" } else { "" };
    match &breakpoint.kind {
        BreakpointKind::Code { location } => {
            format!("{temporary}break {}", lasting_location(breakpoint, location))
        }
        BreakpointKind::Dprintf { location, format } => {
            format!("dprintf {},{format}", lasting_location(breakpoint, location))
        }
        BreakpointKind::Watch { expression, access, by_location } => {
            let name = match access {
                Access::Write => "watch",
                Access::Read => "rwatch",
                Access::ReadWrite => "awatch",
            };
            format!("{name} {}{expression}", if *by_location { "-location " } else { "" })
        }
        BreakpointKind::Catch(event) => {
            let words =
                [vec![catch::catch_kind(event).to_owned()], catch::arguments(event)].concat();
            format!("{temporary}catch {}", words.join(" "))
        }
    }
}

/// A location such as `42` or `+1` would mean something else in another session.
fn lasting_location(breakpoint: &Breakpoint, location: &str) -> String {
    let is_relative =
        location.is_empty() || location.starts_with('$') || location.parse::<i64>().is_ok();
    match breakpoint.locations.first().map(|first| &first.place).filter(|_| is_relative) {
        Some(place) => match &place.source {
            Some(source) => format!("{}:{}", source.file.path().display(), source.line),
            None => format!("*{:#x}", place.address),
        },
        None => location.into(),
    }
}

fn recreation(shell: &Shell, breakpoint: &Breakpoint) -> String {
    let options = &breakpoint.options;
    let thread = options.thread.map(|thread| format!(" thread {thread}")).unwrap_or_default();
    let mut lines = vec![creation(breakpoint) + &thread];
    let invalid = breakpoint.locations.iter().any(|location| location.condition_error.is_some());
    let force = if invalid { "-force " } else { "" };
    lines.extend(
        options
            .condition
            .as_ref()
            .map(|condition| format!("  condition {force}$bpnum {condition}")),
    );
    if options.ignore_count > 0 {
        lines.push(format!("  ignore $bpnum {}", options.ignore_count));
    }
    let commands = list::script_lines(breakpoint);
    if !commands.is_empty() {
        lines.push(format!("  commands\n{}  end", script::indented(shell, &commands, 4)));
    }
    if let Disposition::Disable(count) = options.disposition {
        lines.push(format!("enable count {count} $bpnum"));
    }
    if !options.enabled {
        lines.push("disable $bpnum".into());
    }
    let disabled = breakpoint.locations.iter().zip(1..).filter(|(location, _)| !location.enabled);
    lines.extend(disabled.map(|(_, number)| format!("disable $bpnum.{number}")));
    lines.join("\n") + "\n"
}
