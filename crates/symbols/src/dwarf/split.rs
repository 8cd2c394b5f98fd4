//! Split DWARF: a unit whose entries are in a `.dwo` file, or in the program's `.dwp` package.

use std::convert::Infallible;
use std::path::Path;

use gimli::{DwarfPackage, LittleEndian, SectionId};

use super::{Dwarf, Slice, text};
use crate::elf::File;

/// The entries that a skeleton unit stands for. Its lines and addresses stay with the skeleton.
pub(super) struct Split {
    pub sections: gimli::Dwarf<Slice>,
    pub unit: gimli::Unit<Slice>,
}

fn section(file: &'static File, id: SectionId) -> Slice {
    Slice::new(id.dwo_name().map_or(&[], |name| file.section_bytes(name)), LittleEndian)
}

fn package(program: &File) -> Option<DwarfPackage<Slice>> {
    let mut path = program.path()?.as_os_str().to_owned();
    path.push(".dwp");
    let file = File::open(Path::new(&path)).ok()?;
    let read = |id| Ok::<_, gimli::Error>(section(file, id));
    DwarfPackage::load(read, Slice::new(&[], LittleEndian)).ok()
}

impl Split {
    pub fn find(dwarf: &Dwarf, skeleton: &gimli::Unit<Slice>) -> Option<Self> {
        let id = skeleton.dwo_id?;
        let with_id = |sections: gimli::Dwarf<Slice>| {
            let units = sections.units().map_while(Result::ok);
            let mut units = units.filter_map(|header| sections.unit(header).ok());
            let mut unit = units.find(|unit| unit.dwo_id == Some(id))?;
            unit.copy_relocated_attributes(skeleton);
            Some(Self { sections, unit })
        };
        let package = dwarf.package.get_or_init(|| package(dwarf.file)).as_ref();
        let packaged = package.and_then(|package| package.find_cu(id, &dwarf.sections).ok()?);
        packaged.and_then(with_id).or_else(|| {
            let name = dwarf.sections.attr_string(skeleton, skeleton.dwo_name().ok()??).ok()?;
            let recorded = Path::new(skeleton.comp_dir.map_or("", text)).join(text(name));
            let beside = dwarf.file.path()?.with_file_name(recorded.file_name()?);
            [recorded, beside].iter().flat_map(|path| File::open(path)).find_map(|file| {
                let Ok(mut sections) =
                    gimli::Dwarf::load(|id| Ok::<_, Infallible>(section(file, id)));
                sections.make_dwo(&dwarf.sections);
                with_id(sections)
            })
        })
    }
}
