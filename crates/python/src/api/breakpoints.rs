//! `gdb.Breakpoint`.

use commands::{Result, breakpoints};
use engine::{Breakpoint, BreakpointId, BreakpointKind, Disposition, NewBreakpoint, ThreadId};
use machine::gpu::Access;
use serde_json::{Value as Json, json};

use super::{Call, raise, unknown};

pub fn describe(breakpoint: &Breakpoint) -> Json {
    // The end of the name of GDB's `BP_` constant.
    let (kind, expression) = match &breakpoint.kind {
        BreakpointKind::Code { .. } | BreakpointKind::Dprintf { .. } => ("BREAKPOINT", None),
        BreakpointKind::Catch(_) => ("CATCHPOINT", None),
        BreakpointKind::Watch { expression, access, .. } => match access {
            Access::Write if breakpoint.hardware => ("HARDWARE_WATCHPOINT", Some(expression)),
            Access::Write => ("WATCHPOINT", Some(expression)),
            Access::Read => ("READ_WATCHPOINT", Some(expression)),
            Access::ReadWrite => ("ACCESS_WATCHPOINT", Some(expression)),
        },
    };
    let locations = breakpoint.locations.iter().map(|location| {
        let source = location.place.source.as_ref();
        json!({
            "address": location.place.address,
            "function": location.place.function,
            "source": source.map(|source| (source.file.name(), source.line)),
            "fullname": source.map(|source| source.file.path().to_string_lossy()),
            "enabled": location.enabled,
        })
    });
    let options = &breakpoint.options;
    json!({
        "number": breakpoint.id.0,
        "type": kind,
        "location": breakpoint.location_text(),
        "expression": expression,
        "locations": locations.collect::<Vec<_>>(),
        "pending": breakpoint.is_pending(),
        "temporary": breakpoint.is_temporary(),
        "hit_count": breakpoint.hit_count,
        "enabled": options.enabled,
        "silent": options.silent,
        "condition": options.condition,
        "thread": options.thread.map(|thread| thread.0),
        "ignore_count": options.ignore_count,
        "commands": options.commands,
    })
}

pub fn serve(call: &mut Call, name: &str) -> Result<Json> {
    match name {
        "all" => return Ok(call.session.engine.breakpoints().iter().map(|one| one.id.0).collect()),
        "create" => return create(call),
        _ => {}
    }
    let id = BreakpointId(call.get(0)?);
    let breakpoint = call.session.engine.breakpoint(id).ok().cloned();
    let breakpoint =
        breakpoint.ok_or_else(|| raise("RuntimeError", format!("Breakpoint {id} is invalid.")))?;
    match name {
        "describe" => return Ok(describe(&breakpoint)),
        "mention" => breakpoints::mention(call.session, &breakpoint),
        "delete" => call.session.engine.delete_breakpoint(id)?,
        "reset_hit_count" => call.session.engine.set_hit_count(id, 0)?,
        "enable_location" => {
            let (location, enabled) = (call.get(1)?, call.get(2)?);
            call.session.engine.enable_location(id, location, enabled)?;
        }
        _ => change(call, name, breakpoint)?,
    }
    call.deliver_events();
    Ok(Json::Null)
}

fn change(call: &mut Call, name: &str, Breakpoint { id, mut options, .. }: Breakpoint) -> Result {
    match name {
        "enabled" => options.enabled = call.get(1)?,
        "silent" => options.silent = call.get(1)?,
        "condition" => options.condition = call.get(1)?,
        "ignore_count" => options.ignore_count = call.get(1)?,
        "commands" => options.commands = call.get(1)?,
        "thread" => {
            options.thread = call.get::<Option<u32>>(1)?.map(ThreadId);
            if options.thread.is_some_and(|thread| call.session.engine.thread(thread).is_err()) {
                return Err(raise("RuntimeError", "Invalid thread ID."));
            }
        }
        _ => return Err(unknown(name)),
    }
    Ok(call.session.engine.change_breakpoint(id, options, false)?)
}

/// Announces nothing but a location that is not found, so that Python can register its object first.
fn create(call: &mut Call) -> Result<Json> {
    let (text, watched): (String, Option<Access>) = (call.text(0)?, call.get(1)?);
    let (kind, condition) = match watched {
        Some(access) => {
            (BreakpointKind::Watch { expression: text, access, by_location: false }, None)
        }
        None => {
            let (location, condition) = split_condition(text.trim())?;
            (BreakpointKind::Code { location }, condition)
        }
    };
    let mut new = NewBreakpoint { hidden: call.get(2)?, ..kind.into() };
    new.options.condition = condition;
    new.options.disposition = if call.get(3)? { Disposition::Delete } else { Disposition::Keep };
    let breakpoint = match call.session.engine.add_breakpoint(new.clone()) {
        Err(engine::Error::NotFound(reason)) => {
            call.session.report(reason);
            call.session.engine.add_breakpoint(NewBreakpoint { allow_pending: true, ..new })
        }
        made => made,
    };
    Ok(breakpoint?.id.0.into())
}

fn split_condition(text: &str) -> Result<(String, Option<String>)> {
    let rest = match text.starts_with('*') {
        true => text.find(" if ").map_or("", |at| &text[at + 1..]),
        false => symbols::Spec::parse(text)?.1,
    };
    let condition = match rest.strip_prefix("if") {
        None if !rest.is_empty() => commands::bail!("Garbage '{rest}' at end of command"),
        condition => condition.map(|condition| condition.trim().into()),
    };
    Ok((text[..text.len() - rest.len()].trim().into(), condition))
}
