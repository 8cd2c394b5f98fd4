//! Breakpoints. Each request replaces one whole group of them.

use std::collections::HashMap;

use commands::{Result, Session, bail};
use engine::{Breakpoint, BreakpointId, BreakpointKind, Catch, ExceptionEvent, NewBreakpoint};
use machine::gpu::Access;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::adapter::{Adapter, Call};
use crate::{log_points, memory, stack};

/// The events that a client can tick.
pub const FILTERS: [(&str, &str, Catch); 4] = [
    ("dispatch", "Kernel starts", Catch::Dispatch(None)),
    ("nan", "A NaN is made on the GPU", Catch::Nan),
    ("throw", "C++ exception thrown", Catch::Exception(ExceptionEvent::Throw, None)),
    ("catch", "C++ exception caught", Catch::Exception(ExceptionEvent::Catch, None)),
];

/// The client's breakpoints by group, each with what was asked for.
#[derive(Default)]
pub struct Groups(HashMap<String, Vec<(NewBreakpoint, BreakpointId)>>);

impl Groups {
    pub fn contains(&self, id: BreakpointId) -> bool {
        self.0.values().flatten().any(|(_, known)| *known == id)
    }
}

/// The fields of every kind of breakpoint in the protocol.
#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Wanted {
    line: u32,
    name: String,
    instruction_reference: String,
    offset: i64,
    data_id: String,
    access_type: String,
    condition: Option<String>,
    hit_condition: Option<String>,
    log_message: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Arguments {
    source: stack::Source,
    breakpoints: Vec<Wanted>,
    filters: Vec<String>,
}

impl Wanted {
    fn at(&self, location: String) -> Result<NewBreakpoint> {
        self.of_kind(match self.log_message.as_deref().filter(|it| !it.is_empty()) {
            Some(message) => {
                BreakpointKind::Dprintf { location, format: log_points::printf_arguments(message) }
            }
            None => BreakpointKind::Code { location },
        })
    }

    fn of_kind(&self, kind: BreakpointKind) -> Result<NewBreakpoint> {
        let mut new = NewBreakpoint { allow_pending: true, ..kind.into() };
        new.options.condition = self.condition.clone().filter(|it| !it.trim().is_empty());
        if let Some(text) = self.hit_condition.as_deref().filter(|it| !it.trim().is_empty()) {
            let Ok(first_hit) = text.trim().trim_start_matches(">=").trim().parse::<u32>() else {
                bail!("A hit count is the number of the first hit to stop at, not \"{text}\".");
            };
            new.options.ignore_count = first_hit.saturating_sub(1);
        }
        Ok(new)
    }
}

pub fn set_in_source(call: &mut Call) -> Result<Value> {
    let arguments: Arguments = call.arguments()?;
    let file = arguments.source.file_name(call.adapter)?;
    let line = |wanted: &Wanted| wanted.line.saturating_add(1 - call.adapter.first_line.get());
    let wanted =
        arguments.breakpoints.iter().map(|it| it.at(format!("\"{file}\":{}", line(it)))).collect();
    Ok(replace(call, &format!("source {file}"), wanted))
}

pub fn set_on_functions(call: &mut Call) -> Result<Value> {
    let wanted = call
        .arguments::<Arguments>()?
        .breakpoints
        .iter()
        .map(|it| it.at(it.name.clone()))
        .collect();
    Ok(replace(call, "functions", wanted))
}

pub fn set_on_instructions(call: &mut Call) -> Result<Value> {
    let on_instruction =
        |it: &Wanted| it.at(format!("*{}", memory::address(&it.instruction_reference, it.offset)?));
    let wanted = call.arguments::<Arguments>()?.breakpoints.iter().map(on_instruction).collect();
    Ok(replace(call, "instructions", wanted))
}

pub fn set_on_data(call: &mut Call) -> Result<Value> {
    let on_data = |it: &Wanted| {
        let access = match it.access_type.as_str() {
            "read" => Access::Read,
            "readWrite" => Access::ReadWrite,
            _ => Access::Write,
        };
        it.of_kind(BreakpointKind::Watch {
            expression: it.data_id.clone(),
            access,
            by_location: false,
        })
    };
    let wanted = call.arguments::<Arguments>()?.breakpoints.iter().map(on_data).collect();
    Ok(replace(call, "data", wanted))
}

pub fn set_on_events(call: &mut Call) -> Result<Value> {
    let on_event = |name: &String| match FILTERS.into_iter().find(|(filter, ..)| filter == name) {
        Some((.., catch)) => Ok(BreakpointKind::Catch(catch).into()),
        None => bail!("There is no filter \"{name}\"."),
    };
    let wanted = call.arguments::<Arguments>()?.filters.iter().map(on_event).collect();
    Ok(replace(call, "events", wanted))
}

/// A breakpoint that is asked for again is kept, with its hit count.
fn replace(call: &mut Call, group: &str, wanted: Vec<Result<NewBreakpoint>>) -> Value {
    let mut old = call.adapter.breakpoints.borrow_mut().0.remove(group).unwrap_or_default();
    let mut kept = Vec::new();
    let mut answers = Vec::new();
    for new in wanted {
        let made = new.and_then(|new| {
            let known =
                old.iter().position(|(known, _)| *known == new).map(|index| old.remove(index).1);
            let breakpoint = match known.and_then(|id| call.session.engine.breakpoint(id).ok()) {
                Some(breakpoint) => breakpoint.clone(),
                None => call.session.engine.add_breakpoint(new.clone())?,
            };
            kept.push((new, breakpoint.id));
            Ok(breakpoint)
        });
        answers.push(match made {
            Ok(breakpoint) => describe(call.adapter, call.session, &breakpoint),
            Err(error) => {
                json!({ "verified": false, "reason": "failed", "message": error.to_string() })
            }
        });
    }
    for (_, id) in old {
        _ = call.session.engine.delete_breakpoint(id); // The console may have deleted it already.
    }
    call.adapter.breakpoints.borrow_mut().0.insert(group.into(), kept);
    json!({ "breakpoints": answers })
}

pub fn describe(adapter: &Adapter, session: &mut Session, breakpoint: &Breakpoint) -> Value {
    let is_pending = breakpoint.is_pending();
    let place = breakpoint.locations.first().map(|location| &location.place);
    let position = place.and_then(|place| place.source.as_ref());
    json!({
        "id": breakpoint.id.0,
        "verified": !is_pending,
        "reason": is_pending.then_some("pending"),
        "message": is_pending.then_some("Its code is not loaded yet. A kernel loads at its first launch."),
        "source": position.map(|it| stack::source(adapter, session, &it.file)),
        "line": position.map(|it| stack::line(adapter, it.line)),
        "instructionReference": place.map(|it| format!("{:#x}", it.address)),
    })
}
