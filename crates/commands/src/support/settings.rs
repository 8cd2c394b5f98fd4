//! `set`, `show` and `with`, and the settings of the command line itself.

use super::command;
use crate::{
    Class, Command, Completions, Result, Session, Setting, SettingKind, SettingValue, Shell, bail,
    complete, outln,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The first line names the GDB whose commands these are, in the form that editors look for.
/// Several take the first number for GDB's version, so ours comes after it.
pub fn version_text() -> String {
    format!(
        "wavedbg, compatible with GNU gdb (ROCgdb) 16.3\n\
         This is wavedbg {VERSION}, a debugger for AMD GPU programs, with a built-in GPU simulator.\n\
         Licensed under MIT OR Apache-2.0.\n"
    )
}

pub(super) fn register(shell: &Shell) {
    shell.add(
        Command::new(
            "set",
            Class::Data,
            |session, expression| session.call(&*session.shell.find("set variable")?, expression),
            "Change a setting, or evaluate an assignment.\n\
             Usage: set SETTING VALUE, or set EXPRESSION\n\
             Use \"set variable EXPRESSION\" when the expression starts like a setting's name.",
        )
        .completer(complete::expression),
    );
    shell.add(Command::prefix("show", Class::Status, "Show a setting, or all of them."));
    shell.add(
        command(
            "with",
            with,
            "Run a command with a setting changed for its duration.\n\
             Usage: with SETTING [VALUE] [-- COMMAND]\n\
             COMMAND defaults to the last one. Example: with print pretty -- print *this",
        )
        .aliases(&["w"])
        .completer(complete_with),
    );
    let show = |name, text: fn() -> String, help| {
        let handler = move |session: &mut Session, _: &str| {
            session.write(&text());
            Ok(())
        };
        shell.add(Command::new(name, Class::Status, handler, help));
    };
    show("show version", version_text, "Show the debugger's version.");
    show("show configuration", configuration, "Show what the debugger was built for.");
    register_terminal(shell);
    register_history(shell);
}

pub fn configuration() -> String {
    format!(
        "wavedbg {VERSION} was configured as follows:\n   --host=x86_64-linux-gnu --target=x86_64-linux-gnu --enable-targets=amdgcn-amd-amdhsa\n"
    )
}

fn register_terminal(shell: &Shell) {
    let prompt = SettingValue::Text("(gdb) ".into());
    let settings = [
        Setting::new("prompt", SettingKind::EscapedText, prompt, "the prompt.")
            .shows("Gdb's prompt is \"{}\"."),
        Setting::boolean("confirm", true, "whether commands that lose something ask first.")
            .shows("Whether to confirm potentially dangerous operations is {}."),
        Setting::boolean("pagination", true, "whether output waits after each screenful.")
            .shows("State of pagination is {}."),
        Setting::limit("height", 0, "the number of lines in a screenful.")
            .shows("Number of lines gdb thinks are in a page is {}."),
        Setting::limit("width", 0, "the number of characters in a line of the screen.")
            .shows("Number of characters gdb thinks are in a line is {}."),
        Setting::boolean("editing", true, "whether lines can be edited as they are typed.")
            .shows("Editing of command lines as they are typed is {}."),
        Setting::auto_boolean("interactive-mode", "whether questions wait for an answer.")
            .shows("Debugger's interactive mode is {}."),
        Setting::limit_from_zero("max-completions", 200, "the most completions that are listed.")
            .shows("Maximum number of completion candidates is {}."),
    ];
    settings.into_iter().for_each(|setting| shell.add_setting(setting));
}

fn register_history(shell: &Shell) {
    // Init files say `set hist`, which `history-budget` would make ambiguous.
    let help = "Set how typed commands are remembered.";
    shell.add(Command::prefix("set history", Class::Support, help).aliases(&["set hist"]));
    let absolute = |name: &str| {
        std::path::absolute(name).map_or_else(|_| name.into(), |path| path.display().to_string())
    };
    let file = std::env::var("GDBHISTFILE").unwrap_or_else(|_| ".gdb_history".into());
    let settings = [
        Setting::boolean("history save", false, "whether typed commands are kept in a file.")
            .shows("Saving of the history record on exit is {}."),
        Setting::limit_from_zero("history size", 256, "how many typed commands are remembered.")
            .shows("The size of the command history is {}."),
        Setting::limit_from_zero(
            "history remove-duplicates",
            0,
            "how far back a command replaces its twin in the history.",
        )
        .shows("The number of history entries to look back at for duplicates is {}."),
        Setting::filename(
            "history filename",
            &absolute(&file),
            "the file that keeps typed commands.",
        )
        .shows("The filename in which to record the command history is \"{}\".")
        .on_change(move |session, name| {
            // A later `cd` must not move the file.
            session
                .shell
                .store("history filename", SettingValue::Text(absolute(&name.to_string())));
            Ok(())
        }),
    ];
    settings.into_iter().for_each(|setting| shell.add_setting(setting));
}

/// Splits at a `--` that stands alone.
fn split_at_dashes(text: &str) -> Option<(&str, &str)> {
    let alone = |&(at, _): &(usize, &str)| {
        (at == 0 || text[..at].ends_with(' '))
            && text[at + 2..].chars().next().is_none_or(char::is_whitespace)
    };
    let (at, _) = text.match_indices("--").find(alone)?;
    Some((text[..at].trim_end(), text[at + 2..].trim_start()))
}

fn with(session: &mut Session, arguments: &str) -> Result {
    let (assignment, line) = split_at_dashes(arguments).unwrap_or((arguments, ""));
    if arguments.is_empty() {
        bail!("Missing arguments.");
    } else if assignment.is_empty() {
        bail!("Missing setting before '--' delimiter.");
    }
    let line = if line.is_empty() { session.previous_command()? } else { line.into() };
    let found = session.shell.registry.borrow().find_under("set", assignment)?;
    let name = found.command.name.trim_start_matches("set ");
    if session.shell.setting(name).is_none() {
        bail!("Cannot use this setting with the \"with\" command");
    }
    session.with_setting(name, found.arguments, |session| session.execute(&line))
}

fn complete_with(session: &mut Session, text: &str) -> Completions {
    match split_at_dashes(text) {
        Some((_, line)) => complete::command(session, line).within(text, line),
        None => complete::subcommand(session, "set", text),
    }
}

impl Session<'_> {
    /// What a bare `show PREFIX` prints: each setting under it.
    pub(crate) fn show_settings(&mut self, prefix: &str) {
        for setting in self.shell.settings() {
            if prefix.is_empty()
                || setting.name().strip_prefix(prefix).is_some_and(|rest| rest.starts_with(' '))
            {
                outln!(self, "{}:  {}", setting.name(), setting.describe(self));
            }
        }
    }
}
