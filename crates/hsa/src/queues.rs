//! Queues, whose packets the device reads straight from the arena.

use std::ptr;
use std::sync::atomic::Ordering::SeqCst;

use wire::{Queue, Request, Status};

use crate::abi::{Out, status};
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

// These only steer the hardware's scheduler, which no correct program depends on.
export!("hsa_amd" ["queue_set_priority" "queue_cu_set_mask" "agent_set_async_scratch_limit"] () -> Status {
    Status::SUCCESS
});

export!("hsa_queue_load_read_index" ["relaxed" "scacquire" "acquire"] (queue: &Queue) -> u64 {
    let index = queue.read_index.load(SeqCst);
    // HIP spins on this when the ring is full. The simulator needs the core.
    if queue.write_index.load(SeqCst).wrapping_sub(index) >= queue.packets.load(SeqCst) {
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
    index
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
