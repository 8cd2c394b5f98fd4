//! Watching execution from outside: for checkers, profiles and watchpoints.

mod runtime;

pub use runtime::{Actor, Allocation, AllocationKind, RuntimeEvent};
