//! GPU code from a file of any kind.

use std::ops::Range;
use std::path::Path;

use codeobj::{CodeObject, Kernel};
use isa::Chip;
use symbols::{Module, Position, Program};

use crate::elf::Layout;
use crate::source::user_position;
use crate::{Target, Targets, printable};

/// The largest file that is read.
const FILE_LIMIT: u64 = 4 << 30;

/// A code object, or bare machine code. Addresses are the file's own.
pub struct Image {
    pub targets: Targets,
    /// Where it lies in its file, unless it is compressed.
    pub file_offset: Option<u64>,
    pub kernels: Vec<Kernel>,
    /// It has no module for bare or unlinked code.
    program: Program,
    /// The executable parts, each with its address.
    pub sections: Vec<(u64, Vec<u8>)>,
    /// The functions and labels in them, by ascending address.
    pub labels: Vec<Label>,
}

pub struct Label {
    /// Mangled.
    pub name: String,
    pub address: u64,
    pub size: u64,
    pub is_function: bool,
}

impl Label {
    /// The demangled name.
    pub fn title(&self) -> String {
        printable(&symbols::demangle(&self.name).unwrap_or_else(|| self.name.clone()))
    }
}

/// One instruction of a listing.
pub struct Row {
    pub address: u64,
    pub words: Vec<u32>,
    /// LLVM's text.
    pub text: String,
    pub branch_target: Option<u64>,
    pub position: Option<Position>,
}

impl Image {
    /// The code in a program, a library, a bundle or a code object, for one chip or for all. Given
    /// a chip, any other file is bare code: machine code, or text with hex words or bytes.
    pub fn read(path: &Path, chip: Option<&'static Chip>) -> Result<Vec<Self>, String> {
        let read = || {
            let bytes = read_file(path).map_err(|error| error.to_string())?;
            let objects = codeobj::embedded(&bytes).map_err(|error| error.to_string())?;
            match chip {
                _ if !objects.is_empty() => Self::of_objects(path, &objects, chip),
                _ if bytes.starts_with(b"\x7fELF") => Err("it has no AMD GPU code".into()),
                _ if bytes.is_empty() => Err("it is empty".into()),
                Some(chip) => Ok(vec![Self::bare(Target::of(chip), crate::hex::code_in(bytes)?)]),
                None => Err(
                    "it is no ELF file or offload bundle; for raw code or hex words, give --arch"
                        .into(),
                ),
            }
        };
        read().map_err(|why: String| printable(&format!("{}: {why}", path.display())))
    }

    fn of_objects(
        path: &Path,
        objects: &[codeobj::Embedded],
        chip: Option<&Chip>,
    ) -> Result<Vec<Self>, String> {
        let (mut images, mut names) = (Vec::new(), Vec::new());
        for embedded in objects {
            let object = CodeObject::parse(&embedded.bytes).map_err(|error| error.to_string())?;
            let own = Chip::from_elf_flags(object.flags());
            let unknown = Some(embedded.chip()).filter(|name| !name.is_empty());
            names.push(own.map(|own| own.name).or(unknown).unwrap_or("an unknown chip"));
            if own.is_some_and(|own| chip.is_none_or(|chip| chip.runs(own))) {
                let image = Self::of_code_object(&path.to_string_lossy(), &embedded.bytes)?;
                images.push(Self { file_offset: embedded.offset, ..image });
            }
        }
        if images.is_empty() {
            names.sort_unstable();
            names.dedup();
            let wanted = chip.map_or("a supported chip", |chip| chip.name);
            return Err(format!("it has no code for {wanted}, only for {}", names.join(", ")));
        }
        Ok(images)
    }

