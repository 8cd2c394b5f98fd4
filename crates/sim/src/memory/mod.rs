//! Global memory: the ranges that the GPU has mapped.

mod scratch;

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};

pub(crate) use scratch::{SCRATCH_BASE, Scratch};

use crate::{Error, Result};

/// Memory that this process cannot point at, such as registered memory of another process.
pub trait Remote: Send + Sync {
    /// Reads at an offset in the mapping, and says whether it could.
    fn read(&self, offset: u64, bytes: &mut [u8]) -> bool;
    fn write(&self, offset: u64, bytes: &[u8]) -> bool;
}

#[derive(Clone)]
pub enum Backing {
    /// The mapping's first byte in this process, as aligned as its address is, up to 8 bytes.
    Direct(*mut u8),
    Remote(Arc<dyn Remote>),
}

/// A range of the GPU's address space. An access faults unless all its bytes are mapped, so map
/// whole pages: correct code reads past the end of an object.
#[derive(Clone)]
pub struct Mapping {
    pub address: u64,
    pub bytes: u64,
    pub backing: Backing,
    pub writable: bool,
    /// Whether the host can change it without a `RuntimeEvent`: signals, queues, kernel
    /// arguments, pinned, managed and registered memory.
    pub host_writable: bool,
}

// SAFETY: a direct backing is shared memory, which `Simulator::map` was promised stays valid.
// Threads race on it only where the simulated program does.
unsafe impl Send for Backing {}
// SAFETY: as above.
unsafe impl Sync for Backing {}

impl Mapping {
    #[inline(always)]
    fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.bytes
    }

    fn end(&self) -> u64 {
        self.address + self.bytes
    }
}

/// Which mapping an instruction used last time. A stale one costs a search, and nothing else.
#[derive(Clone, Default)]
pub(crate) struct Hint(Cell<u32>);

/// The GPU's global address space.
#[derive(Clone, Default)]
pub(crate) struct Memory {
    /// By address, and disjoint.
    mappings: Vec<Mapping>,
    code: Vec<Range<u64>>,
}

impl Memory {
    pub fn map(&mut self, mapping: Mapping) -> Result<()> {
        let index = self.mappings.partition_point(|other| other.end() <= mapping.address);
        let limit = self.mappings.get(index).map_or(SCRATCH_BASE, |next| next.address);
        let fits = mapping.address.checked_add(mapping.bytes).is_some_and(|end| end <= limit);
        if !fits || mapping.bytes == 0 {
            return Err(Error::BadMapping(mapping.address));
        }
        self.mappings.insert(index, mapping);
        Ok(())
    }

    /// Removes a mapping, and says whether it held code.
    pub fn unmap(&mut self, address: u64) -> bool {
        let Ok(index) = self.mappings.binary_search_by_key(&address, |m| m.address) else {
            return false;
        };
        let mapping = self.mappings.remove(index);
        let had_code = self.has_code(address, mapping.bytes);
        self.code.retain(|code| !mapping.contains(code.start));
        had_code
    }

    pub fn add_code(&mut self, address: u64, bytes: u64) {
        self.code.push(address..address.saturating_add(bytes));
    }

    pub fn has_code(&self, address: u64, bytes: u64) -> bool {
        self.code
            .iter()
            .any(|code| code.start < address.saturating_add(bytes) && address < code.end)
    }

