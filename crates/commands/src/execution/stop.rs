//! The text of a stop.

use engine::{
    BreakpointKind, Catch, Cause, ExceptionEvent, GpuFault, Hit, HitDetail, Library, Returned,
    Stop, Thread,
};
use machine::gpu::{Access, Fault};
use machine::{LaneMask, Signal};
use values::Value;

use crate::stack::{self, Show};
use crate::{Result, Session, Style, out, outln, threads};

pub(super) fn print(session: &mut Session, stop: &Stop) -> Result {
    let thread = &stop.thread;
    match &stop.cause {
        Cause::ThreadExited => {
            outln!(session, "[{} exited]\nCommand aborted, thread exited.", thread.target_id());
            return Ok(());
        }
        Cause::NothingResumed => {
            outln!(session, "No unwaited-for children left.");
            if thread.state == engine::ThreadState::Exited {
                return Ok(());
            }
            outln!(session, "The waves that were resumed wait for something that is not running.");
        }
        Cause::Signal(signal) => print_signal(session, thread, *signal),
        Cause::GpuFault(fault) => {
            print_signal(session, thread, fault.fault.signal());
            outln!(session, "{}", describe_fault(fault));
            crate::gpu::warn_if_imprecise(session, &fault.fault);
        }
        Cause::Paused => outln!(session, "\n{} stopped.", subject(session, thread)),
        Cause::NoHistory => outln!(session, "\nNo more reverse-execution history."),
        Cause::Finding(finding) => {
            out!(session, "\n{}", finding.report);
            if finding.other.is_some() {
                outln!(session, "Use \"goto-race\" to go back to the other access.");
            }
        }
        _ => {}
    }
    if stop.switched {
        threads::announce_switch(session, thread);
    }
    // Arguments and watched values are read as the lane that stopped sees them.
    session.with_focus(stop.focus(), |session| print_place(session, stop))
}

fn print_place(session: &mut Session, stop: &Stop) -> Result {
    let frame = session.engine.selected_frame()?;
    match &stop.cause {
        Cause::Step { new_frame: false } => {
            return stack::print_frame(session, &frame, Show::SourceLine);
        }
        Cause::CallReturned => return Ok(()),
        Cause::LibrariesChanged { loaded, unloaded } => {
            let is_gpu = loaded.iter().chain(unloaded).any(|library| library.on_gpu);
            let kind = if is_gpu { "GPU code object" } else { "shared library" };
            let aside = if loaded.is_empty() && unloaded.is_empty() {
                " (no libraries added or removed)"
            } else {
                ""
            };
            outln!(
                session,
                "Stopped due to {kind} event{aside}{}",
                if aside.is_empty() { ":" } else { "" }
            );
            print_libraries(session, "unloaded", unloaded);
            print_libraries(session, "loaded", loaded);
            return Ok(());
        }
        Cause::Hits(hits) => {
            let spoken: Vec<_> = hits.iter().filter(|hit| !hit.breakpoint.options.silent).collect();
            if spoken.is_empty() {
                return Ok(());
            }
            // Every watchpoint has its say, but only the first breakpoint, which leads into the frame.
            let (watches, others): (Vec<&Hit>, Vec<&Hit>) =
                spoken.iter().partition(|hit| is_watch(hit));
            watches.iter().for_each(|hit| print_watch_hit(session, &stop.thread, hit));
            others.first().inspect(|hit| print_hit(session, &stop.thread, hit));
        }
        _ => {}
    }
    stack::print_frame(session, &frame, Show::LocationAndSource)?;
    if let Cause::Finished(Some(returned)) = &stop.cause {
        print_returned(session, returned)?;
    }
    let accessors = stop.hits().iter().filter(|hit| is_watch(hit)).find_map(|hit| hit.lanes);
    if accessors.is_some() && session.engine.is_on_hardware() {
        crate::gpu::warn_of_late_watch(session);
    } else if let Some(lanes) = accessors.filter(|lanes| !lanes.is_empty()) {
        outln!(session, "The access was made by {}.", lane_list(lanes));
    }
    Ok(())
}

/// `Thread 2 "name"`, or `Program` while there has been only one thread.
fn subject(session: &Session, thread: &Thread) -> String {
    match &thread.name {
        _ if !session.engine.is_threaded() => "Program".into(),
        Some(name) => format!("Thread {} \"{name}\"", thread.id),
        None => format!("Thread {}", thread.id),
    }
}

pub(super) fn print_signal(session: &Session, thread: &Thread, signal: Signal) {
    outln!(
        session,
        "\n{} received signal {signal}, {}.",
        subject(session, thread),
        signal.description()
    );
}

/// `lane 3` or `lanes [1-10 13]`.
fn lane_list(lanes: LaneMask) -> String {
    if lanes.count() == 1 { format!("lane {lanes}") } else { format!("lanes [{lanes}]") }
}

