//! The runtime's list of loaded code objects, which has the form of the dynamic linker's.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::Memory;

/// The list is the program's to corrupt, so every walk ends here at the latest.
const MOST_ENTRIES: usize = 65_536;

/// `struct r_debug`, from <link.h>.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Head {
    version: u64,
    first: u64,
    hook: u64,
    state: u64,
    loader: u64,
}

/// `struct link_map`.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Link {
    load_bias: u64,
    name: u64,
    dynamic: u64,
    next: u64,
    previous: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeEntry {
    pub uri: String,
    pub load_bias: u64,
}

#[derive(Clone, Debug)]
pub struct CodeList {
    /// Of the runtime's trap handler.
    pub version: u32,
    /// The host function that the runtime calls after each change.
    pub hook: u64,
    pub entries: Vec<CodeEntry>,
}

impl CodeList {
    /// The version whose conventions [`crate::Control`] follows.
    pub const VERSION: u32 = 10;

    pub fn read(memory: &dyn Memory, address: u64) -> Option<Self> {
        let head: Head = memory.get(address).ok()?;
        let (mut entries, mut seen) = (Vec::new(), std::collections::HashSet::new());
        let mut next = head.first;
        while next != 0 && seen.len() < MOST_ENTRIES && seen.insert(next) {
            let link: Link = memory.get(next).ok()?;
            let uri = String::from_utf8_lossy(&memory.text(link.name)).into();
            entries.push(CodeEntry { uri, load_bias: link.load_bias });
            next = link.next;
        }
        Some(Self { version: head.version as u32, hook: head.hook, entries })
    }

    /// Its bytes, to be put at `address`.
    pub fn encode(&self, address: u64) -> Vec<u8> {
        let (count, version) = (self.entries.len(), self.version.into());
        let link_at = |index| address + (size_of::<Head>() + index * size_of::<Link>()) as u64;
        let link = |index: usize| if index < count { link_at(index) } else { 0 };
        let head = Head { version, first: link(0), hook: self.hook, state: 0, loader: 0 };
        let (mut bytes, mut names) = (head.as_bytes().to_vec(), Vec::new());
        for (index, CodeEntry { uri, load_bias }) in self.entries.iter().enumerate() {
            let name = link_at(count) + names.len() as u64;
            let (next, previous) = (link(index + 1), link(index.wrapping_sub(1)));
            bytes.extend(
                Link { load_bias: *load_bias, name, dynamic: 0, next, previous }.as_bytes(),
            );
            names.extend(uri.bytes().chain([0]));
        }
        [bytes, names].concat()
    }
}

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
