//! Launch files.
#![allow(unused)]

use std::path::Path;

use crate::Result;

#[derive(Clone)]
pub struct LaunchFile {}

impl LaunchFile {
    /// Whether a path names a launch file rather than a program: its name ends in `.toml`.
    pub fn is_one(path: &Path) -> bool {
        path.extension().is_some_and(|e| e.eq_ignore_ascii_case("toml"))
    }
    /// Reads and checks a launch file, and picks the code for `config.chip`.
    pub fn open(path: &Path, config: &crate::Config) -> Result<Self> {
        todo!()
    }
    /// The same for one in memory, whose file names are looked up in `files`.
    pub fn from_memory(
        text: &str,
        files: &[(&str, &[u8])],
        config: &crate::Config,
    ) -> Result<Self> {
        todo!()
    }
    /// The code object's ELF file.
    pub fn code(&self) -> &[u8] {
        todo!()
    }
    /// The kernel's symbol.
    pub fn kernel(&self) -> &str {
        todo!()
    }
}
