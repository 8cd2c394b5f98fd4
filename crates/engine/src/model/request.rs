//! Requests to run.

use machine::Signal;

use crate::WorkItem;

/// How the selected thread goes on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Motion {
    Continue,
    /// Continues with this signal, or with none, in place of the one that it stopped with.
    Signal(Option<Signal>),
    Step {
        unit: StepUnit,
        into_calls: bool,
        count: u32,
    },
    /// Like a step over a line, but a jump back does not end it.
    UntilNextLine,
    /// To a location in the selected frame, or until that frame returns.
    Until(String),
    /// To a location in any frame, or until the selected frame returns.
    Advance(String),
    /// Until the selected frame returns.
    Finish,
    /// Continues from this address.
    Jump(u64),
    /// Until the wave of this work-item of the current dispatch exists.
    WorkItem(WorkItem),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepUnit {
    Line,
    Instruction,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    #[default]
    Forward,
    Reverse,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub motion: Motion,
    pub direction: Direction,
    /// In non-stop mode, continue every stopped thread and not only the selected one.
    pub all_threads: bool,
    /// The front end goes on reading commands, and keeps the terminal.
    pub background: bool,
}

impl From<Motion> for Request {
    fn from(motion: Motion) -> Self {
        Self { motion, direction: Direction::Forward, all_threads: false, background: false }
    }
}

/// Where a program that is started stops first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Run,
    /// At a temporary breakpoint on `main`, or on a launch file's kernel.
    AtMain,
    AtFirstInstruction,
}

/// Why `Engine::pump` returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    /// There are events to take. Nothing moves until the next call.
    Events,
    /// The file descriptor with this index is readable.
    Input(usize),
    /// The user pressed Ctrl-C while nothing ran in the foreground.
    Interrupt,
    /// No file descriptor was given, and nothing runs.
    Idle,
}
