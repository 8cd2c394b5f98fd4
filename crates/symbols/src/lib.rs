//! Symbols and DWARF: lines, types, scopes and locations.
//!
//! A [`Module`] is one ELF file at one address, and a [`Program`] is all the modules of a process,
//! host and GPU. Every address that goes in or comes out is a run-time address.
//!
//! `elf` and `dwarf` read a file lazily, into `types`, `block`s, `symbol`s and `source` lines.
//! `variable` and `expression` work out where a symbol is in a frame, as a `location`. `program`
//! looks names up across modules and resolves a `spec`; `names` spells C++ names.

mod block;
mod dwarf;
mod elf;
mod error;
mod expression;
mod location;
mod module;
mod names;
mod program;
mod source;
mod spec;
mod symbol;
mod types;
mod variable;

pub use block::{Block, Compilation, InlineFrame};
pub use dwarf::{Directive, Language, Macros};
pub use elf::{Section, set_debug_directories, take_warnings};
pub use error::{Error, Result};
pub use expression::Expression;
pub use location::{Contents, Location, Machine, Piece, Storage};
pub use module::{ElfSymbol, Module};
pub use names::{canonical, demangle, template_arguments};
pub use program::{Program, Scope, Site};
pub use source::{Line, Position, SourceFile};
pub use spec::{LineOffset, Spec};
pub use symbol::{Class, Symbol};
pub use types::{
    Access, Array, Base, BaseOffset, Bits, DataMember, Enum, Enumerator, Field, FloatFormat, Kind,
    Members, Method, NestedType, Qualifiers, Record, RecordKind, Signature, StaticField,
    TemplateArgument, Type,
};
