//! One step of an instruction, made ready to run.

use std::fmt;
use std::sync::Arc;

use crate::lane::PerLane;
use crate::registers::spare;
use crate::sequence::{self, Cursor};
use crate::{Exceptions, LANES, Mode, Registers};

/// The code of an operation. It is unsafe to call on a processor without the features that it was
/// compiled for, and with rows past the spare ones.
pub type Kernel = unsafe fn(Cursor, &mut Registers) -> Exceptions;

/// An instruction, or one step of one, with its operands resolved.
#[derive(Clone)]
#[repr(C)]
pub struct Operation {
    pub(crate) kernel: Kernel,
    pub(crate) sources: [Source; 3],
    /// The first row of a vector result.
    pub(crate) target: Source,
    /// The slot of a scalar result, or of the flags that lanes give.
    pub(crate) scalar_target: u8,
    /// The slot of the lanes that take part.
    pub(crate) exec: u8,
    /// The slot of the flags that lanes take: a carry or a condition.
    pub(crate) flags: u8,
    pub(crate) wave64: bool,
    /// Whether the flags that lanes give are negated.
    pub(crate) inverts: bool,
    pub(crate) detail: Detail,
}

type Closure = dyn Fn(&Operation, &mut Registers) + Send + Sync;

/// What only some kernels need.
#[derive(Clone)]
pub enum Detail {
    None,
    Lanes(Arc<PerLane>),
    Closure(Arc<Closure>),
}

impl Operation {
    /// Runs it alone, and returns the exceptions that it raised and MODE enables.
    #[inline(always)]
    pub(crate) fn run(&self, registers: &mut Registers) -> Exceptions {
        sequence::run(std::slice::from_ref(self), registers)
    }

    pub(crate) fn new(kernel: Kernel, wave64: bool) -> Self {
        Self {
            kernel,
            sources: [Source::ZERO; 3],
            target: Source::row(spare::FIRST_ROW),
            scalar_target: spare::DISCARD,
            exec: Registers::EXEC,
            flags: Registers::VCC,
            wave64,
            inverts: false,
            detail: Detail::None,
        }
    }

    /// An operation that runs `body`, for what is too irregular for a kernel.
    pub(crate) fn closure(
        wave64: bool,
        body: impl Fn(&Operation, &mut Registers) + Send + Sync + 'static,
    ) -> Self {
        Self { detail: Detail::Closure(Arc::new(body)), ..Self::new(run_closure, wave64) }
    }

    #[inline(always)]
    pub(crate) fn active_lanes(&self, registers: &Registers) -> u64 {
        registers.mask(self.exec, self.wave64)
    }

    /// Writes the flags that the lanes gave. Inactive lanes give zero.
    #[inline(always)]
    pub(crate) fn write_flags(
        &self,
        registers: &mut Registers,
        wave64: bool,
        active: u64,
        flags: u64,
    ) {
        let flags = if self.inverts { !flags } else { flags };
        registers.set_mask(self.scalar_target, wave64, flags & active);
    }

    fn is_indexable(&self) -> bool {
        self.sources.iter().chain([&self.target]).any(|operand| operand.role != 0)
    }

    /// Runs with M0's index added to the registers that M0 chooses, as gfx9's indexing mode asks.
    #[cold]
    pub(crate) fn run_indexed(&self, registers: &mut Registers) -> Exceptions {
        let m0 = registers.scalar(Registers::M0);
        let index = |source: Source| if m0 >> 12 & source.role as u32 != 0 { m0 & 0xff } else { 0 };
        let Some(target) = self.target.indexed(index(self.target)) else { return Exceptions::NONE };
        let sources = self.sources.map(|source| source.indexed_or_first(index(source)));
        registers.mode.0 &= !Mode::INDEXING;
        let raised = Self { sources, target, ..self.clone() }.run(registers);
        registers.mode.0 |= Mode::INDEXING;
        raised
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Operation").finish_non_exhaustive()
    }
}

