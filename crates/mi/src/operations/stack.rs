//! Frames, their arguments and their locals.

use commands::data::Variable;
use commands::stack::{Decorated, Selection, filtered_frames};
use commands::{Result, Session};
use engine::{Focus, Frame};
use symbols::{Class, Symbol};
use values::Context;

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
    operation("enable-frame-filters", |call| {
        call.mi.filters_frames.set(true);
        Ok(Fields::default())
    }),
];

fn innermost(session: &mut Session) -> Result<Focus> {
    let Some(focus) = session.engine.selection() else { commands::bail!("No registers.") };
    Ok(focus.at_level(0))
}

fn backtrace(session: &mut Session, limit: usize) -> Result<Vec<Frame>> {
    let first = innermost(session)?;
    Ok(session.engine.backtrace(first, limit)?.frames)
}

/// Takes `--no-frame-filters`, and says whether to filter.
fn take_filtering(call: &Call, arguments: &mut Arguments) -> bool {
    !arguments.take_flag("--no-frame-filters") && call.mi.filters_frames.get()
}

/// All frames, or those between the two levels in the arguments. A high level of -1 is no bound.
fn levels(arguments: &Arguments, usage: &str) -> Result<Selection> {
    let (low, high) = match &arguments.words[..] {
        [] => (0, -1),
        [low, high] => (arguments.number::<u32>(low)?, arguments.number::<i64>(high)?),
        _ => return Err(arguments.usage(usage)),
    };
    let count = u64::try_from(high).ok().map(|high| (high + 1).saturating_sub(low.into()));
    Ok(Selection { skip: low.into(), count, ..Selection::default() })
}

/// A list with the fields that `plain` gives for each frame, or `decorated` if filters apply.
fn each_frame(
    session: &mut Session,
    (arguments, wanted, filters): (&Arguments, Selection, bool),
    plain: &dyn Fn(&mut Session, &Frame) -> Fields,
    decorated: &dyn Fn(&mut Session, &Decorated) -> Fields,
) -> Result<Item> {
    let first = innermost(session)?;
    if filters && let Some(frames) = filtered_frames(session, first, wanted)? {
        return Ok(tree(session, &frames, decorated));
    }
    let skip = wanted.skip as usize;
    let frames = backtrace(session, wanted.count.map_or(usize::MAX, |it| skip + it as usize))?;
    if skip >= frames.len() {
        return Err(arguments.error("Not enough frames in stack."));
    }
    Ok(list(frames[skip..].iter().map(|frame| plain(session, frame).tuple().named("frame"))))
}

fn tree(
    session: &mut Session,
    frames: &[Decorated],
    describe: &dyn Fn(&mut Session, &Decorated) -> Fields,
) -> Item {
    list(frames.iter().map(|one| {
        let fields = describe(session, one);
        let fields = match &one.elided[..] {
            [] => fields,
            elided => fields.item("children", tree(session, elided, describe)),
        };
        fields.tuple().named("frame")
    }))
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
    let filters = take_filtering(call, &mut arguments);
    let wanted = levels(&arguments, "[--no-frame-filters] [FRAME_LOW FRAME_HIGH]")?;
    let request = (&arguments, wanted, filters);
    let frames = each_frame(call.session, request, &describe::frame, &describe::decorated_frame)?;
    Ok(frames.into_field("stack"))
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

    fn of_symbols(self, session: &mut Session, frame: &Frame, symbols: Vec<Symbol>) -> Item {
        self.of(session, frame, &Vec::from_iter(symbols.into_iter().map(Variable::Symbol)))
    }

    fn of<'a>(
        self,
        session: &mut Session,
        frame: &Frame,
        variables: impl IntoIterator<Item = &'a Variable>,
    ) -> Item {
        let cx = &mut session.engine.context_at(frame.focus);
        list(variables.into_iter().filter_map(|variable| self.variable(cx, variable)))
    }

    fn variable(self, cx: &mut dyn Context, variable: &Variable) -> Option<Item> {
        if self.skips_unavailable
            && variable.value(cx).is_ok_and(|it| it.absence() == Some(values::Absence::Unavailable))
        {
            return None;
        }
        if self.values == PrintValues::None && !self.marks_arguments {
            return Some(quoted(variable.name()).named("name"));
        }
        let ty = variable.ty(cx);
        let type_name =
            (self.values == PrintValues::Simple).then(|| values::type_name(&ty, cx.language()));
        let is_marked = self.marks_arguments
            && matches!(variable, Variable::Symbol(symbol) if symbol.class() == Class::Parameter);
        let options = describe::print_options(cx);
        let value = self.values.shows(&ty).then(|| variable.text(cx, &options));
        Some(
            field("name", variable.name())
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
    let filters = take_filtering(call, &mut arguments);
    let listing = Listing::take(&mut arguments, USAGE)?;
    let wanted = Selection { arguments: true, ..levels(&arguments, USAGE)? };
    let row = |frame: &Frame, listed| field("level", frame.focus.level).item("args", listed);
    let frames = each_frame(
        call.session,
        (&arguments, wanted, filters),
        &|session, frame| {
            row(frame, listing.of_symbols(session, frame, variables::arguments(frame)))
        },
        &|session, one| row(&one.frame, listing.of(session, &one.frame, &one.arguments)),
    )?;
    Ok(frames.into_field("stack-args"))
}

fn list_variables(
    call: &mut Call,
    name: &str,
    symbols: fn(&Frame) -> Vec<Symbol>,
) -> Result<Fields> {
    const USAGE: &str = "[--no-frame-filters] [--skip-unavailable] PRINT_VALUES";
    let mut arguments = call.request.arguments()?;
    let filters = take_filtering(call, &mut arguments);
    let listing =
        Listing { marks_arguments: name == "variables", ..Listing::take(&mut arguments, USAGE)? };
    let [] = arguments.exactly(USAGE)?;
    let session = &mut *call.session;
    let frame = session.engine.selected_frame()?;
    let wanted =
        Selection { skip: 0, count: Some(1), arguments: listing.marks_arguments, locals: true };
    let decorated = if filters { filtered_frames(session, frame.focus, wanted)? } else { None };
    let listed = match decorated.as_deref() {
        Some([one]) => listing.of(session, &one.frame, one.arguments.iter().chain(&one.locals)),
        _ => listing.of_symbols(session, &frame, symbols(&frame)),
    };
    Ok(listed.into_field(name))
}
