//! Expressions, registers and memory.

use commands::data::named_registers;
use commands::{Result, Session, bail};
use machine::Address;
use symbols::{FloatFormat, Type};
use values::{Format, PrintOptions, Value};

use super::{Call, Operation, Quiet, operation};
use crate::describe::print_options;
use crate::record::{Fields, field, list, padded, quoted};
use crate::request::Arguments;

pub const OPERATIONS: &[Operation] = &[
    operation("data-evaluate-expression", evaluate),
    operation("data-list-register-names", register_names),
    operation("data-list-register-values", register_values),
    operation("data-list-changed-registers", changed_registers),
    operation("data-write-register-values", write_registers),
    operation("data-read-memory", read_table),
    operation("data-read-memory-bytes", read_bytes),
    operation("data-write-memory-bytes", write_bytes).quiet(Quiet::Memory),
];

/// The most that one command reads or writes.
const MOST_BYTES: u64 = 64 << 20;

fn text(
    session: &mut Session,
    value: &Value,
    adjust: impl FnOnce(&mut PrintOptions),
) -> Result<String> {
    let cx = &mut session.engine.context();
    let mut options = PrintOptions { follow_references: false, ..print_options(cx) };
    adjust(&mut options);
    Ok(values::format_bare(cx, value, &options)?)
}

fn evaluate(call: &mut Call) -> Result<Fields> {
    let [expression] = call.request.arguments()?.exactly("-data-evaluate-expression expression")?;
    let value = call.session.engine.evaluate(&expression)?;
    value.fetch(&mut call.session.engine.context())?;
    Ok(field("value", text(call.session, &value, |_| {})?))
}

/// The registers with these numbers, or all of them.
fn chosen_registers(session: &mut Session, numbers: &[String]) -> Result<Vec<(usize, String)>> {
    let names = named_registers(session)?.into_iter().map(|(name, _)| name);
    let all: Vec<(usize, String)> = names.enumerate().collect();
    let chosen = numbers.iter().map(|number| all.get(number.parse::<usize>().ok()?).cloned());
    match chosen.collect::<Option<Vec<_>>>() {
        _ if numbers.is_empty() => Ok(all),
        Some(chosen) => Ok(chosen),
        None => bail!("bad register number"),
    }
}

fn register_names(call: &mut Call) -> Result<Fields> {
    let registers = chosen_registers(call.session, &call.request.arguments()?.words)?;
    Ok(list(registers.iter().map(|(_, name)| quoted(name))).into_field("register-names"))
}

fn register_values(call: &mut Call) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let skips_unavailable = arguments.take_flag("--skip-unavailable");
    let Some((letter, numbers)) = arguments.words.split_first() else {
        return Err(arguments.usage(
            "-data-list-register-values [--skip-unavailable] <format> [<regnum1>...<regnumN>]",
        ));
    };
    let format = if letter == "r" { Some(Format::PaddedHex) } else { format_of(letter) };
    let mut listed = Vec::new();
    for (number, name) in chosen_registers(call.session, numbers)? {
        let value = call.session.engine.evaluate(&format!("${name}"))?;
        if !(skips_unavailable && value.is_partly_absent()) {
            let text = text(call.session, &value, |options| options.format = format)?;
            listed.push(field("number", number).text("value", text).tuple());
        }
    }
    Ok(list(listed).into_field("register-values"))
}

fn format_of(letter: &str) -> Option<Format> {
    letter.chars().next().and_then(Format::from_letter)
}

/// The registers' contents when `-data-list-changed-registers` last looked.
#[derive(Default)]
struct LastSeen(Vec<Option<Vec<u8>>>);

fn changed_registers(call: &mut Call) -> Result<Fields> {
    let focus = call.session.engine.focus()?;
    let registers = named_registers(call.session)?.into_iter();
    let now = registers.map(|(_, register)| call.session.engine.read_register(focus, register));
    let now = now.collect::<engine::Result<Vec<_>>>()?;
    let LastSeen(before) = call.session.shell.state().replace(LastSeen(now.clone()));
    let chosen = chosen_registers(call.session, &call.request.arguments()?.words)?;
    let changed = chosen.iter().map(|(number, _)| *number).filter(|&n| before.get(n) != now.get(n));
    Ok(list(changed.map(quoted)).into_field("changed-registers"))
}

fn write_registers(call: &mut Call) -> Result<Fields> {
    let arguments = call.request.arguments()?;
    let (pairs @ [_, ..], []) = arguments.words.get(1..).unwrap_or_default().as_chunks() else {
        return Err(arguments.usage("<format> <regnum1> <value1>..."));
    };
    for [number, value] in pairs {
        for (_, name) in chosen_registers(call.session, std::slice::from_ref(number))? {
            call.session.engine.evaluate(&format!("${name} = ({value})"))?;
        }
    }
    Ok(Fields::default())
}

/// Takes `-o OFFSET` and the address that it is added to.
fn take_address(session: &mut Session, arguments: &mut Arguments, usage: &str) -> Result<Address> {
    let offset: i64 =
        arguments.take_options(&["-o="])?.value("-o").map_or(Ok(0), |it| arguments.number(it))?;
    if arguments.words.is_empty() {
        return Err(arguments.usage(usage));
    }
    Ok(session.evaluate_address(&arguments.words.remove(0))?.wrapping_add(offset as u64))
}

