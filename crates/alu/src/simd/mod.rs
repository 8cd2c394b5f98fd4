//! Arithmetic on several lanes at a time, for each kind of host processor.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod kernel;
mod portable;

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Shl, Shr, Sub};
use std::sync::OnceLock;

pub use kernel::{Bits, Inputs, Kernels, Meaning, Output, Shape};
pub(crate) use kernel::{by_lane, float, simd, word};

/// The host's vector extensions that operations use. All give the same results, bit for bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cpu {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Cpu {
    /// What this processor runs, the slowest first.
    pub fn available() -> &'static [Self] {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
        {
            let has_avx512 =
                is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512dq");
            return &[Self::Portable, Self::Avx2, Self::Avx512][..2 + usize::from(has_avx512)];
        }
        &[Self::Portable]
    }

    /// What instructions are compiled for: the fastest, unless another has been chosen.
    pub fn best() -> Self {
        *CHOSEN.get_or_init(|| Self::available().last().copied().unwrap_or(Self::Portable))
    }

    /// Chooses one by its name, before anything is compiled.
    pub fn choose(name: &str) -> Result<(), String> {
        let names: Vec<_> =
            Self::available().iter().map(|cpu| format!("{cpu:?}").to_lowercase()).collect();
        let index = names.iter().position(|known| known.eq_ignore_ascii_case(name));
        let index = index.ok_or_else(|| format!("this processor runs {}", names.join(", ")))?;
        CHOSEN.set(Self::available()[index]).map_err(|_| "it is too late to choose".into())
    }
}

static CHOSEN: OnceLock<Cpu> = OnceLock::new();

/// The operators of [`Words`]. Arithmetic wraps, and a shift by 32 or more gives zero.
pub trait Operators<Right>:
    Add<Right, Output = Self>
    + Sub<Right, Output = Self>
    + Mul<Right, Output = Self>
    + BitAnd<Right, Output = Self>
    + BitOr<Right, Output = Self>
    + BitXor<Right, Output = Self>
    + Shl<Right, Output = Self>
    + Shr<Right, Output = Self>
    + Sized
{
}

/// The rounding directions of [`Words::round`], as x86 numbers them.
pub const NEAREST: i32 = 8;
pub const FLOOR: i32 = 9;
pub const CEILING: i32 = 10;
pub const TRUNCATE: i32 = 11;

pub const SIGN: u32 = 1 << 31;

/// One 32-bit word for each of a few lanes. A *mask* has all ones or all zeros in each word.
///
/// Every method must be inlined into its kernel, the only function that is compiled for the
/// processor's extensions. Float methods round to nearest and keep denormals; which NaN they give
/// is not specified.
pub trait Words: Copy + Operators<Self> + Operators<u32> {
    const LANES: usize;

    fn splat(word: u32) -> Self;
    /// The mask of vector number `vector`, from one bit for each lane of a block.
    fn from_bits(bits: u64, vector: usize) -> Self;
    /// A mask's lanes, as bits.
    fn to_bits(self) -> u32;
    /// `set` in the lanes of this mask, and `clear` in the others.
    fn select(self, set: Self, clear: Self) -> Self;

    /// The high word of the unsigned product.
    fn mul_high(self, other: Self) -> Self;
    /// Shifts right by less than 32, copying the sign.
    fn shr_signed(self, count: Self) -> Self;
    fn min_signed(self, other: Self) -> Self;
    fn max_signed(self, other: Self) -> Self;
    fn min_unsigned(self, other: Self) -> Self;
    fn max_unsigned(self, other: Self) -> Self;
    fn equals(self, other: Self) -> Self;
    fn below_signed(self, other: Self) -> Self;

    fn float_add(self, other: Self) -> Self;
    fn float_sub(self, other: Self) -> Self;
    fn float_mul(self, other: Self) -> Self;
    fn float_div(self, other: Self) -> Self;
    fn float_fma(self, factor: Self, addend: Self) -> Self;
    fn float_sqrt(self) -> Self;
    fn float_below(self, other: Self) -> Self;
    fn float_at_most(self, other: Self) -> Self;
    fn float_equals(self, other: Self) -> Self;
    /// The mask of the lanes in which either is a NaN.
    fn unordered(self, other: Self) -> Self;
    fn round<const DIRECTION: i32>(self) -> Self;
    fn signed_to_float(self) -> Self;
    /// Truncates a float that fits an `i32`.
    fn float_to_signed(self) -> Self;
    /// Widens the `f16` in the low half.
    fn half_to_float(self) -> Self;
    fn float_to_half(self) -> Self;
    /// `a * b + c` on doubles, each given as its low and its high word.
    fn double_fma(a: [Self; 2], b: [Self; 2], c: [Self; 2]) -> [Self; 2];

    #[inline(always)]
    fn lanes(&mut self) -> &mut [u32] {
        // SAFETY: every kind is just its words.
        unsafe { std::slice::from_raw_parts_mut((&raw mut *self).cast(), size_of::<Self>() / 4) }
    }

    #[inline(always)]
    fn not(self) -> Self {
        self ^ u32::MAX
    }

    #[inline(always)]
    fn below_unsigned(self, other: Self) -> Self {
        (self ^ SIGN).below_signed(other ^ SIGN)
    }

    /// The mask of the negative lanes.
    #[inline(always)]
    fn sign(self) -> Self {
        self.below_signed(Self::splat(0))
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self & !SIGN
    }
}

/// Implements [`Operators`] from one expression for each operator.
macro_rules! operators {
    ($type:ident, |$a:ident, $b:ident| { $($trait:ident::$method:ident => $body:expr,)* }) => {
        $(impl std::ops::$trait for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self.0, other.0);
                Self($body)
            }
        }

        impl std::ops::$trait<u32> for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: u32) -> Self {
                std::ops::$trait::$method(self, Self::splat(other))
            }
        })*

        impl super::Operators<Self> for $type {}
        impl super::Operators<u32> for $type {}
    };
}
use operators;

/// Implements methods of [`Words`] whose operands and result are all `Self`, each from one
/// expression over the wrapped values.
macro_rules! methods {
    ($($name:ident($first:ident $(, $other:ident)*) => $body:expr,)*) => {
        $(#[inline(always)]
        fn $name(self $(, $other: Self)*) -> Self {
            let $first = self.0;
            $(let $other = $other.0;)*
            Self($body)
        })*
    };
}
use methods;
