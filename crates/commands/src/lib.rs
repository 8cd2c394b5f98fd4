//! GDB's command language and its text.
//!
//! `shell` is the interpreter. Every other folder holds one family of commands, and lists them,
//! with their settings and help, in its `register`. What a family exports, the other front ends
//! use to say the same things in their own forms.

pub mod breakpoints;
mod check;
pub mod code;
pub mod data;
mod execution;
pub mod gpu;
mod history;
mod matrix;
pub mod script;
mod shell;
pub mod source;
pub mod stack;
pub mod support;
pub mod threads;

pub use shell::command::{Block, Class, Command};
pub use shell::complete::{self, Completions};
pub use shell::error::{Error, Result};
pub use shell::events::{Announcer, Listener, Peer};
pub use shell::input::Input;
pub use shell::numbers::NumberList;
pub(crate) use shell::options::{Dashed, Options};
pub use shell::output::{Sink, Stream};
pub use shell::session::Session;
pub use shell::setting::{Setting, SettingKind, SettingValue};
pub use shell::style::{Style, visible_width};
pub use shell::table::Table;
pub use shell::{Shell, words};

fn register(shell: &Shell) {
    shell::style::register(shell);
    support::register(shell);
    script::register(shell);
    breakpoints::register(shell);
    stack::register(shell);
    threads::register(shell);
    gpu::register(shell);
    check::register(shell);
    code::register(shell);
    data::register(shell);
    execution::register(shell);
    history::register(shell);
    matrix::register(shell);
    source::register(shell);
}
