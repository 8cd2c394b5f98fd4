//! The order of whole dispatches and copies, by vector clocks over queues and the host.

use std::collections::VecDeque;

use machine::gpu::{Dispatch, DispatchId, QueueId};
use rustc_hash::FxHashMap;
use sim::{Actor, RuntimeEvent};

/// Beyond this many copies that nothing orders, some are taken to be in order.
const COPY_CHAIN_LIMIT: usize = 64;

/// A dispatch or a copy, as a place in a chain of tasks that each wait for the one before.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Task {
    chain: u32,
    number: u32,
}

/// For each chain, the latest task that is known to be over.
#[derive(Clone, Default)]
struct Clock(Vec<u32>);

impl Clock {
    #[inline(always)]
    fn has(&self, task: Task) -> bool {
        self.0.get(task.chain as usize).is_some_and(|known| *known >= task.number)
    }

    fn entry(&mut self, chain: u32) -> &mut u32 {
        self.0.resize(self.0.len().max(chain as usize + 1), 0);
        &mut self.0[chain as usize]
    }

    fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own = (*own).max(*other));
    }
}

struct Queue {
    chain: u32,
    /// Runs of the packets that are waiting, each with what the host knew when it wrote them.
    waiting: VecDeque<(u64, Clock)>,
}

#[derive(Default)]
pub struct Tasks {
    host: Clock,
    /// What each chain's latest task knows, itself included.
    chains: Vec<Clock>,
    queues: FxHashMap<QueueId, Queue>,
    running: FxHashMap<DispatchId, Task>,
    signals: FxHashMap<u64, Clock>,
    waiting_copies: FxHashMap<u64, Clock>,
    copy_chains: Vec<u32>,
    latest_copy: Option<(u64, Task)>,
}

impl Tasks {
    pub fn follow(&mut self, event: &RuntimeEvent) {
        let host = self.host.clone();
        match *event {
            RuntimeEvent::Waiting { by: Actor::Queue(queue), count } => {
                let waiting = &mut self.queue(queue).waiting;
                let new = count.saturating_sub(waiting.iter().map(|(count, _)| count).sum());
                waiting.extend((new > 0).then_some((new, host)));
            }
            RuntimeEvent::Waiting { by: Actor::Copy(number), .. } => {
                _ = self.waiting_copies.insert(number, host)
            }
            RuntimeEvent::Packet { queue, .. } => {
                let Queue { chain, waiting } = self.queue(queue);
                let known = waiting.front_mut().map_or(host, |(count, known)| {
                    *count -= 1;
                    known.clone()
                });
                waiting.pop_front_if(|(count, _)| *count == 0);
                let chain = *chain as usize;
                self.chains[chain].join(&known);
            }
            RuntimeEvent::Signalled { by, signal, .. } => {
                let known = self.clock(by).clone();
                self.signals.entry(signal).or_default().join(&known);
            }
            RuntimeEvent::Awaited { by, signal } => {
                // A signal that the GPU has never completed was set by the host.
                let known = self.signals.get(&signal).unwrap_or(&host).clone();
                match by {
                    Actor::Copy(number) => {
                        self.waiting_copies.entry(number).or_insert(host).join(&known)
                    }
                    _ => self.clock(by).join(&known),
                }
            }
            _ => {}
        }
    }

    fn queue(&mut self, id: QueueId) -> &mut Queue {
        self.queues.entry(id).or_insert_with(|| {
            self.chains.push(Clock::default());
            Queue { chain: self.chains.len() as u32 - 1, waiting: VecDeque::new() }
        })
    }

    fn clock(&mut self, actor: Actor) -> &mut Clock {
        let chain = match actor {
            Actor::Host => return &mut self.host,
            Actor::Queue(queue) => self.queue(queue).chain,
            Actor::Copy(number) => self.copy(number).chain,
        };
        &mut self.chains[chain as usize]
    }

    fn extend(&mut self, chain: u32) -> Task {
        let number = self.chains[chain as usize].entry(chain);
        *number += 1;
        Task { chain, number: *number }
    }

    pub fn begin(&mut self, dispatch: &Dispatch) {
        let chain = self.queue(dispatch.queue).chain;
        let task = self.extend(chain);
        self.running.insert(dispatch.id, task);
    }

    pub fn end(&mut self, dispatch: DispatchId) {
        self.running.remove(&dispatch);
    }

    pub fn of(&self, dispatch: DispatchId) -> Task {
        self.running.get(&dispatch).copied().unwrap_or_default()
    }

    /// The task of a copy whose bytes are moving. It joins a chain whose end it has waited for.
    pub fn copy(&mut self, number: u64) -> Task {
        if let Some((_, task)) = self.latest_copy.filter(|(latest, _)| *latest == number) {
            return task;
        }
        let known = self.waiting_copies.remove(&number).unwrap_or_else(|| self.host.clone());
        let is_over = |&chain: &u32| {
            known.has(Task { chain, number: self.chains[chain as usize].0[chain as usize] })
        };
        let crowded =
            self.copy_chains.last().filter(|_| self.copy_chains.len() == COPY_CHAIN_LIMIT);
        let chain =
            self.copy_chains.iter().copied().find(is_over).or(crowded.copied()).unwrap_or_else(
                || {
                    self.chains.push(Clock::default());
                    *self.copy_chains.push_mut(self.chains.len() as u32 - 1)
                },
            );
        self.chains[chain as usize].join(&known);
        let task = self.extend(chain);
        self.latest_copy = Some((number, task));
        task
    }

    /// Whether another task was over before this one began.
    #[inline(always)]
    pub fn follows(&self, task: Task, other: Task) -> bool {
        task != other && self.chains[task.chain as usize].has(other)
    }

    pub fn has_awaited(&mut self, actor: Actor, task: Task) -> bool {
        self.clock(actor).has(task)
    }

    /// A task has heard from another through memory, so all that came before that one is over.
    pub fn inherit(&mut self, task: Task, other: Task) {
        let mut known = self.chains[other.chain as usize].clone();
        *known.entry(other.chain) = other.number.saturating_sub(1);
        self.chains[task.chain as usize].join(&known);
    }
}
