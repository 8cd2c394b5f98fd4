//! Scalar, vector and accumulator registers under one numbering, and sets of them.

use std::fmt;
use std::ops::Range;

use alu::Registers;
use isa::{Operand, Place, RegisterRange};

/// The scalar slots come first, and then the rows of the vector file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(u16);

const FIRST_ROW: u16 = Registers::SCALAR_SLOTS as u16;

impl Register {
    /// In the slot of `null`, which no operand names.
    pub const SCC: Self = Self(125);
    pub const VCC: Self = Self(Registers::VCC as u16);
    pub const M0: Self = Self(Registers::M0 as u16);

    /// The first register of an operand.
    pub fn of(operand: Option<Operand>) -> Option<Self> {
        Some(Self(Span::of_operand(operand?)?.first))
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn row(self) -> Option<u16> {
        self.0.checked_sub(FIRST_ROW)
    }

    pub fn is_exec(self) -> bool {
        (u16::from(Registers::EXEC)..FIRST_ROW).contains(&self.0)
    }

    #[must_use]
    pub fn plus(self, count: u32) -> Self {
        Self(self.0 + count as u16)
    }

    pub fn outline(self) -> Outline {
        Outline(1 << (self.0 % 64 + if self.0 < FIRST_ROW { 0 } else { 64 }))
    }

    /// A value for each lane, or just one.
    pub fn values(self, registers: &Registers) -> [u32; alu::LANES] {
        match self.row() {
            Some(row) => *registers.row(row),
            None => {
                let mut values = [0; alu::LANES];
                values[0] = self.read(registers, 0);
                values
            }
        }
    }

    pub fn set_values(self, registers: &mut Registers, values: &[u32; alu::LANES]) {
        match self.row() {
            Some(row) => *registers.row_mut(row) = *values,
            None if self == Self::SCC => registers.scc = values[0] & 1 != 0,
            None => registers.set_scalar(self.0 as u8, values[0]),
        }
    }

    pub fn read(self, registers: &Registers, lane: u32) -> u32 {
        match self.row() {
            Some(row) => registers.row(row)[lane as usize],
            None if self == Self::SCC => registers.scc.into(),
            None => registers.scalar(self.0 as u8),
        }
    }
}

/// A word of an operand as a lane sees it, unless the hardware computes it.
pub fn word_of(operand: Operand, word: u32, registers: &Registers, lane: u32) -> Option<u32> {
    Some(match (operand.place, word) {
        (Place::Integer(value), _) => (i64::from(value) >> (32 * word.min(1))) as u32,
        (Place::Float(value), _) if operand.dwords == 1 => value.f32_bits(),
        (Place::Float(value), _) => (value.f64_bits() >> (32 * word.min(1))) as u32,
        (Place::Literal(value), _) => value,
        _ => Register::of(Some(operand))?.plus(word).read(registers, lane),
    })
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.row() {
            Some(row @ ..Registers::FIRST_ACCUMULATOR) => write!(f, "v{row}"),
            Some(row) => write!(f, "a{}", row - Registers::FIRST_ACCUMULATOR),
            None if *self == Self::M0 => f.write_str("m0"),
            None if self.is_exec() => f.write_str("exec"),
            None if [Self::VCC, Self::VCC.plus(1)].contains(self) => f.write_str("vcc"),
            None => write!(f, "s{}", self.0),
        }
    }
}

/// Consecutive registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    first: u16,
    count: u8,
}

impl Span {
    pub fn of(range: RegisterRange) -> Self {
        let (first, count) = match range {
            RegisterRange::Scalar { first, count } => (first.into(), count),
            RegisterRange::Vector { first, count } => (FIRST_ROW + u16::from(first), count),
            RegisterRange::Accumulator { first, count } => {
                (FIRST_ROW + Registers::FIRST_ACCUMULATOR + u16::from(first), count)
            }
            RegisterRange::Scc => (Register::SCC.0, 1),
        };
        Self { first, count }
    }

    pub fn of_operand(operand: Operand) -> Option<Self> {
        let count = operand.dwords;
        Some(Self::of(match operand.place {
            Place::Scalar(first) => RegisterRange::Scalar { first, count },
            Place::Vector(first) => RegisterRange::Vector { first, count },
            Place::Accumulator(first) => RegisterRange::Accumulator { first, count },
            _ => return None,
        }))
    }

    pub fn first(self) -> Register {
        Register(self.first)
    }

    fn numbers(self) -> Range<u16> {
        self.first..self.first + u16::from(self.count)
    }

    pub fn iter(self) -> impl Iterator<Item = Register> {
        self.numbers().map(Register)
    }

    /// The first register that is in both.
    #[inline]
    pub fn shared(self, other: Self) -> Option<Register> {
        let first = self.first.max(other.first);
        (first < self.numbers().end.min(other.numbers().end)).then_some(Register(first))
    }
}

/// A set folded to 128 bits. Sets whose outlines do not meet have nothing in common, and that one
/// test is all that most instructions cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outline(u128);

impl Outline {
    #[inline(always)]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl FromIterator<Outline> for Outline {
    fn from_iter<I: IntoIterator<Item = Outline>>(parts: I) -> Self {
        Self(parts.into_iter().fold(0, |all, part| all | part.0))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RegisterSet {
    spans: Vec<Span>,
    /// Without EXEC, which nearly every instruction reads.
    pub outline: Outline,
}

impl RegisterSet {
    pub fn of_ranges(ranges: Vec<RegisterRange>) -> Self {
        ranges.into_iter().map(Span::of).collect()
    }

    pub fn of_operands(operands: &[Option<Operand>]) -> Self {
        operands.iter().flatten().copied().filter_map(Span::of_operand).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = Register> {
        self.spans.iter().flat_map(|span| span.iter())
    }

    #[must_use]
    pub fn only(&self, wanted: impl Fn(Register) -> bool) -> Self {
        self.spans.iter().copied().filter(|span| wanted(span.first())).collect()
    }

    #[inline]
    pub fn shared_with(&self, span: Span) -> Option<Register> {
        self.spans.iter().find_map(|own| own.shared(span))
    }

    /// A register that is in both, other than EXEC.
    #[inline]
    pub fn shared(&self, other: &Self) -> Option<Register> {
        let spans = if self.outline.meets(other.outline) { &other.spans[..] } else { &[] };
        spans.iter().filter_map(|span| self.shared_with(*span)).find(|it| !it.is_exec())
    }
}

impl FromIterator<Span> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        let spans: Vec<Span> = spans.into_iter().collect();
        let members = spans.iter().flat_map(|span| span.iter()).filter(|it| !it.is_exec());
        Self { outline: members.map(Register::outline).collect(), spans }
    }
}
