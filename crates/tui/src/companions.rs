//! What the event loop watches for the interface: the program's output, and the window's size.

use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::rc::Rc;

use commands::{Peer, Result, Session};
use target::Pty;

/// They stay, since the program may outlast the interface.
#[derive(Default)]
pub struct Companions {
    are_attached: bool,
}

impl Companions {
    pub fn attach(session: &mut Session) -> Result {
        let companions = session.shell.state::<Self>();
        if companions.borrow().are_attached {
            return Ok(());
        }
        let output = Rc::new(ProgramOutput(Pty::open()?));
        session.engine.settings.launch.output = Some(output.0.path.clone());
        session.shell.add_peer(output);
        let (receiver, sender) = UnixStream::pair()?;
        signal_hook::low_level::pipe::register(libc::SIGWINCH, sender)?;
        session.shell.add_peer(Rc::new(Resized(receiver)));
        companions.borrow_mut().are_attached = true;
        Ok(())
    }
}

struct ProgramOutput(Pty);

impl Peer for ProgramOutput {
    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        Some(self.0.our_side.as_fd())
    }

    fn serve(&self, session: &mut Session) {
        let mut bytes = Vec::new();
        _ = (&self.0.our_side).take(1 << 16).read_to_end(&mut bytes);
        session.write(&String::from_utf8_lossy(&bytes));
    }
}

/// Only wakes the loop, which then redraws.
struct Resized(UnixStream);

impl Peer for Resized {
    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        Some(self.0.as_fd())
    }

    fn serve(&self, _: &mut Session) {
        _ = (&self.0).read(&mut [0; 64]);
    }
}
