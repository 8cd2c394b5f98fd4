//! `disassemble`, and the other places where GDB prints instructions.

use std::ops::Range;

use engine::Frame;
use listing::Census;

use super::read::{self, Disassembled, LineGroup, Order};
use super::waves::{self, OWN_VMID};
use crate::{Error, Result, Session, Style, bail, outln, source, stack};

/// How instructions are laid out.
#[derive(Default)]
struct Layout {
    order: Option<Order>,
    bytes: bool,
    /// The function that the heading names, and that offsets count from.
    function: Option<String>,
    pc: Option<u64>,
    census: Option<Census>,
}

pub(super) fn disassemble(session: &mut Session, arguments: &str) -> Result {
    let (mut layout, arguments) = take_modifiers(session, arguments)?;
    layout.pc = selected_pc(session);
    let range = match split_at_comma(arguments) {
        Some((start, end)) => {
            let range = explicit_range(session, start, end)?;
            let [start, end] = [range.start, range.end].map(|at| address_text(session, at, 0));
            outln!(session, "Dump of assembler code from {start} to {end}:");
            range
        }
        None => {
            let range = function_named(session, arguments)?;
            let name = read::symbol_at(session, range.start).map_or("??".into(), |symbol| symbol.0);
            outln!(
                session,
                "Dump of assembler code for function {}:",
                session.styled(Style::Function, &name)
            );
            layout.function = Some(name);
            range
        }
    };
    let mut shown = Vec::new();
    let mut show = |session: &mut Session, instruction: Disassembled| {
        outln!(session, "{}", line(session, &instruction, &layout, 18));
        shown.extend(layout.census.is_some().then_some(instruction.address));
    };
    match layout.order {
        None => read::each_instruction(session, range, &mut show)?,
        Some(order) => {
            let groups = read::by_line(session, range, order)?;
            with_source(session, groups, order, &mut show);
        }
    }
    outln!(session, "End of assembler dump.");
    let share = layout.census.and_then(|census| census.share(OWN_VMID, shown));
    share.inspect(|share| session.write(&share.summary()));
    Ok(())
}

fn take_modifiers<'a>(session: &mut Session, mut text: &'a str) -> Result<(Layout, &'a str)> {
    let mut layout = Layout::default();
    while let Some(rest) = text.strip_prefix('/') {
        if rest.is_empty() {
            bail!("Missing modifier.");
        }
        let (letters, rest) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        for letter in letters.chars() {
            match (letter, layout.order) {
                ('m', Some(Order::Address)) | ('s', Some(Order::Source)) => {
                    bail!("Cannot specify both /m and /s.")
                }
                ('m', _) => layout.order = Some(Order::Source),
                ('s', _) => layout.order = Some(Order::Address),
                ('r' | 'b', _) => layout.bytes = true,
                ('w', _) => layout.census = Some(waves::census(session)?),
                _ => bail!("Invalid disassembly modifier."),
            }
        }
        text = rest.trim_start();
    }
    Ok((layout, text))
}

/// Splits at the first comma that is outside brackets and quotes.
fn split_at_comma(text: &str) -> Option<(&str, &str)> {
    // A shift is no template's bracket.
    let counts_angles = text.matches('<').count() == text.replace("->", "").matches('>').count();
    let (mut depth, mut quoted, mut last) = (0, false, ' ');
    text.split_once(|character| {
        match character {
            '\'' | '"' => quoted = !quoted,
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            '<' if counts_angles => depth += 1,
            '>' if counts_angles && last != '-' => depth -= 1,
            _ => {}
        }
        last = character;
        character == ',' && depth == 0 && !quoted
    })
}

fn explicit_range(session: &mut Session, start: &str, end: &str) -> Result<Range<u64>> {
    let start = session.evaluate_address(start)?.offset;
    Ok(match end.trim_start().strip_prefix('+') {
        Some(length) => start..start.saturating_add(session.evaluate_address(length)?.offset),
        None => start..session.evaluate_address(end)?.offset,
    })
}

fn function_named(session: &mut Session, expression: &str) -> Result<Range<u64>> {
    if !expression.is_empty() {
        let address = session.evaluate_address(expression)?.offset;
        return read::function_range(session, address);
    }
    let frame = session.engine.selected_frame().map_err(|_| Error::new("No frame selected."))?;
    read::function_range(session, frame.lookup_pc)
        .map_err(|_| Error::new("No function contains program counter for selected frame."))
}

pub(super) fn selected_pc(session: &mut Session) -> Option<u64> {
    session.engine.selected_frame().ok().map(|frame| frame.pc)
}

fn with_source(
    session: &mut Session,
    groups: Vec<LineGroup>,
    order: Order,
    show: &mut dyn FnMut(&mut Session, Disassembled),
) {
    let has_lines = groups.iter().any(|group| group.position.is_some());
    let (mut file, mut after_code) = (None, false);
    for LineGroup { position, instructions } in groups {
        if after_code {
            outln!(session);
        }
        if let Some(position) = position {
            if order == Order::Address && file.as_ref() != Some(&position.file) {
                outln!(session, "{}:", stack::file_name(session, &position));
            }
            source::print_frame_line(session, &position, "");
            file = Some(position.file);
        }
        after_code = !instructions.is_empty();
        instructions.into_iter().for_each(|instruction| show(session, instruction));
    }
    if order == Order::Source && has_lines {
        outln!(session);
    }
}

fn address_text(session: &Session, address: u64, width: usize) -> String {
    session.styled(Style::Address, format!("{address:#0width$x}"))
}

fn line(session: &Session, instruction: &Disassembled, layout: &Layout, width: usize) -> String {
    let Disassembled { address, text, symbol, on_gpu, .. } = instruction;
    let mut line = String::from(if layout.pc == Some(*address) { "=> " } else { "   " });
    line += &address_text(session, *address, width);
    if let Some((name, offset)) = symbol {
        let name = if layout.function.as_ref() == Some(name) { "" } else { name };
        line += &read::label(session, &(name.into(), *offset), width > 0);
    }
    line += ":\t";
    if layout.bytes {
        // GDB pads to the seven bytes that binutils puts on a line of x86.
        let width = if *on_gpu { 0 } else { 19 };
        line += &format!("{:width$}\t", instruction.spelt_bytes());
    }
    match layout.census.as_ref().and_then(|census| census.share(OWN_VMID, [*address])) {
        Some(share) => line + &share.after(text),
        None => line + text,
    }
}

/// The line that `x/i` prints, without its newline, and the address of the next instruction.
pub fn examine_line(session: &mut Session, address: u64) -> Result<(String, u64)> {
    let layout = Layout { pc: selected_pc(session), ..Layout::default() };
    let instruction = read::instruction_at(session, address)?;
    Ok((line(session, &instruction, &layout, 0), instruction.end()))
}

/// Prints the rest of the frame's line, or its next instruction, if `disassemble-next-line` asks.
pub fn show_next_line(session: &mut Session, frame: &Frame) {
    let row = frame.source.as_ref().and(session.engine.program().line_at(frame.lookup_pc));
    let range = match (session.shell.text("disassemble-next-line").as_str(), row) {
        ("on", Some(row)) => row.range,
        ("on" | "auto", None) => frame.pc..frame.pc.saturating_add(1),
        _ => return,
    };
    let layout = Layout { pc: Some(frame.pc), bytes: true, ..Layout::default() };
    let shown = read::each_instruction(session, range, &mut |session, instruction| {
        outln!(session, "{}", line(session, &instruction, &layout, 18));
    });
    shown.unwrap_or_else(|error| session.report(error));
}
