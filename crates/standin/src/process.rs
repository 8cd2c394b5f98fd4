//! What the driver and the runtime keep for one process.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;

use device::{Client, Event};
use kfd::{AgentEntry, CodeEntry, CodeList, Trap};
use machine::gpu::{StopReason, Watch, WatchId};
use rustix::io::Errno;

use crate::memory::Memory;
use crate::queue::Queue;
use crate::{DRIVER_MEMORY, Result};

/// The exception that says that the runtime has started.
pub const RUNTIME: u64 = 1 << 47;
/// The driver's memory has the list of code objects in its first share, and a queue in each other.
const SHARE: u64 = 4 << 30;

#[derive(Default)]
pub struct Process {
    pub debugger: Option<Debugger>,
    pub runtime: Option<Runtime>,
    pub exceptions: u64,
    pub queues: BTreeMap<u32, Queue>,
}

pub struct Debugger {
    pub notifier: File,
    /// The exceptions that it wants to hear of.
    pub wanted: u64,
    pub halts_new_waves: bool,
    /// By GPU and watch register.
    pub watches: BTreeMap<(u32, u32), Watch>,
}

pub struct Runtime {
    pub memory: Memory,
    /// Of the memory that it has set aside for us.
    pub base: u64,
    hook: u64,
    /// Where it waits for a debugger's leave to go on.
    pub waiting: Option<OwnedFd>,
}

pub fn watch_id((gpu, register): (u32, u32)) -> WatchId {
    WatchId(u64::from(gpu) << 32 | u64::from(register))
}

impl Process {
    pub fn start_runtime(
        &mut self,
        client: &mut Client,
        (base, hook): (u64, u64),
        reply: OwnedFd,
    ) -> Result<()> {
        let memory = Memory::of(client.pid())?;
        self.runtime = Some(Runtime { memory, base, hook, waiting: Some(reply) });
        self.list_code(client)?;
        match &self.debugger {
            Some(debugger) => {
                for (&key, &watch) in &debugger.watches {
                    client.simulator().insert_watch(watch_id(key), watch)?;
                }
                self.exceptions |= RUNTIME;
                self.notify();
            }
            None => self.release_runtime(),
        }
        Ok(())
    }

    pub fn release_runtime(&mut self) {
        if let Some(waiting) = self.runtime.as_mut().and_then(|runtime| runtime.waiting.take()) {
            crate::reply(&waiting, 0);
        }
    }

    fn notify(&mut self) {
        if let Some(debugger) = &mut self.debugger {
            // A pipe that is full is readable already.
            _ = debugger.notifier.write(b".");
        }
    }

    fn list_code(&self, client: &Client) -> Result<()> {
        let Some(Runtime { memory, base, hook, .. }) = &self.runtime else { return Ok(()) };
        let all = client.code_objects();
        let entries =
            all.map(|it| CodeEntry { uri: it.uri.clone(), load_bias: it.load_bias }).collect();
        let list = CodeList { version: CodeList::VERSION, hook: *hook, entries };
        memory.put(*base, &list.encode(*base)[..])
    }

    /// Says whether the event has been dealt with.
    pub fn absorb(
        &mut self,
        client: &mut Client,
        event: &Event,
        agents: &[AgentEntry],
    ) -> Result<bool> {
        match event {
            Event::CodeLoaded(_) | Event::CodeUnloaded(_) => self.list_code(client)?,
            Event::Stopped { wave, reason } if self.debugger.is_some() => {
                let trap = match reason {
                    StopReason::Fault(fault) => Trap::for_fault(fault),
                    StopReason::Watch { id, .. } => Trap::Watch(id.0 as u32),
                    _ => Trap::Step,
                };
                self.update_queues(client, agents)?;
                let simulator = client.simulator();
                let dispatch = simulator.dispatch(simulator.wave(*wave)?.dispatch);
                let id = dispatch.map(|dispatch| dispatch.queue);
                let queue = self.queues.values_mut().find(|queue| Some(queue.record.id) == id);
                queue.ok_or("a wave has no queue")?.trap(simulator, *wave, trap)?;
                self.notify();
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Follows the device's list.
    pub fn update_queues(&mut self, client: &mut Client, agents: &[AgentEntry]) -> Result<()> {
        let Some(runtime) = &self.runtime else { return Ok(()) };
        let records = client.queues();
        for (_, queue) in
            self.queues.extract_if(.., |id, _| records.iter().all(|it| it.os_id != *id))
        {
            queue.remove(client.simulator());
        }
        for record in records {
            match self.queues.get_mut(&record.os_id) {
                Some(queue) => queue.record = record,
                None => {
                    let share = 1 + u64::from(record.os_id) % (DRIVER_MEMORY / SHARE - 1);
                    let queue =
                        Queue::new(client, record, runtime.base + share * SHARE, agents[0].xccs)?;
                    self.queues.insert(queue.record.os_id, queue);
                }
            }
        }
        Ok(())
    }

    /// Returns whether there is such a queue.
    pub fn set_suspended(
        &mut self,
        client: &mut Client,
        id: u32,
        agents: &[AgentEntry],
        suspended: bool,
    ) -> Result<bool> {
        let (Some(queue), Some(runtime)) = (self.queues.get_mut(&id), &self.runtime) else {
            return Ok(false);
        };
        let (memory, agent) = (&runtime.memory, &agents[queue.record.agent.0 as usize - 1]);
        let done = if suspended {
            queue.suspend(client, memory, agent)
        } else {
            queue.resume(client, memory, agent)
        };
        if memory.is_alive() { done.map(|()| true) } else { Err(Errno::SRCH.into()) }
    }

    /// The simulator can only hold back the waves of all queues at once.
    pub fn lets_waves_start(&self) -> bool {
        !self.debugger.as_ref().is_some_and(|debugger| debugger.halts_new_waves)
            && !self.queues.values().any(|queue| queue.is_suspended)
    }
}
