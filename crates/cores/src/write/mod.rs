//! Writes a core file, whole or not at all. Pages of zeros take no room on disk.

mod gpu;
mod host;

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use kfd::PAGE;
use machine::Address;
use target::{Error, Result};

pub use self::gpu::GpuState;
pub use self::host::HostState;
use crate::elf::{self, READABLE, Segment, WRITABLE};

const CHUNK: u64 = 1 << 20;

/// A part of the program's memory that goes into the core.
struct Piece {
    range: Range<u64>,
    flags: u32,
    /// The parts that may hold more than zeros.
    touched: Vec<Range<u64>>,
    is_on_gpu: bool,
}

/// Every thread and wave must be stopped. Without a host, the result is what ROCm's runtime writes.
pub fn write(path: &Path, mut host: Option<HostState>, mut gpu: Option<GpuState>) -> Result<()> {
    let failed = |error| {
        Error::Refused(format!("Cannot write {}: {}.", path.display(), machine::reason(error)))
    };
    if path.metadata().is_ok_and(|known| !known.is_file()) {
        return Err(failed(std::io::Error::other("it is not a regular file")));
    }
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let partial = tempfile::Builder::new().prefix(".core").tempfile_in(folder).map_err(failed)?;

    let (mut notes, of_host) =
        host.as_mut().map(HostState::describe).transpose()?.unwrap_or_default();
    let mut pieces: Vec<_> = gpu.iter().flat_map(GpuState::pieces).collect();
    // Registered memory is in both lists.
    pieces.retain(|piece| !of_host.iter().any(|other| overlap(&piece.range, &other.range)));
    pieces.extend(of_host);
    let driver = gpu.as_mut().map(|gpu| gpu.plan(&pieces)).transpose()?;
    notes.extend(driver.iter().flat_map(|it| &it.notes));

    // The waves go first, where a core that is cut off still has them.
    let ranges = driver.iter().map(|driver| (&driver.range, READABLE | WRITABLE));
    let ranges = ranges.chain(pieces.iter().map(|piece| (&piece.range, piece.flags)));
    let mut segments: Vec<_> = ranges
        .map(|(it, flags)| Segment::of_memory(it.start, it.end - it.start, flags, 0))
        .collect();
    let mut length = elf::encode_start(host.is_some(), &notes, &segments).len() as u64;
    for segment in &mut segments {
        segment.offset = length.next_multiple_of(PAGE);
        length = segment.offset + segment.bytes;
    }
    let file = partial.as_file();
    file.set_len(length).map_err(failed)?;
    let put = |segment: &Segment, address: u64, bytes: &[u8]| {
        write_sparsely(file, segment.offset + (address - segment.address), bytes).map_err(failed)
    };
    if let Some((gpu, driver)) = gpu.as_mut().zip(driver.as_ref()) {
        gpu.save(driver, &mut |address, bytes| put(&segments[0], address, bytes))?;
    }
    let mut buffer = vec![0; CHUNK as usize];
    for (piece, segment) in pieces.iter().zip(&mut segments[usize::from(driver.is_some())..]) {
        for (address, size) in piece.touched.iter().flat_map(chunks) {
            let bytes = &mut buffer[..size];
            let read = match (&mut gpu, &mut host) {
                (Some(gpu), _) if piece.is_on_gpu => {
                    gpu.source.memory(None, Address::global(address), bytes)
                }
                (_, Some(state)) => state.host.read_memory(address, bytes),
                _ => Err(Error::Memory(Address::global(address))),
            };
            if let Err(error) = read {
                // What cannot be read must not come back as zeros.
                let end =
                    if let Error::Memory(at) = error { at.offset } else { return Err(error) };
                let good = end.saturating_sub(address).min(size as u64);
                put(segment, address, &bytes[..good as usize])?;
                segment.stored = address + good - segment.address;
                segment.bytes = segment.stored;
                break;
            }
            put(segment, address, bytes)?;
        }
    }
    segments.sort_by_key(|segment| segment.address);
    file.write_all_at(&elf::encode_start(host.is_some(), &notes, &segments), 0).map_err(failed)?;
    partial.persist(path).map(drop).map_err(|error| failed(error.error))
}

fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

fn chunks(range: &Range<u64>) -> impl Iterator<Item = (u64, usize)> {
    range.clone().step_by(CHUNK as usize).map(|at| (at, CHUNK.min(range.end - at) as usize))
}

fn write_sparsely(file: &File, offset: u64, bytes: &[u8]) -> std::io::Result<()> {
    const ZEROS: &[u8] = &[0; PAGE as usize];
    let blank: Vec<_> = bytes.chunks(ZEROS.len()).map(|page| ZEROS.starts_with(page)).collect();
    let mut start = 0;
    for run in blank.chunk_by(bool::eq) {
        let end = bytes.len().min(start + run.len() * ZEROS.len());
        if !run[0] {
            file.write_all_at(&bytes[start..end], offset + start as u64)?;
        }
        start = end;
    }
    Ok(())
}
