//! Threads, and the one thread group that holds them.

use commands::threads::living;
use commands::{Result, Session, bail};
use engine::{Thread, ThreadId, ThreadState};

use super::{Call, Operation, operation};
use crate::describe::{self, GROUP};
use crate::record::{Fields, Item, field, list};

pub const OPERATIONS: &[Operation] = &[
    operation("thread-info", info),
    operation("thread-list-ids", list_ids),
    operation("thread-select", select).selecting(),
    operation("list-thread-groups", list_groups),
];

fn current(session: &Session, threads: &[Thread]) -> Fields {
    let selected = session.engine.selection().map(|focus| focus.thread);
    Fields::default()
        .optional("current-thread-id", selected.filter(|&id| threads.iter().any(|it| it.id == id)))
}

fn describe_all(session: &mut Session, threads: &[Thread]) -> Item {
    list(threads.iter().map(|thread| {
        let is_running = thread.state == ThreadState::Running;
        let frame = if is_running {
            Fields::default()
        } else {
            describe::current_frame(session, thread.focus())
        };
        field("id", thread.id)
            .text("target-id", thread.target_id())
            .optional("name", thread.name.as_ref())
            .and(frame)
            .text("state", if is_running { "running" } else { "stopped" })
            .tuple()
    }))
}

fn info(call: &mut Call) -> Result<Fields> {
    let arguments = call.request.arguments()?;
    let mut threads = living(call.session)?;
    let current = match &arguments.words[..] {
        [] => current(call.session, &threads),
        [id] => {
            let id = ThreadId(arguments.number(id)?);
            threads.retain(|thread| thread.id == id);
            Fields::default()
        }
        _ => bail!("Invalid MI command"),
    };
    Ok(describe_all(call.session, &threads).into_field("threads").and(current))
}

fn list_ids(call: &mut Call) -> Result<Fields> {
    let threads = living(call.session)?;
    let ids =
        threads.iter().fold(Fields::default(), |ids, thread| ids.text("thread-id", thread.id));
    Ok(ids
        .tuple()
        .into_field("thread-ids")
        .and(current(call.session, &threads))
        .text("number-of-threads", threads.len()))
}

fn select(call: &mut Call) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let options = arguments.take_options(&["-l="])?;
    let [id] = &arguments.words[..] else {
        return Err(arguments.error("USAGE: [-l LANE] threadnum."));
    };
    let Ok(thread) = call.session.engine.thread(ThreadId(arguments.number(id)?)) else {
        bail!("Thread ID {id} not known.")
    };
    let lane = options.value("-l").map_or(Ok(thread.lane), |lane| arguments.number(lane))?;
    let focus = thread.focus().in_lane(lane);
    // Selecting the thread that is selected keeps its frame.
    if call.session.engine.selection().map(|it| it.at_level(0)) != Some(focus) {
        call.session.engine.select(focus)?;
    }
    describe::selection(call.session, "new-thread-id")
}

/// Those that an editor can offer to attach to. A kernel thread has no command line.
fn processes() -> Result<Fields> {
    let described = std::fs::read_dir("/proc")?.flatten().filter_map(|entry| {
        let pid: u32 = entry.file_name().to_str()?.parse().ok()?;
        let words = std::fs::read(entry.path().join("cmdline")).ok().filter(|it| !it.is_empty())?;
        let line = String::from_utf8_lossy(&words).trim_end_matches('\0').replace('\0', " ");
        Some(field("id", pid).text("type", "process").text("description", line).tuple())
    });
    Ok(list(described).into_field("groups"))
}

fn list_groups(call: &mut Call) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let options = arguments.take_options(&["--recurse=", "--available"])?;
    if options.has("--available") {
        return processes();
    }
    let threads = living(call.session)?;
    let mut members = || describe_all(call.session, &threads).into_field("threads");
    let members = match &arguments.words[..] {
        [] if options.value("--recurse") == Some("1") => members(),
        [] => Fields::default(),
        [id] if id == GROUP => return Ok(members()),
        [id, ..] => bail!("Non-existent thread group id '{id}'"),
    };
    let has_ended = !call.session.engine.is_live();
    let status = call.session.evaluate_integer("$_exitcode").ok().filter(|_| has_ended);
    let engine = &call.session.engine;
    let group = field("id", GROUP)
        .text("type", "process")
        .optional("pid", engine.pid())
        .optional("exit-code", status.map(|status| describe::exit_code(status as i32)))
        .optional("executable", engine.program_path().map(|path| path.display()));
    Ok(list([group.and(members).tuple()]).into_field("groups"))
}
