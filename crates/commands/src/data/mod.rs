//! Commands that print and change values.

mod convenience;
mod display;
mod dump;
mod evaluation;
mod examine;
mod find;
mod format;
mod frame_variables;
mod lanes;
mod macros;
mod print;
mod radix;
mod registers;
mod settings;
mod types;

pub(crate) use display::show_displays;
pub(crate) use examine::set_next_address;

pub use frame_variables::{Variable, frame_arguments};
pub(crate) use frame_variables::{argument_texts, print_locals, print_variables};

pub(crate) use print::format_printf;
pub(crate) use registers::register_name;
pub use registers::{GROUPS as REGISTER_GROUPS, is_in_group, named_registers};

use crate::{Class, Command, Completions, Result, Session, Shell};

pub(crate) fn register(shell: &Shell) {
    convenience::register(shell);
    display::register(shell);
    dump::register(shell);
    evaluation::register(shell);
    examine::register(shell);
    find::register(shell);
    frame_variables::register(shell);
    lanes::register(shell);
    macros::register(shell);
    print::register(shell);
    radix::register(shell);
    registers::register(shell);
    settings::register(shell);
    types::register(shell);
}

/// A command that takes an expression.
fn command(name: &str, handler: fn(&mut Session, &str) -> Result, help: &str) -> Command {
    Command::new(name, Class::Data, handler, help).completer(complete_expression)
}

pub(crate) fn complete_expression(session: &mut Session, text: &str) -> Completions {
    let after_format = if text.starts_with('/') { text.split_once(' ') } else { Some(("", text)) };
    let Some((_, expression)) = after_format else { return Completions::default() };
    let (start, candidates) = values::complete(&mut session.engine.context(), expression);
    Completions { start, candidates }.within(text, expression)
}
