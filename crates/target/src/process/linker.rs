//! What the dynamic linker has loaded, read from its lists in the process.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectSymbol};

use super::memory::Memory;
use crate::{During, Error, Library, Result, Tid};

/// The lists are the program's to corrupt, so every walk ends here at the latest.
const MOST_ENTRIES: usize = 65_536;

// Field offsets in `struct r_debug` and `struct link_map`, from <link.h>.
const R_MAP: u64 = 8;
const R_STATE: u64 = 24;
const L_NAME: u64 = 8;
const L_NEXT: u64 = 24;

/// A process's memory, live or in a core file.
pub trait Words {
    fn read_word(&self, address: u64) -> Result<u64>;
    /// The bytes before the first NUL, as far as a path may go.
    fn read_path(&self, address: u64) -> Vec<u8>;
}

impl Words for Memory {
    fn read_word(&self, address: u64) -> Result<u64> {
        self.read_word(address)
    }

    fn read_path(&self, address: u64) -> Vec<u8> {
        self.read_path(address)
    }
}

/// Finds a library's file, from the process's name for it and its load bias.
type Find = Box<dyn Fn(&Path, u64) -> Option<PathBuf>>;

pub struct Linker {
    find: Find,
    pub executable: Library,
    interpreter: Option<Library>,
    dynamic_section: Option<u64>,
    /// The function that the linker calls around each change.
    pub hook: Option<u64>,
}

impl Linker {
    pub(super) fn find(process: Tid) -> Result<Self> {
        let folder = PathBuf::from(format!("/proc/{}", process.0));
        let vector = fs::read(folder.join("auxv")).during("reading the auxiliary vector")?;
        let file = folder.join("exe");
        let path = fs::read_link(&file).during("finding the executable")?;
        // A relative name is relative to the program's folder, not ours; the vDSO has no file.
        let find = move |name: &Path, _| {
            let folder = fs::read_link(folder.join("cwd")).unwrap_or_default();
            Some(folder.join(name)).filter(|path| path.is_file())
        };
        Self::new(&vector, &file, path, Box::new(find))
    }

    /// One value of an auxiliary vector, or 0.
    pub fn auxiliary(vector: &[u8], key: u64) -> u64 {
        let pair = vector.as_chunks().0.chunks_exact(2).find(|pair| pair[0] == key.to_le_bytes());
        pair.map_or(0, |pair| u64::from_le_bytes(pair[1]))
    }

    /// `file` has the contents of the executable at `path`.
    pub fn new(vector: &[u8], file: &Path, path: PathBuf, find: Find) -> Result<Self> {
        let auxiliary = |key| Self::auxiliary(vector, key);
        let (load_bias, interpreter, dynamic_section) = with_elf(file, |elf| {
            let bias = auxiliary(libc::AT_ENTRY).wrapping_sub(elf.entry());
            let headers = elf.elf_program_headers();
            let interpreter = headers
                .iter()
                .find_map(|header| header.interpreter(LittleEndian, elf.data()).ok()?);
            let dynamic = headers
                .iter()
                .find(|header| header.p_type(LittleEndian) == object::elf::PT_DYNAMIC);
            let dynamic = dynamic.map(|header| header.p_vaddr(LittleEndian).wrapping_add(bias));
            Some((bias, interpreter.map(|name| PathBuf::from(OsStr::from_bytes(name))), dynamic))
        })
        .ok_or_else(|| Error::Refused(format!("{} is not an x86-64 program", path.display())))?;
        let base = auxiliary(libc::AT_BASE);
        let interpreter = interpreter.and_then(|name| find(&name, base));
        let interpreter = interpreter.map(|path| Library { path, load_bias: base });
        let hook = interpreter.as_ref().and_then(|linker| exported(linker, "_dl_debug_state"));
        Ok(Self {
            find,
            executable: Library { path, load_bias },
            interpreter,
            dynamic_section,
            hook,
        })
    }

    /// False while the linker is in the middle of a change.
    pub fn is_consistent(&self, memory: &dyn Words) -> bool {
        let state = self.rendezvous(memory).and_then(|at| field(memory, at, R_STATE));
        state.is_some_and(|state| state as u32 == 0)
    }

