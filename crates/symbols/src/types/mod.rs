//! C and C++ types, read from DWARF or built by hand.

mod name;
mod record;

use std::fmt;
use std::rc::Rc;

use machine::Space;
use rustc_hash::FxHashSet;

pub(crate) use record::set_loaded_files;
pub use record::{
    Access, Base, BaseOffset, Bits, DataMember, Field, Members, Method, NestedType, Record,
    RecordKind, StaticField, TemplateArgument,
};

/// A cheap handle to a type.
#[derive(Clone)]
pub struct Type(Rc<Node>);

struct Node {
    name: Option<Box<str>>,
    size: u64,
    /// Only when it is not the natural one.
    alignment: Option<u64>,
    kind: Kind,
}

pub enum Kind {
    Void,
    Bool,
    Int {
        signed: bool,
    },
    /// `char` and its signed and unsigned forms, `wchar_t` and `charN_t`.
    Char {
        signed: bool,
    },
    Float(FloatFormat),
    /// Two of the given type.
    Complex(Type),
    /// `decltype(nullptr)`.
    NullPointer,
    Pointer {
        target: Type,
        space: Space,
    },
    Reference {
        target: Type,
        space: Space,
        rvalue: bool,
    },
    /// To a data member, or to a method when `target` is a function.
    MemberPointer {
        class: Type,
        target: Type,
    },
    Array(Array),
    /// A struct, class or union.
    Record(Record),
    Enum(Enum),
    Function(Signature),
    Typedef(Type),
    /// Never directly around another `Qualified`.
    Qualified {
        target: Type,
        qualifiers: Qualifiers,
    },
    Namespace,
    /// What broken or unsupported debug information describes. The name says why.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatFormat {
    Half,
    BFloat16,
    Single,
    Double,
    /// The x87's 80 bits, padded to 16 bytes.
    Extended,
    Quad,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    pub is_atomic: bool,
}

#[derive(Clone)]
pub struct Array {
    pub element: Type,
    /// `None` for `T[]`, and for a variable length outside [`crate::Symbol::type_in`].
    pub count: Option<u64>,
    pub is_vector: bool,
    pub is_variable_length: bool,
}

#[derive(Clone)]
pub struct Enum {
    /// The type that the debug information says it is stored as.
    pub underlying: Option<Type>,
    pub signed: bool,
    /// An `enum class`.
    pub is_scoped: bool,
    pub enumerators: Vec<Enumerator>,
}

#[derive(Clone, Debug)]
pub struct Enumerator {
    /// Qualified, as it prints: `ns::Color::Red`.
    pub name: String,
    pub value: i128,
}

#[derive(Clone)]
pub struct Signature {
    pub returns: Type,
    /// A method's first parameter is `this`.
    pub parameters: Vec<Type>,
    /// How many leading parameters the compiler added, `this` among them.
    pub artificial: usize,
    pub is_variadic: bool,
    pub is_prototyped: bool,
}

impl Qualifiers {
    pub const CONST: Self =
        Self { is_const: true, is_volatile: false, is_restrict: false, is_atomic: false };

    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            is_const: self.is_const || other.is_const,
            is_volatile: self.is_volatile || other.is_volatile,
            is_restrict: self.is_restrict || other.is_restrict,
            is_atomic: self.is_atomic || other.is_atomic,
        }
    }
}

impl Type {
    /// Any type. `size` is in bytes; typedefs and qualified types take their target's.
    pub fn new(name: Option<&str>, size: u64, kind: Kind) -> Self {
        Self::aligned(name, size, None, kind)
    }

    pub(crate) fn aligned(name: Option<&str>, size: u64, align: Option<u64>, kind: Kind) -> Self {
        Self(Rc::new(Node { name: name.map(Box::from), size, alignment: align, kind }))
    }

    pub fn void() -> Self {
        Self::new(Some("void"), 1, Kind::Void)
    }

    pub fn int(name: &str, size: u64, signed: bool) -> Self {
        Self::new(Some(name), size, Kind::Int { signed })
    }

