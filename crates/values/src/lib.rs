//! C and C++ expressions, their values, and how values print.
//!
//! Text is parsed into an [`Expression`], which evaluates to a [`Value`], which [`format_value`]
//! turns back into text. All three see the program only through a [`Context`].
//!
//! `parse` makes the tree that `evaluate` walks, with the operators of `value` and with `call` for the
//! program's functions; `print` writes values and types. `classify` and `hierarchy` answer questions
//! about types, and `float` computes in every width. `registers`, `thread` and `convenience` are the
//! names that the program does not define, and `state` is what outlives an expression.

mod builtin;
mod call;
pub mod classify;
mod complete;
mod context;
mod convenience;
mod error;
mod evaluate;
mod expression;
mod float;
mod hierarchy;
mod parse;
mod print;
mod registers;
mod state;
mod thread;
mod value;

pub use builtin::Builtin;
pub use classify::is_passed_by_reference;
pub use complete::complete;
pub use context::{Context, Hint, Printer, Shown};
pub use convenience::convenience_variables;
pub use error::{Error, Result};
pub use expression::{Expression, Until, evaluate};
pub use parse::macros;
pub use print::{
    Format, PrintOptions, TypeOptions, declare, describe_type, format_address, format_bare,
    format_string_at, format_value, printf, short_type_name, type_name,
};
pub use registers::{RegisterView, is_flags};
pub use state::State;
pub use value::{Absence, Binary, Cast, Unary, Value};
