//! Commands that run the program, and the text of its stops.

mod announce;
mod environment;
mod motion;
mod proc;
mod process;
mod settings;
mod signals;
mod skip;
mod stop;

pub(crate) use announce::announce;
pub(crate) use signals::numbered as numbered_signal;
pub(crate) use stop::describe_fault;

use crate::{Class, Command, Result, Session, Shell};

pub(crate) fn register(shell: &Shell) {
    environment::register(shell);
    motion::register(shell);
    proc::register(shell);
    process::register(shell);
    settings::register(shell);
    signals::register(shell);
    skip::register(shell);
}

fn command(
    name: &str,
    handler: impl Fn(&mut Session, &str) -> Result + 'static,
    help: &str,
) -> Command {
    Command::new(name, Class::Running, handler, help)
}

/// The arguments without a final `&`, and whether there was one.
fn split_background(arguments: &str) -> (&str, bool) {
    arguments.strip_suffix('&').map_or((arguments, false), |rest| (rest.trim_end(), true))
}

fn require_process(session: &Session) -> Result {
    if session.engine.has_process() { Ok(()) } else { Err(engine::Error::NotRunning.into()) }
}

/// `Inferior 1 (process 33)`.
fn inferior(pid: Option<i32>) -> String {
    pid.map_or("Inferior 1 (launch file)".into(), |pid| format!("Inferior 1 (process {pid})"))
}
