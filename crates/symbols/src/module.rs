//! One ELF file at one address.

use std::fmt;
use std::path::Path;
use std::rc::Rc;

use crate::dwarf::{Body, Unit};
use crate::elf::{self, File, Section};
use crate::{Block, Line, Result, names};

/// One ELF file, host or GPU, at one address. A cheap handle; equal if the same file at the same bias.
#[derive(Clone)]
pub struct Module {
    pub(crate) file: &'static File,
    bias: u64,
    name: Rc<str>,
    is_embedded: bool,
}

/// An entry of the ELF symbol table.
#[derive(Clone, Debug)]
pub struct ElfSymbol {
    pub linkage_name: &'static str,
    /// For a thread-local, the offset in the module's block.
    pub address: u64,
    pub size: u64,
    pub is_code: bool,
    pub is_thread_local: bool,
    /// A GNU indirect function: calling it gives the address of the real one.
    pub is_indirect: bool,
    pub is_global: bool,
    pub module: Module,
}

impl ElfSymbol {
    /// Demangled, with its parameters.
    pub fn name(&self) -> String {
        let (name, suffix) = self
            .linkage_name
            .split_at(self.linkage_name.find('@').unwrap_or(self.linkage_name.len()));
        names::demangle(name).map_or_else(|| self.linkage_name.into(), |name| name + suffix)
    }
}

