//! Explains a GPU fault.

use std::fmt::Write;

use device::Client;
use listing::{Sources, is_in_system_header};
use machine::gpu::{DispatchId, Fault, Wave, WaveId};
use machine::{Address, LaneMask, Register};
use symbols::{Module, Position, Program};

/// A deep recursion is cut to this many frames.
const FRAME_LIMIT: usize = 16;
const LINE_WIDTH: usize = 160;

/// The symbols of the code that a client has loaded.
pub fn program_of(client: &Client) -> Program {
    let mut program = Program::default();
    for object in client.code_objects() {
        if let Ok(module) = Module::from_bytes(&object.uri, &object.image) {
            program.add(module.at(object.load_bias));
        }
    }
    program
}

pub fn kernel_title(client: &Client, dispatch: DispatchId) -> String {
    let symbol = client.kernel_name(dispatch).unwrap_or("??");
    symbols::demangle(symbol).unwrap_or_else(|| symbol.into())
}

pub fn fault(client: &mut Client, wave: WaveId, fault: &Fault) -> String {
    let heading = if matches!(fault, Fault::Unsupported(_)) { "" } else { "GPU fault: " };
    let mut text = format!("{heading}{}\n", client.describe_fault(fault));
    let Ok(wave) = client.simulator().wave(wave) else { return text };
    let mut register = |register| {
        let bytes = client.simulator().read_register(wave.id, register).unwrap_or_default();
        bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    };
    let (pc, active) = (register(Register::Pc), LaneMask(register(Register::Exec)));
    let lanes = match *fault {
        Fault::Memory { lanes, .. } | Fault::Arithmetic { lanes } if !lanes.is_empty() => lanes,
        _ => active,
    };
    _ = writeln!(text, "  kernel:      {}", kernel_title(client, wave.dispatch));
    _ = writeln!(text, "  lanes:       {}", who(&wave, lanes));
    let is_past = matches!(fault, Fault::Trap(number) if *number != 2);
    let pc = if is_past { pc.wrapping_sub(4) } else { pc };
    if let Some(instruction) = instruction(client, &wave, pc) {
        _ = writeln!(text, "  instruction: {instruction}");
    }
    let calls = client.simulator().call_stack(wave.id).unwrap_or_default();
    text + &backtrace(&program_of(client), pc, &calls)
}

fn who(wave: &Wave, lanes: LaneMask) -> String {
    let [x, y, z] = wave.group;
    let place = format!("wave {} in work-group ({x},{y},{z})", wave.index_in_group);
    let Some(first) = lanes.lowest() else { return format!("none active, of {place}") };
    let [x, y, z] = wave.work_item(first);
    format!("{lanes} of {place}; lane {first} is work-item [{x},{y},{z}]")
}

fn instruction(client: &mut Client, wave: &Wave, pc: u64) -> Option<String> {
    let mut bytes = Vec::new();
    for offset in (0..20).step_by(4) {
        let (mut word, address) = ([0; 4], Address::global(pc).wrapping_add(offset));
        if client.simulator().read_memory(None, address, &mut word).is_ok() {
            bytes.extend(word);
        }
    }
    let word = u32::from_le_bytes(*bytes.first_chunk()?);
    let decoded = isa::decode(client.chip(), wave.architecture.wave_size(), &bytes);
    Some(decoded.map_or_else(|_| format!(".long {word:#010x}"), |it| it.to_string()))
}

fn backtrace(program: &Program, pc: u64, return_addresses: &[u64]) -> String {
    let calls = return_addresses.iter().map(|address| address.wrapping_sub(4));
    let mut frames = [pc].into_iter().chain(calls).flat_map(|pc| frames(program, pc));
    let (mut text, mut sources) = (String::new(), Sources::default());
    for (number, (name, position)) in frames.by_ref().take(FRAME_LIMIT).enumerate() {
        _ = write!(text, "  #{number} {name}");
        if let Some(position) = position {
            _ = write!(text, " at {}:{}", position.file.name(), position.line);
            // The user's own lines are what matters, not those of HIP's headers.
            let line =
                if is_in_system_header(&position) { "" } else { sources.line(&position).trim() };
            if !line.is_empty() {
                _ = write!(text, "\n       {line:.LINE_WIDTH$}");
            }
        }
        text.push('\n');
    }
    text + if frames.next().is_some() { "  ...\n" } else { "" }
}

/// The functions at an address, innermost first.
fn frames(program: &Program, pc: u64) -> Vec<(String, Option<Position>)> {
    let inlined = program.frames_at(pc);
    if !inlined.is_empty() {
        return inlined
            .into_iter()
            .map(|frame| (frame.function.name().into(), frame.position))
            .collect();
    }
    let name = program
        .describe(pc)
        .map_or_else(|| format!("{pc:#x}"), |(name, offset)| format!("{name}+{offset:#x}"));
    vec![(name, program.line_at(pc).map(|line| line.position()))]
}
