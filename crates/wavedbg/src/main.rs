//! The `wavedbg` binary: picks a subcommand and wires the crates together.

mod check;
mod debug;
mod demo;
mod disasm;
mod doctor;
mod output;
mod profile;
mod report_file;
mod run;
mod self_test;
mod triage;

use std::ffi::OsString;
use std::process::ExitCode;

/// The exit status when a GPU fault, a hang or a defect was found.
const FOUND_DEFECT: u8 = 66;
/// The exit status when wavedbg could not do its job.
const COULD_NOT_RUN: u8 = 125;

/// A subcommand's exit status, or why wavedbg could not do its job.
type Outcome = Result<ExitCode, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().skip(1).collect();
    let outcome = choose_cpu().and_then(|()| match args.first().and_then(|word| word.to_str()) {
        Some("run") => run::main(&args[1..]),
        Some("check") => check::main(&args[1..]),
        Some("profile") => profile::main(&args[1..]),
        Some("disasm") => disasm::main(&args[1..]),
        Some("triage") => triage::main(&args[1..]),
        Some("demo") => demo::main(&args[1..]),
        Some("self-test") => self_test::main(&args[1..]),
        Some("doctor") => doctor::main(&args[1..]),
        _ => debug::main(&args),
    });
    outcome.unwrap_or_else(|error| {
        // An error may quote the file that caused it.
        eprintln!("wavedbg: {}", output::printable_lines(error.to_string().trim_end()));
        ExitCode::from(COULD_NOT_RUN)
    })
}

/// `WAVEDBG_CPU` keeps the simulator from the host's newer vector extensions.
fn choose_cpu() -> Result<(), Box<dyn std::error::Error>> {
    let Some(name) = std::env::var_os("WAVEDBG_CPU").filter(|name| !name.is_empty()) else {
        return Ok(());
    };
    let name = name.to_string_lossy();
    Ok(alu::Cpu::choose(&name).map_err(|error| format!("WAVEDBG_CPU={name}: {error}"))?)
}
