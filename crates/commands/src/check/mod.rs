//! Commands that drive the checkers.

use crate::{Setting, Shell};

pub(crate) fn register(shell: &Shell) {
    let help = "whether the program stops at the defects that \"wavedbg check\" finds.\n\
                The wave stops before the guilty instruction, once for each defect. Turn it on\n\
                before \"run\": what the program did earlier is taken to be right.";
    shell.add_setting(
        Setting::boolean("check", false, help)
            .shows("Checking of GPU code for defects is {}.")
            .on_change(|session, value| Ok(session.engine.set_checking(value.is_on())?)),
    );
}
