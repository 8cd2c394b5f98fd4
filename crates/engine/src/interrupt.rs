//! Ctrl-C and requests to terminate, as flags for long loops and a descriptor for the event loop.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::event::{EventfdFlags, eventfd};

static REQUESTED: AtomicBool = AtomicBool::new(false);
static TERMINATED: AtomicBool = AtomicBool::new(false);
static NOTIFIER: OnceLock<OwnedFd> = OnceLock::new();

const SIGNALS: [libc::c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];
/// How long the debugger gets to leave in good order, before SIGALRM ends it.
const GRACE_SECONDS: u32 = 5;

/// Makes SIGINT interrupt the program, or the command at work, instead of ending the debugger.
/// SIGTERM and SIGHUP do so too, and then [`is_terminated`]: dying at once would leave breakpoints
/// in a process that was attached to.
pub fn catch_interrupts() -> std::io::Result<()> {
    extern "C" fn handle(signal: libc::c_int) {
        if signal != libc::SIGINT && !TERMINATED.swap(true, Ordering::Relaxed) {
            // SAFETY: no memory is involved.
            unsafe { libc::alarm(GRACE_SECONDS) };
        }
        REQUESTED.store(true, Ordering::Relaxed);
        if let Some(notifier) = NOTIFIER.get() {
            let _ = rustix::io::write(notifier, &1u64.to_ne_bytes());
        }
    }

    let notifier = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
    NOTIFIER.get_or_init(|| notifier);
    let handler: extern "C" fn(libc::c_int) = handle;
    set_handler(handler as libc::sighandler_t);
    Ok(())
}

/// Lets those signals end the debugger again.
pub fn release_interrupts() {
    set_handler(libc::SIG_DFL);
}

fn set_handler(handler: libc::sighandler_t) {
    for signal in SIGNALS {
        // SAFETY: our one handler only uses atomics and makes system calls.
        unsafe {
            // What `nohup` has arranged stays.
            if libc::signal(signal, handler) == libc::SIG_IGN && signal == libc::SIGHUP {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

/// Whether the debugger has been told to end.
pub fn is_terminated() -> bool {
    TERMINATED.load(Ordering::Relaxed)
}

/// Whether the user has pressed Ctrl-C since the last call.
pub fn take_interrupt() -> bool {
    REQUESTED.swap(false, Ordering::Relaxed)
}

/// The same, but the request stands: work that fails by it may have its error shown as a value, and
/// whatever does that work must end too.
pub fn is_interrupted() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}

/// As if the Ctrl-C had come to us.
pub(crate) fn request() {
    REQUESTED.store(true, Ordering::Relaxed);
}

pub(crate) fn check() -> crate::Result<()> {
    if is_interrupted() { Err(crate::Error::Interrupted) } else { Ok(()) }
}

pub(crate) fn notifier() -> Option<BorrowedFd<'static>> {
    NOTIFIER.get().map(AsFd::as_fd)
}

pub(crate) fn clear_notifier() {
    if let Some(notifier) = NOTIFIER.get() {
        let _ = rustix::io::read(notifier, &mut [0; 8]);
    }
}
