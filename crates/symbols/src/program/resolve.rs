//! Turns location specs into places in the code.

use gimli::constants;

use super::{Program, Scope};
use crate::dwarf::{Pattern, Row, Unit};
use crate::{
    Block, Class, Error, Kind, LineOffset, Module, Position, Result, SourceFile, Spec, Symbol,
};

/// What clang calls the host function that launches a kernel.
const STUB: &str = "__device_stub__";

/// A place for a breakpoint.
#[derive(Clone, Debug)]
pub struct Site {
    pub address: u64,
    pub module: Module,
    /// The function that was asked for or holds the line. It may be an inlined copy.
    pub function: Option<Symbol>,
    pub position: Option<Position>,
}

impl Module {
    fn site(&self, address: u64) -> Site {
        Site {
            address,
            module: self.clone(),
            function: self.block_at(address).and_then(|block| block.function_block().function()),
            position: self.line_at(address).map(|line| line.position()),
        }
    }

    fn function_entries(&self, pattern: &Pattern, name: &str, is_thorough: bool) -> Vec<Site> {
        let mut symbols = self.elf_matches(pattern);
        symbols.extend(self.elf_symbol(name));
        let is_stub = |linkage_name: &str| linkage_name.contains(STUB) && !name.contains(STUB);
        symbols.retain(|symbol| symbol.is_code && !is_stub(symbol.linkage_name));
        let mut sites = Vec::new();
        if is_thorough || !symbols.is_empty() || !self.file.is_system_library() {
            let named =
                self.named(pattern.key()).filter(|die| die.is_function() && pattern.matches(*die));
            for die in named.filter(|die| !die.linkage_name().is_some_and(is_stub)) {
                let Some(block) = Block::of(self, die) else { continue };
                sites.push(Site { function: block.function(), ..self.site(block.entry()) });
            }
        }
        sites.extend(symbols.iter().map(|symbol| {
            let function = self.block_at(symbol.address).and_then(|b| b.outermost().function());
            Site { function, ..self.site(symbol.address) }
        }));
        sites
    }
}

impl Site {
    /// HIP loads all of LLVM, which has a method for most names that a kernel may have.
    fn is_a_librarys_namesake(&self, name: &str) -> bool {
        let is_foreign = self.function.is_none() || self.module.file.is_system_library();
        let is_scoped = |symbol: crate::ElfSymbol| symbol.name().contains(&format!("::{name}"));
        let symbol = self.module.elf_symbol_at(self.address);
        !self.module.is_gpu() && is_foreign && symbol.is_some_and(is_scoped)
    }

    /// Moves it to the end of the prologue, if it is in one.
    #[must_use]
    pub fn after_prologue(self) -> Self {
        let body = self.function.as_ref().and_then(Symbol::block);
        let entry = match &body {
            Some(body) if body.is_inlined() => return self,
            Some(body) => body.entry(),
            None => self.address,
        };
        let address = self.module.after_prologue(entry);
        match (entry..address).contains(&self.address) {
            true => Self { function: self.function, ..self.module.site(address) },
            false => self,
        }
    }
}

fn tidy(mut sites: Vec<Site>) -> Vec<Site> {
    sites.sort_by_key(|site| (site.module.is_embedded(), site.address));
    sites.dedup_by(|a, b| a.address == b.address && a.module == b.module);
    sites
}

impl Program {
    /// Makes a spec mean the same wherever the program stands later: a bare or relative line gets the
    /// file of `default`, and a bare label gets the function of `scope`.
    pub fn anchor(&self, spec: &Spec, default: Option<&Position>, scope: &Scope) -> Result<Spec> {
        let mut spec = spec.clone();
        let body = scope.block.as_ref().map(Block::function_block);
        let here = || body.as_ref()?.function().map(|function| function.name().to_owned());
        let is_label = |name| body.as_ref().is_some_and(|body| label_in(body, name).is_some());
        match (&spec.file, &spec.function, &spec.label) {
            (None, Some(name), None) if !spec.is_explicit && is_label(name) => {
                spec.label = std::mem::replace(&mut spec.function, here());
            }
            (_, None, Some(label)) => {
                let missing = format!("No label \"{label}\" defined in current function.");
                spec.function = Some(here().ok_or(Error::NotFound(missing))?);
            }
            (file, None, None) => {
                let main = || self.main_position().filter(|_| default.is_none());
                let base = default.cloned().or_else(main);
                let no_symbols = "No symbol table is loaded.  Use the \"file\" command.";
                if file.is_none() {
                    let base = base.as_ref().ok_or(Error::NotFound(no_symbols.into()))?;
                    spec.file = Some(base.file.path().to_string_lossy().into_owned());
                    spec.is_in_default_file = true;
                }
                let line = i64::from(base.map_or(0, |base| base.line));
                spec.line = Some(match spec.line.unwrap_or(LineOffset::Relative(0)) {
                    LineOffset::Relative(offset) => {
                        let line = line.saturating_add(offset).clamp(1, u32::MAX.into());
                        LineOffset::Absolute(line as u32)
                    }
                    absolute => absolute,
                });
            }
            _ => {}
        }
        Ok(spec)
    }

