//! Choosing the program to debug, and leaving it.

use std::path::{Path, PathBuf};

use symbols::Section;

use super::command;
use crate::{
    Class, Command, Dashed, Options, Result, Session, Shell, Style, bail, complete, outln, words,
};

pub(super) fn register(shell: &Shell) {
    shell.add(
        Command::new(
            "file",
            Class::Files,
            file,
            "Choose the program to debug: an executable or a launch file.\n\
             Usage: file [PROGRAM]\n\
             With no argument, forget the program.",
        )
        .completer(complete::filename)
        .no_repeat(),
    );
    shell.add(
        Command::new(
            "info files",
            Class::Files,
            info_files,
            "List the sections of the program and its libraries.",
        )
        .aliases(&["info target"]),
    );
    let help = "List the program's sections, with their places in its file.";
    shell.add(Command::new("maintenance info sections", Class::Internals, list_sections, help));
    let forget_libraries = |session: &mut Session, _: &str| {
        session.engine.forget_libraries();
        Ok(())
    };
    let help = "Forget the symbols of the host's libraries, until the next one is loaded.";
    shell.add(Command::new("nosharedlibrary", Class::Files, forget_libraries, help));
    let read_libraries = |session: &mut Session, _: &str| Ok(session.engine.read_libraries()?);
    let help = "Read the symbols of the host's libraries again, after \"nosharedlibrary\".";
    shell.add(Command::new("sharedlibrary", Class::Files, read_libraries, help));
    shell.add(
        command("quit", quit, "Leave the debugger.\nUsage: quit [STATUS]").aliases(&["q", "exit"]),
    );
}

/// The file itself, or else the program of that name on the `PATH`.
fn locate(name: &str) -> PathBuf {
    let path = PathBuf::from(words::expand_tilde(name));
    if path.exists() || name.contains('/') {
        return path;
    }
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&folders).map(|folder| folder.join(name));
    places.find(|place| place.is_file()).unwrap_or(path)
}

fn file(session: &mut Session, arguments: &str) -> Result {
    // Symbols are always read as they are needed.
    let (_, arguments) = Options::take(&[Dashed::Flag("readnow")], arguments)?;
    if session.engine.has_process() {
        let question =
            "A program is being debugged already.\nAre you sure you want to change the file?";
        session.confirm(question, "File not changed.")?;
    }
    match &words::split_quoted(arguments)[..] {
        [] => forget(session),
        [name] => session.load_program(name),
        [_, extra, ..] => bail!("Unrecognized argument \"{extra}\""),
    }
}

fn forget(session: &mut Session) -> Result {
    if session.is_interactive() {
        outln!(session, "No executable file now.");
    }
    if let Some(path) = session.engine.program_path() {
        session.confirm(
            &format!("Discard symbol table from `{}'?", path.display()),
            "Not confirmed.",
        )?;
    }
    session.engine.unload_program();
    if session.is_interactive() {
        outln!(session, "No symbol file now.");
    }
    Ok(())
}

impl Session<'_> {
    /// What `file NAME` does.
    pub fn load_program(&mut self, name: &str) -> Result {
        let path = locate(name);
        if self.engine.program_path().is_some() && path.exists() {
            self.confirm(
                &format!("Load new symbol table from \"{}\"?", path.display()),
                "Not confirmed.",
            )?;
        }
        self.engine.load_program(&path)?;
        if self.is_interactive() {
            let name = self.styled(Style::File, path.display());
            outln!(self, "Reading symbols from {name}...");
            if self
                .engine
                .program()
                .modules()
                .first()
                .is_some_and(|module| !module.has_debug_info())
            {
                outln!(self, "(No debugging symbols found in {name})");
            }
        }
        Ok(())
    }
}

fn info_files(session: &mut Session, _: &str) -> Result {
    let modules = session.engine.program().modules();
    let Some(first) = modules.first() else { return Ok(()) };
    let executable =
        modules.iter().find(|it| session.engine.program_path() == Some(Path::new(it.name())));
    let main = executable.unwrap_or(first);
    let kind = file_type(main);
    outln!(session, "Symbols from \"{}\".", main.name());
    for core in session.engine.core_files() {
        outln!(session, "Local core dump file:\n\t`{}', file type {kind}.", core.display());
    }
    outln!(session, "Local exec file:");
    outln!(session, "\t`{}', file type {kind}.\n\tEntry point: {:#x}", main.name(), main.entry());
    for module in std::iter::once(main).chain(modules.iter().filter(|it| *it != main)) {
        let owner = if module == main { String::new() } else { format!(" in {}", module.name()) };
        for Section { name, range, .. } in module.sections() {
            outln!(session, "\t{:#018x} - {:#018x} is {name}{owner}", range.start, range.end);
        }
    }
    Ok(())
}

fn list_sections(session: &mut Session, _: &str) -> Result {
    let Some(main) = session.engine.program().modules().first() else { return Ok(()) };
    outln!(session, "Exec file: `{}', file type {}.", main.name(), file_type(main));
    for (index, section) in main.sections().into_iter().enumerate() {
        let Section { name, range, is_code, offset } = section;
        let flags = match (offset, is_code) {
            (None, _) => "ALLOC",
            (_, true) => "ALLOC LOAD READONLY CODE HAS_CONTENTS",
            (_, false) => "ALLOC LOAD DATA HAS_CONTENTS",
        };
        let (index, offset) = (format!("[{index}]"), offset.unwrap_or(0));
        let addresses = format!("{:#010x}->{:#010x}", range.start, range.end);
        outln!(session, " {index:8} {addresses} at {offset:#010x}: {name} {flags}");
    }
    Ok(())
}

fn file_type(module: &symbols::Module) -> &'static str {
    if module.is_gpu() { "elf64-amdgpu" } else { "elf64-x86-64" }
}

fn quit(session: &mut Session, arguments: &str) -> Result {
    let status = if arguments.is_empty() { 0 } else { session.evaluate_integer(arguments)? };
    if session.engine.has_process() {
        let fate = if session.engine.was_attached() { "detached" } else { "killed" };
        let inferior = crate::threads::describe_inferior(session);
        let question = format!(
            "A debugging session is active.\n\n\tInferior 1 [{inferior}] will be {fate}.\n\nQuit anyway?"
        );
        session.confirm(&question, "Not confirmed.")?;
    }
    session.shell.request_exit(status as i32);
    Ok(())
}

/// Kills a program that the debugger started, and lets go of one that it attached to.
pub fn leave(session: &mut Session) -> Result {
    if session.engine.is_live() && session.engine.was_attached() {
        session.engine.detach()?;
        session.deliver_events();
    } else if session.engine.is_live() {
        session.engine.kill()?;
    }
    Ok(())
}
