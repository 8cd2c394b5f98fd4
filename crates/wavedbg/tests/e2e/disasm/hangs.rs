//! Telling a hang from a slow kernel, and saying where it is.

use std::path::{Path, PathBuf};

use regex::Regex;
use testkit::{Build, Finished, line_of};

use super::optimised_hangs;
use crate::wavedbg;

pub const SOURCE: &str = "tests/programs/waves/hangs.hip";
const DEADLOCK: &str =
    "wavedbg: GPU deadlock: no wave can move, and nothing is left to release one\n";

/// Without optimisation a loop is full of calls and spills, which the proof must see through.
fn programs() -> [PathBuf; 2] {
    [Build::hip(SOURCE).compile(), optimised_hangs()]
}

fn place(marker: &str) -> String {
    format!("hangs.hip:{}", line_of(SOURCE, &format!("// {marker}")))
}

fn run(options: &[&str], program: &Path, kernel: &str) -> Finished {
    wavedbg().arg("run").args(options).arg(program).arg(kernel).finish()
}

fn stuck_waves() -> String {
    let [waits, spins, clears] = ["waits", "spins", "clears"].map(place);
    format!(
        "Dispatch 1 of stuck(int) has 4 waves:
  3 waves wait at the barrier at {waits}
    __syncthreads(); // waits
    (0,0,0)/1-3
  1 wave spins at {spins} on `flag`, last written by wave (0,0,0)/3 at {clears}; it holds 0
    while (flag == 0) {{}} // spins
    (0,0,0)/0
"
    )
}

#[test]
fn a_run_with_a_time_limit_finds_one_wave_spinning_and_three_at_the_barrier() {
    for program in programs() {
        let hung = run(&["--timeout", "200"], &program, "stuck");
        assert_eq!((hung.status, hung.stderr), (66, DEADLOCK.to_owned() + &stuck_waves()));
    }
}

#[test]
fn the_debugger_finds_one_wave_spinning_and_three_at_the_barrier() {
    let commands = [
        "info waves",
        "break stuck",
        "run stuck",
        "info waves",
        "delete",
        &format!("break {}", place("spins")),
        "continue",
        "continue",
        "info waves",
        "echo <cut>",
        "vm-disasm stuck",
        "echo <cut>",
        "disassemble /w",
        "echo <cut>",
        "disassemble /sw",
    ];
    let debugged = wavedbg().batch(&optimised_hangs(), &commands);
    debugged.assert_prints(&[
        "No waves are currently active.\n",
        "has 4 waves:\n  4 waves are at hangs.hip:",
        &stuck_waves(),
    ]);
    let counted = Regex::new(r"(?m)^(...).*\t(\w+).*\t(\[.*\])$").unwrap();
    let listings: Vec<_> = debugged.stdout.split("<cut>").skip(1).collect();
    for (listing, mark) in listings.iter().zip([" * ", "=> ", "=> "]) {
        let counts: Vec<_> =
            counted.captures_iter(listing).map(|found| found.extract().1).collect();
        let expected = [
            [mark, "flat_load_b32", "[  1 waves ( 25 %)]"],
            ["   ", "s_barrier", "[  3 waves ( 75 %)]"],
        ];
        assert_eq!(counts, expected, "{debugged:#?}");
        assert!(listing.ends_with(".\n\t4 waves in this shader (out of 4 active waves)\n"));
    }
    assert!(listings[2].contains("while (flag == 0) {} // spins\n=> "), "{debugged:#?}");
}

#[test]
fn stuck_waves_rest_until_the_debugger_frees_them() {
    let commands = [
        &format!("break {}", place("spins")),
        "run stuck",
        "delete",
        "python import os, signal, threading",
        "python threading.Timer(2, os.kill, [gdb.selected_inferior().pid, signal.SIGINT]).start()",
        "continue",
        "info record",
        "info waves",
        "thread apply all -q -s set *(int *) local#0 = 1",
        "continue",
    ];
    let debugged = wavedbg().batch(&optimised_hangs(), &commands);
    debugged.assert_prints(&["SIGINT", &stuck_waves(), "finished\n"]);
    let history =
        Regex::new(r"reaches back (\d+) instructions").unwrap().captures(&debugged.stdout);
    assert!(history.unwrap()[1].parse::<u64>().unwrap() < 20_000_000, "{debugged:#?}");
}

#[test]
fn deadlocks_are_proved_without_a_time_limit() {
    let hangs = [
        ("unreleased", format!("2 waves spin at {} on `lock`; it holds 1\n", place("locks"))),
        ("rounds", format!("2 waves spin at {} on `*done`; it holds 0\n", place("goes round"))),
        ("crowded", "cannot start 968 of its 1000 work-groups: the GPU is full".into()),
        ("forgotten", "No wave can move until the host writes memory that they read.\n".into()),
    ];
    for program in programs() {
        for (kernel, expected) in &hangs {
            let hung = run(&["--cus", "1"], &program, kernel);
            assert!(
                hung.stderr.starts_with(DEADLOCK) && hung.stderr.contains(expected),
                "{hung:#?}"
            );
            assert_eq!(hung.stderr.contains("the host"), *kernel == "forgotten", "{hung:#?}");
            assert_eq!((hung.status, hung.stdout.as_str()), (66, ""));
        }
    }
}

#[test]
fn a_slow_kernel_is_not_called_hung() {
    for program in programs() {
        let slow = run(&["--timeout", "2"], &program, "slow");
        assert_eq!(slow.status, 66);
        assert!(
            slow.stderr.starts_with("wavedbg: timeout: still running after 2 seconds"),
            "{slow:#?}"
        );
        // On a busy machine, the time may be up before the kernel starts.
        let is_explained = slow.stderr.ends_with("so the GPU may only be slow.\n")
            || slow.stderr.ends_with("with no wave on the GPU\n");
        assert!(is_explained && !slow.stderr.contains("spin"), "{slow:#?}");
    }
}

#[test]
fn a_kernel_that_waits_for_the_host_is_not_called_hung() {
    for kernel in ["patient", "alarmed"] {
        let waited = run(&[], &optimised_hangs(), kernel);
        assert_eq!((waited.status, &*waited.stdout, &*waited.stderr), (0, "finished\n", ""));
    }
}
