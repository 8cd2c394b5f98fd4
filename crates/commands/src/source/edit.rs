//! `edit`: the user's editor, at a place in the source.

use super::{full_name, list};
use crate::support::run_child;
use crate::{Class, Command, Error, Result, Session, Shell, bail, complete};

pub(super) fn register(shell: &Shell) {
    let help = "Open a source line in the editor that $EDITOR names.\n\
                Usage: edit [LOCATION]\n\
                Without a location, it is the line that was shown last.";
    shell.add(
        Command::new("edit", Class::Files, edit, help).completer(complete::location).no_repeat(),
    );
}

fn edit(session: &mut Session, location: &str) -> Result {
    let default = session.engine.default_source();
    let position = match location {
        "" => default.ok_or_else(list::no_symbols)?,
        _ => match &list::targets(session, location, default.as_ref())?[..] {
            [only] => only.position.clone(),
            several => {
                several.iter().for_each(|target| list::print_heading(session, target));
                bail!("Specified line is ambiguous.");
            }
        },
    };
    // The name is the program's to choose, and must pass for neither shell text nor an option.
    let name = full_name(session, &position.file);
    let path = std::path::absolute(&name).map_err(|error| Error::file(name.display(), &error))?;
    let editor = std::env::var("EDITOR").unwrap_or_else(|_| "ex".into());
    let mut command = std::process::Command::new("/bin/sh");
    command
        .args(["-c", &format!("{editor} \"$@\""), "sh", &format!("+{}", position.line)])
        .arg(path);
    session.with_plain_screen(false, |session| run_child(session, command))
}
