//! Floating-point arithmetic against the host processor's, in every rounding mode.

use std::arch::asm;

use alu::{Exceptions, LANES, Mode};
use fastrand::Rng;
use half::f16;

use crate::{assemble, chip, compile, pair, set_pair, wave};

/// Runs an SSE instruction on three registers with the given rounding, and returns the first
/// register and the exceptions raised.
macro_rules! host {
    ($text:literal) => {
        |operands: [u64; 3], rounding: u32| {
            let mut state = [0x1f80 | [0, 2, 1, 3][rounding as usize] << 13, 0u32];
            let [mut result, second, third] = operands.map(f64::from_bits);
            // SAFETY: the block puts MXCSR back as it found it, and writes only `state`.
            unsafe {
                asm!(
                    "stmxcsr [{state} + 4]", "ldmxcsr [{state}]", $text, "stmxcsr [{state}]", "ldmxcsr [{state} + 4]",
                    state = in(reg) &raw mut state, inout("xmm0") result, in("xmm1") second, in("xmm2") third,
                );
            }
            (result.to_bits(), Exceptions(state[0] as u8 & 0x3f))
        }
    };
}

type Host = fn([u64; 3], u32) -> (u64, Exceptions);

/// The instruction, the widths of its sources and its result, and the same on the host.
const OPERATIONS: [(&str, u32, u32, Host); 10] = [
    ("v_add_f32 v6, v0, v2", 32, 32, host!("addss xmm0, xmm1")),
    ("v_sub_f32 v6, v0, v2", 32, 32, host!("subss xmm0, xmm1")),
    ("v_mul_f32 v6, v0, v2", 32, 32, host!("mulss xmm0, xmm1")),
    ("v_fma_f32 v6, v0, v2, v4", 32, 32, host!("vfmadd213ss xmm0, xmm1, xmm2")),
    ("v_add_f64 v[6:7], v[0:1], v[2:3]", 64, 64, host!("addsd xmm0, xmm1")),
    ("v_mul_f64 v[6:7], v[0:1], v[2:3]", 64, 64, host!("mulsd xmm0, xmm1")),
    ("v_fma_f64 v[6:7], v[0:1], v[2:3], v[4:5]", 64, 64, host!("vfmadd213sd xmm0, xmm1, xmm2")),
    ("v_cvt_f32_f64 v6, v[0:1]", 64, 32, host!("cvtsd2ss xmm0, xmm0")),
    ("v_cvt_f32_i32 v6, v0", 32, 32, host!("cvtdq2ps xmm0, xmm0")),
    ("v_cvt_f16_f32 v6, v0", 32, 16, host!("vcvtps2ph xmm0, xmm0, 4")),
];

/// The bits of a float: often near an end of the range, near one, or with a short fraction.
fn float(random: &mut Rng, width: u32) -> u64 {
    let (fraction_bits, top) = if width == 64 { (52, 2047) } else { (23, 255) };
    let near = [0, 0, top - 30, top / 2 - 15, top / 2 - 15, top / 4, random.u64(..top - 30)];
    let exponent = near[random.usize(..near.len())] + random.u64(..=30) * random.u64(..4).min(1);
    let fraction = match random.u8(..8) {
        0 => 0,
        1 => u64::MAX,
        2 => random.u64(..) << random.u32(..fraction_bits),
        _ => random.u64(..),
    };
    random.u64(..2) << (width - 1)
        | exponent << fraction_bits
        | fraction & ((1 << fraction_bits) - 1)
}

