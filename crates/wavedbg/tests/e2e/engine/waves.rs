//! Run control of waves.

use testkit::{Build, Compiler, Finished};

use crate::wavedbg;

const SOURCE: &str = "tests/programs/engine/kernels.hip";

pub(super) fn debug(commands: &[&str]) -> Finished {
    wavedbg().batch(&Build::hip(SOURCE).compile(), commands)
}

pub(super) fn at(prefix: &str, marker: &str) -> String {
    super::at(prefix, SOURCE, marker)
}

#[test]
fn a_kernel_breakpoint_is_known_before_the_run_and_waves_arrive_together() {
    let session = debug(&[
        "break branches",
        "run branches 2",
        "info threads",
        "continue",
        "delete",
        "continue",
    ]);
    session.assert_prints(&[
        "Breakpoint 1 (branches) pending.",
        "(0,0,0)[0,0,0])]\n\nThread ",
        "\"branches\" hit Breakpoint 1, with lanes [0-63], branches (out=0x",
        "hit Breakpoint 1, with lanes [0-63]",
        "results 0 3",
    ]);
    let at_breakpoint =
        |line: &&str| line.contains("AMDGPU Wave") && line.contains(" branches (out=");
    assert_eq!(session.stdout.lines().filter(at_breakpoint).count(), 4, "{}", session.stdout);
}

#[test]
fn conditions_pick_lanes_and_counts_move_once_a_wave() {
    debug(&[
        &(at("break", "odd") + " if item > 120 && threadIdx.x != 123"),
        &at("break", "store"),
        "ignore 2 10",
        "run branches",
        "print item",
        "continue",
        "info breakpoints",
    ])
    .assert_prints(&[
        "with lanes [57 61 63], ",
        "$1 = 121",
        "results 0 3",
        "hit 1 time\n",
        "hit 2 times",
    ]);
}

#[test]
fn steps_follow_the_current_lane() {
    let setup = [&at("tbreak", "parity"), "run branches", "set scheduler-locking on"];
    let odd = debug(
        &[&setup[..], &["lane 5", "step", "step", "backtrace", "finish", "next", "step", "finish"]]
            .concat(),
    );
    odd.assert_prints(&[
        "// odd",
        "scaled (value=5, factor=3)",
        "#1  0x",
        "Value returned is $1 = 15",
        "// joined",
        "Value returned is $2 = {a = 15, b = -15, c = 7.5}",
    ]);
    assert!(!odd.stdout.contains("// even"), "{}", odd.stdout);
    let even = debug(&[&setup[..], &["lane 4", "step", "step", "print result"]].concat());
    even.assert_prints(&["// even", "// joined", "$1 = -4"]);
    assert!(!even.stdout.contains("// odd") && !even.stdout.contains("scaled"), "{}", even.stdout);
}

#[test]
fn the_lanes_that_called_a_function_can_be_made_to_return() {
    debug(&["tbreak scaled", "run branches", "return -77", "backtrace", "continue"])
        .assert_prints(&["#0  0x", " in branches (", "results 0 -77"]);
}

#[test]
fn in_non_stop_mode_a_wave_stops_alone() {
    debug(&[
        "set non-stop on",
        &(at("break", "parity") + " if item == 130"),
        "run branches 2",
        "thread apply all -q -s print item",
        "info threads 1",
        "continue -a",
    ])
    .assert_prints(&["with lane 2, ", "$1 = 130", "(running)", "results 0 3"]);
}

#[test]
fn a_locked_wave_at_a_barrier_gives_the_prompt_back() {
    debug(&[
        &at("tbreak", "parity"),
        "run branches",
        "set scheduler-locking on",
        &at("advance", "barrier"),
        "next",
        "set scheduler-locking off",
        &at("advance", "store"),
        "continue",
    ])
    .assert_prints(&["// barrier", "No unwaited-for children left.", "results 0 3"]);
}

#[test]
fn a_step_off_the_end_reports_the_waves_exit() {
    debug(&["tbreak ratios", "run ratios", "next 5", "thread", "continue"]).assert_prints(&[
        "(0,0,0)/0 exited]\nCommand aborted, thread exited.",
        "(exited)]",
        "exited normally]",
    ]);
}

#[test]
fn watchpoints_see_every_space_and_name_the_lanes() {
    debug(&[
        &at("tbreak", "parity"),
        "run branches",
        "lane 3",
        "watch result",
        "continue",
        "delete",
        "watch total",
        "continue",
    ])
    .assert_prints(&[
        "Old value = 0\nNew value = 9",
        "The access was made by lane 3.",
        "Old value = 0\nNew value = -70",
        "The access was made by lane 6.",
    ]);
}

