//! `find`: searches memory for a sequence of values.

use machine::Address;
use symbols::Type;
use values::{Context, Expression, Until, Value};

use super::command;
use super::format::size_of_letter;
use crate::{Error, Result, Session, Shell, bail, outln, words};

/// How much is read at a time.
const CHUNK: u64 = 16_000;

struct Search {
    start: Address,
    length: u64,
    pattern: Vec<u8>,
    most: usize,
}

pub(super) fn register(shell: &Shell) {
    shell.add(command(
        "find",
        find,
        "Search memory for a sequence of values.\n\
         Usage: find [/SIZE] [/MOST] START, END | +LENGTH, VALUE [, VALUE]...\n\
         Each value has its type's size, or SIZE: b, h, w or g. A string includes its zero.\n\
         $numfound is then the number of matches, and $_ the address of the last.",
    ));
}

/// The value before the next comma, which is taken too.
fn take_value(cx: &mut dyn Context, text: &mut &str) -> Result<Value> {
    let scope = cx.scope();
    let (expression, rest) = Expression::parse_until(cx, text, &scope, Until::Comma)?;
    *text = rest.strip_prefix(',').unwrap_or(rest).trim_start();
    Ok(expression.evaluate(cx)?)
}

fn parse(cx: &mut dyn Context, mut text: &str) -> Result<Search> {
    let (mut size, mut most) = (None, usize::MAX);
    while let Some(flags) = text.strip_prefix('/') {
        let (flags, rest) = words::split_first(flags);
        let digits: String = flags.chars().filter(char::is_ascii_digit).collect();
        most = digits.parse().unwrap_or(most);
        for letter in flags.chars().filter(|c| !c.is_ascii_digit() && *c != '/') {
            size = Some(
                size_of_letter(letter).ok_or_else(|| Error::new("Invalid size granularity."))?,
            );
        }
        text = rest;
    }
    if text.is_empty() {
        bail!("Missing search parameters.");
    }
    let start = take_value(cx, &mut text)?.to_address(cx)?;
    let length = if text.starts_with('+') {
        take_value(cx, &mut text)?.to_integer(cx)?
    } else {
        match i128::from(take_value(cx, &mut text)?.to_address(cx)?.offset)
            - i128::from(start.offset)
        {
            ..0 => bail!("Invalid search space, end precedes start."),
            distance => distance + 1,
        }
    };
    let Ok(length) = u64::try_from(length) else { bail!("Invalid length.") };
    if start.offset.checked_add(length.saturating_sub(1)).is_none() {
        bail!("Overflow in search space computation.");
    }
    let mut pattern = Vec::new();
    while !text.is_empty() {
        let value = take_value(cx, &mut text)?;
        match size {
            Some(size) => pattern.extend(&value.to_integer(cx)?.to_le_bytes()[..size as usize]),
            None => pattern.extend(value.bytes(cx)?),
        }
    }
    if pattern.is_empty() {
        bail!("Missing search pattern.");
    } else if length != 0 && length < pattern.len() as u64 {
        bail!("Search space too small to contain pattern.");
    }
    Ok(Search { start, length, pattern, most })
}

/// Prints each match, and returns their addresses.
fn search(
    session: &mut Session,
    Search { start, length, pattern, most }: Search,
) -> Result<Vec<Address>> {
    let mut found = Vec::new();
    for offset in (0..length).step_by(CHUNK as usize) {
        session.check_interrupt()?;
        let at = start.wrapping_add(offset);
        let mut bytes = vec![0; (length - offset).min(CHUNK + pattern.len() as u64 - 1) as usize];
        if session.engine.read_memory(at, &mut bytes).is_err() {
            let count = bytes.len();
            session.warn(format_args!(
                "Unable to access {count} bytes of target memory at {at}, halting search."
            ));
            break;
        }
        let matches =
            bytes.windows(pattern.len()).zip(0..).filter(|(window, _)| *window == pattern);
        for (_, distance) in matches.take(most - found.len()) {
            let (address, options) = (at.wrapping_add(distance), session.engine.values.print);
            let text = values::format_address(&session.engine.context(), address, &options);
            outln!(session, "{text}");
            found.push(address);
        }
        if found.len() == most {
            break;
        }
    }
    Ok(found)
}

fn find(session: &mut Session, text: &str) -> Result {
    let request = parse(&mut session.engine.context(), text)?;
    if request.length == 0 {
        outln!(session, "Empty search range.");
        return Ok(());
    }
    let found = search(session, request)?;
    session.set_variable("numfound", Some(found.len() as i32));
    if let Some(&last) = found.last() {
        session.engine.values.set_variable("_", Value::pointer(&Type::void(), last));
    }
    match found.len() {
        0 => outln!(session, "Pattern not found."),
        1 => outln!(session, "1 pattern found."),
        count => outln!(session, "{count} patterns found."),
    }
    Ok(())
}
