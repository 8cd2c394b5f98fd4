//! Where each x86-64 register lies in the kernel's register sets.

use std::ops::Range;

use libc::user_regs_struct;
use machine::{Architecture, Register, X86Register};

use super::ptrace;
use crate::{Error, Result, Tid};

pub fn read(thread: Tid, general: &mut user_regs_struct, register: Register) -> Result<Vec<u8>> {
    if let Some(word) = general_slot(general, register) {
        return Ok(word.to_le_bytes()[..Architecture::X86_64.register_size(register)].to_vec());
    }
    Ok(ptrace::float_registers(thread)?[float_slot(register)?].to_vec())
}

pub fn write(
    thread: Tid,
    mut general: user_regs_struct,
    register: Register,
    bytes: &[u8],
) -> Result<()> {
    if bytes.len() > Architecture::X86_64.register_size(register) {
        return Err(Error::Register(register));
    }
    // Otherwise the kernel would back the new PC up, to restart an interrupted system call.
    if register == Register::Pc {
        general.orig_rax = u64::MAX;
    }
    if let Some(word) = general_slot(&mut general, register) {
        let mut new = word.to_le_bytes();
        new[..bytes.len()].copy_from_slice(bytes);
        *word = u64::from_le_bytes(new);
        return ptrace::set_registers(thread, &general);
    }
    let mut image = ptrace::float_registers(thread)?;
    image[float_slot(register)?][..bytes.len()].copy_from_slice(bytes);
    ptrace::set_float_registers(thread, &image)
}

fn general_slot(set: &mut user_regs_struct, register: Register) -> Option<&mut u64> {
    use X86Register as R;
    let Register::X86(register) = register else {
        return (register == Register::Pc).then_some(&mut set.rip);
    };
    Some(match register {
        R::Rax => &mut set.rax,
        R::Rbx => &mut set.rbx,
        R::Rcx => &mut set.rcx,
        R::Rdx => &mut set.rdx,
        R::Rsi => &mut set.rsi,
        R::Rdi => &mut set.rdi,
        R::Rbp => &mut set.rbp,
        R::Rsp => &mut set.rsp,
        R::R8 => &mut set.r8,
        R::R9 => &mut set.r9,
        R::R10 => &mut set.r10,
        R::R11 => &mut set.r11,
        R::R12 => &mut set.r12,
        R::R13 => &mut set.r13,
        R::R14 => &mut set.r14,
        R::R15 => &mut set.r15,
        R::Eflags => &mut set.eflags,
        R::Cs => &mut set.cs,
        R::Ss => &mut set.ss,
        R::Ds => &mut set.ds,
        R::Es => &mut set.es,
        R::Fs => &mut set.fs,
        R::Gs => &mut set.gs,
        R::FsBase => &mut set.fs_base,
        R::GsBase => &mut set.gs_base,
        R::OrigRax => &mut set.orig_rax,
        R::Mxcsr | R::St(_) | R::Xmm(_) => return None,
    })
}

/// The register's bytes in the `fxsave` image.
fn float_slot(register: Register) -> Result<Range<usize>> {
    let start = match register {
        Register::X86(X86Register::Mxcsr) => 24,
        Register::X86(X86Register::St(n @ 0..8)) => 32 + 16 * usize::from(n),
        Register::X86(X86Register::Xmm(n @ 0..16)) => 160 + 16 * usize::from(n),
        _ => return Err(Error::Register(register)),
    };
    Ok(start..start + Architecture::X86_64.register_size(register))
}
