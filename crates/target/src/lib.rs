//! What is debugged: the host process and its GPU. Knows nothing of source code.

mod gpu;
mod host;

pub use gpu::{Gpu, GpuEvent, Simulator};
pub use host::{Host, HostEvent, HostStop, Launch, Library, Tid};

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
