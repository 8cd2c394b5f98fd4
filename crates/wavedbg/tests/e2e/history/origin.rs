//! Where values came from.

use super::{at, break_at, debug, markers};

#[test]
fn a_nan_leads_through_lds_to_a_division_in_another_wave() {
    for level in ["-O0", "-O2"] {
        let commands =
            [&break_at("done"), "run nans", "origin results[5]", "origin -go", "x/i $pc"];
        let session = debug(level, &commands);
        session.assert_prints(&[
            "results[5] = -nan(",
            &format!("{} in work-item (0,0,0)[5,0,0], stored to 0x", at("result")),
            &format!("{} in work-item (0,0,0)[5,0,0]\n", at("accumulate")),
            &format!("{} in work-item (0,0,0)[5,0,0], shuffled from lane 6\n", at("shuffle")),
            &format!("{} in work-item (0,0,0)[6,0,0], loaded from local#0x118\n", at("fetch")),
            &format!("{} in work-item (0,0,0)[70,0,0], stored to local#0x118\n", at("divide")),
            "It was made there, by the division of 0 by 0.\n",
            "lane 6 (AMDGPU Lane 1:1:1:2/6 (0,0,0)[70,0,0])]",
            "// divide",
            "v_div_fixup_f32",
        ]);
    }
}

#[test]
fn each_kind_of_source_ends_a_chain() {
    let session = debug(
        "-O0",
        &[
            &break_at("sourced"),
            "run sources",
            "lane 9",
            "origin given",
            "origin fixed",
            "origin unset",
            "origin old",
            "origin item",
            "origin spread",
            "origin results[0]",
            "origin results[1]",
            "set var old = 3",
            "origin old",
            "origin",
            "origin item + 1",
            "origin shared",
        ],
    );
    session.assert_prints(&[
        "given = 17\n",
        "It comes from the kernel argument bias.",
        &format!("#0  1234 at {}", at("constant")),
        "as a constant.",
        "uninitialised memory: nothing had written local#0x24.",
        "It is data from before this dispatch, at 0x",
        " <numbers+36>.",
        "It comes from the work-item's index",
        "spread = inf\n",
        "// overflow\nIt was made there, by the division of 1 by 0.",
        "(0,0,0)[77,0,0]",
        "// overflow\nIt was made there, by the division of 1 by 0.",
        "(0,0,0)[90,0,0]",
        "// overflow\nIt was made there, by the division of 1 by 0.",
        "old = 3\nThe host or the debugger wrote it",
    ]);
    assert_eq!(session.stderr.lines().count(), 3, "{session:#?}");
}

#[test]
fn the_demo_goes_back_to_its_bug() {
    let commands =
        ["break 19 if result != 1", "continue", "origin result", "origin -go", "print k"];
    let demo = crate::wavedbg().args(&["demo", "-nx", "-batch"]);
    let session = commands.iter().fold(demo, |demo, it| demo.args(&["-ex", it])).finish();
    session.assert_prints(&[
        "computed from 0 loaded from",
        "past the end of a 400-byte",
        "$1 = 100",
    ]);
}

#[test]
fn a_chain_through_a_loop_is_told_briefly() {
    let session = debug("-O0", &[&break_at("sourced"), "run sources", "origin ping"]);
    assert_eq!(markers(&session.stdout), ["sourced", "ping", "pong", "ping", "pong"]);
    session.assert_prints(&["... 196 more steps on these lines\n", "int ping = item", "index"]);
}
