//! One file's DWARF. Nothing is read until it is asked about, and then one unit at a time.

mod body;
mod die;
mod index;
mod lines;
mod macros;
mod members;
mod path;
mod sieve;
mod split;
mod types;
mod unit;

use std::cell::{OnceCell, RefCell};
use std::convert::Infallible;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use gimli::{DebugTypeSignature, LittleEndian, UnitType};
use rustc_hash::FxHashMap;

use crate::elf::File;
pub(crate) use body::Body;
pub(crate) use die::Die;
pub(crate) use lines::Row;
pub use macros::{Directive, Macros};
pub(crate) use path::Pattern;
pub(crate) use types::TypeReader;
pub use unit::Language;
pub(crate) use unit::Unit;

pub(crate) type Slice = gimli::EndianSlice<'static, LittleEndian>;
pub(crate) type Attribute = gimli::AttributeValue<Slice>;

pub(crate) struct Dwarf {
    file: &'static File,
    sections: Arc<gimli::Dwarf<Slice>>,
    supplement: Option<&'static Dwarf>,
    /// Those of `.debug_info` in order, then those of `.debug_types`.
    units: OnceCell<Vec<Unit>>,
    by_address: OnceCell<Vec<(Range<u64>, &'static Unit)>>,
    by_signature: OnceCell<FxHashMap<DebugTypeSignature, (&'static Unit, usize)>>,
    by_name: RefCell<FxHashMap<String, Rc<[&'static Unit]>>>,
    borrows_names: OnceCell<bool>,
    package: OnceCell<Option<gimli::DwarfPackage<Slice>>>,
}

impl Dwarf {
    pub fn load(file: &'static File, supplement: Option<&'static Self>) -> &'static Self {
        let Ok(mut sections) = gimli::Dwarf::load(|id| {
            let is_deferred =
                matches!(id.name(), ".debug_macro" | ".debug_macinfo" | ".debug_names");
            let bytes = if is_deferred { &[] } else { file.section_bytes(id.name()) };
            Ok::<_, Infallible>(Slice::new(bytes, LittleEndian))
        });
        sections.sup = supplement.map(|supplement| supplement.sections.clone());
        Box::leak(Box::new(Self {
            file,
            sections: Arc::new(sections),
            supplement,
            units: OnceCell::new(),
            by_address: OnceCell::new(),
            by_signature: OnceCell::new(),
            by_name: RefCell::default(),
            borrows_names: OnceCell::new(),
            package: OnceCell::new(),
        }))
    }

    pub fn units(&'static self) -> &'static [Unit] {
        self.units.get_or_init(|| {
            let plain = self.sections.units().map_while(Result::ok);
            let types = self.sections.type_units().map_while(Result::ok);
            let units = plain.chain(types).map(|header| Unit::new(self, header));
            units.inspect(|unit| self.file.release(unit.bytes())).collect()
        })
    }

    /// The unit that holds this offset of `.debug_info`.
    fn unit_at_offset(&'static self, offset: usize) -> Option<&'static Unit> {
        let starts_before =
            |unit: &Unit| unit.header.debug_info_offset().is_some_and(|start| start.0 <= offset);
        self.units().get(self.units().partition_point(starts_before).checked_sub(1)?)
    }

    fn die_at_offset(&'static self, offset: usize) -> Option<Die> {
        let unit = self.unit_at_offset(offset)?;
        unit.die(offset - unit.header.offset().0)
    }

    fn die_with_signature(&'static self, signature: DebugTypeSignature) -> Option<Die> {
        let all = self.by_signature.get_or_init(|| {
            let keyed = self.units().iter().filter_map(|unit| match unit.header.type_() {
                UnitType::Type { type_signature, type_offset } => {
                    Some((type_signature, (unit, type_offset.0)))
                }
                _ => None,
            });
            keyed.collect()
        });
        all.get(&signature).and_then(|(unit, offset)| unit.die(*offset))
    }

    /// The unit whose code holds the address.
    pub fn unit_at(&'static self, address: u64) -> Option<&'static Unit> {
        let all = self.by_address.get_or_init(|| self.unit_ranges());
        let before = &all[..all.partition_point(|(range, _)| range.start <= address)];
        // Every unit that uses an inline function claims the one copy of it; the first one owns it.
        let start = before.last()?.0.start;
        let nearest = &before[before.partition_point(|(range, _)| range.start < start)..];
        let earlier = before.iter().rev().skip(nearest.len()).take(4);
        let mut claims = nearest.iter().chain(earlier);
        claims.find(|(range, _)| range.contains(&address)).map(|(_, unit)| *unit)
    }

    fn unit_ranges(&'static self) -> Vec<(Range<u64>, &'static Unit)> {
        let mut all = Vec::new();
        let mut listed = rustc_hash::FxHashSet::default();
        let mut headers = self.sections.debug_aranges.headers();
        while let Ok(Some(header)) = headers.next() {
            let Some(unit) = self.unit_at_offset(header.debug_info_offset().0) else { continue };
            listed.insert(std::ptr::from_ref(unit));
            let mut entries = header.entries();
            while let Ok(Some(entry)) = entries.next() {
                all.push((entry.range().begin..entry.range().end, unit));
            }
        }
        for unit in self.units().iter().filter(|unit| !listed.contains(&std::ptr::from_ref(unit))) {
            all.extend(unit.summary().ranges.iter().map(|range| (range.clone(), unit)));
        }
        all.retain(|(range, _)| is_live(range));
        all.sort_by_key(|(range, _)| range.start);
        all
    }

    /// Every entry outside functions, and every inlined call, whose name has this key.
    pub fn named(&'static self, key: &str) -> impl Iterator<Item = Die> {
        let units = self.units_naming(key);
        (0..units.len()).flat_map(move |index| units[index].named(key))
    }

    fn units_naming(&'static self, key: &str) -> Rc<[&'static Unit]> {
        if let Some(units) = self.by_name.borrow().get(key) {
            return units.clone();
        }
        let mut units = sieve::units_naming(self, key);
        units.extend(self.supplement.iter().flat_map(|shared| sieve::units_naming(shared, key)));
        let units: Rc<[_]> = units.into();
        self.by_name.borrow_mut().insert(key.into(), units.clone());
        units
    }
}

/// Whether a range holds code. The linker leaves what it discards at, or just after, address 0.
fn is_live(range: &Range<u64>) -> bool {
    range.start > 1 && range.start < range.end
}

fn text(slice: Slice) -> &'static str {
    str::from_utf8(slice.slice()).unwrap_or("<not UTF-8>")
}

impl File {
    /// False only if no DWARF entry has this key. Decompresses nothing but the strings.
    pub fn may_name(&'static self, key: &str) -> bool {
        self.debug_file().is_some_and(|file| {
            // A system library is built by gcc, which puts all but short names in `.debug_str`.
            !self.is_system_library()
                || key.len() < 4
                || !file.section_bytes(".gnu_debugaltlink").is_empty()
                || sieve::occurrences(file, file.section_bytes(".debug_str"), key).next().is_some()
        })
    }

    /// False only if no unit uses a source file with this last component.
    pub fn may_have_source(&'static self, base: &str) -> bool {
        self.debug_file().is_some_and(|file| {
            let mentions =
                |name| sieve::occurrences(file, file.section_bytes(name), base).next().is_some();
            [".debug_line_str", ".debug_str", ".debug_line"].into_iter().any(mentions)
        })
    }
}
