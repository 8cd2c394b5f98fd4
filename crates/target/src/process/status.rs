//! Turns wait statuses into events, and deals with those that are nobody else's business.

use machine::Signal;

use super::control::unless_gone;
use super::ptrace::{self, Status};
use super::{Process, State, Thread, start};
use crate::{HostEvent, HostStop, Result, Tid};

impl Process {
    /// Takes in every status that is waiting. Each thread is asked by name, since our other
    /// children are not ours to reap.
    pub(super) fn collect(&mut self) -> Result<()> {
        self.notifier.clear();
        // The first thread's exit can be reaped only after all the others'.
        let ids: Vec<Tid> = self.threads.iter().rev().map(|thread| thread.id).collect();
        for id in ids {
            if let Some(status) = ptrace::poll(id) {
                unless_gone(self.absorb(id, status))?;
            }
        }
        Ok(())
    }

    pub(super) fn absorb(&mut self, id: Tid, status: Status) -> Result<()> {
        self.restore_mask(id)?;
        let is_first = id == self.id;
        let thread = self.thread(id)?;
        thread.registers = None;
        thread.is_receiving_signal = matches!(status, Status::Signal(_));
        match status {
            Status::Exited(code) => self.bury(id, HostEvent::Exited(code)),
            Status::Killed(signal) => self.bury(id, HostEvent::Killed(signal)),
            // It has made an exec, which is about to be reported under the first thread's id.
            Status::Vanished if !is_first => {
                self.threads.retain(|thread| thread.id != id);
                Ok(())
            }
            Status::Vanished => self.bury(id, HostEvent::Killed(Signal::KILL)),
            Status::Signal(signal) if thread.sent_signal == Some(signal) => {
                thread.sent_signal = None;
                self.let_run(id, Some(signal))
            }
            Status::Signal(Signal::TRAP) => self.absorb_trap(id),
            Status::Signal(signal) => {
                thread.received = Some((signal, ptrace::signal_information(id)?));
                if signal == Signal::INT {
                    self.forget_interrupt();
                }
                self.report(id, HostStop::Signal(signal))
            }
            Status::Event(libc::PTRACE_EVENT_CLONE) => self.absorb_clone(id),
            Status::Event(event @ (libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK)) => {
                let vfork = event == libc::PTRACE_EVENT_VFORK;
                let child = self.hold_child(id, vfork)?.0;
                self.report(id, HostStop::Forked { child, vfork })
            }
            Status::Event(libc::PTRACE_EVENT_EXEC) => self.absorb_exec(),
            Status::Event(libc::PTRACE_EVENT_EXIT) => {
                thread.state = State::Exiting;
                // The kernel keeps the first thread's end to itself while any other thread lives.
                let is_alone =
                    ptrace::registers(id).is_ok_and(|it| it.orig_rax == libc::SYS_exit as u64);
                if is_first && is_alone && self.threads.len() > 1 {
                    self.events.push_back(HostEvent::ThreadExited(id));
                }
                ptrace::resume(id, false, None)
            }
            // The trap comes at once. Stopping short of it would show a PC inside an instruction.
            Status::Event(libc::PTRACE_EVENT_STOP) if ptrace::has_pending_trap(id) => {
                self.let_run(id, None)
            }
            Status::Syscall if self.traces_syscalls => {
                let (number, is_return) =
                    (self.registers(id)?.orig_rax as u32, ptrace::is_leaving_syscall(id)?);
                self.report(id, HostStop::Syscall { number, is_return })
            }
            Status::Event(_) | Status::Syscall => self.carry_on(id),
        }
    }

    fn absorb_trap(&mut self, id: Tid) -> Result<()> {
        let code = ptrace::signal_code(id)?;
        if code == libc::SI_KERNEL {
            return self.absorb_int3(id);
        }
        if code <= libc::SI_USER {
            return self.report(id, HostStop::Signal(Signal::TRAP));
        }
        let hits = self.debug_registers.take_hits(id)?;
        if !hits.is_empty() {
            self.report(id, HostStop::Watch(hits))
        } else if self.thread(id)?.stepping {
            self.report(id, HostStop::Step)
        } else {
            // Our own step over a breakpoint, or a watchpoint that has just been removed.
            self.carry_on(id)
        }
    }

    fn absorb_int3(&mut self, id: Tid) -> Result<()> {
        let mut registers = *self.registers(id)?;
        let pc = registers.rip.wrapping_sub(1);
        if !self.memory.has_trap(pc) && !self.memory.had_trap(pc) {
            return self.report(id, HostStop::Signal(Signal::TRAP));
        }
        registers.rip = pc;
        ptrace::set_registers(id, &registers)?;

        let is_hook = self.linker.hook == Some(pc);
        let is_news = is_hook && self.linker.is_consistent(&self.memory);
        let is_breakpoint = self.breakpoints.contains(&pc);
        let thread = self.thread(id)?;
        thread.registers = Some(registers);
        let is_return = thread.returns_to.take_if(|place| *place == (pc, registers.rsp)).is_some();
        thread.must_pass_trap = is_hook || is_return;
        if is_news {
            self.report(id, HostStop::LibrariesChanged)
        } else if is_breakpoint && !is_return {
            self.report(id, HostStop::Breakpoint)
        } else {
            self.carry_on(id)
        }
    }

    fn absorb_clone(&mut self, parent: Tid) -> Result<()> {
        let id = ptrace::new_child(parent)?;
        self.threads.push(Thread::new(id, State::Stopping));
        self.events.push_back(HostEvent::ThreadCreated(id));
        unless_gone(self.absorb(id, ptrace::wait(id)))?;
        if !self.debug_registers.is_empty() {
            unless_gone(self.debug_registers.load_into(id))?;
        }
        self.carry_on(parent)
    }

    fn absorb_exec(&mut self) -> Result<()> {
        start::finish_exec(self.id)?;
        self.free_parent()?;
        self.events.retain(|event| matches!(event, HostEvent::ThreadExited(_)));
        self.threads = vec![Thread::new(self.id, State::Stopped)];
        self.adopt_new_image()?;
        self.report(self.id, HostStop::Exec)
    }

    fn bury(&mut self, id: Tid, end_of_process: HostEvent) -> Result<()> {
        if let Some(child) = self.thread(id)?.child {
            unless_gone(ptrace::detach(child.id, None))?;
        }
        if id == self.id {
            self.free_parent()?;
        }
        self.threads.retain(|thread| thread.id != id);
        self.events
            .retain(|event| !matches!(event, HostEvent::Stopped { thread, .. } if *thread == id));
        self.events.push_back(if id == self.id {
            end_of_process
        } else {
            HostEvent::ThreadExited(id)
        });
        Ok(())
    }

    pub(super) fn report(&mut self, id: Tid, reason: HostStop) -> Result<()> {
        self.thread(id)?.state = State::Stopped;
        self.events.push_back(HostEvent::Stopped { thread: id, reason });
        Ok(())
    }

    /// After a stop that nobody need hear of, the thread stays stopped only if that was asked.
    fn carry_on(&mut self, id: Tid) -> Result<()> {
        let thread = self.thread(id)?;
        if std::mem::replace(&mut thread.state, State::Stopped) == State::Running {
            // Passing a trap halts the other threads, which cannot be done from in here.
            let step = thread.stepping;
            self.to_resume.push((id, machine::gpu::Resume { step, ..Default::default() }));
        }
        Ok(())
    }
}
