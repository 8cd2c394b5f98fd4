//! `origin`: where a value came from, told in lines of source.

use std::cell::Cell;
use std::collections::HashMap;

use engine::{KernelArgument, Provenance};
use machine::gpu::{Lane, WaveId};
use machine::{Address, Register, Space};
use symbols::{FloatFormat, Kind, Position, Storage, Type};
use target::{Float, Link, LinkKind, Moment, Number, Source};
use values::Value;

use crate::{Class, Command, Result, Session, Shell, Style, bail, complete, outln, source, stack};

/// How many rows one line of source gets, since a chain through a loop keeps coming back to it.
const MOST_REPEATS: usize = 2;

/// Where the last chain ended.
type End = Cell<Option<(Moment, Lane)>>;

/// The links that one work-item made on one line of source, latest first.
struct Row<'a> {
    position: Option<Position>,
    links: Vec<&'a Link>,
}

pub(super) fn register(shell: &Shell) {
    let help = "Follow a value of the current lane back to where it came from.\n\
                Usage: origin [-go] EXPRESSION\n       origin -go\n\
                It is followed through registers, memory, LDS and shuffles, across waves. A NaN or an\n\
                infinity is followed through the operand that had one, to the operation that made it;\n\
                any other result through the operand in which the lane differs most from its neighbours.\n\
                With -go, the GPU goes back to the end of the chain, or of the last one shown.";
    let end = End::default();
    let handler = move |session: &mut Session, text: &str| origin(session, text, &end);
    shell.add(
        Command::new("origin", Class::Gpu, handler, help)
            .completer(complete::expression)
            .no_repeat(),
    );
}

fn origin(session: &mut Session, text: &str, end: &End) -> Result {
    let (goes, expression) = match crate::words::split_first(text) {
        ("-go", rest) => (true, rest),
        _ => (false, text),
    };
    if !expression.is_empty() {
        let value = own_part(session, expression)?;
        let provenance = session.engine.origin(&value)?;
        let last = provenance.origin.links.last();
        end.set(last.map(|link| (link.moment, Lane { wave: link.wave.id, index: link.lane })));
        print(session, expression, &value, &provenance)?;
    } else if !goes {
        bail!("Argument required (an expression).");
    }
    match end.get() {
        _ if !goes => Ok(()),
        Some((moment, lane)) => Ok(session.engine.go_to_lane(moment, lane)?),
        None if expression.is_empty() => {
            bail!("There is no chain to go along: give an expression.")
        }
        None => bail!("No instruction in history wrote it, so there is nowhere to go."),
    }
}

/// The value of an expression, or of a whole vector register the current lane's.
fn own_part(session: &mut Session, expression: &str) -> Result<Value> {
    let value = session.engine.evaluate(expression)?;
    let value = value.follow_reference(&mut session.engine.context())?;
    let is_row = matches!(value.ty().strip().kind(), Kind::Array(_))
        && value.ty().size() == 4 * u64::from(session.engine.architecture().wave_size())
        && value.location().is_some_and(|it| matches!(it.storage, Storage::Register(_)));
    match session.engine.selection().filter(|_| is_row) {
        Some(focus) => Ok(value.index(&mut session.engine.context(), focus.lane.into())?),
        None => Ok(value),
    }
}

fn print(session: &mut Session, name: &str, value: &Value, provenance: &Provenance) -> Result {
    let (asked, links) = (session.format_value(value)?, &provenance.origin.links);
    outln!(session, "{name} = {asked}");
    let rows = rows(session, links);
    let (mut visits, mut passed, mut shown) = (HashMap::new(), 0, 0);
    for (index, row) in rows.iter().enumerate() {
        let line = row.position.as_ref().map(|it| (it.file.name().to_owned(), it.line));
        let count: &mut usize = visits.entry(line.ok_or(row.links[0].pc)).or_default();
        *count += 1;
        if *count > MOST_REPEATS && index + 1 < rows.len() {
            passed += 1;
            continue;
        }
        if passed > 0 {
            let plural = if passed == 1 { "" } else { "s" };
            outln!(
                session,
                "    ... {} more step{plural} on these lines",
                std::mem::take(&mut passed)
            );
        }
        print_row(session, shown, row, &asked)?;
        shown += 1;
    }
    let ending = ending(session, provenance)?;
    outln!(session, "{ending}");
    Ok(())
}

