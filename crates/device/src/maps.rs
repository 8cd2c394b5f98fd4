//! The files that a process has mapped.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub struct MappedFile {
    pub addresses: Range<u64>,
    pub offset: u64,
    /// Whether it is writable, and writes are seen by other processes.
    pub is_shared: bool,
    pub path: PathBuf,
}

impl MappedFile {
    /// Whether it is still there to be opened.
    pub fn exists(&self) -> bool {
        self.path.is_file()
    }
}

pub fn mapped_files(pid: u32) -> Vec<MappedFile> {
    let maps = std::fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    maps.split(|&byte| byte == b'\n').filter_map(parse).collect()
}

fn parse(line: &[u8]) -> Option<MappedFile> {
    let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
    let mut fields = str::from_utf8(fields).ok()?.split(' ');
    let hex = |text| u64::from_str_radix(text, 16).ok();
    let (start, end) = fields.next()?.split_once('-')?;
    let is_shared = matches!(fields.next()?.as_bytes(), [_, b'w', _, b's']);
    let (addresses, offset) = (hex(start)?..hex(end)?, hex(fields.next()?)?);
    Some(MappedFile { addresses, offset, is_shared, path: OsStr::from_bytes(path).into() })
}
