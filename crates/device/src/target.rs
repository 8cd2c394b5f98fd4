//! Picks the chip to simulate for a program.

use std::fs::File;
use std::path::{Path, PathBuf};

use isa::{Chip, Family};

use crate::maps::mapped_files;
use crate::{Config, Error, Result};

/// A chip, and the setting of the features that code may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub chip: &'static Chip,
    /// The chip, or a generic target that it runs.
    built_for: &'static Chip,
    xnack: bool,
    sramecc: bool,
}

impl Target {
    /// A GPU that runs code for `name`, such as `gfx90a:xnack+`: `wanted`, if that is given.
    fn running(name: &str, wanted: Option<&'static Chip>) -> Option<Self> {
        let built_for = Chip::from_name(name)?;
        let chip = Self::plain(wanted.unwrap_or(built_for)).chip;
        let (xnack, sramecc) = (name.contains(":xnack+"), !name.contains(":sramecc-"));
        chip.runs(built_for).then_some(Self { chip, built_for, xnack, sramecc })
    }

    fn plain(chip: &'static Chip) -> Self {
        let chip = if chip.is_generic() { chip.family.chip() } else { chip };
        Self { chip, built_for: chip, xnack: false, sramecc: true }
    }

    /// For a program that has no GPU code of its own.
    pub fn fallback(config: &Config) -> Self {
        Self::plain(config.chip.unwrap_or(Family::Gfx90a.chip()))
    }

    /// The first of a file's targets that suits. None if it has no GPU code.
    pub fn of_file(path: &Path, wanted: Option<&'static Chip>) -> Result<Option<Self>> {
        let file = File::open(path).map_err(|error| Error::file(path, error))?;
        let Some(bytes) = contents(&file) else { return Ok(None) };
        let objects = codeobj::embedded(&bytes).map_err(|error| Error::file(path, error))?;
        if objects.is_empty() {
            return Ok(None);
        }
        let chosen = Self::choose(&objects, wanted).map_err(|why| Error::file(path, why))?;
        Ok(Some(chosen.0))
    }

    /// From the process's executable, or if that has no GPU code, from its libraries.
    pub fn of_process(pid: u32, config: &Config) -> Result<Option<Self>> {
        let program = std::fs::read_link(format!("/proc/{pid}/exe")).ok().filter(|it| it.exists());
        if let Some(target) = program.map_or(Ok(None), |path| Self::of_file(&path, config.chip))? {
            return Ok(Some(target));
        }
        let libraries = mapped_files(pid).into_iter().filter(|file| file.offset == 0);
        // A library is built for many targets, of which the default is the best tried.
        let wanted = [Some(Self::fallback(config).chip), config.chip];
        let suitable =
            |path: &Path| wanted.iter().find_map(|&chip| Self::of_file(path, chip).ok())?;
        Ok(libraries.filter(|file| file.exists()).find_map(|file| suitable(&file.path)))
    }

    /// HIP has the name of each target that it knows. With any other, it finds no GPU or no code,
    /// or crashes.
    pub fn check_hip(&self, pid: u32) -> Result<()> {
        let is_hip = |path: &PathBuf| {
            path.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"libamdhip64."))
        };
        let library = mapped_files(pid).into_iter().map(|file| file.path).find(is_hip);
        let opened = library.and_then(|path| Some((contents(&File::open(&path).ok()?)?, path)));
        let Some((bytes, path)) = opened else { return Ok(()) };
        let is_unknown =
            |chip: &&Chip| memchr::memmem::find(&bytes, chip.name.as_bytes()).is_none();
        [self.built_for, self.chip].into_iter().find(is_unknown).map_or(Ok(()), |chip| {
            let advice = "use a newer HIP, another target or a launch file";
            Err(Error::file(&path, format!("this HIP does not know {chip}; {advice}")))
        })
    }

    /// The first suitable target, with its code object.
    pub fn choose<'a, 'b>(
        objects: &'a [codeobj::Embedded<'b>],
        wanted: Option<&'static Chip>,
    ) -> std::result::Result<(Self, &'a codeobj::Embedded<'b>), String> {
        let mut names: Vec<String> = objects.iter().map(target_name).collect();
        let suits = |(name, object): (&String, _)| Some((Self::running(name, wanted)?, object));
        if let Some(chosen) = names.iter().zip(objects).find_map(suits) {
            return Ok(chosen);
        }
        names.sort();
        names.dedup();
        let has = names.join(", ");
        Err(match wanted {
            Some(chip) => format!("it has no code for {chip}, only for {has}"),
            None => {
                let known = Family::ALL.map(|family| family.chip().name).join(", ");
                format!("it has code only for {has}; wavedbg simulates {known} and their siblings")
            }
        })
    }

    /// HSA's name for the instruction set.
    pub fn isa_name(&self) -> String {
        let sign = |on| if on { '+' } else { '-' };
        let mut name = format!("amdgcn-amd-amdhsa--{}", self.chip);
        if (Family::Gfx906..=Family::Gfx950).contains(&self.chip.family) {
            name += &format!(":sramecc{}", sign(self.sramecc));
        }
        if self.chip.family <= Family::Gfx950 {
            name += &format!(":xnack{}", sign(self.xnack));
        }
        name
    }
}

fn contents(file: &File) -> Option<memmap2::Mmap> {
    // SAFETY: a program that changes on disk while it starts is beyond help.
    unsafe { memmap2::Mmap::map(file) }.ok()
}

/// Hand-written code may have no metadata, and then only its ELF flags name the chip.
fn target_name(object: &codeobj::Embedded) -> String {
    if !object.target.is_empty() {
        return object.target.clone();
    }
    let flags = codeobj::CodeObject::parse(&object.bytes).map_or(0, |code| code.flags());
    let unknown = || format!("an unknown chip (ELF machine {:#x})", flags & 0xff);
    Chip::from_elf_flags(flags).map_or_else(unknown, |chip| chip.name.into())
}

/// The chip that a program will run on. Fails if it has GPU code, but none that suits.
pub fn choose_chip(program: &Path, config: &Config) -> Result<&'static Chip> {
    Ok(Target::of_file(program, config.chip)?.unwrap_or_else(|| Target::fallback(config)).chip)
}
