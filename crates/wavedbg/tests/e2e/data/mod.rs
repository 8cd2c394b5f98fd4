//! Expressions, values, types and source, on host and GPU frames.

mod every_local;
