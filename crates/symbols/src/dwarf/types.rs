//! Turns type entries into [`Type`]s.

use gimli::{DwAt, constants};
use machine::Space;

use super::{Attribute, Die, Language, Pattern, members};
use crate::elf::File;
use crate::{
    Array, Enum, Enumerator, FloatFormat, Kind, Qualifiers, Record, RecordKind, Signature, Type,
    names,
};

/// Only records can hold themselves, and they are read lazily, so deeper nesting is a cycle.
const DEEPEST_NESTING: u32 = 100;
const DW_AT_LLVM_ADDRESS_SPACE: DwAt = DwAt(0x3e10);

/// Computes an entry's attribute that is an expression or refers to a variable.
type Bounds<'a> = &'a mut dyn FnMut(Die, DwAt) -> Option<u64>;

#[derive(Default)]
pub(crate) struct TypeReader<'a> {
    depth: u32,
    bounds: Option<Bounds<'a>>,
    /// Set on meeting a cycle, to leave all of it at once.
    is_lost: bool,
}

fn unknown(why: &str) -> Type {
    Type::new(Some(&format!("<{why}>")), 0, Kind::Unknown)
}

impl<'a> TypeReader<'a> {
    /// A reader that gives variable-length arrays their lengths.
    pub fn with_bounds(bounds: Bounds<'a>) -> Self {
        Self { bounds: Some(bounds), ..Self::default() }
    }

    /// The type that the entry has, or points to or returns.
    pub fn type_of(&mut self, die: Die) -> Type {
        match (die.type_die(), die.having(constants::DW_AT_type)) {
            (Some(ty), _) => self.read(ty),
            (None, Some(_)) => unknown("unreadable type"),
            (None, None) => Type::void(),
        }
    }

    pub fn read(&mut self, die: Die) -> Type {
        let is_fixed = self.bounds.is_none() || die.is_tagged();
        if let Some(ty) = die.unit.types.borrow().get(&die.offset).filter(|_| is_fixed) {
            return ty.clone();
        }
        self.is_lost |= self.depth > DEEPEST_NESTING;
        if self.is_lost {
            return unknown("type that holds itself");
        }
        self.depth += 1;
        let ty = self.build(die);
        self.depth -= 1;
        if is_fixed {
            die.unit.types.borrow_mut().insert(die.offset, ty.clone());
        }
        ty
    }

    fn build(&mut self, die: Die) -> Type {
        if let Some(definition) = die.reference(constants::DW_AT_signature) {
            return self.read(definition);
        }
        let none = Qualifiers::default();
        let qualifiers = match die.tag {
            constants::DW_TAG_const_type => Qualifiers::CONST,
            constants::DW_TAG_volatile_type => Qualifiers { is_volatile: true, ..none },
            constants::DW_TAG_restrict_type => Qualifiers { is_restrict: true, ..none },
            constants::DW_TAG_atomic_type => Qualifiers { is_atomic: true, ..none },
            _ => return self.unqualified(die),
        };
        qualify(&self.type_of(die), qualifiers)
    }

    fn unqualified(&mut self, die: Die) -> Type {
        let size = die.number(constants::DW_AT_byte_size).unwrap_or(0);
        let kind = match die.tag {
            constants::DW_TAG_base_type => return base_type(die, size),
            constants::DW_TAG_pointer_type => return self.pointer(die),
            constants::DW_TAG_reference_type => {
                return self.type_of(die).reference(space(die), false);
            }
            constants::DW_TAG_rvalue_reference_type => {
                return self.type_of(die).reference(space(die), true);
            }
            constants::DW_TAG_ptr_to_member_type => {
                let class = die.reference(constants::DW_AT_containing_type);
                let class = class.map_or_else(|| unknown("unknown class"), |die| self.read(die));
                return self.type_of(die).member_pointer(&class);
            }
            constants::DW_TAG_array_type => return self.array(die),
            constants::DW_TAG_template_type_parameter => return self.type_of(die),
            constants::DW_TAG_subroutine_type
            | constants::DW_TAG_subprogram
            | constants::DW_TAG_inlined_subroutine => return Type::function(self.signature(die)),
            constants::DW_TAG_unspecified_type if die.name() == Some("decltype(nullptr)") => {
                return Type::new(die.name(), 8, Kind::NullPointer);
            }
            constants::DW_TAG_unspecified_type => return Type::void(),
            constants::DW_TAG_typedef => Kind::Typedef(self.type_of(die)),
            constants::DW_TAG_enumeration_type => Kind::Enum(self.enumeration(die, size)),
            constants::DW_TAG_namespace => Kind::Namespace,
            _ if die.is_record() => Kind::Record(record(die)),
            tag => return unknown(&format!("unsupported type {tag}")),
        };
        let alignment = die.number(constants::DW_AT_alignment);
        Type::aligned(type_name(die).as_deref(), size, alignment, kind)
    }

