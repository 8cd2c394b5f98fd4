//! Writing history.

use std::collections::{BTreeMap, VecDeque};

use machine::gpu::{DispatchId, WaveId};

use super::checkpoints::Checkpoint;
use super::log::{Edit, Entry, Log};
use super::snapshot::Meter;
use super::{Moment, Span};
use crate::memory::{Memory, Patch};
use crate::{RuntimeEvent, Simulator};

/// History since the GPU was last without a user's dispatch.
#[derive(Default)]
pub(crate) struct Recording {
    /// Never empty.
    pub(super) logs: VecDeque<Log>,
    /// Of all logs but the last.
    settled_bytes: u64,
    /// The first is where the first log starts.
    pub(super) checkpoints: BTreeMap<Moment, Checkpoint>,
    pub(super) snapshot_bytes: Meter,
    /// The checkpoints that replays have left, oldest first.
    pub(super) bookmarks: Vec<Moment>,
    /// The moment just after each of the user's dispatches was submitted.
    pub(super) dispatch_starts: Vec<(DispatchId, Moment)>,
    /// Whether some unfinished dispatch began before the recording did.
    has_late_start: bool,
    /// The latest moment that cannot be taken back, and why.
    pub(super) point_of_no_return: Option<(Moment, &'static str)>,
    /// Where copies were about to write when they were announced.
    copies: Vec<(u64, u64)>,
}

impl Recording {
    #[inline]
    pub fn log(&mut self, entry: Entry) {
        if let Some(log) = self.logs.back_mut() {
            log.push(entry);
        }
    }

    /// Logs a turn that ended at `now`.
    #[inline(always)]
    pub fn log_turn(&mut self, wave: WaveId, steps: u32, now: Moment, memory: &mut Memory) {
        if let Some(found) = memory.take_exposure() {
            self.expose(now, "a wave has since written memory that the host can read");
            self.log(Entry::Atomics(found));
        }
        if let Some(log) = self.logs.back_mut().filter(|_| steps > 0) {
            log.push_turn(wave, steps);
        }
    }

    pub fn log_patches(&mut self, patches: Vec<Patch>, clock: &mut Moment) {
        *clock += patches.len() as u64;
        patches.into_iter().for_each(|patch| self.log(Entry::Edit(Box::new(Edit::Global(patch)))));
    }

    pub fn expose(&mut self, now: Moment, reason: &'static str) {
        self.point_of_no_return = Some((now, reason));
    }

    pub(super) fn start(&self) -> Moment {
        self.logs.front().map_or(0, |log| log.start)
    }

    /// The first of the user's waves whose whole life is recorded.
    pub(super) fn first_wave(&self) -> Option<WaveId> {
        Some(self.checkpoints.values().next()?.snapshot.dispatcher.next_wave())
    }

    /// Whether none of a dispatch's waves ran before history starts.
    pub(super) fn has_all_of(&self, dispatch: DispatchId) -> bool {
        let first = self.checkpoints.values().next().map(|first| &first.snapshot.dispatcher);
        first.is_some_and(|first| first.find(dispatch).is_none_or(|it| it.started == 0))
    }

    /// The index of the piece of the log that holds a moment.
    pub(super) fn log_at(&self, moment: Moment) -> usize {
        self.logs.partition_point(|log| log.start <= moment).saturating_sub(1)
    }

    pub(super) fn bytes(&self, memory: &Memory) -> u64 {
        let logs = self.settled_bytes + self.logs.back().map_or(0, Log::bytes);
        logs + self.snapshot_bytes.read() + memory.saved_bytes()
    }

    /// Makes a piece of the log start now.
    pub(super) fn turn_page(&mut self, now: Moment) {
        match self.logs.back_mut() {
            Some(last) if last.start == now => return,
            Some(last) => {
                last.shrink();
                self.settled_bytes += last.bytes();
            }
            None => {}
        }
        self.logs.push_back(Log::new(now, self.logs.back()));
    }

    /// Drops all before the last checkpoint that is no later than `moment`.
    pub(super) fn forget_before(&mut self, moment: Moment, memory: &mut Memory) {
        let Some(first) = self.checkpoint_at(moment).filter(|it| *it > self.start()) else {
            return;
        };
        self.checkpoints = self.checkpoints.split_off(&first);
        self.bookmarks.retain(|bookmark| *bookmark > first);
        memory.forget_before(first);
        let gone = self.logs.drain(..self.log_at(first));
        self.settled_bytes -= gone.map(|log| log.bytes()).sum::<u64>();
    }

    /// Drops the log and the checkpoints from `now` on.
    pub(super) fn forget_from(&mut self, now: Moment) {
        self.checkpoints.split_off(&now);
        self.bookmarks.retain(|bookmark| *bookmark < now);
        self.logs.truncate(self.log_at(now) + 1);
        self.settled_bytes = self.logs.iter().rev().skip(1).map(Log::bytes).sum();
        self.logs.back_mut().into_iter().for_each(|last| last.cut(now));
    }
}

impl Simulator {
    /// Sets how many bytes history may take. With 0, the default, there is none; with any more,
    /// waves run on one thread.
    pub fn set_history_budget(&mut self, bytes: u64) {
        self.history_budget = bytes;
        if bytes == 0 {
            self.stop_recording();
        }
        if self.past.is_none() {
            self.tend_history();
        }
    }

