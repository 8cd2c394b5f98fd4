//! Expressions that are shown whenever the program stops.

use std::collections::BTreeMap;

use symbols::Scope;
use values::{Context, Expression, Format};

use super::command;
use super::examine::{Request, address_in, examine};
use super::format::{Modifiers, size_letter};
use crate::{Class, Command, NumberList, Result, Session, Shell, bail, out, outln};

#[derive(Clone)]
struct Display {
    text: String,
    expression: Expression,
    scope: Scope,
    modifiers: Modifiers,
    is_enabled: bool,
}

#[derive(Default)]
struct Displays {
    all: BTreeMap<u32, Display>,
    last_number: u32,
}

pub(super) fn register(shell: &Shell) {
    shell.add(
        command(
            "display",
            display,
            "Show an expression each time the program stops.\n\
             Usage: display[/FORMAT] [EXPRESSION]\n\
             With the formats i and s, or a size, it shows memory as \"x\" does. One that uses\n\
             local variables is shown only where they exist. Alone, it shows them all now.",
        )
        .aliases(&["disp"])
        .no_repeat(),
    );
    let listed = |name, handler: fn(&mut Session, &str) -> Result, summary: &str| {
        let help = format!("{summary}\nUsage: {name} [NUMBER]...\nWithout a number, all of them.");
        shell.add(Command::new(name, Class::Data, handler, &help).no_repeat());
    };
    listed("undisplay", remove, "Forget displayed expressions.");
    listed("delete display", remove, "Forget displayed expressions.");
    listed(
        "enable display",
        |session, text| enable(session, text, true),
        "Show displayed expressions again.",
    );
    listed(
        "disable display",
        |session, text| enable(session, text, false),
        "Stop showing displayed expressions for now.",
    );
    shell.add(
        Command::new(
            "info display",
            Class::Status,
            list,
            "List the expressions that are shown at each stop.",
        )
        .aliases(&["info disp"]),
    );
}

impl Display {
    /// How it examines memory, unless it shows a value.
    fn request(&self) -> Option<Request> {
        let is_memory = matches!(self.modifiers.format, Some(Format::Instruction | Format::String));
        (is_memory || self.modifiers.size.is_some())
            .then(|| Request::new(self.modifiers, Format::Hex, 1))
    }

    fn format_prefix(&self) -> String {
        self.modifiers.format.map(|format| format!("/{} ", format.letter())).unwrap_or_default()
    }

    fn is_in_scope(&self, session: &mut Session) -> bool {
        let cx = &mut session.engine.context();
        self.expression.block().is_none_or(|block| {
            let here = cx.scope().block.filter(|_| cx.has_frame());
            here.is_some_and(|here| block.encloses(&here))
        })
    }

    /// Binds its names anew if the module that they came from is gone.
    fn refresh(&mut self, session: &mut Session) -> values::Result<()> {
        let cx = &mut session.engine.context();
        if self.scope.module.as_ref().is_some_and(|module| !cx.program().modules().contains(module))
        {
            self.expression = Expression::parse(cx, &self.text)?;
            self.scope = cx.scope();
        }
        Ok(())
    }

    fn show(&self, session: &mut Session) -> Result {
        let Some(request) = self.request() else {
            out!(session, "{}{} = ", self.format_prefix(), self.text);
            let cx = &mut session.engine.context();
            let value = self.expression.evaluate(cx)?;
            let options = self.modifiers.apply(cx.state().print);
            let text = values::format_value(cx, &value, &options)?;
            outln!(session, "{text}");
            return Ok(());
        };
        let count = if request.count == 1 { String::new() } else { request.count.to_string() };
        let is_sized = !matches!(request.format, Format::Instruction | Format::String);
        let size = if is_sized { size_letter(request.size).to_string() } else { String::new() };
        let gap =
            if request.count != 1 || request.format == Format::Instruction { "\n" } else { "  " };
        out!(session, "x/{count}{}{size} {}{gap}", request.format.letter(), self.text);
        let value = self.expression.evaluate(&mut session.engine.context())?;
        let address = address_in(session, &value)?;
        examine(session, address, request).map(drop)
    }
}

fn show_one(session: &mut Session, number: u32) {
    let displays = session.shell.state::<Displays>();
    let found = displays.borrow().all.get(&number).filter(|display| display.is_enabled).cloned();
    let Some(mut display) = found else { return };
    if let Err(error) = display.refresh(session) {
        session.warn(format_args!("Unable to display \"{}\": {error}", display.text));
        display.is_enabled = false;
    }
    displays.borrow_mut().all.insert(number, display.clone());
    if display.is_enabled && display.is_in_scope(session) {
        out!(session, "{number}: ");
        if let Err(error) = display.show(session) {
            outln!(session, "<error: {error}>");
        }
    }
}

fn numbers(session: &Session) -> Vec<u32> {
    session.shell.state::<Displays>().borrow().all.keys().copied().collect()
}

pub fn show_displays(session: &mut Session) {
    for number in numbers(session) {
        show_one(session, number);
    }
}

fn display(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        show_displays(session);
        return Ok(());
    }
    let (modifiers, text) = Modifiers::take(text)?;
    let cx = &mut session.engine.context();
    let (expression, scope) = (Expression::parse(cx, text)?, cx.scope());
    let modifiers = modifiers.unwrap_or_default();
    let display = Display { text: text.into(), expression, scope, modifiers, is_enabled: true };
    let displays = session.shell.state::<Displays>();
    let number = displays.borrow().last_number + 1;
    displays.borrow_mut().last_number = number;
    displays.borrow_mut().all.insert(number, display);
    show_one(session, number);
    Ok(())
}

/// The displays that `text` lists, or all of them. It tells of those that do not exist.
fn chosen(session: &mut Session, text: &str) -> Result<Vec<u32>> {
    let known = numbers(session);
    if text.is_empty() {
        return Ok(known);
    }
    let listed = NumberList::parse(session, text)?.numbers()?;
    let (found, missing): (Vec<_>, Vec<_>) = listed.into_iter().partition(|n| known.contains(n));
    missing.iter().for_each(|number| outln!(session, "No display number {number}."));
    Ok(found)
}

fn remove(session: &mut Session, text: &str) -> Result {
    if text.is_empty() && !session.query("Delete all auto-display expressions?")? {
        bail!("Not confirmed.");
    }
    for number in chosen(session, text)? {
        session.shell.state::<Displays>().borrow_mut().all.remove(&number);
    }
    Ok(())
}

fn enable(session: &mut Session, text: &str, is_enabled: bool) -> Result {
    let displays = session.shell.state::<Displays>();
    for number in chosen(session, text)? {
        displays
            .borrow_mut()
            .all
            .entry(number)
            .and_modify(|display| display.is_enabled = is_enabled);
    }
    Ok(())
}

fn list(session: &mut Session, _: &str) -> Result {
    let all = session.shell.state::<Displays>().borrow().all.clone();
    if all.is_empty() {
        outln!(session, "There are no auto-display expressions now.");
        return Ok(());
    }
    outln!(session, "Auto-display expressions now in effect:\nNum Enb Expression");
    for (number, display) in all {
        let format = display.request().map_or_else(
            || display.format_prefix(),
            |x| format!("/{}{}{} ", x.count, size_letter(x.size), x.format.letter()),
        );
        let enabled = if display.is_enabled { 'y' } else { 'n' };
        let remark = if display.is_in_scope(session) {
            ""
        } else {
            " (cannot be evaluated in the current context)"
        };
        outln!(session, "{number}:   {enabled}  {format}{}{remark}", display.text);
    }
    Ok(())
}
