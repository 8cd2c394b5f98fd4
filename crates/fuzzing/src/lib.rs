//! Feeds arbitrary bytes to each parser that we wrote. None may panic or hang.
//!
//! `tests/` runs each target on seeded damage to its samples; `tools/fuzz` runs it under libFuzzer.

mod files;
pub mod samples;
mod session;

pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    /// Good inputs to start from.
    pub samples: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: &[Target] = &[
    Target { name: "instruction", run: files::instruction, samples: samples::instructions },
    Target { name: "bundle", run: files::bundle, samples: samples::bundles },
    Target { name: "dump", run: files::dump, samples: || samples::folder("tests/dumps") },
    Target { name: "launch-file", run: files::launch_file, samples: samples::launch_files },
    Target { name: "message", run: files::message, samples: samples::messages },
    Target { name: "debug-info", run: session::debug_info, samples: samples::debug_info },
    Target {
        name: "expression",
        run: session::expression,
        samples: || samples::lines("expressions"),
    },
    Target { name: "core", run: session::core, samples: || vec![session::core_of_demo()] },
    Target { name: "mi", run: session::mi, samples: || samples::lines("mi") },
    Target { name: "dap", run: session::dap, samples: || samples::lines("dap") },
];

pub fn target(name: &str) -> &'static Target {
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| panic!("no target {name}"))
}
