//! Scopes in a function's code.

use std::fmt;
use std::ops::Range;

use gimli::constants;

use crate::dwarf::{Body, Die};
use crate::{Language, Module, Position, SourceFile, Symbol};

/// A function's body, an inlined copy of one, or a lexical block. A cheap handle.
#[derive(Clone)]
pub struct Block {
    module: Module,
    pub(crate) body: &'static Body,
    index: usize,
}

/// One of the source-level frames that share a real one.
#[derive(Clone, Debug)]
pub struct InlineFrame {
    pub function: Symbol,
    /// The innermost block of that function that holds the PC.
    pub block: Block,
    /// The PC's line in the innermost frame; the line of the call in the others.
    pub position: Option<Position>,
}

/// What the debug information says about the file that was compiled.
#[derive(Clone, Debug)]
pub struct Compilation {
    pub file: Option<SourceFile>,
    pub language: Language,
    pub producer: &'static str,
    pub dwarf_version: u16,
    pub has_macros: bool,
}

impl Block {
    pub(crate) fn new(module: Module, body: &'static Body, index: usize) -> Self {
        Self { module, body, index }
    }

    /// The block of a function with code, or of an inlined call.
    pub(crate) fn of(module: &Module, die: Die) -> Option<Self> {
        let is_real = die.tag == constants::DW_TAG_subprogram;
        let body = Body::of(if is_real { die } else { die.parent()? });
        let index = body.scopes.iter().position(|scope| scope.die == die)?;
        Some(Self::new(module.clone(), body, index))
    }

    fn sibling(&self, index: usize) -> Self {
        Self::new(self.module.clone(), self.body, index)
    }

    pub(crate) fn die(&self) -> Die {
        self.body.scopes[self.index].die
    }

    pub(crate) fn declarations(&self) -> &'static [Die] {
        &self.body.scopes[self.index].declarations
    }

    /// The block around it. An inlined function's is in its caller.
    pub fn parent(&self) -> Option<Block> {
        Some(self.sibling(self.body.scopes[self.index].parent?))
    }

    /// Itself and the blocks around it, out to the body of its function, inlined or not.
    pub fn outward(&self) -> impl Iterator<Item = Block> + use<> {
        let next = |block: &Block| block.parent().filter(|_| !block.die().is_function());
        std::iter::successors(Some(self.clone()), next)
    }

    /// Itself and every block inside it, leaving out inlined calls.
    pub fn inward(&self) -> impl Iterator<Item = Block> {
        let all = (self.index..self.body.scopes.len()).map(|index| self.sibling(index));
        all.filter(|block| block.outward().any(|outer| outer == *self))
    }

    /// The function whose body it is; `None` for a lexical block.
    pub fn function(&self) -> Option<Symbol> {
        self.die().is_function().then(|| Symbol::new(&self.module, self.die(), Some(self.clone())))
    }

    /// The nearest function body, inlined or not: itself or around it.
    #[must_use]
    pub fn function_block(&self) -> Block {
        self.outward().last().unwrap_or_else(|| self.clone())
    }

    /// The body of the real function that holds it.
    #[must_use]
    pub fn outermost(&self) -> Block {
        self.sibling(0)
    }

    pub fn is_inlined(&self) -> bool {
        self.die().tag == constants::DW_TAG_inlined_subroutine
    }

    /// Where an inlined function is called.
    pub fn call_position(&self) -> Option<Position> {
        self.die().position_in(constants::DW_AT_call_file, constants::DW_AT_call_line)
    }

    pub fn ranges(&self) -> Vec<Range<u64>> {
        let ranges = self.body.scopes[self.index].ranges.iter();
        ranges.map(|range| self.module.loaded(range.start)..self.module.loaded(range.end)).collect()
    }

    pub fn entry(&self) -> u64 {
        self.module.loaded(self.body.scopes[self.index].entry())
    }

    pub fn contains(&self, pc: u64) -> bool {
        self.body.scopes[self.index].contains(self.module.linked(pc))
    }

    /// Whether `other` is this block or lies inside it.
    pub fn encloses(&self, other: &Block) -> bool {
        std::iter::successors(Some(other.clone()), Block::parent).any(|outer| outer == *self)
    }

    /// What it declares itself, in order: parameters, variables, labels, types and enumerators.
    pub fn symbols(&self) -> Vec<Symbol> {
        let shown = self.named_entries().filter(|die| match die.tag {
            constants::DW_TAG_imported_module | constants::DW_TAG_imported_declaration => false,
            constants::DW_TAG_variable => !die.is_declaration() && die.name().is_some(),
            _ => die.name().is_some(),
        });
        shown.map(|die| Symbol::new(&self.module, die, Some(self.clone()))).collect()
    }

    /// The declarations, each plain enum followed by its enumerators.
    pub(crate) fn named_entries(&self) -> impl Iterator<Item = Die> + use<> {
        self.declarations().iter().flat_map(|die| {
            let is_plain_enum = die.tag == constants::DW_TAG_enumeration_type
                && !die.flag(constants::DW_AT_enum_class);
            std::iter::once(*die).chain(if is_plain_enum { die.children() } else { Vec::new() })
        })
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn language(&self) -> Language {
        self.die().lineage().last().unwrap_or(self.die()).unit.language()
    }
}

impl PartialEq for Block {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.body, other.body)
            && self.index == other.index
            && self.module == other.module
    }
}

impl Eq for Block {}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "block {:x?}", self.ranges())
    }
}
