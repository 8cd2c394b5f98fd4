//! The runtime's list of loaded code objects, which has the form of the dynamic linker's.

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
