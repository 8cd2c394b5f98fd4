//! A descriptor that becomes readable when a child of ours changes state.

use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::{SigId, low_level};

use crate::{During, Result};

pub struct Notifier {
    receiver: UnixStream,
    registration: SigId,
}

impl Notifier {
    pub fn new() -> Result<Self> {
        let make = || {
            let (receiver, sender) = UnixStream::pair()?;
            receiver.set_nonblocking(true)?;
            let registration = low_level::pipe::register(libc::SIGCHLD, sender)?;
            std::io::Result::Ok(Self { receiver, registration })
        };
        make().during("Cannot watch for SIGCHLD")
    }

    /// Whether it had fired.
    pub fn clear(&mut self) -> bool {
        self.receiver.read(&mut [0; 1024]).is_ok()
    }

    /// Waits until it fires, or for a moment.
    pub fn wait(&mut self) {
        let moment = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
        _ = poll(&mut [PollFd::new(&self.receiver, PollFlags::IN)], Some(&moment));
    }
}

impl AsFd for Notifier {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.receiver.as_fd()
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        low_level::unregister(self.registration);
    }
}
