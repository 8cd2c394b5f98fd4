//! Reads instructions from the program, as data.

use std::ops::Range;

use codeobj::CodeObject;
use engine::ThreadId;
use isa::{Chip, DecodeError};
use listing::x86::{self, Flavor};
use listing::{Target, Targets, Text};
use machine::{Address, Architecture};
use symbols::{Module, Position};

use crate::{Error, Result, Session, Style, bail};

const PAGE: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disassembled {
    pub address: u64,
    pub bytes: Vec<u8>,
    pub text: String,
    /// The symbol that it lies in, and its offset there.
    pub symbol: Option<(String, u64)>,
    pub on_gpu: bool,
}

impl Disassembled {
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.bytes.len() as u64)
    }

    /// In hex, with spaces.
    pub fn spelt_bytes(&self) -> String {
        self.bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
    }
}

/// The targets of the code object that was last looked at.
#[derive(Default)]
struct LastTargets(Option<(Module, Option<Targets>)>);

/// What the code at `address` is for: by its module, or else by the selected thread. `None` for
/// the host.
pub(super) fn gpu_target(session: &mut Session, address: u64) -> Result<Option<Target>> {
    let Some(module) = session.engine.program().module_at(address).cloned() else {
        return Ok(thread_target(session));
    };
    if !module.is_gpu() {
        return Ok(None);
    }
    let state = session.shell.state::<LastTargets>();
    let last = &mut state.borrow_mut().0;
    last.take_if(|(known, _)| *known != module);
    let read = || Targets::of(&CodeObject::parse(module.image()).ok()?);
    let Some(targets) = &last.get_or_insert_with(|| (module.clone(), read())).1 else {
        bail!("The code at {address:#x} is for a GPU that wavedbg does not know.");
    };
    let function = session.engine.program().function_range(address).map_or(address, |r| r.start);
    Ok(Some(targets.at(function.wrapping_sub(module.bias()))))
}

pub(super) fn thread_target(session: &mut Session) -> Option<Target> {
    let Architecture::Amdgcn { wave_size, .. } = session.engine.architecture() else { return None };
    let thread = session.engine.selection()?.thread;
    Some(Target { chip: chip_of(session, thread)?, wave_size })
}

/// `None` for a host thread, and for a GPU whose instructions are not known.
pub(crate) fn chip_of(session: &mut Session, thread: ThreadId) -> Option<&'static Chip> {
    Chip::from_name(session.engine.architecture_name(Some(thread)).rsplit(':').next()?)
}

/// As many of `wanted` bytes as can be read. It is an error if that is none.
pub(super) fn read_up_to(session: &mut Session, address: u64, wanted: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() < wanted {
        let (done, at) = (bytes.len(), address.wrapping_add(bytes.len() as u64));
        // Memory ends with a page, or with a file's segment while there is no process.
        let in_file = session.engine.program().module_at(at).and_then(|module| module.bytes_at(at));
        let in_file = in_file.map(<[u8]>::len).filter(|&length| length > 0);
        let piece = (wanted - done).min((PAGE - at % PAGE) as usize).min(in_file.unwrap_or(wanted));
        bytes.resize(done + piece, 0);
        match session.engine.read_memory(Address::global(at), &mut bytes[done..]) {
            Ok(()) => {}
            Err(error) if done == 0 => return Err(error.into()),
            Err(_) => {
                bytes.truncate(done);
                break;
            }
        }
    }
    Ok(bytes)
}

/// The symbol that holds `address`, and the offset in it. Names stay mangled unless the user asks.
pub fn symbol_at(session: &Session, address: u64) -> Option<(String, u64)> {
    let program = session.engine.program();
    let (name, offset) = program.describe(address)?;
    let mangled = program.elf_symbol_at(address).filter(|symbol| {
        !session.shell.boolean("print asm-demangle")
            && symbol.address.wrapping_add(offset) == address
    });
    Some((listing::printable(mangled.as_ref().map_or(&name, |symbol| symbol.linkage_name)), offset))
}

/// ` <name+offset>`.
pub(super) fn label(session: &Session, (name, offset): &(String, u64), show_zero: bool) -> String {
    let offset = if *offset != 0 || show_zero { format!("+{offset}") } else { String::new() };
    let name = if name.is_empty() { String::new() } else { session.styled(Style::Function, name) };
    format!(" <{name}{offset}>")
}

pub fn instruction_at(session: &mut Session, address: u64) -> Result<Disassembled> {
    let target = gpu_target(session, address)?;
    let longest = target.map_or(x86::MAX_INSTRUCTION_SIZE, |_| isa::MAX_INSTRUCTION_SIZE);
    let mut bytes = read_up_to(session, address, longest)?;
    let text = match target {
        Some(target) => {
            let decoded = target.decode(address, &bytes).next();
            decoded.filter(|d| d.instruction != Err(DecodeError::Truncated)).map(|d| d.text())
        }
        None if session.shell.text("disassembly-flavor") == "intel" => {
            x86::disassemble(&bytes, address, Flavor::Intel)
        }
        None => x86::disassemble(&bytes, address, Flavor::Att),
    };
    let Text { size, mut text, reference } = text.ok_or_else(|| {
        let end = address.wrapping_add(bytes.len() as u64);
        Error::new(format!("Cannot access memory at address {end:#x}"))
    })?;
    bytes.truncate(size);
    let referred = reference.and_then(|address| symbol_at(session, address));
    text.extend(referred.map(|symbol| label(session, &symbol, false)));
    let symbol = symbol_at(session, address);
    Ok(Disassembled { address, bytes, text, symbol, on_gpu: target.is_some() })
}

