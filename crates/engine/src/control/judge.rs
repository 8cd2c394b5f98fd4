//! Decides whether a thread that has stopped is shown to the user, or goes on.

use machine::Signal;
use machine::gpu::Fault;

use super::reports::{Report, Unowned};
use super::{Fork, unless_gone};
use crate::breakpoints::{Footprint, Trigger};
use crate::files::Changes;
use crate::threads::Arrival;
use crate::{Catch, Cause, Engine, Event, GpuFault, Hit, HitDetail, Result, ThreadId};

pub enum Verdict {
    GoOn,
    Stop(Cause),
    /// It stays where it is, and nothing is to be said.
    Stay,
}

impl Verdict {
    fn of(hits: Vec<Hit>) -> Self {
        if hits.is_empty() { Self::GoOn } else { Self::Stop(Cause::Hits(hits)) }
    }
}

impl Engine {
    /// Says whether there was anything to judge.
    pub(super) fn judge_next(&mut self) -> Result<bool> {
        if let Some((thread, report)) = self.next_report() {
            let judged = self.pass_judgement(thread, |engine| engine.judge(thread, report));
            return unless_gone(judged).map(|()| true);
        }
        if self.control.unowned.is_empty() || !self.control.calling.is_empty() {
            return Ok(false);
        }
        // Some thread has to take the blame, and the host's first one is the likeliest cause.
        let Some(&thread) = self.threads.those(|entry| entry.running).first() else {
            if self.control.is_flowing {
                self.control.unowned.clear();
            }
            return Ok(false);
        };
        self.pause(&[thread])?;
        let judged =
            self.pass_judgement(thread, |engine| match engine.control.unowned.pop_front() {
                Some(Unowned::Code(changes)) => engine.judge_libraries(thread, changes),
                Some(Unowned::Copy(id)) => {
                    let trigger = Trigger { ids: vec![id], by: None };
                    engine.watch_hits(thread, Some(&trigger)).map(Verdict::of)
                }
                None => Ok(Verdict::GoOn),
            });
        unless_gone(judged).map(|()| true)
    }

    /// While an expression waits for a function that runs alone, the other threads' reports wait too.
    fn next_report(&mut self) -> Option<(ThreadId, Report)> {
        loop {
            let index = match self.control.calling.last().filter(|call| call.is_alone) {
                Some(call) => self.control.reporting.iter().position(|it| *it == call.thread)?,
                None => 0,
            };
            let thread = self.control.reporting.remove(index)?;
            let entry = self.threads.get_mut(thread).ok().filter(|entry| entry.running);
            if let Some(report) = entry.and_then(|entry| entry.report.take()) {
                return Some((thread, report));
            }
        }
    }

    fn pass_judgement(
        &mut self,
        thread: ThreadId,
        judge: impl FnOnce(&mut Self) -> Result<Verdict>,
    ) -> Result<()> {
        self.threads.get_mut(thread)?.running = false;
        let interruptions = self.control.interruptions;
        let was_judging = std::mem::replace(&mut self.control.is_judging, true);
        let verdict = judge(self);
        self.control.is_judging = was_judging;
        match verdict {
            // A function that a condition called has stopped the program, or ended it.
            _ if self.control.interruptions != interruptions => Ok(()),
            Ok(Verdict::GoOn) => self.mark_running(thread),
            Ok(Verdict::Stop(cause)) => self.report_stop(thread, cause),
            Ok(Verdict::Stay) => Ok(()),
            Err(error) => self.mark_running(thread).and(Err(error)),
        }
    }

    fn judge(&mut self, thread: ThreadId, report: Report) -> Result<Verdict> {
        match report {
            Report::Trap => self.judge_arrival(thread, false, None),
            Report::Stepped => self.judge_arrival(thread, true, None),
            Report::Accessed(trigger) => self.judge_arrival(thread, true, Some(&trigger)),
            Report::EnteredInline => self.end_step(thread),
            Report::Ended if self.control.plans.contains_key(&thread) => {
                Ok(Verdict::Stop(Cause::ThreadExited))
            }
            Report::Ended => self.remove_thread(thread).map(|()| Verdict::Stay),
            Report::Signal(signal) => self.judge_signal(thread, signal, Cause::Signal(signal)),
            Report::Fault(fault) => self.judge_fault(thread, fault),
            Report::Finding(finding) => Ok(Verdict::Stop(Cause::Finding(finding))),
            Report::Nan(lanes) => {
                match self.catch_hits(thread, &Catch::Nan, Some(lanes), &HitDetail::Nan)? {
                    hits if hits.is_empty() => self.judge_arrival(thread, true, None),
                    hits => Ok(Verdict::of(hits)),
                }
            }
            Report::LibrariesChanged => {
                self.threads.get_mut(thread)?.arrival = Arrival::Judged;
                let changes = self.update_libraries()?;
                self.judge_libraries(thread, changes)
            }
            Report::Forked(fork @ Fork { child, vfork }) => {
                self.threads.get_mut(thread)?.fork = Some(fork);
                let event = if vfork { Catch::Vfork } else { Catch::Fork };
                self.catch_hits(thread, &event, None, &HitDetail::Forked { child }).map(Verdict::of)
            }
            Report::Syscall { number, is_return } => {
                let (event, detail) =
                    (Catch::Syscalls(vec![number]), HitDetail::Syscall { number, is_return });
                self.catch_hits(thread, &event, None, &detail).map(Verdict::of)
            }
            Report::Exec => {
                let program = self.follow_exec(thread)?;
                self.catch_hits(thread, &Catch::Exec, None, &HitDetail::Execed(program))
                    .map(Verdict::of)
            }
        }
    }

