//! A thread's frames, unwound as far as they are wanted.
//!
//! A *real* frame is one call on the stack. A *level* is a frame as the user counts them, so a
//! real frame has one more for each function inlined at its PC. All lanes share both.

mod registers;

use std::rc::Rc;

use machine::{Address, Architecture, Register, Space};
use symbols::{InlineFrame, Position};
use unwind::Unwound;

pub use self::registers::is_frame_register;
use crate::context::Context;
use crate::error::refuse;
use crate::instruction::Effect;
use crate::{Backtrace, Engine, Error, Focus, Frame, FrameId, FrameKind, Result, ThreadId};

/// What is known of a stopped thread, until anything runs or is written.
#[derive(Default)]
pub struct Cache {
    generation: u64,
    registers: Vec<(Register, Vec<u8>)>,
    reals: Vec<Real>,
    levels: Vec<Level>,
    /// The level of `main`, where a backtrace ends.
    main: Option<usize>,
    end: Option<StackEnd>,
}

#[derive(Clone)]
enum StackEnd {
    Outermost,
    Failure(String),
}

struct Real {
    pc: u64,
    unwound: Option<symbols::Result<Rc<Unwound>>>,
}

#[derive(Clone)]
pub struct Level {
    pub real: usize,
    pub lookup_pc: u64,
    /// 0 for the real function.
    pub inline_depth: usize,
    /// Whether a function is inlined into it at its PC.
    is_calling_inline: bool,
    pub scope: Option<InlineFrame>,
}

/// Whether `stack` belongs to a call made, perhaps indirectly, by the frame at `other`.
pub fn is_deeper(architecture: Architecture, stack: u64, other: u64) -> bool {
    match architecture {
        Architecture::X86_64 => stack < other,
        Architecture::Amdgcn { .. } => stack > other,
    }
}

impl Engine {
    /// "No stack." without a process, `Error::NoFrame` past the outermost frame.
    pub fn frame(&mut self, focus: Focus) -> Result<Frame> {
        let level = self.level(focus)?;
        let (pc, lookup_pc) = (self.cache(focus.thread)?.reals[level.real].pc, level.lookup_pc);
        let unwound = self.unwound(focus.thread, level.real, lookup_pc).ok();
        let kind = match &unwound {
            _ if self.call_record(focus.thread, level.real, pc).is_some() => {
                FrameKind::DebuggerCall
            }
            Some(unwound) if unwound.is_signal_frame => FrameKind::SignalTrampoline,
            _ if level.inline_depth > 0 => FrameKind::Inline,
            _ => FrameKind::Normal,
        };
        let program = self.program();
        let line = program.line_at(lookup_pc);
        let (function, block, source) = match level.scope {
            Some(scope) => (Some(scope.function), Some(scope.block), scope.position),
            None => (None, None, line.clone().map(|it| Position { file: it.file, line: it.line })),
        };
        let code = block.as_ref().map(|block| block.function_block().entry());
        let id = FrameId {
            stack: unwound.map_or(Address::default(), |unwound| unwound.cfa),
            code: code.unwrap_or_else(|| self.function_entry(lookup_pc)),
            inline_depth: level.inline_depth,
        };
        let name = function.as_ref().map(|function| function.name().to_owned());
        let module =
            program.module_at(lookup_pc).filter(|it| Some(*it) != self.files.executable.as_ref());
        Ok(Frame {
            focus,
            id,
            kind,
            architecture: self.threads.get(focus.thread)?.architecture(),
            pc,
            lookup_pc,
            function,
            block,
            name: name.or_else(|| program.elf_symbol_at(lookup_pc).map(|symbol| symbol.name())),
            source,
            mid_line: !level.is_calling_inline && line.is_none_or(|line| line.range.start != pc),
            library: module.map(|module| module.name().into()),
        })
    }

    pub fn selected_frame(&mut self) -> Result<Frame> {
        self.frame(self.selection.ok_or(Error::NoStack)?)
    }

    /// At most `limit` frames of `focus`'s lane, from its level outwards.
    pub fn backtrace(&mut self, focus: Focus, limit: usize) -> Result<Backtrace> {
        let mut backtrace = Backtrace { frames: Vec::new(), more: false, failure: None };
        for level in focus.level..self.settings.backtrace_limit.unwrap_or(usize::MAX) {
            match self.frame(focus.at_level(level)) {
                Ok(_) if backtrace.frames.len() == limit => backtrace.more = true,
                Ok(frame) => {
                    backtrace.frames.push(frame);
                    crate::interrupt::check()?;
                    continue;
                }
                Err(Error::NoFrame(_)) => {
                    if let Some(StackEnd::Failure(why)) = &self.cache(focus.thread)?.end {
                        backtrace.failure = Some(why.clone());
                    }
                }
                Err(error) => return Err(error),
            }
            break;
        }
        Ok(backtrace)
    }

