//! The tuples that several records share: frames, values, breakpoints and libraries.

use commands::breakpoints::{catch_kind, catch_subject, disposition_word, type_word};
use commands::stack::Decorated;
use commands::{Result, Session};
use engine::{
    Breakpoint, BreakpointKind, BreakpointLocation, Disposition, Frame, FrameKind, Library,
};
use machine::gpu::Access;
use symbols::Position;
use values::{Context, PrintOptions, Value};

use crate::record::{Fields, Item, braced_list, code_address, field, list, quoted};

/// The one inferior's thread group.
pub const GROUP: &str = "i1";

/// The ways in which versions of MI differ.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// Whether a breakpoint's locations are inside its tuple, or follow it loose.
    pub nests_locations: bool,
    /// Whether a breakpoint's commands are a list, or in braces.
    pub lists_scripts: bool,
}

impl Dialect {
    pub fn of(version: u8) -> Self {
        Self { nests_locations: version >= 3, lists_scripts: version >= 4 }
    }
}

/// The user's print settings, less those that lay a value out over several lines.
pub fn print_options(cx: &dyn Context) -> PrintOptions {
    PrintOptions { pretty_structures: false, pretty_arrays: false, ..cx.state().print }
}

pub fn value_text(session: &mut Session, value: &Value) -> String {
    let cx = &mut session.engine.context();
    let options = print_options(cx);
    values::format_value(cx, value, &options)
        .unwrap_or_else(|error| format!("<error reading variable: {error}>"))
}

pub fn position(session: &mut Session, position: &Position) -> Fields {
    let full_name = commands::source::full_name(session, &position.file);
    field("file", position.file.name())
        .text("fullname", full_name.display())
        .text("line", position.line)
}

/// As a backtrace has it.
pub fn frame(session: &mut Session, frame: &Frame) -> Fields {
    field("level", frame.focus.level).and(frame_start(frame)).and(frame_end(session, frame))
}

/// As a backtrace has it, after frame filters.
pub fn decorated_frame(session: &mut Session, one: &Decorated) -> Fields {
    let source = one.frame.source.as_ref().filter(|it| one.file.as_deref() == Some(it.file.name()));
    let full_name = source.map(|source| commands::source::full_name(session, &source.file));
    field("level", one.frame.focus.level)
        .optional("addr", one.address.map(code_address))
        .optional("func", one.function.as_ref())
        .optional("file", one.file.as_ref())
        .optional("fullname", full_name.as_ref().map(|name| name.display()))
        .optional("line", one.line)
        .text("arch", session.engine.architecture_name(Some(one.frame.focus.thread)))
}

/// As a stop has it: with arguments, and no level.
pub fn frame_with_arguments(session: &mut Session, frame: &Frame) -> Fields {
    if matches!(frame.kind, FrameKind::SignalTrampoline | FrameKind::DebuggerCall) {
        return frame_start(frame);
    }
    let arguments = commands::data::frame_arguments(session, frame);
    let arguments = arguments.iter().map(|(name, value)| {
        // A reference's address is left out with its referent.
        let is_elided = value.starts_with('@') && value.ends_with(": ...");
        field("name", name).text("value", if is_elided { "..." } else { value }).tuple()
    });
    frame_start(frame).item("args", list(arguments)).and(frame_end(session, frame))
}

/// As a thread or a lane has it: with arguments and level.
pub fn current_frame(session: &mut Session, focus: engine::Focus) -> Fields {
    let Ok(frame) = session.engine.frame(focus) else { return Fields::default() };
    field("level", focus.level)
        .and(frame_with_arguments(session, &frame))
        .tuple()
        .into_field("frame")
}

fn frame_start(frame: &Frame) -> Fields {
    let name = match frame.kind {
        FrameKind::SignalTrampoline => "<signal handler called>",
        FrameKind::DebuggerCall => "<function called from gdb>",
        FrameKind::Normal | FrameKind::Inline => frame.name.as_deref().unwrap_or("??"),
    };
    field("addr", code_address(frame.pc)).text("func", name)
}

fn frame_end(session: &mut Session, frame: &Frame) -> Fields {
    let place = match &frame.source {
        _ if matches!(frame.kind, FrameKind::SignalTrampoline | FrameKind::DebuggerCall) => {
            return Fields::default();
        }
        Some(source) => position(session, source),
        None => Fields::default().optional("from", frame.library.as_ref()),
    };
    place.text("arch", session.engine.architecture_name(Some(frame.focus.thread)))
}

/// The selected thread, under the name `id`, with its lane and frame.
pub fn selection(session: &mut Session, id: &str) -> Result<Fields> {
    let focus = session.engine.focus()?;
    let lane = session.engine.thread(focus.thread)?.wave().map(|_| focus.lane);
    Ok(field(id, focus.thread).optional("lane-id", lane).and(current_frame(session, focus)))
}

pub fn library_names(library: &Library) -> Fields {
    field("id", &library.name).text("target-name", &library.name).text("host-name", &library.name)
}

