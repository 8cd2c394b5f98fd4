//! What Python can ask of the debugger. A request's name starts with the module that serves it.

mod breakpoints;
mod frames;
mod memory;
mod print_options;
mod shell;
mod symbols;
mod threads;
mod types;
mod values;

use std::fmt;
use std::rc::Rc;

use commands::{Error, Result, Session};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::bridge::Python;
use crate::handles::Held;
pub use breakpoints::describe as describe_breakpoint;
pub use values::Operand;

/// An error that Python raises as the built-in exception of this name.
#[derive(Debug)]
pub struct Raise(pub &'static str, pub String);

/// One request, and the means to turn its arguments and result to and from JSON.
pub struct Call<'a, 'b> {
    pub session: &'a mut Session<'b>,
    pub python: &'a Rc<Python>,
    arguments: Json,
    /// The lane that the values among the arguments belong to.
    lane: Option<engine::Focus>,
}

pub fn serve(
    session: &mut Session,
    python: &Rc<Python>,
    name: &str,
    arguments: Json,
) -> Result<Json> {
    let mut call = Call::new(session, python, arguments);
    let (module, name) = name.split_once('.').unwrap_or_default();
    let serve = match module {
        "breakpoint" => breakpoints::serve,
        "frame" => frames::serve,
        "memory" => memory::serve,
        "shell" => shell::serve,
        "symbol" => symbols::serve,
        "thread" => threads::serve,
        "type" => types::serve,
        "value" => values::serve,
        _ => return Err(unknown(module)),
    };
    serve(&mut call, name)
}

fn unknown(name: &str) -> Error {
    Error::new(format!("Python made an unknown request: {name}."))
}

fn raise(exception: &'static str, text: impl Into<String>) -> Error {
    Raise(exception, text.into()).into()
}

impl<'a, 'b> Call<'a, 'b> {
    pub fn new(session: &'a mut Session<'b>, python: &'a Rc<Python>, arguments: Json) -> Self {
        Self { session, python, arguments, lane: None }
    }

    fn get<T: DeserializeOwned>(&self, index: usize) -> Result<T> {
        T::deserialize(&self.arguments[index])
            .map_err(|error| raise("TypeError", error.to_string()))
    }

    fn text(&self, index: usize) -> Result<String> {
        self.get(index)
    }

    fn held(&self, index: usize) -> Result<Held> {
        self.held_by(self.get(index)?)
    }

    fn held_by(&self, handle: u32) -> Result<Held> {
        self.python.handles.borrow().get(handle).ok_or_else(stale)
    }

    fn hold(&self, held: Held) -> Json {
        self.python.handles.borrow_mut().add(held).into()
    }
}

fn stale() -> Error {
    raise("RuntimeError", "The object is no longer valid.")
}

fn to_hex(bytes: &[u8]) -> Json {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits
        .map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)]))
        .collect::<String>()
        .into()
}

fn from_hex(text: &str) -> Vec<u8> {
    let digit = |byte: u8| char::from(byte).to_digit(16).unwrap_or(0) as u8;
    text.as_bytes().as_chunks().0.iter().map(|&[high, low]| digit(high) << 4 | digit(low)).collect()
}

impl fmt::Display for Raise {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for Raise {}
