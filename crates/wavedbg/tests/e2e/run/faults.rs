//! What `run` says when things go wrong.

use std::path::Path;

use testkit::{Build, Compiler, line_of, repository};

use super::{FAULTS, assert_says, faults, newer_faults, run};
use crate::wavedbg;

fn place(marker: &str) -> String {
    format!("faults.hip:{}\n", line_of(FAULTS, marker))
}

#[test]
fn a_bad_access_is_explained() {
    let finished = run(&[], &faults(), &["overrun"]);
    let pieces = [
        "wavedbg: GPU fault: write of 4 bytes to unmapped address 0x",
        ", 8,192 bytes past the end of a 256-byte allocation\n",
        "overrun(int*, int)\n",
        "6-63 of wave 1 in work-group (0,0,0); lane 6 is work-item [70,0,0]\n",
        "_store_dword",
        "#0 store at ",
        &place("// the store"),
        "data[index] = 1;",
        "#1 overrun at ",
        &place("// the call"),
    ];
    assert_says(&finished, 66, &pieces);
    assert_eq!(finished.stdout, "before\n", "what the program had buffered is not lost");
    let freed = "at the start of a 256-byte allocation that has been freed";
    assert_says(&run(&[], &newer_faults(), &["freed"]), 66, &[freed]);
    assert_says(&run(&[], &faults(), &["null"]), 66, &["address 0x0: a null pointer"]);
}

#[test]
fn a_failed_assertion_is_a_fault() {
    let pieces = [
        "`count > threadIdx.x' failed",
        "GPU fault: abort",
        "1 of wave 0",
        &place("// the assertion"),
    ];
    assert_says(&run(&[], &newer_faults(), &["assert"]), 66, &pieces);
}

#[test]
fn a_fault_that_the_debugger_passes_on_aborts_the_program() {
    for (what, signal, why) in
        [("null", "SIGSEGV", "null pointer"), ("assert", "SIGABRT", "0x1016")]
    {
        let finished = wavedbg().batch(&faults(), &[&format!("run {what}"), "continue"]);
        finished.assert_prints(&[&format!("received signal {signal}"), "received signal SIGABRT"]);
        assert!(finished.stderr.contains(why), "{finished:#?}");
    }
}

#[test]
fn a_deadlock_is_proved_only_when_the_host_waits_too() {
    let pieces = ["deadlock", "spin", &format!("faults.hip:{}", line_of(FAULTS, "// the spin"))];
    assert_says(&run(&[], &faults(), &["deadlock"]), 66, &pieces);
    assert_says(&run(&[], &newer_faults(), &["stream-deadlock"]), 66, &pieces);
    assert_eq!(run(&[], &faults(), &["slow-host"]).stdout, "before\nreleased\nafter\n");
    let idle = run(&["--timeout", "0.1"], Path::new("sleep"), &["100"]);
    assert_says(&idle, 66, &["still running after 0.1 seconds", "no wave"]);
}

#[test]
fn what_cannot_run_is_refused_in_one_line() {
    let lacking = ["wavedbg: the simulator cannot execute `image_get_resinfo", "sample(float*)"];
    assert_says(&run(&[], &faults(), &["unsupported"]), 125, &lacking);

    let source = "#include <hip/hip_runtime.h>\n__global__ void k() {} int main() {}";
    let old = Build::from_text(Compiler::Hipcc, "old.hip", source).arch("gfx803").compile();
    let cut = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&cut, &std::fs::read(faults()).unwrap()[..3000]).unwrap();
    let source = "int hipInit(unsigned); int main(void) { return hipInit(0); }";
    let opener = Build::from_text(Compiler::Gcc, "open.c", source).flags(&["-lamdhip64"]).compile();
    let refusals: [(&[&str], &Path, &str); 9] = [
        (&["--arch", "gfx1100"], &opener, "this HIP does not know gfx1100"),
        (&[], cut.path(), "it is cut off"),
        (&[], &old, "it has code only for gfx803; wavedbg simulates gfx900"),
        (&["--arch", "gfx942"], &faults(), "it has no code for gfx942, only for gfx90a"),
        (&[], &repository(FAULTS), "it is not a program or a launch file"),
        (&[], &repository("tests"), "it is not a program or a launch file"),
        (&[], Path::new("no-such-program"), "no-such-program: No such file"),
        (&["--cus", "0"], &old, "--cus takes a number from 1 to 1024"),
        (&["--arch=gfx1"], &old, "unknown chip \"gfx1\""),
    ];
    for (options, program, message) in refusals {
        let finished = run(options, program, &[]);
        assert_says(&finished, 125, &["wavedbg: ", message]);
        assert_eq!(finished.stderr.lines().count(), 1, "{finished:#?}");
    }
}

#[test]
fn a_temporary_folder_that_hip_cannot_use_is_named() {
    let command = wavedbg().env("TMPDIR", "/no/such/folder").arg("run").arg(faults()).arg("status");
    let finished = command.finish();
    assert!(finished.stderr.contains("/no/such/folder is not writable"), "{finished:#?}");
}

/// The kernel has changed its own input by the time that it faults, and it reads a variable, pinned
/// and registered memory, prints, and races with its other waves.
#[test]
fn a_capture_reproduces_the_fault_without_the_program() {
    let folder = tempfile::tempdir().unwrap();
    let capture = folder.path().join("crash");
    let options = ["--seed", "5", "--cus", "2", "--save-on-fault", capture.to_str().unwrap()];
    let original = run(&options, &faults(), &["chase"]);
    assert_says(&original, 66, &["allocation that has been freed", "saved the dispatch"]);

    let replayed = run(&[], &capture, &[]);
    assert_eq!(replayed.status, 66);
    assert!(original.stderr.starts_with(&replayed.stderr), "{original:#?}{replayed:#?}");
    assert_eq!(original.stdout, format!("before\n{}", replayed.stdout));
    assert!(replayed.stdout.contains("sum 321"), "{replayed:#?}");

    assert_says(&run(&options, &faults(), &["chase"]), 125, &["it exists already"]);
    let text = std::fs::read_to_string(capture.join("launch.toml")).unwrap();
    std::fs::write(capture.join("launch.toml"), text.replace("address = 1", "address = 2"))
        .unwrap();
    assert_eq!(run(&[], &capture.join("launch.toml"), &[]).status, 125);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_kernel_that_outlives_its_programs_memory_is_at_no_fault() {
    let source = r#"
        #include <hip/hip_runtime.h>
        #include <csignal>
        #include <vector>
        alignas(4096) volatile int cells[1024];
        __global__ void count(volatile int *cell) { for (;;) *cell = *cell + 1; }
        int main() {
          std::vector<char> slow_to_free(1 << 28, 1);
          int *cell;
          hipHostRegister((void *)cells, sizeof cells, hipHostRegisterMapped);
          hipHostGetDevicePointer((void **)&cell, (void *)cells, 0);
          count<<<1, 1>>>(cell);
          while (cells[0] < 100) {}
          raise(SIGKILL);
        }"#;
    let program = Build::from_text(Compiler::Hipcc, "killed.hip", source).arch("gfx90a").compile();
    let finished = run(&[], &program, &[]);
    assert!(finished.status == 137 && !finished.stderr.contains("fault"), "{finished:?}");
}
