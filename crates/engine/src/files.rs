//! The files that make up the program: its executable, libraries and code objects.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use isa::Chip;
use machine::gpu::{CodeObject, CodeObjectId};
use rustc_hash::FxHashSet;
use symbols::{LineOffset, Module, Position, Program, Scope, Spec};
use target::LaunchFile;

use crate::{Breakpoint, Engine, Error, Event, Library, Place, Result};

#[derive(Default)]
pub struct Files {
    pub path: Option<PathBuf>,
    /// A launch file has none.
    pub executable: Option<Module>,
    pub launch_file: Option<LaunchFile>,
    /// Shared, so that it can be read while the engine is borrowed.
    pub program: Rc<Program>,
    loaded: Vec<Loaded>,
    /// The libraries that the user has been warned of.
    unreadable: FxHashSet<PathBuf>,
    /// The libraries whose GPU code the program has been told of.
    embedded: FxHashSet<String>,
    default_source: Option<Position>,
}

impl From<Program> for Files {
    fn from(program: Program) -> Self {
        Self { program: Rc::new(program), ..Self::default() }
    }
}

struct Loaded {
    origin: Origin,
    module: Module,
}

#[derive(PartialEq)]
enum Origin {
    Host(target::Library),
    Gpu(CodeObjectId),
}

/// The libraries or code objects that came and went at one time.
#[derive(Default)]
pub struct Changes {
    pub loaded: Vec<Library>,
    pub unloaded: Vec<Library>,
}

fn describe(module: &Module) -> Library {
    Library {
        name: module.name().into(),
        text: module.section(".text").map_or(0..0, |text| text.range),
        has_debug_info: module.has_debug_info(),
        on_gpu: module.is_gpu(),
    }
}

/// A library that lives in memory, as our own runtime does, is a new file in every run. Reading it
/// by its contents lets the runs share one copy.
fn open_library(path: &Path) -> symbols::Result<Module> {
    let link = std::fs::read_link(path).unwrap_or_default();
    let in_memory = link.to_str().and_then(|it| it.strip_suffix(" (deleted)")?.strip_prefix('/'));
    match in_memory.and_then(|name| Some((name, std::fs::read(path).ok()?))) {
        Some((name, image)) => Module::from_bytes(name, &image),
        None => Module::open(path),
    }
}

impl Engine {
    /// An executable or a launch file. Breakpoints are resolved anew.
    pub fn load_program(&mut self, path: &Path) -> Result<()> {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        if LaunchFile::is_one(&path) {
            let file =
                LaunchFile::open(&path, &self.settings.device).map_err(target::Error::from)?;
            return self.load_launch_file(&path, file);
        }
        let running = self.inferior.host.as_mut().map(|host| host.executable()).transpose()?;
        let executable = Module::open(&path)?.at(running.map_or(0, |it| it.load_bias));
        target::choose_chip(&path, &self.settings.device).map_err(target::Error::from)?;
        let mut program = Program::default();
        program.add(executable.clone());
        self.embed_gpu_code(&mut program, &executable);
        self.replace_files(Files {
            path: Some(path),
            executable: Some(executable),
            ..program.into()
        });
        Ok(())
    }

    /// A launch file that is already read, such as one in memory.
    pub fn load_launch_file(&mut self, path: &Path, file: LaunchFile) -> Result<()> {
        let mut program = Program::default();
        program.add_embedded(Module::from_bytes(&path.to_string_lossy(), file.code())?);
        self.replace_files(Files {
            path: Some(path.into()),
            launch_file: Some(file),
            ..program.into()
        });
        Ok(())
    }

    pub fn unload_program(&mut self) {
        self.replace_files(Files::default());
    }

    /// What a live program has loaded stays.
    fn replace_files(&mut self, mut files: Files) {
        if !self.is_live() {
            self.unload_where(|_| true);
        }
        files.loaded = std::mem::take(&mut self.files.loaded);
        let program = Rc::make_mut(&mut files.program);
        files.loaded.iter().for_each(|loaded| program.add(loaded.module.clone()));
        self.files = files;
        self.files_changed();
    }

