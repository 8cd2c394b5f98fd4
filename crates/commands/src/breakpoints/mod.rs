//! Breakpoints, watchpoints and catchpoints.

mod actions;
mod catch;
mod clauses;
mod create;
mod dprintf;
mod edit;
mod list;
mod mention;
mod save;

pub(crate) use actions::prepare_for;
pub(crate) use catch::syscall_name;
pub use catch::{catch_kind, catch_subject};
pub(crate) use create::add;
pub(crate) use dprintf::Dprintf;
pub(crate) use edit::set_ignore_count;
pub use list::{disposition_word, type_word};
pub use mention::mention;
pub(crate) use mention::watch_title;

use engine::{BreakpointId, BreakpointOptions};

use crate::{Class, Command, Result, Session, Shell};

pub(crate) fn register(shell: &Shell) {
    create::register(shell);
    catch::register(shell);
    dprintf::register(shell);
    edit::register(shell);
    list::register(shell);
    save::register(shell);
}

fn command(
    name: &str,
    handler: impl Fn(&mut Session, &str) -> Result + 'static,
    help: &str,
) -> Command {
    Command::new(name, Class::Breakpoints, handler, help)
}

/// Changes some of a breakpoint's options, but not its condition.
fn change(
    session: &mut Session,
    id: BreakpointId,
    edit: &dyn Fn(&mut BreakpointOptions),
) -> Result {
    let mut options = session.engine.breakpoint(id)?.options.clone();
    edit(&mut options);
    Ok(session.engine.change_breakpoint(id, options, true)?)
}
