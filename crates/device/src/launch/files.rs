//! Reads a launch file, and the files that it names.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::memory::grouped;

const DATA_LIMIT: u64 = 16 << 30;

/// Where the files that a launch file names are.
pub enum Files<'a> {
    Folder(&'a Path),
    Memory(&'a [(&'a str, &'a [u8])]),
}

impl Files<'_> {
    pub fn path(&self, name: &str) -> PathBuf {
        match self {
            Self::Folder(folder) => folder.join(name),
            Self::Memory(_) => Path::new(".").join(name),
        }
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>, String> {
        let Self::Memory(files) = self else { return read(&self.path(name), DATA_LIMIT) };
        let found = files.iter().find(|(known, _)| *known == name);
        found.map(|(_, bytes)| bytes.to_vec()).ok_or_else(|| "there is no such file".into())
    }
}

/// Reads only a regular file: a pipe or a device might never end.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_file() {
        return Err("it is not a regular file".into());
    }
    if metadata.len() > limit {
        return Err(format!("it is larger than the limit of {} bytes", grouped(limit)));
    }
    read_sized(path, metadata.len()).map_err(|error| error.to_string())
}

/// The files in `/proc` count as regular and empty, and some hold hundreds of gigabytes.
fn read_sized(path: &Path, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    File::open(path)?.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_no_further_than_its_size() {
        assert_eq!(read(Path::new("/proc/self/status"), 16), Ok(Vec::new()));
    }
}
