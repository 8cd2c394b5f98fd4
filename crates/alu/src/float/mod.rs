//! Floating-point formats, and arithmetic that is exact until it is rounded once.
//!
//! Every format's values fit an `f64`, NaN payloads included, so meanings are written on `f64`.

mod exact;
mod format;

pub use exact::Exact;
pub use format::{Format, Rounded, Rounding};

/// The NaN that the hardware makes of an invalid operation.
pub const DEFAULT_NAN: f64 = f64::from_bits(0xfff8 << 48);

const QUIET_BIT: u64 = 1 << 51;

pub fn is_signalling(value: f64) -> bool {
    value.is_nan() && value.to_bits() & QUIET_BIT == 0
}

/// 2 to a power from -1022 to 1023.
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
