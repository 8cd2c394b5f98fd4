//! The terminal user interface, in tmux.

use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;
use testkit::{Build, Compiler};

struct Tmux(TempDir);

impl Tmux {
    fn start(arguments: &[&str]) -> Self {
        let tmux = Self(tempfile::tempdir().unwrap());
        let session = ["new-session", "-d", "-x", "100", "-y", "36", env!("CARGO_BIN_EXE_wavedbg")];
        tmux.run(&[&session, arguments].concat());
        tmux
    }

    fn run(&self, arguments: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.path().join("socket"));
        String::from_utf8(tmux.args(arguments).output().unwrap().stdout).unwrap()
    }

    fn keys(&self, keys: &[&str]) {
        self.run(&[&["send-keys"], keys].concat());
    }

    /// Waits until the screen has all of the pieces, with runs of spaces counted as one.
    #[track_caller]
    fn shows(&self, pieces: &[&str]) {
        let mut screen = String::new();
        for _ in 0..1200 {
            screen = self.run(&["capture-pane", "-p"]);
            let squeezed =
                screen.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
            if pieces.iter().all(|piece| squeezed.contains(piece)) {
                return;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        panic!("never showed {pieces:?}:\n{screen}");
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
fn shows_waves_lanes_and_values_and_gives_the_terminal_back() {
    let tmux = Tmux::start(&["demo", "-nx", "-q", "-tui"]);
    tmux.shows(&["2w >14 int i = global_index();", "Lanes: 64 active", "(gdb)"]);

    tmux.keys(&["break 19 if result != 1", "Enter", "conti", "Tab", "Enter"]);
    tmux.shows(&["1w B>19 out[i] = result;", "Lanes: 36 active", "with lanes [34-35]"]);

    tmux.keys(&["tui watch i * 2", "Enter", "M-Right"]);
    tmux.shows(&["194 196 198", "Lane 1:1:1:2/35"]);

    tmux.keys(&["layout asm", "Enter"]);
    tmux.shows(&["flat_store_dword"]);

    tmux.keys(&["tui disable", "Enter"]);
    tmux.keys(&["print i", "Enter"]);
    tmux.shows(&["(gdb) print i\n$1 = 99"]);
}

#[test]
fn keys_typed_ahead_cross_into_the_interface_and_out_of_it() {
    let tmux = Tmux::start(&["demo", "-nx", "-q"]);
    tmux.shows(&["(gdb)"]);
    // One write, so that every key is waiting before its reader starts. Ctrl-L redraws.
    tmux.keys(&["tui enable\rset $a = 6\r\x0ctui disable\rprint $a * 7\r"]);
    tmux.shows(&["(gdb) print $a * 7\n$1 = 42"]);
}

#[test]
fn a_long_paste_arrives_whole() {
    let tmux = Tmux::start(&["demo", "-nx", "-q", "-tui"]);
    tmux.shows(&["Lanes: 64 active", "(gdb)"]);
    tmux.keys(&[&format!("set $n = 0\r{}print $n\r", "set $n += 1\r".repeat(200))]);
    tmux.shows(&["$1 = 200"]);
}

#[test]
fn the_history_and_the_editing_keys_are_the_plain_prompts() {
    let tmux = Tmux::start(&["demo", "-nx", "-q"]);
    tmux.shows(&["(gdb)"]);
    tmux.keys(&["print 20 + 1", "Enter", "tui enable", "Enter"]);
    tmux.shows(&["Lanes: 64 active"]);
    tmux.keys(&["C-r", "20", "C-e", "C-w", "2", "Enter"]);
    tmux.shows(&["$2 = 22"]);
    tmux.keys(&["tui disable", "Enter", "Up", "Up", "0", "Enter"]);
    tmux.shows(&["(gdb) print 20 + 20\n$3 = 40"]);
}

#[test]
fn commands_after_a_layout_run_before_the_first_prompt() {
    let tmux = Tmux::start(&["demo", "-nx", "-q", "-ex", "layout src", "-ex", "until 19"]);
    tmux.shows(&[">19 out[i] = result;", "Lanes: ", "(gdb)"]);
}

#[test]
fn the_machine_interface_keeps_its_terminal() {
    let tmux = Tmux::start(&["-nx", "-q", "-i=mi"]);
    tmux.keys(&["tui enable", "Enter"]);
    tmux.shows(&["^error,msg=\"Cannot enable the TUI when the interpreter is 'mi'\""]);
}

#[test]
fn the_running_program_has_the_keyboard() {
    let source = r#"
        #include <stdio.h>
        int main() {
          int number;
          puts("a number, please");
          scanf("%d", &number);
          printf("twice is %d\n", 2 * number);
          return getchar() + getchar();
        }"#;
    let program = Build::from_text(Compiler::Gcc, "twice.c", source).compile();
    let tmux = Tmux::start(&["-nx", "-q", "-tui", program.to_str().unwrap()]);
    tmux.shows(&["(gdb)"]);
    tmux.keys(&["run", "Enter"]);
    tmux.shows(&["a number, please"]);
    tmux.keys(&["21", "Enter"]);
    tmux.shows(&["twice is 42"]);
    tmux.keys(&["C-c"]);
    tmux.shows(&["received signal SIGINT"]);
    tmux.keys(&["run", "Enter"]);
    tmux.shows(&["started already.\nStart it from the beginning? (y or n)"]);
}

#[test]
fn a_shell_command_has_the_plain_screen_until_it_has_been_read() {
    let tmux = Tmux::start(&["demo", "-nx", "-q", "-tui"]);
    tmux.shows(&["Lanes: 64 active"]);
    tmux.keys(&["shell expr 6 + 70", "Enter"]);
    tmux.shows(&["76\n--Type <RET> to return"]);
    tmux.keys(&["Enter"]);
    tmux.shows(&["Lanes: 64 active", "(gdb) shell expr 6 + 70\n(gdb)"]);
    assert_eq!(tmux.run(&["display-message", "-p", "#{alternate_on}"]), "1\n");
}
