//! Launch files: a kernel, a grid and arguments, for code that has no host program.

mod argument;
pub(crate) mod capture;
mod element;
mod files;
mod format;
mod kernel;
pub(crate) mod npy;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use codeobj::Kernel;
use isa::Chip;

pub(crate) use argument::{Argument, Buffer, Content, Data};
use capture::Capture;
use files::Files;
pub(crate) use format::VERSION;
use kernel::find_kernel;

use crate::client::Shape;
use crate::memory::grouped;
use crate::target::Target;
use crate::uri::{file_uri, memory_uri};
use crate::{Config, Device, Error, Result};

const TEXT_LIMIT: u64 = 16 << 20;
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
            let text = String::from_utf8(files::read(path, TEXT_LIMIT)?);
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
