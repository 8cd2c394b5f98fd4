//! What a name means where the program stands, by C++'s rules.

use gimli::constants;

use super::Program;
use super::scope::{Scope, import_target, with_imports};
use crate::dwarf::{Die, Pattern};
use crate::{Class, ElfSymbol, Kind, Module, Symbol, Type, names};

/// Aliases, base classes and directives can form cycles.
const DEEPEST_DETOUR: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Domain {
    /// What a plain name can be: in C, anything but a tag.
    Ordinary,
    /// What can stand before `::`, or name a type alone.
    Types,
    Tags,
    Functions,
}

impl Domain {
    fn admits(self, die: Die) -> bool {
        let is_type = die.is_tagged() && die.unit.language().is_cpp()
            || matches!(
                die.tag,
                constants::DW_TAG_typedef
                    | constants::DW_TAG_base_type
                    | constants::DW_TAG_namespace
                    | constants::DW_TAG_template_type_parameter
            );
        match (self, die.tag) {
            (_, constants::DW_TAG_imported_declaration) => true,
            (_, constants::DW_TAG_inlined_subroutine | constants::DW_TAG_label) => false,
            (_, constants::DW_TAG_imported_module) => false,
            (Self::Ordinary, _) => is_type || !die.is_tagged(),
            (Self::Types, _) => is_type,
            (Self::Tags, _) => die.is_tagged(),
            (Self::Functions, tag) => tag == constants::DW_TAG_subprogram,
        }
    }
}

/// Lower is better: definitions before declarations, and a function or variable hides a tag.
fn rank(die: Die) -> u8 {
    let is_incomplete = die.is_declaration() && !die.has(constants::DW_AT_const_value);
    let is_import = die.tag == constants::DW_TAG_imported_declaration;
    2 * u8::from(is_incomplete || is_import) + u8::from(die.is_tagged())
}

struct Search<'a> {
    program: &'a Program,
    scope: &'a Scope,
    domain: Domain,
    depth: u32,
}

