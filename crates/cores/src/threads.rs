//! The notes in which Linux describes an x86-64 process.

use machine::X86Register::{
    Cs, Ds, Eflags, Es, Fs, FsBase, Gs, GsBase, Mxcsr, OrigRax, R8, R9, R10, R11, R12, R13, R14,
    R15, Rax, Rbp, Rbx, Rcx, Rdi, Rdx, Rsi, Rsp, Ss, St, Xmm,
};
use machine::{Architecture, Register};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::elf::NoteKind;

pub const OWNER: &str = "CORE";
pub const STATUS: NoteKind = (OWNER, 1);
/// Of the thread whose status came last.
pub const FLOATS: NoteKind = (OWNER, 2);
/// Likewise.
pub const SIGNAL: NoteKind = (OWNER, 0x5349_4749);
pub const PROCESS: NoteKind = (OWNER, 3);
pub const AUXILIARY: NoteKind = (OWNER, 6);
pub const FILES: NoteKind = (OWNER, 0x4649_4c45);

/// `struct elf_prstatus`.
#[derive(Clone, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Status {
    pub _information: [i32; 3],
    pub signal: i16,
    pub _signal_sets: [u8; 18],
    pub tid: i32,
    pub _relatives_and_times: [u8; 76],
    pub registers: [u8; 216],
    pub has_floats: u64,
}

/// `struct elf_prpsinfo`.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Process {
    pub _state_and_owner: [u8; 24],
    pub pid: i32,
    pub _relatives: [i32; 3],
    pub name: [u8; 16],
    pub arguments: [u8; 80],
}

#[derive(Clone)]
pub struct Thread {
    pub status: Status,
    /// The `fxsave` image.
    pub floats: [u8; 512],
    /// The `siginfo_t` of the signal that stopped it.
    pub signal: Option<Vec<u8>>,
}

/// Each register with its offset: among the status's registers, or with `true` among the floats.
pub fn layout() -> impl Iterator<Item = (Register, bool, usize)> {
    let before = [R15, R14, R13, R12, Rbp, Rbx, R11, R10, R9, R8, Rax, Rcx, Rdx, Rsi, Rdi, OrigRax];
    let after = [Cs, Eflags, Rsp, Ss, FsBase, GsBase, Ds, Es, Fs, Gs];
    let general = before.map(Register::X86).into_iter().chain([Register::Pc]);
    let general = general.chain(after.map(Register::X86)).zip((0..).step_by(8));
    let floats = (0..8).map(St).chain((0..16).map(Xmm)).zip((32..).step_by(16));
    let floats = floats.chain([(Mxcsr, 24)]).map(|(it, at)| (Register::X86(it), true, at));
    general.map(|(register, at)| (register, false, at)).chain(floats)
}

impl Thread {
    pub fn register(&mut self, register: Register) -> Option<&mut [u8]> {
        let (_, is_float, at) = layout().find(|place| place.0 == register)?;
        let set: &mut [u8] = match is_float {
            true if self.status.has_floats == 0 => return None,
            true => &mut self.floats,
            false => &mut self.status.registers,
        };
        Some(&mut set[at..][..Architecture::X86_64.register_size(register)])
    }
}
