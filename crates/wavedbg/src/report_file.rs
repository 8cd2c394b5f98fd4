//! A file for a report, opened before a long run and filled after it.

use std::fs::{self, File};
use std::io::{Error, Read, Result};
use std::path::{Path, PathBuf};

/// Until it is filled, what was at its path is unchanged.
pub struct ReportFile {
    file: File,
    /// Whether the program writes there too.
    is_shared: bool,
    /// Its path, while it is a new and empty file of ours.
    unused: Option<PathBuf>,
}

impl ReportFile {
    pub fn open(path: &Path) -> Result<Self> {
        let path = if path == "-" { Path::new("/dev/stdout") } else { path };
        // Someone who takes `--json` for a switch gives us their program here.
        let mut magic = [0; 4];
        let is_program = path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && (magic == *b"\x7fELF"
                || magic.starts_with(b"#!")
                || device::LaunchFile::is_one(path));
        if is_program {
            return Err(Error::other("it is a program; name a file for the report before it"));
        }
        let is_shared = path == "/dev/stdout";
        let unused = path.symlink_metadata().is_err().then(|| path.into());
        Ok(Self { file: File::options().append(true).create(true).open(path)?, unused, is_shared })
    }

    pub fn fill(mut self, write: impl FnOnce(&File) -> Result<()>) -> Result<()> {
        self.unused = None;
        if self.file.metadata()?.is_file() && !self.is_shared {
            self.file.set_len(0)?;
        }
        write(&self.file)
    }
}

impl Drop for ReportFile {
    fn drop(&mut self) {
        _ = self.unused.as_ref().map(fs::remove_file);
    }
}
