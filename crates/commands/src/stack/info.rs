//! `info frame`.

use engine::{Frame, FrameKind};
use machine::{Address, Architecture, Register};

use super::frame_line::{arguments, file_name};
use crate::data::register_name;
use crate::{Result, Session, Style, outln};

/// On x86-64, the return address and the saved frame pointer lie between the frame's address and
/// its base.
const X86_LINKAGE_BYTES: u64 = 16;

pub(super) fn describe(session: &mut Session, frame: &Frame, named: bool) -> Result {
    let (level, stack) = (frame.focus.level, frame.id.stack);
    if named {
        outln!(session, "Stack frame at {stack}:");
    } else {
        outln!(session, "Stack level {level}, frame at {stack}:");
    }
    let caller = session.engine.frame(frame.focus.at_level(level + 1)).ok();
    let callee = level
        .checked_sub(1)
        .and_then(|level| session.engine.frame(frame.focus.at_level(level)).ok());
    outln!(session, "{}", position(session, frame)?);
    let called_by = caller.map(|caller| match frame.kind {
        FrameKind::Inline => format!(" inlined into frame {}", level + 1),
        _ => format!(" called by frame at {}", caller.id.stack),
    });
    let caller_of = callee.map(|callee| format!(" caller of frame at {}", callee.id.stack));
    let relatives: Vec<_> = called_by.into_iter().chain(caller_of).collect();
    if !relatives.is_empty() {
        outln!(session, "{}", relatives.join(","));
    }
    if let Some(function) = &frame.function {
        let language = format!("{:?}", function.language()).to_lowercase();
        outln!(session, " source language {}.", language.replace("cpp", "c++"));
    }
    let base = match frame.architecture {
        Architecture::X86_64 => Address::global(stack.offset.wrapping_sub(X86_LINKAGE_BYTES)),
        Architecture::Amdgcn { .. } => stack,
    };
    outln!(session, " Arglist at {base}, args: {}", arguments(session, frame));
    outln!(session, " Locals at {base}, Previous frame's sp is {stack}");
    let mut saved = session.engine.saved_registers(frame.focus)?;
    saved.sort_by_key(|&(register, _)| (register == Register::Pc, register));
    let saved: Vec<_> = saved
        .iter()
        .map(|&(register, at)| format!("{} at {at}", register_name(frame.architecture, register)))
        .collect();
    if !saved.is_empty() {
        outln!(session, " Saved registers:\n  {}", saved.join(", "));
    }
    Ok(())
}

/// ` rip = 0x1247 in f (a.c:3); saved rip = 0x125a`.
fn position(session: &mut Session, frame: &Frame) -> Result<String> {
    let pc = register_name(frame.architecture, Register::Pc);
    let function =
        frame.name.as_ref().map(|name| format!(" in {}", session.styled(Style::Function, name)));
    let line = frame
        .source
        .as_ref()
        .map(|source| format!(" ({}:{})", file_name(session, source), source.line));
    let saved = session.with_setting("backtrace past-main", "on", |session| {
        let outer = frame.focus.level + 1 + frame.id.inline_depth;
        let caller = session.engine.frame(frame.focus.at_level(outer));
        Ok(caller.map_or_else(|_| "<not saved>".into(), |caller| format!("{:#x}", caller.pc)))
    })?;
    Ok(format!(
        " {pc} = {:#x}{}{}; saved {pc} = {saved}",
        frame.pc,
        function.unwrap_or_default(),
        line.unwrap_or_default()
    ))
}
