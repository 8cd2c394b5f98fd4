//! Run control of host threads.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use testkit::{Build, Compiler, Finished, Wavedbg};

use crate::wavedbg;

const SOURCE: &str = "tests/programs/engine/host.cpp";

fn build() -> Build {
    Build::new(Compiler::Gxx, SOURCE).flags(&["-pthread"])
}

fn debug(commands: &[&str]) -> Finished {
    wavedbg().batch(&build().compile(), commands)
}

fn at(prefix: &str, marker: &str) -> String {
    super::at(prefix, SOURCE, marker)
}

/// Compares what is printed between two marks with what GDB prints.
fn assert_same_as_gdb(build: &Build, setup: &[&str], commands: &[&str]) {
    let program = build.compile();
    let script =
        [&["set print frame-arguments none"], setup, &["echo <<<\\n"], commands, &["echo >>>\\n"]]
            .concat();
    let [ours, theirs] = [wavedbg(), Wavedbg::new("gdb")].map(|debugger| {
        let output = debugger.batch(&program, &script).stdout;
        let marked = output.split_once("<<<").and_then(|(_, rest)| rest.split_once(">>>"));
        marked.unwrap_or_else(|| panic!("{output}")).0.replace(", n@entry=...", "")
    });
    assert!(theirs.lines().count() >= commands.len() / 2, "{theirs}");
    assert_eq!(ours, theirs);
}

#[test]
fn steps_stop_where_gdb_does() {
    let setup = ["break walk", "run", "delete"];
    assert_same_as_gdb(&build(), &setup, &["step"; 50]);
    assert_same_as_gdb(
        &build(),
        &setup,
        &["next 4", "until", "until", "stepi 9", "nexti 3", "finish"],
    );
    assert_same_as_gdb(&build().flags(&["-O2"]), &setup, &["next"; 11]);
}

#[test]
fn optimised_steps_enter_inlined_and_tail_calls() {
    let commands = [&["break walk", "run"][..], &["step"; 28]].concat();
    wavedbg().batch(&build().flags(&["-O2"]).compile(), &commands).assert_prints(&[
        "four_times (n=",
        "twice (n=",
        "table.words[i] = sum;",
        "tail (n=",
        "factorial (n=",
    ]);
}

#[test]
fn skipped_functions_are_not_entered() {
    let session = debug(&["skip -rfunction ^tw", "break four_times", "run", "step", "info skip"]);
    session.assert_prints(&["four_times (n=0)", "return twice(half);", "1     y   n    <none>"]);
    assert!(!session.stdout.contains("twice (n="), "{}", session.stdout);
}

#[test]
fn recursion_does_not_confuse_runs_to_a_place() {
    let setup = ["break factorial if n == 3", "run", "delete"];
    let (until, advance) = (at("until", "unwinding"), at("advance", "unwinding"));
    assert_same_as_gdb(&build(), &setup, &[&until, "print n", "finish", "print n"]);
    assert_same_as_gdb(&build(), &setup, &[&advance, "print n", "up", "finish", "print n"]);
    assert_same_as_gdb(&build(), &setup, &["return 10", "finish"]);
}

#[test]
fn watchpoints_report_as_gdb_does() {
    let setup = [&at("tbreak", "in the loop"), "run"];
    let commands = [
        "watch sum if sum > 4",
        "rwatch counter",
        "c",
        "c",
        "delete 3",
        "awatch table.words[1]",
        "c",
        "c",
        "c",
        "c",
    ];
    assert_same_as_gdb(&build(), &setup, &commands);
    assert_same_as_gdb(
        &build(),
        &setup,
        &["set can-use-hw-watchpoints 0", "watch table", "c", "c"],
    );
}

#[test]
fn a_value_too_large_for_the_debug_registers_is_watched_by_steps() {
    debug(&["break walk", "run", "watch table", "continue"])
        .assert_prints(&["\nWatchpoint 2: table", "New value = {words = {0, 4, 0, 0, 0}}"]);
}

#[test]
fn reads_are_watched_in_registers_and_past_the_debug_registers() {
    debug(&["break walk", "run", "awatch table", "continue", "delete", "rwatch $rdi", "continue"])
        .assert_prints(&[
            "watchpoint 2: table\n\nValue = {words = {0, 0, 0, 0, 0}}",
            "watchpoint 3: $rdi\n\nValue = 3\n",
            "tail (n=3)",
        ]);
}

#[test]
fn a_place_in_an_inlined_function_is_shown_in_that_function() {
    let setup = ["break walk", "run"];
    assert_same_as_gdb(&build(), &setup, &["advance twice", "backtrace", "finish"]);
}

