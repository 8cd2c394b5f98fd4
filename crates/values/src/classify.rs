//! Questions about types that arithmetic, calls and printing share.

use machine::Space;
use symbols::{Array, BaseOffset, Field, FloatFormat, Kind, Members, Method, Signature, Type};

use crate::Builtin;
use crate::float::Layout;
use crate::hierarchy::{with_bases, with_parts};
use crate::print::Spelling;
use crate::value::{Item, find_member};

/// How far a chain of members, bases or pointers is followed, since it can be circular.
pub const MAX_NESTING: usize = 64;

/// The classes in which HIP wraps its narrow floating-point numbers.
const FLOAT_WRAPPERS: [(&str, Layout, u64); 10] = [
    ("__half", Layout::HALF, 2),
    ("__hip_bfloat16", Layout::BFLOAT, 2),
    ("hip_bfloat16", Layout::BFLOAT, 2),
    ("rocblas_bfloat16", Layout::BFLOAT, 2),
    ("__hip_fp8_e4m3", Layout::E4M3, 1),
    ("__hip_fp8_e5m2", Layout::E5M2, 1),
    ("__hip_fp8_e4m3_fnuz", Layout::E4M3_FNUZ, 1),
    ("__hip_fp8_e5m2_fnuz", Layout::E5M2_FNUZ, 1),
    ("rocblas_f8", Layout::E4M3_FNUZ, 1),
    ("rocblas_bf8", Layout::E5M2_FNUZ, 1),
];

/// A stand-in for one of those classes, for programs that do not describe it.
pub(crate) fn float_wrapper(name: &str) -> Option<Type> {
    let &(_, _, size) = FLOAT_WRAPPERS.iter().find(|wrapper| wrapper.0 == name)?;
    let storage = if size == 1 { Builtin::Uint8 } else { Builtin::Uint16 };
    Some(Type::structure(Some(name), &[("__x", storage.ty())]))
}

/// The format of a floating-point type, or of a class that wraps one.
pub(crate) fn float_layout(ty: &Type) -> Option<Layout> {
    let ty = ty.strip();
    match ty.kind() {
        Kind::Float(FloatFormat::Half) => Some(Layout::HALF),
        Kind::Float(FloatFormat::BFloat16) => Some(Layout::BFLOAT),
        Kind::Float(FloatFormat::Single) => Some(Layout::SINGLE),
        Kind::Float(FloatFormat::Double) => Some(Layout::DOUBLE),
        Kind::Float(FloatFormat::Extended) => Some(Layout::X87),
        Kind::Float(FloatFormat::Quad) => Some(Layout::QUAD),
        Kind::Record(_) if ty.size() <= 2 => FLOAT_WRAPPERS
            .iter()
            .find(|wrapper| Some(wrapper.0) == ty.name() && wrapper.2 == ty.size())
            .map(|wrapper| wrapper.1),
        _ => None,
    }
}

/// The members `x`, `y`, `z` and `w` that it has, if it is `float2` or one of its kin.
pub(crate) fn hip_vector_fields(ty: &Type) -> Option<Vec<Field>> {
    ty.strip().name().filter(|name| name.starts_with("HIP_vector_type<") && name.ends_with('>'))?;
    let field = |axis| {
        let found = find_member(ty, axis).ok()??;
        let Item::Field(field) = found.item else { return None };
        Some(Field::new(axis, field.ty.clone(), found.fixed_offset()?))
    };
    Some(["x", "y", "z", "w"].into_iter().map_while(field).collect::<Vec<_>>())
        .filter(|all| !all.is_empty())
}

/// Integers, characters, booleans and enumerations.
pub fn is_integer(ty: &Type) -> bool {
    matches!(ty.strip().kind(), Kind::Int { .. } | Kind::Char { .. } | Kind::Bool | Kind::Enum(_))
}

pub fn is_number(ty: &Type) -> bool {
    is_integer(ty) || float_layout(ty).is_some()
}

pub fn is_signed(ty: &Type) -> bool {
    match ty.strip().kind() {
        Kind::Int { signed } | Kind::Char { signed } => *signed,
        Kind::Enum(enumeration) => enumeration.signed,
        Kind::MemberPointer { .. } => true,
        _ => false,
    }
}

/// Anything that is not an array or a record, nor a reference to one.
pub fn is_scalar(ty: &Type) -> bool {
    !matches!(referent(ty).strip().kind(), Kind::Array(_) | Kind::Record(_))
}

pub fn is_void(ty: &Type) -> bool {
    matches!(ty.strip().kind(), Kind::Void)
}

pub fn is_record(ty: &Type) -> bool {
    matches!(ty.strip().kind(), Kind::Record(_))
}

