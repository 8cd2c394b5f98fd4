//! Living through the log again, in a private copy of the device.

use machine::gpu::{StopReason, WaveId};

use super::log::Mark;
use super::{Entry, Moment};
use crate::execute::{Exit, Length, SyncResources};
use crate::group::{Control, Group, members};
use crate::memory::Tense;
use crate::observe::Observers;
use crate::schedule::Dispatcher;
use crate::{Error, Progress, Result, Simulator};

/// The state that belongs to one moment.
struct Timeline {
    #[expect(clippy::vec_box, reason = "it is swapped with a worker's")]
    groups: Vec<Box<Group>>,
    dispatcher: Dispatcher,
    sync: SyncResources,
    clock: Moment,
}

/// A place in the log.
#[derive(Clone, Copy, Default)]
struct Cursor {
    log: usize,
    entry: Mark,
    next_entry: Mark,
    /// The ticks of the entry that have passed.
    done: u64,
}

/// What is kept while the simulator shows the past.
pub(crate) struct Past {
    present: Timeline,
    cursor: Cursor,
    /// Those that must not see anything twice.
    pub observers: Observers,
}

impl Past {
    pub fn present(&self) -> Moment {
        self.present.clock
    }
}

/// Who takes note of a replay.
pub(super) trait Audience {
    /// Whether observers are to see a wave's turn.
    fn observes(&self, _group: &Group, _wave: u32) -> bool {
        false
    }

    fn ran(&mut self, _group: &Group, _wave: u32, _steps: u64) {}

    /// A wave would have stopped, at `now`.
    fn stopped(&mut self, _now: Moment, _wave: WaveId, _reason: StopReason) {}
}

/// Nobody.
impl Audience for () {}

/// Whether each wave is stopped, and what has been asked of it.
type Controls = Vec<(WaveId, bool, Control)>;

impl Simulator {
    /// Puts the whole device as it was, or is, at a moment within `history()`. All waves are then
    /// stopped, and they may be other waves than before.
    pub fn travel(&mut self, to: Moment) -> Result<()> {
        self.log_copies();
        self.is_flowing = false;
        let span = self.history().filter(|span| to <= span.present);
        if to == span.ok_or(Error::NoHistory)?.present {
            self.return_to_present();
        } else {
            self.go_to(to)?;
        }
        for group in &mut self.worker.groups {
            group.stopped = if group.is_internal() && self.past.is_none() { 0 } else { u32::MAX };
            for wave in &mut group.waves {
                (wave.control.stepping, wave.control.over_breakpoint) =
                    (false, wave.control.announced);
            }
        }
        Ok(())
    }

    /// Runs `query`, which may visit any moment, and then comes back.
    pub(super) fn look_around<T>(
        &mut self,
        query: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.log_copies();
        let span = self.history().ok_or(Error::NoHistory)?;
        let controls = self.controls();
        let answer = query(self);
        if span.now == span.present {
            self.return_to_present();
        } else {
            self.go_to(span.now)?;
            self.set_controls(controls);
        }
        answer
    }

    /// Does something to the present, even while the past is on show.
    pub(crate) fn at_present<T>(&mut self, change: impl FnOnce(&mut Self) -> T) -> T {
        let Some(mut past) = self.past.take() else { return change(self) };
        let start = self.recording.as_ref().map(|recording| recording.start());
        self.swap_timeline(&mut past.present);
        self.observers.list.append(&mut past.observers.list);
        self.surroundings.memory.set_tense(Tense::Recording);
        self.is_history_pinned = true;
        let result = change(self);
        self.is_history_pinned = false;
        if self.recording.as_ref().map(|recording| recording.start()) != start {
            self.stop_user_waves();
            return result;
        }
        self.surroundings.memory.set_tense(Tense::Past);
        past.observers = self.observers.take_single_pass();
        self.swap_timeline(&mut past.present);
        self.past = Some(past);
        result
    }

