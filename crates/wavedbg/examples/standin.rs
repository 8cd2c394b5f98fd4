//! Runs a command on a make-believe machine, whose GPU driver is the stand-in.
//!
//! Usage: standin CHIP COMMAND [ARGUMENTS...]

use std::error::Error;
use std::process::{Command, ExitCode};

use device::{Config, Library};
use isa::Chip;
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use standin::StandIn;

const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libhsa-runtime64.so.1"));

fn main() -> Result<ExitCode, Box<dyn Error + Send + Sync>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [chip, command, arguments @ ..] = &arguments[..] else {
        return Err("usage: standin CHIP COMMAND [ARGUMENTS...]".into());
    };
    let chip = Some(Chip::from_name(&chip.to_string_lossy()).ok_or("unknown chip")?);
    let machine = StandIn::new(&Config {
        chip,
        library: Library(&[("runtime", RUNTIME)]),
        ..Config::default()
    })?;
    let mut child = Command::new(command).args(arguments).envs(machine.environment()).spawn()?;
    // SAFETY: it installs no handler. Ctrl-C is for the command.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    machine.serve(pidfd_open(Pid::from_child(&child), PidfdFlags::empty())?)?;
    Ok(child.wait()?.code().map_or(ExitCode::FAILURE, |status| ExitCode::from(status as u8)))
}