impl Module {
    /// At bias 0. Nothing is indexed until it is wanted, and a file opened before is not read again.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::new(File::open(path)?, &path.to_string_lossy()))
    }

    /// A code object or the vDSO, at bias 0. `name` is its URI.
    pub fn from_bytes(name: &str, image: &[u8]) -> Result<Self> {
        Ok(Self::new(File::from_bytes(name, image)?, name))
    }

    fn new(file: &'static File, name: &str) -> Self {
        Self { file, bias: 0, name: name.into(), is_embedded: false }
    }

    /// The same file, with `bias` added to all its addresses.
    #[must_use]
    pub fn at(&self, bias: u64) -> Self {
        Self { bias, is_embedded: false, ..self.clone() }
    }

    pub(crate) fn into_embedded(self) -> Self {
        Self { is_embedded: true, ..self }
    }

    /// Whether it is GPU code that is not loaded, and whose addresses therefore mean nothing.
    pub fn is_embedded(&self) -> bool {
        self.is_embedded
    }

    /// Its path or URI.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn bias(&self) -> u64 {
        self.bias
    }

    /// The run-time address of one in the file.
    pub(crate) fn loaded(&self, address: u64) -> u64 {
        address.wrapping_add(self.bias)
    }

    /// The file's address for a run-time one.
    pub(crate) fn linked(&self, address: u64) -> u64 {
        address.wrapping_sub(self.bias)
    }

    pub fn is_gpu(&self) -> bool {
        self.file.is_gpu()
    }

    /// `e_flags`, which name a code object's chip.
    pub fn elf_flags(&self) -> u32 {
        self.file.flags()
    }

    /// The whole file.
    pub fn image(&self) -> &'static [u8] {
        self.file.image
    }

    pub fn entry(&self) -> u64 {
        self.loaded(self.file.entry())
    }

    pub fn is_position_independent(&self) -> bool {
        self.file.is_position_independent()
    }

    /// The dynamic loader's path.
    pub fn interpreter(&self) -> Option<&'static str> {
        Some(elf::c_string(self.file.section_bytes(".interp"))).filter(|path| !path.is_empty())
    }

    pub fn has_debug_info(&self) -> bool {
        self.file.debug_file().is_some()
    }

    /// Whether one of its segments holds the address.
    pub fn contains(&self, address: u64) -> bool {
        self.file.contains(self.linked(address))
    }

    /// The sections that are loaded.
    pub fn sections(&self) -> Vec<Section> {
        let relocate = |section: Section| Section {
            range: self.loaded(section.range.start)..self.loaded(section.range.end),
            ..section
        };
        self.file.loaded_sections().map(relocate).collect()
    }

    pub fn section(&self, name: &str) -> Option<Section> {
        self.sections().into_iter().find(|section| section.name == name)
    }

    /// A section's decompressed contents, from this file or its debug file. Empty if there is none.
    pub fn section_bytes(&self, name: &'static str) -> &'static [u8] {
        match self.file.section_bytes(name) {
            [] => self.file.debug_file().map_or(&[], |file| file.section_bytes(name)),
            bytes => bytes,
        }
    }

    /// The file's bytes from this address to the end of their segment.
    pub fn bytes_at(&self, address: u64) -> Option<&'static [u8]> {
        self.file.bytes_at(self.linked(address))
    }

    /// Whether a kernel's code starts at the address.
    pub fn is_kernel(&self, entry: u64) -> bool {
        self.file.kernel_at(self.linked(entry)).is_some()
    }

    pub(crate) fn elf_entry(&self, entry: elf::Entry) -> ElfSymbol {
        ElfSymbol {
            linkage_name: entry.name,
            address: if entry.is_thread_local { entry.address } else { self.loaded(entry.address) },
            size: entry.size,
            is_code: entry.is_code,
            is_thread_local: entry.is_thread_local,
            is_indirect: entry.is_indirect,
            is_global: entry.is_global,
            module: self.clone(),
        }
    }

    /// By its name in the file, which is quick even in a huge library.
    pub fn elf_symbol(&self, linkage_name: &str) -> Option<ElfSymbol> {
        Some(self.elf_entry(self.file.symbols().named(linkage_name)?))
    }

    pub fn elf_symbol_at(&self, address: u64) -> Option<ElfSymbol> {
        Some(self.elf_entry(self.file.symbols().at(self.linked(address))?))
    }

    pub fn elf_symbols(&self) -> impl Iterator<Item = ElfSymbol> {
        self.file.symbols().all().map(|entry| self.elf_entry(entry))
    }

    pub(crate) fn units(&self) -> &'static [Unit] {
        self.file.dwarf().map_or(&[], |dwarf| dwarf.units())
    }

    pub(crate) fn unit_at(&self, pc: u64) -> Option<&'static Unit> {
        self.file.dwarf()?.unit_at(self.linked(pc))
    }

    pub fn line_at(&self, pc: u64) -> Option<Line> {
        let unit = self.unit_at(pc)?;
        let (row, end) = unit.lines().at(self.linked(pc))?;
        Some(Line {
            file: unit.file(row.file.into())?,
            line: row.line,
            range: self.loaded(row.address)..self.loaded(end),
            is_statement: row.is_statement,
        })
    }

    /// The innermost block.
    pub fn block_at(&self, pc: u64) -> Option<Block> {
        let body = Body::of(self.unit_at(pc)?.function_at(self.linked(pc))?);
        Some(Block::new(self.clone(), body, body.scope_at(self.linked(pc))))
    }

    /// The extent of the code around `pc` that is one function, from DWARF or else the ELF symbols.
    pub fn function_range(&self, pc: u64) -> Option<std::ops::Range<u64>> {
        let ranges = self.block_at(pc).map(|block| block.outermost().ranges());
        ranges.into_iter().flatten().find(|range| range.contains(&pc)).or_else(|| {
            let symbols = self.file.symbols();
            let entry = symbols.at(self.linked(pc)).filter(|entry| entry.is_code)?;
            Some(self.loaded(entry.address)..self.loaded(symbols.end_of(&entry)))
        })
    }

    /// Where the body of the function that starts at `entry` begins.
    pub fn after_prologue(&self, entry: u64) -> u64 {
        self.marked_prologue_end(entry).unwrap_or_else(|| {
            let code = self.bytes_at(entry).filter(|_| !self.is_gpu()).unwrap_or_default();
            let is_plain = !self.unit_at(entry).is_some_and(|unit| unit.tracks_variables());
            let landing_pad = if code.starts_with(&[0xf3, 0x0f, 0x1e, 0xfa]) { 4 } else { 0 };
            // push %rbp; mov %rsp,%rbp
            match is_plain && code[landing_pad..].starts_with(&[0x55, 0x48, 0x89, 0xe5]) {
                true => entry + landing_pad as u64 + 4,
                false => entry,
            }
        })
    }

    /// The end of the prologue according to the line table.
    fn marked_prologue_end(&self, entry: u64) -> Option<u64> {
        let (unit, start) = (self.unit_at(entry)?, self.linked(entry));
        let end = self.linked(self.function_range(entry)?.end);
        let table = unit.lines();
        let marked = table.prologue_ends.get(table.prologue_ends.partition_point(|at| *at < start));
        if let Some(marked) = marked.filter(|marked| **marked < end) {
            return Some(self.loaded(*marked));
        }
        if self.is_gpu() || unit.tracks_variables() || unit.language() == crate::Language::Assembly
        {
            return Some(entry);
        }
        // gcc marks nothing, but gives the prologue the first row to itself.
        let rows = &table.rows[table.rows.partition_point(|row| row.address < start)..];
        let second = rows.iter().take_while(|row| row.address < end).filter(|r| r.line != 0).nth(1);
        Some(self.loaded(second?.address))
    }
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.file, other.file)
            && (self.bias, self.is_embedded) == (other.bias, other.is_embedded)
    }
}

impl Eq for Module {}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} at {:#x}", self.name, self.bias)
    }
}
