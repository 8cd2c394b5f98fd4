//! The fast interpreter, which looks up from its work only between blocks.

use super::action::Action;
use super::code::{Code, Source, Step};
use super::{Context, Exit, Length, Outcome};

impl Context<'_> {
    /// Runs whole blocks. Gives `None` when the next instruction needs care: it has a breakpoint,
    /// it may raise an exception, or its block is longer than what is left of an exact turn.
    #[inline(always)]
    pub(super) fn run_blocks(
        &mut self,
        code: &mut Code,
        source: &Source,
        length: Length,
    ) -> Option<Exit> {
        let (limit, hard_limit) = match length {
            Length::Exactly(limit) => (limit, limit),
            Length::About(limit) => (limit, u64::MAX),
        };
        'blocks: while self.steps < limit {
            let start = self.wave.pc;
            let block = code.block(start, source);
            if block.length == 0
                || self.steps + u64::from(block.length) > hard_limit
                || !self.wave.registers.mode.enabled().is_empty()
            {
                return None;
            }
            for step in &block.steps {
                step.arithmetic.run(&mut self.wave.registers);
                // Each common outcome has its own arm, so that it is never built and matched.
                let exit = match &step.action {
                    Action::Nothing => continue,
                    Action::Transfer(transfer) if transfer.run_fast(self) => continue,
                    Action::ScalarTransfer(transfer) if transfer.run_fast(self) => continue,
                    Action::Branch(when, _) if !when.holds(&self.wave.registers) => continue,
                    Action::Branch(_, target) | Action::Jump(target) => {
                        self.leave(start, step, Outcome::Jump(*target))
                    }
                    Action::Barrier => {
                        let outcome = self.arrive_at_barrier();
                        return self.leave(start, step, outcome);
                    }
                    Action::End => return self.leave(start, step, Outcome::End),
                    _ => match self.perform_step(start, step) {
                        Outcome::Next => continue,
                        outcome => self.leave(start, step, outcome),
                    },
                };
                match exit {
                    None => continue 'blocks,
                    exit => return exit,
                }
            }
            self.steps += u64::from(block.length);
            self.wave.pc = block.end;
        }
        Some(Exit::TimeUp)
    }

    #[inline(never)]
    fn perform_step(&mut self, start: u64, step: &Step) -> Outcome {
        self.perform(&step.action, || step.bounds(start).1, step.index)
    }

    /// Leaves the block that starts at `start`, by way of one of its steps.
    #[inline(always)]
    fn leave(&mut self, start: u64, step: &Step, outcome: Outcome) -> Option<Exit> {
        let (pc, next) = step.bounds(start);
        self.steps += u64::from(step.index);
        self.conclude(outcome, pc, next)
    }
}

impl Step {
    /// Its address, and the next.
    #[inline(always)]
    fn bounds(&self, block_start: u64) -> (u64, u64) {
        let pc = block_start.wrapping_add(self.offset.into());
        (pc, pc.wrapping_add(self.size.into()))
    }
}
