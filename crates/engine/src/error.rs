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
    Symbols(#[from] symbols::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

pub(crate) fn refuse<T>(why: impl Into<String>) -> Result<T> {
    Err(Error::Refused(why.into()))
}
