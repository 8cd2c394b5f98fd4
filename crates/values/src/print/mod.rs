//! Values and types as text.
#![allow(unused_variables)]

mod options;
mod text;

use symbols::{Language, Type};

pub use options::{Format, PrintOptions};
pub(crate) use text::Spelling;

use crate::{Context, Result, Value};

#[derive(Clone, Copy, Debug, Default)]
pub struct TypeOptions {}

/// As `print` shows it: a pointer or reference has its type in front.
pub fn format_value(cx: &mut dyn Context, value: &Value, options: &PrintOptions) -> Result<String> {
    Ok(String::new())
}

/// As `info locals`, frame lines and MI show it: without that type.
pub fn format_bare(cx: &mut dyn Context, value: &Value, options: &PrintOptions) -> Result<String> {
    Ok(String::new())
}

/// As `whatis` shows the type of a value.
pub fn type_name(ty: &Type, language: Language) -> String {
    ty.declaration("")
}