#[test]
fn calls_follow_the_system_v_convention() {
    debug(&[
        "break walk",
        "run",
        "print mixed(-3, 1.25)",
        "print many(1, 2, 3, 4, 5, 6, -7, mixed(100, 0))",
        "print extended(10)",
        "set var table.words[4] = 40",
        "print large(table, 2)",
        "print floats(*(Floats *)&table)",
        "print factorial(5)",
        "continue",
    ])
    .assert_prints(&[
        "$1 = {whole = -3, part = 2.5}",
        "$2 = 114",
        "$3 = 2.5",
        "$4 = {words = {0, 0, 0, 0, 42}}",
        "$5 = {x = 0, y = 0, z = 0}",
        "$6 = 120",
        "exited with code 044]",
    ]);
}

#[test]
fn a_call_that_stops_can_be_finished_or_unwound() {
    let session = debug(&[
        "break walk",
        "run",
        "tbreak factorial",
        "print factorial(2)",
        "backtrace",
        "continue",
        "set unwindonsignal on",
        "print crash()",
        "frame",
        "break factorial if tail(0) == n",
        "continue",
    ]);
    session.assert_prints(&[
        "#1  <function called from gdb>",
        "#2  walk (n=3)",
        "SIGSEGV",
        "#0  walk (n=3)",
        "Breakpoint 3, factorial (n=1)",
    ]);
    assert!(session.stderr.contains("stopped while in a function called from GDB"), "{session:?}");
    assert!(session.stderr.contains("restored the context"), "{session:?}");
}

#[test]
fn returning_from_a_called_function_leaves_the_thread_as_it_was() {
    let session = debug(&["break walk", "run", "print crash()", "up", "return", "continue"]);
    session.assert_prints(&["SIGSEGV", "<function called from gdb>", "exited with code 044]"]);
}

#[test]
fn exceptions_and_long_jumps_are_followed() {
    debug(&[&at("break", "throws"), "run escapes", "next"])
        .assert_prints(&["counter = failure.code;"]);
    debug(&[&at("break", "jumps"), "run escapes", "next", "next"]).assert_prints(&["// landed"]);
    debug(&["catch throw Fail", "run escapes", "up", "catch catch", "continue"]).assert_prints(&[
        "Catchpoint 1 (exception thrown), ",
        "raise_failure (code=7)",
        "Catchpoint 2 (exception caught), ",
    ]);
}

#[test]
fn signals_stop_pass_or_are_withheld() {
    debug(&["run signals", "continue"])
        .assert_prints(&["Program received signal SIGUSR1", "handled 2"]);
    debug(&["run signals", "signal 0"]).assert_prints(&["handled 1"]);
    debug(&[
        "handle SIGUSR1 nostop nopass",
        &at("break", "quiet signal"),
        "run signals",
        "next",
        "print handled",
    ])
    .assert_prints(&[
        "received signal SIGUSR1",
        "Breakpoint 1, signals ()",
        "printf(\"handled",
        "$1 = 1",
    ]);
    debug(&["break walk", "run", "signal SIGTERM", "print $_exitsignal"])
        .assert_prints(&["Program terminated with signal SIGTERM, Terminated.", "$1 = 15"]);
}

#[test]
fn a_faults_address_reaches_the_user_a_core_and_after_a_call_the_handler() {
    let source = r#"
        #include <csignal>
        #include <unistd.h>
        int seven() { return 7; }
        int main() {
          struct sigaction action = {};
          action.sa_sigaction = [](int, siginfo_t *about, void *) { _exit((long)about->si_addr); };
          action.sa_flags = SA_SIGINFO;
          sigaction(SIGSEGV, &action, nullptr);
          *(volatile char *)044 = 1;
        }"#;
    let program = Build::from_text(Compiler::Gxx, "fault.cpp", source).compile();
    let folder = tempfile::tempdir().unwrap();
    let [save, open] = ["gcore", "core"].map(|it| format!("{it} {}/core", folder.path().display()));
    let address = "print $_siginfo._sifields._sigfault.si_addr";
    let commands = ["run", address, "print seven()", address, &save, "continue"];
    wavedbg().batch(&program, &commands).assert_prints(&[
        "$1 = (void *) 0x24",
        "$2 = 7",
        "$3 = (void *) 0x24",
        "exited with code 044]",
    ]);
    for debugger in [wavedbg(), Wavedbg::new("gdb")] {
        let session = debugger.batch(&program, &[&open, address, "print $_exitsignal"]);
        session.assert_prints(&["$1 = (void *) 0x24", "$2 = 11"]);
    }
}

#[test]
fn a_signal_goes_by_a_catchpoint_whose_condition_is_false() {
    let session = debug(&[
        "catch signal SIGUSR1 SIGALRM",
        "condition 1 $_siginfo.si_signo == 14",
        "run signals",
        "continue",
    ]);
    session.assert_prints(&["Catchpoint 1 (signal SIGALRM)", "handled 2"]);
    assert!(!session.stdout.contains("signal SIGUSR1"), "{session:?}");
}

