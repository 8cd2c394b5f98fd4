//! Runs the cases of `known.txt`, whose head explains them.

use alu::{Mode, Registers, Routing};
use half::f16;
use isa::{Chip, Instruction};

use crate::{assemble, chip, compile, pair, set_pair, wave};

pub struct Case {
    line: &'static str,
    pub instructions: Vec<Instruction>,
}

pub fn cases() -> Vec<Case> {
    let sections = include_str!("known.txt").split("\n[").skip(1);
    sections
        .flat_map(|section| {
            let (heading, body) = section.split_once("]\n").unwrap();
            let (name, wave_size) = heading.split_once(" wave").unwrap();
            section_cases(chip(name), wave_size.parse().unwrap(), body)
        })
        .collect()
}

fn section_cases(chip: &'static Chip, wave_size: u32, body: &'static str) -> Vec<Case> {
    let lines = body.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let program =
        |line: &'static str| line.split_once(" : ").unwrap().0.split(" ; ").map(String::from);
    let mut instructions =
        assemble(chip, wave_size, &lines.clone().flat_map(program).collect::<Vec<_>>()).into_iter();
    lines
        .map(|line| Case {
            line,
            instructions: instructions.by_ref().take(program(line).count()).collect(),
        })
        .collect()
}

fn number(text: &str, lane: usize) -> u64 {
    if let Some((high, low)) = text.split_once(',') {
        return (number(high, lane) << 16 | number(low, lane) & 0xffff) & 0xffff_ffff;
    }
    let float = || text[..text.len() - 1].parse::<f64>().unwrap();
    match text.as_bytes() {
        b"lane" => 100 + lane as u64,
        [b'0', b'x', ..] => u64::from_str_radix(&text[2..], 16).unwrap(),
        [.., b'h'] => f16::from_f64(float()).to_bits().into(),
        [.., b'f'] => (float() as f32).to_bits().into(),
        [.., b'd'] => float().to_bits(),
        _ => text.parse::<i64>().unwrap() as u64,
    }
}

/// A register, or one lane of one.
enum Name {
    Rows { row: u16, is_pair: bool, lane: Option<usize> },
    Slots { slot: u8, is_pair: bool },
    Scc,
    Mode,
    Exceptions,
}

impl Name {
    fn parse(text: &str, wave64: bool) -> Self {
        let (text, lane) =
            text.split_once('@').map_or((text, None), |(text, lane)| (text, lane.parse().ok()));
        let (text, is_pair) = text.strip_suffix('+').map_or((text, false), |text| (text, true));
        match text {
            "scc" => Self::Scc,
            "mode" => Self::Mode,
            "raised" => Self::Exceptions,
            "vcc" => Self::Slots { slot: Registers::VCC, is_pair: wave64 },
            "exec" => Self::Slots { slot: Registers::EXEC, is_pair: wave64 },
            "m0" => Self::Slots { slot: Registers::M0, is_pair },
            _ if text.starts_with('s') => Self::Slots { slot: text[1..].parse().unwrap(), is_pair },
            _ => {
                let first = if text.starts_with('a') { Registers::FIRST_ACCUMULATOR } else { 0 };
                Self::Rows { row: first + text[1..].parse::<u16>().unwrap(), is_pair, lane }
            }
        }
    }

    fn set(&self, value: &str, registers: &mut Registers) {
        match *self {
            Self::Rows { row, is_pair, lane } => {
                for lane in lane.map_or(0..alu::LANES, |lane| lane..lane + 1) {
                    let kept = if is_pair { 0 } else { !0 << 32 };
                    let bits = pair(registers, row, lane) & kept | number(value, lane) & !kept;
                    set_pair(registers, row, lane, bits);
                }
            }
            Self::Slots { slot, is_pair: true } => registers.set_pair(slot, number(value, 0)),
            Self::Slots { slot, .. } => registers.set_scalar(slot, number(value, 0) as u32),
            Self::Scc => registers.scc = number(value, 0) != 0,
            Self::Mode => registers.mode = Mode(number(value, 0) as u32),
            Self::Exceptions => registers.exceptions.0 = number(value, 0) as u8,
        }
    }

    /// The value, and the mask of its bits. Lane 0 stands for a whole vector register.
    fn get(&self, registers: &Registers) -> (u64, u64) {
        let (bits, is_pair) = match *self {
            Self::Rows { row, is_pair, lane } => (pair(registers, row, lane.unwrap_or(0)), is_pair),
            Self::Slots { slot, is_pair } => (registers.pair(slot), is_pair),
            Self::Scc => (registers.scc.into(), false),
            Self::Mode => (registers.mode.0.into(), false),
            Self::Exceptions => (registers.exceptions.0.into(), false),
        };
        (bits, if is_pair { u64::MAX } else { u32::MAX.into() })
    }
}

fn failures(case: &Case) -> Vec<String> {
    let wave64 = case.instructions[0].wave_size == 64;
    let (before, after) = case.line.split_once(" : ").unwrap().1.split_once("->").unwrap();
    let assignments =
        |text: &'static str| text.split_whitespace().map(|word| word.split_once('=').unwrap());
    let mut registers = wave();
    assignments(before)
        .for_each(|(name, value)| Name::parse(name, wave64).set(value, &mut registers));
    case.instructions.iter().for_each(|instruction| _ = compile(instruction).run(&mut registers));
    let wrong = |(name, value)| {
        let (bits, mask) = Name::parse(name, wave64).get(&registers);
        ((bits ^ number(value, 0)) & mask != 0)
            .then(|| format!("{}\n    {name} is {:#x}", case.line, bits & mask))
    };
    assignments(after).filter_map(wrong).collect()
}

#[test]
fn known_answers() {
    let failures: Vec<_> = cases().iter().flat_map(failures).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn routings_name_the_lane_that_is_read() {
    let lines = [
        "v_add_f32 v0, v1, v2 row_shr:2 row_mask:1",
        "v_readfirstlane_b32 s0, v1",
        "v_mov_b32 v0, v1",
    ];
    let instructions = assemble(chip("gfx90a"), 64, &lines.map(String::from));
    let mut registers = wave();
    registers.set_exec(0xf0);
    let sources = |index: usize| {
        let routing = Routing::of(&instructions[index]).unwrap();
        [1, 5, 20].map(|lane| routing.source_lane(lane, &registers))
    };
    assert_eq!(sources(0), [None, Some(3), None]);
    assert_eq!(sources(1), [Some(4); 3]);
    assert!(Routing::of(&instructions[2]).is_none());
}
