//! Finds the files that a core names, which may have moved or changed since.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use kfd::{Memory, PAGE};
use rustix::fs::{MemfdFlags, memfd_create};

use super::host::Notes;
use super::memory::Image;

/// Where to look.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// Stands in for the executable, wherever that was.
    pub program: Option<PathBuf>,
    /// The ELF file of a launch file's kernel.
    pub kernel: Option<Vec<u8>>,
    /// Every name is tried under this folder first.
    pub sysroot: PathBuf,
    /// Where a file that is in neither place is sought by its last component.
    pub folders: Vec<PathBuf>,
    /// The libraries that the simulator preloads, which have no file.
    pub preloaded: device::Library,
}

pub struct Finder {
    pub search: Search,
    /// As the process knew it.
    pub executable: Option<PathBuf>,
    /// Our copies of preloaded libraries, each with where the process had it.
    copies: Vec<(u64, File)>,
}

impl Finder {
    pub fn new(search: &Search, process: Option<&Notes>) -> Self {
        let executable = process.and_then(Notes::executable);
        Self { search: search.clone(), executable, copies: Vec::new() }
    }

    pub fn find(&self, name: &Path) -> Option<PathBuf> {
        let program = self.search.program.clone();
        let is_named = |it: &PathBuf| it.file_name() == name.file_name();
        let is_executable = self.executable.as_deref() == Some(name);
        let under_root = self.search.sysroot.join(name.strip_prefix("/").unwrap_or(name));
        let candidates = [
            program.clone().filter(|_| is_executable),
            Some(under_root).filter(|_| !self.search.sysroot.as_os_str().is_empty()),
            // Those meant something else in the process.
            Some(name.into()).filter(|_| !name.starts_with("/proc")),
            program.filter(is_named),
        ];
        let moved = self.search.folders.iter().map(|it| Some(it.join(name.file_name()?)));
        candidates.into_iter().chain(moved).flatten().find(|path| path.is_file())
    }

    /// For a library that starts at `load_bias`.
    pub fn find_library(&self, name: &Path, load_bias: u64) -> Option<PathBuf> {
        let copy = self.copies.iter().find(|copy| copy.0 == load_bias);
        let copy = copy.map(|(_, file)| format!("/proc/self/fd/{}", file.as_raw_fd()).into());
        copy.or_else(|| self.find(name))
    }

    /// Finds each mapped file, and checks each ELF file against the page that the core has of it.
    pub fn find_all(&mut self, image: &mut Image, warnings: &mut Vec<String>) {
        /// The ELF types of executables and libraries. Compilers map object files too.
        const LOADABLE: [u8; 2] = [2, 3];
        let (mut found, mut missing) = (HashMap::new(), Vec::new());
        for mapped in &image.mapped {
            let (name, start) = (&mapped.name, mapped.range.start);
            let mut page = [0; PAGE as usize];
            let is_elf = mapped.offset == 0
                && image.read(start, &mut page).is_ok()
                && page.starts_with(b"\x7fELF")
                && LOADABLE.contains(&page[16]);
            if is_elf && let Some(copy) = self.copy_of_preloaded(&page) {
                self.copies.push((start, copy));
                continue;
            }
            found.entry(name.clone()).or_insert_with(|| {
                let path = self.find(name);
                match &path {
                    Some(path) if is_elf && !starts_with(path, &page) => warnings.push(format!(
                        "{} is not the file that the process had as {}.",
                        path.display(),
                        name.display()
                    )),
                    None if is_elf && !name.to_string_lossy().starts_with("/memfd:") => {
                        missing.push(name.display().to_string())
                    }
                    _ => {}
                }
                path
            });
        }
        for mapped in &mut image.mapped {
            mapped.found = found.get(&mapped.name).cloned().flatten();
        }
        if !missing.is_empty() {
            warnings.push(format!(
                "Cannot find {}.\nUse \"set sysroot\" to say where the process's files are now.",
                missing.join(", ")
            ));
        }
    }

    fn copy_of_preloaded(&self, page: &[u8]) -> Option<File> {
        let (name, bytes) =
            self.search.preloaded.0.iter().find(|(_, bytes)| bytes.starts_with(page))?;
        let mut file = File::from(memfd_create(*name, MemfdFlags::CLOEXEC).ok()?);
        file.write_all(bytes).ok().map(|()| file)
    }
}

/// Compares the program headers and the notes after them, among which is the build id. Stripping a
/// file changes only what comes before them.
fn starts_with(path: &Path, page: &[u8]) -> bool {
    const COMPARED: std::ops::Range<usize> = 64..1024;
    let mut start = [0; COMPARED.end];
    kfd::open_regular(path).and_then(|file| file.read_at(&mut start, 0)).is_ok()
        && start[COMPARED] == page[COMPARED]
}