pub fn library(library: &Library, symbols_loaded: bool) -> Fields {
    let range =
        field("from", code_address(library.text.start)).text("to", code_address(library.text.end));
    library_names(library)
        .text("symbols-loaded", u8::from(symbols_loaded))
        .text("thread-group", GROUP)
        .item("ranges", list([range.tuple()]))
}

/// A watchpoint's access, and the short field that names it.
pub fn watchpoint(breakpoint: &Breakpoint) -> Option<(Access, Fields)> {
    let BreakpointKind::Watch { expression, access, .. } = &breakpoint.kind else { return None };
    let name = match access {
        Access::Write => "wpt",
        Access::Read => "hw-rwpt",
        Access::ReadWrite => "hw-awpt",
    };
    Some((*access, field("number", breakpoint.id).text("exp", expression).tuple().into_field(name)))
}

/// The `bkpt` field.
pub fn breakpoint(session: &mut Session, breakpoint: &Breakpoint, dialect: Dialect) -> Fields {
    let options = &breakpoint.options;
    let is_multiple = match &breakpoint.locations[..] {
        [only] => !only.enabled || only.condition_error.is_some(),
        locations => !locations.is_empty(),
    };
    let (what, original) = what(session, breakpoint, is_multiple);
    let enable_count = if let Disposition::Disable(count @ 2..) = options.disposition {
        Some(count)
    } else {
        None
    };
    let fields = field("number", breakpoint.id)
        .text("type", type_word(breakpoint))
        .text("disp", disposition_word(breakpoint))
        .text("enabled", if options.enabled { 'y' } else { 'n' })
        .and(what)
        .optional("cond", options.condition.as_ref())
        .optional("thread", options.thread)
        .text("times", breakpoint.hit_count)
        .optional("ignore", Some(options.ignore_count).filter(|&count| count > 0))
        .optional("enable", enable_count)
        .and(script(breakpoint, dialect))
        .optional("original-location", original);
    if !is_multiple {
        return fields.tuple().into_field("bkpt");
    }
    let numbered = breakpoint.locations.iter().zip(1..);
    let locations: Vec<Item> = numbered
        .map(|(it, n)| numbered_location(session, it, &format!("{}.{n}", breakpoint.id)))
        .collect();
    if !dialect.nests_locations {
        return locations.into_iter().fold(fields.tuple().into_field("bkpt"), Fields::bare);
    }
    fields.item("locations", list(locations)).tuple().into_field("bkpt")
}

/// Where it is or what it waits for, and how that was asked for.
fn what<'a>(
    session: &mut Session,
    breakpoint: &'a Breakpoint,
    is_multiple: bool,
) -> (Fields, Option<&'a str>) {
    let fields = match (&breakpoint.kind, breakpoint.locations.first()) {
        (BreakpointKind::Watch { expression, .. }, _) => {
            return (field("what", expression).and(groups()), Some(expression));
        }
        (BreakpointKind::Catch(catch), _) => {
            let regexp = catch.pattern().filter(|_| matches!(catch, engine::Catch::Exception(..)));
            let fields = field("what", catch_subject(catch)).text("catch-type", catch_kind(catch));
            fields.optional("regexp", regexp)
        }
        _ if is_multiple => field("addr", "<MULTIPLE>"),
        (_, Some(only)) => location(session, only),
        (_, None) => field("addr", "<PENDING>").optional("pending", breakpoint.location_text()),
    };
    (fields, breakpoint.location_text())
}

fn script(breakpoint: &Breakpoint, dialect: Dialect) -> Fields {
    let lines = match &breakpoint.kind {
        BreakpointKind::Dprintf { format, .. } => vec![format!("printf {format}")],
        _ => breakpoint.options.commands.clone(),
    };
    match lines.iter().map(quoted) {
        _ if lines.is_empty() => Fields::default(),
        lines if !dialect.lists_scripts => braced_list(lines).into_field("script"),
        lines => list(lines).into_field("script"),
    }
}

fn numbered_location(session: &mut Session, it: &BreakpointLocation, number: &str) -> Item {
    let enabled = match (&it.condition_error, it.enabled) {
        (Some(_), _) => 'N',
        (None, true) => 'y',
        (None, false) => 'n',
    };
    field("number", number).text("enabled", enabled).and(location(session, it)).tuple()
}

fn location(
    session: &mut Session,
    BreakpointLocation { place, .. }: &BreakpointLocation,
) -> Fields {
    let at = |(name, offset): &(String, u64)| {
        if *offset == 0 { format!("<{name}>") } else { format!("<{name}+{offset}>") }
    };
    let described = match &place.source {
        Some(source) => Fields::default()
            .optional("func", place.function.as_ref())
            .and(position(session, source)),
        None => Fields::default().optional("at", place.symbol.as_ref().map(at)),
    };
    field("addr", code_address(place.address)).and(described).and(groups())
}

fn groups() -> Fields {
    list([quoted(GROUP)]).into_field("thread-groups")
}

/// In octal, as C writes it.
pub fn exit_code(code: i32) -> String {
    if code == 0 { "0".into() } else { format!("0{code:o}") }
}
