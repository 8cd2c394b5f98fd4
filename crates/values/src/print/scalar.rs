//! Numbers, enumerations, flags and pointers, naturally and in every format.

use machine::{Address, Space};
use symbols::{Base, BaseOffset, Enum, Kind, Type};

use super::{Format, PrintOptions, Spelling, Writer, format_string_at};
use crate::classify::{MAX_NESTING, as_function, float_layout, is_signed, space_of, spelling};
use crate::float::Layout;
use crate::{Context, Result, Value, registers};

/// `<name+offset>`, if a symbol holds the address.
fn symbolic(cx: &dyn Context, address: Address, options: &PrintOptions) -> Option<String> {
    let Address { space: Space::Global, offset: address } = address.resolve_generic() else {
        return None;
    };
    let (mut name, offset) = cx.program().describe(address)?;
    if offset > options.max_symbolic_offset as u64 {
        return None;
    }
    if !options.demangle
        && let Some(symbol) = cx.program().elf_symbol_at(address)
    {
        name = symbol.linkage_name.into();
    }
    let offset = if offset == 0 { String::new() } else { format!("+{offset}") };
    let line = options.symbol_filename.then(|| cx.program().line_at(address)).flatten();
    let place = line.map(|line| format!(" at {}:{}", line.file.name(), line.line));
    Some(format!("<{name}{offset}{}>", place.unwrap_or_default()))
}

/// `0x401136 <main+4>`.
pub fn format_address(cx: &dyn Context, address: Address, options: &PrintOptions) -> String {
    match symbolic(cx, address, options) {
        Some(symbol) => format!("{address} {symbol}"),
        None => address.to_string(),
    }
}

fn decimal(number: i128, is_signed: bool) -> String {
    if is_signed { number.to_string() } else { (number as u128).to_string() }
}

fn enumeration_text(enumeration: &Enum, number: i128) -> String {
    let enumerators = &enumeration.enumerators;
    if let Some(exact) = enumerators.iter().find(|enumerator| enumerator.value == number) {
        return exact.name.clone();
    }
    let is_flags = enumerators.iter().all(|flag| flag.value >= 0 && flag.value.count_ones() <= 1);
    if !is_flags || number <= 0 {
        return number.to_string();
    }
    let (mut names, mut rest) = (Vec::new(), number);
    for flag in enumerators {
        if rest & flag.value != 0 {
            rest &= !flag.value;
            names.push(flag.name.clone());
        }
    }
    names.extend((rest != 0).then(|| format!("unknown: {rest:#x}")));
    format!("({})", names.join(" | "))
}

/// The name of the data member at `offset`, with its class.
fn member_at(class: &Type, offset: u64, depth: usize) -> Option<String> {
    let members = class.members().filter(|_| depth < MAX_NESTING)?;
    let own = members.fields.iter().find(|field| field.offset == offset && !field.is_artificial);
    let inherited = |base: &Base| match base.offset {
        BaseOffset::Fixed(start) => member_at(&base.ty, offset.checked_sub(start)?, depth + 1),
        BaseOffset::Virtual(_) => None,
    };
    own.map(|field| format!("&{}::{}", class.strip().name().unwrap_or_default(), field.name))
        .or_else(|| members.bases.iter().find_map(inherited))
}

