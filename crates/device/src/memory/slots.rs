//! Hands out ranges of the arena's addresses.

use std::collections::BTreeMap;

use wire::ARENA_ALIGNMENT;

/// The unmapped bytes after each allocation, at least, so that an overrun faults.
const GAP: u64 = 1 << 20;

/// The free ranges, as their starts and sizes.
pub struct Slots(BTreeMap<u64, u64>);

impl Slots {
    pub fn new(start: u64, bytes: u64) -> Self {
        Self([(start, bytes)].into())
    }

    /// The addresses that an allocation takes up, with its gap.
    pub fn span(bytes: u64) -> u64 {
        bytes.saturating_add(GAP).checked_next_multiple_of(ARENA_ALIGNMENT).unwrap_or(u64::MAX)
    }

    pub fn take(&mut self, bytes: u64) -> Option<u64> {
        let (&start, _) = self.0.iter().find(|&(_, &size)| size >= Self::span(bytes))?;
        self.take_at(start, bytes)
    }

    pub fn take_at(&mut self, start: u64, bytes: u64) -> Option<u64> {
        let (&free, &size) = self.0.range(..=start).next_back()?;
        let end = start.checked_add(Self::span(bytes))?;
        let after =
            (free + size).checked_sub(end).filter(|_| start.is_multiple_of(ARENA_ALIGNMENT))?;
        self.0.remove(&free);
        self.0
            .extend([(free, start - free), (end, after)].into_iter().filter(|&(_, size)| size > 0));
        Some(start)
    }

    pub fn give_back(&mut self, start: u64, bytes: u64) {
        let mut size = Self::span(bytes);
        size += self.0.remove(&(start + size)).unwrap_or(0);
        match self.0.range_mut(..start).next_back() {
            Some((before, its_size)) if before + *its_size == start => *its_size += size,
            _ => _ = self.0.insert(start, size),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_neighbours_merge() {
        let mut slots = Slots::new(0, 3 * ARENA_ALIGNMENT);
        let taken = [1, 2, 3].map(|bytes| slots.take(bytes).unwrap());
        assert_eq!(taken, [0, ARENA_ALIGNMENT, 2 * ARENA_ALIGNMENT]);
        assert_eq!((slots.take(1), slots.take(u64::MAX)), (None, None));
        [0, 2, 1].into_iter().for_each(|index| slots.give_back(taken[index], 1));
        assert_eq!(slots.take(3 * ARENA_ALIGNMENT - GAP), Some(0));
    }
}
