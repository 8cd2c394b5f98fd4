//! Keeps an observed GPU from starting work until the host waits for it.
//!
//! HIP drops the dependency on work that it finds already done. A GPU that kept up with the host
//! would thus order streams by luck, and a checker could not tell that from the program's doing.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::Client;

pub struct Restraint {
    /// When the work that is being held back came.
    since: Option<Instant>,
    /// Until all work is done.
    is_lifted: bool,
    /// A host may also poll, or be busy. This halves each time that it runs out, so that such a
    /// program loses little time in all.
    patience: Duration,
}

impl Default for Restraint {
    fn default() -> Self {
        Self { since: None, is_lifted: false, patience: Duration::from_millis(500) }
    }
}

impl Client {
    pub(super) fn is_restrained(&mut self) -> bool {
        let (arena, restraint) = (&self.memory.arena, &mut self.restraint);
        if arena.header().observed.load(SeqCst) == 0 || self.memory.process.is_none() {
            return false;
        }
        let is_running = self.queues.iter().any(|queue| queue.running().next().is_some());
        if !is_running
            && self.copies.is_empty()
            && self.queues.iter().all(|it| it.peek(arena).is_none())
        {
            (restraint.since, restraint.is_lifted) = (None, false);
            return false;
        }
        restraint.is_lifted |= is_running || arena.header().waiters.load(SeqCst) > 0;
        if !restraint.is_lifted
            && restraint.since.get_or_insert_with(Instant::now).elapsed() >= restraint.patience
        {
            (restraint.is_lifted, restraint.patience) = (true, restraint.patience / 2);
        }
        !restraint.is_lifted
    }
}
