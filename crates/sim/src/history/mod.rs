//! Going back in time, by checkpoints and replay.
//!
//! All that could differ between two runs is in the log: which group started, which wave ran for
//! how long, and what the host and the debugger changed. Every entry moves the clock, so a
//! [`Moment`] names one state of the whole device.

mod access;
mod checkpoints;
mod log;
mod origin;
mod record;
mod replay;
mod search;
mod snapshot;

use serde::{Deserialize, Serialize};

pub(crate) use log::{Edit, Entry};
pub use origin::{Link, LinkKind, Number, Origin, Place, Source};
pub(crate) use record::Recording;
pub(crate) use replay::Past;
pub use search::{Footprint, Hit};
pub(crate) use snapshot::{SavedGroup, SavedRegisters};

/// A reading of the simulator's clock. An instruction's moment is the state just before it.
pub type Moment = u64;

/// How far history reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// Where the oldest unfinished dispatch began, unless history was `dropped`.
    pub start: Moment,
    /// Earlier than `present` while the past is on show.
    pub now: Moment,
    pub present: Moment,
    /// The memory that it takes.
    pub bytes: u64,
    /// Whether it no longer reaches the start of every unfinished dispatch.
    pub dropped: bool,
}

/// One turn of a dispatch's schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// Counts the dispatch's work-groups from 0, in the order in which they start.
    pub group: u64,
    pub wave: u32,
    pub steps: u32,
}
