//! What the dynamic linker has loaded, read from its lists in the process.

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

pub struct Linker {
    process: Tid,
    pub executable: Library,
    interpreter: Option<Library>,
    dynamic_section: Option<u64>,
    /// The function that the linker calls around each change.
    pub hook: Option<u64>,
}

impl Linker {
    pub fn find(process: Tid) -> Result<Self> {
        let folder = PathBuf::from(format!("/proc/{}", process.0));
        let vector = fs::read(folder.join("auxv")).during("reading the auxiliary vector")?;
        let (words, _) = vector.as_chunks::<8>();
        let auxiliary = |key: u64| {
            let pair = words.chunks_exact(2).find(|pair| pair[0] == key.to_le_bytes());
            pair.map_or(0, |pair| u64::from_le_bytes(pair[1]))
        };
        let path = fs::read_link(folder.join("exe")).during("finding the executable")?;
        let (load_bias, interpreter, dynamic_section) = with_elf(&folder.join("exe"), |elf| {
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
        let interpreter =
            interpreter.map(|path| Library { path, load_bias: auxiliary(libc::AT_BASE) });
        let hook = interpreter.as_ref().and_then(|linker| exported(linker, "_dl_debug_state"));
        Ok(Self {
            process,
            executable: Library { path, load_bias },
            interpreter,
            dynamic_section,
            hook,
        })
    }

    /// False while the linker is in the middle of a change.
    pub fn is_consistent(&self, memory: &Memory) -> bool {
        let state = self.rendezvous(memory).and_then(|at| field(memory, at, R_STATE));
        state.is_some_and(|state| state as u32 == 0)
    }

    pub fn libraries(&self, memory: &Memory) -> Vec<Library> {
        // A relative name is relative to the program's folder, not ours; the vDSO has no file.
        let folder = fs::read_link(format!("/proc/{}/cwd", self.process.0)).unwrap_or_default();
        let library = |entry| {
            let name = memory.read_path(field(memory, entry, L_NAME)?);
            let path = folder.join(OsString::from_vec(name));
            path.is_file().then_some(Library { path, load_bias: field(memory, entry, 0)? })
        };
        let listed: Vec<Library> = self.entries(memory).skip(1).filter_map(library).collect();
        if listed.is_empty() { self.interpreter.iter().cloned().collect() } else { listed }
    }

    /// The start of a library's thread-local block, in the thread that has this thread pointer.
    pub fn thread_block(
        &self,
        memory: &Memory,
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
    fn rendezvous(&self, memory: &Memory) -> Option<u64> {
        const DT_DEBUG: u64 = 21;
        let section = self.dynamic_section?;
        let tags =
            (0..MOST_ENTRIES as u64).map_while(|n| Some((field(memory, section, 16 * n)?, n)));
        let (_, index) = tags.take_while(|&(tag, _)| tag != 0).find(|&(tag, _)| tag == DT_DEBUG)?;
        field(memory, section, 16 * index + 8).filter(|&address| address != 0)
    }

    fn entries(&self, memory: &Memory) -> impl Iterator<Item = u64> {
        let first = self.rendezvous(memory).and_then(|at| field(memory, at, R_MAP));
        std::iter::successors(first, |&entry| field(memory, entry, L_NEXT))
            .take_while(|&entry| entry != 0)
            .take(MOST_ENTRIES)
    }
}

fn field(memory: &Memory, base: u64, offset: u64) -> Option<u64> {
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
    // SAFETY: the process is executing this file, so nobody can be rewriting it and still work.
    let bytes = unsafe { memmap2::Mmap::map(&File::open(path).ok()?) }.ok()?;
    read(&ElfFile64::parse(&*bytes).ok()?)
}
