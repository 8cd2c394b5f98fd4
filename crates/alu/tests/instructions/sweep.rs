//! Runs every register-only opcode with random operands, modifiers and lanes, in each way that it
//! can be computed.

use std::collections::HashSet;

use alu::{Cpu, Exceptions, Mode, Registers};
use fastrand::Rng;
use isa::{Family, Generation, Instruction, RegisterRange};

use crate::samples::samples;

/// Enabling an exception takes every float instruction through exact, per-lane arithmetic.
const TRAPS: u32 = 0x7f << 12;

/// Sometimes only ordinary numbers, or the vector kernels would never get to finish.
fn word(random: &mut Rng, is_tame: bool) -> u32 {
    const EDGES: [u32; 14] = [
        0,
        1,
        31,
        0x7fff_ffff,
        0x3f80_0000,
        0x7f80_0000,
        0x7fa0_0000,
        0x7ff0_0000,
        0x0080_0000,
        0x007f_ffff,
        0x4f00_0000,
        0x4f80_0000,
        0x7c00_0001,
        0x3c00_7bff,
    ];
    match random.u8(..4) {
        0 if is_tame => random.u32(..2) << 31,
        _ if is_tame => random.u32(..) & 0x87ff_bfff | (0x3800_2000 + (random.u32(..2) << 27)),
        0 | 1 => EDGES[random.usize(..EDGES.len())] ^ random.u32(..2) << 31,
        _ => random.u32(..),
    }
}

fn rows(range: &RegisterRange) -> std::ops::Range<u16> {
    let (first, count) = match *range {
        RegisterRange::Vector { first, count } => (first.into(), count),
        RegisterRange::Accumulator { first, count } => {
            (Registers::FIRST_ACCUMULATOR + u16::from(first), count)
        }
        _ => (0, 0),
    };
    first..first + u16::from(count)
}

fn randomize(registers: &mut Registers, instruction: &Instruction, random: &mut Rng) {
    let is_tame = random.bool();
    let ranges = [instruction.reads(), instruction.writes()].concat();
    for row in ranges.iter().flat_map(rows) {
        registers.row_mut(row).fill_with(|| word(random, is_tame));
    }
    registers.scalars_mut().fill_with(|| word(random, is_tame));
    registers.scc = random.bool();
    registers.set_scalar(Registers::M0, 0);
    registers.set_pair(Registers::VCC, random.u64(..) * random.u64(..2));
    registers.set_exec([u64::MAX, random.u64(..), random.u64(..) << 32, 0x8001][random.usize(..4)]);
    registers.mode = Mode([0x3f0, 0x3f0, 0x3c0, random.u32(..0x400)][random.usize(..4)]);
    registers.exceptions = Exceptions::NONE;
}

fn copy(from: &Registers, to: &mut Registers) {
    to.rows_mut().copy_from_slice(from.rows());
    (0..Registers::SCALAR_SLOTS).for_each(|slot| to.set_scalar(slot, from.scalar(slot)));
    (to.scc, to.mode, to.exceptions) = (from.scc, from.mode, from.exceptions);
}

/// The first register in which two waves differ.
fn difference(a: &Registers, b: &Registers) -> Option<String> {
    let row = || (0..Registers::ROWS as u16).find(|&row| a.row(row) != b.row(row));
    let slot = || (0..Registers::SCALAR_SLOTS).find(|&slot| a.scalar(slot) != b.scalar(slot));
    (row().map(|row| format!("row {row}:\n{:08x?}\n{:08x?}", a.row(row), b.row(row))))
        .or_else(|| {
            slot().map(|slot| format!("slot {slot}: {:x} {:x}", a.scalar(slot), b.scalar(slot)))
        })
        .or_else(|| (a.scc != b.scc).then(|| "scc".into()))
}

/// Puts back what the decoder says that the instruction writes, in the lanes that the wave has.
fn undo(registers: &mut Registers, before: &Registers, instruction: &Instruction) {
    let lanes = instruction.wave_size as usize;
    for range in instruction.writes() {
        for row in rows(&range) {
            registers.row_mut(row)[..lanes].copy_from_slice(&before.row(row)[..lanes]);
        }
        match range {
            RegisterRange::Scalar { first, count } => {
                (first..first + count)
                    .for_each(|slot| registers.set_scalar(slot, before.scalar(slot)));
            }
            RegisterRange::Scc => registers.scc = before.scc,
            _ => {}
        }
    }
}

fn check(
    instruction: &Instruction,
    waves: &mut [Registers; 3],
    random: &mut Rng,
) -> Option<String> {
    let [before, exact, other] = waves;
    randomize(before, instruction, random);
    copy(before, exact);
    let reads_mode = instruction.op.name().contains("etreg");
    exact.mode.0 |= if reads_mode { 0 } else { TRAPS };
    alu::compile_for(Cpu::Portable, instruction)?.run(exact);
    for &cpu in Cpu::available() {
        copy(before, other);
        alu::compile_for(cpu, instruction)?.run(other);
        if let Some(difference) = difference(exact, other) {
            return Some(format!("{cpu:?} differs in mode {:x}, {difference}", before.mode.0));
        }
    }
    undo(other, before, instruction);
    difference(before, other).map(|difference| format!("also writes {difference}"))
}

/// Siblings share most opcodes, and those run on the first that has them.
fn sweep(generation: Generation) {
    let rounds = std::env::var("WAVEDBG_SWEEP_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let mut random = Rng::with_seed(generation as u64);
    let mut waves = std::array::from_fn(|_| Registers::new());
    let (mut seen, mut failures) = (HashSet::new(), Vec::new());
    for family in Family::ALL.into_iter().filter(|family| family.generation() == generation) {
        for sample in samples(family) {
            if !seen.insert(sample.instruction.to_string())
                || alu::compile(&sample.instruction).is_none()
            {
                continue;
            }
            for _ in 0..rounds {
                let wave_size = if random.bool() { 64 } else { family.chip().default_wave_size() };
                let instruction = sample.varied(wave_size, &mut random);
                let failure = check(&instruction, &mut waves, &mut random);
                failures.extend(
                    failure.map(|failure| format!("{} {instruction}: {failure}", family.chip())),
                );
            }
        }
    }
    assert!(seen.len() > 1000);
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn gfx9() {
    sweep(Generation::Gfx9);
}

#[test]
fn gfx10() {
    sweep(Generation::Gfx10);
}

#[test]
fn gfx11() {
    sweep(Generation::Gfx11);
}

#[test]
fn gfx12() {
    sweep(Generation::Gfx12);
}
