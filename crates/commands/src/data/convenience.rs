//! The value history, convenience variables, and the functions that ask about the stack.

use std::rc::Rc;

use engine::{Engine, Hooks};
use values::{Expression, Value, classify};

use super::command;
use crate::{Class, Command, Result, Session, Shell, bail, outln};

/// The number of the history value after those that `show values` last showed.
#[derive(Default)]
struct NextValue(usize);

pub(super) fn register(shell: &Shell) {
    shell.add(Command::new(
        "show values",
        Class::Status,
        show_values,
        "Show ten values of the history.\nUsage: show values [NUMBER | +]\n\
         They are the last ten, those around NUMBER, or with + the ten after those last shown.",
    ));
    shell.add(
        Command::new(
            "show convenience",
            Class::Status,
            show_convenience,
            "List the convenience variables and functions.",
        )
        .aliases(&["show conv"]),
    );
    shell.add(command(
        "init-if-undefined",
        initialize,
        "Give a convenience variable a value, unless it has one.\nUsage: init-if-undefined $NAME = EXPRESSION",
    ));
}

fn show_values(session: &mut Session, text: &str) -> Result {
    let next = session.shell.state::<NextValue>();
    let length = session.engine.values.history().len();
    let first = match text {
        "" => length.saturating_sub(9),
        "+" => next.borrow().0,
        _ => usize::try_from(session.evaluate_integer(text)?.saturating_sub(5)).unwrap_or(0),
    };
    let first = first.max(1);
    for number in first..=length.min(first + 9) {
        let value = session.engine.values.history()[number - 1].clone();
        let text = session.format_value(&value)?;
        outln!(session, "${number} = {text}");
    }
    next.borrow_mut().0 = first + 10;
    if !text.is_empty() {
        session.repeat_with("+");
    }
    Ok(())
}

fn show_convenience(session: &mut Session, _: &str) -> Result {
    for (name, value) in values::convenience_variables(&mut session.engine.context()) {
        let text = session.format_value(&value);
        outln!(session, "${name} = {}", text.unwrap_or_else(|error| format!("<error: {error}>")));
    }
    Ok(())
}

fn initialize(session: &mut Session, text: &str) -> Result {
    let cx = &mut session.engine.context();
    let assignment = Expression::parse(cx, text)?;
    let Some((target, _)) = text.split_once('=').filter(|_| assignment.is_assignment()) else {
        bail!("Init-if-undefined requires an assignment expression.");
    };
    if !target.starts_with('$') {
        bail!("The first parameter to init-if-undefined should be a GDB variable.");
    }
    if classify::is_void(values::evaluate(cx, target)?.ty()) {
        assignment.evaluate(cx)?;
    }
    Ok(())
}

type Function = fn(&mut Session, &[Value]) -> Result<Value>;

const FUNCTIONS: [(&str, Function); 4] = [
    ("_caller_is", |session, arguments| caller(session, arguments, false, false)),
    ("_caller_matches", |session, arguments| caller(session, arguments, false, true)),
    ("_any_caller_is", |session, arguments| caller(session, arguments, true, false)),
    ("_any_caller_matches", |session, arguments| caller(session, arguments, true, true)),
];

struct Functions(Rc<Shell>);

/// Adds the convenience functions that look at the stack.
pub fn add_functions(engine: &mut Engine, shell: &Rc<Shell>) {
    FUNCTIONS.iter().for_each(|(name, _)| engine.values.declare_function(name));
    engine.add_hooks(Rc::new(Functions(shell.clone())));
}

impl Hooks for Functions {
    fn call_convenience(
        &self,
        engine: &mut Engine,
        name: &str,
        arguments: &[Value],
    ) -> values::Result<Option<Value>> {
        let Some((_, function)) = FUNCTIONS.iter().find(|known| known.0 == name) else {
            return Ok(None);
        };
        let result = function(&mut Session::new(engine, self.0.clone()), arguments);
        result.map(Some).map_err(|error| values::Error::new(error.to_string()))
    }
}

/// Whether the function some frames up, or any as far as that, has a name or matches a pattern.
fn caller(
    session: &mut Session,
    arguments: &[Value],
    is_any: bool,
    is_pattern: bool,
) -> Result<Value> {
    let cx = &mut session.engine.context();
    let (wanted, depth) = match arguments {
        [name] => (name.to_text(cx)?, 1),
        [name, depth] => (name.to_text(cx)?, depth.to_integer(cx)?),
        _ => bail!("You must provide a name, and optionally a number of frames."),
    };
    let Ok(depth) = u32::try_from(depth).map(|depth| depth as usize) else {
        bail!("nframes must be >= 0")
    };
    let pattern = if is_pattern {
        regex::Regex::new(&format!("^(?:{wanted})"))
    } else {
        regex::Regex::new(&format!("^{}$", regex::escape(&wanted)))
    }?;
    let frames = session.engine.backtrace(session.engine.focus()?, depth + 1)?.frames;
    let mut names =
        frames.iter().skip(if is_any { 0 } else { depth }).filter_map(|frame| frame.name.as_ref());
    Ok(Value::int(names.any(|name| pattern.is_match(name)).into()))
}