impl Writer<'_> {
    pub(super) fn scalar(&mut self, value: &Value) -> Result<()> {
        if value.is_implicit_pointer() {
            self.put("<synthetic pointer>");
            return Ok(());
        } else if let Some(why) = value.data(self.cx)?.absence() {
            self.put(why.text());
            return Ok(());
        }
        let ty = value.ty().strip();
        let bits = value.bits(self.cx)?;
        let format = match ty.kind() {
            Kind::Int { .. } | Kind::Char { .. } | Kind::Bool => self.options.number_format(),
            _ => self.options.explicit_format(),
        };
        let text = match (format, ty.kind()) {
            (Some(_), Kind::Function(_)) => {
                let pointer = value.address_of(self.cx)?;
                return self.scalar(&pointer);
            }
            (Some(format), _) => self.formatted(value, bits, format)?,
            (_, Kind::Pointer { target, space }) => {
                return self.pointer(target, Address::new(*space, bits as u64));
            }
            (_, Kind::Function(_)) => {
                let (name, address) =
                    (self.type_name(value.ty()), value.address().unwrap_or_default());
                format!("{{{name}}} {}", format_address(self.cx, address, &self.options))
            }
            (_, Kind::MemberPointer { class, target }) => {
                self.member_pointer(value, class, target, bits)
            }
            (_, Kind::NullPointer) => format!("{bits:#x}"),
            (_, Kind::Enum(enumeration)) => enumeration_text(enumeration, bits),
            (_, Kind::Bool) if bits <= 1 => (bits == 1).to_string(),
            _ if registers::is_flags(ty) => return self.flags(value),
            _ => match (float_layout(ty), spelling(value.ty())) {
                (Some(layout), _) => layout.text(bits as u128),
                (_, Some(spelling)) => {
                    format!("{bits} {}", spelling.character(value.bytes(self.cx)?, &self.options))
                }
                _ => decimal(bits, is_signed(ty)),
            },
        };
        self.put(&text);
        Ok(())
    }

    fn formatted(&mut self, value: &Value, bits: i128, format: Format) -> Result<String> {
        let ty = value.ty();
        let layout = float_layout(ty);
        let size = if layout == Some(Layout::X87) { 10 } else { ty.size().clamp(1, 16) as usize };
        let spare = 128 - 8 * size;
        let unsigned = (bits as u128) << spare >> spare;
        let space = space_of(ty).unwrap_or_default();
        let digits = |per_byte| {
            if self.options.padded || format == Format::PaddedHex { size * per_byte } else { 0 }
        };
        let number = match format {
            Format::Hex | Format::PaddedHex => format!("0x{unsigned:00$x}", digits(2)),
            Format::Octal if unsigned == 0 => "0".into(),
            Format::Octal => format!("0{unsigned:o}"),
            Format::Binary => {
                let plain = format!("{unsigned:00$b}", digits(8));
                self.in_nibbles(plain)
            }
            Format::Signed => (bits << spare >> spare).to_string(),
            Format::Address => {
                return Ok(format_address(
                    self.cx,
                    Address::new(space, bits as u64),
                    &self.options,
                ));
            }
            Format::Character => {
                let byte = if layout.is_some() { value.to_integer(self.cx)? } else { bits } as u8;
                let is_negative = (is_signed(ty) || layout.is_some()) && byte >= 0x80;
                let number = i32::from(byte) - if is_negative { 256 } else { 0 };
                format!("{number} {}", Spelling::NARROW.character(&[byte], &self.options))
            }
            Format::Float => match (layout, size) {
                (Some(layout), _) => layout.text(unsigned),
                (_, 2) if self.options.padded => Layout::HALF.text(unsigned),
                (_, 4) => Layout::SINGLE.text(unsigned),
                (_, 8) => Layout::DOUBLE.text(unsigned),
                _ => decimal(bits, is_signed(ty)),
            },
            Format::Unsigned | Format::String | Format::Instruction => unsigned.to_string(),
        };
        Ok(Address::new(space, 0).prefix() + &number)
    }

    fn in_nibbles(&mut self, digits: String) -> String {
        if !self.options.nibbles || digits == "0" {
            return digits;
        }
        let padded = format!("{digits:0>0$}", digits.len().next_multiple_of(4));
        let nibbles: Vec<_> = (0..padded.len()).step_by(4).map(|at| &padded[at..at + 4]).collect();
        nibbles.join(if self.cx.language().is_cpp() { "'" } else { " " })
    }

    pub(super) fn pointer(&mut self, target: &Type, address: Address) -> Result<()> {
        let is_code = as_function(target).is_some();
        let mut parts = Vec::new();
        parts.extend(self.options.address.then(|| address.to_string()));
        if self.options.symbol || is_code {
            parts.extend(symbolic(self.cx, address, &self.options));
        }
        if self.spelling(target).is_some() && address.offset != address.space.null() {
            let address = Value::pointer(target, address).to_address(self.cx)?;
            parts.push(format_string_at(self.cx, target, address, None, &self.options).0);
        }
        self.put(&parts.join(" "));
        Ok(())
    }

    fn member_pointer(&mut self, value: &Value, class: &Type, target: &Type, bits: i128) -> String {
        let word = bits as u64;
        if as_function(target).is_none() {
            let name =
                if word == u64::MAX { Some("NULL".into()) } else { member_at(class, word, 0) };
            return name.unwrap_or_else(|| bits.to_string());
        }
        let mut adjustment = (bits >> 64) as i64;
        let is_there = |base: &&Base| base.offset == BaseOffset::Fixed(adjustment as u64);
        let base = class.members().and_then(|members| members.bases.iter().find(is_there));
        let base = base.filter(|_| word & 1 != 0 && adjustment != 0);
        if base.is_some() {
            adjustment = 0;
        }
        let methods = base
            .map_or(class, |base| &base.ty)
            .members()
            .into_iter()
            .flat_map(|members| &members.methods);
        let mut in_slot =
            methods.filter(|method| method.is_virtual && method.vtable_slot == Some(word / 8));
        let text = match word {
            0 => return "NULL".into(),
            _ if word & 1 == 0 => {
                let address = format_address(self.cx, Address::global(word), &self.options);
                format!("({}) {address}", self.type_name(value.ty().strip()))
            }
            _ => match in_slot
                .next()
                .and_then(|method| symbols::demangle(method.linkage_name.as_ref()?))
            {
                Some(name) => format!("&virtual {name}"),
                None => format!("&virtual table offset {}", word / 8),
            },
        };
        match adjustment {
            0 => text,
            adjustment => format!("{text}, this adjustment {adjustment}"),
        }
    }

    /// `[ PF IF ]`: a field of one bit only when it is set, a wider one always.
    fn flags(&mut self, value: &Value) -> Result<()> {
        self.put("[");
        for field in registers::flag_fields(value.ty()) {
            let part = value.field(field);
            if part.bit_size() != Some(1) {
                self.put(&format!(" {}=", field.name));
                self.scalar(&part)?;
            } else if part.is_true(self.cx)? {
                self.put(&format!(" {}", field.name));
            }
        }
        self.put(" ]");
        Ok(())
    }
}
