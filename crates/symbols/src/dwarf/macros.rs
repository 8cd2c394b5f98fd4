//! A unit's preprocessor macros, and which of them hold at a line.

use std::rc::Rc;

use gimli::{DebugMacinfoOffset, DebugMacroOffset, LittleEndian, MacroEntry, MacroIter, constants};
use rustc_hash::FxHashMap;

use super::{Attribute, Slice, Unit, text};
use crate::{Position, SourceFile};

const DEEPEST_INCLUSION: usize = 256;
const DEEPEST_IMPORT: usize = 16;
/// Imports can repeat a list any number of times.
const MOST_ENTRIES: usize = 1 << 22;

/// One reading of a file by the preprocessor.
#[derive(Debug, Default)]
struct Inclusion {
    file: Option<SourceFile>,
    /// The one that has the `#include`, and the line of that.
    from: Option<(Rc<Inclusion>, u32)>,
}

/// A `#define` or an `#undef`.
#[derive(Clone, Debug)]
pub struct Directive {
    /// What follows `#define`, such as `MIN(a,b) (a < b ? a : b)`.
    pub definition: Option<&'static str>,
    inclusion: Rc<Inclusion>,
    line: u32,
}

#[derive(Default)]
pub(crate) struct MacroTable {
    /// In the order in which the preprocessor met them.
    by_name: FxHashMap<&'static str, Vec<Directive>>,
    inclusions: Vec<Rc<Inclusion>>,
}

/// The macros as they stand at one line.
pub struct Macros {
    table: &'static MacroTable,
    pub position: Position,
    order: Vec<u32>,
}

/// The file and line, and then those of each `#include` that led there.
fn trail(inclusion: &Inclusion, line: u32) -> impl Iterator<Item = (&Inclusion, u32)> {
    std::iter::successors(Some((inclusion, line)), |(inner, _)| {
        inner.from.as_ref().map(|(outer, line)| (&**outer, *line))
    })
}

/// Sorts as the preprocessor reads.
fn order(inclusion: &Inclusion, line: u32) -> Vec<u32> {
    let mut lines: Vec<_> = trail(inclusion, line).map(|(_, line)| line).collect();
    lines.reverse();
    lines
}

impl Directive {
    /// Where it stands, and then each `#include` that led there. Empty for the compiler's own.
    pub fn trail(&self) -> Vec<Position> {
        let written = trail(&self.inclusion, self.line).filter(|(_, line)| *line > 0);
        written.filter_map(|(it, line)| Some(Position { file: it.file.clone()?, line })).collect()
    }
}

impl Macros {
    pub(crate) fn at(unit: &'static Unit, position: Position) -> Option<Self> {
        let table = unit.macros()?;
        // Of a file that is included twice, the reading nearest to the main file is taken.
        let readings =
            table.inclusions.iter().filter(|it| it.file.as_ref() == Some(&position.file));
        let orders = readings.map(|inclusion| order(inclusion, position.line));
        // After a `#line`, the file may be one that was never included. Then all of them count.
        let order = orders.min_by_key(Vec::len).unwrap_or(vec![u32::MAX]);
        Some(Self { table, position, order })
    }

    /// The definition that holds here.
    pub fn get(&self, name: &str) -> Option<&'static Directive> {
        let is_before = |it: &&Directive| order(&it.inclusion, it.line) <= self.order;
        self.everywhere(name).iter().rfind(is_before).filter(|it| it.definition.is_some())
    }

    /// Of those that hold here, in no order.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.table.by_name.keys().copied().filter(|name| self.get(name).is_some())
    }

    pub fn everywhere(&self, name: &str) -> &'static [Directive] {
        self.table.by_name.get(name).map_or(&[], Vec::as_slice)
    }
}

struct Reader {
    unit: &'static Unit,
    table: MacroTable,
    /// The first stands for the command line, and has no file.
    open: Vec<Rc<Inclusion>>,
    entries: usize,
}

impl Reader {
    fn read(&mut self, list: MacroIter<Slice>, imports: usize) -> Option<()> {
        let reader = self.unit.reader()?;
        for entry in list {
            self.entries += 1;
            if self.entries > MOST_ENTRIES || self.open.len() > DEEPEST_INCLUSION {
                return None;
            }
            match entry.ok()? {
                MacroEntry::Define { line, text: words } => {
                    self.add(line, text(words.string(reader).ok()?), true)?
                }
                MacroEntry::Undef { line, name } => {
                    self.add(line, text(name.string(reader).ok()?), false)?
                }
                MacroEntry::StartFile { line, file } => {
                    let from = Some((self.open.last()?.clone(), line.try_into().ok()?));
                    let inclusion = Rc::new(Inclusion { file: self.unit.file(file), from });
                    self.table.inclusions.push(inclusion.clone());
                    self.open.push(inclusion);
                }
                MacroEntry::EndFile => _ = self.open.pop()?,
                MacroEntry::Import { offset } if imports < DEEPEST_IMPORT => {
                    self.read(self.unit.macro_list(offset)?, imports + 1)?
                }
                MacroEntry::Import { .. } | MacroEntry::ImportSup { .. } => return None,
                MacroEntry::VendorExt { .. } => {}
            }
        }
        Some(())
    }

    fn add(&mut self, line: u64, words: &'static str, defines: bool) -> Option<()> {
        let directive = Directive {
            definition: defines.then_some(words),
            inclusion: self.open.last()?.clone(),
            line: line.try_into().ok()?,
        };
        self.table.by_name.entry(words.split([' ', '(']).next()?).or_default().push(directive);
        Some(())
    }
}

impl Unit {
    /// `None` unless all of it can be read: a part could show a definition that was replaced.
    pub fn macros(&'static self) -> Option<&'static MacroTable> {
        let read = || {
            let open = vec![Rc::default()];
            let mut reader = Reader { unit: self, table: MacroTable::default(), open, entries: 0 };
            reader.read(self.first_macro_list()?, 0).map(|()| Box::new(reader.table))
        };
        self.macro_table.get_or_init(read).as_deref()
    }

    fn first_macro_list(&'static self) -> Option<MacroIter<Slice>> {
        let reader = self.reader().filter(|_| self.split().is_none())?;
        let root = reader.entry(self.header.root_offset()).ok()?;
        let offset = |name| match root.attr_value_raw(name)? {
            Attribute::SecOffset(offset) => Some(offset),
            other => other.udata_value()?.try_into().ok(),
        };
        if let Some(offset) = offset(constants::DW_AT_macro_info) {
            let section = self.dwarf.file.section_bytes(".debug_macinfo");
            let section = gimli::DebugMacinfo::new(section, LittleEndian);
            return section.get_macinfo(DebugMacinfoOffset(offset)).ok();
        }
        let offset = offset(constants::DW_AT_macros).or(offset(constants::DW_AT_GNU_macros))?;
        self.macro_list(DebugMacroOffset(offset))
    }

    fn macro_list(&self, offset: DebugMacroOffset) -> Option<MacroIter<Slice>> {
        let section = self.dwarf.file.section_bytes(".debug_macro");
        gimli::DebugMacro::new(section, LittleEndian).get_macros(offset).ok()
    }
}
