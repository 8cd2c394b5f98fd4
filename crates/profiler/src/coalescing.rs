//! How many cache lines a wave's access to global memory touches.

use isa::{Chip, Family};
use sim::MemoryAccess;

/// The size of a line in the first cache that vector accesses meet.
pub fn line_bytes(chip: &Chip) -> u64 {
    if chip.family <= Family::Gfx90a { 64 } else { 128 }
}

/// The lines touched, and the fewest that could hold the same bytes.
pub fn lines(access: &MemoryAccess, line_bytes: u64) -> (u64, u64) {
    let (mut starts, mut count) = ([0; 64], 0);
    for (start, lane) in starts.iter_mut().zip(access.lanes.iter()) {
        (*start, count) = (access.addresses[lane as usize], count + 1);
    }
    starts[..count].sort_unstable();
    let (mut lines, mut bytes, mut covered, mut next_line) = (0, 0, 0, 0);
    for &start in &starts[..count] {
        let end = start.saturating_add(access.bytes.into());
        bytes += end - start.max(covered);
        lines += end.div_ceil(line_bytes) - (start / line_bytes).max(next_line);
        (covered, next_line) = (end, end.div_ceil(line_bytes));
    }
    (lines, bytes.div_ceil(line_bytes))
}
