//! `x`: memory in any format.

use machine::{Address, Space};
use symbols::{Kind, Type};
use values::{Builtin, Context, Format, PrintOptions, Value};

use super::command;
use super::format::{LastFormat, Modifiers};
use crate::{Result, Session, Shell, Style, bail, code, out, outln};

/// What to show at an address.
#[derive(Clone, Copy)]
pub(super) struct Request {
    /// A negative count goes backwards.
    pub count: i32,
    pub format: Format,
    pub size: u64,
}

/// Where a bare `x` goes on, and how.
#[derive(Default)]
struct Position {
    next: Option<Address>,
    size: Option<u64>,
    count: Option<i32>,
}

pub(super) fn register(shell: &Shell) {
    shell.add(command(
        "x",
        x,
        "Show memory.\nUsage: x[/COUNT FORMAT SIZE] [ADDRESS]\n\
         FORMAT is one of print's letters, s for strings or i for instructions. SIZE is b, h, w\n\
         or g: 1, 2, 4 or 8 bytes. Both stay as last given.\n\
         A negative COUNT shows what lies before ADDRESS, and without ADDRESS it goes on.\n\
         $_ is then the last address shown, and $__ what it holds.",
    ));
}

/// Makes a bare `x` start at `address`, and `$_` hold it.
pub fn set_next_address(session: &mut Session, address: Address) {
    session.shell.state::<Position>().borrow_mut().next = Some(address);
    session.engine.values.set_variable("_", Value::pointer(&Type::void(), address));
}

impl Request {
    /// What the modifiers leave out comes from `format` and `size`, where those make sense.
    pub fn new(modifiers: Modifiers, format: Format, size: u64) -> Self {
        let format = match modifiers.format {
            None if format == Format::Instruction && modifiers.size.is_some() => Format::Hex,
            given => given.unwrap_or(format),
        };
        let size = modifiers.size.unwrap_or(match format {
            Format::Address => 8,
            Format::Float if size < 4 => 8,
            Format::Character | Format::String | Format::Instruction => 1,
            _ => size,
        });
        Self { count: modifiers.count.unwrap_or(1), format, size }
    }

    fn unit(self) -> Type {
        let builtin = match (self.format, self.size) {
            (Format::String, 2) => Builtin::Char16,
            (Format::String, 4) => Builtin::Char32,
            (Format::String, _) => Builtin::Char,

            (_, 1) => Builtin::Int8,
            (_, 2) => Builtin::Int16,
            (_, 4) => Builtin::Int32,
            _ => Builtin::Int64,
        };
        builtin.ty()
    }

    fn per_line(self) -> u32 {
        match (self.format, self.size) {
            (Format::String | Format::Instruction, _) => 1,
            (_, 8) => 2,
            (_, 4) => 4,
            _ => 8,
        }
    }
}

fn x(session: &mut Session, text: &str) -> Result {
    let (modifiers, text) = Modifiers::take(text)?;
    let (position, last_format) =
        (session.shell.state::<Position>(), session.shell.state::<LastFormat>());
    let format = last_format.borrow().0.unwrap_or(Format::Hex);
    let mut request =
        Request::new(modifiers.unwrap_or_default(), format, position.borrow().size.unwrap_or(4));
    if modifiers.is_none() && text.is_empty() {
        request.count = position.borrow().count.unwrap_or(1);
        request.size = position.borrow().size.unwrap_or(request.size);
    }
    let start = match (text, position.borrow().next) {
        ("", Some(next)) => Some(next),
        ("", None) => bail!("Argument required (starting display address)."),
        _ => None,
    };
    let start = start.map_or_else(
        || {
            session
                .engine
                .evaluate(text)
                .map_err(Into::into)
                .and_then(|value| address_in(session, &value))
        },
        Ok,
    )?;
    session.repeat_with("");
    position.borrow_mut().count = Some(request.count);
    let last = examine(session, start, request)?;
    last_format.borrow_mut().0 = Some(request.format);
    if request.format != Format::Instruction {
        position.borrow_mut().size = Some(request.size);
    }
    if let Some(last) = last {
        let pointer = last.address_of(&mut session.engine.context())?;
        session.engine.values.set_variable("_", pointer);
        session.engine.values.set_variable("__", if last.is_lazy() { Value::void() } else { last });
    }
    Ok(())
}

