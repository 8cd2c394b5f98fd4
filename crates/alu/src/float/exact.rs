//! Finite numbers with more precision and range than any format.

/// `significand * 2^exponent`, with a sign.
#[derive(Clone, Copy, Debug)]
pub struct Exact {
    pub negative: bool,
    pub significand: u128,
    pub exponent: i32,
}

impl Exact {
    /// The value of a finite `f64`.
    pub fn of(value: f64) -> Self {
        let bits = value.to_bits();
        let field = (bits >> 52 & 0x7ff) as i32;
        let significand = bits & ((1 << 52) - 1) | u64::from(field != 0) << 52;
        let exponent = field.max(1) - 1075;
        Self { negative: value.is_sign_negative(), significand: significand.into(), exponent }
    }

    /// The product of two finite values.
    pub fn product(a: f64, b: f64) -> Self {
        let (a, b) = (Self::of(a), Self::of(b));
        Self {
            negative: a.negative != b.negative,
            significand: a.significand * b.significand,
            exponent: a.exponent + b.exponent,
        }
    }

    /// The exponent of the leading bit, for a value other than zero.
    pub fn leading_exponent(self) -> i32 {
        self.exponent + 127 - self.significand.leading_zeros() as i32
    }

    /// The value times `2^power`.
    pub fn scaled(self, power: i32) -> Self {
        // Far enough to leave every format's range, and near enough not to overflow.
        Self { exponent: self.exponent + power.clamp(-5000, 5000), ..self }
    }

    /// The sum of two values of at most 106 bits. Bits that are lost leave a trace in the lowest
    /// one, so the sum rounds as the true sum would. Values that cancel give a zero with the sign
    /// `cancels_negative`.
    pub fn plus(self, other: Self, cancels_negative: bool) -> Self {
        let (large, small) = match (self.significand, other.significand) {
            (0, 0) if self.negative != other.negative => {
                return Self { negative: cancels_negative, ..self };
            }
            (_, 0) => return self,
            (0, _) => return other,
            _ => {
                let (a, b) = (self.normalized(), other.normalized());
                if (a.exponent, a.significand) < (b.exponent, b.significand) {
                    (b, a)
                } else {
                    (a, b)
                }
            }
        };
        let distance = large.exponent.abs_diff(small.exponent);
        let kept = small.significand.unbounded_shr(distance);
        let aligned = kept | u128::from(kept.unbounded_shl(distance) != small.significand);
        let significand = if large.negative == small.negative {
            large.significand + aligned
        } else {
            large.significand - aligned
        };
        let negative = if significand == 0 { cancels_negative } else { large.negative };
        Self { negative, significand, exponent: large.exponent }
    }

    /// The same value, with its leading bit as high as leaves room for a carry.
    fn normalized(self) -> Self {
        let shift = self.significand.leading_zeros() - 2;
        Self {
            significand: self.significand << shift,
            exponent: self.exponent - shift as i32,
            ..self
        }
    }
}
