//! Commands on source files and symbols.

use symbols::{Position, Symbol};

use crate::{Completions, Result, Session, Shell, outln};

pub(crate) fn register(_shell: &Shell) {}

/// Prints a frame's line after `prefix`, and makes it the default for `list` and `break`.
pub fn print_frame_line(session: &mut Session, position: &Position, prefix: &str) {
    outln!(session, "{prefix}{}\tin {}", position.line, position.file.name());
}

pub fn complete_location(_session: &mut Session, _text: &str) -> Completions {
    Completions::default()
}

/// The functions with debug information whose names match, for `rbreak`.
pub fn matching_functions(_session: &mut Session, _regex: &str) -> Result<Vec<Symbol>> {
    Ok(Vec::new())
}
