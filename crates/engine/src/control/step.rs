//! Steps by line and by instruction.
//!
//! A thread is single-stepped while it stays on its line, and runs freely over calls and
//! prologues. On a wave, whatever happens while the current lane is inactive does not count.

use std::ops::Range;

use symbols::Position;

use super::judge::Verdict;
use super::plan::{Depth, Goal, Plan, Role, Waypoint};
use super::reports::Report;
use crate::error::refuse;
use crate::instruction::Effect;
use crate::{Cause, Engine, Focus, Frame, FrameId, FrameKind, Result, StepUnit, ThreadId};

pub struct Step {
    unit: StepUnit,
    into_calls: bool,
    /// How many steps follow this one.
    remaining: u32,
    /// What to report, if not the end of a step.
    ending: Option<Cause>,
    /// The code that is passed without a closer look.
    range: Range<u64>,
    /// For `until`: the frame in which all code before `range` is passed too.
    forward_in: Option<FrameId>,
    /// The line that is being left, and its frame.
    line: Option<Position>,
    frame: FrameId,
    first_function: u64,
    /// Of the instruction that is being executed.
    effect: Effect,
    /// The way back from a call that has not yet come to the function that it means.
    entering: Option<Waypoint>,
    /// The lane is inactive, whatever EXEC says.
    is_lane_borrowed: bool,
}

enum Next {
    Instruction,
    RunTo(Vec<Waypoint>),
    End,
}

impl Engine {
    pub(super) fn begin_steps(
        &mut self,
        thread: ThreadId,
        unit: StepUnit,
        into_calls: bool,
        count: u32,
    ) -> Result<()> {
        let frame = self.frame(self.focus_of(thread)?)?;
        let mut step =
            Step { unit, into_calls, remaining: count.saturating_sub(1), ..self.step_from(&frame) };
        let enters = into_calls && !self.is_skipped(frame.pc, frame.id.inline_depth + 1);
        let entry = self.threads.get_mut(thread)?;
        if unit == StepUnit::Line && enters && entry.hidden_frames > 0 && entry.report.is_none() {
            entry.report = Some(Report::EnteredInline);
            let hidden = entry.hidden_frames - 1;
            self.set_hidden_frames(thread, hidden)?;
        } else if unit == StepUnit::Line {
            step.range = self.line_range(&frame)?;
        }
        self.go(thread, step, Next::Instruction).map(drop)
    }

    /// Like `next`, but the code before the line counts as part of it.
    pub(super) fn begin_until_next_line(&mut self, thread: ThreadId) -> Result<()> {
        let frame = self.frame(self.focus_of(thread)?)?;
        let mut step = Step { forward_in: Some(frame.id), ..self.step_from(&frame) };
        step.range = match frame.source {
            Some(_) => self.line_range(&frame)?,
            None => frame.pc..frame.pc.saturating_add(1),
        };
        step.range.start = step.range.start.min(step.first_function);
        self.go(thread, step, Next::Instruction).map(drop)
    }

    /// An inlined call has no return address, so it is stepped out of.
    pub(super) fn begin_inline_finish(&mut self, inlined: &Frame, cause: Cause) -> Result<()> {
        let Focus { thread, level, .. } = inlined.focus;
        let caller = self.frame(inlined.focus.at_level(level + 1))?;
        let step = Step { ending: Some(cause), line: None, ..self.step_from(&caller) };
        let next = match self.level(inlined.focus)?.real {
            0 => Next::Instruction,
            _ => Next::RunTo(self.ways_back(thread, self.return_to(inlined))?),
        };
        self.go(thread, step, next).map(drop)
    }

    pub(super) fn step_until_active(&mut self, thread: ThreadId, cause: Cause) -> Result<()> {
        let frame = self.frame(self.focus_of(thread)?)?;
        let step =
            Step { unit: StepUnit::Instruction, ending: Some(cause), ..self.step_from(&frame) };
        self.go(thread, step, Next::Instruction).map(drop)
    }

    /// A step over calls to the next line.
    fn step_from(&self, frame: &Frame) -> Step {
        Step {
            unit: StepUnit::Line,
            into_calls: false,
            remaining: 0,
            ending: None,
            range: 0..0,
            forward_in: None,
            line: frame.source.clone(),
            frame: frame.id,
            first_function: self.function_entry(frame.lookup_pc),
            effect: Effect::Other,
            entering: None,
            is_lane_borrowed: false,
        }
    }

    /// Where a frame goes on when what it has called returns.
    pub(super) fn return_to(&self, caller: &Frame) -> Waypoint {
        Waypoint {
            address: caller.pc,
            depth: Depth::Frame(caller.id.stack.offset),
            role: Role::Return,
        }
    }

