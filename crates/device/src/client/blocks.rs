//! Passes on what HIP's stream-ordered allocator or a pool does, each event at its place in its stream.

use std::collections::BTreeMap;
use std::ops::Range;

use machine::gpu::QueueId;
use sim::{Actor, Allocation, AllocationKind, RuntimeEvent, Simulator};

use super::queue::Queue;

const KIND: AllocationKind = AllocationKind::Block;

#[derive(Default)]
pub struct Blocks {
    /// Starts and ends as the host sees them, which is ahead of the streams.
    live: BTreeMap<u64, u64>,
    waiting: Vec<Waiting>,
}

struct Waiting {
    range: Range<u64>,
    /// The packet that must have been taken up first.
    after: Option<(QueueId, u64)>,
    event: RuntimeEvent,
}

impl Blocks {
    pub fn allocate(&mut self, address: u64, bytes: u64, host_stack: Vec<u64>) {
        // A block may also go back by `hipFree`, of which we hear nothing.
        self.free(address, None, Vec::new());
        self.live.insert(address, address + bytes);
        let event = RuntimeEvent::Allocated(Allocation { address, bytes, kind: KIND, host_stack });
        self.waiting.push(Waiting { range: address..address + bytes, after: None, event });
    }

    pub fn free(&mut self, address: u64, after: Option<(QueueId, u64)>, host_stack: Vec<u64>) {
        if let Some(end) = self.live.remove(&address) {
            let by = after.map_or(Actor::Host, |(queue, _)| Actor::Queue(queue));
            let event = RuntimeEvent::Freed { address, kind: KIND, by, host_stack };
            self.waiting.push(Waiting { range: address..end, after, event });
        }
    }

    /// Tells the events whose time has come. Those of one address stay in order, so a block that is
    /// handed out again before its stream has freed it is allocated only then.
    pub fn tell(&mut self, queues: &[Queue], simulator: &mut Simulator) {
        let is_ahead =
            |(id, packet)| queues.iter().any(|queue| queue.id == id && queue.next <= packet);
        let mut held = BTreeMap::<u64, u64>::new();
        self.waiting.retain(|waiting| {
            let Range { start, end } = waiting.range;
            let overlaps = held.range(..end).next_back().is_some_and(|(_, other)| *other > start);
            if overlaps || waiting.after.is_some_and(is_ahead) {
                let held_end = held.entry(start).or_insert(end);
                *held_end = end.max(*held_end);
                return true;
            }
            simulator.notify(&waiting.event);
            false
        });
    }
}
