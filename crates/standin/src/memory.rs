//! Another process's memory.

use std::fs::File;
use std::os::unix::fs::FileExt;

use machine::Address;
use rustix::io::Errno;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::Result;

pub struct Memory(File);

/// Every address that we use is mapped, so a failure means that the process has ended.
impl Memory {
    pub fn of(pid: u32) -> Result<Self> {
        let file = File::options().read(true).write(true).open(format!("/proc/{pid}/mem"));
        Ok(Self(file.map_err(|_| Errno::SRCH)?))
    }

    pub fn fill(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        Ok(self.0.read_exact_at(bytes, address).map_err(|_| Errno::SRCH)?)
    }

    pub fn get<T: FromBytes + IntoBytes>(&self, address: u64) -> Result<T> {
        let mut value = T::new_zeroed();
        self.fill(address, value.as_mut_bytes()).map(|()| value)
    }

    pub fn put<T: IntoBytes + Immutable + ?Sized>(&self, address: u64, value: &T) -> Result<()> {
        Ok(self.0.write_all_at(value.as_bytes(), address).map_err(|_| Errno::SRCH)?)
    }

    pub fn is_alive(&self) -> bool {
        !matches!(self.0.read_at(&mut [0], 0), Ok(0))
    }
}

impl kfd::Memory for Memory {
    fn read(&self, address: u64, bytes: &mut [u8]) -> target::Result<()> {
        self.fill(address, bytes).map_err(|_| target::Error::Memory(Address::global(address)))
    }
}
