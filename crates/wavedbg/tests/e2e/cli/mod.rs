//! The debugger's command line, its prompt, and the commands on breakpoints, frames and threads.

mod against_gdb;
mod gpu;
mod pty;
mod startup;
mod terminal;

use std::path::PathBuf;

use testkit::{Build, Compiler};

const CALLS: &str = "tests/programs/cli/calls.c";

fn calls() -> PathBuf {
    Build::new(Compiler::Gcc, CALLS).compile()
}
