//! Finds the file of the program that the user names.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use object::elf::{ELFMAG, EM_X86_64, FileHeader64};
use object::{LittleEndian as Little, pod};
use rustix::fs::Access;

const NO_PROGRAM: &str = "it is not a program or a launch file (.toml)";

/// Looks a program up as a shell does, and checks that it is one.
pub fn find(name: &OsStr) -> Result<PathBuf, String> {
    let mut path = PathBuf::from(name);
    if !name.as_encoded_bytes().contains(&b'/') {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let mut candidates = std::env::split_paths(&folders).map(|folder| folder.join(name));
        let found =
            candidates.find(|it| it.is_file() && rustix::fs::access(it, Access::EXEC_OK).is_ok());
        path = found.unwrap_or_else(|| Path::new(".").join(name));
    }
    check(&path).map_err(|why| format!("{}: {why}", name.display()))?;
    Ok(path)
}

/// The C library would hand any other file to the shell.
fn check(path: &Path) -> Result<(), String> {
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_file() {
        return Err(NO_PROGRAM.into());
    }
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(64).read_to_end(&mut start))
        .map_err(|error| error.to_string())?;
    let elf = pod::from_bytes::<FileHeader64<Little>>(&start).ok();
    let elf = elf.map(|(header, _)| header).filter(|header| header.e_ident.magic == ELFMAG);
    let is_gpu_code = codeobj::CodeObject::is_one(&start)
        || start.starts_with(b"__CLANG")
        || start.starts_with(b"CCOB");
    Err(match elf.filter(|header| header.e_machine.get(Little) == EM_X86_64) {
        Some(header) if header.e_shoff.get(Little) > metadata.len() => "it is cut off",
        Some(header) if header.e_entry.get(Little) != 0 => return Ok(()),
        _ if start.starts_with(b"#!") => return Ok(()),
        _ if is_gpu_code => {
            "it is GPU code with no host program; write a launch file (.toml) to run one of its kernels"
        }
        _ if elf.is_some() => "it is an ELF file, but not an x86-64 program",
        _ => NO_PROGRAM,
    }
    .into())
}
