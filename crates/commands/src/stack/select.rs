//! Naming a frame, and moving between frames.

use engine::Frame;

use super::{Show, backtrace, command, info, print_frame};
use crate::{Result, Session, Shell, bail, complete};

/// Finds the frame that a command's arguments name.
type Finder = fn(&mut Session, &str) -> Result<Frame>;
/// What a command does with a frame. It is told whether the user named one.
type Action = fn(&mut Session, &Frame, bool) -> Result;

pub(super) fn register(shell: &Shell) {
    let actions: [(&str, Action, &str, &[&str]); 3] = [
        ("frame", |session, frame, _| select_and_print(session, frame), "Select and print", &["f"]),
        ("select-frame", |session, frame, _| select(session, frame), "Silently select", &[]),
        ("info frame", info::describe, "Describe", &["info f"]),
    ];
    let finders: [(&str, Finder, &str, &str); 4] = [
        ("", by_level_or_selected, "a frame, by default the selected one", "[LEVEL]"),
        (" level", by_level, "the frame at a level; the innermost is 0", "LEVEL"),
        (" address", by_address, "the frame at an address of the stack", "ADDRESS"),
        (" function", by_function, "the innermost frame of a function", "FUNCTION"),
    ];
    for (prefix, act, verb, aliases) in actions {
        for (suffix, find, which, usage) in finders {
            let handler = move |session: &mut Session, text: &str| {
                let frame = find(session, text)?;
                act(session, &frame, !text.is_empty())
            };
            let name = format!("{prefix}{suffix}");
            let command =
                command(&name, handler, &format!("{verb} {which}.\nUsage: {name} {usage}"));
            shell.add(match suffix {
                "" => command.aliases(aliases),
                " function" => command.completer(complete::location),
                _ => command,
            });
        }
    }
    let moves: [(&str, i64, &str, &[&str]); 2] = [
        ("up", 1, "the caller of this frame", &[]),
        ("down", -1, "the frame that this one called", &["dow", "dwn"]),
    ];
    for (name, direction, which, aliases) in moves {
        let loudly = move |session: &mut Session, text: &str| {
            let frame = relative(session, text, direction)?;
            select_and_print(session, &frame)
        };
        let silently = move |session: &mut Session, text: &str| {
            let frame = relative(session, text, direction)?;
            select(session, &frame)
        };
        shell.add(
            command(name, loudly, &format!("Select and print {which}.\nUsage: {name} [COUNT]"))
                .aliases(aliases),
        );
        let name = format!("{name}-silently");
        shell.add(command(
            &name,
            silently,
            &format!("Silently select {which}.\nUsage: {name} [COUNT]"),
        ));
    }
}

fn select(session: &mut Session, frame: &Frame) -> Result {
    let previous = session.engine.selection();
    session.engine.select(frame.focus)?;
    if previous != Some(frame.focus) {
        session.announce_selection();
    }
    Ok(())
}

fn select_and_print(session: &mut Session, frame: &Frame) -> Result {
    print_frame(session, frame, Show::Selected)?;
    select(session, frame)
}

fn by_level_or_selected(session: &mut Session, text: &str) -> Result<Frame> {
    if text.is_empty() { Ok(session.engine.selected_frame()?) } else { by_level(session, text) }
}

fn by_level(session: &mut Session, text: &str) -> Result<Frame> {
    if text.is_empty() {
        bail!("Missing level argument");
    }
    let innermost = backtrace::innermost(session)?;
    let level = usize::try_from(session.evaluate_integer(text)?).unwrap_or(usize::MAX);
    match session.engine.frame(innermost.at_level(level)) {
        Err(engine::Error::NoFrame(_)) => bail!("No frame at level {text}."),
        frame => Ok(frame?),
    }
}

fn by_address(session: &mut Session, text: &str) -> Result<Frame> {
    if text.is_empty() {
        bail!("Missing address argument to view a frame");
    }
    let address = session.evaluate_integer(text)?.cast_unsigned();
    let mut frames = backtrace::frames(session, None)?.frames.into_iter();
    let Some(frame) = frames.rfind(|frame| frame.id.stack.offset == address) else {
        bail!("No frame at address {text}.");
    };
    Ok(frame)
}

fn by_function(session: &mut Session, text: &str) -> Result<Frame> {
    if text.is_empty() {
        bail!("Missing function name argument");
    }
    let frames = backtrace::frames(session, None)?.frames;
    let places = session.engine.resolve_location(text)?;
    let program = session.engine.program();
    let ranges: Vec<_> =
        places.iter().filter_map(|place| program.function_range(place.address)).collect();
    let by_name = frames.iter().find(|frame| frame.name.as_deref() == Some(text));
    let by_address =
        || frames.iter().find(|frame| ranges.iter().any(|range| range.contains(&frame.lookup_pc)));
    let Some(frame) = by_name.or_else(by_address) else {
        bail!("No frame for function \"{text}\".")
    };
    Ok(frame.clone())
}

/// The frame some levels away. A count stops at the end of the stack; a bare step past it fails.
fn relative(session: &mut Session, count: &str, direction: i64) -> Result<Frame> {
    let current = session.engine.selected_frame()?.focus;
    let steps = if count.is_empty() { 1 } else { session.evaluate_integer(count)? }
        .saturating_mul(direction);
    let level = current.level.saturating_add_signed(steps as isize);
    let frame = match session.engine.frame(current.at_level(level)) {
        Err(engine::Error::NoFrame(_)) => {
            backtrace::frames(session, Some(-1))?.frames.pop().ok_or(engine::Error::NoStack)?
        }
        frame => frame?,
    };
    match steps {
        _ if !count.is_empty() || frame.focus != current => Ok(frame),
        1 => bail!("Initial frame selected; you cannot go up."),
        _ => bail!("Bottom (innermost) frame selected; you cannot go down."),
    }
}
