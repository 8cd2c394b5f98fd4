//! The checkers, under the debugger.

use std::io::Write;
use std::time::{Duration, Instant};

use check::{Finding, Kinds, Options};
use device::Event;

use super::Simulated;

/// How often to look for a deadlock.
const TICK: Duration = Duration::from_millis(250);

/// What the runtime does wrong has no wave to stop.
fn announce(_pid: u32, finding: &Finding) {
    _ = write!(std::io::stderr(), "{finding}");
}

pub(super) struct Checking {
    options: Options,
    next_tick: Instant,
}

impl Simulated {
    pub(super) fn set_checking(&mut self, wanted: bool) {
        if wanted == self.checking.is_some() {
            return;
        }
        let (seed, suppressions) = (self.seed, Default::default());
        let options =
            Options { kinds: Kinds::ALL, suppressions, seed, stops_waves: true, announce };
        self.checking = wanted.then(|| Checking { options, next_tick: Instant::now() });
        match self.device.client(self.pid) {
            Some(client) if !wanted => _ = check::detach(client),
            _ => self.tell_checkers(&Event::Connected),
        }
    }

    pub(super) fn tell_checkers(&mut self, event: &Event) {
        match (&self.checking, self.device.client(self.pid), event) {
            (Some(checking), Some(client), Event::Connected) => {
                check::attach(client, &checking.options)
            }
            (Some(_), Some(client), _) => check::follow(client, event),
            _ => {}
        }
    }

    pub(super) fn look_for_hang(&mut self) -> Option<Event> {
        let checking = self.checking.as_mut().filter(|it| Instant::now() >= it.next_tick)?;
        checking.next_tick = Instant::now() + TICK;
        let client = self.device.client(self.pid)?;
        client.is_deadlocked().then(|| check::note_hang(client))?
    }
}
