//! The standard streams, unbuffered because the program shares them.

use std::io::{ErrorKind, Write, stderr, stdin, stdout};
use std::sync::atomic::{AtomicBool, Ordering};

use commands::{Error, Result, Stream};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Signal, getpgrp, kill_current_process_group};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

static ABANDONED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub rows: u16,
    pub columns: u16,
}

pub fn size() -> Option<Size> {
    let size = termios::tcgetwinsize(stdout()).ok()?;
    (size.ws_row > 0 && size.ws_col > 0).then_some(Size { rows: size.ws_row, columns: size.ws_col })
}

/// Whether the keyboard is ours, and not the running program's.
pub fn is_foreground() -> bool {
    termios::tcgetpgrp(stdin()).is_ok_and(|group| group == getpgrp())
}

pub fn write(stream: Stream, text: &str) {
    let written = match stream {
        Stream::Output => stdout().write_all(text.as_bytes()).and_then(|()| stdout().flush()),
        Stream::Error => stderr().write_all(text.as_bytes()),
    };
    if written.is_err_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        abandon();
    }
}

pub fn abandon() {
    ABANDONED.store(true, Ordering::Relaxed);
}

/// Whether the streams are of no more use, as after `| head`.
pub fn is_abandoned() -> bool {
    ABANDONED.load(Ordering::Relaxed)
}

/// Whether a byte, or the end of input, arrives within `milliseconds`.
pub fn has_input(milliseconds: i64) -> bool {
    let timeout = Timespec { tv_sec: 0, tv_nsec: milliseconds * 1_000_000 };
    poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], Some(&timeout)).is_ok_and(|ready| ready > 0)
}

/// Waits for a byte. One at a time leaves the rest for the program. `None` is the end of input.
pub fn read_byte() -> Result<Option<u8>> {
    loop {
        let is_ready = has_input(200);
        if engine::take_interrupt() {
            return Err(Error::Interrupted);
        } else if !is_ready {
            continue;
        }
        let mut byte = [0];
        match rustix::io::read(stdin(), &mut byte) {
            Ok(1) => return Ok(Some(byte[0])),
            Err(Errno::INTR | Errno::AGAIN) => {}
            _ => return Ok(None),
        }
    }
}

/// While it lives, keys arrive as they are typed and are not echoed. Ctrl-C still signals.
pub struct RawMode {
    cooked: Termios,
    raw: Termios,
}

impl RawMode {
    /// `None` if the input is no terminal.
    pub fn enter() -> Option<Self> {
        let cooked = termios::tcgetattr(stdin()).ok()?;
        let mut raw = cooked.clone();
        raw.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
        raw.input_modes -= InputModes::INLCR;
        raw.special_codes[SpecialCodeIndex::VMIN] = 1;
        raw.special_codes[SpecialCodeIndex::VTIME] = 0;
        // Ctrl-Z comes as a key, so that the shell gets its terminal back as it left it.
        raw.special_codes[SpecialCodeIndex::VSUSP] = 0;
        apply(&raw);
        Some(Self { cooked, raw })
    }

    /// Stops the debugger until the user's shell continues it.
    pub fn suspend(&self) {
        apply(&self.cooked);
        let _ = kill_current_process_group(Signal::TSTP);
        apply(&self.raw);
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        apply(&self.cooked);
    }
}

/// This fails only on a terminal that has hung up, which the next read finds out.
fn apply(modes: &Termios) {
    let _ = termios::tcsetattr(stdin(), OptionalActions::Now, modes);
}