    fn stop_user_waves(&mut self) {
        let groups = self.worker.groups.iter_mut().filter(|group| !group.is_internal());
        groups.for_each(|group| group.stopped = u32::MAX);
    }

    fn swap_timeline(&mut self, other: &mut Timeline) {
        std::mem::swap(&mut self.worker.groups, &mut other.groups);
        std::mem::swap(&mut self.worker.clock, &mut other.clock);
        std::mem::swap(&mut *self.dispatcher(), &mut other.dispatcher);
        std::mem::swap(&mut *self.surroundings.sync(), &mut other.sync);
    }

    pub(super) fn return_to_present(&mut self) {
        let Some(mut past) = self.past.take() else { return };
        self.swap_timeline(&mut past.present);
        past.present.groups.iter_mut().for_each(|group| group.saved = None);
        self.worker.spares.append(&mut past.present.groups);
        self.observers.list.append(&mut past.observers.list);
        self.surroundings.memory.leave_past();
    }

    /// Makes the moment on show the present, unless what followed it cannot be taken back.
    pub(crate) fn discard_future(&mut self) -> Result<()> {
        let (Some(past), Some(recording)) = (&self.past, &mut self.recording) else {
            return Ok(());
        };
        let now = self.worker.clock;
        match recording.point_of_no_return {
            Some((moment, reason)) if moment > now => return Err(Error::FutureSeen(reason)),
            _ if !past.observers.list.is_empty() => {
                return Err(Error::FutureSeen("the checkers have seen what followed"));
            }
            _ => recording.forget_from(now),
        }
        self.past = None;
        self.surroundings.memory.adopt_past(now);
        self.worker.groups.iter_mut().filter(|it| it.is_internal()).for_each(|it| it.stopped = 0);
        self.worker.groups.iter_mut().for_each(|group| group.saved = None);
        self.checkpoint();
        Ok(())
    }

    /// Replays from the nearest place that is no later than `to`.
    pub(super) fn go_to(&mut self, to: Moment) -> Result<()> {
        let start = self.recording.as_ref().and_then(|recording| recording.checkpoint_at(to));
        let start = start.ok_or(Error::NoHistory)?;
        if self.past.is_none() || !(start..=to).contains(&self.worker.clock) {
            self.restore(start)?;
        }
        if let Some(place) = self.place_for_bookmark(to) {
            self.replay(place, &mut ())?;
            self.leave_bookmark();
        }
        self.replay(to, &mut ())
    }

    fn restore(&mut self, checkpoint: Moment) -> Result<()> {
        let recording = self.recording.as_ref().ok_or(Error::NoHistory)?;
        let snapshot = &recording.checkpoints.get(&checkpoint).ok_or(Error::NoHistory)?.snapshot;
        let dispatcher = std::mem::replace(&mut *self.dispatcher(), snapshot.dispatcher.clone());
        let sync = std::mem::replace(&mut *self.surroundings.sync(), snapshot.sync.clone());
        let past = self.past.get_or_insert_with(|| {
            let (groups, clock) = (std::mem::take(&mut self.worker.groups), self.worker.clock);
            let present = Timeline { groups, dispatcher, sync, clock };
            Past {
                present,
                cursor: Cursor::default(),
                observers: self.observers.take_single_pass(),
            }
        });
        past.cursor = Cursor { log: recording.log_at(checkpoint), ..Cursor::default() };
        snapshot.restore_groups(&mut self.worker);
        self.worker.clock = checkpoint;
        self.surroundings.memory.visit(checkpoint);
        Ok(())
    }

    /// The entry that comes next, and its ticks that are left.
    fn next_entry(&mut self) -> Option<(Entry, u64)> {
        let (cursor, recording) = (&mut self.past.as_mut()?.cursor, self.recording.as_ref()?);
        loop {
            match recording.logs.get(cursor.log)?.read(cursor.entry) {
                Some((entry, next)) => {
                    cursor.next_entry = next;
                    let left = entry.ticks() - cursor.done;
                    return Some((entry.into_owned(), left));
                }
                None if cursor.log + 1 == recording.logs.len() => return None,
                None => *cursor = Cursor { log: cursor.log + 1, ..Cursor::default() },
            }
        }
    }

