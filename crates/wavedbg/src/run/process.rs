//! Starts the program, passes signals on to it, and waits for it.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{self, Pid, Signal, WaitOptions};

/// Sent to wavedbg, these are meant for the program.
const FORWARDED: [Signal; 6] =
    [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::USR2];

pub struct Process {
    pid: Pid,
    /// Readable when a child has ended, or there is a signal to pass on.
    signals: File,
    /// As a shell would give it.
    pub status: Option<u8>,
}

impl Process {
    /// Call it before any thread starts, so that all have the signals blocked.
    pub fn spawn(
        path: &Path,
        name: &OsStr,
        arguments: &[OsString],
        environment: Vec<(OsString, OsString)>,
    ) -> io::Result<Self> {
        let (signals, former_mask) = take_signals()?;
        // Orphans stay our descendants, whose memory the kernel lets us read.
        process::set_child_subreaper(Some(process::getpid()))?;
        let (mut command, parent) = (Command::new(path), process::getpid());
        command.arg0(name).args(arguments).envs(environment);
        // SAFETY: the closure makes system calls only.
        unsafe {
            command.pre_exec(move || {
                libc::sigprocmask(libc::SIG_SETMASK, &former_mask, std::ptr::null_mut());
                process::set_parent_process_death_signal(Some(Signal::KILL))?;
                if process::getppid() == Some(parent) {
                    Ok(())
                } else {
                    Err(io::ErrorKind::Other.into())
                }
            })
        };
        Ok(Self { pid: Pid::from_child(&command.spawn()?), signals, status: None })
    }

    pub fn id(&self) -> u32 {
        self.pid.as_raw_pid() as u32
    }

    /// Deals with what has made the descriptor readable. Returns a signal that was meant for a
    /// program that has ended already.
    pub fn attend(&mut self) -> Option<Signal> {
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
            if pid == self.pid {
                let killed = status.terminating_signal().map(|signal| 128 + signal);
                self.status = status.exit_status().or(killed).map(|status| status as u8);
            }
        }
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        self.signals.read_exact(&mut record).ok()?;
        let [number, _, code] =
            [0, 4, 8].map(|at| i32::from_ne_bytes(std::array::from_fn(|i| record[at + i])));
        let Some(signal) = FORWARDED.into_iter().find(|signal| signal.as_raw() == number) else {
            // A child may have ended since we looked.
            return self.attend();
        };
        // What a terminal sends, it sends to the program too.
        if code != libc::SI_KERNEL {
            self.signal(signal);
        }
        self.status.map(|_| signal)
    }

    pub fn signal(&self, signal: Signal) {
        if self.status.is_none() {
            _ = process::kill_process(self.pid, signal);
        }
    }
}

impl AsFd for Process {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.signals.as_fd()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.status.is_none() {
            self.signal(Signal::KILL);
            _ = process::waitpid(Some(self.pid), WaitOptions::empty());
        }
    }
}

/// Blocks the signals that we deal with. Returns a descriptor for them, and the former mask.
fn take_signals() -> io::Result<(File, libc::sigset_t)> {
    let (mut set, mut former) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled in before it is read, and the descriptor is new.
    unsafe {
        // If we inherited SIGCHLD ignored, the kernel would discard the program's status.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigemptyset(set.as_mut_ptr());
        for signal in FORWARDED.into_iter().chain([Signal::CHILD]) {
            libc::sigaddset(set.as_mut_ptr(), signal.as_raw());
        }
        libc::sigprocmask(libc::SIG_BLOCK, set.as_ptr(), former.as_mut_ptr());
        match libc::signalfd(-1, set.as_ptr(), libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) {
            -1 => Err(io::Error::last_os_error()),
            fd => Ok((File::from_raw_fd(fd), former.assume_init())),
        }
    }
}
