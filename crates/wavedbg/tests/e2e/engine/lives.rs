//! Whole GPU programs: their faults, children, calls and attachment.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use testkit::{Build, Compiler, Finished};

use crate::wavedbg;

const SOURCE: &str = "tests/programs/engine/lives.hip";

fn program() -> PathBuf {
    Build::hip(SOURCE).compile()
}

fn debug(commands: &[&str]) -> Finished {
    wavedbg().batch(&program(), commands)
}

#[test]
fn each_fault_has_rocgdbs_signal_and_names_its_lanes() {
    let session = debug(&[
        "run fail b",
        "backtrace",
        "run fail t",
        "signal SIGUSR1",
        "run fail d",
        "continue",
        "run fail i",
        "continue",
    ]);
    session.assert_prints(&[
        "SIGSEGV, Segmentation fault.\nJump by lanes [0-3] to 0x100,",
        " in fail (how=98",
        "SIGABRT, Aborted.\nAbort by lanes [0-3] at 0x",
        "// trap",
        "SIGTRAP, Trace/breakpoint trap.\ns_trap 3 by lanes [0-3]",
        "exited normally]",
        "SIGILL, Illegal instruction.\nThe bytes that lanes [0-3] met at 0x",
        "// no instruction",
        "\"lives\" received signal SIGABRT",
    ]);
    assert!(session.stderr.contains("SIGUSR1 is not supported by this agent"), "{session:?}");
}

#[test]
fn printf_and_assert_work_while_the_host_is_held() {
    let prints = super::at("break", SOURCE, "prints");
    let session = debug(&[&prints, "run talk", "set scheduler-locking on", "next", "next", "up"]);
    session.assert_prints(&["item 0\nitem 1\n", "// asserts", "Abort by lane 1 ", "// asserts"]);
    assert!(session.stderr.contains("assertion `item != 1' failed"), "{session:?}");
}

#[test]
fn children_use_the_gpu_beside_their_parent_which_then_execs() {
    let session = debug(&["break square", "run family", "print *cell", "continue", "print *cell"]);
    session.assert_prints(&[
        "$1 = 5",
        "squares add up to 50",
        "is executing new program",
        "[Switching to thread ",
        "$2 = 6",
    ]);
}

#[test]
fn a_child_is_followed_and_its_parent_keeps_its_gpu() {
    debug(&["set follow-fork-mode child", "break square", "run family", "print *cell", "continue"])
        .assert_prints(&["$1 = 3", "squares add up to 50", "the square is 36"]);
}

#[test]
fn a_called_function_can_launch_a_kernel_and_a_wave_can_call_the_host() {
    let session = debug(&[
        "break main",
        "run square",
        "print squared(7)",
        "tbreak square",
        "print squared(8)",
        "print *shared_cell(*cell + 1)",
        "continue",
        "continue",
    ]);
    session.assert_prints(&["$1 = 49", "// squares", "$2 = 9", "the square is 36"]);
    assert!(session.stderr.contains("current thread has changed"), "{session:?}");
}

#[test]
fn a_c_function_can_be_called_beside_the_template_of_its_name() {
    let call = "print (int) hipHostMalloc((void **) &cell, 4, 0)";
    debug(&["break squared", "run square", "next", call]).assert_prints(&["$1 = 0"]);
}

/// That is where the host tends to be when its kernel hits a breakpoint.
#[test]
fn hip_can_be_called_at_every_instruction_of_a_doorbell() {
    let session = debug(&[
        "break squared",
        "run square",
        "next",
        "tbreak *hsa_signal_store_screlease",
        "continue",
        "set $entry = $sp, $steps = 0, $sum = 0",
        "while $sp <= $entry\nset $steps += 1, $sum += *shared_cell(2)\nstepi\nend",
        "print $steps > 10 && $sum == 2 * $steps",
        "continue",
    ]);
    session.assert_prints(&["$1 = true", "the square is 36"]);
}

/// Starts `wavedbg ARGUMENTS`, and reads its output until the kernel spins. Gives the program's pid.
fn start_spinning(arguments: &[&str]) -> (Child, BufReader<ChildStdout>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavedbg"));
    command.args(arguments).arg(program()).arg("linger").stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    let mut lines = output.by_ref().lines().map(Result::unwrap);
    let pid = lines.find_map(|line| Some(line.strip_prefix("spinning in ")?.to_owned()));
    (child, output, pid.expect("the kernel starts"))
}

