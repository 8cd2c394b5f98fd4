//! Runs the `NAME-gdb.py` scripts that come with programs and libraries, from trusted places only.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use commands::{
    Class, Command, Result, Session, Setting, SettingValue, Shell, Table, bail, complete, outln,
    words,
};
use serde_json::json;

use crate::bridge::Python;

const SYSTEM_DIRECTORIES: &str = "$debugdir:$datadir/auto-load";

#[derive(Default)]
struct Scripts {
    generation: Option<u64>,
    modules: HashSet<String>,
    found: Vec<Script>,
}

#[derive(Clone)]
struct Script {
    path: PathBuf,
    module: String,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// Nearly every C++ program has libstdc++'s printers, so Python is not started for them until one
    /// of that library's types is printed.
    Deferred,
    Waiting,
    Loaded,
    Declined,
}

pub fn register(shell: &Shell) {
    let help = "whether the Python scripts that come with programs and libraries are run.";
    shell.add_setting(
        Setting::boolean("auto-load python-scripts", true, help)
            .shows("Auto-loading of Python scripts is {}."),
    );
    let help = "the directories in which NAME-gdb.py is sought, besides that of NAME itself.";
    shell.add_setting(
        Setting::filename("auto-load scripts-directory", SYSTEM_DIRECTORIES, help)
            .shows("List of directories from which to load auto-loaded scripts is {}."),
    );
    let help = "the directories whose scripts are trusted to run by themselves.\nColons separate them; / trusts all.";
    shell.add_setting(
        Setting::filename("auto-load safe-path", SYSTEM_DIRECTORIES, help)
            .shows("List of directories from which it is safe to auto-load files is {}."),
    );
    let help =
        "Trust the scripts under one more directory.\nUsage: add-auto-load-safe-path DIRECTORY";
    shell.add(
        Command::new("add-auto-load-safe-path", Class::Support, trust, help)
            .completer(complete::filename),
    );
    let help = "List the Python scripts that came with the program and its libraries.\n\
                Usage: info auto-load python-scripts [REGEX]";
    shell.add(Command::new("info auto-load python-scripts", Class::Status, list, help));
}

fn trust(session: &mut Session, directory: &str) -> Result {
    if directory.is_empty() {
        bail!("Argument required (a directory).");
    }
    let all = format!("{}:{directory}", session.shell.text("auto-load safe-path"));
    session.shell.store("auto-load safe-path", SettingValue::Text(all));
    Ok(())
}

fn list(session: &mut Session, pattern: &str) -> Result {
    let regex = words::regex(pattern)?;
    run_deferred(session);
    let mut table = Table::new(&[("Loaded", 7), ("Script", 0)]);
    for script in &session.shell.state::<Scripts>().borrow().found {
        let name = script.path.to_string_lossy();
        if regex.is_match(&name) {
            table.row(vec![
                if script.state == State::Loaded { "Yes" } else { "No" }.into(),
                name.into(),
            ]);
        }
    }
    match table.is_empty() {
        true => outln!(session, "No auto-load scripts."),
        false => session.write(&table.render()),
    }
    Ok(())
}

fn directories(session: &Session, setting: &str) -> Vec<PathBuf> {
    let text = session.shell.text(setting).replace("$datadir", "/usr/share/gdb");
    let text = text.replace("$debugdir", &session.shell.text("debug-file-directory"));
    text.split(':')
        .filter_map(|name| Path::new(&words::expand_tilde(name)).canonicalize().ok())
        .collect()
}

fn script_for(session: &Session, module: &str) -> Option<PathBuf> {
    let mut beside = Path::new(module).canonicalize().ok()?.into_os_string();
    beside.push("-gdb.py");
    let relative = Path::new(&beside).strip_prefix("/").ok()?;
    let elsewhere = directories(session, "auto-load scripts-directory")
        .into_iter()
        .map(|root| root.join(relative));
    std::iter::once(beside.clone().into()).chain(elsewhere).find(|path: &PathBuf| path.is_file())
}

/// Looks for the scripts of modules that are new, and runs those that cannot wait.
pub fn scan(session: &mut Session) {
    let (scripts, program) = (session.shell.state::<Scripts>(), session.engine.program());
    if scripts.borrow_mut().generation.replace(program.generation()) != Some(program.generation())
        && session.shell.boolean("auto-load python-scripts")
    {
        let scripts = &mut *scripts.borrow_mut();
        for module in
            program.modules().iter().filter(|module| !module.is_gpu()).map(symbols::Module::name)
        {
            let path = scripts
                .modules
                .insert(module.into())
                .then(|| script_for(session, module))
                .flatten();
            let state = if module.contains("libstdc++") { State::Deferred } else { State::Waiting };
            scripts.found.extend(path.map(|path| Script { path, module: module.into(), state }));
        }
    }
    run_all(
        session,
        if Python::of(session).is_running() {
            &[State::Waiting, State::Deferred]
        } else {
            &[State::Waiting]
        },
    );
}

pub fn run_deferred(session: &mut Session) {
    scan(session);
    run_all(session, &[State::Deferred]);
}

fn run_all(session: &mut Session, states: &[State]) {
    let scripts = session.shell.state::<Scripts>();
    let next = || scripts.borrow().found.iter().position(|script| states.contains(&script.state));
    while let Some(index) = next() {
        let script = scripts.borrow().found[index].clone();
        // Marked first, since running it comes back here.
        scripts.borrow_mut().found[index].state = State::Declined;
        match run(session, &script) {
            Ok(()) => scripts.borrow_mut().found[index].state = State::Loaded,
            Err(error) => session.warn(error),
        }
    }
}

fn run(session: &mut Session, script: &Script) -> Result {
    let (real, name) = (script.path.canonicalize()?, script.path.display());
    if !directories(session, "auto-load safe-path").iter().any(|safe| real.starts_with(safe)) {
        bail!(
            "File \"{name}\" auto-loading has been declined by your `auto-load safe-path' set to \"{}\".\n\
             To trust it, give \"add-auto-load-safe-path {name}\" before the program is loaded.",
            session.shell.text("auto-load safe-path")
        );
    }
    let python = Python::of(session);
    python.start(session)?;
    python.call(session, "run_file", json!([real.to_string_lossy(), null, script.module])).map(drop)
}
