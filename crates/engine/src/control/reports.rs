//! Gathers what the back ends report, to be judged in turn.

use machine::gpu::{Fault, StopReason, WatchId};
use machine::{LaneMask, Signal};
use target::{GpuEvent, HostEvent, HostStop};

use super::{Fork, unless_gone};
use crate::breakpoints::Trigger;
use crate::files::Changes;
use crate::inferior::Native;
use crate::{End, Engine, Finding, Result, ThreadId};

/// Why a thread stopped.
pub enum Report {
    Trap,
    Stepped,
    Accessed(Trigger),
    /// It entered an inlined call, which takes no instruction.
    EnteredInline,
    /// The wave ended during a single step.
    Ended,
    Signal(Signal),
    Fault(Fault),
    Nan(LaneMask),
    Finding(Finding),
    LibrariesChanged,
    Forked(Fork),
    Syscall {
        number: u32,
        is_return: bool,
    },
    Exec,
}

/// What may stop the program, but no thread did.
pub enum Unowned {
    Copy(WatchId),
    Code(Changes),
}

impl From<HostStop> for Report {
    fn from(stop: HostStop) -> Self {
        match stop {
            HostStop::Breakpoint => Self::Trap,
            HostStop::Step => Self::Stepped,
            HostStop::Watch(ids) => Self::Accessed(Trigger { ids, by: None }),
            HostStop::Signal(signal) => Self::Signal(signal),
            HostStop::LibrariesChanged => Self::LibrariesChanged,
            HostStop::Forked { child, vfork } => Self::Forked(Fork { child, vfork }),
            HostStop::Syscall { number, is_return } => Self::Syscall { number, is_return },
            HostStop::Exec => Self::Exec,
        }
    }
}

impl From<StopReason> for Report {
    fn from(reason: StopReason) -> Self {
        match reason {
            StopReason::Breakpoint => Self::Trap,
            StopReason::Step => Self::Stepped,
            StopReason::Watch { id, lanes, access } => {
                Self::Accessed(Trigger { ids: vec![id], by: Some((lanes, access)) })
            }
            StopReason::Fault(fault) => Self::Fault(fault),
            StopReason::Nan { lanes } => Self::Nan(lanes),
            StopReason::Finding { kind, report, lanes, other } => {
                Self::Finding(Finding { kind, report, lanes, other })
            }
        }
    }
}

impl Engine {
    /// Says whether there was anything.
    pub(super) fn gather_reports(&mut self) -> Result<bool> {
        let mut has_news = false;
        while let Some(event) = self.inferior.gpu.as_mut().and_then(|gpu| gpu.next_event()) {
            has_news = true;
            let absorbed = self.absorb_gpu_event(event);
            unless_gone(absorbed)?;
        }
        while let Some(event) =
            self.inferior.host.as_mut().map_or(Ok(None), |it| it.next_event())?
        {
            has_news = true;
            let absorbed = self.absorb_host_event(event);
            unless_gone(absorbed)?;
        }
        Ok(has_news)
    }

    fn absorb_host_event(&mut self, event: HostEvent) -> Result<()> {
        match event {
            HostEvent::Stopped { thread, reason } => {
                let known = self.threads.find(Native::Host(thread));
                // After an exec by another thread, the first thread's id lives again.
                let thread = known.map_or_else(|| self.add_host_thread(thread), Ok)?;
                if reason == HostStop::Exec {
                    self.threads.get_mut(thread)?.running = true;
                }
                self.file_report(thread, reason.into())?;
            }
            HostEvent::ThreadCreated(tid) => {
                let thread = self.add_host_thread(tid)?;
                if self.control.is_flowing || !self.control.calling.is_empty() {
                    self.mark_running(thread)?;
                }
            }
            HostEvent::ThreadExited(tid) => {
                if let Some(thread) = self.threads.find(Native::Host(tid)) {
                    self.remove_thread(thread)?;
                }
            }
            HostEvent::Interrupted => crate::interrupt::request(),
            HostEvent::Exited(status) => self.control.ending = Some(End::Exited(status)),
            HostEvent::Killed(signal) => self.control.ending = Some(End::Signalled(signal)),
        }
        Ok(())
    }

    fn absorb_gpu_event(&mut self, event: GpuEvent) -> Result<()> {
        match event {
            GpuEvent::CodeLoaded(code) => {
                let changes = self.load_code_object(&code);
                self.code_changed(changes);
            }
            GpuEvent::CodeUnloaded(id) => {
                // The process may have closed the GPU, and a new one would reuse the waves' ids.
                self.update_waves()?;
                let changes = self.unload_code_object(id);
                self.code_changed(changes);
            }
            GpuEvent::Stopped { wave, reason } => {
                let thread = self.number_wave(wave)?;
                self.control.has_moved = true;
                self.file_report(thread, reason.into())?;
            }
            GpuEvent::SteppedOffEnd(wave) => {
                if let Some(thread) = self.threads.find(Native::Wave(wave)) {
                    self.file_report(thread, Report::Ended)?;
                }
            }
            GpuEvent::Warning(text) => self.warn(text),
            GpuEvent::CopyWatched(id) => self.control.unowned.push_back(Unowned::Copy(id)),
            GpuEvent::LaunchEnded(status) => {
                self.control.ending = Some(status.map_or_else(End::Signalled, |()| End::Exited(0)));
            }
        }
        Ok(())
    }

    fn code_changed(&mut self, changes: Changes) {
        if self.settings.stop_on_library_events || self.catches_libraries() {
            self.control.unowned.push_back(Unowned::Code(changes));
        }
    }

    fn file_report(&mut self, thread: ThreadId, report: Report) -> Result<()> {
        let entry = self.threads.get_mut(thread)?;
        (entry.executing, entry.report) = (false, Some(report));
        if entry.running {
            self.control.reporting.push_back(thread);
        }
        Ok(())
    }

    /// Whether an access to this watch has been made, but not judged.
    pub(crate) fn is_trigger_waiting(&self, id: WatchId) -> bool {
        self.control.unowned.iter().any(|it| matches!(it, Unowned::Copy(copied) if *copied == id))
            || self.threads.any(
                |entry| matches!(&entry.report, Some(Report::Accessed(it)) if it.ids.contains(&id)),
            )
    }
}
