//! Opens the core files of one process, as a host and a GPU that never run.

mod code;
mod files;
mod gpu;
mod host;
mod memory;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use machine::Signal;
use machine::gpu::Wave;
use target::{Error, Gpu, Host, Result};

use self::files::Finder;
pub use self::files::Search;
use self::gpu::SavedGpu;
use self::host::SavedHost;
use self::memory::Image;
use crate::elf::{GPU_STATE, Part};
use crate::faults::{self, FAULTS};
use crate::threads::STATUS;

pub struct Core {
    /// The files that it was read from.
    pub paths: Vec<PathBuf>,
    pub host: Option<Box<dyn Host>>,
    /// Its events give its code objects, and then the waves that stand at a fault.
    pub gpu: Option<Box<dyn Gpu>>,
    /// The start of the program's command line.
    pub command: Option<String>,
    /// What killed or stopped the host's first thread.
    pub signal: Option<Signal>,
    /// What is missing or does not fit.
    pub warnings: Vec<String>,
    /// The `AMDGPU` note. With the memory, it is all that another reader of waves needs.
    pub note: Option<Vec<u8>>,
    pub memory: Rc<dyn kfd::Memory>,
}

impl Core {
    /// One core, or a host core and a GPU core in either order. The other half of a lone one is
    /// taken too, if it lies beside it under its usual name.
    pub fn open(paths: &[PathBuf], search: &Search) -> Result<Self> {
        let named = |path: &Path, why: &str| Error::Refused(format!("{}: {why}.", path.display()));
        let mut paths = paths.to_vec();
        let open = |path: &PathBuf| Part::open(path).map_err(|why| named(path, &why));
        let mut parts = paths.iter().map(open).collect::<Result<Vec<_>>>()?;
        if let ([path], [part]) = (&paths[..], &parts[..])
            && let Some((path, part)) = other_half(path, part)
        {
            paths.push(path);
            parts.push(part);
        }
        let mut warnings = Vec::new();
        for (part, path) in parts.iter().zip(&paths) {
            if part.note(STATUS).or(part.note(GPU_STATE)).is_none() {
                let cause = if part.length < part.full_length { "is cut off, and " } else { "" };
                return Err(named(path, &format!("it {cause}has no threads and no GPU state")));
            } else if part.length < part.full_length {
                warnings.push(format!(
                    "{} is cut off after {} of {} bytes. What it lacks is unavailable.",
                    path.display(),
                    part.length,
                    part.full_length
                ));
            }
        }
        let only = |kind| match &Vec::from_iter(parts.iter().filter(|it| it.note(kind).is_some()))[..]
        {
            [_, _, ..] => {
                Err(Error::Refused("Give one host core and one GPU core, at most.".into()))
            }
            found => Ok(found.first().copied()),
        };
        let process = only(STATUS)?.map(host::Notes::read);
        let note = only(GPU_STATE)?.and_then(|part| part.note(GPU_STATE)).map(<[u8]>::to_vec);

        let details =
            parts.iter().filter_map(|part| part.note(FAULTS)).flat_map(faults::decode).collect();

        let mut finder = Finder::new(search, process.as_ref());
        let mut image = Image::new(parts);
        image.mapped = process.iter().flat_map(|it| &it.files).cloned().collect();
        finder.find_all(&mut image, &mut warnings);
        let (memory, finder) = (Rc::new(image), Rc::new(finder));
        let gpu =
            note.as_ref().map(|note| SavedGpu::new(note, details, &memory, &finder, &mut warnings));
        let gpu = gpu.transpose().map_err(|why| named(&paths[0], &why))?;
        let command = process.as_ref().map(|it| it.command.clone()).filter(|it| !it.is_empty());
        let signal = process.as_ref().and_then(host::Notes::signal);
        let host = process.map(|notes| SavedHost::new(notes, &memory, finder)).transpose();
        let host = match host {
            Err(why) if gpu.is_some() => {
                warnings.push(format!("The host's threads are not shown. {why}"));
                None
            }
            host => host?,
        };
        let host = host.map(|host| -> Box<dyn Host> { Box::new(host) });
        let gpu = gpu.map(|gpu| -> Box<dyn Gpu> { Box::new(gpu) });
        Ok(Self { paths, host, gpu, command, signal, warnings, note, memory })
    }
}

/// The runtime names its core `gpucore.PID`, or as the kernel does with `.gpu` added.
fn other_half(path: &Path, part: &Part) -> Option<(PathBuf, Part)> {
    let name = path.file_name()?.to_str()?;
    let pid_of = |part: &Part| host::Notes::read(part).pid.to_string();
    let (names, pid) =
        match (part.note(STATUS), part.note(GPU_STATE), name.strip_prefix("gpucore.")) {
            (Some(_), None, _) => {
                (vec![format!("{name}.gpu"), format!("gpucore.{}", pid_of(part))], None)
            }
            (None, Some(_), Some(pid)) => (vec![format!("core.{pid}"), "core".into()], Some(pid)),
            (None, Some(_), None) => (vec![name.strip_suffix(".gpu")?.into()], None),
            _ => return None,
        };
    names.iter().map(|name| path.with_file_name(name)).find_map(|path| {
        let other = Part::open(&path).ok()?;
        let has_the_rest = [STATUS, GPU_STATE]
            .iter()
            .all(|&it| other.note(it).is_some() != part.note(it).is_some());
        (has_the_rest && pid.is_none_or(|pid| pid == pid_of(&other))).then_some((path, other))
    })
}

/// The order in which waves start.
pub(crate) fn place_in_grid(wave: &Wave) -> impl Ord + use<> {
    let [x, y, z] = wave.group;
    (wave.dispatch, z, y, x, wave.index_in_group)
}

fn unchangeable<T>() -> Result<T> {
    Err(Error::Refused("A core file cannot be changed or run.".into()))
}
