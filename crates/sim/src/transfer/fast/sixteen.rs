//! The words of sixteen lanes, in the vectors that arithmetic uses: a processor is slow to read
//! as one vector what it has just written as two.

use std::arch::x86_64::{self as x86, __m256i, __m512i};

use super::lanes::lanes_of;

/// Bit N of `lanes` stands for lane N.
///
/// # Safety
/// Every method needs the type's extensions, and a pointer must be valid for sixteen words.
pub(super) trait Sixteen: Copy {
    unsafe fn read(from: *const u8) -> Self;
    unsafe fn write(self, to: *mut u8);
    /// Touches no other lane's word.
    unsafe fn write_some(self, to: *mut u8, lanes: u16);
    unsafe fn splat(word: u32) -> Self;
    unsafe fn minus(self, other: Self) -> Self;
    unsafe fn or(self, other: Self) -> Self;
    /// Itself in `lanes`, and `other` in the rest.
    unsafe fn over(self, other: Self, lanes: u16) -> Self;
    unsafe fn is_zero(self) -> bool;
}

/// Implements [`Sixteen`], each method from one expression.
macro_rules! sixteen {
    ($type:ty; $(fn $name:ident $arguments:tt $(-> $result:ty)? = $body:expr;)*) => {
        impl Sixteen for $type {
            $(#[inline(always)]
            unsafe fn $name $arguments $(-> $result)? {
                // SAFETY: as the caller promised.
                unsafe { $body }
            })*
        }
    };
}

sixteen! {
    __m512i;
    fn read(from: *const u8) -> Self = x86::_mm512_loadu_si512(from.cast());
    fn write(self, to: *mut u8) = x86::_mm512_storeu_si512(to.cast(), self);
    fn write_some(self, to: *mut u8, lanes: u16) =
        x86::_mm512_mask_storeu_epi32(to.cast(), lanes, self);
    fn splat(word: u32) -> Self = x86::_mm512_set1_epi32(word as i32);
    fn minus(self, other: Self) -> Self = x86::_mm512_sub_epi32(self, other);
    fn or(self, other: Self) -> Self = x86::_mm512_or_si512(self, other);
    fn over(self, other: Self, lanes: u16) -> Self =
        x86::_mm512_mask_blend_epi32(lanes, other, self);
    fn is_zero(self) -> bool = x86::_mm512_test_epi32_mask(self, self) == 0;
}

sixteen! {
    [__m256i; 2];
    fn read(from: *const u8) -> Self =
        [x86::_mm256_loadu_si256(from.cast()), x86::_mm256_loadu_si256(from.add(32).cast())];
    fn write(self, to: *mut u8) = {
        x86::_mm256_storeu_si256(to.cast(), self[0]);
        x86::_mm256_storeu_si256(to.add(32).cast(), self[1]);
    };
    fn write_some(self, to: *mut u8, lanes: u16) = {
        x86::_mm256_maskstore_epi32(to.cast(), lanes_of(lanes.into(), 0), self[0]);
        x86::_mm256_maskstore_epi32(to.add(32).cast(), lanes_of(lanes.into(), 1), self[1]);
    };
    fn splat(word: u32) -> Self = [x86::_mm256_set1_epi32(word as i32); 2];
    fn minus(self, other: Self) -> Self =
        [x86::_mm256_sub_epi32(self[0], other[0]), x86::_mm256_sub_epi32(self[1], other[1])];
    fn or(self, other: Self) -> Self =
        [x86::_mm256_or_si256(self[0], other[0]), x86::_mm256_or_si256(self[1], other[1])];
    fn over(self, other: Self, lanes: u16) -> Self = [
        x86::_mm256_blendv_epi8(other[0], self[0], lanes_of(lanes.into(), 0)),
        x86::_mm256_blendv_epi8(other[1], self[1], lanes_of(lanes.into(), 1)),
    ];
    fn is_zero(self) -> bool = {
        let both = x86::_mm256_or_si256(self[0], self[1]);
        x86::_mm256_testz_si256(both, both) != 0
    };
}
