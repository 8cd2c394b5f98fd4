//! Driving the engine, and passing on what happens.

use std::os::fd::BorrowedFd;
use std::rc::Rc;

use engine::{Event, Wake};

use crate::{Result, Session, SettingValue, Shell, data, execution};

/// Hears what happens.
pub trait Listener {
    fn event(&self, session: &mut Session, event: &Event);

    fn setting_changed(&self, _session: &mut Session, _name: &str, _value: &SettingValue) {}

    /// The user has selected another thread, lane or frame.
    fn selection_changed(&self, _session: &mut Session) {}

    /// The prompt is about to ask for a command.
    fn before_prompt(&self, _session: &mut Session) {}

    /// The debugger is about to end with this status.
    fn exiting(&self, _session: &mut Session, _status: i32) {}
}

/// The listener that prints events as the command line shows them. A new shell has it.
pub struct Announcer;

impl Announcer {
    /// For a stop that an editor shows by itself. Only the user's displays are printed.
    pub fn quiet_stop(session: &mut Session, event: &Event) {
        session.capture(|session| execution::announce(session, event));
        data::show_displays(session);
    }
}

impl Listener for Announcer {
    fn event(&self, session: &mut Session, event: &Event) {
        execution::announce(session, event);
        if matches!(event, Event::Stopped(_)) {
            data::show_displays(session);
        }
    }
}

/// A further front end, which is served whenever the session waits.
pub trait Peer {
    /// `None` once it has closed.
    fn descriptor(&self) -> Option<BorrowedFd<'_>>;

    /// Its descriptor is readable.
    fn serve(&self, session: &mut Session);
}

impl Shell {
    /// Listeners hear each event in the order in which they were added.
    pub fn add_listener(&self, listener: Rc<dyn Listener>) {
        self.listeners.borrow_mut().push(listener);
    }

    pub fn replace_listeners(&self, listeners: Vec<Rc<dyn Listener>>) {
        self.listeners.replace(listeners);
    }

    fn listeners(&self) -> Vec<Rc<dyn Listener>> {
        self.listeners.borrow().clone()
    }

    pub fn add_peer(&self, peer: Rc<dyn Peer>) {
        self.peers.borrow_mut().push(peer);
    }
}

impl Session<'_> {
    /// Hands the engine's events to every listener. The commands of breakpoints that were hit
    /// wait for `run_breakpoint_commands`.
    pub fn deliver_events(&mut self) {
        while let Some(event) = self.engine.next_event() {
            if crate::breakpoints::prepare_for(self, &event) {
                self.tell_listeners(&|listener, session| listener.event(session, &event));
            }
        }
    }

    pub fn announce_selection(&mut self) {
        self.tell_listeners(&|listener, session| listener.selection_changed(session));
    }

    pub fn tell_listeners(&mut self, tell: &dyn Fn(&dyn Listener, &mut Session)) {
        for listener in self.shell.listeners() {
            tell(&*listener, self);
        }
    }

    /// One turn of the event loop: waits, delivers events, and serves a peer that has input.
    /// `Wake::Input` means that `input` is readable.
    pub fn pump(&mut self, input: Option<BorrowedFd>) -> Result<Wake> {
        self.flush();
        let peers = self.shell.peers.borrow().clone();
        let open = peers.iter().filter_map(|peer| Some((peer, peer.descriptor()?)));
        let (peers, mut descriptors): (Vec<_>, Vec<_>) = open.unzip();
        descriptors.extend(input);
        let wake = self.engine.pump(&descriptors);
        self.deliver_events();
        Ok(match wake? {
            Wake::Input(index) if index < peers.len() => {
                peers[index].serve(self);
                Wake::Events
            }
            Wake::Input(_) => Wake::Input(0),
            wake => wake,
        })
    }

    /// Delivers events until no request in the foreground is unfinished. Every command ends with
    /// this, so one that resumes the program need only make its request.
    pub fn wait(&mut self) -> Result {
        self.deliver_events();
        while self.engine.is_busy() && self.shell.exit_status().is_none() {
            self.pump(None)?;
        }
        Ok(())
    }
}
