//! Calling conventions: where arguments go and where results come back.

pub mod gpu;
pub mod host;

use machine::{Address, Architecture, Register, X86Register};
use symbols::{BaseOffset, Kind, RecordKind, Type};
use values::Value;

use crate::{Engine, Focus, Result};

/// Records nested deeper than this are broken debug information.
const DEEPEST: u32 = 32;

/// Some bytes of a value, held at the start of a register or of one lane of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub register: Register,
    pub offset: usize,
    pub size: usize,
}

impl Part {
    /// What the register gets when the value has these bytes.
    pub fn contents(&self, value: &[u8]) -> Vec<u8> {
        value.iter().skip(self.offset).take(self.size).copied().collect()
    }
}

/// Which members of a union decide how it is passed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unions {
    AllMembers,
    /// As in LLVM's type for it: the first of the most aligned and largest, and then bytes.
    OneMember,
}

/// The numbers, pointers and vectors that make up a small type, each with its offset.
fn scalars(ty: &Type, unions: Unions) -> Vec<(u64, Type)> {
    fn collect(ty: &Type, unions: Unions, offset: u64, depth: u32, found: &mut Vec<(u64, Type)>) {
        let byte = || Type::int("char", 1, false);
        let mut inner = |ty: &Type, at: u64| {
            if depth < DEEPEST {
                collect(ty, unions, offset.wrapping_add(at), depth + 1, found);
            }
        };
        match ty.strip().kind() {
            Kind::Record(record)
                if record.kind == RecordKind::Union && unions == Unions::OneMember =>
            {
                let members = record.members().fields.iter().map(|field| &field.ty);
                let chosen = members.rev().max_by_key(|it| (it.alignment(), it.size()));
                chosen.inspect(|it| inner(it, 0));
                (chosen.map_or(0, Type::size)..ty.size()).for_each(|at| inner(&byte(), at));
            }
            Kind::Record(record) => {
                for base in &record.members().bases {
                    if let BaseOffset::Fixed(at) = base.offset {
                        inner(&base.ty, at);
                    }
                }
                for field in &record.members().fields {
                    match field.bits {
                        Some(_) => inner(&byte(), field.offset),
                        None => inner(&field.ty, field.offset),
                    }
                }
            }
            Kind::Array(array) if !array.is_vector => {
                let size = array.element.size();
                (0..ty.size().checked_div(size).unwrap_or(0))
                    .for_each(|index| inner(&array.element, index * size));
            }
            Kind::Complex(part) => [0, part.size()].into_iter().for_each(|at| inner(part, at)),
            _ => found.push((offset, ty.strip().clone())),
        }
    }
    let mut found = Vec::new();
    collect(ty, unions, 0, 0, &mut found);
    found
}

impl Engine {
    /// What a function has just returned to this lane, if its convention says where that is.
    pub fn returned_value(&mut self, focus: Focus, ty: &Type) -> Result<Option<Value>> {
        if values::classify::is_void(ty) {
            return Ok(Some(Value::void()));
        }
        let ty = &if ty.size() == 0 { self.program().complete(ty) } else { ty.clone() };
        let (parts, start) = match self.threads.get(focus.thread)?.architecture() {
            Architecture::Amdgcn { .. } => (gpu::result_registers(ty), 4 * focus.lane as usize),
            Architecture::X86_64 => match host::result_registers(ty) {
                None => {
                    let address =
                        self.live_number(focus.thread, Register::X86(X86Register::Rax))?;
                    let value = Value::at(ty.clone(), Address::global(address));
                    value.fetch(&mut self.context_at(focus))?;
                    return Ok(Some(value));
                }
                parts => (parts, 0),
            },
        };
        let Some(parts) = parts else { return Ok(None) };
        let mut bytes = vec![0; ty.size() as usize];
        for Part { register, offset, size } in parts {
            let held = self.live_register(focus.thread, register)?.iter().skip(start).take(size);
            bytes.iter_mut().skip(offset).zip(held).for_each(|(byte, held)| *byte = *held);
        }
        Ok(Some(Value::from_bytes(ty.clone(), &bytes)))
    }
}
