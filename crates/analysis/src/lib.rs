//! Observers of execution: checkers and the profiler.

pub mod profile;
