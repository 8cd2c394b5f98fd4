//! Memory instructions that compiled programs seldom use, with answers from AMD's manuals.
//!
//! Each starts with the lane's number in `v0` and sixteen times that in `v1`. `s[0:1]` points to
//! the data and `s[0:3]` describes its first 200 bytes. Word N holds 1000 + N there, and 2000 + N in
//! LDS. The answer is in `v2`.

use isa::Generation;
use machine::gpu::{Fault, Lane};
use machine::{Address, Register, Space};

use crate::gpu::{BYTES, DATA, Gpu, LDS_BYTES};
use crate::{chip, encode};

/// A program, with ` ; ` between its instructions, and each lane's answer.
type Case = (&'static str, fn(u32) -> u32);

fn prepare(name: &str, wave_size: u32, code: &[u8]) -> Gpu {
    let mut gpu = Gpu::new(chip(name), wave_size, code);
    let raw = if chip(name).generation == Generation::Gfx9 { 0x2_0000 } else { 0x3101_6000 };
    for (number, word) in (0..).zip([DATA as u32, (DATA >> 32) as u32, 200, raw]) {
        gpu.set(Register::Scalar(number), |_| word);
    }
    gpu.set(Register::Vector(1), |lane| 16 * lane);
    let counting = |first, bytes| (first..first + bytes / 4).flat_map(u32::to_le_bytes).collect();
    fill(&mut gpu, counting(1000, BYTES as u32), counting(2000, LDS_BYTES));
    gpu
}

fn fill(gpu: &mut Gpu, global: Vec<u8>, local: Vec<u8>) {
    let lane = Some(Lane { wave: gpu.wave, index: 0 });
    gpu.simulator.write_memory(None, Address::global(DATA), &global).unwrap();
    gpu.simulator.write_memory(lane, Address::new(Space::Local, 0), &local).unwrap();
}

/// The code of each program, which ends in a trap so that its wave stays.
fn programs(name: &str, wave_size: u32, texts: &[&str]) -> Vec<Vec<u8>> {
    let lines =
        |text: &&str| Vec::from_iter(text.split(" ; ").chain(["s_trap 2"]).map(String::from));
    let mut encoded = encode(chip(name), wave_size, &Vec::from_iter(texts.iter().flat_map(lines)));
    texts.iter().map(|text| encoded.drain(..lines(text).len()).flatten().collect()).collect()
}

fn check(name: &str, wave_size: u32, cases: &[Case]) {
    let texts: Vec<_> = cases.iter().map(|case| case.0).collect();
    for ((text, answer), code) in cases.iter().zip(programs(name, wave_size, &texts)) {
        let mut gpu = prepare(name, wave_size, &code);
        assert_eq!(gpu.run(), Some(Fault::Trap(2)), "{text}");
        assert_eq!(gpu.vector(2), Vec::from_iter((0..wave_size).map(answer)), "{text}");
    }
}

fn within(lane: u32, count: u32, value: u32) -> u32 {
    if lane < count { value } else { 0 }
}

#[test]
#[rustfmt::skip]
fn buffers_on_cdna() {
    check("gfx942", 64, &[
        ("buffer_load_dword v2, v1, s[0:3], 0 offen", |n| within(n, 13, 1000 + 4 * n)),
        ("buffer_load_dword v2, v1, s[0:3], 0 offen offset:8", |n| within(n, 12, 1002 + 4 * n)),
        // The scalar offset is not checked.
        ("buffer_load_dword v2, v1, s[0:3], 64 offen", |n| within(n, 13, 1016 + 4 * n)),
        // Each word is checked by itself.
        ("buffer_load_dwordx4 v[4:7], v1, s[0:3], 0 offen ; v_add_u32 v2, v5, v6",
         |n| within(n, 13, 1001 + 4 * n) + within(n, 12, 1002 + 4 * n)),
        ("buffer_store_dword v0, v1, s[0:3], 0 offen ; global_load_dword v2, v1, s[0:1]",
         |n| if n < 13 { n } else { 1000 + 4 * n }),
        ("buffer_atomic_add v0, v1, s[0:3], 0 offen ; global_load_dword v2, v1, s[0:1]",
         |n| 1000 + 4 * n + within(n, 13, n)),
        // Ten records of 12 bytes.
        ("s_or_b32 s1, s1, 0xc0000 ; s_mov_b32 s2, 10 ; buffer_load_dword v2, v0, s[0:3], 0 idxen offset:4",
         |n| within(n, 10, 1001 + 3 * n)),
        // Records of 8 bytes, swizzled in eights, and indexed by the lane.
        ("s_or_b32 s1, s1, 0x80080000 ; s_mov_b32 s3, 0x800000 ; buffer_load_dword v2, off, s[0:3], 0 offset:4",
         |n| 1000 + n / 8 * 16 + 8 + n % 8),
    ]);
}

#[test]
#[rustfmt::skip]
fn buffers_on_rdna() {
    check("gfx1100", 32, &[
        ("buffer_load_b32 v2, v1, s[0:3], 0 offen", |n| within(n, 13, 1000 + 4 * n)),
        ("buffer_load_b32 v2, v1, s[0:3], 64 offen", |n| within(n, 9, 1016 + 4 * n)),
        // The rule that checks only that there are records.
        ("s_bitset0_b32 s3, 28 ; buffer_load_b32 v2, v1, s[0:3], 0 offen", |n| 1000 + 4 * n),
        ("s_bitset0_b32 s3, 28 ; s_mov_b32 s2, 0 ; buffer_load_b32 v2, v1, s[0:3], 0 offen", |_| 0),
        // The rule that checks the index alone.
        ("s_bitset0_b32 s3, 29 ; s_or_b32 s1, s1, 0x80000 ; s_mov_b32 s2, 5 ; buffer_load_b32 v2, v0, s[0:3], 0 idxen offset:8",
         |n| within(n, 5, 1002 + 2 * n)),
    ]);
}

#[test]
#[rustfmt::skip]
fn loads_into_lds() {
    check("gfx950", 64, &[
        ("s_mov_b32 m0, 64 ; global_load_lds_dword v1, s[0:1] ; v_lshlrev_b32 v3, 2, v0 ; ds_read_b32 v2, v3",
         |n| if n < 16 { 2000 + n } else { 1000 + 4 * (n - 16) }),
        ("s_mov_b32 m0, 0 ; global_load_lds_dwordx4 v1, s[0:1] ; ds_read_b32 v2, v1 offset:12", |n| 1003 + 4 * n),
        ("s_mov_b32 m0, 0 ; global_load_lds_dwordx3 v1, s[0:1] ; ds_read_b32 v2, v1 offset:12", |n| 2003 + 4 * n),
        ("s_mov_b32 m0, 0 ; buffer_load_dword v1, s[0:3], 0 offen lds ; v_lshlrev_b32 v3, 2, v0 ; ds_read_b32 v2, v3",
         |n| within(n, 13, 1000 + 4 * n)),
    ]);
}

#[test]
#[rustfmt::skip]
fn atomics_and_lds() {
    check("gfx1201", 32, &[
        ("v_mov_b32 v3, 1010 ; global_atomic_inc_u32 v1, v3, s[0:1] ; global_load_b32 v2, v1, s[0:1]", |n| within(n, 3, 1001 + 4 * n)),
        ("v_mov_b32 v3, 1010 ; global_atomic_dec_u32 v1, v3, s[0:1] ; global_load_b32 v2, v1, s[0:1]", |n| if n < 3 { 999 + 4 * n } else { 1010 }),
        ("v_mov_b32 v3, 1010 ; global_atomic_sub_clamp_u32 v2, v1, v3, s[0:1] th:TH_ATOMIC_RETURN ; global_load_b32 v2, v1, s[0:1]",
         |n| (4 * n).saturating_sub(10)),
        ("v_mov_b32 v3, 1010 ; global_atomic_cond_sub_u32 v2, v1, v3, s[0:1] th:TH_ATOMIC_RETURN ; global_load_b32 v2, v1, s[0:1]",
         |n| (4 * n).checked_sub(10).unwrap_or(1000 + 4 * n)),
        ("v_mov_b32 v4, 7 ; v_mov_b32 v5, 1004 ; global_atomic_cmpswap_b32 v1, v[4:5], s[0:1] ; global_load_b32 v2, v1, s[0:1]",
         |n| if n == 1 { 7 } else { 1000 + 4 * n }),
        ("v_mov_b32 v4, 7 ; v_mov_b32 v5, 2004 ; ds_cmpstore_b32 v1, v4, v5 ; ds_load_b32 v2, v1", |n| if n == 1 { 7 } else { 2000 + 4 * n }),
        ("v_mov_b32 v4, 0xff ; ds_mskor_b32 v1, v4, v0 ; ds_load_b32 v2, v1", |n| (2000 + 4 * n) & !0xff | n),
        ("v_mov_b32 v4, 3000 ; ds_rsub_u32 v1, v4 ; ds_load_b32 v2, v1", |n| 1000 - 4 * n),
        // 1 + 1 in the low half, and 2 + 2 in the high.
        ("v_mov_b32 v4, 0x40003c00 ; ds_store_b32 v1, v4 ; ds_pk_add_f16 v1, v4 ; ds_load_b32 v2, v1", |_| 0x4400_4000),
        ("v_mov_b32 v4, 0x40003f80 ; global_store_b32 v1, v4, s[0:1] ; global_atomic_pk_add_bf16 v1, v4, s[0:1] ; global_load_b32 v2, v1, s[0:1]",
         |_| 0x4080_4000),
        ("ds_load_2addr_stride64_b32 v[4:5], v1 offset0:1 offset1:3 ; v_add_nc_u32 v2, v4, v5", |n| 4256 + 8 * n),
        // LDS reads zero beyond its end.
        ("ds_load_b32 v2, v1 offset:1888", |n| within(n, 10, 2472 + 4 * n)),
        ("s_mov_b32 m0, 8 ; ds_load_addtid_b32 v2 offset:4", |n| 2003 + n),
        ("v_lshlrev_b32 v3, 3, v0 ; ds_bpermute_b32 v2, v3, v1", |n| 16 * (2 * n % 32)),
        ("v_lshl_add_u32 v3, v0, 2, 4 ; ds_permute_b32 v2, v3, v1", |n| 16 * ((n + 31) % 32)),
        ("ds_swizzle_b32 v2, v0 offset:swizzle(REVERSE,8)", |n| n ^ 7),
    ]);
}

/// Lane N reads from 16 * N on. `source` gives the lane that read a lane's Nth element, and its
/// place among those that it read.
fn check_transposed(
    (name, wave_size): (&str, u32),
    text: &str,
    (bits, count): (usize, usize),
    source: fn(usize, usize) -> (usize, usize),
) {
    let mut gpu = prepare(name, wave_size, &programs(name, wave_size, &[text])[0]);
    let mut random = fastrand::Rng::with_seed(1);
    let rows: Vec<u128> = (0..64).map(|_| random.u128(..)).collect();
    let bytes: Vec<u8> = rows.iter().flat_map(|row| row.to_le_bytes()).collect();
    fill(&mut gpu, bytes.clone(), bytes);
    assert_eq!(gpu.run(), Some(Fault::Trap(2)), "{text}");
    let registers = [7, 6, 5, 4].map(|number| gpu.vector(number));
    for lane in 0..wave_size as usize {
        let loaded = registers.iter().fold(0, |high, row| high << 32 | u128::from(row[lane]));
        let element = |index: usize| {
            let (reader, place) = source(lane, index);
            (rows[reader] >> (place * bits) & ((1 << bits) - 1)) << (index * bits)
        };
        assert_eq!(loaded, (0..count).map(element).sum(), "{text}: lane {lane}");
    }
}

#[test]
#[rustfmt::skip]
fn loads_that_transpose() {
    let (cdna, narrow, wide) = (("gfx950", 64), ("gfx1201", 32), ("gfx1201", 64));
    check_transposed(cdna, "ds_read_b64_tr_b16 v[4:5], v1", (16, 4), |l, n| (l / 16 * 16 + 4 * n + l / 4 % 4, l % 4));
    check_transposed(cdna, "ds_read_b64_tr_b8 v[4:5], v1", (8, 8), |l, n| (l / 16 * 16 + 2 * n + l / 8 % 2, l % 8));
    check_transposed(cdna, "ds_read_b96_tr_b6 v[4:6], v1", (6, 16), |l, n| (l / 16 * 16 + n, l % 16));
    check_transposed(cdna, "ds_read_b64_tr_b4 v[4:5], v1", (4, 16), |l, n| (l / 16 * 16 + n, l % 16));
    check_transposed(narrow, "global_load_tr_b128 v[4:7], v1, s[0:1]", (16, 8), |l, n| (l / 8 * 8 + n, l % 8));
    check_transposed(narrow, "global_load_tr_b64 v[4:5], v1, s[0:1]", (8, 8), |l, n| (l / 8 * 8 + n, l % 8));
    check_transposed(wide, "global_load_tr_b128 v[4:5], v1, s[0:1]", (16, 4), |l, n| (l % 32 / 8 * 8 + l / 32 * 4 + n, l % 8));
    check_transposed(wide, "global_load_tr_b64 v4, v1, s[0:1]", (8, 4), |l, n| (l % 32 / 8 * 8 + l / 32 * 4 + n, l % 8));
}
