//! Threads, the lanes of waves, and the inferior that holds them.

mod apply;
mod inferior;
mod lanes;
mod list;
mod select;

pub(crate) use inferior::describe_inferior;
pub use lanes::state_letter;
pub use list::living;
pub(crate) use select::{announce_switch, parse_thread};

use engine::{Focus, Thread};

use crate::{Class, Command, Result, Session, Shell, stack};

pub(crate) fn register(shell: &Shell) {
    select::register(shell);
    list::register(shell);
    lanes::register(shell);
    apply::register(shell);
    inferior::register(shell);
}

fn command(name: &str, handler: fn(&mut Session, &str) -> Result, help: &str) -> Command {
    let class = if name.contains("lane") { Class::Gpu } else { Class::Running };
    Command::new(name, class, handler, help)
}

/// Its target id and, in quotes, its name.
fn title(thread: &Thread) -> String {
    match &thread.name {
        Some(name) => format!("{} \"{name}\"", thread.target_id()),
        None => thread.target_id(),
    }
}

/// The "Frame" column of a table. A frame that cannot be read does not spoil the other rows.
fn frame_cell(session: &mut Session, focus: Focus) -> Result<String> {
    match session.engine.frame(focus) {
        Ok(frame) => stack::describe_frame(session, &frame),
        Err(error) => Ok(format!("<error: {error}>")),
    }
}

/// The first column of a table.
pub(crate) fn marker(is_current: bool) -> String {
    if is_current { "*" } else { "" }.into()
}

/// The selected thread, if there is one.
pub(crate) fn selected(session: &mut Session) -> Option<Thread> {
    let focus = session.engine.selection()?;
    session.engine.thread(focus.thread).ok()
}