/// The instructions that start in `range`.
pub fn instructions(session: &mut Session, range: Range<u64>) -> Result<Vec<Disassembled>> {
    let mut all = Vec::new();
    each_instruction(session, range, &mut |_, instruction| all.push(instruction))?;
    Ok(all)
}

pub(super) fn each_instruction(
    session: &mut Session,
    range: Range<u64>,
    visit: &mut dyn FnMut(&mut Session, Disassembled),
) -> Result {
    let mut next = Some(range.start);
    while let Some(address) = next.filter(|address| range.contains(address)) {
        session.check_interrupt()?;
        let instruction = instruction_at(session, address)?;
        next = address.checked_add(instruction.bytes.len() as u64);
        visit(session, instruction);
    }
    Ok(())
}

/// Where the instruction `count` before `address` starts. Instructions can only be found from the
/// start of a function, so this goes back less far where there is none.
pub fn instructions_before(session: &mut Session, mut address: u64, mut count: usize) -> u64 {
    while count > 0 {
        let symbol =
            address.checked_sub(1).and_then(|last| session.engine.program().describe(last));
        let Some((_, offset)) = symbol else { break };
        let Ok(earlier) = instructions(session, address - 1 - offset..address) else { break };
        let taken = &earlier[earlier.len().saturating_sub(count)..];
        let Some(first) = taken.first() else { break };
        (address, count) = (first.address, count - taken.len());
    }
    address
}

/// The extent of the function around `address`.
pub fn function_range(session: &Session, address: u64) -> Result<Range<u64>> {
    let range = session.engine.program().function_range(address);
    range.ok_or_else(|| Error::new("No function contains specified address."))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// As `/s` has it: a line comes as often as the code returns to it.
    Address,
    /// As `/m` has it: each line of the function's own file once, and no code from other files.
    Source,
}

#[derive(Clone, Debug)]
pub struct LineGroup {
    pub position: Option<Position>,
    /// Empty for a line without code, which is shown for the sake of the next.
    pub instructions: Vec<Disassembled>,
}

/// The instructions in `range`, under their source lines.
pub fn by_line(session: &mut Session, range: Range<u64>, order: Order) -> Result<Vec<LineGroup>> {
    let mut groups: Vec<LineGroup> = Vec::new();
    let mut placed: Vec<_> = instructions(session, range)?
        .into_iter()
        .map(|instruction| {
            let line =
                session.engine.program().line_at(instruction.address).filter(|l| l.line != 0);
            (line.map(|line| Position { file: line.file, line: line.line }), instruction)
        })
        .collect();
    if let (Order::Source, Some((Some(first), _))) = (order, placed.first().cloned()) {
        placed = in_source_order(placed, &first);
    }
    for (position, instruction) in placed {
        match groups.last_mut() {
            Some(last) if last.position == position => last.instructions.push(instruction),
            _ => groups.push(LineGroup { position, instructions: vec![instruction] }),
        }
    }
    Ok(with_lines_between(groups))
}

type Placed = Vec<(Option<Position>, Disassembled)>;

fn in_source_order(placed: Placed, first: &Position) -> Placed {
    // Code that has no line stays with the line before it.
    let filled = placed.into_iter().scan(first.clone(), |last, (position, instruction)| {
        *last = position.unwrap_or_else(|| last.clone());
        Some((last.clone(), instruction))
    });
    let mut own: Vec<_> = filled.filter(|(position, _)| position.file == first.file).collect();
    own.sort_by_key(|(position, _)| position.line);
    own.into_iter().map(|(position, instruction)| (Some(position), instruction)).collect()
}

/// Adds the lines without code that lie between a line and the one shown before it.
fn with_lines_between(groups: Vec<LineGroup>) -> Vec<LineGroup> {
    /// More than this is damaged debug information, not a comment.
    const LONGEST_GAP: u32 = 10_000;
    let key = |position: &Position| (position.file.path().to_owned(), position.line);
    let with_code: std::collections::HashSet<_> =
        groups.iter().filter_map(|group| group.position.as_ref().map(key)).collect();
    let mut all: Vec<LineGroup> = Vec::new();
    for group in groups {
        let previous = all.last().and_then(|last| last.position.clone());
        if let Some((previous, next)) = previous.zip(group.position.clone())
            && previous.file == next.file
            && next.line.saturating_sub(previous.line) <= LONGEST_GAP
        {
            let between = (previous.line.saturating_add(1)..next.line).rev();
            let between = between.map(|line| Position { line, ..next.clone() });
            let bare: Vec<_> = between.take_while(|line| !with_code.contains(&key(line))).collect();
            let empty = |position| LineGroup { position: Some(position), instructions: Vec::new() };
            all.extend(bare.into_iter().rev().map(empty));
        }
        all.push(group);
    }
    all
}
