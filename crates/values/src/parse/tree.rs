//! The tree of a parsed expression, with its names bound.

use std::rc::Rc;

use machine::Space;
use symbols::{ElfSymbol, Symbol, Type};

use crate::registers::RegisterView;
use crate::thread::{HipVariable, ThreadVariable};
use crate::{Binary, Cast, Unary, Value};

type Child = Box<Node>;

#[derive(Clone, Debug)]
pub enum Node {
    Constant(Value),
    Variable(Symbol),
    /// `function::local`, which may live in an outer frame.
    OuterVariable(Symbol),
    /// A C++ function, whose overloads a call chooses among. Without a symbol, only the namespaces
    /// of the arguments can supply it.
    Overloaded {
        name: String,
        symbol: Option<Symbol>,
    },
    /// A name with no debug information.
    Linked(ElfSymbol),
    /// `Class::name`.
    Scoped(Type, String),
    Type(Type),
    Register(RegisterView),
    /// As [`crate::State::history_value`] counts.
    History(i64),
    Convenience(Rc<str>),
    Thread(ThreadVariable),
    /// The whole of a built-in variable, or one of its three axes.
    Hip(HipVariable, Option<usize>),
    Unary(Unary, Child),
    Not(Child),
    Dereference(Child),
    AddressOf(Child),
    /// `++` and `--`.
    Step {
        op: Binary,
        is_postfix: bool,
        operand: Child,
    },
    Binary(Binary, Child, Child),
    And(Child, Child),
    Or(Child, Child),
    Conditional(Child, Child, Child),
    /// `=`, or with an operator, `+=` and its kin.
    Assign(Option<Binary>, Child, Child),
    Comma(Child, Child),
    /// `first@count`.
    Repeat(Child, Child),
    Index(Child, Child),
    Member(Member),
    /// `object.*pointer` and `object->*pointer`.
    ThroughMemberPointer(Child, Child),
    Call(Child, Vec<Node>),
    Cast(Cast, Type, Child),
    /// `{type} address`.
    At(Type, Child),
    /// `local#address`.
    InSpace(Space, Child),
    SizeOf(Child),
    Array(Vec<Node>),
}

#[derive(Clone, Debug)]
pub struct Member {
    pub object: Child,
    /// The `Base` of `object.Base::name`.
    pub class: Option<Type>,
    pub name: String,
    pub is_arrow: bool,
}

impl Node {
    pub fn member(object: Self, name: &str) -> Self {
        let object = Box::new(object);
        Self::Member(Member { object, class: None, name: name.into(), is_arrow: false })
    }
}
