//! Every matrix instruction against a plain triple loop. `known.txt` pins the layouts themselves.

use std::collections::HashSet;

use alu::Registers;
use alu::matrix::{Dimensions, Matrix, Product};
use fastrand::Rng;
use isa::{Family, Instruction, Place};

use crate::samples::samples;
use crate::{compile, wave};

const FIRST_ROWS: [u8; 4] = [0, 16, 32, 64];

/// The codes of 0, 1, 2 and -1.
pub fn codes(element: &str, family: Family) -> [u64; 4] {
    let bias = u64::from(family == Family::Gfx942);
    let (one, unit, sign) = match element {
        "f64" => (1023, 52, 63),
        "f32" => (127, 23, 31),
        "f16" => (15, 10, 15),
        "bf16" => (127, 7, 15),
        "fp8" => (7 + bias, 3, 7),
        "bf8" => (15 + bias, 2, 7),
        "fp6" => (1, 3, 5),
        "bf6" => (3, 2, 5),
        "fp4" => (1, 1, 3),
        _ => return [0, 1, 2, u64::MAX],
    };
    [0, one << unit, (one + 1) << unit, one << unit | 1 << sign]
}

/// Writes the elements' bits where the layout says, and checks that they fit and do not overlap.
fn place(matrix: &Matrix, registers: &mut Registers, mut code: impl FnMut(usize) -> u64) {
    let Place::Vector(first) = matrix.operand.place else { unreachable!() };
    let mut taken = HashSet::new();
    for (index, cell) in matrix.cells.iter().enumerate() {
        let (code, start) = (code(index), 32 * u32::from(cell.register) + u32::from(cell.bit));
        assert!(
            taken.insert((start, cell.lane))
                && start + matrix.element_bits() <= 32 * u32::from(matrix.operand.dwords)
        );
        for bit in 0..matrix.element_bits() {
            let word = &mut registers.row_mut(u16::from(first) + ((start + bit) / 32) as u16)
                [usize::from(cell.lane)];
            *word = *word & !(1 << ((start + bit) % 32))
                | ((code >> bit & 1) as u32) << ((start + bit) % 32);
        }
    }
}

fn fill(matrix: &Matrix, family: Family, registers: &mut Registers, random: &mut Rng) -> Vec<f64> {
    let name = matrix.element_name();
    let choices = if name.starts_with('u') { 3 } else { 4 };
    let picks: Vec<usize> = matrix.cells.iter().map(|_| random.usize(..choices)).collect();
    let codes = codes(&name, family);
    place(matrix, registers, |index| codes[picks[index]]);
    picks.iter().map(|&pick| [0.0, 1.0, 2.0, -1.0][pick]).collect()
}

fn check(instruction: &Instruction, random: &mut Rng) {
    let (product, family) = (Product::of(instruction).unwrap(), instruction.chip.family);
    let Dimensions { m, n, k, blocks } = product.dimensions;
    let mut registers = wave();
    let [mut a, mut b, mut expected] = [&product.a, &product.b, &product.c]
        .map(|matrix| fill(matrix, family, &mut registers, random));
    if let Some(positions) = &product.positions {
        let chosen: Vec<usize> =
            (0..a.len()).map(|index| 2 * (index % 2) + random.usize(..2)).collect();
        place(positions, &mut registers, |index| chosen[index] as u64);
        let stored = std::mem::replace(&mut a, vec![0.0; m * k]);
        stored
            .iter()
            .enumerate()
            .for_each(|(index, &value)| a[index / 2 * 4 + chosen[index]] = value);
    }
    if let Some([left, right]) = &product.scales {
        place(left, &mut registers, |index| 127 + index as u64 % 3);
        place(right, &mut registers, |index| 127 - index as u64 % 3);
        a.iter_mut()
            .enumerate()
            .for_each(|(index, value)| *value *= f64::from(1 << (index / 32 % 3)));
        b.iter_mut().enumerate().for_each(|(index, value)| {
            *value /= f64::from(1 << ((index % n * k / 32 + index / n / 32) % 3))
        });
    }
    for row in 0..blocks * m {
        for column in 0..n {
            expected[row * n + column] +=
                (0..k).map(|at| a[row * k + at] * b[(row / m * k + at) * n + column]).sum::<f64>();
        }
    }
    compile(instruction).run(&mut registers);
    assert_eq!(product.d.values(&registers), expected, "{} {instruction}", instruction.chip);
}

#[test]
fn every_form_multiplies() {
    let (mut random, mut seen) = (Rng::with_seed(3), HashSet::new());
    for family in Family::ALL {
        let generation = family.generation();
        for sample in
            samples(family).iter().filter(|sample| Product::of(&sample.instruction).is_some())
        {
            for wave_size in [64, family.chip().default_wave_size()] {
                let mut instruction = sample.in_wave(wave_size);
                if !seen.insert((instruction.op, generation, wave_size, family == Family::Gfx950)) {
                    continue;
                }
                let operands = instruction.src.iter_mut().chain([&mut instruction.dst]).flatten();
                for (operand, first) in operands.zip(FIRST_ROWS.into_iter().chain([100, 104])) {
                    operand.place = Place::Vector(first);
                }
                if instruction.op.name().ends_with("f8f6f4") {
                    (instruction.modifiers.matrix.cbsz, instruction.modifiers.matrix.blgp) =
                        (random.u8(..5), random.u8(2..5));
                }
                check(&instruction, &mut random);
            }
        }
    }
    assert!(seen.len() > 150, "{}", seen.len());
}
