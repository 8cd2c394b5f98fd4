//! `info breakpoints`.

use engine::{Breakpoint, BreakpointKind, BreakpointLocation, Catch, Disposition, Place};
use machine::Address;
use machine::gpu::Access;

use super::create::FirstConditions;
use super::{catch, command, dprintf};
use crate::{
    Class, Command, NumberList, Result, Session, Shell, Style, Table, data, outln, script, stack,
};

pub(super) fn register(shell: &Shell) {
    shell.add(
        command(
            "info breakpoints",
            |session, list| show(session, list, "breakpoint", session.engine.breakpoints()),
            "List breakpoints, watchpoints and catchpoints.\nUsage: info breakpoints [NUMBER]...",
        )
        .aliases(&["info b"]),
    );
    let all = |session: &mut Session, number: &str| {
        let mut all = [session.engine.breakpoints(), session.engine.hidden_breakpoints()].concat();
        all.retain(|it| number.is_empty() || it.id.to_string() == number);
        show(session, "", "breakpoint", all)
    };
    let help = "List breakpoints, with the hidden ones of scripts.\nUsage: maintenance info breakpoints [NUMBER]";
    shell.add(Command::new("maintenance info breakpoints", Class::Internals, all, help));
    shell.add(command(
        "info watchpoints",
        |session, list| {
            let watchpoints = session.engine.breakpoints().into_iter().filter(is_watchpoint);
            show(session, list, "watchpoint", watchpoints.collect())
        },
        "List watchpoints.\nUsage: info watchpoints [NUMBER]...",
    ));
}

/// The "Type" column.
pub fn type_word(breakpoint: &Breakpoint) -> &'static str {
    match breakpoint.kind {
        BreakpointKind::Code { .. } => "breakpoint",
        BreakpointKind::Dprintf { .. } => "dprintf",
        BreakpointKind::Watch { access: Access::Write, .. } if breakpoint.hardware => {
            "hw watchpoint"
        }
        BreakpointKind::Watch { access: Access::Write, .. } => "watchpoint",
        BreakpointKind::Watch { access: Access::Read, .. } => "read watchpoint",
        BreakpointKind::Watch { access: Access::ReadWrite, .. } => "acc watchpoint",
        BreakpointKind::Catch(_) => "catchpoint",
    }
}

/// The "Disp" column.
pub fn disposition_word(breakpoint: &Breakpoint) -> &'static str {
    match breakpoint.options.disposition {
        Disposition::Keep => "keep",
        Disposition::Delete => "del",
        Disposition::Disable(_) => "dis",
    }
}

fn is_watchpoint(breakpoint: &Breakpoint) -> bool {
    matches!(breakpoint.kind, BreakpointKind::Watch { .. })
}

fn show(session: &mut Session, list: &str, noun: &str, mut breakpoints: Vec<Breakpoint>) -> Result {
    let numbers = NumberList::parse(session, list)?;
    breakpoints.retain(|it| numbers.is_empty() || numbers.contains(it.id.0.unsigned_abs().into()));
    if breakpoints.is_empty() {
        match (noun, list) {
            ("breakpoint", "") => outln!(session, "No breakpoints or watchpoints."),
            ("breakpoint", _) => outln!(session, "No breakpoint or watchpoint matching '{list}'."),
            (_, "") => outln!(session, "No {noun}s."),
            _ => outln!(session, "No {noun} matching '{list}'."),
        }
        return Ok(());
    }
    // As in GDB, a watchpoint makes room for an address that it does not show.
    let is_wide = session.engine.is_live() && breakpoints.iter().any(is_watchpoint);
    let mut table = Table::new(&[
        ("Num", 7),
        ("Type", 14),
        ("Disp", 4),
        ("Enb", 3),
        ("Address", if is_wide { 18 } else { 10 }),
        ("What", 0),
    ]);
    for breakpoint in &breakpoints {
        add_rows(session, &mut table, breakpoint);
    }
    session.write(&table.render());
    if let Some(last) = breakpoints.iter().flat_map(|breakpoint| &breakpoint.locations).last() {
        data::set_next_address(session, Address::global(last.place.address));
    }
    if breakpoints
        .iter()
        .flat_map(|breakpoint| &breakpoint.locations)
        .any(|at| at.condition_error.is_some())
    {
        outln!(session, "(*): Breakpoint condition is invalid at this location.");
    }
    Ok(())
}

