//! Saves a dispatch of a physical GPU, which has not begun to run.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use machine::gpu::Dispatch;

use super::{SCHEDULE_FILE, in_new_folder, write_launch_file};
use crate::Config;
use crate::launch::capture::Setting;
use crate::memory::{self, Kind, PAGE};

/// Far below where Linux puts a process's mappings, so that all of those keep their addresses.
const ARENA: u64 = 0x1000_0000_0000;

pub struct Foreign<'a> {
    pub chip: &'a str,
    pub dispatch: &'a Dispatch,
    /// The code object of its kernel, and where that is loaded.
    pub elf: &'a [u8],
    pub image: Range<u64>,
    /// Whole pages, each with whether they are the GPU's own.
    pub memory: Vec<(Range<u64>, bool)>,
}

/// Fills the bytes from an address, and says whether it could.
type Read<'a> = &'a mut dyn FnMut(u64, &mut [u8]) -> bool;

impl Foreign<'_> {
    /// Makes `folder`, which must not exist, and returns the launch file in it.
    pub fn save(&self, folder: &Path, read: Read) -> crate::Result<PathBuf> {
        in_new_folder(folder, |folder| {
            let kind = |is_gpus| if is_gpus { Kind::Device } else { Kind::Host };
            let all = self.memory.iter().map(|(range, is_gpus)| (range, kind(*is_gpus)));
            let all = all.chain([(&self.image, Kind::Image)]);
            let memory =
                all.filter_map(|(range, kind)| write_range(range, kind, folder, read).transpose());
            let capture = Setting {
                arch: self.chip.into(),
                cus: Config::default().compute_units,
                arena: ARENA,
                code_address: self.image.start,
                kernarg: self.dispatch.kernarg,
                work_items: self.dispatch.grid,
                schedule: SCHEDULE_FILE.into(),
                memory: memory.collect::<Result<_, _>>()?,
            };
            // The hardware does not tell in which order its waves run.
            fs::write(folder.join(SCHEDULE_FILE), [])?;
            write_launch_file(self.dispatch, self.elf, capture, folder)
        })
    }
}

/// `None` for addresses that are only reserved.
fn write_range(
    range: &Range<u64>,
    kind: Kind,
    folder: &Path,
    read: Read,
) -> Result<Option<memory::Range>, Box<dyn Error>> {
    let (address, mut page) = (range.start, [0; PAGE as usize]);
    if !read(address, &mut page) {
        return Ok(None);
    }
    let name = format!("memory-{address:x}.bin");
    let mut file = BufWriter::new(File::create(folder.join(&name))?);
    for at in range.clone().step_by(page.len()) {
        if !read(at, &mut page) {
            return Err(format!("the memory at {at:#x} cannot be read").into());
        }
        memory::write_page(&mut file, at - address, &page)?;
    }
    file.flush()?;
    let bytes = range.end - address;
    Ok(Some(memory::Range { address, bytes, kind, freed: false, host: None, file: Some(name) }))
}
