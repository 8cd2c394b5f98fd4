//! The debugger: event loop, threads, breakpoints, steps and frames.
//!
//! It returns plain data and lays out no text. A front end makes a request, takes the events, and
//! calls [`Engine::pump`] for more while [`Engine::is_busy`].
#![allow(dead_code)]

mod api;
mod error;
mod hooks;
mod interrupt;
mod model;

pub use error::{Error, Result};
pub use hooks::Hooks;
pub use interrupt::{catch_interrupts, take_interrupt};
pub use model::breakpoint::{
    Breakpoint, BreakpointId, BreakpointKind, BreakpointLocation, BreakpointOptions, Catch,
    Disposition, ExceptionEvent, NewBreakpoint,
};
pub use model::event::{Cause, End, Event, Finding, GpuFault, Hit, HitDetail, Returned, Stop};
pub use model::frame::{Backtrace, Frame, FrameId, FrameKind, Library, Place};
pub use model::request::{Direction, Motion, Request, Start, StepUnit, Wake};
pub use model::settings::{SchedulerLocking, Settings, SignalPolicy};
pub use model::thread::{Focus, LaneState, Thread, ThreadId, ThreadKind, ThreadState, WorkItem};

#[derive(Default)]
pub struct Engine {
    pub settings: Settings,
    /// The value history, convenience variables and print settings.
    pub values: values::State,
}

/// Implements `values::Context` for one thread, lane and frame.
pub struct Context<'a> {
    engine: &'a mut Engine,
    focus: Option<Focus>,
}
