//! The process's memory, with its breakpoints hidden.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::os::unix::fs::FileExt;

use machine::Address;

use crate::{During, Error, Result, Tid};

const INT3: u8 = 0xcc;

pub struct Memory {
    file: File,
    /// The byte that each trap replaced.
    traps: BTreeMap<u64, u8>,
    /// A running thread may have hit one of these just before it was removed.
    former_traps: HashSet<u64>,
}

impl Memory {
    pub fn open(process: Tid) -> Result<Self> {
        let path = format!("/proc/{}/mem", process.0);
        let file = File::options().read(true).write(true).open(&path).during(&path)?;
        Ok(Self { file, traps: BTreeMap::new(), former_traps: HashSet::new() })
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let end =
            transfer(address, bytes.len(), |done, at| self.file.read_at(&mut bytes[done..], at))?;
        for (at, &original) in self.traps.range(address..end) {
            bytes[(at - address) as usize] = original;
        }
        Ok(())
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        let mut patched = bytes.to_vec();
        let end = address.saturating_add(bytes.len() as u64);
        for (at, original) in self.traps.range_mut(address..end) {
            *original = std::mem::replace(&mut patched[(at - address) as usize], INT3);
        }
        self.write_raw(address, &patched)
    }

    pub fn read_word(&self, address: u64) -> Result<u64> {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes)?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// The bytes before the first NUL, as far as a path may go.
    pub fn read_path(&self, address: u64) -> Vec<u8> {
        let mut bytes = vec![0; libc::PATH_MAX as usize];
        let length = self.file.read_at(&mut bytes, address).unwrap_or(0);
        bytes.into_iter().take(length).take_while(|&byte| byte != 0).collect()
    }

    pub fn has_trap(&self, address: u64) -> bool {
        self.traps.contains_key(&address)
    }

    pub fn had_trap(&self, address: u64) -> bool {
        self.former_traps.contains(&address) && !self.is_programs_trap(address)
    }

    /// Whether the program itself has an `int3` there.
    pub fn is_programs_trap(&self, address: u64) -> bool {
        let mut byte = [0];
        self.read(address, &mut byte).is_ok() && byte == [INT3]
    }

    /// For the other side of a fork, which has the same code.
    pub fn inherit_traps(&mut self, from: &Self) {
        self.traps.clone_from(&from.traps);
    }

    pub fn insert_trap(&mut self, address: u64) -> Result<()> {
        // A library that was unloaded and loaded again has lost its traps, so look afresh.
        let mut present = [0];
        transfer(address, 1, |_, at| self.file.read_at(&mut present, at))?;
        if present != [INT3] || !self.has_trap(address) {
            self.write_raw(address, &[INT3])?;
            self.traps.insert(address, present[0]);
        }
        Ok(())
    }

    pub fn remove_trap(&mut self, address: u64) {
        if let Some(original) = self.traps.remove(&address) {
            self.former_traps.insert(address);
            self.restore(address, original);
        }
    }

    /// Undoes this memory's traps in `copy`: itself, or the memory of a forked child.
    pub fn lift_traps_in(&self, copy: &Self) {
        self.traps.iter().for_each(|(&address, &original)| copy.restore(address, original));
    }

    /// Undoes `lift_traps_in(self)`.
    pub fn replant_traps(&self) -> Result<()> {
        self.traps.keys().try_for_each(|&address| self.write_raw(address, &[INT3]))
    }

    /// Code that was unmapped, or has been replaced since, needs no repair.
    fn restore(&self, address: u64, original: u8) {
        let mut present = [0];
        if self.file.read_exact_at(&mut present, address).is_ok() && present == [INT3] {
            _ = self.write_raw(address, &[original]);
        }
    }

    fn write_raw(&self, address: u64, bytes: &[u8]) -> Result<()> {
        transfer(address, bytes.len(), |done, at| self.file.write_at(&bytes[done..], at)).map(drop)
    }
}

/// Repeats `some` until `length` bytes have moved, and returns the address after them.
fn transfer(
    address: u64,
    length: usize,
    mut some: impl FnMut(usize, u64) -> std::io::Result<usize>,
) -> Result<u64> {
    let mut done = 0;
    while done < length {
        let at = address.wrapping_add(done as u64);
        match some(done, at) {
            Ok(0) | Err(_) => return Err(Error::Memory(Address::global(at))),
            Ok(moved) => done += moved,
        }
    }
    Ok(address.saturating_add(length as u64))
}
