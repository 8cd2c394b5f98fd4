//! `exp2` and `log2` of an `f32`, in arithmetic that the compiler can vectorise.
//!
//! Each gives its result, and whether that is sure to be the true value correctly rounded.

use std::f64::consts::{LN_2, LOG2_E};

#[inline(always)]
pub fn exp2(power: f32) -> (f32, bool) {
    // Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let shifted = f64::from(power) + ROUNDER;
    let rest = (f64::from(power) - (shifted - ROUNDER)) * LN_2;
    let mut sum = 1.0;
    for term in [11.0, 10.0, 9.0, 8.0, 7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0] {
        sum = 1.0 + rest * (1.0 / term) * sum;
    }
    let (result, is_clear) =
        narrow(f64::from_bits(sum.to_bits().wrapping_add(shifted.to_bits() << 52)));
    // Denormal results are always flushed.
    let vanishes = power <= -127.0;
    (if vanishes { 0.0 } else { result }, vanishes | is_clear & (power.abs() <= 126.0))
}

#[inline(always)]
pub fn log2(value: f32) -> (f32, bool) {
    let lowest = std::f32::consts::FRAC_1_SQRT_2.to_bits();
    let exponent = value.to_bits().wrapping_sub(lowest) as i32 >> 23;
    let near_one = f64::from(f32::from_bits(value.to_bits().wrapping_sub((exponent << 23) as u32)));
    // The logarithm is twice the inverse hyperbolic tangent of this.
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let mut sum = 0.0;
    for term in [17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        sum = 1.0 / term + ratio * ratio * sum;
    }
    let (result, is_clear) = narrow(f64::from(exponent) + 2.0 * LOG2_E * ratio * sum);
    (result, is_clear & (f32::MIN_POSITIVE..=f32::MAX).contains(&value))
}

/// Rounds an approximation, and says whether it is too far from a tie for its error to matter.
#[inline(always)]
fn narrow(value: f64) -> (f32, bool) {
    const DROPPED: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    const MARGIN: u32 = 1 << 12;
    let dropped = value.to_bits() as u32 % (1 << DROPPED);
    (value as f32, dropped.abs_diff(1 << (DROPPED - 1)) > MARGIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sure_results_are_those_of_the_host() {
        let mut unsure = 0;
        for value in (0..=u32::MAX).step_by(4099).map(f32::from_bits) {
            let power = f64::from(value).exp2() as f32;
            let power = if power.is_subnormal() { 0.0 } else { power };
            let logarithm = f64::from(value).log2() as f32;
            for ((ours, is_sure), hosts) in [(exp2(value), power), (log2(value), logarithm)] {
                assert!(!is_sure || ours.to_bits() == hosts.to_bits(), "{value}: {ours}, {hosts}");
                unsure += u32::from(!is_sure && (0.001..100.0).contains(&value));
            }
        }
        assert!(unsure < 10);
    }
}
