//! Lists of all that a program has, for searches and completion.

use std::collections::BTreeSet;

use gimli::constants;

use super::{Program, Scope};
use crate::dwarf::{Die, Pattern, Unit};
use crate::{Compilation, Module, SourceFile, Symbol, names};

fn is_listed(die: Die) -> bool {
    (!die.is_declaration() || die.has(constants::DW_AT_const_value))
        && !matches!(
            die.tag,
            constants::DW_TAG_inlined_subroutine | constants::DW_TAG_imported_declaration
        )
}

impl Unit {
    fn compilation(&'static self) -> Compilation {
        Compilation {
            file: self.file(0),
            language: self.language(),
            producer: self.summary().producer,
            dwarf_version: self.encoding().version,
            has_macros: self.macros().is_some(),
        }
    }
}

impl Module {
    /// All that is defined outside functions. This reads every unit.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        let entries = self.units().iter().flat_map(Unit::all_named);
        entries.filter(|die| is_listed(*die)).map(|die| Symbol::new(self, die, None))
    }

    /// Every file that its units use, once each.
    pub fn source_files(&self) -> Vec<SourceFile> {
        let mut seen = BTreeSet::new();
        let files = self.units().iter().flat_map(Unit::files);
        files.filter(|file| seen.insert(file.path())).cloned().collect()
    }
}

impl Symbol {
    /// The unit that defines it.
    pub fn compilation(&self) -> Compilation {
        self.die().unit.compilation()
    }

    /// All that its unit defines outside functions, in order.
    pub fn neighbours(&self) -> Vec<Symbol> {
        let mut entries: Vec<_> =
            self.die().unit.all_named().filter(|die| is_listed(*die)).collect();
        entries.sort_by_key(|die| die.offset);
        entries.into_iter().map(|die| Symbol::new(self.module(), die, None)).collect()
    }
}

impl Program {
    /// Every definition, outside functions, that has this qualified name.
    pub fn definitions(&self, name: &str) -> Vec<Symbol> {
        let pattern = Pattern::new(name, false);
        let mut all = Vec::new();
        for module in self.known_modules() {
            let entries =
                module.named(pattern.key()).filter(|die| is_listed(*die) && pattern.matches(*die));
            all.extend(entries.map(|die| Symbol::new(module, die, None)));
        }
        all
    }

    /// The first unit that uses the file.
    pub fn compilation_of(&self, file: &SourceFile) -> Option<Compilation> {
        let units = self.units_with_file(&file.path().to_string_lossy());
        units.first().map(|(_, unit)| unit.compilation())
    }

    /// The lines of the file that have code, in order.
    pub fn lines_of(&self, file: &SourceFile) -> Vec<crate::Line> {
        let mut lines = Vec::new();
        for (module, unit) in self.units_with_file(&file.path().to_string_lossy()) {
            for [row, next] in unit.lines().rows.array_windows() {
                if row.line != 0
                    && !module.is_embedded()
                    && unit.file(row.file.into()).as_ref() == Some(file)
                {
                    let range = module.loaded(row.address)..module.loaded(next.address);
                    let (file, line, is_statement) = (file.clone(), row.line, row.is_statement);
                    lines.push(crate::Line { file, line, range, is_statement });
                }
            }
        }
        lines
    }

    /// The modules whose debug information completion reads.
    fn own_modules(&self) -> impl Iterator<Item = &Module> {
        self.known_modules().filter(|module| !module.file.is_system_library())
    }

    /// The names in the ELF tables that need no demangling.
    fn plain_names(&self, prefix: &str, only_code: bool) -> impl Iterator<Item = String> {
        let found = self
            .modules
            .iter()
            .flat_map(move |module| module.file.symbols().containing(prefix).to_vec());
        let found = found
            .filter(move |entry| entry.name.starts_with(prefix) && (entry.is_code || !only_code));
        found
            .filter(move |entry| prefix.starts_with("_Z") || !entry.name.starts_with("_Z"))
            .map(|entry| entry.name.into())
    }

    /// The sorted names of symbols that start with `prefix`.
    pub fn complete_name(&self, prefix: &str, scope: &Scope) -> Vec<String> {
        let locals = scope.block.iter().flat_map(|block| block.outward()).flat_map(|b| b.symbols());
        let symbols = locals.chain(self.own_modules().flat_map(Module::symbols));
        let is_qualified = prefix.contains("::");
        let names = symbols.filter_map(|symbol| {
            let outermost =
                || symbol.die().declaring_scope().is_none_or(|scope| !scope.is_record());
            (is_qualified || outermost()).then(|| symbol.name().to_owned())
        });
        let names =
            names.filter(|name| name.starts_with(prefix)).chain(self.plain_names(prefix, false));
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The sorted names of functions and source files that start with `prefix`. A function's name
    /// may also match without its leading scopes.
    pub fn complete_location(&self, prefix: &str) -> Vec<String> {
        let mut all: BTreeSet<String> = self.plain_names(prefix, true).collect();
        for module in self.own_modules() {
            for function in module.symbols().filter(|symbol| symbol.die().is_function()) {
                let name = function.full_name();
                let name = if name == "main()" { "main".into() } else { name };
                let components = names::components(&name);
                let mut tails =
                    (0..components.len()).map(|skipped| components[skipped..].join("::"));
                all.extend(tails.find(|tail| tail.starts_with(prefix)));
            }
            for file in module.source_files() {
                let base = file.name().rsplit('/').next().unwrap_or_default();
                all.extend(
                    [file.name(), base]
                        .into_iter()
                        .find(|n| n.starts_with(prefix))
                        .map(String::from),
                );
            }
        }
        all.into_iter().collect()
    }
}
