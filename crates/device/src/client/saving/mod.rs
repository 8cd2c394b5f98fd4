//! Saves a running dispatch, from its start, as a capture.

mod foreign;

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use machine::gpu::{Dispatch, DispatchId};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::Serialize;

pub use self::foreign::Foreign;
use super::Client;
use crate::launch::capture::{self, Setting};
use crate::memory::Range;

const CODE_FILE: &str = "code.hsaco";
const SCHEDULE_FILE: &str = "schedule.bin";

#[derive(Serialize)]
struct Written {
    version: i64,
    code: &'static str,
    kernel: String,
    grid: [u32; 3],
    block: [u32; 3],
    lds: u32,
    stack: u32,
    capture: Setting,
}

impl Client {
    /// Makes `folder`, which must not exist, and returns the launch file in it. It needs the
    /// simulator's history of the dispatch, and leaves every wave stopped.
    pub fn save_dispatch(&mut self, id: DispatchId, folder: &Path) -> crate::Result<PathBuf> {
        in_new_folder(folder, |partial| self.write_capture(id, partial))
    }

    fn write_capture(&mut self, id: DispatchId, folder: &Path) -> Result<(), Box<dyn Error>> {
        let simulator = &mut self.memory.simulator;
        let dispatch = simulator.dispatch(id).ok_or("it has ended")?;
        let (span, start) = simulator
            .history()
            .zip(simulator.dispatch_start(id))
            .ok_or("history does not reach its start")?;
        fs::write(folder.join(SCHEDULE_FILE), capture::encode_schedule(&simulator.schedule(id)?))?;
        simulator.travel(start)?;
        let memory = self.write_memory(folder);
        self.memory.simulator.travel(span.now)?;
        let object = self.code_objects().filter(|it| it.load_bias <= dispatch.descriptor).last();
        let object = object.ok_or("its code has been unloaded")?;
        let capture = Setting {
            arch: self.target.chip.name.into(),
            cus: self.compute_units,
            arena: self.memory.arena.base(),
            code_address: object.load_bias,
            kernarg: dispatch.kernarg,
            work_items: dispatch.grid,
            schedule: SCHEDULE_FILE.into(),
            memory: memory?,
        };
        write_launch_file(&dispatch, &object.image, capture, folder)
    }

    fn write_memory(&mut self, folder: &Path) -> io::Result<Vec<Range>> {
        let mut ranges = self.memory.inventory();
        for range in ranges.iter_mut().filter(|range| range.has_contents()) {
            let name = format!("memory-{:x}.bin", range.address);
            let mut file = BufWriter::new(File::create(folder.join(&name))?);
            self.memory.dump(range, &mut file)?;
            if file.into_inner()?.metadata()?.len() == 0 {
                fs::remove_file(folder.join(&name))?;
            } else {
                range.file = Some(name);
            }
        }
        Ok(ranges)
    }
}

/// Has `write` fill a folder, which gets its name only once it is whole. Returns its launch file.
fn in_new_folder(
    folder: &Path,
    write: impl FnOnce(&Path) -> Result<(), Box<dyn Error>>,
) -> crate::Result<PathBuf> {
    let mut partial = folder.components().collect::<PathBuf>().into_os_string();
    partial.push(format!(".partial-{}", std::process::id()));
    let save = || {
        if folder.symlink_metadata().is_ok() {
            return Err("it exists already".into());
        }
        fs::create_dir(&partial)?;
        let written = write(partial.as_ref());
        written.and_then(|()| Ok(rename_to_new(partial.as_ref(), folder)?)).inspect_err(|_| {
            _ = fs::remove_dir_all(&partial);
        })
    };
    save().map_err(|why| crate::Error::file(folder, format!("cannot save the dispatch: {why}")))?;
    Ok(folder.join(crate::LaunchFile::IN_CAPTURE))
}

/// With the code object that it names.
fn write_launch_file(
    dispatch: &Dispatch,
    elf: &[u8],
    capture: Setting,
    folder: &Path,
) -> Result<(), Box<dyn Error>> {
    let mut kernels = codeobj::CodeObject::parse(elf)?.kernels()?.into_iter();
    let kernel =
        kernels.find(|it| it.descriptor_address == dispatch.descriptor - capture.code_address);
    let kernel = kernel.ok_or("its code has been unloaded")?;
    fs::write(folder.join(CODE_FILE), elf)?;
    let written = Written {
        version: crate::launch::VERSION,
        code: CODE_FILE,
        grid: [0, 1, 2].map(|axis| dispatch.grid[axis].div_ceil(dispatch.group[axis].max(1))),
        block: dispatch.group,
        lds: dispatch.lds_bytes.saturating_sub(kernel.descriptor.lds_bytes()),
        stack: dispatch.private_bytes.saturating_sub(kernel.descriptor.private_bytes()),
        kernel: kernel.name,
        capture,
    };
    let heading = "# One dispatch of a program, from its start. Open it with wavedbg.\n";
    Ok(fs::write(
        folder.join(crate::LaunchFile::IN_CAPTURE),
        heading.to_owned() + &toml::to_string(&written)?,
    )?)
}

fn rename_to_new(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS lacks the flag. A plain rename can still replace only an empty folder.
        Err(rustix::io::Errno::INVAL) => fs::rename(from, to),
        other => Ok(other?),
    }
}
