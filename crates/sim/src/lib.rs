//! The simulated GPU: waves, memory and the scheduler.
//!
//! A [`Simulator`] is all the GPUs of one process: one address space and one timeline. It is
//! passive and does no I/O. Its user maps memory, marks code, submits dispatches, calls
//! [`Simulator::run`] and takes [`Event`]s.
//!
//! | Module | Job |
//! |---|---|
//! | `simulator` | the interface: running, stopping, inspecting and calling |
//! | `kernel`, `group` | how a dispatch's waves start, and their state |
//! | `schedule` | which work-groups are resident, and which wave runs on which thread |
//! | `execute`, `transfer` | one wave's turn, and its memory instructions; arithmetic is `alu`'s |
//! | `memory` | the mapped ranges, scratch, and what pages held in the past |
//! | `observe` | the [`Observer`] trait, watchpoints and the NaN catcher |
//! | `history` | checkpoints, replay, and where a value came from |
//! | `hang` | proofs that waves can never move again |

mod error;
mod event;
mod execute;
#[cfg(test)]
mod fixture;
mod group;
mod hang;
mod history;
mod kernel;
mod memory;
mod observe;
mod schedule;
mod simulator;
mod transfer;

pub use error::{Error, Result};
pub use event::{Event, Progress};
pub use execute::executes;
pub use hang::Verdict;
pub use history::{
    Footprint, Hit, Link, LinkKind, Moment, Number, Origin, Place, Source, Span, Turn,
};
pub use memory::{Backing, Mapping, Remote};
pub use observe::{
    Actor, Allocation, AllocationKind, Float, Observer, RuntimeEvent, Step, Synchronisation,
    WaveView,
};
pub use simulator::{Call, CallProgress, Config, Launch, RunningCall, Simulator};
pub use transfer::MemoryAccess;