#[test]
fn no_lane_is_blamed_when_a_watched_variable_is_optimised_away() {
    let source = "tests/programs/engine/fade.hip";
    let commands = [&super::at("tbreak", source, "last use"), "run", "watch early", "continue"];
    let session = wavedbg().batch(&Build::hip(source).flags(&["-O2"]).compile(), &commands);
    session.assert_prints(&["New value = <optimized out>", "int late"]);
    assert!(!session.stdout.contains("The access was made"), "{}", session.stdout);
}

#[test]
fn reads_of_lds_and_registers_are_watched() {
    debug(&[
        &at("tbreak", "parity"),
        "run branches",
        "rwatch shared[70]",
        "continue",
        "delete",
        "rwatch $exec",
        "continue",
    ])
    .assert_prints(&[
        "Value = -70\n",
        "// store",
        "by lane 6.",
        "$exec\n\nValue = 18446744073709551615",
    ]);
}

#[test]
fn a_watchpoint_on_global_memory_outlives_the_wave_that_named_it() {
    debug(&[&at("tbreak", "parity"), "run branches 400", "watch out[50001]", "continue"])
        .assert_prints(&["(390,0,0)[81,0,0])]", "-location out[50001]", "New value = 150003"]);
}

#[test]
fn a_device_variable_can_be_watched_before_its_code_is_loaded() {
    debug(&["watch total", "run branches", "run"]).assert_prints(&["New value = -70"; 2]);
}

#[test]
fn a_copy_by_the_runtime_triggers_a_watchpoint() {
    debug(&[&at("tbreak", "upload"), "run branches", "watch -l out[1]", "continue", "continue"])
        .assert_prints(&["New value = 12", "Old value = 12\nNew value = 3", "by lane 1."]);
}

#[test]
fn a_fault_names_its_lanes_and_the_nearest_allocation() {
    debug(&["run stray", "print $_lane"]).assert_prints(&[
        "\"stray\" received signal SIGSEGV, Segmentation fault.",
        "Invalid 4-byte write by lanes [60-63], the first at 0x",
        "bytes past the end of a 512-byte allocation",
        "// wild store",
        "$1 = 60",
    ]);
}

#[test]
fn memory_that_the_gpu_has_not_mapped_cannot_be_read_or_written() {
    let wild = ["print out[100000]", "print out[100000] = 5", "print out[1]"];
    let setup = [&at("tbreak", "upload"), "tbreak branches", "run branches", "next"];
    let session = debug(&[&setup[..], &wild, &["continue"], &wild].concat());
    session.assert_prints(&["$1 = 12", "$2 = 12"]);
    assert_eq!(
        session.stderr.matches("Cannot access memory at address 0x").count(),
        4,
        "{session:?}"
    );
}

#[test]
fn dispatches_and_nans_are_caught() {
    debug(&["catch dispatch rat", "catch nan", "run ratios", "continue", "print distance"])
        .assert_prints(&[
            "Catchpoint 1 (dispatch of ratios(float*)), with lanes [0-63], ",
            "Catchpoint 2 (NaN made), with lane 5, ",
            "// zero by zero",
            "$1 = 0",
        ]);
}

#[test]
fn a_work_item_is_found_or_waited_for() {
    let session = debug(&[
        &at("break", "has item"),
        "run branches 400",
        "work-item (1,0,0)[70,0,0]",
        "print item",
        "work-item 50000",
        "print blockIdx.x * blockDim.x + threadIdx.x",
        "work-item 3",
        "work-item 51200",
    ]);
    session.assert_prints(&["$1 = 198", "(390,0,0)[80,0,0])]", "$2 = 50000"]);
    assert!(session.stderr.contains("already finished"), "{session:?}");
    assert!(session.stderr.contains("No such work-item"), "{session:?}");
}

#[test]
fn until_leaves_a_loop_and_a_bool_is_no_constant() {
    let source = r#"#include <hip/hip_runtime.h>
        __global__ void fill(int *cells, int count) {
          for (int i = 0; i < count; ++i) {
            cells[i] = i;
          }
          int is_odd = !(count & 2);
          do {
            --count;
          } while (count > 0);
          cells[0] = is_odd;
        }
        int main() { int *cells; hipMalloc(&cells, 64); fill<<<1, 1>>>(cells, 5); hipDeviceSynchronize(); }"#;
    let program =
        Build::from_text(Compiler::HipClang22, "loops.hip", source).arch("gfx1100").compile();
    let commands = [
        "tbreak 4",
        "run",
        "next",
        "next",
        "until",
        "tbreak 9",
        "continue",
        "until",
        "origin is_odd",
    ];
    let session = wavedbg().batch(&program, &commands);
    session.assert_prints(&["++i) {\n6\t", "> 0);\n10\t", "a condition there chose it."]);
}
