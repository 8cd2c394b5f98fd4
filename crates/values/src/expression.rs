//! A parsed expression, which can be evaluated any number of times.
#![allow(unused_variables)]

use symbols::{Block, Scope, Type};

use crate::error::{Result, fail};
use crate::{Context, Value};

/// Its names are bound when it is parsed, so it must be evaluated in a frame of its [block].
///
/// [block]: Self::block
#[derive(Clone, Debug)]
pub struct Expression {}

/// What may follow an expression that is only the start of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    End,
    /// A comma outside brackets.
    Comma,
    /// `if`, `thread N`, `task N` or `-force-condition`.
    Keyword,
}

impl Expression {
    /// In the context's own scope.
    pub fn parse(cx: &mut dyn Context, text: &str) -> Result<Self> {
        fail!("Expressions are not read yet.")
    }
    /// In another scope, such as a breakpoint's; the scope's module says host or GPU.
    pub fn parse_in(cx: &mut dyn Context, text: &str, scope: &Scope) -> Result<Self> {
        Self::parse(cx, text)
    }
    /// Also returns the text that is left.
    pub fn parse_until<'a>(
        cx: &mut dyn Context,
        text: &'a str,
        scope: &Scope,
        until: Until,
    ) -> Result<(Self, &'a str)> {
        Ok((Self::parse(cx, text)?, ""))
    }
    pub fn evaluate(&self, cx: &mut dyn Context) -> Result<Value> {
        Ok(Value::void())
    }
    pub fn is_true(&self, cx: &mut dyn Context) -> Result<bool> {
        self.evaluate(cx)?.is_true(cx)
    }
    /// Without calls or assignments.
    pub fn evaluate_type(&self, cx: &mut dyn Context) -> Result<Type> {
        Ok(Type::void())
    }
    /// The type, if the text was a type's name.
    pub fn as_type(&self) -> Option<&Type> {
        None
    }
    /// The innermost block whose frame it needs.
    pub fn block(&self) -> Option<&Block> {
        None
    }
    pub fn uses_registers(&self) -> bool {
        false
    }
}

/// Parses and evaluates.
pub fn evaluate(cx: &mut dyn Context, text: &str) -> Result<Value> {
    Expression::parse(cx, text)?.evaluate(cx)
}
