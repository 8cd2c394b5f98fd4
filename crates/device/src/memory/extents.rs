//! Lists all that the GPU has mapped, for a core file.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Memory, PAGE, Role};

/// Whole pages of the GPU's address space.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub range: Range<u64>,
    /// The parts that may hold more than zeros. Reading the rest would make it take up memory.
    pub touched: Vec<Range<u64>>,
}

impl Memory {
    pub fn extents(&self) -> Vec<Extent> {
        let of_host = |range: Range<u64>| Extent { touched: vec![range.clone()], range };
        let regions = self.regions.iter().map(|(&address, region)| {
            let range = address - address % PAGE..(address + region.bytes).next_multiple_of(PAGE);
            match region.role {
                Role::Alias { .. } => of_host(range),
                _ if !self.arena.contains(address) => of_host(range),
                _ => Extent { touched: self.touched(&range), range },
            }
        });
        let mut all: Vec<Extent> = regions.collect();
        for (&start, &end) in &self.locked {
            all.retain(|extent| !(start..end).contains(&extent.range.start));
            all.push(of_host(start..end));
        }
        all
    }

    fn touched(&self, range: &Range<u64>) -> Vec<Range<u64>> {
        let (mut runs, mut at) = (Vec::<Range<u64>>::new(), range.start);
        while let Some(page) = self.arena.next_touched(at).filter(|page| range.contains(page)) {
            at = page + PAGE;
            match runs.last_mut() {
                Some(run) if run.end == page => run.end = at,
                _ => runs.push(page..at),
            }
        }
        runs
    }
}
