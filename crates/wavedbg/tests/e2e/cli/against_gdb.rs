//! The same commands, given to GDB and to wavedbg, must print the same text.

use std::process::Command;

use regex::Regex;

use super::calls;

/// Both streams in order, without what differs between two runs.
fn transcript(debugger: &str, script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("script"), script).unwrap();
    let line = r#"timeout 300 "$0" -nx -q -iex 'set confirm off' "$1" <script 2>&1"#;
    let mut shell = Command::new("sh");
    let output =
        shell.args(["-c", line, debugger]).arg(calls()).current_dir(&folder).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    let noise =
        Regex::new(r"(?m)^.*libthread_db.*\n|0x0*7ff[0-9a-f]+|(LWP|process) \d+| +$").unwrap();
    noise.replace_all(&text, "").into_owned()
}

#[track_caller]
fn assert_same(script: &str) {
    let expected = transcript("gdb", script);
    assert!(expected.lines().count() > 10, "GDB did not run:\n{expected}");
    let actual = transcript(env!("CARGO_BIN_EXE_wavedbg"), script);
    for (expected, line) in expected.lines().zip(actual.lines()) {
        assert_eq!(line, expected, "in:\n{actual}");
    }
    assert_eq!(actual.lines().count(), expected.lines().count(), "{actual}");
}

#[test]
fn scripts_branch_loop_and_take_arguments() {
    assert_same(
        r#"define countdown
  set $n = $arg0
  while 1
    if $n-- == 0
      loop_break
    else
      if $n % 2
        loop_continue
      end
    end
    eval "echo %d of $argc: $arg%d\\n", $n, 1
  end
end
document countdown
Counts down.
end
define hook-countdown
  echo before\n
end
countdown 5 'two words'
countd 1
show user countdown
help countdown
define forever
  forever
end
forever
alias pp = print -pretty --
pp 1 + \
2
with listsize 3 -- show listsize
show listsize
with print elements
set height -1
set confirm maybe
pipe echo b\na\n | sort
shell exit 3
print $_shell_exitcode
print $_gdb_setting("listsize")
print $_gdb_setting_str("breakpoint pending")
set logging file log
set logging redirect on
if 1
  set logging enabled on
  print 7
  set logging enabled off
end
shell cat log
complete info bre
end
nonsense
"#,
    );
}

#[test]
fn breakpoints_are_set_changed_and_listed() {
    assert_same(
        r#"break add if amount > 1
tbreak factorial
break factorial
dprintf calls.c:12,"adding %d\n", amount
ignore 1 1
commands 1
silent
print amount
continue
end
enable count 2 3
catch fork
info breakpoints
run
info breakpoints 1-3
continue
continue
delete 9
disable 1.2
condition 1
condition 1 nonsense
clear add
delete
watch total
continue
info watchpoints
rbreak ^idl
"#,
    );
}

#[test]
fn frames_are_listed_selected_and_visited() {
    assert_same(
        "backtrace
break calls.c:8
run
backtrace
bt 2
bt -full -1
bt -frame-info short-location 1
up

down 9
down
frame function main
up
frame 2
info frame
frame level 9
frame apply all -s print value
frame apply level 1-2 -q print value
frame apply -1 -c print value
frame 1
set backtrace limit 2
bt
thread name first
thread apply 1 2 print total
thread find fir
thread 2
info inferiors 2
",
    );
}
