//! The debugger: event loop, threads, breakpoints, steps and frames.
//!
//! It returns plain data and lays out no text. A front end makes a request, takes the events, and
//! calls [`Engine::pump`] for more while [`Engine::is_busy`].

mod abi;
mod breakpoints;
mod context;
mod control;
mod error;
mod files;
mod hooks;
mod inferior;
mod instruction;
mod interrupt;
mod model;
mod stack;
mod threads;

use std::collections::VecDeque;
use std::rc::Rc;

pub use context::Context;
pub use control::{BackEnd, Ending, KernelArgument, Provenance};
pub use dbgapi::Installation;
pub use error::{Error, Result};
pub use hooks::Hooks;
pub use interrupt::{
    catch_interrupts, is_interrupted, is_terminated, release_interrupts, take_interrupt,
};
pub use model::breakpoint::{
    Breakpoint, BreakpointId, BreakpointKind, BreakpointLocation, BreakpointOptions, Catch,
    Disposition, ExceptionEvent, NewBreakpoint,
};
pub use model::event::{Cause, End, Event, Finding, GpuFault, Hit, HitDetail, Returned, Stop};
pub use model::frame::{Backtrace, Frame, FrameId, FrameKind, Library, Place};
pub use model::request::{Direction, Motion, Request, Start, StepUnit, Wake};
pub use model::settings::{SchedulerLocking, Settings, SignalPolicy, Skip};
pub use model::thread::{Focus, LaneState, Thread, ThreadId, ThreadKind, ThreadState, WorkItem};
pub use target::Precision;

#[derive(Default)]
pub struct Engine {
    pub settings: Settings,
    /// The value history, convenience variables and print settings.
    pub values: values::State,
    files: files::Files,
    inferior: inferior::Inferior,
    threads: threads::Threads,
    selection: Option<Focus>,
    unwinder: unwind::Unwinder,
    breakpoints: breakpoints::Breakpoints,
    control: control::Control,
    events: VecDeque<Event>,
    hooks: Vec<Rc<dyn Hooks>>,
    generation: u64,
}

impl Engine {
    pub fn add_hooks(&mut self, hooks: Rc<dyn Hooks>) {
        self.hooks.push(hooks);
    }

    /// Changes whenever the program runs or is written to, and so whenever values go stale.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    fn notice(&mut self, text: String) {
        self.events.push_back(Event::Notice(text));
    }

    fn warn(&mut self, text: String) {
        self.events.push_back(Event::Warning(text));
    }
}

/// From at most the first eight of some little-endian bytes.
fn number(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
