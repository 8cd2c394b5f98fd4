//! Commands that print and change values.

use engine::{Focus, Frame};

use crate::{Completions, Result, Session, Shell, bail};

pub(crate) fn register(_shell: &Shell) {}

pub fn show_displays(_session: &mut Session) {}

pub fn format_printf(_session: &mut Session, _arguments: &str) -> Result<String> {
    bail!("printf is not available yet.")
}

/// Names and values. A pair with no name, such as `...`, prints as its value alone.
pub fn frame_arguments(_session: &mut Session, _frame: &Frame) -> Vec<(String, String)> {
    Vec::new()
}

pub fn print_locals(_session: &mut Session, _focus: Focus, _indent: usize) -> Result {
    Ok(())
}

pub fn complete_expression(_session: &mut Session, _text: &str) -> Completions {
    Completions::default()
}
