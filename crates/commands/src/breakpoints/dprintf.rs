//! Breakpoints that print and go on.

use std::rc::Rc;

use engine::{BreakpointKind, Engine, Hooks};

use super::{clauses, command, create};
use crate::{Result, Session, Setting, Shell, bail, complete};

pub(super) fn register(shell: &Shell) {
    shell.add(
        command(
            "dprintf",
            dprintf,
            "Print each time the program passes a place, without stopping it.\n\
             Usage: dprintf LOCATION,\"FORMAT\",EXPRESSION...\n\
             On the GPU it prints once for a wave, with the values of its first lane that hit it.",
        )
        .completer(complete::location),
    );
    shell.add_setting(
        Setting::choice(
            "dprintf-style",
            &["gdb", "call", "agent"],
            "gdb",
            "who does the printing for \"dprintf\".\n\
             With gdb it is the debugger; with call, a function of the host program.",
        )
        .shows("The style of usage for dynamic printf is \"{}\".")
        .on_change(|session, style| {
            if style.to_string() == "agent" {
                session.warn("Target cannot run dprintf commands, falling back to GDB printf");
            }
            Ok(())
        }),
    );
    shell.add_setting(
        Setting::text(
            "dprintf-function",
            "printf",
            "the function that \"dprintf\" calls in the call style.",
        )
        .shows("The function to use for dynamic printf is \"{}\"."),
    );
    shell.add_setting(
        Setting::text(
            "dprintf-channel",
            "",
            "what that function gets before the format, such as stderr.",
        )
        .shows("The channel to use for dynamic printf is \"{}\"."),
    );
}

fn dprintf(session: &mut Session, arguments: &str) -> Result {
    let Some(end) =
        clauses::find_outermost(arguments, |at, letter| letter == ',' || letter == '"' && at > 0)
    else {
        bail!("Format string required");
    };
    let (location, format) = arguments.split_at(end);
    let format = format.trim_start_matches(',').trim_start();
    if format.is_empty() {
        bail!("Format string required");
    } else if !format.starts_with('"') {
        bail!("Bad format string");
    }
    let kind = BreakpointKind::Dprintf { location: location.trim().into(), format: format.into() };
    create::add(session, kind.into()).map(drop)
}

/// The command that a dprintf runs.
pub(super) fn printing_command(shell: &Shell, format: &str) -> String {
    if shell.text("dprintf-style") != "call" {
        return format!("printf {format}");
    }
    let (function, channel) = (shell.text("dprintf-function"), shell.text("dprintf-channel"));
    let comma = if channel.is_empty() { "" } else { "," };
    format!("call (void) {function} ({channel}{comma}{format})")
}

pub(crate) struct Dprintf(pub Rc<Shell>);

impl Hooks for Dprintf {
    fn dprintf(&self, engine: &mut Engine, format: &str) {
        let mut session = Session::new(engine, self.0.clone());
        if let Err(error) = session.execute_in_hook(&printing_command(&self.0, format)) {
            session.report(error);
        }
        session.flush();
    }
}
