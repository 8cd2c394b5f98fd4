//! Disassembly.

use std::ops::Range;

use commands::code::{self, Disassembled, Order};
use commands::{Result, Session};

use super::{Call, Operation, operation};
use crate::record::{Fields, Item, code_address, field, list};
use crate::request::{Arguments, Options};

pub const OPERATIONS: &[Operation] = &[operation("data-disassemble", disassemble)];

const USAGE: &str = "( -f filename -l linenum [-n howmany] | -s startaddr -e endaddr | -a addr ) \
                     [ --opcodes mode ] [ --source ] [ [--] mode ].";

fn disassemble(call: &mut Call) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let options = arguments.take_options(&[
        "-s=",
        "-e=",
        "-a=",
        "-f=",
        "-l=",
        "-n=",
        "--opcodes=",
        "--source",
    ])?;
    let range = range(call.session, &arguments, &options)?;
    let (order, has_opcodes) = mode(&arguments, &options)?;
    let limit = options.value("-n").map_or(Ok(-1), |limit| arguments.number::<i64>(limit))?;
    let mut left = usize::try_from(limit).unwrap_or(usize::MAX);

    let Some(order) = order else {
        let instructions = code::instructions(call.session, range)?;
        return Ok(describe(instructions.iter().take(left), has_opcodes).into_field("asm_insns"));
    };
    let mut lines = Vec::new();
    for group in code::by_line(call.session, range, order)? {
        let instructions = group.instructions.iter().take(left);
        left -= instructions.len();
        let place = group.position.map(|it| {
            let full_name = commands::source::full_name(call.session, &it.file);
            field("line", it.line)
                .text("file", it.file.name())
                .text("fullname", full_name.display())
        });
        let line =
            place.unwrap_or_default().item("line_asm_insn", describe(instructions, has_opcodes));
        lines.push(line.tuple().named("src_and_asm_line"));
        if left == 0 {
            break;
        }
    }
    Ok(list(lines).into_field("asm_insns"))
}

fn range(session: &mut Session, arguments: &Arguments, options: &Options) -> Result<Range<u64>> {
    let mut address = |expression| session.evaluate_address(expression).map(|it| it.offset);
    let inside = match ["-s", "-e", "-a", "-f", "-l"].map(|option| options.value(option)) {
        [Some(start), Some(end), None, None, None] => return Ok(address(start)?..address(end)?),
        [None, None, Some(inside), None, None] => address(inside)?,
        [None, None, None, Some(file), Some(line)] => {
            let places =
                session.engine.resolve_location(&format!("\"{file}\":{line}")).unwrap_or_default();
            places.first().ok_or_else(|| arguments.error("Invalid filename."))?.address
        }
        _ => return Err(arguments.usage(USAGE)),
    };
    code::function_range(session, inside)
}

/// How to interleave the source, if at all, and whether to show the bytes.
fn mode(arguments: &Arguments, options: &Options) -> Result<(Option<Order>, bool)> {
    let mode = match &arguments.words[..] {
        [] => "0",
        [mode] => mode,
        _ => return Err(arguments.usage(USAGE)),
    };
    let has_opcodes = options.value("--opcodes").is_some_and(|style| style != "none");
    Ok(match mode {
        "0" => (options.has("--source").then_some(Order::Address), has_opcodes),
        "1" | "2" | "3" | "4" | "5" if options.has("--opcodes") || options.has("--source") => {
            return Err(arguments.error("--opcodes and --source can only be used with mode 0"));
        }
        "1" | "3" => (Some(Order::Source), mode == "3"),
        "2" => (None, true),
        "4" | "5" => (Some(Order::Address), mode == "5"),
        _ => return Err(arguments.error("Mode argument must be in the range 0-5.")),
    })
}

fn describe<'a>(instructions: impl Iterator<Item = &'a Disassembled>, has_opcodes: bool) -> Item {
    list(instructions.map(|it| {
        let symbol = it
            .symbol
            .as_ref()
            .map(|(name, offset)| field("func-name", name).text("offset", offset));
        field("address", code_address(it.address))
            .and(symbol.unwrap_or_default())
            .optional("opcodes", has_opcodes.then(|| it.spelt_bytes()))
            .text("inst", &it.text)
            .tuple()
    }))
}
