//! One pass over a unit, which notes its names, its functions and how its scopes nest.

use std::hash::BuildHasher;
use std::ops::Range;

use gimli::{DwTag, EntriesRaw, constants};
use rustc_hash::FxBuildHasher;

use super::{Attribute, Die, Slice, Unit, text};
use crate::names;

#[derive(Default)]
pub(super) struct Index {
    /// The hash of each name's key, and its entry; sorted.
    names: Vec<(u32, u32)>,
    /// The namespaces, types and functions that have children, in order.
    scopes: Vec<Scope>,
    /// Sorted by address.
    functions: Vec<(Range<u64>, u32)>,
    /// The `using namespace` directives outside functions.
    directives: Vec<u32>,
    has_location_lists: bool,
}

struct Scope {
    extent: Range<u32>,
    parent: Option<u32>,
}

/// The attributes that decide whether and how an entry is indexed.
#[derive(Default)]
struct Facts {
    name: Option<Attribute>,
    import: Option<Attribute>,
    has_code: bool,
    is_declaration: bool,
}

#[derive(Clone, Copy, Default)]
struct Level {
    scope: Option<u32>,
    opens_scope: bool,
    is_local: bool,
}

fn hash(key: &str) -> u32 {
    FxBuildHasher.hash_one(key) as u32
}

fn is_scope(tag: DwTag) -> bool {
    matches!(
        tag,
        constants::DW_TAG_namespace
            | constants::DW_TAG_structure_type
            | constants::DW_TAG_class_type
            | constants::DW_TAG_union_type
            | constants::DW_TAG_enumeration_type
            | constants::DW_TAG_subprogram
    )
}

impl Index {
    pub fn build(unit: &'static Unit) -> Self {
        let mut index = Self::default();
        // The entries read before an error are still of use.
        let _ = index.scan(unit);
        index.names.sort_unstable();
        index.names.shrink_to_fit();
        index.scopes.shrink_to_fit();
        index.functions.sort_by_key(|(range, _)| range.start);
        index
    }

    fn scan(&mut self, unit: &'static Unit) -> Option<()> {
        let mut entries = unit.reader()?.unit.entries_raw(None).ok()?;
        let mut levels: Vec<Level> = Vec::new();
        while !entries.is_empty() {
            let offset = u32::try_from(entries.next_offset().0).ok()?;
            let Some(abbreviation) = entries.read_abbreviation().ok()? else {
                if let Some(Level { scope: Some(scope), opens_scope: true, .. }) = levels.pop() {
                    self.scopes[scope as usize].extent.end = offset;
                }
                continue;
            };
            let die = Die { unit, offset: offset as usize, tag: abbreviation.tag() };
            let mut level = levels.last().copied().unwrap_or_default();
            self.visit(die, level.is_local, abbreviation.attributes(), &mut entries)?;
            if abbreviation.has_children() {
                level.opens_scope = is_scope(die.tag);
                level.is_local |= die.tag == constants::DW_TAG_subprogram;
                if level.opens_scope {
                    let parent = level.scope.replace(self.scopes.len() as u32);
                    self.scopes.push(Scope { extent: offset..u32::MAX, parent });
                }
                levels.push(level);
            }
        }
        Some(())
    }

    fn visit(
        &mut self,
        die: Die,
        is_local: bool,
        specs: &[gimli::AttributeSpecification],
        entries: &mut EntriesRaw<Slice>,
    ) -> Option<()> {
        let is_candidate = match die.tag {
            constants::DW_TAG_formal_parameter | constants::DW_TAG_variable if is_local => {
                self.has_location_lists = self.has_location_lists || specs.iter().any(is_list);
                false
            }
            constants::DW_TAG_subprogram | constants::DW_TAG_inlined_subroutine => {
                specs.iter().any(|spec| is_code(spec.name()))
            }
            constants::DW_TAG_imported_module if !is_local => {
                self.directives.push(die.offset as u32);
                false
            }
            // A static member.
            constants::DW_TAG_member => {
                specs.iter().any(|s| s.name() == constants::DW_AT_declaration)
            }
            constants::DW_TAG_variable
            | constants::DW_TAG_typedef
            | constants::DW_TAG_base_type
            | constants::DW_TAG_enumerator
            | constants::DW_TAG_imported_declaration => !is_local,
            tag => is_scope(tag) && !is_local,
        };
        if !is_candidate {
            return entries.skip_attributes(specs).ok();
        }
        self.add(die, &Facts::read(specs, entries)?);
        Some(())
    }

