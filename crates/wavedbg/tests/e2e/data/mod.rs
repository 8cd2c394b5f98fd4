//! Expressions, values, types and source, on host and GPU frames.

mod against_gdb;
mod debug_information;
mod every_local;
mod gpu;
mod macros;

const HOST: &str = "tests/programs/data/host.cpp";

/// A breakpoint on the line of `source` that holds `marker`.
fn break_at(source: &str, marker: &str) -> String {
    let file = source.rsplit('/').next().unwrap();
    format!("break {file}:{}", testkit::line_of(source, marker))
}