impl Search<'_> {
    fn detour(&self, domain: Domain) -> Option<Self> {
        (self.depth < DEEPEST_DETOUR).then(|| Self { domain, depth: self.depth + 1, ..*self })
    }

    fn local(&self, name: &str) -> Option<Symbol> {
        self.scope.block.as_ref()?.outward().find_map(|block| {
            let named = block.named_entries().filter(|die| die.plain_name() == Some(name));
            let die = named.filter(|die| self.domain.admits(*die)).min_by_key(|die| rank(*die))?;
            match rank(die) < 2 {
                true => Some(Symbol::new(block.module(), die, Some(block.clone()))),
                false => self.settle(block.module(), die),
            }
        })
    }

    /// A parameter of the template that the function is, or of one that it stands in.
    fn template_parameter(&self, name: &str) -> Option<Symbol> {
        let block = self.scope.block.as_ref().filter(|block| block.language().is_cpp())?;
        let owners =
            std::iter::successors(Some(block.function_block().die()), |die| die.declaring_scope());
        let templates =
            owners.take(16).filter(|die| die.name().is_some_and(|name| name.ends_with('>')));
        let is_it = |die: &Die| {
            matches!(
                die.tag,
                constants::DW_TAG_template_type_parameter
                    | constants::DW_TAG_template_value_parameter
            ) && die.name() == Some(name)
                && self.domain.admits(*die)
        };
        let die = templates.flat_map(Die::lineage).flat_map(Die::children).find(is_it)?;
        Some(Symbol::new(block.module(), die, None))
    }

    fn anywhere(&self, name: &str) -> Option<Symbol> {
        self.local(name)
            .or_else(|| self.template_parameter(name))
            .or_else(|| self.outside_functions(name))
            .or_else(|| self.by_qualifier(name))
    }

    fn patterns(&self, name: &str) -> Vec<Pattern> {
        let prefixes =
            if name.starts_with("::") { vec![String::new()] } else { self.scope.prefixes() };
        prefixes.iter().map(|prefix| Pattern::new(&format!("{prefix}{name}"), false)).collect()
    }

    fn outside_functions(&self, name: &str) -> Option<Symbol> {
        let patterns = self.patterns(name);
        // A unit declares what its code uses, so what it has is nearer than anything elsewhere.
        let in_unit = self.scope.unit().and_then(|(module, unit)| {
            let best = |pattern: &Pattern| self.best(pattern, unit.named(pattern.key()));
            self.settle(module, patterns.iter().find_map(best)?)
        });
        in_unit.or_else(|| {
            let (module, die) = patterns.iter().find_map(|pattern| self.in_modules(pattern))?;
            self.settle(module, die)
        })
    }

    fn best(&self, pattern: &Pattern, entries: impl Iterator<Item = Die>) -> Option<Die> {
        let mut best: Option<Die> = None;
        for die in entries.filter(|die| self.domain.admits(*die) && pattern.matches(*die)) {
            // Reading on in other units would cost much and seldom find better.
            if best.is_some_and(|best| rank(best) < 2 && !std::ptr::eq(best.unit, die.unit)) {
                break;
            }
            let is_private =
                |die: Die| die.is_function() && !die.inherits_flag(constants::DW_AT_external);
            if best.is_none_or(|best| (rank(die), is_private(die)) < (rank(best), is_private(best)))
            {
                best = Some(die);
            }
            let is_last_word = die.is_tagged() || die.tag == constants::DW_TAG_namespace;
            if rank(die) == 0 && !is_private(die)
                || rank(die) < 2 && is_last_word && self.domain != Domain::Ordinary
            {
                break;
            }
        }
        best
    }

    fn in_modules(&self, pattern: &Pattern) -> Option<(&Module, Die)> {
        let mut declared = None;
        for module in self.program.search_order(self.scope) {
            match self.best(pattern, module.named(pattern.key())) {
                Some(die) if rank(die) < 2 => {
                    return self.global_namesake(pattern, module, die).or(Some((module, die)));
                }
                Some(die) => declared = declared.or(Some((module, die))),
                None => {}
            }
        }
        declared
    }

    /// Outside its own unit, a `static` yields to a global of the same name, unless that is a system
    /// library's or on the other processor.
    fn global_namesake(
        &self,
        pattern: &Pattern,
        home: &Module,
        found: Die,
    ) -> Option<(&Module, Die)> {
        let is_global = |die: &Die| die.inherits_flag(constants::DW_AT_external);
        if self.domain != Domain::Ordinary || is_global(&found) {
            return None;
        }
        self.program.search_order(self.scope).into_iter().find_map(|module| {
            let is_peer = module.is_gpu() == home.is_gpu() && !module.file.is_system_library();
            // The symbol table says cheaply whether there is one to look for.
            is_peer.then(|| module.elf_symbol(pattern.key()))?.filter(|it| it.is_global)?;
            let named = module.named(pattern.key()).filter(|die| is_global(die) && rank(*die) < 2);
            Some((module, self.best(pattern, named)?))
        })
    }

    /// Goes from an import or a declaration to the definition, where there is one.
    fn settle(&self, module: &Module, die: Die) -> Option<Symbol> {
        let die = import_target(die).filter(|target| self.domain.admits(*target))?;
        let is_abstract = die.is_function() && die.ranges().is_empty();
        let (mut module, mut die) = (module, die);
        if !die.is_tagged() && rank(die) >= 2 || is_abstract {
            let name = if is_abstract { die.function_name() } else { die.qualified_name()? };
            let name =
                if die.linkage_name().is_some() { &name } else { names::split_parameters(&name).0 };
            match self.in_modules(&Pattern::new(name, false)).filter(|(_, die)| rank(*die) < 2) {
                Some(definition) => (module, die) = definition,
                None if is_abstract => return None,
                None => {}
            }
        }
        let on_device = self.device_variable(module, die);
        on_device
            .or_else(|| Some(Symbol::with_storage(module, die, None, self.storage(module, die))))
    }

    /// The host has a variable for each `__device__` and `__constant__` one, but only its address is
    /// ever used, as a handle. The name means the one that holds the value.
    fn device_variable(&self, module: &Module, die: Die) -> Option<Symbol> {
        let handle = Symbol::new(module, die, None);
        if module.is_gpu() || handle.class() != Class::Variable || handle.is_constant() {
            return None;
        }
        let pattern = Pattern::new(handle.name(), false);
        self.program.known_modules().filter(|module| module.is_gpu()).find_map(|module| {
            let variable =
                Symbol::new(module, self.best(&pattern, module.named(pattern.key()))?, None);
            // A constant is on both sides, and the host's can be read at any time.
            let is_usable = !module.is_embedded() || !handle.ty().is_read_only();
            let is_same =
                variable.position()? == handle.position()? && variable.ty() == handle.ty();
            (is_same && is_usable && !variable.is_optimized_out()).then_some(variable)
        })
    }

    /// The ELF symbol that holds a variable which is only declared, or which the executable has copied
    /// out of its library.
    fn storage(&self, module: &Module, die: Die) -> Option<ElfSymbol> {
        let is_variable = matches!(die.tag, constants::DW_TAG_variable | constants::DW_TAG_member);
        let is_visible = is_variable && die.inherits_flag(constants::DW_AT_external);
        let name = die.linkage_name().or(die.name()).filter(|_| is_visible)?;
        if rank(die) >= 2 {
            let demangled = || self.program.lookup_elf(&die.qualified_name()?, self.scope);
            let is_mangled = die.linkage_name().is_some() || die.declaring_scope().is_none();
            return if is_mangled {
                self.program.lookup_elf(name, self.scope)
            } else {
                demangled()
            };
        }
        let executable =
            self.program.modules.first().filter(|first| *first != module && !module.is_gpu())?;
        executable.elf_symbol(name).filter(|copy| copy.is_global && !copy.is_code)
    }

    /// Looks up `A::b` by finding what `A` is: an alias, a derived class, an enum or a function.
    fn by_qualifier(&self, name: &str) -> Option<Symbol> {
        let last = *names::components(name).last()?;
        let qualifier =
            name.strip_suffix(last)?.strip_suffix("::").filter(|rest| !rest.is_empty())?;
        let Some(owner) = self.detour(Domain::Types)?.anywhere(qualifier) else {
            let function = self.detour(Domain::Functions)?.anywhere(qualifier)?;
            return Search { scope: &function.block()?.into(), ..*self }.local(last);
        };
        self.member(&owner, owner.ty().strip(), last)
    }

    fn member(&self, owner: &Symbol, ty: &Type, name: &str) -> Option<Symbol> {
        let search = self.detour(self.domain)?;
        if let Kind::Enum(_) = ty.kind() {
            let is_enum = |die: &Die| die.tag == constants::DW_TAG_enumeration_type;
            let chain = std::iter::successors(Some(owner.die()), |die| die.type_die());
            let enumerators = chain.take(16).find(is_enum)?.children();
            let die = enumerators.into_iter().find(|die| die.name() == Some(name))?;
            return Some(Symbol::new(owner.module(), die, None))
                .filter(|_| self.domain.admits(die));
        }
        let prefixes = with_imports(owner.die().unit, vec![format!("{}::", ty.name()?)]);
        let own = prefixes
            .iter()
            .find_map(|prefix| search.outside_functions(&format!("::{prefix}{name}")));
        own.or_else(|| {
            ty.members()?.bases.iter().find_map(|base| search.member(owner, base.ty.strip(), name))
        })
    }
}

