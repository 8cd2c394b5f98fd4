//! The one event loop.
//!
//! A request only marks threads as meant to run. Each turn of the loop then does one thing: it
//! judges a thread that has stopped, or, when none is left to judge, it sets the marked threads
//! going and gathers what the back ends have to report. So no thread moves while another's report
//! waits, and thousands of waves resume in one call.

mod back_end;
mod call;
mod cores;
mod early_return;
mod escape;
mod fork;
mod history;
mod judge;
mod lifecycle;
mod plan;
mod reports;
mod requests;
mod seek;
mod step;
mod stop;

use std::collections::VecDeque;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use machine::gpu::Resume;
use rustc_hash::FxHashMap;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

pub use self::back_end::BackEnd;
pub use self::call::CallRecord;
use self::call::Calling;
pub use self::cores::Ending;
pub use self::fork::Fork;
use self::history::Rewind;
pub use self::history::{KernelArgument, Provenance};
use self::plan::Plan;
pub use self::reports::Report;
use self::reports::Unowned;
use self::seek::Seek;
use crate::error::refuse;
use crate::threads::Arrival;
use crate::{End, Engine, Error, Event, Focus, Result, Stop, ThreadId, Wake, interrupt};

#[derive(Default)]
pub struct Control {
    plans: FxHashMap<ThreadId, Plan>,
    /// Threads that are meant to run, and wait to be set going.
    ready: Vec<ThreadId>,
    /// Threads that are meant to run, and have a report.
    reporting: VecDeque<ThreadId>,
    unowned: VecDeque<Unowned>,
    seek: Option<Seek>,
    rewind: Option<Rewind>,
    /// The functions that expressions wait for, the innermost last.
    calling: Vec<Calling>,
    /// Whether one of those expressions is a condition, or a hook's.
    is_condition_calling: bool,
    /// A thread that stands where such a function returned to, until the front end has seen that.
    finished_call: Option<ThreadId>,
    /// The program has ended, and that is yet to be told.
    ending: Option<End>,
    /// Whether new threads and waves run.
    is_flowing: bool,
    /// Whether a request in the foreground is unfinished.
    is_busy: bool,
    /// Whether anything was set going since the last stop.
    has_moved: bool,
    is_judging: bool,
    /// What the back ends were last told.
    told: Option<Conditions>,
    resumed_from: Option<Focus>,
    /// Counts stops and ends, so that work that pumps the loop can tell that it was overtaken.
    interruptions: u64,
    last_stop: Option<Stop>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Conditions {
    new_waves: bool,
    host_held: bool,
    terminal_lent: bool,
}

impl Control {
    pub fn is_ending(&self) -> bool {
        self.ending.is_some()
    }
}

impl Engine {
    /// Runs the event loop until there are events or one of `inputs` is readable.
    pub fn pump(&mut self, inputs: &[BorrowedFd]) -> Result<Wake> {
        self.run_loop(inputs).inspect_err(|_| self.abandon_run())
    }

    /// Take these after every request, even one that failed, and after every `pump`.
    pub fn next_event(&mut self) -> Option<Event> {
        if self.events.is_empty()
            && let Err(error) = self.leave_finished_call()
        {
            self.warn(error.to_string());
        }
        self.events.extend(symbols::take_warnings().into_iter().map(Event::Warning));
        self.events.pop_front()
    }

    /// Whether a request in the foreground is unfinished, so that no prompt is due.
    pub fn is_busy(&self) -> bool {
        // What a hook runs must not wait for the request that it is in the middle of.
        self.control.is_busy && !self.control.is_judging
    }

    /// Whether there is a program, and no request that a call of `pump` would come in the middle of.
    pub fn is_in_background(&self) -> bool {
        let Control { is_busy, is_judging, calling, .. } = &self.control;
        self.is_live() && !is_busy && !is_judging && calling.is_empty()
    }

    /// The last stop, until the program is resumed.
    pub fn last_stop(&self) -> Option<&Stop> {
        self.control.last_stop.as_ref()
    }

    fn run_loop(&mut self, inputs: &[BorrowedFd]) -> Result<Wake> {
        while self.events.is_empty() {
            if interrupt::take_interrupt() {
                if !self.control.is_busy {
                    return Ok(Wake::Interrupt);
                }
                self.interrupt_foreground()?;
                continue;
            }
            let has_more = self.turn()?;
            if !self.events.is_empty() || (has_more && inputs.is_empty()) {
                continue;
            }
            if !has_more && self.is_stuck() {
                self.report_nothing_resumed()?;
            } else if inputs.is_empty() && !self.is_anything_running() {
                return Ok(Wake::Idle);
            } else if let Some(index) = self.wait(inputs, !has_more)? {
                return Ok(Wake::Input(index));
            }
        }
        Ok(Wake::Events)
    }

