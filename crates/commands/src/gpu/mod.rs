//! The GPU's agents, queues and dispatches, and its settings.

mod names;
mod tables;

pub use names::{
    address_spaces, agent_target_id, dispatch_target_id, extent, fence, queue_target_id,
};

use machine::Space;

use crate::{Class, Command, Result, Session, Setting, Shell, outln};

pub(crate) fn register(shell: &Shell) {
    tables::register(shell);
    shell.add(Command::new(
        "maintenance print address-spaces",
        Class::Gpu,
        print_address_spaces,
        "List the names that can stand before # in an address.",
    ));
    let help = "the processor that commands assume, which is always the selected thread's.";
    shell.add_setting(Setting::choice("architecture", &["auto"], "auto", help).shows_with(
        |session, _| {
            let thread = session.engine.selection().map(|focus| focus.thread);
            let name = session.engine.architecture_name(thread);
            format!("The target architecture is set to \"auto\" (currently \"{name}\").")
        },
    ));
    shell.add(Command::prefix("set amdgpu", Class::Gpu, "Set how the GPU reports faults."));
    let precise = |name, subject: &'static str, help| {
        shell.add_setting(Setting::boolean(name, false, help).shows_with(move |session, value| {
            let effect =
                if value.is_on() && session.engine.is_live() { "enabled" } else { "disabled" };
            format!("AMDGPU precise {subject} reporting is {value} (currently {effect}).")
        }));
    };
    precise(
        "amdgpu precise-memory",
        "memory access",
        "whether memory faults must stop at the exact instruction.\nOn the simulator they always do.",
    );
    precise(
        "amdgpu precise-alu-exceptions",
        "ALU exceptions",
        "whether arithmetic exceptions must stop at the exact instruction.\nOn the simulator they always do.",
    );
}

fn print_address_spaces(session: &mut Session, _: &str) -> Result {
    outln!(session, " Name");
    for space in Space::ALL {
        outln!(session, " {}", space.name());
    }
    Ok(())
}
