//! Stopping and resuming threads, and getting them past breakpoints.

use machine::Signal;
use machine::gpu::Resume;

use super::ptrace::{self, Status};
use super::{Process, State};
use crate::{Error, HostEvent, HostStop, Result, Tid};

const SYSCALL: [u8; 2] = [0x0f, 0x05];

impl Process {
    /// Stops those of `threads` that run, and returns how to set them going again.
    pub(super) fn halt(&mut self, threads: &[Tid]) -> Result<Vec<(Tid, Resume)>> {
        let mut halted = Vec::new();
        for thread in self.threads.iter_mut().filter(|thread| threads.contains(&thread.id)) {
            if thread.state == State::Running {
                thread.state = State::Stopping;
                unless_gone(ptrace::interrupt(thread.id))?;
                halted.push((thread.id, Resume { step: thread.stepping, ..Resume::default() }));
            }
        }
        // Waiting for one thread at a time could deadlock: an exit or exec involves them all.
        while self.threads.iter().any(|thread| thread.state == State::Stopping) {
            self.notifier.wait();
            self.collect()?;
        }
        Ok(halted)
    }

    /// Does `work` while no thread runs.
    pub(super) fn while_halted<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let halted = self.halt(&self.thread_ids())?;
        let result = work(self);
        self.release(&halted)?;
        result
    }

    pub(super) fn release(&mut self, threads: &[(Tid, Resume)]) -> Result<()> {
        // Step over breakpoints first, while the fewest threads run.
        for &(id, how) in threads {
            if self.is_free_to_go(id) {
                unless_gone(self.free_child(id))?;
                unless_gone(self.leave_breakpoint(id, how))?;
            }
        }
        for &(id, how) in threads {
            if self.is_free_to_go(id) {
                unless_gone(self.go(id, how))?;
            }
        }
        Ok(())
    }

    pub(super) fn is_free_to_go(&self, id: Tid) -> bool {
        let is_unreported = |event: &HostEvent| match event {
            HostEvent::Stopped { thread, .. } | HostEvent::ThreadCreated(thread) => *thread == id,
            _ => false,
        };
        self.threads.iter().any(|thread| thread.id == id && thread.state == State::Stopped)
            && !self.events.iter().any(is_unreported)
    }

    fn go(&mut self, id: Tid, how: Resume) -> Result<()> {
        let process = self.id;
        self.has_passed_interrupt |= how.signal == Some(Signal::INT);
        let thread = self.thread(id)?;
        // The kernel lets us swap a signal that is being delivered, but not add one.
        if let (Some(signal), false) = (how.signal, thread.is_receiving_signal) {
            thread.sent_signal = Some(signal);
            ptrace::signal_thread(process, id, signal);
        }
        thread.set_running(how.step);
        let signal = how.signal.filter(|_| thread.is_receiving_signal);
        self.let_run(id, signal)
    }

    /// Sets a thread going in the way that it was last told to.
    pub(super) fn let_run(&mut self, id: Tid, signal: Option<Signal>) -> Result<()> {
        let thread = self.thread(id)?;
        let step = thread.stepping;
        if let Some((_, information)) = thread.received.take_if(|it| Some(it.0) == signal) {
            ptrace::set_signal_information(id, &information)?;
        }
        match step {
            false if self.traces_syscalls => ptrace::run_to_syscall(id, signal),
            _ => ptrace::resume(id, step, signal),
        }
    }

    fn leave_breakpoint(&mut self, id: Tid, how: Resume) -> Result<()> {
        let must_pass = std::mem::take(&mut self.thread(id)?.must_pass_trap);
        if !must_pass && !how.over_breakpoint {
            return Ok(());
        }
        let registers = *self.registers(id)?;
        let is_wanted = must_pass || self.breakpoints.contains(&registers.rip);
        if !is_wanted || !self.memory.has_trap(registers.rip) {
            return Ok(());
        }
        if how.signal.is_some() {
            // The handler runs first, and its return to this breakpoint is no new hit.
            self.thread(id)?.returns_to = Some((registers.rip, registers.rsp));
            return Ok(());
        }
        if self.memory.is_programs_trap(registers.rip) {
            // The breakpoint has stood in for it, so it is skipped.
            ptrace::set_registers(
                id,
                &libc::user_regs_struct { rip: registers.rip + 1, ..registers },
            )?;
            self.thread(id)?.registers = None;
            return if how.step { self.report(id, HostStop::Step) } else { Ok(()) };
        }
        self.while_halted(|process| {
            process.memory.remove_trap(registers.rip);
            let status = process.execute_one(id, registers.rip);
            _ = process.memory.insert_trap(registers.rip); // Fails only if the process has died.
            let thread = process.thread(id)?;
            thread.set_running(how.step);
            thread.state = State::Stopping;
            process.absorb(id, status?)
        })
    }

    /// Executes one instruction, undisturbed by signals. A system call could wait for the
    /// threads that we hold, so it is only entered.
    fn execute_one(&mut self, id: Tid, pc: u64) -> Result<Status> {
        let mut opcode = [0; 2];
        let is_syscall = self.memory.read(pc, &mut opcode).is_ok() && opcode == SYSCALL;
        let faults = [Signal::ILL, Signal::TRAP, Signal::BUS, Signal::FPE, Signal::SEGV];
        let faults = faults.iter().fold(0, |mask, signal| mask | 1 << (signal.0 - 1));
        let mask = ptrace::signal_mask(id)?;
        ptrace::set_signal_mask(id, mask | !faults)?;
        let status = ptrace::wait_after(id, || {
            if is_syscall {
                ptrace::run_to_syscall(id, None)
            } else {
                ptrace::resume(id, true, None)
            }
        })?;
        unless_gone(ptrace::set_signal_mask(id, mask))?;
        Ok(status)
    }
}

/// A thread can be killed at any moment. Its exit is reported in due course.
pub(super) fn unless_gone(result: Result<()>) -> Result<()> {
    match result {
        Err(Error::ThreadGone) => Ok(()),
        other => other,
    }
}
