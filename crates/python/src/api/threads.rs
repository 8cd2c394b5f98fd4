//! The inferior, its threads and waves, their lanes, and dispatches.

use commands::Result;
use engine::{LaneState, Thread, ThreadId, ThreadKind, ThreadState};
use machine::gpu::Dispatch;
use serde_json::{Value as Json, json};
use values::Expression;

use super::{Call, raise, unknown};

impl Call<'_, '_> {
    /// The run that it belongs to, its number, and whether it is a wave.
    pub fn give_thread(&self, thread: &Thread) -> Json {
        json!([self.python.runs.get(), thread.id.0, thread.wave().is_some()])
    }

    fn thread(&mut self) -> Result<Thread> {
        let (run, number): (u32, u32) = self.get(0)?;
        let thread = self.session.engine.thread(ThreadId(number)).ok();
        let is_alive =
            |thread: &Thread| run == self.python.runs.get() && thread.state != ThreadState::Exited;
        thread.filter(is_alive).ok_or_else(|| raise("RuntimeError", "Thread no longer exists."))
    }

    fn give_dispatch(&self, dispatch: &Dispatch) -> Json {
        json!([dispatch, self.session.engine.kernel_name(dispatch)])
    }
}

pub fn serve(call: &mut Call, name: &str) -> Result<Json> {
    let engine = &mut *call.session.engine;
    Ok(match name {
        "inferior" => json!({
            "pid": engine.pid().unwrap_or(0),
            "was_attached": engine.was_attached(),
            "architecture": engine.architecture_name(None),
        }),
        "all" if !engine.is_live() => json!([]),
        "all" => {
            let threads = commands::threads::living(call.session)?;
            threads.iter().map(|thread| call.give_thread(thread)).collect()
        }
        "selected" => {
            let thread = engine.selection().and_then(|focus| engine.thread(focus.thread).ok());
            thread.map_or(Json::Null, |thread| call.give_thread(&thread))
        }
        "dispatches" if !engine.is_live() => json!([]),
        "dispatches" => {
            engine.dispatches()?.iter().map(|dispatch| call.give_dispatch(dispatch)).collect()
        }
        "is_valid" => call.thread().is_ok().into(),
        _ => call.thread().and_then(|thread| inspect(call, name, &thread))?,
    })
}

fn inspect(call: &mut Call, name: &str, thread: &Thread) -> Result<Json> {
    Ok(match name {
        "describe" => {
            let pid = call.session.engine.pid().unwrap_or(0);
            let (ptid, handle) = match &thread.kind {
                ThreadKind::Host { tid, handle, .. } => (json!([pid, tid.0, 0]), *handle),
                ThreadKind::Wave { wave, .. } => (json!([pid, 1, wave.id.0]), None),
            };
            json!({
                "name": thread.name,
                "ptid": ptid,
                "handle": handle,
                "target_id": thread.target_id(),
                "is_running": thread.state == ThreadState::Running,
                "lane": thread.lane,
                "wave": thread.wave(),
                "dispatch": thread.dispatch().map(|dispatch| call.give_dispatch(dispatch)),
            })
        }
        "rename" => {
            let name = call.get(1)?;
            call.session.engine.rename_thread(thread.id, name)?.into()
        }
        "switch" => {
            let lane = call.get::<Option<u32>>(1)?.unwrap_or(thread.lane);
            call.session.engine.select(thread.focus().in_lane(lane))?.into()
        }
        "lanes" => {
            let states = call.session.engine.lanes(thread.id)?.into_iter().zip(0..);
            let used = states.filter(|(state, _)| *state != LaneState::Unused);
            let describe = |(state, lane)| {
                json!([state == LaneState::Active, thread.wave().map(|wave| wave.work_item(lane))])
            };
            used.map(describe).collect()
        }
        "evaluate" => evaluate_in_lanes(call, thread)?,
        _ => return Err(unknown(name)),
    })
}

/// In the selected frame if the wave is selected, and else in its innermost.
fn evaluate_in_lanes(call: &mut Call, thread: &Thread) -> Result<Json> {
    let (text, lanes): (String, Vec<u32>) = (call.text(1)?, call.get(2)?);
    let selected = call.session.engine.selection().filter(|focus| focus.thread == thread.id);
    let focus = selected.unwrap_or(thread.focus());
    let expression = Expression::parse(&mut call.session.engine.context_at(focus), &text)?;
    let mut evaluate = |lane| -> Result<Json> {
        if !thread.used_lanes().contains(lane) {
            return Err(raise("ValueError", format!("The wave has no lane {lane}.")));
        }
        let value =
            expression.evaluate(&mut call.session.engine.context_at(focus.in_lane(lane)))?;
        call.lane = Some(focus.in_lane(lane));
        // It is read now, before the wave moves on; what cannot be read fails when it is used.
        let _ = value.fetch(&mut call.context());
        Ok(call.give_value(value))
    };
    lanes.into_iter().map(&mut evaluate).collect()
}
