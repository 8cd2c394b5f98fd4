//! wavedbg on a pseudo-terminal, typed at as a person would.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::path::Path;
use std::process::{Child, Command};
use std::ptr::{null, null_mut};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

pub const PROMPT: &str = "(gdb) ";

/// Only so that a hang fails its test.
const TIME_LIMIT: Timespec = Timespec { tv_sec: 120, tv_nsec: 0 };

pub struct Terminal {
    keyboard: File,
    debugger: Child,
    unread: String,
}

impl Terminal {
    /// Starts at the first prompt, in `folder`, on a terminal of the type `term`.
    pub fn open(term: &str, folder: &Path) -> Self {
        let (mut near, mut far) = (0, 0);
        let size = libc::winsize { ws_row: 50, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the pointers are valid or null, and on success both descriptors are new and ours.
        let (keyboard, far) = unsafe {
            assert_eq!(libc::openpty(&mut near, &mut far, null_mut(), null(), &size), 0);
            (File::from_raw_fd(near), OwnedFd::from_raw_fd(far))
        };
        let debugger = Command::new("setsid")
            .args(["--ctty", env!("CARGO_BIN_EXE_wavedbg"), "-nx", "-q"])
            .arg(super::calls())
            .current_dir(folder)
            .env("TERM", term)
            .env_remove("NO_COLOR")
            .env_remove("GDBHISTFILE")
            .stdin(far.try_clone().unwrap())
            .stdout(far.try_clone().unwrap())
            .stderr(far)
            .spawn()
            .unwrap();
        let mut terminal = Self { keyboard, debugger, unread: String::new() };
        terminal.expect(PROMPT);
        terminal
    }

    /// Reads up to the end of `marker`, and returns all that without carriage returns.
    #[track_caller]
    pub fn expect(&mut self, marker: &str) -> String {
        loop {
            if let Some(start) = self.unread.find(marker) {
                return self.unread.drain(..start + marker.len()).collect();
            }
            let ready = poll(&mut [PollFd::new(&self.keyboard, PollFlags::IN)], Some(&TIME_LIMIT));
            let mut bytes = [0; 4096];
            let count =
                if ready == Ok(1) { self.keyboard.read(&mut bytes).unwrap_or(0) } else { 0 };
            assert!(count > 0, "no {marker:?} in {:?}", self.unread);
            self.unread += &String::from_utf8_lossy(&bytes[..count]).replace('\r', "");
        }
    }

    /// Types `keys`, and reads up to `marker`.
    #[track_caller]
    pub fn press(&mut self, keys: &str, marker: &str) -> String {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self.expect(marker)
    }

    /// Types a line, and returns its echo, its output and the next prompt.
    #[track_caller]
    pub fn run(&mut self, line: &str) -> String {
        self.press(&format!("{line}\n"), PROMPT)
    }

    pub fn exit_status(&mut self) -> Option<i32> {
        self.debugger.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.debugger.kill();
        let _ = self.debugger.wait();
    }
}
