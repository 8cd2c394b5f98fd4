//! Rewrites what upstream LLVM emits for the GPU into operations that mean what they say.
//!
//! - `lit N, swap, xderef` is only a tag naming an address space; nothing is read.
//! - `regx vN` means the current lane's four bytes.
//! - `bregx R+0` with that tag means that the value is in the register.
//! - That register masked to one of its halves is a value too, and is already shifted into place.
//! - Any other address made from a register is in the lane's private memory.
//! - The tag 2, for LDS, comes with an address that is always 0 and so means nothing.

use super::{Binary, Number, Operation};

const OLD_LDS_TAG: u64 = 2;

pub(super) fn is_vector(dwarf_register: u64) -> bool {
    dwarf_register >= 1536
}

/// `size` is the variable's, in bytes. Operations keep their places, since branches refer to them.
pub(super) fn make_literal(operations: &mut [Operation], size: u64) {
    if operations.iter().any(|op| matches!(op, Operation::Lane | Operation::InSpace)) {
        return;
    }
    for part in operations.split_inclusive_mut(|op| matches!(op, Operation::Piece { .. })) {
        match part {
            [rest @ .., Operation::Piece { bits, offset }] => {
                rewrite(rest, *bits / 8);
                *offset = if is_value(rest) { 0 } else { *offset };
            }
            whole => rewrite(whole, size),
        }
    }
}

fn is_value(part: &[Operation]) -> bool {
    part.iter().any(|operation| matches!(operation, Operation::StackValue))
}

fn rewrite(part: &mut [Operation], size: u64) {
    let tag = remove_tags(part);
    if let [
        Operation::RegisterValue { .. },
        ..,
        Operation::Constant(Number { bits: 0xffff, .. }),
        Operation::Binary(Binary::And),
        Operation::Nothing,
        Operation::Nothing,
        last @ Operation::Nothing,
    ] = part
    {
        *last = Operation::StackValue;
    }
    let is_value = is_value(part);
    let is_alone =
        part.iter().filter(|operation| !matches!(operation, Operation::Nothing)).count() == 1;
    let Some(first) = part.first_mut() else { return };
    *first = match *first {
        Operation::Address(_) if tag == Some(OLD_LDS_TAG) => Operation::Undefined,
        Operation::Register(register) if is_vector(register) && is_alone => {
            Operation::LaneRegister(register)
        }
        // A register holds four bytes, so for anything larger it holds the address.
        Operation::RegisterValue { register, offset: 0, .. }
            if tag.is_some() && is_alone && size <= 4 =>
        {
            match is_vector(register) {
                true => Operation::LaneRegister(register),
                false => Operation::Register(register),
            }
        }
        Operation::RegisterValue { register, offset, .. } if !is_value => {
            Operation::PrivateAddress { register, offset }
        }
        _ => return,
    };
}

fn remove_tags(part: &mut [Operation]) -> Option<u64> {
    let mut tag = None;
    for at in 0..part.len() {
        if let [
            Operation::Constant(Number { bits, .. }),
            Operation::Swap,
            Operation::Read { in_space: true, .. },
            ..,
        ] = part[at..]
        {
            tag = Some(bits);
            part[at..at + 3].fill(Operation::Nothing);
        }
    }
    tag
}
