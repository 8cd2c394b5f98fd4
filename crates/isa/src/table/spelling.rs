//! How the values of a field that is no register are written.

use crate::Generation;
use crate::text::immediate;

/// Names for the first values, and a [`Syntax`] for the rest.
#[derive(Debug)]
pub struct Spelling {
    pub syntax: Syntax,
    /// How many of the field's bits count.
    pub bits: u32,
    /// Comes before a number.
    pub prefix: String,
    /// An empty name writes nothing, and [`Self::INVALID`] marks a reserved value.
    pub names: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Decimal,
    Hex,
    SignedDecimal,
    SignedHex,
    WaitCounts,
    Dependencies,
    Delay,
    /// The names are those of the registers.
    HardwareRegister,
    Version,
    Swizzle,
    Permute8,
}

impl Syntax {
    pub const NUMBERS: [Self; 4] = [Self::Decimal, Self::Hex, Self::SignedDecimal, Self::SignedHex];
    const OTHERS: [Self; 7] = [
        Self::WaitCounts,
        Self::Dependencies,
        Self::Delay,
        Self::HardwareRegister,
        Self::Version,
        Self::Swizzle,
        Self::Permute8,
    ];
}

impl Spelling {
    pub const INVALID: &str = "!";

    /// Reads `SYNTAX|BITS|PREFIX|NAME|NAME...`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('|');
        let name = parts.next()?;
        let mut known = Syntax::NUMBERS.into_iter().chain(Syntax::OTHERS);
        Some(Self {
            syntax: known.find(|syntax| format!("{syntax:?}") == name)?,
            bits: parts.next()?.parse().ok()?,
            prefix: parts.next()?.to_owned(),
            names: parts.map(str::to_owned).collect(),
        })
    }

    pub(crate) fn allows(&self, value: u32) -> bool {
        self.names.get(value as usize).is_none_or(|name| name != Self::INVALID)
    }

    /// The number that a field's raw value stands for.
    pub(crate) fn number(&self, value: u32) -> i32 {
        let unused = 32 - self.bits;
        match self.syntax {
            Syntax::SignedDecimal | Syntax::SignedHex => (value << unused) as i32 >> unused,
            _ => (value << unused >> unused) as i32,
        }
    }

    pub fn spell(&self, value: u32, generation: Generation) -> String {
        let (prefix, number) = (&self.prefix, self.number(value));
        match self.syntax {
            Syntax::HardwareRegister => immediate::hardware_register(value, &self.names),
            _ if (value as usize) < self.names.len() => self.names[value as usize].clone(),
            Syntax::Decimal | Syntax::SignedDecimal => format!("{prefix}{number}"),
            Syntax::SignedHex if number < 0 => format!("{prefix}-{:#x}", -number),
            Syntax::Hex | Syntax::SignedHex => format!("{prefix}{number:#x}"),
            Syntax::WaitCounts => immediate::wait_counts(value, generation),
            Syntax::Dependencies => immediate::dependencies(value),
            Syntax::Delay => immediate::delay(value),
            Syntax::Version => immediate::version(value),
            Syntax::Swizzle => immediate::swizzle(value),
            Syntax::Permute8 => format!("dpp8:[{}]", immediate::lanes(value, 8, 3)),
        }
    }
}
