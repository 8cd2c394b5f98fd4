//! Compares our decoder with `llvm-objdump-22` on all the GPU code in a file.

use std::error::Error;
use std::path::Path;
use std::process::Command;

use codeobj::CodeObject;
use isa::Chip;

/// Prints each difference and a line for each code object, and returns how many differ.
pub fn compare(path: &Path) -> Result<usize, Box<dyn Error>> {
    let file = std::fs::read(path)?;
    let copy = tempfile::NamedTempFile::new()?;
    let (mut total, mut differences) = (0, 0);
    for embedded in codeobj::embedded(&file)? {
        let object = CodeObject::parse(&embedded.bytes)?;
        let Some(chip) = Chip::from_elf_flags(object.flags()) else {
            println!("{}: not supported", embedded.target);
            continue;
        };
        let kernels = object.kernels()?;
        let wave_size =
            kernels.first().map_or(chip.default_wave_size(), |k| k.descriptor.wave_size());
        std::fs::write(&copy, &embedded.bytes)?;
        let mut objdump = Command::new("llvm-objdump-22");
        objdump.args(["-d", &format!("--mattr=+wavefrontsize{wave_size}")]).arg(copy.path());
        let listing = String::from_utf8(objdump.output()?.stdout)?;
        let mut count = 0;
        for (theirs, bytes) in listing.lines().filter_map(instruction) {
            let ours = isa::decode(chip, wave_size, &bytes).ok();
            let ours =
                ours.filter(|ours| ours.size as usize == bytes.len()).map(|ours| ours.to_string());
            if ours.as_deref() != Some(theirs) {
                println!("{chip} {bytes:02x?}\n  LLVM {theirs}\n  ours {ours:?}");
                differences += 1;
            }
            count += 1;
        }
        println!("{}: {count} instructions", embedded.target);
        total += count;
    }
    println!("{total} instructions in all");
    if total == 0 { Err("there was nothing to compare".into()) } else { Ok(differences) }
}

/// The text and bytes of a line like `\ts_endpgm // 000000001000: BF810000`.
fn instruction(line: &str) -> Option<(&str, Vec<u8>)> {
    let (text, comment) = line.strip_prefix('\t')?.split_once("//")?;
    let words = comment.split_once(':')?.1.split_whitespace();
    let words = words.map_while(|word| u32::from_str_radix(word, 16).ok());
    Some((text.trim_end(), words.flat_map(u32::to_le_bytes).collect()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_text_is_llvms_for_all_of_rocrand() {
        let library = "/usr/lib/x86_64-linux-gnu/librocrand.so";
        assert_eq!(super::compare(library.as_ref()).unwrap(), 0);
    }
}
