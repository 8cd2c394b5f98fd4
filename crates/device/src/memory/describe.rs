//! Says where an address lies, in words.

use super::slots::Slots;
use super::{Memory, Region, Role};

/// Further than this from every allocation, an address has nothing to do with any of them.
pub const NEAR: u64 = 16 << 30;

/// A number with commas between its thousands.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

impl Memory {
    /// Relates an address to the nearest allocation, live or recently freed.
    pub fn describe(&self, address: u64) -> Option<String> {
        let live = self.regions.iter().map(|(&start, region)| (start, region, false));
        let locked = self.locks().map(|(_, host, region)| (host, region, false));
        let freed = self.freed.iter().rev().map(|(start, region)| (*start, region, true));
        let relevant = live.chain(locked).chain(freed).filter(|&(start, region, is_freed)| {
            // The runtime's own memory, and freed memory, explain only an address right by them.
            let is_minor =
                is_freed || matches!(region.role, Role::Runtime | Role::Device | Role::Image);
            let reach = match (is_minor, self.arena.contains(start)) {
                (true, _) => 64 << 10,
                (false, true) => NEAR,
                (false, false) => Slots::span(0),
            };
            distance(address, start, region.bytes) < reach
        });
        let (start, region, is_freed) =
            relevant.min_by_key(|&(start, region, _)| distance(address, start, region.bytes))?;
        Some(format!("{} {}", relation(address, start, region.bytes), noun(region, is_freed)))
    }
}

/// How far an address is from an allocation, for finding the one that it has strayed from.
/// Overruns are far more common than underruns, so it counts as further from a start.
pub fn distance(address: u64, start: u64, bytes: u64) -> u64 {
    let before = start.saturating_sub(address).saturating_mul(8);
    before.max(address.saturating_sub(start + bytes - 1))
}

/// "8 bytes past the end of".
pub fn relation(address: u64, start: u64, bytes: u64) -> String {
    let count = |bytes| format!("{} byte{}", grouped(bytes), if bytes == 1 { "" } else { "s" });
    match address.checked_sub(start) {
        None => format!("{} before the start of", count(start - address)),
        Some(0) => "at the start of".into(),
        Some(offset) if offset < bytes => format!("{} into", count(offset)),
        Some(offset) if offset == bytes => "just past the end of".into(),
        Some(offset) => format!("{} past the end of", count(offset - bytes)),
    }
}

fn noun(region: &Region, is_freed: bool) -> String {
    let size = grouped(region.bytes);
    let leading = size.split(',').next().unwrap_or_default();
    let article = if size.starts_with('8') || ["11", "18"].contains(&leading) { "an" } else { "a" };
    let (what, ended) = match region.role {
        Role::Gpu(_) => ("allocation", "freed"),
        Role::Host => ("host allocation", "freed"),
        Role::Runtime | Role::Device => ("block of the runtime's", "freed"),
        Role::Image => ("code object", "unloaded"),
        Role::Alias { .. } => ("range of registered host memory", "unregistered"),
    };
    let name = region.name.as_ref().map_or_else(String::new, |name| format!(" ({name})"));
    let fate = if is_freed { format!(" that has been {ended}") } else { String::new() };
    format!("{article} {size}-byte {what}{name}{fate}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_read_as_english() {
        let at = |address| relation(address, 10_000, 256);
        assert_eq!(at(18_448), "8,192 bytes past the end of");
        assert_eq!(at(9_999), "1 byte before the start of");
        assert_eq!([at(10_255), at(10_256)], ["255 bytes into", "just past the end of"]);
        let region = |bytes| Region { bytes, role: Role::Gpu(0), name: None };
        assert_eq!(noun(&region(1_000_024), false), "a 1,000,024-byte allocation");
        assert_eq!(noun(&region(18_000), true), "an 18,000-byte allocation that has been freed");
    }
}
