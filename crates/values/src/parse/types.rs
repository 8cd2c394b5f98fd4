//! The names of types: specifiers, then an abstract declarator.

use machine::Space;
use symbols::{Kind, Qualifiers, RecordKind, Signature, Type};

use super::lexer::Token;
use super::literal::Number;
use super::{Node, Parser};
use crate::classify::{is_reference, is_void, referent};
use crate::error::{Result, fail};
use crate::evaluate::Evaluator;
use crate::{Builtin, Value};

/// One step by which a declarator makes a type from another.
enum Derivation {
    Pointer,
    Reference { is_rvalue: bool },
    MemberPointer(Type),
    Qualified(Qualifiers),
    Array(Option<u64>),
    Function { parameters: Vec<Type>, is_variadic: bool, is_prototyped: bool },
}

const ARITHMETIC_WORDS: [&str; 12] = [
    "void",
    "char",
    "short",
    "int",
    "long",
    "float",
    "double",
    "signed",
    "unsigned",
    "__int128",
    "_Complex",
    "__complex__",
];

/// The type that keywords such as `long unsigned int` spell.
fn arithmetic_type(words: &[&str]) -> Option<Builtin> {
    let has = |word| words.contains(&word);
    let is_sized = has("short") || has("long");
    let is_significant = |word: &&str| match *word {
        "signed" | "unsigned" | "_Complex" | "__complex__" => false,
        "int" => !is_sized,
        _ => true,
    };
    let mut rest: Vec<_> = words.iter().copied().filter(is_significant).collect();
    rest.sort_unstable();
    let by_sign = |signed, unsigned| if has("unsigned") { unsigned } else { signed };
    Some(match rest.as_slice() {
        _ if has("signed") && has("unsigned") => return None,
        [] | ["int"] => by_sign(Builtin::Int, Builtin::UnsignedInt),
        ["short"] => by_sign(Builtin::Short, Builtin::UnsignedShort),
        ["long"] => by_sign(Builtin::Long, Builtin::UnsignedLong),
        ["long", "long"] => by_sign(Builtin::LongLong, Builtin::UnsignedLongLong),
        ["__int128"] => by_sign(Builtin::Int128, Builtin::UnsignedInt128),
        ["char"] if has("signed") => Builtin::SignedChar,
        ["char"] => by_sign(Builtin::Char, Builtin::UnsignedChar),
        _ if has("signed") || has("unsigned") => return None,
        ["void"] => Builtin::Void,
        ["float"] => Builtin::Float,
        ["double"] => Builtin::Double,
        ["double", "long"] => Builtin::LongDouble,
        _ => return None,
    })
}

impl Derivation {
    fn apply(self, ty: Type) -> Result<Type> {
        Ok(match self {
            Self::Pointer => ty.pointer(),
            Self::Reference { is_rvalue } => referent(&ty).reference(Space::Global, is_rvalue),
            Self::MemberPointer(class) => ty.member_pointer(&class),
            Self::Qualified(qualifiers) => ty.qualified(qualifiers),
            Self::Array(_) if is_reference(&ty) => fail!("An array cannot hold references."),
            Self::Array(count) => ty.array(count),
            Self::Function { parameters, is_variadic, is_prototyped } => {
                let (returns, artificial) = (ty, 0);
                Type::function(Signature {
                    returns,
                    parameters,
                    artificial,
                    is_variadic,
                    is_prototyped,
                })
            }
        })
    }
}

