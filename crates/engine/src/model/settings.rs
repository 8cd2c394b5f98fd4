//! What the user can set about running a program.

use std::collections::BTreeMap;

use machine::Signal;
use regex::Regex;
use target::Launch;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SchedulerLocking {
    Off,
    /// Only the selected thread runs.
    On,
    /// Only the selected thread runs during a step.
    Step,
    /// GDB's default, which is the same as `Off` here.
    #[default]
    Replay,
}

/// What happens when a thread gets a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SignalPolicy {
    pub stop: bool,
    pub print: bool,
    pub pass: bool,
}

/// Functions that a step does not enter: those that match both patterns.
#[derive(Clone, Debug)]
pub struct Skip {
    /// For the path of its source file.
    pub file: Option<Regex>,
    /// For its name, with its parameter types in C++.
    pub function: Option<Regex>,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The arguments, environment, directory and terminal of the next run.
    pub launch: Launch,
    pub back_end: crate::BackEnd,
    /// Where the files that a core names are sought first.
    pub sysroot: std::path::PathBuf,
    /// The folders in which those files are sought next, by their last component.
    pub library_folders: Vec<std::path::PathBuf>,
    pub(crate) precise: Vec<target::Precision>,
    /// The GPU to simulate. Set it before a program is loaded.
    pub device: target::Config,
    /// Change it only while no program runs.
    pub non_stop: bool,
    pub scheduler_locking: SchedulerLocking,
    /// Whether steps and breakpoints pass over code in which the lanes are inactive.
    pub lane_divergence: bool,
    /// Whether a step stops in a function that has no line information.
    pub step_into_undebuggable: bool,
    /// Whether a fork's child is debugged in place of its parent.
    pub follow_children: bool,
    pub skips: Vec<Skip>,
    pub stop_on_library_events: bool,
    pub hardware_watchpoints: bool,
    /// Whether a function that an expression called is abandoned when it gets a signal.
    pub unwind_on_signal: bool,
    /// The same for a call that throws a C++ exception out of the function.
    pub unwind_on_exception: bool,
    pub backtrace_past_main: bool,
    pub backtrace_limit: Option<usize>,
    /// In bytes. Change it with `Engine::set_history_budget`.
    pub history_budget: u64,
    /// Whether waves stop at defects. Change it with `Engine::set_checking`.
    pub checks: bool,
    signals: BTreeMap<Signal, SignalPolicy>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            launch: Launch { environment: std::env::vars_os().collect(), ..Launch::default() },
            back_end: crate::BackEnd::default(),
            sysroot: std::path::PathBuf::new(),
            library_folders: Vec::new(),
            precise: Vec::new(),
            device: target::Config::default(),
            non_stop: false,
            scheduler_locking: SchedulerLocking::default(),
            lane_divergence: true,
            step_into_undebuggable: false,
            follow_children: false,
            skips: Vec::new(),
            stop_on_library_events: false,
            hardware_watchpoints: true,
            unwind_on_signal: false,
            unwind_on_exception: true,
            backtrace_past_main: false,
            backtrace_limit: None,
            history_budget: Self::DEFAULT_HISTORY_BUDGET,
            checks: false,
            signals: BTreeMap::new(),
        }
    }
}

impl Settings {
    pub const DEFAULT_HISTORY_BUDGET: u64 = 1 << 30;

    pub fn signal_policy(&self, signal: Signal) -> SignalPolicy {
        self.signals.get(&signal).copied().unwrap_or_else(|| {
            // 32 and 33 belong to the C library's threads.
            let routine = matches!(
                signal.0,
                libc::SIGALRM
                    | libc::SIGURG
                    | libc::SIGIO
                    | libc::SIGVTALRM
                    | libc::SIGPROF
                    | libc::SIGCHLD
                    | libc::SIGWINCH
                    | 32
                    | 33
            );
            let ours = signal == Signal::INT || signal == Signal::TRAP;
            SignalPolicy { stop: !routine, print: !routine, pass: !ours }
        })
    }

    pub(crate) fn is_skipped(&self, frame: &symbols::InlineFrame) -> bool {
        let path = frame.position.as_ref().map(|it| it.file.path().to_string_lossy());
        self.skips.iter().any(|Skip { file, function }| {
            file.as_ref().is_none_or(|file| path.as_ref().is_some_and(|it| file.is_match(it)))
                && function.as_ref().is_none_or(|it| it.is_match(&frame.function.full_name()))
        })
    }

    pub fn set_signal_policy(&mut self, signal: Signal, policy: SignalPolicy) {
        self.signals.insert(signal, policy);
    }
}
