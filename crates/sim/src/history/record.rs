//! Writing history, and keeping it within its budget.

use std::collections::VecDeque;
use std::sync::Arc;

use machine::gpu::{DispatchId, Lane, WaveId};
use machine::{Address, Register};

use super::snapshot::Snapshot;
use super::{Moment, Span};
use crate::kernel::Kernel;
use crate::memory::{Memory, Patch};
use crate::{RuntimeEvent, Simulator};

/// The fewest ticks between two checkpoints.
const SHORTEST_EPOCH: u64 = 100_000;
/// A checkpoint waits until it costs no more than this for each tick since the last.
const BYTES_PER_TICK: u64 = 2;

/// A change from outside.
#[derive(Clone)]
pub(crate) enum Edit {
    Register {
        wave: WaveId,
        register: Register,
        bytes: Vec<u8>,
    },
    /// To LDS or scratch.
    Own {
        lane: Lane,
        address: Address,
        bytes: Vec<u8>,
    },
    Global(Patch),
}

#[derive(Clone)]
pub(crate) enum Entry {
    Turn {
        wave: WaveId,
        steps: u32,
    },
    /// The next group starts; an internal one, unless `any`.
    Start {
        any: bool,
    },
    Submit(Arc<Kernel>),
    Abort(DispatchId),
    Edit(Box<Edit>),
    /// What the atomics of the next turn found in the host's memory.
    #[expect(clippy::box_collection, reason = "it keeps every entry small")]
    Atomics(Box<Vec<u64>>),
    Nap(u32),
}

impl Entry {
    pub fn ticks(&self) -> u64 {
        match self {
            Self::Turn { steps: ticks, .. } | Self::Nap(ticks) => (*ticks).into(),
            Self::Atomics(_) => 0,
            _ => 1,
        }
    }

    /// What it takes outside the log.
    fn boxed_bytes(&self) -> usize {
        match self {
            Self::Edit(edit) => match &**edit {
                Edit::Register { bytes, .. } | Edit::Own { bytes, .. } => 96 + bytes.len(),
                Edit::Global(patch) => 96 + patch.bytes.len(),
            },
            Self::Atomics(found) => 64 + 8 * found.len(),
            Self::Submit(_) => 4096,
            _ => 0,
        }
    }
}

/// The log from one checkpoint to the next. Thinning takes the snapshot and leaves the log.
pub(super) struct Epoch {
    pub start: Moment,
    pub snapshot: Option<Snapshot>,
    pub log: Vec<Entry>,
    boxed_bytes: usize,
}

impl Epoch {
    /// Each entry, with the moment just before it.
    pub fn entries(&self) -> impl Iterator<Item = (Moment, &Entry)> {
        self.log.iter().scan(self.start, |clock, entry| {
            Some((std::mem::replace(clock, *clock + entry.ticks()), entry))
        })
    }

    fn log_bytes(&self) -> u64 {
        (size_of::<Self>() + self.log.capacity() * size_of::<Entry>() + self.boxed_bytes) as u64
    }
}

