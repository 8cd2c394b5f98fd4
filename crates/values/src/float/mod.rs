//! Floating-point numbers of every width, from 8 to 128 bits, with exact conversions.

mod decimal;
mod real;

pub use real::Real;

/// How a format lays out its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    exponent_bits: u32,
    /// Without the leading one.
    fraction_bits: u32,
    flavour: Flavour,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flavour {
    Ieee,
    /// IEEE's rules, but the leading one is stored.
    X87,
    /// No infinity; all ones is NaN.
    Finite,
    /// No infinity; what would be negative zero is NaN, and the bias is one more.
    FiniteUnsignedZero,
}

impl Layout {
    pub const E4M3: Self = Self::new(4, 3, Flavour::Finite);
    pub const E4M3_FNUZ: Self = Self::new(4, 3, Flavour::FiniteUnsignedZero);
    pub const E5M2: Self = Self::new(5, 2, Flavour::Ieee);
    pub const E5M2_FNUZ: Self = Self::new(5, 2, Flavour::FiniteUnsignedZero);
    pub const HALF: Self = Self::new(5, 10, Flavour::Ieee);
    pub const BFLOAT: Self = Self::new(8, 7, Flavour::Ieee);
    pub const SINGLE: Self = Self::new(8, 23, Flavour::Ieee);
    pub const DOUBLE: Self = Self::new(11, 52, Flavour::Ieee);
    pub const X87: Self = Self::new(15, 63, Flavour::X87);
    pub const QUAD: Self = Self::new(15, 112, Flavour::Ieee);

    const fn new(exponent_bits: u32, fraction_bits: u32, flavour: Flavour) -> Self {
        Self { exponent_bits, fraction_bits, flavour }
    }

    fn stored_bits(self) -> u32 {
        self.fraction_bits + u32::from(self.flavour == Flavour::X87)
    }

    pub fn sign_bit(self) -> u128 {
        1 << (self.stored_bits() + self.exponent_bits)
    }

    fn top_exponent(self) -> u128 {
        (1 << self.exponent_bits) - 1
    }

    /// The power of two that the smallest number above zero is.
    fn least_exponent(self) -> i32 {
        let bias = (1 << (self.exponent_bits - 1)) - 1;
        1 - bias
            - i32::from(self.flavour == Flavour::FiniteUnsignedZero)
            - self.fraction_bits as i32
    }

    /// The decimal digits that tell any two numbers apart.
    pub fn digits(self) -> usize {
        2 + (self.fraction_bits as usize + 1) * 30103 / 100_000
    }

    pub fn decode(self, bits: u128) -> Real {
        let is_negative = bits & self.sign_bit() != 0;
        let magnitude = bits & (self.sign_bit() - 1);
        let biased = magnitude >> self.stored_bits();
        let stored = magnitude & ((1 << self.stored_bits()) - 1);
        let leading_one = 1 << self.fraction_bits;
        let is_nan = match self.flavour {
            Flavour::Finite => magnitude == self.sign_bit() - 1,
            Flavour::FiniteUnsignedZero => is_negative && magnitude == 0,
            _ if biased != self.top_exponent() => false,
            _ if stored & (leading_one - 1) == 0 => return Real::Infinite { is_negative },
            _ => true,
        };
        if is_nan {
            return Real::Nan { is_negative, payload: stored };
        }
        let mantissa = if biased == 0 { stored } else { stored | leading_one };
        let exponent = self.least_exponent() + biased.saturating_sub(1) as i32;
        Real::Finite { is_negative, mantissa, exponent }
    }

    /// The nearest number of this format, ties to even.
    pub fn encode(self, real: Real) -> u128 {
        let sign = if real.is_negative() { self.sign_bit() } else { 0 };
        let Real::Finite { mantissa, exponent, .. } = real else {
            return sign | self.special(matches!(real, Real::Nan { .. }));
        };
        match self.round(mantissa, exponent) {
            Some(0) if self.flavour == Flavour::FiniteUnsignedZero => 0,
            Some(magnitude) => sign | magnitude,
            None => sign | self.special(false),
        }
    }

