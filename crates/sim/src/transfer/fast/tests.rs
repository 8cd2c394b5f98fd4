//! The fast paths agree with the general one, whatever the lanes' addresses.

use alu::Cpu;
use fastrand::Rng;
use isa::Chip;
use machine::Address;

use super::Shape;
use crate::fixture::{BYTES, DATA, Fixture, SCRATCH_BYTES, assemble};
use crate::transfer::Transfer;

/// Offsets are in v0, pointers in v[2:3] and data from v4 on. s[0:3] is a buffer of the data.
const INSTRUCTIONS: &str = "
    ds_read_b32 v4, v0 offset:8
    ds_read_b32 v0, v0
    ds_read_u16 v4, v0
    ds_read_b96 v[4:6], v0
    ds_read_b128 v[4:7], v0
    ds_read2_b32 v[4:5], v0 offset0:16 offset1:1
    ds_read2_b64 v[4:7], v0 offset1:7
    ds_write_b8 v0, v4
    ds_write_b32 v0, v4 offset:4
    ds_write_b64 v0, v[4:5]
    ds_write2_b32 v0, v4, v6 offset1:3
    ds_add_u32 v0, v4
    ds_max_rtn_i32 v5, v0, v4
    global_load_dword v2, v[2:3], off offset:-4
    global_load_dwordx2 v[4:5], v0, s[0:1]
    global_load_sbyte v4, v0, s[0:1]
    global_store_dword v[2:3], v4, off offset:12
    global_store_dword v0, v4, s[0:1]
    global_store_dwordx4 v[2:3], v[4:7], off
    global_atomic_add v0, v4, s[0:1]
    flat_load_dwordx2 v[4:5], v[2:3]
    flat_store_dword v[2:3], v4
    buffer_load_dword v4, v0, s[0:3], 0 offen offset:4
    buffer_store_dword v4, v0, s[0:3], 0 offen
    scratch_load_dwordx2 v[4:5], v0, off
    scratch_load_dword v4, off, s4 offset:4
    scratch_store_dwordx2 v0, v[4:5], off
    scratch_store_dwordx3 off, v[4:6], s4
";

/// Mostly regular, often at an edge of a space of `size` bytes, and sometimes a little wrong.
fn offsets(random: &mut Rng, size: u32) -> [i64; 64] {
    let size = i64::from(size);
    let step = [0, 0, 4, 4, 4, 4, 2, 8, 16, -4][random.usize(..10)];
    let (row, pitch) = [(64, 0), (64, 0), (16, 0), (16, 128), (8, 64)][random.usize(..5)];
    let edge = [0, 0, size / 2, size - 256, size - 128, size - 64, size][random.usize(..7)];
    let first = edge + 4 * random.i64(-3..8) + i64::from(random.u8(..16) == 0);
    let mut offsets =
        std::array::from_fn(|lane| first + lane as i64 % row * step + lane as i64 / row * pitch);
    match random.u8(..8) {
        0 => offsets[random.usize(..64)] += [4, 1 << 32][random.usize(..2)],
        1 => offsets.fill_with(|| 4 * random.i64(0..size / 8)),
        _ => {}
    }
    offsets
}

fn randomize(fixture: &mut Fixture, name: &str, seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let context = fixture.context();
    let mut data = vec![0; BYTES as usize];
    for bytes in [&mut data, &mut context.group.lds, context.wave.scratch.touched_mut()] {
        random.fill(bytes);
    }
    context.memory.write(DATA, &data).unwrap();

    let spaces = [DATA, Address::LOCAL_APERTURE, Address::PRIVATE_APERTURE];
    let base = if name.starts_with("flat") { spaces[random.usize(..3)] } else { DATA };
    let is_private = name.starts_with("scratch") || base == Address::PRIVATE_APERTURE;
    let offsets = offsets(random, if is_private { SCRATCH_BYTES } else { BYTES });
    let masks = [u64::MAX, u64::MAX, random.u64(..), !0x1_0001, 0xff, 1 << random.u32(..32)];
    let exec = masks[random.usize(..masks.len())];
    let registers = &mut context.wave.registers;
    (0..8).for_each(|row| registers.row_mut(row).fill_with(|| random.u32(..)));
    for (lane, offset) in offsets.into_iter().enumerate().filter(|(n, _)| exec >> n & 1 != 0) {
        let pointer = base.wrapping_add_signed(offset);
        for (row, word) in [(0, offset as u32), (2, pointer as u32), (3, (pointer >> 32) as u32)] {
            registers.row_mut(row)[lane] = word;
        }
    }
    registers.set_exec(exec);
    registers.set_pair(0, DATA);
    registers.set_scalar(2, BYTES - 64);
    registers.set_scalar(3, 4 << 15 | 3 << 28);
    registers.set_scalar(4, offsets[0] as u32);
}

fn compare(chip: &str) {
    let chip = Chip::from_name(chip).unwrap();
    let [mut general, mut fast] = [(); 2].map(|()| Fixture::new(chip, &[0; 4]));
    for bytes in assemble(chip, INSTRUCTIONS) {
        let instruction = isa::decode(chip, chip.default_wave_size(), &bytes).unwrap();
        let transfer = Transfer::compile(&instruction).unwrap();
        for &cpu in &Cpu::available()[1..] {
            let shape = Shape::of(&transfer, cpu).unwrap();
            let mut taken = 0;
            for seed in 0..300 {
                randomize(&mut general, instruction.op.name(), seed);
                randomize(&mut fast, instruction.op.name(), seed);
                if shape.run(&transfer, &mut fast.context()) {
                    let is_allowed = transfer.run_generally(&mut general.context()).is_ok();
                    assert!(is_allowed, "{instruction} must fault on {cpu:?} with seed {seed}");
                    taken += 1;
                }
                assert!(fast.state() == general.state(), "{instruction} on {cpu:?}, seed {seed}");
            }
            assert!(taken > 20, "{instruction} took a fast path only {taken} times");
        }
    }
}

#[test]
fn waves_of_64() {
    compare("gfx942");
}

#[test]
fn waves_of_32() {
    compare("gfx1100");
}
