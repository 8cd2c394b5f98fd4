//! The call stack: listing, selecting and describing frames.

mod apply;
mod backtrace;
mod filtered;
mod frame_line;
pub(crate) mod functions;
mod info;
mod select;

pub use filtered::{Decorated, Selection, filtered_frames, set_frame_filter};
pub(crate) use frame_line::{Show, describe_frame, file_name, print_frame};

use crate::{Class, Command, Result, Session, Shell};

pub(crate) fn register(shell: &Shell) {
    frame_line::register(shell);
    backtrace::register(shell);
    select::register(shell);
    apply::register(shell);
}

fn command(
    name: &str,
    handler: impl Fn(&mut Session, &str) -> Result + 'static,
    help: &str,
) -> Command {
    Command::new(name, Class::Stack, handler, help)
}