    /// The thread stands before an instruction: at a trap, or having executed one.
    fn judge_arrival(
        &mut self,
        thread: ThreadId,
        has_executed: bool,
        trigger: Option<&Trigger>,
    ) -> Result<Verdict> {
        let entry = self.threads.get_mut(thread)?;
        entry.arrival = Arrival::Judged;
        if !has_executed {
            entry.footprint = Footprint::default();
        }
        let pc = self.pc(thread)?;
        if let Some(verdict) = self.judge_return_from_call(thread, pc)? {
            return Ok(verdict);
        }
        if let Some(verdict) = self.judge_seek(thread, pc)? {
            return Ok(verdict);
        }
        if self.is_back_from_handler(thread)? {
            return Ok(Verdict::GoOn);
        }
        // It might meet the very breakpoint that is being judged, without end.
        if self.control.is_condition_calling {
            return Ok(Verdict::GoOn);
        }
        let mut hits = self.watch_hits(thread, trigger)?;
        hits.extend(self.code_hits(thread, pc)?);
        hits.sort_by_key(|hit| hit.breakpoint.id);
        if !hits.is_empty() {
            return Ok(Verdict::of(hits));
        }
        self.advance_plan(thread, has_executed)
    }

    fn judge_fault(&mut self, thread: ThreadId, fault: Fault) -> Result<Verdict> {
        let whereabouts = match (&fault, self.inferior.simulator()) {
            (Fault::Memory { address, .. }, Some(simulator))
                if address.space == machine::Space::Global =>
            {
                simulator.describe_address(address.offset)?
            }
            _ => None,
        };
        self.threads.get_mut(thread)?.fault = Some(fault.signal());
        let (pc, active) = (self.pc(thread)?, self.active_lanes(thread)?);
        self.judge_signal(
            thread,
            fault.signal(),
            Cause::GpuFault(GpuFault { fault, pc, active, whereabouts }),
        )
    }

    fn judge_signal(&mut self, thread: ThreadId, signal: Signal, cause: Cause) -> Result<Verdict> {
        let lanes = self.lanes_in_action(thread)?;
        let event = Catch::Signals(vec![signal]);
        let hits = self.catch_hits(thread, &event, lanes, &HitDetail::Signal(signal))?;
        // A fault that stops the program anyway has more to say than its catchpoint.
        let mut policy = self.settings.signal_policy(signal);
        let is_explained = policy.stop && matches!(cause, Cause::GpuFault(_));
        if !hits.is_empty() && !is_explained {
            self.threads.get_mut(thread)?.signal = Some(signal);
            return Ok(Verdict::of(hits));
        }
        // A catchpoint overrides `handle`, also when its condition lets the signal by.
        if !is_explained && !self.catchpoints_on(&event).is_empty() {
            (policy.stop, policy.print) = (false, false);
        }
        self.threads.get_mut(thread)?.signal = Some(signal).filter(|_| policy.stop || policy.pass);
        if policy.stop {
            return Ok(Verdict::Stop(cause));
        }
        if policy.print {
            let thread = self.thread(thread)?;
            self.events.push_back(Event::SignalPassed { thread, signal });
        }
        if policy.pass {
            self.let_handler_run(thread)?;
        }
        Ok(Verdict::GoOn)
    }

    fn judge_libraries(&mut self, thread: ThreadId, changes: Changes) -> Result<Verdict> {
        let hits = self.library_hits(thread, &changes)?;
        if hits.is_empty() && self.settings.stop_on_library_events {
            let Changes { loaded, unloaded } = changes;
            return Ok(Verdict::Stop(Cause::LibrariesChanged { loaded, unloaded }));
        }
        Ok(Verdict::of(hits))
    }
}
