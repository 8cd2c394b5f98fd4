//! How an instruction reads the bits of an operand.

use isa::{Chip, Family};

use crate::float::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// There is no such operand.
    Absent,
    /// So many low bits of the operand.
    Signed(u8),
    Unsigned(u8),
    Float(Format),
    /// Two 16-bit floats in one word.
    Pair(Format),
    /// One bit a lane, in scalar registers.
    Mask,
}

impl Type {
    pub const U16: Self = Self::Unsigned(16);
    pub const U32: Self = Self::Unsigned(32);
    pub const U64: Self = Self::Unsigned(64);
    pub const I16: Self = Self::Signed(16);
    pub const I32: Self = Self::Signed(32);
    pub const I64: Self = Self::Signed(64);
    pub const F16: Self = Self::Float(Format::F16);
    pub const F32: Self = Self::Float(Format::F32);
    pub const F64: Self = Self::Float(Format::F64);

    /// The type that a part of a mnemonic names, such as `u16` or `bf8`.
    pub fn named(name: &str, chip: &Chip) -> Option<Self> {
        let unsigned_zero = chip.family == Family::Gfx942;
        Some(Self::Float(match name {
            "f16" => Format::F16,
            "f32" => Format::F32,
            "f64" => Format::F64,
            "bf16" => Format::Bf16,
            "fp8" if unsigned_zero => Format::Fp8Fnuz,
            "bf8" if unsigned_zero => Format::Bf8Fnuz,
            "fp8" => Format::Fp8,
            "bf8" => Format::Bf8,
            "fp6" => Format::Fp6,
            "bf6" => Format::Bf6,
            "fp4" => Format::Fp4,
            _ => {
                return match name.split_at_checked(1)? {
                    ("i", bits) => bits.parse().ok().map(Self::Signed),
                    ("u" | "b", bits) => bits.parse().ok().map(Self::Unsigned),
                    _ => None,
                };
            }
        }))
    }

    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::Absent | Self::Mask => 0,
            Self::Signed(bits) | Self::Unsigned(bits) => bits.into(),
            Self::Float(format) => format.bits(),
            Self::Pair(_) => 32,
        }
    }

    /// The number of vector registers that hold a value.
    pub fn words(self) -> u16 {
        self.bits().div_ceil(32) as u16
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    #[inline]
    pub fn format(self) -> Option<Format> {
        match self {
            Self::Float(format) | Self::Pair(format) => Some(format),
            _ => None,
        }
    }

    /// The integer in the low bits of `bits`.
    #[inline]
    pub fn integer(self, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        let top = bits.unbounded_shl(unused);
        if self.is_signed() {
            (top as i64 >> unused).into()
        } else {
            top.unbounded_shr(unused).into()
        }
    }

    /// The nearest integer that this type holds.
    pub fn saturate(self, value: i128) -> i128 {
        let lowest = if self.is_signed() { -1 << (self.bits() - 1) } else { 0 };
        value.clamp(lowest, lowest + (1 << self.bits()) - 1)
    }
}