    fn add(&mut self, die: Die, facts: &Facts) {
        if facts.has_code {
            let ranges = die.ranges();
            if ranges.is_empty() {
                return;
            }
            if die.tag == constants::DW_TAG_subprogram {
                self.functions.extend(ranges.into_iter().map(|range| (range, die.offset as u32)));
            }
        }
        let name = match (facts.name, facts.import) {
            (Some(name), _) => die.unit.reader().and_then(|u| u.attr_string(name).ok()).map(text),
            (None, Some(import)) => die.unit.follow(import).and_then(Die::name),
            (None, None) if facts.is_declaration => None,
            (None, None) => die.name(),
        };
        match name {
            Some(name) if die.tag == constants::DW_TAG_base_type => {
                self.names.push((hash(&names::canonical(name)), die.offset as u32));
            }
            Some(name) => self.names.push((hash(names::base(name)), die.offset as u32)),
            None => {}
        }
    }
}

fn is_code(name: gimli::DwAt) -> bool {
    matches!(name, constants::DW_AT_low_pc | constants::DW_AT_ranges)
}

fn is_list(spec: &gimli::AttributeSpecification) -> bool {
    spec.name() == constants::DW_AT_location
        && matches!(spec.form(), constants::DW_FORM_sec_offset | constants::DW_FORM_loclistx)
}

impl Facts {
    fn read(
        specs: &[gimli::AttributeSpecification],
        entries: &mut EntriesRaw<Slice>,
    ) -> Option<Self> {
        let mut facts = Self::default();
        for spec in specs {
            let attribute = entries.read_attribute(*spec).ok()?;
            match spec.name() {
                constants::DW_AT_name => facts.name = Some(attribute.raw_value()),
                constants::DW_AT_import => facts.import = Some(attribute.raw_value()),
                constants::DW_AT_declaration => facts.is_declaration = true,
                name => facts.has_code |= is_code(name),
            }
        }
        Some(facts)
    }
}

impl Unit {
    /// The entries whose names have this key, and rarely another that has the same hash.
    pub fn named(&'static self, key: &str) -> impl Iterator<Item = Die> + use<> {
        let (names, hash) = (&self.index().names, hash(key));
        let from = &names[names.partition_point(|(other, _)| *other < hash)..];
        let same = from.iter().take_while(move |(other, _)| *other == hash);
        same.filter_map(|(_, offset)| self.die(*offset as usize))
    }

    pub fn all_named(&'static self) -> impl Iterator<Item = Die> {
        self.index().names.iter().filter_map(|(_, offset)| self.die(*offset as usize))
    }

    pub fn using_directives(&'static self) -> impl Iterator<Item = Die> {
        self.index().directives.iter().filter_map(|offset| self.die(*offset as usize))
    }

    pub fn function_at(&'static self, address: u64) -> Option<Die> {
        let functions = &self.index().functions;
        let before = &functions[..functions.partition_point(|(range, _)| range.start <= address)];
        let (_, offset) = before.last().filter(|(range, _)| range.contains(&address))?;
        self.die(*offset as usize)
    }

    /// Whether the compiler tracked where variables are, prologues included.
    pub fn tracks_variables(&'static self) -> bool {
        self.index().has_location_lists
    }
}

impl Die {
    /// The namespace, type or function that it stands in.
    pub fn parent(self) -> Option<Self> {
        let (scopes, offset) = (&self.unit.index().scopes, self.offset as u32);
        let mut scope =
            scopes[..scopes.partition_point(|scope| scope.extent.start < offset)].last()?;
        while !scope.extent.contains(&offset) {
            scope = &scopes[scope.parent? as usize];
        }
        self.unit.die(scope.extent.start as usize)
    }
}