    /// Notes that `ticks` have passed of the `left` that the current entry had.
    fn move_cursor(&mut self, ticks: u64, left: u64) {
        let Some(Past { cursor, .. }) = &mut self.past else { return };
        *cursor = match ticks == left {
            true => Cursor { entry: cursor.next_entry, done: 0, ..*cursor },
            false => Cursor { done: cursor.done + ticks, ..*cursor },
        };
    }

    /// Replays up to `until`, stopping for nothing.
    pub(super) fn replay(&mut self, until: Moment, audience: &mut dyn Audience) -> Result<()> {
        while self.worker.clock < until {
            let Some((wave, group, index, left)) = self.replay_to_turn(until)? else { continue };
            let is_observed = audience.observes(&self.worker.groups[group], index);
            let steps = left.min(until - self.worker.clock);
            let start = self.worker.clock;
            let exit = self.replay_turn(group, index, steps, left, is_observed)?;
            audience.ran(&self.worker.groups[group], index, self.worker.clock - start);
            if let Exit::Stopped(reason) = exit {
                self.pass_breakpoint(group, index, &reason);
                if !self.worker.groups[group].is_internal() {
                    audience.stopped(self.worker.clock, wave, *reason);
                }
            }
            self.retire_replayed(group);
        }
        Ok(())
    }

    /// Runs in the past as `run` does in the present: the log says who moves, and the debugger
    /// says where to stop. Even a wave that is held moves when the log says so, but in silence.
    pub(crate) fn run_in_past(&mut self, budget: u64) -> Progress {
        let waves = || self.worker.groups.iter().filter(|group| !group.is_internal());
        let resumed = || {
            waves().flat_map(|it| members(it.live() & !it.stopped).map(|n| &it.waves[n as usize]))
        };
        let is_stepping = resumed().any(|wave| wave.control.stepping);
        if resumed().next().is_none() && !(self.allows_new_waves && self.is_flowing) {
            return Progress::Idle;
        }
        self.is_flowing = true;
        let present = self.past.as_ref().map_or(0, Past::present);
        let until = present.min(self.worker.clock.saturating_add(budget));
        while self.worker.clock < until && self.worker.events.is_empty() {
            if self.replay_for_debugger(until, is_stepping).is_err() {
                let controls = self.controls();
                self.stop_recording();
                self.set_controls(controls);
                return Progress::Busy;
            }
        }
        self.is_flowing = self.worker.events.is_empty();
        if self.worker.clock == present {
            let controls = self.controls();
            self.return_to_present();
            self.set_controls(controls);
        }
        Progress::Busy
    }

    fn replay_for_debugger(&mut self, until: Moment, is_any_stepping: bool) -> Result<()> {
        let Some((_, group, index, left)) = self.replay_to_turn(until)? else { return Ok(()) };
        let state = &self.worker.groups[group];
        let is_held = state.stopped >> index & 1 != 0 || state.is_internal();
        let is_stepping = state.waves[index as usize].control.stepping && !is_held;
        let steps = if is_stepping { 1 } else { left.min(until - self.worker.clock) };
        let exit = self.replay_turn(group, index, steps, left, !is_held)?;
        // A step comes before other waves' breakpoints, as it does in the present.
        let is_muted = |reason: &StopReason| {
            is_held || is_any_stepping && !is_stepping && *reason == StopReason::Breakpoint
        };
        match exit {
            Exit::Stopped(reason) if is_muted(&reason) => {
                self.pass_breakpoint(group, index, &reason)
            }
            Exit::Stopped(_) => self.shift().0.report(group, index, &exit),
            // The host heard of it the first time.
            Exit::Interrupted if is_stepping => self.shift().0.report(group, index, &Exit::TimeUp),
            _ if is_stepping => self.shift().0.report(group, index, &exit),
            _ => {}
        }
        self.retire_replayed(group);
        Ok(())
    }

