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
    /// Lets the thread's child go, if it has one, without our breakpoints.
    pub(super) fn free_child(&mut self, parent: Tid) -> Result<()> {
        let Some(child) = self.thread(parent)?.child.take() else { return Ok(()) };
        if !child.shares_memory {
            return self.detach_child(child);
        }
        // The breakpoints are out until the child execs, so no other thread may run till then.
        self.while_halted(|process| {
            process.detach_child(child)?;
            process.thread(parent)?.set_running(false);
            process.thread(parent)?.state = State::Stopping;
            ptrace::resume(parent, false, None)?;
            process.halt(&[])?;
            _ = process.memory.replant_traps(); // Fails only if the process has died.
            Ok(())
        })
    }

    pub(super) fn detach_child(&self, child: Child) -> Result<()> {
        if let Ok(memory) = Memory::open(child.id) {
            self.memory.lift_traps_in(&memory);
        }
        unless_gone(ptrace::detach(child.id, None))
    }

    pub(super) fn become_child(&mut self, parent: Tid) -> Result<Tid> {
        let child = self.thread(parent)?.child.ok_or(Error::ThreadGone)?;
        let mut heir = Self::new(child.id, self.was_started_by_us)?;
        self.thread(parent)?.child = None;
        heir.threads.push(Thread::new(child.id, State::Stopped));
        heir.memory.inherit_traps(&self.memory);
        heir.breakpoints.clone_from(&self.breakpoints);
        heir.terminal = self.terminal.take();
        heir.set_debug_registers(self.debug_registers.clone())?;

        let mut parent = replace(self, heir);
        if child.shares_memory {
            parent.halt(&parent.thread_ids())?;
            self.waiting_parent = Some(Box::new(parent));
        } else {
            parent.let_go()?;
        }
        Ok(child.id)
    }

    /// Once the memory is no longer shared, the parent can be rid of the breakpoints and go.
    pub(super) fn free_parent(&mut self) -> Result<()> {
        let Some(mut parent) = self.waiting_parent.take() else { return Ok(()) };
        parent.memory.inherit_traps(&self.memory);
        parent.let_go()
    }
}
