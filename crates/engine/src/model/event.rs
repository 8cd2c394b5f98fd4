//! What the engine tells its front end.

use std::path::PathBuf;

use machine::gpu::Fault;
use machine::{Address, LaneMask, Signal};
use symbols::Type;
use values::Value;

use crate::{Breakpoint, BreakpointId, Focus, Library, Thread, ThreadId};

#[derive(Clone, Debug)]
pub enum Event {
    /// A program was started or attached to. A launch file has no process.
    Started {
        pid: Option<i32>,
    },
    /// A host thread began, or a wave was first seen.
    ThreadCreated(Thread),
    ThreadExited(Thread),
    /// One thread was resumed, or with `None` all of them.
    Running(Option<ThreadId>),
    Stopped(Stop),

    /// A signal that is set to be printed, but not to stop the program.
    SignalPassed {
        thread: Thread,
        signal: Signal,
    },
    /// The program is gone. Its threads' `ThreadExited` come first.
    Ended {
        pid: Option<i32>,
        end: End,
    },
    /// One of the two processes runs on by itself.
    Forked {
        child: i32,
        vfork: bool,
        /// The parent, if it is the child that is debugged now.
        left: Option<i32>,
    },
    Execed {
        pid: i32,
        program: PathBuf,
    },
    LibraryLoaded(Library),
    LibraryUnloaded(Library),
    BreakpointCreated(Breakpoint),
    /// Its options, locations or hit count changed.
    BreakpointModified(Breakpoint),
    BreakpointDeleted(Breakpoint),
    /// An expression or a front end wrote to memory. `focus` says whose LDS or scratch it is.
    MemoryChanged {
        focus: Option<Focus>,
        address: Address,
        bytes: usize,
    },
    RegisterChanged {
        focus: Focus,
        register: machine::Register,
    },
    /// A host thread begins or ends the call of a function for an expression.
    Call {
        thread: Thread,
        function: u64,
        is_over: bool,
    },
    /// Something that the user should know, as whole lines without the last newline.
    Notice(String),
    /// The same, to be shown after `warning: `.
    Warning(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    Signalled(Signal),
    /// By `Engine::kill`.
    Killed,
    Detached,
}

#[derive(Clone, Debug)]
pub struct Stop {
    /// With the lane to show in `lane`. In all-stop mode it is now selected.
    pub thread: Thread,
    pub cause: Cause,
    /// Whether every other thread is stopped too.
    pub all_stopped: bool,
    /// Whether the selected thread or lane is not the one that was resumed.
    pub switched: bool,
}

impl Stop {
    pub fn focus(&self) -> Focus {
        self.thread.focus()
    }

    /// The breakpoints that stopped it.
    pub fn hits(&self) -> &[Hit] {
        match &self.cause {
            Cause::Hits(hits) => hits,
            _ => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub enum Cause {
    /// Breakpoints, watchpoints or catchpoints, at least one, by ascending number.
    Hits(Vec<Hit>),
    /// The end of a step. `new_frame` is whether it ended in another frame or function.
    Step {
        new_frame: bool,
    },
    /// `until`, `advance` or `work-item` has arrived.
    LocationReached,
    /// `finish` is over. A function that returns nothing has no `Returned`.
    Finished(Option<Returned>),
    /// A function that an expression called, and that had stopped on the way, has returned.
    CallReturned,
    Signal(Signal),
    GpuFault(GpuFault),
    /// Stopped on request, without a signal: `interrupt` in non-stop mode, or `starti`.
    Paused,
    Attached,
    /// With `Settings::stop_on_library_events`.
    LibrariesChanged {
        loaded: Vec<Library>,
        unloaded: Vec<Library>,
    },
    /// A checker found a defect.
    Finding(Finding),
    /// Running backwards reached the start of the history, or replaying it reached its end.
    NoHistory,
    /// The thread that was being stepped has ended. There is no frame to show.
    ThreadExited,
    /// Every thread that was resumed has ended or waits for one that is held.
    NothingResumed,
}

#[derive(Clone, Debug)]
pub struct Hit {
    /// As it was at the hit: a temporary one is already deleted.
    pub breakpoint: Breakpoint,
    /// On a wave, the lanes that hit it.
    pub lanes: Option<LaneMask>,
    pub detail: HitDetail,
}

#[derive(Clone, Debug)]
pub enum HitDetail {
    /// `location` counts from 1, and is given when there are several.
    Code {
        location: Option<usize>,
    },
    /// A watched value changed. `None` is a value that cannot be read.
    Changed {
        old: Option<Value>,
        new: Option<Value>,
    },
    /// A watched value was read, or written without a change.
    Accessed(Option<Value>),
    /// The frame of a watched expression is gone, and so is the watchpoint.
    OutOfScope,
    Exception,
    Forked {
        child: i32,
    },
    Execed(PathBuf),
    Signal(Signal),
    Syscall {
        number: u32,
        is_return: bool,
    },
    Libraries(Vec<Library>),
    Dispatch {
        kernel: String,
    },
    Nan,
}

#[derive(Clone, Debug)]
pub enum Returned {
    /// It is in the value history, as `$history`.
    Value { value: Value, history: usize },
    /// The calling convention does not say where the value is.
    Unknown(Type),
}

#[derive(Clone, Debug)]
pub struct GpuFault {
    pub fault: Fault,
    /// Where the wave stands, and the lanes that are active there.
    pub pc: u64,
    pub active: LaneMask,
    /// Where its address lies: "8,192 bytes past the end of a 256-byte allocation".
    pub whereabouts: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    /// Such as `race`.
    pub kind: String,
    /// The checker's report, as whole lines.
    pub report: String,
    pub lanes: LaneMask,
    /// The earlier access of a race between waves.
    pub other: Option<machine::gpu::OtherAccess>,
}

impl Event {
    /// The breakpoint that a creation, a change or a deletion is about.
    pub fn breakpoint(&self) -> Option<BreakpointId> {
        match self {
            Self::BreakpointCreated(breakpoint)
            | Self::BreakpointModified(breakpoint)
            | Self::BreakpointDeleted(breakpoint) => Some(breakpoint.id),
            _ => None,
        }
    }
}
