//! Steps, breakpoints and watchpoints, backwards.

use testkit::{Build, Compiler};

use super::{SOURCE, at, break_at, debug, markers, program};
use crate::wavedbg;

const AT_START: &str = "No more reverse-execution history.";

/// The places that a lane stops at on its way forward, and then on its way back.
fn there_and_back(
    program: &std::path::Path,
    lane: &str,
    step: &str,
    count: usize,
) -> [Vec<String>; 2] {
    let (first, back) = (format!("tbreak {}", at("first")), format!("reverse-{step}"));
    let mut commands = vec![&first, "run lines", "set scheduler-locking on", lane];
    for command in [step, &back] {
        commands.extend((0..count).flat_map(|_| ["print/x $pc", command]));
    }
    commands.push("print/x $pc");
    let session = wavedbg().batch(program, &commands);
    assert_eq!(session.stderr, "", "{}", session.stdout);
    let places = session.stdout.lines().filter(|line| line.starts_with('$'));
    let places: Vec<String> =
        places.filter_map(|it| Some(it.split_once(" = ")?.1.into())).collect();
    let mut ways = [places[..=count].to_vec(), places[count..].iter().rev().cloned().collect()];
    // Entering an inlined call takes a step but no instruction.
    ways.iter_mut().for_each(Vec::dedup);
    ways
}

#[test]
fn each_step_back_undoes_a_step() {
    let amd = Build::new(Compiler::HipAmd7, SOURCE).arch("gfx1100").compile();
    for program in [program("-O0"), amd] {
        for (lane, step, count) in [
            ("lane 1", "next", 14),
            ("lane 2", "next", 14),
            ("lane 1", "step", 22),
            ("lane 3", "stepi", 150),
            ("lane 2", "nexti", 150),
        ] {
            let [there, back] = there_and_back(&program, lane, step, count);
            assert!(there.len() > count / 2, "{there:?}");
            assert_eq!(there, back, "{step} in {lane} of {program:?}");
        }
    }
}

#[test]
fn steps_back_follow_the_lane_into_and_out_of_calls() {
    let session = debug(
        "-O0",
        &[
            &break_at("store"),
            "run lines",
            "delete",
            "lane 1",
            "reverse-step",
            "print doubled",
            "reverse-finish",
            "reverse-next",
            "reverse-next",
            "lane 2",
            "next",
            "next",
            "set exec-direction reverse",
            "next 4",
            "print i",
            "print total",
            "finish",
            "until",
        ],
    );
    let expected =
        ["store", "store", "return", "odd", "odd", "choose", "choose", "even", "store", "add"];
    assert_eq!(markers(&session.stdout), expected, "{session:#?}");
    session.assert_prints(&["twice (number=6)", "$1 = 12", " in lines (", "$2 = 2", "$3 = 5"]);
    assert_eq!(
        session.stderr,
        "\"finish\" not meaningful in the outermost frame.\nThis command cannot run backwards.\n"
    );
}

#[test]
fn breakpoints_conditions_and_counts_work_backwards() {
    let session = debug(
        "-O0",
        &[
            &format!("t{} if item == 383", break_at("last")),
            "run lines 3",
            &format!("{} if item == 70 && i < 2", break_at("add")),
            "reverse-continue",
            "print total",
            "reverse-continue",
            "print total",
            "reverse-continue",
            "print out",
            "info breakpoints",
            "continue",
            "print i",
            "delete",
            "continue",
        ],
    );
    let hit = "hit Breakpoint 2, with lane 6, ";
    session.assert_prints(&[
        "(2,0,0)[127,0,0]",
        "(0,0,0)[70,0,0]",
        hit,
        "$1 = 70\n",
        hit,
        "$2 = 0\n",
        AT_START,
        "(0,0,0)[0,0,0]",
        "hit 2 times",
        hit,
        "$4 = 0\n",
        "results 0 15\n",
        "exited normally",
    ]);
}

#[test]
fn a_wave_that_has_ended_comes_back_with_its_number() {
    let session = debug(
        "-O0",
        &[
            &break_at("store"),
            "run lines",
            "set $first = $_thread",
            "delete",
            &format!("t{} if item == 64", break_at("last")),
            "continue",
            "thread apply $first print 0",
            &format!("{} if item == 1", break_at("last")),
            "reverse-continue",
            "print $_thread == $first",
            "print out[1]",
            "print out[65]",
        ],
    );
    session.assert_prints(&["with lane 1, ", "$1 = true", "$2 = 12", "$3 = 0"]);
}

#[test]
fn watchpoints_stop_before_the_write_with_the_values_swapped() {
    let session = debug(
        "-O0",
        &[
            &format!("t{} if item == 255", break_at("last")),
            "run lines 2",
            "watch -l out[256] if numbers[256] < 100",
            "reverse-continue",
            "delete",
            "lane 3",
            "up-silently",
            "watch total",
            "reverse-continue",
            "continue",
        ],
    );
    session.assert_prints(&[
        "Old value = 128\nNew value = 64\n",
        "atomicAdd",
        "Old value = 408\nNew value = 204\n",
        "// odd",
        "Old value = 204\nNew value = 408\n",
    ]);
}

