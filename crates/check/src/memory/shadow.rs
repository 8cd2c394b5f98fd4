//! What is kept beside memory. It costs only as much as has been touched.

use std::ops::Range;

use crate::race::Cells;

const PAGE: usize = 64;

/// An endless array whose pages are made when they are first changed.
pub struct Sparse<T>(Vec<Option<Box<[T; PAGE]>>>);

impl<T> Default for Sparse<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Default> Sparse<T> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&T> {
        Some(&self.0.get(index / PAGE)?.as_ref()?[index % PAGE])
    }

    #[inline(always)]
    pub fn entry(&mut self, index: usize) -> &mut T {
        if self.0.len() <= index / PAGE {
            self.0.resize_with(index / PAGE + 1, || None);
        }
        &mut self.0[index / PAGE].get_or_insert_with(Self::page)[index % PAGE]
    }

    #[cold]
    fn page() -> Box<[T; PAGE]> {
        Box::new(std::array::from_fn(|_| T::default()))
    }

    /// Those of the elements in a range that have been made, with their indices.
    pub fn made(&mut self, range: Range<usize>) -> impl Iterator<Item = (usize, &mut T)> {
        let Range { start, end } = range;
        let pages = self.0.iter_mut().enumerate().take(end.div_ceil(PAGE)).skip(start / PAGE);
        pages.filter_map(|(number, page)| Some((number * PAGE, page.as_mut()?))).flat_map(
            move |(first, page)| {
                (first..).zip(page.iter_mut()).take(end - first).skip(start.saturating_sub(first))
            },
        )
    }
}

/// The part of a range that lies in the unit with this index, counted from the unit's start.
#[inline(always)]
pub fn within(range: &Range<u64>, unit: u64, index: usize) -> Range<usize> {
    let first = index as u64 * unit;
    range.start.saturating_sub(first) as usize..(range.end - first).min(unit) as usize
}

/// The indices of the units that a range touches.
#[inline(always)]
pub fn units(range: &Range<u64>, unit: u64) -> Range<usize> {
    (range.start / unit) as usize..range.end.div_ceil(unit) as usize
}

#[inline(always)]
fn mask(bits: Range<usize>) -> u64 {
    u64::MAX.unbounded_shr(64 - bits.len() as u32) << bits.start
}

/// Covers an allocation, or a work-group's LDS.
#[derive(Default)]
pub struct Shadow {
    /// The address of the first byte of `cells` and `written`.
    origin: u64,
    pub cells: Cells,
    /// A bit for each byte; none if all count as written.
    written: Option<Sparse<u64>>,
}

impl Shadow {
    pub fn new(start: u64, is_written: bool) -> Self {
        let written = (!is_written).then(Sparse::default);
        Self { origin: start - start % Cells::CHUNK, cells: Cells::default(), written }
    }

    #[inline(always)]
    pub fn offsets(&self, addresses: &Range<u64>) -> Range<u64> {
        addresses.start - self.origin..addresses.end - self.origin
    }

    pub fn counts_all_as_written(&self) -> bool {
        self.written.is_none()
    }

    #[inline]
    pub fn is_written(&self, addresses: &Range<u64>) -> bool {
        let (Some(written), range) = (&self.written, self.offsets(addresses)) else { return true };
        units(&range, 64)
            .all(|index| mask(within(&range, 64, index)) & !written.get(index).unwrap_or(&0) == 0)
    }

    #[inline]
    pub fn write(&mut self, addresses: &Range<u64>) {
        let range = self.offsets(addresses);
        if let Some(written) = &mut self.written {
            units(&range, 64)
                .for_each(|index| *written.entry(index) |= mask(within(&range, 64, index)));
        }
    }

    pub fn unwrite(&mut self, addresses: &Range<u64>) {
        let range = self.offsets(addresses);
        if let Some(written) = &mut self.written {
            written
                .made(units(&range, 64))
                .for_each(|(index, bits)| *bits &= !mask(within(&range, 64, index)));
        }
    }

    /// The runs of unwritten bytes in a range.
    pub fn gaps(&self, addresses: &Range<u64>) -> Vec<Range<u64>> {
        let (mut gaps, range) = (Vec::<Range<u64>>::new(), self.offsets(addresses));
        let Some(written) = &self.written else { return gaps };
        for index in units(&range, 64) {
            let mut bits = mask(within(&range, 64, index)) & !written.get(index).unwrap_or(&0);
            while bits != 0 {
                let first = bits.trailing_zeros() as usize;
                let run = first..first + (bits >> first).trailing_ones() as usize;
                let [start, end] =
                    [run.start, run.end].map(|bit| self.origin + (64 * index + bit) as u64);
                match gaps.last_mut().filter(|last| last.end == start) {
                    Some(last) => last.end = end,
                    None => gaps.push(start..end),
                }
                bits &= !mask(run);
            }
        }
        gaps
    }

    /// Makes a range as it is when new.
    pub fn renew(&mut self, addresses: &Range<u64>) {
        self.unwrite(addresses);
        self.cells.forget(&self.offsets(addresses));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_exact_to_the_byte_across_words_and_pages() {
        let mut shadow = Shadow::new(0x1_0010, false);
        shadow.write(&(0x1_0013..0x1_2001));
        shadow.unwrite(&(0x1_0fff..0x1_1041));
        let gaps = [0x1_0010..0x1_0013, 0x1_0fff..0x1_1041, 0x1_2001..0x1_9000];
        assert_eq!(shadow.gaps(&(0x1_0010..0x1_9000)), gaps);
        assert!(shadow.is_written(&(0x1_0013..0x1_0fff)));
        assert!(!shadow.is_written(&(0x1_0013..0x1_1000)));
    }
}
