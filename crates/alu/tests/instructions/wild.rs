//! Any words, run with any values, never crash the simulator or reach outside the GPU's memory.

use fastrand::Rng;
use isa::table::Words;
use isa::{Family, Generation, RegisterRange};
use machine::gpu::Fault;
use machine::{Address, Register};

use crate::gpu::{BYTES, DATA, Gpu, LDS_BYTES, SCRATCH_BYTES};
use crate::samples::samples;

/// The low half of an address: close to where some memory starts or ends, or far from any.
fn offset(random: &mut Rng) -> u32 {
    let edges = [0, 0, BYTES as u32, BYTES as u32, LDS_BYTES, SCRATCH_BYTES, 1 << 31];
    edges[random.usize(..edges.len())].wrapping_add_signed(random.i32(-20..20) << random.u8(..3))
}

/// The word at `index` in an operand that may be a pointer or a buffer's descriptor.
fn word(index: u8, random: &mut Rng) -> u32 {
    let bases = [DATA, DATA, DATA, DATA, Address::LOCAL_APERTURE, Address::PRIVATE_APERTURE];
    match index {
        _ if random.u8(..8) == 0 => random.u32(..),
        1 => (bases[random.usize(..bases.len())] >> 32) as u32,
        3 => random.u32(..),
        _ => offset(random),
    }
}

fn randomize(gpu: &mut Gpu, range: RegisterRange, random: &mut Rng) {
    let (kind, first, count): (fn(u16) -> Register, _, _) = match range {
        RegisterRange::Scalar { first, count } => (Register::Scalar, first, count),
        RegisterRange::Vector { first, count } => (Register::Vector, first, count),
        RegisterRange::Accumulator { first, count } => (Register::Accumulator, first, count),
        _ => return,
    };
    for index in 0..count {
        // The fast paths take lanes that go up or down in even steps.
        let (start, step) = (word(index, random), [0, 0, 4, 16, -4, -16][random.usize(..6)]);
        let (step, stray) = (if index == 1 { 0 } else { step }, random.u32(..256));
        gpu.set(kind(u16::from(first) + u16::from(index)), |lane| match lane == stray {
            true => word(index, random),
            false => start.wrapping_add_signed(step * lane as i32),
        });
    }
}

fn run(family: Family, wave_size: u32, words: Words, random: &mut Rng) -> Option<Fault> {
    let bytes = words.map(u32::to_le_bytes).concat();
    let instruction = isa::decode(family.chip(), wave_size, &bytes).ok();
    let size = instruction.as_ref().map_or(bytes.len(), |it| it.size as usize);
    let mut gpu = Gpu::new(family.chip(), wave_size, &bytes[..size]);
    instruction.iter().flat_map(|it| it.reads()).for_each(|it| randomize(&mut gpu, it, random));
    gpu.set(Register::M0, |_| word(0, random));
    if random.bool() {
        gpu.set(Register::Exec, |_| random.u32(..) >> random.u32(..32));
    }
    gpu.run()
}

fn try_all(generation: Generation) {
    let rounds = std::env::var("WAVEDBG_SWEEP_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let mut random = Rng::with_seed(generation as u64);
    let family = Family::ALL.into_iter().rfind(|it| it.generation() == generation).unwrap();
    let mut refused = 0;
    for sample in samples(family).iter().cycle().take(rounds * samples(family).len()) {
        let wave_size = if random.bool() { 64 } else { family.chip().default_wave_size() };
        let mut words = sample.varied_words(wave_size, &mut random);
        if random.bool() {
            words[random.usize(..2)] ^= random.u32(..) & random.u32(..);
        }
        let attempt = std::panic::AssertUnwindSafe(|| run(family, wave_size, words, &mut random));
        let fault = std::panic::catch_unwind(attempt)
            .unwrap_or_else(|_| panic!("{family:?} wave{wave_size}: {words:08x?}"));
        refused +=
            usize::from(matches!(fault, Some(Fault::Memory { lanes, .. }) if !lanes.is_empty()));
    }
    assert!(refused > 20, "only {refused} instructions strayed");
}

#[test]
fn gfx9() {
    try_all(Generation::Gfx9);
}

#[test]
fn gfx10() {
    try_all(Generation::Gfx10);
}

#[test]
fn gfx11() {
    try_all(Generation::Gfx11);
}

#[test]
fn gfx12() {
    try_all(Generation::Gfx12);
}
