//! Builds the programs that tests debug, and runs wavedbg on them.
//!
//! A missing tool is a failure: `tools/test` installs them all.

mod build;
mod run;

pub use build::{Build, Compiler};
pub use run::{Finished, Wavedbg};

use std::path::{Path, PathBuf};

/// A path from the top of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("in the workspace").join(path)
}

/// The number of the one line of a source file that holds `marker`.
pub fn line_of(source: &str, marker: &str) -> usize {
    let text = std::fs::read_to_string(repository(source)).expect("a source file");
    let mut found = text.lines().zip(1..).filter(|(line, _)| line.contains(marker));
    match (found.next(), found.next()) {
        (Some((_, number)), None) => number,
        _ => panic!("{source} must have exactly one line with {marker:?}"),
    }
}