/// One sentence that says who did what.
pub fn describe_fault(GpuFault { fault, pc, active, whereabouts }: &GpuFault) -> String {
    let who = if active.is_empty() { "the wave".into() } else { lane_list(*active) };
    match fault {
        Fault::Memory { address, access, bytes, lanes } => {
            let kind = match access {
                Access::Read => "read",
                Access::Write => "write",
                Access::ReadWrite => "atomic access",
            };
            let by = if lanes.is_empty() { "the scalar unit".into() } else { lane_list(*lanes) };
            let first = if lanes.count() > 1 { "the first " } else { "" };
            let place = whereabouts.as_ref().map(|it| format!(", {it}")).unwrap_or_default();
            format!("Invalid {bytes}-byte {kind} by {by}, {first}at {address}{place}.")
        }
        Fault::Unlocated(_) => {
            format!(
                "Invalid memory access at or before {pc:#x}. The GPU tells no lane and no address."
            )
        }
        Fault::BadPc => format!("Jump by {who} to {pc:#x}, which holds no GPU code."),
        Fault::IllegalInstruction => {
            format!("The bytes that {who} met at {pc:#x} are no instruction of this GPU.")
        }
        Fault::Unsupported(text) => {
            format!("The simulator lacks the instruction that {who} met at {pc:#x}: {text}")
        }
        Fault::Arithmetic { lanes } => {
            format!("An enabled arithmetic exception arose in {} at {pc:#x}.", lane_list(*lanes))
        }
        Fault::Trap(2) => {
            format!("Abort by {who} at {pc:#x}: a failed assertion, abort or __builtin_trap.")
        }
        Fault::Trap(number) => format!("s_trap {number} by {who}, just before {pc:#x}."),
    }
}

fn is_watch(hit: &Hit) -> bool {
    matches!(hit.breakpoint.kind, BreakpointKind::Watch { .. })
}

fn begin_hit(session: &Session, thread: &Thread) {
    match session.engine.is_threaded() {
        true => out!(session, "\n{} hit ", subject(session, thread)),
        false => outln!(session),
    }
}

fn print_hit(session: &Session, thread: &Thread, hit: &Hit) {
    begin_hit(session, thread);
    let (id, is_temporary) = (hit.breakpoint.id, hit.breakpoint.is_temporary());
    let catchpoint = if is_temporary { "Temporary catchpoint" } else { "Catchpoint" };
    match (&hit.detail, &hit.breakpoint.kind) {
        (HitDetail::Code { location }, _) => {
            let kind = if is_temporary { "Temporary breakpoint" } else { "Breakpoint" };
            let location = location.map(|number| format!(".{number}")).unwrap_or_default();
            out!(session, "{kind} {id}{location}, ");
        }
        (HitDetail::Libraries(libraries), kind) => {
            outln!(session, "{catchpoint} {id}");
            let is_load = matches!(kind, BreakpointKind::Catch(Catch::Load(_)));
            print_libraries(session, if is_load { "loaded" } else { "unloaded" }, libraries);
        }
        (detail, kind) => out!(session, "{catchpoint} {id} ({}), ", caught(detail, kind)),
    }
    if let Some(lanes) = hit.lanes.filter(|lanes| !lanes.is_empty()) {
        out!(session, "with {}, ", lane_list(lanes));
    }
}

fn caught(detail: &HitDetail, kind: &BreakpointKind) -> String {
    match (detail, kind) {
        (HitDetail::Forked { child }, BreakpointKind::Catch(Catch::Vfork)) => {
            format!("vforked process {child}")
        }
        (HitDetail::Forked { child }, _) => format!("forked process {child}"),
        (HitDetail::Execed(program), _) => format!("exec'd {}", program.display()),
        (HitDetail::Signal(signal), _) => format!("signal {signal}"),
        (HitDetail::Syscall { number, is_return }, _) => {
            let end = if *is_return { "returned from" } else { "call to" };
            format!("{end} syscall {}", crate::breakpoints::syscall_name(*number))
        }
        (HitDetail::Dispatch { kernel }, _) => format!("dispatch of {kernel}"),
        (_, BreakpointKind::Catch(Catch::Exception(event, _))) => match event {
            ExceptionEvent::Throw => "exception thrown".into(),
            ExceptionEvent::Rethrow => "exception rethrown".into(),
            ExceptionEvent::Catch => "exception caught".into(),
        },
        _ => "NaN made".into(),
    }
}

fn print_libraries(session: &Session, verb: &str, libraries: &[Library]) {
    let lead = format!("  Inferior {verb} ");
    for (index, library) in libraries.iter().enumerate() {
        let lead = if index == 0 { &lead } else { "    " };
        outln!(session, "{lead}{}", library.name);
    }
}

fn print_watch_hit(session: &mut Session, thread: &Thread, hit: &Hit) {
    let id = hit.breakpoint.id;

    let values = match &hit.detail {
        HitDetail::Changed { old, new } => vec![("Old value", old), ("New value", new)],
        HitDetail::Accessed(value) => vec![("Value", value)],
        _ => {
            return outln!(
                session,
                "\nWatchpoint {id} deleted because the program has left the block in\n\
                 which its expression is valid."
            );
        }
    };
    begin_hit(session, thread);
    outln!(session, "{}\n", crate::breakpoints::watch_title(&hit.breakpoint));
    for (label, value) in values {
        outln!(session, "{label} = {}", watched_value(session, value.as_ref()));
    }
}

/// A watchpoint's old or new value, which is `None` if it could not be read.
fn watched_value(session: &mut Session, value: Option<&Value>) -> String {
    match value.map(|value| session.format_value(value)) {
        Some(Ok(text)) => text,
        Some(Err(error)) => session.styled(Style::Metadata, format_args!("<error: {error}>")),
        None => session.styled(Style::Metadata, "<unreadable>"),
    }
}

fn print_returned(session: &mut Session, returned: &Returned) -> Result {
    match returned {
        Returned::Value { value, history } => {
            let text = match session.shell.boolean("print finish") {
                true => session.format_value(value)?,
                false => session.styled(Style::Metadata, "<not displayed>"),
            };
            outln!(session, "Value returned is ${history} = {text}");
        }
        Returned::Unknown(ty) => {
            outln!(
                session,
                "Value returned has type: {}. Cannot determine contents",
                ty.declaration("")
            );
        }
    }
    Ok(())
}
