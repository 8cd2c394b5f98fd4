//! Tables of the GPU's entities, and moving between waves and lanes.

use testkit::Build;

use crate::wavedbg;

#[test]
fn waves_and_lanes_are_listed_selected_and_visited() {
    let program = Build::hip("tests/programs/cli/lanes.hip").compile();
    let run = wavedbg().batch(
        &program,
        &[
            "info dispatches",
            "break twice if value == 137",
            "run",
            "info agents",
            "info queues",
            "info dispatches -full",
            "dispatch find odd",
            "queue find nothing",
            "info threads",
            "info lanes",
            "info lanes -all 6",
            "lane apply all -active -q print value",
            "lane apply 4 99 print $_lane",
            "lane 2",
            "lane 64",
            "lane 5",
            "backtrace",
            r"thread find \(1,0,0\)\[69,",
            "thread apply all -q -s print $_dispatch_pos",
            "set amdgpu precise-memory on",
            "show amdgpu precise-memory",
        ],
    );
    run.assert_prints(&[
        "No dispatches are currently active.\n",
        "Breakpoint 1 (twice) pending.\n",
        "with lane 3, twice (value=137)",
        "* 1  A     AMDGPU Agent (GPUID ",
        "gfx90a",
        "AMDGPU Queue 1:",
        "[140,1,1] [70,1,1] ",
        "Shared(0), Private(",
        "double_odd(int*)\n",
        "has Kernel Function 'double_odd(int*)'\n",
        "No queues match 'nothing'\n",
        "(1,0,0)/1 \"double_odd\" twice (value=137) at lanes.hip:4\n",
        "  2    I     AMDGPU Lane ",
        "/2 (1,0,0)[66,0,0] (inactive)\n* 3    A     AMDGPU Lane ",
        "[69,0,0] twice (value=139) at lanes.hip:4\n  Id ",
        "  6    U ",
        "(unused)\n$1 = 135\n$2 = 137\n$3 = 139\n\nLane 4 (AMDGPU Lane ",
        "$4 = 4\n[Switching to thread ",
        ", lane 5 (AMDGPU Lane ",
        "#0  twice (value=139) at lanes.hip:4\n#1 ",
        " in double_odd (out=",
        ", lane 5 has target id 'AMDGPU Lane ",
        "= \"(1,0,0)/1\"",
        "AMDGPU precise memory access reporting is on (currently enabled).\n",
    ]);
    for complaint in [
        "warning: Lane 99 does not",
        "warning: Current lane is inactive.",
        "\nLane 64 does not exist",
    ] {
        assert!(run.stderr.contains(complaint), "{run:?}");
    }
}
