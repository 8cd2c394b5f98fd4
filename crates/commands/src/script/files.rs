//! Command files, and scripts in other languages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::{Dashed, Error, Options, Result, Session, Shell, bail, words};

/// How deep files may source each other.
const MAX_DEPTH: usize = 64;

type Runner = fn(&mut Session, &Path) -> Result;

#[derive(Default)]
struct Sourcing {
    /// By the ending of a file's name.
    languages: BTreeMap<&'static str, Runner>,
    depth: usize,
}

/// Has `source` and `-x` give files that end with `.EXTENSION` to `run`.
pub fn add_language(shell: &Shell, extension: &'static str, run: Runner) {
    shell.state::<Sourcing>().borrow_mut().languages.insert(extension, run);
}

pub(super) fn source(session: &mut Session, arguments: &str) -> Result {
    let (options, name) = Options::take(&[Dashed::Flag("s"), Dashed::Flag("v")], arguments)?;
    if name.is_empty() {
        bail!("source command requires file name of file to source.");
    }
    let mut path = PathBuf::from(words::expand_tilde(name));
    if !path.exists() && (options.is_on("s") || !name.contains('/')) {
        let directories = session.shell.text("directories");
        let mut places = directories.split(':').map(|directory| Path::new(directory).join(&path));
        path = places.find(|place| place.is_file()).unwrap_or(path);
    }
    if options.is_on("v") {
        session.with_setting("trace-commands", "on", |session| source_file(session, &path))
    } else {
        source_file(session, &path)
    }
}

/// Runs a file up to its first error.
pub fn source_file(session: &mut Session, path: &Path) -> Result {
    run_file(session, path, |_| false)
}

/// An init file is often written for GDB, so a setting that we lack must not cost the rest of it.
pub fn source_init_file(session: &mut Session, path: &Path) -> Result {
    run_file(session, path, |line| {
        let command = words::split_first(line.trim()).0;
        matches!(command, "set" | "tui") || command.starts_with("maint")
    })
}

fn run_file(session: &mut Session, path: &Path, may_fail: fn(&str) -> bool) -> Result {
    let bytes =
        crate::source::read_file(path).map_err(|error| Error::file(path.display(), &error))?;
    let state = session.shell.state::<Sourcing>();
    if state.borrow().depth >= MAX_DEPTH {
        bail!("Command files are nested more than {MAX_DEPTH} deep.");
    }
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    let language = state.borrow().languages.get(extension).copied();
    state.borrow_mut().depth += 1;
    let result = match language {
        Some(run) => run(session, path),
        None => run_commands(session, path, &String::from_utf8_lossy(&bytes), may_fail),
    };
    state.borrow_mut().depth -= 1;
    result
}

fn run_commands(
    session: &mut Session,
    path: &Path,
    text: &str,
    may_fail: fn(&str) -> bool,
) -> Result {
    let lines: Rc<[_]> = text.trim_start_matches('\u{feff}').lines().map(String::from).collect();
    let mut done = 0;
    while let Err((line, error)) = session.execute_lines(lines.clone(), done, None, &|| false) {
        if matches!(error, Error::Interrupted) {
            return Err(error);
        }
        let error = format!("{}:{line}: Error in sourced command file:\n{error}", path.display());
        if line <= done || !may_fail(&lines[line - 1]) {
            return Err(Error::new(error));
        }
        session.report(error);
        done = line;
    }
    Ok(())
}
