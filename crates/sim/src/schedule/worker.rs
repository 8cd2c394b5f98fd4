//! One thread's share of the GPU, and the three things that ever happen to it: a group starts,
//! a wave takes a turn, a group is retired. Which happens when is the business of `policy`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use machine::gpu::{Access, Fault, StopReason, WaveId};
use machine::{Address, LaneMask};

use super::batch::Batch;
use super::dispatcher::{Dispatcher, FIRST_INTERNAL_WAVE, Room};
use crate::Event;
use crate::execute::{Code, Context, Exit, Length, Surroundings};
use crate::group::{Group, members};
use crate::history::{Entry, Recording};
use crate::memory::{Need, Tense};
use crate::observe::{Observers, WaveView};

/// What a thread keeps between runs.
#[derive(Default)]
#[repr(align(128))] // Threads must not share its cache lines.
pub(crate) struct Worker {
    /// The resident groups, in the order in which they started.
    #[expect(clippy::vec_box, reason = "groups move between threads and lists")]
    pub groups: Vec<Box<Group>>,
    /// The storage of groups that have ended; the last is the warmest.
    #[expect(clippy::vec_box, reason = "as above")]
    pub spares: Vec<Box<Group>>,
    /// Empty between runs.
    pub(super) batch: Batch,
    pub code: Code,
    pub clock: u64,
    /// The part of the clock that was steps of waves.
    pub steps: u64,
    pub events: Vec<Event>,
}

impl Worker {
    /// Starts the next group of its batch, if there is one.
    pub(super) fn start_from_batch(&mut self) -> bool {
        let Some(place) = self.batch.next_place() else { return false };
        self.groups.push(Group::start(place, self.spares.pop(), false));
        self.clock += 1;
        true
    }

    /// The index of a wave's group, and its own index there.
    pub fn locate(&self, id: WaveId) -> Option<(usize, u32)> {
        let end = match id.0 {
            FIRST_INTERNAL_WAVE.. => self.groups.len(),
            id => self.groups.partition_point(|group| group.shared.place.order <= id),
        };
        let mut candidates = self.groups[..end].iter().enumerate().rev();
        let (index, group) = candidates.find(|(_, group)| {
            group.shared.has_had(id) || id.0 < FIRST_INTERNAL_WAVE && !group.is_internal()
        })?;
        Some((index, group.index_of(id)?))
    }
}

/// How a worker has its surroundings.
pub(crate) enum Reach<'a> {
    /// As one of so many threads.
    Shared(&'a Surroundings, u32),
    /// To itself, as it must while there is history. That is written to, unless it is replayed.
    Sole(&'a mut Surroundings, Option<&'a mut Recording>),
}

impl Reach<'_> {
    #[inline(always)]
    pub fn get(&self) -> &Surroundings {
        match self {
            Self::Shared(surroundings, _) => surroundings,
            Self::Sole(surroundings, _) => surroundings,
        }
    }
}

/// A worker at work.
pub(crate) struct Shift<'a> {
    pub worker: &'a mut Worker,
    pub reach: Reach<'a>,
    pub dispatcher: &'a Mutex<Dispatcher>,
    pub observers: Option<&'a mut Observers>,
    /// Whether the user's kernels may start waves.
    pub allows_new_waves: bool,
}

