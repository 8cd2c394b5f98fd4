//! `wavedbg self-test`: tries the hardware back end on this machine's GPU, and prints a report.

mod trials;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use self::trials::{SOURCE, Session, TRIALS};
use crate::Outcome;

const HELP: &str = "\
Usage: wavedbg self-test

Compiles a small HIP program with hipcc, or with $HIPCC, and debugs it on this machine's GPU.
Two of its runs fault on purpose, so use a GPU that nothing else depends on.
Exits with 1 if a trial fails. Please report the whole output, whatever it says.
";

const TIME_LIMIT: &str = "120s";

pub fn main(args: &[OsString]) -> Outcome {
    match args {
        [] => {}
        [word] if word == "--help" || word == "-h" => {
            print!("{HELP}");
            return Ok(ExitCode::SUCCESS);
        }
        [word, ..] => return Err(format!("self-test takes no {word:?}").into()),
    }
    let gpu = dbgapi::probe().usable().map_err(|why| format!("no GPU can be tested: {why}"))?;
    let library = dbgapi::Installation::find()?;
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    println!("wavedbg {} on Linux {}", env!("CARGO_PKG_VERSION"), kernel.trim());
    println!("{}, through ROCdbgapi {} ({})", gpu.chip, library.version, library.path.display());

    let folder = tempfile::tempdir()?;
    compile(&gpu.chip, folder.path())?;
    let mut failures = 0;
    for (name, sessions) in TRIALS {
        match sessions.iter().try_for_each(|session| debug(session, folder.path())) {
            Ok(()) => println!("ok    {name}"),
            Err(account) => {
                println!("FAIL  {name}");
                account.lines().for_each(|line| println!("      | {line}"));
                failures += 1;
            }
        }
    }
    println!("{} of {} trials passed.", TRIALS.len() - failures, TRIALS.len());
    Ok(ExitCode::from(u8::from(failures > 0)))
}

fn compile(chip: &str, folder: &Path) -> Result<(), String> {
    let rocm = env::var_os("ROCM_PATH").map_or_else(|| "/opt/rocm".into(), PathBuf::from);
    let installed = Some(rocm.join("bin/hipcc")).filter(|path| path.exists());
    let compiler = env::var_os("HIPCC").map(PathBuf::from).or(installed).unwrap_or("hipcc".into());
    let (source, program) = (folder.join("tiles.hip"), folder.join("tiles"));
    let mut command = Command::new(&compiler);
    command
        .args(["-g", "-O0", "-w", &format!("--offload-arch={chip}"), "-o"])
        .args([&program, &source]);
    match fs::write(source, SOURCE).and_then(|()| command.output()) {
        Ok(done) if done.status.success() => Ok(()),
        Ok(done) => Err(format!(
            "{} failed:\n{}",
            compiler.display(),
            String::from_utf8_lossy(&done.stderr)
        )),
        Err(error) => {
            Err(format!("cannot run {}: {error}; HIPCC names another", compiler.display()))
        }
    }
}

/// The error is the whole transcript.
fn debug(session: &Session, folder: &Path) -> Result<(), String> {
    let mut command = Command::new("timeout");
    command
        .args(["--signal=KILL", TIME_LIMIT])
        .arg(env::current_exe().map_err(|it| it.to_string())?);
    command.args(["-nx", "-batch"]).args(session.arguments.split(' '));
    let commands: Vec<_> =
        session.commands.iter().map(|it| trials::with_line_numbers(it)).collect();
    command.args(commands.iter().flat_map(|line| ["-ex", line]));
    let done = command.current_dir(folder).stdin(Stdio::null()).output();
    let done = done.map_err(|error| format!("cannot run timeout: {error}"))?;
    let [output, errors] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let mut rest = &*output;
    for expected in session.expected {
        rest = rest.split_once(expected).map(|(_, after)| after).ok_or_else(|| {
            let asked = format!("wavedbg {}: {}", session.arguments, commands.join("; "));
            format!("{asked}\nexpected {expected:?} ({})\n{output}{errors}", done.status)
        })?;
    }
    Ok(())
}
