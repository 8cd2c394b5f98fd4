//! The ELF symbol table. Names are found by searching its strings, so nothing is demangled, hashed or
//! sorted in a library that the program never stops in.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use object::{Object, ObjectSection, SectionKind};
use rustc_hash::FxHashMap;

use super::{File, c_string, field};

const RECORD: usize = 24;
/// How many names are read before their memory is given back.
const NAMES_AT_ONCE: usize = 1 << 14;
const STT_FUNC: u8 = 2;
const STT_SECTION: u8 = 3;
const STT_FILE: u8 = 4;
const STT_TLS: u8 = 6;
/// On the GPU, this number marks a kernel of an old code object.
const STT_GNU_IFUNC: u8 = 10;
const SHN_LORESERVE: u16 = 0xff00;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Entry {
    pub name: &'static str,
    pub address: u64,
    pub size: u64,
    pub is_code: bool,
    pub is_thread_local: bool,
    pub is_indirect: bool,
    pub is_global: bool,
}

pub(crate) struct SymbolTable {
    file: &'static File,
    /// The file that has the table: that one, or its debug file.
    holder: &'static File,
    records: &'static [[u8; RECORD]],
    strings: &'static [u8],
    section_is_code: Vec<bool>,
    by_address: OnceCell<Vec<Entry>>,
    stubs: OnceCell<Vec<Entry>>,
    searches: RefCell<FxHashMap<String, Rc<[Entry]>>>,
}

impl SymbolTable {
    pub(super) fn new(file: &'static File) -> Self {
        let has_table = |file: &&File| !file.section_bytes(".symtab").is_empty();
        let full = Some(file).filter(has_table).or_else(|| file.debug_file().filter(has_table));
        let (holder, records, strings) = match full {
            Some(holder) => (holder, ".symtab", ".strtab"),
            None => (file, ".dynsym", ".dynstr"),
        };
        let mut table =
            (holder.section_bytes(records).as_chunks().0, holder.section_bytes(strings));
        if let Some(mini) = full.is_none().then(|| super::mini::symbol_file(file)).flatten() {
            table = joined(table, mini);
        }
        let code: Vec<_> = file.loaded_sections().filter(|section| section.is_code).collect();
        let mut section_is_code = vec![false];
        section_is_code.extend(holder.elf.sections().map(|section| {
            // A separate debug file keeps the addresses of the sections but not their kinds.
            section.kind() == SectionKind::Text
                || code.iter().any(|code| code.range.start == section.address())
        }));
        Self {
            file,
            holder,
            records: table.0,
            strings: table.1,
            section_is_code,
            by_address: OnceCell::new(),
            stubs: OnceCell::new(),
            searches: RefCell::default(),
        }
    }

    fn entry(&self, record: &[u8; RECORD]) -> Option<Entry> {
        let (kind, section) = (record[4] & 15, u16::from_le_bytes(field(record, 6)));
        if section == 0 || section >= SHN_LORESERVE || matches!(kind, STT_SECTION | STT_FILE) {
            return None;
        }
        let name = c_string(self.strings.get(name_offset(record)..)?);
        let name = name.split('@').next().filter(|name| !name.is_empty())?;
        Some(Entry {
            name,
            address: u64::from_le_bytes(field(record, 8)),
            size: u64::from_le_bytes(field(record, 16)),
            is_code: matches!(kind, STT_FUNC | STT_GNU_IFUNC)
                || self.section_is_code.get(usize::from(section)) == Some(&true),
            is_thread_local: kind == STT_TLS,
            is_indirect: kind == STT_GNU_IFUNC && !self.file.is_gpu(),
            is_global: record[4] >> 4 != 0,
        })
    }

    pub fn all(&self) -> impl Iterator<Item = Entry> {
        let own = self.records.iter().filter_map(|record| self.entry(record));
        own.chain(self.stubs().iter().copied())
    }

    /// The symbols whose names have `text` in them.
    pub fn containing(&self, text: &str) -> Rc<[Entry]> {
        if let Some(found) = self.searches.borrow().get(text) {
            return found.clone();
        }
        // A name may be the tail of another, so a symbol can start anywhere before the match.
        let starts = self
            .holder
            .find(self.strings, text)
            .map(|at| memchr::memrchr(0, &self.strings[..at]).map_or(0, |nul| nul + 1)..=at);
        let starts: Vec<_> = starts.collect();
        let is_hit = |record: &&[u8; RECORD]| {
            let offset = name_offset(record);
            let next = starts.partition_point(|range| *range.end() < offset);
            starts.get(next).is_some_and(|range| range.contains(&offset))
        };
        let records = if starts.is_empty() { &[] } else { self.records };
        let found: Rc<[_]> = records.iter().filter(is_hit).filter_map(|r| self.entry(r)).collect();
        self.searches.borrow_mut().insert(text.into(), found.clone());
        found
    }

