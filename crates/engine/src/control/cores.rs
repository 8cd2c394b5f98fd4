//! Opens a core file as a program that never runs, and saves one.

use std::path::{Path, PathBuf};

use cores::{Core, GpuState, HostState, Search};
use machine::Signal;
use machine::gpu::{Fault, StopReason, WaveId};
use target::{Gpu, GpuEvent};
use values::Value;

use super::Report;
use crate::error::refuse;
use crate::inferior::{Inferior, Native};
use crate::{BackEnd, Cause, End, Engine, Error, GpuFault, Result, Thread, ThreadId};

/// What a core says about how its program ended.
#[derive(Clone, Debug)]
pub struct Ending {
    pub command: Option<String>,
    pub signal: Option<Signal>,
    /// The first wave that stands at a fault.
    pub fault: Option<(Thread, GpuFault)>,
}

impl Engine {
    /// The core files that are being examined, if any.
    pub fn core_files(&self) -> &[PathBuf] {
        &self.inferior.cores
    }

    /// Whether there is a program that can run, which a core's cannot.
    pub fn has_process(&self) -> bool {
        self.is_live() && self.core_files().is_empty()
    }

    /// Takes the place of any program, and selects the wave at fault. With [`BackEnd::Hardware`],
    /// AMD's library reads the waves.
    pub fn open_core(&mut self, paths: &[PathBuf]) -> Result<Ending> {
        let search = Search {
            program: self.files.path.clone(),
            kernel: self.files.launch_file.as_ref().map(|file| file.code().into()),
            sysroot: self.settings.sysroot.clone(),
            folders: self.settings.library_folders.clone(),
            preloaded: self.settings.device.library,
        };
        let Core { paths, host, mut gpu, command, signal, warnings, note, memory } =
            Core::open(paths, &search)?;
        if self.is_live() {
            self.end_run(if self.was_attached() { End::Detached } else { End::Killed })?;
        }
        if let Some(note) = note.filter(|_| self.settings.back_end == BackEnd::Hardware) {
            gpu = Some(Box::new(dbgapi::Hardware::for_core(note, memory)?) as Box<dyn Gpu>);
        }
        warnings.into_iter().for_each(|warning| self.warn(warning));
        let events: Vec<_> = std::iter::from_fn(|| gpu.as_mut()?.next_event()).collect();
        self.inferior = Inferior { host, gpu, cores: paths, ..Inferior::default() };
        self.adopt()?;
        self.values
            .set_variable("_exitsignal", signal.map_or_else(Value::void, |it| Value::int(it.0)));

        let mut first_fault = None;
        for event in events {
            match event {
                GpuEvent::CodeLoaded(code) => _ = self.load_code_object(&code),
                GpuEvent::Warning(text) => self.warn(text),
                GpuEvent::Stopped { wave, reason: StopReason::Fault(fault) } => {
                    first_fault = first_fault.or(Some((wave, fault)))
                }
                _ => {}
            }
        }
        self.stop_everything()?;
        self.announce_threads()?;
        let faulty = first_fault
            .and_then(|(wave, fault)| Some((self.threads.find(Native::Wave(wave))?, fault)));
        let Some((thread, fault)) = faulty else {
            if let Some(&first) = self.threads.those(|_| true).first() {
                self.present(first, &Cause::Paused)?;
            }
            return Ok(Ending { command, signal, fault: None });
        };
        let (pc, active) = (self.pc(thread)?, self.active_lanes(thread)?);
        let fault = GpuFault { fault, pc, active, whereabouts: None };
        self.present(thread, &Cause::GpuFault(fault.clone()))?;
        Ok(Ending { command, signal, fault: Some((self.thread(thread)?, fault)) })
    }

    pub fn close_core(&mut self) -> Result<()> {
        if self.core_files().is_empty() { Ok(()) } else { self.end_run(End::Killed) }
    }

    pub fn save_core(&mut self, path: &Path) -> Result<()> {
        if !self.has_process() {
            return refuse("You can't do that without a process to debug.");
        }
        self.update_waves()?;
        if self.threads.any(|entry| entry.running) {
            return refuse("A core file can be saved only while every thread is stopped.");
        }
        let waves = self.threads.those(|entry| !entry.exited).into_iter();
        let faults = waves.filter_map(|thread| self.fault_of(thread)).collect();
        let selected = self.selection.and_then(|focus| self.threads.get(focus.thread).ok());
        let current = selected.and_then(|entry| match entry.native() {
            Native::Host(tid) => Some((tid, entry.signal)),
            Native::Wave(_) => None,
        });
        let modules = self.program().modules().iter().filter(|it| it.is_gpu() && !it.is_embedded());
        let code = modules.map(|it| (it.name().to_owned(), it.bias(), it.image())).collect();
        let Inferior { host, gpu, .. } = &mut self.inferior;
        let gpu = gpu.as_mut().map(|gpu| -> Result<_> {
            let memory = gpu.simulator().map(|simulator| simulator.memory_map()).transpose()?;
            Ok(GpuState {
                agents: gpu.agents()?,
                queues: gpu.queues()?,
                dispatches: gpu.dispatches()?,
                waves: gpu.waves()?,
                faults,
                code,
                memory: memory.unwrap_or_default(),
                source: gpu,
            })
        });
        // A program that has not used the GPU leaves an ordinary core.
        let gpu = gpu.transpose()?.filter(|gpu| !gpu.queues.is_empty() || !gpu.memory.is_empty());
        let host = host.as_deref_mut().map(|host| HostState { host, current });
        cores::write(path, host, gpu).map_err(Error::from)
    }

    /// Of a fault that has been shown, and is not the last stop, only the signal is remembered.
    fn fault_of(&self, thread: ThreadId) -> Option<(WaveId, Fault)> {
        let entry = self.threads.get(thread).ok()?;
        let last = self.last_stop().filter(|stop| stop.thread.id == thread);
        let fault = match (&entry.report, last.map(|stop| &stop.cause)) {
            (Some(Report::Fault(fault)), _) => fault.clone(),
            (_, Some(Cause::GpuFault(shown))) => shown.fault.clone(),
            // A wave goes on after a trap.
            _ => Fault::Unlocated(entry.fault.filter(|&signal| signal != Signal::TRAP)?),
        };
        Some((entry.wave()?.id, fault))
    }
}
