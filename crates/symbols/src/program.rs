//! The modules of a process, and what they say about names and addresses.
#![allow(unused_variables)]

use std::ops::Range;
use std::path::Path;

use machine::Address;

use crate::{Error, Location, Machine, Method, Result, Spec, Type};

fn unread<T>() -> Result<T> {
    Err(Error::Other("Symbols are not read yet.".into()))
}

/// One ELF file, host or GPU, at one address. A cheap handle; equal if the same file at the same bias.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {}

#[derive(Clone, Debug)]
pub struct Section {
    pub name: &'static str,
    pub range: Range<u64>,
    pub is_code: bool,
}

impl Module {
    /// At bias 0. Nothing is indexed until it is wanted, and a file opened before is not read again.
    pub fn open(path: &Path) -> Result<Self> {
        unread()
    }
    /// A code object or the vDSO, at bias 0. `name` is its URI.
    pub fn from_bytes(name: &str, image: &[u8]) -> Result<Self> {
        unread()
    }
    /// The same file, with `bias` added to all its addresses.
    #[must_use]
    pub fn at(&self, bias: u64) -> Self {
        Self {}
    }
    /// Its path or URI.
    pub fn name(&self) -> &str {
        ""
    }
    pub fn bias(&self) -> u64 {
        0
    }
    pub fn is_gpu(&self) -> bool {
        false
    }
    /// `e_flags`, which name a code object's chip.
    pub fn elf_flags(&self) -> u32 {
        0
    }
    /// The whole file.
    pub fn image(&self) -> &'static [u8] {
        &[]
    }
    pub fn entry(&self) -> u64 {
        0
    }
    pub fn is_position_independent(&self) -> bool {
        false
    }
    /// The dynamic loader's path.
    pub fn interpreter(&self) -> Option<&'static str> {
        None
    }
    pub fn has_debug_info(&self) -> bool {
        false
    }
    /// Whether one of its segments holds the address.
    pub fn contains(&self, address: u64) -> bool {
        false
    }
    /// The sections that are loaded.
    pub fn sections(&self) -> Vec<Section> {
        Vec::new()
    }
    pub fn section(&self, name: &str) -> Option<Section> {
        None
    }
    /// The file's bytes from this address to the end of their segment.
    pub fn bytes_at(&self, address: u64) -> Option<&'static [u8]> {
        None
    }
    /// By its name in the file, which is quick even in a huge library.
    pub fn elf_symbol(&self, linkage_name: &str) -> Option<ElfSymbol> {
        None
    }
    pub fn elf_symbol_at(&self, address: u64) -> Option<ElfSymbol> {
        None
    }
    pub fn line_at(&self, pc: u64) -> Option<Line> {
        None
    }
}

/// An entry of the ELF symbol table.
#[derive(Clone, Debug)]
pub struct ElfSymbol {
    pub linkage_name: &'static str,
    /// For a thread-local, the offset in the module's block.
    pub address: u64,
    pub size: u64,
    pub is_code: bool,
    pub is_thread_local: bool,
    /// A GNU indirect function: calling it gives the address of the real one.
    pub is_indirect: bool,
    pub is_global: bool,
    pub module: Module,
}

impl ElfSymbol {
    /// Demangled, with its parameters.
    pub fn name(&self) -> String {
        demangle(self.linkage_name).unwrap_or_else(|| self.linkage_name.into())
    }
}

pub fn demangle(linkage_name: &str) -> Option<String> {
    None
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cpp,
    Hip,
    OpenCl,
    Assembly,
    Other,
}

/// A cheap handle; equal if the paths are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {}

impl SourceFile {
    /// As the compiler recorded it, and as stops show it.
    pub fn name(&self) -> &str {
        ""
    }
    /// The name, after the compilation directory if it is relative.
    pub fn path(&self) -> &Path {
        Path::new("")
    }
    pub fn compilation_directory(&self) -> Option<&str> {
        None
    }
    /// The text, when the debug information holds it.
    pub fn embedded_text(&self) -> Option<&'static [u8]> {
        None
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: SourceFile,
    pub line: u32,
}

/// One row of a line table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub file: SourceFile,
    /// 0 for code that belongs to no line.
    pub line: u32,
    pub range: Range<u64>,
    pub is_statement: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Variable,
    Parameter,
    Function,
    Enumerator,
    Label,
    Type,
    Namespace,
}

