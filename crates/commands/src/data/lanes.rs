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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaneValue {
    pub lane: u32,
    pub is_active: bool,
    /// The value, or `<error: ...>`.
    pub text: String,
}

pub(super) fn register(shell: &Shell) {
    let help = "Show an expression in every lane of the selected wave.\n\
        Usage: lane print[/FORMAT] EXPRESSION\n\
        Neighbours with the same value share a line. A vector register shows each lane's own\n\
        element. FORMAT is one of print's, or views the bits as floating-point numbers, lowest\n\
        first: f32, f16, bf16, e4m3, e5m2, e4m3fnuz or e5m2fnuz.";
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
pub fn lane_values(session: &mut Session, focus: Focus, text: &str) -> Result<Vec<LaneValue>> {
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

fn print(session: &mut Session, text: &str) -> Result {
    let all = lane_values(session, session.engine.focus()?, text)?;
    outln!(session, "Lanes  Value");
    for run in all.chunk_by(|a, b| (a.is_active, &a.text) == (b.is_active, &b.text)) {
        let lanes = run.iter().map(|value| value.lane).collect::<LaneMask>().to_string();
        outln!(
            session,
            "{lanes:6} {}{}",
            run[0].text,
            if run[0].is_active { "" } else { "  (inactive)" }
        );
    }
    Ok(())
}
