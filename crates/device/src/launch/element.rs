//! The types of a launch file's scalars and buffer elements.

use half::{bf16, f16};
use serde::Deserialize;
use toml::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[rustfmt::skip]
pub enum Element { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, Bf16, F32, F64 }

impl Element {
    /// Each with NumPy's code for it. NumPy has no bfloat16, so that is stored as its bits.
    #[rustfmt::skip]
    const NUMPY: [(Self, &str); 13] = [
        (Self::Bool, "b1"), (Self::I8, "i1"), (Self::I16, "i2"), (Self::I32, "i4"),
        (Self::I64, "i8"), (Self::U8, "u1"), (Self::U16, "u2"), (Self::U32, "u4"),
        (Self::U64, "u8"), (Self::F16, "f2"), (Self::Bf16, "u2"), (Self::F32, "f4"),
        (Self::F64, "f8"),
    ];

    pub fn numpy_code(self) -> &'static str {
        Self::NUMPY[self as usize].1
    }

    pub fn from_numpy(code: &str) -> Option<Self> {
        // The packages that add bfloat16 to NumPy save it as two opaque bytes.
        let opaque = (code == "V2").then_some(Self::Bf16);
        Self::NUMPY.iter().find(|(_, known)| *known == code).map(|(element, _)| *element).or(opaque)
    }

    pub fn size(self) -> usize {
        usize::from(self.numpy_code().as_bytes()[1] - b'0')
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn float_bits(self, value: f64) -> Option<u64> {
        Some(match self {
            Self::F16 => f16::from_f64(value).to_bits().into(),
            Self::Bf16 => bf16::from_f64(value).to_bits().into(),
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits(),
            _ => return None,
        })
    }

    /// The bits of an index. An integer wraps round.
    pub fn index_bits(self, index: u64) -> u64 {
        self.float_bits(index as f64).unwrap_or(if self == Self::Bool { index & 1 } else { index })
    }

    /// The bytes of one value, or of an array of them, which may be nested.
    pub fn encode(self, value: &Value) -> Result<Vec<u8>, String> {
        let bits = match value {
            Value::Array(values) => {
                let parts = values.iter().map(|value| self.encode(value));
                return Ok(parts.collect::<Result<Vec<_>, _>>()?.concat());
            }
            &Value::Boolean(truth) if self == Self::Bool => Some(truth.into()),
            &Value::Integer(number) => self.integer_bits(number.into()),
            &Value::Float(number) => self.finite_bits(number),
            // TOML's own integers end at 2^63 - 1.
            Value::String(text) => match text.strip_prefix("0x") {
                Some(hex) => i128::from_str_radix(hex, 16).ok(),
                None => text.parse().ok(),
            }
            .and_then(|number| self.integer_bits(number)),
            _ => None,
        };
        let bits = bits.ok_or_else(|| format!("{value} is not a value of type {}", self.name()))?;
        Ok(bits.to_le_bytes()[..self.size()].to_vec())
    }

    /// None if a finite number would become infinite.
    fn finite_bits(self, number: f64) -> Option<u64> {
        let bits = self.float_bits(number)?;
        (!number.is_finite() || Some(bits) != self.float_bits(f64::INFINITY.copysign(number)))
            .then_some(bits)
    }

    fn integer_bits(self, number: i128) -> Option<u64> {
        let count = 1i128 << (8 * self.size());
        let range = match self {
            Self::Bool => 0..2,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => -count / 2..count / 2,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => 0..count,
            _ => return self.finite_bits(number as f64),
        };
        range.contains(&number).then_some(number as u64)
    }
}
