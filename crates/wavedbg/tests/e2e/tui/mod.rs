//! The terminal user interface, in tmux.

use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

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
