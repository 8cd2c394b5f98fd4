//! C and C++ expressions, their values, and how values print.
//!
//! Text is parsed into an [`Expression`], which evaluates to a [`Value`], which [`format_value`]
//! turns back into text. All three see the program only through a [`Context`].
#![allow(dead_code, unused_imports)]

mod builtin;
pub mod classify;
mod context;
mod error;
mod expression;
mod float;
mod print;
mod state;
mod value;

pub use builtin::Builtin;
pub use classify::is_passed_by_reference;
pub use context::{Context, Hint, Printer, Shown};
pub use error::{Error, Result};
pub use expression::{Expression, Until, evaluate};
pub use print::{Format, PrintOptions, TypeOptions, format_bare, format_value, type_name};
pub use state::State;
pub use value::{Absence, Binary, Cast, Unary, Value};

mod registers {
    pub fn is_flags(_: &symbols::Type) -> bool {
        false
    }
}
mod convenience {
    pub fn declare(_: &mut crate::State) {}
    pub fn function(name: &str) -> crate::Value {
        crate::Value::text(name)
    }
}
mod call {
    use crate::{Context, Error, Result, Value};
    use symbols::{Method, Type};
    fn no<T>() -> Result<T> {
        Err(Error::new("Calls are not made yet."))
    }
    pub fn allocate(_: &mut dyn Context, _: u64) -> Result<machine::Address> {
        no()
    }
    pub fn sole<'a>(_: &[&'a Method], _: &str) -> Result<&'a Method> {
        no()
    }
    pub fn method_value(
        _: &mut dyn Context,
        _: Option<&Value>,
        _: &Type,
        _: &Method,
    ) -> Result<Value> {
        no()
    }
}
