//! Clang's convention for AMDGPU functions.

use machine::Register;
use symbols::{Kind, Type};
use values::classify::is_passed_by_reference;

use super::{Part, Unions, scalars};

/// Clang passes no record of more words than this in registers.
pub const MOST_WORDS: u64 = 16;
/// The back end has no more registers than this for results, or for arguments.
const MOST_REGISTERS: usize = 32;

/// The offset and size of what each register holds, in order.
fn pieces(ty: &Type) -> Option<Vec<(usize, usize)>> {
    if is_passed_by_reference(ty) || ty.size() > 4 * MOST_REGISTERS as u64 {
        return None;
    }
    let scalars = scalars(ty, Unions::OneMember);
    let is_record = matches!(ty.strip().kind(), Kind::Record(_));
    let whole = [(0, ty.strip().clone())];
    let is_packed = is_record && ty.size() <= 8 && scalars.len() > 1;
    if is_record && !is_packed && words(ty) > MOST_WORDS {
        return None;
    }
    let mut pieces = Vec::new();
    for (offset, scalar) in if is_packed { &whole[..] } else { &scalars } {
        // A vector of bytes is spread out, one to a register.
        let stride =
            if matches!(scalar.kind(), Kind::Array(it) if it.element.size() == 1) { 1 } else { 4 };
        let (start, size) = (*offset as usize, scalar.size() as usize);
        pieces.extend((0..size).step_by(stride).map(|at| (start + at, stride.min(size - at))));
    }
    (pieces.len() <= MOST_REGISTERS).then_some(pieces)
}

/// As clang counts them: each member by itself, but an array as a whole.
pub fn words(ty: &Type) -> u64 {
    match ty.members() {
        Some(members) => members
            .fields
            .iter()
            .map(|field| &field.ty)
            .filter(|it| it.size() < ty.size())
            .map(words)
            .sum::<u64>()
            .max(ty.size() / 4),
        None => ty.size().div_ceil(4),
    }
}

/// `None` for a result in memory, whose address does not come back.
pub fn result_registers(ty: &Type) -> Option<Vec<Part>> {
    let part = |(index, (offset, size))| Part { register: Register::Vector(index), offset, size };
    Some((0..).zip(pieces(ty)?).map(part).collect())
}
