//! The value history and convenience variables.

use values::{Expression, classify};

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
