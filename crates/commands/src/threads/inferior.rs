//! The one inferior: the program under the debugger.

use super::{command, marker, select, selected};
use crate::{NumberList, Result, Session, Shell, Table, bail, outln};

pub(super) fn register(shell: &Shell) {
    shell.add(command(
        "info inferiors",
        info_inferiors,
        "Describe the program being debugged, which is inferior 1.",
    ));
    shell.add(command(
        "inferior",
        inferior,
        "Select the program being debugged. There is only one.\nUsage: inferior [1]",
    ));
}

pub(crate) fn describe_inferior(session: &Session) -> String {
    match session.engine.pid() {
        _ if !session.engine.is_live() => "<null>".into(),
        None if !session.engine.has_process() => "GPU core".into(),
        Some(pid) => format!("process {pid}"),
        None => "launch file".into(),
    }
}

fn executable(session: &Session) -> Option<String> {
    session.engine.program_path().map(|path| path.display().to_string())
}

fn info_inferiors(session: &mut Session, list: &str) -> Result {
    if !list.is_empty() && !NumberList::parse(session, list)?.contains(1) {
        outln!(session, "No inferiors.");
        return Ok(());
    }
    let mut table = Table::new(&[
        ("", 1),
        ("Num", 4),
        ("Description", 17),
        ("Connection", 20),
        ("Executable", 17),
        ("", 0),
    ]);
    let connection = match (session.engine.has_process(), session.engine.is_live()) {
        (true, _) => "1 (native)",
        (false, true) => "1 (core)",
        (false, false) => "",
    };
    let (description, executable) =
        (describe_inferior(session), executable(session).unwrap_or_default());
    table.row(vec![
        marker(true),
        "1".into(),
        description,
        connection.into(),
        executable,
        String::new(),
    ]);
    session.write(&table.render());
    Ok(())
}

fn inferior(session: &mut Session, number: &str) -> Result {
    let executable = executable(session).unwrap_or_else(|| "<noexec>".into());
    let description = format!("1 [{}] ({executable})", describe_inferior(session));
    if number.is_empty() {
        outln!(session, "[Current inferior is {description}]");
        return Ok(());
    }
    match session.evaluate_integer(number)? {
        1 => outln!(session, "[Switching to inferior {description}]"),
        other => bail!("Inferior ID {other} not known."),
    }
    selected(session).map_or(Ok(()), |thread| select::switch_to(session, &thread))
}
