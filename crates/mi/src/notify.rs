//! The records that nobody asked for: `*running`, `*stopped` and the `=` notifications.

use std::rc::Rc;

use commands::breakpoints::disposition_word;
use commands::{Announcer, Listener, Session, SettingValue};
use engine::{
    BreakpointKind, Catch, Cause, End, Event, Focus, Hit, HitDetail, Returned, Stop, Thread,
    ThreadId, ThreadState,
};
use machine::gpu::{Access, Fault};
use machine::{Address, Signal, Space};
use values::Value;

use crate::describe::{self, GROUP};
use crate::interface::Interface;
use crate::operations::Quiet;
use crate::record::{Fields, field, list, padded, quoted};

pub struct Notifier {
    pub mi: Rc<Interface>,
    /// Whether the console's text goes to this client.
    pub has_console: bool,
}

impl Listener for Notifier {
    fn event(&self, session: &mut Session, event: &Event) {
        match self.mi.was_resumed_by_operation.get() && is_routine(event) {
            _ if !self.has_console => {}
            true => Announcer::quiet_stop(session, event),
            false => Announcer.event(session, event),
        }
        self.notify(session, event);
    }

    fn setting_changed(&self, _: &mut Session, name: &str, value: &SettingValue) {
        if self.mi.quiet.get() != Quiet::Settings && !name.starts_with("maintenance") {
            self.send("=cmd-param-changed", field("param", name).text("value", value));
        }
    }

    fn selection_changed(&self, session: &mut Session) {
        if let Ok(fields) = describe::selection(session, "id") {
            self.send("=thread-selected", fields);
        }
    }
}

/// An editor that asked for a step shows where it ended, so its console need not.
fn is_routine(event: &Event) -> bool {
    let Event::Stopped(stop) = event else { return false };
    matches!(stop.cause, Cause::Step { .. } | Cause::Finished(_) | Cause::LocationReached)
}

impl Notifier {
    fn send(&self, class: &str, fields: Fields) {
        self.mi.channel.send(format_args!("{class}{fields}"));
    }

    fn notify(&self, session: &mut Session, event: &Event) {
        let (dialect, quiet) = (self.mi.dialect.get(), self.mi.quiet.get());
        let in_group = |thread: &Thread| field("id", thread.id).text("group-id", GROUP);
        match event {
            _ if quiet == Quiet::Breakpoints && event.breakpoint().is_some() => {}
            Event::Started { pid } => {
                self.send("=thread-group-started", field("id", GROUP).optional("pid", *pid))
            }
            Event::ThreadCreated(thread) => {
                self.send("=thread-created", in_group(thread));
                if thread.state == ThreadState::Running && thread.id != ThreadId(1) {
                    self.send("*running", field("thread-id", thread.id));
                }
            }
            Event::ThreadExited(thread) => self.send("=thread-exited", in_group(thread)),
            Event::Running(thread) => self.running(*thread),
            Event::Stopped(Stop { cause: Cause::CallReturned, .. }) => {
                self.send("*stopped", Fields::default())
            }
            Event::Stopped(stop) => self.send("*stopped", stopped(session, stop)),
            Event::Ended { end, .. } => self.ended(*end),
            Event::LibraryLoaded(library) => {
                self.send("=library-loaded", describe::library(library, false))
            }
            Event::LibraryUnloaded(library) => {
                self.send(
                    "=library-unloaded",
                    describe::library_names(library).text("thread-group", GROUP),
                );
            }
            Event::BreakpointCreated(it) => {
                self.send("=breakpoint-created", describe::breakpoint(session, it, dialect))
            }
            Event::BreakpointModified(it) => {
                self.send("=breakpoint-modified", describe::breakpoint(session, it, dialect))
            }
            Event::BreakpointDeleted(it) => self.send("=breakpoint-deleted", field("id", it.id)),
            Event::MemoryChanged { focus, address, bytes } if quiet != Quiet::Memory => {
                self.send("=memory-changed", memory_changed(session, *focus, *address, *bytes));
            }
            _ => {}
        }
    }

    fn running(&self, thread: Option<ThreadId>) {
        let is_first = self.mi.answer("running", Fields::default());
        self.send("*running", field("thread-id", thread.map_or("all".into(), |id| id.to_string())));
        // Clients expect this prompt, though nothing is read until the next one.
        if is_first && !self.mi.returns_at_once.get() {
            self.mi.channel.prompt();
        }
    }

    fn ended(&self, end: End) {
        let code = if let End::Exited(code) = end { Some(code) } else { None };
        let octal = code.map(describe::exit_code);
        self.send("=thread-group-exited", field("id", GROUP).optional("exit-code", octal.as_ref()));
        match end {
            End::Exited(0) => self.send("*stopped", field("reason", "exited-normally")),
            End::Exited(_) => {
                self.send("*stopped", field("reason", "exited").optional("exit-code", octal))
            }
            End::Signalled(signal) => self.send("*stopped", signalled("exited-signalled", signal)),
            End::Killed | End::Detached => {}
        }
    }
}

fn memory_changed(
    session: &Session,
    focus: Option<Focus>,
    address: Address,
    bytes: usize,
) -> Fields {
    let resolved = address.resolve_generic();
    let owner = match (resolved.space, focus) {
        (Space::PrivateLane, Some(focus)) => {
            field("thread-id", focus.thread).text("lane-id", focus.lane)
        }
        (Space::PrivateWave, Some(focus)) => field("thread-id", focus.thread),
        _ => field("thread-group", GROUP),
    };
    let module = session
        .engine
        .program()
        .module_at(resolved.offset)
        .filter(|_| resolved.space == Space::Global);
    let mut sections = module.into_iter().flat_map(|module| module.sections());
    let is_code =
        sections.any(|section| section.is_code && section.range.contains(&resolved.offset));
    owner
        .text("addr", padded(address))
        .text("len", format_args!("{bytes:#x}"))
        .optional("type", is_code.then_some("code"))
}

