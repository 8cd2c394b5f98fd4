//! The System V convention of x86-64.

use machine::Register;
use machine::X86Register::{self, R8, R9, Rax, Rcx, Rdi, Rdx, Rsi, Rsp, St, Xmm};
use symbols::{FloatFormat, Kind, Type};
use values::Value;
use values::classify::{is_integer, is_passed_by_reference, is_signed, is_void};

use super::{Part, Unions, scalars};
use crate::Result;
use crate::error::refuse;

/// What lies below the stack pointer and may be in use.
const RED_ZONE: u64 = 128;
const ARGUMENT_REGISTERS: [X86Register; 6] = [Rdi, Rsi, Rdx, Rcx, R8, R9];

/// Of eight bytes of a value. Where two meet, the later in this list wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Padding,
    /// The upper half of a vector register.
    Upper,
    Sse,
    Integer,
}

fn is_extended(ty: &Type) -> bool {
    matches!(ty.strip().kind(), Kind::Float(FloatFormat::Extended))
}

/// `None` for a value that goes in memory.
fn classify(ty: &Type) -> Option<Vec<Class>> {
    if ty.size() > 16 || is_passed_by_reference(ty) {
        return None;
    }
    let mut classes = vec![Class::Padding; ty.size().div_ceil(8) as usize];
    for (offset, scalar) in scalars(ty, Unions::AllMembers) {
        if is_extended(&scalar) || !offset.is_multiple_of(scalar.alignment()) {
            return None;
        }
        let is_sse = matches!(scalar.kind(), Kind::Float(_) | Kind::Array(_));
        let halves = if is_sse { [Class::Sse, Class::Upper] } else { [Class::Integer; 2] };
        let halves = halves.into_iter().take(scalar.size().div_ceil(8) as usize);
        for (class, half) in classes.iter_mut().skip((offset / 8) as usize).zip(halves) {
            *class = half.max(*class);
        }
    }
    Some(classes)
}

/// The registers of each kind that are still free.
#[derive(Clone)]
struct Free<'a> {
    integers: &'a [X86Register],
    vectors: std::ops::Range<u8>,
}

impl Free<'_> {
    /// Takes registers for the whole value, or none.
    fn take(&mut self, ty: &Type) -> Option<Vec<Part>> {
        let (mut free, mut parts) = (self.clone(), Vec::<Part>::new());
        for (index, class) in classify(ty)?.into_iter().enumerate() {
            let register = match (class, parts.last_mut()) {
                (Class::Padding, _) => continue,
                (Class::Upper, Some(lower @ Part { register: Register::X86(Xmm(_)), .. })) => {
                    lower.size = 16;
                    continue;
                }
                (Class::Upper | Class::Sse, _) => Xmm(free.vectors.next()?),
                (Class::Integer, _) => *free.integers.split_off_first()?,
            };
            parts.push(Part { register: Register::X86(register), offset: 8 * index, size: 8 });
        }
        *self = free;
        Some(parts)
    }
}

/// `None` for a result in memory, whose address comes back in `rax`.
pub fn result_registers(ty: &Type) -> Option<Vec<Part>> {
    let is_complex = matches!(ty.strip().kind(), Kind::Complex(_));
    if (ty.size() == 16 || is_complex) && !is_passed_by_reference(ty) {
        let scalars = scalars(ty, Unions::AllMembers);
        if !scalars.is_empty() && scalars.iter().all(|(_, scalar)| is_extended(scalar)) {
            let part = |index: u8| Part {
                register: Register::X86(St(index)),
                offset: 16 * usize::from(index),
                size: 10,
            };
            return Some((0..(ty.size() / 16) as u8).map(part).collect());
        }
    }
    Free { integers: &[Rax, Rdx], vectors: 0..2 }.take(ty)
}

/// The state that a function is entered with.
pub struct CallSetup {
    pub stack_pointer: u64,
    /// What goes at the stack pointer: the return address, and arguments.
    pub stack: Vec<u8>,
    pub registers: Vec<(Register, Vec<u8>)>,
}

/// The arguments must have been fetched.
pub fn prepare_call(
    stack_pointer: u64,
    return_address: u64,
    returns: &Type,
    arguments: &[Value],
) -> Result<CallSetup> {
    let mut top = stack_pointer.wrapping_sub(RED_ZONE);
    let mut free = Free { integers: &ARGUMENT_REGISTERS, vectors: 0..8 };
    let (mut registers, mut stack) = (Vec::new(), Vec::new());
    let word = |register, number: u64| (Register::X86(register), number.to_le_bytes().to_vec());
    if !is_void(returns) && result_registers(returns).is_none() {
        top = top.wrapping_sub(returns.size()) & !63;
        registers.push(word(Rdi, top));
        free.integers = &ARGUMENT_REGISTERS[1..];
    }
    for argument in arguments {
        let (ty, Some(bytes)) = (argument.ty(), argument.known_bytes()) else {
            return refuse("An argument has been optimized out.");
        };
        let is_negative =
            is_integer(ty) && is_signed(ty) && bytes.last().is_some_and(|top| *top >= 0x80);
        let mut bytes = bytes.to_vec();
        bytes.resize(bytes.len().next_multiple_of(8), if is_negative { 0xff } else { 0 });
        match free.take(ty) {
            Some(parts) => {
                registers.extend(parts.iter().map(|it| (it.register, it.contents(&bytes))))
            }
            None => {
                stack.resize(stack.len().next_multiple_of(ty.alignment().clamp(8, 64) as usize), 0);
                stack.extend(bytes);
            }
        }
    }
    let stack_pointer = (top.wrapping_sub(stack.len() as u64) & !63).wrapping_sub(8);
    stack.splice(..0, return_address.to_le_bytes());
    // A variadic function is told how many vector registers hold arguments.
    registers.extend([word(Rax, free.vectors.start.into()), word(Rsp, stack_pointer)]);
    Ok(CallSetup { stack_pointer, stack, registers })
}