    /// There is history only while one of the user's dispatches is unfinished.
    pub fn history(&self) -> Option<Span> {
        let recording = self.recording.as_ref()?;
        let oldest = recording.dispatch_starts.first().filter(|_| !recording.has_late_start);
        let start = oldest.map(|(_, moment)| *moment).filter(|it| *it >= recording.start());
        let now = self.worker.clock;
        Some(Span {
            start: start.unwrap_or(recording.start()).min(now),
            now,
            present: self.past.as_ref().map_or(now, |past| past.present()),
            bytes: recording.bytes(&self.surroundings.memory),
            dropped: start.is_none(),
        })
    }

    pub fn is_in_past(&self) -> bool {
        self.past.is_some()
    }

    /// The moment at which a dispatch was there and had not begun, if history reaches that far.
    pub fn dispatch_start(&self, id: DispatchId) -> Option<Moment> {
        let recording = self.recording.as_ref()?;
        let (_, moment) = recording.dispatch_starts.iter().find(|(other, _)| *other == id)?;
        (*moment >= recording.start()).then_some(*moment)
    }

    /// Moves the clock past something that was no instruction, and logs it.
    pub(crate) fn log(&mut self, entry: Entry) {
        self.worker.clock += entry.ticks();
        if let Some(recording) = &mut self.recording {
            recording.log(entry);
        }
    }

    pub(crate) fn expose(&mut self, reason: &'static str) {
        if let Some(recording) = &mut self.recording {
            recording.expose(self.worker.clock, reason);
        }
    }

    pub(crate) fn note_dispatch_start(&mut self, id: DispatchId) {
        if self.recording.is_none() {
            self.tend_history();
        }
        if let Some(recording) = &mut self.recording {
            recording.dispatch_starts.push((id, self.worker.clock));
        }
        self.tend_history();
    }

    /// Saves what a copy is about to overwrite. What it wrote is logged once it has.
    pub(crate) fn note_copy(&mut self, event: &RuntimeEvent) {
        let RuntimeEvent::Copy { to, from, bytes, .. } = *event else { return };
        self.log_copies();
        let memory = &self.surroundings.memory;
        let on_device = |at: &u64| memory.find(*at).is_some_and(|it| !it.mapping.host_writable);
        let (to, from) = (to.filter(on_device), from.filter(on_device));
        if self.recording.is_none() || to.or(from).is_none() {
            return;
        }
        self.log(Entry::Nap(1));
        self.expose("the runtime has since copied device memory");
        let Some(to) = to else { return };
        let is_affordable = bytes < self.history_budget / 4;
        match &mut self.recording {
            Some(recording)
                if is_affordable && self.surroundings.memory.prepare_range(to, bytes).is_ok() =>
            {
                recording.copies.push((to, bytes));
            }
            _ => self.stop_recording(),
        }
    }

    pub(crate) fn log_copies(&mut self) {
        let Some(recording) = self.recording.as_mut().filter(|_| self.past.is_none()) else {
            return;
        };
        for (address, length) in std::mem::take(&mut recording.copies) {
            let mut bytes = vec![0; length as usize];
            if self.surroundings.memory.read(address, &mut bytes).is_ok() {
                recording.log_patches(vec![Patch { address, bytes }], &mut self.worker.clock);
            }
        }
    }

    /// Starts or stops recording, takes a checkpoint if one is due, and keeps to the budget.
    pub(crate) fn tend_history(&mut self) {
        if self.history_budget == 0 || self.is_history_pinned {
            return;
        }
        self.log_copies();
        let running: Vec<DispatchId> = self.dispatches().iter().map(|each| each.id).collect();
        let Some(recording) = self.recording.as_mut().filter(|_| !running.is_empty()) else {
            self.stop_recording();
            if !running.is_empty() {
                self.start_recording();
            }
            return;
        };
        recording.dispatch_starts.retain(|(id, _)| running.contains(id));
        recording.has_late_start = recording.dispatch_starts.len() < running.len();
        if let Some(&(_, oldest)) = recording.dispatch_starts.first()
            && !recording.has_late_start
        {
            recording.forget_before(oldest, &mut self.surroundings.memory);
        }
        self.checkpoint_if_due();
        self.keep_to_budget();
    }

    fn start_recording(&mut self) {
        self.worker.groups.iter_mut().for_each(|group| group.saved = None);
        if self.can_afford_a_checkpoint() {
            self.surroundings.memory.start_recording();
            self.recording = Some(Recording { has_late_start: true, ..Recording::default() });
            self.checkpoint();
        }
    }

    /// Throws history away. If it is still wanted, it starts again at the next chance.
    pub(crate) fn stop_recording(&mut self) {
        self.return_to_present();
        if self.recording.take().is_some() {
            self.surroundings.memory.stop_recording();
        }
    }
}
