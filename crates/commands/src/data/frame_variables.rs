//! A frame's arguments and local variables.

use engine::{Focus, Frame};

use symbols::{Class as SymbolClass, Symbol};
use values::{PrintOptions, Value};

use crate::shell::filter::Filter;
use crate::{Class, Command, Dashed, Result, Session, Setting, Shell, Style, bail, outln, words};

pub(super) fn register(shell: &Shell) {
    for (name, class, what) in [
        ("info locals", SymbolClass::Variable, "local variables"),
        ("info args", SymbolClass::Parameter, "arguments"),
    ] {
        let help = format!(
            "Show the {what} of the selected frame.\nUsage: {name} [-q] [-t TYPE_REGEXP] [NAME_REGEXP]\n\
             With -q, nothing is said when there are none."
        );
        let handler = move |session: &mut Session, text: &str| list(session, text, class);
        shell.add(Command::new(name, Class::Status, handler, &help));
    }
    shell.add_setting(
        Setting::choice(
            "print frame-arguments",
            &["all", "scalars", "none", "presence"],
            "scalars",
            "which arguments a frame's line shows the values of.",
        )
        .shows("Printing of non-scalar frame arguments is \"{}\"."),
    );
    shell.add_setting(
        Setting::boolean(
            "print raw-frame-arguments",
            false,
            "whether a frame's line bypasses pretty-printers.",
        )
        .shows("Whether to print frame arguments in raw form is {}."),
    );
}

/// The frame's symbols of one class, from its innermost block outwards.
fn frame_symbols(frame: &Frame, class: SymbolClass) -> Vec<Symbol> {
    let blocks = std::iter::successors(frame.block.clone(), |block| {
        block.parent().filter(|_| block.function().is_none())
    });
    let symbols = blocks.flat_map(|block| block.symbols());
    symbols.filter(|symbol| symbol.class() == class && !symbol.name().is_empty()).collect()
}

fn value_text(
    session: &mut Session,
    frame: &Frame,
    symbol: &Symbol,
    options: &PrintOptions,
) -> String {
    let cx = &mut session.engine.context_at(frame.focus);
    let text =
        Value::of_symbol(cx, symbol).and_then(|value| values::format_bare(cx, &value, options));
    text.unwrap_or_else(|error| format!("<error reading variable: {error}>"))
}

/// Names and values. A pair with no name, such as `...`, prints as its value alone.
pub fn frame_arguments(session: &mut Session, frame: &Frame) -> Vec<(String, String)> {
    let parameters = frame_symbols(frame, SymbolClass::Parameter);
    let mode = session.shell.text("print frame-arguments");
    if mode == "presence" {
        return parameters.first().map(|_| (String::new(), "...".into())).into_iter().collect();
    }
    let options = PrintOptions {
        summary: mode == "scalars",
        raw: session.shell.boolean("print raw-frame-arguments"),
        pretty_structures: false,
        pretty_arrays: false,
        ..session.engine.values.print
    };
    let pair = |symbol: &Symbol| {
        let text = if mode == "none" {
            "...".into()
        } else {
            value_text(session, frame, symbol, &options)
        };
        (symbol.name().into(), text)
    };
    parameters.iter().map(pair).collect()
}

fn print_symbols(
    session: &mut Session,
    frame: &Frame,
    symbols: &[Symbol],
    indent: usize,
) -> Result {
    let options = session.engine.values.print;
    for symbol in symbols {
        session.check_interrupt()?;
        let text = value_text(session, frame, symbol, &options)
            .replace('\n', &format!("\n{:indent$}", ""));
        outln!(
            session,
            "{:indent$}{} = {text}",
            "",
            session.styled(Style::Variable, symbol.name())
        );
    }
    Ok(())
}

/// As `backtrace full` shows them.
pub fn print_locals(session: &mut Session, focus: Focus, indent: usize) -> Result {
    let frame = session.engine.frame(focus)?;
    let locals = frame_symbols(&frame, SymbolClass::Variable);
    if locals.is_empty() {
        outln!(
            session,
            "{}",
            if frame.block.is_none() { "No symbol table info available." } else { "No locals." }
        );
    }
    print_symbols(session, &frame, &locals, indent)
}

fn list(session: &mut Session, text: &str, class: SymbolClass) -> Result {
    let filter = Filter::parse(&[Dashed::Flag("q")], text)?;
    let (text, type_text) = (filter.name, filter.type_name);
    let (name_pattern, type_pattern) = (words::basic_regex(text)?, words::basic_regex(type_text)?);
    if session.engine.selection().is_none() {
        bail!("No frame selected.");
    }
    let frame = session.engine.selected_frame()?;
    let language = values::Context::language(&mut session.engine.context());
    let mut symbols = frame_symbols(&frame, class);
    symbols.retain(|symbol| {
        name_pattern.is_match(symbol.name())
            && type_pattern.is_match(&values::type_name(&symbol.ty(), language))
    });
    if symbols.is_empty() && !filter.is_on("q") {
        let matching = if text.is_empty() && type_text.is_empty() { "" } else { "matching " };
        match class {
            _ if frame.block.is_none() => outln!(session, "No symbol table info available."),
            SymbolClass::Parameter => outln!(session, "No {matching}arguments."),
            _ => outln!(session, "No {matching}locals."),
        }
    }
    print_symbols(session, &frame, &symbols, 0)
}