    fn pointer(&mut self, die: Die) -> Type {
        let (target, space) = (self.type_of(die), space(die));
        Type::new(None, space.pointer_size() as u64, Kind::Pointer { target, space })
    }

    fn array(&mut self, die: Die) -> Type {
        let is_vector = die.flag(constants::DW_AT_GNU_vector);
        let mut dimensions = die.children();
        dimensions.retain(|child| child.tag == constants::DW_TAG_subrange_type);
        let mut ty = self.type_of(die);
        if dimensions.is_empty() || dimensions.len() > DEEPEST_NESTING as usize {
            return ty.array(None);
        }
        for dimension in dimensions.into_iter().rev() {
            let (count, is_variable_length) = self.count(dimension);
            // A vector of three elements is padded to four.
            let stated = die.number(constants::DW_AT_byte_size).filter(|_| is_vector);
            let size = stated.unwrap_or(ty.size().saturating_mul(count.unwrap_or(0)));
            let array = Array { element: ty, count, is_vector, is_variable_length };
            ty = Type::new(None, size, Kind::Array(array));
        }
        ty
    }

    /// The number of elements, and whether it is only known at run time.
    fn count(&mut self, dimension: Die) -> (Option<u64>, bool) {
        let (name, extra) = match dimension.has(constants::DW_AT_count) {
            true => (constants::DW_AT_count, 0),
            false => (constants::DW_AT_upper_bound, 1),
        };
        let (bound, is_variable) = match dimension.attribute(name) {
            None => (None, false),
            Some(Attribute::Sdata(bound)) => (Some(bound.cast_unsigned()), false),
            Some(value) => match value.udata_value() {
                Some(bound) => (Some(bound), false),
                None => (self.bounds.as_mut().and_then(|compute| compute(dimension, name)), true),
            },
        };
        let count = bound.map(|bound| bound.wrapping_add(extra));
        (count.filter(|count| count.cast_signed() >= 0), is_variable)
    }

    pub(super) fn signature(&mut self, die: Die) -> Signature {
        let source = die.reference(constants::DW_AT_abstract_origin).unwrap_or(die);
        let mut signature = Signature {
            returns: match die.unit.language() {
                Language::Assembly => Type::new(Some("<unknown return type>"), 1, Kind::Unknown),
                _ => self.type_of(die),
            },
            parameters: Vec::new(),
            artificial: 0,
            is_variadic: false,
            is_prototyped: die.unit.language().is_cpp()
                || die.inherits_flag(constants::DW_AT_prototyped),
        };
        // gcc declares hidden parameters for constructors and destructors that their code lacks.
        let is_unused = |child: &Die| {
            let is_taken = || die.children().iter().any(|own| own.origin() == Some(*child));
            source != die && child.name() == Some("__in_chrg") && !is_taken()
        };
        for child in source.flat_children().into_iter().filter(|child| !is_unused(child)) {
            if child.tag == constants::DW_TAG_formal_parameter {
                let is_leading = signature.artificial == signature.parameters.len();
                signature.artificial +=
                    usize::from(is_leading && child.inherits_flag(constants::DW_AT_artificial));
                signature.parameters.push(self.type_of(child));
            }
            signature.is_variadic |=
                child.tag == constants::DW_TAG_unspecified_parameters && signature.is_prototyped;
        }
        signature
    }

    fn enumeration(&mut self, die: Die, size: u64) -> Enum {
        let underlying = die.type_die().map(|ty| self.read(ty));
        let is_scoped = die.flag(constants::DW_AT_enum_class);
        let mut scopes = die.scope_names();
        scopes.extend(die.name().filter(|_| is_scoped).map(Into::into));
        let prefix: String = scopes.iter().flat_map(|scope| [scope, "::"]).collect();
        let enumerator = |child: Die| {
            let value = i128::from_le_bytes(child.constant(16)?.try_into().ok()?);
            Some(Enumerator { name: format!("{prefix}{}", child.name()?), value })
        };
        let mut enumerators: Vec<_> = die.children().into_iter().filter_map(enumerator).collect();
        let signed = match underlying.as_ref().map(|ty| ty.strip().kind()) {
            Some(Kind::Int { signed } | Kind::Char { signed }) => *signed,
            _ => enumerators.iter().any(|enumerator| enumerator.value < 0),
        };
        if let (true, 1..16) = (signed, size) {
            let unused = 128 - 8 * size;
            enumerators.iter_mut().for_each(|e| e.value = e.value << unused >> unused);
        }
        Enum { underlying, signed, is_scoped, enumerators }
    }
}

