//! Stops and resumes waves, takes them over breakpoints, and works out why they stopped.

use kfd::{Memory, Trap};
use machine::gpu::{Access, Fault, Resume, StopReason, WaveId};
use machine::{LaneMask, Register, Signal};
use target::{Error, Gpu, GpuEvent, Result};

use super::describe::Known;
use super::{Hardware, unless_gone};
use crate::api::{self, Handle, Status};

// `amd_dbgapi_wave_stop_reasons_t`.
const BREAKPOINT: u32 = 1;
const WATCHPOINT: u32 = 1 << 1;
const SINGLE_STEP: u32 = 1 << 2;
const ARITHMETIC: u32 = 0x7f << 3;
const DEBUG_TRAP: u32 = 1 << 10;
const ASSERT_TRAP: u32 = 1 << 11;
const OTHER_TRAP: u32 = 1 << 12;
const MEMORY_VIOLATION: u32 = 1 << 13;
const ADDRESS_ERROR: u32 = 1 << 14;
const ILLEGAL_INSTRUCTION: u32 = 1 << 15;
const ECC_ERROR: u32 = 1 << 16;
const FATAL_HALT: u32 = 1 << 17;

/// How long a wave gets to stop.
const PATIENCE_SECONDS: i64 = 30;

#[derive(Default)]
pub struct Motion {
    is_stopped: bool,
    /// We have asked it to stop, and wait to hear that it has.
    is_stopping: bool,
    /// Whether the debugger wants to hear of the end of the step.
    step: bool,
    /// The breakpoint whose instruction it has yet to execute.
    due_to_pass: Option<u64>,
    passing: Option<Passing>,
    /// What it is stopped at.
    fault: Option<Signal>,
}

enum Passing {
    /// The library has it execute a copy of the instruction.
    Displaced(Handle),
    /// The library cannot move the instruction, so the breakpoint at this address is out meanwhile.
    InPlace(u64),
}

impl Motion {
    /// Whether an event will come for it even if it has ended.
    pub fn is_awaited(&self) -> bool {
        self.is_stopping || self.passing.is_some() || (self.step && !self.is_stopped)
    }
}

impl Hardware {
    pub(super) fn stop_waves(&mut self, waves: &[WaveId]) -> Result<()> {
        self.hold_queues(true)?;
        if !self.process.waiting.is_empty() {
            self.process.waiting.retain(|(wave, _)| !waves.contains(wave));
        }
        for &wave in waves {
            let api = self.api;
            unless_gone(self.known(wave).and_then(|known| {
                match if known.motion.is_stopped {
                    Status::WAVE_STOPPED
                } else {
                    (api.wave_stop)(wave.0)
                } {
                    Status::SUCCESS | Status::OUTSTANDING_STOP => known.motion.is_stopping = true,
                    Status::WAVE_STOPPED => {}
                    status => status.check()?,
                }
                Ok(())
            }))?;
        }
        loop {
            self.take_events()?;
            if !self.process.waves.values().any(|known| known.motion.is_stopping) {
                return Ok(());
            }
            if !self.wait_for_event(PATIENCE_SECONDS) {
                self.process.waves.values_mut().for_each(|known| known.motion.is_stopping = false);
                return Err(Error::Refused("The GPU's waves do not stop.".into()));
            }
        }
    }

    pub(super) fn resume_wave(&mut self, wave: WaveId, resume: Resume) -> Result<()> {
        let api = self.api;
        if !self.known(wave)?.motion.is_stopped {
            return Ok(());
        }
        let pc = api::wave::PC.ask(api, wave.0)?;
        let motion = &mut self.known(wave)?.motion;
        motion.due_to_pass =
            Some(pc).filter(|_| resume.over_breakpoint || motion.due_to_pass == Some(pc));
        // With an exception the wave halts for good, and the runtime hears of it.
        let exceptions =
            resume.signal.map_or(0, |signal| Trap::for_signal(signal).exception() as u32);
        let must_pass = motion.due_to_pass.is_some() && exceptions == 0;
        let mut passing = None;
        if let Some(breakpoint) = self.process.breakpoints.get_mut(&pc).filter(|_| must_pass) {
            let mut buffer = 0;
            // SAFETY: the library reads as many bytes as its breakpoint instruction has.
            match unsafe {
                (api.displaced_stepping_start)(wave.0, breakpoint.original.as_ptr(), &mut buffer)
            } {
                Status::NO_STEPPING_BUFFER => {
                    self.process.waiting.push((wave, resume));
                    return Ok(());
                }
                Status::ILLEGAL_INSTRUCTION => {
                    breakpoint.passers += 1;
                    let original = breakpoint.original.clone();
                    self.write_code(pc, &original)?;
                    passing = Some(Passing::InPlace(pc));
                }
                status => passing = status.check().map(|()| Some(Passing::Displaced(buffer)))?,
            }
        }
        let is_stepped = passing.is_some() || (resume.step && exceptions == 0);
        let Known { motion, kernel, .. } = self.known(wave)?;
        kernel.has_run.set(true);
        motion.fault = None;
        (motion.is_stopped, motion.step, motion.passing) = (false, resume.step, passing);
        (api.wave_resume)(wave.0, is_stepped.into(), exceptions).check()
    }

