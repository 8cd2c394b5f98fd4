//! `wavedbg check`, and the checkers in the debugger.

mod debugger;
mod kinds;
mod processes;
mod reports;

use std::path::{Path, PathBuf};

use serde_json::Value;
use testkit::{Build, Finished, repository};

const SCENES: &str = "tests/programs/check/scenes.hip";

fn scenes_with(flag: &str) -> PathBuf {
    let header = std::fs::read_to_string(repository("include/wavedbg_pool.h")).unwrap();
    // The header goes into the text, so that a change to it makes a new build.
    let source = std::fs::read_to_string(repository(SCENES)).unwrap();
    let source = source.replace("#include <wavedbg_pool.h>", &format!("{header}#line 5"));
    Build::from_text(testkit::Compiler::Hipcc, "scenes.hip", &source)
        .arch("gfx90a")
        .flags(&["-O1", flag])
        .compile()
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
