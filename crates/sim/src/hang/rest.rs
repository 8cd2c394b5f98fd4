//! Lets waves that can never move again rest, so that their spinning does not fill history.

use super::Verdict;
use crate::history::Moment;
use crate::{Progress, Simulator};

/// How long waves run with nothing happening before the first attempt at a proof.
const PATIENCE: u64 = 4_000_000;

#[derive(Default)]
pub(crate) struct Quiet {
    since: Moment,
    /// Each failed proof doubles the wait for the next.
    next_proof: Moment,
}

impl Simulator {
    /// Turns the progress of a run into `Idle` if it is proved to be none.
    pub(crate) fn rest_if_stuck(&mut self, progress: Progress) -> Progress {
        let now = self.worker.clock;
        let is_quiet = progress != Progress::Idle && self.worker.events.is_empty();
        if is_quiet && (self.recording.is_none() || now < self.quiet.next_proof) {
            return progress;
        }
        if is_quiet && self.verdict() != Verdict::Deadlocked {
            self.quiet.next_proof = now + now.saturating_sub(self.quiet.since).max(PATIENCE);
            return progress;
        }
        // Waves that were stuck most likely still are when something else wakes the simulator.
        let patience = if is_quiet { 0 } else { PATIENCE };
        self.quiet = Quiet { since: now, next_proof: now + patience };
        if is_quiet { Progress::Idle } else { progress }
    }
}
