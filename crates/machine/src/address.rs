//! Addresses, each in one of the GPU's address spaces.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum Space {
    /// The process's memory, on the host and on the GPU.
    #[default]
    Global,
    /// Global memory with windows onto LDS and the lane's private memory.
    Generic,
    /// The work-group's LDS.
    Local,
    /// One lane's view of scratch memory.
    PrivateLane,
    /// The wave's scratch memory, with the lanes interleaved word by word.
    PrivateWave,
}

impl Space {
    pub const ALL: [Self; 5] =
        [Self::Global, Self::Generic, Self::Local, Self::PrivateLane, Self::PrivateWave];

    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Generic => "generic",
            Self::Local => "local",
            Self::PrivateLane => "private_lane",
            Self::PrivateWave => "private_wave",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|space| space.name() == name)
    }

    pub fn dwarf_number(self) -> u64 {
        match self {
            Self::Global => 0,
            Self::Generic => 1,
            Self::Local => 3,
            Self::PrivateLane => 5,
            Self::PrivateWave => 6,
        }
    }

    pub fn from_dwarf(number: u64) -> Option<Self> {
        Self::ALL.into_iter().find(|space| space.dwarf_number() == number)
    }

    /// The size of a pointer into this space, in bytes.
    pub fn pointer_size(self) -> usize {
        match self {
            Self::Global | Self::Generic => 8,
            Self::Local | Self::PrivateLane | Self::PrivateWave => 4,
        }
    }

    /// The offset that a null pointer holds.
    pub fn null(self) -> u64 {
        if self.pointer_size() == 8 { 0 } else { u32::MAX.into() }
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Address {
    pub space: Space,
    pub offset: u64,
}

impl Address {
    /// Where LDS appears in the generic space.
    pub const LOCAL_APERTURE: u64 = 1 << 48;
    /// Where a lane's private memory appears in the generic space.
    pub const PRIVATE_APERTURE: u64 = 2 << 48;

    pub const fn new(space: Space, offset: u64) -> Self {
        Self { space, offset }
    }

    pub const fn global(offset: u64) -> Self {
        Self::new(Space::Global, offset)
    }

    #[must_use]
    pub fn wrapping_add(self, bytes: u64) -> Self {
        Self::new(self.space, self.offset.wrapping_add(bytes))
    }

    /// The same byte in the space that really holds it. Only a generic address changes.
    #[must_use]
    pub fn resolve_generic(self) -> Self {
        let within = self.offset & u64::from(u32::MAX);
        match (self.space, self.offset - within) {
            (Space::Generic, Self::LOCAL_APERTURE) => Self::new(Space::Local, within),
            (Space::Generic, Self::PRIVATE_APERTURE) => Self::new(Space::PrivateLane, within),
            (Space::Generic, _) => Self::global(self.offset),
            _ => self,
        }
    }

    /// The generic address of the same byte. The wave's view of scratch has none.
    pub fn to_generic(self) -> Option<Self> {
        let aperture = match self.space {
            Space::Global | Space::Generic => 0,
            Space::Local => Self::LOCAL_APERTURE,
            Space::PrivateLane => Self::PRIVATE_APERTURE,
            Space::PrivateWave => return None,
        };
        let is_null = self.offset == self.space.null();
        Some(Self::new(Space::Generic, if is_null { 0 } else { aperture | self.offset }))
    }

    /// What stands before the number in text: `local#`, but nothing for a global address.
    pub fn prefix(self) -> String {
        match self.space {
            Space::Global => String::new(),
            space => format!("{}#", space.name()),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{:#x}", self.prefix(), self.offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generic_addresses_lead_back_to_their_space() {
        let private = Address::new(Space::PrivateLane, 8);
        let generic = private.to_generic().unwrap();
        assert_eq!(generic.to_string(), "generic#0x2000000000008");
        assert_eq!(generic.resolve_generic(), private);
        assert_eq!(Address::new(Space::Generic, 0x7f00).resolve_generic().to_string(), "0x7f00");
    }

    #[test]
    fn null_stays_null() {
        let null = Address::new(Space::Local, 0xffff_ffff);
        assert_eq!(null.to_generic(), Some(Address::new(Space::Generic, 0)));
    }
}
