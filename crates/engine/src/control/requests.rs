//! Turns a request to run into plans and running threads.

use machine::Signal;

use super::plan::{Depth, Goal, Plan, Role, Waypoint};
use crate::error::refuse;
use crate::threads::Arrival;
use crate::{
    Cause, Direction, Engine, Error, Event, Focus, FrameKind, Motion, Request, Result,
    SchedulerLocking, ThreadId,
};

impl Engine {
    /// Only starts things: `pump` does the rest.
    pub fn resume(&mut self, request: Request) -> Result<()> {
        let Request { motion, direction, all_threads, background } = request;
        if !self.has_process() {
            return Err(Error::NotRunning);
        }
        if self.control.is_judging {
            return refuse("The program cannot be resumed while a breakpoint is being judged.");
        }
        self.leave_finished_call()?;
        if direction == Direction::Reverse {
            return self.begin_rewind(&motion, background);
        }
        let is_alone = match self.settings.scheduler_locking {
            _ if matches!(motion, Motion::WorkItem(_)) => false,
            _ if self.settings.non_stop => !all_threads,
            SchedulerLocking::On => true,
            SchedulerLocking::Step => {
                !matches!(motion, Motion::Continue | Motion::Signal(_) | Motion::Jump(_))
            }
            SchedulerLocking::Off | SchedulerLocking::Replay => false,
        };
        let needs_thread = is_alone || motion != Motion::Continue;
        let selected = match self.thread_to_resume() {
            Ok(focus) => Some(focus),
            Err(error)
                if needs_thread || (!self.settings.non_stop && self.is_anything_running()) =>
            {
                return Err(error);
            }
            Err(_) => None,
        };
        let only = selected.map(|focus| focus.thread).filter(|_| is_alone);
        self.check_not_held_back(only)?;
        let threads = only.map_or_else(|| self.threads.those(|it| !it.running), |it| vec![it]);
        for &thread in &threads {
            let entry = self.threads.get_mut(thread)?;
            entry.signal = entry.signal.filter(|&signal| self.settings.signal_policy(signal).pass);
        }
        let planned = selected.map_or(Ok(()), |focus| self.plan(focus, motion));
        if let Err(error) = planned.and_then(|()| self.arm_breakpoints()) {
            selected.inspect(|focus| self.drop_plan(focus.thread));
            self.control.seek = None;
            return Err(error);
        }
        self.release(&threads, only, background)
    }

    /// Fails as `resume` would for a plain continue, because the selected thread runs.
    pub fn check_resumable(&self) -> Result<()> {
        let is_needed = self.settings.non_stop || self.is_anything_running();
        if is_needed { self.thread_to_resume().map(drop) } else { Ok(()) }
    }

    /// Chooses the signal that the selected thread gets when it goes on.
    pub fn queue_signal(&mut self, signal: Option<Signal>) -> Result<()> {
        let entry = self.threads.get_mut(self.thread_to_resume()?.thread)?;
        if let Some(signal) = signal.filter(|_| entry.wave().is_some() && entry.fault != signal) {
            return refuse(format!(
                "Resuming with signal {signal} is not supported by this agent."
            ));
        }
        entry.signal = signal;
        Ok(())
    }

    fn thread_to_resume(&self) -> Result<Focus> {
        let selected = self.selection.and_then(|it| Some((it, self.threads.get(it.thread).ok()?)));
        match selected {
            Some((_, entry)) if entry.running => {
                refuse("Cannot execute this command while the selected thread is running.")
            }
            Some((focus, entry)) if !entry.exited => Ok(focus),
            _ => refuse("Cannot execute this command without a live selected thread."),
        }
    }

    /// Lets threads go: all that there are and will be, unless there is `only` one.
    pub(super) fn release(
        &mut self,
        threads: &[ThreadId],
        only: Option<ThreadId>,
        background: bool,
    ) -> Result<()> {
        self.selection = self.selection.map(|focus| focus.at_level(0));
        let control = &mut self.control;
        (control.resumed_from, control.last_stop) = (self.selection, None);
        control.is_flowing = only.is_none() || self.settings.non_stop;
        control.is_busy = !background;
        for &thread in threads {
            self.mark_running(thread)?;
        }
        // GDB names each thread in non-stop mode, but waves are too many.
        let is_each_named = self.settings.non_stop
            && threads.len() > 1
            && !self.threads.any(|it| it.wave().is_some());
        match is_each_named {
            true => self.events.extend(threads.iter().map(|it| Event::Running(Some(*it)))),
            false => self.events.push_back(Event::Running(only)),
        }
        if background && self.control.reporting.is_empty() {
            self.set_going().inspect_err(|_| self.abandon_run())?;
        }
        Ok(())
    }

    fn plan(&mut self, focus: Focus, motion: Motion) -> Result<()> {
        let thread = focus.thread;
        let entry = self.threads.get_mut(thread)?;
        // A breakpoint where the user sees the thread stand is behind it.
        if entry.arrival == Arrival::Paused && entry.report.is_none() {
            entry.arrival = Arrival::Judged;
        }
        match motion {
            Motion::Continue => Ok(()),
            Motion::Signal(signal) => self.queue_signal(signal),
            Motion::Jump(address) => {
                (entry.arrival, entry.signal) = (Arrival::Moved, None);
                self.set_live_number(thread, machine::Register::Pc, address)
            }
            Motion::Step { unit, into_calls, count } => {
                self.begin_steps(thread, unit, into_calls, count)
            }
            Motion::UntilNextLine => self.begin_until_next_line(thread),
            Motion::Until(location) => self.plan_run_to(focus, &location, true),
            Motion::Advance(location) => self.plan_run_to(focus, &location, false),
            Motion::Finish => self.plan_finish(focus),
            Motion::WorkItem(item) => self.begin_seek(item),
        }
    }

    fn plan_run_to(&mut self, focus: Focus, location: &str, in_this_frame: bool) -> Result<()> {
        let frame = self.frame(focus)?;
        let depth = if in_this_frame { Depth::Frame(frame.id.stack.offset) } else { Depth::Any };
        let places = self.resolve_location(location)?;
        let on_gpu = self.threads.get(focus.thread)?.wave().is_some();
        let mut waypoints = match self.way_out(focus) {
            Some(back) => self.ways_back(focus.thread, back)?,
            None => Vec::new(),
        };
        if !places.iter().any(|place| place.on_gpu == on_gpu) {
            return refuse(format!(
                "This thread cannot reach {location}: use tbreak and continue."
            ));
        }
        let destination = |address| Waypoint { address, depth, role: Role::Destination };
        waypoints.extend(
            places.iter().filter(|it| it.on_gpu == on_gpu).map(|it| destination(it.address)),
        );
        self.set_plan(focus.thread, Plan { goal: Goal::Location(places), waypoints });
        Ok(())
    }

    fn plan_finish(&mut self, focus: Focus) -> Result<()> {
        let frame = self.frame(focus)?;
        let outermost =
            || Error::Refused("\"finish\" not meaningful in the outermost frame.".into());
        self.frame(focus.at_level(focus.level + 1)).map_err(|_| outermost())?;
        if frame.kind == FrameKind::Inline {
            return self.begin_inline_finish(&frame, Cause::Finished(None));
        }
        let back = self.way_out(focus).ok_or_else(outermost)?;
        let returns = frame.function.and_then(|function| function.ty().target().cloned());
        let waypoints = self.ways_back(focus.thread, back)?;
        self.set_plan(focus.thread, Plan { goal: Goal::Finish(returns), waypoints });
        Ok(())
    }
}
