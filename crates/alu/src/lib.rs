//! What each arithmetic instruction computes, over all lanes at once.

mod mode;
mod registers;

pub use mode::{Exceptions, Mode};
pub use registers::{LANES, Registers, Row};

/// An instruction made ready to run.
pub struct Operation {
    run: fn(&mut Registers) -> Exceptions,
}

impl Operation {
    /// Runs the instruction, and returns the exceptions that it raised and MODE enables.
    #[inline(always)]
    pub fn run(&self, registers: &mut Registers) -> Exceptions {
        (self.run)(registers)
    }
}

/// Prepares an instruction that touches registers only. Any other gives `None`.
pub fn compile(instruction: &isa::Instruction) -> Option<Operation> {
    (instruction.op.name() == "v_nop").then_some(Operation { run: |_| Exceptions::NONE })
}
