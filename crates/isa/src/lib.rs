//! What each AMD GPU is, as data; its decoder and disassembler.

mod chip;
mod instruction;
mod modifiers;
mod operand;

pub use chip::{Chip, Family, Generation};
pub use instruction::{
    Counter, DecodeError, Encoding, HardwareRegister, Instruction, Memory, Op, RegisterRange, Wait,
};
pub use modifiers::{Dpp, DppControl, Matrix, Modifiers, OutputScale, Sdwa, Select, Unused};
pub use operand::{InlineFloat, Operand, Place, Special, slot};

/// Decodes the instruction at the start of `bytes`.
pub fn decode(
    _chip: &'static Chip,
    _wave_size: u32,
    _bytes: &[u8],
) -> Result<Instruction, DecodeError> {
    Err(DecodeError::Truncated)
}
