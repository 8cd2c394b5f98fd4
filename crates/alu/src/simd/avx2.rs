//! [`Words`] for processors with AVX2, FMA and F16C: eight lanes at a time.

use std::arch::x86_64::{self as x86, __m256, __m256d, __m256i};

use super::{NEAREST, Words, methods, operators};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Avx2(__m256i);

macro_rules! avx2 {
    ($body:expr) => {
        // SAFETY: only kernels for `Cpu::Avx2` use this type, and they run only where it is there.
        unsafe { $body }
    };
}

#[inline(always)]
fn floats(words: __m256i) -> __m256 {
    avx2!(x86::_mm256_castsi256_ps(words))
}

#[inline(always)]
fn words(floats: __m256) -> __m256i {
    avx2!(x86::_mm256_castps_si256(floats))
}

#[inline(always)]
fn compare<const PREDICATE: i32>(a: __m256i, b: __m256i) -> __m256i {
    words(avx2!(x86::_mm256_cmp_ps::<PREDICATE>(floats(a), floats(b))))
}

/// Interleaves low and high words: lanes 0, 1, 4 and 5, then lanes 2, 3, 6 and 7.
#[inline(always)]
fn doubles([low, high]: [Avx2; 2]) -> [__m256d; 2] {
    avx2!([
        x86::_mm256_castsi256_pd(x86::_mm256_unpacklo_epi32(low.0, high.0)),
        x86::_mm256_castsi256_pd(x86::_mm256_unpackhi_epi32(low.0, high.0)),
    ])
}

operators!(Avx2, |a, b| {
    Add::add => avx2!(x86::_mm256_add_epi32(a, b)),
    Sub::sub => avx2!(x86::_mm256_sub_epi32(a, b)),
    Mul::mul => avx2!(x86::_mm256_mullo_epi32(a, b)),
    BitAnd::bitand => avx2!(x86::_mm256_and_si256(a, b)),
    BitOr::bitor => avx2!(x86::_mm256_or_si256(a, b)),
    BitXor::bitxor => avx2!(x86::_mm256_xor_si256(a, b)),
    Shl::shl => avx2!(x86::_mm256_sllv_epi32(a, b)),
    Shr::shr => avx2!(x86::_mm256_srlv_epi32(a, b)),
});

impl Words for Avx2 {
    const LANES: usize = 8;

    #[inline(always)]
    fn splat(word: u32) -> Self {
        Self(avx2!(x86::_mm256_set1_epi32(word as i32)))
    }

    #[inline(always)]
    fn from_bits(bits: u64, vector: usize) -> Self {
        let own_bit =
            Self(avx2!(x86::_mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128))) << (8 * vector as u32);
        (own_bit & bits as u32).equals(own_bit)
    }

    #[inline(always)]
    fn to_bits(self) -> u32 {
        avx2!(x86::_mm256_movemask_ps(floats(self.0))) as u32
    }

    methods! {
        select(mask, set, clear) => {
            words(avx2!(x86::_mm256_blendv_ps(floats(clear), floats(set), floats(mask))))
        },
        mul_high(a, b) => avx2!({
            let even = x86::_mm256_srli_epi64::<32>(x86::_mm256_mul_epu32(a, b));
            let (a, b) = (x86::_mm256_srli_epi64::<32>(a), x86::_mm256_srli_epi64::<32>(b));
            x86::_mm256_blend_epi32::<0xaa>(even, x86::_mm256_mul_epu32(a, b))
        }),
        shr_signed(a, count) => avx2!(x86::_mm256_srav_epi32(a, count)),
        min_signed(a, b) => avx2!(x86::_mm256_min_epi32(a, b)),
        max_signed(a, b) => avx2!(x86::_mm256_max_epi32(a, b)),
        min_unsigned(a, b) => avx2!(x86::_mm256_min_epu32(a, b)),
        max_unsigned(a, b) => avx2!(x86::_mm256_max_epu32(a, b)),
        equals(a, b) => avx2!(x86::_mm256_cmpeq_epi32(a, b)),
        below_signed(a, b) => avx2!(x86::_mm256_cmpgt_epi32(b, a)),
        float_add(a, b) => words(avx2!(x86::_mm256_add_ps(floats(a), floats(b)))),
        float_sub(a, b) => words(avx2!(x86::_mm256_sub_ps(floats(a), floats(b)))),
        float_mul(a, b) => words(avx2!(x86::_mm256_mul_ps(floats(a), floats(b)))),
        float_div(a, b) => words(avx2!(x86::_mm256_div_ps(floats(a), floats(b)))),
        float_fma(a, b, c) => words(avx2!(x86::_mm256_fmadd_ps(floats(a), floats(b), floats(c)))),
        float_sqrt(a) => words(avx2!(x86::_mm256_sqrt_ps(floats(a)))),
        float_below(a, b) => compare::<{ x86::_CMP_LT_OQ }>(a, b),
        float_at_most(a, b) => compare::<{ x86::_CMP_LE_OQ }>(a, b),
        float_equals(a, b) => compare::<{ x86::_CMP_EQ_OQ }>(a, b),
        unordered(a, b) => compare::<{ x86::_CMP_UNORD_Q }>(a, b),
        signed_to_float(a) => words(avx2!(x86::_mm256_cvtepi32_ps(a))),
        float_to_signed(a) => avx2!(x86::_mm256_cvttps_epi32(floats(a))),
        half_to_float(a) => avx2!({
            let halves = (Self(a) & 0xffff).0;
            let upper = x86::_mm256_extracti128_si256::<1>(halves);
            let packed = x86::_mm_packus_epi32(x86::_mm256_castsi256_si128(halves), upper);
            words(x86::_mm256_cvtph_ps(packed))
        }),
        float_to_half(a) => {
            avx2!(x86::_mm256_cvtepu16_epi32(x86::_mm256_cvtps_ph::<{ NEAREST & 3 }>(floats(a))))
        },
    }

    #[inline(always)]
    fn round<const DIRECTION: i32>(self) -> Self {
        Self(words(avx2!(x86::_mm256_round_ps::<DIRECTION>(floats(self.0)))))
    }

    #[inline(always)]
    fn double_fma(a: [Self; 2], b: [Self; 2], c: [Self; 2]) -> [Self; 2] {
        let (a, b, c) = (doubles(a), doubles(b), doubles(c));
        avx2!({
            let first = x86::_mm256_castpd_ps(x86::_mm256_fmadd_pd(a[0], b[0], c[0]));
            let second = x86::_mm256_castpd_ps(x86::_mm256_fmadd_pd(a[1], b[1], c[1]));
            [
                Self(words(x86::_mm256_shuffle_ps::<0x88>(first, second))),
                Self(words(x86::_mm256_shuffle_ps::<0xdd>(first, second))),
            ]
        })
    }
}