#[test]
fn the_waves_of_wavedbg_run_can_be_attached_to() {
    let (mut runner, output, pid) = start_spinning(&["run"]);
    let attach = format!("attach {pid}");
    let waiting = format!("break lives.hip:{}", testkit::line_of(SOURCE, "// waiting"));
    debug(&[&attach, "info threads", &waiting, "continue", "print blockDim.x"]).assert_prints(&[
        "(0,0,0)/0 \"spin\"",
        "(1,0,0)/0 \"spin\"",
        "with lanes [0-63]",
        "$1 = 64",
        "detached]",
    ]);
    debug(&[&attach, &waiting, "continue", "set var released = 1", "detach"]);
    assert_eq!(std::io::read_to_string(output).unwrap(), "released\n");
    assert!(runner.wait().unwrap().success());
}

#[test]
fn the_gpu_works_in_the_background_during_a_shell_command() {
    let folder = tempfile::tempdir().unwrap();
    let wait = "shell until grep -qs spinning log; do sleep 0.05; done";
    let commands = ["run linger >log &", wait, "interrupt", "info threads"];
    let session = wavedbg().current_dir(folder.path()).batch(&program(), &commands);
    session.assert_prints(&["received signal SIGINT", "/0 \"spin\"", " spin (started="]);
}

#[test]
fn restarts_leave_no_descriptors_or_mappings_behind() {
    // The pidfd by which wavedbg waits for this shell may not be open yet.
    let count = "shell cd /proc/$PPID; echo held $(ls -l fd | grep -vc pidfd) $(grep -c ' /' maps)";
    let session = debug(&["break square", "run square", "run", count, "run", "run", count]);
    let counts: Vec<_> = session.stdout.lines().filter(|it| it.starts_with("held ")).collect();
    assert!(matches!(counts[..], [before, after] if before == after), "{session:?}");
}

#[test]
fn a_detached_program_keeps_its_gpu() {
    debug(&["break square", "run square", "detach"]).assert_prints(&["the square is 36"]);
}

#[test]
fn the_program_dies_with_its_debugger() {
    let (mut debugger, output, _) = start_spinning(&["-nx", "-batch", "-ex", "run", "--args"]);
    debugger.kill().and_then(|()| debugger.wait()).unwrap();
    // The pipe closes only when the program has ended.
    assert!(!std::io::read_to_string(output).unwrap().contains("released"));
}

#[test]
fn a_program_that_is_killed_at_a_stop_ends_cleanly() {
    debug(&[
        "break square",
        "run square",
        "python import os; os.kill(gdb.selected_inferior().pid, 9)",
        "continue",
        "run",
    ])
    .assert_prints(&["Program terminated with signal SIGKILL", "hit Breakpoint 1"]);
}

#[test]
fn a_detached_program_gets_the_signal_that_it_stopped_with() {
    let source = r#"
        #include <signal.h>
        #include <stdio.h>
        static volatile int got;
        static void note(int number) { got = number; }
        int main() { signal(SIGUSR1, note); raise(SIGUSR1); printf("got %d\n", got); }"#;
    let program = Build::from_text(Compiler::Gcc, "noted.c", source).compile();
    for (command, expected) in [
        ("echo", "got 10\n"),
        ("call (int) getpid()", "got 10\n"),
        ("handle SIGUSR1 nopass", "got 0\n"),
    ] {
        wavedbg().batch(&program, &["run", command, "detach"]).assert_prints(&[expected]);
    }
}

#[test]
fn a_wrapper_and_plain_arguments_reach_the_program() {
    let source = r#"
        #include <stdio.h>
        #include <stdlib.h>
        int main(int n, char **words) { printf("%s %s\n", getenv("WRAPPED"), words[n - 1]); }"#;
    let program = Build::from_text(Compiler::Gcc, "wrapped.c", source).compile();
    let commands = [
        "set exec-wrapper env WRAPPED=yes",
        "set startup-with-shell off",
        "break main",
        "run a $HOME'*",
        "continue",
    ];
    wavedbg().batch(&program, &commands).assert_prints(&["main (n=3", "yes $HOME'*\n"]);
}
