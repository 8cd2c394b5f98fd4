//! The Debug Adapter Protocol.
//!
//! `adapter` takes each request from the `connection` to its handler in `execution`, `breakpoints`,
//! `stack`, `values` or `memory`, and `events` tells the client what the program does.
//! `log_points` turns their messages into dprintfs.

mod adapter;
mod breakpoints;
mod connection;
mod events;
mod execution;
mod log_points;
mod memory;
mod stack;
mod values;

use std::fs::File;
use std::rc::Rc;

use commands::Session;

use crate::adapter::Adapter;
use crate::connection::{Receiver, Sender};

/// The adapter on standard input and output, in place of the prompt.
pub struct Frontend(Rc<Adapter>);

impl Frontend {
    /// From here on, all text goes out as events.
    pub fn install(session: &mut Session) -> std::io::Result<Self> {
        Ok(Self::connect(session, connection::open()?))
    }

    /// The same on any two files, leaving the program's streams alone.
    pub fn over(session: &mut Session, input: File, output: File) -> Self {
        Self::connect(session, connection::over(input, output, Vec::new()))
    }

    fn connect(session: &mut Session, (receiver, sender): (Receiver, Sender)) -> Self {
        log_points::install(session.engine);
        session.shell.replace_sink(Rc::new(sender.clone()));
        let adapter = Rc::new(Adapter::new(receiver, sender));
        session.shell.replace_listeners(vec![adapter.clone()]);
        Self(adapter)
    }

    /// Serves the client until it disconnects.
    pub fn serve(&self, session: &mut Session) {
        session.shell.add_peer(self.0.clone());
        while session.shell.exit_status().is_none() {
            if let Err(error) = session.pump(None).and_then(|_| session.run_breakpoint_commands()) {
                session.report(error);
            }
        }
    }
}
