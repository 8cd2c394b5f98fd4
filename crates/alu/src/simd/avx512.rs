//! [`Words`] for processors with AVX-512 F and DQ: sixteen lanes at a time.

use std::arch::x86_64::{self as x86, __m512, __m512d, __m512i};

use super::{NEAREST, Words, methods, operators};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Avx512(__m512i);

macro_rules! avx512 {
    ($body:expr) => {
        // SAFETY: only kernels for `Cpu::Avx512` use this type, and they run only where it is there.
        unsafe { $body }
    };
}

#[inline(always)]
fn floats(words: __m512i) -> __m512 {
    avx512!(x86::_mm512_castsi512_ps(words))
}

#[inline(always)]
fn words(floats: __m512) -> __m512i {
    avx512!(x86::_mm512_castps_si512(floats))
}

/// The compiler keeps such a mask in a mask register when it is only used as one.
#[inline(always)]
fn mask(bits: u16) -> __m512i {
    avx512!(x86::_mm512_movm_epi32(bits))
}

#[inline(always)]
fn compare<const PREDICATE: i32>(a: __m512i, b: __m512i) -> __m512i {
    mask(avx512!(x86::_mm512_cmp_ps_mask::<PREDICATE>(floats(a), floats(b))))
}

/// Interleaves low and high words: the first two of every four lanes, then the last two.
#[inline(always)]
fn doubles([low, high]: [Avx512; 2]) -> [__m512d; 2] {
    avx512!([
        x86::_mm512_castsi512_pd(x86::_mm512_unpacklo_epi32(low.0, high.0)),
        x86::_mm512_castsi512_pd(x86::_mm512_unpackhi_epi32(low.0, high.0)),
    ])
}

operators!(Avx512, |a, b| {
    Add::add => avx512!(x86::_mm512_add_epi32(a, b)),
    Sub::sub => avx512!(x86::_mm512_sub_epi32(a, b)),
    Mul::mul => avx512!(x86::_mm512_mullo_epi32(a, b)),
    BitAnd::bitand => avx512!(x86::_mm512_and_si512(a, b)),
    BitOr::bitor => avx512!(x86::_mm512_or_si512(a, b)),
    BitXor::bitxor => avx512!(x86::_mm512_xor_si512(a, b)),
    Shl::shl => avx512!(x86::_mm512_sllv_epi32(a, b)),
    Shr::shr => avx512!(x86::_mm512_srlv_epi32(a, b)),
});

impl Words for Avx512 {
    const LANES: usize = 16;

    #[inline(always)]
    fn splat(word: u32) -> Self {
        Self(avx512!(x86::_mm512_set1_epi32(word as i32)))
    }

    #[inline(always)]
    fn from_bits(bits: u64, vector: usize) -> Self {
        Self(mask((bits >> (16 * vector)) as u16))
    }

    #[inline(always)]
    fn to_bits(self) -> u32 {
        avx512!(x86::_mm512_movepi32_mask(self.0)).into()
    }

    methods! {
        select(mask, set, clear) => {
            avx512!(x86::_mm512_mask_blend_epi32(x86::_mm512_movepi32_mask(mask), clear, set))
        },
        mul_high(a, b) => avx512!({
            let even = x86::_mm512_srli_epi64::<32>(x86::_mm512_mul_epu32(a, b));
            let (a, b) = (x86::_mm512_srli_epi64::<32>(a), x86::_mm512_srli_epi64::<32>(b));
            x86::_mm512_mask_blend_epi32(0xaaaa, even, x86::_mm512_mul_epu32(a, b))
        }),
        shr_signed(a, count) => avx512!(x86::_mm512_srav_epi32(a, count)),
        min_signed(a, b) => avx512!(x86::_mm512_min_epi32(a, b)),
        max_signed(a, b) => avx512!(x86::_mm512_max_epi32(a, b)),
        min_unsigned(a, b) => avx512!(x86::_mm512_min_epu32(a, b)),
        max_unsigned(a, b) => avx512!(x86::_mm512_max_epu32(a, b)),
        equals(a, b) => mask(avx512!(x86::_mm512_cmpeq_epi32_mask(a, b))),
        below_signed(a, b) => mask(avx512!(x86::_mm512_cmplt_epi32_mask(a, b))),
        float_add(a, b) => words(avx512!(x86::_mm512_add_ps(floats(a), floats(b)))),
        float_sub(a, b) => words(avx512!(x86::_mm512_sub_ps(floats(a), floats(b)))),
        float_mul(a, b) => words(avx512!(x86::_mm512_mul_ps(floats(a), floats(b)))),
        float_div(a, b) => words(avx512!(x86::_mm512_div_ps(floats(a), floats(b)))),
        float_fma(a, b, c) => words(avx512!(x86::_mm512_fmadd_ps(floats(a), floats(b), floats(c)))),
        float_sqrt(a) => words(avx512!(x86::_mm512_sqrt_ps(floats(a)))),
        float_below(a, b) => compare::<{ x86::_CMP_LT_OQ }>(a, b),
        float_at_most(a, b) => compare::<{ x86::_CMP_LE_OQ }>(a, b),
        float_equals(a, b) => compare::<{ x86::_CMP_EQ_OQ }>(a, b),
        unordered(a, b) => compare::<{ x86::_CMP_UNORD_Q }>(a, b),
        signed_to_float(a) => words(avx512!(x86::_mm512_cvtepi32_ps(a))),
        float_to_signed(a) => avx512!(x86::_mm512_cvttps_epi32(floats(a))),
        half_to_float(a) => words(avx512!(x86::_mm512_cvtph_ps(x86::_mm512_cvtepi32_epi16(a)))),
        float_to_half(a) => {
            avx512!(x86::_mm512_cvtepu16_epi32(x86::_mm512_cvtps_ph::<NEAREST>(floats(a))))
        },
    }

    #[inline(always)]
    fn round<const DIRECTION: i32>(self) -> Self {
        Self(words(avx512!(x86::_mm512_roundscale_ps::<DIRECTION>(floats(self.0)))))
    }

    #[inline(always)]
    fn double_fma(a: [Self; 2], b: [Self; 2], c: [Self; 2]) -> [Self; 2] {
        let (a, b, c) = (doubles(a), doubles(b), doubles(c));
        avx512!({
            let first = x86::_mm512_castpd_ps(x86::_mm512_fmadd_pd(a[0], b[0], c[0]));
            let second = x86::_mm512_castpd_ps(x86::_mm512_fmadd_pd(a[1], b[1], c[1]));
            [
                Self(words(x86::_mm512_shuffle_ps::<0x88>(first, second))),
                Self(words(x86::_mm512_shuffle_ps::<0xdd>(first, second))),
            ]
        })
    }
}
