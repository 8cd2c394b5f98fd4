//! Preprocessor macros: showing the program's, and defining the user's own.

use symbols::{Directive, Macros};
use values::Context as _;

use crate::{Class, Command, Dashed, Options, Result, Session, Shell, Style, bail, outln};

pub(super) fn register(shell: &Shell) {
    shell.add(Command::prefix("macro", Class::Data, "Expand and define preprocessor macros."));
    let add = |name, handler: fn(&mut Session, &str) -> Result, help| {
        shell.add(Command::new(name, Class::Data, handler, help));
    };
    add("macro expand", expand, "Show a text with its macros expanded.\nUsage: macro expand TEXT");
    add(
        "macro define",
        define,
        "Define a macro for expressions. It hides the program's.\n\
         Usage: macro define NAME[(PARAMETERS)] [TEXT]",
    );
    add("macro undef", undefine, "Remove a macro of \"macro define\".\nUsage: macro undef NAME");
    add("macro list", list, "List the macros of \"macro define\".");
    add("info macros", describe_all, "Show every macro that holds at the current line.");
    add(
        "info macro",
        describe,
        "Show a macro's definition at the current line, or with -all each one in its unit.\n\
         Usage: info macro [-all] NAME\n\
         gcc records macros with -g3, and clang and hipcc with -g -fdebug-macro.",
    );
}

fn expand(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        bail!("Argument required (text to expand).");
    }
    let cx = &mut session.engine.context();
    let scope = cx.scope();
    let expanded = values::macros::expand(cx, text, &scope)?;
    let expanded = expanded.as_ref().map_or(text, |it| &it.text);
    outln!(session, "expands to: {}", listing::printable(expanded));
    Ok(())
}

fn define(session: &mut Session, definition: &str) -> Result {
    if definition.is_empty() {
        bail!("usage: macro define NAME[(ARGUMENT-LIST)] [REPLACEMENT-LIST]");
    }
    let name = values::macros::defined_name(definition)?;
    session.engine.values.macros.insert(name, definition.into());
    Ok(())
}

fn undefine(session: &mut Session, name: &str) -> Result {
    if name.is_empty() {
        bail!("usage: macro undef NAME");
    }
    session.engine.values.macros.remove(name);
    Ok(())
}

fn list(session: &mut Session, _: &str) -> Result {
    for definition in session.engine.values.macros.values() {
        outln!(session, "macro define {definition}");
    }
    Ok(())
}

/// With the name of the current file.
fn current(session: &mut Session) -> Result<(Macros, String)> {
    let scope = session.engine.context().scope();
    let Some(macros) = session.engine.program().macros_in(&scope) else {
        bail!("This code has no macro information. See \"help info macro\".")
    };
    let file = session.styled(Style::File, macros.position.file.path().display());
    Ok((macros, file))
}

fn describe_all(session: &mut Session, arguments: &str) -> Result {
    if !arguments.is_empty() {
        bail!("\"info macros\" takes no location. Select a frame, or \"list\" the line first.");
    }
    let (macros, file) = current(session)?;
    let mut names: Vec<_> = macros.names().collect();
    names.sort_unstable();
    names.into_iter().filter_map(|name| macros.get(name)).for_each(|it| show(session, it, &file));
    Ok(())
}

fn describe(session: &mut Session, arguments: &str) -> Result {
    let (options, name) = Options::take(&[Dashed::Flag("all")], arguments)?;
    if name.is_empty() {
        bail!("Argument required (a macro's name).");
    }
    let (macros, file) = current(session)?;
    let found = match options.is_on("all") {
        true => macros.everywhere(name),
        false => macros.get(name).map_or(&[][..], std::slice::from_ref),
    };
    if found.is_empty() {
        outln!(session, "The symbol `{name}' has no definition as a C/C++ preprocessor macro");
        outln!(session, "at {file}:{}", macros.position.line);
    }
    found.iter().for_each(|directive| show(session, directive, &file));
    Ok(())
}

fn show(session: &Session, directive: &Directive, current_file: &str) {
    let Some(definition) = directive.definition else { return };
    let (definition, trail) = (listing::printable(definition), directive.trail());
    if trail.is_empty() {
        outln!(session, "Defined at {current_file}:0\n-D{}", definition.replacen(' ', "=", 1));
        return;
    }
    for (depth, position) in trail.iter().enumerate() {
        let verb = if depth == 0 { "Defined" } else { "  included" };
        let file = session.styled(Style::File, position.file.path().display());
        outln!(session, "{verb} at {file}:{}", position.line);
    }
    outln!(session, "#define {definition}");
}
