//! `wavedbg check`, and the checkers in the debugger.

mod debugger;
mod kinds;
mod processes;
mod reports;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use serde_json::Value;
use testkit::{Build, Finished, repository};

const SCENES: &str = "tests/programs/check/scenes.hip";

fn scenes_with(flag: &str) -> PathBuf {
    let include = format!("-I{}", repository("include").display());
    // A change to the header must make a new build.
    let header = std::fs::read(repository("include/wavedbg_pool.h")).unwrap();
    let version =
        format!("-DHEADER={}", BuildHasherDefault::<DefaultHasher>::new().hash_one(header));
    Build::hip(SCENES).flags(&["-O1", flag, &include, &version]).compile()
}

fn scenes() -> PathBuf {
    scenes_with("-g")
}

/// `scenes.hip:LINE`, for the line that ends with a comment.
fn at(comment: &str) -> String {
    let text = std::fs::read_to_string(repository(SCENES)).unwrap();
    let index = text.lines().position(|line| line.ends_with(&format!("// {comment}")));
    format!("scenes.hip:{}", index.expect("a marked line") + 1)
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Runs `wavedbg check`, and returns the findings of its JSON report too.
fn check(options: &[&str], program: &Path, arguments: &[&str]) -> (Finished, Vec<Value>) {
    let report = tempfile::NamedTempFile::new().unwrap();
    let command = crate::wavedbg().args(&["check", "--json"]).arg(report.path()).args(options);
    let finished = command.arg(program).args(arguments).finish();
    let report = read_json(report.path());
    assert_eq!(report["version"], 1);
    (finished, report["findings"].as_array().unwrap().clone())
}

/// Asserts the status, and that standard error has each piece, in this order.
#[track_caller]
fn assert_says(finished: &Finished, status: i32, pieces: &[&str]) {
    assert_eq!(finished.status, status, "{}", finished.stderr);
    Finished { status, stdout: finished.stderr.clone(), stderr: String::new() }
        .assert_prints(pieces);
}
