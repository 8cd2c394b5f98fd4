//! The MODE register, and the float exceptions that it can enable.

use std::ops::{BitAnd, BitOr, BitOrAssign};

use crate::float::{Format, Rounding};

/// The MODE register, in the hardware's layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    pub(crate) const EXCEPTIONS_SHIFT: u32 = 12;
    pub(crate) const EXCEPTIONS: u32 = 0x7f << Self::EXCEPTIONS_SHIFT;
    pub(crate) const ROUNDING: u32 = 0xf;
    /// The rounding and denormal fields of `f32`.
    pub(crate) const SINGLE: u32 = 0x33;
    pub(crate) const SINGLE_DENORMALS: u32 = 0x30;
    /// The rounding and denormal fields of `f16` and `f64`.
    pub(crate) const HALF_AND_DOUBLE: u32 = 0xcc;
    pub(crate) const DX10_CLAMP: u32 = 1 << 8;
    pub(crate) const IEEE: u32 = 1 << 9;
    pub(crate) const SATURATE_HALVES: u32 = 1 << 23;
    /// On gfx9, M0 holds an index that is added to register numbers.
    pub(crate) const INDEXING: u32 = 1 << 27;
    /// What HIP kernels ask for: round to nearest, keep denormals, IEEE NaN rules, no traps.
    pub(crate) const USUAL: Self = Self(0x3f0);

    /// The mode that a kernel starts in, from its descriptor's COMPUTE_PGM_RSRC1 and RSRC2.
    /// gfx12 gives the bits of DX10_CLAMP and IEEE other meanings, so it passes `false`.
    pub fn at_launch(rsrc1: u32, rsrc2: u32, has_ieee_bit: bool) -> Self {
        let float_mode = rsrc1 >> 12 & 0xff;
        let clamp_and_ieee = (rsrc1 >> 21 & 1) << 8 | (rsrc1 >> 23 & 1) << 9;
        let enabled = (rsrc2 >> 24 & 0x7f) << Self::EXCEPTIONS_SHIFT;
        let saturate_halves = (rsrc1 >> 26 & 1) << 23;
        Self(float_mode | (clamp_and_ieee * u32::from(has_ieee_bit)) | enabled | saturate_halves)
    }

    /// The exceptions that trap.
    pub fn enabled(self) -> Exceptions {
        Exceptions((self.0 >> Self::EXCEPTIONS_SHIFT & 0x7f) as u8)
    }

    #[inline(always)]
    pub(crate) fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }

    pub(crate) fn rounding(self, format: Format) -> Rounding {
        [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::TowardZero]
            [self.fields(format) as usize & 3]
    }

    pub(crate) fn keeps_denormal_inputs(self, format: Format) -> bool {
        self.fields(format) & 0x10 != 0
    }

    pub(crate) fn keeps_denormal_results(self, format: Format) -> bool {
        self.fields(format) & 0x20 != 0
    }

    /// A format's rounding and denormal fields, moved to where those of `f32` are.
    fn fields(self, format: Format) -> u32 {
        match format {
            Format::F32 => self.0,
            Format::F16 | Format::F64 => self.0 >> 2,
            _ => Self::USUAL.0,
        }
    }
}

impl Default for Mode {
    fn default() -> Self {
        Self::USUAL
    }
}

/// A set of arithmetic exceptions, in the order of their bits in TRAPSTS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Exceptions(pub u8);

impl Exceptions {
    pub const NONE: Self = Self(0);
    pub const INVALID: Self = Self(1);
    pub const INPUT_DENORMAL: Self = Self(2);
    pub const DIVIDE_BY_ZERO: Self = Self(4);
    pub const OVERFLOW: Self = Self(8);
    pub const UNDERFLOW: Self = Self(16);
    pub const INEXACT: Self = Self(32);
    pub const INTEGER_DIVIDE_BY_ZERO: Self = Self(64);

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, other: Self) -> bool {
        self & other == other
    }
}

impl BitOr for Exceptions {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Exceptions {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Exceptions {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
