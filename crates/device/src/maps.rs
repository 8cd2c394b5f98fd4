//! The files that a process has mapped.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub struct MappedFile {
    pub addresses: Range<u64>,
    pub offset: u64,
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
    let (addresses, offset) = (hex(start)?..hex(end)?, hex(fields.nth(1)?)?);
    Some(MappedFile { addresses, offset, path: OsStr::from_bytes(path).into() })
}
