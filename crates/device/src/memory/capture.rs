//! Takes the program's GPU memory down for a capture, and builds it up again.
//!
//! A range's contents are saved as runs, since most of a large allocation is often untouched:
//! an offset and a size, each of eight little-endian bytes, then the bytes. The rest is zeros.

use std::io::{self, Write};

use machine::Address;
use serde::{Deserialize, Serialize};
use sim::{Actor, Backing, RuntimeEvent};

use super::{Memory, PAGE, Region, Role};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Range {
    pub address: u64,
    pub bytes: u64,
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub freed: bool,
    /// For registered memory, the address that the host has for it.
    pub host: Option<u64>,
    pub file: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Device,
    Host,
    Image,
    /// Locked pages, at the host's addresses.
    Pages,
    /// A second address for part of such pages.
    Registered,
}

impl Range {
    fn of(address: u64, region: &Region, freed: bool) -> Option<Self> {
        let (kind, host) = match region.role {
            Role::Gpu(_) => (Kind::Device, None),
            Role::Host => (Kind::Host, None),
            Role::Image => (Kind::Image, None),
            Role::Alias { host } => (Kind::Registered, Some(host)),
            Role::Runtime | Role::Device => return None,
        };
        Some(Self { address, bytes: region.bytes, kind, freed, host, file: None })
    }

    pub fn has_contents(&self) -> bool {
        !self.freed && self.kind != Kind::Registered
    }

    fn role(&self) -> Option<Role> {
        Some(match self.kind {
            Kind::Device => Role::Gpu(0),
            Kind::Host | Kind::Pages => Role::Host,
            Kind::Image => Role::Image,
            Kind::Registered => Role::Alias { host: self.host.filter(|&host| host < 1 << 47)? },
        })
    }
}

/// Adds a page to a range's runs, unless it is all zeros.
pub fn write_page(out: &mut dyn Write, offset: u64, page: &[u8; PAGE as usize]) -> io::Result<()> {
    if *page == [0; PAGE as usize] {
        return Ok(());
    }
    out.write_all([offset, PAGE].map(u64::to_le_bytes).as_flattened())?;
    out.write_all(page)
}

impl Memory {
    /// What the program has allocated, loaded or locked, and what it has freed lately.
    pub fn inventory(&self) -> Vec<Range> {
        let live =
            self.regions.iter().filter_map(|(&address, region)| Range::of(address, region, false));
        let freed =
            self.freed.iter().filter_map(|(address, region)| Range::of(*address, region, true));
        let pages = self.locked.iter().map(|(&address, end)| Range {
            address,
            bytes: end - address,
            kind: Kind::Pages,
            freed: false,
            host: None,
            file: None,
        });
        live.chain(freed).chain(pages).collect()
    }

    /// Writes a range's contents as the simulator shows them, which may be in the past.
    pub fn dump(&mut self, range: &Range, out: &mut dyn Write) -> io::Result<()> {
        let (mut page, end) = ([0; PAGE as usize], range.address + range.bytes);
        let mut at = range.address;
        while let Some(address) = self.arena.next_touched(at).filter(|&address| address < end) {
            // What was allocated after the moment on show was not there to be read.
            let is_there =
                self.simulator.read_memory(None, Address::global(address), &mut page).is_ok();
            if range.kind == Kind::Pages {
                self.undo_aliased_writes(address, &mut page);
            }
            if is_there {
                write_page(out, address - range.address, &page)?;
            }
            at = address + PAGE;
        }
        Ok(())
    }

