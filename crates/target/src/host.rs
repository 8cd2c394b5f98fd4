//! The host side of a debugged program.

use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;

use machine::gpu::{Resume, Watch, WatchId};
use machine::{Register, Signal};

use crate::Result;

/// The kernel's id of a thread. The first thread's is the process id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tid(pub i32);

/// How to start a program.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub program: PathBuf,
    /// As typed after `run`: a shell expands them and does the redirections.
    pub arguments: String,
    /// Whether they are only split at spaces instead.
    pub has_plain_arguments: bool,
    /// A command, such as `env A=1`, that is started with the program's line and execs it.
    pub wrapper: String,
    /// The whole environment.
    pub environment: Vec<(OsString, OsString)>,
    pub directory: Option<PathBuf>,
    /// A terminal for its standard streams, instead of ours.
    pub terminal: Option<PathBuf>,
    /// Without that, one for its output alone. It still reads from ours.
    pub output: Option<PathBuf>,
    pub randomize_addresses: bool,
}

/// An ELF file that is mapped into the process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Library {
    pub path: PathBuf,
    /// What to add to an address in the file.
    pub load_bias: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostEvent {
    Stopped {
        thread: Tid,
        reason: HostStop,
    },
    /// The new thread is stopped.
    ThreadCreated(Tid),
    ThreadExited(Tid),
    /// Ctrl-C at its terminal has stopped no thread, since the program reads SIGINT itself.
    Interrupted,
    Exited(i32),
    Killed(Signal),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostStop {
    /// The PC is the breakpoint's address.
    Breakpoint,
    Step,
    /// Just after an access to watched memory. This also ends a single step.
    Watch(Vec<WatchId>),
    Signal(Signal),
    /// The dynamic linker has loaded or unloaded libraries.
    LibrariesChanged,
    /// It forked. The child waits until this thread is resumed, and then runs on untraced, with no
    /// breakpoint in it; or else see `Host::follow_child`.
    Forked {
        child: i32,
        vfork: bool,
    },
    /// At either end of a system call, with `Host::trace_syscalls`. A single step has neither.
    Syscall {
        number: u32,
        is_return: bool,
    },
    /// It is a new program with one thread, and has no breakpoints or watchpoints.
    Exec,
}

/// Dropping it kills a process that was started, and detaches from one that was attached to.
pub trait Host {
    fn pid(&self) -> i32;
    /// Becomes readable when `next_event` may have something. Check `next_event` before waiting.
    fn notifier(&self) -> BorrowedFd<'_>;
    /// Never waits.
    fn next_event(&mut self) -> Result<Option<HostEvent>>;

    /// In order of creation.
    fn threads(&self) -> Vec<Tid>;
    fn thread_name(&self, thread: Tid) -> Option<String>;
    /// Stops threads, with no event, before it returns. A thread that stopped by itself
    /// meanwhile keeps its event. Threads that have ended are passed over, here and in `resume`.
    fn stop(&mut self, threads: &[Tid]) -> Result<()>;
    /// A thread whose stop has not yet come out of `next_event` stays where it is. One that
    /// steps over a breakpoint does so alone, while the others are briefly held.
    fn resume(&mut self, threads: &[(Tid, Resume)]) -> Result<()>;

    /// As little-endian bytes.
    fn read_register(&mut self, thread: Tid, register: Register) -> Result<Vec<u8>>;
    fn write_register(&mut self, thread: Tid, register: Register, bytes: &[u8]) -> Result<()>;
    /// The `siginfo_t` of the signal that is `pending` for the thread, or else of its stop.
    fn signal_information(&mut self, thread: Tid, pending: Option<Signal>) -> Option<Vec<u8>>;
    /// Breakpoints are never visible. An error names the first byte that cannot be read.
    fn read_memory(&mut self, address: u64, bytes: &mut [u8]) -> Result<()>;
    fn write_memory(&mut self, address: u64, bytes: &[u8]) -> Result<()>;

    fn insert_breakpoint(&mut self, address: u64) -> Result<()>;
    fn remove_breakpoint(&mut self, address: u64) -> Result<()>;
    /// Uses the debug registers; `Error::NoWatchSlot` when they do not suffice.
    fn insert_watch(&mut self, id: WatchId, watch: Watch) -> Result<()>;
    fn remove_watch(&mut self, id: WatchId) -> Result<()>;

    /// Whether threads stop at each system call.
    fn trace_syscalls(&mut self, _wanted: bool) -> Result<()> {
        Err(crate::Error::Refused("System calls can be caught only with a simulated GPU.".into()))
    }

    fn executable(&mut self) -> Result<Library>;
    /// The shared libraries, in the dynamic linker's order.
    fn libraries(&mut self) -> Result<Vec<Library>>;
    /// The address of a thread-local variable, from its offset in its library's block.
    fn thread_local(&mut self, thread: Tid, library: &Library, offset: u64) -> Result<u64>;

    /// Lets the process go, and takes in its place the child of a thread that has just forked. The
    /// child has the breakpoints and watchpoints, and its one thread is stopped.
    fn follow_child(&mut self, _parent: Tid) -> Result<Tid> {
        Err(crate::Error::Refused("A child can be followed only with a simulated GPU.".into()))
    }

    /// Gives the program the terminal while it runs in the foreground, or takes it back.
    fn lend_terminal(&mut self, lent: bool);
    /// Removes the breakpoints and lets the process go, each thread with the signal that it is owed.
    fn detach(self: Box<Self>, signals: Vec<(Tid, Signal)>) -> Result<()>;
}
