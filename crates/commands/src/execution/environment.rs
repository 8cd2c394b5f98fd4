//! What the program is started with: arguments, environment, directory and terminal.

use std::ffi::OsString;
use std::path::PathBuf;

use super::command;
use crate::{Result, Session, Setting, SettingValue, Shell, bail, complete, outln, words};

fn path_text(path: Option<&PathBuf>) -> SettingValue {
    SettingValue::Text(path.map(|path| path.display().to_string()).unwrap_or_default())
}

fn path_of(value: &SettingValue) -> Option<PathBuf> {
    Some(words::expand_tilde(&value.to_string())).filter(|it| !it.is_empty()).map(PathBuf::from)
}

pub(super) fn register(shell: &Shell) {
    shell.add_setting(
        Setting::text("args", "", "the arguments that the program is started with.")
            .shows("Argument list to give program being debugged when it is started is \"{}\".")
            .read_with(|session| {
                SettingValue::Text(session.engine.settings.launch.arguments.clone())
            })
            .on_change(|session, value| {
                session.engine.settings.launch.arguments = value.to_string();
                Ok(())
            }),
    );
    shell.add_setting(
        Setting::text("cwd", "", "the directory that the program is started in.")
            .shows_with(|_, value| match value.to_string().as_str() {
                "" => "You have not set the inferior's current working directory.\n\
                       The inferior will inherit the debugger's."
                    .into(),
                path => format!("Current working directory that will be used when starting the inferior is \"{path}\"."),
            })
            .on_change(|session, value| {
                session.engine.settings.launch.directory = path_of(value);
                Ok(())
            }),
    );
    shell.add_setting(
        Setting::text("inferior-tty", "", "the terminal that the program is started on.")
            .shows("Terminal for future runs of program being debugged is \"{}\".")
            .read_with(|session| path_text(session.engine.settings.launch.terminal.as_ref()))
            .on_change(|session, value| {
                session.engine.settings.launch.terminal = path_of(value);
                Ok(())
            }),
    );
    let help = "a command that starts the program, such as \"env A=1\" or \"taskset -c 0\".\n\
                It must exec the program, and nothing before it.";
    shell.add_setting(
        Setting::text("exec-wrapper", "", help)
            .shows("The wrapper for running programs is \"{}\".")
            .on_change(|session, value| {
                session.engine.settings.launch.wrapper = value.to_string();
                Ok(())
            }),
    );
    let unwrap = |session: &mut Session, _: &str| session.execute("set exec-wrapper");
    shell.add(command("unset exec-wrapper", unwrap, "Start the program with no wrapper."));
    let tty =
        |session: &mut Session, path: &str| session.execute(&format!("set inferior-tty {path}"));
    shell.add(
        command(
            "tty",
            tty,
            "Set the terminal that the program is started on.\nUsage: tty [TERMINAL]",
        )
        .completer(complete::filename),
    );
    let help = "Give the program an environment variable, from its next run.\nUsage: set environment NAME [=] VALUE";
    shell.add(command("set environment", set, help).aliases(&["set env"]));
    let help = "Take an environment variable from the program, or all of them.\nUsage: unset environment [NAME]";
    shell.add(command("unset environment", unset, help));
    let help =
        "Show the environment that the program is started with.\nUsage: show environment [NAME]";
    shell.add(command("show environment", show, help));
    let help = "Put directories at the front of the program's PATH.\nUsage: path DIRECTORY...";
    shell.add(command("path", path, help).completer(complete::filename));
    shell.add(command("show paths", show_paths, "Show the program's PATH."));
}

fn value_of(session: &Session, name: &str) -> Option<String> {
    let found = session.engine.settings.launch.environment.iter().find(|(known, _)| known == name);
    found.map(|(_, value)| value.to_string_lossy().into())
}

fn store(session: &mut Session, name: &str, value: &str) {
    let environment = &mut session.engine.settings.launch.environment;
    environment.retain(|(known, _)| known != name);
    environment.push((OsString::from(name), value.into()));
}

fn set(session: &mut Session, arguments: &str) -> Result {
    let (name, rest) =
        arguments.split_at(arguments.find([' ', '\t', '=']).unwrap_or(arguments.len()));
    match (name, rest) {
        ("", "") => bail!("Argument required (environment variable and value)."),
        ("", _) => bail!("Argument required (environment variable to set)."),
        _ => {}
    }
    let value = rest.trim_start().strip_prefix('=').unwrap_or(rest).trim_start();
    if value.is_empty() {
        outln!(session, "Setting environment variable \"{name}\" to null value.");
    }
    store(session, name, value);
    Ok(())
}

fn unset(session: &mut Session, name: &str) -> Result {
    if !name.is_empty() {
        session.engine.settings.launch.environment.retain(|(known, _)| known != name);
    } else if !session.is_interactive() || session.query("Delete all environment variables?")? {
        session.engine.settings.launch.environment.clear();
    }
    Ok(())
}

fn show(session: &mut Session, name: &str) -> Result {
    match value_of(session, name) {
        Some(value) => outln!(session, "{name} = {value}"),
        None if !name.is_empty() => outln!(session, "Environment variable \"{name}\" not defined."),
        None => {
            for (name, value) in &session.engine.settings.launch.environment {
                outln!(session, "{}={}", name.display(), value.display());
            }
        }
    }
    Ok(())
}

fn path(session: &mut Session, directories: &str) -> Result {
    let added = directories.split([':', ' ', '\t']).filter(|it| !it.is_empty());
    let absolute =
        |it: &str| Ok(std::path::absolute(words::expand_tilde(it))?.display().to_string());
    let mut list = added.map(absolute).collect::<Result<Vec<String>>>()?;
    let old = value_of(session, "PATH").unwrap_or_default();
    let kept: Vec<_> =
        old.split(':').filter(|it| !it.is_empty() && !list.iter().any(|new| new == it)).collect();
    list.extend(kept.into_iter().map(String::from));
    store(session, "PATH", &list.join(":"));
    if session.is_interactive() { show_paths(session, "") } else { Ok(()) }
}

fn show_paths(session: &mut Session, _: &str) -> Result {
    outln!(
        session,
        "Executable and object file path: {}",
        value_of(session, "PATH").unwrap_or_default()
    );
    Ok(())
}
