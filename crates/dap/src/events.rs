//! The engine's events, as the protocol's.

use commands::{Announcer, Listener, Session};
use engine::{BreakpointKind, Cause, End, Event, Stop, ThreadId};
use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::breakpoints;

impl Listener for Adapter {
    fn event(&self, session: &mut Session, event: &Event) {
        if has_more_to_say(event) {
            Announcer.event(session, event);
        }
        let send = |name, body| self.sender.event(name, body);
        match event {
            Event::Started { pid } => {
                let name = session.engine.program_path().map(|path| path.display().to_string());
                send(
                    "process",
                    json!({ "name": name.unwrap_or_default(), "systemProcessId": pid }),
                );
            }
            // Waves come and go by the thousand, and the client asks for them at every stop.
            Event::ThreadCreated(thread) | Event::ThreadExited(thread)
                if thread.wave().is_none() =>
            {
                let reason =
                    if matches!(event, Event::ThreadCreated(_)) { "started" } else { "exited" };
                send("thread", json!({ "reason": reason, "threadId": thread.id.0 }));
            }
            Event::Running(thread) => {
                self.frames.take();
                self.containers.take();
                let selected = session.engine.selection().map_or(ThreadId(1), |focus| focus.thread);
                send(
                    "continued",
                    json!({ "threadId": thread.unwrap_or(selected).0, "allThreadsContinued": thread.is_none() }),
                );
            }
            Event::Stopped(stop) => send("stopped", stopped(stop)),
            Event::Ended { end, .. } => {
                match *end {
                    End::Exited(code) => send("exited", json!({ "exitCode": code })),
                    End::Signalled(signal) => send("exited", json!({ "exitCode": 128 + signal.0 })),
                    End::Killed | End::Detached => {}
                }
                send("terminated", Value::Null);
            }
            Event::BreakpointModified(it) if self.breakpoints.borrow().contains(it.id) => {
                send(
                    "breakpoint",
                    json!({ "reason": "changed", "breakpoint": breakpoints::describe(self, session, it) }),
                );
            }
            _ => {}
        }
    }

    /// A stop is the one event that makes every client show another thread or lane.
    fn selection_changed(&self, session: &mut Session) {
        if let Some(focus) = session.engine.selection().filter(|focus| focus.level == 0) {
            let all_stopped = !session.engine.settings.non_stop;
            self.sender.event("stopped", json!({ "reason": "selection", "threadId": focus.thread.0, "allThreadsStopped": all_stopped }));
        }
    }
}

/// Whether the console's text tells more than the protocol's event can.
fn has_more_to_say(event: &Event) -> bool {
    match event {
        Event::Stopped(stop) => {
            !matches!(stop.cause, Cause::Step { .. } | Cause::Paused | Cause::LocationReached)
        }
        Event::Notice(_) | Event::Warning(_) | Event::SignalPassed { .. } | Event::Ended { .. } => {
            true
        }
        _ => false,
    }
}

fn stopped(stop: &Stop) -> Value {
    let (reason, text) = match &stop.cause {
        Cause::Hits(hits) => {
            let is_watch =
                hits.iter().any(|hit| matches!(hit.breakpoint.kind, BreakpointKind::Watch { .. }));
            let lanes =
                hits.iter().find_map(|hit| hit.lanes).map(|lanes| format!("Hit by lanes {lanes}"));
            (if is_watch { "data breakpoint" } else { "breakpoint" }, lanes)
        }
        Cause::Step { .. } | Cause::LocationReached | Cause::Finished(_) | Cause::CallReturned => {
            ("step", None)
        }
        Cause::Signal(machine::Signal::INT) | Cause::Paused | Cause::LibrariesChanged { .. } => {
            ("pause", None)
        }
        Cause::Signal(signal) => ("exception", Some(signal.description())),
        Cause::GpuFault(it) => ("exception", Some(it.fault.signal().description())),
        Cause::Finding(finding) => ("exception", Some(finding.kind.clone())),
        Cause::Attached => ("entry", None),
        Cause::NoHistory => ("pause", Some("No more history".into())),
        Cause::ThreadExited | Cause::NothingResumed => {
            ("pause", Some("The thread cannot go on".into()))
        }
    };
    let hit: Vec<i32> = stop.hits().iter().map(|hit| hit.breakpoint.id.0).collect();
    json!({
        "reason": reason,
        "description": text,
        "text": text,
        "threadId": stop.thread.id.0,
        "allThreadsStopped": stop.all_stopped,
        "hitBreakpointIds": hit,
    })
}
