//! Statuses, signals, children, and either side being killed.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::{BINARY, assert_says, faults, newer_faults, run};
use crate::wavedbg;

fn shell(script: &str) -> testkit::Finished {
    let programs = [faults(), newer_faults()].map(|path| path.to_str().unwrap().to_owned());
    run(&[], Path::new("sh"), &["-c", script, "sh", &programs[0], &programs[1]])
}

/// A program whose kernel spins until the program reads a line.
struct Waiting {
    wavedbg: Child,
    output: BufReader<ChildStdout>,
    program: Pid,
}

impl Waiting {
    fn start(command: &mut Command) -> Self {
        let mut wavedbg = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(wavedbg.stdout.take().unwrap());
        let pid = |line: String| line.strip_prefix("pid ")?.trim().parse().ok();
        let program = (&mut output).lines().map_while(Result::ok).find_map(pid).unwrap();
        Self { wavedbg, output, program: Pid::from_raw(program).unwrap() }
    }

    fn plain() -> Self {
        Self::start(Command::new(BINARY).arg("run").arg(faults()).arg("wait"))
    }

    /// The output ends only when no process has it open, so this waits for them all.
    fn finish(mut self) -> (String, Option<i32>) {
        let mut rest = String::new();
        self.output.read_to_string(&mut rest).unwrap();
        (rest, self.wavedbg.wait().unwrap().code())
    }

    fn release(&mut self) {
        self.wavedbg.stdin.as_ref().unwrap().write_all(b"\n").unwrap();
    }
}

#[test]
fn streams_and_statuses_pass_through() {
    assert_eq!(run(&[], &faults(), &["status"]).status, 7);
    assert_eq!(shell("kill -SEGV $$").status, 139);
    let finished = wavedbg().args(&["run", "cat", "--", "-"]).input("text").finish();
    assert_eq!((finished.stdout.as_str(), finished.status), ("text", 0));
}

#[test]
fn each_child_and_each_image_has_its_own_gpu() {
    let finished = shell(r#""$1" exec & "$2" print; wait"#);
    assert_eq!(
        (finished.stdout.matches("lane 1").count(), finished.status),
        (2, 0),
        "{finished:#?}"
    );

    let finished = shell(r#""$1" null; echo the rest go on"#);
    assert_says(&finished, 66, &["wavedbg: process ", " (faults): GPU fault"]);
    assert_eq!(finished.stdout, "before\nthe rest go on\n");
}

#[test]
fn killing_either_side_leaves_nothing_behind() {
    let waiting = Waiting::plain();
    kill_process(waiting.program, Signal::KILL).unwrap();
    assert_eq!(waiting.finish(), (String::new(), Some(137)));

    let waiting = Waiting::plain();
    kill_process(Pid::from_child(&waiting.wavedbg), Signal::TERM).unwrap();
    assert_eq!(waiting.finish(), (String::new(), Some(143)));

    // A grandchild, which is even stopped.
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(BINARY);
    command.envs(["TMPDIR", "HOME", "XDG_CACHE_HOME"].map(|name| (name, folder.path())));
    let mut waiting =
        Waiting::start(command.args(["run", "sh", "-c", r#""$0" wait; true"#]).arg(faults()));
    kill_process(waiting.program, Signal::STOP).unwrap();
    waiting.wavedbg.kill().unwrap();
    assert_eq!(waiting.finish(), (String::new(), None));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_debugger_attaches_and_lets_go() {
    let mut waiting = Waiting::plain();
    let pid = waiting.program.as_raw_pid().to_string();
    let commands = ["-ex", "info dispatches", "-ex", "info threads", "-ex", "detach"];
    let debugger = wavedbg().args(&["-nx", "-batch", "-p", &pid]).args(&commands).finish();
    debugger.assert_prints(&[
        "AMDGPU Dispatch 1:1:1",
        "spin(int volatile*)",
        "AMDGPU Wave",
        "detached",
    ]);
    waiting.release();
    assert_eq!(waiting.finish(), ("released\nafter\n".into(), Some(0)));
}

#[test]
fn a_long_dispatch_shows_progress_on_a_terminal() {
    let mut script = Command::new("timeout");
    script.args(["60", "script", "-qec", r#""$WAVEDBG" run "$PROGRAM" wait"#, "/dev/null"]);
    let mut waiting =
        Waiting::start(script.env("WAVEDBG", BINARY).env("PROGRAM", faults()).env("TERM", "xterm"));
    let mut shown = Vec::new();
    waiting.output.read_until(b'\x1b', &mut shown).unwrap();
    let shown = String::from_utf8_lossy(&shown);
    assert!(
        shown.contains("wavedbg: 0 of 1 work-groups (0%)") && shown.contains("spin("),
        "{shown:?}"
    );
    waiting.release();
    let (rest, status) = waiting.finish();
    assert!(rest.contains("released") && status == Some(0), "{rest:?}");
}
