//! Calls, watchpoints and origins of values that C++ wraps.

use testkit::{Build, Finished, line_of};

const SOURCE: &str = "tests/programs/history/wrapped.hip";

/// Stops work-item 5, or the host, on the marked line first.
fn debug(marker: &str, commands: &[&str]) -> Finished {
    let line = line_of(SOURCE, &format!("// {marker}"));
    let condition = if marker == "grow" { "" } else { "if item == 5" };
    let stop = format!("tbreak wrapped.hip:{line} {condition}");
    let program = Build::hip(SOURCE).flags(&["-O0"]).compile();
    crate::wavedbg().batch(&program, &[&[&stop, "run"], commands].concat())
}

#[test]
fn a_union_is_passed_as_one_of_its_members() {
    let commands = ["print corner(1)", "print sum(point, 100)", "print mixed().letters[11]"];
    debug("store", &commands).assert_prints(&["{x = 1, y = 2, z = 3}", "= 118\n", "'z'"]);
}

#[test]
fn the_host_is_not_called_with_a_lanes_private_memory() {
    let session = debug("store", &["print span.bytes()", "continue"]);
    assert!(session.stderr.contains("cannot reach LDS or private memory"), "{session:#?}");
    session.assert_prints(&["exited normally"]);
}

#[test]
fn what_a_reference_names_is_watched() {
    for watch in ["watch span[item]", "watch -l span[item]"] {
        debug("store", &[watch, "continue"]).assert_prints(&[
            "Hardware watchpoint",
            "Old value = 5.09",
            "New value = 2.54",
        ]);
    }
    debug("grow", &["watch -l amount", "continue"]).assert_prints(&[
        "Old value = 0.10",
        "New value = 1.10",
        "grow (",
    ]);
}

#[test]
fn chains_keep_the_meaning_of_their_values() {
    let commands = ["origin ratio", "origin zero", "origin small", "origin span[item]"];
    let session = debug("after", &commands);
    session.assert_prints(&[
        "by the division of 1 by 0.",
        "// zero\nIt starts there, as a constant.",
        "small = 115\n",
        "// narrow",
        "// halve",
        "computed from 5.09",
        "40 bytes into a 512-byte allocation",
    ]);
    let (_, chain) = session.stdout.split_once("span[item] = 2.54").unwrap();
    assert!(!chain.contains("computed from 0x") && !chain.contains("  0x"), "{chain}");
}
