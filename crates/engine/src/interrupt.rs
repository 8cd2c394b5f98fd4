//! Ctrl-C, as a flag for long loops and a file descriptor for the event loop.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::event::{EventfdFlags, eventfd};

static REQUESTED: AtomicBool = AtomicBool::new(false);
static NOTIFIER: OnceLock<OwnedFd> = OnceLock::new();

/// Makes SIGINT interrupt the program, or the command at work, instead of ending the debugger.
pub fn catch_interrupts() -> std::io::Result<()> {
    extern "C" fn handle(_: libc::c_int) {
        REQUESTED.store(true, Ordering::Relaxed);
        if let Some(notifier) = NOTIFIER.get() {
            let _ = rustix::io::write(notifier, &1u64.to_ne_bytes());
        }
    }

    let notifier = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
    NOTIFIER.get_or_init(|| notifier);
    let handler: extern "C" fn(libc::c_int) = handle;
    // SAFETY: the handler only stores to an atomic and makes one system call.
    match unsafe { libc::signal(libc::SIGINT, handler as libc::sighandler_t) } {
        libc::SIG_ERR => Err(std::io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Whether the user has pressed Ctrl-C since the last call.
pub fn take_interrupt() -> bool {
    REQUESTED.swap(false, Ordering::Relaxed)
}

pub(crate) fn check() -> crate::Result<()> {
    if take_interrupt() { Err(crate::Error::Interrupted) } else { Ok(()) }
}

pub(crate) fn notifier() -> Option<BorrowedFd<'static>> {
    NOTIFIER.get().map(AsFd::as_fd)
}

pub(crate) fn clear_notifier() {
    if let Some(notifier) = NOTIFIER.get() {
        let _ = rustix::io::read(notifier, &mut [0; 8]);
    }
}