impl Module {
    pub(super) fn named(&self, key: &str) -> impl Iterator<Item = Die> {
        let dwarf = self.file.may_name(key).then(|| self.file.dwarf()).flatten();
        dwarf.into_iter().flat_map(move |dwarf| dwarf.named(key))
    }

    /// The entry of the procedure linkage table through which it calls a function.
    pub(super) fn stub_for(&self, pattern: &Pattern, name: &str) -> Option<ElfSymbol> {
        let is_it = |callee: &str| {
            callee == name
                || names::demangle_function(callee).is_some_and(|it| pattern.matches_text(&it))
        };
        let mut stubs = self.file.symbols().stubs().iter();
        stubs.find(|stub| is_it(stub.name.trim_end_matches("@plt"))).map(|it| self.elf_entry(*it))
    }

    /// The ELF symbols whose demangled names match.
    pub(super) fn elf_matches(&self, pattern: &Pattern) -> Vec<ElfSymbol> {
        let key = pattern.key().trim_start_matches('~');
        // An operator's name is mangled beyond recognition.
        let fragment = if key.starts_with("operator") { "_Z" } else { key };
        let mangled = format!("{}{key}", key.len());
        let symbols = self.file.symbols().containing(fragment);
        let matching = symbols.iter().filter(|entry| match entry.name.starts_with("_Z") {
            true if fragment == key && !entry.name.contains(&mangled) => false,
            true => {
                names::demangle_function(entry.name).is_some_and(|name| pattern.matches_text(&name))
            }
            false => entry.name == key && pattern.matches_text(entry.name),
        });
        matching.map(|entry| self.elf_entry(*entry)).collect()
    }
}

