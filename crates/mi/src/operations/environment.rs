//! Files, folders, settings, the console, and what this interface can do.

use commands::{Result, SettingValue, bail};

use super::{Call, Operation, Quiet, operation};
use crate::record::{Fields, field, list, quoted};

pub const OPERATIONS: &[Operation] = &[
    operation("gdb-exit", exit),
    operation("gdb-set", |call| call.console("set")).quiet(Quiet::Settings),
    operation("gdb-show", show),
    operation("gdb-version", |call| call.execute("show version")),
    operation("file-exec-and-symbols", load),
    operation("file-exec-file", load),
    operation("file-symbol-file", load),
    operation("environment-cd", change_folder),
    operation("environment-pwd", |_| Ok(field("cwd", std::env::current_dir()?.display()))),
    operation("environment-directory", add_source_folders).quiet(Quiet::Settings),
    operation("inferior-tty-set", set_terminal).quiet(Quiet::Settings),
    operation("inferior-tty-show", show_terminal),
    operation("interpreter-exec", interpret).selecting(),
    operation("complete", complete),
    operation("list-features", |_| Ok(list(FEATURES.map(quoted)).into_field("features"))),
    operation("list-target-features", |call| {
        // Emacs asks before the run, and would otherwise change to non-stop mode.
        let features = ["async", "reverse"].into_iter().filter(|_| call.session.engine.is_live());
        Ok(list(features.map(quoted)).into_field("features"))
    }),
    operation("info-gdb-mi-command", command_exists),
];

const FEATURES: [&str; 12] = [
    "frozen-varobjs",
    "pending-breakpoints",
    "thread-info",
    "data-read-memory-bytes",
    "breakpoint-notifications",
    "language-option",
    "info-gdb-mi-command",
    "undefined-command-error-code",
    "exec-run-start-option",
    "data-disassemble-a-option",
    "simple-values-ref-types",
    "python",
];

fn exit(call: &mut Call) -> Result<Fields> {
    call.session.shell.request_exit(0);
    Ok(Fields::default())
}

fn setting(call: &Call, name: &str) -> Option<SettingValue> {
    call.session.shell.setting(name).map(|setting| setting.value(call.session))
}

fn show(call: &mut Call) -> Result<Fields> {
    let Some(setting) = call.session.shell.setting(call.request.text) else {
        return call.console("show");
    };
    let fields = field("value", setting.value(call.session));
    if !setting.name().starts_with("amdgpu ") {
        return Ok(fields);
    }
    let is_memory = setting.name().ends_with("memory");
    let what = if is_memory { engine::Precision::Memory } else { engine::Precision::Arithmetic };
    let is_effective = call.session.engine.is_precise(what);
    Ok(fields
        .text("verbose", setting.describe(call.session) + "\n")
        .text("effective-value", SettingValue::Boolean(is_effective)))
}

fn load(call: &mut Call) -> Result<Fields> {
    match &call.request.arguments()?.words[..] {
        [] => call.session.engine.unload_program(),
        [path] => call.session.engine.load_program(&std::path::absolute(path)?)?,
        _ => return call.console("file"),
    }
    Ok(Fields::default())
}

fn change_folder(call: &mut Call) -> Result<Fields> {
    let [folder] = call.request.arguments()?.exactly("DIRECTORY")?;
    call.execute(&format!("cd {folder}"))
}

fn add_source_folders(call: &mut Call) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    if arguments.take_options(&["-r"])?.has("-r") {
        call.execute("directory")?;
    }
    for folder in arguments.words.iter().rev() {
        let escaped = folder.replace('\\', r"\\").replace('"', "\\\"");
        call.execute(&format!("directory \"{escaped}\""))?;
    }
    Ok(Fields::default().optional("source-path", setting(call, "directories")))
}

fn set_terminal(call: &mut Call) -> Result<Fields> {
    let path = call.request.arguments()?.words.join(" ");
    call.execute(&format!("set inferior-tty {path}"))
}

fn show_terminal(call: &mut Call) -> Result<Fields> {
    let terminal = call.session.engine.settings.launch.terminal.as_ref();
    Ok(Fields::default().optional("inferior_tty_terminal", terminal.map(|path| path.display())))
}

fn interpret(call: &mut Call) -> Result<Fields> {
    let arguments = call.request.arguments()?;
    let [interpreter, commands @ ..] = &arguments.words[..] else {
        return Err(arguments.usage("-interpreter-exec interp command"));
    };
    if commands.is_empty() {
        return Err(arguments.usage("-interpreter-exec interp command"));
    } else if interpreter != "console" {
        return Err(arguments.error(&format!("could not find interpreter \"{interpreter}\"")));
    }
    commands.iter().try_for_each(|command| call.mi.run_console(call.session, command))?;
    Ok(Fields::default())
}

fn complete(call: &mut Call) -> Result<Fields> {
    let [line] = &call.request.arguments()?.words[..] else { bail!("Usage: -complete COMMAND") };
    let limit = call.session.shell.limit("max-completions").unwrap_or(usize::MAX);
    if limit == 0 {
        bail!("max-completions is zero, completion is disabled.");
    }
    let found = call.session.complete(line);
    let whole = |candidate| format!("{}{candidate}", &line[..found.start]);
    let matches: Vec<String> = found.candidates.iter().take(limit).map(whole).collect();
    let fields = Fields::default()
        .optional("completion", variables::common_prefix(&matches))
        .item("matches", list(matches.iter().map(quoted)));
    Ok(fields.text("max_completions_reached", u8::from(matches.len() == limit)))
}

fn command_exists(call: &mut Call) -> Result<Fields> {
    let [name] = call.request.arguments()?.exactly("MI_COMMAND_NAME")?;
    let exists = super::find(&call.session.shell, name.trim_start_matches('-')).is_ok();
    Ok(field("exists", exists).tuple().into_field("command"))
}
