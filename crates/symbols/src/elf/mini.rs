//! The compressed symbol table that Fedora, RHEL and SUSE leave in stripped libraries.

use std::io::Read;

use super::File;

const LARGEST: u64 = 256 << 20;

/// An ELF file that names the functions that the dynamic symbols do not.
pub(super) fn symbol_file(file: &File) -> Option<&'static File> {
    let packed = Some(file.section_bytes(".gnu_debugdata")).filter(|it| !it.is_empty())?;
    let name = file.path()?.display().to_string();
    let mut image = Vec::new();
    let unpacked = match lzma_rust2::XzReader::new(packed, false)
        .take(LARGEST)
        .read_to_end(&mut image)
    {
        Ok(length) if length as u64 == LARGEST => Err(format!("it exceeds {} MiB", LARGEST >> 20)),
        Ok(_) => File::from_bytes(&name, &image).map_err(|error| error.to_string()),
        Err(error) => Err(error.to_string()),
    };
    unpacked.map_err(|why| file.warn_of_section(".gnu_debugdata", &why)).ok()
}
