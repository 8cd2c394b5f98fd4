//! What each arithmetic instruction computes, over all lanes at once.
//!
//! [`compile`] turns a decoded instruction into a [`Sequence`] of operations, once. Running that
//! costs one indirect jump for each, and the sequences of neighbouring instructions can be joined.
//!
//! - `vector` and `scalar` say what each instruction means, without its modifiers.
//! - `lower` resolves operands, and turns modifiers into steps before and after the meaning.
//! - `simd` runs the common meanings on many lanes at a time. `lane` runs the rare ones a lane at a
//!   time, and takes over whenever the host's arithmetic might not match the GPU's: NaNs, unusual
//!   modes, exceptions. It computes with `float`, which is exact.
//! - `routing` and [`matrix`] hold the instructions in which lanes read other lanes.

mod float;
mod lane;
mod lower;
pub mod matrix;
mod mode;
mod operation;
mod registers;
mod routing;
mod scalar;
mod sequence;
mod simd;
mod types;
mod vector;

pub use lower::compile_for;
pub use mode::{Exceptions, Mode};
use operation::Operation;
pub use registers::{LANES, Registers, Row};
pub use routing::Routing;
pub use sequence::Sequence;
pub use simd::Cpu;

/// Prepares an instruction that touches registers only. Any other gives `None`.
pub fn compile(instruction: &isa::Instruction) -> Option<Sequence> {
    compile_for(Cpu::best(), instruction)
}
