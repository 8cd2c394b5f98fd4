//! The loop that serves a program's GPU until the program ends.

use std::collections::BTreeSet;
use std::error::Error;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use device::{Client, Device, Event, LaunchFile};
use machine::gpu::{Fault, StopReason, WaveId};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use target::Port;

use super::process::Process;
use super::progress::Progress;
use super::{Job, core, hang, program, report};
use crate::output::printable_lines;
use crate::{COULD_NOT_RUN, FOUND_DEFECT};

/// How often we look up from the device's work while it is busy.
const GLANCE: Duration = Duration::from_millis(20);
/// How often we look for a hang and update the progress line.
const TICK: Duration = Duration::from_millis(250);

/// The most memory that `--save-on-fault` spends on what running dispatches have overwritten.
const CAPTURE_HISTORY: u64 = 8 << 30;

/// What a subcommand adds to a plain run.
pub trait Tool {
    /// More variables for the program.
    fn environment(&self) -> Vec<(OsString, OsString)> {
        Vec::new()
    }

    /// Sees each event before the loop acts on it. Every client's first is `Connected`, which is
    /// when to add observers, and its last is `Disconnected`, however the run ends.
    fn event(&mut self, _client: &mut Client, _event: &Event) {}

    /// Whether it has already told the user about the access on which a wave faults.
    fn has_explained_fault(&mut self, _client: &mut Client, _wave: WaveId) -> bool {
        false
    }

    /// A client is about to be killed, since none of its waves can move.
    fn deadlocked(&mut self, _client: &mut Client) {}
}

struct Session<'a> {
    job: &'a Job,
    tool: &'a mut dyn Tool,
    /// None for a launch file.
    process: Option<Process>,
    port: Option<Port>,
    progress: Progress,
    started: Instant,
    /// The clients that we have given up on, and killed.
    condemned: BTreeSet<u32>,
    /// The status to exit with, in place of the program's.
    verdict: Option<u8>,
    is_over: bool,
}

/// Returns the exit status.
pub fn run(job: &Job, tool: &mut dyn Tool) -> Result<u8, Box<dyn Error>> {
    let (mut device, process) = start(job, tool)?;
    let mut session = Session {
        job,
        tool,
        // A run is useful without a way to attach.
        port: process.as_ref().and_then(|_| Port::open().ok()),
        process,
        progress: Progress::default(),
        started: Instant::now(),
        condemned: BTreeSet::new(),
        verdict: None,
        is_over: false,
    };
    let mut next_tick = session.started + TICK;
    while !session.has_ended(&mut device) {
        let is_busy = session.work(&mut device)?;
        if session.wait(&mut device, is_busy) {
            session.progress.clear();
            device = session.port.as_ref().expect("it was readable").serve(device);
        }
        if Instant::now() >= next_tick {
            session.tick(&mut device);
            next_tick = Instant::now() + TICK;
        }
    }
    session.progress.clear();
    device.clients().for_each(|client| session.tool.event(client, &Event::Disconnected));
    Ok(session.verdict.or(session.process.as_ref().and_then(|process| process.status)).unwrap_or(0))
}

fn start(job: &Job, tool: &dyn Tool) -> Result<(Device, Option<Process>), Box<dyn Error>> {
    let path = Path::new(&job.program);
    if LaunchFile::is_one(path) {
        if !job.arguments.is_empty() {
            return Err("a launch file takes no arguments; options go before it".into());
        }
        return Ok((Device::launch(&job.config, &LaunchFile::open(path, &job.config)?)?, None));
    }
    let path = program::find(&job.program)?;
    let device = Device::new(&job.config, &path)?;
    let environment =
        [device.environment(&|name| std::env::var_os(name)), tool.environment()].concat();
    let process = Process::spawn(&path, &job.program, &job.arguments, environment);
    Ok((device, Some(process.map_err(|error| format!("{}: {error}", job.program.display()))?)))
}

