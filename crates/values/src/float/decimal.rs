//! Reads numbers from text, and writes their magnitudes as C's `printf` does.

use num_bigint::BigUint;

use super::Real;

/// Beyond this power of ten or of two, every format has overflowed or reached zero.
const FARTHEST_EXPONENT: i64 = 20_000;

impl Real {
    /// A decimal or hexadecimal number in lower case, without sign or suffix.
    pub fn parse(text: &str) -> Option<Self> {
        let (text, radix, mark) = text.strip_prefix("0x").map_or((text, 10, 'e'), |t| (t, 16, 'p'));
        let (digits, exponent) = text.split_once(mark).unwrap_or((text, "0"));
        let exponent = exponent.parse::<i64>().ok()?.clamp(-FARTHEST_EXPONENT, FARTHEST_EXPONENT);
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let digits = BigUint::parse_bytes(format!("{whole}{fraction}").as_bytes(), radix)?;
        let (exponent, places) = (exponent as i32, i32::try_from(fraction.len()).ok()?);
        if radix == 16 {
            return Some(Self::ratio(false, digits, 1u8.into(), exponent - 4 * places));
        }
        let (up, down) = power_as_ratio(10, exponent - places);
        Some(Self::ratio(false, digits * up, down, 0))
    }

    /// The magnitude times ten to the `power`, rounded to an integer.
    fn scaled(self, power: i32) -> String {
        let Self::Finite { mantissa, exponent, .. } = self else { return "0".into() };
        let (twos, tens) = (power_as_ratio(2, exponent), power_as_ratio(10, power));
        let (numerator, denominator) = (twos.0 * tens.0 * mantissa, twos.1 * tens.1);
        let quotient = &numerator / &denominator;
        let twice_rest = (numerator % &denominator) << 1;
        let rounds_up = twice_rest > denominator || twice_rest == denominator && quotient.bit(0);
        (quotient + u8::from(rounds_up)).to_string()
    }

    /// The first `count` digits, and the power of ten of the first.
    fn significant(self, count: usize) -> (String, i32) {
        let Self::Finite { mantissa: mantissa @ 1.., exponent, .. } = self else {
            return ("0".repeat(count), 0);
        };
        let twos = f64::from(mantissa.ilog2() as i32 + exponent);
        let mut power = (twos * std::f64::consts::LOG10_2).floor() as i32;
        loop {
            let digits = self.scaled(count as i32 - 1 - power);
            if digits.len() <= count {
                return (digits, power);
            }
            power += 1;
        }
    }

    fn special_name(self) -> Option<String> {
        match self {
            Self::Finite { .. } => None,
            Self::Infinite { .. } => Some("inf".into()),
            Self::Nan { .. } => Some("nan".into()),
        }
    }

    /// `%f`.
    pub fn fixed(self, places: usize) -> String {
        self.special_name().unwrap_or_else(|| {
            let digits = format!("{:0>1$}", self.scaled(places as i32), places + 1);
            with_point(&digits, digits.len() - places)
        })
    }

    /// `%e`.
    pub fn scientific(self, places: usize) -> String {
        self.special_name().unwrap_or_else(|| {
            let (digits, power) = self.significant(places + 1);
            format!("{}e{power:+03}", with_point(&digits, 1))
        })
    }

    /// `%g`.
    pub fn general(self, count: usize, keeps_zeros: bool) -> String {
        self.special_name().unwrap_or_else(|| {
            let (digits, power) = self.significant(count.max(1));
            let (number, suffix) = match power {
                -4..0 => (format!("0.{}{digits}", "0".repeat((-power - 1) as usize)), None),
                0.. if (power as usize) < digits.len() => {
                    (with_point(&digits, power as usize + 1), None)
                }
                _ => (with_point(&digits, 1), Some(format!("e{power:+03}"))),
            };
            let is_trimmed = !keeps_zeros && number.contains('.');
            let trimmed = number.trim_end_matches('0').trim_end_matches('.');
            format!("{}{}", if is_trimmed { trimmed } else { &number }, suffix.unwrap_or_default())
        })
    }
}

fn with_point(digits: &str, whole: usize) -> String {
    match digits.split_at(whole) {
        (whole, "") => whole.into(),
        (whole, fraction) => format!("{whole}.{fraction}"),
    }
}

fn power_as_ratio(base: u8, power: i32) -> (BigUint, BigUint) {
    let magnitude = BigUint::from(base).pow(power.unsigned_abs());
    if power < 0 { (1u8.into(), magnitude) } else { (magnitude, 1u8.into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_agrees_with_the_standard_library() {
        for text in ["0", "0.5", "2.5", "9.9999999", "1e-320", "123456.789", "1.7e308"] {
            let number: f64 = text.parse().unwrap();
            assert_eq!(Real::parse(text).unwrap().to_f64(), number);
            for places in [0, 3, 20] {
                assert_eq!(Real::from_f64(number).fixed(places), format!("{number:.places$}"));
            }
        }
        assert_eq!(Real::from_f64(9.9999999).scientific(2), "1.00e+01");
        assert_eq!(Real::from_f64(0.0001234).general(6, false), "0.0001234");
        assert_eq!(Real::from_f64(100000.0).general(6, false), "100000");
    }
}
