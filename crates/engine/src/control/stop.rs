//! Stops threads, and tells the front end.

use machine::gpu::Fault;
use machine::{LaneMask, Signal};
use values::Value;

use super::reports::Report;
use crate::{Cause, Engine, Error, Event, HitDetail, Result, Stop, ThreadId};

impl Cause {
    /// The lanes that it is about, if it names any.
    fn lanes(&self) -> Option<LaneMask> {
        let lanes = match self {
            Self::Hits(hits) => hits.iter().find_map(|hit| hit.lanes),
            Self::Finding(finding) => Some(finding.lanes),
            Self::GpuFault(fault) => match fault.fault {
                Fault::Memory { lanes, .. } | Fault::Arithmetic { lanes } => Some(lanes),
                _ => None,
            },
            _ => None,
        };
        lanes.filter(|lanes| !lanes.is_empty())
    }

    fn is_breakpoint(&self) -> bool {
        let is_code = |detail: &HitDetail| matches!(detail, HitDetail::Code { .. });
        matches!(self, Self::Hits(hits) if hits.iter().all(|hit| is_code(&hit.detail)))
    }
}

impl Engine {
    /// Stops the selected thread in non-stop mode, unless `all_threads`; otherwise everything.
    pub fn interrupt(&mut self, all_threads: bool) -> Result<()> {
        if !self.is_live() {
            return Err(Error::NotRunning);
        }
        if !self.settings.non_stop {
            return if self.is_anything_running() { self.interrupt_foreground() } else { Ok(()) };
        }
        self.update_waves()?;
        let mut threads = self.threads.those(|entry| entry.running);
        threads
            .retain(|&thread| all_threads || self.selection.is_some_and(|it| it.thread == thread));
        self.pause(&threads)?;
        threads.retain(|&thread| self.threads.get(thread).is_ok_and(|entry| !entry.exited));
        threads.into_iter().try_for_each(|thread| self.report_stop(thread, Cause::Paused))
    }

    /// Ctrl-C, when it came to the debugger and not to the program.
    pub(super) fn interrupt_foreground(&mut self) -> Result<()> {
        self.stop_awaited(Cause::Signal(Signal::INT))
    }

    pub(super) fn report_nothing_resumed(&mut self) -> Result<()> {
        self.stop_awaited(Cause::NothingResumed)
    }

    /// Ends the request in the foreground, with the selected thread to show if it is alive.
    fn stop_awaited(&mut self, cause: Cause) -> Result<()> {
        if let Some(rewind) = self.control.rewind.take() {
            return self.interrupt_rewind(&rewind, cause);
        }
        self.update_waves()?;
        let selected = self.selection.map(|focus| focus.thread);
        let running = self.threads.those(|entry| entry.running);
        let thread = selected.filter(|it| running.contains(it)).or(running.first().copied());
        let Some(thread) = thread.or(selected) else {
            self.abandon_run();
            self.notice("No thread is running.".into());
            return Ok(());
        };
        self.pause(&[thread])?;
        self.report_stop(thread, cause)
    }

    /// After an error, leaves the program stopped and the user at the prompt.
    pub(super) fn abandon_run(&mut self) {
        self.control.is_busy = false;
        if self.settings.non_stop {
            self.control.reporting.clear();
            for thread in self.threads.those(|entry| entry.running && !entry.executing) {
                _ = self.pause(&[thread]);
                self.drop_plan(thread);
            }
            _ = self.tell_conditions();
        } else {
            _ = self.stop_everything();
        }
    }

    /// The thread itself has stopped already.
    pub(super) fn report_stop(&mut self, thread: ThreadId, cause: Cause) -> Result<()> {
        self.control.interruptions += 1;
        self.control.is_busy = false;
        let all_stop = !self.settings.non_stop;
        let previous = self.control.resumed_from.take();
        if matches!(cause, Cause::ThreadExited) {
            if all_stop {
                self.select(self.focus_of(thread)?)?;
            }
            self.announce(thread)?;
        }
        let mut shown = self.thread(thread)?;
        if all_stop {
            if cause.is_breakpoint() && shown.wave().is_some() {
                self.let_waves_arrive()?;
            }
            self.stop_everything()?;
            self.announce_threads()?;
        } else {
            self.drop_plan(thread);
            self.control.seek = None;
            self.announce(thread)?;
            self.tell_conditions()?;
        }
        if matches!(cause, Cause::ThreadExited) {
            self.update_waves()?;
        } else if self.control.is_ending() {
            self.control.is_busy = true;
            return Ok(());
        }
        if self.threads.get(thread).is_ok_and(|entry| !entry.exited) {
            self.present(thread, &cause)?;
        }
        shown = self.thread(thread).unwrap_or(shown);
        let switched =
            all_stop && previous.is_none_or(|it| (it.thread, it.lane) != (thread, shown.lane));
        let stop = Stop { thread: shown, cause, all_stopped: all_stop, switched };
        self.events.push_back(Event::Stopped(stop.clone()));
        self.dispose_of(stop.hits());
        self.control.last_stop = Some(stop);
        Ok(())
    }

