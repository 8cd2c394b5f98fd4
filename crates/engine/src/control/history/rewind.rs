//! Running backwards.
//!
//! First the destination is found: where a step ends, or the start of history. Then the way there
//! is searched for breakpoints and watchpoints, in windows that grow as they recede.
//!
//! A move back costs a replay from a checkpoint, and a move forward next to nothing. So each window
//! is swept forwards to sift out what could stop the program, and only that is judged, latest first.

use machine::gpu::{StopReason, WaveId};
use target::{Hit, Moment};

use super::walk::{Destination, StepEnd, Walk};
use crate::breakpoints::Trigger;
use crate::error::refuse;
use crate::{Catch, Cause, Engine, HitDetail, Motion, Result, SchedulerLocking, ThreadId};

/// The widths of windows, in ticks.
const NARROWEST: u64 = 1 << 10;
const WIDEST: u64 = 1 << 23;
/// Windows stop growing once they have so many stops to sift.
const CROWD: usize = 1 << 11;

/// A request to run backwards, which each turn of the event loop takes further.
pub struct Rewind {
    way: Way,
    /// The selected wave.
    wave: Option<WaveId>,
    /// Whether only that wave's breakpoints count, and whether only its accesses do.
    passes_others_breakpoints: bool,
    passes_others_accesses: bool,
    /// Nothing from here on stops the program.
    passed: Moment,
    /// From here up to `passed`, only the suspects could.
    sifted: Moment,
    suspects: Vec<Hit>,
    window: u64,
}

enum Way {
    Sought(Box<Walk>),
    Known(Destination),
}

impl Engine {
    pub(in crate::control) fn begin_rewind(
        &mut self,
        motion: &Motion,
        background: bool,
    ) -> Result<()> {
        let span = self.stopped_history()?;
        let way = match motion {
            Motion::Continue => {
                let first = self.history()?.next_instruction(span.start);
                let first = first.filter(|(moment, _)| *moment <= span.now);
                let (moment, wave) = first.map_or((span.now, None), |(at, it)| (at, Some(it)));
                Way::Known(Destination { moment, wave, step: None, may_pass_breakpoint: true })
            }
            Motion::Step { .. } | Motion::Finish => {
                Way::Sought(Box::new(self.begin_walk(motion, span.now)?))
            }
            _ => return refuse("This command cannot run backwards."),
        };
        let is_step = matches!(way, Way::Sought(_));
        let is_alone = match self.settings.scheduler_locking {
            SchedulerLocking::On => true,
            SchedulerLocking::Step => is_step,
            SchedulerLocking::Off | SchedulerLocking::Replay => false,
        };
        self.arm_breakpoints()?;
        self.control.rewind = Some(Rewind {
            way,
            wave: self.selected_wave(),
            passes_others_breakpoints: is_step || is_alone,
            passes_others_accesses: is_alone,
            passed: span.now,
            sifted: span.now,
            suspects: Vec::new(),
            window: NARROWEST,
        });
        self.set_out(background);
        self.mark_waves(true);
        Ok(())
    }

    /// Says whether the GPU is running backwards, or was until now.
    pub(in crate::control) fn advance_rewind(&mut self) -> Result<bool> {
        let Some(mut rewind) = self.control.rewind.take() else { return Ok(false) };
        self.mark_waves(false);
        match self.rewind_further(&mut rewind) {
            Ok(true) => {}
            Ok(false) => {
                self.mark_waves(true);
                self.control.rewind = Some(rewind);
            }
            Err(error) => {
                self.warn(error.to_string());
                self.arrive(rewind.passed, rewind.wave, Cause::Paused)?;
            }
        }
        Ok(true)
    }

    /// Stops as far back as the search has come.
    pub(in crate::control) fn interrupt_rewind(
        &mut self,
        rewind: &Rewind,
        cause: Cause,
    ) -> Result<()> {
        self.arrive(rewind.passed, rewind.wave, cause)
    }

    /// Does a bounded piece of work, and says whether the program has stopped.
    fn rewind_further(&mut self, rewind: &mut Rewind) -> Result<bool> {
        let destination = match &mut rewind.way {
            Way::Known(destination) => *destination,
            Way::Sought(walk) => {
                if let Some(destination) = self.walk_further(walk)? {
                    rewind.way = Way::Known(destination);
                }
                return Ok(false);
            }
        };
        if let Some(suspect) = rewind.suspects.pop() {
            return self.try_suspect(rewind, &suspect);
        }
        rewind.passed = rewind.sifted;
        if rewind.sifted > destination.moment && self.may_stop_on_the_way(&destination) {
            return self.sift_window(rewind, destination.moment).map(|()| false);
        }
        self.reach(&destination).map(|()| true)
    }

    /// A step has seen its wave's instructions already, so most need no search.
    fn may_stop_on_the_way(&self, destination: &Destination) -> bool {
        destination.may_pass_breakpoint && self.has_sites() || self.watches_anything()
    }