    /// A wave has stopped or ended. `is_cancelled` is whether that was before it did as it was asked.
    pub(super) fn absorb_stop(&mut self, wave: WaveId, is_cancelled: bool) -> Result<()> {
        const STOPPED: u32 = 3;
        let state = api::wave::STATE.ask(self.api, wave.0);
        let Motion { is_stopping, step, due_to_pass, passing, .. } =
            std::mem::take(&mut self.known(wave)?.motion);
        let has_passed_over = passing.is_some();
        match passing {
            Some(Passing::Displaced(buffer)) if state.is_ok() => {
                (self.api.displaced_stepping_complete)(wave.0, buffer).check()?
            }
            Some(Passing::InPlace(address)) => self.put_trap_back(address)?,
            _ => {}
        }
        match state {
            Err(Error::ThreadGone) => {
                self.process.waves.remove(&wave);
                self.events.extend(step.then_some(GpuEvent::SteppedOffEnd(wave)));
                return Ok(());
            }
            state if *state.as_ref().unwrap_or(&0) != STOPPED => return state.map(drop),
            _ => {}
        }
        let reasons = api::wave::STOP_REASON.ask(self.api, wave.0)?;
        let due_to_pass = due_to_pass.filter(|_| has_passed_over && reasons & SINGLE_STEP == 0);
        self.known(wave)?.motion = Motion { is_stopped: true, due_to_pass, ..Motion::default() };
        let reason = self.reason_of(wave, reasons)?;
        match reason.or((step && reasons & SINGLE_STEP != 0).then_some(StopReason::Step)) {
            Some(reason) => {
                if let StopReason::Fault(fault) = &reason {
                    self.known(wave)?.motion.fault = Some(fault.signal());
                }
                self.events.push_back(GpuEvent::Stopped { wave, reason });
            }
            None if is_stopping || self.is_core() => {}
            // Its queue has failed, so trying again would lead nowhere.
            None if is_cancelled => {
                self.events.push_back(GpuEvent::Stopped { wave, reason: StopReason::Step })
            }
            None => self.resume_wave(wave, Resume { step, ..Resume::default() })?,
        }
        Ok(())
    }

    /// The library would leave such waves halted, and the program waiting for them.
    pub(super) fn hand_over_faults(&mut self) -> Result<()> {
        let with_signal = |(&wave, known): (&WaveId, &Known)| {
            let signal = known.motion.fault.filter(|&signal| signal != Signal::TRAP)?;
            Some((wave, Resume { signal: Some(signal), ..Resume::default() }))
        };
        let faulty: Vec<_> = self.process.waves.iter().filter_map(with_signal).collect();
        self.resume(&faulty)
    }

    fn put_trap_back(&mut self, address: u64) -> Result<()> {
        let Some(breakpoint) = self.process.breakpoints.get_mut(&address) else { return Ok(()) };
        breakpoint.passers = breakpoint.passers.saturating_sub(1);
        let (trap, is_last) = (breakpoint.trap.clone(), breakpoint.passers == 0);
        if is_last { self.write_code(address, &trap) } else { Ok(()) }
    }

    /// Any reason but the end of a step.
    fn reason_of(&mut self, wave: WaveId, reasons: u32) -> Result<Option<StopReason>> {
        let has = |reason| reasons & reason != 0;
        let lanes = LaneMask(api::wave::EXEC_MASK.ask(self.api, wave.0)?);
        let fault = match () {
            () if has(MEMORY_VIOLATION) => Fault::Unlocated(Signal::SEGV),
            () if has(ADDRESS_ERROR | ECC_ERROR) => Fault::Unlocated(Signal::BUS),
            () if has(ILLEGAL_INSTRUCTION) => Fault::IllegalInstruction,
            () if has(ARITHMETIC) => Fault::Arithmetic { lanes },
            () if has(ASSERT_TRAP | FATAL_HALT) => Fault::Trap(2),
            () if has(DEBUG_TRAP) => Fault::Trap(3),
            () if has(OTHER_TRAP) => Fault::Trap(self.trap_number(wave)?),
            () if has(BREAKPOINT) && self.is_core() => return Ok(None),
            () if has(BREAKPOINT) && self.back_up_to_breakpoint(wave)? => {
                return Ok(Some(StopReason::Breakpoint));
            }
            () if has(BREAKPOINT) => Fault::Trap(1),
            () if has(WATCHPOINT) => {
                // The hardware does not tell which lanes it was.
                let (lanes, access) = (LaneMask::default(), Access::Write);
                return Ok(self.triggered_watch(wave)?.map(|id| StopReason::Watch {
                    id,
                    lanes,
                    access,
                }));
            }
            () => return Ok(None),
        };
        Ok(Some(StopReason::Fault(fault)))
    }

    /// From the operand of the `s_trap` before the PC.
    fn trap_number(&mut self, wave: WaveId) -> Result<u16> {
        let pc = api::wave::PC.ask(self.api, wave.0)?;
        Ok(<dyn Memory>::get::<u8>(&*self.client, pc.wrapping_sub(4)).unwrap_or(0).into())
    }

    /// Says whether the trap was ours, which it was even if we have removed it since.
    fn back_up_to_breakpoint(&mut self, wave: WaveId) -> Result<bool> {
        let architecture = self.known(wave)?.kernel.architecture;
        let past =
            api::architecture::BREAKPOINT_INSTRUCTION_PC_ADJUST.ask(self.api, architecture)?;
        let address = api::wave::PC.ask(self.api, wave.0)?.wrapping_sub(past);
        if !self.process.breakpoints.contains_key(&address) {
            let trap = self.trap_instruction(architecture)?;
            let mut there = trap.clone();
            _ = self.client.read(address, &mut there);
            if there == trap {
                return Ok(false);
            }
        }
        self.write_register(wave, Register::Pc, &address.to_le_bytes()).map(|()| true)
    }
}
