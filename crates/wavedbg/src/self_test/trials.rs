//! What the self-test tries. No result depends on which wave of a real GPU gets somewhere first.

pub const SOURCE: &str = include_str!("tiles.hip");

pub struct Session {
    pub arguments: &'static str,
    /// A word such as `@call` stands for the line of the source that has that comment.
    pub commands: &'static [&'static str],
    /// Pieces of the output, in order.
    pub expected: &'static [&'static str],
}

pub fn with_line_numbers(command: &str) -> String {
    let word = |word: &str| {
        let comment = word.strip_prefix('@').map(|name| format!("// {name}"));
        let line = comment.and_then(|it| SOURCE.lines().position(|line| line.ends_with(&it)));
        line.map_or(word.into(), |index| format!("tiles.hip:{}", index + 1))
    };
    command.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

const fn live(commands: &'static [&'static str], expected: &'static [&'static str]) -> Session {
    Session { arguments: "--device hardware tiles", commands, expected }
}

/// The last wave's last work-item, which reads the first word of LDS and stores twice that.
const AT_LAST_ITEM: &str = "break @call if group == 3 && item == 95";
const STATE: &[&str] = &["backtrace", "up", "print own[1]", "x/dw local#8"];
const STATE_AT_FAULT: &[&str] =
    &["because of SIGSEGV", "scaled (", "in tiles (", "= 1\n", "1002\n"];

pub const TRIALS: [(&str, &[Session]); 11] = [
    ("a run to the end", &[live(&["run"], &["last = 6000", "exited normally"])]),
    (
        "a conditional breakpoint, lanes, variables and LDS",
        &[live(
            &[AT_LAST_ITEM, "run", "print own", "x/dw local#380", "info dispatches", "continue"],
            &["(1,1,0)[95,0,0]", "{95, 3, 3095}", "3095\n", "[192,2,1]", "last = 6000"],
        )],
    ),
    (
        "steps, a backtrace and finish",
        &[live(
            &[AT_LAST_ITEM, "run", "delete", "step", "backtrace", "next", "print twice", "finish"],
            &["scaled (value=3000", "in tiles (", "= 6000\n", "= 6001\n"],
        )],
    ),
    (
        "writing LDS",
        &[live(
            &[AT_LAST_ITEM, "run", "set var *(int *) local#0 = 21", "continue"],
            &["last = 42"],
        )],
    ),
    (
        "writing a variable and a register",
        &[live(
            &[
                AT_LAST_ITEM,
                "run",
                "set var item = 94",
                "print $v1[2] = 9",
                "print $v1[2]",
                "print item",
            ],
            &["= 9\n", "= 9\n", "= 94\n"],
        )],
    ),
    (
        "a watchpoint",
        &[live(
            &["catch dispatch tiles", "run", "delete", "watch total", "continue", "continue"],
            &["Hardware watchpoint", "Old value = 0", "New value = 6181", "last = 6000"],
        )],
    ),
    (
        "a memory fault, handed to the runtime",
        &[live(
            &["set amdgpu precise-memory on", "run fault", "backtrace", "gcore core", "continue"],
            &["received signal SIGSEGV", "in tiles (", "Saved corefile", "received signal SIGABRT"],
        )],
    ),
    (
        "its core, read by wavedbg and by AMD's library",
        &[
            Session {
                arguments: "--device sim tiles core",
                commands: STATE,
                expected: STATE_AT_FAULT,
            },
            Session {
                arguments: "--device hardware tiles core",
                commands: STATE,
                expected: STATE_AT_FAULT,
            },
        ],
    ),
    ("a trap", &[live(&["run trap", "info threads"], &["received signal SIGABRT", "(0,1,0)/"])]),
    ("detaching", &[live(&[AT_LAST_ITEM, "run", "detach"], &["last = 6000"])]),
    (
        "a dispatch, saved and replayed in the simulator",
        &[
            live(
                &["catch dispatch tiles", "run", "save dispatch saved", "continue"],
                &["last = 6000"],
            ),
            Session {
                arguments: "saved/launch.toml",
                commands: &["start", "watch total", "continue", "reverse-continue"],
                expected: &["New value = 6181", "New value = 0"],
            },
        ],
    ),
];
