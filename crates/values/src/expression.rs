//! A parsed expression, which can be evaluated any number of times.

use symbols::{Block, Scope, Type};

use crate::evaluate::Evaluator;
use crate::parse::{Node, Parser, macros};
use crate::{Context, Result, Value};

/// Its names are bound when it is parsed, so it must be evaluated in a frame of its [block].
///
/// [block]: Self::block
#[derive(Clone, Debug)]
pub struct Expression {
    root: Node,
    scope: Scope,
    is_cpp: bool,
    block: Option<Block>,
    uses_registers: bool,
    has_effects: bool,
}

/// What may follow an expression that is only the start of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    End,
    /// A comma outside brackets.
    Comma,
    /// `if`, `thread N`, `lane N`, `task N` or `-force-condition`.
    Keyword,
}

impl Expression {
    /// In the context's own scope.
    pub fn parse(cx: &mut dyn Context, text: &str) -> Result<Self> {
        let scope = cx.scope();
        Self::parse_in(cx, text, &scope)
    }

    /// In another scope, such as a breakpoint's; the scope's module says host or GPU.
    pub fn parse_in(cx: &mut dyn Context, text: &str, scope: &Scope) -> Result<Self> {
        Ok(Self::parse_until(cx, text, scope, Until::End)?.0)
    }

    /// Also returns the text that is left.
    pub fn parse_until<'a>(
        cx: &mut dyn Context,
        text: &'a str,
        scope: &Scope,
        until: Until,
    ) -> Result<(Self, &'a str)> {
        if text.trim().is_empty() {
            return Err(crate::Error::new("Argument required (expression to compute)."));
        }
        let expansion = macros::expand(cx, text, scope)?;
        let expanded = expansion.as_ref().map_or(text, |it| &it.text);
        let mut parser = Parser::new(cx, expanded, scope.clone(), until);
        let (root, left) = parser.whole()?;
        let is_cpp = parser.language.is_cpp();
        let Parser { scope, block, uses_registers, has_effects, .. } = parser;
        let rest = match expansion {
            Some(expansion) => expansion.rest_of(text, left)?,
            None => &text[text.len() - left..],
        };
        Ok((Self { root, scope, is_cpp, block, uses_registers, has_effects }, rest))
    }

    fn evaluator<'a>(&'a self, cx: &'a mut dyn Context) -> Evaluator<'a> {
        Evaluator::new(cx, &self.scope, self.is_cpp)
    }

    pub fn evaluate(&self, cx: &mut dyn Context) -> Result<Value> {
        self.evaluator(cx).value(&self.root)
    }

    pub fn is_true(&self, cx: &mut dyn Context) -> Result<bool> {
        self.evaluator(cx).truth(&self.root)
    }

    /// Without calls or assignments.
    pub fn evaluate_type(&self, cx: &mut dyn Context) -> Result<Type> {
        self.evaluator(cx).type_of(&self.root)
    }

    /// As [`Self::evaluate_type`], but an object's most derived class where that can be told.
    pub fn evaluate_dynamic_type(&self, cx: &mut dyn Context) -> Result<Type> {
        Ok(self.evaluator(cx).dry_value(&self.root)?.dynamic_type(cx))
    }

    /// The type, if the text was a type's name.
    pub fn as_type(&self) -> Option<&Type> {
        match &self.root {
            Node::Type(ty) => Some(ty),
            _ => None,
        }
    }

    /// Whether its outermost operator is an assignment, an increment or a comma.
    pub fn is_assignment(&self) -> bool {
        matches!(self.root, Node::Assign(..) | Node::Step { .. } | Node::Comma(..))
    }

    /// Whether it assigns, increments or calls. An overloaded operator does not count.
    pub fn has_effects(&self) -> bool {
        self.has_effects
    }

    /// The innermost block whose frame it needs.
    pub fn block(&self) -> Option<&Block> {
        self.block.as_ref()
    }

    pub fn uses_registers(&self) -> bool {
        self.uses_registers
    }
}

/// Parses and evaluates.
pub fn evaluate(cx: &mut dyn Context, text: &str) -> Result<Value> {
    Expression::parse(cx, text)?.evaluate(cx)
}
