//! What an instruction reads or writes: registers and constants.

/// Places in the file of 128 scalar slots, the same on every chip. `sN` is slot N.
pub mod slot {
    /// On gfx9 only; RDNA has `s102` to `s105` here.
    pub const FLAT_SCRATCH: u8 = 102;
    /// On gfx9 only.
    pub const XNACK_MASK: u8 = 104;
    pub const VCC: u8 = 106;
    /// `ttmp0` to `ttmp15`.
    pub const TTMP: u8 = 108;
    pub const M0: u8 = 124;
    pub const EXEC: u8 = 126;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub place: Place,
    /// The number of consecutive registers; for a constant, of 32-bit words that it stands for.
    pub dwords: u8,
    /// Negate, after `abs`. In a packed instruction this is `neg_lo`.
    pub neg: bool,
    /// Take the magnitude. In a packed instruction this is `neg_hi`, which `v_fma_mix*` reads as
    /// the magnitude too.
    pub abs: bool,
    /// Sign-extend the part that SDWA selects.
    pub sext: bool,
}

impl Operand {
    pub const fn new(place: Place, dwords: u8) -> Self {
        Self { place, dwords, neg: false, abs: false, sext: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A scalar [`slot`]. The whole operand lies below 128.
    Scalar(u8),
    /// `vN`. The whole operand lies below 256.
    Vector(u8),
    /// `aN`. The whole operand lies below 256.
    Accumulator(u8),
    /// Reads as zero, and discards what is written.
    Null,
    /// An inline constant from -16 to 64, sign-extended to the operand's type.
    Integer(i8),
    /// An inline constant in the operand's own floating-point format.
    Float(InlineFloat),
    /// The word after the instruction: the high half of an `f64` operand, else the low bits.
    Literal(u32),
    Special(Special),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InlineFloat {
    Half,
    MinusHalf,
    One,
    MinusOne,
    Two,
    MinusTwo,
    Four,
    MinusFour,
    /// 1 / 2π.
    InverseTwoPi,
}

impl InlineFloat {
    /// In the order of their codes.
    pub const ALL: [Self; 9] = [
        Self::Half,
        Self::MinusHalf,
        Self::One,
        Self::MinusOne,
        Self::Two,
        Self::MinusTwo,
        Self::Four,
        Self::MinusFour,
        Self::InverseTwoPi,
    ];

    pub fn f16_bits(self) -> u16 {
        [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118][self as usize]
    }

    pub fn bf16_bits(self) -> u16 {
        (self.f32_bits() >> 16) as u16
    }

    pub fn f32_bits(self) -> u32 {
        (f64::from_bits(self.f64_bits()) as f32).to_bits()
    }

    pub fn f64_bits(self) -> u64 {
        const INVERSE_TWO_PI: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);
        [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, INVERSE_TWO_PI][self as usize].to_bits()
    }
}

/// A source that the hardware computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
    PopsExitingWaveId,
    Vccz,
    Execz,
    Scc,
    LdsDirect,
}