fn stopped(session: &mut Session, stop: &Stop) -> Fields {
    let frame = session.engine.frame(stop.focus()).ok();
    let frame = frame.filter(|_| !matches!(stop.cause, Cause::LibrariesChanged { .. }));
    let frame = frame
        .map(|frame| describe::frame_with_arguments(session, &frame).tuple().into_field("frame"));
    let threads = if stop.all_stopped { quoted("all") } else { list([quoted(stop.thread.id)]) };
    cause(session, &stop.cause)
        .and(frame.unwrap_or_default())
        .and(returned(session, &stop.cause))
        .text("thread-id", stop.thread.id)
        .optional("lane-id", stop.thread.wave().map(|_| stop.thread.lane))
        .item("stopped-threads", threads)
}

fn cause(session: &mut Session, cause: &Cause) -> Fields {
    let reason = |reason| field("reason", reason);
    match cause {
        Cause::Hits(hits) => {
            // Only the first of several breakpoints at one place is named.
            let watches = hits.iter().filter(|hit| !matches!(hit.detail, HitDetail::Code { .. }));
            let first_code = hits.iter().find(|hit| matches!(hit.detail, HitDetail::Code { .. }));
            watches
                .chain(first_code)
                .fold(Fields::default(), |fields, it| fields.and(hit(session, it)))
        }
        Cause::Step { .. } => reason("end-stepping-range"),
        Cause::LocationReached => reason("location-reached"),
        Cause::Finished(_) => reason("function-finished"),
        Cause::Signal(signal) => signalled("signal-received", *signal),
        Cause::GpuFault(it) => {
            let fields = signalled("signal-received", it.fault.signal());
            let Fault::Memory { address, lanes, .. } = it.fault else { return fields };
            fields.text("fault-addr", padded(address)).text("fault-lanes", lanes)
        }
        Cause::Paused => {
            reason("signal-received").text("signal-name", 0).text("signal-meaning", "Signal 0")
        }
        Cause::Attached | Cause::CallReturned => Fields::default(),
        Cause::LibrariesChanged { .. } => reason("solib-event"),
        Cause::Finding(it) => reason("finding")
            .text("kind", &it.kind)
            .text("report", &it.report)
            .text("hit-lanes", it.lanes),
        Cause::NoHistory => reason("no-history"),
        Cause::ThreadExited | Cause::NothingResumed => reason("no-resumed"),
    }
}

fn signalled(reason: &str, signal: Signal) -> Fields {
    field("reason", reason).text("signal-name", signal).text("signal-meaning", signal.description())
}

fn hit(session: &mut Session, hit: &Hit) -> Fields {
    let breakpoint = &hit.breakpoint;
    let caught = |reason| {
        field("reason", reason)
            .text("disp", disposition_word(breakpoint))
            .text("bkptno", breakpoint.id)
    };
    let mut text = |value: &Option<Value>| match value {
        Some(value) => describe::value_text(session, value),
        None => "<unreadable>".into(),
    };
    let fields = match &hit.detail {
        HitDetail::Code { location } => caught("breakpoint-hit").optional("locno", *location),
        HitDetail::Changed { old, new } => {
            triggered(hit, |_| field("old", text(old)).text("new", text(new)))
        }
        HitDetail::Accessed(value) => triggered(hit, |access| {
            field(if access == Access::Read { "value" } else { "new" }, text(value))
        }),
        HitDetail::OutOfScope => field("reason", "watchpoint-scope").text("wpnum", breakpoint.id),
        HitDetail::Exception => field("bkptno", breakpoint.id)
            .text("reason", "breakpoint-hit")
            .text("disp", disposition_word(breakpoint)),
        HitDetail::Forked { child } => {
            let is_vfork = breakpoint.kind == BreakpointKind::Catch(Catch::Vfork);
            caught(if is_vfork { "vfork" } else { "fork" }).text("newpid", child)
        }
        HitDetail::Execed(path) => caught("exec").text("new-exec", path.display()),
        HitDetail::Libraries(_) => caught("solib-event"),
        HitDetail::Dispatch { kernel } => caught("breakpoint-hit").text("kernel", kernel),
        HitDetail::Nan => caught("breakpoint-hit"),
        HitDetail::Signal(signal) => caught("signal-received").text("signal-name", signal),
        HitDetail::Syscall { number, is_return } => {
            caught(if *is_return { "syscall-return" } else { "syscall-entry" })
                .text("syscall-number", number)
        }
    };
    fields.optional("hit-lanes", hit.lanes)
}

fn triggered(hit: &Hit, values: impl FnOnce(Access) -> Fields) -> Fields {
    let Some((access, watchpoint)) = describe::watchpoint(&hit.breakpoint) else {
        return Fields::default();
    };
    let reason = match access {
        Access::Write => "watchpoint-trigger",
        Access::Read => "read-watchpoint-trigger",
        Access::ReadWrite => "access-watchpoint-trigger",
    };
    field("reason", reason).and(watchpoint).item("value", values(access).tuple())
}

fn returned(session: &mut Session, cause: &Cause) -> Fields {
    let Cause::Finished(Some(Returned::Value { value, history })) = cause else {
        return Fields::default();
    };
    field("gdb-result-var", format_args!("${history}"))
        .text("return-value", describe::value_text(session, value))
}