    /// The breakpoint sites of an anchored spec, past prologues, sorted by address and never none.
    /// Fails with [`Error::NotLoaded`] if they are all in embedded code, else [`Error::NotFound`].
    pub fn resolve(&self, spec: &Spec) -> Result<Vec<Site>> {
        let sites = self.sites(spec)?.into_iter().filter(|site| !site.module.is_embedded());
        let sites = tidy(match spec.label {
            Some(_) => sites.collect(),
            None => sites.map(Site::after_prologue).collect(),
        });
        match sites.is_empty() {
            true => {
                Err(Error::NotLoaded(format!("\"{spec}\" is in GPU code that is not loaded yet.")))
            }
            false => Ok(sites),
        }
    }

    /// The places that an anchored spec names, in embedded code too, with no prologue skipped.
    pub fn sites(&self, spec: &Spec) -> Result<Vec<Site>> {
        let units = spec.file.as_ref().map(|file| (file, self.units_with_file(file)));
        if let Some((file, units)) = &units
            && units.is_empty()
        {
            return Err(self.not_found(format!("No source file named {file}.")));
        }
        let sites = match (&spec.function, units, spec.line) {
            (Some(name), ..) => self.function_sites(spec, name)?,
            (None, Some((file, units)), Some(LineOffset::Absolute(line))) => {
                let sites = line_sites(&units, file, line);
                if sites.is_empty() {
                    return Err(Error::NotFound(match spec.is_in_default_file {
                        true => format!("No line {line} in the current file."),
                        false => format!("No line {line} in file \"{file}\"."),
                    }));
                }
                sites
            }
            _ => return Err(Error::Other("No default breakpoint location now selected.".into())),
        };
        Ok(tidy(sites))
    }

    fn not_found(&self, message: String) -> Error {
        Error::NotFound(match self.modules.is_empty() && self.embedded.is_empty() {
            true => "No symbol table is loaded.  Use the \"file\" command.".into(),
            false => message,
        })
    }