    pub fn float(name: &str, format: FloatFormat) -> Self {
        let size = match format {
            FloatFormat::Half | FloatFormat::BFloat16 => 2,
            FloatFormat::Single => 4,
            FloatFormat::Double => 8,
            FloatFormat::Extended | FloatFormat::Quad => 16,
        };
        Self::new(Some(name), size, Kind::Float(format))
    }

    /// A struct of the named fields, laid out as C does.
    pub fn structure(name: Option<&str>, fields: &[(&str, Type)]) -> Self {
        let (mut end, mut alignment) = (0u64, 1);
        let mut members = Members::default();
        for (name, ty) in fields {
            let offset = end.next_multiple_of(ty.alignment());
            members.fields.push(Field::new(name, ty.clone(), offset));
            end = offset + ty.size();
            alignment = alignment.max(ty.alignment());
        }
        let record = Record::new(RecordKind::Struct, members);
        Self::new(name, end.next_multiple_of(alignment), Kind::Record(record))
    }

    pub fn function(signature: Signature) -> Self {
        Self::new(None, 1, Kind::Function(signature))
    }

    #[must_use]
    pub fn pointer(&self) -> Self {
        self.pointer_in(Space::Global)
    }

    #[must_use]
    pub fn pointer_in(&self, space: Space) -> Self {
        Self::new(None, space.pointer_size() as u64, Kind::Pointer { target: self.clone(), space })
    }

    #[must_use]
    pub fn reference(&self, space: Space, rvalue: bool) -> Self {
        let kind = Kind::Reference { target: self.clone(), space, rvalue };
        Self::new(None, space.pointer_size() as u64, kind)
    }

    #[must_use]
    pub fn member_pointer(&self, class: &Type) -> Self {
        let size = if matches!(self.strip().kind(), Kind::Function(_)) { 16 } else { 8 };
        Self::new(None, size, Kind::MemberPointer { class: class.clone(), target: self.clone() })
    }

    #[must_use]
    pub fn array(&self, count: Option<u64>) -> Self {
        self.sequence(count, false)
    }

    #[must_use]
    pub fn vector(&self, count: u64) -> Self {
        self.sequence(Some(count), true)
    }

    fn sequence(&self, count: Option<u64>, is_vector: bool) -> Self {
        let array = Array { element: self.clone(), count, is_vector, is_variable_length: false };
        Self::new(None, self.size().saturating_mul(count.unwrap_or(0)), Kind::Array(array))
    }

    #[must_use]
    pub fn typedef(&self, name: &str) -> Self {
        Self::new(Some(name), 0, Kind::Typedef(self.clone()))
    }

    /// With these qualifiers as well as its own.
    #[must_use]
    pub fn qualified(&self, qualifiers: Qualifiers) -> Self {
        if qualifiers == Qualifiers::default() {
            return self.clone();
        }
        let qualifiers = qualifiers.union(self.qualifiers());
        Self::new(None, 0, Kind::Qualified { target: self.unqualified().clone(), qualifiers })
    }

    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    /// The qualified name, without `struct` or `enum`. Derived and anonymous types have none.
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// In bytes. An incomplete type has size 0.
    pub fn size(&self) -> u64 {
        self.strip().0.size
    }

    pub fn alignment(&self) -> u64 {
        let (mut pending, mut seen, mut largest) = (vec![self], FxHashSet::default(), 1);
        while let Some(ty) = pending.pop() {
            match (ty.0.alignment, ty.kind()) {
                // In broken debug information, a record can hold itself.
                _ if !seen.insert(ty.identity()) => {}
                (Some(stated), _) => largest = largest.max(stated),
                (
                    _,
                    Kind::Typedef(target) | Kind::Qualified { target, .. } | Kind::Complex(target),
                ) => pending.push(target),
                (_, Kind::Array(array)) if !array.is_vector => pending.push(&array.element),
                (_, Kind::MemberPointer { .. }) => largest = largest.max(8),
                (_, Kind::Record(record)) => {
                    let members = record.members();
                    pending.extend(members.bases.iter().map(|base| &base.ty));
                    pending.extend(members.fields.iter().map(|field| &field.ty));
                }
                _ => largest = largest.max(ty.0.size.checked_next_power_of_two().unwrap_or(1)),
            }
        }
        largest
    }

