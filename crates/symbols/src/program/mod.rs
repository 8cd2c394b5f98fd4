//! The modules of a process, and what they say about addresses.

mod catalog;
mod lookup;
mod methods;
mod resolve;
mod scope;

use std::ops::Range;

use crate::{Block, ElfSymbol, InlineFrame, Line, Module, Symbol};
pub use resolve::Site;
pub use scope::Scope;

/// The modules of one process, in the order in which they were added.
#[derive(Clone, Default)]
pub struct Program {
    modules: Vec<Module>,
    embedded: Vec<Module>,
    generation: u64,
}

impl Program {
    pub fn add(&mut self, module: Module) {
        self.modules.push(module);
        self.modules_changed();
    }

    pub fn remove(&mut self, module: &Module) {
        self.modules.retain(|other| other != module);
        self.modules_changed();
    }

    fn modules_changed(&mut self) {
        self.generation += 1;
        crate::types::set_loaded_files(self.modules.iter().map(|module| module.file).collect());
    }

    /// Adds a code object that is embedded in the program. It has no addresses, but its kernels, lines
    /// and types are known before it is loaded.
    pub fn add_embedded(&mut self, module: Module) {
        let module = module.into_embedded();
        if !self.embedded.contains(&module) {
            self.embedded.push(module);
            self.generation += 1;
        }
    }

    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    /// The loaded modules, then the embedded ones that are not among them.
    pub fn known_modules(&self) -> impl Iterator<Item = &Module> {
        let is_loaded =
            |module: &Module| self.modules.iter().any(|m| std::ptr::eq(m.file, module.file));
        self.modules.iter().chain(self.embedded.iter().filter(move |module| !is_loaded(module)))
    }

    /// Changes whenever the modules do.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn module_at(&self, address: u64) -> Option<&Module> {
        self.modules.iter().find(|module| module.contains(address))
    }

    pub fn elf_symbol_at(&self, address: u64) -> Option<ElfSymbol> {
        self.module_at(address)?.elf_symbol_at(address)
    }

    pub fn line_at(&self, pc: u64) -> Option<Line> {
        self.module_at(pc)?.line_at(pc)
    }

    /// The innermost block.
    pub fn block_at(&self, pc: u64) -> Option<Block> {
        self.module_at(pc)?.block_at(pc)
    }

    pub fn scope_at(&self, pc: u64) -> Scope {
        Scope { block: self.block_at(pc), module: self.module_at(pc).cloned(), pc: Some(pc) }
    }

    /// The real function, not one inlined into it.
    pub fn function_at(&self, pc: u64) -> Option<Symbol> {
        self.block_at(pc)?.outermost().function()
    }

    /// The extent of the code around `pc` that is one function, from DWARF or else the ELF symbols.
    pub fn function_range(&self, pc: u64) -> Option<Range<u64>> {
        self.module_at(pc)?.function_range(pc)
    }

    /// The innermost first, and the real function last. Empty without debug information.
    pub fn frames_at(&self, pc: u64) -> Vec<InlineFrame> {
        let mut frames = Vec::new();
        let mut position = self.line_at(pc).map(|line| line.position());
        let mut next = self.block_at(pc);
        while let Some(block) = next {
            let body = block.function_block();
            frames.extend(body.function().map(|function| InlineFrame {
                function,
                block,
                position,
            }));
            position = body.call_position();
            next = body.parent();
        }
        frames
    }

    /// Where the body of the function that starts at `entry` begins.
    pub fn after_prologue(&self, entry: u64) -> u64 {
        self.module_at(entry).map_or(entry, |module| module.after_prologue(entry))
    }

    /// The name with parameters and the offset, as in `<f(int)+4>`.
    pub fn describe(&self, address: u64) -> Option<(String, u64)> {
        let module = self.module_at(address)?;
        let symbol = module.elf_symbol_at(address);
        let is_code = symbol.as_ref().is_none_or(|symbol| symbol.is_code);
        let from_dwarf = is_code.then(|| {
            let body = module.block_at(address)?.outermost();
            let is_nearer = symbol.as_ref().is_none_or(|symbol| symbol.address <= body.entry());
            let offset = address.checked_sub(body.entry()).filter(|_| is_nearer)?;
            Some((body.function()?.full_name(), offset))
        });
        from_dwarf.flatten().or_else(|| {
            let symbol = symbol?;
            let mut name = symbol.name();
            // gcc numbers a function's static variables.
            let unnumbered = name.rsplit_once('.').filter(|(_, end)| end.parse::<u32>().is_ok());
            if let Some((stem, _)) = unnumbered.filter(|_| !is_code && module.has_debug_info()) {
                name.truncate(stem.len());
            }
            Some((name, address - symbol.address))
        })
    }
}
