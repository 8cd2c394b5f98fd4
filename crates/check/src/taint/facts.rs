//! How taint passes through an instruction.

use std::cell::OnceCell;

use isa::{Encoding, Instruction};

use super::probe::Plan;
use crate::registers::RegisterSet;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Arithmetic,
    Memory,
    Branch,
    Shuffle,
    /// It reaches registers that it does not name, so what they hold is no longer known.
    Indexed,
}

pub struct Facts {
    pub(super) role: Role,
    /// Even if no register that it names is tainted.
    pub(super) is_always_followed: bool,
    pub(super) is_scalar: bool,
    pub(super) addressing: RegisterSet,
    /// Where a load or store of less than a word has its data in the register, in bits.
    pub shift: u32,
    /// The bits of its register that a load fills, and those that it leaves alone.
    pub(super) field: u32,
    pub(super) kept: u32,
    pub(super) is_signed: bool,
    /// Made when taint first reaches it.
    pub(super) plan: OnceCell<Option<Box<Plan>>>,
}

impl Facts {
    /// Whether it can be passed over while none of its registers is tainted.
    pub fn is_routine(&self) -> bool {
        matches!(self.role, Role::Arithmetic | Role::Branch)
    }

    pub fn of(instruction: &Instruction) -> Self {
        let (name, memory) = (instruction.op.name(), &instruction.memory);
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let role = match instruction.encoding {
            _ if has(&["movrel", "swaprel", "s_set_gpr_idx_on"]) => Role::Indexed,
            _ if has(&["s_cbranch_scc", "s_cbranch_vcc"]) => Role::Branch,
            Encoding::Ds if has(&["permute", "swizzle"]) => Role::Shuffle,
            _ if memory.address.or(memory.base).or(memory.data[0]).is_some() => Role::Memory,
            Encoding::Ds | Encoding::Scratch => Role::Memory,
            _ => Role::Arithmetic,
        };
        let shift = if has(&["d16_hi"]) { 16 } else { 0 };
        let field = if has(&["_d16"]) { 0xffff << shift } else { u32::MAX };
        Self {
            role,
            is_always_followed: matches!(role, Role::Indexed | Role::Shuffle),
            is_scalar: instruction.encoding == Encoding::Smem,
            addressing: RegisterSet::of_operands(&[
                memory.address,
                memory.base,
                memory.scalar_offset,
            ]),
            shift,
            field,
            kept: if instruction.chip.has_accumulators() { 0 } else { !field },
            is_signed: has(&["sbyte", "sshort", "_i8", "_i16"]),
            plan: OnceCell::new(),
        }
    }
}