fn lock(dispatcher: &Mutex<Dispatcher>) -> MutexGuard<'_, Dispatcher> {
    dispatcher.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shift<'_> {
    pub fn dispatcher(&self) -> MutexGuard<'_, Dispatcher> {
        lock(self.dispatcher)
    }

    /// Starts one more group, if there is one and room for it.
    #[inline]
    pub fn start_group(&mut self) -> bool {
        if let Reach::Shared(_, threads) = self.reach {
            let Worker { batch, events, .. } = &mut *self.worker;
            if batch.is_used_up() {
                let mut dispatcher = lock(self.dispatcher);
                batch.give_back(&mut dispatcher, events);
                batch.take(&mut dispatcher, self.allows_new_waves, threads);
            }
            return self.worker.start_from_batch();
        }
        let Some(mut place) = self.dispatcher().admit(self.allows_new_waves) else { return false };
        // A replay must find the same leftovers in registers and LDS, so history has none.
        let memory = &self.reach.get().memory;
        let group =
            Group::start(&mut place, self.worker.spares.pop(), memory.tense() != Tense::Unrecorded);
        if let Some(observers) = &mut self.observers {
            for index in members(group.live()) {
                let wave = &group.waves[index as usize];
                let view = WaveView::new(wave, &group.shared, memory);
                observers.each(|observer| observer.wave_began(&view));
            }
        }
        self.worker.groups.push(group);
        self.worker.clock += 1;
        if let Reach::Sole(_, Some(recording)) = &mut self.reach {
            recording.log(Entry::Start { any: self.allows_new_waves });
        }
        true
    }

    /// Starts what is left of the batch and reports its ended groups. Says if there were any.
    pub(super) fn close_batch(&mut self) -> bool {
        let Worker { batch, events, .. } = &mut *self.worker;
        let is_open = batch.is_open();
        batch.give_back(&mut lock(self.dispatcher), events);
        while self.worker.start_from_batch() {}
        is_open
    }

    /// Removes a group whose waves have all ended.
    #[inline]
    pub fn retire_group(&mut self, index: usize) {
        let group = self.worker.groups.remove(index);
        if let Reach::Shared(..) = self.reach {
            self.worker.batch.vacate(Room::of(&group.shared.place));
        } else if self.dispatcher().retire(&group.shared.place) {
            let id = group.shared.kernel().dispatch().id;
            self.worker.events.push(Event::DispatchDone(id));
            if let Reach::Sole(_, Some(recording)) = &mut self.reach {
                recording.expose(
                    self.worker.clock,
                    "the host has since been told that a dispatch is done",
                );
            }
            if let Some(observers) = &mut self.observers {
                observers.each(|observer| observer.dispatch_ended(id));
            }
        }
        self.worker.spares.push(group);
    }

    /// Gives a wave a turn. One that is being stepped takes one instruction, whatever `length`.
    #[inline(always)]
    pub fn turn(&mut self, group: usize, index: u32, length: Length) -> Exit {
        let is_stepping = self.worker.groups[group].waves[index as usize].control.stepping;
        let start = self.worker.clock;
        let exit =
            self.advance(group, index, if is_stepping { Length::Exactly(1) } else { length });
        self.worker.steps += self.worker.clock - start;
        if is_stepping || matches!(exit, Exit::Interrupted | Exit::Stopped(_)) {
            self.report(group, index, &exit);
        }
        exit
    }

    /// Runs a wave, and leaves the consequences to the caller.
    #[inline(always)]
    pub fn advance(&mut self, group: usize, index: u32, mut length: Length) -> Exit {
        loop {
            let Worker { groups, code, clock, .. } = &mut *self.worker;
            let Group { shared, waves, saved, .. } = &mut *groups[group];
            let mut context =
                Context::new(&mut waves[index as usize], shared, self.reach.get(), *clock);
            let exit = context.turn(code, length, self.observers.as_deref_mut());
            let steps = context.steps;
            (*clock, *saved) = (*clock + steps, None);
            if let Reach::Sole(surroundings, Some(recording)) = &mut self.reach {
                recording.log_turn(
                    shared.wave_id(index),
                    steps as u32,
                    *clock,
                    &mut surroundings.memory,
                );
            }
            let Exit::Unprepared(needs) = exit else { return exit };
            if let Err(address) = self.prepare(&needs) {
                let (address, lanes) = (Address::global(address), LaneMask(0));
                let fault = Fault::Memory { address, access: Access::Read, bytes: 1, lanes };
                return Exit::Stopped(Box::new(StopReason::Fault(fault)));
            }
            length = match length {
                Length::Exactly(limit) => Length::Exactly(limit - steps),
                Length::About(limit) => Length::About(limit.saturating_sub(steps).max(1)),
            };
        }
    }

    /// Fails with the address of a page that cannot be had, such as one that its process has lost.
    #[cold]
    fn prepare(&mut self, needs: &[Need]) -> Result<(), u64> {
        let Reach::Sole(surroundings, recording) = &mut self.reach else { return Err(0) };
        let patches = surroundings.memory.prepare(needs)?;
        if let Some(recording) = recording {
            recording.log_patches(patches, &mut self.worker.clock);
        }
        Ok(())
    }

    /// Turns the end of a turn into events, and holds the wave if it has stopped.
    #[cold]
    pub fn report(&mut self, group: usize, index: u32, exit: &Exit) {
        let Worker { groups, events, .. } = &mut *self.worker;
        let group = &mut *groups[group];
        let (id, is_internal) = (group.shared.wave_id(index), group.is_internal());
        let wave = &mut group.waves[index as usize];
        if *exit == Exit::Interrupted {
            events.push(Event::Interrupt);
        }
        let reason = match exit {
            Exit::Stopped(reason) => match **reason {
                StopReason::Fault(ref fault) => {
                    wave.control.fault = Some(Box::new(fault.clone()));
                    (**reason).clone()
                }
                StopReason::Watch { id, .. } if is_internal => {
                    return events.push(Event::CopyWatched(id));
                }
                _ if is_internal => return,
                _ => (**reason).clone(),
            },
            Exit::Ended => return events.push(Event::SteppedOffEnd(id)),
            _ if wave.control.stepping && wave.held.is_none() => StopReason::Step,
            _ => return,
        };
        wave.control.stepping = false;
        group.stopped |= 1 << index;
        let dispatch = group.shared.kernel().dispatch().id;
        events.push(Event::Stopped { wave: id, dispatch, reason });
    }
}
