//! Shares our terminal with the program: whoever is in the foreground gets its input and Ctrl-C.

use std::io::stdin;

use rustix::process::{Pid, getpgrp};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

use super::witness::Witness;

pub struct Terminal {
    program: Pid,
    lent: bool,
    /// The modes of whoever does not have the terminal now.
    other_modes: Option<Termios>,
    witness: Option<Witness>,
}

impl Terminal {
    pub fn new(program: Pid) -> Self {
        Self { program, lent: false, other_modes: None, witness: None }
    }

    pub fn is_lent(&self) -> bool {
        self.lent
    }

    /// Whether Ctrl-C was pressed a moment ago, and not forgotten since.
    pub fn has_sent_interrupt(&mut self) -> bool {
        self.witness().is_some_and(Witness::has_heard_interrupt)
    }

    pub fn forget_interrupt(&mut self) {
        self.witness = None;
    }

    fn witness(&mut self) -> Option<&mut Witness> {
        self.witness = self.witness.take().or_else(|| Witness::join(self.program));
        self.witness.as_mut()
    }

    pub fn lend(&mut self, lent: bool) {
        let is_ours_to_lend = || tcgetpgrp(stdin()) == Ok(getpgrp());
        if lent == self.lent || lent && !is_ours_to_lend() {
            return;
        }
        self.lent = lent;
        if lent {
            // The prompt has been back since any Ctrl-C that it died of.
            self.witness.take_if(Witness::is_dead);
            self.witness();
        }
        // A terminal that has hung up, or a program that has ended, leaves nothing to set.
        without_stopping(|| {
            _ = tcsetpgrp(stdin(), if lent { self.program } else { getpgrp() });
            if let Some(modes) = std::mem::replace(&mut self.other_modes, tcgetattr(stdin()).ok()) {
                _ = tcsetattr(stdin(), OptionalActions::Now, &modes);
            }
        });
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.lend(false);
    }
}

/// A background process that changes the terminal is stopped, unless it ignores SIGTTOU.
fn without_stopping(change: impl FnOnce()) {
    // SAFETY: no handler is installed; the previous disposition is put back as it was.
    unsafe {
        let previous = libc::signal(libc::SIGTTOU, libc::SIG_IGN);
        change();
        libc::signal(libc::SIGTTOU, previous);
    }
}
