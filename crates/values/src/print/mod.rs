//! Values and types as text.

mod aggregate;
mod class_body;
mod options;
mod pretty;
mod printf;
mod scalar;
mod strings;
mod text;
mod types;

use machine::Address;
use symbols::{Kind, Type};

pub use options::{Format, PrintOptions};
pub use printf::printf;
pub use scalar::format_address;
pub use strings::format_string_at;
pub(crate) use text::Spelling;
pub use types::{TypeOptions, declare, describe_type, short_type_name, type_name};

use crate::classify::{as_array, float_layout, hip_vector_fields, is_scalar, spelling};
use crate::error::{Error, Result, fail};
use crate::{Context, Value, convenience, registers};

/// However `max-depth` is set, since references and printers can lead in circles.
const MAX_DEPTH: usize = 100;
/// Unions and printers can branch at each level, so the depth is no bound on memory.
const LONGEST_TEXT: usize = 256 << 20;

struct Writer<'a> {
    cx: &'a mut dyn Context,
    options: PrintOptions,
    out: String,
    /// The static members that have been shown, since they may hold themselves.
    statics: Vec<Address>,
    /// How many pretty-printers are at work, one inside another.
    printers: usize,
}

/// As `print` shows it: a pointer or reference has its type in front.
pub fn format_value(cx: &mut dyn Context, value: &Value, options: &PrintOptions) -> Result<String> {
    value.fetch(cx)?;
    let mut writer = Writer::new(cx, options);
    writer.outermost(value)?;
    Ok(writer.out)
}

/// As `info locals`, frame lines and MI show it: without that type.
pub fn format_bare(cx: &mut dyn Context, value: &Value, options: &PrintOptions) -> Result<String> {
    let mut writer = Writer::new(cx, options);
    writer.value(value, 0)?;
    Ok(writer.out)
}

/// Whether a pointer's text says enough about its type.
fn is_plain_string(pointer: &Type) -> bool {
    let Kind::Pointer { target, .. } = pointer.unqualified().kind() else { return false };
    matches!(target.unqualified().name(), Some("char" | "wchar_t" | "char16_t" | "char32_t"))
}

impl<'a> Writer<'a> {
    fn new(cx: &'a mut dyn Context, options: &PrintOptions) -> Self {
        Self { cx, options: *options, out: String::new(), statics: Vec::new(), printers: 0 }
    }

    fn put(&mut self, text: &str) {
        self.out += text;
    }

    fn new_line(&mut self, depth: usize) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n("  ", depth));
    }

    fn type_name(&mut self, ty: &Type) -> String {
        type_name(ty, self.cx.language())
    }

    fn outermost(&mut self, value: &Value) -> Result<()> {
        if value.absence().is_some() && !value.is_implicit_pointer() {
            return self.value(value, 0);
        } else if self.with_printer(value, 0)? {
            return Ok(());
        }
        let shown =
            if self.options.object { value.with_dynamic_type(self.cx) } else { value.clone() };
        let has_type = match value.ty().strip().kind() {
            Kind::Pointer { .. } => {
                self.options.explicit_format().is_none() && !is_plain_string(value.ty())
            }
            Kind::Reference { .. } => true,
            Kind::Record(_) => self.options.object && value.whole_object(self.cx).is_some(),
            _ => false,
        };
        if has_type {
            let name = self.type_name(shown.ty());
            self.put(&format!("({name}) "));
        }
        if shown.ty().identity() == value.ty().identity() {
            self.natural(&shown, 0)
        } else {
            self.value(&shown, 0)
        }
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        let is_elided = self.options.summary && !is_scalar(value.ty());
        if !is_elided {
            value.fetch(self.cx)?;
        }
        match value.absence() {
            Some(why) if !value.is_implicit_pointer() => self.put(why.text()),
            _ if self.with_printer(value, depth)? => {}
            _ => self.natural(value, depth)?,
        }
        Ok(())
    }

    /// A part of something larger, whose failure does not spoil the rest.
    fn inner(&mut self, value: Result<Value>, depth: usize) -> Result<()> {
        match value.and_then(|value| self.value(&value, depth)) {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => self.put(&format!("<error reading variable: {error}>")),
            Ok(()) => {}
        }
        self.may_go_on()
    }

    fn may_go_on(&mut self) -> Result<()> {
        if self.out.len() > LONGEST_TEXT {
            fail!("The value takes more than {} MiB to print.", LONGEST_TEXT >> 20);
        }
        if self.cx.is_interrupted() { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn is_too_deep(&self, depth: usize) -> bool {
        depth >= self.options.max_depth.min(MAX_DEPTH)
    }

    /// Without a pretty-printer.
    fn natural(&mut self, value: &Value, depth: usize) -> Result<()> {
        let ty = value.ty().strip();
        let is_wrapped_float = !self.options.raw && float_layout(ty).is_some();
        let is_text = as_array(ty).is_some_and(|array| spelling(&array.element).is_some());
        match ty.kind() {
            Kind::Void => self.put("void"),
            Kind::Reference { .. } if self.options.summary && !is_scalar(ty) => self.put("..."),
            Kind::Reference { .. } => self.reference(value, depth)?,
            Kind::Record(_) if is_wrapped_float || registers::is_flags(ty) => self.scalar(value)?,
            Kind::Record(record) if record.is_incomplete() => self.put("<incomplete type>"),
            Kind::Array(_) | Kind::Record(_) if self.options.summary => self.put("..."),
            Kind::Array(_) | Kind::Record(_) if self.is_too_deep(depth) && !is_text => {
                self.put("{...}")
            }
            Kind::Array(array) => self.array(value, array, depth)?,
            Kind::Record(_) => match hip_vector_fields(ty).filter(|_| !self.options.raw) {
                Some(axes) => self.hip_vector(value, &axes, depth)?,
                None => self.record(value, depth, &mut Vec::new())?,
            },
            Kind::Complex(_) => {
                let [real, imaginary] = value.complex_parts().expect("a complex number");
                self.scalar(&real)?;
                self.put(" + ");
                self.scalar(&imaginary)?;
                self.put("i");
            }
            Kind::Unknown | Kind::Namespace => match convenience::function_name(value) {
                Some(name) => self.put(&format!("<internal function {name}>")),
                None => self.put(ty.name().unwrap_or("<unknown type>")),
            },
            _ => self.scalar(value)?,
        }
        Ok(())
    }

    fn reference(&mut self, value: &Value, depth: usize) -> Result<()> {
        let target = value.follow_reference(self.cx);
        if self.options.address {
            let address = target.as_ref().ok().and_then(Value::address);
            let at = address.map_or_else(|| "<synthetic pointer>".into(), |at| at.to_string());
            self.put(&format!("@{at}{}", if self.options.follow_references { ": " } else { "" }));
        }
        match target {
            _ if !self.options.follow_references => Ok(()),
            target if depth == 0 && !self.options.summary => self.value(&target?, depth),
            target => self.inner(target, depth),
        }
    }
}
