//! What is debugged: the host process and its GPU. Knows nothing of source code.

mod gpu;
mod history;
mod host;
mod process;
mod pty;
mod remote;
mod simulated;

pub use check::Options as CheckOptions;
pub use device::{Config, Extent, Foreign, LaunchFile, choose_chip, read_dispatch};
pub use gpu::{Gpu, GpuEvent, Precision, Simulator};
pub use history::History;
pub use host::{Host, HostEvent, HostStop, Launch, Library, Tid};
pub use process::{INTERRUPT_CHECK, Linker, Process, Words};
pub use pty::Pty;
pub use remote::{Port, Remote};
pub use sim::{
    Call, Float, Footprint, Hit, Link, LinkKind, Moment, Number, Origin, Place, Source, Span,
};
pub use simulated::{Simulated, wait_for_detached};

use machine::{Address, Register};
use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    #[error("Cannot access memory at address {0}")]
    Memory(Address),
    /// The same, where the process has set addresses aside for the GPU: it can access them all,
    /// but nothing is there.
    #[error("Cannot access memory at address {0}")]
    Unallocated(Address),
    #[error("Register {0} is not available")]
    Register(Register),
    #[error("The thread has exited")]
    ThreadGone,
    #[error("Too many hardware watchpoints")]
    NoWatchSlot,
    #[error("{0}")]
    Refused(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// One line of a process's `/proc/PID/status`, such as `PPid`.
pub fn status_field(pid: u32, name: &str) -> Option<String> {
    let status = std::fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(value.trim().into())
}

/// Names what was being done when the system refused.
trait During<T> {
    fn during(self, action: &str) -> Result<T>;
}

impl<T, E: Into<std::io::Error>> During<T> for std::result::Result<T, E> {
    fn during(self, action: &str) -> Result<T> {
        self.map_err(|error| {
            Error::Refused(format!("{action}: {}.", machine::reason(error.into())))
        })
    }
}
