//! A handle to one debugging information entry. What cannot be read counts as absent.

use std::ops::Range;

use gimli::{DwAt, DwTag, UnitOffset, constants};

use super::unit::live_ranges;
use super::{Attribute, Unit, text};
use crate::Position;

/// Real chains of origins and specifications have two links; a longer one is a cycle.
const LONGEST_CHAIN: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Die {
    pub unit: &'static Unit,
    /// From the start of the unit.
    pub offset: usize,
    pub tag: DwTag,
}

impl PartialEq for Die {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.unit, other.unit) && self.offset == other.offset
    }
}

impl Die {
    fn find(self, is_wanted: impl Fn(DwAt) -> bool) -> Option<gimli::Attribute<super::Slice>> {
        let mut entries =
            self.unit.reader()?.unit.entries_raw(Some(UnitOffset(self.offset))).ok()?;
        let specs = entries.read_abbreviation().ok()??.attributes();
        let index = specs.iter().position(|spec| is_wanted(spec.name()))?;
        entries.skip_attributes(&specs[..index]).ok()?;
        entries.read_attribute(specs[index]).ok()
    }

    pub fn attribute(self, name: DwAt) -> Option<Attribute> {
        Some(self.find(|other| other == name)?.value())
    }

    pub fn has(self, name: DwAt) -> bool {
        self.find(|other| other == name).is_some()
    }

    pub fn number(self, name: DwAt) -> Option<u64> {
        self.find(|other| other == name)?.raw_value().udata_value()
    }

    pub fn flag(self, name: DwAt) -> bool {
        self.attribute(name) == Some(Attribute::Flag(true))
    }

    pub fn string(self, name: DwAt) -> Option<&'static str> {
        self.unit.reader()?.attr_string(self.attribute(name)?).ok().map(text)
    }

    pub fn address(self, name: DwAt) -> Option<u64> {
        self.unit.reader()?.attr_address(self.attribute(name)?).ok()?
    }

    pub fn reference(self, name: DwAt) -> Option<Self> {
        self.unit.follow(self.attribute(name)?)
    }

    /// The abstract instance or the declaration that it completes.
    pub fn origin(self) -> Option<Self> {
        let link = self.find(|name| {
            matches!(name, constants::DW_AT_abstract_origin | constants::DW_AT_specification)
        });
        self.unit.follow(link?.value())
    }

    /// Itself, its origin, the origin of that...
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |die| die.origin()).take(LONGEST_CHAIN)
    }

    /// The first of its lineage to have the attribute.
    pub fn having(self, name: DwAt) -> Option<Self> {
        self.lineage().find(|die| die.has(name))
    }

    pub fn inherits_flag(self, name: DwAt) -> bool {
        self.lineage().any(|die| die.flag(name))
    }

    pub fn name(self) -> Option<&'static str> {
        self.lineage().find_map(|die| die.string(constants::DW_AT_name))
    }

    pub fn linkage_name(self) -> Option<&'static str> {
        self.lineage().find_map(|die| {
            let old = || die.string(constants::DW_AT_MIPS_linkage_name);
            die.string(constants::DW_AT_linkage_name).or_else(old)
        })
    }

    pub fn type_die(self) -> Option<Self> {
        self.having(constants::DW_AT_type)?.reference(constants::DW_AT_type)
    }

    pub fn is_declaration(self) -> bool {
        self.flag(constants::DW_AT_declaration)
    }

    pub fn is_record(self) -> bool {
        use constants::{DW_TAG_class_type, DW_TAG_structure_type, DW_TAG_union_type};
        [DW_TAG_structure_type, DW_TAG_class_type, DW_TAG_union_type].contains(&self.tag)
    }

    /// Whether `struct`, `class`, `union` or `enum` declares it.
    pub fn is_tagged(self) -> bool {
        self.is_record() || self.tag == constants::DW_TAG_enumeration_type
    }

    pub fn is_function(self) -> bool {
        matches!(self.tag, constants::DW_TAG_subprogram | constants::DW_TAG_inlined_subroutine)
    }

    pub fn ranges(self) -> Vec<Range<u64>> {
        let ranges = self
            .unit
            .reader()
            .and_then(|unit| unit.die_ranges(&unit.entry(UnitOffset(self.offset)).ok()?).ok());
        live_ranges(ranges)
    }

    /// Where it is declared.
    pub fn position(self) -> Option<Position> {
        self.position_in(constants::DW_AT_decl_file, constants::DW_AT_decl_line)
    }

    pub fn position_in(self, file: DwAt, line: DwAt) -> Option<Position> {
        let holder = self.having(file)?;
        let line = self.lineage().find_map(|die| die.number(line))?;
        Some(Position {
            file: holder.unit.file(holder.number(file)?)?,
            line: line.try_into().ok()?,
        })
    }

    /// The value of `DW_AT_const_value`, as `size` bytes.
    pub fn constant(self, size: u64) -> Option<Vec<u8>> {
        let holder = self.having(constants::DW_AT_const_value)?;
        let mut bytes = match holder.attribute(constants::DW_AT_const_value)? {
            Attribute::Block(block) => return Some(block.to_vec()),
            Attribute::Sdata(number) => i128::from(number).to_le_bytes().to_vec(),
            Attribute::Data16(number) => number.to_le_bytes().to_vec(),
            other => match other.udata_value() {
                Some(number) => u128::from(number).to_le_bytes().to_vec(),
                None => {
                    let text = holder.unit.reader()?.attr_string(other).ok()?;
                    return Some([text.slice(), &[0]].concat());
                }
            },
        };
        bytes.truncate(size.try_into().ok()?);
        Some(bytes)
    }

    pub fn children(self) -> Vec<Self> {
        let mut children = Vec::new();
        // The children read before an error are still of use.
        let _ = self.read_children(&mut children);
        children
    }

    fn read_children(self, children: &mut Vec<Self>) -> Option<()> {
        let mut entries =
            self.unit.reader()?.unit.entries_raw(Some(UnitOffset(self.offset))).ok()?;
        loop {
            let (offset, depth) = (entries.next_offset().0, entries.next_depth());
            if let Some(abbreviation) = entries.read_abbreviation().ok()? {
                entries.skip_attributes(abbreviation.attributes()).ok()?;
                if depth == 1 {
                    children.push(Self { unit: self.unit, offset, tag: abbreviation.tag() });
                }
            }
            if entries.next_depth() <= 0 {
                return Some(());
            }
        }
    }

    /// The children, with those of parameter packs in place of the packs.
    pub fn flat_children(self) -> Vec<Self> {
        let unpack = |child: Self| match child.tag {
            constants::DW_TAG_GNU_formal_parameter_pack
            | constants::DW_TAG_GNU_template_parameter_pack => child.children(),
            _ => vec![child],
        };
        self.children().into_iter().flat_map(unpack).collect()
    }
}

impl Unit {
    pub(super) fn follow(&'static self, reference: Attribute) -> Option<Die> {
        match reference {
            Attribute::UnitRef(offset) => self.die(offset.0),
            Attribute::DebugInfoRef(offset) => self.dwarf.die_at_offset(offset.0),
            Attribute::DebugInfoRefSup(offset) => self.dwarf.supplement?.die_at_offset(offset.0),
            Attribute::DebugTypesRef(signature) => self.dwarf.die_with_signature(signature),
            _ => None,
        }
    }
}
