//! Finds bugs in GPU programs as they run on the simulator.
//!
//! [`attach`] gives a process's GPU an observer, `checker`, which shows each instruction to the
//! checkers. What they need to know about an instruction is worked out once, as its `site`.
//!
//! | Module | Finds |
//! |---|---|
//! | `memory` | `out-of-bounds` and `use-after-free` |
//! | `taint` | `uninitialized`, `inactive-lane`, and the used excess of a widened load |
//! | `race` | `race`, and a free that races with a kernel |
//! | `barrier`, `waits`, `hazard`, `hang` | `barrier`, `missing-wait`, `hazard`, `hang` |
//!
//! They tell the `log`, which counts repeats and has the `atlas` put each new defect in the terms
//! of the source. `report` is the result as data, and its formats.

mod atlas;
mod barrier;
mod checker;
mod client;
mod hang;
mod hazard;
mod kind;
mod log;
mod memory;
mod race;
mod registers;
mod report;
mod site;
mod taint;
mod waits;

pub use client::{Options, Outcome, attach, detach, follow, has_explained_fault, note_hang};
pub use kind::{Kind, Kinds};
pub use report::{Finding, Frame, Place, Report, Suppressions};
