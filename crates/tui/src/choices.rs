//! What the user has chosen to see, and the commands that choose it.

use std::io::{self, IsTerminal};

use commands::{Class, Command, Result, Session, Shell, bail};

use crate::companions::Companions;

/// These outlast `tui disable`.
#[derive(Default)]
pub struct Choices {
    pub is_enabled: bool,
    pub layout: Layout,
    pub watches: Vec<String>,
    /// The name of the front end, if that is one that cannot give up the terminal.
    other_interpreter: Option<&'static str>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Layout {
    #[default]
    Source,
    Assembly,
    Split,
}

pub fn register(shell: &Shell, other_interpreter: Option<&'static str>) {
    shell.state::<Choices>().borrow_mut().other_interpreter = other_interpreter;
    let add = |name: &str, handler: fn(&mut Session, &str) -> Result, help: &str| {
        shell.add(Command::new(name, Class::TextUserInterface, handler, help).no_repeat());
    };
    shell.add(Command::prefix(
        "tui",
        Class::TextUserInterface,
        "Control the terminal user interface.",
    ));
    shell.add(Command::prefix("layout", Class::TextUserInterface, "Choose how code is shown."));
    add(
        "tui enable",
        |session, _| enable(session),
        "Show code, lanes and values above the command line.",
    );
    add("tui disable", disable, "Go back to the plain command line.");
    add(
        "tui watch",
        watch,
        "Show an expression in every lane.\nUsage: tui watch EXPRESSION\nWith no watches, the frame's variables are shown.",
    );
    add(
        "tui unwatch",
        unwatch,
        "Stop showing an expression, or all of them.\nUsage: tui unwatch [EXPRESSION]",
    );
    add("layout src", |session, _| lay_out(session, Layout::Source), "Show the source.");
    add("layout next", next_layout, "Show the next of the source, the disassembly and both.");
    add("layout asm", |session, _| lay_out(session, Layout::Assembly), "Show the disassembly.");
    add(
        "layout split",
        |session, _| lay_out(session, Layout::Split),
        "Show the source and the disassembly.",
    );
}

fn next_layout(session: &mut Session, _: &str) -> Result {
    let next = match session.shell.state::<Choices>().borrow().layout {
        Layout::Source => Layout::Assembly,
        Layout::Assembly => Layout::Split,
        Layout::Split => Layout::Source,
    };
    lay_out(session, next)
}

/// The screen opens at the next prompt, so a script that asks for it goes on to its end.
fn enable(session: &mut Session) -> Result {
    let choices = session.shell.state::<Choices>();
    if let Some(name) = choices.borrow().other_interpreter {
        bail!("Cannot enable the TUI when the interpreter is '{name}'");
    }
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        bail!("Cannot enable the TUI when input or output is not a terminal");
    }
    Companions::attach(session)?;
    choices.borrow_mut().is_enabled = true;
    Ok(())
}

fn disable(session: &mut Session, _: &str) -> Result {
    session.shell.state::<Choices>().borrow_mut().is_enabled = false;
    Ok(())
}

fn lay_out(session: &mut Session, layout: Layout) -> Result {
    session.shell.state::<Choices>().borrow_mut().layout = layout;
    enable(session)
}

fn watch(session: &mut Session, expression: &str) -> Result {
    // It is evaluated in every lane at every redraw.
    if values::Expression::parse(&mut session.engine.context(), expression)?.has_effects() {
        bail!("A watched expression cannot assign or call a function.");
    }
    session.shell.state::<Choices>().borrow_mut().watches.push(expression.into());
    Ok(())
}

fn unwatch(session: &mut Session, expression: &str) -> Result {
    let choices = session.shell.state::<Choices>();
    let watches = &mut choices.borrow_mut().watches;
    if !expression.is_empty() && !watches.iter().any(|it| it == expression) {
        bail!("\"{expression}\" is not watched.");
    }
    watches.retain(|it| !expression.is_empty() && it != expression);
    Ok(())
}
