//! The vocabulary that every layer shares: addresses, registers, lanes, waves and signals.

mod address;
pub mod gpu;
mod lanes;
mod register;
mod signal;
pub mod standing;

pub use address::{Address, Space};
pub use lanes::LaneMask;
pub use register::{Architecture, Register, X86Register};
pub use signal::Signal;
