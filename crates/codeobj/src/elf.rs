//! One code object: its kernels, symbols and memory image.

use object::elf::{self, FileHeader64};
use object::read::elf::{ElfFile, FileHeader, ProgramHeader, Rela, SectionHeader};
use object::{
    LittleEndian as LE, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol,
    ObjectSymbolTable, SymbolIndex, SymbolKind,
};

use crate::metadata::Metadata;
use crate::{Descriptor, Error, KernelMetadata, Result, SIZE_LIMIT};

pub type Elf<'a> = ElfFile<'a, FileHeader64<LE>>;

/// Addresses here are the file's own: add the load bias.
pub struct CodeObject<'a> {
    elf: Elf<'a>,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    /// Mangled, and without `.kd`.
    pub name: String,
    pub descriptor_address: u64,
    pub descriptor: Descriptor,
    /// Hand-written assembly may have none.
    pub metadata: Option<KernelMetadata>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub address: u64,
    pub size: u64,
    pub is_function: bool,
    pub is_global: bool,
}

impl Symbol<'_> {
    /// Whether the host can reach it as a `__device__` or `__constant__` variable.
    pub fn is_variable(&self) -> bool {
        self.is_global && !self.is_function && !self.name.ends_with(".kd")
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    pub address: u64,
    /// In memory, where zeros follow `bytes`.
    pub size: u64,
    pub bytes: &'a [u8],
    pub writable: bool,
    pub executable: bool,
}

impl Kernel {
    pub fn entry(&self) -> u64 {
        self.descriptor.entry(self.descriptor_address)
    }
}

