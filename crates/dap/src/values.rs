//! Scopes, variables and expressions.

use std::ops::Range;

use ::values::{Context, Format, PrintOptions, Value, classify};
use commands::{Result, Session, bail};
use engine::{Focus, LaneState};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use symbols::{Language, Symbol};
use variables::Parts;

use crate::adapter::Call;

/// The most children in one answer, and the most that a pretty-printer is asked for.
const MOST_CHILDREN: u64 = 10_000;

/// Something that opens into variables. Without a process there is no focus.
#[derive(Clone)]
pub struct Container {
    focus: Option<Focus>,
    contents: Contents,
}

#[derive(Clone)]
enum Contents {
    Variables,
    Registers,
    /// The frame's variables, each of which opens into its lanes.
    AcrossLanes,
    Lanes(Symbol),
    Parts {
        value: Value,
        name: String,
        path: String,
    },
}

/// One row of the client's tree.
struct Row {
    name: String,
    /// An expression for it, or nothing.
    path: String,
    focus: Option<Focus>,
    value: ::values::Result<Value>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Arguments {
    frame_id: Option<usize>,
    variables_reference: usize,
    start: u64,
    count: u64,
    filter: String,
    format: ValueFormat,
    name: String,
    value: String,
    expression: String,
    context: String,
    text: String,
    column: usize,
}

#[derive(Deserialize, Default, Clone, Copy)]
#[serde(default)]
struct ValueFormat {
    hex: bool,
}

fn context<'a>(session: &'a mut Session, focus: Option<Focus>) -> engine::Context<'a> {
    match focus {
        Some(focus) => session.engine.context_at(focus),
        None => session.engine.context(),
    }
}

fn focus_of(call: &Call, arguments: &Arguments) -> Result<Option<Focus>> {
    let named = arguments.frame_id.map(|id| call.adapter.frames.borrow().get(id)).transpose()?;
    Ok(named.or(call.session.engine.selection()))
}

fn reference(call: &Call, focus: Option<Focus>, contents: Contents) -> usize {
    call.adapter.containers.borrow_mut().add(Container { focus, contents })
}

pub fn scopes(call: &mut Call) -> Result<Json> {
    let Some(focus) = focus_of(call, &call.arguments()?)? else { bail!("No frame selected.") };
    let is_wave = call.session.engine.thread(focus.thread)?.wave().is_some();
    let scope = |name: &str, hint: Option<&str>, contents, expensive: bool| json!({ "name": name, "presentationHint": hint, "variablesReference": reference(call, Some(focus), contents), "expensive": expensive });
    let mut scopes = vec![scope("Locals", Some("locals"), Contents::Variables, false)];
    scopes.extend(is_wave.then(|| scope("Across lanes", None, Contents::AcrossLanes, true)));
    scopes.push(scope("Registers", Some("registers"), Contents::Registers, true));
    Ok(json!({ "scopes": scopes }))
}

pub fn variables(call: &mut Call) -> Result<Json> {
    let arguments: Arguments = call.arguments()?;
    let container = call.adapter.containers.borrow().get(arguments.variables_reference)?;
    let count =
        if arguments.count == 0 { MOST_CHILDREN } else { arguments.count.min(MOST_CHILDREN) };
    let listed: Vec<Json> = match (&container.contents, container.focus) {
        // Only arrays are fetched in pages, and they have nothing but elements.
        (Contents::Parts { value, .. }, _)
            if arguments.filter == "named" && classify::as_array(value.ty()).is_some() =>
        {
            Vec::new()
        }
        (Contents::AcrossLanes, Some(focus)) => {
            let symbols = variables::in_scope(&call.session.engine.frame(focus)?);
            symbols
                .into_iter()
                .map(|symbol| across_lanes(call, focus, symbol))
                .collect::<Result<_>>()?
        }
        _ => {
            let rows = rows(
                call.session,
                &container,
                arguments.start..arguments.start.saturating_add(count),
            )?;
            rows.into_iter().map(|row| describe(call, row, arguments.format, "value")).collect()
        }
    };
    Ok(json!({ "variables": listed }))
}

