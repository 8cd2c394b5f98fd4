//! Finds the code objects in a file of any kind.

use std::borrow::Cow;

use object::{Object, ObjectSection};

use crate::elf::Elf;
use crate::{CodeObject, Result, bundle, offload};

/// A code object as it lies in a file.
#[derive(Clone, Debug)]
pub struct Embedded<'a> {
    /// The chip with its features, such as `gfx90a:xnack-`. Empty if nothing names it.
    pub target: String,
    /// Where it starts in the file, unless it was compressed.
    pub offset: Option<u64>,
    pub bytes: Cow<'a, [u8]>,
}

impl Embedded<'_> {
    /// The target without its features.
    pub fn chip(&self) -> &str {
        self.target.split(':').next().unwrap_or_default()
    }
}

/// The code objects of an executable, a shared library or an offload bundle, for every target,
/// in file order. A code object holds itself, and any other file holds none.
pub fn embedded(file: &[u8]) -> Result<Vec<Embedded<'_>>> {
    let mut found = Found::default();
    if CodeObject::is_one(file) {
        found.add_code_object(file, 0)?;
    } else if let Ok(elf) = Elf::parse(file) {
        for section in elf.sections() {
            if let (Ok(".hip_fatbin" | ".llvm.offloading"), Some((offset, _))) =
                (section.name(), section.file_range())
            {
                found.add_containers(section.data()?, offset)?;
            }
        }
    } else {
        found.add_containers(file, 0)?;
    }
    Ok(found.objects)
}

#[derive(Default)]
struct Found<'a> {
    objects: Vec<Embedded<'a>>,
    decompressed: u64,
}

impl<'a> Found<'a> {
    /// Containers follow one another, with zeros between them.
    fn add_containers(&mut self, section: &'a [u8], section_offset: u64) -> Result<()> {
        let mut start = 0;
        while let Some(zeros) = section[start..].iter().position(|&byte| byte != 0) {
            start += zeros;
            let Some(size) =
                self.add_container(&section[start..], section_offset + start as u64)?
            else {
                break;
            };
            start += size as usize;
        }
        Ok(())
    }

    /// Returns the size of the container that `data` starts with, if it starts with one.
    fn add_container(&mut self, data: &'a [u8], offset: u64) -> Result<Option<u64>> {
        Ok(Some(if data.starts_with(bundle::MAGIC) {
            let (entries, size) = bundle::entries(data)?;
            self.objects.extend(gpu_entries(entries).map(|(target, entry)| Embedded {
                target,
                offset: Some(offset + entry.offset),
                bytes: entry.bytes.into(),
            }));
            size
        } else if data.starts_with(bundle::COMPRESSED_MAGIC) {
            let (plain, size) = bundle::decompress(data, self.decompressed)?;
            self.decompressed += plain.len() as u64;
            self.objects.extend(gpu_entries(bundle::entries(&plain)?.0).map(|(target, entry)| {
                Embedded { target, offset: None, bytes: entry.bytes.to_vec().into() }
            }));
            size
        } else if data.starts_with(offload::MAGIC) {
            let (image, size) = offload::image(data)?;
            if CodeObject::is_one(image.bytes) {
                self.add_code_object(image.bytes, offset + image.offset)?;
            }
            size
        } else {
            return Ok(None);
        }))
    }

    fn add_code_object(&mut self, bytes: &'a [u8], offset: u64) -> Result<()> {
        let target = CodeObject::parse(bytes)?.target().unwrap_or_default();
        self.objects.push(Embedded { target, offset: Some(offset), bytes: bytes.into() });
        Ok(())
    }
}

fn gpu_entries(entries: Vec<bundle::Entry>) -> impl Iterator<Item = (String, bundle::Entry)> {
    entries.into_iter().filter(|entry| CodeObject::is_one(entry.bytes)).map(|entry| {
        let target = entry.id.find("gfx").map_or("", |start| &entry.id[start..]);
        (target.to_owned(), entry)
    })
}
