//! Signals, which GPU faults are reported as too.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A Linux signal number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Signal(pub i32);

/// The names and descriptions of signals 1 to 31.
const STANDARD: [(&str, &str); 31] = [
    ("SIGHUP", "Hangup"),
    ("SIGINT", "Interrupt"),
    ("SIGQUIT", "Quit"),
    ("SIGILL", "Illegal instruction"),
    ("SIGTRAP", "Trace/breakpoint trap"),
    ("SIGABRT", "Aborted"),
    ("SIGBUS", "Bus error"),
    ("SIGFPE", "Arithmetic exception"),
    ("SIGKILL", "Killed"),
    ("SIGUSR1", "User defined signal 1"),
    ("SIGSEGV", "Segmentation fault"),
    ("SIGUSR2", "User defined signal 2"),
    ("SIGPIPE", "Broken pipe"),
    ("SIGALRM", "Alarm clock"),
    ("SIGTERM", "Terminated"),
    ("SIGSTKFLT", "Stack fault"),
    ("SIGCHLD", "Child status changed"),
    ("SIGCONT", "Continued"),
    ("SIGSTOP", "Stopped (signal)"),
    ("SIGTSTP", "Stopped (user)"),
    ("SIGTTIN", "Stopped (tty input)"),
    ("SIGTTOU", "Stopped (tty output)"),
    ("SIGURG", "Urgent I/O condition"),
    ("SIGXCPU", "CPU time limit exceeded"),
    ("SIGXFSZ", "File size limit exceeded"),
    ("SIGVTALRM", "Virtual timer expired"),
    ("SIGPROF", "Profiling timer expired"),
    ("SIGWINCH", "Window size changed"),
    ("SIGIO", "I/O possible"),
    ("SIGPWR", "Power fail/restart"),
    ("SIGSYS", "Bad system call"),
];

impl Signal {
    pub const INT: Self = Self(2);
    pub const ILL: Self = Self(4);
    pub const TRAP: Self = Self(5);
    pub const ABRT: Self = Self(6);
    pub const BUS: Self = Self(7);
    pub const FPE: Self = Self(8);
    pub const KILL: Self = Self(9);
    pub const SEGV: Self = Self(11);

    pub fn all() -> impl Iterator<Item = Self> {
        (1..=64).map(Self)
    }

    pub fn from_name(name: &str) -> Option<Self> {
        let name = if name == "SIGPOLL" { "SIGIO" } else { name };
        Self::all().find(|signal| signal.to_string() == name)
    }

    pub fn description(self) -> String {
        self.standard()
            .map_or_else(|| format!("Real-time event {}", self.0), |(_, text)| text.into())
    }

    fn standard(self) -> Option<(&'static str, &'static str)> {
        STANDARD.get(usize::try_from(self.0).ok()?.checked_sub(1)?).copied()
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.standard() {
            Some((name, _)) => f.pad(name),
            None => f.pad(&format!("SIG{}", self.0)),
        }
    }
}
