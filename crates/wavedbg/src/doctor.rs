//! `wavedbg doctor`: what this machine has that wavedbg uses, and how to get the rest.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use crate::Outcome;

const HELP: &str = "\
Usage: wavedbg doctor

Reports what wavedbg can use on this machine, and how to mend what is missing.
Exits with 1 if the simulator or the debugger cannot work, and otherwise with 0.
";

/// What was found, or else what is wrong.
type Finding = Result<String, String>;

struct Probe {
    name: &'static str,
    look: fn() -> Finding,
    remedy: &'static str,
    is_essential: bool,
}

const PROBES: [Probe; 7] = [
    Probe {
        name: "simulator",
        look: simulator,
        remedy: "It needs memfd_create and no limit on address space (ulimit -v).",
        is_essential: true,
    },
    Probe {
        name: "ptrace",
        look: ptrace,
        remedy: "In a container, add --cap-add=SYS_PTRACE; else lower kernel.yama.ptrace_scope.",
        is_essential: true,
    },
    Probe {
        name: "attach",
        look: attach,
        remedy: "For -p PID, use root or set kernel.yama.ptrace_scope to 0.",
        is_essential: false,
    },
    Probe {
        name: "HIP runtime",
        look: hip_runtime,
        remedy: "HIP programs need it, and launch files do not. On Debian, install hipcc.",
        is_essential: false,
    },
    Probe {
        name: "Python",
        look: python,
        remedy: "Scripts and pretty-printers need it. Install python3, or set WAVEDBG_PYTHON.",
        is_essential: false,
    },
    Probe {
        name: "dbgapi",
        look: debugger_library,
        remedy: "Only a physical GPU needs it. Install ROCm's rocm-dbgapi.",
        is_essential: false,
    },
    Probe {
        name: "GPU",
        look: || dbgapi::probe().usable().map(|gpu| gpu.chip.clone()),
        remedy: "Programs run on the simulator. docs/hardware.md says what a physical GPU needs.",
        is_essential: false,
    },
];

pub fn main(args: &[OsString]) -> Outcome {
    match args {
        [] => {}
        [word] if word == "--help" || word == "-h" => {
            print!("{HELP}");
            return Ok(ExitCode::SUCCESS);
        }
        [word, ..] => return Err(format!("doctor takes no {word:?}").into()),
    }
    let mut can_work = true;
    for Probe { name, look, remedy, is_essential } in PROBES {
        match look() {
            Ok(found) => println!("ok       {name:<12} {found}"),
            Err(fault) => {
                println!("missing  {name:<12} {fault}\n{:22}{remedy}", "");
                can_work &= !is_essential;
            }
        }
    }
    Ok(ExitCode::from(u8::from(!can_work)))
}

/// Runs a session of this binary, and returns the last line of its output or of its complaint.
fn session(args: &[&str]) -> Finding {
    let done = env::current_exe()
        .and_then(|wavedbg| Command::new(wavedbg).args(args).stdin(Stdio::null()).output())
        .map_err(|error| error.to_string())?;
    let last_line = |text| String::from_utf8_lossy(text).lines().last().unwrap_or("").to_owned();
    if done.status.success() { Ok(last_line(&done.stdout)) } else { Err(last_line(&done.stderr)) }
}

fn simulator() -> Finding {
    session(&["demo", "-nx", "-batch", "-ex", "continue"]).map(|_| "ran the demo's kernel".into())
}

fn ptrace() -> Finding {
    session(&["-nx", "-batch", "-ex", "starti", "/bin/sh"])
        .map(|_| "started a program under the debugger".into())
}

fn attach() -> Finding {
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    match scope.trim() {
        "" | "0" => Ok("allowed for your own processes".into()),
        "1" | "2" if rustix::process::geteuid().is_root() => Ok("allowed for root".into()),
        scope => Err(format!("kernel.yama.ptrace_scope is {scope}")),
    }
}

fn hip_runtime() -> Finding {
    let chosen = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let rocm = env::var_os("ROCM_PATH").map_or_else(|| "/opt/rocm".into(), PathBuf::from);
    let system = ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"].map(PathBuf::from);
    let folders = env::split_paths(&chosen).chain([rocm.join("lib")]).chain(system);
    let mut files = folders.flat_map(fs::read_dir).flatten().flatten();
    let library = files.find(|it| it.file_name().as_encoded_bytes().starts_with(b"libamdhip64.so"));
    let path = library.and_then(|library| library.path().canonicalize().ok());
    path.map(|path| path.display().to_string()).ok_or_else(|| "no libamdhip64.so".into())
}

fn debugger_library() -> Finding {
    dbgapi::Installation::find().map(|it| format!("{} {}", it.version, it.path.display()))
}

fn python() -> Finding {
    session(&["-nx", "-batch", "-ex", "python print(sys.version.split()[0], sys.executable)"])
}
