//! The executable sections of an ELF file, and their labels.

use std::collections::HashMap;

use object::elf::FileHeader64;
use object::read::elf::ElfFile;
use object::{
    LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind, SymbolKind,
};

use crate::Label;

pub struct Layout {
    pub sections: Vec<(u64, Vec<u8>)>,
    pub labels: Vec<Label>,
    pub is_linked: bool,
}

impl Layout {
    /// The sections of an unlinked file, which all claim address 0, are put one after another.
    pub fn of(bytes: &[u8]) -> object::Result<Self> {
        let elf = ElfFile::<FileHeader64<LittleEndian>>::parse(bytes)?;
        let is_linked = elf.kind() != ObjectKind::Relocatable;
        let (mut sections, mut shifts, mut total) = (Vec::new(), HashMap::new(), 0);
        for section in elf.sections().filter(|section| section.kind() == SectionKind::Text) {
            let (code, shift) = (section.data()?, if is_linked { 0 } else { total as u64 });
            total += code.len();
            // Only sections that overlap can add up to more than the file.
            if total <= bytes.len() {
                shifts.insert(section.index(), shift);
                sections.push((section.address().wrapping_add(shift), code.to_vec()));
            }
        }
        let labels = elf.symbols().chain(elf.dynamic_symbols()).filter_map(|symbol| {
            let shift = shifts.get(&symbol.section_index()?)?;
            Some(Label {
                name: symbol.name().ok().filter(|name| !name.is_empty())?.into(),
                address: symbol.address().wrapping_add(*shift),
                size: symbol.size(),
                is_function: symbol.kind() == SymbolKind::Text,
            })
        });
        let mut labels: Vec<_> = labels.collect();
        labels.sort_by(|a, b| {
            (a.address, !a.is_function, &a.name).cmp(&(b.address, !b.is_function, &b.name))
        });
        labels.dedup_by(|a, b| a.address == b.address && a.name == b.name);
        Ok(Self { sections, labels, is_linked })
    }
}
