//! Queues, whose packets the device reads straight from the arena.

use std::ptr;
use std::sync::atomic::Ordering::SeqCst;

use wire::{Queue, Request, Status};

use crate::abi::{Out, complain, status};
use crate::agents::Agent;
use crate::runtime::{lock, runtime};
use crate::service::QueueCallback;

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_create(
    agent: Agent,
    packets: u32,
    kind: u32,
    callback: Option<QueueCallback>,
    data: usize,
    _private_bytes: u32,
    _lds_bytes: u32,
    out: Out<u64>,
) -> Status {
    status(|| {
        let runtime = runtime()?;
        let address = runtime.ask_number(Request::CreateQueue { gpu: agent.gpu()?, packets })?;
        // SAFETY: the device has just made a queue there.
        unsafe { &*(address as *const Queue) }.kind.store(kind, SeqCst);
        if let Some(callback) = callback {
            lock(&runtime.service.queue_callbacks).insert(address, (callback, data));
        }
        out.set(address)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_destroy(queue: Option<&Queue>) -> Status {
    status(|| {
        let (runtime, address) = (runtime()?, queue.map_or(0, |queue| ptr::from_ref(queue) as u64));
        lock(&runtime.service.queue_callbacks).remove(&address);
        runtime.ask(Request::DestroyQueue { address }).map(drop)
    })
}

/// A forked child has a private view of its parent's queues, and no device. HIP waits for a barrier
/// on its way out, so that is completed here. Anything more is the program's mistake.
pub fn ring_in_child(doorbell: u64) {
    const DISPATCH: u8 = 2;
    let address = doorbell - std::mem::offset_of!(Queue, doorbell) as u64;
    // SAFETY: a doorbell is part of a queue, which is followed by its ring. A packet ends with
    // its completion signal, or null.
    unsafe {
        let queue = &*(address as *const Queue);
        let index = queue.doorbell.value.load(SeqCst) as u64 % queue.packets.load(SeqCst);
        let packet = *(queue.ring.load(SeqCst) as *const [u64; 8]).add(index as usize);
        if packet[0] as u8 == DISPATCH {
            complain("a forked child cannot use the GPU that its parent had opened");
            std::process::abort();
        }
        if let Some(signal) = (packet[7] as *const wire::Signal).as_ref() {
            signal.value.fetch_sub(1, SeqCst);
        }
    }
}

// These only steer the hardware's scheduler, which no correct program depends on.
export!("hsa_amd" ["queue_set_priority" "queue_cu_set_mask" "agent_set_async_scratch_limit"] () -> Status {
    Status::SUCCESS
});

export!("hsa_queue_load_read_index" ["relaxed" "scacquire" "acquire"] (queue: &Queue) -> u64 {
    queue.read_index.load(SeqCst)
});
export!("hsa_queue_load_write_index" ["relaxed" "scacquire" "acquire"] (queue: &Queue) -> u64 {
    queue.write_index.load(SeqCst)
});
export!("hsa_queue_store_write_index" ["relaxed" "screlease" "release"] (queue: &Queue, index: u64) -> () {
    queue.write_index.store(index, SeqCst)
});
export!("hsa_queue_add_write_index" ["relaxed" "scacquire" "screlease" "scacq_screl" "acquire" "release" "acq_rel"] (
    queue: &Queue, count: u64
) -> u64 {
    queue.write_index.fetch_add(count, SeqCst)
});
export!("hsa_queue_cas_write_index" ["relaxed" "scacquire" "screlease" "scacq_screl" "acquire" "release" "acq_rel"] (
    queue: &Queue, expected: u64, index: u64
) -> u64 {
    queue.write_index.compare_exchange(expected, index, SeqCst, SeqCst).unwrap_or_else(|old| old)
});