    fn line_range(&mut self, frame: &Frame) -> Result<Range<u64>> {
        if let Some(line) = self.program().line_at(frame.pc) {
            // Two inlined calls in a row can share one row of the line table.
            let inlined =
                self.program().frames_at(frame.pc).into_iter().rev().nth(frame.id.inline_depth + 1);
            let ranges = inlined.map(|it| it.block.function_block().ranges()).unwrap_or_default();
            let call = ranges.into_iter().find(|range| range.contains(&frame.pc));
            return Ok(
                line.range.start..call.map_or(line.range.end, |call| call.end.min(line.range.end))
            );
        }
        if self.settings.step_into_undebuggable {
            return Ok(0..0);
        }
        let (Some(range), Some(name)) = (self.program().function_range(frame.pc), &frame.name)
        else {
            return if self.is_passed_through(frame) {
                Ok(0..0)
            } else {
                refuse("Cannot find bounds of current function")
            };
        };
        self.notice(format!("Single stepping until exit from function {name},\nwhich has no line number information."));
        Ok(range)
    }

    /// The thread has executed an instruction, or reached a waypoint.
    pub(super) fn advance_step(
        &mut self,
        thread: ThreadId,
        mut step: Step,
        reached: Option<Role>,
    ) -> Result<Verdict> {
        let effect = std::mem::take(&mut step.effect);
        step.is_lane_borrowed &= effect != Effect::RestoresLanes;
        // A call can end in the dynamic linker, as `__tls_get_addr` does.
        if let Some(back) = step.entering {
            let pc = self.pc(thread)?;
            step.entering.take_if(|_| pc == back.address && pc != self.function_entry(pc));
        }
        let next = if step.is_lane_borrowed || self.is_diverged(thread)? {
            step.entering = None;
            Next::Instruction
        } else if step.unit == StepUnit::Instruction || reached == Some(Role::Destination) {
            Next::End
        } else if let Some(back) = step.entering {
            self.enter_function(thread, &mut step, back)?
        } else {
            self.follow_line(thread, &mut step)?
        };
        self.go(thread, step, next)
    }

    fn go(&mut self, thread: ThreadId, mut step: Step, next: Next) -> Result<Verdict> {
        let (waypoints, is_over) = match next {
            Next::Instruction => (self.look_ahead(thread, &mut step)?, false),
            Next::RunTo(waypoints) => (waypoints, false),
            Next::End => (Vec::new(), true),
        };
        self.set_plan(thread, Plan { goal: Goal::Step(Box::new(step)), waypoints });
        if is_over { self.end_step(thread) } else { Ok(Verdict::GoOn) }
    }

    /// Gives the waypoints that pass over the next instruction, if it is not to be single-stepped.
    fn look_ahead(&mut self, thread: ThreadId, step: &mut Step) -> Result<Vec<Waypoint>> {
        // With a signal, the next instruction is its handler's first.
        if self.threads.get(thread)?.signal.is_some() {
            return Ok(Vec::new());
        }
        step.effect = self.next_effect(thread)?;
        match step.effect {
            Effect::BorrowsLanes => step.is_lane_borrowed |= self.is_diverged(thread)?,
            Effect::Call { returns_to } => {
                let depth = Depth::StackPointer(self.stack_pointer(thread)?);
                let back = Waypoint { address: returns_to, depth, role: Role::Return };
                if !step.into_calls || step.entering.is_some() || self.is_diverged(thread)? {
                    return self.ways_back(thread, back);
                }
                step.entering = Some(back);
            }
            Effect::RestoresLanes | Effect::Other => {}
        }
        Ok(Vec::new())
    }

    /// The thread is at the start of something that its line called.
    fn enter_function(
        &mut self,
        thread: ThreadId,
        step: &mut Step,
        back: Waypoint,
    ) -> Result<Next> {
        let pc = self.pc(thread)?;
        if step.into_calls && (self.is_linkage(pc) || self.is_thunk(pc)) {
            step.entering = Some(back);
            return Ok(Next::Instruction);
        }
        step.entering = None;
        let has_lines = self.program().line_at(pc).is_some();
        let is_wanted = (has_lines || self.settings.step_into_undebuggable)
            && !self.is_skipped(pc, 0)
            && !self.is_skipped(back.address.wrapping_sub(1), step.frame.inline_depth + 1);
        if !step.into_calls || !is_wanted {
            return self.ways_back(thread, back).map(Next::RunTo);
        }
        let body = if has_lines && pc == self.function_entry(pc) {
            self.program().after_prologue(pc)
        } else {
            pc
        };
        let destination = Waypoint { address: body, depth: Depth::Any, role: Role::Destination };
        Ok(if body == pc { Next::End } else { Next::RunTo(vec![destination, back]) })
    }

    /// Whether the user wants no steps in the function that is `inline_depth` calls deep at `pc`.
    fn is_skipped(&self, pc: u64, inline_depth: usize) -> bool {
        let frames = || self.program().frames_at(pc).into_iter().rev().nth(inline_depth);
        !self.settings.skips.is_empty() && frames().is_some_and(|it| self.settings.is_skipped(&it))
    }

