//! The fast interpreter, which looks up from its work only between blocks.

use super::action::Action;
use super::code::{Code, Source};
use super::{Context, Exit, Length, Outcome};

impl Context<'_> {
    /// Runs whole blocks. Gives `None` when the next instruction needs care: it has a breakpoint,
    /// or its block is longer than what is left of an exact turn.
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
            if block.length == 0 || self.steps + u64::from(block.length) > hard_limit {
                return None;
            }
            for step in &block.steps {
                let pc = || start.wrapping_add(step.offset.into());
                let next = || pc().wrapping_add(step.size.into());
                // Most steps are arithmetic, and a plain test for that beats a jump table.
                let outcome = match &step.action {
                    Action::Alu(operation) => match operation.run(&mut self.wave.registers) {
                        exceptions if exceptions.is_empty() => continue,
                        _ => self.raise_exception(),
                    },
                    other => self.perform(other, next, step.index),
                };
                if matches!(outcome, Outcome::Next) {
                    continue;
                }
                self.steps += u64::from(step.index);
                match self.conclude(outcome, pc(), next()) {
                    None => continue 'blocks,
                    exit => return exit,
                }
            }
            self.steps += u64::from(block.length);
            self.wave.pc = block.end;
        }
        Some(Exit::TimeUp)
    }
}
