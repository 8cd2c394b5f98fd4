//! The kinds of defect.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
pub enum Kind {
    OutOfBounds,
    UseAfterFree,
    Uninitialized,
    Race,
    Barrier,
    MissingWait,
    Hazard,
    InactiveLane,
    Hang,
}

impl Kind {
    pub const ALL: [Self; 9] = [
        Self::OutOfBounds,
        Self::UseAfterFree,
        Self::Uninitialized,
        Self::Race,
        Self::Barrier,
        Self::MissingWait,
        Self::Hazard,
        Self::InactiveLane,
        Self::Hang,
    ];

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::OutOfBounds => {
                ("out-of-bounds", "an access outside an allocation, LDS or a private array")
            }
            Self::UseAfterFree => {
                ("use-after-free", "an access to freed memory, or a free of memory in use")
            }
            Self::Uninitialized => {
                ("uninitialized", "unwritten data in a result, an address or a branch")
            }
            Self::Race => ("race", "two accesses to one place, one a write, that nothing orders"),
            Self::Barrier => ("barrier", "waves of one work-group at different barriers"),
            Self::MissingWait => {
                ("missing-wait", "a register or LDS used before the wait for its load")
            }
            Self::Hazard => ("hazard", "too few wait states between two instructions"),
            Self::InactiveLane => {
                ("inactive-lane", "a use of what a shuffle took from a switched-off lane")
            }
            Self::Hang => ("hang", "a deadlock, or a spin that nothing can end"),
        }
    }

    pub fn name(self) -> &'static str {
        self.words().0
    }

    pub fn description(self) -> &'static str {
        self.words().1
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known =
            Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text.trim()));
        known.ok_or_else(|| {
            format!("unknown kind {text:?}; the kinds are {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

impl From<Kind> for &str {
    fn from(kind: Kind) -> Self {
        kind.name()
    }
}

impl TryFrom<String> for Kind {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// A set of kinds. It parses from names with commas between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kinds(u16);

impl Kinds {
    pub const ALL: Self = Self((1 << Kind::ALL.len()) - 1);

    #[inline]
    pub fn has(self, kind: Kind) -> bool {
        self.0 >> kind as u16 & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[must_use]
    pub fn with(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    #[must_use]
    pub fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }
}

impl FromStr for Kinds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split(',')
            .try_fold(Self(0), |all, name| Ok(Self(all.0 | 1 << name.parse::<Kind>()? as u16)))
    }
}
