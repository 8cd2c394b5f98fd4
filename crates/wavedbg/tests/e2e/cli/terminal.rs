//! The prompt, through a real terminal.

use testkit::{Build, Compiler};

use super::pty::{PROMPT, Terminal};

#[test]
fn a_dumb_terminal_gets_plain_text_and_questions() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open("dumb", folder.path());
    assert_eq!(terminal.run("print 1"), "print 1\n$1 = 1\n(gdb) ");
    assert_eq!(terminal.run(""), "\n$2 = 1\n(gdb) ");
    terminal.press("if 1\n", " >");
    assert_eq!(terminal.press("echo yes\\n\n", " >"), "echo yes\\n\n >");
    assert_eq!(terminal.run("end"), "end\nyes\n(gdb) ");

    terminal.press("break nowhere\n", "pending on future shared library load? (y or [n]) ");
    terminal.press("what\n", "Please answer y or [n].\nMake breakpoint pending");
    assert!(terminal.run("y").contains("Breakpoint 1 (nowhere) pending."));

    terminal.run("set height 4");
    let page = terminal.press("help\n", "q to quit, c to continue without paging--");
    assert_eq!(page.lines().count(), 5, "{page}");
    assert_eq!(terminal.run("q"), "q\n(gdb) ");
    terminal.press("help\n", "without paging--");
    assert!(terminal.run("c").contains("user-defined -- "));
    terminal.press("\x04", "quit\n");
    assert_eq!(terminal.exit_status(), Some(0));
}

#[test]
fn lines_are_completed_recalled_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open("xterm", folder.path());
    terminal.run("set history save on");
    let set = terminal.run("tbre\tfacto\t");
    assert!(
        set.contains("tbreak factorial \n") && set.contains("file \x1b[32mcalls.c\x1b[m"),
        "{set:?}"
    );
    let listed = terminal.press("info l\t\t", "(gdb) info l");
    assert!(listed.contains("lanes") && listed.contains("locals"), "{listed:?}");
    terminal.press("\x03", "Quit\n(gdb) ");
    terminal.run("print 12");
    assert!(terminal.run("\x1b[A\x1b[D0").contains("= 102\n"));
    terminal.press("quit 3\n", "\n");
    assert_eq!(terminal.exit_status(), Some(3));

    let mut terminal = Terminal::open("xterm", folder.path());
    terminal.press("\x12t 10", "print 102");
    assert!(terminal.press("\n", "= 102\n").contains("$1"));
}

#[test]
fn the_program_can_be_interrupted_and_reports_from_the_background() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open("xterm", folder.path());
    terminal.run("set style enabled off");
    terminal.press("while 1\n", " >");
    terminal.press("echo .\n", " >");
    terminal.press("end\n", "..");
    terminal.press("\x03", "Quit\n(gdb) ");

    terminal.run("dprintf idle,\"idling\\n\"");
    terminal.press("run spin\n", "idling");
    terminal.press("\x03", "Program received signal SIGINT");
    terminal.expect(PROMPT);
    terminal.run("disable 1");

    terminal.run("break idle");
    terminal.run("ignore 2 200");
    terminal.run("continue &");
    terminal.press("print to", "Breakpoint 2, idle ()");
    terminal.expect("(gdb) print to");
    assert!(terminal.run("tal").contains("= 24\n"));
    terminal.press("quit\n", "Quit anyway? (y or n) ");
    terminal.press("y\n", "\n");
    assert_eq!(terminal.exit_status(), Some(0));
}

#[test]
fn a_program_that_blocks_sigint_can_be_interrupted() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open("dumb", folder.path());
    terminal.run("set confirm off");
    let program = Build::new(Compiler::Gcc, "tests/programs/cli/deaf.c").compile();
    terminal.run(&format!("file {}", program.display()));
    for resumption in ["run\n", "continue\n", "run sigwait\n", "continue\n"] {
        terminal.press(resumption, "waiting");
        terminal.press("\x03", "Program received signal SIGINT");
        terminal.expect(PROMPT);
        assert!(terminal.run("print is_deaf()").contains("= 1\n"));
    }
}