impl Session<'_> {
    /// Children that are still using the GPU are waited for, since they cannot outlive it.
    fn has_ended(&self, device: &mut Device) -> bool {
        let has_exited = self.process.as_ref().is_some_and(|process| process.status.is_some());
        self.is_over || (has_exited && device.clients().next().is_none())
    }

    /// Lets the device work for a moment, and says whether it has more to do.
    fn work(&mut self, device: &mut Device) -> device::Result<bool> {
        let start = Instant::now();
        loop {
            let is_busy = device.advance()?;
            let mut has_left = false;
            while let Some((pid, event)) = device.next_event() {
                has_left |= event == Event::Disconnected;
                self.handle(device, pid, &event);
            }
            self.progress.clear_if_done(device);
            // A client that has left is gone after one more round, and is not to be told of twice.
            if !has_left && (!is_busy || self.is_over || start.elapsed() >= GLANCE) {
                return Ok(is_busy);
            }
        }
    }

    /// Sleeps until there is something to do, and says whether a debugger is asking to attach.
    fn wait(&mut self, device: &mut Device, is_busy: bool) -> bool {
        let has_work = device.clients().any(|client| client.has_work());
        let patience = if is_busy || self.has_ended(device) {
            Some(Duration::ZERO)
        } else {
            (has_work || self.job.timeout.is_some()).then_some(TICK)
        };
        let notifier = device.notifier();
        let mut waits = vec![PollFd::new(&notifier, PollFlags::IN)];
        waits.extend(self.process.as_ref().map(|process| PollFd::new(process, PollFlags::IN)));
        waits.extend(self.port.as_ref().map(|port| PollFd::new(port, PollFlags::IN)));
        _ = poll(&mut waits, patience.and_then(|time| Timespec::try_from(time).ok()).as_ref());
        let is_ready =
            |index: usize| waits.get(index).is_some_and(|wait| !wait.revents().is_empty());
        let (has_signal, has_debugger) = (is_ready(1), is_ready(2));
        if let Some(process) = self.process.as_mut().filter(|_| has_signal) {
            self.is_over |= process.attend().is_some();
        }
        has_debugger
    }

    fn handle(&mut self, device: &mut Device, pid: u32, event: &Event) {
        if let Some(client) = device.client(pid) {
            self.tool.event(client, event);
        }
        match (event, device.client(pid)) {
            (Event::Disconnected, _) => _ = self.condemned.remove(&pid),
            _ if self.condemned.contains(&pid) => {}
            (Event::Stopped { wave, reason: StopReason::Fault(fault) }, Some(client)) => {
                let report = match self.tool.has_explained_fault(client, *wave) {
                    true => "GPU fault: that access ends the program\n".into(),
                    false => report::fault(client, *wave, fault),
                } + &self.capture(client, *wave);
                let culprit = Some((*wave, fault.clone()));
                let report = report + &core::save(self.job.core.as_deref(), device, pid, culprit);
                self.condemn(device, pid, &report, !matches!(fault, Fault::Unsupported(_)));
            }
            (Event::Failed(failure), _) => {
                let heading = if failure.is_defect { "GPU fault: " } else { "" };
                self.condemn(
                    device,
                    pid,
                    &format!("{heading}{}\n", failure.message),
                    failure.is_defect,
                );
            }
            (Event::Connected, Some(client)) if self.job.capture.is_some() => {
                client.simulator().set_history_budget(CAPTURE_HISTORY);
            }
            (Event::Connected, Some(client)) if self.job.timeout.is_some() => {
                hang::keep_history(client)
            }
            (Event::LaunchEnded(_), _) => self.is_over = true,
            _ => device.dismiss(pid, event),
        }
    }

    /// Saves a wave's dispatch if that was asked for, and returns a line that says how it went.
    fn capture(&self, client: &mut Client, wave: WaveId) -> String {
        let Some((folder, wave)) =
            self.job.capture.as_ref().zip(client.simulator().wave(wave).ok())
        else {
            return String::new();
        };
        match client.save_dispatch(wave.dispatch, folder) {
            Ok(file) => {
                format!("wavedbg: saved the dispatch; debug it with: wavedbg {}\n", file.display())
            }
            Err(error) => format!("wavedbg: {error}\n"),
        }
    }

    /// Reports, and kills one process. If that is a child, such as one test of many, the rest go on.
    fn condemn(&mut self, device: &mut Device, pid: u32, report: &str, is_defect: bool) {
        self.progress.clear();
        if let Some(client) = device.client(pid) {
            client.flush_streams();
        }
        let is_child = self.process.as_ref().is_some_and(|process| process.id() != pid);
        let name = std::fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
        let whose =
            if is_child { format!("process {pid} ({}): ", name.trim()) } else { String::new() };
        _ = std::io::stderr()
            .write_all(printable_lines(&format!("wavedbg: {whose}{report}")).as_bytes());
        self.verdict = self.verdict.max(Some(if is_defect { FOUND_DEFECT } else { COULD_NOT_RUN }));
        self.condemned.insert(pid);
        self.is_over |= !is_child;
        match (&self.process, Pid::from_raw(pid as i32)) {
            (Some(process), _) if !is_child => process.signal(Signal::KILL),
            (_, Some(child)) => _ = kill_process(child, Signal::KILL),
            _ => {}
        }
    }

    fn tick(&mut self, device: &mut Device) {
        self.progress.update(device);
        let expired = self.job.timeout.filter(|&timeout| self.started.elapsed() >= timeout);
        let pids: Vec<u32> = device.clients().map(|client| client.pid()).collect();
        let mut is_explained = false;
        for pid in pids {
            let Some(client) = device.client(pid).filter(|_| !self.condemned.contains(&pid)) else {
                continue;
            };
            if self.job.timeout.is_some() && self.job.capture.is_none() {
                hang::review_history(client);
            }
            let heading = match expired {
                _ if client.is_deadlocked() => {
                    self.tool.deadlocked(client);
                    "GPU deadlock: no wave can move, and nothing is left to release one".into()
                }
                Some(timeout) if !client.simulator().waves().is_empty() => timed_out(timeout),
                _ => continue,
            };
            let report = format!("{heading}\n{}", hang::waves(client));
            let report = report + &core::save(self.job.core.as_deref(), device, pid, None);
            self.condemn(device, pid, &report, true);
            is_explained = true;
        }
        if let Some(timeout) = expired.filter(|_| !self.has_ended(device)) {
            if !is_explained {
                let pid = self.process.as_ref().map_or(Device::LAUNCH, Process::id);
                let report = format!("{}, with no wave on the GPU\n", timed_out(timeout));
                self.condemn(device, pid, &report, true);
            }
            self.is_over = true;
        }
    }
}

fn timed_out(timeout: Duration) -> String {
    let seconds = timeout.as_secs_f64();
    format!(
        "timeout: still running after {seconds} second{}",
        if seconds == 1.0 { "" } else { "s" }
    )
}
