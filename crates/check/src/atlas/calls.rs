//! The calls that a wave is in.

use sim::{Step, WaveView};

use super::Atlas;

/// The registers that locate a function's variables, at an instruction of it.
#[derive(Clone, Copy)]
pub struct StackFrame {
    pub pc: u64,
    pub stack_pointer: u32,
    pub frame_pointer: u32,
}

impl StackFrame {
    pub const STACK_POINTER: u8 = 32;
    pub const FRAME_POINTER: u8 = 33;

    fn of(wave: &WaveView, pc: u64) -> Self {
        let [stack_pointer, frame_pointer] =
            [Self::STACK_POINTER, Self::FRAME_POINTER].map(|slot| wave.registers().scalar(slot));
        Self { pc, stack_pointer, frame_pointer }
    }
}

#[derive(Default)]
pub struct CallStack {
    context: u32,
    /// Each caller as it was at its call, with its context; the outermost first.
    callers: Vec<(StackFrame, u32)>,
}

impl CallStack {
    pub fn reset(&mut self, wave: &WaveView, atlas: &mut Atlas) {
        self.callers.clear();
        self.context = atlas.kernel_context(wave.dispatch().entry, wave.size());
    }

    #[inline(always)]
    pub fn depth(&self) -> usize {
        self.callers.len()
    }

    #[inline(always)]
    pub fn context(&self) -> u32 {
        self.context
    }

    /// Catches up with a call or a return. After a return, gives the private address from which
    /// on the stack is no longer in use.
    pub fn follow(&mut self, step: &Step, atlas: &mut Atlas) -> Option<u64> {
        let (wave, calls) = (&step.wave, step.wave.calls());
        if let Some(&(caller, context)) = self.callers.get(calls.len()) {
            self.callers.truncate(calls.len());
            self.context = context;
            let top = wave.registers().scalar(StackFrame::STACK_POINTER);
            let scale =
                if step.instruction.chip.has_architected_flat_scratch() { 1 } else { wave.size() };
            return (top == caller.stack_pointer && top != 0).then(|| (top / scale).into());
        }
        for &address in &calls[self.callers.len()..] {
            self.callers.push((StackFrame::of(wave, super::call_before(address)), self.context));
            self.context = atlas.call_context(self.context, address);
        }
        None
    }

    /// The innermost first.
    pub fn frames(&self, step: &Step) -> impl Iterator<Item = StackFrame> {
        let callers = self.callers.iter().rev().map(|(frame, _)| *frame);
        [StackFrame::of(&step.wave, step.pc)].into_iter().chain(callers)
    }
}