    /// Where a frame that was seen earlier is now, if it still exists in `focus`'s thread.
    pub fn find_frame(&mut self, focus: Focus, id: FrameId) -> Option<Focus> {
        let mut frames = (0..).map_while(|level| self.frame(focus.at_level(level)).ok());
        frames.find(|frame| frame.id == id).map(|frame| frame.focus)
    }

    /// Forgets the registers and frames that have been read, and selects the innermost frame.
    pub fn forget_frames(&mut self) {
        self.generation += 1;
        self.selection = self.selection.map(|focus| focus.at_level(0));
    }

    /// The entry of the real function that holds `pc`, or `pc` itself if none does.
    pub(crate) fn function_entry(&self, pc: u64) -> u64 {
        let described = self.program().block_at(pc).map(|block| block.outermost().entry());
        described.or_else(|| Some(self.program().function_range(pc)?.start)).unwrap_or(pc)
    }

    fn cache(&mut self, thread: ThreadId) -> Result<&mut Cache> {
        let entry = self.threads.get_mut(thread)?;
        if entry.exited {
            return refuse("Invalid selected thread.");
        }
        if entry.executing {
            return Err(Error::ThreadRunning);
        }
        if entry.cache.generation != self.generation {
            entry.cache = Cache { generation: self.generation, ..Cache::default() };
        }
        Ok(&mut entry.cache)
    }

    pub(crate) fn level(&mut self, focus: Focus) -> Result<Level> {
        // The selected frame stays in view when the settings change.
        let is_selected =
            self.selection.is_some_and(|it| it.thread == focus.thread && it.level >= focus.level);
        let limit = self.settings.backtrace_limit.filter(|_| !is_selected).unwrap_or(usize::MAX);
        let past_main = self.settings.backtrace_past_main || is_selected;
        loop {
            let cache = self.cache(focus.thread)?;
            let last_shown = cache.main.filter(|_| !past_main).unwrap_or(usize::MAX);
            if focus.level > last_shown.min(limit.saturating_sub(1)) {
                return Err(Error::NoFrame(focus.level));
            }
            if let Some(level) = cache.levels.get(focus.level) {
                return Ok(level.clone());
            }
            let Some(last) = cache.levels.last().cloned() else {
                let pc = self.pc(focus.thread)?;
                self.push_real(focus.thread, pc, pc)?;
                continue;
            };
            if cache.end.is_some() {
                return Err(Error::NoFrame(focus.level));
            }
            match self.caller_of(focus.thread, &last) {
                Ok(Some((pc, lookup_pc))) => self.push_real(focus.thread, pc, lookup_pc)?,
                Ok(None) => self.cache(focus.thread)?.end = Some(StackEnd::Outermost),
                Err(why) => {
                    self.cache(focus.thread)?.end = Some(StackEnd::Failure(why.to_string()))
                }
            }
        }
    }

    /// The caller's PC, and the address that describes it.
    fn caller_of(&mut self, thread: ThreadId, callee: &Level) -> Result<Option<(u64, u64)>> {
        let unwound = self.unwound(thread, callee.real, callee.lookup_pc)?;
        let architecture = self.threads.get(thread)?.architecture();
        let cache = self.cache(thread)?;
        let pc = cache.reals[callee.real].pc;
        // A signal handler may run on another stack.
        if let Some(inner) = callee.real.checked_sub(1).map(|inner| &cache.reals[inner])
            && let Some(Ok(inner_unwound)) = &inner.unwound
            && !inner_unwound.is_signal_frame
            && !unwound.is_signal_frame
        {
            if is_deeper(architecture, unwound.cfa.offset, inner_unwound.cfa.offset) {
                return refuse("previous frame inner to this frame (corrupt stack?)");
            }
            let same_stack =
                |real: &&Real| matches!(&real.unwound, Some(Ok(it)) if it.cfa == unwound.cfa);
            if cache.reals[..callee.real].iter().rev().take_while(same_stack).any(|it| it.pc == pc)
            {
                return refuse("previous frame identical to this frame (corrupt stack?)");
            }
        }
        let was_interrupted =
            unwound.is_signal_frame || self.call_record(thread, callee.real, pc).is_some();
        let caller = unwound.return_address.filter(|&caller| caller != 0 || was_interrupted);
        Ok(caller.map(|caller| (caller, caller - u64::from(!was_interrupted))))
    }

    fn push_real(&mut self, thread: ThreadId, pc: u64, lookup_pc: u64) -> Result<()> {
        let scopes = self.program().frames_at(lookup_pc);
        let is_main = match scopes.last() {
            Some(scope) => scope.function.name() == "main",
            None => {
                self.program().elf_symbol_at(lookup_pc).is_some_and(|it| it.linkage_name == "main")
            }
        };
        let hidden = self.threads.get(thread)?.hidden_frames;
        let cache = self.cache(thread)?;
        let (real, count) = (cache.reals.len(), scopes.len().max(1));
        let hidden = if real == 0 { hidden.min(count - 1) } else { 0 };
        cache.reals.push(Real { pc, unwound: None });
        cache.levels.extend((hidden..count).map(|index| Level {
            real,
            lookup_pc,
            inline_depth: count - 1 - index,
            is_calling_inline: index > 0,
            scope: scopes.get(index).cloned(),
        }));
        cache.main = cache.main.or(is_main.then_some(cache.levels.len() - 1));
        Ok(())
    }

