//! Where source files and debug files are sought: `directory` and `set substitute-path`.

use std::path::{Path, PathBuf};

use symbols::SourceFile;

use super::text::Cache;
use crate::{
    Class, Command, Result, Session, Setting, SettingValue, Shell, bail, complete, outln, words,
};

const DEFAULT_DIRECTORIES: &str = "$cdir:$cwd";

/// Each is the start of a path, and what to put in its place.
#[derive(Default)]
struct Substitutions(Vec<(String, String)>);

pub(super) fn register(shell: &Shell) {
    let help = "Put directories at the front of the search path for source files.\n\
                Usage: directory [DIRECTORY...]\n\
                Without any, the path goes back to the compilation directory and the current one.";
    shell.add(
        Command::new("directory", Class::Files, directory, help)
            .completer(complete::filename)
            .no_repeat(),
    );
    let help = "the search path for source files.\n\
                Colons separate directories. $cdir is the one that a file was compiled in, and $cwd \
                the current one.";
    shell.add_setting(
        Setting::filename("directories", DEFAULT_DIRECTORIES, help)
            .shows("Source directories searched: {}")
            .on_change(|session, _| {
                let given = words::split_quoted(&session.shell.text("directories")).join(":");
                set_directories(session, &given, DEFAULT_DIRECTORIES)
            }),
    );
    let help = "the directories that hold separate debug files.\n\
                Colons separate them. Set this before the program is loaded.";
    shell.add_setting(
        Setting::filename("debug-file-directory", "/usr/lib/debug", help)
            .shows("The directory where separate debug symbols are searched for is \"{}\".")
            .on_change(|session, _| {
                let directories = session.shell.text("debug-file-directory");
                symbols::set_debug_directories(std::env::split_paths(&directories).collect());
                Ok(())
            }),
    );
    let help = "Look for source files under TO when their recorded paths start with FROM.\n\
                Usage: set substitute-path FROM TO";
    shell.add(
        Command::new("set substitute-path", Class::Files, substitute, help)
            .completer(complete::filename),
    );
    let help =
        "Delete one rule of \"set substitute-path\", or all.\nUsage: unset substitute-path [FROM]";
    shell.add(Command::new("unset substitute-path", Class::Files, unsubstitute, help));
    let help = "Show the rules of \"set substitute-path\".\nUsage: show substitute-path [PATH]";
    shell.add(Command::new("show substitute-path", Class::Files, show_substitutions, help));
}

fn directory(session: &mut Session, arguments: &str) -> Result {
    if !arguments.is_empty() {
        let added = words::split_quoted(arguments).join(":");
        set_directories(session, &added, &session.shell.text("directories"))?;
    } else if !session.is_interactive() || session.query("Reinitialize source path to empty? ")? {
        set_directories(session, "", DEFAULT_DIRECTORIES)?;
    }
    if session.is_interactive() {
        outln!(session, "Source directories searched: {}", session.shell.text("directories"));
    }
    Ok(())
}

fn set_directories(session: &mut Session, added: &str, kept: &str) -> Result {
    let mut all = Vec::new();
    for name in added.split(':').filter(|name| !name.is_empty()) {
        if name.starts_with('$') {
            all.push(name.to_owned());
            continue;
        }
        let path: PathBuf = std::path::absolute(words::expand_tilde(name))?.components().collect();
        match path.metadata() {
            Ok(stat) if stat.is_dir() => {}
            Ok(_) => session.warn(format!("{} is not a directory.", path.display())),
            Err(error) => {
                session.report(format!("Warning: {}", crate::Error::file(path.display(), &error)))
            }
        }
        all.push(path.to_string_lossy().into_owned());
    }
    all.extend(kept.split(':').map(String::from));
    let mut seen = std::collections::HashSet::new();
    all.retain(|name| seen.insert(name.clone()));
    session.shell.store("directories", SettingValue::Text(all.join(":")));
    Cache::clear(session);
    Ok(())
}

fn substitute(session: &mut Session, arguments: &str) -> Result {
    let (from, to) = match &words::split_quoted(arguments)[..] {
        [] | [_] => bail!("Incorrect usage, too few arguments in command"),
        [from, _] if from.is_empty() => bail!("First argument must be at least one character long"),
        [from, to] => (without_final_slash(from), without_final_slash(to)),
        _ => bail!("Incorrect usage, too many arguments in command"),
    };
    let rules = session.shell.state::<Substitutions>();
    rules.borrow_mut().0.retain(|(other, _)| *other != from);
    rules.borrow_mut().0.push((from, to));
    Cache::clear(session);
    Ok(())
}

fn without_final_slash(path: &str) -> String {
    path.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(path).into()
}

fn unsubstitute(session: &mut Session, arguments: &str) -> Result {
    let rules = session.shell.state::<Substitutions>();
    match &words::split_quoted(arguments)[..] {
        [] if session.query("Delete all source path substitution rules? ")? => {
            rules.borrow_mut().0.clear()
        }
        [] => bail!("Canceled"),
        [from] => {
            let index = rules.borrow().0.iter().position(|(other, _)| other == from);
            let Some(index) = index else { bail!("No substitution rule defined for `{from}'") };
            rules.borrow_mut().0.remove(index);
        }
        _ => bail!("Incorrect usage, too many arguments in command"),
    }
    Cache::clear(session);
    Ok(())
}

fn show_substitutions(session: &mut Session, arguments: &str) -> Result {
    let wanted = words::split_quoted(arguments);
    match &wanted[..] {
        [] => outln!(session, "List of all source path substitution rules:"),
        [path] => outln!(session, "Source path substitution rule matching `{path}':"),
        _ => bail!("Too many arguments in command"),
    }
    for (from, to) in &session.shell.state::<Substitutions>().borrow().0 {
        if wanted.iter().all(|path| Path::new(path).starts_with(from)) {
            outln!(session, "  `{from}' -> `{to}'.");
        }
    }
    Ok(())
}

pub(super) fn substituted(session: &Session, path: &Path) -> PathBuf {
    let replace = |(from, to): &(String, String)| {
        Some(Path::new(to).join(path.strip_prefix(from).ok()?).components().collect())
    };
    let replaced = session.shell.state::<Substitutions>().borrow().0.iter().find_map(replace);
    replaced.unwrap_or_else(|| path.into())
}

/// Tries the recorded name under each directory, then the whole recorded path, then its last part.
/// The program's own directory comes last, for a program that has moved along with its source.
pub(super) fn find(session: &Session, file: &SourceFile) -> Option<PathBuf> {
    let (name, path) =
        (substituted(session, Path::new(file.name())), substituted(session, file.path()));
    let expand = |directory: &str| match directory {
        "$cdir" => Some(substituted(session, Path::new(file.compilation_directory()?))),
        "$cwd" => std::env::current_dir().ok(),
        other => Some(other.into()),
    };
    let mut directories: Vec<_> =
        session.shell.text("directories").split(':').filter_map(expand).collect();
    directories.extend(session.engine.program_path().and_then(Path::parent).map(Path::to_owned));
    let tails = [&name, &path, Path::new(path.file_name()?)];
    let tails = tails.map(|tail: &Path| tail.strip_prefix("/").unwrap_or(tail));
    let searched =
        tails.iter().flat_map(|tail| directories.iter().map(move |folder| folder.join(tail)));
    let mut candidates = name.is_absolute().then(|| name.clone()).into_iter().chain(searched);
    std::path::absolute(candidates.find(|candidate| candidate.is_file())?).ok()
}
