//! What can go wrong, in the words that the user sees.

use machine::Address;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("Cannot access memory at address {0}")]
    Memory(Address),
    #[error("value has been optimized out")]
    OptimizedOut,
    #[error("value is not available")]
    Unavailable,
    /// The user pressed Ctrl-C.
    #[error("Quit")]
    Interrupted,
    #[error("{0}")]
    Other(String),
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self::Other(message.into())
    }
}

impl From<symbols::Error> for Error {
    fn from(error: symbols::Error) -> Self {
        match error {
            symbols::Error::Memory(address) => Self::Memory(address),
            symbols::Error::OptimizedOut => Self::OptimizedOut,
            other => Self::Other(other.to_string()),
        }
    }
}

/// Returns an error with a formatted message.
macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::Error::Other(format!($($message)*)))
    };
}
pub(crate) use fail;