    /// The real frame must be in the cache already.
    pub(crate) fn unwound(
        &mut self,
        thread: ThreadId,
        real: usize,
        lookup_pc: u64,
    ) -> Result<Rc<Unwound>> {
        let frame = self.cache(thread)?.reals.get(real).ok_or(Error::NoFrame(real))?;
        if let Some(known) = &frame.unwound {
            return Ok(known.clone()?);
        }
        let pc = frame.pc;
        let unwound = match self.call_record(thread, real, pc) {
            Some(record) => Ok(record),
            None => {
                let (program, mut unwinder) =
                    (self.files.program.clone(), std::mem::take(&mut self.unwinder));
                let mut frame = Context::in_real_frame(self, thread, 0, real, lookup_pc);
                let unwound = unwinder.unwind(&program, &mut frame).map(Rc::new);
                self.unwinder = unwinder;
                unwound.or_else(|error| self.undo_wild_call(thread, real).map(Rc::new).ok_or(error))
            }
        };
        self.cache(thread)?.reals[real].unwound = Some(unwound.clone());
        Ok(unwound?)
    }

    /// A wave that has called an address with no code has done nothing since the call.
    fn undo_wild_call(&mut self, thread: ThreadId, real: usize) -> Option<Unwound> {
        let Architecture::Amdgcn { wave_size, wave_scaled_stack } =
            self.threads.get(thread).ok()?.architecture()
        else {
            return None;
        };
        let pc = self.pc(thread).ok()?;
        let [low, high] = [30, 31].map(|it| self.live_number(thread, Register::Scalar(it)).ok());
        let returns_to = high? << 32 | low?;
        let has_called = self.gpu_effect(returns_to.wrapping_sub(4)) == Effect::Call { returns_to };
        let scale = if wave_scaled_stack { 1 } else { wave_size.into() };
        let cfa = Address::new(Space::PrivateWave, self.stack_pointer(thread).ok()? * scale);
        (real == 0 && has_called && !self.is_gpu_code(pc)).then(|| Unwound {
            cfa,
            return_address: Some(returns_to),
            is_signal_frame: false,
            saved: Vec::new(),
        })
    }

    /// What the real frame of `focus` says about its caller.
    pub(crate) fn unwound_at(&mut self, focus: Focus) -> Result<Rc<Unwound>> {
        let level = self.level(focus)?;
        self.unwound(focus.thread, level.real, level.lookup_pc)
    }

    /// If a real frame stands for a call that the debugger made, the way back from it.
    fn call_record(&mut self, thread: ThreadId, real: usize, pc: u64) -> Option<Rc<Unwound>> {
        let entry = self.threads.get(thread).ok()?;
        let inner_calls = entry.cache.reals.iter().take(real).filter(|inner| inner.pc == pc);
        let mut calls = entry.calls.iter().rev().filter(|call| call.return_address == pc);
        calls.clone().next()?;
        let record = calls.nth(inner_calls.count())?;
        Some(record.unwound.clone())
    }

    /// The function, in a caller of `focus`, that is the next to own a real frame.
    pub(crate) fn real_caller(&mut self, focus: Focus) -> Result<Frame> {
        let depth = self.level(focus)?.inline_depth;
        self.frame(focus.at_level(focus.level + depth + 1))
    }

    /// Counts inlined calls that begin at the PC as not yet entered, so that a step can enter
    /// them; but not the function, given by its full name, that the user asked to stop in.
    pub(crate) fn hide_entered_inlines(
        &mut self,
        thread: ThreadId,
        keep: Option<&str>,
    ) -> Result<()> {
        let pc = self.pc(thread)?;
        let begins_here = |scope: &&InlineFrame| {
            let body = scope.block.function_block();
            body.is_inlined()
                && (body.entry() == pc || !body.contains(pc.wrapping_sub(1)))
                && keep.is_none_or(|keep| keep != scope.function.full_name())
        };
        let hidden = self.program().frames_at(pc).iter().take_while(begins_here).count();
        self.set_hidden_frames(thread, hidden)
    }

    pub(crate) fn set_hidden_frames(&mut self, thread: ThreadId, hidden: usize) -> Result<()> {
        let entry = self.threads.get_mut(thread)?;
        if std::mem::replace(&mut entry.hidden_frames, hidden) != hidden {
            entry.cache = Cache::default();
        }
        Ok(())
    }
}
