//! The process's memory: from the cores, or else from the files that it had mapped.

use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use machine::Address;
use target::{Error, Result};

use crate::elf::{Part, Segment};

#[derive(Clone)]
pub struct MappedFile {
    pub range: Range<u64>,
    pub offset: u64,
    /// As the process knew it.
    pub name: PathBuf,
    /// Where it is now.
    pub found: Option<PathBuf>,
}

pub struct Image {
    parts: Vec<Part>,
    pub mapped: Vec<MappedFile>,
}

impl Image {
    pub fn new(parts: Vec<Part>) -> Self {
        Self { parts, mapped: Vec::new() }
    }

    pub fn segment_at(&self, address: u64) -> Option<(&Part, &Segment)> {
        self.parts.iter().find_map(|part| {
            let before = part.segments.partition_point(|segment| segment.address <= address);
            let segment = part.segments[..before].last()?;
            (address - segment.address < segment.stored).then_some((part, segment))
        })
    }

    /// Reads as much as lies in one place, and says how much that was.
    fn read_some(&self, address: u64, bytes: &mut [u8]) -> Option<usize> {
        let opened;
        let (file, offset, room) = match self.segment_at(address) {
            // If it is cut off, the mapped file is no substitute: the process may have changed it.
            Some((part, segment)) => {
                let within = address - segment.address;
                (&part.file, segment.offset.checked_add(within)?, segment.stored - within)
            }
            None => {
                let mapped = self.mapped.iter().find(|mapped| mapped.range.contains(&address))?;
                opened = kfd::open_regular(mapped.found.as_ref()?).ok()?;
                let offset = mapped.offset.checked_add(address - mapped.range.start)?;
                (&opened, offset, mapped.range.end - address)
            }
        };
        let length = room.min(bytes.len() as u64) as usize;
        file.read_at(&mut bytes[..length], offset).ok().filter(|&read| read > 0)
    }
}

impl kfd::Memory for Image {
    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            let at = address.wrapping_add(done as u64);
            done +=
                self.read_some(at, &mut bytes[done..]).ok_or(Error::Memory(Address::global(at)))?;
        }
        Ok(())
    }
}

impl target::Words for Image {
    fn read_word(&self, address: u64) -> Result<u64> {
        <dyn kfd::Memory>::get(self, address)
    }

    fn read_path(&self, address: u64) -> Vec<u8> {
        <dyn kfd::Memory>::text(self, address)
    }
}