    /// Whether `pc` is in a stub or in the dynamic linker, on the way to a library's function.
    fn is_linkage(&self, pc: u64) -> bool {
        let Some(module) = self.program().module_at(pc) else { return false };
        let stubs =
            [".plt", ".plt.sec", ".plt.got"].into_iter().filter_map(|it| module.section(it));
        let linker = self.files.executable.as_ref().and_then(symbols::Module::interpreter);
        linker == Some(module.name()) || stubs.into_iter().any(|stubs| stubs.range.contains(&pc))
    }

    /// Whether `pc` only adjusts `this`, on the way to a virtual function that may be inlined after it.
    fn is_thunk(&self, pc: u64) -> bool {
        let is_one = |name: &str| name.starts_with("_ZTh") || name.starts_with("_ZTv");
        self.program().elf_symbol_at(pc).is_some_and(|symbol| is_one(symbol.linkage_name))
            && self.program().frames_at(pc).len() < 2
    }

    fn is_passed_through(&self, frame: &Frame) -> bool {
        frame.kind == FrameKind::SignalTrampoline
    }

    /// The thread has not made a call, so it is where the step began, or outside it.
    fn follow_line(&mut self, thread: ThreadId, step: &mut Step) -> Result<Next> {
        let pc = self.pc(thread)?;
        if step.range.contains(&pc) {
            return Ok(Next::Instruction);
        }
        let focus = self.focus_of(thread)?;
        let frame = self.frame(focus)?;
        let is_tail_call = frame.id.stack == step.frame.stack
            && self.function_entry(pc) != self.function_entry(step.frame.code)
            && (pc == self.function_entry(pc) || self.is_linkage(pc));
        if is_tail_call && let Some(back) = self.way_out(focus) {
            return self.enter_function(thread, step, back);
        }
        if self.is_passed_through(&frame) {
            return Ok(Next::Instruction);
        }
        let Some(row) = self.program().line_at(pc) else {
            // Code without even a name is not worth stopping in.
            let is_nameless = frame.name.is_none() && !self.settings.step_into_undebuggable;
            let back = if is_nameless { self.way_out(focus) } else { None };
            return Ok(back.map_or(Next::End, |back| Next::RunTo(vec![back])));
        };
        let hidden = self.threads.get(thread)?.hidden_frames;
        if hidden > 0 && frame.id == step.frame {
            if frame.source != step.line {
                return Ok(Next::End);
            }
            if step.into_calls && !self.is_skipped(pc, frame.id.inline_depth + 1) {
                return self.set_hidden_frames(thread, hidden - 1).map(|()| Next::End);
            }
            return Ok(Next::Instruction);
        }
        if self.is_inlined_in(&frame, step.frame)? {
            let enters = step.into_calls && !self.is_skipped(pc, step.frame.inline_depth + 1);
            return Ok(if enters { Next::End } else { Next::Instruction });
        }
        let line = Some(Position { file: row.file.clone(), line: row.line });
        let starts_line = pc == row.range.start && line != step.line;
        if starts_line && row.is_statement && !self.is_stray_copy(&row) {
            return Ok(Next::End);
        }
        // Code that the compiler moved here from another line does not make that line current.
        if !starts_line || frame.id != step.frame {
            (step.line, step.frame) = (line, frame.id);
        }
        let goes_forward = step.forward_in == Some(frame.id);
        step.range = if goes_forward { step.range.start..row.range.end } else { row.range };
        Ok(Next::Instruction)
    }

    /// Where the real frame of `focus` returns to, even past `main`.
    pub(super) fn way_out(&mut self, focus: Focus) -> Option<Waypoint> {
        let unwound = self.unwound_at(focus).ok()?;
        let depth = match self.threads.get(focus.thread).ok()?.wave() {
            None if unwound.is_signal_frame => Depth::Any,
            None => Depth::StackPointer(unwound.cfa.offset),
            Some(_) => Depth::Frame(self.real_caller(focus).ok()?.id.stack.offset),
        };
        Some(Waypoint { address: unwound.return_address?, depth, role: Role::Return })
    }

    fn is_inlined_in(&mut self, frame: &Frame, outer: FrameId) -> Result<bool> {
        let depth = frame.id.inline_depth.saturating_sub(outer.inline_depth);
        Ok(depth > 0 && self.frame(frame.focus.at_level(depth))?.id == outer)
    }

    pub(super) fn end_step(&mut self, thread: ThreadId) -> Result<Verdict> {
        let frame = self.frame(self.focus_of(thread)?)?;
        let function = self.function_entry(frame.pc);
        let Some(Plan { goal: Goal::Step(step), .. }) = self.control.plans.remove(&thread) else {
            return Ok(Verdict::GoOn);
        };
        if step.remaining > 0 {
            self.begin_steps(thread, step.unit, step.into_calls, step.remaining)?;
            return Ok(Verdict::GoOn);
        }
        let new_frame = frame.id != step.frame || function != step.first_function;
        Ok(Verdict::Stop(step.ending.unwrap_or(Cause::Step { new_frame })))
    }
}
