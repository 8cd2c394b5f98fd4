//! The URIs by which the runtime names code objects, and reading what they name.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::Memory;

/// Where a code object's ELF file is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uri {
    /// `None` for the process's memory.
    pub path: Option<PathBuf>,
    pub offset: u64,
    /// `None` for the rest of the file.
    pub bytes: Option<u64>,
}

impl Uri {
    pub fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let (place, range) = rest.split_once(['#', '?']).unwrap_or((rest, ""));
        let number = |name: &str| {
            let digits = range.split('&').find_map(|part| part.strip_prefix(name))?;
            digits
                .strip_prefix("0x")
                .map_or(digits.parse(), |hex| u64::from_str_radix(hex, 16))
                .ok()
        };
        let path = match scheme {
            "file" => Some(unescape(place)),
            "memory" => None,
            _ => return None,
        };
        Some(Self { path, offset: number("offset=").unwrap_or(0), bytes: number("size=") })
    }

    pub fn read(&self, memory: &dyn Memory) -> io::Result<Vec<u8>> {
        let file = self.path.as_deref().map(open_regular).transpose()?;
        let room = file.as_ref().map_or(Ok(u64::MAX), |file| file.metadata().map(|it| it.len()))?;
        let room = room.saturating_sub(self.offset);
        let size = self.bytes.unwrap_or(room);
        if size > room.min(codeobj::SIZE_LIMIT) {
            return Err(io::Error::other("no code object of that size can be there"));
        }
        let mut image = vec![0; size as usize];
        match file {
            Some(file) => file.read_exact_at(&mut image, self.offset)?,
            None => memory.read(self.offset, &mut image).map_err(io::Error::other)?,
        }
        Ok(image)
    }
}

fn unescape(text: &str) -> PathBuf {
    let mut parts = text.split('%');
    let mut bytes: Vec<u8> = parts.next().unwrap_or_default().into();
    for part in parts {
        match part.split_at_checked(2).map(|(code, rest)| (u8::from_str_radix(code, 16), rest)) {
            Some((Ok(byte), rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            _ => bytes.extend("%".bytes().chain(part.bytes())),
        }
    }
    OsString::from_vec(bytes).into()
}

/// For a name that someone else chose: opening a pipe or a device can hang, or do harm.
pub fn open_regular(path: &Path) -> io::Result<File> {
    match path.metadata()?.is_file() {
        true => File::open(path),
        false => Err(io::Error::other("not a regular file")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_names_part_of_a_file_or_of_memory() {
        let uri =
            |path: Option<&str>, offset, bytes| Uri { path: path.map(Into::into), offset, bytes };
        assert_eq!(
            Uri::parse("file:///a%20b/100%/c#offset=0x2000&size=13"),
            Some(uri(Some("/a b/100%/c"), 8192, Some(13)))
        );
        assert_eq!(Uri::parse("file:///a.co"), Some(uri(Some("/a.co"), 0, None)));
        assert_eq!(Uri::parse("memory://7?offset=16&size=0x10"), Some(uri(None, 16, Some(16))));
        assert_eq!(Uri::parse("https://example.com/a.co"), None);
    }
}
