//! Saving a dispatch, and running it again with nothing but wavedbg.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use testkit::{Finished, repository};

use super::{break_at, debug, program};
use crate::wavedbg;

const SAMPLE: &str = "tests/programs/history/chase/launch.toml";

fn run(launch_file: &Path) -> Finished {
    wavedbg().arg("run").arg(launch_file).finish()
}

#[test]
fn the_sample_of_version_1_faults_as_it_did() {
    let finished = run(&repository(SAMPLE));
    assert_eq!(finished.status, 66, "{finished:#?}");
    for piece in
        ["write of 4 bytes to unmapped address", "past the end of a 64-byte", "work-group (0,0,0)"]
    {
        assert!(finished.stderr.contains(piece), "{finished:#?}");
    }
}

#[test]
fn a_fault_comes_back_without_the_program_and_without_rocm() {
    let folder = tempfile::tempdir().unwrap();
    let (copy, capture) = (folder.path().join("past"), folder.path().join("crash"));
    std::os::unix::fs::symlink(program("-O0"), &copy).unwrap();
    let saving = wavedbg().args(&["run", "--seed", "7", "--save-on-fault"]).arg(&capture);
    let original = saving.arg(&copy).arg("stray").finish();
    fs::remove_file(copy).unwrap();

    // The dynamic linker names each library that is loaded.
    let trace = folder.path().join("trace");
    let alone = wavedbg().env("LD_DEBUG", "libs").env("LD_DEBUG_OUTPUT", &trace);
    let again = alone.arg("run").arg(capture.join("launch.toml")).finish();
    assert_eq!((original.status, again.status), (66, 66), "{original:#?}{again:#?}");
    assert!(again.stderr.contains("unmapped address"), "{again:#?}");
    assert!(original.stderr.starts_with(&again.stderr), "{original:#?}{again:#?}");
    let files = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let loaded: String = files.filter_map(|path| fs::read_to_string(path).ok()).collect();
    assert!(loaded.contains("libc.so"));
    for rocm in ["libamd", "libhsa", "libdrm", "rocm"] {
        assert!(!loaded.contains(rocm), "{rocm} in {loaded}");
    }
}

#[test]
fn a_dispatch_is_saved_from_its_start_whatever_the_moment() {
    let folder = tempfile::tempdir().unwrap();
    let capture = folder.path().join("my capture");
    let (save, late) = (format!("save dispatch {capture:?}"), break_at("last") + " if item == 255");
    let look = ["print numbers[256]", "print out[3]"];
    let commands =
        [&[&late, "run lines 2", "reverse-next", &save, &save][..], &look, &["delete", "continue"]];
    let saving = debug("-O0", &commands.concat());
    saving.assert_prints(&["Saved the dispatch.", "$1 = 192\n$2 = 27\n", "results 0 15\n"]);
    assert!(saving.stderr.contains("it exists already"), "{saving:#?}");

    let commands = [&["start", look[0], &late, "continue", "reverse-next"][..], &look].concat();
    let loaded = wavedbg().batch(&capture.join("launch.toml"), &commands);
    loaded.assert_prints(&["$1 = 0\n", "$2 = 192\n$3 = 27\n"]);
}

#[test]
fn a_write_that_fails_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavedbg"));
    command.args(["-nx", "-batch", "-ex", "run", "-ex", "python import os, resource"]);
    command.args([
        "-ex",
        "python resource.prlimit(os.getppid(), resource.RLIMIT_FSIZE, (2000, 2000))",
    ]);
    command.args(["-ex", "save dispatch crash"]).arg(repository(SAMPLE)).current_dir(&folder);
    // SAFETY: `signal` may be called between fork and exec.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGXFSZ, libc::SIG_IGN))) };
    let errors = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(errors.contains("cannot save the dispatch: File too large"), "{errors}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
