//! Every comparison against the host's.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use alu::Registers;
use half::f16;
use isa::{Family, Instruction, Place};

use crate::samples::samples;
use crate::{compile, set_pair, wave};

/// The predicate and the type in a comparison's name.
pub fn parts(name: &str) -> Option<(&str, &str)> {
    let (kind, rest) = name[2..].split_once('_')?;
    rest.split_once('_')
        .filter(|(predicate, _)| matches!(kind, "cmp" | "cmpx") && *predicate != "class")
}

fn holds(predicate: &str, order: Option<Ordering>) -> bool {
    match predicate {
        "f" => false,
        "t" | "tru" => true,
        "o" => order.is_some(),
        "u" => order.is_none(),
        "eq" => order == Some(Equal),
        "lt" => order == Some(Less),
        "gt" => order == Some(Greater),
        "le" => matches!(order, Some(Less | Equal)),
        "ge" => matches!(order, Some(Greater | Equal)),
        "lg" | "ne" => matches!(order, Some(Less | Greater)),
        negated => !holds(negated.strip_prefix('n').unwrap(), order),
    }
}

/// Eight values of a type, as bits and as numbers in the same order.
fn values(kind: &str) -> [(u64, f64); 8] {
    const FLOATS: [f64; 8] = [0.0, -0.0, 1.0, -1.0, 1.5, -2.0, f64::INFINITY, f64::NAN];
    let bits: u32 = kind[1..].parse().unwrap();
    let (top, half) = (1u64 << (bits - 1), 1 << (bits / 2));
    let integers = [0, 1, half - 1, half, top - half, top, top + half, top + (top - 1)];
    match kind {
        "f16" => {
            FLOATS.map(|value| (0xabcd_0000 | u64::from(f16::from_f64(value).to_bits()), value))
        }
        "f32" => FLOATS.map(|value| ((value as f32).to_bits().into(), value)),
        "f64" => FLOATS.map(|value| (value.to_bits(), value)),
        _ if kind.starts_with('u') => integers.map(|value| (value, value as f64)),
        _ => integers.map(|value| (value, ((value << (64 - bits)) as i64) as f64)),
    }
}

fn check(instruction: &Instruction, registers: &mut Registers) {
    let (predicate, kind) = parts(instruction.op.name()).unwrap();
    let values = values(kind);
    let is_scalar = instruction.op.name().starts_with("s_");
    let mut instruction = instruction.clone();
    for (source, first) in instruction.src.iter_mut().flatten().zip([2, 4]) {
        source.place = if is_scalar { Place::Scalar(first) } else { Place::Vector(first) };
    }
    let (operation, lanes) = (compile(&instruction), instruction.wave_size as usize);
    let operands = |case: usize| (values[case / 8], values[case % 8]);
    let expected = |case| holds(predicate, operands(case).0.1.partial_cmp(&operands(case).1.1));
    for first in (0..64).step_by(if is_scalar { 1 } else { lanes }) {
        registers.set_exec(u64::MAX);
        registers.set_pair(2, operands(first).0.0);
        registers.set_pair(4, operands(first).1.0);
        for lane in (0..lanes).filter(|_| !is_scalar) {
            set_pair(registers, 2, lane, operands(first + lane).0.0);
            set_pair(registers, 4, lane, operands(first + lane).1.0);
        }
        operation.run(registers);
        if is_scalar {
            assert_eq!(registers.scc, expected(first), "{instruction} {first}");
            continue;
        }
        let slot =
            if instruction.op.name().contains("cmpx") { Registers::EXEC } else { Registers::VCC };
        let mask: u64 = (0..lanes).map(|lane| u64::from(expected(first + lane)) << lane).sum();
        assert_eq!(registers.mask(slot, lanes == 64), mask, "{instruction}");
    }
}

#[test]
fn all_comparisons_agree_with_the_host() {
    let (mut registers, mut count) = (wave(), 0);
    for family in [Family::Gfx90a, Family::Gfx1151] {
        for instruction in samples(family).iter().map(|sample| &sample.instruction) {
            let is_plain = instruction.size == 4 && parts(instruction.op.name()).is_some();
            if is_plain {
                check(instruction, &mut registers);
                count += 1;
            }
        }
    }
    assert!(count > 400, "{count}");
}
