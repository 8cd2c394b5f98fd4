//! A frame's arguments and local variables.

use engine::{Focus, Frame};

use symbols::{Class as SymbolClass, Symbol, Type};
use values::{Context, PrintOptions, Value};

use crate::shell::filter::Filter;
use crate::{Class, Command, Dashed, Result, Session, Setting, Shell, Style, bail, outln, words};

/// What a listing of a frame's variables has in each row.
pub enum Variable {
    Symbol(Symbol),
    /// By a frame filter, with its name.
    Given(String, Value),
}

impl Variable {
    pub fn name(&self) -> &str {
        match self {
            Self::Symbol(symbol) => symbol.name(),
            Self::Given(name, _) => name,
        }
    }

    pub fn ty(&self, cx: &mut dyn Context) -> Type {
        match self {
            Self::Symbol(symbol) => symbol.type_in(cx),
            Self::Given(_, value) => value.ty().clone(),
        }
    }

    pub fn value(&self, cx: &mut dyn Context) -> values::Result<Value> {
        match self {
            Self::Symbol(symbol) => Value::of_symbol(cx, symbol),
            Self::Given(_, value) => Ok(value.clone()),
        }
    }

    /// Its value, or why that cannot be read.
    pub fn text(&self, cx: &mut dyn Context, options: &PrintOptions) -> String {
        let text = self.value(cx).and_then(|value| values::format_bare(cx, &value, options));
        text.unwrap_or_else(|error| format!("<error reading variable: {error}>"))
    }
}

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

/// The frame's variables of one class, from its innermost block outwards.
fn frame_variables(frame: &Frame, class: SymbolClass) -> Vec<Variable> {
    let blocks = std::iter::successors(frame.block.clone(), |block| {
        block.parent().filter(|_| block.function().is_none())
    });
    let symbols = blocks.flat_map(|block| block.symbols());
    symbols
        .filter(|symbol| symbol.class() == class && !symbol.name().is_empty())
        .map(Variable::Symbol)
        .collect()
}

/// Names and values. A pair with no name, such as `...`, prints as its value alone.
pub fn frame_arguments(session: &mut Session, frame: &Frame) -> Vec<(String, String)> {
    argument_texts(session, frame, &frame_variables(frame, SymbolClass::Parameter))
}

pub fn argument_texts(
    session: &mut Session,
    frame: &Frame,
    parameters: &[Variable],
) -> Vec<(String, String)> {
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
    let pair = |variable: &Variable| {
        let text = if mode == "none" {
            "...".into()
        } else {
            variable.text(&mut session.engine.context_at(frame.focus), &options)
        };
        (variable.name().into(), text)
    };
    parameters.iter().map(pair).collect()
}

pub fn print_variables(
    session: &mut Session,
    frame: &Frame,
    variables: &[Variable],
    indent: usize,
) -> Result {
    let options = session.engine.values.print;
    for variable in variables {
        session.check_interrupt()?;
        let text = variable
            .text(&mut session.engine.context_at(frame.focus), &options)
            .replace('\n', &format!("\n{:indent$}", ""));
        outln!(
            session,
            "{:indent$}{} = {text}",
            "",
            session.styled(Style::Variable, variable.name())
        );
    }
    Ok(())
}

/// As `backtrace full` shows them.
pub fn print_locals(session: &mut Session, focus: Focus, indent: usize) -> Result {
    let frame = session.engine.frame(focus)?;
    let locals = frame_variables(&frame, SymbolClass::Variable);
    if locals.is_empty() {
        outln!(
            session,
            "{}",
            if frame.block.is_none() { "No symbol table info available." } else { "No locals." }
        );
    }
    print_variables(session, &frame, &locals, indent)
}

fn list(session: &mut Session, text: &str, class: SymbolClass) -> Result {
    let filter = Filter::parse(&[Dashed::Flag("q")], text)?;
    let (text, type_text) = (filter.name, filter.type_name);
    let (name_pattern, type_pattern) = (words::basic_regex(text)?, words::basic_regex(type_text)?);
    if session.engine.selection().is_none() {
        bail!("No frame selected.");
    }
    let frame = session.engine.selected_frame()?;
    let cx = &mut session.engine.context();
    let language = cx.language();
    let mut symbols = frame_variables(&frame, class);
    symbols.retain(|symbol| {
        name_pattern.is_match(symbol.name())
            && type_pattern.is_match(&values::type_name(&symbol.ty(cx), language))
    });
    if symbols.is_empty() && !filter.is_on("q") {
        let matching = if text.is_empty() && type_text.is_empty() { "" } else { "matching " };
        match class {
            _ if frame.block.is_none() => outln!(session, "No symbol table info available."),
            SymbolClass::Parameter => outln!(session, "No {matching}arguments."),
            _ => outln!(session, "No {matching}locals."),
        }
    }
    print_variables(session, &frame, &symbols, 0)
}
