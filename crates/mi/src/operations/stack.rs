//! Frames, their arguments and their locals.

use commands::{Result, Session};
use engine::Frame;
use symbols::{Class, Symbol};
use values::{Context, Value};

use super::{Call, Operation, PrintValues, operation};
use crate::describe;
use crate::record::{Fields, Item, field, list, quoted};
use crate::request::Arguments;

pub const OPERATIONS: &[Operation] = &[
    operation("stack-info-depth", depth),
    operation("stack-info-frame", selected_frame),
    operation("stack-list-frames", list_frames),
    operation("stack-list-arguments", list_arguments),
    operation("stack-list-locals", |call| list_variables(call, "locals", variables::locals)),
    operation("stack-list-variables", |call| {
        list_variables(call, "variables", variables::in_scope)
    }),
    operation("stack-select-frame", select_frame).selecting(),
    // Frame filters are never applied, so there is nothing to switch on.
    operation("enable-frame-filters", |_| Ok(Fields::default())),
];

fn backtrace(session: &mut Session, limit: usize) -> Result<Vec<Frame>> {
    let Some(focus) = session.engine.selection() else { commands::bail!("No registers.") };
    Ok(session.engine.backtrace(focus.at_level(0), limit)?.frames)
}

/// All frames, or those between the two levels in `bounds`. A high level of -1 is no bound.
fn frames(
    call: &mut Call,
    arguments: &Arguments,
    bounds: &[String],
    usage: &str,
) -> Result<Vec<Frame>> {
    let (low, high) = match bounds {
        [] => return backtrace(call.session, usize::MAX),
        [low, high] => (arguments.number::<usize>(low)?, arguments.number::<i64>(high)?),
        _ => return Err(arguments.usage(usage)),
    };
    let mut frames =
        backtrace(call.session, usize::try_from(high).map_or(usize::MAX, |high| high + 1))?;
    if low >= frames.len() {
        return Err(arguments.error("Not enough frames in stack."));
    }
    Ok(frames.split_off(low))
}

fn depth(call: &mut Call) -> Result<Fields> {
    let arguments = call.request.arguments()?;
    let limit = match &arguments.words[..] {
        [] => usize::MAX,
        [limit] => arguments.number::<i64>(limit)?.try_into().unwrap_or(usize::MAX),
        _ => return Err(arguments.usage("[MAX_DEPTH]")),
    };
    Ok(field("depth", backtrace(call.session, limit)?.len()))
}

fn selected_frame(call: &mut Call) -> Result<Fields> {
    let frame = call.session.engine.selected_frame()?;
    Ok(describe::frame(call.session, &frame).tuple().into_field("frame"))
}

fn select_frame(call: &mut Call) -> Result<Fields> {
    let arguments = call.request.arguments()?;
    let [level] = arguments.exactly("FRAME_SPEC")?;
    let focus = call.session.engine.focus()?.at_level(arguments.number(&level)?);
    call.session.engine.select(focus)?;
    Ok(Fields::default())
}

fn list_frames(call: &mut Call) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    arguments.take_flag("--no-frame-filters");
    let frames =
        frames(call, &arguments, &arguments.words, "[--no-frame-filters] [FRAME_LOW FRAME_HIGH]")?;
    let frames =
        frames.iter().map(|frame| describe::frame(call.session, frame).tuple().named("frame"));
    Ok(list(frames).into_field("stack"))
}

/// How to list variables.
#[derive(Clone, Copy)]
struct Listing {
    values: PrintValues,
    skips_unavailable: bool,
    marks_arguments: bool,
}

impl Listing {
    /// Takes the options and PRINT_VALUES.
    fn take(arguments: &mut Arguments, usage: &str) -> Result<Self> {
        arguments.take_flag("--no-frame-filters");
        let skips_unavailable = arguments.take_flag("--skip-unavailable");
        if arguments.words.is_empty() {
            return Err(arguments.usage(usage));
        }
        Ok(Self {
            values: PrintValues::parse(&arguments.words.remove(0))?,
            skips_unavailable,
            marks_arguments: false,
        })
    }

    fn of(self, session: &mut Session, frame: &Frame, symbols: &[Symbol]) -> Item {
        list(symbols.iter().filter_map(|symbol| self.variable(session, frame, symbol)))
    }

    fn variable(self, session: &mut Session, frame: &Frame, symbol: &Symbol) -> Option<Item> {
        let cx = &mut session.engine.context_at(frame.focus);
        if self.skips_unavailable
            && Value::of_symbol(cx, symbol)
                .is_ok_and(|it| it.absence() == Some(values::Absence::Unavailable))
        {
            return None;
        }
        if self.values == PrintValues::None && !self.marks_arguments {
            return Some(quoted(symbol.name()).named("name"));
        }
        let ty = symbol.type_in(cx);
        let type_name =
            (self.values == PrintValues::Simple).then(|| values::type_name(&ty, cx.language()));
        let is_marked = self.marks_arguments && symbol.class() == Class::Parameter;
        let value = self.values.shows(&ty).then(|| describe::variable_text(session, frame, symbol));
        Some(
            field("name", symbol.name())
                .optional("arg", is_marked.then_some(1))
                .optional("type", type_name)
                .optional("value", value)
                .tuple(),
        )
    }
}

fn list_arguments(call: &mut Call) -> Result<Fields> {
    const USAGE: &str =
        "[--no-frame-filters] [--skip-unavailable] PRINT_VALUES [FRAME_LOW FRAME_HIGH]";
    let mut arguments = call.request.arguments()?;
    let listing = Listing::take(&mut arguments, USAGE)?;
    let frames = frames(call, &arguments, &arguments.words, USAGE)?;
    let frames = frames.iter().map(|frame| {
        let listed = listing.of(call.session, frame, &variables::arguments(frame));
        field("level", frame.focus.level).item("args", listed).tuple().named("frame")
    });
    Ok(list(frames).into_field("stack-args"))
}

fn list_variables(
    call: &mut Call,
    name: &str,
    symbols: fn(&Frame) -> Vec<Symbol>,
) -> Result<Fields> {
    const USAGE: &str = "[--no-frame-filters] [--skip-unavailable] PRINT_VALUES";
    let mut arguments = call.request.arguments()?;
    let listing =
        Listing { marks_arguments: name == "variables", ..Listing::take(&mut arguments, USAGE)? };
    let [] = arguments.exactly(USAGE)?;
    let frame = call.session.engine.selected_frame()?;
    Ok(listing.of(call.session, &frame, &symbols(&frame)).into_field(name))
}
