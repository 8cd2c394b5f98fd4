//! One queue: its ring of packets, and those that are running.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;

use machine::Address;
use machine::gpu::{self, AgentId, DispatchId, QueueId};
use wire::{Signal, Status};

use super::packet::{EMPTY, PACKET_BYTES, Packet, Slot};
use crate::memory::{Arena, Memory, PAGE, Role};

pub struct Queue {
    pub id: QueueId,
    pub agent: AgentId,
    /// Of its `amd_queue_t`. The ring starts a page further on.
    pub address: u64,
    packets: u64,
    /// The index of the next packet to take up.
    pub next: u64,
    /// From the oldest unfinished packet to `next`, with none for each that has finished.
    in_flight: VecDeque<Option<Running>>,
    /// After a fault, it takes up nothing more.
    pub is_broken: bool,
}

#[derive(Clone, Copy)]
pub struct Running {
    pub dispatch: DispatchId,
    pub descriptor: u64,
    pub completion_signal: u64,
    pub started: u64,
}

impl Queue {
    pub fn new(memory: &mut Memory, id: QueueId, gpu: u32, packets: u32) -> Result<Self, Status> {
        memory.check_gpu(gpu)?;
        if !packets.is_power_of_two() || packets > wire::QUEUE_LIMIT {
            return Err(Status::INVALID_ARGUMENT);
        }
        let (packets, agent) = (u64::from(packets), AgentId(u64::from(gpu) + 1));
        let address = memory.allocate(Role::Device, PAGE + packets * PACKET_BYTES, Vec::new())?;
        let in_flight = VecDeque::new();
        let queue = Self { id, agent, address, packets, next: 0, in_flight, is_broken: false };
        let shared = queue.shared(&memory.arena);
        let doorbell = queue.doorbell();
        shared.doorbell.reset(doorbell, Signal::DOORBELL, 0);
        shared.doorbell_handle.store(doorbell, SeqCst);
        shared.features.store(1, SeqCst);
        shared.ring.store(queue.slot_address(0), SeqCst);
        shared.packets.store(packets, SeqCst);
        shared.id.store(id.0 - 1, SeqCst);
        let apertures = [Address::LOCAL_APERTURE, Address::PRIVATE_APERTURE];
        for (field, aperture) in shared.apertures.iter().zip(apertures) {
            field.store((aperture >> 32) as u32, SeqCst);
        }
        (0..packets).for_each(|index| queue.slot(&memory.arena, index)[0].store(EMPTY, SeqCst));
        Ok(queue)
    }

    fn shared<'a>(&self, arena: &'a Arena) -> &'a wire::Queue {
        arena.get(self.address).expect("a queue is in the arena")
    }

    pub fn doorbell(&self) -> u64 {
        self.address + std::mem::offset_of!(wire::Queue, doorbell) as u64
    }

    pub fn slot_address(&self, index: u64) -> u64 {
        self.address + PAGE + index % self.packets * PACKET_BYTES
    }

    fn slot<'a>(&self, arena: &'a Arena, index: u64) -> &'a Slot {
        arena.get(self.slot_address(index)).expect("a ring is in the arena")
    }

    /// Does what the host does to submit a packet.
    pub fn push(&self, arena: &Arena, packet: &Packet) {
        packet.write(self.slot(arena, self.shared(arena).write_index.fetch_add(1, SeqCst)));
    }

    /// The next packet, if it has been written and the earlier ones let it start.
    pub fn peek(&self, arena: &Arena) -> Option<Packet> {
        if self.is_broken || self.in_flight.len() as u64 == self.packets {
            return None;
        }
        let packet = Packet::read(self.slot(arena, self.next))?;
        (!packet.is_barrier() || self.in_flight.is_empty()).then_some(packet)
    }

    /// How many packets the host has begun to write that are not yet taken up.
    pub fn waiting(&self, arena: &Arena) -> u64 {
        self.shared(arena).write_index.load(SeqCst).saturating_sub(self.next)
    }

    /// Moves past the next packet, which has either finished or started a dispatch.
    pub fn take_up(&mut self, arena: &Arena, running: Option<Running>) {
        self.next += 1;
        self.in_flight.push_back(running);
        self.retire(arena);
    }

    pub fn running(&self) -> impl Iterator<Item = &Running> {
        self.in_flight.iter().flatten()
    }

    pub fn finish(&mut self, arena: &Arena, dispatch: DispatchId) -> Option<Running> {
        let mut entries = self.in_flight.iter_mut();
        let finished = entries.find_map(|entry| entry.take_if(|it| it.dispatch == dispatch));
        self.retire(arena);
        finished
    }

    /// Slots are given back in order, and not before then, since waves read their packet.
    fn retire(&mut self, arena: &Arena) {
        while let Some(None) = self.in_flight.front() {
            let index = self.next - self.in_flight.len() as u64;
            self.in_flight.pop_front();
            self.slot(arena, index)[0].store(EMPTY, SeqCst);
            self.shared(arena).read_index.store(index + 1, SeqCst);
        }
    }

    pub fn record(&self, arena: &Arena) -> gpu::Queue {
        gpu::Queue {
            id: self.id,
            agent: self.agent,
            os_id: self.id.0 as u32 - 1,
            read_index: self.next - self.in_flight.len() as u64,
            write_index: self.shared(arena).write_index.load(SeqCst),
            ring_address: self.slot_address(0),
            ring_bytes: self.packets * PACKET_BYTES,
        }
    }
}
