//! Compares our decoder with LLVM's on random variations of every opcode.

use std::io::Write;
use std::process::{Command, Stdio};

use isa::table::{Field, Words};
use isa::{Chip, Family};

use crate::llvm::Llvm;
use crate::tables::probe::Probe;
use crate::tables::{opcodes, wave_sizes};

#[derive(Default)]
pub struct Outcome {
    pub opcodes: usize,
    /// How many instructions had the same size and text.
    pub equal: usize,
    pub differences: Vec<String>,
}

/// Whatever LLVM disassembles must decode to the same size and text.
///
/// LLVM also prints some words that are no instruction: stray bits, registers past the last. So
/// where we differ, its assembler has the last word: its text must be refused, or we must agree
/// about the words that the text assembles to.
pub fn compare(family: Family, variations: usize) -> Outcome {
    let (chip, sizes) = (family.chip(), wave_sizes(family));
    let llvm: Vec<_> = sizes.iter().map(|&size| Llvm::new(chip, size)).collect();
    let mut random = fastrand::Rng::with_seed(family as u64);
    let mut outcome = Outcome::default();
    let mut disputed = vec![String::new(); sizes.len()];
    for (_, _, probe) in opcodes(&llvm, family.generation()) {
        outcome.opcodes += 1;
        // Each variation builds on the last good one, so that many fields come to differ at once.
        let mut good = probe.base;
        for round in 0..variations {
            let words = if round == 0 { good } else { vary(&probe, good, &mut random) };
            let wave = round % sizes.len();
            let Some(theirs) = probe.disassemble(&words, wave) else { continue };
            if ours(chip, sizes[wave], &words).as_ref() != Some(&theirs) {
                disputed[wave] += &(theirs.1 + "\n");
            } else if theirs.1.contains(&probe.mnemonic) {
                good = words;
                outcome.equal += 1;
            }
        }
    }
    for ((&size, llvm), text) in sizes.iter().zip(&llvm).zip(disputed) {
        for words in assemble(chip, size, text) {
            let (theirs, ours) = (llvm.disassemble(&words), ours(chip, size, &words));
            if theirs.is_some() && theirs != ours {
                let difference =
                    format!("{chip} wave{size} {words:08x?}\n  LLVM {theirs:?}\n  ours {ours:?}");
                outcome.differences.push(difference);
            }
        }
    }
    outcome
}

fn ours(chip: &'static Chip, wave_size: u32, words: &Words) -> Option<(usize, String)> {
    let instruction =
        isa::decode(chip, wave_size, words.map(u32::to_le_bytes).as_flattened()).ok()?;
    Some((instruction.size as usize, instruction.to_string()))
}

/// The words of each line that `llvm-mc-22` accepts.
fn assemble(chip: &Chip, wave_size: u32, text: String) -> Vec<Words> {
    let mut child = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", &format!("-mcpu={chip}")])
        .arg(format!("-mattr=+wavefrontsize{wave_size}"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .expect("llvm-mc-22 is installed");
    // It reads all of its input before it writes anything.
    child
        .stdin
        .take()
        .expect("a pipe")
        .write_all(text.as_bytes())
        .expect("llvm-mc reads its input");
    let output = child.wait_with_output().expect("llvm-mc ends");
    assert!(output.status.code().is_some(), "llvm-mc crashed");
    let parse = |line: &str| {
        let mut words = Words::default();
        for (index, byte) in line.split_once("encoding: [")?.1.split([',', ']']).enumerate() {
            let Some(digits) = byte.strip_prefix("0x") else { break };
            words[index / 4] |= u32::from_str_radix(digits, 16).ok()? << (index % 4 * 8);
        }
        Some(words)
    };
    String::from_utf8_lossy(&output.stdout).lines().filter_map(parse).collect()
}

fn vary(probe: &Probe, mut words: Words, random: &mut fastrand::Rng) -> Words {
    const LITERALS: [u32; 8] =
        [0, 64, 0xffff_fff0, 0x3c00, 0x3f80, 0x4080_0000, 0x3ff0_0000, 0x3c00_3c00];
    let fields = &probe.format.fields;
    for _ in 0..random.usize(1..=3) {
        let field = &fields[random.usize(..fields.len())];
        words = field.bits.with(words, value(field, random));
        let signs = [&field.neg, &field.abs, &field.sext].into_iter().flatten();
        for bits in signs.chain(&field.switches).map(|condition| &condition.bits).chain(&field.then)
        {
            if random.u8(..4) == 0 {
                words = bits.with(words, random.u32(..));
            }
        }
        if let Some(switch) = random.choice(&field.switches).filter(|_| random.bool()) {
            words = switch.met(words);
        }
    }
    if let Some(literal) = words.get_mut(probe.format.size / 4) {
        *literal = if random.bool() { random.u32(..) } else { LITERALS[random.usize(..8)] };
    }
    words
}

fn value(field: &Field, random: &mut fastrand::Rng) -> u32 {
    let value = match random.u8(..8) {
        0 => 0,
        1 => random.u32(100..130),
        2 if field.is_operand() => random.u32(235..256),
        3 if field.is_operand() => 255,
        _ => random.u32(..),
    };
    value % field.limit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_is_llvms_for_every_opcode() {
        for family in Family::ALL {
            let Outcome { opcodes, equal, differences } = compare(family, 12);
            assert!(differences.is_empty(), "{}", differences.join("\n"));
            assert!(opcodes > 2000 && equal > 6 * opcodes, "{family:?}: {equal} of {opcodes}");
        }
    }
}
