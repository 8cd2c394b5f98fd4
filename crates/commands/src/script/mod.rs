//! The scripting language: user commands, conditions, loops and command files.

mod control;
mod define;
mod files;

pub(crate) use control::indented;
pub use files::{add_language, source_file, source_init_file};

use crate::{Block, Class, Command, Error, Result, Session, Setting, Shell, complete, data, words};

pub(crate) fn register(shell: &Shell) {
    let add = |name, handler: fn(&mut Session, &str) -> Result, help| {
        Command::new(name, Class::Support, handler, help)
    };
    shell.add(
        add(
            "define",
            define::define,
            "Make a new command out of the lines that follow, up to \"end\".\n\
             Usage: define NAME\n\
             In the lines, $arg0, $arg1... stand for its arguments and $argc for their number.\n\
             A command named hook-NAME runs before NAME, and hookpost-NAME after it;\n\
             hook-stop runs whenever the program stops.",
        )
        .block(Block::Commands)
        .completer(complete::command),
    );
    shell.add(
        add(
            "define-prefix",
            define::define_prefix,
            "Let a user-defined command have subcommands.\nUsage: define-prefix NAME",
        )
        .no_repeat(),
    );
    shell.add(
        add(
            "document",
            define::document,
            "Give a user-defined command the help text that follows, up to \"end\".\n\
             Usage: document NAME",
        )
        .block(Block::Text)
        .completer(complete::command),
    );
    shell.add(
        add("show user", define::show_user, "Show user-defined commands.\nUsage: show user [NAME]")
            .completer(complete::command),
    );
    shell.add(
        add(
            "if",
            control::run_if,
            "Run the lines that follow, up to \"else\" or \"end\", if an expression is not zero.\n\
             Usage: if EXPRESSION",
        )
        .block(Block::Commands)
        .completer(complete::expression),
    );
    shell.add(
        add(
            "while",
            control::run_while,
            "Repeat the lines that follow, up to \"end\", while an expression is not zero.\n\
             Usage: while EXPRESSION\n\
             Inside, \"loop_break\" leaves the loop and \"loop_continue\" starts its next turn.",
        )
        .block(Block::Commands)
        .completer(complete::expression),
    );
    shell.add(add("loop_break", control::loop_break, "Leave the innermost \"while\" loop."));
    shell.add(add(
        "loop_continue",
        control::loop_continue,
        "Start the next turn of a \"while\" loop.",
    ));
    shell.add(add("end", stray_end, "End a list of commands."));
    shell.add(
        add(
            "source",
            files::source,
            "Run the commands in a file.\n\
             Usage: source [-s] [-v] FILE\n\
             -s also looks in the source directories, and -v shows each command as it runs.\n\
             A file named *.py is run by Python.",
        )
        .completer(complete::filename)
        .no_repeat(),
    );
    shell.add(add(
        "echo",
        echo,
        "Print text, with C's escapes and no newline added.\nUsage: echo TEXT",
    ));
    shell.add(
        add(
            "eval",
            eval,
            "Run the command that \"printf\" would print.\nUsage: eval \"FORMAT\", EXPRESSION...",
        )
        .completer(complete::expression),
    );
    shell.add(add(
        "dont-repeat",
        dont_repeat,
        "Keep an empty line from repeating this user-defined command.",
    ));
    shell.add_setting(
        Setting::limit_from_zero(
            "max-user-call-depth",
            1024,
            "how deep user-defined commands may call each other.",
        )
        .shows("The max call depth for user-defined commands is {}."),
    );
    shell.add_setting(
        Setting::boolean("trace-commands", false, "whether each command is shown before it runs.")
            .shows("State of GDB CLI command tracing is {}."),
    );
}

fn stray_end(_: &mut Session, _: &str) -> Result {
    Err(Error::new("This command cannot be used at the top level."))
}

fn echo(session: &mut Session, text: &str) -> Result {
    session.write(&words::unescape(text));
    Ok(())
}

fn eval(session: &mut Session, arguments: &str) -> Result {
    let line = data::format_printf(session, arguments)?;
    let line = session.shell.substitute_arguments(&line)?;
    session.execute(&line)
}

fn dont_repeat(session: &mut Session, _: &str) -> Result {
    session.dont_repeat();
    Ok(())
}
