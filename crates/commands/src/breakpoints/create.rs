//! `break`, `watch` and their kin.

use std::collections::BTreeMap;

use engine::{Breakpoint, BreakpointId, BreakpointKind, Disposition, NewBreakpoint};
use machine::gpu::Access;

use super::clauses::{apply_clauses, split_clauses};
use super::command;
use super::mention::{Latest, mention, note_neighbours, warn_of_invalid_conditions};
use crate::{
    Completions, Dashed, Options, Result, Session, Setting, SettingValue, Shell, bail, complete,
    outln,
};

pub(super) fn register(shell: &Shell) {
    let breaks = |name, disposition, help| {
        command(name, move |session, text| set_breakpoint(session, text, disposition), help)
            .completer(complete_break)
    };
    shell.add(
        breaks(
            "break",
            Disposition::Keep,
            "Stop the program at a place in its code.\n\
             Usage: break [LOCATION] [thread ID] [-force-condition] [if CONDITION]\n\
             LOCATION is FUNCTION, LINE, FILE:LINE, FILE:FUNCTION, FUNCTION:LABEL, +N, -N or\n\
             *ADDRESS; without one, it is the selected frame's next instruction.\n\
             On the GPU, CONDITION is tested in each active lane, and the wave stops if it holds\n\
             in any. A breakpoint in a kernel shows as pending until that code is loaded.",
        )
        .aliases(&["b", "br", "bre", "brea"]),
    );
    shell.add(
        breaks("tbreak", Disposition::Delete, "Like \"break\", but deleted at its first stop.")
            .aliases(&["tb"]),
    );
    shell.add(breaks(
        "hbreak",
        Disposition::Keep,
        "The same as \"break\": no debug register is used.",
    ));
    shell.add(breaks(
        "thbreak",
        Disposition::Delete,
        "The same as \"tbreak\": no debug register is used.",
    ));
    shell.add(command(
        "rbreak",
        break_on_matches,
        "Set a breakpoint on each function whose name matches.\nUsage: rbreak [FILE:]REGEX",
    ));
    let watches = |name: &str, access, summary: &str| {
        let help = format!(
            "Stop the program when an expression {summary}.\n\
             Usage: {name} [-location] EXPRESSION [thread ID] [if CONDITION]\n\
             -location watches the memory that EXPRESSION names now, whatever it names later."
        );
        command(name, move |session, text| watch(session, text, access), &help)
            .completer(complete::expression)
    };
    shell.add(watches("watch", Access::Write, "changes").aliases(&["wa"]));
    shell.add(watches("rwatch", Access::Read, "is read"));
    shell.add(watches("awatch", Access::ReadWrite, "is read or written"));
    shell.add_setting(
        Setting::auto_boolean(
            "breakpoint pending",
            "whether a breakpoint on an unknown place waits for a library.\nWith auto, you are asked.",
        )
        .shows("Debugger's behavior regarding pending breakpoints is {}."),
    );
    shell.add_setting(
        Setting::integer(
            "can-use-hw-watchpoints",
            1,
            "whether watchpoints may avoid single-stepping.\n0 means no.",
        )
        .shows("Debugger's willingness to use watchpoint hardware is {}.")
        .on_change(|session, value| {
            session.engine.settings.hardware_watchpoints = value.limit() != Some(0);
            Ok(())
        }),
    );
}

fn complete_break(session: &mut Session, text: &str) -> Completions {
    match split_clauses(text) {
        (_, "") => complete::location(session, text),
        (_, clauses) => complete::expression(session, clauses).within(text, clauses),
    }
}

fn set_breakpoint(session: &mut Session, arguments: &str, disposition: Disposition) -> Result {
    let (location, clauses) = split_clauses(arguments);
    let mut new = NewBreakpoint::from(BreakpointKind::Code { location: location.into() });
    new.options.disposition = disposition;
    apply_clauses(session, clauses, &mut new)?;
    add(session, new).map(drop)
}

fn break_on_matches(session: &mut Session, arguments: &str) -> Result {
    let is_file =
        |(file, pattern): &(&str, &str)| !file.ends_with(':') && !pattern.starts_with(':');
    let (file, pattern) = arguments.split_once(':').filter(is_file).unwrap_or(("", arguments));
    let mut created = Vec::new();
    for function in crate::source::matching_functions(session, pattern.trim())? {
        let Some(position) = function.position() else { continue };
        if !position.file.path().ends_with(file.trim()) {
            continue;
        }
        session.check_interrupt()?;
        let location = format!("{}:'{}'", position.file.name(), function.full_name());
        created.extend(
            add(session, BreakpointKind::Code { location }.into())?.map(|breakpoint| breakpoint.id),
        );
        let storage = if function.is_external() { "" } else { "static " };
        outln!(session, "{storage}{};", function.ty().declaration(function.name()));
    }
    session.shell.state::<Latest>().borrow_mut().0 = created;
    Ok(())
}

fn watch(session: &mut Session, arguments: &str, access: Access) -> Result {
    let (options, arguments) = Options::take(&[Dashed::Flag("location")], arguments)?;
    let (expression, clauses) = split_clauses(arguments);
    if expression.is_empty() {
        bail!("Argument required (expression to compute).");
    }
    let by_location = options.is_on("location");
    let mut new = NewBreakpoint::from(BreakpointKind::Watch {
        expression: expression.into(),
        access,
        by_location,
    });
    apply_clauses(session, clauses, &mut new)?;
    add(session, new).map(drop)
}

/// The conditions that were typed with their locations. GDB shows those as part of a pending one.
#[derive(Default)]
pub(super) struct FirstConditions(pub BTreeMap<BreakpointId, String>);

/// Makes a breakpoint and says so. `None` if the user declines to leave it pending.
pub fn add(session: &mut Session, new: NewBreakpoint) -> Result<Option<Breakpoint>> {
    let policy = session.shell.setting("breakpoint pending").map(|setting| setting.value(session));
    let breakpoint = match session.engine.add_breakpoint(new.clone()) {
        Err(engine::Error::NotFound(reason)) if policy != Some(SettingValue::Boolean(false)) => {
            session.report(reason);
            let is_dprintf = matches!(new.kind, BreakpointKind::Dprintf { .. });
            let noun = if is_dprintf { "dprintf" } else { "breakpoint" };
            let question = &format!("Make {noun} pending on future shared library load?");
            if policy == Some(SettingValue::Auto) && !session.query_with_default(question, false)? {
                return Ok(None);
            }
            session.engine.add_breakpoint(NewBreakpoint { allow_pending: true, ..new })?
        }
        result => result?,
    };
    if let Some(condition) = breakpoint.options.condition.clone() {
        session.shell.state::<FirstConditions>().borrow_mut().0.insert(breakpoint.id, condition);
    }
    warn_of_invalid_conditions(session, &breakpoint, "");
    if session.is_interactive() {
        note_neighbours(session, &breakpoint);
    }
    mention(session, &breakpoint);
    Ok(Some(breakpoint))
}
