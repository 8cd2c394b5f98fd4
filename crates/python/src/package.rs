//! The Python side, embedded as source.

macro_rules! modules {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../gdb/", $name, ".py")))),*]
    };
}

/// The modules of the package `gdb`, and their text.
pub const MODULES: &[(&str, &str)] = modules![
    "FrameDecorator",
    "FrameIterator",
    "__init__",
    "_breakpoints",
    "_commands",
    "_constants",
    "_errors",
    "_events",
    "_extensions",
    "_filters",
    "_frames",
    "_functions",
    "_gpu",
    "_link",
    "_manage",
    "_mi",
    "_objfiles",
    "_scripts",
    "_symbols",
    "_threads",
    "_types",
    "_values",
    "events",
    "printing",
    "prompt",
    "types",
    "xmethod"
];

/// Reads those modules from the socket, makes them importable, and serves.
pub const BOOTSTRAP: &str = include_str!("../bootstrap.py");