fn rows<'a>(session: &Session, links: &'a [Link]) -> Vec<Row<'a>> {
    let (mut rows, mut positions) = (Vec::<Row>::new(), HashMap::new());
    let who = |link: &Link| -> (WaveId, u32) { (link.wave.id, link.lane) };
    for link in links {
        let position = positions.entry((link.pc, &link.calls)).or_insert_with(|| {
            listing::user_position(session.engine.program(), link.pc, &link.calls)
        });
        match rows.last_mut() {
            Some(row)
                if position.is_some()
                    && row.position == *position
                    && who(row.links[0]) == who(link) =>
            {
                row.links.push(link);
            }
            _ => rows.push(Row { position: position.clone(), links: vec![link] }),
        }
    }
    rows
}

fn print_row(session: &mut Session, number: usize, row: &Row, asked: &str) -> Result {
    let latest = row.links[0];
    let value = latest.value.map_or(Ok(asked.into()), |it| format_number(session, it))?;
    let place = match &row.position {
        Some(position) => format!("{}:{}", stack::file_name(session, position), position.line),
        None => session.styled(Style::Address, format_args!("{:#x}", latest.pc)),
    };
    let commas = |[x, y, z]: [u32; 3]| format!("{x},{y},{z}");
    let (group, item) = (commas(latest.wave.group), commas(latest.wave.work_item(latest.lane)));
    let deeds = deeds(session, row, asked)?;
    outln!(session, "#{number:<2} {value} at {place} in work-item ({group})[{item}]{deeds}");
    let text =
        row.position.as_ref().map(|it| (it.line, source::line_text(session, &it.file, it.line)));
    match text {
        Some((line, Ok(text))) => outln!(session, "{line}\t{}", text.trim_end()),
        Some(_) => {}
        None => outln!(session, "\t{}", latest.instruction),
    }
    Ok(())
}

/// How the value came to a line and left it, in the order in which that happened. A lane's own
/// registers and stack go without saying.
fn deeds(session: &mut Session, row: &Row, asked: &str) -> Result<String> {
    let describe = |link: &&Link| match link.kind {
        LinkKind::Loaded(at) | LinkKind::Stored(at) if at.space == Space::PrivateLane => None,
        LinkKind::Loaded(at) => Some(format!("loaded from {}", address(session, at))),
        LinkKind::Stored(at) => Some(format!("stored to {}", address(session, at))),
        LinkKind::Atomic(at) => Some(format!("by an atomic on {}", address(session, at))),
        LinkKind::Shuffled { from_lane } => Some(format!("shuffled from lane {from_lane}")),
        LinkKind::Computed | LinkKind::Copied => None,
    };
    let mut deeds: Vec<String> = row.links.iter().rev().filter_map(describe).collect();
    deeds.dedup();
    if deeds.len() > 2 {
        deeds.drain(1..deeds.len() - 1);
    }
    // What the line started from, if it did more than pass the value on.
    let first = row.links.last().filter(|it| it.operands.is_empty()).and_then(|it| it.value);
    let first = first.filter(|it| Some(*it) != row.links[0].value);
    let first = first.map(|it| format_number(session, it)).transpose()?;
    if let Some(first) = first.filter(|it| row.links[0].value.is_some() || it != asked) {
        let is_loaded = deeds.first().is_some_and(|it| !it.starts_with("stored"));
        let how = if is_loaded { format!(" {}", deeds.remove(0)) } else { String::new() };
        deeds.insert(0, format!("computed from {first}{how}"));
    }
    Ok(deeds.iter().flat_map(|deed| [", ", deed]).collect())
}

