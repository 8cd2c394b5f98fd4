//! `info sharedlibrary`.

use crate::{Class, Command, Result, Session, Shell, Style, Table, outln, words};

pub(super) fn register(shell: &Shell) {
    let help =
        "List the loaded shared libraries and GPU code objects.\nUsage: info sharedlibrary [REGEX]";
    shell.add(
        Command::new("info sharedlibrary", Class::Files, info_libraries, help)
            .aliases(&["info dll"]),
    );
}

fn info_libraries(session: &mut Session, pattern: &str) -> Result {
    let regex = words::basic_regex(pattern)?;
    let mut libraries = session.engine.libraries();
    libraries.retain(|library| regex.is_match(&library.name));
    if libraries.is_empty() {
        let what = if pattern.is_empty() { "loaded at this time" } else { "matched" };
        outln!(session, "No shared libraries {what}.");
        return Ok(());
    }
    // VS Code takes all after "Yes" for the name.
    let is_read = session.shell.sink().is_machine();
    let is_marked = |library: &engine::Library| !library.has_debug_info && !is_read;
    let mut table =
        Table::new(&[("From", 19), ("To", 19), ("Syms Read", 11), ("Shared Object Library", 0)]);
    for library in &libraries {
        let address = |address: u64| session.styled(Style::Address, format!("{address:#018x}"));
        table.row(vec![
            address(library.text.start),
            address(library.text.end),
            if is_marked(library) { "Yes (*)" } else { "Yes" }.into(),
            session.styled(Style::File, &library.name),
        ]);
    }
    session.write(&table.render());
    if libraries.iter().any(is_marked) {
        outln!(session, "(*): Shared library is missing debugging information.");
    }
    Ok(())
}