fn run_closure(cursor: Cursor, registers: &mut Registers) -> Exceptions {
    let operation = cursor.operation();
    if registers.mode.has(Mode::INDEXING) && operation.is_indexable() {
        return operation.run_indexed(registers) | cursor.proceed(registers);
    }
    if let Detail::Closure(body) = &operation.detail {
        body(operation, registers);
    }
    cursor.proceed(registers)
}

/// Where a value of one or two words is: in rows, or else the same in all lanes.
///
/// A uniform value is a slot XOR a constant. One of the two is zero, so reading needs no branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    constant: [u32; 2],
    /// The words before the first row.
    offset: u16,
    slot: u8,
    /// The bit of M0's indexing mask that applies to this operand.
    role: u8,
}

impl Source {
    const UNIFORM: u16 = u16::MAX;
    pub const ZERO: Self = Self::constant(0);

    pub const fn constant(value: u64) -> Self {
        let constant = [value as u32, (value >> 32) as u32];
        Self { constant, offset: Self::UNIFORM, slot: spare::ZERO, role: 0 }
    }

    pub const fn slot(slot: u8) -> Self {
        Self { slot, ..Self::ZERO }
    }

    pub const fn row(row: u16) -> Self {
        assert!(row + 1 < spare::END_OF_ROWS, "a pair must fit at any row");
        Self { offset: row * LANES as u16, ..Self::ZERO }
    }

    /// Marks a vector register as operand number `position`: 0 to 2 for sources, 3 for the result.
    pub fn at_position(self, position: usize) -> Self {
        let is_indexable = self.first_row() < Registers::FIRST_ACCUMULATOR && position < 4;
        if is_indexable { Self { role: 1 << position, ..self } } else { self }
    }

    #[inline(always)]
    pub fn is_uniform(&self) -> bool {
        self.offset == Self::UNIFORM
    }

    /// The first row of a value that is not uniform.
    #[inline(always)]
    pub fn first_row(&self) -> u16 {
        self.offset / LANES as u16
    }

    /// How many words of the file's rows lie before that one.
    #[inline(always)]
    pub fn offset(&self) -> usize {
        self.offset as usize
    }

    pub fn as_slot(self) -> Option<u8> {
        (self.is_uniform() && self.constant == [0; 2]).then_some(self.slot)
    }

    pub fn as_constant(self) -> Option<u64> {
        let [low, high] = self.constant.map(u64::from);
        (self.is_uniform() && self.slot == spare::ZERO).then_some(high << 32 | low)
    }

    /// Word `word` of the value, as a value of its own. A constant has the same value in each.
    pub fn word(self, word: u8) -> Self {
        match self {
            Self { offset: Self::UNIFORM, slot: spare::ZERO, .. } => self,
            Self { offset: Self::UNIFORM, slot, .. } => Self::slot(slot + word),
            Self { role, .. } => Self { role, ..Self::row(self.first_row() + u16::from(word)) },
        }
    }

    /// The vector register `index` further on, if there is one.
    pub fn indexed(self, index: u32) -> Option<Self> {
        let row = u32::from(self.first_row()).saturating_add(index);
        match index {
            0 => Some(self),
            _ => (row < Registers::FIRST_ACCUMULATOR.into()).then(|| Self::row(row as u16)),
        }
    }

    /// As [`Self::indexed`]; the hardware reads `v0` for a register that is out of range.
    pub fn indexed_or_first(self, index: u32) -> Self {
        self.indexed(index).unwrap_or(Self::row(0))
    }

    /// A word of a uniform value.
    #[inline(always)]
    pub fn uniform_word(&self, registers: &Registers, word: usize) -> u32 {
        registers.scalar(self.slot.wrapping_add(word as u8)) ^ self.constant[word]
    }

    #[inline(always)]
    pub fn uniform_pair(&self, registers: &Registers) -> u64 {
        registers.pair(self.slot) ^ (self.constant[0] as u64 | (self.constant[1] as u64) << 32)
    }

    /// A word of one lane's value. A uniform value has two words, and then repeats.
    #[inline(always)]
    pub fn read(&self, registers: &Registers, word: usize, lane: usize) -> u32 {
        if self.is_uniform() {
            self.uniform_word(registers, word % 2)
        } else {
            registers.lanes(self.first_row() + word as u16)[lane]
        }
    }
}
