//! `lane print`: one expression in every lane of a wave.

use engine::{Focus, LaneState};
use machine::LaneMask;
use symbols::Type;
use values::{Builtin, Context, Expression, PrintOptions, Value, classify};

use super::complete_expression;
use super::format::print_options;
use crate::{Class, Command, Result, Session, Shell, bail, outln, words};

/// The formats that show a value's bits as floating-point numbers, and the types of those.
const VIEWS: [(&str, &str); 7] = [
    ("/f32", "float"),
    ("/f16", "_Float16"),
    ("/bf16", "__bf16"),
    ("/e4m3", "__hip_fp8_e4m3"),
    ("/e5m2", "__hip_fp8_e5m2"),
    ("/e4m3fnuz", "__hip_fp8_e4m3_fnuz"),
    ("/e5m2fnuz", "__hip_fp8_e5m2_fnuz"),
];

/// The columns that a row's values may take.
const ROW_WIDTH: usize = 72;
/// Fewer equal neighbours than this stay in a row with other values.
const SHORTEST_FOLD: usize = 4;

struct LaneValue {
    lane: u32,
    is_active: bool,
    /// The value, or `<error: ...>`.
    text: String,
}

pub(super) fn register(shell: &Shell) {
    let help = "Show an expression in every lane of the selected wave.\n\
        Usage: lane print[/FORMAT] EXPRESSION\n\
        A line has a value for each of its lanes, or one that they all have. A vector register\n\
        shows each lane's own element. FORMAT is one of print's, or views the bits as\n\
        floating-point numbers, lowest first: f32, f16, bf16, e4m3, e5m2, e4m3fnuz or e5m2fnuz.";
    shell.add(Command::new("lane print", Class::Gpu, print, help).completer(complete_expression));
}

/// The bits of `value` as one or more of `element`.
fn viewed(cx: &mut dyn Context, value: &Value, element: &Type) -> values::Result<Value> {
    let bytes = value.bytes(cx)?;
    let count = bytes.len() as u64 / element.size();
    if count * element.size() != bytes.len() as u64 {
        let (size, name) = (bytes.len(), element.name().unwrap_or_default());
        return Err(values::Error::new(format!("{size} bytes are no whole number of {name}")));
    }
    Ok(Value::from_bytes(if count == 1 { element.clone() } else { element.vector(count) }, bytes))
}

fn lane_text(
    cx: &mut dyn Context,
    expression: &Expression,
    view: Option<&Type>,
    options: &PrintOptions,
) -> values::Result<String> {
    let mut value = expression.evaluate(cx)?.follow_reference(cx)?;
    let lanes = u64::from(cx.architecture().wave_size());
    if classify::as_vector(value.ty()).is_some_and(|vector| vector.count == Some(lanes))
        && value.address().is_none()
    {
        let lane = cx.lane();
        value = value.index(cx, lane.into())?;
    }
    if let Some(element) = view.filter(|_| value.absence().is_none()) {
        value = viewed(cx, &value, element)?;
    }
    values::format_bare(cx, &value, options)
}

/// `[/FORMAT] EXPRESSION` in each used lane of the wave, at the frame level of `focus`.
fn lane_values(session: &mut Session, focus: Focus, text: &str) -> Result<Vec<LaneValue>> {
    let states = session.engine.lanes(focus.thread)?;
    if states.is_empty() {
        bail!("The selected thread is not a GPU wave, so it has no lanes.");
    } else if states.contains(&LaneState::Running) {
        bail!("Selected thread is running.");
    }
    let (word, rest) = words::split_first(text);
    let view = VIEWS.iter().find(|view| view.0 == word).and_then(|view| Builtin::named(view.1));
    let options = PrintOptions {
        pretty_structures: false,
        pretty_arrays: false,
        ..session.engine.values.print
    };
    let (options, text) =
        print_options(session, "lane print", options, if view.is_some() { rest } else { text })?;
    let expression = Expression::parse(&mut session.engine.context_at(focus), text)?;
    let mut all = Vec::new();
    for (&state, lane) in states.iter().zip(0..).filter(|(state, _)| **state != LaneState::Unused) {
        session.check_interrupt()?;
        let cx = &mut session.engine.context_at(Focus { lane, ..focus });
        let text = lane_text(cx, &expression, view.as_ref(), &options)
            .unwrap_or_else(|error| format!("<error: {error}>"));
        all.push(LaneValue { lane, is_active: state == LaneState::Active, text });
    }
    Ok(all)
}

/// The rows for lanes that are all active or all inactive, each with its values.
fn rows(lanes: &[LaneValue], per_row: usize) -> Vec<&[LaneValue]> {
    let (mut rows, mut start, mut end) = (Vec::new(), 0, 0);
    for run in lanes.chunk_by(|a, b| a.text == b.text) {
        end += run.len();
        if run.len() >= SHORTEST_FOLD.min(per_row) {
            rows.extend(lanes[start..end - run.len()].chunks(per_row).chain([run]));
            start = end;
        }
    }
    rows.extend(lanes[start..].chunks(per_row));
    rows
}

fn print(session: &mut Session, text: &str) -> Result {
    let all = lane_values(session, session.engine.focus()?, text)?;
    let width = all.iter().map(|value| value.text.chars().count()).max().unwrap_or(0);
    let per_row = [8, 4, 2].into_iter().find(|count| count * (width + 2) <= ROW_WIDTH).unwrap_or(1);
    outln!(session, "Lanes  Value");
    for row in
        all.chunk_by(|a, b| a.is_active == b.is_active).flat_map(|alike| rows(alike, per_row))
    {
        let lanes = row.iter().map(|value| value.lane).collect::<LaneMask>().to_string();
        let values = match row.iter().all(|value| value.text == row[0].text) {
            true => row[0].text.clone(),
            false => row.iter().map(|value| format!("{:width$}  ", value.text)).collect(),
        };
        let state = if row[0].is_active { "" } else { "  (inactive)" };
        outln!(session, "{lanes:6} {}{state}", values.trim_end());
    }
    Ok(())
}
