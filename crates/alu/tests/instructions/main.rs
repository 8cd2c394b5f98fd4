//! Tests of what instructions compute. LLVM assembles them, so that no encoding is ours.

mod compares;
mod floats;
mod gpu;
mod known;
mod matrices;
mod memory;
mod page;
mod samples;
mod scaled;
mod sweep;
mod wild;

use std::io::Write;
use std::process::{Command, Stdio};

use alu::Registers;
use isa::{Chip, Generation, Instruction};

/// The bytes of one instruction for each line.
fn encode(chip: &Chip, wave_size: u32, lines: &[String]) -> Vec<Vec<u8>> {
    let halves = if chip.generation >= Generation::Gfx11 { ",+real-true16" } else { "" };
    let mut child = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", &format!("-mcpu={chip}")])
        .arg(format!("-mattr=+wavefrontsize{wave_size}{halves}"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("llvm-mc-22 is installed");
    // It reads all of its input before it writes anything.
    child.stdin.take().unwrap().write_all(lines.join("\n").as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "llvm-mc refused an instruction for {chip}");
    let bytes = |line: &str| {
        let digits = line.split_once("encoding: [")?.1.trim_end_matches(']').split(',');
        Some(digits.map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap()).collect())
    };
    let encoded: Vec<_> =
        String::from_utf8(output.stdout).unwrap().lines().filter_map(bytes).collect();
    assert_eq!(encoded.len(), lines.len());
    encoded
}

fn assemble(chip: &'static Chip, wave_size: u32, lines: &[String]) -> Vec<Instruction> {
    let decode = |(bytes, line): (&Vec<u8>, _)| {
        isa::decode(chip, wave_size, bytes).unwrap_or_else(|error| panic!("{line}: {error}"))
    };
    encode(chip, wave_size, lines).iter().zip(lines).map(decode).collect()
}

fn chip(name: &str) -> &'static Chip {
    Chip::from_name(name).unwrap()
}

fn compile(instruction: &Instruction) -> alu::Sequence {
    alu::compile(instruction).unwrap_or_else(|| panic!("{instruction} does not compile"))
}

/// A wave with all lanes active.
fn wave() -> Registers {
    let mut registers = Registers::new();
    registers.set_exec(u64::MAX);
    registers
}

/// Sets one lane of the register pair that starts at `row`.
fn set_pair(registers: &mut Registers, row: u16, lane: usize, bits: u64) {
    registers.row_mut(row)[lane] = bits as u32;
    registers.row_mut(row + 1)[lane] = (bits >> 32) as u32;
}

fn pair(registers: &Registers, row: u16, lane: usize) -> u64 {
    u64::from(registers.row(row + 1)[lane]) << 32 | u64::from(registers.row(row)[lane])
}