/// Qualifiers on an array belong to its elements.
fn qualify(ty: &Type, qualifiers: Qualifiers) -> Type {
    match ty.kind() {
        Kind::Array(array) if !array.is_vector => {
            let array = Array { element: qualify(&array.element, qualifiers), ..*array };
            Type::new(None, ty.size(), Kind::Array(array))
        }
        _ => ty.qualified(qualifiers),
    }
}

fn type_name(die: Die) -> Option<String> {
    // `typedef struct {...} name` gives a C++ struct a name for linkage, and nothing else.
    let for_linkage = || {
        let mangled = die.linkage_name().filter(|_| die.is_tagged())?;
        names::demangle(&format!("_ZTV{mangled}"))?.strip_prefix("vtable for ").map(String::from)
    };
    die.qualified_name().or_else(for_linkage)
}

/// The space that a pointer or reference points into.
fn space(die: Die) -> Space {
    if !die.unit.dwarf.file.is_gpu() {
        return Space::Global;
    }
    // Upstream compilers' address classes: 1 is private before clang 22, and generic from then on.
    let upstream = || match die.number(constants::DW_AT_address_class)? {
        1 if die.number(constants::DW_AT_byte_size) == Some(4) => Some(Space::PrivateLane),
        1 if die.unit.summary().clang_version().is_some_and(|v| v < 22) => Some(Space::PrivateLane),
        2 => Some(Space::Local),
        number => Space::from_dwarf(number),
    };
    let stated = die.number(DW_AT_LLVM_ADDRESS_SPACE).and_then(Space::from_dwarf);
    stated.or_else(upstream).unwrap_or(Space::Global)
}

impl super::unit::Summary {
    fn clang_version(&self) -> Option<u32> {
        self.producer.split_once("clang version ")?.1.split('.').next()?.parse().ok()
    }
}

fn base_type(die: Die, size: u64) -> Type {
    let name = names::canonical(die.name().unwrap_or("<unnamed type>"));
    let encoding = die.number(constants::DW_AT_encoding).and_then(|code| code.try_into().ok());
    let kind = match gimli::DwAte(encoding.unwrap_or(0)) {
        constants::DW_ATE_boolean => Some(Kind::Bool),
        constants::DW_ATE_signed if name == "wchar_t" => Some(Kind::Char { signed: true }),
        constants::DW_ATE_signed => Some(Kind::Int { signed: true }),
        constants::DW_ATE_unsigned | constants::DW_ATE_address => Some(Kind::Int { signed: false }),
        constants::DW_ATE_signed_char => Some(Kind::Char { signed: true }),
        constants::DW_ATE_unsigned_char | constants::DW_ATE_UTF => {
            Some(Kind::Char { signed: false })
        }
        constants::DW_ATE_float => float_format(&name, size).map(Kind::Float),
        constants::DW_ATE_complex_float => float_format(&name, size / 2).map(|format| {
            let part = match format {
                FloatFormat::Single => "float",
                FloatFormat::Double => "double",
                FloatFormat::Extended => "long double",
                _ => name.trim_start_matches("complex "),
            };
            Kind::Complex(Type::float(part, format))
        }),
        _ => None,
    };
    match kind {
        Some(kind) if (1..=32).contains(&size) => Type::new(Some(&name), size, kind),
        _ => Type::new(Some(&name), size, Kind::Unknown),
    }
}

fn float_format(name: &str, size: u64) -> Option<FloatFormat> {
    Some(match size {
        2 if name.contains("bf16") => FloatFormat::BFloat16,
        2 => FloatFormat::Half,
        4 => FloatFormat::Single,
        8 => FloatFormat::Double,
        16 if name.contains("128") => FloatFormat::Quad,
        16 => FloatFormat::Extended,
        _ => return None,
    })
}

fn record(die: Die) -> Record {
    let kind = match die.tag {
        constants::DW_TAG_class_type => RecordKind::Class,
        constants::DW_TAG_union_type => RecordKind::Union,
        _ => RecordKind::Struct,
    };
    let is_c = !die.unit.language().is_cpp();
    if !die.is_declaration() {
        return Record::lazy(kind, is_c, Box::new(move || members::read(die)));
    }
    let find = move |others: &[&'static File]| {
        let pattern = Pattern::new(&die.qualified_name()?, false);
        let defines = |other: &Die| {
            other.is_record()
                && !other.is_declaration()
                && !other.has(constants::DW_AT_signature)
                && pattern.matches(*other)
        };
        let own = die.unit.dwarf;
        let others = others.iter().filter(|file| file.is_gpu() == own.file.is_gpu());
        let others =
            others.filter(|file| !file.is_system_library()).filter_map(|file| file.dwarf());
        let mut all = std::iter::once(own).chain(others);
        let definition = all.find_map(|dwarf| dwarf.named(pattern.key()).find(defines))?;
        Some(TypeReader::default().read(definition))
    };
    Record::declared(kind, is_c, Box::new(find))
}