    /// History keeps each of a locked page's addresses apart, so the past of one may show what
    /// waves have since written through another. A byte that differs from the present is older.
    fn undo_aliased_writes(&mut self, address: u64, page: &mut [u8; PAGE as usize]) {
        let (mut present, mut past) = (*page, *page);
        if !self.process.is_some_and(|process| process.read(address, &mut present)) {
            return;
        }
        let covering = self.locks().filter(|(_, host, region)| {
            (host - host % PAGE..host + region.bytes).contains(&address)
        });
        let aliases: Vec<u64> = covering
            .map(|(alias, host, _)| alias.wrapping_add(address).wrapping_sub(host))
            .collect();
        for alias in aliases {
            if self.simulator.read_memory(None, Address::global(alias), &mut past).is_ok() {
                let older = (0..page.len()).filter(|&at| past[at] != present[at]);
                older.for_each(|at| page[at] = past[at]);
            }
        }
    }

    /// Puts each range back at its address, with its contents. An image that has been loaded
    /// already only gets its contents. The error is the address of a range that does not fit.
    pub fn restore(&mut self, ranges: &[(Range, Vec<u8>)]) -> Result<(), u64> {
        let each = || ranges.iter().map(|(range, _)| range);
        let is_loaded =
            |range: &&Range| range.kind == Kind::Image && self.regions.contains_key(&range.address);
        let wanted: Vec<&Range> = each().filter(|range| !is_loaded(range)).collect();
        // Those that need a slot of their own choosing go first.
        for range in wanted.iter().filter(|range| range.kind != Kind::Pages) {
            self.restore_in_place(range).ok_or(range.address)?;
        }
        for pages in wanted.iter().filter(|range| range.kind == Kind::Pages) {
            self.restore_pages(pages, &wanted).ok_or(pages.address)?;
        }
        for (range, runs) in ranges.iter().filter(|(range, _)| range.has_contents()) {
            self.refill(range, runs).ok_or(range.address)?;
        }
        Ok(())
    }

    fn restore_in_place(&mut self, range: &Range) -> Option<()> {
        let (role, slot) = (range.role()?, range.address - range.address % PAGE);
        if range.has_contents() {
            return self
                .allocate_at(Some(range.address), role, range.bytes, Vec::new())
                .ok()
                .map(drop);
        }
        self.slots.take_at(slot, range.bytes).filter(|_| range.bytes > 0)?;
        let region = Region { bytes: range.bytes, role, name: None };
        match range.freed {
            true => self.freed.push_back((range.address, region)),
            false => self.record(range.address, region, Vec::new()),
        }
        Some(())
    }

    /// Host pages get their bytes from the arena here, and share them with their aliases.
    fn restore_pages(&mut self, pages: &Range, all: &[&Range]) -> Option<()> {
        let store = self.take_slot(pages.bytes).ok()?;
        let first = self.arena.pointer(store, pages.bytes)?;
        self.map(pages.address, pages.bytes, Backing::Direct(first), true).ok()?;
        for alias in all.iter().filter(|range| range.kind == Kind::Registered && !range.freed) {
            let (offset, within) = (alias.host?.wrapping_sub(pages.address), alias.address % PAGE);
            if offset < pages.bytes {
                let bytes = (within + alias.bytes).next_multiple_of(PAGE);
                let first = self.arena.pointer(store + offset - offset % PAGE, bytes)?;
                self.map(alias.address - within, bytes, Backing::Direct(first), true).ok()?;
            }
        }
        Some(())
    }

    fn refill(&mut self, range: &Range, mut runs: &[u8]) -> Option<()> {
        let (to, bytes) = (Some(range.address), range.bytes);
        self.simulator.notify(&RuntimeEvent::Copy { by: Actor::Host, to, from: None, bytes });
        if range.kind == Kind::Image && self.arena.contains(range.address) {
            self.arena.discard(
                range.address,
                self.regions.get(&range.address)?.bytes.next_multiple_of(PAGE),
            );
        }
        while !runs.is_empty() {
            let mut number = || Some(u64::from_le_bytes(runs.split_off(..8)?.try_into().ok()?));
            let (offset, size) = (number()?, number()?);
            let address = Address::global(range.address.checked_add(offset)?);
            self.simulator.write_memory(None, address, runs.split_off(..size as usize)?).ok()?;
        }
        Some(())
    }
}