#[test]
fn a_second_thread_can_exec_while_the_first_is_locked_out() {
    let source = r#"
        #include <thread>
        #include <unistd.h>
        void replace(char *self) { execl(self, self, "again", nullptr); }
        int main(int count, char **words) {
          if (count > 1) return 5;
          std::thread(replace, words[0]).join();
        }"#;
    let program = Build::from_text(Compiler::Gxx, "exec.cpp", source).compile();
    let commands = ["break replace", "run", "set scheduler-locking on", "continue"];
    let session = wavedbg().batch(&program, &commands);
    session.assert_prints(&["is executing new program", "exited with code 05]"]);
}

#[test]
fn signals_and_system_calls_are_caught_as_in_gdb() {
    let setup = ["break signals", "run signals", "delete"];
    let commands = [
        "catch signal SIGALRM SIGUSR1",
        "catch syscall getppid",
        "catch syscall write 231",
        "info breakpoints",
        "c",
        "c",
        "c",
        "c",
        "c",
        "c",
    ];
    let events = |debugger: Wavedbg| {
        let output = debugger.batch(&build().compile(), &[&setup[..], &commands].concat()).stdout;
        let lines = output.lines().filter(|line| line.contains("atchpoint"));
        lines
            .map(|line| line.split("), ").next().unwrap().trim_end().to_owned())
            .collect::<Vec<_>>()
    };
    let ours = events(wavedbg());
    assert!(ours.contains(&"Catchpoint 4 (returned from syscall write".into()), "{ours:?}");
    assert_eq!(ours, events(Wavedbg::new("gdb")));
}

#[test]
fn no_thread_misses_a_breakpoint() {
    debug(&[
        &at("break", "counting"),
        "ignore 1 149",
        "run threads",
        "continue",
        "info breakpoints",
    ])
    .assert_prints(&[
        "[New Thread 0x",
        "hit Breakpoint 1, worker",
        "counted 150",
        "already hit 150 times",
    ]);
}

#[test]
fn a_child_runs_free_and_an_exec_is_followed() {
    debug(&["break factorial", "catch fork", "run family", "continue", "backtrace"]).assert_prints(
        &[
            "Catchpoint 2 (forked process ",
            "[Detaching after fork from child process ",
            "child gave 6",
            "is executing new program: ",
            "Breakpoint 1, factorial (n=4)",
            "in walk (n=3)",
        ],
    );
}

#[test]
fn a_child_can_be_followed_with_the_breakpoints_of_the_moment() {
    debug(&[
        "tcatch fork",
        "run family",
        "set follow-fork-mode child",
        "tbreak factorial",
        "continue",
        "continue",
    ])
    .assert_prints(&["fork to child process ", "2, factorial (n=3)", "exited with code 06]"]);
    debug(&["set follow-fork-mode child", "break walk", "run spawn", "continue"]).assert_prints(&[
        "vfork to child process ",
        "is executing new program: ",
        "Breakpoint 1, walk (n=3)",
        "exited with code 044]",
    ]);
}

#[test]
fn the_first_thread_can_end_first() {
    let session = debug(&["break walk", "run orphan", "info threads", "continue"]);
    session.assert_prints(&["Frame \n* 2 ", "exited normally]"]);
}

#[test]
fn the_programs_own_trap_stops_it_once() {
    debug(&["run trap", "continue"]).assert_prints(&["signal SIGTRAP", "exited normally]"]);
    debug(&[&at("break", "own trap"), "run trap", "continue"])
        .assert_prints(&["Breakpoint 1, ", "exited normally]"]);
}

#[test]
fn the_process_and_its_files_are_described() {
    debug(&["break walk", "run walk", "info proc all", "info files", "kill inferiors 1"])
        .assert_prints(&[
            "host walk'\ncwd = '/",
            "r-xp   /",
            "TracerPid:",
            "Entry point: 0x5",
            " is .text\n",
            " is .text in /",
            "killed]",
        ]);
}

#[test]
fn the_program_gets_its_environment_and_directory() {
    debug(&["set environment GREETING = good day", "set cwd /usr", "set args environment", "run"])
        .assert_prints(&["good day /usr\n", "exited normally]"]);
}

fn lingering() -> Child {
    let mut command = Command::new(build().compile());
    let mut child = command.arg("linger").stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

#[test]
fn a_debugger_that_is_terminated_takes_its_breakpoints_out() {
    let mut child = lingering();
    let attach = format!("attach {}", child.id());
    let wait = ["break usleep", "continue &", "shell kill $PPID", "echo not reached"];
    assert!(!debug(&[&[&*attach][..], &wait].concat()).stdout.contains("not reached"));
    debug(&[&attach, "break usleep", "continue", "set var released = 7"]);
    assert_eq!(child.wait().unwrap().code(), Some(7));
}

#[test]
fn a_process_survives_attach_and_detach() {
    let (program, mut child) = (build().compile(), lingering());
    let attach = format!("attach {}", child.id());
    wavedbg()
        .batch(
            &program,
            &[
                &attach,
                "backtrace",
                "print factorial(4)",
                "break walk",
                "set var released = 42",
                "detach",
            ],
        )
        .assert_prints(&["linger ()", "$1 = 24", "detached]"]);
    assert_eq!(child.wait().unwrap().code(), Some(42));
}