/// Where `x` starts for a value: where it points, or for a record, where it is.
pub(super) fn address_in(session: &mut Session, value: &Value) -> Result<Address> {
    let cx = &mut session.engine.context();
    let value = value.follow_reference(cx)?;
    match (value.ty().strip().kind(), value.address()) {
        (Kind::Record(_) | Kind::Array(_), Some(address)) => Ok(address),
        _ => Ok(value.to_address(cx)?),
    }
}

/// Prints the lines, and returns the last item.
pub(super) fn examine(
    session: &mut Session,
    start: Address,
    request: Request,
) -> Result<Option<Value>> {
    let (unit, mut count) = (request.unit(), request.count.unsigned_abs());
    let mut address = if request.count < 0 { go_back(session, start, request)? } else { start };
    let first = address;
    let position = session.shell.state::<Position>();
    let mut last = None;
    while count > 0 {
        session.check_interrupt()?;
        let items = count.min(request.per_line());
        if request.format == Format::Instruction {
            let (line, next) = code::examine_line(session, code_address(address)?)?;
            outln!(session, "{line}");
            last = Some(Value::at(unit.clone(), address));
            address = Address::global(next);
        } else {
            out!(session, "{}:", label(session, address));
            for _ in 0..items {
                out!(session, "\t");
                let item = Value::at(unit.clone(), address);
                address = show_item(session, &item, address, request)?;
                last = Some(item);
            }
            outln!(session, "");
        }
        position.borrow_mut().next = Some(if request.count < 0 { first } else { address });
        count -= items;
    }
    Ok(last)
}

fn code_address(address: Address) -> Result<u64> {
    match address.resolve_generic() {
        Address { space: Space::Global, offset } => Ok(offset),
        _ => bail!("There is no code at {address}."),
    }
}

fn label(session: &Session, address: Address) -> String {
    let symbol = code_address(address).ok().and_then(|offset| code::symbol_at(session, offset));
    let symbol = symbol.map(|(name, offset)| match offset {
        0 => format!(" <{}>", session.styled(Style::Variable, name)),
        _ => format!(" <{}+{offset}>", session.styled(Style::Variable, name)),
    });
    session.styled(Style::Address, address) + &symbol.unwrap_or_default()
}

/// Returns the address after the item.
fn show_item(
    session: &mut Session,
    item: &Value,
    address: Address,
    request: Request,
) -> Result<Address> {
    let demangle = session.shell.boolean("print asm-demangle");
    let cx = &mut session.engine.context();
    let options = PrintOptions {
        demangle,
        format: Some(request.format),
        padded: true,
        raw: true,
        ..cx.state().print
    };
    let (text, next) = match request.format {
        Format::String => values::format_string_at(cx, item.ty(), address, None, &options),
        _ => (values::format_bare(cx, item, &options)?, address.wrapping_add(request.size)),
    };
    out!(session, "{text}");
    Ok(next)
}

/// Where the items that end at `end` start.
fn go_back(session: &mut Session, end: Address, request: Request) -> Result<Address> {
    let count = request.count.unsigned_abs();
    Ok(match request.format {
        Format::Instruction => {
            Address::global(code::instructions_before(session, code_address(end)?, count as usize))
        }
        Format::String => {
            (0..count).try_fold(end, |end, _| string_before(session, end, &request.unit()))?
        }
        _ => end.wrapping_add((u64::from(count) * request.size).wrapping_neg()),
    })
}

/// The start of the string whose last unit, zero or not, is just before `end`.
fn string_before(session: &mut Session, end: Address, unit: &Type) -> Result<Address> {
    let back = |address: Address| address.wrapping_add(unit.size().wrapping_neg());
    let is_character = |address, session: &mut Session| {
        Value::at(unit.clone(), address).is_true(&mut session.engine.context())
    };
    let mut start = back(end);
    is_character(start, session)?;
    for _ in 0..session.engine.values.print.elements {
        session.check_interrupt()?;
        if is_character(back(start), session) != Ok(true) {
            break;
        }
        start = back(start);
    }
    Ok(start)
}
