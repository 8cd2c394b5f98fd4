//! ELF files. Each is mapped once and kept until the debugger exits, so that all that is read from it
//! can borrow its bytes, and running the program again costs no second reading.

mod mini;
mod separate;
mod symbols;

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use codeobj::{CodeObject, Kernel};
use memchr::memmem;
use memmap2::{Mmap, UncheckedAdvice};
use object::read::elf::{ElfFile64, ElfSection64};
use object::{
    CompressionFormat, LittleEndian, Object, ObjectKind, ObjectSection, ObjectSegment, SectionKind,
};

use crate::dwarf::Dwarf;
use crate::{Error, Result};
pub use separate::set_debug_directories;
pub(crate) use symbols::{Entry, SymbolTable};

const EM_X86_64: u16 = 62;
const EM_AMDGPU: u16 = 224;

/// How much of a large section a search keeps in memory.
const WINDOW: usize = 2 << 20;

/// The most that a compressed section may grow to.
const LARGEST_DECOMPRESSED: u64 = 4 << 30;

/// Device, inode, size and time of last change.
type Identity = (u64, u64, u64, i64, i64);

thread_local! {
    static OPENED: RefCell<Vec<&'static File>> = const { RefCell::new(Vec::new()) };
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// What could not be read since the last call. Sections are read on demand, so any request may add
/// to this.
pub fn take_warnings() -> Vec<String> {
    WARNINGS.take()
}

/// Its addresses are the file's own, with no bias.
pub(crate) struct File {
    pub image: &'static [u8],
    elf: ElfFile64<'static, LittleEndian>,
    origin: Option<Origin>,
    segments: Vec<Segment>,
    sections: RefCell<Vec<(&'static str, &'static [u8])>>,
    separate: OnceCell<Option<&'static File>>,
    symbols: OnceCell<SymbolTable>,
    dwarf: OnceCell<Option<&'static Dwarf>>,
    kernels: OnceCell<Vec<Kernel>>,
}

struct Origin {
    path: PathBuf,
    identity: Identity,
    map: &'static Mmap,
}

struct Segment {
    range: Range<u64>,
    bytes: &'static [u8],
}

/// A section that is loaded into memory.
#[derive(Clone, Debug)]
pub struct Section {
    pub name: &'static str,
    pub range: Range<u64>,
    pub is_code: bool,
    /// Where its contents are in the file, if it has any.
    pub offset: Option<u64>,
}

fn decompress(
    section: &ElfSection64<'static, '_, LittleEndian>,
) -> std::result::Result<Cow<'static, [u8]>, String> {
    let data = section.compressed_data().map_err(|error| error.to_string())?;
    if data.format != CompressionFormat::None && data.uncompressed_size > LARGEST_DECOMPRESSED {
        return Err(format!("it would decompress to more than {} GiB", LARGEST_DECOMPRESSED >> 30));
    }
    data.decompress().map_err(|error| error.to_string())
}