    /// The outermost qualifiers, not looking through typedefs.
    pub fn qualifiers(&self) -> Qualifiers {
        match self.kind() {
            Kind::Qualified { qualifiers, .. } => *qualifiers,
            _ => Qualifiers::default(),
        }
    }

    pub fn unqualified(&self) -> &Type {
        match self.kind() {
            Kind::Qualified { target, .. } => target,
            _ => self,
        }
    }

    /// What lies under all typedefs and qualifiers. A record that is only declared gives way to its
    /// definition; only [`crate::Program::complete`] seeks that in the system's libraries too.
    pub fn strip(&self) -> &Type {
        let mut ty = self;
        loop {
            match ty.kind() {
                Kind::Typedef(target) | Kind::Qualified { target, .. } => ty = target,
                Kind::Record(record) => return record.definition().unwrap_or(ty),
                _ => return ty,
            }
        }
    }

    /// As [`Self::strip`], but keeping the qualifiers met on the way.
    #[must_use]
    pub fn strip_typedefs(&self) -> Type {
        let (mut ty, mut qualifiers) = (self, Qualifiers::default());
        while let Kind::Typedef(target) | Kind::Qualified { target, .. } = ty.kind() {
            qualifiers = qualifiers.union(ty.qualifiers());
            ty = target;
        }
        ty.strip().qualified(qualifiers)
    }

    /// As [`Self::strip_typedefs`], in what it points or refers to as well.
    #[must_use]
    pub(crate) fn without_typedefs(&self) -> Type {
        let ty = self.strip_typedefs();
        let inner = match ty.unqualified().kind() {
            Kind::Pointer { target, space } => target.without_typedefs().pointer_in(*space),
            Kind::Reference { target, space, rvalue } => {
                target.without_typedefs().reference(*space, *rvalue)
            }
            _ => return ty,
        };
        inner.qualified(ty.qualifiers())
    }

    /// Whether it is `const`, or an array of what is.
    pub(crate) fn is_read_only(&self) -> bool {
        match self.strip().kind() {
            Kind::Array(array) if !array.is_vector => array.element.is_read_only(),
            _ => self.strip_typedefs().qualifiers().is_const,
        }
    }

    /// What it points to, holds, returns, names or qualifies.
    pub fn target(&self) -> Option<&Type> {
        match self.kind() {
            Kind::Pointer { target, .. }
            | Kind::Reference { target, .. }
            | Kind::MemberPointer { target, .. }
            | Kind::Qualified { target, .. }
            | Kind::Typedef(target)
            | Kind::Complex(target) => Some(target),
            Kind::Array(array) => Some(&array.element),
            Kind::Function(signature) => Some(&signature.returns),
            Kind::Enum(enumeration) => enumeration.underlying.as_ref(),
            _ => None,
        }
    }

    /// The members, if it is a record under its typedefs and qualifiers.
    pub fn members(&self) -> Option<&Members> {
        match self.strip().kind() {
            Kind::Record(record) => Some(record.members()),
            _ => None,
        }
    }

    /// A number that tells this handle's target from every other that is alive.
    pub fn identity(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }
}

/// The same type but for typedefs and qualifiers, even when read from different units.
impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (self.strip(), other.strip());
        if Rc::ptr_eq(&a.0, &b.0) {
            return true;
        }
        match (a.kind(), b.kind()) {
            (Kind::Pointer { .. }, Kind::Pointer { .. }) => a.target() == b.target(),
            (Kind::Reference { rvalue: x, .. }, Kind::Reference { rvalue: y, .. }) => {
                x == y && a.target() == b.target()
            }
            (Kind::MemberPointer { class: x, .. }, Kind::MemberPointer { class: y, .. }) => {
                x == y && a.target() == b.target()
            }
            (Kind::Array(x), Kind::Array(y)) => {
                (x.count, x.is_vector, &x.element) == (y.count, y.is_vector, &y.element)
            }
            (Kind::Function(x), Kind::Function(y)) => {
                (&x.returns, &x.parameters, x.is_variadic)
                    == (&y.returns, &y.parameters, y.is_variadic)
            }
            (x, y) => {
                std::mem::discriminant(x) == std::mem::discriminant(y)
                    && a.name().is_some()
                    && a.name() == b.name()
            }
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.declaration(""))
    }
}
