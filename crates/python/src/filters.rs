//! Frame filters: the stack as scripts would have it shown, and the commands that manage them.

use commands::stack::{Decorated, Selection};
use commands::{Class, Command, Result, Session, Shell, bail, data::Variable, outln, words};
use engine::Focus;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::api::{Call, Operand};
use crate::bridge::Python;
use crate::{call_started, run};

/// A decorator's answers.
#[derive(Deserialize)]
struct Answers {
    frame: u32,
    function: Option<Function>,
    address: Option<u64>,
    file: Option<String>,
    line: Option<i64>,
    #[serde(default)]
    frame_args: Vec<Listed>,
    #[serde(default)]
    frame_locals: Vec<Listed>,
    elided: Vec<Answers>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Function {
    Named(String),
    At(u64),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Listed {
    Symbol { symbol: u32 },
    Value { name: String, value: Operand },
}

pub fn register(shell: &Shell) {
    commands::stack::set_frame_filter(shell, filter);
    let add = |name: &str, handler: fn(&mut Session, &str) -> Result, help: &str| {
        shell.add(Command::new(name, Class::Stack, handler, help));
    };
    add(
        "info frame-filter",
        |session, _| run(session, "list_filters", json!([])),
        "List Python's frame filters.",
    );
    add(
        "enable frame-filter",
        |session, arguments| enable(session, arguments, true),
        "Enable Python's frame filters.\nUsage: enable frame-filter all | OWNER NAME\n\
         OWNER is global, progspace or the name of an object file.",
    );
    add(
        "disable frame-filter",
        |session, arguments| enable(session, arguments, false),
        "Disable Python's frame filters.\nUsage: disable frame-filter all | OWNER NAME",
    );
    for verb in ["set", "show"] {
        let help = "Control the order of Python's frame filters.";
        shell.add(Command::prefix(&format!("{verb} frame-filter"), Class::Stack, help));
    }
    add(
        "set frame-filter priority",
        set_priority,
        "Set when a frame filter runs: the highest priority goes first.\n\
         Usage: set frame-filter priority OWNER NAME PRIORITY",
    );
    add(
        "show frame-filter priority",
        show_priority,
        "Show a frame filter's priority.\nUsage: show frame-filter priority OWNER NAME",
    );
}

fn enable(session: &mut Session, arguments: &str, is_enabled: bool) -> Result {
    let arguments = match &words::split_quoted(arguments)[..] {
        [all, ..] if all.eq_ignore_ascii_case("all") => json!([all, null, is_enabled]),
        [owner, name] => json!([owner, name, is_enabled]),
        _ => bail!("Give \"all\", or a frame filter's owner and name."),
    };
    run(session, "enable_filters", arguments)
}

fn set_priority(session: &mut Session, arguments: &str) -> Result {
    let [owner, name, priority] = &words::split_quoted(arguments)[..] else {
        bail!("Give a frame filter's owner, name and priority.");
    };
    let priority = session.evaluate_integer(priority)?;
    run(session, "filter_priority", json!([owner, name, priority]))
}

fn show_priority(session: &mut Session, arguments: &str) -> Result {
    let [owner, name] = &words::split_quoted(arguments)[..] else {
        bail!("Give a frame filter's owner and name.");
    };
    let priority = call_started(session, "filter_priority", json!([owner, name, null]))?;
    outln!(session, "Priority of filter '{name}' in list '{owner}' is: {priority}");
    Ok(())
}

fn filter(
    session: &mut Session,
    first: Focus,
    wanted: Selection,
) -> Result<Option<Vec<Decorated>>> {
    let python = Python::of(session);
    if !python.interests().frame_filters {
        return Ok(None);
    }
    let first = session.engine.frame(first)?;
    let call = &mut Call::new(session, &python, Json::Null);
    let questions = [("frame_args", wanted.arguments), ("frame_locals", wanted.locals)];
    let questions = Vec::from_iter(questions.iter().filter(|it| it.1).map(|it| it.0));
    let request = json!([call.give_frame(&first), wanted.skip, wanted.count, questions]);
    let answers: Option<_> =
        serde_json::from_value(python.call(call.session, "filter_frames", request)?)?;
    answers.map(|answers| decorate(call, answers)).transpose()
}

fn decorate(call: &mut Call, frames: Vec<Answers>) -> Result<Vec<Decorated>> {
    let one = |answers: Answers| {
        let function = answers.function.map(|function| match function {
            Function::Named(name) => name,
            Function::At(pc) => {
                call.session.engine.program().describe(pc).map_or("??".into(), |(name, _)| name)
            }
        });
        Ok(Decorated {
            frame: call.held_frame(answers.frame)?,
            function,
            address: answers.address,
            file: answers.file,
            line: answers.line,
            arguments: variables(call, answers.frame_args)?,
            locals: variables(call, answers.frame_locals)?,
            elided: decorate(call, answers.elided)?,
        })
    };
    frames.into_iter().map(one).collect()
}

fn variables(call: &mut Call, all: Vec<Listed>) -> Result<Vec<Variable>> {
    let one = |listed| match listed {
        Listed::Symbol { symbol } => call.held_symbol(symbol).map(Variable::Symbol),
        Listed::Value { name, value } => Ok(Variable::Given(name, call.operand(value)?)),
    };
    all.into_iter().map(one).collect()
}