fn value(bits: u64, width: u32) -> f64 {
    match width {
        16 => f16::from_bits(bits as u16).into(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

#[test]
fn results_and_exceptions_are_those_of_ieee_754() {
    // The processors differ in when they report denormals, and underflow at the edge of the range.
    let compared = Exceptions::INVALID | Exceptions::OVERFLOW | Exceptions::INEXACT;
    let instructions = assemble(chip("gfx90a"), 64, &OPERATIONS.map(|(text, ..)| text.into()));
    let (mut registers, mut random) = (wave(), Rng::with_seed(1));
    for (instruction, (text, from, to, host)) in instructions.iter().zip(OPERATIONS) {
        let operation = compile(instruction);
        for round in 0..160 {
            let rounding = round % 4;
            let operands: [[u64; 3]; LANES] =
                std::array::from_fn(|_| [(); 3].map(|()| float(&mut random, from)));
            for (lane, operands) in operands.iter().enumerate() {
                (0..3).for_each(|source| {
                    set_pair(&mut registers, 2 * source as u16, lane, operands[source])
                });
            }
            let watched = random.usize(..LANES);
            registers.mode = Mode(0x3f0 | (rounding * 5));
            registers.set_exec(u64::MAX);
            operation.run(&mut registers);
            for (lane, &operands) in operands.iter().enumerate() {
                let (ours, theirs) = (pair(&registers, 6, lane), host(operands, rounding).0);
                assert!(
                    is_same(value(ours, to), value(theirs, to)),
                    "{text} {operands:x?} {rounding}: {ours:x} {theirs:x}"
                );
            }
            registers.mode.0 |= u32::from(compared.0) << 12;
            registers.set_exec(1 << watched);
            let expected = host(operands[watched], rounding).1 & compared;
            assert_eq!(operation.run(&mut registers), expected, "{text} {:x?}", operands[watched]);
        }
    }
}

/// The compiler's sequence for `v[0] / v[2]`, with the result in `v[6]`.
fn division(width: u32) -> Vec<String> {
    let refine: &[&str] = if width == 64 {
        &[
            "fma E, -D, R, 1.0",
            "fma R, R, E, R",
            "fma E, -D, R, 1.0",
            "fma R, R, E, R",
            "mul Q, N, R",
        ]
    } else {
        &["fma E, -D, R, 1.0", "fma R, E, R, R", "mul Q, N, R", "fma E, -D, Q, N", "fma Q, E, R, Q"]
    };
    let start = ["div_scale D, s[0:1], Y, Y, X", "div_scale N, vcc, X, Y, X", "rcp R, D"];
    let end = ["fma E, -D, Q, N", "div_fmas Q, E, R, Q", "div_fixup Q, Q, Y, X"];
    let spell = |line: &&str| {
        let line = format!("v_{}", line.replacen(' ', &format!("_f{width} "), 1));
        "XYEQDNR".chars().zip((0..).step_by(2)).fold(line, |line, (letter, first)| {
            line.replace(letter, &format!("v[{first}:{}]", first + width / 64))
        })
    };
    [&start, refine, &end].concat().iter().map(spell).collect()
}

#[test]
fn the_division_sequence_rounds_correctly() {
    let (mut registers, mut random) = (wave(), Rng::with_seed(2));
    for width in [32, 64] {
        let operations: Vec<_> =
            assemble(chip("gfx90a"), 64, &division(width)).iter().map(compile).collect();
        for _ in 0..200 {
            let operands: [[u64; 2]; LANES] =
                std::array::from_fn(|_| [(); 2].map(|()| float(&mut random, width)));
            for (lane, &[x, y]) in operands.iter().enumerate() {
                set_pair(&mut registers, 0, lane, x);
                set_pair(&mut registers, 2, lane, y);
            }
            operations.iter().for_each(|operation| _ = operation.run(&mut registers));
            for (lane, &[x, y]) in operands.iter().enumerate() {
                let (x, y, ours) =
                    (value(x, width), value(y, width), value(pair(&registers, 6, lane), width));
                let theirs = if width == 64 { x / y } else { (x as f32 / y as f32).into() };
                assert!(
                    is_same(ours, theirs),
                    "f{width}: {x:e} / {y:e} gave {ours:e}, not {theirs:e}"
                );
            }
        }
    }
}

#[test]
fn every_half_widens_as_the_half_crate_says() {
    let operation = compile(&assemble(chip("gfx90a"), 64, &["v_cvt_f32_f16 v1, v0".into()])[0]);
    let mut registers = wave();
    // Rounding toward zero changes no result here, but takes the per-lane path.
    registers.mode = Mode(0x3ff);
    for first in (0..1 << 16).step_by(LANES) {
        *registers.row_mut(0) = std::array::from_fn(|lane| first + lane as u32);
        operation.run(&mut registers);
        for (&half, &single) in registers.row(0).iter().zip(registers.row(1)) {
            assert!(is_same(value(half.into(), 16), value(single.into(), 32)), "{half:x}");
        }
    }
}
