//! Symbols and DWARF: lines, types, scopes and locations.
//!
//! A [`Module`] is one ELF file at one address, and a [`Program`] is all the modules of a process,
//! host and GPU. Every address that goes in or comes out is a run-time address.

mod error;
mod location;
mod program;
mod spec;
mod types;

pub use error::{Error, Result};
pub use location::{Contents, Location, Machine, Piece, Storage};
pub use program::{
    Block, Class, ElfSymbol, InlineFrame, Language, Line, Module, Position, Program, Scope,
    Section, Site, SourceFile, Symbol, demangle,
};
pub use spec::{LineOffset, Spec};
pub use types::{
    Access, Array, Base, BaseOffset, Bits, Enum, Enumerator, Field, FloatFormat, Kind, Members,
    Method, NestedType, Qualifiers, Record, RecordKind, Signature, StaticField, TemplateArgument,
    Type,
};
