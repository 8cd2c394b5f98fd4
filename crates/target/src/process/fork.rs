//! What becomes of a forked child: it is let go, or it takes its parent's place.

use std::mem::replace;

use super::control::unless_gone;
use super::memory::Memory;
use super::{Process, State, Thread, ptrace};
use crate::{Error, Result, Tid};

/// A new process, held before its first instruction.
#[derive(Clone, Copy)]
pub struct Child {
    pub id: Tid,
    /// As after `vfork`, until it execs or exits.
    pub shares_memory: bool,
}

impl Process {
    /// Holds the child that the thread has just made. Its copy of the memory loses our breakpoints.
    pub(super) fn hold_child(&mut self, parent: Tid, shares_memory: bool) -> Result<Tid> {
        let id = ptrace::new_child(parent)?;
        ptrace::wait(id);
        if !shares_memory && let Ok(copy) = Memory::open(id) {
            self.memory.lift_traps_in(&copy);
        }
        self.thread(parent)?.child = Some(Child { id, shares_memory });
        Ok(id)
    }

    /// Lets the thread's child go, if it has one, without our breakpoints.
    pub(super) fn free_child(&mut self, parent: Tid) -> Result<()> {
        let Some(child) = self.thread(parent)?.child.take() else { return Ok(()) };
        if !child.shares_memory {
            return unless_gone(ptrace::detach(child.id, None));
        }
        // The breakpoints are out until the child execs, so no other thread may run till then.
        self.while_halted(|process| {
            process.memory.lift_traps_in(&process.memory);
            unless_gone(ptrace::detach(child.id, None))?;
            process.thread(parent)?.set_running(false);
            process.thread(parent)?.state = State::Stopping;
            ptrace::resume(parent, false, None)?;
            process.halt(&[])?;
            _ = process.memory.replant_traps(); // Fails only if the process has died.
            Ok(())
        })
    }

    pub(super) fn become_child(&mut self, parent: Tid) -> Result<Tid> {
        let child = self.thread(parent)?.child.ok_or(Error::ThreadGone)?;
        let mut heir = Self::new(child.id, self.was_started_by_us)?;
        self.thread(parent)?.child = None;
        heir.threads.push(Thread::new(child.id, State::Stopped));
        heir.memory.inherit_traps(&self.memory);
        heir.memory.replant_traps()?;
        heir.breakpoints.clone_from(&self.breakpoints);
        heir.traces_syscalls = self.traces_syscalls;
        heir.terminal = self.terminal.take();
        heir.set_debug_registers(self.debug_registers.clone())?;

        let mut parent = replace(self, heir);
        if child.shares_memory {
            parent.halt(&parent.thread_ids())?;
            self.waiting_parent = Some(Box::new(parent));
        } else {
            parent.let_go(Vec::new())?;
        }
        Ok(child.id)
    }

    /// Once the memory is no longer shared, the parent can be rid of the breakpoints and go.
    pub(super) fn free_parent(&mut self) -> Result<()> {
        let Some(mut parent) = self.waiting_parent.take() else { return Ok(()) };
        parent.memory.inherit_traps(&self.memory);
        parent.let_go(Vec::new())
    }
}
