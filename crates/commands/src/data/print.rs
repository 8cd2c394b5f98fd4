//! `print`, `call`, `output`, `printf` and `set variable`.

use values::{Expression, PrintOptions, Value, classify};

use super::format::print_options;
use super::settings::{apply_options, dashed_options};
use super::{command, complete_expression};
use crate::{Options, Result, Session, Shell, bail, out, outln, words};

pub(super) fn register(shell: &Shell) {
    let completer = |session: &mut Session, text: &str| {
        Options::complete(session, &dashed_options(), text, complete_expression)
    };
    shell.add(
        command(
            "print",
            |session, text| print(session, text, true),
            "Show the value of an expression, and keep it in the history as $N.\n\
             Usage: print [[OPTION]... --] [/FORMAT] [EXPRESSION]\n\
             Each OPTION is a \"set print\" setting for this command alone, such as -pretty or\n\
             -elements 10. FORMAT is x (hex), z (padded hex), d (signed), u (unsigned), o (octal),\n\
             t (binary), a (address), c (character), f (the bits as a float) or s (string), with\n\
             r to bypass pretty-printers.\n\
             $ is the last value and $$N an earlier one; $NAME is a register or a convenience\n\
             variable. FIRST@COUNT makes an array, {TYPE}ADDRESS reads memory, and local#OFFSET\n\
             is an address in another address space.",
        )
        .aliases(&["p", "inspect"])
        .completer(completer),
    );
    shell.add(
        command(
            "call",
            |session, text| print(session, text, false),
            "Call a function of the program.\nUsage: call EXPRESSION\n\
             It is \"print\", except that a void result is not shown.",
        )
        .completer(completer),
    );
    shell.add(command(
        "output",
        output,
        "Show a value alone, with no newline and no place in the history.\n\
         Usage: output[/FORMAT] EXPRESSION",
    ));
    shell.add(command(
        "printf",
        printf,
        "Format values as C's printf does.\nUsage: printf \"FORMAT\", EXPRESSION, ...\n\
         %V shows any value as \"output\" does.",
    ));
    shell.add(
        command(
            "set variable",
            set_variable,
            "Evaluate an assignment without showing its value.\nUsage: set variable NAME = VALUE",
        )
        .aliases(&["set var"]),
    );
}

/// Options count only before a `--`, since an expression may start with a minus.
fn take_options<'a>(session: &mut Session, text: &'a str) -> Result<(PrintOptions, &'a str)> {
    let options = session.engine.values.print;
    if !text.starts_with('-') || !text.split_whitespace().any(|word| word == "--") {
        return Ok((options, text));
    }
    let (given, rest) = Options::take_strictly(&dashed_options(), text)?;
    Ok((apply_options(session, &given, options)?, rest))
}

fn print(session: &mut Session, text: &str, shows_void: bool) -> Result {
    let (options, text) = take_options(session, text)?;
    let (options, text) = print_options(session, "print", options, text)?;
    let value = match text {
        "" => session.engine.values.history_value(0)?,
        _ => session.engine.evaluate(text)?,
    };
    // Warnings come before the value.
    session.deliver_events();
    if classify::is_void(value.ty()) && !shows_void {
        return Ok(());
    }
    let number = value.record(&mut session.engine.context())?;
    let text = formatted(session, &value, &options)?;
    outln!(session, "${number} = {text}");
    Ok(())
}

fn formatted(session: &mut Session, value: &Value, options: &PrintOptions) -> Result<String> {
    match values::format_value(&mut session.engine.context(), value, options) {
        Err(error @ values::Error::Memory(_)) if !value.is_lazy() => {
            Ok(format!("<error reading variable: {error}>"))
        }
        text => Ok(text?),
    }
}

fn output(session: &mut Session, text: &str) -> Result {
    let (options, text) = print_options(session, "output", session.engine.values.print, text)?;
    let value = session.engine.evaluate(text)?;
    let text = formatted(session, &value, &options)?;
    out!(session, "{text}");
    session.flush();
    Ok(())
}

/// What `printf` prints for these arguments.
pub fn format_printf(session: &mut Session, arguments: &str) -> Result<String> {
    if words::split_first(arguments).0.is_empty() {
        bail!("Argument required (format-control string and values to print).");
    }
    Ok(values::printf(&mut session.engine.context(), arguments)?)
}

fn printf(session: &mut Session, arguments: &str) -> Result {
    let text = format_printf(session, arguments)?;
    out!(session, "{text}");
    session.flush();
    Ok(())
}

fn set_variable(session: &mut Session, text: &str) -> Result {
    let expression = Expression::parse(&mut session.engine.context(), text)?;
    if !expression.is_assignment() {
        session.warn("Expression is not an assignment (and might have no effect)");
    }
    expression.evaluate(&mut session.engine.context())?;
    Ok(())
}
