//! Takes up the packets and copies that are ready.

use std::sync::atomic::Ordering::SeqCst;

use machine::gpu::DispatchId;
use sim::{Actor, Launch, RuntimeEvent};
use wire::Copy;

use super::Client;
use super::packet::{Kind, Packet};
use super::queue::Running;
use crate::{Event, Failure};

/// The runtime's own dispatches are numbered from here, so that the user's count from 1.
pub const FIRST_INTERNAL_DISPATCH: u64 = 1 << 62;

/// What stands between the waiting work and its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blocked {
    #[default]
    No,
    /// A signal, whose changes we are told of.
    OnSignal,
    /// A value that the host may change with a plain store.
    OnMemory,
}

impl Client {
    /// Says whether anything moved.
    pub(super) fn take_up_work(&mut self) -> bool {
        if self.is_restrained() {
            self.blocked = Blocked::OnMemory;
            return false;
        }
        self.blocked = Blocked::No;
        let mut moved = false;
        for (number, copy) in std::mem::take(&mut self.copies) {
            match self.try_copy(&copy, Actor::Copy(number)) {
                Ok(false) => self.copies.push((number, copy)),
                Ok(true) => moved = true,
                Err(failure) => self.events.push_back(Event::Failed(failure)),
            }
        }
        for index in 0..self.queues.len() {
            // One packet a call would do, but a round of barriers should not cost a round of waves.
            for _ in 0..64 {
                let Some(packet) = self.queues[index].peek(&self.memory.arena) else { break };
                match self.try_packet(index, &packet) {
                    Ok(false) => break,
                    Ok(true) => moved = true,
                    Err(failure) => {
                        self.queues[index].is_broken = true;
                        self.events.push_back(Event::Failed(failure));
                    }
                }
            }
        }
        moved
    }

    fn try_copy(&mut self, copy: &Copy, by: Actor) -> Result<bool, Failure> {
        if !self.await_zeros(&copy.after, false, by)? {
            return Ok(false);
        }
        let started = wire::now();
        self.memory.copy(copy, by)?;
        self.memory.complete(copy.completion, started, by, None)?;
        Ok(true)
    }

    fn try_packet(&mut self, index: usize, packet: &Packet) -> Result<bool, Failure> {
        let queue = self.queues[index].id;
        let by = Actor::Queue(queue);
        let is_ready = match packet.kind() {
            Kind::Dispatch => true,
            Kind::Barrier { signals, any } => self.await_zeros(&signals, any, by)?,
            Kind::Value { signal, value, mask, condition } => {
                self.await_value(signal, by, |now| {
                    wire::condition_holds(condition, now & mask, value)
                })?
            }
            Kind::Unknown => {
                let header = packet.header();
                return Err(Failure::limit(format!(
                    "cannot run a packet with header {header:#06x}"
                )));
            }
        };
        if !is_ready {
            return Ok(false);
        }
        self.memory.simulator.notify(&RuntimeEvent::Packet { queue, barrier: packet.is_barrier() });
        if let Kind::Dispatch = packet.kind() {
            let running = self.start_dispatch(index, packet)?;
            self.queues[index].take_up(&self.memory.arena, Some(running));
        } else {
            self.queues[index].take_up(&self.memory.arena, None);
            self.blocks.tell(&self.queues, &mut self.memory.simulator);
            self.memory.complete(packet.completion_signal(), wire::now(), by, None)?;
        }
        Ok(true)
    }

    /// Whether all the signals are zero, or with `any`, one of them.
    fn await_zeros(&mut self, signals: &[u64], any: bool, by: Actor) -> Result<bool, Failure> {
        let mut zeros = Vec::new();
        for &signal in signals {
            if self.memory.signal(signal)?.value.load(SeqCst) == 0 {
                zeros.push(signal);
            }
        }
        if zeros.len() < signals.len() && (!any || zeros.is_empty()) {
            self.blocked = self.blocked.max(Blocked::OnSignal);
            return Ok(false);
        }
        for signal in zeros {
            self.memory.simulator.notify(&RuntimeEvent::Awaited { by, signal });
        }
        Ok(true)
    }

    fn await_value(
        &mut self,
        signal: u64,
        by: Actor,
        holds: impl Fn(i64) -> Option<bool>,
    ) -> Result<bool, Failure> {
        if signal == 0 {
            return Ok(true);
        }
        let holds = holds(self.memory.signal(signal)?.value.load(SeqCst));
        let holds =
            holds.ok_or_else(|| Failure::defect("a barrier packet has no valid condition"))?;
        if holds {
            self.memory.simulator.notify(&RuntimeEvent::Awaited { by, signal });
        } else {
            self.blocked = Blocked::OnMemory;
        }
        Ok(holds)
    }

    fn start_dispatch(&mut self, index: usize, packet: &Packet) -> Result<Running, Failure> {
        let descriptor = packet.descriptor();
        let kernel = self.loader.kernel(descriptor).ok_or_else(|| {
            Failure::defect(format!("a dispatch names {descriptor:#x}, which is no loaded kernel"))
        })?;
        let count = &mut self.dispatch_counts[usize::from(kernel.is_internal)];
        *count += 1;
        let id = DispatchId(*count + if kernel.is_internal { FIRST_INTERNAL_DISPATCH } else { 0 });
        let queue = &self.queues[index];
        let dispatch = packet.dispatch(id, queue.agent, queue.id, queue.next);
        if let Some(offset) = kernel.hostcall_offset {
            let mut running = self.queues.iter().flat_map(|queue| queue.running());
            let calls_host = |it: &Running| self.loader.kernel(it.descriptor)?.hostcall_offset;
            // The listener must not be in the middle of a message when we take its place.
            self.answers_calls |= self.is_debugged && !running.any(|it| calls_host(it).is_some());
            if self.answers_calls {
                self.hostcalls
                    .adopt(&mut self.memory, dispatch.kernarg.wrapping_add(offset.into()));
            }
        }
        let launch = Launch {
            dispatch,
            packet_address: queue.slot_address(queue.next),
            queue_address: queue.address,
            internal: kernel.is_internal,
        };
        let submitted = self.memory.simulator.submit(launch);
        submitted.map_err(|error| Failure::limit(format!("{}: {error}", kernel.name)))?;
        let completion_signal = packet.completion_signal();
        Ok(Running { dispatch: id, descriptor, completion_signal, started: wire::now() })
    }

    pub(super) fn finish_dispatch(&mut self, dispatch: DispatchId) -> Result<(), Failure> {
        let finished = self.queues.iter_mut().find_map(|queue| {
            Some((Actor::Queue(queue.id), queue.finish(&self.memory.arena, dispatch)?))
        });
        let Some((by, Running { completion_signal, started, .. })) = finished else {
            return Ok(());
        };
        self.memory.complete(completion_signal, started, by, Some(dispatch))
    }
}
