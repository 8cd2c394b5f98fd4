//! `wavedbg run`, the runtime library and launch files.

mod faults;
mod launch_files;
mod lifecycle;
mod observers;
mod runtimes;

use std::path::{Path, PathBuf};

use testkit::{Build, Compiler, Finished};

const BINARY: &str = env!("CARGO_BIN_EXE_wavedbg");
const FAULTS: &str = "tests/programs/run/faults.hip";

/// With HIP 5.2.
fn faults() -> PathBuf {
    Build::hip(FAULTS).flags(&["-O1", "-pthread"]).compile()
}

/// With HIP 6.3.
fn newer_faults() -> PathBuf {
    Build::new(Compiler::HipClang22, FAULTS).arch("gfx1100").flags(&["-O1"]).compile()
}

fn run(options: &[&str], program: &Path, arguments: &[&str]) -> Finished {
    crate::wavedbg().arg("run").args(options).arg(program).args(arguments).finish()
}

/// Asserts the status, and that standard error has each piece, in this order.
#[track_caller]
fn assert_says(finished: &Finished, status: i32, pieces: &[&str]) {
    assert_eq!(finished.status, status, "{finished:#?}");
    let (stdout, stderr) = (finished.stderr.clone(), finished.stdout.clone());
    Finished { status, stdout, stderr }.assert_prints(pieces);
}
