//! Commands on source files and symbols.

mod addresses;
mod catalog;
mod edit;
mod files;
mod libraries;
mod list;
mod paths;
mod text;

use symbols::{Position, Site, Spec};

use crate::{Completions, Result, Session, Shell, bail};
pub use catalog::{Found, Query, declaration, matching_functions, search_symbols};
pub(crate) use list::print_frame_line;
pub use text::{full_name, text};
pub(crate) use text::{line_text, read_file};

pub(crate) fn register(shell: &Shell) {
    addresses::register(shell);
    catalog::register(shell);
    edit::register(shell);
    files::register(shell);
    libraries::register(shell);
    list::register(shell);
    paths::register(shell);
}

pub(crate) fn complete_location(session: &mut Session, text: &str) -> Completions {
    let after_option =
        text.rfind(" -").map_or(text.starts_with('-').then_some(0), |at| Some(at + 1));
    let start = after_option.map_or(0, |at| text[at..].find(' ').map_or(at, |end| at + end + 1));
    let start = start + usize::from(text[start..].starts_with(['\'', '"']));
    let word = &text[start..];
    if word.starts_with('-') {
        return Completions::last_word(
            text,
            ["-function", "-label", "-line", "-qualified", "-source"],
        );
    }
    // After `FILE:` comes a function.
    let has_file = word.find(':').filter(|at| word[..*at].contains('.'));
    let start = start + has_file.map_or(0, |at| at + 1);
    Completions { start, candidates: session.engine.program().complete_location(&text[start..]) }
}

/// The scope that names are looked up from.
fn scope(session: &mut Session) -> symbols::Scope {
    values::Context::scope(&mut session.engine.context())
}

/// Parses a location that is all of `text`, and fills in what it leaves to `default`.
fn parse_spec(session: &mut Session, text: &str, default: Option<&Position>) -> Result<Spec> {
    let number = match text.starts_with('$') {
        true => Some(session.evaluate_integer(text)?.to_string()),
        false => None,
    };
    let (spec, rest) = Spec::parse(number.as_deref().unwrap_or(text))?;
    if !rest.is_empty() {
        bail!("Junk at end of line specification.");
    }
    let scope = scope(session);
    Ok(session.engine.program().anchor(&spec, default, &scope)?)
}

/// The address of `*EXPRESSION`, if that is what `text` is.
fn parse_address(session: &mut Session, text: &str) -> Result<Option<u64>> {
    let Some(expression) = text.strip_prefix('*') else { return Ok(None) };
    Ok(Some(session.evaluate_address(expression)?.offset))
}

/// The places in the code that a location names.
pub fn sites(session: &mut Session, text: &str) -> Result<Vec<Site>> {
    if let Some(address) = parse_address(session, text)? {
        return Ok(session.engine.program().site_at(address).into_iter().collect());
    }
    let default = session.engine.default_source();
    let spec = parse_spec(session, text, default.as_ref())?;
    Ok(session.engine.program().sites(&spec)?)
}