    /// A linked or an unlinked code object. `name` is for messages.
    pub fn of_code_object(name: &str, bytes: &[u8]) -> Result<Self, String> {
        let object = CodeObject::parse(bytes).map_err(|error| error.to_string())?;
        let targets = Targets::of(&object).ok_or("it is for a chip that wavedbg does not know")?;
        let Layout { sections, labels, is_linked } =
            Layout::of(bytes).map_err(|error| error.to_string())?;
        // Until it is linked, its debug information and its descriptors point nowhere.
        let module = is_linked
            .then(|| Module::from_bytes(name, bytes))
            .transpose()
            .map_err(|error| error.to_string())?;
        let mut program = Program::default();
        module.into_iter().for_each(|module| program.add(module));
        let kernels = if is_linked {
            object.kernels().map_err(|error| error.to_string())?
        } else {
            Vec::new()
        };
        Ok(Self { targets, file_offset: None, kernels, program, sections, labels })
    }

    fn bare(target: Target, code: Vec<u8>) -> Self {
        let (targets, sections) = (Targets::uniform(target), vec![(0, code)]);
        Self {
            targets,
            file_offset: None,
            kernels: Vec::new(),
            program: Program::default(),
            sections,
            labels: Vec::new(),
        }
    }

    /// The code from `address` to the end of its section.
    pub fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        let mut rests = self.sections.iter().filter_map(|(start, bytes)| {
            bytes.get(usize::try_from(address.checked_sub(*start)?).ok()?..)
        });
        rests.find(|rest| !rest.is_empty())
    }

    /// The last function that starts at or before `address`, or else the last label.
    pub fn function_at(&self, address: u64) -> Option<&Label> {
        let before = &self.labels[..self.labels.partition_point(|label| label.address <= address)];
        before.iter().rfind(|label| label.is_function).or(before.last())
    }

    /// `NAME+OFFSET`, demangled.
    pub fn describe(&self, address: u64) -> Option<String> {
        let function = self.function_at(address)?;
        Some(format!("{}+{}", function.title(), address - function.address))
    }

    pub fn is_linked(&self) -> bool {
        !self.program.modules().is_empty()
    }

    /// The line of the user's own that this code was inlined into.
    pub fn user_position_at(&self, address: u64) -> Option<Position> {
        user_position(&self.program, address, &[])
    }

    fn position_at(&self, address: u64) -> Option<Position> {
        let line = self.program.line_at(address).filter(|line| line.line != 0)?;
        Some(line.position())
    }

    /// The instructions that start in `range`, which starts with one.
    pub fn rows(&self, range: Range<u64>) -> impl Iterator<Item = Row> {
        let function = self.function_at(range.start).map_or(range.start, |label| label.address);
        let bytes = self.bytes_at(range.start).unwrap_or_default();
        let decoded = self.targets.at(function).decode(range.start, bytes);
        decoded.take_while(move |decoded| range.contains(&decoded.address)).map(|decoded| Row {
            address: decoded.address,
            words: decoded.words().collect(),
            text: decoded.assembly(),
            branch_target: decoded.branch_target(),
            position: self.position_at(decoded.address),
        })
    }

    /// The sections, cut where each function starts.
    pub fn pieces(&self) -> Vec<Range<u64>> {
        let mut pieces = Vec::new();
        for (start, bytes) in &self.sections {
            let section = *start..start.saturating_add(bytes.len() as u64);
            let functions = self
                .labels
                .iter()
                .filter(|label| label.is_function && section.contains(&label.address));
            let mut starts: Vec<_> = functions.map(|label| label.address).collect();
            starts.insert(0, section.start);
            starts.push(section.end);
            starts.dedup();
            pieces.extend(starts.windows(2).map(|pair| pair[0]..pair[1]));
        }
        pieces
    }
}

fn read_file(path: &Path) -> std::io::Result<Vec<u8>> {
    use std::io::Read;
    let too_large = || Err(std::io::Error::other("it is larger than 4 GiB"));
    if path.metadata().is_ok_and(|facts| facts.len() > FILE_LIMIT) {
        return too_large();
    }
    let input: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(std::fs::File::open(path)?),
    };
    let mut bytes = Vec::new();
    input.take(FILE_LIMIT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > FILE_LIMIT { too_large() } else { Ok(bytes) }
}
