//! `info source` and `info sources`.

use symbols::SourceFile;

use super::text::{self, Source};
use crate::{Class, Command, Dashed, Options, Result, Session, Shell, Style, bail, outln, words};

pub(super) fn register(shell: &Shell) {
    let help = "Describe the current source file.\nUsage: info source";
    shell.add(Command::new("info source", Class::Files, info_source, help));
    let help = "List the source files of each module.\n\
                Usage: info sources [-dirname | -basename] [--] [REGEX]\n\
                The expression is matched against whole paths, unless an option names a part.";
    shell.add(Command::new("info sources", Class::Files, info_sources, help));
}

fn info_source(session: &mut Session, _: &str) -> Result {
    let Some(file) = super::list::current(session).map(|position| position.file) else {
        outln!(session, "No current source file.");
        return Ok(());
    };
    outln!(session, "Current source file is {}", file.name());
    if let Some(directory) = file.compilation_directory() {
        outln!(session, "Compilation directory is {directory}");
    }
    let source = Source::of(session, &file);
    if file.embedded_text().is_some() {
        outln!(session, "Its text is embedded in the debug information.");
    } else if let Some(path) = &source.path {
        outln!(session, "Located in {}", path.display());
    }
    if let Ok(lines) = &source.lines {
        outln!(
            session,
            "Contains {} line{}.",
            lines.len(),
            if lines.len() == 1 { "" } else { "s" }
        );
    }
    // A HIP file is compiled twice, and the frame says which is meant.
    let function = session.engine.selected_frame().ok().and_then(|frame| frame.function);
    let of_frame = function.map(|function| function.compilation());
    let of_frame = of_frame.filter(|unit| unit.file.as_ref() == Some(&file));
    if let Some(unit) = of_frame.or_else(|| session.engine.program().compilation_of(&file)) {
        outln!(session, "Source language is {}.", unit.language);
        outln!(
            session,
            "Producer is {}.",
            if unit.producer.is_empty() { "unknown" } else { unit.producer }
        );
        outln!(session, "Compiled with DWARF {} debugging format.", unit.dwarf_version);
        let verb = if unit.has_macros { "Includes" } else { "Does not include" };
        outln!(session, "{verb} preprocessor macro info.");
    }
    Ok(())
}

fn info_sources(session: &mut Session, arguments: &str) -> Result {
    let (options, pattern) =
        Options::take(&[Dashed::Flag("dirname"), Dashed::Flag("basename")], arguments)?;
    let (by_folder, by_base) = (options.is_on("dirname"), options.is_on("basename"));
    if by_folder && by_base {
        bail!("You cannot give both -basename and -dirname to 'info sources'.");
    } else if (by_folder || by_base) && pattern.is_empty() {
        bail!("Missing REGEXP for 'info sources'.");
    }
    let regex = words::basic_regex(pattern)?;
    let modules: Vec<_> = session.engine.program().known_modules().cloned().collect();
    if modules.is_empty() {
        bail!("No symbol table is loaded.  Use the \"file\" command.");
    }
    for module in modules {
        session.check_interrupt()?;
        let shown = |file: &SourceFile| {
            let path = text::recorded_name(session, file);
            let (folder, base) = path.rsplit_once('/').unwrap_or(("", &path));
            let part = if by_folder {
                folder
            } else if by_base {
                base
            } else {
                &path
            };
            regex.is_match(part).then(|| session.styled(Style::File, &path))
        };
        let names: Vec<_> = module.source_files().iter().filter_map(shown).collect();
        outln!(session, "{}:", session.styled(Style::File, module.name()));
        if !module.has_debug_info() {
            outln!(session, "(Objfile has no debug information.)");
        }
        outln!(session, "\n{}{}", names.join(", "), if names.is_empty() { "" } else { "\n" });
    }
    Ok(())
}
