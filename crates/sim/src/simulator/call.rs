//! Calling a device function for the debugger, on a copy of a wave.

use std::collections::BTreeSet;

use machine::gpu::{Access, Lane, StopReason};
use machine::{Address, Space};

use super::Simulator;
use crate::execute::{Context, Exit, Length};
use crate::group::{Control, Shared, Wave};
use crate::history::{Edit, Entry};
use crate::memory::Patch;
use crate::observe::Observers;
use crate::transfer::scratch_descriptor;
use crate::{Error, Observer, Result, Step};

/// The registers that can carry arguments; the next one has the work-item's indices.
const ARGUMENT_REGISTERS: usize = 31;
const RESULT_REGISTERS: u16 = 32;
/// The stack that a call gets, beyond all of the wave's own.
const STACK_BYTES: u32 = 64 << 10;
/// No code can be there, so a return ends the call with a fault.
const RETURN_ADDRESS: u64 = 2;
const STACK_ALIGNMENT: u32 = 64;
/// In steps. A call goes on in such slices, so that its caller can serve it or give up.
const SLICE: u64 = 50_000;
const LONGEST_CALL: u64 = 200_000_000;
const MOST_SLEEPS: u32 = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// The only lane that is active in the call.
    pub lane: Lane,
    pub entry: u64,
    /// For `v0` and up.
    pub arguments: Vec<u32>,
    /// Where the hidden arguments start among the kernel's, from its metadata.
    pub hidden_arguments: u32,
}

/// A call under way.
pub struct RunningCall {
    call: Call,
    wave: Wave,
    group: Shared,
    steps: u64,
    sleeps: u32,
}

impl RunningCall {
    /// The host has answered it, so its sleeps were not in vain.
    pub fn forgive_waits(&mut self) {
        self.sleeps = 0;
    }
}

pub enum CallProgress {
    Running,
    /// With the lane's `v0` to `v31`.
    Returned(Vec<u32>),
}

/// The addresses and sizes of writes to global memory.
#[derive(Default)]
struct Written(BTreeSet<(u64, u32)>);

impl Observer for Written {
    fn after(&mut self, step: &Step) -> Option<StopReason> {
        let writes = step.accesses.iter().filter(|it| it.kind != Access::Read);
        for access in writes.filter(|it| it.space == Space::Global) {
            self.0.extend(
                access.lanes.iter().map(|lane| (access.address(lane).offset, access.bytes)),
            );
        }
        None
    }
}

impl Simulator {
    /// Starts a function by the calling convention. The wave's registers stay as they were, and no
    /// breakpoint stops the call. What it writes to memory counts as the debugger's doing.
    pub fn begin_call(&mut self, call: &Call) -> Result<RunningCall> {
        if call.arguments.len() > ARGUMENT_REGISTERS {
            return Err(failed("its arguments do not fit in registers"));
        }
        let view = self.view(call.lane.wave)?;
        if call.lane.index >= view.size() {
            return Err(failed("the wave has no such lane"));
        }
        let (mut wave, group) = (view.wave.clone(), view.group.clone());
        enter(&mut wave, &group, call);
        Ok(RunningCall { call: call.clone(), wave, group, steps: 0, sleeps: 0 })
    }

    pub fn continue_call(&mut self, running: &mut RunningCall) -> Result<CallProgress> {
        let exit = if self.past.is_some() {
            // Most functions change nothing, and those can run in the past too.
            self.surroundings.memory.set_frozen(true);
            let exit = self.run_slice(running, None);
            let would_change = self.surroundings.memory.take_attempted_change();
            self.surroundings.memory.set_frozen(false);
            if would_change {
                self.discard_future()?;
                *running = self.begin_call(&running.call)?;
                return Ok(CallProgress::Running);
            }
            exit
        } else {
            self.run_logged_slice(running)?
        };
        running.sleeps += u32::from(exit == Exit::Yielded);
        let RunningCall { call, wave, group, steps, sleeps } = running;
        match exit {
            Exit::Stopped(reason) => match *reason {
                StopReason::Fault(_) if wave.pc == RETURN_ADDRESS => {
                    self.keep_changes(call.lane, wave, group)?;
                    let result = |row| wave.registers.row(row)[call.lane.index as usize];
                    return Ok(CallProgress::Returned((0..RESULT_REGISTERS).map(result).collect()));
                }
                StopReason::Fault(fault) => {
                    return Err(failed(&format!("it got {} at {:#x}", fault.signal(), wave.pc)));
                }
                _ => wave.control.over_breakpoint = true,
            },
            Exit::AtBarrier => return Err(failed("it came to a barrier")),
            Exit::Ended => return Err(failed("it ended the wave")),
            _ if *sleeps > MOST_SLEEPS => {
                return Err(failed("it waits for the host or for another wave"));
            }
            _ => {}
        }
        if *steps > LONGEST_CALL {
            return Err(failed(&format!("it did not return within {LONGEST_CALL} instructions")));
        }
        Ok(CallProgress::Running)
    }

