//! Passes the engine's events on to `gdb.events`.

use std::path::PathBuf;

use commands::{Listener, Session};
use engine::{Cause, End, Event, Stop};
use serde_json::{Value as Json, json};

use crate::api::{Call, describe_breakpoint};
use crate::autoload;
use crate::bridge::Python;

pub struct Events;

/// Python is told only if a script listens; `details` is not even worked out otherwise.
fn emit(session: &mut Session, name: &str, details: impl FnOnce(&mut Call) -> Json) {
    let python = Python::of(session);
    if python.interests().events.iter().any(|event| event == name) {
        let details = details(&mut Call::new(session, &python, Json::Null));
        // A listener's commands must not wait for the end of a run that is under way.
        let is_under_way = u32::from(session.engine.is_busy() && name != "stop");
        python.hooks.update(|depth| depth + is_under_way);
        let result = python.call(session, "emit", json!([name, details]));
        python.hooks.update(|depth| depth - is_under_way);
        if let Err(error) = result {
            session.report(error);
        }
    }
}

fn describe_stop(call: &mut Call, stop: &Stop) -> Json {
    let signal = match &stop.cause {
        Cause::Signal(signal) => Some(*signal),
        Cause::GpuFault(fault) => Some(fault.fault.signal()),
        _ => None,
    };
    json!({
        "thread": (!stop.all_stopped).then(|| call.give_thread(&stop.thread)),
        "signal": signal.map(|signal| signal.to_string()),
        "breakpoints": stop.hits().iter().map(|hit| describe_breakpoint(&hit.breakpoint)).collect::<Vec<_>>(),
        "lanes": stop.hits().iter().find_map(|hit| hit.lanes).map(|lanes| lanes.iter().collect::<Vec<_>>()),
    })
}

/// The program that scripts last heard of.
#[derive(Default)]
struct Announced(Option<PathBuf>);

fn announce_new_program(session: &mut Session) {
    let program = session.engine.program_path().map(PathBuf::from);
    let Announced(previous) = session.shell.state().replace(Announced(program.clone()));
    if previous != program {
        if previous.is_some() {
            emit(session, "clear_objfiles", |_| Json::Null);
        }
        let name = session.engine.program().modules().first().map(|it| it.name().to_owned());
        name.inspect(|name| emit(session, "new_objfile", |_| json!(name)));
    }
}

impl Listener for Events {
    fn event(&self, session: &mut Session, event: &Event) {
        match event {
            Event::Started { .. } => {
                Python::of(session).runs.update(|runs| runs + 1);
                autoload::scan(session);
            }
            Event::LibraryLoaded(library) => {
                autoload::scan(session);
                emit(session, "new_objfile", |_| json!(library.name));
            }
            Event::LibraryUnloaded(library) => {
                emit(session, "free_objfile", |_| json!(library.name))
            }
            Event::ThreadCreated(thread) => {
                emit(session, "new_thread", |call| call.give_thread(thread))
            }
            Event::ThreadExited(thread) => {
                emit(session, "thread_exited", |call| call.give_thread(thread))
            }
            Event::Running(_) => emit(session, "cont", |_| Json::Null),
            Event::Stopped(stop) => emit(session, "stop", |call| describe_stop(call, stop)),
            Event::Ended { end, .. } => emit(session, "exited", |_| match end {
                End::Exited(status) => json!(status),
                _ => Json::Null,
            }),
            Event::BreakpointCreated(one) => {
                emit(session, "breakpoint_created", |_| describe_breakpoint(one))
            }
            Event::BreakpointModified(one) => {
                emit(session, "breakpoint_modified", |_| describe_breakpoint(one))
            }
            Event::BreakpointDeleted(one) => {
                emit(session, "breakpoint_deleted", |_| describe_breakpoint(one))
            }
            Event::MemoryChanged { address, bytes, .. } => {
                emit(session, "memory_changed", |_| json!([address.offset, bytes]))
            }
            Event::Call { thread, function, is_over } => emit(
                session,
                "inferior_call",
                |call| json!({ "thread": call.give_thread(thread), "function": function, "is_over": is_over }),
            ),
            Event::RegisterChanged { register, .. } => {
                emit(session, "register_changed", |_| json!(register.to_string()))
            }
            _ => {}
        }
    }

    fn before_prompt(&self, session: &mut Session) {
        announce_new_program(session);
        autoload::scan(session);
        emit(session, "before_prompt", |_| Json::Null);
    }

    fn exiting(&self, session: &mut Session, status: i32) {
        emit(session, "gdb_exiting", |_| json!(status));
        let python = Python::of(session);
        if python.is_running() {
            let _ = python.call(session, "farewell", json!([]));
            python.stop();
        }
    }
}
