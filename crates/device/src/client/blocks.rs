//! Passes on what HIP's stream-ordered allocator does, each event at its place in its stream.

use std::collections::BTreeSet;

use machine::gpu::QueueId;
use sim::{Actor, Allocation, AllocationKind, RuntimeEvent, Simulator};

use super::queue::Queue;

const KIND: AllocationKind = AllocationKind::Block;

#[derive(Default)]
pub struct Blocks {
    /// As the host sees it, which is ahead of the streams.
    live: BTreeSet<u64>,
    waiting: Vec<Waiting>,
}

struct Waiting {
    address: u64,
    /// The packet that must have been taken up first.
    after: Option<(QueueId, u64)>,
    event: RuntimeEvent,
}

impl Blocks {
    pub fn allocate(&mut self, address: u64, bytes: u64, host_stack: Vec<u64>) {
        // A block may also go back by `hipFree`, of which we hear nothing.
        self.free(address, None, Vec::new());
        self.live.insert(address);
        let event = RuntimeEvent::Allocated(Allocation { address, bytes, kind: KIND, host_stack });
        self.waiting.push(Waiting { address, after: None, event });
    }

    pub fn free(&mut self, address: u64, after: Option<(QueueId, u64)>, host_stack: Vec<u64>) {
        if self.live.remove(&address) {
            let by = after.map_or(Actor::Host, |(queue, _)| Actor::Queue(queue));
            let event = RuntimeEvent::Freed { address, kind: KIND, by, host_stack };
            self.waiting.push(Waiting { address, after, event });
        }
    }

    /// Tells the events whose time has come. One block's events stay in order, so a block that is
    /// handed out again before its stream has freed it is allocated only then.
    pub fn tell(&mut self, queues: &[Queue], simulator: &mut Simulator) {
        let is_ahead =
            |(id, packet)| queues.iter().any(|queue| queue.id == id && queue.next <= packet);
        let mut held = BTreeSet::new();
        self.waiting.retain(|waiting| {
            if held.contains(&waiting.address) || waiting.after.is_some_and(is_ahead) {
                held.insert(waiting.address);
                return true;
            }
            simulator.notify(&waiting.event);
            false
        });
    }
}
