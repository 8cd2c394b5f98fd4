//! Launch files: a kernel, a grid and arguments, for code that has no host program.

mod argument;
pub(crate) mod capture;
mod element;
mod format;
pub(crate) mod npy;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use codeobj::{CodeObject, Kernel};
use isa::Chip;

pub(crate) use argument::{Argument, Buffer, Content, Data};
use capture::Capture;
pub(crate) use format::VERSION;

use crate::client::{Shape, file_uri, memory_uri};
use crate::memory::grouped;
use crate::target::Target;
use crate::{Config, Device, Error, Result};

const TEXT_LIMIT: u64 = 16 << 20;
const DATA_LIMIT: u64 = 16 << 30;
const KERNARG_LIMIT: u32 = 1 << 20;
const GROUP_LIMIT: u32 = 1024;
/// For a kernel whose stack the compiler could not size.
const DEFAULT_STACK: u32 = 4096;

/// A launch file that has been read and checked, with all the files that it names.
#[derive(Clone)]
pub struct LaunchFile(pub(crate) Arc<Plan>);

pub(crate) struct Plan {
    pub target: Target,
    pub code: Vec<u8>,
    pub uri: String,
    pub kernel: Kernel,
    pub shape: Shape,
    /// The part of the LDS that the kernel does not declare.
    pub dynamic_lds: u32,
    pub arguments: Vec<Argument>,
    pub capture: Option<Capture>,
}

/// Where the files that a launch file names are.
enum Files<'a> {
    Folder(&'a Path),
    Memory(&'a [(&'a str, &'a [u8])]),
}

impl LaunchFile {
    /// Its name in a capture's folder, which can stand for it.
    pub(crate) const IN_CAPTURE: &str = "launch.toml";

    /// Whether a path names a launch file rather than a program: its name ends in `.toml`.
    pub fn is_one(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
            || path.join(Self::IN_CAPTURE).is_file()
    }

    /// Reads and checks a launch file, and picks the code for `config.chip`.
    pub fn open(path: &Path, config: &Config) -> Result<Self> {
        let path = &if path.is_dir() { path.join(Self::IN_CAPTURE) } else { path.into() };
        let open = || {
            let text = String::from_utf8(read(path, TEXT_LIMIT)?);
            let text = text.map_err(|_| "it is not UTF-8 text; save it in that encoding")?;
            let absolute = std::path::absolute(path).map_err(|error| error.to_string())?;
            Self::new(&text, &Files::Folder(absolute.parent().unwrap_or(&absolute)), config)
        };
        open().map_err(|why| Error::file(path, why))
    }

    /// The same for one in memory, whose file names are looked up in `files`.
    pub fn from_memory(text: &str, files: &[(&str, &[u8])], config: &Config) -> Result<Self> {
        Self::new(text, &Files::Memory(files), config)
            .map_err(|why| Error::file(Path::new("launch file"), why))
    }

    /// The code object's ELF file.
    pub fn code(&self) -> &[u8] {
        &self.0.code
    }

    /// The kernel's symbol.
    pub fn kernel(&self) -> &str {
        &self.0.kernel.name
    }

    pub(crate) fn target(&self) -> Target {
        self.0.target
    }

    /// A capture runs as it was recorded.
    pub(crate) fn adjust(&self, config: &Config) -> Config {
        let recorded = |capture: &Capture| Config {
            compute_units: capture.compute_units,
            threads: 1,
            ..*config
        };
        self.0.capture.as_ref().map_or(*config, recorded)
    }

    fn new(text: &str, files: &Files, config: &Config) -> std::result::Result<Self, String> {
        let written = format::parse(text)?;
        let in_code = |why: String| format!("{}: {why}", written.code);
        let file = files.read(&written.code).map_err(in_code)?;
        let chip = config.chip.or_else(|| Chip::from_name(&written.capture.as_ref()?.arch));
        let (target, object, kernel) =
            find_kernel(&file, written.kernel.as_deref(), chip).map_err(in_code)?;
        let fixed_lds = kernel.descriptor.lds_bytes();
        let mut lds_bytes = fixed_lds.saturating_add(written.lds);
        let capture = written.capture.as_ref().map(|it| Capture::read(it, files)).transpose()?;
        let arguments = match capture {
            Some(_) if written.arguments.is_empty() => Vec::new(),
            Some(_) => return Err("a capture has its arguments in its memory".into()),
            None => argument::place(&written.arguments, &kernel, files, &mut lds_bytes)?,
        };
        if lds_bytes > target.chip.lds_size() {
            let (needed, size) =
                (grouped(lds_bytes.into()), grouped(target.chip.lds_size().into()));
            return Err(format!(
                "a work-group needs {needed} bytes of LDS, and {} has {size}",
                target.chip
            ));
        }
        let size = object.bytes.len() as u64;
        let uri = match (files, object.offset) {
            (Files::Folder(_), Some(at)) => {
                file_uri(files.path(&written.code).as_os_str().as_bytes(), at, size)
            }
            _ => memory_uri(Device::LAUNCH, 0, size),
        };
        let (shape, code) = (shape(&written, &kernel, lds_bytes)?, object.bytes.into_owned());
        let dynamic_lds = lds_bytes - fixed_lds;
        Ok(Self(Arc::new(Plan {
            target,
            code,
            uri,
            kernel,
            shape,
            dynamic_lds,
            arguments,
            capture,
        })))
    }
}

/// An executable has a code object for each source file, and the kernel may be in any.
fn find_kernel<'a>(
    file: &'a [u8],
    name: Option<&str>,
    chip: Option<&'static Chip>,
) -> std::result::Result<(Target, codeobj::Embedded<'a>, Kernel), String> {
    let objects = codeobj::embedded(file).map_err(|error| error.to_string())?;
    if objects.is_empty() {
        return Err("it holds no AMD GPU code".into());
    }
    let (target, first) = Target::choose(&objects, chip)?;
    let mut kernels = Vec::new();
    for object in objects.iter().filter(|object| object.target == first.target) {
        let found =
            CodeObject::parse(&object.bytes).and_then(|code| code.image_size().and(code.kernels()));
        kernels.extend(
            found.map_err(|error| error.to_string())?.into_iter().map(|kernel| (object, kernel)),
        );
    }
    let exact = kernels.iter().find(|(_, kernel)| Some(kernel.name.as_str()) == name);
    let matches = |kernel: &Kernel| name.is_none_or(|name| is_called(&kernel.name, name));
    let matching: Vec<_> = kernels.iter().filter(|(_, kernel)| matches(kernel)).collect();
    let list = |kernels: Vec<&(_, Kernel)>| {
        let names: Vec<&str> =
            kernels.iter().take(20).map(|(_, kernel)| kernel.name.as_str()).collect();
        format!("{}{}", names.join(", "), if kernels.len() > names.len() { ", ..." } else { "" })
    };
    match (exact, &matching[..]) {
        (Some((object, kernel)), _) | (_, &[(object, kernel)]) => {
            Ok((target, (*object).clone(), kernel.clone()))
        }
        _ if kernels.is_empty() => Err("it has no kernel".into()),
        (_, []) => {
            let (name, all) = (name.unwrap_or_default(), list(kernels.iter().collect()));
            Err(format!("it has no kernel `{name}`, only {all}"))
        }
        _ => Err(format!("say which `kernel` to run: {}", list(matching))),
    }
}

