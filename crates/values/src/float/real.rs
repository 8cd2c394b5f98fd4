//! A floating-point number of no particular format, and its arithmetic.

use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint, Sign};

use super::Layout;

/// Results keep 126 bits, the last set if anything was lost, so they round correctly to any format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Real {
    /// `mantissa` times two to the `exponent`.
    Finite {
        is_negative: bool,
        mantissa: u128,
        exponent: i32,
    },
    Infinite {
        is_negative: bool,
    },
    Nan {
        is_negative: bool,
        payload: u128,
    },
}

const KEPT_BITS: u64 = 126;

impl Real {
    pub fn from_f64(number: f64) -> Self {
        Layout::DOUBLE.decode(number.to_bits().into())
    }

    pub fn to_f64(self) -> f64 {
        f64::from_bits(Layout::DOUBLE.encode(self) as u64)
    }

    pub fn from_integer(integer: i128, is_signed: bool) -> Self {
        let is_negative = is_signed && integer < 0;
        let mantissa = if is_negative { integer.unsigned_abs() } else { integer as u128 };
        Self::Finite { is_negative, mantissa, exponent: 0 }
    }

    /// Rounds towards zero, and saturates.
    pub fn to_integer(self) -> i128 {
        let magnitude = match self {
            Self::Finite { mantissa: 0, .. } => 0,
            Self::Finite { mantissa, exponent: exponent @ ..0, .. } => {
                mantissa.unbounded_shr(exponent.unsigned_abs())
            }
            Self::Finite { mantissa, exponent, .. }
                if exponent.unsigned_abs() <= mantissa.leading_zeros() =>
            {
                mantissa << exponent
            }
            _ => u128::MAX,
        };
        let magnitude = i128::try_from(magnitude).unwrap_or(i128::MAX);
        if self.is_negative() { -magnitude } else { magnitude }
    }

    pub fn is_negative(self) -> bool {
        let (Self::Finite { is_negative, .. }
        | Self::Infinite { is_negative }
        | Self::Nan { is_negative, .. }) = self;
        is_negative
    }

    pub fn is_zero(self) -> bool {
        matches!(self, Self::Finite { mantissa: 0, .. })
    }

    pub fn negated(mut self) -> Self {
        let (Self::Finite { is_negative, .. }
        | Self::Infinite { is_negative }
        | Self::Nan { is_negative, .. }) = &mut self;
        *is_negative = !*is_negative;
        self
    }

    /// `numerator / denominator` times two to the `exponent`.
    pub(super) fn ratio(
        is_negative: bool,
        numerator: BigUint,
        denominator: BigUint,
        exponent: i32,
    ) -> Self {
        let shift = (KEPT_BITS + denominator.bits()) as i64 - numerator.bits() as i64;
        let (numerator, denominator) = match shift {
            0.. => (numerator << shift, denominator),
            _ => (numerator, denominator << -shift),
        };
        let is_inexact = (&numerator % &denominator).bits() != 0;
        let quotient = u128::try_from(numerator / denominator).expect("at most 127 bits");
        let mantissa = quotient | u128::from(is_inexact);
        Self::Finite { is_negative, mantissa, exponent: exponent - shift as i32 }
    }

    /// The mantissa and exponent of a finite number other than zero.
    fn parts(self) -> Option<(BigUint, i32)> {
        match self {
            Self::Finite { mantissa: mantissa @ 1.., exponent, .. } => {
                Some((mantissa.into(), exponent))
            }
            _ => None,
        }
    }

    /// A stand-in of the same sign and class, for operations on zero, infinity or NaN.
    fn class(self) -> f64 {
        match self {
            Self::Finite { mantissa: 1.., is_negative, .. } => {
                if is_negative {
                    -1.0
                } else {
                    1.0
                }
            }
            _ => self.to_f64(),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        let (Some(left), Some(right)) = (self.parts(), other.parts()) else {
            return match (self.is_zero(), other.is_zero()) {
                (true, false) => other,
                (false, true) => self,
                _ => Self::from_f64(self.class() + other.class()),
            };
        };
        let exponent = left.1.min(right.1);
        let aligned = |real: Self, (mantissa, own): (BigUint, i32)| {
            let sign = if real.is_negative() { Sign::Minus } else { Sign::Plus };
            BigInt::from_biguint(sign, mantissa << (own - exponent))
        };
        let (sign, sum) = (aligned(self, left) + aligned(other, right)).into_parts();
        Self::ratio(sign == Sign::Minus, sum, 1u8.into(), exponent)
    }

    pub fn times(self, other: Self) -> Self {
        let is_negative = self.is_negative() != other.is_negative();
        match (self.parts(), other.parts()) {
            (Some(a), Some(b)) => Self::ratio(is_negative, a.0 * b.0, 1u8.into(), a.1 + b.1),
            _ => Self::from_f64(self.class() * other.class()),
        }
    }

    pub fn over(self, other: Self) -> Self {
        let is_negative = self.is_negative() != other.is_negative();
        match (self.parts(), other.parts()) {
            (Some(a), Some(b)) => Self::ratio(is_negative, a.0, b.0, a.1 - b.1),
            _ => Self::from_f64(self.class() / other.class()),
        }
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self.parts(), other.parts()) {
            (Some(_), Some(_)) => self.plus(other.negated()).class().partial_cmp(&0.0),
            _ => self.class().partial_cmp(&other.class()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_agrees_with_the_processor() {
        let numbers = [0.0, 0.1, -3.0, 1e-310, 7e300, -0.1, f64::INFINITY];
        for (a, b) in numbers.iter().flat_map(|&a| numbers.map(|b| (a, b))) {
            let (x, y) = (Real::from_f64(a), Real::from_f64(b));
            for (ours, right) in [(x.plus(y), a + b), (x.times(y), a * b), (x.over(y), a / b)] {
                assert_eq!(ours.to_f64().to_string(), right.to_string(), "{a}, {b}");
            }
            assert_eq!(x.compare(y), a.partial_cmp(&b));
        }
    }
}