/// Something with a name in the debug information. A cheap handle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {}

impl Symbol {
    pub fn class(&self) -> Class {
        Class::Variable
    }
    /// Qualified, without parameters: `ns::f<int>`, as a backtrace shows it. A local's is plain.
    pub fn name(&self) -> &str {
        ""
    }
    /// A C++ function's name with its parameters: `ns::f(int) const`. Otherwise the name.
    pub fn full_name(&self) -> String {
        String::new()
    }
    pub fn linkage_name(&self) -> Option<&'static str> {
        None
    }
    pub fn ty(&self) -> Type {
        Type::void()
    }
    /// The type, with the bounds that variable-length arrays have in this frame.
    pub fn type_in(&self, frame: &mut dyn Machine) -> Type {
        self.ty()
    }
    /// Where it is declared.
    pub fn position(&self) -> Option<Position> {
        None
    }
    pub fn module(&self) -> &Module {
        &Module {}
    }
    pub fn language(&self) -> Language {
        Language::C
    }
    pub fn is_artificial(&self) -> bool {
        false
    }
    /// Whether other units can see it.
    pub fn is_external(&self) -> bool {
        false
    }
    /// Whether its location depends on a frame of its function.
    pub fn needs_frame(&self) -> bool {
        false
    }
    /// Where it is, for that frame and lane. Constants and enumerators are implicit. Without
    /// [`Self::needs_frame`], any machine will do.
    pub fn location(&self, frame: &mut dyn Machine) -> Result<Location> {
        unread()
    }
    /// The address of a function, a label or a static variable.
    pub fn address(&self) -> Option<Address> {
        None
    }
    /// A function's body, or the block that declares a local.
    pub fn block(&self) -> Option<Block> {
        None
    }
}

/// A function's body, an inlined copy of one, or a lexical block. A cheap handle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {}

impl Block {
    /// The block around it. An inlined function's is in its caller.
    pub fn parent(&self) -> Option<Block> {
        None
    }
    /// The function whose body it is; `None` for a lexical block.
    pub fn function(&self) -> Option<Symbol> {
        None
    }
    /// The nearest function body, inlined or not: itself or around it.
    #[must_use]
    pub fn function_block(&self) -> Block {
        Self {}
    }
    /// The body of the real function that holds it.
    #[must_use]
    pub fn outermost(&self) -> Block {
        Self {}
    }
    pub fn is_inlined(&self) -> bool {
        false
    }
    /// Where an inlined function is called.
    pub fn call_position(&self) -> Option<Position> {
        None
    }
    pub fn ranges(&self) -> Vec<Range<u64>> {
        Vec::new()
    }
    pub fn entry(&self) -> u64 {
        0
    }
    pub fn contains(&self, pc: u64) -> bool {
        false
    }
    /// Whether `other` is this block or lies inside it.
    pub fn encloses(&self, other: &Block) -> bool {
        false
    }
    /// What it declares itself, in order: parameters, variables, labels, types and enumerators.
    pub fn symbols(&self) -> Vec<Symbol> {
        Vec::new()
    }
    pub fn module(&self) -> &Module {
        &Module {}
    }
    pub fn language(&self) -> Language {
        Language::C
    }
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

/// Where a name is looked up from. The default is nowhere in particular.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub block: Option<Block>,
    /// Searched before the other modules, and its kind (host or GPU) before the other kind.
    pub module: Option<Module>,
}

impl From<Block> for Scope {
    fn from(block: Block) -> Self {
        Self { module: Some(block.module().clone()), block: Some(block) }
    }
}

/// A place for a breakpoint.
#[derive(Clone, Debug)]
pub struct Site {
    pub address: u64,
    pub module: Module,
    /// The function that was asked for or holds the line. It may be an inlined copy.
    pub function: Option<Symbol>,
    pub position: Option<Position>,
}

/// The modules of one process, in the order in which they were added.
#[derive(Clone, Default)]
pub struct Program {
    modules: Vec<Module>,
}

