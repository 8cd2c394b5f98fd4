//! The contents of a value: its bytes, and which of them are absent.

use std::ops::Range;
use std::rc::Rc;

use symbols::{Contents, Type};

use crate::classify::is_signed;
use crate::error::{Error, Result};

/// Scalars fit, so that arithmetic allocates nothing.
const INLINE: usize = 16;

/// Why a value, or a part of it, is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    OptimizedOut,
    Unavailable,
    /// A register that an inner frame overwrote.
    NotSaved,
}

impl Absence {
    pub fn text(self) -> &'static str {
        match self {
            Self::OptimizedOut => "<optimized out>",
            Self::Unavailable => "<unavailable>",
            Self::NotSaved => "<not saved>",
        }
    }

    fn error(self) -> Error {
        match self {
            Self::OptimizedOut => Error::OptimizedOut,
            Self::Unavailable => Error::Unavailable,
            Self::NotSaved => Error::new("register has not been saved in frame"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    Small { length: u8, bytes: [u8; INLINE] },
    Large(Rc<[u8]>),
    Partial(Rc<Contents>, Absence),
    Absent(Absence),
}

/// Little-endian, from the first 16 bytes.
pub fn integer(bytes: &[u8], is_signed: bool) -> i128 {
    let bytes = &bytes[..bytes.len().min(INLINE)];
    let sign = if is_signed && bytes.last().is_some_and(|&top| top >= 0x80) { -1 } else { 0 };
    bytes.iter().rev().fold(sign, |number, &byte| number << 8 | i128::from(byte))
}

impl Data {
    pub fn read(size: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Self> {
        if size > INLINE {
            let mut bytes = vec![0; size];
            return fill(&mut bytes).map(|()| Self::Large(bytes.into()));
        }
        let mut bytes = [0; INLINE];
        if size > 0 {
            fill(&mut bytes[..size])?;
        }
        Ok(Self::Small { length: size as u8, bytes })
    }

    pub fn sized(source: &[u8], size: usize) -> Self {
        let source = &source[..source.len().min(size)];
        let copy = |bytes: &mut [u8]| {
            bytes[..source.len()].copy_from_slice(source);
            Ok(())
        };
        Self::read(size, copy).expect("copying cannot fail")
    }

    pub fn absent(size: u64, why: Absence) -> Self {
        if size == 0 { Self::sized(&[], 0) } else { Self::Absent(why) }
    }

    pub fn from_contents(contents: Contents, why: Absence) -> Self {
        let size = contents.bytes.len();
        match contents.missing.as_slice() {
            [] => Self::sized(&contents.bytes, size),
            [all] if *all == (0..size as u64 * 8) => Self::Absent(why),
            _ => Self::Partial(contents.into(), why),
        }
    }

    /// With zeros for absent parts; empty if all is absent.
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Small { length, bytes } => &bytes[..usize::from(*length)],
            Self::Large(bytes) => bytes,
            Self::Partial(contents, _) => &contents.bytes,
            Self::Absent(_) => &[],
        }
    }

    pub fn whole(&self) -> Result<&[u8]> {
        self.absence().map_or_else(|| Ok(self.bytes()), |why| Err(why.error()))
    }

    pub fn absence(&self) -> Option<Absence> {
        match self {
            Self::Partial(_, why) | Self::Absent(why) => Some(*why),
            _ => None,
        }
    }

    pub fn entire_absence(&self) -> Option<Absence> {
        self.absence().filter(|_| matches!(self, Self::Absent(_)))
    }

    /// The absent bits among these, counted from the first of them.
    fn missing(&self, bits: Range<u64>) -> Vec<Range<u64>> {
        let Self::Partial(contents, _) = self else { return Vec::new() };
        let within = |bit: u64| bit.clamp(bits.start, bits.end) - bits.start;
        let clipped = contents.missing.iter().map(|range| within(range.start)..within(range.end));
        clipped.filter(|range| !range.is_empty()).collect()
    }

    /// `None` if those bytes lie outside it.
    pub fn slice(&self, offset: u64, size: u64) -> Option<Self> {
        if let Self::Absent(why) = self {
            return Some(Self::absent(size, *why));
        }
        let bytes = self.bytes().get(offset as usize..offset.checked_add(size)? as usize)?;
        Some(match self.absence() {
            None => Self::sized(bytes, bytes.len()),
            Some(why) => {
                let missing = self.missing(offset * 8..(offset + size) * 8);
                Self::from_contents(Contents { bytes: bytes.into(), missing }, why)
            }
        })
    }

    /// At most 128 bits, widened to `ty`.
    pub fn bit_field(&self, offset: u64, size: u64, ty: &Type) -> Self {
        let bits = offset..offset.saturating_add(size.min(128));
        let is_known = bits.end <= self.bytes().len() as u64 * 8;
        if !is_known || !self.missing(bits.clone()).is_empty() {
            return Self::Absent(self.absence().unwrap_or(Absence::OptimizedOut));
        }
        let bit = |at: u64| i128::from(self.bytes()[(at / 8) as usize] >> (at % 8) & 1);
        let sign = if is_signed(ty) && size > 0 { -bit(bits.end - 1) } else { 0 };
        let number = bits.rev().fold(sign, |number, at| number << 1 | bit(at));
        Self::sized(&number.to_le_bytes(), (ty.size() as usize).min(INLINE))
    }
}
