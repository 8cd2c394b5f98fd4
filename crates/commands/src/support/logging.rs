//! Copying the output to a file.

use std::fs::File;
use std::io::Write;

use super::command;
use crate::{Class, Command, Error, Result, Session, Setting, SettingValue, Shell, outln};

pub(crate) struct Log {
    file: File,
    name: String,
    /// Whether the file gets the text instead of the screen.
    pub redirects: bool,
}

impl Log {
    pub fn write(&self, plain_text: &str) {
        // A full disk must not stop the session, and there is nowhere else to say so.
        let _ = (&self.file).write_all(plain_text.as_bytes());
    }
}

pub(super) fn register(shell: &Shell) {
    shell.add(Command::prefix(
        "set logging",
        Class::Support,
        "Set how output is copied to a file.",
    ));
    shell.add(command(
        "set logging on",
        |session, _| session.execute("set logging enabled on"),
        "Start logging.",
    ));
    shell.add(command(
        "set logging off",
        |session, _| session.execute("set logging enabled off"),
        "Stop logging.",
    ));
    let either = |on: &'static str, off: &'static str| {
        move |_: &mut Session, value: &SettingValue| {
            format!("{value}: {}", if value.is_on() { on } else { off })
        }
    };
    let settings = [
        Setting::boolean("logging enabled", false, "whether output is written to the log file.")
            .shows_with(either("Logging is enabled.", "Logging is disabled."))
            .on_change(|session, value| if value.is_on() { start(session) } else { stop(session) }),
        Setting::filename("logging file", "gdb.txt", "the name of the log file.")
            .shows("The current logfile is \"{}\".")
            .on_change(warn_if_logging),
        Setting::boolean("logging overwrite", false, "whether logging empties the file first.")
            .shows_with(either(
                "Logging overwrites the log file.",
                "Logging appends to the log file.",
            ))
            .on_change(warn_if_logging),
        Setting::boolean("logging redirect", false, "whether logged output stays off the screen.")
            .shows_with(either(
                "Output will go only to the log file.",
                "Output will go to both the screen and the log file.",
            ))
            .on_change(warn_if_logging),
    ];
    settings.into_iter().for_each(|setting| shell.add_setting(setting));
}

fn current_name(session: &Session) -> Option<String> {
    session.shell.log.borrow().as_ref().map(|log| log.name.clone())
}

fn warn_if_logging(session: &mut Session, _: &SettingValue) -> Result {
    if let Some(name) = current_name(session) {
        session.warn(format_args!(
            "Currently logging to {name}.  Turn the logging off and on to make the new setting effective."
        ));
    }
    Ok(())
}

fn start(session: &mut Session) -> Result {
    if let Some(name) = current_name(session) {
        outln!(session, "Already logging to {name}.");
        return Ok(());
    }
    let shell = &session.shell;
    let (name, overwrite) = (shell.text("logging file"), shell.boolean("logging overwrite"));
    let file =
        File::options().create(true).write(true).truncate(overwrite).append(!overwrite).open(&name);
    let file = file.map_err(|error| Error::file("set logging", &error))?;
    let redirects = shell.boolean("logging redirect");
    if session.is_interactive() {
        let verb = if redirects { "Redirecting" } else { "Copying" };
        outln!(session, "{verb} output to {name}.\nCopying debug output to {name}.");
    }
    shell.log.replace(Some(Log { file, name, redirects }));
    Ok(())
}

fn stop(session: &mut Session) -> Result {
    if let Some(log) = session.shell.log.take().filter(|_| session.is_interactive()) {
        outln!(session, "Done logging to {}.", log.name);
    }
    Ok(())
}
