//! Why the device cannot do its job.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A program or launch file that cannot be used.
    #[error("{}: {why}", path.display())]
    File { path: PathBuf, why: String },
    #[error("cannot set up the simulated GPU: {0}")]
    System(#[from] io::Error),
}

impl Error {
    /// `why` may quote the file, whose control characters must not reach a terminal.
    pub(crate) fn file(path: &Path, why: impl ToString) -> Self {
        let escape = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
        Self::File { path: path.into(), why: why.to_string().chars().map(escape).collect() }
    }
}

impl From<rustix::io::Errno> for Error {
    fn from(errno: rustix::io::Errno) -> Self {
        Self::System(errno.into())
    }
}
