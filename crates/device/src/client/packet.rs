//! The 64-byte packets of an HSA queue.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use machine::gpu::{AgentId, Dim3, Dispatch, DispatchId, FenceScope, QueueId};

pub const PACKET_BYTES: u64 = sim::Launch::PACKET_BYTES;
/// The first word of a slot that holds no packet.
pub const EMPTY: u64 = 1;

pub type Slot = [AtomicU64; 8];

/// A copy, which the program can no longer change.
pub struct Packet([u64; 8]);

pub enum Kind {
    Dispatch,
    /// Waits until all of the signals are zero, or if `any`, one of them.
    Barrier {
        signals: Vec<u64>,
        any: bool,
    },
    /// AMD's own: waits until a signal's masked value meets a condition.
    Value {
        signal: u64,
        value: i64,
        mask: i64,
        condition: u32,
    },
    Unknown,
}

/// What a launch file decides about its dispatch packet.
pub struct Shape {
    pub grid: Dim3,
    pub group: Dim3,
    pub private_bytes: u32,
    pub lds_bytes: u32,
}

/// What a dispatch packet says, which is all but the kernel's entry. `index` is its place in its queue.
pub fn read_dispatch(
    words: [u64; 8],
    id: DispatchId,
    agent: AgentId,
    queue: QueueId,
    index: u64,
) -> Dispatch {
    Packet(words).dispatch(id, agent, queue, index)
}

impl Packet {
    pub fn read(slot: &Slot) -> Option<Self> {
        let first = slot[0].load(SeqCst);
        let word = |index: usize| if index == 0 { first } else { slot[index].load(Relaxed) };
        (first & 0xff != EMPTY).then(|| Self(std::array::from_fn(word)))
    }

    pub fn for_kernel(shape: &Shape, descriptor: u64, kernarg: u64) -> Self {
        /// A three-dimensional dispatch, with the barrier bit and system-scope fences.
        const HEADER: u32 = 0x0003_1502;
        let Shape { grid, group, private_bytes, lds_bytes } = *shape;
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        Self([
            pair(HEADER, group[0] | group[1] << 16),
            pair(group[2], grid[0]),
            pair(grid[1], grid[2]),
            pair(private_bytes, lds_bytes),
            descriptor,
            kernarg,
            0,
            0,
        ])
    }

    pub fn write(&self, slot: &Slot) {
        slot.iter().zip(self.0).rev().for_each(|(place, word)| place.store(word, SeqCst));
    }

    pub fn header(&self) -> u16 {
        self.0[0] as u16
    }

    /// Whether it must wait for the queue's earlier packets.
    pub fn is_barrier(&self) -> bool {
        self.header() >> 8 & 1 != 0
    }

    pub fn completion_signal(&self) -> u64 {
        self.0[7]
    }

    pub fn kind(&self) -> Kind {
        const BARRIER_VALUE: u8 = 2;
        let [first, signal, value, mask, condition, ..] = self.0;
        match first as u8 {
            2 => Kind::Dispatch,
            kind @ (3 | 5) => Kind::Barrier {
                signals: self.0[1..6].iter().copied().filter(|&signal| signal != 0).collect(),
                any: kind == 5,
            },
            0 if (first >> 16) as u8 == BARRIER_VALUE => Kind::Value {
                signal,
                value: value as i64,
                mask: mask as i64,
                condition: condition as u32,
            },
            _ => Kind::Unknown,
        }
    }

    pub fn descriptor(&self) -> u64 {
        self.0[4]
    }

    pub fn dispatch(&self, id: DispatchId, agent: AgentId, queue: QueueId, index: u64) -> Dispatch {
        let short = |index: usize| u32::from((self.0[index / 4] >> (index % 4 * 16)) as u16);
        let long = |index: usize| (self.0[index / 2] >> (index % 2 * 32)) as u32;
        let scope = |shift: u32| match self.header() >> shift & 3 {
            0 => FenceScope::None,
            1 => FenceScope::Agent,
            _ => FenceScope::System,
        };
        Dispatch {
            id,
            agent,
            queue,
            packet: index,
            dimensions: short(1) as u8 & 3,
            group: [2, 3, 4].map(short),
            grid: [3, 4, 5].map(long),
            barrier: self.is_barrier(),
            acquire: scope(9),
            release: scope(11),
            private_bytes: long(6),
            lds_bytes: long(7),
            descriptor: self.descriptor(),
            entry: 0,
            kernarg: self.0[5],
            completion_signal: self.completion_signal(),
        }
    }
}
