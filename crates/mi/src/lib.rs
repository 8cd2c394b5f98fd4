//! GDB's machine interface, versions 2 to 4, with ROCgdb's records for the GPU.
//!
//! `interface` holds one client's conversation over a `channel`: it parses each `request`, runs it
//! from `operations`, and answers with a `record`. `notify` sends the records that nobody asked for,
//! and `describe` makes the tuples that both share. `objects` are the variable objects, and `console`
//! has the commands that reach MI from the prompt.

mod channel;
mod console;
mod describe;
mod interface;
mod notify;
mod objects;
mod operations;
mod record;
mod request;

use std::fs::File;
use std::os::fd::AsFd;

use std::rc::Rc;

use commands::Session;

use crate::channel::Channel;
pub use crate::console::register;
use crate::interface::Interface;
use crate::notify::Notifier;
pub use crate::operations::scripted;

/// The version that an interpreter's name stands for.
pub fn version_of(interpreter: &str) -> Option<u8> {
    match interpreter {
        "mi2" => Some(2),
        "mi3" => Some(3),
        "mi4" | "mi" => Some(4),
        _ => None,
    }
}

/// The machine interface on standard input and output, in place of the prompt.
pub struct Frontend(Rc<Interface>);

impl Frontend {
    /// From here on, all text goes out as records.
    pub fn install(session: &mut Session, version: u8) -> std::io::Result<Self> {
        let input = std::io::stdin().as_fd().try_clone_to_owned()?;
        let output = std::io::stdout().as_fd().try_clone_to_owned()?;
        Ok(Self::over(session, version, input.into(), output.into()))
    }

    /// The same on any two files.
    pub fn over(session: &mut Session, version: u8, input: File, output: File) -> Self {
        let mi = Rc::new(Interface::new(version, Channel::new(input, output)));
        session.shell.replace_sink(mi.channel.clone());
        session.shell.replace_input(mi.channel.clone());
        session.shell.replace_listeners(Vec::new());
        connect(session, Notifier { mi: mi.clone(), has_console: true });
        Self(mi)
    }

    /// Serves the client until it quits or hangs up.
    pub fn serve(&self, session: &mut Session) {
        session.shell.add_peer(self.0.clone());
        self.0.channel.prompt();
        while self.0.channel.descriptor().is_some() && session.shell.exit_status().is_none() {
            let turn = session.pump(None).and_then(|wake| match wake {
                engine::Wake::Interrupt if session.engine.is_live() => {
                    Ok(session.engine.interrupt(true)?)
                }
                _ => session.run_breakpoint_commands(),
            });
            if let Err(error) = turn {
                session.report(error);
            }
            session.flush();
        }
    }
}

fn connect(session: &mut Session, notifier: Notifier) {
    notifier
        .mi
        .channel
        .send(format_args!("=thread-group-added{}", record::field("id", describe::GROUP)));
    session.shell.add_listener(Rc::new(notifier));
}