#[test]
fn a_register_is_watched_backwards() {
    let session = debug(
        "-O2",
        &[
            "break twice",
            "run lines",
            "delete",
            "stepi 2",
            "watch $v0[1]",
            "reverse-continue",
            "x/i $pc",
        ],
    );
    session.assert_prints(&["Old value = 12\nNew value = 6\n", "v_lshlrev_b32"]);
}

#[test]
fn a_change_to_the_past_discards_the_future() {
    let session = debug(
        "-O0",
        &[
            &format!("t{} if item == 64", break_at("last")),
            "run lines",
            "print numbers[1]",
            &format!("t{} if item == 1", break_at("odd")),
            "reverse-continue",
            "print numbers[1]",
            "call (int)getpid()",
            "set var total = 50",
            "info history",
            "continue",
        ],
    );
    session.assert_prints(&["$1 = 15", "$2 = 0", ", the present.", "results 0 103\n"]);
}

#[test]
fn the_host_stays_and_what_it_has_seen_cannot_be_changed() {
    let session = debug(
        "-O0",
        &[
            &format!("t{} if round == 2 && item == 64", break_at("fill")),
            "run busy 3",
            "record goto begin",
            "set var numbers[0] = 9",
            "print numbers[0]",
            "thread 1",
            "print (int)getpid()",
            "reverse-step",
            "set history-budget 0",
            "continue",
        ],
    );
    session.assert_prints(&["$1 = 0", "results ", "exited normally"]);
    assert_eq!(session.stdout.matches("round 1 of ").count(), 6, "{session:#?}");
    let refusals: Vec<_> = session.stderr.lines().collect();
    assert!(refusals[0].starts_with("Cannot change the past: "), "{refusals:?}");
    assert_eq!(
        refusals[1..],
        [
            "The host cannot run while the GPU is in the past.",
            "The host program cannot go back. Select a wave.",
            "Cannot turn history off while the GPU is in the past.",
        ]
    );
}

#[test]
fn history_says_how_far_it_reaches_or_why_there_is_none() {
    let late = format!("t{} if round == 1000 && item == 0", break_at("publish"));
    let session = debug(
        "-O0",
        &[
            "reverse-step",
            "set history-budget 12 parsecs",
            "set history-budget 0",
            &break_at("fill"),
            "run busy 1001",
            "reverse-step",
            "delete",
            "set history-budget 3M",
            "show history-budget",
            &late,
            "continue",
            "reverse-continue",
            &break_at("host"),
            "continue",
            "reverse-continue",
        ],
    );
    session.assert_prints(&[
        "History may take 3 MiB.",
        "does not reach the start of the dispatch. It reaches ",
        AT_START,
    ]);
    assert_eq!(
        session.stderr.lines().collect::<Vec<_>>(),
        [
            "The program is not being run.",
            "\"12 parsecs\" is not a size, such as 0, 65536, 512M or 2G.",
            "History is off: turn it on with \"set history-budget\".",
            "There is no history: it lasts only while a dispatch is unfinished.",
        ]
    );
}

#[test]
fn the_machine_interface_goes_back() {
    let commands = "-break-insert blur.hip:19\n-exec-continue\n-exec-next --reverse\n\
                    -exec-step --reverse\n-exec-continue --reverse\n";
    let session = wavedbg().args(&["demo", "-nx", "-q", "-i=mi"]).input(commands).finish();
    let step = "*stopped,reason=\"end-stepping-range\"";
    session.assert_prints(&[
        step,
        "line=\"18\"",
        step,
        "line=\"17\"",
        "*stopped,reason=\"no-history\"",
    ]);
}

#[test]
fn a_fault_is_met_again_on_the_way_forward() {
    let session = debug(
        "-O0",
        &["run stray", "origin ticket", "reverse-continue", "continue", "print ticket"],
    );
    let thread = session.stdout.lines().find(|line| line.ends_with("Segmentation fault.")).unwrap();
    session.assert_prints(&[
        thread,
        "ticket = 300\n#0  300 ",
        "no one operand",
        AT_START,
        thread,
        "$1 = 300",
    ]);
    assert!(!session.stdout.contains("#1 "), "{}", session.stdout);
}

#[test]
fn a_nan_is_caught_backwards() {
    let stop = format!("t{}", break_at("done"));
    let commands = [&stop, "run nans", "catch nan", "reverse-continue", "x/i $pc", "origin $v0"];
    let session = debug("-O0", &commands);
    session.assert_prints(&[
        "(NaN made), with lane 6, ",
        "// divide",
        "v_div_fixup_f32",
        "$v0 = ",
        "(0,0,0)[70,0,0]",
    ]);
}
