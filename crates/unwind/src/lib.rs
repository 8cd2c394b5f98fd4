//! Finds a frame's caller, on the host and on the GPU.
//!
//! The host has call frame information (`cfi`), and frame pointers where it has none. On the GPU,
//! upstream LLVM emits none and AMD's is out of date inside epilogues, so the machine code itself is
//! analysed first (`code`), and call frame information serves where that finds no way back.

mod cfi;
mod code;

use machine::{Address, Architecture, Register, X86Register};
use symbols::{Error, Location, Machine, Program, Result};

const RSP: Register = Register::X86(X86Register::Rsp);
const RBP: Register = Register::X86(X86Register::Rbp);
/// A wave's stack pointer.
const S32: Register = Register::Scalar(32);

/// Remembers what it has worked out about each function.
#[derive(Default)]
pub struct Unwinder {
    tables: cfi::Tables,
    analyses: code::Analyses,
}

/// What a frame says about itself and its caller.
#[derive(Clone, Debug)]
pub struct Unwound {
    /// The canonical frame address, the same at every instruction of one call. The host's stack grows
    /// down; a wave's grows up, in `private_wave`.
    pub cfa: Address,
    /// The caller's PC. `None` in the outermost frame.
    pub return_address: Option<u64>,
    /// Whether this frame is a signal trampoline. Its caller's PC is then no return address.
    pub is_signal_frame: bool,
    /// Where the caller's registers are, if not simply in the same register of this frame.
    pub saved: Vec<(Register, Location)>,
}

impl Unwinder {
    /// Unwinds one real frame. Only `architecture`, `lookup_pc` and the reads of `frame` are used.
    pub fn unwind(&mut self, program: &Program, frame: &mut dyn Machine) -> Result<Unwound> {
        let module = program.module_at(frame.lookup_pc());
        if frame.architecture() == Architecture::X86_64 {
            let described = module.and_then(|module| self.tables.unwind(module, frame));
            return described.unwrap_or_else(|| follow_frame_pointer(program, frame));
        }
        let module = module.ok_or_else(|| Error::Other("no code object holds this code".into()))?;
        let analysed = self.analyses.unwind(module, frame);
        analysed.or_else(|error| self.tables.unwind(module, frame).unwrap_or(Err(error)))
    }
}

impl Unwound {
    /// Where the caller's whole `register` is, to be read or written through this frame's machine.
    pub fn location(&self, register: Register) -> Location {
        let saved = self.saved.iter().find(|(saved, _)| *saved == register);
        saved.map_or_else(|| Location::register(register), |(_, location)| location.clone())
    }
}

fn known(value: u64) -> Location {
    Location::implicit(&value.to_le_bytes())
}

/// For host code that has no call frame information.
fn follow_frame_pointer(program: &Program, frame: &mut dyn Machine) -> Result<Unwound> {
    let (pc, rsp) = (frame.lookup_pc(), frame.register_value(RSP)?);
    let mut opcode = [0];
    // After a call through a wild pointer, as at a function's first and last instructions, the
    // return address is on top of the stack.
    let is_wild = frame.read_memory(Address::global(pc), &mut opcode).is_err();
    let offset = program.function_range(pc).map(|function| pc - function.start);
    let (cfa, has_pushed) = match offset {
        _ if is_wild || opcode == [0xc3] => (rsp.wrapping_add(8), false),
        Some(0) => (rsp.wrapping_add(8), false),
        Some(1) => (rsp.wrapping_add(16), true),
        _ => (frame.register_value(RBP)?.wrapping_add(16), true),
    };
    let slot = |below: u64| Location::memory(Address::global(cfa.wrapping_sub(below)));
    let return_address = slot(8).read_number(frame, 8).ok().filter(|pc| *pc != 0 && cfa > rsp);
    let mut saved = vec![(Register::Pc, slot(8)), (RSP, known(cfa))];
    saved.extend(has_pushed.then(|| (RBP, slot(16))));
    Ok(Unwound { cfa: Address::global(cfa), return_address, is_signal_frame: false, saved })
}
