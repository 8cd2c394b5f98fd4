//! `set check on`.

use super::{at, scenes};

#[test]
fn a_finding_stops_with_the_guilty_lane_selected() {
    let commands = ["set check on", "run ranks", "print $_lane", "print out[5]", "continue"];
    let finished = crate::wavedbg().env("OMPI_COMM_WORLD_RANK", "1").batch(&scenes(), &commands);
    let pieces = [
        "just past the end of `out`",
        "[128,0,0]",
        &at("fill"),
        "$1 = 0",
        "$2 = 5",
        "exited normally",
    ];
    finished.assert_prints(&pieces);
}

#[test]
fn checking_can_begin_and_end_in_the_middle_of_a_run() {
    let start =
        ["tbreak fill", "run overrun", "set check on", "continue", "print $_lane", "set check off"];
    let finished =
        crate::wavedbg().batch(&scenes(), &[&start[..], &["show check", "continue"]].concat());
    finished.assert_prints(&["[out-of-bounds]", "$1 = 0", "is off", "exited normally"]);
}

#[test]
fn a_hang_stops_on_the_spinning_wave() {
    let finished = crate::wavedbg().batch(&scenes(), &["set check on", "run hang", "backtrace"]);
    finished.assert_prints(&["[hang]", "#0 ", &at("spin")]);
}
