//! Why a request fails. The text is what the user reads.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The program is not being run.")]
    NotRunning,
    #[error("No thread selected.")]
    NoThread,
    #[error("No stack.")]
    NoStack,
    #[error("No frame at level {0}.")]
    NoFrame(usize),
    #[error("Unknown thread {0}.")]
    UnknownThread(crate::ThreadId),
    #[error("Selected thread is running.")]
    ThreadRunning,
    /// A location names nothing that is loaded, so its breakpoint could be pending.
    #[error("{0}")]
    NotFound(String),
    /// The user pressed Ctrl-C.
    #[error("Quit")]
    Interrupted,
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Target(#[from] target::Error),
    #[error(transparent)]
    Value(#[from] values::Error),
    #[error(transparent)]
    Symbols(symbols::Error),
}

impl From<symbols::Error> for Error {
    fn from(error: symbols::Error) -> Self {
        match error {
            symbols::Error::NotFound(why) => Self::NotFound(why),
            other => Self::Symbols(other),
        }
    }
}

impl From<Error> for symbols::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Symbols(error) => error,
            Error::Target(target::Error::Memory(address)) => Self::Memory(address),
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<Error> for values::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Value(error) => error,
            Error::Interrupted => Self::Interrupted,
            other => symbols::Error::from(other).into(),
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

pub(crate) fn refuse<T>(why: impl Into<String>) -> Result<T> {
    Err(Error::Refused(why.into()))
}
