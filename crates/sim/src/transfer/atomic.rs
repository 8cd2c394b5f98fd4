//! What each atomic operation makes of the value in memory.

use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Combine {
    Swap,
    CompareSwap,
    Add,
    Subtract,
    ReverseSubtract,
    SubtractClamped,
    SubtractIfAble,
    Wrap,
    Increment,
    Decrement,
    MinSigned,
    MaxSigned,
    MinUnsigned,
    MaxUnsigned,
    And,
    Or,
    Xor,
    MaskOr,
    /// Each word is stored, less its top bit, if that bit is set.
    SwapIfMarked,
    AddFloat,
    /// With denormals flushed, as the L2 cache of CDNA 1 and 2 adds.
    AddFloatFlushed,
    MinFloat,
    MaxFloat,
    CompareSwapFloat,
    AddHalves,
    AddBrainFloats,
}

impl Combine {
    /// Reads what follows `atomic_` or `ds_` in a name, less any `_rtn`: the operation and its
    /// width in bytes.
    pub fn parse(name: &str) -> Option<(Self, u32)> {
        let bytes = if name.ends_with("_x2") || name.ends_with("64") { 8 } else { 4 };
        let name = name.trim_end_matches("_x2").replace("_num", "");
        let (stem, kind) = match name.rsplit_once('_') {
            Some((stem, kind)) => (stem, kind.trim_end_matches(|c: char| c.is_ascii_digit())),
            None => (name.as_str(), "u"),
        };
        let combine = match (stem, kind) {
            ("swap" | "wrxchg" | "wrxchg2" | "wrxchg2st64", _) => Self::Swap,
            ("cmpswap" | "cmpst", "f") | ("fcmpswap", _) => Self::CompareSwapFloat,
            ("cmpswap" | "cmpst", _) => Self::CompareSwap,
            ("add", "f") => Self::AddFloat,
            ("min", "f") | ("fmin", _) => Self::MinFloat,
            ("max", "f") | ("fmax", _) => Self::MaxFloat,
            ("pk_add", "f") => Self::AddHalves,
            ("pk_add", "bf") => Self::AddBrainFloats,
            ("add", _) => Self::Add,
            ("sub", _) => Self::Subtract,
            ("rsub", _) => Self::ReverseSubtract,
            ("csub" | "sub_clamp", _) => Self::SubtractClamped,
            ("cond_sub", _) => Self::SubtractIfAble,
            ("wrap", _) => Self::Wrap,
            ("inc", _) => Self::Increment,
            ("dec", _) => Self::Decrement,
            ("smin", _) | ("min", "i") => Self::MinSigned,
            ("smax", _) | ("max", "i") => Self::MaxSigned,
            ("umin", _) | ("min", "u") => Self::MinUnsigned,
            ("umax", _) | ("max", "u") => Self::MaxUnsigned,
            ("and", _) => Self::And,
            ("or", _) => Self::Or,
            ("xor", _) => Self::Xor,
            ("mskor", _) => Self::MaskOr,
            ("condxchg32", _) => Self::SwapIfMarked,
            _ => return None,
        };
        Some((combine, bytes))
    }

    pub fn compares(self) -> bool {
        matches!(self, Self::CompareSwap | Self::CompareSwapFloat)
    }

    /// The new value. Those that compare store `data` if `second` matches. Operands are
    /// zero-extended from `bytes`, and only that many bytes of the result count.
    #[inline(always)]
    pub fn apply(self, bytes: u32, old: u64, data: u64, second: u64) -> u64 {
        let signed = |value: u64| (value << (64 - 8 * bytes)) as i64;
        let either = |take_data: bool| if take_data { data } else { old };
        match self {
            Self::Swap => data,
            Self::CompareSwap => either(old == second),
            Self::Add => old.wrapping_add(data),
            Self::Subtract => old.wrapping_sub(data),
            Self::ReverseSubtract => data.wrapping_sub(old),
            Self::SubtractClamped => old.saturating_sub(data),
            Self::SubtractIfAble => old.checked_sub(data).unwrap_or(old),
            Self::Wrap => old.checked_sub(data).unwrap_or(old.wrapping_add(second)),
            Self::Increment if old >= data => 0,
            Self::Increment => old + 1,
            Self::Decrement if old == 0 || old > data => data,
            Self::Decrement => old - 1,
            Self::MinSigned => either(signed(data) < signed(old)),
            Self::MaxSigned => either(signed(data) > signed(old)),
            Self::MinUnsigned => old.min(data),
            Self::MaxUnsigned => old.max(data),
            Self::And => old & data,
            Self::Or => old | data,
            Self::Xor => old ^ data,
            Self::MaskOr => old & !data | second,
            Self::SwapIfMarked => {
                let marked = (data >> 31 & 0x1_0000_0001) * 0xffff_ffff;
                old & !marked | data & marked & 0x7fff_ffff_7fff_ffff
            }
            _ => self.apply_to_floats(bytes, old, data, second),
        }
    }

    fn apply_to_floats(self, bytes: u32, old: u64, data: u64, second: u64) -> u64 {
        let single = |bits: u64| f32::from_bits(bits as u32);
        let float = |bits: u64| if bytes == 8 { f64::from_bits(bits) } else { single(bits).into() };
        let flush = |value: f32| if value.is_subnormal() { 0f32.copysign(value) } else { value };
        let halves = |add: fn(u16, u16) -> u16| {
            let sum = |shift: u32| u64::from(add((old >> shift) as u16, (data >> shift) as u16));
            sum(0) | sum(16) << 16
        };
        // A number wins over a NaN, and -0 is less than +0.
        let extreme = |wanted| {
            let (old_value, value) = (float(old), float(data));
            let wins =
                !value.is_nan() && (old_value.is_nan() || value.total_cmp(&old_value) == wanted);
            if wins { data } else { old }
        };
        match self {
            Self::MinFloat => extreme(std::cmp::Ordering::Less),
            Self::MaxFloat => extreme(std::cmp::Ordering::Greater),
            Self::CompareSwapFloat if float(old) == float(second) => data,
            Self::CompareSwapFloat => old,
            Self::AddHalves => halves(|a, b| (f16::from_bits(a) + f16::from_bits(b)).to_bits()),
            Self::AddBrainFloats => {
                halves(|a, b| (bf16::from_bits(a) + bf16::from_bits(b)).to_bits())
            }
            Self::AddFloatFlushed => {
                flush(flush(single(old)) + flush(single(data))).to_bits().into()
            }
            _ if bytes == 8 => (float(old) + float(data)).to_bits(),
            _ => (single(old) + single(data)).to_bits().into(),
        }
    }
}
