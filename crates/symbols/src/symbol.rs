//! Variables, functions, types and the other things that debug information names.

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

use gimli::constants;
use machine::Address;

use crate::dwarf::{Die, TypeReader};
use crate::variable::{self, Whereabouts};
use crate::{
    Block, ElfSymbol, Error, Kind, Language, Location, Machine, Module, Position, Result, Type,
    names,
};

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
#[derive(Clone)]
pub struct Symbol(Rc<Parts>);

struct Parts {
    module: Module,
    die: Die,
    block: Option<Block>,
    /// The ELF symbol that holds it, where that overrules the debug information.
    storage: Option<ElfSymbol>,
    name: OnceCell<String>,
    ty: OnceCell<Type>,
    whereabouts: OnceCell<Whereabouts>,
}

impl Symbol {
    pub(crate) fn new(module: &Module, die: Die, block: Option<Block>) -> Self {
        Self::with_storage(module, die, block, None)
    }

    pub(crate) fn with_storage(
        module: &Module,
        die: Die,
        block: Option<Block>,
        storage: Option<ElfSymbol>,
    ) -> Self {
        let (name, ty, whereabouts) = Default::default();
        Self(Rc::new(Parts { module: module.clone(), die, block, storage, name, ty, whereabouts }))
    }

    pub(crate) fn die(&self) -> Die {
        self.0.die
    }

    pub fn class(&self) -> Class {
        match self.die().tag {
            constants::DW_TAG_variable
            | constants::DW_TAG_member
            | constants::DW_TAG_template_value_parameter => Class::Variable,
            constants::DW_TAG_formal_parameter => Class::Parameter,
            constants::DW_TAG_subprogram | constants::DW_TAG_inlined_subroutine => Class::Function,
            constants::DW_TAG_enumerator => Class::Enumerator,
            constants::DW_TAG_label => Class::Label,
            constants::DW_TAG_namespace => Class::Namespace,
            _ => Class::Type,
        }
    }

    /// Qualified, without parameters: `ns::f<int>`, as a backtrace shows it. A local's is plain.
    pub fn name(&self) -> &str {
        self.0.name.get_or_init(|| match self.class() {
            Class::Function => {
                let demangled = self.linkage_name().and_then(names::demangle_function);
                let name = demangled.map(|name| names::split_parameters(&name).0.into());
                name.or_else(|| self.die().qualified_name()).unwrap_or_else(|| "??".into())
            }
            _ if self.0.block.is_some() => self.die().name().unwrap_or_default().into(),
            _ => self.die().qualified_name().unwrap_or_default(),
        })
    }

    /// A C++ function's name with its parameters: `ns::f(int) const`. Otherwise the name.
    pub fn full_name(&self) -> String {
        match self.class() {
            Class::Function => self.die().function_name(),
            _ => self.name().into(),
        }
    }

    pub fn linkage_name(&self) -> Option<&'static str> {
        self.die().linkage_name()
    }

    pub fn ty(&self) -> Type {
        let ty = self.0.ty.get_or_init(|| {
            let mut reader = TypeReader::default();
            match self.class() {
                Class::Variable | Class::Parameter | Class::Label => reader.type_of(self.die()),
                Class::Enumerator => {
                    self.die().parent().map_or_else(Type::void, |e| reader.read(e))
                }
                Class::Function | Class::Type | Class::Namespace => reader.read(self.die()),
            }
        });
        ty.clone()
    }

    /// The type, with the bounds that variable-length arrays have in this frame.
    pub fn type_in(&self, frame: &mut dyn Machine) -> Type {
        let ty = self.ty();
        let varies =
            |ty: &Type| matches!(ty.kind(), Kind::Array(array) if array.is_variable_length);
        let is_dynamic = std::iter::successors(Some(&ty), |ty| ty.target()).any(varies);
        match &self.0.block {
            Some(block) if is_dynamic => {
                let mut bounds = |die, name| variable::bound(block, die, name, frame);
                TypeReader::with_bounds(&mut bounds).type_of(self.die())
            }
            _ => ty,
        }
    }

    /// Where it is declared.
    pub fn position(&self) -> Option<Position> {
        self.die().position()
    }

    pub fn module(&self) -> &Module {
        &self.0.module
    }

    pub fn language(&self) -> Language {
        self.die().lineage().last().unwrap_or(self.die()).unit.language()
    }

    pub fn is_artificial(&self) -> bool {
        self.die().inherits_flag(constants::DW_AT_artificial)
    }

    /// Whether other units can see it.
    pub fn is_external(&self) -> bool {
        self.die().inherits_flag(constants::DW_AT_external)
    }

    pub(crate) fn whereabouts(&self) -> &Whereabouts {
        self.0.whereabouts.get_or_init(|| match &self.0.storage {
            Some(storage) => Whereabouts::of_elf_symbol(storage),
            None => Whereabouts::of(self),
        })
    }

    /// Whether its location depends on a frame of its function.
    pub fn needs_frame(&self) -> bool {
        self.0.block.is_some() && self.whereabouts().needs_frame()
    }

    /// Whether the debug information gives it no location and no value anywhere.
    pub fn is_optimized_out(&self) -> bool {
        self.whereabouts().is_nowhere()
    }

    /// Whether its value is known without the program, as an enumerator's is.
    pub fn is_constant(&self) -> bool {
        self.whereabouts().is_constant()
    }

    /// Where it is, for that frame and lane. Constants and enumerators are implicit. Without
    /// [`Self::needs_frame`], any machine will do.
    pub fn location(&self, frame: &mut dyn Machine) -> Result<Location> {
        if self.module().is_embedded() && !self.is_constant() {
            let name = self.name();
            return Err(Error::Other(format!("\"{name}\" is in GPU code that is not loaded yet.")));
        }
        self.whereabouts().locate(self, frame)
    }

    /// The address of a function, a label or a static variable.
    pub fn address(&self) -> Option<Address> {
        self.whereabouts().address().filter(|_| !self.module().is_embedded())
    }

    /// How the debug information locates it, to finish "Symbol x is ...".
    pub fn describe_location(&self) -> String {
        self.whereabouts().describe(self)
    }

    /// A function's body, or the block that declares a local.
    pub fn block(&self) -> Option<Block> {
        let body = || self.die().is_function().then(|| Block::of(self.module(), self.die()))?;
        self.0.block.clone().or_else(body)
    }
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Self) -> bool {
        self.die() == other.die() && self.module() == other.module()
    }
}

impl Eq for Symbol {}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} {}", self.class(), self.name())
    }
}
