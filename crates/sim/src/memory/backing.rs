//! Where the bytes of a mapping really are.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};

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

// SAFETY: a direct backing is shared memory, which `Simulator::map` was promised stays valid.
// Threads race on it only where the simulated program does.
unsafe impl Send for Backing {}
// SAFETY: as above.
unsafe impl Sync for Backing {}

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

impl Mapping {
    #[inline(always)]
    pub(super) fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.bytes
    }

    pub(super) fn end(&self) -> u64 {
        self.address + self.bytes
    }

    fn holds(&self, offset: u64, bytes: usize) -> bool {
        offset <= self.bytes && bytes as u64 <= self.bytes - offset
    }

    pub(super) fn read(&self, offset: u64, bytes: &mut [u8]) -> bool {
        match &self.backing {
            _ if !self.holds(offset, bytes.len()) => return false,
            Backing::Remote(remote) => return remote.read(offset, bytes),
            // SAFETY: the range lies inside the mapping.
            Backing::Direct(first) => unsafe {
                first.add(offset as usize).copy_to(bytes.as_mut_ptr(), bytes.len());
            },
        }
        true
    }

    pub(super) fn write(&self, offset: u64, bytes: &[u8]) -> bool {
        match &self.backing {
            _ if !self.holds(offset, bytes.len()) => return false,
            Backing::Remote(remote) => return remote.write(offset, bytes),
            // SAFETY: the range lies inside the mapping.
            Backing::Direct(first) => unsafe {
                first.add(offset as usize).copy_from(bytes.as_ptr(), bytes.len());
            },
        }
        true
    }

    /// Atomically replaces 4 or 8 aligned bytes, and returns what they held. Remote memory is
    /// atomic among the simulator's threads only.
    pub(super) fn update(
        &self,
        offset: u64,
        bytes: u32,
        change: impl Fn(u64) -> u64,
    ) -> Option<u64> {
        static REMOTE: Mutex<()> = Mutex::new(());
        let length = bytes as usize;
        if let (Backing::Direct(first), true) = (&self.backing, self.holds(offset, length)) {
            // SAFETY: the bytes lie inside the mapping.
            return unsafe { update_shared(first.add(offset as usize), bytes, change) };
        }
        let _alone = REMOTE.lock();
        let mut old = [0; 8];
        self.read(offset, &mut old[..length]).then_some(())?;
        let new = change(u64::from_le_bytes(old)).to_le_bytes();
        (new[..length] == old[..length] || self.write(offset, &new[..length]))
            .then_some(u64::from_le_bytes(old))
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
