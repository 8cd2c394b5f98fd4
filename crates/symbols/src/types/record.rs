//! Structs, classes and unions, whose members are read when first wanted.

use std::cell::{Cell, LazyCell, OnceCell, RefCell};
use std::rc::Rc;

use super::Type;
use crate::elf::File;

/// Seeks a record's definition in its own file, then in these.
type Finder = Box<dyn Fn(&[&'static File]) -> Option<Type>>;

thread_local! {
    /// The program's files, and how often they have changed. A library often defines a class that
    /// its users only declare, as the base of their own.
    static LOADED: RefCell<(u64, Rc<[&'static File]>)> = RefCell::new((1, Rc::default()));
}

pub(crate) fn set_loaded_files(files: Rc<[&'static File]>) {
    LOADED.with_borrow_mut(|loaded| *loaded = (loaded.0 + 1, files));
}

type Lazy<T> = LazyCell<T, Box<dyn FnOnce() -> T>>;

pub struct Record {
    pub kind: RecordKind,
    /// Declared in C, where its name needs `struct` or `union` before it.
    pub is_c: bool,
    body: Body,
}

enum Body {
    Defined(Lazy<Members>),
    Declared { find: Finder, definition: OnceCell<Type>, last_search: Cell<u64>, none: Members },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    Struct,
    Class,
    Union,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Public,
    Protected,
    Private,
}

/// Each list is in the order of declaration.
#[derive(Clone, Default)]
pub struct Members {
    pub bases: Vec<Base>,
    pub fields: Vec<Field>,
    pub statics: Vec<StaticField>,
    pub methods: Vec<Method>,
    /// Typedefs, records and enums declared inside.
    pub nested: Vec<NestedType>,
    pub template_arguments: Vec<TemplateArgument>,
    /// Whether the compiler says that calls pass it by a hidden reference.
    pub passed_by_reference: Option<bool>,
}

pub enum DataMember<'a> {
    Field(&'a Field),
    Static(&'a StaticField),
}

#[derive(Clone)]
pub struct Base {
    pub ty: Type,
    pub access: Access,
    pub offset: BaseOffset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaseOffset {
    Fixed(u64),
    /// The offset is the `i64` stored this many bytes from where the object's vtable pointer points.
    Virtual(i64),
}

#[derive(Clone)]
pub struct Field {
    /// Empty for an anonymous struct or union.
    pub name: String,
    pub ty: Type,
    /// In bytes.
    pub offset: u64,
    pub bits: Option<Bits>,
    pub access: Access,
    /// Added by the compiler, as the vtable pointer is.
    pub is_artificial: bool,
}

/// Where a bit-field lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    /// From the lowest bit of the byte at the field's offset: 0 to 7.
    pub offset: u64,
    pub size: u64,
}

/// A static data member. Unless it has a `constant`, look up `Class::name` for its address.
#[derive(Clone)]
pub struct StaticField {
    pub name: String,
    pub ty: Type,
    pub access: Access,
    pub constant: Option<Vec<u8>>,
    /// How many of the record's `fields` are declared before it.
    pub position: usize,
}

/// [`crate::Program::method_code`] finds its code.
#[derive(Clone)]
pub struct Method {
    pub name: String,
    pub linkage_name: Option<String>,
    /// A function type, whose first parameter is `this` unless the method is static.
    pub ty: Type,
    pub access: Access,
    pub is_static: bool,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_virtual: bool,
    /// Its index in the vtable.
    pub vtable_slot: Option<u64>,
    pub is_artificial: bool,
}

#[derive(Clone)]
pub struct NestedType {
    /// Unqualified; empty when anonymous.
    pub name: String,
    pub ty: Type,
    pub access: Access,
}

#[derive(Clone)]
pub struct TemplateArgument {
    /// The parameter's name, such as `T`. Empty in a pack.
    pub name: String,
    pub ty: Type,
    /// The bytes of a value argument; `None` for a type argument.
    pub value: Option<Vec<u8>>,
}

impl Members {
    /// The fields and the static members together, in the order of declaration.
    pub fn data(&self) -> Vec<DataMember<'_>> {
        let statics = self.statics.iter().map(|field| (field.position, DataMember::Static(field)));
        let fields = self.fields.iter().map(DataMember::Field).enumerate();
        let mut all: Vec<_> = statics.chain(fields).collect();
        all.sort_by_key(|(position, _)| *position);
        all.into_iter().map(|(_, member)| member).collect()
    }
}

impl Field {
    pub fn new(name: &str, ty: Type, offset: u64) -> Self {
        let access = Access::Public;
        Self { name: name.into(), ty, offset, bits: None, access, is_artificial: false }
    }

    /// From the start of the record.
    pub fn bit_offset(&self) -> u64 {
        self.offset.wrapping_mul(8).wrapping_add(self.bits.map_or(0, |bits| bits.offset))
    }
}

impl RecordKind {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Struct => "struct",
            Self::Class => "class",
            Self::Union => "union",
        }
    }
}

impl Record {
    pub fn new(kind: RecordKind, members: Members) -> Self {
        Self::lazy(kind, false, Box::new(|| members))
    }

    pub(crate) fn lazy(kind: RecordKind, is_c: bool, read: Box<dyn FnOnce() -> Members>) -> Self {
        Self { kind, is_c, body: Body::Defined(LazyCell::new(read)) }
    }

    pub(crate) fn declared(kind: RecordKind, is_c: bool, find: Finder) -> Self {
        let (definition, last_search, none) = Default::default();
        Self { kind, is_c, body: Body::Declared { find, definition, last_search, none } }
    }

    /// Whether it is only declared, with no definition outside the system's libraries.
    pub fn is_incomplete(&self) -> bool {
        matches!(self.body, Body::Declared { .. }) && self.definition().is_none()
    }

    /// Empty when it is incomplete.
    pub fn members(&self) -> &Members {
        match &self.body {
            Body::Defined(members) => members,
            Body::Declared { none, .. } => {
                self.definition().and_then(Type::members).unwrap_or(none)
            }
        }
    }

    pub(super) fn definition(&self) -> Option<&Type> {
        let Body::Declared { find, definition, last_search, .. } = &self.body else { return None };
        definition.get().or_else(|| {
            let (version, files) = LOADED.with_borrow(Clone::clone);
            let found = (last_search.replace(version) != version).then(|| find(&files))??;
            Some(definition.get_or_init(|| found))
        })
    }
}
