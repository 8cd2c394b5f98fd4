//! What is debugged: the host process and its GPU. Knows nothing of source code.

mod gpu;
mod host;
mod process;

pub use gpu::{Gpu, GpuEvent, Simulator};
pub use host::{Host, HostEvent, HostStop, Launch, Library, Tid};
pub use process::Process;

use machine::{Address, Register};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Cannot access memory at address {0}")]
    Memory(Address),
    #[error("Register {0} is not available")]
    Register(Register),
    #[error("The thread has exited")]
    ThreadGone,
    #[error("Too many hardware watchpoints")]
    NoWatchSlot,
    #[error("{0}")]
    Refused(String),
    #[error("{action}: {source}")]
    Os { action: String, source: std::io::Error },
}

pub type Result<T> = std::result::Result<T, Error>;

/// Names what was being done when the system refused.
trait During<T> {
    fn during(self, action: &str) -> Result<T>;
}

impl<T, E: Into<std::io::Error>> During<T> for std::result::Result<T, E> {
    fn during(self, action: &str) -> Result<T> {
        self.map_err(|source| Error::Os { action: action.into(), source: source.into() })
    }
}