    /// A function's name as its mangled one spells it: `f(std::string)` has `std::basic_string<...>`.
    fn without_typedefs(&self, name: &str) -> String {
        let is_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | ':');
        let resolved = |path: &str| {
            let (mut known, scope) = (String::new(), Scope::default());
            for component in path.split_inclusive("::") {
                let word = component.trim_end_matches(':');
                known += word;
                let ty = self.lookup_type(&known, &scope);
                if let Some(ty) = ty.filter(|ty| matches!(ty.kind(), Kind::Typedef(_))) {
                    known = ty.without_typedefs().declaration("");
                }
                known += &component[word.len()..];
            }
            known
        };
        let pieces = name.split_inclusive(|c| !is_name(c)).map(|piece| {
            let (path, mark) = piece.split_at(piece.trim_end_matches(|c| !is_name(c)).len());
            if path.is_empty() || path.starts_with(':') {
                piece.into()
            } else {
                resolved(path) + mark
            }
        });
        pieces.collect()
    }

    fn function_sites(&self, spec: &Spec, name: &str) -> Result<Vec<Site>> {
        let search = |name: &str, is_thorough| -> Vec<Site> {
            let pattern = Pattern::new(name, !spec.is_qualified);
            self.known_modules()
                .flat_map(|m| m.function_entries(&pattern, name, is_thorough))
                .collect()
        };
        let stub = || {
            Some(
                self.modules
                    .first()?
                    .site(self.lookup_elf(name, &Scope::default()).filter(|s| s.is_code)?.address),
            )
        };
        let mut sites = search(name, false);
        if sites.is_empty() {
            sites = search(name, true);
        }
        if sites.is_empty() && name.contains(['(', '<', ':']) {
            sites = search(&self.without_typedefs(name), false);
        }
        // An indirect function's symbol is only its resolver, so the calls to it are caught instead.
        let is_resolver = |site: &Site| {
            let symbol = site.module.elf_symbol(name);
            symbol.is_some_and(|it| it.is_indirect && it.address == site.address)
        };
        if sites.iter().any(is_resolver) {
            let stubs = self.modules.iter().filter_map(|it| it.elf_symbol(&format!("{name}@plt")));
            let calls: Vec<_> = stubs.map(|stub| stub.module.site(stub.address)).collect();
            sites.retain(|site| calls.is_empty() || !is_resolver(site));
            sites.extend(calls);
        }
        if sites.is_empty() && !name.contains(STUB) {
            sites.extend(stub());
        }
        if sites.iter().any(|site| site.module.is_gpu()) {
            sites.retain(|site| !site.is_a_librarys_namesake(name));
        }
        if let Some(file) = &spec.file {
            sites.retain(|site| {
                let declared = site.function.as_ref().and_then(Symbol::position);
                declared.iter().chain(&site.position).any(|position| position.file.is_named(file))
            });
        }
        if sites.is_empty() {
            let place =
                spec.file.as_ref().map(|file| format!(" in \"{file}\"")).unwrap_or_default();
            return Err(self.not_found(format!("Function \"{name}\" not defined{place}.")));
        }
        let Some(label) = &spec.label else { return Ok(sites) };
        let labelled = sites.into_iter().filter_map(|site| {
            let symbol = label_in(&site.function.as_ref()?.block()?, label)?;
            let address = site.module.loaded(symbol.die().address(constants::DW_AT_low_pc)?);
            Some(Site { address, position: symbol.position(), ..site })
        });
        let missing = format!("No label \"{label}\" defined in function \"{name}\".");
        Some(labelled.collect::<Vec<_>>())
            .filter(|all| !all.is_empty())
            .ok_or(Error::NotFound(missing))
    }

    /// The units that use a source file. System libraries count only if no other module has it.
    pub(super) fn units_with_file(&self, file: &str) -> Vec<(&Module, &'static Unit)> {
        let base = file.rsplit('/').next().unwrap_or_default();
        let search = |in_system: bool| -> Vec<_> {
            let modules = self.known_modules().filter(|m| m.file.is_system_library() == in_system);
            let modules = modules.filter(|module| module.file.may_have_source(base));
            let units =
                modules.flat_map(|module| module.units().iter().map(move |unit| (module, unit)));
            let has_it = |unit: &Unit| {
                unit.has_file_named(base) && unit.files().iter().any(|f| f.is_named(file))
            };
            units.filter(|(_, unit)| has_it(unit)).collect()
        };
        Some(search(false)).filter(|units| !units.is_empty()).unwrap_or_else(|| search(true))
    }

    /// The source files that a user may mean by `name`.
    pub fn files_named(&self, name: &str) -> Vec<SourceFile> {
        let mut all = Vec::new();
        for file in self.units_with_file(name).iter().flat_map(|(_, unit)| unit.files()) {
            if file.is_named(name) && !all.contains(file) {
                all.push(file.clone());
            }
        }
        all
    }

    /// The site of `*ADDRESS`, if a module holds it.
    pub fn site_at(&self, address: u64) -> Option<Site> {
        Some(self.module_at(address)?.site(address))
    }

    /// The first line of the body of `main`, or else of the first kernel: the default position before
    /// the program runs.
    pub fn main_position(&self) -> Option<Position> {
        let module = self.known_modules().next()?;
        let entry = match module.is_gpu() {
            true => module.elf_symbols().find(|s| s.is_code && module.is_kernel(s.address))?,
            false => module.elf_symbol("main")?,
        };
        let body = module.after_prologue(entry.address);
        // It may start with a call that was inlined from a header.
        let outermost = self.frames_at(body).pop().and_then(|frame| frame.position);
        outermost.or_else(|| Some(module.line_at(body)?.position()))
    }
}

fn label_in(body: &Block, name: &str) -> Option<Symbol> {
    let mut symbols = body.inward().flat_map(|block| block.symbols());
    symbols.find(|symbol| symbol.class() == Class::Label && symbol.name() == name)
}

/// One site in each block that has code for the line, or else for the nearest line after it. Embedded
/// GPU code competes for the nearest, so a kernel's line never slides to a host function.
fn line_sites(units: &[(&Module, &'static Unit)], file: &str, line: u32) -> Vec<Site> {
    let mut rows: Vec<(&Module, &'static Unit, Row)> = Vec::new();
    for &(module, unit) in units {
        let is_wanted: Vec<_> = unit.files().iter().map(|other| other.is_named(file)).collect();
        let is_candidate = |row: &&Row| {
            row.is_statement
                && row.line >= line.max(1)
                && is_wanted.get(usize::from(row.file)) == Some(&true)
        };
        rows.extend(unit.lines().rows.iter().filter(is_candidate).map(|row| (module, unit, *row)));
    }
    rows.sort_by_key(|(_, _, row)| row.line);
    let is_stub = |(module, _, row): &&(&Module, &Unit, Row)| {
        let symbol = module.elf_symbol_at(module.loaded(row.address));
        symbol.is_some_and(|symbol| symbol.linkage_name.contains(STUB))
    };
    let mut rows = rows.iter().filter(|row| !is_stub(row)).peekable();
    let nearest = rows.peek().map(|(_, _, row)| row.line);
    let (mut sites, mut blocks) = (Vec::new(), Vec::new());
    for (module, unit, row) in rows.take_while(|(_, _, row)| Some(row.line) == nearest) {
        let address = module.loaded(row.address);
        let block = module.block_at(address);
        if block.is_none() || !blocks.contains(&block) {
            let position = unit.file(row.file.into()).map(|file| Position { file, line: row.line });
            sites.push(Site { position, ..module.site(address) });
            blocks.push(block);
        }
    }
    sites
}
