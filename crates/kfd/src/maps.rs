//! The mappings of a live process, among which the driver puts the GPU's memory.

use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use target::{Error, Result};

#[derive(Clone, Debug)]
pub struct Mapping {
    pub range: Range<u64>,
    /// Such as `r-xp`.
    pub permissions: String,
    pub offset: u64,
    /// A file, a name such as `[stack]`, or nothing.
    pub name: PathBuf,
    /// Whether it has pages of the process's own, which no file holds.
    pub is_written: bool,
    /// Whether the kernel would leave it out of a core file.
    pub is_undumpable: bool,
}

impl Mapping {
    pub fn is_gpu_memory(&self) -> bool {
        self.name.to_string_lossy().starts_with("/dev/dri/renderD")
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut next = || std::str::from_utf8(fields.next()?).ok();
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let ((start, end), permissions, offset) = (next()?.split_once('-')?, next()?, next()?);
        Some(Self {
            range: hex(start)?..hex(end)?,
            permissions: permissions.into(),
            offset: hex(offset)?,
            name: OsString::from_vec(fields.nth(2).unwrap_or_default().trim_ascii().into()).into(),
            is_written: false,
            is_undumpable: false,
        })
    }
}

pub fn mappings(pid: i32) -> Result<Vec<Mapping>> {
    let path = format!("/proc/{pid}/smaps");
    let text = std::fs::read(&path).map_err(|error| Error::Refused(format!("{path}: {error}")))?;
    let mut all: Vec<Mapping> = Vec::new();
    for line in text.split(|&byte| byte == b'\n') {
        all.extend(Mapping::parse(line));
        let line = String::from_utf8_lossy(line);
        let (Some(last), mut words) = (all.last_mut(), line.split_whitespace()) else { continue };
        match words.next() {
            Some("Anonymous:" | "Swap:") => last.is_written |= words.next() != Some("0"),
            Some("VmFlags:") => last.is_undumpable = words.any(|flag| flag == "dd" || flag == "io"),
            _ => {}
        }
    }
    Ok(all)
}