impl Program {
    fn search_order<'a>(&'a self, scope: &Scope) -> Vec<&'a Module> {
        let on_gpu = scope.module.as_ref().is_some_and(Module::is_gpu);
        let mut modules: Vec<_> = self.known_modules().collect();
        modules.sort_by_key(|module| {
            let (is_other, is_system) =
                (scope.module.as_ref() != Some(module), module.file.is_system_library());
            // After a crash the frame is the C library's, but `lock` still means the program's.
            let is_far = is_other || is_system && !on_gpu;
            (is_far, is_system, is_other, module.is_gpu() != on_gpu, module.is_embedded())
        });
        modules
    }

    fn search<'a>(&'a self, scope: &'a Scope, domain: Domain) -> Search<'a> {
        Search { program: self, scope, domain, depth: 0 }
    }

    /// Only in the scope's blocks, out to its function. In a method, members of `this` come next.
    pub fn lookup_local(&self, name: &str, scope: &Scope) -> Option<Symbol> {
        self.search(scope, Domain::Ordinary).local(name)
    }

    /// Anything that a name in an expression can be: in the blocks, the enclosing namespaces and
    /// classes, what they import, the unit, then all modules. The name may be qualified, start with
    /// `::`, have template arguments in any spacing, and a function's may have its parameters.
    pub fn lookup(&self, name: &str, scope: &Scope) -> Option<Symbol> {
        // In a wave, `d` is a local that is out of scope, not a private table of the host's libm.
        let on_gpu = scope.module.as_ref().is_some_and(Module::is_gpu);
        let is_private = |symbol: &Symbol| {
            let is_object = matches!(symbol.class(), Class::Variable | Class::Function);
            is_object && !symbol.is_external() && symbol.module().file.is_system_library()
        };
        let found = self.search(scope, Domain::Ordinary).anywhere(name);
        found.filter(|symbol| !(on_gpu && is_private(symbol))).or_else(|| {
            let mangled = name.starts_with("_Z").then(|| self.lookup_elf(name, scope))??;
            // A name that cannot be demangled stays as it is, and has just been tried.
            let demangled = Some(mangled.name()).filter(|it| !it.starts_with("_Z"));
            self.function_at(mangled.address).or_else(|| self.lookup(&demangled?, scope))
        })
    }

    /// As [`Self::lookup`], for typedefs, base types, namespaces, and tags of C++.
    pub fn lookup_type(&self, name: &str, scope: &Scope) -> Option<Type> {
        let symbol = self.lookup(name, scope)?;
        matches!(symbol.class(), Class::Type | Class::Namespace).then(|| self.defined(&symbol))
    }

    /// The type that `struct NAME`, `class NAME`, `union NAME` or `enum NAME` means.
    pub fn lookup_tag(&self, name: &str, scope: &Scope) -> Option<Type> {
        Some(self.defined(&self.tag_symbol(name, scope)?))
    }

    /// The symbol of [`Self::lookup_tag`]'s type.
    pub fn tag_symbol(&self, name: &str, scope: &Scope) -> Option<Symbol> {
        self.search(scope, Domain::Tags).anywhere(name)
    }

    fn defined(&self, symbol: &Symbol) -> Type {
        if symbol.die().is_record() { self.complete(&symbol.ty()) } else { symbol.ty() }
    }

    /// `'file.c'::name`.
    pub fn lookup_in_file(&self, file: &str, name: &str) -> Option<Symbol> {
        let pattern = Pattern::new(name, false);
        self.units_with_file(file).into_iter().find_map(|(module, unit)| {
            let scope = Scope { module: Some(module.clone()), ..Scope::default() };
            let search = self.search(&scope, Domain::Ordinary);
            search.settle(module, search.best(&pattern, unit.named(pattern.key()))?)
        })
    }

    /// Every function with code that the name can mean from this scope.
    pub fn overloads(&self, name: &str, scope: &Scope) -> Vec<Symbol> {
        let search = self.search(scope, Domain::Functions);
        let mut patterns = search.patterns(name);
        let found = search.anywhere(name);
        patterns.extend(found.iter().map(|function| Pattern::new(function.name(), false)));
        let mut all: Vec<Symbol> = found.into_iter().collect();
        for module in self.search_order(scope) {
            let is_elsewhere = |first: &Symbol| first.module().is_gpu() != module.is_gpu();
            if all.first().is_some_and(|first| {
                is_elsewhere(first) || module.file.is_system_library() && first.module() != module
            }) {
                continue;
            }
            let named =
                patterns.iter().flat_map(|p| module.named(p.key()).filter(|die| p.matches(*die)));
            for die in named.filter(|die| die.tag == constants::DW_TAG_subprogram) {
                let function = Symbol::new(module, die, None);
                let name = function.full_name();
                if all.iter().all(|known| known.full_name() != name) {
                    all.push(function);
                }
            }
        }
        all
    }

    /// By its mangled or demangled name, for what has no debug information.
    pub fn lookup_elf(&self, name: &str, scope: &Scope) -> Option<ElfSymbol> {
        let pattern = Pattern::new(name, false);
        let mut modules = self.search_order(scope);
        modules.retain(|module| !module.is_embedded());
        let demangled = |module: &&Module| match name.split_once(" for ") {
            Some((_, class)) => {
                let symbols = module.file.symbols().containing(names::last_base(class));
                let special = symbols.iter().filter(|entry| entry.name.starts_with("_ZT"));
                special.map(|entry| module.elf_entry(*entry)).find(|symbol| symbol.name() == name)
            }
            None => module.elf_matches(&pattern).into_iter().next(),
        };
        let exact = |name: &str| modules.iter().find_map(|module| module.elf_symbol(name));
        exact(name)
            .or_else(|| modules.iter().find_map(demangled))
            .or_else(|| self.modules.first()?.stub_for(&pattern, name))
    }

    /// As [`Type::strip`], but an incomplete record's definition is sought in all modules.
    pub fn complete(&self, ty: &Type) -> Type {
        let ty = ty.strip();
        let is_incomplete = matches!(ty.kind(), Kind::Record(record) if record.is_incomplete());
        let name = ty.name().filter(|_| is_incomplete);
        let definition =
            name.and_then(|name| self.tag_symbol(&format!("::{name}"), &Scope::default()));
        definition.map_or_else(|| ty.clone(), |symbol| symbol.ty().strip().clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_may_only_look_mangled() {
        #[unsafe(export_name = "_Zork")]
        static DATA: u32 = 7;
        std::hint::black_box(&DATA);
        let (mut program, scope) = (Program::default(), Scope::default());
        program.add(Module::open(&std::env::current_exe().unwrap()).unwrap());
        assert!(program.lookup_elf("_Zork", &scope).is_some());
        assert_eq!(program.lookup("_Zork", &scope), None);
    }
}
