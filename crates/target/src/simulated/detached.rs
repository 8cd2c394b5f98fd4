//! Keeps a simulated GPU working for a program that the debugger has let go.

use std::sync::Mutex;
use std::thread::{self, JoinHandle};

use device::Device;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use crate::{During, Result};

#[derive(Clone, Copy)]
pub(super) struct Program {
    pub pid: u32,
    /// When it was last stopped. A later look may fall in the middle of an `exec`, before the
    /// runtime is loaded again.
    pub had_gpu_runtime: bool,
}

struct Detached {
    program: Program,
    server: JoinHandle<()>,
}

static DETACHED: Mutex<Vec<Detached>> = Mutex::new(Vec::new());

pub(super) fn serve(mut device: Device, program: Program) -> Result<()> {
    // A launch file has no process, and ends with its debugger.
    let Some(process) = Pid::from_raw(program.pid as i32) else { return Ok(()) };
    let exit = pidfd_open(process, PidfdFlags::empty()).during("Cannot watch the program")?;
    let server = thread::spawn(move || {
        while let Ok(is_busy) = device.advance() {
            while let Some((pid, event)) = device.next_event() {
                device.dismiss(pid, &event);
            }
            let notifier = device.notifier();
            let mut waits =
                [PollFd::new(&exit, PollFlags::IN), PollFd::new(&notifier, PollFlags::IN)];
            _ = poll(&mut waits, is_busy.then_some(&Default::default()));
            if !waits[0].revents().is_empty() {
                break;
            }
        }
    });
    let detached = Detached { program, server };
    DETACHED.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).push(detached);
    Ok(())
}

/// Waits for the detached programs that would lose their GPU if we left, and announces each.
pub fn wait_for_detached(announce: impl Fn(u32)) {
    let detached =
        std::mem::take(&mut *DETACHED.lock().unwrap_or_else(|poisoned| poisoned.into_inner()));
    for Detached { program: Program { pid, had_gpu_runtime }, server } in detached {
        if !server.is_finished() && (had_gpu_runtime || has_gpu_runtime(pid)) {
            announce(pid);
            _ = server.join();
        }
    }
}

/// A program that has not opened the GPU yet needs it all the same.
pub(super) fn has_gpu_runtime(pid: u32) -> bool {
    let maps = std::fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    ["libamdhip64", "libomptarget"].iter().any(|runtime| maps.contains(runtime))
}
