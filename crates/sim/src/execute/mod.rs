//! Runs one wave for a turn.
//!
//! There are two interpreters with one meaning. `blocks` is the fast one. `careful` takes one
//! instruction at a time, for breakpoints, single steps and observers.

mod action;
mod blocks;
mod careful;
mod code;
mod sync;
mod system;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::atomic::{Ordering, fence};
use std::sync::{Mutex, MutexGuard, PoisonError};

use machine::LaneMask;
use machine::gpu::{Fault, StopReason};

use action::{Action, Rare, Target};
pub(crate) use code::Code;
use code::Source;
pub(crate) use sync::{SyncResources, SyncWait};
pub(crate) use system::status;

use crate::group::{Held, Shared, Until, Wave};
use crate::memory::{Memory, Need};
use crate::observe::Observers;
use crate::transfer::Refusal;

/// Calls deeper than this are not remembered.
const DEEPEST_CALL: usize = 1 << 16;
const ABORT_TRAP: u16 = 2;
const DEBUG_TRAP: u16 = 3;

/// Whether the simulator can execute an instruction.
pub fn executes(instruction: &isa::Instruction) -> bool {
    Action::of(instruction, 0).is_some()
}

/// What all the simulator's threads share while waves run.
#[derive(Default)]
#[repr(align(128))] // No thread's own state may share a cache line with it.
pub(crate) struct Surroundings {
    pub memory: Memory,
    sync: Mutex<SyncResources>,
    pub breakpoints: BTreeSet<u64>,
    pub debugger: bool,
}

impl Surroundings {
    pub fn sync(&self) -> MutexGuard<'_, SyncResources> {
        self.sync.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// All that an instruction can reach.
pub(crate) struct Context<'a> {
    pub wave: &'a mut Wave,
    pub group: &'a mut Shared,
    pub memory: &'a Memory,
    pub surroundings: &'a Surroundings,
    /// The time at the start of the turn.
    pub clock: u64,
    /// The steps taken in this turn. A step is an instruction, or the end of a wait in one.
    pub steps: u64,
}

/// How long a turn is, in steps.
#[derive(Clone, Copy)]
pub(crate) enum Length {
    Exactly(u64),
    /// Up to the end of a block.
    About(u64),
}

/// Why a turn ended.
#[derive(Debug, PartialEq)]
pub(crate) enum Exit {
    TimeUp,
    AtBarrier,
    /// It sleeps, or waits for other work-groups.
    Yielded,
    Ended,
    Interrupted,
    Stopped(Box<StopReason>),
    /// It can go on once history has prepared these pages.
    #[expect(clippy::box_collection, reason = "it keeps an exit small enough for registers")]
    Unprepared(Box<Vec<Need>>),
}

/// What an instruction means for its wave's turn.
enum Outcome {
    Next,
    Jump(u64),
    /// It is done, and the turn ends after it.
    NextThen(Exit),
    /// It has begun, and the turn ends on it.
    Hold(Until, Exit),
    End,
    /// It has changed nothing.
    Refused(Box<Refusal>),
}

impl<'a> Context<'a> {
    #[inline(always)]
    pub fn new(
        wave: &'a mut Wave,
        group: &'a mut Shared,
        surroundings: &'a Surroundings,
        clock: u64,
    ) -> Self {
        Self { wave, group, memory: &surroundings.memory, surroundings, clock, steps: 0 }
    }

    /// Gives the wave a turn, which stops short if it waits, stops or ends.
    #[inline(always)]
    pub fn turn(
        &mut self,
        code: &mut Code,
        length: Length,
        mut observers: Option<&mut Observers>,
    ) -> Exit {
        let (Length::Exactly(limit) | Length::About(limit)) = length;
        let source = self.source();
        loop {
            let exit = if self.steps >= limit {
                Some(Exit::TimeUp)
            } else if let Some(held) = self.wave.held {
                self.release(held, code, observers.as_deref_mut())
            } else if let Some(observers) = &mut observers {
                return self.run_observed(code, &source, limit, observers);
            } else if self.wave.control.over_breakpoint {
                self.step(code, &source)
            } else {
                match self.run_blocks(code, &source, length) {
                    None => self.step(code, &source),
                    Some(exit) => return exit,
                }
            };
            if let Some(exit) = exit {
                return exit;
            }
        }
    }

