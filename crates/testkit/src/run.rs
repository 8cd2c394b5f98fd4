//! Runs the wavedbg binary to its end.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

/// Only so that a hang fails its test instead of stalling the rest.
const TIME_LIMIT: &str = "300s";

pub struct Wavedbg(Command);

#[derive(Debug)]
pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Wavedbg {
    pub fn new(binary: &str) -> Self {
        let mut command = Command::new("timeout");
        command.args(["--signal=KILL", TIME_LIMIT, binary]).stdin(Stdio::null());
        Self(command)
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    pub fn args(mut self, arguments: &[&str]) -> Self {
        self.0.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn current_dir(mut self, folder: &Path) -> Self {
        self.0.current_dir(folder);
        self
    }

    pub fn input(mut self, text: &str) -> Self {
        let mut file = tempfile::tempfile().expect("a temporary file");
        file.write_all(text.as_bytes()).and_then(|()| file.rewind()).expect("a writable file");
        self.0.stdin(file);
        self
    }

    /// Debugs `program` in batch mode.
    pub fn batch(self, program: &Path, commands: &[&str]) -> Finished {
        let debugger = self.args(&["-nx", "-batch"]).arg(program);
        commands
            .iter()
            .fold(debugger, |debugger, command| debugger.args(&["-ex", command]))
            .finish()
    }

    pub fn finish(mut self) -> Finished {
        let output = self.0.output().expect("wavedbg starts");
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let Some(status) = output.status.code() else {
            panic!("wavedbg hung or crashed ({}):\n{stdout}{stderr}", output.status)
        };
        assert!(!stderr.contains("panicked at"), "{stdout}{stderr}");
        Finished { status, stdout, stderr }
    }
}

impl Finished {
    /// Asserts that standard output has each piece, in this order.
    #[track_caller]
    pub fn assert_prints(&self, pieces: &[&str]) {
        let mut rest = self.stdout.as_str();
        for piece in pieces {
            let Some((_, after)) = rest.split_once(piece) else {
                panic!("missing, or out of order: {piece:?}\n{}{}", self.stdout, self.stderr)
            };
            rest = after;
        }
    }
}
