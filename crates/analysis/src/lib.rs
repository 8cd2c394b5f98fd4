//! The profiler: an observer of execution that counts, in [`profile`]. The checkers are in `check`.

pub mod profile;
