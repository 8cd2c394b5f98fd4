//! `thread` and `lane`.

use engine::{LaneState, Thread, ThreadId, ThreadState};

use super::{command, selected};
use crate::shell::numbers;
use crate::stack::{self, Show};
use crate::{Result, Session, Shell, bail, complete, out, outln};

pub(super) fn register(shell: &Shell) {
    shell.add(
        command(
            "thread",
            thread,
            "Select a thread or a wave, or say which is selected.\nUsage: thread [ID]",
        )
        .aliases(&["t"]),
    );
    shell.add(command(
        "thread name",
        name,
        "Name the selected thread, or with no name, undo that.\nUsage: thread name [NAME]",
    ));
    shell.add(
        command(
            "lane",
            lane,
            "Select a lane of the selected wave, or say which is selected.\n\
             Usage: lane [NUMBER]\n\
             Variables, backtraces and steps are those of the selected lane.",
        )
        .completer(complete::expression),
    );
}

/// The thread that an id such as `3`, `1.3` or `$t` names.
pub fn parse_thread(session: &mut Session, text: &str) -> Result<Thread> {
    let (inferior, number) = text.split_once('.').unwrap_or(("1", text));
    let id = match (numbers::number(session, inferior)?, numbers::number(session, number)?) {
        (Some(..=-1), _) | (_, Some(..=-1)) => bail!("negative value"),
        (Some(inferior @ 2..), _) => bail!("No inferior number '{inferior}'"),
        (Some(1), Some(number @ 1..=0xffff_ffff)) => ThreadId(number as u32),
        _ => bail!("Invalid thread ID: {text}"),
    };
    // Waves get their numbers when they are listed.
    session
        .engine
        .thread(id)
        .or_else(|_| session.engine.threads().and_then(|_| session.engine.thread(id)))
        .map_err(Into::into)
}

/// `6, lane 1 (AMDGPU Lane ...)` or `2 (Thread ...)`.
fn identity(thread: &Thread) -> String {
    match thread.wave() {
        Some(_) => {
            format!("{}, lane {} ({})", thread.id, thread.lane, thread.lane_target_id(thread.lane))
        }
        None => format!("{} ({})", thread.id, thread.target_id()),
    }
}

fn warn_if_inactive(session: &mut Session, thread: &Thread) {
    let lanes = session.engine.lanes(thread.id).unwrap_or_default();
    if matches!(lanes.get(thread.lane as usize), Some(LaneState::Inactive | LaneState::Unused)) {
        session.warn("Current lane is inactive.");
    }
}

/// Says that a stop has selected another thread or lane.
pub fn announce_switch(session: &mut Session, thread: &Thread) {
    match thread.wave() {
        Some(_) => outln!(session, "[Switching to thread {}]", identity(thread)),
        None => outln!(session, "[Switching to {}]", thread.target_id()),
    }
    warn_if_inactive(session, thread);
}

/// Selects a thread's remembered lane and innermost frame, and prints them.
pub(super) fn switch_to(session: &mut Session, thread: &Thread) -> Result {
    let previous = session.engine.selection();
    session.engine.select(thread.focus())?;
    out!(session, "[Switching to thread {}]", identity(thread));
    if thread.state == ThreadState::Running {
        outln!(session, "(running)");
    } else {
        outln!(session);
        warn_if_inactive(session, thread);
        let frame = session.engine.selected_frame()?;
        stack::print_frame(session, &frame, Show::Selected)?;
    }
    if previous != Some(thread.focus()) {
        session.announce_selection();
    }
    Ok(())
}

fn current(session: &mut Session) -> Result<Thread> {
    let Some(thread) = selected(session) else { bail!("No thread selected") };
    Ok(thread)
}

fn thread(session: &mut Session, id: &str) -> Result {
    if id.is_empty() {
        let thread = current(session)?;
        match thread.state {
            ThreadState::Exited => {
                outln!(
                    session,
                    "[Current thread is {} ({}) (exited)]",
                    thread.id,
                    thread.target_id()
                );
            }
            _ => outln!(session, "[Current thread is {}]", identity(&thread)),
        }
        return Ok(());
    }
    let thread = parse_thread(session, id)?;
    if thread.state == ThreadState::Exited {
        bail!("Thread ID {id} has terminated.");
    }
    switch_to(session, &thread)
}

fn name(session: &mut Session, name: &str) -> Result {
    let id = current(session)?.id;
    Ok(session.engine.rename_thread(id, Some(name.to_owned()).filter(|name| !name.is_empty()))?)
}

fn lane(session: &mut Session, expression: &str) -> Result {
    let thread = current(session)?;
    if expression.is_empty() {
        let Thread { id, lane, .. } = thread;
        outln!(session, "[Current lane is {lane}, thread {id} ({})]", thread.lane_target_id(lane));
        return Ok(());
    }
    let number = session.evaluate_integer(expression)?;
    let Some(lane) =
        u32::try_from(number).ok().filter(|&lane| lane < thread.architecture().wave_size())
    else {
        bail!("Lane {number} does not exist on this thread.");
    };
    switch_to(session, &Thread { lane, ..thread })
}
