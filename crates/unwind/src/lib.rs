//! Finds a frame's caller, on the host and on the GPU.
#![allow(unused_variables)]

use machine::{Address, Register};
use symbols::{Error, Location, Machine, Program, Result};

/// Remembers what it has worked out about each function.
#[derive(Default)]
pub struct Unwinder {}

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
        Err(Error::Other("Frames are not unwound yet.".into()))
    }
}

impl Unwound {
    /// Where the caller's whole `register` is, to be read or written through this frame's machine.
    pub fn location(&self, register: Register) -> Location {
        let saved = self.saved.iter().find(|(saved, _)| *saved == register);
        saved.map_or_else(|| Location::register(register), |(_, location)| location.clone())
    }
}
