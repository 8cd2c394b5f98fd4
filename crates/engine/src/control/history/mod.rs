//! The GPU's past: going there, and asking about it.
//!
//! Only the GPU goes back. The host's threads stay where they are, and those that are resumed
//! meanwhile wait until the GPU is at the present again.

mod call;
mod origin;
mod rewind;
mod walk;

use std::path::{Path, PathBuf};

use machine::gpu::{Lane, WaveId};
use target::{History, Moment, Span};

pub use self::origin::{KernelArgument, Provenance};
pub use self::rewind::Rewind;
use crate::error::refuse;
use crate::inferior::Native;
use crate::threads::Arrival;
use crate::{Cause, Engine, Error, Event, Finding, Result, ThreadId};

impl Engine {
    /// How many bytes history may take, in this run and in later ones; 0 turns it off.
    pub fn set_history_budget(&mut self, bytes: u64) -> Result<()> {
        if bytes == 0 && self.is_in_past() {
            return refuse("Cannot turn history off while the GPU is in the past.");
        }
        self.settings.history_budget = bytes;
        self.tell_history_budget();
        Ok(())
    }

    pub(super) fn tell_history_budget(&mut self) {
        if let Some(history) = self.inferior.simulator().and_then(|it| it.history()) {
            history.set_budget(self.settings.history_budget);
        }
    }

    pub fn is_in_past(&mut self) -> bool {
        self.history().is_ok_and(|history| history.is_in_past())
    }

    /// How far history reaches. The error says why there is none.
    pub fn history_span(&mut self) -> Result<Span> {
        match self.history()?.span() {
            Some(span) => Ok(span),
            None if self.settings.history_budget == 0 => {
                refuse("History is off: turn it on with \"set history-budget\".")
            }
            None if !self.dispatches()?.is_empty() => {
                refuse("There is no history: the waves do not fit in \"set history-budget\".")
            }
            None => refuse("There is no history: it lasts only while a dispatch is unfinished."),
        }
    }

    /// Shows the GPU as it was at a moment. The selected wave stays so, if it is there.
    pub fn go_to_moment(&mut self, moment: Moment) -> Result<()> {
        let span = self.stopped_history()?;
        if !(span.start..=span.present).contains(&moment) {
            return refuse(format!(
                "History reaches only from moment {} to {}.",
                span.start, span.present
            ));
        }
        self.set_out(false);
        self.arrive(moment, self.selected_wave(), Cause::LocationReached)
    }

    /// Goes to just before a wave's instruction, and selects one of its lanes.
    pub fn go_to_lane(&mut self, moment: Moment, lane: Lane) -> Result<()> {
        self.stopped_history()?;
        if self.history()?.next_instruction(moment) != Some((moment, lane.wave)) {
            return refuse("That instruction is no longer in history.");
        }
        let thread = self.visit(moment, lane.wave)?;
        self.set_out(false);
        self.threads.get_mut(thread)?.lane = lane.index;
        self.stop_here(thread, Cause::LocationReached)
    }

    /// From the race that the program has stopped at, goes to just before its earlier access.
    pub fn go_to_other_access(&mut self) -> Result<()> {
        let Some(&Cause::Finding(Finding { other: Some(other), .. })) =
            self.last_stop().map(|it| &it.cause)
        else {
            return refuse("The program has not stopped at a race with another access.");
        };
        self.stopped_history()?;
        match self.history()?.last_access(other)? {
            Some((moment, lane)) => self.go_to_lane(moment, lane),
            None => {
                refuse("The other access was made before history starts. See \"info history\".")
            }
        }
    }

    /// Saves the selected wave's dispatch, or the only one, and gives the capture's launch file.
    pub fn save_dispatch(&mut self, folder: &Path) -> Result<PathBuf> {
        self.check_stopped()?;
        let dispatch = self.current_dispatch()?.id;
        Ok(self.inferior.gpu()?.save_dispatch(dispatch, folder)?)
    }

    /// Refuses to resume what would wait for ever. `only` is the one thread that is to run.
    pub(super) fn check_not_held_back(&mut self, only: Option<ThreadId>) -> Result<()> {
        if self.control.rewind.is_some() {
            return refuse("Cannot execute this command while the GPU runs backwards.");
        }
        let is_host = |thread| self.threads.get(thread).is_ok_and(|it| it.wave().is_none());
        if only.is_some_and(is_host) && self.is_in_past() {
            return refuse("The host cannot run while the GPU is in the past.");
        }
        Ok(())
    }

