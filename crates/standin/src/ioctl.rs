//! `AMDKFD_IOC_DBG_TRAP`: the operations of Linux's `kfd_ioctl.h` that a debugger uses.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;

use kfd::{QueueEntry, Runtime};
use machine::Address;
use machine::gpu::{Access, Watch};
use rustix::io::Errno;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::memory::Memory;
use crate::process::{Debugger, RUNTIME, watch_id};
use crate::{Result, StandIn};

const ENABLE: u32 = 0;
const DISABLE: u32 = 1;
const SEND_RUNTIME_EVENT: u32 = 2;
const SET_EXCEPTIONS_ENABLED: u32 = 3;
const SET_WAVE_LAUNCH_OVERRIDE: u32 = 4;
const SET_WAVE_LAUNCH_MODE: u32 = 5;
const SUSPEND_QUEUES: u32 = 6;
const RESUME_QUEUES: u32 = 7;
const SET_NODE_ADDRESS_WATCH: u32 = 8;
const CLEAR_NODE_ADDRESS_WATCH: u32 = 9;
const SET_FLAGS: u32 = 10;
const QUERY_DEBUG_EVENT: u32 = 11;
const QUERY_EXCEPTION_INFO: u32 = 12;
const GET_QUEUE_SNAPSHOT: u32 = 13;
const GET_DEVICE_SNAPSHOT: u32 = 14;

const WATCH_REGISTERS: u32 = 4;
const INVALID_QUEUE: u32 = 1 << 31;

/// The union after the operation is seen as words, two of which make a mask or an address.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Arguments {
    pid: u32,
    operation: u32,
    words: [u32; 6],
}

impl Arguments {
    fn pair(&self, first: usize) -> u64 {
        u64::from(self.words[first]) | u64::from(self.words[first + 1]) << 32
    }

    /// Gives as many entries as the caller has room for, and says how many there are.
    fn give<T: IntoBytes + Immutable>(&mut self, caller: &Memory, entries: &[T]) -> Result<()> {
        caller.put(self.pair(2), &entries[..entries.len().min(self.words[4] as usize)])?;
        (self.words[4], self.words[5]) = (entries.len() as u32, size_of::<T>() as u32);
        Ok(())
    }
}

impl StandIn {
    pub(crate) fn debug_trap(&mut self, caller: (u32, &Memory), address: u64) -> Result<i32> {
        let mut arguments: Arguments = caller.1.get(address)?;
        let pid = arguments.pid;
        if !Memory::of(pid)?.is_alive() {
            return Err(Errno::SRCH.into());
        }
        let result = match arguments.operation {
            ENABLE => self.enable(caller, &mut arguments).map(|()| 0),
            DISABLE => self.disable(pid).map(|()| 0),
            _ => self.operate(caller.1, &mut arguments),
        };
        if let Some(process) = self.processes.get(&pid) {
            self.device.set_debugged(process.debugger.is_some().then_some(pid));
            self.device.allow_new_waves(process.lets_waves_start());
        }
        caller.1.put(address, &arguments).and(result)
    }

    fn enable(
        &mut self,
        (debugger, caller): (u32, &Memory),
        arguments: &mut Arguments,
    ) -> Result<()> {
        let process = self.processes.entry(arguments.pid).or_default();
        if process.debugger.is_some() {
            return Err(Errno::ALREADY.into());
        }
        let pipe = format!("/proc/{debugger}/fd/{}", arguments.words[5]);
        let notifier = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(pipe)?;
        let (wanted, watches) = (arguments.pair(0), Default::default());
        process.debugger = Some(Debugger { notifier, wanted, halts_new_waves: false, watches });
        let runtime = process.runtime.as_ref().map(|runtime| Runtime::enabled(runtime.base));
        arguments.words[4] = size_of::<Runtime>() as u32;
        caller.put(arguments.pair(2), &runtime.unwrap_or_default())
    }

    fn disable(&mut self, pid: u32) -> Result<()> {
        let process = self.processes.get_mut(&pid).ok_or(Errno::SRCH)?;
        let debugger = process.debugger.take().ok_or(Errno::INVAL)?;
        process.exceptions = 0;
        process.release_runtime();
        let Some(client) = self.device.client(pid) else { return Ok(()) };
        debugger.watches.into_keys().for_each(|key| client.simulator().remove_watch(watch_id(key)));
        for id in process.queues.keys().copied().collect::<Vec<_>>() {
            process.set_suspended(client, id, &self.agents, false)?;
        }
        Ok(())
    }

