//! Operations that run one after another, each jumping straight to the next.

use crate::{Exceptions, Operation, Registers};

/// The operations of one instruction, or of several in a row.
#[derive(Clone, Debug, Default)]
pub struct Sequence(pub(crate) Vec<Operation>);

impl Sequence {
    /// Runs to the end, and returns the exceptions that were raised and that MODE enables.
    #[inline(always)]
    pub fn run(&self, registers: &mut Registers) -> Exceptions {
        run(&self.0, registers)
    }

    /// Adds the instructions of `later`. An exception in an earlier one will not keep them back.
    pub fn append(&mut self, mut later: Self) {
        self.0.append(&mut later.0);
    }
}

/// The operation that is running, and those that follow it.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(&'a [Operation]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn operation(self) -> &'a Operation {
        // SAFETY: `run` makes a cursor only of operations that are there.
        unsafe { self.0.get_unchecked(0) }
    }

    /// Runs those that follow. Every kernel ends with this, which the optimiser makes a jump.
    #[inline(always)]
    pub fn proceed(self, registers: &mut Registers) -> Exceptions {
        // SAFETY: as above.
        run(unsafe { self.0.get_unchecked(1..) }, registers)
    }
}

#[inline(always)]
pub fn run(operations: &[Operation], registers: &mut Registers) -> Exceptions {
    match operations.first() {
        // SAFETY: lowering picks kernels that this processor runs, and rows within the file.
        Some(first) => unsafe { (first.kernel)(Cursor(operations), registers) },
        None => Exceptions::NONE,
    }
}
