//! Chooses which process is debugged after a fork.

use crate::inferior::Native;
use crate::{Engine, Event, Result, ThreadId};

#[derive(Clone, Copy)]
pub struct Fork {
    pub child: i32,
    pub vfork: bool,
}

impl Engine {
    /// The choice is made when the thread goes on, so that it can be changed at a catchpoint.
    pub(super) fn settle_fork(&mut self, thread: ThreadId) -> Result<()> {
        let Some(Fork { child, vfork }) = self.threads.get_mut(thread)?.fork.take() else {
            return Ok(());
        };
        let follows = self.settings.follow_children && self.control.calling.is_empty();
        let left = self.pid().filter(|_| follows);
        self.events.push_back(Event::Forked { child, vfork, left });
        if follows { self.follow_child(thread) } else { Ok(()) }
    }

    /// The thread keeps its number and its plan, so a step over the fork ends in the child.
    fn follow_child(&mut self, thread: ThreadId) -> Result<()> {
        let Native::Host(parent) = self.threads.get(thread)?.native() else { return Ok(()) };
        let child = self.inferior.host()?.follow_child(parent)?;
        self.remove_threads_but(thread)?;
        self.threads.move_to_child(thread, child)?;
        self.select(self.focus_of(thread)?)?;
        self.inferior.has_left_parent = true;
        self.control.told = None;
        let shares_gpu =
            self.inferior.simulator().is_some_and(|it| it.follow_child(child.0).is_ok());
        if !shares_gpu && let Some(gpu) = self.inferior.gpu.take() {
            gpu.detach()?;
        }
        self.unload_code_objects();
        Ok(())
    }
}
