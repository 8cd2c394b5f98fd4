//! What each AMD GPU is, as data; its decoder and disassembler.
//!
//! - `chip` is the table of processors, and [`table`] has their encodings.
//! - `decode` makes an `instruction`, with its `operand`s and `modifiers`. `canonical` names its
//!   operation alike on every chip.
//! - `effects` says what it reads, writes and waits for, and `text` writes it as LLVM does.

mod canonical;
mod chip;
mod decode;
mod effects;
mod instruction;
mod modifiers;
mod operand;
pub mod table;
mod text;

pub use chip::{Chip, Family, Generation};
pub use decode::{MAX_INSTRUCTION_SIZE, decode};
pub use instruction::{
    Counter, DecodeError, Encoding, HardwareRegister, Instruction, Memory, Op, RegisterRange, Wait,
};
pub use modifiers::{Dpp, DppControl, Matrix, Modifiers, OutputScale, Sdwa, Select, Unused};
pub use operand::{InlineFloat, Operand, Place, Special, slot};
