//! What can go wrong, in the words that the user sees.

use machine::Address;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A file that cannot be read, or is no ELF file.
    #[error("{0}")]
    File(String),
    #[error("Malformed debug information: {0}")]
    Malformed(String),
    #[error("Cannot access memory at address {0}")]
    Memory(Address),
    /// Something that a computation needs was not kept: a register of an outer frame, say.
    #[error("value has been optimized out")]
    OptimizedOut,
    /// A location that names nothing now, but may once more code is loaded.
    #[error("{0}")]
    NotFound(String),
    /// A location in GPU code that the program holds but has not loaded yet.
    #[error("{0}")]
    NotLoaded(String),
    #[error("{0}")]
    Other(String),
}

impl From<gimli::Error> for Error {
    fn from(error: gimli::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}