fn add_rows(session: &Session, table: &mut Table, breakpoint: &Breakpoint) {
    let is_usable =
        |location: &BreakpointLocation| location.enabled && location.condition_error.is_none();
    let only = match &breakpoint.locations[..] {
        [only] if is_usable(only) => Some(only),
        _ => None,
    };
    let marker = |text| session.styled(Style::Metadata, text);
    let (address, mut what) = match (&breakpoint.kind, only) {
        (BreakpointKind::Watch { expression, by_location, .. }, _) => {
            (String::new(), format!("{}{expression}", if *by_location { "-location " } else { "" }))
        }
        (BreakpointKind::Catch(event), _) => (String::new(), catch::catch_subject(event)),
        (_, Some(only)) => describe_place(session, &only.place),
        _ if breakpoint.is_pending() => {
            let condition =
                pending_condition(session, breakpoint).map(|text| format!(" if {text}"));
            let location = breakpoint.location_text().unwrap_or_default();
            (marker("<PENDING>"), format!("{location}{}", condition.unwrap_or_default()))
        }
        _ => (marker("<MULTIPLE>"), String::new()),
    };
    if let (Some(thread), Some(_)) = (breakpoint.options.thread, only) {
        what += &format!(" thread {thread}");
    }
    let letter = |enabled| if enabled { "y" } else { "n" };
    let (kind, disposition) = (type_word(breakpoint).into(), disposition_word(breakpoint).into());
    table.row(vec![
        breakpoint.id.to_string(),
        kind,
        disposition,
        letter(breakpoint.options.enabled).into(),
        address,
        what,
    ]);
    table.note(&details(session, breakpoint));
    for (location, number) in breakpoint.locations.iter().zip(1..).filter(|_| only.is_none()) {
        let state = match location.enabled {
            _ if location.condition_error.is_some() => "N*",
            true if !breakpoint.options.enabled => "y-",
            enabled => letter(enabled),
        };
        let (address, what) = describe_place(session, &location.place);
        table.row(vec![
            format!("{}.{number}", breakpoint.id),
            String::new(),
            String::new(),
            state.into(),
            address,
            what,
        ]);
    }
}

/// The condition that is shown after a pending location, and not on a line of its own.
fn pending_condition<'a>(session: &Session, breakpoint: &'a Breakpoint) -> Option<&'a String> {
    let first = session.shell.state::<FirstConditions>();
    let is_first = |condition: &&String| first.borrow().0.get(&breakpoint.id) == Some(condition);
    breakpoint.options.condition.as_ref().filter(is_first).filter(|_| breakpoint.is_pending())
}

fn describe_place(session: &Session, place: &Place) -> (String, String) {
    let function = |name| session.styled(Style::Function, name);
    let what = match (&place.source, &place.symbol) {
        (Some(source), _) => {
            let inside = place.function.as_ref().map(|name| format!("in {} ", function(name)));
            format!(
                "{}at {}:{}",
                inside.unwrap_or_default(),
                stack::file_name(session, source),
                source.line
            )
        }
        (None, Some((name, 0))) => format!("<{}>", function(name)),
        (None, Some((name, offset))) => format!("<{}+{offset}>", function(name)),
        (None, None) => String::new(),
    };
    (session.styled(Style::Address, format_args!("{:#018x}", place.address)), what)
}

/// The lines under a breakpoint's row.
fn details(session: &Session, breakpoint: &Breakpoint) -> String {
    let options = &breakpoint.options;
    let mut notes = Vec::new();
    if let BreakpointKind::Catch(Catch::Exception(_, Some(pattern))) = &breakpoint.kind {
        notes.push(format!("matching: {pattern}"));
    }
    let condition =
        options.condition.as_ref().filter(|_| pending_condition(session, breakpoint).is_none());
    notes.extend(condition.map(|condition| format!("stop only if {condition}")));
    notes.extend(options.thread.map(|thread| format!("stop only in thread {thread}")));
    let noun = if matches!(breakpoint.kind, BreakpointKind::Catch(_)) {
        "catchpoint"
    } else {
        "breakpoint"
    };
    match breakpoint.hit_count {
        0 => {}
        1 => notes.push(format!("{noun} already hit 1 time")),
        count => notes.push(format!("{noun} already hit {count} times")),
    }
    if options.ignore_count > 0 {
        notes.push(format!("ignore next {} hits", options.ignore_count));
    }
    if let Disposition::Disable(count @ 2..) = options.disposition {
        let when = if options.ignore_count > 0 { "additional" } else { "next" };
        notes.push(format!("disable after {when} {count} hits"));
    }
    let mut lines = script_lines(breakpoint);
    if let BreakpointKind::Dprintf { format, .. } = &breakpoint.kind {
        lines.insert(0, dprintf::printing_command(&session.shell, format));
    }
    notes.iter().map(|note| format!("\t{note}\n")).collect::<String>()
        + &script::indented(&session.shell, &lines, 8)
}

/// A breakpoint's commands as the user gave them.
pub(super) fn script_lines(breakpoint: &Breakpoint) -> Vec<String> {
    let silent = breakpoint.options.silent.then(|| "silent".to_owned());
    silent.into_iter().chain(breakpoint.options.commands.iter().cloned()).collect()
}
