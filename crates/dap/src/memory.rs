//! Memory and machine code. A reference to either is an address, with its space's prefix.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use commands::{Result, bail, code};
use machine::{Address, Space};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::adapter::Call;
use crate::stack;

const MOST_BYTES: usize = 16 << 20;
const MOST_INSTRUCTIONS: usize = 100_000;

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Arguments {
    memory_reference: String,
    offset: i64,
    count: usize,
    data: String,
    instruction_offset: isize,
    instruction_count: usize,
}

pub fn address(reference: &str, offset: i64) -> Result<Address> {
    let (space, number) = reference.split_once('#').unwrap_or(("global", reference));
    let number = number
        .strip_prefix("0x")
        .map_or_else(|| number.parse(), |hex| u64::from_str_radix(hex, 16));
    let (Some(space), Ok(number)) = (Space::from_name(space), number) else {
        bail!("\"{reference}\" is no address.")
    };
    Ok(Address::new(space, number).wrapping_add(offset as u64))
}

pub fn read(call: &mut Call) -> Result<Value> {
    let arguments: Arguments = call.arguments()?;
    let start = address(&arguments.memory_reference, arguments.offset)?;
    let wanted = arguments.count.min(MOST_BYTES);
    let bytes = variables::readable_prefix(call.session.engine, start, wanted);
    Ok(
        json!({ "address": format!("{:#x}", start.offset), "unreadableBytes": wanted - bytes.len(), "data": BASE64.encode(bytes) }),
    )
}

pub fn write(call: &mut Call) -> Result<Value> {
    let arguments: Arguments = call.arguments()?;
    let bytes = BASE64.decode(&arguments.data)?;
    call.session
        .engine
        .write_memory(address(&arguments.memory_reference, arguments.offset)?, &bytes)?;
    Ok(json!({ "bytesWritten": bytes.len() }))
}

/// The answer must have exactly as many instructions as were asked for, so it is padded.
pub fn disassemble(call: &mut Call) -> Result<Value> {
    let arguments: Arguments = call.arguments()?;
    let anchor = address(&arguments.memory_reference, arguments.offset)?.offset;
    let (distance, count) =
        (arguments.instruction_offset.unsigned_abs(), arguments.instruction_count);
    if distance.max(count) > MOST_INSTRUCTIONS {
        bail!("One request disassembles at most {MOST_INSTRUCTIONS} instructions.");
    }
    let (back, skip) = if arguments.instruction_offset < 0 { (distance, 0) } else { (0, distance) };
    let mut next = code::instructions_before(call.session, anchor, back);
    let missing = back.saturating_sub(
        code::instructions(call.session, next..anchor).map_or(0, |known| known.len()),
    );
    let mut listed: Vec<Value> =
        (1..=missing as u64).rev().map(|n| invalid(next.wrapping_sub(n))).collect();
    while listed.len() < skip + count {
        let (instruction, size) = instruction(call, next).unwrap_or_else(|_| (invalid(next), 1));
        listed.push(instruction);
        next = next.wrapping_add(size);
    }
    Ok(json!({ "instructions": listed[skip..skip + count] }))
}

fn instruction(call: &mut Call, address: u64) -> Result<(Value, u64)> {
    let instruction = code::instruction_at(call.session, address)?;
    let place = call.session.engine.place(address);
    let described = json!({
        "address": format!("{address:#x}"),
        "instructionBytes": instruction.spelt_bytes(),
        "instruction": instruction.text,
        "symbol": place.symbol.filter(|(_, offset)| *offset == 0).map(|(name, _)| name),
        "location": place.source.as_ref().map(|it| stack::source(call.adapter, call.session, &it.file)),
        "line": place.source.map(|it| stack::line(call.adapter, it.line)),
    });
    Ok((described, instruction.bytes.len() as u64))
}

fn invalid(address: u64) -> Value {
    json!({ "address": format!("{address:#x}"), "instruction": "??", "presentationHint": "invalid" })
}
