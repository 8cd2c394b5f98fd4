//! When checkpoints are taken, and which are kept.
//!
//! A step back costs a replay from the checkpoint before it, so they should be frequent. Copying
//! is cheap, but fresh memory is not. So only the latest few are close together, in memory that is
//! used again and again; older ones are sparse, and a long replay leaves a *bookmark* near its end.

use super::Moment;
use super::record::Recording;
use super::snapshot::Snapshot;
use crate::Simulator;
use crate::memory::Memory;

/// In ticks. No two checkpoints are closer than a piece of the log is long.
const SHORTEST_LOG: u64 = 100_000;
/// How many of the latest checkpoints stay, and what they may cost for each tick between them.
const RECENT: usize = 2;
const RECENT_BYTES_PER_TICK: u64 = 2;
/// An older one stays if so many ticks, or so many for each of its bytes, lie before it.
const LASTING_TICKS: u64 = 1_000_000;
const LASTING_TICKS_PER_BYTE: u64 = 2;
const MOST_BOOKMARKS: usize = 8;

pub(super) struct Checkpoint {
    pub snapshot: Snapshot,
    /// About how many bytes it takes, with the pages that are saved again because of it.
    cost: u64,
    groups_left: u64,
}

impl Recording {
    /// The last checkpoint that is no later than a moment.
    pub(super) fn checkpoint_at(&self, moment: Moment) -> Option<Moment> {
        self.checkpoints.range(..=moment).next_back().map(|(at, _)| *at)
    }

    /// Not the first.
    fn drop_checkpoint(&mut self, moment: Moment, memory: &mut Memory) {
        self.checkpoints.remove(&moment);
        self.bookmarks.retain(|bookmark| *bookmark != moment);
        memory.drop_checkpoint(moment);
    }

    /// Drops the checkpoint that has just ceased to be recent, unless it is worth keeping.
    fn age(&mut self, memory: &mut Memory) {
        let mut older = self.checkpoints.iter().rev().skip(RECENT);
        if let (Some((&moment, checkpoint)), Some((previous, _))) = (older.next(), older.next())
            && moment - previous < LASTING_TICKS.max(checkpoint.cost * LASTING_TICKS_PER_BYTE)
        {
            self.drop_checkpoint(moment, memory);
        }
    }

    /// Drops every other checkpoint between the first and the last quarter. Done again and again,
    /// that leaves them sparser the older they are.
    fn thin(&mut self, memory: &mut Memory) {
        let older = self.checkpoints.keys().take(self.checkpoints.len() * 3 / 4);
        for moment in older.skip(1).step_by(2).copied().collect::<Vec<_>>() {
            self.drop_checkpoint(moment, memory);
        }
    }

    /// What dropping all but the first and the last checkpoint would save.
    fn thinnable_bytes(&self) -> u64 {
        self.checkpoints.values().skip(1).rev().skip(1).map(|checkpoint| checkpoint.cost).sum()
    }
}

impl Simulator {
    /// The rest of the budget is for replays: their waves, memory and bookmarks.
    fn recording_budget(&self) -> u64 {
        self.history_budget / 3 * 2
    }

    /// What the groups take that have changed since they were last saved.
    fn unsaved_bytes(&self) -> u64 {
        let changed = self.worker.groups.iter().filter(|group| group.saved.is_none());
        changed.map(|group| group.saved_size()).sum()
    }

    pub(super) fn can_afford_a_checkpoint(&self) -> bool {
        self.unsaved_bytes() < self.recording_budget() / 2
    }

    fn groups_left(&self) -> u64 {
        self.dispatcher().waiting().saturating_add(self.worker.groups.len() as u64)
    }

    pub(super) fn checkpoint_if_due(&mut self) {
        let (now, Some(recording)) = (self.worker.clock, &mut self.recording) else { return };
        if recording.logs.back().is_some_and(|log| now - log.start < SHORTEST_LOG) {
            return;
        }
        recording.turn_page(now);
        let Some((then, last)) = recording.checkpoints.last_key_value() else { return };
        let (ticks, groups_then) = (now - then, last.groups_left.max(1));
        // Pages that are written again and again are saved again, by the groups that are left.
        let share = (self.groups_left() as f64 / groups_then as f64).min(1.0);
        let pages = (self.surroundings.memory.resaved_bytes() as f64 * share) as u64;
        if self.unsaved_bytes() + pages <= ticks * RECENT_BYTES_PER_TICK {
            self.checkpoint();
        }
    }

    /// At the present.
    pub(super) fn checkpoint(&mut self) {
        let now = self.worker.clock;
        self.add_checkpoint(self.surroundings.memory.resaved_bytes());
        self.surroundings.memory.begin_epoch(now);
        if let Some(recording) = &mut self.recording {
            recording.turn_page(now);
            recording.age(&mut self.surroundings.memory);
        }
    }

    fn add_checkpoint(&mut self, page_bytes: u64) {
        // What it shares with the checkpoint before it is its own once that one is dropped.
        let groups = self.worker.groups.iter().map(|group| group.saved_size());
        let (cost, groups_left) = (groups.sum::<u64>() + page_bytes, self.groups_left());
        let (dispatcher, sync) = (self.dispatcher().clone(), self.surroundings.sync().clone());
        let Some(recording) = &mut self.recording else { return };
        let snapshot =
            Snapshot::take(&mut self.worker, dispatcher, sync, &recording.snapshot_bytes);
        recording.checkpoints.insert(self.worker.clock, Checkpoint { snapshot, cost, groups_left });
    }

    /// Where a replay to a moment should leave a bookmark, if it is long enough to need one.
    pub(super) fn place_for_bookmark(&self, to: Moment) -> Option<Moment> {
        let recording = self.recording.as_ref()?;
        let place =
            recording.logs.get(recording.log_at(to.saturating_sub(SHORTEST_LOG / 4)))?.start;
        (place >= self.worker.clock + 2 * SHORTEST_LOG).then_some(place)
    }

    /// In the past, at the start of a piece of the log. Older bookmarks make room for it.
    pub(super) fn leave_bookmark(&mut self) {
        let (now, room) = (self.worker.clock, self.history_budget / 8 * 7);
        let page_bytes = self.surroundings.memory.overlay_bytes();
        let cost = self.unsaved_bytes() + 2 * page_bytes;
        let (Some(recording), memory) = (&mut self.recording, &mut self.surroundings.memory) else {
            return;
        };
        while recording.bookmarks.len() >= MOST_BOOKMARKS || recording.bytes(memory) + cost > room {
            match recording.bookmarks.iter().find(|it| **it != memory.visited()) {
                Some(&oldest) => recording.drop_checkpoint(oldest, memory),
                None => return,
            }
        }
        recording.bookmarks.push(now);
        memory.insert_checkpoint(now);
        self.add_checkpoint(page_bytes);
    }

    /// Checkpoints thin out first. Only when that would save little does the oldest history go.
    pub(super) fn keep_to_budget(&mut self) {
        let (budget, now) = (self.recording_budget(), self.worker.clock);
        let mut limit = budget;
        while let Some(recording) = &mut self.recording {
            let memory = &mut self.surroundings.memory;
            if recording.bytes(memory) <= limit {
                return;
            }
            limit = budget / 8 * 7;
            if recording.thinnable_bytes() > budget / 8 {
                recording.thin(memory);
            } else if let Some(&second) = recording.checkpoints.keys().nth(1) {
                recording.forget_before(second, memory);
            } else if recording.start() < now && self.can_afford_a_checkpoint() {
                self.checkpoint();
            } else {
                self.stop_recording();
            }
        }
    }
}
