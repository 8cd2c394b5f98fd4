//! Going back, the origins of values, calls of device functions, and captures.

mod calls;
mod captures;
mod origin;
mod races;
mod random_walk;
mod stepping;
mod wrapped;

use std::path::PathBuf;

use testkit::{Build, Finished, line_of};

const SOURCE: &str = "tests/programs/history/past.hip";

fn program(level: &str) -> PathBuf {
    Build::hip(SOURCE).flags(&[level]).compile()
}

fn debug(level: &str, commands: &[&str]) -> Finished {
    crate::wavedbg().batch(&program(level), commands)
}

/// `past.hip:N`, where N is the line that has the comment `marker`.
fn at(marker: &str) -> String {
    format!("past.hip:{}", line_of(SOURCE, &format!("// {marker}")))
}

fn break_at(marker: &str) -> String {
    format!("break {}", at(marker))
}

/// The comments that mark the source lines in some output, in order.
fn markers(output: &str) -> Vec<&str> {
    output.lines().filter_map(|line| Some(line.split_once("  // ")?.1)).collect()
}
