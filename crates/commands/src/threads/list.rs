//! `info threads` and `thread find`.

use engine::{Thread, ThreadState};

use super::{command, frame_cell, marker, selected, title};
use crate::{
    Dashed, NumberList, Options, Result, Session, Shell, Table, bail, complete, outln, words,
};

const OPTIONS: [Dashed; 1] = [Dashed::Flag("gid")];

pub(super) fn register(shell: &Shell) {
    shell.add(
        command(
            "info threads",
            info_threads,
            "List host threads and waves.\nUsage: info threads [-gid] [ID]...",
        )
        .completer(|session, text| Options::complete(session, &OPTIONS, text, complete::nothing)),
    );
    shell.add(command(
        "thread find",
        find,
        "List the threads and lanes whose name or target id matches.\nUsage: thread find REGEX",
    ));
}

/// The threads that have not ended.
pub fn living(session: &mut Session) -> Result<Vec<Thread>> {
    let mut threads = session.engine.threads()?;
    threads.retain(|thread| thread.state != ThreadState::Exited);
    Ok(threads)
}

fn info_threads(session: &mut Session, arguments: &str) -> Result {
    let (options, list) = Options::take_strictly(&OPTIONS, arguments)?;
    let ids = NumberList::parse_ids(session, list)?;
    let mut columns = vec![("", 1), ("Id", 4), ("Target Id", 17), ("Frame ", 0)];
    if options.is_on("gid") {
        columns.insert(2, ("GId", 4));
    }
    let mut table = Table::new(&columns);
    let current = selected(session);
    for thread in living(session)?.iter().filter(|thread| ids.contains(thread.id.0.into())) {
        let frame = match thread.state {
            ThreadState::Running => "(running)".into(),
            _ => frame_cell(session, thread.focus())?,
        };
        let is_current = current.as_ref().is_some_and(|current| current.id == thread.id);
        let mut row = vec![marker(is_current), thread.id.to_string(), title(thread), frame];
        if options.is_on("gid") {
            row.insert(2, thread.id.to_string());
        }
        table.row(row);
    }
    match (table.is_empty(), list) {
        (true, "") => outln!(session, "No threads."),
        (true, _) => outln!(session, "No threads match '{list}'."),
        (false, _) => session.write(&table.render()),
    }
    match current {
        _ if !list.is_empty() || table.is_empty() => {}
        None => outln!(session, "\nNo selected thread.  See `help thread'."),
        Some(Thread { id, state: ThreadState::Exited, .. }) => {
            outln!(
                session,
                "\nThe current thread <Thread ID {id}> has terminated.  See `help thread'."
            );
        }
        Some(_) => {}
    }
    Ok(())
}

fn find(session: &mut Session, pattern: &str) -> Result {
    if pattern.is_empty() {
        bail!("Command requires an argument.");
    }
    let regex = words::regex(pattern)?;
    let mut found = String::new();
    for thread in living(session)? {
        session.check_interrupt()?;
        let id = thread.id;
        if let Some(name) = thread.name.as_ref().filter(|name| regex.is_match(name)) {
            found += &format!(
                "Thread {id} has {} '{name}'\n",
                if thread.renamed { "name" } else { "target name" }
            );
        }
        if thread.wave().is_none() && regex.is_match(&thread.target_id()) {
            found += &format!("Thread {id} has target id '{}'\n", thread.target_id());
        }
        for lane in thread.used_lanes().iter() {
            let target_id = thread.lane_target_id(lane);
            if regex.is_match(&target_id) {
                found += &format!("Thread {id}, lane {lane} has target id '{target_id}'\n");
            }
        }
    }
    if found.is_empty() {
        found = format!("No threads match '{pattern}'\n");
    }
    session.write(&found);
    Ok(())
}