/// History since the GPU was last without a user's dispatch.
#[derive(Default)]
pub(crate) struct Recording {
    /// Never empty, and the first has its snapshot.
    pub(super) epochs: VecDeque<Epoch>,
    /// Of all snapshots, and of all logs but the last.
    settled_bytes: u64,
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
        let Some(epoch) = self.epochs.back_mut() else { return };
        epoch.boxed_bytes += entry.boxed_bytes();
        epoch.log.push(entry);
    }

    /// Logs a turn that ended at `now`.
    #[inline]
    pub fn log_turn(&mut self, wave: WaveId, steps: u32, now: Moment, memory: &mut Memory) {
        if let Some(found) = memory.take_exposure() {
            self.expose(now, "a wave has since written memory that the host can read");
            self.log(Entry::Atomics(Box::new(found)));
        }
        match self.epochs.back_mut().and_then(|epoch| epoch.log.last_mut()) {
            _ if steps == 0 => {}
            Some(Entry::Turn { wave: last, steps: total }) if *last == wave && *total < 1 << 30 => {
                *total += steps;
            }
            _ => self.log(Entry::Turn { wave, steps }),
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
        self.epochs.front().map_or(0, |epoch| epoch.start)
    }

    /// The first of the user's waves whose whole life is recorded.
    pub(super) fn first_wave(&self) -> Option<WaveId> {
        Some(self.epochs.front()?.snapshot.as_ref()?.dispatcher.next_wave())
    }

    /// Whether none of a dispatch's waves ran before history starts.
    pub(super) fn has_all_of(&self, dispatch: DispatchId) -> bool {
        let first = self.epochs.front().and_then(|epoch| epoch.snapshot.as_ref());
        first.is_some_and(|first| first.dispatcher.find(dispatch).is_none_or(|it| it.started == 0))
    }

    /// The moments that have a snapshot, with their epochs' indices.
    pub(super) fn checkpoints(&self) -> impl DoubleEndedIterator<Item = (usize, Moment)> {
        let epochs = self.epochs.iter().enumerate();
        epochs
            .filter(|(_, epoch)| epoch.snapshot.is_some())
            .map(|(index, epoch)| (index, epoch.start))
    }

    fn bytes(&self, memory: &Memory) -> u64 {
        self.settled_bytes + self.epochs.back().map_or(0, Epoch::log_bytes) + memory.saved_bytes()
    }

    fn add_epoch(&mut self, start: Moment, snapshot: Snapshot) {
        if let Some(last) = self.epochs.back_mut() {
            last.log.shrink_to_fit();
            self.settled_bytes += last.log_bytes();
        }
        let earlier = self.epochs.iter().rev().find_map(|epoch| epoch.snapshot.as_ref());
        self.settled_bytes += snapshot.bytes_after(earlier);
        let log = Vec::with_capacity(self.epochs.back().map_or(0, |last| last.log.len() * 9 / 8));
        self.epochs.push_back(Epoch { start, snapshot: Some(snapshot), log, boxed_bytes: 0 });
    }

    /// Counts again after epochs or snapshots have gone, and lets memory forget their pages.
    fn recount(&mut self, memory: &mut Memory) {
        let (mut bytes, mut earlier) = (0, None);
        for snapshot in self.epochs.iter().filter_map(|epoch| epoch.snapshot.as_ref()) {
            bytes += snapshot.bytes_after(earlier.replace(snapshot));
        }
        self.settled_bytes =
            bytes + self.epochs.iter().rev().skip(1).map(Epoch::log_bytes).sum::<u64>();
        memory.keep_versions_for(&self.checkpoints().map(|(_, moment)| moment).collect::<Vec<_>>());
    }

    /// Drops every other checkpoint between the first and the last quarter, and says whether
    /// there were any. Done again and again, that leaves them sparser the older they are.
    fn thin(&mut self) -> bool {
        let kept: Vec<usize> = self.checkpoints().map(|(index, _)| index).collect();
        let older = &kept[..kept.len() - kept.len().div_ceil(4)];
        older.iter().skip(1).step_by(2).for_each(|index| self.epochs[*index].snapshot = None);
        older.len() > 1
    }

    /// Drops all before the last checkpoint that is no later than `moment`.
    fn forget_before(&mut self, moment: Moment) -> bool {
        let first = self.checkpoints().rfind(|(_, at)| *at <= moment).map_or(0, |(index, _)| index);
        self.epochs.drain(..first);
        first > 0
    }

    /// Drops the log from `now` on.
    pub(super) fn forget_from(&mut self, now: Moment) {
        self.epochs.truncate(self.epochs.partition_point(|epoch| epoch.start < now));
        let Some(last) = self.epochs.back_mut() else { return };
        let kept = last.entries().take_while(|(moment, _)| *moment < now).count();
        last.log.truncate(kept);
        let end = last.start + last.log.iter().map(Entry::ticks).sum::<u64>();
        if let Some(Entry::Turn { steps, .. }) = last.log.last_mut() {
            *steps -= (end - now) as u32;
        }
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
        let memory = &mut self.surroundings.memory;
        recording.dispatch_starts.retain(|(id, _)| running.contains(id));
        recording.has_late_start = recording.dispatch_starts.len() < running.len();
        if let Some((_, oldest)) = recording.dispatch_starts.first()
            && !recording.has_late_start
            && recording.forget_before(*oldest)
        {
            recording.recount(memory);
        }

        let ticks = self.worker.clock - recording.epochs.back().map_or(0, |epoch| epoch.start);
        let is_over_budget = recording.bytes(memory) > self.history_budget;
        let changed = self.worker.groups.iter().filter(|group| group.saved.is_none());
        let cost = || memory.resaved_bytes() + changed.map(|group| group.saved_size()).sum::<u64>();
        if is_over_budget && ticks > 0
            || ticks >= SHORTEST_EPOCH && cost() <= ticks * BYTES_PER_TICK
        {
            self.checkpoint();
        }
        self.keep_to_budget();
    }

    fn start_recording(&mut self) {
        self.surroundings.memory.start_recording();
        self.worker.groups.iter_mut().for_each(|group| group.saved = None);
        self.recording = Some(Recording::default());
        self.checkpoint();
        self.keep_to_budget();
    }

    /// Throws history away. If it is still wanted, it starts again at the next chance.
    pub(crate) fn stop_recording(&mut self) {
        self.return_to_present();
        if self.recording.take().is_some() {
            self.surroundings.memory.stop_recording();
        }
    }

    pub(super) fn checkpoint(&mut self) {
        let (dispatcher, sync) = (self.dispatcher().clone(), self.surroundings.sync().clone());
        let Some(recording) = &mut self.recording else { return };
        let now = self.worker.clock;
        recording.add_epoch(now, Snapshot::take(&mut self.worker, dispatcher, sync));
        self.surroundings.memory.begin_epoch(now);
    }

    pub(super) fn recount_history(&mut self) {
        if let Some(recording) = &mut self.recording {
            recording.recount(&mut self.surroundings.memory);
        }
    }

    /// Checkpoints thin out first. Only when few are left does the oldest history go. One
    /// checkpoint always stays, even if it is over the budget by itself.
    fn keep_to_budget(&mut self) {
        const FEW: usize = 8;
        let Some(recording) = &mut self.recording else { return };
        let (memory, budget) = (&mut self.surroundings.memory, self.history_budget);
        if recording.bytes(memory) <= budget {
            return;
        }
        while recording.bytes(memory) > budget / 8 * 7 {
            let second = recording.checkpoints().nth(1).map(|(_, moment)| moment);
            let has_shrunk = recording.checkpoints().count() > FEW && recording.thin()
                || second.is_some_and(|moment| recording.forget_before(moment));
            if !has_shrunk {
                return;
            }
            recording.recount(memory);
        }
    }
}
