//! Threads, lanes, frames and their source files.

use std::path::Path;

use commands::{Result, Session, bail};
use engine::{Frame, LaneState, Thread, ThreadId, ThreadState};
use serde::Deserialize;
use serde_json::{Value, json};
use symbols::SourceFile;

use crate::adapter::{Adapter, Call};

/// How many waves the thread list has besides the selected one. The console can select any.
const LISTED_WAVES: usize = 16;

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Source {
    path: Option<String>,
    source_reference: usize,
}

impl Source {
    /// The name that a breakpoint's location should have.
    pub fn file_name(&self, adapter: &Adapter) -> Result<String> {
        match &self.path {
            Some(path) if self.source_reference == 0 => Ok(path.clone()),
            _ => Ok(adapter.sources.borrow().get(self.source_reference)?.name().into()),
        }
    }
}

pub fn source(adapter: &Adapter, session: &mut Session, file: &SourceFile) -> Value {
    let name = Path::new(file.name()).file_name().map(|name| name.to_string_lossy());
    if file.embedded_text().is_some() {
        return json!({ "name": name, "sourceReference": adapter.sources.borrow_mut().find_or_add(file.clone()) });
    }
    json!({ "name": name, "path": commands::source::full_name(session, file).to_string_lossy() })
}

pub fn line(adapter: &Adapter, line: u32) -> u32 {
    line.saturating_sub(1 - adapter.first_line.get())
}

pub fn source_text(call: &mut Call) -> Result<Value> {
    let file = call.adapter.sources.borrow().get(call.arguments::<Source>()?.source_reference)?;
    Ok(json!({ "content": String::from_utf8_lossy(file.embedded_text().unwrap_or_default()) }))
}

pub fn threads(call: &mut Call) -> Result<Value> {
    let selected = call.session.engine.selection().map(|focus| focus.thread);
    let mut threads = call.session.engine.threads()?;
    let mut waves = 0;
    threads.retain(|thread| {
        let is_counted = thread.wave().is_some() && Some(thread.id) != selected;
        waves += usize::from(is_counted);
        thread.state != ThreadState::Exited && (!is_counted || waves <= LISTED_WAVES)
    });
    let mut names: Vec<String> = threads.iter().map(name).collect();
    if let Some(last) = names.last_mut().filter(|_| waves > LISTED_WAVES) {
        *last += &format!(" (and {} more waves)", waves - LISTED_WAVES);
    }
    let threads =
        threads.iter().zip(names).map(|(thread, name)| json!({ "id": thread.id.0, "name": name }));
    Ok(json!({ "threads": threads.collect::<Value>() }))
}

fn name(thread: &Thread) -> String {
    let name = format!("{} {}", thread.id, thread.name.as_deref().unwrap_or_default());
    let Some(wave) = thread.wave() else { return name };
    let [x, y, z] = wave.group;
    format!("{name} ({x},{y},{z})/{}, lane {}", wave.index_in_group, thread.lane)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OnThread {
    /// By default, the selected one.
    thread_id: Option<u32>,
    #[serde(default)]
    start_frame: usize,
    #[serde(default)]
    levels: usize,
    lane: Option<u32>,
}

impl OnThread {
    fn thread(&self, session: &mut Session) -> Result<Thread> {
        let id = self
            .thread_id
            .map_or_else(|| session.engine.focus().map(|it| it.thread), |id| Ok(ThreadId(id)))?;
        Ok(session.engine.thread(id)?)
    }
}

pub fn trace(call: &mut Call) -> Result<Value> {
    let arguments: OnThread = call.arguments()?;
    let focus = arguments.thread(call.session)?.focus();
    let limit = if arguments.levels == 0 {
        usize::MAX
    } else {
        arguments.start_frame.saturating_add(arguments.levels)
    };
    let backtrace = call.session.engine.backtrace(focus, limit)?;
    let frames: Value =
        backtrace.frames.iter().skip(arguments.start_frame).map(|it| frame(call, it)).collect();
    Ok(
        json!({ "stackFrames": frames, "totalFrames": (!backtrace.more).then_some(backtrace.frames.len()) }),
    )
}

fn frame(call: &mut Call, frame: &Frame) -> Value {
    let position = frame.source.as_ref();
    json!({
        "id": call.adapter.frames.borrow_mut().add(frame.focus),
        "name": frame.name.as_deref().unwrap_or("??"),
        "source": position.map(|it| source(call.adapter, call.session, &it.file)),
        "line": position.map_or(0, |it| line(call.adapter, it.line)),
        "column": position.map_or(0, |_| call.adapter.first_column.get()),
        "instructionPointerReference": format!("{:#x}", frame.pc),
        "moduleId": frame.library,
    })
}

pub fn modules(call: &mut Call) -> Result<Value> {
    let modules = call.session.engine.libraries().into_iter().map(|library| {
        let status = if library.has_debug_info { "Symbols loaded" } else { "No debug information" };
        json!({ "id": library.name, "name": library.name, "symbolStatus": status })
    });
    Ok(json!({ "modules": modules.collect::<Value>() }))
}

/// Our own request: the lanes of a wave that have a work-item.
pub fn lanes(call: &mut Call) -> Result<Value> {
    let thread = call.arguments::<OnThread>()?.thread(call.session)?;
    let lanes = (0u32..)
        .zip(call.session.engine.lanes(thread.id)?)
        .filter(|(_, state)| *state != LaneState::Unused);
    let lanes = lanes.map(|(lane, state)| {
        json!({ "lane": lane, "active": state == LaneState::Active, "workItem": thread.wave().map(|it| it.work_item(lane)) })
    });
    Ok(
        json!({ "threadId": thread.id.0, "lanes": lanes.collect::<Value>(), "current": thread.lane }),
    )
}

/// Our own request: makes a lane the one that a wave's frames show.
pub fn select_lane(call: &mut Call) -> Result<Value> {
    let arguments: OnThread = call.arguments()?;
    let Some(lane) = arguments.lane else { bail!("The request has no \"lane\".") };
    let focus = arguments.thread(call.session)?.focus();
    call.session.engine.select(focus.in_lane(lane))?;
    call.session.announce_selection();
    Ok(Value::Null)
}