    /// As much of the code at `pc` as fits in `buffer`.
    pub fn fetch<'a>(&self, pc: u64, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        let code = self.code.iter().find(|code| code.contains(&pc) && pc.is_multiple_of(4))?;
        let length = (code.end - pc).min(buffer.len() as u64) as usize;
        self.read(pc, &mut buffer[..length]).ok()?;
        Some(&buffer[..length])
    }

    fn index_of(&self, address: u64) -> Option<usize> {
        let index = self.mappings.partition_point(|mapping| mapping.end() <= address);
        self.mappings.get(index)?.contains(address).then_some(index)
    }

    pub fn find(&self, address: u64) -> Option<&Mapping> {
        Some(&self.mappings[self.index_of(address)?])
    }

    #[inline(always)]
    pub fn find_hinted(&self, address: u64, hint: &Hint) -> Option<&Mapping> {
        match self.mappings.get(hint.0.get() as usize) {
            Some(mapping) if mapping.contains(address) => Some(mapping),
            _ => self.find_and_hint(address, hint),
        }
    }

    #[cold]
    fn find_and_hint(&self, address: u64, hint: &Hint) -> Option<&Mapping> {
        let index = self.index_of(address)?;
        hint.0.set(index as u32);
        Some(&self.mappings[index])
    }

    /// Visits the mappings under a range, each with the offset in it and its share of the range.
    /// The error is the first address that is unmapped or that `visit` refuses.
    fn walk(
        &self,
        address: u64,
        bytes: usize,
        mut visit: impl FnMut(&Mapping, u64, Range<usize>) -> bool,
    ) -> std::result::Result<(), u64> {
        let mut done = 0;
        while done < bytes {
            let at = address.wrapping_add(done as u64);
            let mapping = self.find(at).ok_or(at)?;
            let length = (mapping.end() - at).min((bytes - done) as u64) as usize;
            if !visit(mapping, at - mapping.address, done..done + length) {
                return Err(at);
            }
            done += length;
        }
        Ok(())
    }

    pub fn allows(&self, address: u64, bytes: u32, write: bool) -> bool {
        self.walk(address, bytes as usize, |mapping, _, _| mapping.writable || !write).is_ok()
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> std::result::Result<(), u64> {
        self.walk(address, bytes.len(), |mapping, offset, range| {
            let part = &mut bytes[range];
            match &mapping.backing {
                Backing::Remote(remote) => return remote.read(offset, part),
                // SAFETY: `walk` keeps the part inside the mapping.
                Backing::Direct(first) => unsafe {
                    first.add(offset as usize).copy_to(part.as_mut_ptr(), part.len());
                },
            }
            true
        })
    }

    /// Writes even where the GPU may not, as a debugger does.
    pub fn write(&self, address: u64, bytes: &[u8]) -> std::result::Result<(), u64> {
        self.walk(address, bytes.len(), |mapping, offset, range| {
            let part = &bytes[range];
            match &mapping.backing {
                Backing::Remote(remote) => return remote.write(offset, part),
                // SAFETY: `walk` keeps the part inside the mapping.
                Backing::Direct(first) => unsafe {
                    first.add(offset as usize).copy_from(part.as_ptr(), part.len());
                },
            }
            true
        })
    }

    /// Atomically replaces the 4 or 8 aligned bytes at `address`, and returns what they held.
    /// Remote memory is atomic among the simulator's threads only.
    pub fn update(&self, address: u64, bytes: u32, change: impl Fn(u64) -> u64) -> Option<u64> {
        static REMOTE: Mutex<()> = Mutex::new(());
        let mapping = self.find(address).filter(|m| m.end() - address >= u64::from(bytes))?;
        if let Backing::Direct(first) = mapping.backing {
            let place = first.wrapping_add((address - mapping.address) as usize);
            // SAFETY: the bytes lie inside the mapping.
            return unsafe { update_shared(place, bytes, change) };
        }
        let _alone = REMOTE.lock();
        let mut old = [0; 8];
        self.read(address, &mut old[..bytes as usize]).ok()?;
        let old = u64::from_le_bytes(old);
        if change(old) != old {
            self.write(address, &change(old).to_le_bytes()[..bytes as usize]).ok()?;
        }
        Some(old)
    }
}

/// Replaces 4 or 8 bytes, atomically even against other processes. Fails if they are not aligned.
///
/// # Safety
/// `place` must be valid for reads and writes of that many bytes.
#[inline(always)]
pub(crate) unsafe fn update_shared(
    place: *mut u8,
    bytes: u32,
    change: impl Fn(u64) -> u64,
) -> Option<u64> {
    if place.addr() & (bytes as usize - 1) != 0 {
        return None;
    }
    if bytes == 8 {
        // SAFETY: valid by the caller's word, and aligned.
        let word = unsafe { AtomicU64::from_ptr(place.cast()) };
        word.fetch_update(SeqCst, SeqCst, |old| Some(change(old))).ok()
    } else {
        // SAFETY: as above.
        let word = unsafe { AtomicU32::from_ptr(place.cast()) };
        word.fetch_update(SeqCst, SeqCst, |old| Some(change(old.into()) as u32)).ok().map(u64::from)
    }
}
