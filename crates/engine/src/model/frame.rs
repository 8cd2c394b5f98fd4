//! Stack frames, places in the code, and the files that hold code.

use machine::{Address, Architecture};
use symbols::{Block, Position, Symbol};

use crate::Focus;

/// What is known about an address in the code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub address: u64,
    /// From the debug information, with its parameter types in C++.
    pub function: Option<String>,
    /// The demangled ELF symbol, and the offset from it.
    pub symbol: Option<(String, u64)>,
    pub source: Option<Position>,
    pub on_gpu: bool,
}

/// Tells a frame from every other in its thread, for as long as it lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameId {
    /// The canonical frame address: "frame at" in `info frame`.
    pub stack: Address,
    /// The entry of its function, or of the inlined copy of that.
    pub code: u64,
    /// How many inlined calls deep it is in its real frame.
    pub inline_depth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKind {
    Normal,
    /// Inlined into the next frame.
    Inline,
    /// `<signal handler called>`.
    SignalTrampoline,
    /// `<function called from gdb>`.
    DebuggerCall,
}

#[derive(Clone, Debug)]
pub struct Frame {
    pub focus: Focus,
    pub id: FrameId,
    pub kind: FrameKind,
    pub architecture: Architecture,
    pub pc: u64,
    /// Where to look up its scope: in a caller this is inside the call, before `pc`.
    pub lookup_pc: u64,
    /// The function, inlined or not, if the debug information has it.
    pub function: Option<Symbol>,
    /// The innermost block of that function that holds `lookup_pc`.
    pub block: Option<Block>,
    /// As a backtrace shows it: from the debug information, or else the ELF symbol.
    pub name: Option<String>,
    pub source: Option<Position>,
    /// Whether GDB would show `pc`: it is not at the start of the line.
    pub mid_line: bool,
    /// The shared library or code object that holds `pc`.
    pub library: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Backtrace {
    pub frames: Vec<Frame>,
    /// The limit cut it short.
    pub more: bool,
    /// Why unwinding failed after the last frame, if it did.
    pub failure: Option<String>,
}

/// A shared library or a code object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Library {
    /// A path, or a code object's URI.
    pub name: String,
    /// Where its code lies.
    pub text: std::ops::Range<u64>,
    pub has_debug_info: bool,
    pub on_gpu: bool,
}
