//! Why a command failed.

use std::fmt;

pub type Result<T = ()> = std::result::Result<T, Error>;

/// Any standard error converts to this with `?`.
#[derive(Debug)]
pub enum Error {
    Message(String),
    /// An error of a lower layer, kept whole so that a front end can tell its kind.
    Cause(Box<dyn std::error::Error>),
    /// The user pressed Ctrl-C, or quit the pager.
    Interrupted,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self::Message(message.into())
    }

    /// A failed file operation as GDB words it: `NAME: No such file or directory.`
    pub fn file(name: impl fmt::Display, error: &std::io::Error) -> Self {
        Self::Message(format!("{name}: {}.", machine::reason(error)))
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Cause(Box::new(error))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Message(message) => f.write_str(message),
            Self::Cause(cause) => cause.fmt(f),
            Self::Interrupted => f.write_str("Quit"),
        }
    }
}

/// Fails the command with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => {
        return Err($crate::Error::Message(format!($($format)*)))
    };
}
