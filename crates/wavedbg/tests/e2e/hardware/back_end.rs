//! The hardware back end, through AMD's library, on the stand-in for the kernel driver.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use device::{Config, Library};
use isa::Chip;
use standin::StandIn;
use testkit::{Build, Compiler, Wavedbg, line_of, repository};

use super::{SOURCE, program, wavedbg_with_library};

const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libhsa-runtime64.so.1"));

/// Gives `work` the environment of a machine that has this GPU.
fn on_machine<T>(chip: &str, work: impl FnOnce(&[(OsString, OsString)]) -> T) -> T {
    let config = Config {
        chip: Chip::from_name(chip),
        library: Library(&[("runtime", RUNTIME)]),
        ..Config::default()
    };
    let ((done, finisher), (sender, environment)) =
        (std::io::pipe().unwrap(), std::sync::mpsc::channel());
    let server = std::thread::spawn(move || {
        let machine = StandIn::new(&config)?;
        sender.send(machine.environment())?;
        machine.serve(done)
    });
    let result = environment.recv().map(|environment| work(&environment));
    drop(finisher);
    server.join().unwrap().unwrap();
    result.unwrap()
}

fn debugger(environment: &[(OsString, OsString)]) -> Wavedbg {
    environment
        .iter()
        .fold(wavedbg_with_library(), |it, (name, value)| it.env(name.to_str().unwrap(), value))
}

#[test]
fn the_self_test_passes() {
    let compiler = repository("tools/toolchain/hipcc-clang22");
    let report =
        on_machine("gfx90a", |it| debugger(it).env("HIPCC", compiler).arg("self-test").finish());
    report.assert_prints(&["gfx90a, through ROCdbgapi 0.", "11 of 11 trials passed.\n"]);
    assert_eq!(report.status, 0);
}

#[test]
fn every_wave_hits_a_breakpoint_once_and_steps_off_its_end() {
    for (chip, waves) in [("gfx942", 8), ("gfx1100", 12), ("gfx1201", 12)] {
        let (each, last) = (line_of(SOURCE, "// store"), line_of(SOURCE, "// one lane"));
        let (each, last) = (format!("break {each}"), format!("tbreak {last}"));
        let commands = [
            &each,
            "ignore 1 100",
            &last,
            "run",
            "set scheduler-locking on",
            "next",
            "next",
            "next",
        ];
        let rest = ["set scheduler-locking off", "thread 1", "continue", "info breakpoints"];
        let session = on_machine(chip, |it| {
            debugger(it).batch(&program(chip), &[&commands[..], &rest].concat())
        });
        session.assert_prints(&[
            &format!("[Using the physical {chip};"),
            "Command aborted, thread exited.",
            "last = 6000",
            &format!("already hit {waves} times"),
        ]);
    }
}

#[test]
fn what_needs_the_simulator_says_how_to_get_it() {
    let commands =
        ["break scaled", "run", "reverse-step", "save dispatch late", "catch nan", "continue"];
    let session = on_machine("gfx90a", |it| debugger(it).batch(&program("gfx90a"), &commands));
    assert_eq!(session.stderr.matches("\"--device sim\"").count(), 2, "{}", session.stderr);
    assert!(session.stderr.contains("Stop it there with \"catch dispatch\""), "{}", session.stderr);
}

#[test]
fn an_arithmetic_exception_stops_a_wave_and_detaching_hands_it_to_the_runtime() {
    let source = r#"
        #include <hip/hip_runtime.h>
        __global__ void invert_zero(float *out, float zero) { *out = __builtin_amdgcn_rcpf(zero); }
        int main() { float *out; hipMalloc(&out, 4); invert_zero<<<1, 1>>>(out, 0); return hipDeviceSynchronize(); }"#;
    let program =
        Build::from_text(Compiler::HipClang22, "invert.hip", source).arch("gfx90a").compile();
    let commands = [
        "tbreak invert_zero",
        "run",
        "rwatch -l *out",
        "stepi",
        "delete",
        "set var $mode = $mode | 1 << 14",
        "continue",
        "detach",
    ];
    let session = on_machine("gfx90a", |it| debugger(it).batch(&program, &commands));
    session.assert_prints(&[
        "received signal SIGFPE",
        "precise ALU exception reporting is not enabled",
    ]);
    for message in ["This watchpoint sees only the host.", "GPU fault: arithmetic exception"] {
        assert!(session.stderr.contains(message), "{}", session.stderr);
    }
}

#[test]
fn without_the_library_the_simulator_is_the_default() {
    let commands = ["show device", "set device hardware", "run"];
    let session = on_machine("gfx90a", |it| {
        debugger(it)
            .env(dbgapi::LIBRARY_VARIABLE, "/absent.so")
            .batch(&program("gfx90a"), &commands)
    });
    session.assert_prints(&["Programs run on the simulated GPU.\n"]);
    assert!(
        session.stderr.contains("cannot load AMD's debugger library: /absent.so"),
        "{}",
        session.stderr
    );

    let source = "void amd_dbgapi_get_version(int *a, int *b, int *c) { *a = 0, *b = 70, *c = 1; }";
    let old = Build::from_text(Compiler::Gcc, "old.c", source).flags(&["-shared"]).compile();
    let asked = ["-nx", "-batch", "-ex", "show amdgpu version"];
    crate::wavedbg()
        .env(dbgapi::LIBRARY_VARIABLE, old)
        .args(&asked)
        .finish()
        .assert_prints(&["it is version 0.70"]);
}

#[test]
fn the_gpu_is_followed_through_an_exec() {
    let run = format!("run {}", program("gfx90a").display());
    let commands = ["set breakpoint pending on", "tbreak scaled", &run, "continue"];
    let session = on_machine("gfx90a", |it| debugger(it).batch("/usr/bin/env".as_ref(), &commands));
    session.assert_prints(&[
        "is executing new program",
        "hit Temporary breakpoint 1, with lanes",
        "last = 6000",
    ]);
}

#[test]
fn attaching_finds_the_waves_that_run_already() {
    let source = r#"
        #include <hip/hip_runtime.h>
        __device__ volatile int go;
        __global__ void spin(volatile int *started) { *started = 1; __threadfence_system(); while (!go) {} }
        int main() {
          volatile int *started;
          hipHostMalloc((void **)&started, 4);
          spin<<<1, 1>>>(started);
          while (!*started) hipStreamQuery(0);
          puts("spinning"), fflush(stdout);
          return hipDeviceSynchronize();
        }"#;
    let program =
        Build::from_text(Compiler::HipClang22, "spin.hip", source).arch("gfx90a").compile();
    on_machine("gfx90a", |environment| {
        let mut spinner = Command::new(&program);
        let mut spinner =
            spinner.envs(environment.to_vec()).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(spinner.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let attach = format!("attach {}", spinner.id());
        let commands = [
            &attach,
            "info threads",
            "tbreak 4",
            "thread apply all -q -s set var go = 1 + 0 * $exec",
            "detach",
        ];
        debugger(environment).batch(&program, &commands).assert_prints(&[
            "AMDGPU Wave",
            "spin (started=",
            "detached",
        ]);
        assert!(spinner.wait().unwrap().success());
    });
}
