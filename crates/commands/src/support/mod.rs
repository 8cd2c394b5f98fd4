//! Commands about the debugger itself: help, aliases, files, the system, and its own settings.

mod alias;
pub(crate) mod functions;
mod help;
mod inert;
pub(crate) mod logging;
mod program;
mod settings;
mod system;

pub(crate) use system::run_child;

pub(crate) use help::help;
pub use program::leave;
pub use settings::{configuration, version_text};

use crate::{Class, Command, Result, Session, Shell, complete, outln};

type Handler = fn(&mut Session, &str) -> Result;

fn command(name: &str, handler: Handler, help: &str) -> Command {
    Command::new(name, Class::Support, handler, help)
}

pub(crate) fn register(shell: &Shell) {
    shell.add(
        Command::prefix("info", Class::Status, "Describe the program and its state.")
            .aliases(&["i", "inf"]),
    );
    shell.add(
        Command::prefix("maintenance", Class::Internals, "Look into the debugger itself.")
            .aliases(&["mt"]),
    );
    shell.add(Command::prefix(
        "maintenance print",
        Class::Internals,
        "Print the debugger's tables.",
    ));
    shell.add(Command::prefix("target", Class::Running, "Choose what to debug."));
    shell.add(Command::new(
        "target native",
        Class::Running,
        native,
        "Debug processes of this machine, as is the default.",
    ));
    help::register(shell);
    alias::register(shell);
    program::register(shell);
    settings::register(shell);
    inert::register(shell);
    logging::register(shell);
    shell.add(
        command(
            "shell",
            system::shell,
            "Run a command in your shell, or with none, start the shell.\n\
             Usage: shell [COMMAND]\n\
             Its status is left in $_shell_exitcode, or its signal in $_shell_exitsignal.",
        )
        .aliases(&["!"])
        .completer(complete::filename),
    );
    shell.add(
        command("make", system::make, "Run make.\nUsage: make [ARGUMENT]...")
            .completer(complete::filename),
    );
    shell.add(
        command(
            "pipe",
            system::pipe,
            "Send a command's output to a shell command.\n\
             Usage: pipe [-d DELIMITER] [COMMAND] | SHELL_COMMAND\n\
             With -d, DELIMITER stands in place of the bar. COMMAND defaults to the last one.",
        )
        .aliases(&["|"])
        .completer(system::complete_pipe),
    );
    shell.add(
        Command::new(
            "cd",
            Class::Files,
            system::cd,
            "Change the working directory.\nUsage: cd [DIRECTORY]",
        )
        .completer(complete::filename)
        .no_repeat(),
    );
    shell.add(Command::new("pwd", Class::Files, system::pwd, "Print the working directory."));
}

fn native(session: &mut Session, _: &str) -> Result {
    outln!(session, "Done.  Use the \"run\" command to start a process.");
    Ok(())
}
