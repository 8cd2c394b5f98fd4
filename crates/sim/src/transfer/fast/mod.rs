//! The common memory instructions, with vector instructions.
//!
//! All lanes must fall in one *window*: a mapping, the group's LDS or the wave's scratch. That is
//! checked once, before anything changes; if it does not hold, the general path takes over.
//!
//! - `regular` takes loads and stores whose lanes have neighbouring words, or one word.
//! - `window` and `lanes` take any other addresses, eight lanes at a time.

mod lanes;
mod origin;
mod regular;
mod sixteen;
#[cfg(test)]
mod tests;
mod window;

use alu::Cpu;

use super::{Effect, Transfer};
use crate::execute::Context;

/// Runs an instruction, or changes nothing and returns false. The processor must have the
/// extensions that it was compiled for.
type Execute = unsafe fn(&Transfer, &Shape, &mut Context) -> bool;

/// A word that each lane moves.
#[derive(Clone, Copy, Default)]
struct Word {
    /// From the first byte that the lane touches.
    distance: u32,
    row: u16,
}

/// An instruction's parts, flattened.
#[derive(Clone)]
pub(super) struct Shape {
    /// From a lane's address to the first byte that it touches.
    offset: i32,
    /// From there to the end of the last.
    extent: u32,
    words: [Word; 4],
    count: usize,
    /// 2 or 4 if the words come in runs of so many neighbours, else 1.
    run: usize,
    execute: Execute,
    /// What takes any addresses.
    scattered: Execute,
}

impl Shape {
    pub fn of(transfer: &Transfer, cpu: Cpu) -> Option<Self> {
        let is_simple = match transfer.effect {
            Effect::Load | Effect::Store => !transfer.chosen_by_m0,
            Effect::Atomic { .. } => transfer.parts.len() == 1,
            Effect::Count(_) | Effect::LoadToLds | Effect::LoadTransposed(_) => false,
        };
        if !is_simple || cpu == Cpu::Portable {
            return None;
        }
        let offsets = || transfer.parts.iter().map(|part| part.offset);
        let (offset, per_part) = (offsets().min()?, transfer.bytes.div_ceil(4) as u16);
        let mut words = [Word::default(); 4];
        let mut count = 0;
        for part in transfer.parts.iter().flat_map(|p| (0..per_part).map(|word| p.word(word))) {
            let row = if transfer.effect == Effect::Load { part.result } else { part.data }?;
            *words.get_mut(count)? = Word { distance: (part.offset - offset) as u32, row };
            count += 1;
        }
        let scattered = if transfer.wave_size == 32 { scattered::<4> } else { scattered::<8> };
        Some(Self {
            offset,
            extent: (offsets().max()? - offset) as u32 + transfer.bytes,
            words,
            count,
            run: if per_part == 3 { 1 } else { per_part.into() },
            execute: regular::choose(transfer, cpu).unwrap_or(scattered),
            scattered,
        })
    }

    /// Runs the instruction, or changes nothing and returns false.
    #[inline(always)]
    pub fn run(&self, transfer: &Transfer, context: &mut Context) -> bool {
        // SAFETY: a shape exists only for extensions that the processor has.
        unsafe { (self.execute)(transfer, self, context) }
    }
}

/// A wave has `CHUNKS` chunks of eight lanes.
#[target_feature(enable = "avx2")]
fn scattered<const CHUNKS: usize>(
    transfer: &Transfer,
    shape: &Shape,
    context: &mut Context,
) -> bool {
    let active = context.wave.registers.mask(alu::Registers::EXEC, CHUNKS == 8);
    if active == 0 {
        return true;
    }
    let mut offsets = [lanes::zero(); CHUNKS];
    let Some(window) = window::locate(transfer, shape, context, active, &mut offsets) else {
        return false;
    };
    let located = lanes::Located { window, offsets: &offsets, active };
    let registers = &mut context.wave.registers;
    // SAFETY: `locate` found every offset, with the shape's extent, to lie inside the window.
    unsafe {
        match transfer.effect {
            Effect::Atomic { combine, second } => {
                located.update(transfer, combine, second, shape.words[0].row, registers);
            }
            Effect::Load if transfer.bytes < 4 => located.load_narrow(transfer, shape, registers),
            Effect::Load => located.load(shape, registers),
            _ if transfer.bytes < 4 => located.store_narrow(transfer, shape, registers),
            _ => located.store(shape, registers),
        }
    }
    true
}
