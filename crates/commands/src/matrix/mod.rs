//! `info matrix`: the operands of a matrix instruction, as matrices.

mod grid;

use alu::Registers;
use alu::matrix::{Dimensions, Matrix, Product};
use engine::Focus;
use isa::{Instruction, Place};
use machine::{Architecture, Register};

use crate::code::{chip_of, instruction_at};
use crate::{Class, Command, Result, Session, Shell, bail, out, outln};

const HELP: &str = "\
Print the operands of the MFMA or WMMA instruction at the PC as matrices.
Usage: info matrix [-layout] [A] [B] [C] [D]
The instruction computes D = A * B + C. A and B appear as they are multiplied: with their signs
and scales applied, and with a sparse A's zeros. D is what the instruction will write, as the
simulator computes it. With no letter, all four are printed.

  -layout  show where each element is instead, as REGISTER[LANE], followed by .BIT if the
           element is narrower than a register";

/// How many instructions ahead to look for a matrix instruction to point to.
const LOOK_AHEAD: usize = 4096;

pub(crate) fn register(shell: &Shell) {
    shell.add(Command::new("info matrix", Class::Gpu, info_matrix, HELP));
}

fn info_matrix(session: &mut Session, arguments: &str) -> Result {
    let (shows_layout, letters) = parse(arguments)?;
    let focus = session.engine.focus()?.at_level(0);
    let (instruction, product) = product_at_pc(session, focus)?;
    let Dimensions { m, n, k, blocks } = product.dimensions;
    let repeats = if blocks > 1 { format!(", in each of {blocks} blocks") } else { String::new() };
    outln!(session, "{instruction}");
    outln!(session, "D ({m}x{n}) = A ({m}x{k}) * B ({k}x{n}) + C{repeats}");
    let values =
        if shows_layout { None } else { Some(values(session, focus, &instruction, &product)?) };
    for (index, matrix) in [&product.a, &product.b, &product.c, &product.d].into_iter().enumerate()
    {
        let letter = char::from(b'A' + index as u8);
        if !letters.is_empty() && !letters.contains(&letter) {
            continue;
        }
        let (cells, note) = match &values {
            Some(values) => (
                grid::numbers(matrix, &values[index]),
                if letter == 'D' { ", after this instruction" } else { "" },
            ),
            None => (
                grid::places(matrix),
                if letter == 'A' && product.positions.is_some() {
                    ", without its zeros"
                } else {
                    ""
                },
            ),
        };
        outln!(session, "\n{letter}: {}, {}{note}", matrix.element_name(), grid::home(matrix));
        out!(session, "{}", grid::render(matrix, &cells));
    }
    Ok(())
}

fn parse(arguments: &str) -> Result<(bool, Vec<char>)> {
    let (mut shows_layout, mut letters) = (false, Vec::new());
    for word in arguments.split_whitespace() {
        match word {
            "a" | "b" | "c" | "d" | "A" | "B" | "C" | "D" => {
                letters.extend(word.to_uppercase().chars())
            }
            _ if word.len() > 1 && "-layout".starts_with(word) => shows_layout = true,
            _ => bail!("\"{word}\" is not -layout, A, B, C or D."),
        }
    }
    Ok((shows_layout, letters))
}

fn product_at_pc(session: &mut Session, focus: Focus) -> Result<(Instruction, Product)> {
    let frame = session.engine.frame(focus)?;
    let Architecture::Amdgcn { wave_size, .. } = frame.architecture else {
        bail!("The selected thread is not a GPU wave.");
    };
    let Some(chip) = chip_of(session, focus.thread) else {
        let name = session.engine.architecture_name(Some(focus.thread));
        bail!("The instructions of {name} are not known.");
    };
    let end = session.engine.program().function_range(frame.pc).map_or(0, |range| range.end);
    let mut address = frame.pc;
    for _ in 0..LOOK_AHEAD {
        let code = instruction_at(session, address)?;
        let decoded = isa::decode(chip, wave_size, &code.bytes).ok();
        match decoded.and_then(|instruction| Some((Product::of(&instruction)?, instruction))) {
            Some((product, instruction)) if address == frame.pc => {
                return Ok((instruction, product));
            }
            Some(_) => bail!(
                "There is no matrix instruction at the PC. To reach the next one: advance *{address:#x}"
            ),
            None if code.end() >= end => break,
            None => address = code.end(),
        }
    }
    bail!("There is no matrix instruction at the PC.")
}

/// The elements of A, B, C and D. D comes from running the instruction on a copy of its operands.
fn values(
    session: &mut Session,
    focus: Focus,
    instruction: &Instruction,
    product: &Product,
) -> Result<[Vec<f64>; 4]> {
    let mut registers = Registers::new();
    if let Some(mode) = session.engine.read_register(focus, Register::Mode)? {
        registers.mode.0 = words(&mode).next().unwrap_or(registers.mode.0);
    }
    let scales = product.scales.iter().flatten();
    for matrix in
        [&product.a, &product.b, &product.c].into_iter().chain(&product.positions).chain(scales)
    {
        fetch(session, focus, matrix, &mut registers)?;
    }
    let ([a, b], c) = (product.factors(&registers), product.c.values(&registers));
    if let Some(operation) = alu::compile(instruction) {
        operation.run(&mut registers);
    }
    Ok([a, b, c, product.d.values(&registers)])
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}

/// Copies a matrix's registers from the wave.
fn fetch(
    session: &mut Session,
    focus: Focus,
    matrix: &Matrix,
    registers: &mut Registers,
) -> Result {
    for offset in 0..u16::from(matrix.operand.dwords) {
        let register = match matrix.operand.place {
            Place::Vector(first) => Register::Vector(u16::from(first) + offset),
            Place::Accumulator(first) => Register::Accumulator(u16::from(first) + offset),
            Place::Scalar(first) => Register::Scalar(u16::from(first) + offset),
            _ => break,
        };
        let Some(bytes) = session.engine.read_register(focus, register)? else {
            bail!("The value of ${register} is not available.");
        };
        let copy: &mut [u32] = match register {
            Register::Accumulator(number) => {
                registers.row_mut(Registers::FIRST_ACCUMULATOR + number)
            }
            Register::Vector(number) => registers.row_mut(number),
            Register::Scalar(number) => &mut registers.scalars_mut()[number.into()..],
            _ => break,
        };
        copy.iter_mut().zip(words(&bytes)).for_each(|(copy, word)| *copy = word);
    }
    Ok(())
}