    /// Moves the executable to where a new process has it, and forgets the last one's libraries.
    /// It is read again if it was rebuilt.
    pub(crate) fn place_executable(&mut self, running: &target::Library) -> Result<()> {
        self.unload_where(|origin| matches!(origin, Origin::Host(_)));
        let path = self.files.path.clone().filter(|_| self.files.executable.is_some());
        let path = path.unwrap_or_else(|| running.path.clone());
        let placed = Module::open(&path)?.at(running.load_bias);
        let Some(old) = self.files.executable.take_if(|old| old.at(running.load_bias) == placed)
        else {
            return self.load_program(&path);
        };
        let program = Rc::make_mut(&mut self.files.program);
        program.remove(&old);
        program.add(placed.clone());
        (self.files.path, self.files.executable) = (Some(path), Some(placed));
        self.files_changed();
        Ok(())
    }

    /// Makes the kernels of `module` known before they are loaded. Damaged GPU code is left for
    /// the run to complain about, so that the host code can still be examined.
    fn embed_gpu_code(&self, program: &mut Program, module: &Module) {
        let objects = codeobj::embedded(module.image()).unwrap_or_default();
        let chip_of = |object: &codeobj::Embedded| Chip::from_name(object.chip());
        let Some(chip) = self.settings.device.chip.or_else(|| objects.iter().find_map(chip_of))
        else {
            return;
        };
        for object in objects.iter().filter(|o| chip_of(o).is_some_and(|built| chip.runs(built))) {
            if let Ok(code) = Module::from_bytes(module.name(), &object.bytes) {
                program.add_embedded(code);
            }
        }
    }

    pub fn program_path(&self) -> Option<&Path> {
        self.files.path.as_deref()
    }

    /// The symbols of the executable, its libraries and its loaded code objects.
    pub fn program(&self) -> &Program {
        &self.files.program
    }

    pub fn libraries(&self) -> Vec<Library> {
        self.files.loaded.iter().map(|loaded| describe(&loaded.module)).collect()
    }

    pub fn place(&self, address: u64) -> Place {
        let program = self.program();
        let function = program.frames_at(address).into_iter().next();
        let line = program.line_at(address);
        Place {
            address,
            function: function.map(|frame| frame.function.full_name()),
            symbol: program.describe(address),
            source: line.map(|line| Position { file: line.file, line: line.line }),
            on_gpu: self.is_gpu_code(address),
        }
    }

    /// The file and line that a location like `42` or `+2` counts from. Every stop sets it; so
    /// should `list` and `frame`.
    pub fn set_default_source(&mut self, source: Option<Position>) {
        self.files.default_source = source;
    }

    pub fn default_source(&mut self) -> Option<Position> {
        self.files.default_source.clone().or_else(|| self.program().main_position())
    }

    /// Without a frame, names are sought from the place that was last listed or stopped at.
    pub(crate) fn default_scope(&self) -> Scope {
        let site = self.files.default_source.as_ref().and_then(|Position { file, line }| {
            let (file, line) = (file.path().to_string_lossy().into(), LineOffset::Absolute(*line));
            let spec = Spec { file: Some(file), line: Some(line), ..Spec::default() };
            self.program().resolve(&spec).ok()?.into_iter().next()
        });
        match site {
            Some(site) => self.program().scope_at(site.address),
            None => Scope { module: self.files.executable.clone(), ..Scope::default() },
        }
    }

    pub(crate) fn is_gpu_code(&self, address: u64) -> bool {
        self.program().module_at(address).is_some_and(Module::is_gpu)
    }

    /// The host's record of a module, which thread-local storage is found by.
    pub(crate) fn host_library(&mut self, module: &Module) -> Result<target::Library> {
        let loaded = self.files.loaded.iter().find(|loaded| loaded.module == *module);
        match loaded.map(|loaded| &loaded.origin) {
            Some(Origin::Host(library)) => Ok(library.clone()),
            _ => Ok(self.inferior.host.as_mut().ok_or(Error::NotRunning)?.executable()?),
        }
    }

