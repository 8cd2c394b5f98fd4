//! Lets Ctrl-C stop a program whose threads all block SIGINT.
//!
//! The kernel tells a tracer nothing of a blocked signal. So we look for one that has come from the
//! terminal, and unblock it in one thread until that thread's next stop, which it then causes.
//! If the program has already taken it, only the witness knows.

use std::time::{Duration, Instant};

use machine::Signal;

use super::{Process, State, Terminal, ptrace};
use crate::{HostEvent, Result, Tid};

/// How often to call `Host::next_event` while the program has the terminal.
pub const INTERRUPT_CHECK: Duration = Duration::from_millis(250);

const BIT: u64 = 1 << (Signal::INT.0 - 1);

impl Process {
    pub(super) fn look_for_interrupt(&mut self) -> Result<()> {
        let is_due = Instant::now() >= self.next_interrupt_check;
        if !is_due || !self.terminal.as_ref().is_some_and(Terminal::is_lent) {
            return Ok(());
        }
        self.next_interrupt_check = Instant::now() + INTERRUPT_CHECK;
        // One that the user has passed on is the program's, to keep waiting if it likes.
        let is_waiting = is_interrupt_waiting(self.id);
        self.has_passed_interrupt &= is_waiting;
        if is_waiting && !self.has_passed_interrupt {
            self.unblock_interrupt()?;
        }
        self.collect()?;
        if self.terminal.as_mut().is_some_and(Terminal::has_sent_interrupt) {
            self.forget_interrupt();
            self.events.push_back(HostEvent::Interrupted);
        }
        Ok(())
    }

    /// Once the engine is to hear of it.
    pub(super) fn forget_interrupt(&mut self) {
        if let Some(terminal) = &mut self.terminal {
            terminal.forget_interrupt();
        }
    }

    fn unblock_interrupt(&mut self) -> Result<()> {
        let running = self.threads.iter().find(|thread| thread.state == State::Running);
        let Some(id) = running.map(|thread| thread.id) else { return Ok(()) };
        let halted = self.halt(&[id])?;
        if self.is_free_to_go(id) && ptrace::has_pending_interrupt(id) {
            let mask = ptrace::signal_mask(id)?;
            self.thread(id)?.own_mask = Some(mask);
            ptrace::set_signal_mask(id, mask & !BIT)?;
        }
        self.release(&halted)
    }

    /// At each of the thread's stops.
    pub(super) fn restore_mask(&mut self, id: Tid) -> Result<()> {
        let mask = self.thread(id)?.own_mask.take();
        mask.map_or(Ok(()), |mask| super::unless_gone(ptrace::set_signal_mask(id, mask)))
    }
}

/// Unlike ptrace, this can be asked while the process runs.
fn is_interrupt_waiting(process: Tid) -> bool {
    let pending = crate::status_field(process.0 as u32, "ShdPnd");
    pending.and_then(|set| u64::from_str_radix(&set, 16).ok()).is_some_and(|set| set & BIT != 0)
}
