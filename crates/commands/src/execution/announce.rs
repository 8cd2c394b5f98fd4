//! The command line's text for each of the engine's events.

use engine::{End, Event, Thread, ThreadKind};

use super::{inferior, stop};
use crate::{Session, outln};

pub fn announce(session: &mut Session, event: &Event) {
    let tells_of_process = session.shell.boolean("print inferior-events");
    match event {
        Event::Stopped(stopped) => {
            // After Ctrl-C, the command at work says "Quit".
            if let Err(error) = stop::print(session, stopped)
                && !engine::is_interrupted()
            {
                session.report(error);
            }
        }
        Event::ThreadCreated(thread) if is_news(session, thread) => {
            outln!(session, "[New {}]", thread.target_id());
        }
        Event::ThreadExited(thread) if is_news(session, thread) && session.engine.is_live() => {
            outln!(session, "[{} exited]", thread.target_id());
        }
        Event::SignalPassed { thread, signal } => stop::print_signal(session, thread, *signal),
        Event::Ended { pid, end } => print_end(session, *pid, *end),
        Event::Forked { child, vfork, left } if tells_of_process => {
            let kind = if *vfork { "vfork" } else { "fork" };
            match left {
                None => outln!(session, "[Detaching after {kind} from child process {child}]"),
                Some(parent) => outln!(
                    session,
                    "[Attaching after process {parent} {kind} to child process {child}]\n\
                     [Detaching after {kind} from parent process {parent}]"
                ),
            }
        }
        Event::Execed { pid, program } => {
            outln!(session, "process {pid} is executing new program: {}", program.display());
        }
        Event::Notice(text) => outln!(session, "{text}"),
        Event::Warning(text) => session.warn(text),
        _ => {}
    }
}

/// Waves are too many to mention, and the first thread goes without saying.
fn is_news(session: &Session, thread: &Thread) -> bool {
    matches!(thread.kind, ThreadKind::Host { pid, tid, .. } if pid != tid.0)
        && session.shell.boolean("print thread-events")
}

fn print_end(session: &Session, pid: Option<i32>, end: End) {
    let inferior = inferior(pid);
    match end {
        End::Exited(0) => outln!(session, "[{inferior} exited normally]"),
        End::Exited(status) => outln!(session, "[{inferior} exited with code 0{status:o}]"),
        End::Signalled(signal) => {
            outln!(session, "\nProgram terminated with signal {signal}, {}.", signal.description());
            outln!(session, "The program no longer exists.");
        }
        End::Detached if session.shell.boolean("print inferior-events") => {
            outln!(session, "[{inferior} detached]");
        }
        End::Detached | End::Killed => {}
    }
}