    /// Replays the next entry, unless it is a turn: then gives its wave, where that is, and the
    /// steps that it has left.
    fn replay_to_turn(&mut self, until: Moment) -> Result<Option<(WaveId, usize, u32, u64)>> {
        let (entry, left) = self.next_entry().ok_or(Error::Diverged)?;
        let (start, ticks) = (self.worker.clock, left.min(until - self.worker.clock));
        match entry {
            Entry::Turn { wave, .. } => {
                let (group, index) = self.worker.locate(wave).ok_or(Error::Diverged)?;
                return Ok(Some((wave, group, index, left)));
            }
            Entry::Start { any } => {
                let (mut shift, ..) = self.shift();
                shift.allows_new_waves = any;
                shift.start_group().then_some(()).ok_or(Error::Diverged)?;
                let is_held = !self.allows_new_waves;
                self.worker
                    .groups
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.stopped = u32::MAX * u32::from(is_held));
            }
            Entry::Submit(kernel) => self.dispatcher().add(kernel),
            Entry::Abort(dispatch) => self.remove_dispatch(dispatch),
            Entry::Edit(edit) => self.apply(&edit).map_err(|_| Error::Diverged)?,
            Entry::Atomics(found) => self.surroundings.memory.expect_atomics(&found),
            Entry::Nap(_) => {}
        }
        self.worker.clock = start + ticks;
        self.move_cursor(ticks, left);
        Ok(None)
    }

    fn replay_turn(
        &mut self,
        group: usize,
        index: u32,
        steps: u64,
        left: u64,
        is_observed: bool,
    ) -> Result<Exit> {
        let start = self.worker.clock;
        let (mut shift, ..) = self.shift();
        shift.observers = shift.observers.filter(|_| is_observed);
        let exit = shift.advance(group, index, Length::Exactly(steps));
        let taken = self.worker.clock - start;
        self.move_cursor(taken, left);
        let may_wait =
            matches!(&exit, Exit::Stopped(reason) if !matches!(**reason, StopReason::Fault(_)));
        if taken == 0 && !may_wait { Err(Error::Diverged) } else { Ok(exit) }
    }

    fn pass_breakpoint(&mut self, group: usize, index: u32, reason: &StopReason) {
        let control = &mut self.worker.groups[group].waves[index as usize].control;
        control.over_breakpoint |= *reason == StopReason::Breakpoint;
    }

    fn retire_replayed(&mut self, group: usize) {
        if self.worker.groups[group].live() == 0 {
            let group = self.worker.groups.remove(group);
            self.dispatcher().retire(&group.shared.place);
            self.worker.spares.push(group);
        }
    }

    fn controls(&self) -> Controls {
        let each = |group: &Group, index: u32| {
            let control = group.waves[index as usize].control.clone();
            (group.shared.wave_id(index), group.stopped >> index & 1 != 0, control)
        };
        let groups = self.worker.groups.iter().filter(|group| !group.is_internal());
        groups
            .flat_map(|group| members(group.live()).map(move |index| each(group, index)))
            .collect()
    }

    /// Carries the debugger's wishes over to the same waves in another timeline.
    fn set_controls(&mut self, controls: Controls) {
        for (id, is_stopped, control) in controls {
            let Some((group, index)) = self.worker.locate(id) else { continue };
            let group = &mut self.worker.groups[group];
            let own = &mut group.waves[index as usize].control;
            own.stepping = control.stepping;
            own.over_breakpoint = control.over_breakpoint || own.announced;
            group.stopped =
                group.stopped & !(1 << index) | u32::from(is_stopped || own.halted) << index;
        }
    }
}