    /// Does one piece of work, and says whether there is more without waiting.
    fn turn(&mut self) -> Result<bool> {
        if let Some(end) = self.control.ending {
            self.end_run(end)?;
            return Ok(true);
        }
        if self.advance_rewind()? || self.judge_next()? {
            return Ok(true);
        }
        self.set_going()?;
        let gpu_has_more = self.inferior.gpu.as_mut().map_or(Ok(false), |gpu| gpu.advance())?;
        Ok(self.gather_reports()? || gpu_has_more)
    }

    /// Waits for a back end, Ctrl-C or one of `inputs`, and gives the index of a readable input.
    fn wait(&mut self, inputs: &[BorrowedFd], block: bool) -> Result<Option<usize>> {
        let host = self.inferior.host.as_ref().map(|host| host.notifier());
        let gpu = self.inferior.gpu.as_ref().map(|gpu| gpu.notifier());
        let all = inputs.iter().copied().chain(host).chain(gpu).chain(interrupt::notifier());
        let mut polled: Vec<_> =
            all.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        let is_lent = self.control.told.is_some_and(|told| told.terminal_lent);
        let patience =
            if block { is_lent.then_some(target::INTERRUPT_CHECK) } else { Some(Duration::ZERO) };
        match poll(&mut polled, patience.and_then(|time| Timespec::try_from(time).ok()).as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return refuse(format!("Cannot wait for the program: {error}")),
        }
        if block {
            interrupt::clear_notifier();
        }
        Ok(polled[..inputs.len()].iter().position(|input| !input.revents().is_empty()))
    }

    pub(crate) fn is_anything_running(&self) -> bool {
        (self.control.is_flowing && self.is_live() && !self.settings.non_stop)
            || self.control.is_busy
            || self.threads.is_host_running()
            || self.threads.any(|entry| entry.running)
    }

    /// Whether the user waits for something that cannot happen, given that the GPU is idle.
    fn is_stuck(&mut self) -> bool {
        self.control.is_busy
            && !self.threads.is_host_running()
            && self.inferior.gpu.as_mut().is_none_or(|gpu| gpu.simulator().is_some())
    }

    fn mark_running(&mut self, thread: ThreadId) -> Result<()> {
        let entry = self.threads.get_mut(thread)?;
        if !entry.exited && !std::mem::replace(&mut entry.running, true) && !entry.executing {
            match entry.report {
                Some(_) => self.control.reporting.push_back(thread),
                None => self.control.ready.push(thread),
            }
        }
        Ok(())
    }

    fn set_going(&mut self) -> Result<()> {
        if !self.is_live() {
            return Ok(());
        }
        if !self.control.ready.is_empty() {
            let has_forked = |it: &ThreadId| {
                self.threads.get(*it).is_ok_and(|it| it.running && it.fork.is_some())
            };
            for thread in self.threads.host_threads().filter(has_forked).collect::<Vec<_>>() {
                unless_gone(self.settle_fork(thread))?;
            }
            self.arm_breakpoints()?;
            let held_back = self.take_held_back();
            let watched = self.threads_watched_by_steps();
            let mut batch = Vec::with_capacity(self.control.ready.len());
            for thread in std::mem::replace(&mut self.control.ready, held_back) {
                let Ok(entry) = self.threads.get(thread) else { continue };
                if !entry.running || entry.executing || entry.report.is_some() {
                    continue;
                }
                let is_watched = watched.contains(&Some(thread))
                    || (entry.wave().is_none() && watched.contains(&None));
                let step = is_watched
                    || self.control.plans.get(&thread).is_some_and(Plan::is_single_stepping);
                if is_watched {
                    unless_gone(self.take_footprint(thread))?;
                }
                let entry = self.threads.get_mut(thread)?;
                let over_breakpoint = std::mem::take(&mut entry.arrival) == Arrival::Judged;
                (entry.executing, entry.hidden_frames) = (true, 0);
                batch.push((
                    entry.native(),
                    Resume { step, over_breakpoint, signal: entry.signal.take() },
                ));
            }
            self.generation += 1;
            self.control.has_moved = true;
            self.tell_conditions()?;
            self.inferior.resume(batch)?;
        }
        self.tell_conditions()
    }

    fn tell_conditions(&mut self) -> Result<()> {
        let is_host_running = self.threads.is_host_running();
        let is_awaited = self.control.is_busy || !self.control.calling.is_empty();
        let now = Conditions {
            new_waves: self.control.is_flowing
                || self.control.calling.last().is_some_and(|it| it.starts_waves),
            host_held: !is_host_running,
            terminal_lent: is_awaited && is_host_running,
        };
        if self.control.told.replace(now) == Some(now) {
            return Ok(());
        }
        if let Some(host) = &mut self.inferior.host {
            host.lend_terminal(now.terminal_lent);
        }
        if let Some(gpu) = &mut self.inferior.gpu {
            gpu.allow_new_waves(now.new_waves)?;
            gpu.set_host_held(now.host_held)?;
        }
        Ok(())
    }
}

/// Any thread can be killed, or end with its process, at any moment; word of that follows.
fn unless_gone(result: Result<()>) -> Result<()> {
    match result {
        Err(Error::Target(target::Error::ThreadGone) | Error::UnknownThread(_)) => Ok(()),
        other => other,
    }
}
