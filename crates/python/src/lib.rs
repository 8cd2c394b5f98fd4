//! Python scripting: GDB's `gdb` module, with waves, lanes and dispatches added.
//!
//! The user's own Python runs as a child process, started when first needed, so wavedbg builds and
//! runs without one and outlives a script that crashes. The two call each other, re-entrantly, over a
//! socket (`link`, `bridge`). The package in `gdb/` turns GDB's classes into the requests that `api`
//! serves; `hooks`, `filters` and `events` call the other way. Python holds the debugger's objects by
//! `handles`, `package` embeds its source, and `autoload` runs the scripts that come with a program.

mod api;
mod autoload;
mod bridge;
mod events;
mod filters;
mod handles;
mod hooks;
mod link;
mod package;

use std::path::Path;
use std::rc::Rc;

use commands::{Block, Class, Command, Result, Session, Setting, bail, complete, words};
use serde_json::{Value as Json, json};

use bridge::Python;

/// Adds the `python` command and all that goes with it. Call it before a program is loaded.
pub fn install(session: &mut Session) {
    let (shell, python) = (&session.shell, Python::of(session));
    let help = "Run Python code.\n\
                Usage: python [STATEMENT]\n\
                Without a statement, the lines up to \"end\" are the code. The module gdb is imported.";
    shell.add(
        Command::new("python", Class::Obscure, run_code, help)
            .aliases(&["py"])
            .block(Block::TextWhenBare),
    );
    let help = "Evaluate Python and print the result.\n\
                Usage: python-interactive [CODE]\n\
                Without code, this gives a Python prompt, until the end of the input.";
    shell.add(
        Command::new("python-interactive", Class::Obscure, interact, help)
            .aliases(&["pi"])
            .no_repeat(),
    );
    let help = "Write the typed gdb package into a directory, for editors and type checkers.\n\
                Usage: save python-stubs DIRECTORY";
    shell.add(
        Command::new("save python-stubs", Class::Obscure, save_stubs, help)
            .completer(complete::filename),
    );
    let help = "how much is shown of an exception in a Python callback.";
    shell.add_setting(
        Setting::choice("python print-stack", &["none", "message", "full"], "message", help)
            .shows("The mode of Python stack printing on error is \"{}\"."),
    );
    let help = "a prompt that is worked out each time, by Python.\n\
                \\w is the directory, \\t the thread, \\f the function, \\p{NAME} a setting, \\v the\n\
                version, \\e an escape and \\n a new line. \\t{NAME} and \\f{NAME} are attributes of\n\
                the gdb module's thread and frame.";
    shell.add_setting(
        Setting::text("extended-prompt", "", help)
            .shows("The extended prompt is \"{}\".")
            .on_change(|session, text| run(session, "extend_prompt", json!([text.to_string()]))),
    );
    for (verb, does) in [("info", "List"), ("enable", "Enable"), ("disable", "Disable")] {
        for (noun, plural) in [
            ("pretty-printer", "pretty-printers"),
            ("type-printer", "type printers"),
            ("xmethod", "xmethods"),
        ] {
            let help = format!(
                "{does} Python's {plural}.\nUsage: {verb} {noun} [OWNER-REGEX [NAME-REGEX[;PART-REGEX]]]"
            );
            let run = move |session: &mut Session, arguments: &str| {
                run(session, "manage", json!([verb, noun, words::split_quoted(arguments)]))
            };
            let name = match (verb, noun) {
                ("info", "type-printer") => "info type-printers".into(),
                _ => format!("{verb} {noun}"),
            };
            shell.add(Command::new(&name, Class::Data, run, &help));
        }
    }
    commands::script::add_language(shell, "py", run_file);
    autoload::register(shell);
    filters::register(shell);
    shell.add_listener(Rc::new(events::Events));
    session.engine.add_hooks(Rc::new(hooks::Hooks::new(python)));
}

/// Starts Python if need be, with every script that is waiting to be auto-loaded, and calls it.
fn call_started(session: &mut Session, name: &str, arguments: Json) -> Result<Json> {
    let python = Python::of(session);
    python.start(session)?;
    autoload::run_deferred(session);
    python.call(session, name, arguments)
}

fn run(session: &mut Session, name: &str, arguments: Json) -> Result {
    call_started(session, name, arguments).map(drop)
}

/// For Python to follow `cd`. JSON cannot carry a name that is not UTF-8.
fn working_directory() -> Option<String> {
    std::env::current_dir().ok()?.into_os_string().into_string().ok()
}

fn run_code(session: &mut Session, code: &str) -> Result {
    let code = match code {
        "" => session.read_block(Block::Text)?.join("\n"),
        line => line.into(),
    };
    run(session, "run_code", json!([code, working_directory()]))
}

fn run_file(session: &mut Session, path: &Path) -> Result {
    run(session, "run_file", json!([path.to_string_lossy(), working_directory(), null]))
}

fn interact(session: &mut Session, code: &str) -> Result {
    run(session, "interact", json!([code]))
}

fn save_stubs(_: &mut Session, directory: &str) -> Result {
    if directory.is_empty() {
        bail!("Argument required (a directory).");
    }
    let folder = Path::new(&words::expand_tilde(directory)).join("gdb");
    let write = || {
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join("py.typed"), "")?;
        let mut modules = package::MODULES.iter();
        modules.try_for_each(|(name, text)| std::fs::write(folder.join(format!("{name}.py")), text))
    };
    write().map_err(|error| commands::Error::file(folder.display(), &error))
}