impl File {
    pub fn open(path: &Path) -> Result<&'static Self> {
        let failed = |error: io::Error| {
            Error::File(format!("{}: {}.", path.display(), machine::reason(error)))
        };
        let stat = fs::metadata(path).map_err(failed)?;
        if !stat.is_file() {
            return Err(unrecognized(&path.to_string_lossy(), "not a regular file"));
        }
        let identity = (stat.dev(), stat.ino(), stat.size(), stat.ctime(), stat.ctime_nsec());
        if let Some(file) =
            Self::opened(|file| file.origin.as_ref().is_some_and(|o| o.identity == identity))
        {
            return Ok(file);
        }
        let handle = fs::File::open(path).map_err(failed)?;
        // SAFETY: this trusts that nobody rewrites the file in place. Linkers replace their output,
        // and the kernel refuses writes to a running executable; nothing protects any other file.
        let map = unsafe { Mmap::map(&handle) }.map_err(failed)?;
        Self::check_header(&path.to_string_lossy(), &map)?;
        let real = path.canonicalize().map_err(failed)?;
        let map: &Mmap = Box::leak(Box::new(map));
        Self::parse(&path.to_string_lossy(), map, Some(Origin { path: real, identity, map }))
    }

    pub fn from_bytes(name: &str, image: &[u8]) -> Result<&'static Self> {
        Self::check_header(name, image)?;
        match Self::opened(|file| file.origin.is_none() && file.image == image) {
            Some(file) => Ok(file),
            None => Self::parse(name, image.to_vec().leak(), None),
        }
    }

    fn opened(is_wanted: impl Fn(&Self) -> bool) -> Option<&'static Self> {
        OPENED.with_borrow(|files| files.iter().copied().find(|file| is_wanted(file)))
    }

    fn check_header(name: &str, image: &[u8]) -> Result<()> {
        if image.len() < 64 || !image.starts_with(b"\x7fELF") {
            return Err(unrecognized(name, "file format not recognized"));
        }
        match (image[4], machine_of(image)) {
            (2, EM_X86_64 | EM_AMDGPU) => Ok(()),
            _ => Err(unrecognized(name, "neither x86-64 nor AMDGPU code")),
        }
    }

    fn parse(name: &str, image: &'static [u8], origin: Option<Origin>) -> Result<&'static Self> {
        let elf =
            ElfFile64::parse(image).map_err(|error| unrecognized(name, &error.to_string()))?;
        let segments = elf.segments().map(|segment| Segment {
            range: segment.address()..segment.address().saturating_add(segment.size()),
            bytes: segment.data().unwrap_or_default(),
        });
        let file = Box::leak(Box::new(Self {
            image,
            segments: segments.collect(),
            elf,
            origin,
            sections: RefCell::default(),
            separate: OnceCell::new(),
            symbols: OnceCell::new(),
            dwarf: OnceCell::new(),
            kernels: OnceCell::new(),
        }));
        OPENED.with_borrow_mut(|files| files.push(file));
        Ok(file)
    }

    pub fn is_gpu(&self) -> bool {
        machine_of(self.image) == EM_AMDGPU
    }

    pub fn flags(&self) -> u32 {
        u32::from_le_bytes(field(self.image, 48))
    }

    pub fn entry(&self) -> u64 {
        self.elf.entry()
    }

    pub fn is_position_independent(&self) -> bool {
        self.elf.kind() == ObjectKind::Dynamic
    }

    pub fn contains(&self, address: u64) -> bool {
        self.segments.iter().any(|segment| segment.range.contains(&address))
    }

    pub fn bytes_at(&self, address: u64) -> Option<&'static [u8]> {
        let segment = self.segments.iter().find(|segment| segment.range.contains(&address))?;
        let bytes = segment.bytes.get(usize::try_from(address - segment.range.start).ok()?..)?;
        (!bytes.is_empty()).then_some(bytes)
    }

    pub fn loaded_sections(&self) -> impl Iterator<Item = Section> {
        let loaded = self.elf.sections().filter(|section| section.address() != 0);
        loaded.map(|section| Section {
            name: section.name().unwrap_or_default(),
            range: section.address()..section.address().saturating_add(section.size()),
            is_code: section.kind() == SectionKind::Text,
            offset: section.file_range().map(|(offset, _)| offset),
        })
    }

    fn section(&self, name: &str) -> Option<ElfSection64<'static, '_, LittleEndian>> {
        let legacy = || self.elf.section_by_name(&name.replacen(".debug", ".zdebug", 1));
        self.elf.section_by_name(name).or_else(legacy)
    }

    /// The section's contents, decompressed. Empty if it is absent or unreadable.
    pub fn section_bytes(&self, name: &'static str) -> &'static [u8] {
        if let Some(&(_, bytes)) = self.sections.borrow().iter().find(|(known, _)| *known == name) {
            return bytes;
        }
        let bytes = match self.section(name).map(|section| decompress(&section)) {
            Some(Ok(Cow::Borrowed(bytes))) => bytes,
            Some(Ok(Cow::Owned(bytes))) => bytes.leak(),
            Some(Err(why)) => {
                self.warn_of_section(name, &why);
                &[]
            }
            None => &[],
        };
        self.sections.borrow_mut().push((name, bytes));
        bytes
    }

    fn warn_of_section(&self, name: &str, why: &str) {
        let file = self.path().unwrap_or(Path::new("GPU code"));
        let warning = format!("Ignoring section {name} of {}: {why}.", file.display());
        WARNINGS.with_borrow_mut(|warnings| warnings.push(warning));
    }

    /// Gives back the memory of a part of a large file, which is mapped again if it is read again.
    pub fn release(&self, part: &[u8]) {
        let map =
            self.origin.as_ref().map(|origin| origin.map).filter(|map| map.len() > 4 * WINDOW);
        if let Some(map) = map.filter(|map| map.as_ptr_range().contains(&part.as_ptr())) {
            let offset = part.as_ptr().addr() - map.as_ptr().addr();
            // SAFETY: the mapping is of a file and is never written, so its bytes come back the same.
            _ = unsafe {
                map.unchecked_advise_range(UncheckedAdvice::DontNeed, offset, part.len())
            };
        }
    }

    /// The offsets of `text` in one of its sections, which need never be in memory all at once.
    pub fn find<'a>(&'a self, section: &'a [u8], text: &'a str) -> impl Iterator<Item = usize> {
        (0..section.len()).step_by(WINDOW).flat_map(move |start| {
            self.release(&section[start.saturating_sub(WINDOW)..start]);
            let window = &section[start..section.len().min(start + WINDOW + text.len())];
            let found = memmem::find_iter(window, text).take_while(|at| *at < WINDOW);
            found.map(move |at| start + at)
        })
    }

    fn holds_dwarf(&self) -> bool {
        // An object file's DWARF is meaningless until it is relocated.
        self.elf.kind() != ObjectKind::Relocatable
            && self.section(".debug_info").is_some_and(|section| section.file_range().is_some())
    }

    /// The file that holds the debug information: this one, or a separate one.
    pub fn debug_file(&'static self) -> Option<&'static Self> {
        *self.separate.get_or_init(|| match self.holds_dwarf() {
            true => Some(self),
            false => separate::debug_file(self),
        })
    }

    /// Whether its debug information comes from a distribution's package. That is compressed and
    /// seldom what the user means, so it is searched last.
    pub fn is_system_library(&'static self) -> bool {
        self.debug_file()
            .and_then(Self::path)
            .is_some_and(|path| path.starts_with(separate::SYSTEM))
    }

    pub fn path(&self) -> Option<&Path> {
        self.origin.as_ref().map(|origin| origin.path.as_path())
    }

    pub fn dwarf(&'static self) -> Option<&'static Dwarf> {
        *self.dwarf.get_or_init(|| {
            let file = self.debug_file()?;
            let supplement = separate::supplement(file).map(|file| Dwarf::load(file, None));
            Some(Dwarf::load(file, supplement))
        })
    }

    pub fn symbols(&'static self) -> &'static SymbolTable {
        self.symbols.get_or_init(|| SymbolTable::new(self))
    }

    /// The kernel whose code starts at the address.
    pub fn kernel_at(&self, entry: u64) -> Option<&Kernel> {
        let read = || CodeObject::parse(self.image).and_then(|object| object.kernels());
        let kernels =
            self.is_gpu().then(|| self.kernels.get_or_init(|| read().unwrap_or_default()));
        kernels?.iter().find(|kernel| kernel.entry() == entry)
    }
}

fn unrecognized(name: &str, cause: &str) -> Error {
    Error::File(format!("\"{name}\": not in executable format: {cause}"))
}

fn machine_of(image: &[u8]) -> u16 {
    u16::from_le_bytes(field(image, 18))
}

/// The bytes at `offset` in a record, or zeros if it is too short.
fn field<const N: usize>(record: &[u8], offset: usize) -> [u8; N] {
    record.get(offset..).and_then(|rest| rest.first_chunk().copied()).unwrap_or([0; N])
}

/// The text up to the first NUL; empty if that is not UTF-8.
pub(crate) fn c_string(bytes: &'static [u8]) -> &'static str {
    let end = memchr::memchr(0, bytes).unwrap_or(bytes.len());
    str::from_utf8(&bytes[..end]).unwrap_or_default()
}