/// Whether a symbol is that of the C++ function `name`, which may have namespaces.
fn is_called(symbol: &str, name: &str) -> bool {
    let parts: String = name.split("::").map(|part| format!("{}{part}", part.len())).collect();
    let rest = ["_ZN", "_ZL", "_Z"]
        .iter()
        .find_map(|prefix| symbol.strip_prefix(prefix)?.strip_prefix(&parts));
    // A nested name goes on until an `E`, or its template arguments.
    rest.is_some_and(|rest| !symbol.starts_with("_ZN") || rest.starts_with(['E', 'I']))
}

fn shape(
    written: &format::Written,
    kernel: &Kernel,
    lds_bytes: u32,
) -> std::result::Result<Shape, String> {
    let groups = format::dimensions("grid", &written.grid)?;
    let group = format::dimensions("block", &written.block)?;
    let metadata = kernel.metadata.as_ref();
    let limit = metadata.and_then(|it| it.max_group_items).unwrap_or(GROUP_LIMIT).min(GROUP_LIMIT);
    let items = group.iter().fold(1u32, |product, &size| product.saturating_mul(size));
    if items > limit {
        return Err(format!("`block` has {items} work-items, and {} allows {limit}", kernel.name));
    }
    if let Some(required) = metadata.and_then(|it| it.required_group).filter(|&it| it != group) {
        return Err(format!("{} was compiled for `block = {required:?}`", kernel.name));
    }
    let mut grid = groups;
    for (size, group) in grid.iter_mut().zip(group) {
        *size = size.checked_mul(group).ok_or("`grid` times `block` must stay below 2^32")?;
    }
    let grid = written.capture.as_ref().map_or(grid, |capture| capture.work_items);
    let is_dynamic =
        kernel.descriptor.uses_dynamic_stack() || metadata.is_some_and(|it| it.uses_dynamic_stack);
    let stack = written.stack.unwrap_or(if is_dynamic { DEFAULT_STACK } else { 0 });
    Ok(Shape {
        grid,
        group,
        private_bytes: kernel.descriptor.private_bytes().saturating_add(stack),
        lds_bytes,
    })
}

impl Files<'_> {
    fn path(&self, name: &str) -> PathBuf {
        match self {
            Self::Folder(folder) => folder.join(name),
            Self::Memory(_) => Path::new(".").join(name),
        }
    }

    fn read(&self, name: &str) -> std::result::Result<Vec<u8>, String> {
        let Self::Memory(files) = self else { return read(&self.path(name), DATA_LIMIT) };
        let found = files.iter().find(|(known, _)| *known == name);
        found.map(|(_, bytes)| bytes.to_vec()).ok_or_else(|| "there is no such file".into())
    }
}

/// Reads only a regular file: a pipe or a device might never end.
fn read(path: &Path, limit: u64) -> std::result::Result<Vec<u8>, String> {
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_file() {
        return Err("it is not a regular file".into());
    }
    if metadata.len() > limit {
        return Err(format!("it is larger than the limit of {} bytes", grouped(limit)));
    }
    std::fs::read(path).map_err(|error| error.to_string())
}

impl Plan {
    /// The kernarg segment's size, which also covers arguments that faulty metadata puts beyond it.
    pub fn kernarg_bytes(&self) -> u64 {
        let declared = self.kernel.metadata.as_ref().map_or(0, |metadata| metadata.kernarg_bytes);
        let ends = self.arguments.iter().map(|argument| {
            let size = if let Content::Bytes(bytes) = &argument.content { bytes.len() } else { 8 };
            argument.offset.saturating_add(size as u32)
        });
        let size = ends.fold(declared.max(self.kernel.descriptor.kernarg_bytes()), u32::max);
        size.clamp(1, KERNARG_LIMIT).into()
    }
}