    #[inline(always)]
    fn source(&self) -> Source<'a> {
        let kernel = self.group.kernel();
        let (memory, breakpoints) = (self.memory, &self.surroundings.breakpoints);
        Source { chip: kernel.chip, wave_size: kernel.wave_size, memory, breakpoints }
    }

    /// Ends the wave's wait, if it can.
    #[inline(always)]
    fn release(
        &mut self,
        held: Held,
        code: &mut Code,
        observers: Option<&mut Observers>,
    ) -> Option<Exit> {
        match held.until {
            Until::Barrier => {
                let (barrier, own) = (&mut self.group.barrier, 1 << self.wave.index);
                if barrier.completed & own == 0 {
                    return Some(Exit::AtBarrier);
                }
                barrier.completed &= !own;
                barrier.waiting &= !own;
            }
            Until::Sync(wait) if !self.surroundings.sync().try_pass(wait) => {
                return Some(Exit::Yielded);
            }
            Until::Sync(_) | Until::Resumed => {}
        }
        let pc = std::mem::replace(&mut self.wave.pc, held.next);
        self.wave.held = None;
        self.steps += 1;
        self.tell_released(pc, code, observers?)
    }

    /// Carries out an instruction, but for moving the PC. `next` is the address after it, and
    /// `before` the number of steps since `self.steps` was last brought up to date.
    #[inline(always)]
    fn perform(&mut self, action: &Action, next: impl Fn() -> u64, before: u8) -> Outcome {
        let done = |result: Result<(), _>| result.map_or_else(Outcome::Refused, |()| Outcome::Next);
        match action {
            Action::Nothing => Outcome::Next,
            Action::Alu(operation) => match operation.run(&mut self.wave.registers).is_empty() {
                true => Outcome::Next,
                false => self.raise_exception(),
            },
            Action::Transfer(transfer) => done(transfer.run(self)),
            Action::ScalarTransfer(transfer) => done(transfer.run(self)),
            Action::Branch(condition, target) => match condition.holds(&self.wave.registers) {
                true => Outcome::Jump(*target),
                false => Outcome::Next,
            },
            Action::Jump(target) => Outcome::Jump(*target),
            Action::Barrier => self.arrive_at_barrier(),
            Action::End => Outcome::End,
            Action::Rare(rare) => self.perform_rare(rare, next(), before),
        }
    }

    #[inline(never)]
    fn perform_rare(&mut self, rare: &Rare, next: u64, before: u8) -> Outcome {
        let registers = &mut self.wave.registers;
        match rare {
            Rare::Permute(permute) => permute.run(registers),
            Rare::Call { target, link } => return self.call(*target, *link, next),
            Rare::JumpTo(slot) => {
                let target = registers.pair(*slot);
                self.wave.calls.pop_if(|address| *address == target);
                return Outcome::Jump(target);
            }
            Rare::Constant { slot, value } => registers.set_pair(*slot, *value),
            Rare::SignalBarrier { tell_if_first } => {
                if *tell_if_first {
                    registers.scc = self.group.barrier.signalled == 0;
                }
                self.group.barrier.signal(self.wave.index);
            }
            Rare::WaitForBarrier => return self.wait_for_barrier(),
            Rare::Sync(sync) => {
                let hold = |wait| Outcome::Hold(Until::Sync(wait), Exit::Yielded);
                return sync.run(self).map_or(Outcome::Next, hold);
            }
            Rare::System(system) => system.run(self, self.clock + self.steps + u64::from(before)),
            Rare::Fence => fence(Ordering::SeqCst),
            Rare::Sleep => return Outcome::NextThen(Exit::Yielded),
            Rare::Interrupt => return Outcome::NextThen(Exit::Interrupted),
            Rare::Trap(DEBUG_TRAP) if !self.surroundings.debugger => {}
            Rare::Trap(ABORT_TRAP) => return refuse(Fault::Trap(ABORT_TRAP)),
            Rare::Trap(number) => return Outcome::NextThen(stop_at(Fault::Trap(*number))),
            Rare::Fault(fault) => return refuse(fault.clone()),
        }
        Outcome::Next
    }

    fn call(&mut self, target: Target, link: Option<u8>, next: u64) -> Outcome {
        let registers = &mut self.wave.registers;
        let target = match target {
            Target::Address(address) => address,
            Target::Slot(slot) => registers.pair(slot),
        };
        if let Some(slot) = link {
            registers.set_pair(slot, next);
            if self.wave.calls.len() < DEEPEST_CALL {
                self.wave.calls.push(next);
            }
        }
        Outcome::Jump(target)
    }

    #[inline(always)]
    fn arrive_at_barrier(&mut self) -> Outcome {
        self.group.barrier.signal(self.wave.index);
        self.wait_for_barrier()
    }

    #[inline(always)]
    fn wait_for_barrier(&mut self) -> Outcome {
        self.group.barrier.waiting |= 1 << self.wave.index;
        Outcome::Hold(Until::Barrier, Exit::AtBarrier)
    }

    #[cold]
    fn raise_exception(&self) -> Outcome {
        let all = LaneMask::first(self.group.kernel().wave_size);
        let lanes = LaneMask(self.wave.registers.exec() & all.0);
        Outcome::Hold(Until::Resumed, stop_at(Fault::Arithmetic { lanes }))
    }

    /// Moves the PC as an outcome asks, and counts the step.
    #[inline(always)]
    fn conclude(&mut self, outcome: Outcome, pc: u64, next: u64) -> Option<Exit> {
        let (new_pc, exit) = match outcome {
            Outcome::Next => (next, None),
            Outcome::Jump(target) => (target, None),
            Outcome::NextThen(exit) => (next, Some(exit)),
            Outcome::Hold(until, exit) => {
                self.wave.held = Some(Held { until, next });
                (pc, Some(exit))
            }
            Outcome::End => {
                self.group.barrier.leave(self.wave.index);
                (pc, Some(Exit::Ended))
            }
            Outcome::Refused(refusal) => {
                self.wave.pc = pc;
                return Some(match *refusal {
                    Refusal::Fault(fault) => stop_at(fault),
                    Refusal::Unprepared(needs) => Exit::Unprepared(Box::new(needs)),
                });
            }
        };
        self.wave.pc = new_pc;
        self.steps += 1;
        exit
    }
}

#[cold]
fn refuse(fault: Fault) -> Outcome {
    Outcome::Refused(Box::new(Refusal::Fault(fault)))
}

#[cold]
fn stop_at(fault: Fault) -> Exit {
    Exit::Stopped(Box::new(StopReason::Fault(fault)))
}
