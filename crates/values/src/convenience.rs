//! Convenience variables, and the convenience functions that need nothing but values.

use std::rc::Rc;

use symbols::{Kind, Type};

use crate::error::{Error, Result, fail};
use crate::thread::ThreadVariable;
use crate::{Context, State, Value, classify, format_bare};

const FUNCTION_TYPE: &str = "<internal function>";

type Body = fn(&mut dyn Context, &[Value]) -> Result<Value>;

/// Each with its number of arguments.
const FUNCTIONS: [(&str, usize, Body); 8] = [
    ("_isvoid", 1, |_, arguments| Ok(truth(classify::is_void(arguments[0].ty())))),
    ("_creal", 1, |_, arguments| complex_part(&arguments[0], 0)),
    ("_cimag", 1, |_, arguments| complex_part(&arguments[0], 1)),
    ("_memeq", 3, memory_equals),
    ("_strlen", 1, |cx, arguments| {
        Ok(Value::int(arguments[0].to_text(cx)?.chars().count() as i32))
    }),
    ("_streq", 2, |cx, arguments| {
        Ok(truth(arguments[0].to_text(cx)? == arguments[1].to_text(cx)?))
    }),
    ("_regex", 2, matches_pattern),
    ("_as_string", 1, |cx, arguments| {
        let options = cx.state().print;
        Ok(Value::text(&format_bare(cx, &arguments[0], &options)?))
    }),
];

fn truth(truth: bool) -> Value {
    Value::int(truth.into())
}

fn complex_part(value: &Value, index: usize) -> Result<Value> {
    match (value.ty().strip().kind(), value.complex_parts()) {
        (Kind::Complex(_), Some(parts)) => Ok(parts[index].clone()),
        _ => fail!("expected a complex number"),
    }
}

fn memory_equals(cx: &mut dyn Context, arguments: &[Value]) -> Result<Value> {
    let Ok(length) = u64::try_from(arguments[2].to_integer(cx)?) else {
        fail!("length must be non-negative")
    };
    let ty = crate::Builtin::UnsignedChar.ty().array(Some(length));
    let left = Value::at(ty.clone(), arguments[0].to_address(cx)?);
    let right = Value::at(ty, arguments[1].to_address(cx)?);
    Ok(truth(left.bytes(cx)? == right.bytes(cx)?))
}

fn matches_pattern(cx: &mut dyn Context, arguments: &[Value]) -> Result<Value> {
    let pattern = regex::Regex::new(&format!("^(?:{})", arguments[1].to_text(cx)?));
    let pattern = pattern.map_err(|error| Error::new(error.to_string()))?;
    Ok(truth(pattern.is_match(&arguments[0].to_text(cx)?)))
}

pub fn declare(state: &mut State) {
    for (name, ..) in FUNCTIONS {
        state.declare_function(name);
    }
    // Scripts ask for these to learn which commands they can use.
    state.set_variable("_gdb_major", Value::int(16));
    state.set_variable("_gdb_minor", Value::int(3));
}

/// A value that stands for a function and holds its name.
pub fn function(name: &str) -> Value {
    Value::from_bytes(
        Type::new(Some(FUNCTION_TYPE), name.len() as u64, Kind::Unknown),
        name.as_bytes(),
    )
}

pub fn function_name(value: &Value) -> Option<&str> {
    let bytes = value.known_bytes().filter(|_| value.ty().name() == Some(FUNCTION_TYPE))?;
    str::from_utf8(bytes).ok()
}

pub fn call(cx: &mut dyn Context, name: &str, arguments: &[Value]) -> Result<Value> {
    match FUNCTIONS.iter().find(|function| function.0 == name) {
        Some(&(_, count, body)) if count == arguments.len() => body(cx, arguments),
        Some((_, 1, _)) => fail!("You must provide one argument for ${name}."),
        Some((_, count, _)) => fail!("You must provide {count} arguments for ${name}."),
        None => cx.call_convenience(name, arguments),
    }
}

/// One that was never set is `void`.
pub fn variable(cx: &dyn Context, name: &Rc<str>) -> Value {
    cx.state().variable(name).cloned().unwrap_or_else(Value::void).in_variable(name.clone())
}

/// Every convenience variable and function, computed ones included, the newest first.
pub fn convenience_variables(cx: &mut dyn Context) -> Vec<(String, Value)> {
    let stored = cx.state().variable_names().into_iter();
    let mut all: Vec<_> = stored.map(|name| (name.to_string(), variable(cx, &name))).collect();
    all.extend(ThreadVariable::NAMES.map(|(name, variable)| (name.into(), variable.value(cx))));
    all
}
