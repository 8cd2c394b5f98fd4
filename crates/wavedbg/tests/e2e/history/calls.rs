//! Calls of device functions in expressions.

use testkit::{Build, Compiler};

use super::{SOURCE, break_at, debug, program};
use crate::wavedbg;

#[test]
fn functions_get_their_arguments_and_leave_the_wave_as_it_was() {
    let new = |compiler, chip| Build::new(compiler, SOURCE).arch(chip);
    let others =
        [new(Compiler::HipAmd7, "gfx1100"), new(Compiler::HipClang22, "gfx1100").flags(&["-O2"])];
    for program in [program("-O0"), program("-O2")].into_iter().chain(others.map(|it| it.compile()))
    {
        let session = wavedbg().batch(
            &program,
            &[
                &format!("t{} if blockIdx.x == 1 && threadIdx.x == 67", break_at("count")),
                "run lines 2",
                "set print repeats unlimited",
                "echo ===\\n",
                "info all-registers",
                "echo ===\\n",
                "print twice(21)",
                "print factorial(10)",
                "print widened(-3, 1L << 40)",
                "print my_index()",
                "print dot(side, scaled(side, 0.5))",
                "print norm(side)",
                "echo ===\\n",
                "info all-registers",
                "echo ===\\n",
                "continue",
            ],
        );
        session.assert_prints(&[
            "$1 = 42\n$2 = 3628800\n$3 = 1099511627773\n$4 = 195\n$5 = 24.5\n$6 = 7\n",
            "results 0 15",
        ]);
        let parts: Vec<_> = session.stdout.split("===\n").collect();
        assert!(parts[1].contains("exec") && parts[1] == parts[3], "{session:#?}");
    }
}

#[test]
fn what_a_call_writes_stays_and_is_part_of_history() {
    let session = debug(
        "-O0",
        &[
            &format!("t{} if item == 3", break_at("odd")),
            "run lines",
            "print norm(v) == 13 && load(&total) == 12",
            &format!("t{} if item == 3", break_at("count")),
            "continue",
            "print norm(v)",
            "call clear(&v)",
            "print count_call() + count_call()",
            "next",
            "reverse-next",
            "print calls_made",
            "print v",
            "reverse-next",
            "print calls_made",
            "print norm(v)",
            "print count_call()",
            "info history",
            "call greet(item)",
            "delete",
            &format!("{} if twice(item) == 200", break_at("last")),
            "continue",
        ],
    );
    session.assert_prints(&[
        "$1 = true\n",
        "$2 = 13\n$3 = 3\n",
        "$4 = 2\n$5 = {x = 3, y = 0, z = 12}\n",
        "$6 = 0\n$7 = 13\n$8 = 1\n",
        ", the present.",
        "greetings from 3\n",
        "with lane 36, ",
    ]);
}

#[test]
fn a_call_that_cannot_be_made_says_why() {
    let commands = [
        &break_at("count"),
        "run lines",
        "print load(0)",
        "print lines(0, 0)",
        "delete",
        "continue",
    ];
    let session = debug("-O0", &commands);
    session.assert_prints(&["results 0 15"]);
    let reasons = ["it got SIGSEGV", "A kernel cannot be called"];
    assert_eq!(session.stderr.lines().count(), reasons.len(), "{session:#?}");
    assert!(
        session.stderr.lines().zip(reasons).all(|(line, why)| line.contains(why)),
        "{session:#?}"
    );
}