pub fn is_reference(ty: &Type) -> bool {
    matches!(ty.strip().kind(), Kind::Reference { .. })
}

/// What a reference refers to; any other type itself.
pub fn referent(ty: &Type) -> &Type {
    match ty.strip().kind() {
        Kind::Reference { target, .. } => target,
        _ => ty,
    }
}

pub fn pointee(ty: &Type) -> Option<&Type> {
    match ty.strip().kind() {
        Kind::Pointer { target, .. } => Some(target),
        _ => None,
    }
}

/// The address space of a pointer or reference.
pub fn space_of(ty: &Type) -> Option<Space> {
    match ty.strip().kind() {
        Kind::Pointer { space, .. } | Kind::Reference { space, .. } => Some(*space),
        _ => None,
    }
}

pub fn as_array(ty: &Type) -> Option<&Array> {
    match ty.strip().kind() {
        Kind::Array(array) => Some(array),
        _ => None,
    }
}

pub fn as_vector(ty: &Type) -> Option<&Array> {
    as_array(ty).filter(|array| array.is_vector)
}

/// The type of an array's elements. Those of a vector are numbers, never characters.
pub(crate) fn element_of(array: &Array) -> Type {
    match array.element.strip().kind() {
        Kind::Char { signed } if array.is_vector => Type::int(
            array.element.strip().name().unwrap_or_default(),
            array.element.size(),
            *signed,
        ),
        _ => array.element.clone(),
    }
}

pub fn as_function(ty: &Type) -> Option<&Signature> {
    match ty.strip().kind() {
        Kind::Function(signature) => Some(signature),
        _ => None,
    }
}

/// How the type spells a character, if it is one. In C the wide ones are typedefs.
pub(crate) fn spelling(mut ty: &Type) -> Option<Spelling> {
    let width = ty.size() as usize;
    loop {
        let prefix = match (ty.name(), ty.kind()) {
            _ if !matches!(width, 1 | 2 | 4) || !is_integer(ty) => return None,
            (Some("wchar_t"), _) => "L",
            (Some("char16_t"), _) => "u",
            (Some("char32_t"), _) => "U",
            (_, Kind::Char { .. }) => "",
            (_, Kind::Typedef(target) | Kind::Qualified { target, .. }) => {
                ty = target;
                continue;
            }
            _ => return None,
        };
        return Some(Spelling { width, prefix });
    }
}

/// Whether its objects start with a vtable pointer.
pub fn has_vtable(ty: &Type) -> bool {
    with_bases(ty).any(|(_, members)| declares_virtual(members))
}

fn declares_virtual(members: &Members) -> bool {
    members.methods.iter().any(|method| method.is_virtual)
        || members.bases.iter().any(|base| matches!(base.offset, BaseOffset::Virtual(_)))
}

/// The name of a class without its scope and template arguments, which its constructors have.
pub(crate) fn constructor_name(class: &Type) -> &str {
    let name = class.strip().name().unwrap_or_default();
    let (mut depth, mut start, mut end) = (0, 0, None);
    for (at, c) in name.char_indices() {
        match c {
            '<' | '(' => (depth, end) = (depth + 1, end.or(Some(at))),
            '>' | ')' => depth -= 1,
            ':' if depth == 0 => (start, end) = (at + 1, None),
            _ => {}
        }
    }
    &name[start..end.unwrap_or(name.len())]
}

pub(crate) fn is_copy_constructor(class: &Type, method: &Method) -> bool {
    let parameters = as_function(&method.ty).map(|s| s.parameters.get(s.artificial..));
    method.name == constructor_name(class)
        && matches!(parameters, Some(Some([source])) if is_reference(source) && referent(source) == class)
}

/// Whether calls pass and return it through a hidden pointer, because copying it runs code.
pub fn is_passed_by_reference(ty: &Type) -> bool {
    let known = ty.members().and_then(|members| members.passed_by_reference);
    known.unwrap_or_else(|| {
        let mut classes = with_parts(ty, |members| {
            members.fields.iter().map(|field| innermost_element(&field.ty)).collect()
        });
        classes.any(|(class, members)| copying_runs_code(class, members))
    })
}

fn innermost_element(mut ty: &Type) -> &Type {
    while let Some(array) = as_array(ty) {
        ty = &array.element;
    }
    ty
}

/// Leaving aside its bases and its fields.
fn copying_runs_code(class: &Type, members: &Members) -> bool {
    let is_special = |method: &Method| {
        !method.is_artificial
            && (method.name.starts_with('~') || is_copy_constructor(class, method))
    };
    declares_virtual(members) || members.methods.iter().any(is_special)
}
