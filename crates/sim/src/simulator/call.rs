//! Calling a device function for the debugger, on a copy of a wave.

use machine::gpu::{Lane, StopReason};
use machine::{Address, Space};
use serde::{Deserialize, Serialize};

use super::Simulator;
use crate::execute::{Context, Exit, Length};
use crate::group::{Control, Shared, Wave};
use crate::transfer::scratch_descriptor;
use crate::{Error, Result};

/// The registers that can carry arguments; the next one has the work-item's indices.
const ARGUMENT_REGISTERS: usize = 31;
const RESULT_REGISTERS: u16 = 32;
/// The stack that a call gets, beyond all of the wave's own.
const STACK_BYTES: u32 = 64 << 10;
/// No code can be there, so a return ends the call with a fault.
const RETURN_ADDRESS: u64 = 2;
const LONGEST_CALL: u64 = 200_000_000;
const MOST_SLEEPS: u32 = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// The only lane that is active in the call.
    pub lane: Lane,
    pub entry: u64,
    /// For `v0` and up.
    pub arguments: Vec<u32>,
    /// Where the hidden arguments start among the kernel's, from its metadata.
    pub hidden_arguments: u32,
}

impl Simulator {
    /// Runs a function by the calling convention, and returns the lane's `v0` to `v31`.
    ///
    /// The wave's registers stay as they were, and no breakpoint stops the call. What it writes
    /// to memory stays written: history then starts again if that was global memory.
    pub fn call(&mut self, call: &Call) -> Result<Vec<u32>> {
        if call.arguments.len() > ARGUMENT_REGISTERS {
            return Err(failed("its arguments do not fit in registers"));
        }
        // Most functions change nothing, and those can run in the past too.
        self.surroundings.memory.set_frozen(true);
        let mut ended = self.run_call(call);
        self.surroundings.memory.set_frozen(false);
        if matches!(ended, Ok(None)) {
            self.discard_future()?;
            self.stop_recording();
            ended = self.run_call(call);
            self.tend_history();
        }
        let (wave, group) = ended?.ok_or(Error::Diverged)?;
        self.keep_changes(call.lane, &wave, &group)?;
        let result = |row| wave.registers.row(row)[call.lane.index as usize];
        Ok((0..RESULT_REGISTERS).map(result).collect())
    }

    /// Gives the copies as the call left them, or `None` if it would change frozen memory.
    fn run_call(&mut self, call: &Call) -> Result<Option<(Wave, Shared)>> {
        let view = self.view(call.lane.wave)?;
        if call.lane.index >= view.size() {
            return Err(failed("the wave has no such lane"));
        }
        let (mut wave, mut group) = (view.wave.clone(), view.group.clone());
        enter(&mut wave, &group, call);
        let mut context =
            Context::new(&mut wave, &mut group, &self.surroundings, self.worker.clock);
        let mut sleeps = 0;
        loop {
            let length = Length::About(context.steps + 1000);
            let exit = context.turn(&mut self.worker.code, length, None);
            if context.memory.take_attempted_change() {
                return Ok(None);
            }
            sleeps += u32::from(exit == Exit::Yielded);
            match exit {
                Exit::Stopped(reason) => match *reason {
                    StopReason::Fault(_) if context.wave.pc == RETURN_ADDRESS => break,
                    StopReason::Fault(fault) => {
                        let (signal, pc) = (fault.signal(), context.wave.pc);
                        return Err(failed(&format!("it got {signal} at {pc:#x}")));
                    }
                    _ => context.wave.control.over_breakpoint = true,
                },
                Exit::AtBarrier => return Err(failed("it came to a barrier")),
                Exit::Ended => return Err(failed("it ended the wave")),
                _ if sleeps > MOST_SLEEPS => {
                    return Err(failed("it waits for the host or for another wave"));
                }
                _ if context.steps > LONGEST_CALL => {
                    return Err(failed(&format!(
                        "it did not return within {LONGEST_CALL} instructions"
                    )));
                }
                _ => {}
            }
        }
        Ok(Some((wave, group)))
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
            if wave.read_own(&group.lds, lane.index, start, &mut new) && new != old {
                self.write_memory(Some(lane), start, &new)?;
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
    registers.set_scalar(32, kernel.private_bytes * scale);
    registers.set_exec(1 << lane);

    for (row, argument) in (0..).zip(&call.arguments) {
        registers.row_mut(row)[lane] = *argument;
    }
    let [x, y, z] = group.describe(wave.index).work_item(call.lane.index);
    registers.row_mut(ARGUMENT_REGISTERS as u16)[lane] = x | y << 10 | z << 20;
    wave.scratch.extend(STACK_BYTES);
    (wave.pc, wave.held, wave.control) = (call.entry, None, Control::default());
}
