//! The memory that a client shares with the device: one sparse file, mapped in both.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::AsRawFd;

use memmap2::{Advice, MmapOptions, MmapRaw};
use rustix::fs::{self, FallocateFlags, MemfdFlags, Mode, SealFlags};
use wire::{ARENA_ALIGNMENT, ARENA_LIMIT};

pub struct Arena {
    file: File,
    map: MmapRaw,
    /// Where the client has it.
    base: u64,
}

/// A type that may be laid over memory which another process changes.
///
/// # Safety
/// All its fields must be atomic, with any bits valid.
pub unsafe trait Shared {}

macro_rules! shared {
    ($($type:ty),*) => {$(
        // SAFETY: each is an atomic integer, or is made of them.
        unsafe impl Shared for $type {}
    )*};
}
shared!(wire::Header, wire::Signal, wire::Queue);
shared!(std::sync::atomic::AtomicU32, std::sync::atomic::AtomicU64);
// SAFETY: as its elements.
unsafe impl<T: Shared, const N: usize> Shared for [T; N] {}

impl Arena {
    pub fn new(base: u64, bytes: u64) -> io::Result<Self> {
        let is_valid = (base | bytes).is_multiple_of(ARENA_ALIGNMENT)
            && (2 * ARENA_ALIGNMENT..=ARENA_LIMIT).contains(&bytes)
            && (ARENA_ALIGNMENT..(1 << 47) - bytes).contains(&base);
        if !is_valid {
            return Err(io::Error::other(format!(
                "its memory cannot be {bytes} bytes at {base:#x}"
            )));
        }
        let file =
            fs::memfd_create("wavedbg-gpu", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        fs::fchmod(&file, Mode::RUSR | Mode::WUSR)?;
        fs::ftruncate(&file, bytes)?;
        // Otherwise the client could shrink it, and we would die of SIGBUS.
        fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        let map = MmapOptions::new().len(bytes as usize).no_reserve_swap().map_raw(&file)?;
        map.advise(Advice::DontDump)?;
        Ok(Self { file: file.into(), map, base })
    }

    pub fn base(&self) -> u64 {
        self.base
    }

    pub fn descriptor(&self) -> u32 {
        self.file.as_raw_fd() as u32
    }

    pub fn contains(&self, address: u64) -> bool {
        self.pointer(address, 1).is_some()
    }

    /// Where a range of the client's addresses is in this process, if it is all in the arena.
    pub fn pointer(&self, address: u64, bytes: u64) -> Option<*mut u8> {
        let offset = address.checked_sub(self.base)?;
        (offset.checked_add(bytes)? <= self.map.len() as u64)
            .then(|| self.map.as_mut_ptr().wrapping_add(offset as usize))
    }

    pub fn get<T: Shared>(&self, address: u64) -> Option<&T> {
        let pointer = self.pointer(address, size_of::<T>() as u64)?.cast::<T>();
        // SAFETY: it is aligned and inside the mapping, and any bits make a `Shared` value.
        pointer.is_aligned().then(|| unsafe { &*pointer })
    }

    pub fn header(&self) -> &wire::Header {
        self.get(self.base).expect("an arena is larger than its header")
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Option<()> {
        let place = self.pointer(address, bytes.len() as u64)?;
        // SAFETY: the range is inside the mapping, of which no plain reference is ever made.
        unsafe { place.copy_from(bytes.as_ptr(), bytes.len()) };
        Some(())
    }

    /// Writes a range to a file, without touching the pages that are still untouched.
    pub fn save(&self, address: u64, bytes: u64, to: &mut File) -> io::Result<()> {
        let mut from = &self.file;
        from.seek(SeekFrom::Start(address - self.base))?;
        io::copy(&mut from.take(bytes), to).map(drop)
    }

    /// The first page from `address` on that may hold more than zeros.
    pub fn next_touched(&self, address: u64) -> Option<u64> {
        if !self.contains(address) {
            return Some(address);
        }
        fs::seek(&self.file, fs::SeekFrom::Data(address - self.base)).ok().map(|at| self.base + at)
    }

    /// Gives a range's pages back to the system. It reads as zeros afterwards.
    pub fn discard(&self, address: u64, bytes: u64) {
        let punch = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        _ = fs::fallocate(&self.file, punch, address - self.base, bytes);
    }
}
