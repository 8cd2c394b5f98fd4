//! `gdb.Frame` and `gdb.Architecture`.

use commands::Result;
use commands::data::is_in_group;
use engine::{Focus, Frame, FrameKind, ThreadId};
use serde_json::{Value as Json, json};
use symbols::Scope;
use values::{RegisterView, Value};

use super::{Call, raise, stale, unknown};
use crate::handles::Held;

impl Call<'_, '_> {
    pub fn give_frame(&self, frame: &Frame) -> Json {
        let Focus { thread, lane, .. } = frame.focus;
        let identity = format!(
            "{},{thread},{lane},{},{:#x},{}",
            self.python.runs.get(),
            frame.id.stack,
            frame.id.code,
            frame.id.inline_depth
        );
        json!([self.hold(Held::Frame(frame.focus, frame.id)), identity])
    }

    /// The frame in the first argument.
    fn frame(&mut self) -> Result<Frame> {
        self.held_frame(self.get(0)?)
    }

    /// Wherever it is in the stack by now.
    pub fn held_frame(&mut self, handle: u32) -> Result<Frame> {
        let Held::Frame(focus, id) = self.held_by(handle)? else { return Err(stale()) };
        let engine = &mut *self.session.engine;
        if let Some(frame) = engine.frame(focus).ok().filter(|frame| frame.id == id) {
            return Ok(frame);
        }
        let focus = engine
            .find_frame(focus.at_level(0), id)
            .ok_or_else(|| raise("error", "Frame is invalid."))?;
        Ok(engine.frame(focus)?)
    }
}

pub fn serve(call: &mut Call, name: &str) -> Result<Json> {
    let frame = match name {
        "selected" | "newest" => {
            let focus = call.session.engine.selection().filter(|_| call.session.engine.is_live());
            let focus = focus.ok_or_else(|| raise("error", "No frame is currently selected."))?;
            call.session.engine.frame(if name == "newest" { focus.at_level(0) } else { focus })?
        }
        "of_lane" => call.session.engine.frame(Focus {
            thread: ThreadId(call.get(0)?),
            lane: call.get(1)?,
            level: 0,
        })?,
        "returned" => {
            let (focus, function) = (call.session.engine.focus()?, call.symbol(0)?.ty());
            let value = match function.target().filter(|ty| !values::classify::is_void(ty)) {
                Some(ty) => call.session.engine.returned_value(focus.at_level(0), ty)?,
                None => None,
            };
            return Ok(value.map_or(Json::Null, |value| call.give_value(value)));
        }
        "is_valid" => return Ok(call.frame().is_ok().into()),
        "register_groups" => return Ok(json!(commands::data::REGISTER_GROUPS)),
        "registers" => {
            let registers =
                call.session.engine.registers(call.get::<Option<u32>>(0)?.map(ThreadId))?;
            let group = call.text(1)?;
            let chosen = registers.iter().filter(|&&it| group == "all" || is_in_group(it, &group));
            return Ok(chosen.map(ToString::to_string).collect());
        }
        "disassemble" => {
            let address = call.get(0)?;
            // What is captured has no colour.
            let instruction = call
                .session
                .capture(|session| commands::code::instruction_at(session, address))
                .0?;
            return Ok(json!([instruction.text, instruction.bytes.len()]));
        }
        _ => return call.frame().and_then(|frame| inspect(call, name, frame)),
    };
    Ok(call.give_frame(&frame))
}

fn inspect(call: &mut Call, name: &str, frame: Frame) -> Result<Json> {
    let focus = frame.focus;
    Ok(match name {
        "describe" => json!({
            "name": frame.name,
            "pc": frame.pc,
            "level": focus.level,
            "thread": focus.thread.0,
            "language": frame.block.map_or("unknown".into(), |block| block.language().to_string()),
            "architecture": call.session.engine.architecture_name(Some(focus.thread)),
            "kind": match frame.kind {
                FrameKind::Normal => "NORMAL",
                FrameKind::Inline => "INLINE",
                FrameKind::SignalTrampoline => "SIGTRAMP",
                FrameKind::DebuggerCall => "DUMMY",
            },
        }),
        "relative" => {
            let level = focus.level.checked_add_signed(call.get(1)?);
            let relative =
                level.and_then(|level| call.session.engine.frame(focus.at_level(level)).ok());
            relative.map_or(Json::Null, |frame| call.give_frame(&frame))
        }
        "has_failed" => call
            .session
            .engine
            .backtrace(focus, 2)
            .map(|t| t.frames.len() < 2 && t.failure.is_some())?
            .into(),
        "arguments" | "locals" => {
            let listed = if name == "locals" { variables::locals } else { variables::arguments };
            listed(&frame).into_iter().map(|symbol| call.give_symbol(Some(symbol))).collect()
        }
        "block" => call.give_block(frame.block),
        "function" => call.give_symbol(frame.function),
        "line" => {
            let row = call.session.engine.program().line_at(frame.lookup_pc).map(|line| line.range);
            call.give_line(
                frame.source,
                row.as_ref().map_or(frame.pc, |row| row.start),
                row.map(|row| row.end),
            )
        }
        "select" => call.session.engine.select(focus)?.into(),
        "register" => {
            let name = call.text(1)?;
            let view = RegisterView::named(&name, frame.architecture.wave_size() > 1);
            let view = view.ok_or_else(|| raise("ValueError", "Bad register"))?;
            give(call, focus, |cx| view.value(cx))?
        }
        "read_symbol" => {
            let symbol = call.symbol(1)?;
            give(call, focus, |cx| Value::of_symbol(cx, &symbol))?
        }
        "read_variable" => {
            let scope = if call.arguments[2].is_null() {
                frame.block.map(Scope::from).unwrap_or_default()
            } else {
                call.scope(2)?
            };
            let name = call.text(1)?;
            let symbol = call.session.engine.program().lookup(&name, &scope);
            let symbol = symbol
                .ok_or_else(|| raise("ValueError", format!("Variable '{name}' not found.")))?;
            give(call, focus, |cx| Value::of_symbol(cx, &symbol))?
        }
        _ => return Err(unknown(name)),
    })
}

fn give(
    call: &mut Call,
    focus: Focus,
    make: impl FnOnce(&mut dyn values::Context) -> values::Result<Value>,
) -> Result<Json> {
    let value = make(&mut call.session.engine.context_at(focus))?;
    call.lane = Some(focus);
    Ok(call.give_value(value))
}