    fn sift_window(&mut self, rewind: &mut Rewind, limit: Moment) -> Result<()> {
        let window = rewind.sifted.saturating_sub(rewind.window).max(limit)..rewind.sifted;
        let stepped = self.threads_watched_by_steps().into_iter().flatten();
        let stepped: Vec<_> =
            stepped.filter_map(|it| Some(self.threads.get(it).ok()?.wave()?.id)).collect();
        rewind.sifted = window.start;
        let stops = self.history()?.stops(window, &stepped)?;
        if stops.len() < CROWD {
            rewind.window = (rewind.window * 8).min(WIDEST);
        }
        for stop in stops {
            if rewind.heeds(&stop) && self.is_suspect(&stop)? {
                rewind.suspects.push(stop);
            }
        }
        Ok(())
    }

    /// Whether a stop could be one that the user wants. This counts no hit.
    fn is_suspect(&mut self, stop: &Hit) -> Result<bool> {
        let lanes = match stop.reason {
            StopReason::Breakpoint => {
                let thread = self.visit(stop.moment, stop.wave)?;
                return self.could_break(thread);
            }
            StopReason::Watch { lanes, .. } => Some(lanes),
            StopReason::Step => None,
            StopReason::Nan { .. } => return Ok(true),
            _ => return Ok(false),
        };
        let thread = self.visit(stop.moment, stop.wave)?;
        let before = self.glimpse_watchers(thread, lanes)?;
        self.travel(stop.moment + 1)?;
        Ok(self.could_any_watcher_stop(thread, &before))
    }

    fn try_suspect(&mut self, rewind: &mut Rewind, suspect: &Hit) -> Result<bool> {
        let is_access = matches!(suspect.reason, StopReason::Watch { .. } | StopReason::Step);
        if is_access {
            // Going backwards, the old value is the one that the instruction leaves.
            self.travel(suspect.moment + 1)?;
            self.arm_breakpoints()?;
            // The way to a watched value may have changed, and with it what is watched.
            (rewind.sifted, rewind.window) = (suspect.moment, NARROWEST);
            rewind.suspects.clear();
        }
        rewind.suspects.retain(|other| other.moment < suspect.moment);
        let thread = self.visit(suspect.moment, suspect.wave)?;
        rewind.passed = suspect.moment;
        let was_judging = std::mem::replace(&mut self.control.is_judging, true);
        let hits = self.hits_of(rewind, thread, suspect);
        self.control.is_judging = was_judging;
        match hits? {
            hits if hits.is_empty() => Ok(false),
            hits => self.stop_here(thread, Cause::Hits(hits)).map(|()| true),
        }
    }

    fn hits_of(
        &mut self,
        rewind: &Rewind,
        thread: ThreadId,
        stop: &Hit,
    ) -> Result<Vec<crate::Hit>> {
        let mut hits = match stop.reason {
            StopReason::Watch { id, lanes, access } => self
                .watch_hits(thread, Some(&Trigger { ids: vec![id], by: Some((lanes, access)) }))?,
            StopReason::Step => self.watch_hits(thread, None)?,
            StopReason::Nan { lanes } => {
                self.catch_hits(thread, &Catch::Nan, Some(lanes), &HitDetail::Nan)?
            }
            _ => Vec::new(),
        };
        if rewind.heeds(&Hit { reason: StopReason::Breakpoint, ..*stop }) {
            let pc = self.pc(thread)?;
            hits.extend(self.code_hits(thread, pc)?);
        }
        hits.sort_by_key(|hit| hit.breakpoint.id);
        Ok(hits)
    }

    fn reach(&mut self, destination: &Destination) -> Result<()> {
        let Destination { moment, wave, .. } = *destination;
        let (Some(wave), Some(StepEnd { hidden_frames, left })) = (wave, destination.step) else {
            self.tell_if_history_is_cut(moment)?;
            return self.arrive(moment, wave.or(self.selected_wave()), Cause::NoHistory);
        };
        let thread = self.visit(moment, wave)?;
        self.set_hidden_frames(thread, hidden_frames)?;
        let new_frame = Some(self.frame(self.focus_of(thread)?)?.id) != left;
        self.stop_here(thread, Cause::Step { new_frame })
    }

    fn tell_if_history_is_cut(&mut self, reached: Moment) -> Result<()> {
        let span = self.history_span()?;
        if span.dropped {
            self.notice(format!(
                "History does not reach the start of the dispatch. It reaches {} instructions back \
                 from the present,\nand this is {} back. See \"info history\".",
                span.present - span.start,
                span.present - reached
            ));
        }
        Ok(())
    }
}

impl Rewind {
    fn heeds(&self, stop: &Hit) -> bool {
        let passes_others = match stop.reason {
            StopReason::Breakpoint => self.passes_others_breakpoints,
            _ => self.passes_others_accesses,
        };
        !passes_others || self.wave.is_none_or(|wave| wave == stop.wave)
    }
}
