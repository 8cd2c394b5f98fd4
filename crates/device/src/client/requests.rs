//! Answers the requests of a process's runtime library. None of what it says is trusted.

use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::SeqCst;

use machine::gpu::QueueId;
use sim::{Actor, RuntimeEvent};
use wire::{External, Pool, Reply, Request, Status};

use super::Client;
use super::loader::Order;
use super::queue::Queue;
use crate::maps::{MappedFile, mapped_files};
use crate::memory::{Process, Role};
use crate::uri::{file_uri, memory_uri};
use crate::{Event, Failure};

const QUEUE_COUNT_LIMIT: usize = 1024;
const WAITING_COPY_LIMIT: usize = 1 << 20;

impl Client {
    /// None for the requests that have no reply.
    pub(crate) fn answer(&mut self, request: Request) -> Option<Reply> {
        let (memory, done) = (&mut self.memory, |()| Reply::Done);
        let number = |number| Reply::Number { number };
        let reply = match request {
            Request::Copy { copy } => {
                self.queue_copy(copy);
                return None;
            }
            Request::Open { .. } => Err(Status::ERROR),
            Request::Allocate { pool, bytes, stack } => {
                let role = match pool {
                    Pool::Host => Role::Host,
                    Pool::Gpu { gpu } => Role::Gpu(gpu),
                    Pool::Runtime => Role::Runtime,
                };
                memory.allocate(role, bytes, stack).map(number)
            }
            Request::Free { address, stack } => {
                let freed = memory.free(address, stack);
                self.hostcalls.forget_freed(memory);
                freed.map(done)
            }
            Request::Lock { address, bytes } => memory.lock(address, bytes).map(number),
            Request::Unlock { address } => memory.unlock(address).map(done),
            Request::Locate { address } => {
                Ok(memory.locate(address).map_or(Reply::Done, |located| Reply::Located { located }))
            }
            Request::FreeMemory { gpu } => memory.free_bytes(gpu).map(number),
            Request::CreateQueue { gpu, packets } => self.create_queue(gpu, packets).map(number),
            Request::DestroyQueue { address } => self.destroy_queue(address).map(done),
            Request::Load { gpu, address, bytes, externals } => {
                self.load(gpu, address, bytes, &externals)
            }
            Request::Unload { image } => self.loader.unload(memory, image).map(|id| {
                self.events.extend(id.map(Event::CodeUnloaded));
                Reply::Done
            }),
            Request::AllocateBlock { address, bytes, stack } => {
                let room = memory
                    .region_at(address)
                    .map(|(start, it)| (start + it.bytes).saturating_sub(address));
                if room.is_some_and(|room| bytes <= room) {
                    self.blocks.allocate(address, bytes, stack);
                    self.blocks.tell(&self.queues, &mut memory.simulator);
                }
                Ok(Reply::Done)
            }
            Request::FreeBlock { address, doorbell, packet, stack } => {
                let queue = self.queues.iter().find(|queue| queue.doorbell() == doorbell);
                self.blocks.free(address, queue.map(|queue| (queue.id, packet)), stack);
                self.blocks.tell(&self.queues, &mut memory.simulator);
                Ok(Reply::Done)
            }
            Request::Awaited { signal } => {
                if memory.signal(signal).is_ok_and(|it| it.unseen.swap(0, SeqCst) != 0) {
                    for queue in &self.queues {
                        let (by, count) = (Actor::Queue(queue.id), queue.waiting(&memory.arena));
                        if count > 0 {
                            memory.simulator.notify(&RuntimeEvent::Waiting { by, count });
                        }
                    }
                    memory.simulator.notify(&RuntimeEvent::Awaited { by: Actor::Host, signal });
                }
                Ok(Reply::Done)
            }
        };
        Some(reply.unwrap_or_else(|status| Reply::Refused { status }))
    }

    fn queue_copy(&mut self, copy: wire::Copy) {
        if self.copies.len() == WAITING_COPY_LIMIT {
            let failure =
                Failure::limit(format!("more than {WAITING_COPY_LIMIT} copies are waiting"));
            return self.events.push_back(Event::Failed(failure));
        }
        self.copy_count += 1;
        let by = Actor::Copy(self.copy_count);
        self.memory.simulator.notify(&RuntimeEvent::Waiting { by, count: 1 });
        self.copies.push((self.copy_count, copy));
    }

    pub(super) fn create_queue(&mut self, gpu: u32, packets: u32) -> Result<u64, Status> {
        if self.queues.len() == QUEUE_COUNT_LIMIT {
            return Err(Status::OUT_OF_RESOURCES);
        }
        let queue = Queue::new(&mut self.memory, QueueId(self.queue_count + 1), gpu, packets)?;
        self.queue_count += 1;
        Ok(self.queues.push_mut(queue).address)
    }

    fn destroy_queue(&mut self, address: u64) -> Result<(), Status> {
        let index = self.queues.iter().position(|queue| queue.address == address);
        let queue = self.queues.remove(index.ok_or(Status::INVALID_QUEUE)?);
        queue.running().for_each(|running| self.memory.simulator.abort(running.dispatch));
        self.memory.release(address, Vec::new());
        Ok(())
    }

    fn load(
        &mut self,
        gpu: u32,
        address: u64,
        bytes: u64,
        externals: &[External],
    ) -> Result<Reply, Status> {
        self.memory.check_gpu(gpu)?;
        if bytes > codeobj::SIZE_LIMIT {
            return Err(Status::OUT_OF_RESOURCES);
        }
        let mut elf = vec![0; bytes as usize];
        if !Process(self.pid).read(address, &mut elf) {
            let error = std::io::Error::last_os_error();
            if error.raw_os_error() != Some(libc::EFAULT) {
                let failure = Failure::limit(format!("cannot read the program's memory: {error}"));
                self.events.push_back(Event::Failed(failure));
            }
            return Err(Status::INVALID_CODE_OBJECT);
        }
        let mapped = mapped_files(self.pid).into_iter().find(|it| it.addresses.contains(&address));
        let uri = mapped.filter(MappedFile::exists).map_or_else(
            || memory_uri(self.pid, address, bytes),
            |file| {
                let offset = file.offset + (address - file.addresses.start);
                file_uri(file.path.as_os_str().as_bytes(), offset, bytes)
            },
        );
        let externals =
            &|name: &str| externals.iter().find(|it| it.name == name).map(|it| it.address);
        let order = Order { elf, uri, gpu, address: None, externals };
        let loaded = self.loader.load(&mut self.memory, self.target.chip, order);
        let loaded = loaded.map_err(|refusal| refusal.status)?;
        self.events.extend(loaded.object.map(Event::CodeLoaded));
        Ok(Reply::Loaded { image: loaded.address, symbols: loaded.symbols })
    }
}
