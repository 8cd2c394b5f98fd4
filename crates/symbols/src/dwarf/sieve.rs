//! Picks the units that may use a name, by searching their bytes.
//!
//! A unit can only name something by holding the string, or the string's offset. Searching for those
//! is a hundred times quicker than parsing, so a large program needs no index of all its names.

use gimli::{Reader, constants};
use memchr::memmem::Finder;

use super::{Dwarf, Slice, Unit};
use crate::elf::File;

/// With more spellings than this, as of a much-used template, nearly every unit has one.
const MOST_SPELLINGS: usize = 16;

/// The offsets at which `key` stands as a whole name, or before template arguments.
pub(super) fn occurrences<'a>(
    file: &'a File,
    bytes: &'a [u8],
    key: &'a str,
) -> impl Iterator<Item = usize> {
    let ends_name = move |at: &usize| matches!(bytes.get(at + key.len()), Some(0 | b'<' | b' '));
    file.find(bytes, key).filter(ends_name)
}

pub(super) fn units_naming(dwarf: &'static Dwarf, key: &str) -> Vec<&'static Unit> {
    let section = |name| dwarf.file.section_bytes(name);
    let strings = section(".debug_str");
    let offsets: Vec<_> = occurrences(dwarf.file, strings, key).take(MOST_SPELLINGS + 1).collect();
    if offsets.len() > MOST_SPELLINGS
        || dwarf.supplement.is_some()
        || *dwarf.borrows_names.get_or_init(|| borrows_names(section(".debug_abbrev")) != Ok(false))
    {
        return dwarf.units().iter().collect();
    }
    let finder = |offset: &usize| Finder::new(&(*offset as u32).to_le_bytes()).into_owned();
    let finders: Vec<_> = offsets.iter().map(finder).collect();
    let has_offset = |bytes: &[u8]| finders.iter().any(|finder| finder.find(bytes).is_some());
    let table = section(".debug_str_offsets");
    let has_key = |bytes: &[u8]| occurrences(dwarf.file, bytes, key).next().is_some();
    let may_name = |unit: &&'static Unit| {
        if let Some(split) = unit.split() {
            let strings = gimli::Section::reader(&split.sections.debug_str).slice();
            let entries = gimli::Section::reader(&split.sections.debug_info).slice();
            return has_key(strings) || has_key(entries);
        }
        let bytes = unit.bytes();
        let may_name = unit.is_indexed()
            || has_offset(bytes)
            || has_key(bytes)
            || !table.is_empty() && has_offset(string_offsets(table, unit.summary().strings_base));
        if !may_name {
            dwarf.file.release(bytes);
        }
        may_name
    };
    dwarf.units().iter().filter(may_name).collect()
}

/// One unit's part of `.debug_str_offsets`, whose length stands in the eight bytes before it.
fn string_offsets(table: &[u8], base: usize) -> &[u8] {
    let length = base.checked_sub(8).and_then(|at| table.get(at..)?.first_chunk().copied());
    let rest = table.get(base..).unwrap_or_default();
    rest.get(..length.map_or(0, u32::from_le_bytes) as usize).unwrap_or(rest)
}

/// Whether any entry takes its name from another unit, as after link-time optimization.
fn borrows_names(abbreviations: &'static [u8]) -> gimli::Result<bool> {
    let mut input = Slice::new(abbreviations, gimli::LittleEndian);
    while !input.is_empty() {
        if input.read_uleb128()? == 0 {
            continue;
        }
        let _tag = input.read_uleb128()?;
        let _has_children = input.read_u8()?;
        loop {
            let name = constants::DwAt(input.read_uleb128_u16()?);
            match (name, constants::DwForm(input.read_uleb128_u16()?)) {
                (constants::DW_AT_null, _) => break,
                (_, constants::DW_FORM_implicit_const) => drop(input.read_sleb128()?),
                (
                    constants::DW_AT_abstract_origin | constants::DW_AT_specification,
                    constants::DW_FORM_ref_addr,
                ) => return Ok(true),
                _ => {}
            }
        }
    }
    Ok(false)
}
