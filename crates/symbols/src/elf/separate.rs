//! Finds debug information that is kept in another file.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Object;

use super::File;

pub(super) const SYSTEM: &str = "/usr/lib/debug";

thread_local! {
    static DIRECTORIES: RefCell<Vec<PathBuf>> = RefCell::new(vec![SYSTEM.into()]);
}

/// Sets where separate debug files are sought, for modules whose symbols are not read yet.
pub fn set_debug_directories(directories: Vec<PathBuf>) {
    DIRECTORIES.set(directories);
}

pub(super) fn debug_file(file: &File) -> Option<&'static File> {
    let id = file.elf.build_id().ok().flatten();
    id.and_then(by_build_id).or_else(|| by_link(file))
}

/// The file into which `dwz` moved what several debug files share.
pub(super) fn supplement(file: &File) -> Option<&'static File> {
    let (name, id) = file.elf.gnu_debugaltlink().ok()??;
    let named = file.path()?.parent()?.join(OsStr::from_bytes(name));
    File::open(&named).ok().filter(|found| has_id(found, id)).or_else(|| by_build_id(id))
}

fn has_id(file: &File, id: &[u8]) -> bool {
    file.elf.build_id() == Ok(Some(id))
}

fn by_build_id(id: &[u8]) -> Option<&'static File> {
    let hex: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
    let (folder, name) = hex.split_at_checked(2)?;
    let open = |root: &PathBuf| File::open(&root.join(format!(".build-id/{folder}/{name}.debug")));
    let roots = DIRECTORIES.with_borrow(Vec::clone);
    roots.iter().flat_map(open).find(|found| has_id(found, id) && found.holds_dwarf())
}

fn by_link(file: &File) -> Option<&'static File> {
    let (name, checksum) = file.elf.gnu_debuglink().ok()??;
    let name = Path::new(OsStr::from_bytes(name));
    let folder = file.path()?.parent()?;
    let mut folders = vec![folder.to_owned(), folder.join(".debug")];
    let relative = folder.strip_prefix("/").ok()?;
    DIRECTORIES.with_borrow(|roots| folders.extend(roots.iter().map(|root| root.join(relative))));
    let mut found = folders.iter().flat_map(|folder| File::open(&folder.join(name)));
    found.find(|found| found.holds_dwarf() && crc32fast::hash(found.image) == checksum)
}
