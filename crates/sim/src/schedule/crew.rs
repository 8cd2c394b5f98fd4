//! Spreads work-groups over several threads.
//!
//! Between runs all groups belong to the first worker, so nothing else knows of threads.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::{Policy, Reach, Shift, Worker};
use crate::Progress;

/// Waking threads takes time, so a run on several is this many times as long.
const LONGER_RUN: u64 = 8;

/// Set when a thread ends the run. All keep reading it, so it has its cache line to itself.
#[derive(Default)]
#[repr(align(128))]
struct CalledOff(AtomicBool);

struct Helper {
    worker: Worker,
    policy: Policy,
    progress: Progress,
}

pub(crate) struct Crew {
    pool: ThreadPool,
    helpers: Vec<Helper>,
}

impl Crew {
    /// A crew with the caller as one of its `threads`, if it needs others and they can be had.
    pub fn new(threads: usize) -> Option<Self> {
        let count = threads.checked_sub(1).filter(|count| *count > 0)?;
        let name = |index| format!("simulator-{}", index + 1);
        let pool = ThreadPoolBuilder::new().num_threads(count).thread_name(name).build().ok()?;
        let helper = |_| Helper {
            worker: Worker::default(),
            policy: Policy::new(0),
            progress: Progress::Idle,
        };
        Some(Self { pool, helpers: (0..count).map(helper).collect() })
    }

    pub fn workers(&mut self) -> impl Iterator<Item = &mut Worker> {
        self.helpers.iter_mut().map(|helper| &mut helper.worker)
    }

    pub fn run(&mut self, shift: Shift, policy: &mut Policy, budget: u64) -> Progress {
        let Shift { worker, reach, dispatcher, allows_new_waves, .. } = shift;
        let (surroundings, start) = (reach.get(), worker.clock);
        self.share_out(worker);
        let threads = self.helpers.len() as u32 + 1;
        let shift_of = |worker| {
            let reach = Reach::Shared(surroundings, threads);
            Shift { worker, reach, dispatcher, observers: None, allows_new_waves }
        };
        let (called_off, budget) = (&CalledOff::default(), budget.saturating_mul(LONGER_RUN));
        let own = self.pool.in_place_scope(|scope| {
            for Helper { worker, policy, progress } in &mut self.helpers {
                scope.spawn(|_| *progress = work(policy, shift_of(worker), budget, called_off));
            }
            work(policy, shift_of(&mut *worker), budget, called_off)
        });
        self.gather(worker, start);
        let all = || self.helpers.iter().map(|helper| helper.progress).chain([own]);
        let any = |wanted| all().find(|progress| *progress == wanted);
        any(Progress::Busy).or_else(|| any(Progress::Polling)).unwrap_or(Progress::Idle)
    }

    fn share_out(&mut self, first: &mut Worker) {
        let threads = self.helpers.len() + 1;
        for (group, index) in std::mem::take(&mut first.groups).into_iter().zip(0..) {
            let helper = self.helpers.get_mut((index + threads - 1) % threads);
            helper.map_or(&mut *first, |helper| &mut helper.worker).groups.push(group);
        }
        self.workers().for_each(|worker| worker.clock = first.clock);
    }

    fn gather(&mut self, first: &mut Worker, start: u64) {
        for worker in self.workers() {
            first.groups.append(&mut worker.groups);
            first.events.append(&mut worker.events);
            first.clock += worker.clock - start;
            // Storage would otherwise pile up with the threads that end more groups than they start.
            worker.spares.truncate(64);
        }
        first.spares.truncate(64);
        first.groups.sort_by_key(|group| (group.shared.place.order, !group.is_internal()));
    }
}

/// The first thread to have an event or to spend its budget ends the run for all.
fn work(policy: &mut Policy, mut shift: Shift, budget: u64, called_off: &CalledOff) -> Progress {
    let mut progress = policy.run(&mut shift, budget, || called_off.0.load(Ordering::Relaxed));
    if shift.close_batch() {
        progress = Progress::Busy;
    }
    if progress == Progress::Busy {
        called_off.0.store(true, Ordering::Relaxed);
    }
    progress
}