    pub fn named(&self, name: &str) -> Option<Entry> {
        if name.ends_with("@plt") {
            return self.stubs().iter().copied().find(|stub| stub.name == name);
        }
        let found = self.containing(name);
        let exact = found.iter().copied().filter(|entry| entry.name == name);
        exact.min_by_key(|entry| !entry.is_global)
    }

    /// The symbol that covers the address. One without a size reaches to the next, or to the end of
    /// its section.
    pub fn at(&self, address: u64) -> Option<Entry> {
        let sorted = self.sorted();
        let before = &sorted[..sorted.partition_point(|entry| entry.address <= address)];
        let nearest = before.last()?;
        let sized = before.iter().rev().find(|entry| entry.size > 0);
        if let Some(sized) = sized.filter(|sized| address - sized.address < sized.size) {
            return Some(*sized);
        }
        let holds_both = |section: super::Section| {
            section.range.contains(&address) && section.range.contains(&nearest.address)
        };
        (nearest.size == 0 && self.file.loaded_sections().any(holds_both)).then_some(*nearest)
    }

    /// Where the code of a symbol ends.
    pub fn end_of(&self, entry: &Entry) -> u64 {
        if entry.size > 0 {
            return entry.address.saturating_add(entry.size);
        }
        let sorted = self.sorted();
        let next = sorted.get(sorted.partition_point(|other| other.address <= entry.address));
        let section = self.file.loaded_sections().find(|s| s.range.contains(&entry.address));
        let ends = next.map(|next| next.address).into_iter().chain(section.map(|s| s.range.end));
        ends.min().unwrap_or(entry.address)
    }

    /// By address; among aliases, the best name comes last.
    fn sorted(&self) -> &[Entry] {
        self.by_address.get_or_init(|| {
            let mut all = Vec::new();
            for (index, entry) in self.all().filter(|entry| !entry.is_thread_local).enumerate() {
                all.push(entry);
                if index % NAMES_AT_ONCE == 0 {
                    self.holder.release(self.strings);
                }
            }
            let rank = |entry: &Entry| (entry.is_global, !entry.name.starts_with('_'));
            all.sort_by(|a, b| a.address.cmp(&b.address).then_with(|| rank(a).cmp(&rank(b))));
            self.holder.release(self.strings);
            all
        })
    }

    /// The entries of the procedure linkage table, as `NAME@plt`.
    pub fn stubs(&self) -> &[Entry] {
        self.stubs.get_or_init(|| {
            let names = self.slot_names();
            let mut stubs = Vec::new();
            for table in self.file.loaded_sections().filter(|s| s.name.starts_with(".plt")) {
                let code = self.file.section_bytes(table.name);
                let is_short = table.name == ".plt.got" && code.starts_with(&[0xff, 0x25]);
                let size = if is_short { 8 } else { 16 };
                for (address, stub) in table.range.step_by(size).zip(code.chunks(size)) {
                    if let Some(name) = jump_slot(address, stub).and_then(|slot| names.get(&slot)) {
                        let (name, size) = (&*format!("{name}@plt").leak(), size as u64);
                        stubs.push(Entry {
                            name,
                            address,
                            size,
                            is_code: true,
                            ..Entry::default()
                        });
                    }
                }
            }
            stubs
        })
    }

    /// The name of the function that each slot of the global offset table is for.
    fn slot_names(&self) -> FxHashMap<u64, &'static str> {
        let records = |name| self.file.section_bytes(name).as_chunks::<RECORD>().0;
        let (symbols, strings) = (records(".dynsym"), self.file.section_bytes(".dynstr"));
        let relocations = records(".rela.plt").iter().chain(records(".rela.dyn"));
        let named = relocations.filter_map(|relocation| {
            let index = u32::from_le_bytes(field(relocation, 12)) as usize;
            let symbol = symbols.get(index).filter(|_| index != 0)?;
            let name = c_string(strings.get(name_offset(symbol)..)?);
            Some((u64::from_le_bytes(field(relocation, 0)), name))
        });
        named.collect()
    }
}

/// Records, and the strings that name them.
type Table = (&'static [[u8; RECORD]], &'static [u8]);

fn joined((records, strings): Table, other: &File) -> Table {
    let added = other.section_bytes(".symtab").as_chunks().0.iter().map(|&(mut record)| {
        let name = (name_offset(&record) + strings.len()) as u32;
        record[..4].copy_from_slice(&name.to_le_bytes());
        record
    });
    let records: Vec<_> = records.iter().copied().chain(added).collect();
    (records.leak(), [strings, other.section_bytes(".strtab")].concat().leak())
}

fn name_offset(record: &[u8; RECORD]) -> usize {
    u32::from_le_bytes([record[0], record[1], record[2], record[3]]) as usize
}

/// The address that the stub's `jmp *slot(%rip)` reads.
fn jump_slot(address: u64, stub: &[u8]) -> Option<u64> {
    let at = stub.windows(2).take(6).position(|opcode| opcode == [0xff, 0x25])?;
    let displacement = i32::from_le_bytes(field(stub, at + 2));
    Some(address.wrapping_add(at as u64 + 6).wrapping_add_signed(displacement.into()))
}