    fn run_slice(&mut self, running: &mut RunningCall, observers: Option<&mut Observers>) -> Exit {
        let RunningCall { wave, group, steps, .. } = running;
        let mut context = Context::new(wave, group, &self.surroundings, self.worker.clock + *steps);
        let exit = context.turn(&mut self.worker.code, Length::About(SLICE), observers);
        *steps += context.steps;
        exit
    }

    /// A replay does not make the call, so history is told what it wrote.
    fn run_logged_slice(&mut self, running: &mut RunningCall) -> Result<Exit> {
        self.log_copies();
        let mut observers = Observers::default();
        observers.list.push(Box::new(Written::default()));
        let exit = self.run_slice(running, Some(&mut observers));
        for (address, size) in observers.remove::<Written>().unwrap_or_default().0 {
            let mut bytes = vec![0; size as usize];
            if self.surroundings.memory.read(address, &mut bytes).is_ok() {
                self.log(Entry::Edit(Box::new(Edit::Global(Patch { address, bytes }))));
            }
        }
        if self.surroundings.memory.take_exposure().is_some() {
            self.expose("a called function has since written memory that the host can read");
        }
        if let Exit::Unprepared(needs) = &exit {
            let patches = self.surroundings.memory.prepare(needs);
            let patches = patches.map_err(|at| Error::Memory(Address::global(at)))?;
            if let Some(recording) = &mut self.recording {
                recording.log_patches(patches, &mut self.worker.clock);
            }
        } else {
            self.surroundings.memory.look_again();
            self.tend_history();
        }
        Ok(exit)
    }

    /// Copies back what a call changed in LDS and in the lane's own frames.
    fn keep_changes(&mut self, lane: Lane, wave: &Wave, group: &Shared) -> Result<()> {
        let sizes = [
            (Space::Local, group.lds.len()),
            (Space::PrivateLane, group.kernel().private_bytes as usize),
        ];
        for (space, size) in sizes {
            let (start, mut old, mut new) = (Address::new(space, 0), vec![0; size], vec![0; size]);
            self.read_memory(Some(lane), start, &mut old)?;
            if !wave.read_own(&group.lds, lane.index, start, &mut new) || new == old {
                continue;
            }
            let words = new.chunks(4).zip(old.chunks(4)).zip((0..).step_by(4));
            for ((new, _), offset) in words.filter(|((new, old), _)| new != old) {
                self.write_memory(Some(lane), start.wrapping_add(offset), new)?;
            }
        }
        Ok(())
    }
}

fn failed(why: &str) -> Error {
    Error::Call(format!("The function could not be called: {why}."))
}

/// Sets up what a caller would.
fn enter(wave: &mut Wave, group: &Shared, call: &Call) {
    let (kernel, lane) = (group.kernel(), call.lane.index as usize);
    let (launch, registers) = (&kernel.launch, &mut wave.registers);
    let descriptor = scratch_descriptor(kernel.chip.generation, kernel.wave_size);
    registers.scalars_mut()[..4].copy_from_slice(&descriptor);
    registers.set_pair(4, launch.packet_address);
    registers.set_pair(6, launch.queue_address);
    registers.set_pair(8, launch.dispatch.kernarg.wrapping_add(call.hidden_arguments.into()));
    registers.set_pair(10, launch.dispatch.packet);
    registers.scalars_mut()[12..15].copy_from_slice(&group.place.position);
    registers.set_pair(30, RETURN_ADDRESS);
    let scale = if kernel.chip.has_architected_flat_scratch() { 1 } else { kernel.wave_size };
    registers.set_scalar(32, kernel.private_bytes.next_multiple_of(STACK_ALIGNMENT) * scale);
    registers.set_exec(1 << lane);

    for (row, argument) in (0..).zip(&call.arguments) {
        registers.row_mut(row)[lane] = *argument;
    }
    let [x, y, z] = group.describe(wave.index).work_item(call.lane.index);
    registers.row_mut(ARGUMENT_REGISTERS as u16)[lane] = x | y << 10 | z << 20;
    wave.scratch.extend(STACK_BYTES);
    (wave.pc, wave.held, wave.control) = (call.entry, None, Control::default());
}