fn rows(session: &mut Session, container: &Container, range: Range<u64>) -> Result<Vec<Row>> {
    let focus = container.focus;
    let of_symbol = |session: &mut Session, focus, name: String, symbol: &Symbol| Row {
        name,
        path: symbol.name().into(),
        focus,
        value: Value::of_symbol(&mut context(session, focus), symbol),
    };
    Ok(match (&container.contents, focus) {
        (Contents::Parts { value, name, path }, _) => {
            parts(&mut context(session, focus), focus, value, [name, path], range)?
        }
        (Contents::Variables, Some(frame)) => {
            let symbols = variables::in_scope(&session.engine.frame(frame)?);
            symbols
                .iter()
                .map(|symbol| of_symbol(session, focus, symbol.name().into(), symbol))
                .collect()
        }
        (Contents::Lanes(symbol), Some(frame)) => {
            let lanes = (0..)
                .zip(session.engine.lanes(frame.thread)?)
                .filter(|(_, state)| *state != LaneState::Unused);
            let rows = lanes.map(|(lane, state)| {
                let name = format!(
                    "lane {lane}{}",
                    if state == LaneState::Active { "" } else { " (inactive)" }
                );
                Row {
                    path: String::new(),
                    ..of_symbol(session, Some(frame.in_lane(lane)), name, symbol)
                }
            });
            rows.collect()
        }
        (Contents::Registers, Some(frame)) => {
            let rows = session.engine.registers(Some(frame.thread))?.into_iter().map(|register| {
                let path = format!("${register}");
                Row {
                    name: register.to_string(),
                    focus,
                    value: ::values::evaluate(&mut context(session, focus), &path),
                    path,
                }
            });
            rows.collect()
        }
        _ => Vec::new(),
    })
}

fn parts(
    cx: &mut dyn Context,
    focus: Option<Focus>,
    value: &Value,
    [name, path]: [&str; 2],
    range: Range<u64>,
) -> Result<Vec<Row>> {
    if let Some(printer) = printer(cx, value) {
        let children = printer
            .children(cx, range.end.min(MOST_CHILDREN) as usize)?
            .into_iter()
            .skip(range.start as usize);
        let row = |(name, shown)| Row {
            name,
            path: String::new(),
            focus,
            value: variables::value_of(cx, shown),
        };
        return Ok(children.map(row).collect());
    }
    let all = Parts::of(cx, value.ty());
    let rows = range.map_while(|index| all.get(index)).map(|part| {
        let path =
            if path.is_empty() { String::new() } else { part.path(path, value.ty(), Language::C) };
        Row { name: part.label(name), path, focus, value: part.value(cx, value) }
    });
    Ok(rows.collect())
}

fn printer(cx: &mut dyn Context, value: &Value) -> Option<std::rc::Rc<dyn ::values::Printer>> {
    let value = value.follow_reference(cx).ok()?;
    cx.printer(&value).ok()?
}

fn text(cx: &mut dyn Context, value: &::values::Result<Value>, format: ValueFormat) -> String {
    let format = format.hex.then_some(Format::Hex);
    let options = PrintOptions {
        format,
        pretty_structures: false,
        pretty_arrays: false,
        elements: 50,
        max_depth: 2,
        ..cx.state().print
    };
    match value {
        Ok(value) => {
            ::values::format_bare(cx, value, &options).unwrap_or_else(|error| format!("<{error}>"))
        }
        Err(error) => format!("<{error}>"),
    }
}

/// A variable, whose text goes under the name `key`.
fn describe(call: &mut Call, row: Row, format: ValueFormat, key: &str) -> Json {
    let cx = &mut context(call.session, row.focus);
    let mut described =
        json!({ "name": row.name, key: text(cx, &row.value, format), "variablesReference": 0 });
    let Ok(value) = row.value else { return described };
    let address = match classify::pointee(value.ty()) {
        Some(_) => value.to_address(cx).ok(),
        None => value.address(),
    };
    described["type"] = ::values::type_name(value.ty(), cx.language()).into();
    described["memoryReference"] = address.map(|it| it.to_string()).into();
    described["evaluateName"] = Some(row.path.clone()).filter(|path| !path.is_empty()).into();
    let (printer, parts) = (printer(cx, &value), Parts::of(cx, value.ty()));
    if let (None, Parts::Elements { count, .. }) = (&printer, &parts) {
        described["indexedVariables"] = (*count).into();
    }
    if printer.map_or(parts.count() > 0, |printer| printer.has_children()) {
        let contents = Contents::Parts { value, name: row.name, path: row.path };
        described["variablesReference"] = reference(call, row.focus, contents).into();
    }
    described
}

