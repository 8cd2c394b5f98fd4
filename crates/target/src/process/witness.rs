//! A process that shares the program's process group, to tell of a Ctrl-C by dying of it.
//!
//! A SIGINT that the program takes with `sigwait` or `signalfd` leaves no other trace.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use rustix::process::Pid;

pub struct Witness {
    child: Child,
    was_seen_dead: bool,
}

impl Witness {
    /// It waits on a pipe from us, so it ends when we do, however that happens.
    pub fn join(group: Pid) -> Option<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "trap '' QUIT TSTP; read line"]).env_clear().stdin(Stdio::piped());
        let child = shell.process_group(group.as_raw_pid()).spawn().ok()?;
        Some(Self { child, was_seen_dead: false })
    }

    pub fn is_dead(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(Some(_)))
    }

    /// Says so only when asked a second time, so that the program can stop for the signal first.
    pub fn has_heard_interrupt(&mut self) -> bool {
        let signal = self.child.try_wait().ok().flatten().and_then(|status| status.signal());
        std::mem::replace(&mut self.was_seen_dead, signal == Some(libc::SIGINT))
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
