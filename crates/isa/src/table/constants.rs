//! How LLVM writes the constants of each type of operand.

use crate::InlineFloat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constants {
    B32,
    B64,
    F64,
    I16,
    F16,
    Bf16,
    PackedF16,
    PackedBf16,
    /// Two halves that an inline constant fills alike.
    SplatF16,
    /// A literal that the opcode itself requires.
    Required,
    /// The same, written like an inline constant where one has that value.
    Immediate,
}

impl Constants {
    pub const ALL: [Self; 11] = [
        Self::B32,
        Self::B64,
        Self::F64,
        Self::I16,
        Self::F16,
        Self::Bf16,
        Self::PackedF16,
        Self::PackedBf16,
        Self::SplatF16,
        Self::Required,
        Self::Immediate,
    ];

    pub fn name(self) -> &'static str {
        ["b32", "b64", "f64", "i16", "f16", "bf16", "2f16", "2bf16", "splat", "hex", "imm"]
            [self as usize]
    }

    pub fn float(self, value: InlineFloat) -> String {
        match (self, value) {
            (Self::I16, _) => format!("{:#x}", value.f16_bits()),
            (Self::B64 | Self::F64, InlineFloat::InverseTwoPi) => "0.15915494309189532".into(),
            (_, InlineFloat::InverseTwoPi) => "0.15915494".into(),
            _ => format!("{:.1}", f64::from_bits(value.f64_bits())),
        }
    }

    pub fn literal(self, value: u32) -> String {
        let is_value = |float: &InlineFloat| match self {
            Self::F64 => float.f64_bits() == u64::from(value) << 32,
            _ => self == Self::Immediate && float.f32_bits() == value,
        };
        match self {
            _ if self.could_be_inline(value) => format!("lit({value:#x})"),
            Self::I16 | Self::F16 => format!("{:#x}", value as u16),
            Self::F64 if value == 0 => "0".into(),
            Self::Immediate if (-16..=64).contains(&(value as i32)) => (value as i32).to_string(),
            _ => match InlineFloat::ALL.into_iter().find(is_value) {
                Some(float) => self.float(float),
                None => format!("{value:#x}"),
            },
        }
    }

    /// Whether the assembler would choose an inline constant for this value, unless told not to.
    fn could_be_inline(self, value: u32) -> bool {
        let small = |number: i32| (-16..=64).contains(&number);
        let any = |value, bits: fn(InlineFloat) -> u32| InlineFloat::ALL.map(bits).contains(&value);
        let (f16, bf16) =
            (|f: InlineFloat| f.f16_bits().into(), |f: InlineFloat| f.bf16_bits().into());
        let (low, signed_low) = (value & 0xffff, i32::from(value as i16));
        match self {
            Self::B32 | Self::I16 => small(value as i32) || any(value, InlineFloat::f32_bits),
            Self::B64 => value <= 64,
            Self::F16 => small(signed_low) || any(low, f16),
            Self::Bf16 => small(signed_low) || any(low, bf16),
            Self::PackedF16 => small(value as i32) || any(value, f16),
            Self::PackedBf16 => small(value as i32) || any(value, bf16),
            Self::SplatF16 => small(value as i32) || (value >> 16 == low && any(low, f16)),
            Self::F64 | Self::Required | Self::Immediate => false,
        }
    }
}