/// A variable that opens into its lanes, and shows the active lanes' values with repeats left out.
fn across_lanes(call: &mut Call, focus: Focus, symbol: Symbol) -> Result<Json> {
    let lanes = call.session.engine.active_lanes(focus.thread)?;
    let in_lane = |lane| {
        let cx = &mut call.session.engine.context_at(focus.in_lane(lane));
        let value = Value::of_symbol(cx, &symbol);
        text(cx, &value, ValueFormat::default())
    };
    let mut texts: Vec<String> = lanes.iter().map(in_lane).collect();
    texts.dedup();
    let name = symbol.name().to_owned();
    Ok(
        json!({ "name": name, "value": texts.join(", "), "variablesReference": reference(call, Some(focus), Contents::Lanes(symbol)) }),
    )
}

fn named_row(call: &mut Call, arguments: &Arguments) -> Result<Row> {
    let container = call.adapter.containers.borrow().get(arguments.variables_reference)?;
    let range = match (&container.contents, arguments.name.parse::<u64>()) {
        (Contents::Parts { .. }, Ok(index)) => index..index.saturating_add(1),
        _ => 0..MOST_CHILDREN,
    };
    let row =
        rows(call.session, &container, range)?.into_iter().find(|row| row.name == arguments.name);
    row.ok_or_else(|| commands::Error::new(format!("There is no \"{}\" here.", arguments.name)))
}

fn expression_row(call: &mut Call, focus: Option<Focus>, expression: &str) -> Result<Row> {
    let value = ::values::evaluate(&mut context(call.session, focus), expression)?;
    Ok(Row { name: expression.into(), path: expression.into(), focus, value: Ok(value) })
}

fn assign(call: &mut Call, row: Row, arguments: &Arguments) -> Result<Json> {
    let cx = &mut context(call.session, row.focus);
    let source = ::values::evaluate(cx, &arguments.value)?;
    let value = Ok(row.value?.assign(cx, &source)?);
    Ok(describe(call, Row { value, ..row }, arguments.format, "value"))
}

pub fn set_variable(call: &mut Call) -> Result<Json> {
    let arguments = call.arguments()?;
    let row = named_row(call, &arguments)?;
    assign(call, row, &arguments)
}

pub fn set_expression(call: &mut Call) -> Result<Json> {
    let arguments: Arguments = call.arguments()?;
    let row = expression_row(call, focus_of(call, &arguments)?, &arguments.expression)?;
    assign(call, row, &arguments)
}

/// The console takes the debugger's commands, and everything else takes expressions.
pub fn evaluate(call: &mut Call) -> Result<Json> {
    let arguments: Arguments = call.arguments()?;
    let focus = focus_of(call, &arguments)?;
    if arguments.context == "repl" {
        focus.map(|focus| call.session.engine.select(focus)).transpose()?;
        let (result, text) =
            call.session.capture(|session| session.execute_script(&arguments.expression));
        result.inspect_err(|_| call.session.write(&text))?;
        return Ok(json!({ "result": text.trim_end(), "variablesReference": 0 }));
    }
    // The mouse must not change the program.
    if arguments.context == "hover"
        && ::values::Expression::parse(&mut context(call.session, focus), &arguments.expression)?
            .has_effects()
    {
        bail!("A hover does not call functions or assign.");
    }
    let row = expression_row(call, focus, &arguments.expression)?;
    Ok(describe(call, row, arguments.format, "result"))
}

pub fn completions(call: &mut Call) -> Result<Json> {
    let arguments: Arguments = call.arguments()?;
    let first_column = call.adapter.first_column.get();
    let line: String =
        arguments.text.chars().take(arguments.column.saturating_sub(first_column)).collect();
    let found = call.session.complete(&line);
    let length = line[found.start..].chars().count();
    let targets =
        found.candidates.iter().take(200).map(|label| json!({ "label": label, "length": length }));
    Ok(json!({ "targets": targets.collect::<Json>() }))
}

/// Selects the frame too, since the watchpoint that follows is set in the selected one.
pub fn data_breakpoint_info(call: &mut Call) -> Result<Json> {
    let arguments: Arguments = call.arguments()?;
    let row = match arguments.variables_reference {
        0 => expression_row(call, focus_of(call, &arguments)?, &arguments.name)?,
        _ => named_row(call, &arguments)?,
    };
    row.focus.map(|focus| call.session.engine.select(focus)).transpose()?;
    let data = Some(&row.path)
        .filter(|path| !path.is_empty() && row.value.is_ok_and(|it| it.location().is_some()));
    Ok(json!({
        "dataId": data,
        "description": data.map_or("It cannot be watched.", String::as_str),
        "accessTypes": ["write", "read", "readWrite"],
    }))
}
