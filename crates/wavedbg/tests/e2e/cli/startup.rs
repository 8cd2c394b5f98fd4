//! Options, init files and exit statuses.

use std::fs;

use super::{CALLS, calls};
use crate::wavedbg;

#[test]
fn a_batch_exits_as_its_last_command_did() {
    assert_eq!(wavedbg().batch(&calls(), &["nonsense", "print 1"]).status, 0);
    assert_eq!(wavedbg().batch(&calls(), &["print 1", "nonsense"]).status, 1);
    assert_eq!(wavedbg().batch(&calls(), &["quit 2 + 5", "nonsense"]).status, 7);
    assert_eq!(wavedbg().arg("-return-child-result").batch(&calls(), &["run"]).status, 24);
}

#[test]
fn what_cannot_be_debugged_gets_one_message() {
    let source = testkit::repository(CALLS);
    for (argument, cause) in [
        (source.to_str().unwrap(), "calls.c"),
        ("/no/such/program", "No such file"),
        ("--frobnicate", "unknown option"),
        ("--cus=0", "--cus takes"),
        ("-ex", "needs a value"),
    ] {
        let run = wavedbg().args(&["-nx", "-batch", argument]).finish();
        assert_eq!((run.status, run.stderr.lines().count()), (125, 1), "{run:?}");
        assert!(run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
fn arguments_reach_the_program_unchanged() {
    let options =
        ["-nx", "-batch", "-ex", "break main", "-ex", "run", "-ex", "print *argv@argc", "--args"];
    let run =
        wavedbg().args(&options).arg(calls()).args(&["a b", "", "$HOME;*'\"", "-q", "\n"]).finish();
    run.assert_prints(&[r#""a b""#, r#""""#, r#""$HOME;*'\"""#, r#""-q""#, r#""\n""#]);
}

#[test]
fn files_run_in_order_and_stop_at_an_error() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join(".gdbinit"), "set no-such 1\necho init\\n\nbad\necho no\n").unwrap();
    fs::write(
        home.path().join("saved"),
        "\u{feff}if 1\r\n\techo file\\n\r\nend\r\nbad\r\necho no\r\n",
    )
    .unwrap();
    fs::write(home.path().join("loop"), "source loop\n").unwrap();
    let start =
        || wavedbg().env("HOME", home.path()).env("XDG_CONFIG_HOME", "").current_dir(home.path());
    let run = start()
        .args(&["-batch", "-x", "saved", "-ex", "echo ex\\n", "-iex", "echo iex\\n"])
        .finish();
    assert_eq!(run.stdout, "init\niex\nfile\nex\n");
    for place in [".gdbinit:1", ".gdbinit:3", "\nsaved:4"] {
        assert!(
            run.stderr.contains(&format!("{place}: Error in sourced command file:\n")),
            "{run:?}"
        );
    }
    let run = start().args(&["-batch", "-nx", "-x", "loop"]).finish();
    assert!(run.stdout.is_empty() && run.stderr.contains("nested more than"), "{run:?}");
}

#[test]
fn saved_breakpoints_come_back() {
    let folder = tempfile::tempdir().unwrap();
    let batch =
        |commands: &[&str]| wavedbg().current_dir(folder.path()).batch(&calls(), commands).stdout;
    let setup = "break 9 if value == 2\ncommands\nif 1\nprint 1\nend\nend\ntcatch throw int\ndisable 2\nignore 1 3";
    let before = batch(&[setup, "save breakpoints saved", "info breakpoints"]);
    assert!(before.contains("stop only if value == 2"), "{before}");
    assert_eq!(batch(&["source saved", "info breakpoints"]), before);
}

#[test]
fn every_command_has_help_and_survives_odd_arguments() {
    let folder = tempfile::tempdir().unwrap();
    let batch = |commands: &[&str]| wavedbg().current_dir(folder.path()).batch(&calls(), commands);
    let listing = batch(&["help all"]).stdout;
    let names: Vec<&str> =
        listing.lines().filter_map(|line| line.split(" -- ").next()?.split(',').next()).collect();
    assert!(names.len() > 200 && names.contains(&"lane apply all"), "{listing}");
    let help: Vec<String> = names.iter().map(|name| format!("help {name}")).collect();
    assert_eq!(batch(&help.iter().map(String::as_str).collect::<Vec<_>>()).stderr, "");

    let families = [
        "break",
        "catch",
        "clear",
        "condition",
        "delete",
        "disable",
        "down",
        "dprintf",
        "enable",
        "frame",
        "ignore",
        "info",
        "lane",
        "thread",
        "up",
        "watch",
        "with",
        "backtrace",
        "complete",
        "alias",
    ];
    let mut lines = vec!["break factorial".to_owned(), "run".into()];
    // These search the C library's debug information, which takes long.
    let searches = ["info functions", "info types", "info variables"];
    let is_tried = |name: &&&str| {
        families.contains(&name.split(' ').next().unwrap()) && !searches.contains(name)
    };
    for name in names.iter().filter(is_tried) {
        let odd = ["", "-", "é (", "1-4000000000", "-9223372036854775808", "$", "1.", "'", "0 0"];
        lines.extend(odd.map(|arguments| format!("{name} {arguments}")));
    }
    lines.push("echo survived".into());
    batch(&lines.iter().map(String::as_str).collect::<Vec<_>>()).assert_prints(&["survived"]);
}

#[test]
fn gdbs_short_name_for_the_command_history_still_means_it() {
    let done = wavedbg().args(&["-batch", "-ex", "set hist size 7", "-ex", "show history size"]);
    done.finish().assert_prints(&["The size of the command history is 7."]);
}

#[test]
fn no_part_of_an_overlong_line_is_run() {
    let input = format!("echo {} print 1\n", " ".repeat(1 << 20));
    let session = crate::wavedbg().args(&["-nx", "-q"]).input(&input).finish();
    assert_eq!(session.stderr, "A line of input is longer than 1048576 bytes.\n");
    assert!(!session.stdout.contains("$1"), "{session:#?}");
}

#[test]
fn the_editor_gets_the_line_and_the_files_name_as_one_word() {
    let source = "#line 7 \"+a $(echo b).c\"\nint main() {\n  return 0;\n}";
    let program = testkit::Build::from_text(testkit::Compiler::Gcc, "odd.c", source).compile();
    let debugger = wavedbg().env("EDITOR", "printf '<%s>'");
    let session = debugger.batch(&program, &["edit main", "start", "edit"]);
    session.assert_prints(&["<+7></", "/+a $(echo b).c>", "<+8></"]);
}
