//! What the runtime does around the kernels: allocations, copies and synchronisation.

use machine::gpu::{DispatchId, QueueId};

/// Something that acts in order: each of its events happens before its next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Actor {
    Host,
    Queue(QueueId),
    /// One asynchronous copy, by a number that no other copy has.
    Copy(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AllocationKind {
    /// Device memory, which starts unwritten.
    Device,
    /// Memory that the host can write directly, which counts as written.
    Host,
    /// A loaded code object, with its variables.
    Image,
    /// A block handed out from within another allocation, by a stream-ordered allocator or a pool.
    Block,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub address: u64,
    /// What was asked for, not rounded up.
    pub bytes: u64,
    pub kind: AllocationKind,
    /// The host's return addresses, innermost first; empty if unknown.
    pub host_stack: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RuntimeEvent {
    Allocated(Allocation),
    /// `kind` tells a block from the allocation that begins with it.
    Freed {
        address: u64,
        kind: AllocationKind,
        by: Actor,
        host_stack: Vec<u64>,
    },
    /// Told just before the bytes move. A fill has no source, nor has a copy from memory that
    /// the GPU has not mapped; a copy to such memory has no destination.
    Copy {
        by: Actor,
        to: Option<u64>,
        from: Option<u64>,
        bytes: u64,
    },
    /// So many of an actor's packets or copies are written and not yet taken up. What the host
    /// learns from now on does not come before them.
    Waiting {
        by: Actor,
        count: u64,
    },
    /// A queue takes up a packet that the host wrote. With `barrier`, all its earlier packets
    /// have completed.
    Packet {
        queue: QueueId,
        barrier: bool,
    },
    /// An actor completes a signal; for a dispatch's own completion signal, `dispatch` names it.
    Signalled {
        by: Actor,
        signal: u64,
        dispatch: Option<DispatchId>,
    },
    /// An actor has seen a signal complete.
    Awaited {
        by: Actor,
        signal: u64,
    },
}