fn checked_length(length: u64) -> Result<usize> {
    if length > MOST_BYTES {
        bail!("One command moves at most {MOST_BYTES} bytes.");
    }
    Ok(length as usize)
}

/// As many of the bytes as can be read from the start, which must be one at least.
fn read(session: &mut Session, address: Address, length: u64) -> Result<Vec<u8>> {
    match variables::readable_prefix(session.engine, address, checked_length(length)?) {
        bytes if bytes.is_empty() => bail!("Unable to read memory."),
        bytes => Ok(bytes),
    }
}

fn read_bytes(call: &mut Call) -> Result<Fields> {
    const USAGE: &str = "[ -o OFFSET ] ADDR LENGTH.";
    let mut arguments = call.request.arguments()?;
    let start = take_address(call.session, &mut arguments, USAGE)?;
    let [length] = arguments.exactly(USAGE)?;
    let bytes = read(call.session, start, arguments.number(&length)?)?;
    let block = field("begin", padded(start))
        .text("offset", padded(Address::global(0)))
        .text("end", padded(start.wrapping_add(bytes.len() as u64)))
        .text("contents", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
    Ok(list([block.tuple()]).into_field("memory"))
}

fn write_bytes(call: &mut Call) -> Result<Fields> {
    const USAGE: &str = "ADDR DATA [COUNT].";
    let mut arguments = call.request.arguments()?;
    let start = take_address(call.session, &mut arguments, USAGE)?;
    let (digits, count) = match &arguments.words[..] {
        [digits] => (digits, digits.len() as u64 / 2),
        [digits, count] => (digits, arguments.number(count)?),
        _ => return Err(arguments.usage(USAGE)),
    };
    if digits.len() % 2 != 0 {
        bail!(
            "Hex-encoded '{digits}' must represent an integral number of addressable memory units."
        );
    }
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    let Some(pattern) = (0..digits.len()).step_by(2).map(byte).collect::<Option<Vec<u8>>>() else {
        bail!("Invalid argument")
    };
    let bytes: Vec<u8> = pattern.into_iter().cycle().take(checked_length(count)?).collect();
    call.session.engine.write_memory(start, &bytes)?;
    Ok(Fields::default())
}

fn read_table(call: &mut Call) -> Result<Fields> {
    const USAGE: &str = "ADDR WORD-FORMAT WORD-SIZE NR-ROWS NR-COLS [ASCHAR].";
    let mut arguments = call.request.arguments()?;
    let start = take_address(call.session, &mut arguments, USAGE)?;
    let filler = if arguments.words.len() == 5 {
        arguments.words.pop().and_then(|it| it.chars().next())
    } else {
        None
    };
    let [letter, size, rows, columns] = arguments.exactly(USAGE)?;
    let (size, rows, columns): (u8, u32, u16) =
        (arguments.number(&size)?, arguments.number(&rows)?, arguments.number(&columns)?);
    let row_bytes = u64::from(size) * u64::from(columns);
    let total = row_bytes * u64::from(rows);
    if total == 0 || size > 16 {
        return Err(arguments.usage(USAGE));
    }
    let bytes = read(call.session, start, total)?;
    let word = Word::new(format_of(&letter), size);
    let mut memory = Vec::new();
    for offset in (0..total as usize).step_by(row_bytes as usize) {
        let row = offset..offset + row_bytes as usize;
        let words = row
            .clone()
            .step_by(size.into())
            .map(|at| word.text(call.session, bytes.get(at..at + usize::from(size))).map(quoted));
        let data = list(words.collect::<Result<Vec<_>>>()?);
        let ascii =
            filler.map(|filler| row.map(|at| character(bytes.get(at), filler)).collect::<String>());
        memory.push(
            field("addr", padded(start.wrapping_add(offset as u64)))
                .item("data", data)
                .optional("ascii", ascii)
                .tuple(),
        );
    }
    // Before the start of a space there is no address in that space.
    let before = |bytes| match start.offset.checked_sub(bytes) {
        Some(offset) => Address::new(start.space, offset),
        None => Address::global(start.offset.wrapping_sub(bytes)),
    };
    Ok(field("addr", padded(start))
        .text("nr-bytes", bytes.len())
        .text("total-bytes", total)
        .text("next-row", padded(start.wrapping_add(row_bytes)))
        .text("prev-row", padded(before(row_bytes)))
        .text("next-page", padded(start.wrapping_add(total)))
        .text("prev-page", padded(before(total)))
        .item("memory", list(memory)))
}

fn character(byte: Option<&u8>, filler: char) -> char {
    match byte {
        Some(&printable @ b' '..=b'~') => printable.into(),
        Some(_) => filler,
        None => 'X',
    }
}

/// How `-data-read-memory` shows a word.
struct Word {
    format: Option<Format>,
    ty: Type,
}

impl Word {
    fn new(format: Option<Format>, size: u8) -> Self {
        let ty = match (format, size) {
            (Some(Format::Float), 4) => Type::float("float", FloatFormat::Single),
            (Some(Format::Float), 8) => Type::float("double", FloatFormat::Double),
            _ => Type::int("word", size.into(), true),
        };
        Self { format, ty }
    }

    fn text(&self, session: &mut Session, bytes: Option<&[u8]>) -> Result<String> {
        let Some(bytes) = bytes else { return Ok("N/A".into()) };
        text(session, &Value::from_bytes(self.ty.clone(), bytes), |options| {
            (options.format, options.padded) = (self.format, true)
        })
    }
}
