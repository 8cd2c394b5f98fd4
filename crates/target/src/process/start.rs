//! Starts a program under ptrace, stopped before its first instruction.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use machine::Signal;

use super::ptrace::{self, Status};
use crate::{During, Error, Launch, Result, Tid};

/// Stops, so that we can seize it, and then becomes the user's shell, which becomes the program.
const PRELUDE: &str = r#"kill -STOP $$; exec "${SHELL:-/bin/sh}" -c "$0""#;
const EXECS_TO_PROGRAM: usize = 2;

pub fn spawn(launch: &Launch) -> Result<Tid> {
    let child = command(launch)?.spawn().during("Cannot start the program")?;
    let process = Tid(child.id() as i32);
    ptrace::wait(process);
    if let Err(error) = ptrace::seize(process, true) {
        ptrace::signal_process(process, Signal::KILL);
        ptrace::wait(process);
        return Err(error);
    }
    ptrace::signal_process(process, Signal(libc::SIGCONT));
    let execs = EXECS_TO_PROGRAM + usize::from(!launch.wrapper.is_empty());
    (0..execs).try_for_each(|round| run_to_exec(process, round > 0))?;
    finish_exec(process)?;
    Ok(process)
}

/// The exec event comes from inside the system call. One step leaves it, executing nothing.
pub fn finish_exec(process: Tid) -> Result<()> {
    ptrace::wait_after(process, || ptrace::resume(process, true, None)).map(drop)
}

fn command(launch: &Launch) -> Result<Command> {
    let program = std::path::absolute(&launch.program).during("Cannot start the program")?;
    let plain = launch.arguments.split_whitespace().map(|word| quoted(word.as_bytes()));
    let arguments = match launch.has_plain_arguments {
        true => plain.collect::<Vec<_>>().join(&b' '),
        false => launch.arguments.clone().into(),
    };
    let program = quoted(program.as_os_str().as_bytes());
    let line = [b"exec", launch.wrapper.as_bytes(), &program, &arguments].join(&b' ');

    let mut command = Command::new("/bin/sh");
    command.args(["-c", PRELUDE]).arg(OsString::from_vec(line));
    command.env_clear().envs(launch.environment.iter().cloned());
    if let Some(folder) = &launch.directory {
        std::fs::read_dir(folder).during(&format!("Error changing to {}", folder.display()))?;
        command.current_dir(folder);
    }
    if let Some(path) = launch.terminal.as_ref().or(launch.output.as_ref()) {
        let mut options = File::options();
        options.read(true).write(true).custom_flags(libc::O_NOCTTY);
        let open = || options.open(path).during(&path.display().to_string());
        command.stdout(open()?).stderr(open()?);
        if launch.terminal.is_some() {
            command.stdin(open()?);
        }
    }
    let (own_terminal, randomize) = (launch.terminal.is_some(), launch.randomize_addresses);
    // SAFETY: the closure makes only system calls, which is all that is allowed after a fork.
    unsafe {
        command.pre_exec(move || {
            if own_terminal {
                libc::setsid();
                libc::ioctl(libc::STDIN_FILENO, libc::TIOCSCTTY, 0);
            } else {
                libc::setpgid(0, 0);
            }
            if !randomize {
                libc::personality(libc::ADDR_NO_RANDOMIZE as libc::c_ulong);
            }
            Ok(())
        });
    }
    Ok(command)
}

fn quoted(word: &[u8]) -> Vec<u8> {
    let pieces: Vec<&[u8]> = word.split(|&byte| byte == b'\'').collect();
    [b"'", &pieces.join(&b"'\\''"[..])[..], b"'"].concat()
}

fn run_to_exec(process: Tid, is_stopped: bool) -> Result<()> {
    if is_stopped {
        ptrace::resume(process, false, None)?;
    }
    loop {
        let mut signal = None;
        match ptrace::wait(process) {
            Status::Event(libc::PTRACE_EVENT_EXEC) => return Ok(()),
            // The shell's own children expand the arguments.
            Status::Event(
                libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE,
            ) => {
                let child = ptrace::new_child(process)?;
                ptrace::wait(child);
                ptrace::detach(child, None)?;
            }
            Status::Signal(received) => signal = Some(received),
            Status::Event(_) | Status::Syscall => {}
            Status::Exited(0) | Status::Vanished => return Err(during_startup("exited normally")),
            Status::Exited(code) => {
                return Err(during_startup(&format!("exited with code {code}")));
            }
            Status::Killed(by) => {
                return Err(during_startup(&format!(
                    "terminated with signal {by}, {}",
                    by.description()
                )));
            }
        }
        ptrace::resume(process, false, signal)?;
    }
}

fn during_startup(what: &str) -> Error {
    Error::Refused(format!("During startup program {what}."))
}