impl<'a> CodeObject<'a> {
    /// Whether the bytes begin as an ELF file for an AMD GPU does.
    pub fn is_one(bytes: &[u8]) -> bool {
        FileHeader64::<LE>::parse(bytes).is_ok_and(|header| header.e_machine(LE) == elf::EM_AMDGPU)
    }

    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        if !Self::is_one(bytes) {
            return Err(Error::NotACodeObject);
        }
        Ok(Self { elf: Elf::parse(bytes)? })
    }

    /// The header's `e_flags`, which name the chip.
    pub fn flags(&self) -> u32 {
        self.elf.elf_header().e_flags(LE).0
    }

    /// The code object version, such as 5.
    pub fn version(&self) -> u32 {
        u32::from(self.elf.elf_header().e_ident().abi_version) + 2
    }

    /// The chip with its features, as the metadata names it: `gfx90a:xnack-`.
    pub fn target(&self) -> Option<String> {
        let triple = self.metadata().ok()?.target?;
        Some(triple[triple.find("gfx")?..].to_owned())
    }

    /// The defined functions and variables by ascending address, kernel descriptors included.
    pub fn symbols(&self) -> Vec<Symbol<'a>> {
        let defined = self.elf.dynamic_symbols().chain(self.elf.symbols()).filter(|symbol| {
            !symbol.is_undefined() && matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Data)
        });
        let mut symbols: Vec<Symbol> = defined
            .filter_map(|symbol| {
                Some(Symbol {
                    name: symbol.name().ok()?,
                    address: symbol.address(),
                    size: symbol.size(),
                    is_function: symbol.kind() == SymbolKind::Text,
                    is_global: symbol.is_global(),
                })
            })
            .collect();
        symbols.sort_by_key(|symbol| (symbol.address, symbol.name));
        symbols.dedup_by_key(|symbol| (symbol.address, symbol.name));
        symbols
    }

    /// The kernels, in the order of their descriptors.
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        let mut described = self.metadata()?.kernels;
        described.sort_by(|a, b| a.symbol.cmp(&b.symbol));
        let mut kernels = Vec::new();
        for symbol in self.symbols() {
            let Some(name) = symbol.name.strip_suffix(".kd") else { continue };
            let found =
                described.binary_search_by(|kernel| kernel.symbol.as_str().cmp(symbol.name));
            kernels.push(Kernel {
                name: name.into(),
                descriptor_address: symbol.address,
                descriptor: self.descriptor(symbol.address)?,
                metadata: found.ok().map(|index| described[index].clone()),
            });
        }
        Ok(kernels)
    }

    pub fn segments(&self) -> Result<Vec<Segment<'a>>> {
        let segment = |header: &elf::ProgramHeader64<LE>| {
            let (address, size) = (header.p_vaddr(LE), header.p_memsz(LE));
            let bytes = header.data(LE, self.elf.data()).ok().filter(|b| b.len() as u64 <= size);
            let bytes =
                bytes.ok_or_else(|| Error::damaged("code object", "a segment is cut off"))?;
            let end = address.saturating_add(size);
            if end > SIZE_LIMIT {
                return Err(Error::TooLarge { what: "loading the code object", bytes: end });
            }
            let has = |flag: elf::ProgramFlags| header.p_flags(LE).0 & flag.0 != 0;
            let (writable, executable) = (has(elf::PF_W), has(elf::PF_X));
            Ok(Segment { address, size, bytes, writable, executable })
        };
        self.elf.segments().map(|load| segment(load.elf_program_header())).collect()
    }

    /// The bytes that `load` needs.
    pub fn image_size(&self) -> Result<u64> {
        if self.elf.kind() == ObjectKind::Relocatable {
            return Err(Error::NotLinked);
        }
        let end = self.segments()?.iter().map(|segment| segment.address + segment.size).max();
        end.ok_or_else(|| Error::damaged("code object", "it has nothing to load"))
    }

    /// Lays the code object out in `image`, which holds `image_size` zeros and which the GPU sees
    /// at `bias`. `external` gives the addresses of symbols that are defined elsewhere.
    pub fn load(
        &self,
        image: &mut [u8],
        bias: u64,
        external: &dyn Fn(&str) -> Option<u64>,
    ) -> Result<()> {
        let mut put = |address: u64, bytes: &[u8]| {
            let place = image.get_mut(address as usize..).and_then(|p| p.get_mut(..bytes.len()));
            place
                .map(|place| place.copy_from_slice(bytes))
                .ok_or_else(|| Error::damaged("code object", "it writes outside its segments"))
        };
        for segment in self.segments()? {
            put(segment.address, segment.bytes)?;
        }
        for section in self.elf.sections() {
            let header = section.elf_section_header();
            if header.sh_flags(LE).0 & elf::SHF_ALLOC.0 == 0 {
                continue;
            }
            for relocation in header.rela(LE, self.elf.data())?.map_or(&[][..], |(all, _)| all) {
                let (value, size) = self.relocate(relocation, bias, external)?;
                put(relocation.r_offset(LE), &value.to_le_bytes()[..size])?;
            }
        }
        Ok(())
    }

    /// A relocation's value, and its size in bytes.
    fn relocate(
        &self,
        relocation: &elf::Rela64<LE>,
        bias: u64,
        external: &dyn Fn(&str) -> Option<u64>,
    ) -> Result<(u64, usize)> {
        const NONE: u32 = 0;
        const ABS32_LO: u32 = 1;
        const ABS32_HI: u32 = 2;
        const ABS64: u32 = 3;
        const ABS32: u32 = 6;
        const RELATIVE64: u32 = 13;
        let addend = relocation.r_addend(LE);
        let absolute = || {
            let address = self.symbol_address(relocation.r_sym(LE, false), bias, external)?;
            Ok::<_, Error>(address.wrapping_add_signed(addend))
        };
        Ok(match relocation.r_type(LE, false).0 {
            NONE => (0, 0),
            ABS32 | ABS32_LO => (absolute()?, 4),
            ABS32_HI => (absolute()? >> 32, 4),
            ABS64 => (absolute()?, 8),
            RELATIVE64 => (bias.wrapping_add_signed(addend), 8),
            other => return Err(Error::Unsupported(format!("relocation type {other}"))),
        })
    }

    fn symbol_address(
        &self,
        index: u32,
        bias: u64,
        external: &dyn Fn(&str) -> Option<u64>,
    ) -> Result<u64> {
        let Some(table) = self.elf.dynamic_symbol_table().filter(|_| index != 0) else {
            return Ok(0);
        };
        let symbol = table.symbol_by_index(SymbolIndex(index as usize))?;
        if !symbol.is_undefined() {
            let bias = if symbol.section_index().is_some() { bias } else { 0 };
            return Ok(symbol.address().wrapping_add(bias));
        }
        let name = symbol.name()?;
        external(name)
            .or(symbol.is_weak().then_some(0))
            .ok_or_else(|| Error::Undefined(name.into()))
    }

    fn descriptor(&self, address: u64) -> Result<Descriptor> {
        let mut ranges = self.elf.segments().map(|segment| segment.data_range(address, 64));
        let bytes = match self.elf.section_by_name(".rodata") {
            // A file that is not linked yet has no segments.
            Some(section) if self.elf.kind() == ObjectKind::Relocatable => {
                section.data_range(address, 64)?
            }
            _ => ranges.find_map(|range| range.ok()?),
        };
        let descriptor = bytes.and_then(|bytes| bytes.try_into().ok()).map(Descriptor);
        descriptor.ok_or_else(|| Error::damaged("code object", "a kernel descriptor is cut off"))
    }

    /// Linking several objects leaves a note from each.
    fn metadata(&self) -> Result<Metadata> {
        const NT_AMDGPU_METADATA: u32 = 32;
        let mut all = Metadata::default();
        for section in self.elf.sections() {
            let notes = section.elf_section_header().notes(LE, self.elf.data())?;
            for note in notes.into_iter().flatten() {
                let note = note?;
                if note.name() == b"AMDGPU" && note.n_type(LE).0 == NT_AMDGPU_METADATA {
                    let one: Metadata = rmp_serde::from_slice(note.desc())
                        .map_err(|error| Error::damaged("kernel metadata", error))?;
                    all.target = all.target.or(one.target);
                    all.kernels.extend(one.kernels);
                }
            }
        }
        Ok(all)
    }
}
