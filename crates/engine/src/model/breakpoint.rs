//! Breakpoints, watchpoints and catchpoints.

use std::fmt;

use machine::Signal;
use machine::gpu::Access;

use crate::{Place, ThreadId};

/// The user's breakpoints count up from 1, and hidden ones down from -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BreakpointId(pub i32);

impl fmt::Display for BreakpointId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BreakpointKind {
    /// `location` is as typed. Empty, it means the selected frame's next instruction.
    Code {
        location: String,
    },
    /// Prints and goes on. `format` is what `printf` takes: the string and its arguments.
    Dprintf {
        location: String,
        format: String,
    },
    Watch {
        expression: String,
        access: Access,
        /// Watch the memory that the expression names now, whatever it names later.
        by_location: bool,
    },
    Catch(Catch),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Catch {
    /// A C++ exception, if its type's name matches the regular expression.
    Exception(ExceptionEvent, Option<String>),
    Fork,
    Vfork,
    Exec,
    /// One of these signals, or with none, any but SIGINT and SIGTRAP.
    Signals(Vec<Signal>),
    /// Both ends of one of these system calls, or with none, of any.
    Syscalls(Vec<u32>),
    /// A library or code object, if its name matches the regular expression.
    Load(Option<String>),
    Unload(Option<String>),
    /// A kernel's first instruction, once a dispatch, if its name matches the regular expression.
    Dispatch(Option<String>),
    /// An instruction that makes a NaN out of numbers.
    Nan,
}

impl Catch {
    /// The regular expression that narrows it.
    pub fn pattern(&self) -> Option<&str> {
        match self {
            Self::Exception(_, text)
            | Self::Load(text)
            | Self::Unload(text)
            | Self::Dispatch(text) => text.as_deref(),
            _ => None,
        }
    }

    /// Whether it includes `event`, which names one signal or system call at most.
    pub(crate) fn covers(&self, event: &Self) -> bool {
        match (self, event) {
            (Self::Signals(any), Self::Signals(one)) if any.is_empty() => {
                one[..] != [Signal::INT] && one[..] != [Signal::TRAP]
            }
            (Self::Signals(some), Self::Signals(one)) => one.iter().any(|it| some.contains(it)),
            (Self::Syscalls(some), Self::Syscalls(one)) => {
                some.is_empty() || one.iter().any(|it| some.contains(it))
            }
            _ => self == event,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExceptionEvent {
    Throw,
    Rethrow,
    Catch,
}

/// What becomes of a breakpoint when it stops the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Disposition {
    #[default]
    Keep,
    Delete,
    /// It is disabled after this many more stops.
    Disable(u32),
}

/// What can be changed freely after a breakpoint is made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BreakpointOptions {
    pub enabled: bool,
    pub disposition: Disposition,
    /// Evaluated for each active lane.
    pub condition: Option<String>,
    pub thread: Option<ThreadId>,
    pub ignore_count: u32,
    /// The front end announces nothing when it is hit.
    pub silent: bool,
    /// Lines for the front end to run when it is hit.
    pub commands: Vec<String>,
}

impl Default for BreakpointOptions {
    fn default() -> Self {
        Self {
            enabled: true,
            disposition: Disposition::Keep,
            condition: None,
            thread: None,
            ignore_count: 0,
            silent: false,
            commands: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewBreakpoint {
    pub kind: BreakpointKind,
    pub options: BreakpointOptions,
    /// Wait for a library instead of failing with `Error::NotFound`. A location in GPU code that
    /// the program embeds is pending without this.
    pub allow_pending: bool,
    /// Accept a condition that is valid at none of the locations.
    pub force_condition: bool,
    /// Give it a negative number, and no events.
    pub hidden: bool,
}

impl From<BreakpointKind> for NewBreakpoint {
    fn from(kind: BreakpointKind) -> Self {
        let options = BreakpointOptions::default();
        Self { kind, options, allow_pending: false, force_condition: false, hidden: false }
    }
}

/// One of the addresses that a breakpoint's location stands for.
#[derive(Clone, Debug)]
pub struct BreakpointLocation {
    pub place: Place,
    pub enabled: bool,
    /// Why the condition means nothing here, which disables the location.
    pub condition_error: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Breakpoint {
    pub id: BreakpointId,
    pub kind: BreakpointKind,
    pub options: BreakpointOptions,
    /// By ascending address. Only code breakpoints and dprintfs have any.
    pub locations: Vec<BreakpointLocation>,
    pub hit_count: u32,
    /// A watchpoint that needs no single-stepping.
    pub hardware: bool,
}

impl Breakpoint {
    /// The location of a code breakpoint or a dprintf.
    pub fn location_text(&self) -> Option<&str> {
        match &self.kind {
            BreakpointKind::Code { location } | BreakpointKind::Dprintf { location, .. } => {
                Some(location)
            }
            BreakpointKind::Watch { .. } | BreakpointKind::Catch(_) => None,
        }
    }

    pub fn is_pending(&self) -> bool {
        self.location_text().is_some() && self.locations.is_empty()
    }

    pub fn is_temporary(&self) -> bool {
        self.options.disposition == Disposition::Delete
    }
}