fn ending(session: &mut Session, provenance: &Provenance) -> Result<String> {
    let last = provenance.origin.links.last();
    let instruction = last.map_or("", |link| link.instruction);
    Ok(match &provenance.origin.source {
        Source::Made => {
            let operands = last.iter().flat_map(|link| &link.operands);
            let operands = operands.map(|it| format_number(session, *it));
            let operands = operands.collect::<Result<Vec<_>>>()?.join(" and ");
            match instruction.starts_with("v_div_fixup") {
                true => format!(
                    "It was made there, by the division of {}.",
                    operands.replace("and", "by")
                ),
                false => format!("It was made there, by {instruction} of {operands}."),
            }
        }
        Source::Constant => "It starts there, as a constant.".into(),
        Source::Chosen => "It is one of two constants, and a condition there chose it.".into(),
        Source::Combined => {
            format!("It is a result of {instruction}, which has no one operand to follow.")
        }
        Source::KernelArgument { offset, .. } => match &provenance.argument {
            Some(KernelArgument::Declared { name: Some(name), .. }) => {
                format!(
                    "It comes from the kernel argument {}.",
                    session.styled(Style::Variable, name)
                )
            }
            Some(KernelArgument::Declared { position, .. }) => {
                format!("It comes from kernel argument number {position}.")
            }
            Some(KernelArgument::Hidden(kind)) => {
                format!("It comes from the kernel argument {kind}.")
            }
            None => format!("It comes from the kernel arguments, at offset {offset}."),
        },
        Source::Packet => "It comes from the dispatch packet, which has the grid's sizes.".into(),
        Source::AtLaunch(Register::Vector(0)) => {
            "It comes from the work-item's index, which the wave started with in $v0.".into()
        }
        Source::AtLaunch(register) => {
            format!(
                "It comes from ${register} as the wave started: an index, an address or uninitialised."
            )
        }
        Source::Uninitialized(at) => {
            format!("It comes from uninitialised memory: nothing had written {at}.")
        }
        Source::BeforeDispatch(at) => {
            let mut place = address(session, *at);
            if session.engine.program().describe(at.offset).is_none() {
                place.extend(session.engine.describe_address(*at).map(|it| format!(", {it}")));
            }
            format!("It is data from before this dispatch, at {place}.")
        }
        Source::Outside => "The host or the debugger wrote it while the dispatch ran.".into(),
        Source::Forgotten => "It was written before history starts. See \"info history\".".into(),
        Source::TooFar => "The chain goes on. Use \"origin -go\", and ask again from there.".into(),
    })
}

/// `0x7000a0 <table+32>`.
fn address(session: &Session, at: Address) -> String {
    let text = session.styled(Style::Address, at);
    match session.engine.program().describe(at.offset).filter(|_| at.space == Space::Global) {
        Some((name, 0)) => format!("{text} <{name}>"),
        Some((name, offset)) => format!("{text} <{name}+{offset}>"),
        None => text,
    }
}

fn format_number(session: &mut Session, Number { bits, float }: Number) -> Result<String> {
    let kind = match float {
        Some(Float::Half) => FloatFormat::Half,
        Some(Float::Brain) => FloatFormat::BFloat16,
        Some(Float::Single) => FloatFormat::Single,
        Some(Float::Double) => FloatFormat::Double,
        // A large one is more likely an address or a mask than a count.
        None if (bits as i32).unsigned_abs() >> 24 > 0 => return Ok(format!("{bits:#x}")),
        None => return Ok((bits as i32).to_string()),
    };
    let ty = Type::float("float", kind);
    let size = ty.size();
    session.format_value(&Value::from_bytes(ty, &bits.to_le_bytes()[..size as usize]))
}