    pub fn libraries(&self, memory: &dyn Words) -> Vec<Library> {
        let library = |entry| {
            let name = OsString::from_vec(memory.read_path(field(memory, entry, L_NAME)?));
            let load_bias = field(memory, entry, 0)?;
            Some(Library { path: (self.find)(name.as_ref(), load_bias)?, load_bias })
        };
        let listed: Vec<Library> = self.entries(memory).skip(1).filter_map(library).collect();
        if listed.is_empty() { self.interpreter.iter().cloned().collect() } else { listed }
    }

    /// The address of a thread-local variable, in the thread that has this thread pointer.
    pub fn thread_local(
        &self,
        memory: &dyn Words,
        thread_pointer: u64,
        library: &Library,
        offset: u64,
    ) -> Result<u64> {
        let block = self.thread_block(memory, thread_pointer, library).ok_or_else(|| {
            let name = library.path.display();
            Error::Refused(format!("This thread has no thread-local storage for {name} yet"))
        })?;
        Ok(block.wrapping_add(offset))
    }

    fn thread_block(
        &self,
        memory: &dyn Words,
        thread_pointer: u64,
        library: &Library,
    ) -> Option<u64> {
        let module = if library.load_bias == self.executable.load_bias {
            1
        } else {
            // glibc publishes where its private field is: size in bits, count, offset.
            let layout = self
                .libraries(memory)
                .iter()
                .find_map(|loaded| exported(loaded, "_thread_db_link_map_l_tls_modid"))?;
            let offset = field(memory, layout, 4)? >> 32;
            let entry = self
                .entries(memory)
                .find(|&entry| field(memory, entry, 0) == Some(library.load_bias))?;
            field(memory, entry, offset)?
        };
        let vector = field(memory, thread_pointer, 8)?;
        let slots = memory.read_word(vector.wrapping_sub(16)).ok()?;
        let block = field(memory, vector, module.wrapping_mul(16))?;
        ((1..=slots).contains(&module) && block != 0 && block != u64::MAX).then_some(block)
    }

    /// The address of `r_debug`, once the linker has stored it in the dynamic section.
    fn rendezvous(&self, memory: &dyn Words) -> Option<u64> {
        const DT_DEBUG: u64 = 21;
        let section = self.dynamic_section?;
        let tags =
            (0..MOST_ENTRIES as u64).map_while(|n| Some((field(memory, section, 16 * n)?, n)));
        let (_, index) = tags.take_while(|&(tag, _)| tag != 0).find(|&(tag, _)| tag == DT_DEBUG)?;
        field(memory, section, 16 * index + 8).filter(|&address| address != 0)
    }

    fn entries(&self, memory: &dyn Words) -> impl Iterator<Item = u64> {
        let first = self.rendezvous(memory).and_then(|at| field(memory, at, R_MAP));
        let mut seen = HashSet::new();
        std::iter::successors(first, |&entry| field(memory, entry, L_NEXT))
            .take_while(move |&entry| entry != 0 && seen.insert(entry))
            .take(MOST_ENTRIES)
    }
}

fn field(memory: &dyn Words, base: u64, offset: u64) -> Option<u64> {
    memory.read_word(base.wrapping_add(offset)).ok()
}

fn exported(library: &Library, name: &str) -> Option<u64> {
    with_elf(&library.path, |elf| {
        let symbol = elf
            .dynamic_symbols()
            .find(|symbol| symbol.is_definition() && symbol.name() == Ok(name))?;
        Some(symbol.address().wrapping_add(library.load_bias))
    })
}

fn with_elf<T>(path: &Path, read: impl FnOnce(&ElfFile64<LittleEndian>) -> Option<T>) -> Option<T> {
    // SAFETY: this trusts that nobody rewrites the file in place in the moment that it is read.
    let bytes = unsafe { memmap2::Mmap::map(&File::open(path).ok()?) }.ok()?;
    read(&ElfFile64::parse(&*bytes).ok()?)
}