    /// Infinity, or NaN if that is asked for or the format has no infinity.
    fn special(self, is_nan: bool) -> u128 {
        let quiet = u128::from(is_nan) << (self.fraction_bits - 1);
        match self.flavour {
            Flavour::Finite => self.sign_bit() - 1,
            Flavour::FiniteUnsignedZero => self.sign_bit(),
            Flavour::Ieee => self.top_exponent() << self.fraction_bits | quiet,
            Flavour::X87 => (self.top_exponent() << 1 | 1) << self.fraction_bits | quiet,
        }
    }

    /// The bits without the sign, or `None` on overflow.
    fn round(self, mantissa: u128, exponent: i32) -> Option<u128> {
        let Some(top) = mantissa.checked_ilog2() else { return Some(0) };
        let unit = (exponent + top as i32 - self.fraction_bits as i32).max(self.least_exponent());
        let kept = match u32::try_from(unit - exponent) {
            Ok(dropped @ 1..) => {
                let kept = mantissa.unbounded_shr(dropped);
                let is_half = mantissa.unbounded_shr(dropped - 1) & 1 != 0;
                let is_more = mantissa.trailing_zeros() < dropped - 1;
                kept + u128::from(is_half && (is_more || kept & 1 != 0))
            }
            _ => mantissa << (exponent - unit),
        };
        // The leading one, and any carry out of it, add to the exponent.
        let biased = (unit - self.least_exponent()) as u128 + (kept >> self.fraction_bits);
        let leading = u128::from(self.flavour == Flavour::X87 && biased > 0) << self.fraction_bits;
        let has_infinity = matches!(self.flavour, Flavour::Ieee | Flavour::X87);
        (biased + u128::from(has_infinity) <= self.top_exponent()).then(|| {
            biased << self.stored_bits() | leading | kept & ((1 << self.fraction_bits) - 1)
        })
    }

    /// The number as `print` shows it.
    pub fn text(self, bits: u128) -> String {
        let real = self.decode(bits);
        let sign = if real.is_negative() { "-" } else { "" };
        match real {
            Real::Nan { payload, .. } => format!("{sign}nan({payload:#x})"),
            _ => format!("{sign}{}", real.general(self.digits(), false)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_agree_with_the_processor() {
        let mut bits = 1u64;
        for _ in 0..20_000 {
            bits = bits.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            // Exponents near single precision's range, so that every kind of rounding occurs.
            let double = f64::from_bits(bits & !(0x7ff << 52) | (860 + bits % 300) << 52);
            let real = Layout::DOUBLE.decode(double.to_bits().into());
            assert_eq!(Layout::SINGLE.encode(real), (double as f32).to_bits().into());
            assert_eq!(Layout::X87.decode(Layout::X87.encode(real)).to_f64(), double);
        }
    }

    #[test]
    fn the_small_formats_have_their_published_limits() {
        assert_eq!(Layout::E4M3.text(0x7e), "448");
        assert_eq!(Layout::E4M3_FNUZ.text(0x7f), "240");
        assert_eq!(Layout::E5M2.decode(0x7b).to_f64(), 57344.0);
        assert_eq!(Layout::E5M2_FNUZ.decode(0x7f).to_f64(), 57344.0);
        assert_eq!(Layout::E5M2.text(0xfc), "-inf");
        assert_eq!(Layout::HALF.text(0x7bff), "65504");
        assert_eq!(Layout::BFLOAT.text(0x4049), "3.141");
    }

    #[test]
    fn numbers_print_with_all_their_digits() {
        let text = |layout: Layout, text| layout.text(layout.encode(Real::parse(text).unwrap()));
        assert_eq!(text(Layout::SINGLE, "0.1"), "0.100000001");
        assert_eq!(text(Layout::DOUBLE, "1e100"), "1e+100");
        assert_eq!(text(Layout::DOUBLE, "0x1.1"), "1.0625");
        assert_eq!(text(Layout::X87, "1.2"), "1.20000000000000000004");
        assert_eq!(text(Layout::DOUBLE, "1e99999999"), "inf");
    }
}
