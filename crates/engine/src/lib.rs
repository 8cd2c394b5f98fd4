//! The debugger: event loop, threads, breakpoints, steps and frames.
