//! A compilation unit, and what has been read of it so far.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use gimli::{UnitHeader, UnitOffset, UnitRef, constants};
use rustc_hash::FxHashMap;

use super::index::Index;
use super::lines::LineTable;
use super::macros::MacroTable;
use super::split::Split;
use super::{Attribute, Body, Die, Dwarf, Slice, is_live, text};
use crate::{SourceFile, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    C,
    Cpp,
    Hip,
    OpenCl,
    Assembly,
    #[default]
    Other,
}

pub(crate) struct Unit {
    pub(super) dwarf: &'static Dwarf,
    pub(super) header: UnitHeader<Slice>,
    summary: OnceCell<Summary>,
    parsed: OnceCell<Option<Box<gimli::Unit<Slice>>>>,
    split: OnceCell<Option<Box<Split>>>,
    index: OnceCell<Index>,
    pub(super) files: OnceCell<Vec<SourceFile>>,
    pub(super) lines: OnceCell<LineTable>,
    pub(super) macro_table: OnceCell<Option<Box<MacroTable>>>,
    pub(super) types: RefCell<FxHashMap<usize, Type>>,
    pub(super) bodies: RefCell<FxHashMap<usize, &'static Body>>,
}

/// What the unit's first entry says: small enough to keep for every unit.
#[derive(Default)]
pub(crate) struct Summary {
    pub name: &'static str,
    pub directory: Option<&'static str>,
    pub producer: &'static str,
    pub language: Language,
    pub(super) ranges: Vec<Range<u64>>,
    pub(super) strings_base: usize,
    pub(super) line_program: Option<gimli::DebugLineOffset>,
}

impl Language {
    pub fn is_cpp(self) -> bool {
        matches!(self, Self::Cpp | Self::Hip)
    }

    fn from_dwarf(code: u16) -> Self {
        match code {
            0x01 | 0x02 | 0x0c | 0x1d | 0x2c | 0x3e => Self::C,
            0x04 | 0x19 | 0x1a | 0x21 | 0x2a | 0x2b | 0x3a => Self::Cpp,
            0x30 | 0x8100 => Self::Hip,
            0x15 | 0x37 | 0x38 => Self::OpenCl,
            0x31 | 0x8001 => Self::Assembly,
            _ => Self::Other,
        }
    }
}

/// As GDB names it.
impl std::fmt::Display for Language {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::C => "c",
            Self::Cpp => "c++",
            Self::Hip => "hip",
            Self::OpenCl => "opencl",
            Self::Assembly => "asm",
            Self::Other => "minimal",
        })
    }
}

impl Unit {
    pub(super) fn new(dwarf: &'static Dwarf, header: UnitHeader<Slice>) -> Self {
        Self {
            dwarf,
            header,
            summary: OnceCell::new(),
            parsed: OnceCell::new(),
            split: OnceCell::new(),
            index: OnceCell::new(),
            files: OnceCell::new(),
            lines: OnceCell::new(),
            macro_table: OnceCell::new(),
            types: RefCell::default(),
            bodies: RefCell::default(),
        }
    }

    pub(super) fn bytes(&self) -> &'static [u8] {
        self.header.range_from(self.header.root_offset()..).map_or(&[], |bytes| bytes.slice())
    }

    pub fn encoding(&self) -> gimli::Encoding {
        self.header.encoding()
    }

    /// `None` if its abbreviations or first entry are broken.
    pub fn reader(&'static self) -> Option<UnitRef<'static, Slice>> {
        if let Some(split) = self.split() {
            return Some(split.unit.unit_ref(&split.sections));
        }
        let parsed = self.parsed.get_or_init(|| self.parse().map(Box::new));
        Some(parsed.as_ref()?.unit_ref(&self.dwarf.sections))
    }

    /// Its entries, if it is only a skeleton.
    pub(super) fn split(&self) -> Option<&Split> {
        const LONGEST_SKELETON: usize = 1024;
        let find = || Split::find(self.dwarf, &self.parse()?).map(Box::new);
        let may_be_skeleton = self.header.unit_length() <= LONGEST_SKELETON;
        self.split.get_or_init(|| may_be_skeleton.then(find)?).as_deref()
    }

    fn parse(&self) -> Option<gimli::Unit<Slice>> {
        let mut parsed = self.dwarf.sections.unit(self.header).ok()?;
        parsed.line_program = None;
        Some(parsed)
    }

    pub fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| {
            let summary = match self.parsed.get() {
                Some(parsed) => parsed.as_ref().and_then(|parsed| self.summarize(parsed)),
                None => self.parse().and_then(|parsed| self.summarize(&parsed)),
            };
            summary.unwrap_or_default()
        })
    }

    fn summarize(&self, parsed: &gimli::Unit<Slice>) -> Option<Summary> {
        let unit = parsed.unit_ref(&self.dwarf.sections);
        let root = unit.entry(self.header.root_offset()).ok()?;
        let whole = self.split().map_or(unit, |split| split.unit.unit_ref(&split.sections));
        let whole_root = whole.entry(whole.header.root_offset()).ok()?;
        let producer = whole_root.attr_value(constants::DW_AT_producer);
        let language = whole_root.attr_value_raw(constants::DW_AT_language);
        let language = language.and_then(|code| code.u16_value()).map(Language::from_dwarf);
        Some(Summary {
            name: whole.name.map_or("", text),
            directory: unit.comp_dir.map(text),
            producer: producer.and_then(|value| whole.attr_string(value).ok()).map_or("", text),
            language: match language.unwrap_or_default() {
                // Older compilers call HIP plain C++.
                Language::Cpp if self.dwarf.file.is_gpu() => Language::Hip,
                language => language,
            },
            ranges: live_ranges(unit.die_ranges(&root).ok()),
            strings_base: unit.str_offsets_base.0,
            line_program: match root.attr_value(constants::DW_AT_stmt_list) {
                Some(Attribute::DebugLineRef(offset)) => Some(offset),
                _ => None,
            },
        })
    }

    pub fn language(&self) -> Language {
        self.summary().language
    }

    pub fn die(&'static self, offset: usize) -> Option<Die> {
        let mut entries = self.reader()?.unit.entries_raw(Some(UnitOffset(offset))).ok()?;
        Some(Die { unit: self, offset, tag: entries.read_abbreviation().ok()??.tag() })
    }

    /// The entry at an offset in all of `.debug_info`.
    pub fn die_in_section(&self, offset: usize) -> Option<Die> {
        self.dwarf.die_at_offset(offset)
    }

    pub(super) fn is_indexed(&self) -> bool {
        self.index.get().is_some()
    }

    pub(super) fn index(&'static self) -> &'static Index {
        self.index.get_or_init(|| Index::build(self))
    }
}

pub(super) fn live_ranges(ranges: Option<gimli::RangeIter<Slice>>) -> Vec<Range<u64>> {
    let ranges = ranges.into_iter().flatten().map_while(Result::ok);
    ranges.map(|range| range.begin..range.end).filter(is_live).collect()
}
