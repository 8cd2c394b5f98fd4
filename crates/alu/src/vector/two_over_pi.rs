//! The digits of 2/π, with which `sin` and `cos` reduce large double-precision arguments.

use crate::float::{Exact, Format, Rounding};
use crate::lane::Lane;

/// The first 1,201 bits after the binary point.
const BITS: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// `v_trig_preop_f64`: the 53 bits that the second source picks, counted from the first bit that
/// matters for the first source's exponent.
pub fn segment(x: &Lane) -> u64 {
    let exponent = Format::F64.exponent_field(x.bits[0]);
    let start = 53 * (x.bits[1] & 31) as i32 + (exponent - 1077).max(0);
    let word = |index: i32| u128::from(BITS.get(index as usize).copied().unwrap_or(0));
    let window = word(start / 64) << 64 | word(start / 64 + 1);
    let significand = window << (start % 64) >> (128 - 53);
    // For the largest arguments the segment is scaled up, lest it underflow.
    let exponent = -53 - start + if exponent >= 1968 { 128 } else { 0 };
    Format::F64.round(Exact { negative: false, significand, exponent }, Rounding::TowardZero).bits
}