    fn operate(&mut self, caller: &Memory, arguments: &mut Arguments) -> Result<i32> {
        let process = self.processes.get_mut(&arguments.pid).ok_or(Errno::SRCH)?;
        let mut client = self.device.client(arguments.pid);
        if let Some(client) = &mut client {
            process.update_queues(client, &self.agents)?;
        }
        let debugger = process.debugger.as_mut().ok_or(Errno::INVAL)?;
        let (mask, words) = (arguments.pair(0), arguments.words);
        match arguments.operation {
            SEND_RUNTIME_EVENT if mask == RUNTIME => process.release_runtime(),
            SEND_RUNTIME_EVENT => {
                let queue = process.queues.get(&words[3]).ok_or(Errno::INVAL)?;
                queue.fail(client.ok_or(Errno::SRCH)?.simulator());
            }
            SET_EXCEPTIONS_ENABLED => debugger.wanted = mask,
            // Only the trap for watchpoints can be turned on, and ours always is.
            SET_WAVE_LAUNCH_OVERRIDE => arguments.words[1..3].copy_from_slice(&[0, 1 << 7]),
            SET_WAVE_LAUNCH_MODE => debugger.halts_new_waves = words[0] == 1,
            // The simulator is always precise.
            SET_FLAGS => {}
            operation @ (SUSPEND_QUEUES | RESUME_QUEUES) => {
                let suspends = operation == SUSPEND_QUEUES;
                let first = if suspends { 2 } else { 0 };
                let mut ids = vec![0u32; words[first + 2] as usize];
                caller.fill(arguments.pair(first), ids.as_mut_bytes())?;
                for id in &mut ids {
                    let client = client.as_mut().ok_or(Errno::SRCH)?;
                    if let Some(queue) = process.queues.get_mut(id).filter(|_| suspends) {
                        queue.exceptions &= !mask;
                    }
                    if !process.set_suspended(client, *id, &self.agents, suspends)? {
                        *id |= INVALID_QUEUE;
                    }
                }
                caller.put(arguments.pair(first), &ids[..])?;
                return Ok(ids.iter().filter(|&id| id & INVALID_QUEUE == 0).count() as i32);
            }
            SET_NODE_ADDRESS_WATCH => {
                let mut keys = (0..WATCH_REGISTERS).map(|register| (words[4], register));
                let key =
                    keys.find(|key| !debugger.watches.contains_key(key)).ok_or(Errno::NOMEM)?;
                let access = [Access::Read, Access::Write].get(words[2] as usize).copied();
                let watch = Watch {
                    address: Address::global(arguments.pair(0)),
                    bytes: u64::from(!words[3]) + 1,
                    access: access.unwrap_or(Access::ReadWrite),
                    owner: None,
                };
                debugger.watches.insert(key, watch);
                arguments.words[5] = key.1;
                client.map(|it| it.simulator().insert_watch(watch_id(key), watch)).transpose()?;
            }
            CLEAR_NODE_ADDRESS_WATCH => {
                let key = (words[0], words[1]);
                debugger.watches.remove(&key).ok_or(Errno::INVAL)?;
                if let Some(client) = client {
                    client.simulator().remove_watch(watch_id(key));
                }
            }
            QUERY_DEBUG_EVENT => {
                let of_queues = process.queues.values_mut().map(|queue| {
                    ([queue.record.agent.0 as u32, queue.record.os_id], &mut queue.exceptions)
                });
                let mut sources = of_queues.chain([([0, 0], &mut process.exceptions)]);
                let source = sources.find(|(_, raised)| **raised & debugger.wanted != 0);
                let ([gpu, queue], raised) = source.ok_or(Errno::AGAIN)?;
                arguments.words[..4].copy_from_slice(&[
                    *raised as u32,
                    (*raised >> 32) as u32,
                    gpu,
                    queue,
                ]);
                *raised &= !mask;
            }
            QUERY_EXCEPTION_INFO if 1 << (words[4] - 1) == process.exceptions & RUNTIME => {
                let runtime = process.runtime.as_ref().ok_or(Errno::NODATA)?;
                caller.put(arguments.pair(0), &Runtime::enabled(runtime.base))?;
                arguments.words[2] = size_of::<Runtime>() as u32;
                process.exceptions &= if words[5] == 0 { !0 } else { !RUNTIME };
            }
            GET_QUEUE_SNAPSHOT => {
                let entry = |queue: &mut crate::queue::Queue| -> QueueEntry {
                    let mut entry = queue.area.entry(&queue.record, queue.record.agent.0 as u32);
                    entry.exceptions = queue.exceptions;
                    entry
                };
                arguments
                    .give(caller, &process.queues.values_mut().map(entry).collect::<Vec<_>>())?;
                let given = process.queues.values_mut().take(words[4] as usize);
                given.for_each(|queue| queue.exceptions &= !mask);
            }
            GET_DEVICE_SNAPSHOT => arguments.give(caller, &self.agents)?,
            _ => return Err(Errno::INVAL.into()),
        }
        Ok(0)
    }
}
