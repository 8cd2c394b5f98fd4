//! The vocabulary that every layer shares: addresses, registers, lanes, waves and signals.
//!
//! `address`, `register`, `lanes` and `signal` are the small values. [`gpu`] has the records that
//! every back end gives of a GPU, and [`standing`] what a wave is waiting for.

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

/// Why the system refused, in C's words: without the number that Rust adds.
pub fn reason(error: impl std::error::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().into()
}
