//! The Python `gdb` module.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use testkit::{Build, Compiler, Finished, Wavedbg, line_of, repository};

use crate::wavedbg;

fn source(script: &str) -> String {
    format!("source {}", repository(&format!("tests/programs/python/{script}")).display())
}

fn containers() -> std::path::PathBuf {
    Build::new(Compiler::Gxx, "tests/programs/python/containers.cpp").compile()
}

fn on_demo(debugger: Wavedbg, commands: &[&str]) -> Finished {
    let debugger = debugger.args(&["demo", "-nx", "-batch"]);
    commands.iter().fold(debugger, |debugger, command| debugger.args(&["-ex", command])).finish()
}

#[test]
fn a_script_sees_what_it_sees_in_gdb() {
    let [ours, theirs] = [wavedbg(), Wavedbg::new("gdb")].map(|debugger| {
        let done = debugger.batch(&containers(), &[&source("host.py")]);
        let facts = done.stdout.lines().filter(|line| line.starts_with("fact "));
        (facts.map(String::from).collect::<Vec<_>>(), done.stderr)
    });
    assert_eq!(theirs.0.last().map(String::as_str), Some("fact exited 3"), "{}", theirs.1);
    for (fact, gdbs) in ours.0.iter().zip(&theirs.0) {
        assert_eq!(fact, gdbs, "{}", ours.1);
    }
    assert_eq!(ours.0.len(), theirs.0.len(), "{}", ours.1);
}

#[test]
fn frame_filters_change_a_backtrace_as_in_gdb() {
    let commands = [
        "break report",
        "run",
        &source("filters.py"),
        "echo <<<\\n",
        "info frame-filter",
        "backtrace",
        "backtrace -hide",
        "set frame-filter priority global Shout 1",
        "show frame-filter priority global Shout",
        "backtrace",
        "backtrace no-filters 1",
        "disable frame-filter global Fold",
        "backtrace full 1",
        "backtrace -1",
        "disable frame-filter all",
        "backtrace",
    ];
    let [ours, theirs] = [wavedbg(), Wavedbg::new("gdb")].map(|debugger| {
        let done = debugger.batch(&containers(), &commands);
        done.stdout.split_once("<<<").unwrap().1.to_owned() + &done.stderr
    });
    assert!(theirs.contains("#0  REPORT(INT") && theirs.contains("\n    #1 "), "{theirs}");
    assert_eq!(ours, theirs);
}

#[test]
fn a_frame_filter_that_fails_costs_no_frame() {
    let commands = [
        "break report",
        "run",
        &source("filters.py"),
        "disable frame-filter global Fold",
        "python Loud.line = lambda self: 1 // (1 - self.inferior_frame().level())",
        "backtrace",
        "python Filter('Broken', 1, lambda frames: None)",
        "backtrace",
    ];
    let done = wavedbg().batch(&containers(), &commands);
    done.assert_prints(&["#0  REPORT(", "in main() () at", "#0  report (", "in main () at"]);
    assert!(done.stderr.contains("ZeroDivisionError") && done.stderr.contains("TypeError"));
}

#[test]
fn frame_filters_reach_a_lane_and_an_editor_that_asks_for_them() {
    let [list, enable] = ["-stack-list-frames", "-enable-frame-filters"]
        .map(|command| format!("interpreter-exec mi {command}"));
    let script = source("filters.py");
    let commands =
        [&script, "break mean", "continue", "lane 5", "backtrace", &list, &enable, &list];
    on_demo(wavedbg(), &commands).assert_prints(&[
        "MEAN(FLOAT CONST*, INT, INT) (in=",
        "first=3, last=7, level=0)",
        "\n    #1 ",
        "func=\"mean\"",
        "func=\"MEAN(",
        "children=[frame={level=\"1\"",
    ]);
}

#[test]
fn the_standard_librarys_printers_load_by_themselves() {
    let commands = ["break report", "run", "up", "print numbers", "print ages", "print numbers[1]"];
    wavedbg().batch(&containers(), &commands).assert_prints(&[
        "$1 = std::vector of length 3, capacity 3 = {1, 2, 3}\n",
        "$2 = std::map with 2 elements = {[\"ash\"] = 7, [\"oak\"] = 90}\n",
        "$3 = 2\n",
    ]);
}

#[test]
fn a_script_beside_the_program_runs_only_when_trusted() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    fs::copy(containers(), &program).unwrap();
    fs::write(folder.path().join("program-gdb.py"), "print('it ran')").unwrap();
    let untrusted = wavedbg().batch(&program, &["starti"]);
    assert!(untrusted.stderr.contains("has been declined") && !untrusted.stdout.contains("it ran"));
    let trust = format!("add-auto-load-safe-path {}", folder.path().display());
    wavedbg().args(&["-iex", &trust]).batch(&program, &["starti"]).assert_prints(&["it ran"]);
}

#[test]
fn scripts_see_dispatches_waves_lanes_and_buffers() {
    const SOURCE: &str = "tests/programs/editors/scale.hip";
    let stop = format!("tbreak scale.hip:{}", line_of(SOURCE, "// odd"));
    let python = repository("target/venv/bin/python");
    let done = wavedbg()
        .env("WAVEDBG_PYTHON", python)
        .batch(&Build::hip(SOURCE).compile(), &[&stop, "run", &source("kernel.py")]);
    done.assert_prints(&["kernel.py is done"]);
}

#[test]
fn the_session_outlives_a_scripts_exception_and_crash() {
    let commands =
        ["python 1 / 0", "python import os; os.abort()", "print n", "python print(6 * 7)"];
    let done = on_demo(wavedbg(), &commands);
    done.assert_prints(&["$1 = 100", "42"]);
    assert!(done.stderr.contains("ZeroDivisionError") && done.stderr.contains("Python has ended"));
}

#[test]
fn only_python_commands_need_python() {
    let without = wavedbg().env("WAVEDBG_PYTHON", Path::new("/nonexistent/python3"));
    let done = on_demo(without, &["python print(1)", "print n"]);
    done.assert_prints(&["$1 = 100"]);
    assert!(done.stderr.contains("needs Python 3.9 or later"), "{}", done.stderr);
}

#[test]
fn the_saved_stubs_let_mypy_find_a_mistake() {
    let folder = tempfile::tempdir().unwrap();
    wavedbg().current_dir(folder.path()).args(&["-batch", "-ex", "save python-stubs ."]).finish();
    let script = "import gdb\ngdb.waves()[0].lanes()[0].switch()\ngdb.lookup_type(1)\n";
    fs::write(folder.path().join("script.py"), script).unwrap();
    let mypy = Wavedbg::new(&repository("target/venv/bin/mypy").to_string_lossy());
    let done = mypy.current_dir(folder.path()).args(&["--strict", "script.py"]).finish();
    done.assert_prints(&["script.py:3: error", "Found 1 error"]);
}

#[test]
fn python_runs_in_a_folder_whose_name_is_not_utf8() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&folder).unwrap();
    let debugger = wavedbg().current_dir(&folder);
    debugger.args(&["-nx", "-batch", "-ex", "python print(6 * 7)"]).finish().assert_prints(&["42"]);
}

#[test]
fn a_register_group_and_a_limit_on_characters_are_honoured() {
    let commands = [
        "python vector = gdb.selected_frame().architecture().registers('vector')",
        "python print('group', bool(vector.find('v0')), bool(vector.find('s0')))",
        "python print(gdb.parse_and_eval('{1, 2, 3}').format_string(max_characters=1))",
    ];
    on_demo(wavedbg(), &commands).assert_prints(&["group True False", "{1, 2, 3}"]);
}
