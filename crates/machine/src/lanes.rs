//! Sets of a wave's lanes.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Bit N stands for lane N.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LaneMask(pub u64);

impl LaneMask {
    /// Lanes 0 to `count` - 1.
    #[inline]
    pub fn first(count: u32) -> Self {
        Self(!u64::MAX.unbounded_shl(count))
    }

    #[inline]
    pub fn contains(self, lane: u32) -> bool {
        self.0.unbounded_shr(lane) & 1 != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    #[inline]
    pub fn lowest(self) -> Option<u32> {
        (!self.is_empty()).then(|| self.0.trailing_zeros())
    }

    /// The lanes in ascending order.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let lane = self.lowest()?;
            self.0 &= self.0 - 1;
            Some(lane)
        })
    }
}

impl FromIterator<u32> for LaneMask {
    fn from_iter<I: IntoIterator<Item = u32>>(lanes: I) -> Self {
        Self(lanes.into_iter().fold(0, |mask, lane| mask | 1u64.unbounded_shl(lane)))
    }
}

/// ROCgdb's lane list, without its brackets: `1-10 13`.
impl fmt::Display for LaneMask {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lanes: Vec<u32> = self.iter().collect();
        let runs = lanes.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        f.write_str(&runs.collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_joined() {
        assert_eq!(LaneMask::first(64).to_string(), "0-63");
        assert_eq!((1..=10).chain([13]).collect::<LaneMask>().to_string(), "1-10 13");
        assert_eq!(LaneMask::first(0).to_string(), "");
    }
}
