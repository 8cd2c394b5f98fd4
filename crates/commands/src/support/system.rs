//! The user's shell and working directory.

use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use engine::Wake;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use crate::{
    Completions, Dashed, Error, Options, Result, Session, Style, bail, complete, outln, words,
};

fn record_status(session: &mut Session, status: ExitStatus) {
    // A Ctrl-C meanwhile was meant for the child.
    engine::take_interrupt();
    session.set_variable("_shell_exitcode", status.code());
    session.set_variable("_shell_exitsignal", status.signal());
}

pub(super) fn shell(session: &mut Session, line: &str) -> Result {
    let program = std::env::var("SHELL").unwrap_or_else(|_| "/bin/sh".into());
    let mut command = Command::new(program);
    if !line.is_empty() {
        command.args(["-c", line]);
    }
    session.with_plain_screen(!line.is_empty(), |session| run_child(session, command))
}

/// Runs a program on our terminal, to its end.
pub(crate) fn run_child(session: &mut Session, mut command: Command) -> Result {
    let mut child =
        command.spawn().map_err(|error| Error::file(command.get_program().display(), &error))?;
    let served = serve_until_exit(session, &child);
    record_status(session, child.wait()?);
    served
}

/// A simulated GPU moves only while the event loop turns, and `continue &` must go on meanwhile.
fn serve_until_exit(session: &mut Session, child: &Child) -> Result {
    let Ok(exit) = pidfd_open(Pid::from_child(child), PidfdFlags::empty()) else { return Ok(()) };
    while session.engine.is_in_background() && session.pump(Some(exit.as_fd()))? != Wake::Input(0) {
    }
    Ok(())
}

pub(super) fn make(session: &mut Session, arguments: &str) -> Result {
    shell(session, &format!("make {arguments}"))
}

const PIPE_OPTIONS: [Dashed; 1] = [Dashed::Valued("d")];

pub(super) fn complete_pipe(session: &mut Session, text: &str) -> Completions {
    let is_complete =
        |(options, line): (Options, &str)| line.contains(options.value("d").unwrap_or("|"));
    if Options::take(&PIPE_OPTIONS, text).is_ok_and(is_complete) {
        return Completions::default();
    }
    Options::complete(session, &PIPE_OPTIONS, text, complete::command)
}

pub(super) fn pipe(session: &mut Session, arguments: &str) -> Result {
    let (options, arguments) = Options::take(&PIPE_OPTIONS, arguments)?;
    if arguments.is_empty() {
        bail!("Missing COMMAND");
    }
    let Some((line, filter)) = arguments.split_once(options.value("d").unwrap_or("|")) else {
        bail!("Missing delimiter before SHELL_COMMAND");
    };
    let line = if line.trim().is_empty() { session.previous_command()? } else { line.into() };
    if filter.trim().is_empty() {
        bail!("Missing SHELL_COMMAND");
    }
    let (result, output) = session.capture(|session| session.execute(&line));
    session.with_plain_screen(true, |session| {
        let mut child =
            Command::new("/bin/sh").args(["-c", filter]).stdin(Stdio::piped()).spawn()?;
        if let Some(mut input) = child.stdin.take() {
            // A filter such as `head` may stop reading early.
            let _ = input.write_all(output.as_bytes());
        }
        record_status(session, child.wait()?);
        Ok(())
    })?;
    result
}

pub(super) fn cd(session: &mut Session, arguments: &str) -> Result {
    let directory = words::expand_tilde(if arguments.is_empty() { "~" } else { arguments });
    std::env::set_current_dir(&directory).map_err(|error| Error::file(directory, &error))?;
    if session.is_interactive() { pwd(session, "") } else { Ok(()) }
}

pub(super) fn pwd(session: &mut Session, arguments: &str) -> Result {
    if !arguments.is_empty() {
        bail!("The \"pwd\" command does not take an argument: {arguments}");
    }
    let directory =
        std::env::current_dir().map_err(|error| Error::file("The working directory", &error))?;
    outln!(session, "Working directory {}.", session.styled(Style::File, directory.display()));
    Ok(())
}
