//! Observers of execution: checkers and the profiler.
