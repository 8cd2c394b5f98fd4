//! Ordinary host memory that the program has made visible to the GPU.
//!
//! Each lock has an alias in the arena's range, since HIP needs a device address that differs from
//! the host's. Programs also pass the host's address to kernels, so that is mapped too.

use std::collections::BTreeMap;
use std::sync::Arc;

use sim::Backing;
use wire::Status;

use super::process::Window;
use super::{Memory, PAGE, Region, Role};

impl Memory {
    /// Returns the alias.
    pub fn lock(&mut self, host: u64, bytes: u64) -> Result<u64, Status> {
        let process = self.process.ok_or(Status::ERROR)?;
        let last = bytes.checked_sub(1).and_then(|rest| host.checked_add(rest));
        let last = last.filter(|&last| [host, last].iter().all(|&at| process.read(at, &mut [0])));
        let last = last.ok_or(Status::INVALID_ARGUMENT)?;
        if self.arena.contains(host) {
            // The GPU has it already, at this address.
            return self.region_at(host).map(|_| host).ok_or(Status::INVALID_ARGUMENT);
        }
        let (first_page, slot) = (host - host % PAGE, self.take_slot(bytes)?);
        let window = Backing::Remote(Arc::new(Window(process, first_page)));
        self.map(slot, (last + 1).next_multiple_of(PAGE) - first_page, window, true)?;
        let alias = slot + host % PAGE;
        self.record(alias, Region { bytes, role: Role::Alias { host }, name: None }, Vec::new());
        self.map_locked_pages();
        Ok(alias)
    }

    pub fn unlock(&mut self, host: u64) -> Result<(), Status> {
        let latest = self.locks().filter(|&(_, start, _)| start == host).last();
        match latest.map(|(alias, ..)| alias) {
            Some(alias) => self.release(alias, Vec::new()),
            None if self.arena.contains(host) => {}
            None => return Err(Status::INVALID_ARGUMENT),
        }
        self.map_locked_pages();
        Ok(())
    }

    /// The alias and region of a lock that holds a host address.
    pub(super) fn lock_around(&self, address: u64) -> Option<(u64, &Region)> {
        let mut locks = self.locks();
        let found = locks.find(|(_, host, region)| address.wrapping_sub(*host) < region.bytes);
        found.map(|(alias, _, region)| (alias, region))
    }

    /// Each lock's alias, host address and region.
    pub(super) fn locks(&self) -> impl Iterator<Item = (u64, u64, &Region)> {
        self.regions.iter().filter_map(|(&alias, region)| match region.role {
            Role::Alias { host } => Some((alias, host, region)),
            _ => None,
        })
    }

    /// Locks may overlap and mappings may not, so their pages are merged first.
    fn map_locked_pages(&mut self) {
        let pages =
            |host: u64, bytes: u64| (host - host % PAGE, (host + bytes).next_multiple_of(PAGE));
        let mut ranges: Vec<(u64, u64)> =
            self.locks().map(|(_, host, region)| pages(host, region.bytes)).collect();
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let overlaps = next.0 < kept.1;
            kept.1 = if overlaps { kept.1.max(next.1) } else { kept.1 };
            overlaps
        });
        let wanted: BTreeMap<u64, u64> = ranges.into_iter().collect();
        for (start, _) in self.locked.extract_if(.., |start, end| wanted.get(start) != Some(end)) {
            self.simulator.unmap(start);
        }
        let Some(process) = self.process else { return };
        for (start, end) in wanted {
            let window = || Backing::Remote(Arc::new(Window(process, start)));
            if !self.locked.contains_key(&start)
                && self.map(start, end - start, window(), true).is_ok()
            {
                self.locked.insert(start, end);
            }
        }
    }
}