    /// Takes the host's threads out of those that are ready, if they have to wait.
    pub(super) fn take_held_back(&mut self) -> Vec<ThreadId> {
        if !self.is_in_past() {
            return Vec::new();
        }
        let is_host = |it: &mut ThreadId| self.threads.get(*it).is_ok_and(|it| it.wave().is_none());
        self.control.ready.extract_if(.., is_host).collect()
    }

    fn history(&mut self) -> Result<&mut dyn History> {
        if !self.is_live() {
            return Err(Error::NotRunning);
        }
        if self.is_on_hardware() {
            self.simulator("go back")?;
        }
        let history = self.inferior.simulator().and_then(|simulator| simulator.history());
        history.ok_or_else(|| {
            Error::Refused(
                "This target cannot go back: only a simulated GPU that was started here can."
                    .into(),
            )
        })
    }

    fn check_stopped(&self) -> Result<()> {
        if !self.is_live() {
            return Err(Error::NotRunning);
        }
        if self.is_anything_running() {
            return refuse("Cannot execute this command while the target is running.");
        }
        Ok(())
    }

    /// History, for a request that is about to move the GPU through it.
    fn stopped_history(&mut self) -> Result<Span> {
        let span = self.history_span()?;
        if self.settings.non_stop {
            return refuse("The GPU goes back as a whole, so it cannot in non-stop mode.");
        }
        self.check_stopped().map(|()| span)
    }

    /// Even one that has exited.
    fn selected_wave(&self) -> Option<WaveId> {
        Some(self.lane_of(self.selection)?.wave)
    }

    /// Forgets why the waves stand where they do, and tells the front end that they move.
    fn set_out(&mut self, background: bool) {
        for thread in self.threads.those(|entry| entry.wave().is_some()) {
            if let Ok(entry) = self.threads.get_mut(thread) {
                (entry.report, entry.signal, entry.fault) = (None, None, None);
                (entry.arrival, entry.hidden_frames) = (Arrival::Paused, 0);
            }
        }
        self.selection = self.selection.map(|focus| focus.at_level(0));
        let control = &mut self.control;
        (control.resumed_from, control.last_stop) = (self.selection, None);
        (control.is_busy, control.has_moved) = (!background, false);
        self.events.push_back(Event::Running(None));
    }

    fn mark_waves(&mut self, as_running: bool) {
        for thread in self.threads.those(|entry| entry.wave().is_some()) {
            if let Ok(entry) = self.threads.get_mut(thread) {
                (entry.running, entry.executing) = (as_running, as_running);
            }
        }
    }

    fn travel(&mut self, to: Moment) -> Result<()> {
        self.history()?.travel(to)?;
        self.written();
        Ok(())
    }

    /// Looks at one wave at another moment, and leaves the list of threads as it is otherwise.
    fn visit(&mut self, moment: Moment, wave: WaveId) -> Result<ThreadId> {
        self.travel(moment)?;
        let thread = self.number_wave(wave)?;
        let entry = self.threads.get_mut(thread)?;
        (entry.running, entry.executing) = (false, false);
        Ok(thread)
    }

    /// Ends a journey. Without the wave that is `wanted`, the one that runs next is shown.
    fn arrive(&mut self, moment: Moment, wanted: Option<WaveId>, cause: Cause) -> Result<()> {
        self.travel(moment)?;
        let resident = self.inferior.gpu()?.waves()?;
        let is_resident = |id: &WaveId| resident.iter().any(|wave| wave.id == *id);
        let next = self.history()?.next_instruction(moment);
        let here = wanted.filter(is_resident).or(next.map(|(_, wave)| wave).filter(is_resident));
        let here = here.or(resident.first().map(|wave| wave.id));
        let thread = match here.map(|wave| (moment, wave)).or(next) {
            Some((moment, wave)) => self.visit(moment, wave)?,
            None => self.focus()?.thread,
        };
        if here != wanted {
            let active = self.active_lanes(thread)?;
            self.threads.get_mut(thread)?.lane = active.lowest().unwrap_or(0);
        }
        self.stop_here(thread, cause)
    }

    fn stop_here(&mut self, thread: ThreadId, cause: Cause) -> Result<()> {
        self.update_waves()?;
        self.mark_waves(false);
        let entry = self.threads.get_mut(thread)?;
        if matches!(entry.native(), Native::Wave(_)) {
            entry.arrival = Arrival::Judged;
        }
        self.report_stop(thread, cause)
    }
}