impl Program {
    pub fn add(&mut self, module: Module) {
        self.modules.push(module)
    }
    pub fn remove(&mut self, module: &Module) {
        self.modules.retain(|other| other != module)
    }
    /// Adds a code object that is embedded in the program. It has no addresses, but its kernels, lines
    /// and types are known before it is loaded.
    pub fn add_embedded(&mut self, module: Module) {}
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }
    /// Changes whenever the modules do.
    pub fn generation(&self) -> u64 {
        0
    }

    pub fn module_at(&self, address: u64) -> Option<&Module> {
        None
    }
    pub fn elf_symbol_at(&self, address: u64) -> Option<ElfSymbol> {
        None
    }
    pub fn line_at(&self, pc: u64) -> Option<Line> {
        None
    }
    /// The innermost block.
    pub fn block_at(&self, pc: u64) -> Option<Block> {
        None
    }
    pub fn scope_at(&self, pc: u64) -> Scope {
        Scope::default()
    }
    /// The real function, not one inlined into it.
    pub fn function_at(&self, pc: u64) -> Option<Symbol> {
        None
    }
    /// The extent of the code around `pc` that is one function, from DWARF or else the ELF symbols.
    pub fn function_range(&self, pc: u64) -> Option<Range<u64>> {
        None
    }
    /// The innermost first, and the real function last. Empty without debug information.
    pub fn frames_at(&self, pc: u64) -> Vec<InlineFrame> {
        Vec::new()
    }
    /// Where the body of the function that starts at `entry` begins.
    pub fn after_prologue(&self, entry: u64) -> u64 {
        entry
    }
    /// The name with parameters and the offset, as in `<f(int)+4>`.
    pub fn describe(&self, address: u64) -> Option<(String, u64)> {
        None
    }

    /// Only in the scope's blocks, out to its function. In a method, members of `this` come next.
    pub fn lookup_local(&self, name: &str, scope: &Scope) -> Option<Symbol> {
        None
    }
    /// Anything that a name in an expression can be: in the blocks, the enclosing namespaces and
    /// classes, what they import, the unit, then all modules. The name may be qualified, start with
    /// `::`, have template arguments in any spacing, and a function's may have its parameters.
    pub fn lookup(&self, name: &str, scope: &Scope) -> Option<Symbol> {
        None
    }
    /// As [`Self::lookup`], for typedefs, base types, namespaces, and tags of C++.
    pub fn lookup_type(&self, name: &str, scope: &Scope) -> Option<Type> {
        None
    }
    /// The type that `struct NAME`, `class NAME`, `union NAME` or `enum NAME` means.
    pub fn lookup_tag(&self, name: &str, scope: &Scope) -> Option<Type> {
        None
    }
    /// `'file.c'::name`.
    pub fn lookup_in_file(&self, file: &str, name: &str) -> Option<Symbol> {
        None
    }
    /// Every function with code that the name can mean from this scope.
    pub fn overloads(&self, name: &str, scope: &Scope) -> Vec<Symbol> {
        Vec::new()
    }
    /// By its mangled or demangled name, for what has no debug information.
    pub fn lookup_elf(&self, name: &str, scope: &Scope) -> Option<ElfSymbol> {
        None
    }
    /// The address of a method of `class`, unless it was always inlined or never used.
    pub fn method_code(&self, class: &Type, method: &Method, scope: &Scope) -> Option<u64> {
        None
    }
    /// As [`Type::strip`], but an incomplete record's definition is sought in all modules.
    pub fn complete(&self, ty: &Type) -> Type {
        ty.strip().clone()
    }
    /// The sorted names of symbols that start with `prefix`.
    pub fn complete_name(&self, prefix: &str, scope: &Scope) -> Vec<String> {
        Vec::new()
    }
    /// The sorted names of functions and source files that start with `prefix`.
    pub fn complete_location(&self, prefix: &str) -> Vec<String> {
        Vec::new()
    }

    /// Makes a spec mean the same wherever the program stands later: a bare or relative line gets the
    /// file of `default`, and a bare label gets the function of `scope`.
    pub fn anchor(&self, spec: &Spec, default: Option<&Position>, scope: &Scope) -> Result<Spec> {
        unread()
    }
    /// The breakpoint sites of an anchored spec, past prologues, sorted by address and never none.
    /// Fails with [`Error::NotLoaded`] if they are all in embedded code, else [`Error::NotFound`].
    pub fn resolve(&self, spec: &Spec) -> Result<Vec<Site>> {
        unread()
    }
    /// The site of `*ADDRESS`, if a module holds it.
    pub fn site_at(&self, address: u64) -> Option<Site> {
        None
    }
    /// The first line of the body of `main`: the default position before the program runs.
    pub fn main_position(&self) -> Option<Position> {
        None
    }
}
