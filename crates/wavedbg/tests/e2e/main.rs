//! End-to-end tests of the binary, linked as one program to keep builds short.

mod check;
mod cli;
mod dap;
mod data;
mod disasm;
mod docs;
mod engine;
mod hardware;
mod history;
mod install;
mod mi;
mod profile;
mod python;
mod run;
mod semantics;
mod stack;
mod triage;
mod tui;

/// The binary under test, with no arguments yet.
fn wavedbg() -> testkit::Wavedbg {
    testkit::Wavedbg::new(env!("CARGO_BIN_EXE_wavedbg"))
}