    /// Picks the lane and frame to show.
    pub(super) fn present(&mut self, thread: ThreadId, cause: &Cause) -> Result<()> {
        let lanes = cause.lanes().map_or_else(|| self.active_lanes(thread), Ok)?;
        let entry = self.threads.get_mut(thread)?;
        // A finding's report speaks of its first lane.
        let keeps_lane = lanes.contains(entry.lane) && !matches!(cause, Cause::Finding(_));
        if !keeps_lane && !matches!(cause, Cause::LocationReached) {
            entry.lane = lanes.lowest().unwrap_or(entry.lane);
        }
        if let Cause::Hits(hits) = cause
            && let Some(hit) = hits.iter().find(|hit| hit.breakpoint.id.0 > 0)
            && let HitDetail::Code { location } = hit.detail
        {
            self.values.set_variable("_hit_bpnum", Value::int(hit.breakpoint.id.0));
            self.values.set_variable("_hit_locno", Value::int(location.unwrap_or(1) as i32));
        }
        if !self.settings.non_stop || self.selection.is_none_or(|it| it.thread == thread) {
            self.select(self.focus_of(thread)?)?;
            if let Some(source) = self.selected_frame()?.source {
                self.set_default_source(Some(source));
            }
        }
        Ok(())
    }

    /// On hardware a wave's neighbours reach a breakpoint with it, and scripts rely on that.
    fn let_waves_arrive(&mut self) -> Result<()> {
        if self.control.has_moved && self.inferior.simulator().is_some() {
            self.set_going()?;
            self.simulator("settle")?.settle()?;
        }
        Ok(())
    }

    pub(super) fn stop_everything(&mut self) -> Result<()> {
        self.control.is_flowing = false;
        self.tell_conditions()?;
        self.update_waves()?;
        self.pause(&self.threads.those(|entry| entry.running))?;
        let control = &mut self.control;
        control.ready.clear();
        control.reporting.clear();
        (control.seek, control.has_moved) = (None, false);
        for thread in control.plans.keys().copied().collect::<Vec<_>>() {
            self.drop_plan(thread);
        }
        self.tell_conditions()
    }

    /// Stops threads without a word. One that had stopped by itself keeps its report.
    pub(super) fn pause(&mut self, threads: &[ThreadId]) -> Result<()> {
        let mut executing = Vec::new();
        for &thread in threads {
            let entry = self.threads.get_mut(thread)?;
            entry.running = false;
            if std::mem::take(&mut entry.executing) {
                executing.push(entry.native());
            }
        }
        self.inferior.stop(&executing)?;
        self.gather_reports().map(drop)
    }

    /// Holds a thread, which may be running, while `work` looks at it.
    pub(crate) fn with_owner_paused<T>(
        &mut self,
        owner: Option<ThreadId>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Result<T> {
        let is_executing =
            |thread: &ThreadId| self.threads.get(*thread).is_ok_and(|it| it.executing);
        let Some(owner) = owner.filter(is_executing) else { return Ok(work(self)) };
        self.pause(&[owner])?;
        let result = work(self);
        super::unless_gone(self.mark_running(owner)).map(|()| result)
    }

    pub(crate) fn drop_plan(&mut self, thread: ThreadId) {
        if self.control.plans.remove(&thread).is_none() {
            return;
        }
        self.breakpoints.traps.are_stale = true;
        if let Ok(entry) = self.threads.get_mut(thread) {
            entry
                .report
                .take_if(|report| matches!(report, Report::Stepped | Report::EnteredInline));
        }
    }
}