    /// Until the dynamic linker's next change, or `read_libraries`.
    pub fn forget_libraries(&mut self) {
        self.unload_where(|origin| matches!(origin, Origin::Host(_)));
        self.files_changed();
    }

    pub fn read_libraries(&mut self) -> Result<()> {
        self.inferior.host.as_ref().ok_or(Error::NotRunning)?;
        self.update_libraries().map(drop)
    }

    /// Follows the dynamic linker's list.
    pub(crate) fn update_libraries(&mut self) -> Result<Changes> {
        let libraries = self.inferior.host()?.libraries()?;
        let unloaded = self.unload_where(
            |origin| matches!(origin, Origin::Host(library) if !libraries.contains(library)),
        );
        let addresses = |it: Breakpoint| it.locations.into_iter().map(|it| it.place.address);
        for Library { name, text, .. } in &unloaded {
            if self.breakpoints().into_iter().flat_map(addresses).any(|it| text.contains(&it)) {
                self.warn(format!(
                    "Temporarily disabling breakpoints for unloaded shared library \"{name}\""
                ));
            }
        }
        let mut changes = Changes { loaded: Vec::new(), unloaded };
        for library in libraries {
            let origin = Origin::Host(library.clone());
            if self.files.loaded.iter().any(|loaded| loaded.origin == origin) {
                continue;
            }
            match open_library(&library.path) {
                Ok(module) => changes.loaded.push(self.load(origin, module.at(library.load_bias))),
                // The kernel's own library has a name, but no file.
                Err(_) if library.path.is_relative() => {}
                Err(error) if self.files.unreadable.insert(library.path.clone()) => {
                    self.warn(format!("Could not load shared library symbols: {error}"));
                }
                Err(_) => {}
            }
        }
        if !changes.loaded.is_empty() || !changes.unloaded.is_empty() {
            self.files_changed();
        }
        Ok(changes)
    }

    pub(crate) fn load_code_object(&mut self, code: &CodeObject) -> Changes {
        let mut changes = Changes::default();
        match Module::from_bytes(&code.uri, &code.image) {
            Ok(module) => {
                changes.loaded.push(self.load(Origin::Gpu(code.id), module.at(code.load_bias)));
                self.files_changed();
            }
            Err(error) => self.warn(format!("Could not load the symbols of GPU code: {error}")),
        }
        changes
    }

    pub(crate) fn unload_code_object(&mut self, id: CodeObjectId) -> Changes {
        let unloaded = self.unload_where(|origin| *origin == Origin::Gpu(id));
        self.files_changed();
        Changes { loaded: Vec::new(), unloaded }
    }

    pub(crate) fn unload_code_objects(&mut self) {
        if !self.unload_where(|origin| matches!(origin, Origin::Gpu(_))).is_empty() {
            self.files_changed();
        }
    }

    fn load(&mut self, origin: Origin, module: Module) -> Library {
        let library = describe(&module);
        let mut program = std::mem::take(&mut self.files.program);
        Rc::make_mut(&mut program).add(module.clone());
        // The kernels of a vendor's library, without debug information, can run to gigabytes.
        if library.has_debug_info
            && !library.on_gpu
            && self.files.embedded.insert(library.name.clone())
        {
            self.embed_gpu_code(Rc::make_mut(&mut program), &module);
        }
        self.files.program = program;
        self.files.loaded.push(Loaded { origin, module });
        self.events.push_back(Event::LibraryLoaded(library.clone()));
        library
    }

    fn unload_where(&mut self, is_gone: impl Fn(&Origin) -> bool) -> Vec<Library> {
        let mut unloaded = Vec::new();
        for Loaded { module, .. } in self.files.loaded.extract_if(.., |it| is_gone(&it.origin)) {
            Rc::make_mut(&mut self.files.program).remove(&module);
            self.breakpoints.traps.forget_in(&mut self.inferior, &module);
            self.events.push_back(Event::LibraryUnloaded(describe(&module)));
            unloaded.push(describe(&module));
        }
        unloaded
    }

    fn files_changed(&mut self) {
        self.generation += 1;
        self.resolve_breakpoints();
    }
}
