//! The lines that say where a frame is.

use engine::{Frame, FrameKind};
use symbols::Position;

use crate::{Result, Session, Setting, Shell, Style, code, data, outln, source};

/// How much of a frame to print, unless `set print frame-info` says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Show {
    /// The line of source alone.
    SourceLine,
    /// `f (x=1) at a.c:3`, and the line of source.
    LocationAndSource,
    /// The location after its level, as in a backtrace.
    Numbered,
    /// The same, and the line of source.
    Selected,
}

pub(super) fn register(shell: &Shell) {
    let styles = [
        "auto",
        "source-line",
        "location",
        "source-and-location",
        "location-and-address",
        "short-location",
    ];
    shell.add_setting(
        Setting::choice("print frame-info", &styles, "auto", "how much is printed about a frame.")
            .shows("Printing of frame information is \"{}\"."),
    );
    shell.add_setting(
        Setting::choice(
            "filename-display",
            &["relative", "basename", "absolute"],
            "relative",
            "how source files are named.",
        )
        .shows("Filenames are displayed as \"{}\"."),
    );
}

/// A source file's name as the user wants to see it.
pub fn file_name(session: &Session, source: &Position) -> String {
    match session.shell.text("filename-display").as_str() {
        "basename" => {
            session.styled(Style::File, source.file.name().rsplit('/').next().unwrap_or_default())
        }
        "absolute" => session.styled(Style::File, source.file.path().display()),
        _ => session.styled(Style::File, source.file.name()),
    }
}

fn shows_addresses(session: &Session) -> bool {
    session.shell.text("print address") != "off"
}

/// Whether the frame's location starts with its address.
pub(super) fn shows_address(session: &Session, frame: &Frame) -> bool {
    let is_asked = session.shell.text("print frame-info") == "location-and-address";
    (frame.mid_line || frame.source.is_none() || is_asked) && shows_addresses(session)
}

fn address(session: &Session, frame: &Frame) -> String {
    session.styled(Style::Address, format_args!("{:#018x}", frame.pc))
}

/// `x=1, y=2`.
pub(super) fn arguments(session: &mut Session, frame: &Frame) -> String {
    let arguments = data::frame_arguments(session, frame);
    join_arguments(session, &arguments)
}

pub(super) fn join_arguments(session: &Session, arguments: &[(String, String)]) -> String {
    let pair = |(name, value): &(String, String)| match name.as_str() {
        "" => value.clone(),
        _ => format!("{}={value}", session.styled(Style::Variable, name)),
    };
    arguments.iter().map(pair).collect::<Vec<_>>().join(", ")
}

/// `0x000055555555525a in f (x=1) at a.c:3`, without a newline.
pub fn describe_frame(session: &mut Session, frame: &Frame) -> Result<String> {
    match frame.kind {
        FrameKind::SignalTrampoline => {
            return Ok(session.styled(Style::Metadata, "<signal handler called>"));
        }
        FrameKind::DebuggerCall => {
            return Ok(session.styled(Style::Metadata, "<function called from gdb>"));
        }
        FrameKind::Normal | FrameKind::Inline => {}
    }
    session.check_interrupt()?;
    let style = session.shell.text("print frame-info");
    let start = if shows_address(session, frame) {
        address(session, frame) + " in "
    } else {
        String::new()
    };
    let name = session.styled(Style::Function, frame.name.as_deref().unwrap_or("??"));
    let end = match (&frame.source, &frame.library) {
        _ if style == "short-location" => String::new(),
        (Some(source), _) => format!(" at {}:{}", file_name(session, source), source.line),
        (None, Some(library)) => format!(" from {}", session.styled(Style::File, library)),
        (None, None) => String::new(),
    };
    Ok(format!("{start}{name} ({}){end}", arguments(session, frame)))
}

pub fn print_frame(session: &mut Session, frame: &Frame, show: Show) -> Result {
    let (location, source_line) = match (session.shell.text("print frame-info").as_str(), show) {
        ("source-line", _) | ("auto", Show::SourceLine) => (false, true),
        ("source-and-location", _) | ("auto", Show::LocationAndSource | Show::Selected) => {
            (true, true)
        }
        _ => (true, false),
    };
    let is_call = matches!(frame.kind, FrameKind::Normal | FrameKind::Inline);
    let source = frame.source.as_ref().filter(|_| is_call);
    if location || source.is_none() {
        let is_numbered = matches!(show, Show::Numbered | Show::Selected);
        let level = if is_numbered { format!("#{:<2} ", frame.focus.level) } else { String::new() };
        outln!(session, "{level}{}", describe_frame(session, frame)?);
    }
    if let Some(source) = source.filter(|_| source_line) {
        let has_address = !location && frame.mid_line && shows_addresses(session);
        let prefix = if has_address { address(session, frame) + "\t" } else { String::new() };
        source::print_frame_line(session, source, &prefix);
    }
    if source_line {
        code::show_next_line(session, frame);
    }
    Ok(())
}
