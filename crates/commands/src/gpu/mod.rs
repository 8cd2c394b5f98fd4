//! The GPU's agents, queues and dispatches, and its settings.

mod back_end;
mod cores;
mod names;
mod tables;

pub use back_end::describe_back_end;
pub(crate) use back_end::{warn_if_imprecise, warn_of_late_watch};
pub use names::{
    address_spaces, agent_target_id, dispatch_target_id, extent, fence, queue_target_id,
};

use machine::Space;

use crate::{Class, Command, Result, Session, Setting, Shell, outln};

pub(crate) fn register(shell: &Shell) {
    back_end::register(shell);
    cores::register(shell);
    tables::register(shell);
    shell.add(Command::new(
        "maintenance print address-spaces",
        Class::Gpu,
        print_address_spaces,
        "List the names that can stand before # in an address.",
    ));
    let help = "the processor that commands assume, which is always the selected thread's.";
    shell.add_setting(
        Setting::choice("architecture", &["auto", "i386:x86-64"], "auto", help).shows_with(
            |session, _| {
                let thread = session.engine.selection().map(|focus| focus.thread);
                let name = session.engine.architecture_name(thread);
                format!("The target architecture is set to \"auto\" (currently \"{name}\").")
            },
        ),
    );
}

fn print_address_spaces(session: &mut Session, _: &str) -> Result {
    outln!(session, " Name");
    for space in Space::ALL {
        outln!(session, " {}", space.name());
    }
    Ok(())
}
