//! The typed numbers on an expression's stack, and their arithmetic.

use machine::Space;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Numeric {
    /// 64 bits of no stated sign.
    Generic,
    /// 32 bits of no stated sign. LLVM describes a GPU's 32-bit arithmetic with the generic
    /// operations, which in 64 bits would get signs and overflows wrong.
    Word,
    /// Each with its size in bytes.
    Signed(u8),
    Unsigned(u8),
    Float(u8),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Number {
    /// Sign-extended if signed.
    pub bits: u64,
    pub numeric: Numeric,
    /// The space that it is an address in, should it be used as one.
    pub space: Space,
}

#[derive(Clone, Copy)]
pub(super) enum Unary {
    Abs,
    Negate,
    Not,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub(super) enum Binary {
    Add, Subtract, Multiply, Divide, Modulo, And, Or, Xor, ShiftLeft, ShiftRight, ShiftRightSigned,
    Equal, Unequal, Less, LessOrEqual, Greater, GreaterOrEqual,
}

impl Numeric {
    pub fn size(self) -> u8 {
        match self {
            Self::Generic => 8,
            Self::Word => 4,
            Self::Signed(size) | Self::Unsigned(size) | Self::Float(size) => size,
        }
    }
}

impl Number {
    pub fn generic(bits: u64) -> Self {
        Self::new(bits, Numeric::Generic)
    }

    pub fn new(bits: u64, numeric: Numeric) -> Self {
        let unused = 64 - 8 * u32::from(numeric.size().clamp(1, 8));
        let bits = match numeric {
            Numeric::Signed(_) | Numeric::Word => {
                ((bits << unused).cast_signed() >> unused).cast_unsigned()
            }
            _ => bits << unused >> unused,
        };
        Self { bits, numeric, space: Space::Global }
    }

    fn float(self) -> Option<f64> {
        match self.numeric {
            Numeric::Float(4) => Some(f32::from_bits(self.bits as u32).into()),
            Numeric::Float(_) => Some(f64::from_bits(self.bits)),
            _ => None,
        }
    }

    fn from_float(value: f64, numeric: Numeric) -> Self {
        let bits = match numeric {
            Numeric::Float(4) => (value as f32).to_bits().into(),
            Numeric::Float(_) => value.to_bits(),
            Numeric::Unsigned(_) => value as u64,
            _ => (value as i64).cast_unsigned(),
        };
        Self::new(bits, numeric)
    }

    fn integer(self) -> i128 {
        match self.numeric {
            Numeric::Unsigned(_) => self.bits.into(),
            _ => self.bits.cast_signed().into(),
        }
    }

    pub fn convert(self, to: Numeric) -> Self {
        match (self.float(), to) {
            (Some(value), _) => Self::from_float(value, to),
            (None, Numeric::Float(_)) => Self::from_float(self.integer() as f64, to),
            (None, _) => Self::new(self.bits, to),
        }
    }

    pub fn unary(self, operation: Unary) -> Self {
        let bits = match (operation, self.float()) {
            (Unary::Abs, Some(value)) => return Self::from_float(value.abs(), self.numeric),
            (Unary::Negate, Some(value)) => return Self::from_float(-value, self.numeric),
            (Unary::Abs, None) => self.integer().unsigned_abs() as u64,
            (Unary::Negate, None) => self.bits.wrapping_neg(),
            (Unary::Not, _) => !self.bits,
        };
        Self::new(bits, self.numeric)
    }

    /// It as an operand beside `other`: a word draws constants to its width, until it is extended.
    fn meeting(self, operation: Binary, other: Self) -> Self {
        let extends = match (operation, other.numeric) {
            (Binary::ShiftLeft, Numeric::Generic) => other.bits >= 32,
            (Binary::And, Numeric::Generic) => other.bits == 0xffff_ffff,
            (_, numeric) => numeric == Numeric::Signed(8),
        };
        let (bits, numeric) = match (self.numeric, other.numeric) {
            (Numeric::Word, _) if extends => (self.bits & 0xffff_ffff, Numeric::Signed(8)),
            (Numeric::Generic, Numeric::Word) => (self.bits, Numeric::Word),
            _ => return self,
        };
        Self { space: self.space, ..Self::new(bits, numeric) }
    }

    pub fn binary(self, operation: Binary, other: Self) -> Result<Self> {
        let left = self.meeting(operation, other);
        left.combine(operation, other.meeting(Binary::Add, left))
    }

    fn combine(self, operation: Binary, other: Self) -> Result<Self> {
        let floats = self.float().zip(other.float());
        let order = match floats {
            Some((a, b)) => a.partial_cmp(&b),
            None => Some(self.integer().cmp(&other.integer())),
        };
        let truth = match operation {
            Binary::Equal => order.is_some_and(|order| order.is_eq()),
            Binary::Unequal => !order.is_some_and(|order| order.is_eq()),
            // Signed and unsigned comparisons are written alike, and here they disagree.
            Binary::Less | Binary::LessOrEqual | Binary::Greater | Binary::GreaterOrEqual
                if self.numeric == Numeric::Word && (self.bits ^ other.bits).cast_signed() < 0 =>
            {
                return Err(Error::OptimizedOut);
            }
            Binary::Less => order.is_some_and(|order| order.is_lt()),
            Binary::LessOrEqual => order.is_some_and(|order| order.is_le()),
            Binary::Greater => order.is_some_and(|order| order.is_gt()),
            Binary::GreaterOrEqual => order.is_some_and(|order| order.is_ge()),
            _ => {
                return match floats {
                    Some((a, b)) => Ok(Self::from_float(float(a, operation, b)?, self.numeric)),
                    None => self.arithmetic(operation, other),
                };
            }
        };
        Ok(Self::generic(truth.into()))
    }

    fn arithmetic(self, operation: Binary, other: Self) -> Result<Self> {
        let (a, b) = (self.bits, other.bits);
        let shift = b.try_into().unwrap_or(u32::MAX);
        let size = self.numeric.size();
        let bits = match operation {
            Binary::Add => a.wrapping_add(b),
            Binary::Subtract => a.wrapping_sub(b),
            Binary::Multiply => a.wrapping_mul(b),
            Binary::Divide | Binary::Modulo if b == 0 => {
                return Err(Error::Other("Division by zero".into()));
            }
            Binary::Divide => (self.integer() / other.integer()) as u64,
            Binary::Modulo if self.numeric == Numeric::Generic => a % b,
            Binary::Modulo => (self.integer() % other.integer()) as u64,
            Binary::And => a & b,
            Binary::Or => a | b,
            Binary::Xor => a ^ b,
            Binary::ShiftLeft => a.unbounded_shl(shift),
            Binary::ShiftRight => Self::new(a, Numeric::Unsigned(size)).bits.unbounded_shr(shift),
            _ => Self::new(a, Numeric::Signed(size)).integer().unbounded_shr(shift) as u64,
        };
        let keeps_space = matches!(operation, Binary::Add | Binary::Subtract | Binary::Or);
        let space = if keeps_space { self.space.max(other.space) } else { Space::Global };
        Ok(Self { space, ..Self::new(bits, self.numeric) })
    }
}

fn float(a: f64, operation: Binary, b: f64) -> Result<f64> {
    Ok(match operation {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide => a / b,
        _ => return Err(Error::Malformed("an integer operation on a floating-point value".into())),
    })
}