impl Parser<'_> {
    /// The name of a type, if one comes next.
    pub(super) fn type_id(&mut self) -> Result<Option<Type>> {
        self.maybe(|parser| {
            let Some(base) = parser.specifiers()? else { return Ok(None) };
            let Some(steps) = parser.nested(Self::declarator)? else { return Ok(None) };
            steps.into_iter().try_fold(base, |ty, step| step.apply(ty)).map(Some)
        })
    }

    pub(super) fn enclosed_type(&mut self, open: &str, close: &str) -> Result<Option<Type>> {
        self.maybe(|parser| {
            let ty = if parser.eat(open) { parser.type_id()? } else { None };
            Ok(ty.filter(|_| parser.eat(close)))
        })
    }

    pub(super) fn qualifier(&mut self) -> Option<Qualifiers> {
        let mut qualifiers = Qualifiers::default();
        let flag = match self.peek().ok()? {
            Token::Name("const") => &mut qualifiers.is_const,
            Token::Name("volatile") => &mut qualifiers.is_volatile,
            Token::Name("__restrict" | "__restrict__") => &mut qualifiers.is_restrict,
            Token::Name("restrict") if !self.lexer.is_cpp => &mut qualifiers.is_restrict,
            Token::Name("_Atomic") => &mut qualifiers.is_atomic,
            _ => return None,
        };
        *flag = true;
        self.next().ok().map(|_| qualifiers)
    }

    /// A base type with its qualifiers, if one comes next.
    pub(super) fn specifiers(&mut self) -> Result<Option<Type>> {
        let (start, mut qualifiers) = (self.at, Qualifiers::default());
        let (mut words, mut named) = (Vec::new(), None);
        loop {
            if let Some(more) = self.qualifier() {
                qualifiers = qualifiers.union(more);
            } else if named.is_some() {
                break;
            } else if let Ok(Token::Name(word)) = self.peek()
                && ARITHMETIC_WORDS.contains(&word)
            {
                words.push(word);
                self.next()?;
            } else if words.is_empty()
                && let Some(ty) = self.named_type()?
            {
                named = Some(ty);
            } else {
                break;
            }
        }
        if words.is_empty() && named.is_none() {
            self.at = start;
            return Ok(None);
        }
        let ty = named.map_or_else(|| self.spelled_type(&words), Ok)?;
        Ok(Some(ty.qualified(qualifiers)))
    }

    fn spelled_type(&mut self, words: &[&str]) -> Result<Type> {
        let ty = arithmetic_type(words).ok_or_else(|| self.syntax_error())?.ty_on(self.is_gpu);
        if !words.iter().any(|word| word.contains("omplex")) {
            return Ok(ty);
        }
        let zero = Value::from_integer(ty, 0);
        Ok(Value::complex(self.cx, &zero, &zero)?.ty().clone())
    }

    fn named_type(&mut self) -> Result<Option<Type>> {
        let Ok(Token::Name(word)) = self.peek() else { return Ok(self.type_by_name()) };
        let is_decltype = word == "__decltype" || word == "decltype" && self.lexer.is_cpp;
        if is_decltype || matches!(word, "typeof" | "__typeof" | "__typeof__") {
            self.next()?;
            return self.type_or_type_of(is_decltype).map(Some);
        }
        if matches!(word, "struct" | "union" | "enum") || word == "class" && self.lexer.is_cpp {
            self.next()?;
            return self.tagged_type(word).map(Some);
        }
        Ok(self.type_by_name())
    }

    fn tagged_type(&mut self, keyword: &str) -> Result<Type> {
        let mut name = self.member_name()?;
        while self.eat("::") {
            name = format!("{name}::{}", self.member_name()?);
        }
        let wanted = if keyword == "class" { "struct" } else { keyword };
        let Some(ty) = self.cx.program().lookup_tag(&name, &self.scope) else {
            fail!("No {wanted} type named {name}.")
        };
        let found = match ty.strip().kind() {
            Kind::Record(record) if record.kind == RecordKind::Union => "union",
            Kind::Record(_) => "struct",
            _ => "enum",
        };
        match wanted {
            _ if found == wanted => Ok(ty),
            "struct" => fail!("This context has class, union or enum {name}, not a struct."),
            "union" => fail!("This context has class, struct or enum {name}, not a union."),
            _ => fail!("This context has class, struct or union {name}, not an enum."),
        }
    }

    /// `(TYPE)` or `(EXPRESSION)`. For `decltype`, an lvalue that is no mere name is a reference.
    pub(super) fn type_or_type_of(&mut self, is_decltype: bool) -> Result<Type> {
        // The operand may be read twice, so without the count each level would double the work.
        self.count_operator()?;
        if let Some(ty) = self.nested(|parser| parser.enclosed_type("(", ")"))? {
            return Ok(ty);
        }
        let node = self.nested(Self::parenthesized)?;
        let ty = Evaluator::new(self.cx, &self.scope, self.lexer.is_cpp).type_of(&node)?;
        let is_lvalue = matches!(node, Node::Dereference(_) | Node::Index(..));
        Ok(if is_decltype && is_lvalue {
            referent(&ty).reference(Space::Global, false)
        } else {
            ty
        })
    }

    /// The steps in the order in which they apply; `None` if this is an expression after all.
    fn declarator(&mut self) -> Result<Option<Vec<Derivation>>> {
        let mut steps = Vec::new();
        while let Some(step) = self.indirection()? {
            self.count_operator()?;
            steps.push(step);
        }
        let inner = self.maybe(|parser| {
            let inner = if parser.eat("(") { parser.nested(Self::declarator)? } else { None };
            Ok(inner.filter(|inner| !inner.is_empty() && parser.eat(")")))
        })?;
        let first_suffix = steps.len();
        while self.sees("[") || self.sees("(") {
            self.count_operator()?;
            let suffix = if self.eat("[") { self.bound()? } else { self.parameters()? };
            let Some(suffix) = suffix else { return Ok(None) };
            steps.insert(first_suffix, suffix);
        }
        steps.extend(inner.into_iter().flatten());
        Ok(Some(steps))
    }

    fn indirection(&mut self) -> Result<Option<Derivation>> {
        if let Some(qualifiers) = self.qualifier() {
            return Ok(Some(Derivation::Qualified(qualifiers)));
        }
        self.maybe(|parser| {
            Ok(match parser.type_by_name() {
                Some(class) => (parser.eat("::") && parser.eat("*"))
                    .then_some(Derivation::MemberPointer(class)),
                None if parser.eat("*") => Some(Derivation::Pointer),
                None if parser.eat("&") => Some(Derivation::Reference { is_rvalue: false }),
                None => parser.eat("&&").then_some(Derivation::Reference { is_rvalue: true }),
            })
        })
    }

    fn bound(&mut self) -> Result<Option<Derivation>> {
        Ok(match self.next()? {
            Token::Mark("]") => Some(Derivation::Array(None)),
            Token::Number(Number::Integer { value, .. }) if self.eat("]") => {
                Some(Derivation::Array(Some(value)))
            }
            _ => None,
        })
    }

    fn parameters(&mut self) -> Result<Option<Derivation>> {
        let Some((mut parameters, is_variadic)) = self.parameter_types()? else { return Ok(None) };
        let is_prototyped = !parameters.is_empty();
        match parameters.iter().position(is_void) {
            Some(0) if parameters.len() > 1 => fail!("parameter types following 'void'"),
            Some(0) => parameters.clear(),
            Some(_) => fail!("'void' invalid as parameter type"),
            None => {}
        }
        Ok(Some(Derivation::Function { parameters, is_variadic, is_prototyped }))
    }

    /// `(int, char *)`, and whether it ends with `...`.
    pub(super) fn parameter_types(&mut self) -> Result<Option<(Vec<Type>, bool)>> {
        let mut types = Vec::new();
        self.expect("(")?;
        while !self.eat(")") {
            if !types.is_empty() && !self.eat(",") {
                return Ok(None);
            } else if self.eat("...") {
                return Ok(self.eat(")").then_some((types, true)));
            }
            let Some(ty) = self.type_id()? else { return Ok(None) };
            types.push(ty);
        }
        Ok(Some((types, false)))
    }
}
