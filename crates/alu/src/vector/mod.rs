//! What the vector instructions mean in one lane, without their modifiers.

pub mod bitwise;
mod compare;
pub mod convert;
mod division;
mod dot;
pub mod float;
mod integer;
mod powers;
mod select;
mod two_over_pi;

use isa::{Chip, Generation, Instruction};

use crate::lane::LaneFunction;
use crate::simd::Kernels;
use crate::types::Type;

/// An instruction's operand types, and the code that computes it.
#[derive(Clone, Copy)]
pub struct Definition {
    pub sources: [Type; 3],
    pub result: Type,
    /// Computes many lanes at a time. Only the common instructions have it.
    pub kernels: Option<Kernels>,
    /// Computes one lane, in any mode. An integer instruction with kernels needs it for `clamp`
    /// alone.
    pub function: Option<LaneFunction>,
    pub parameter: u32,
    /// The code takes the first two sources in the opposite order.
    pub swaps: bool,
    /// The code gives the opposite of the instruction's flag.
    pub inverts: bool,
    /// The destination is also the third source.
    pub accumulates: bool,
    /// The kernels need 16-bit sources extended to 32 bits.
    pub extends: bool,
    /// Denormals count as zero, whatever MODE says.
    pub flushes: bool,
}

impl Definition {
    pub fn new(sources: &[Type], result: Type) -> Self {
        Self {
            sources: std::array::from_fn(|at| sources.get(at).copied().unwrap_or(Type::Absent)),
            result,
            kernels: None,
            function: None,
            parameter: 0,
            swaps: false,
            inverts: false,
            accumulates: false,
            extends: false,
            flushes: false,
        }
    }

    /// An instruction whose result and `count` sources have one type.
    pub fn uniform(count: usize, operand: Type) -> Self {
        Self::new(&[operand; 3][..count], operand)
    }

    pub fn simd(self, kernels: Kernels) -> Self {
        Self { kernels: Some(kernels), ..self }
    }

    /// Adds kernels that apply if the first source has the type `operand`.
    pub fn simd_for(self, operand: Type, kernels: Kernels) -> Self {
        if self.sources[0] == operand { self.simd(kernels) } else { self }
    }

    pub fn lane(self, function: LaneFunction) -> Self {
        Self { function: Some(function), ..self }
    }

    pub fn with(self, parameter: u32) -> Self {
        Self { parameter, ..self }
    }

    fn swapped(self) -> Self {
        Self { swaps: !self.swaps, ..self }
    }

    fn inverted(self) -> Self {
        Self { inverts: !self.inverts, ..self }
    }

    fn accumulating(self) -> Self {
        Self { accumulates: true, ..self }
    }

    fn extending(self) -> Self {
        Self { extends: true, ..self }
    }

    fn flushing(self) -> Self {
        Self { flushes: true, ..self }
    }
}

/// The meaning of the instruction that is called `v_` and then `name`.
pub fn define(name: &str, instruction: &Instruction) -> Option<Definition> {
    let chip = instruction.chip;
    if let Some(name) = name.strip_prefix("cvt_") {
        return convert::define(name, chip);
    }
    if let Some(name) = name.strip_prefix("dot") {
        return dot::define(name, instruction);
    }
    if let Some(name) = name.strip_prefix("cmp_").or_else(|| name.strip_prefix("cmpx_")) {
        return compare::define(name, chip);
    }
    match name {
        "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => Some(bitwise::copy()),
        _ => integer::define_irregular(name).or_else(|| define_regular(name, instruction)),
    }
}

/// The instructions whose last word is their type.
fn define_regular(name: &str, instruction: &Instruction) -> Option<Definition> {
    let (stem, operand) = split_type(name, instruction.chip)?;
    select::define(stem, operand).or_else(|| match operand {
        Type::Float(_) => float::define(stem, operand).or_else(|| division::define(stem, operand)),
        _ => integer::define(stem, operand)
            .or_else(|| bitwise::define(stem, operand, instruction.modifiers.truth_table)),
    })
}

fn split_type<'a>(name: &'a str, chip: &Chip) -> Option<(&'a str, Type)> {
    let (stem, last) = name.rsplit_once('_')?;
    Some((stem, Type::named(last, chip)?))
}

/// Whether a 16-bit result clears the other half of its register. On gfx9 it does, except in the
/// instructions that can choose a half.
pub fn clears_other_half(name: &str, chip: &Chip) -> bool {
    let stem = name.rsplit_once('_').map_or(name, |(stem, _)| stem);
    let chooses_half = stem.ends_with('3')
        || matches!(stem, "mad" | "fma" | "div_fixup" | "ashr_pk_i8" | "ashr_pk_u8")
        || matches!(name, "add_i16" | "sub_i16")
        || name.starts_with("cvt_sr_")
        || name.starts_with("cvt_pk_");
    chip.generation == Generation::Gfx9 && !chooses_half
}
