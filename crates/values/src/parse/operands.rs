//! Operands: literals, `$` names, and prefix and postfix operators.

use machine::Space;
use symbols::Type;

use super::lexer::Token;
use super::literal::{Encoding, Number};
use super::{COMMA, Member, Node, Parser};
use crate::error::{Result, fail};
use crate::float::Layout;
use crate::registers::RegisterView;
use crate::thread::ThreadVariable;
use crate::{Binary, Builtin, Cast, Unary, Value};

fn step(mark: &str, is_postfix: bool, operand: Box<Node>) -> Node {
    let op = if mark == "++" { Binary::Add } else { Binary::Subtract };
    Node::Step { op, is_postfix, operand }
}

impl Parser<'_> {
    pub(super) fn unary(&mut self) -> Result<Node> {
        self.nested(|parser| match parser.prefixed()? {
            Some(node) => Ok(node),
            None => parser.primary().and_then(|operand| parser.postfixed(operand)),
        })
    }

    fn operand(&mut self) -> Result<Box<Node>> {
        self.count_operator()?;
        self.unary().map(Box::new)
    }

    /// An operand that starts with a prefix operator or a cast.
    fn prefixed(&mut self) -> Result<Option<Node>> {
        if let Some(ty) = self.enclosed_type("(", ")")? {
            return Ok(Some(Node::Cast(Cast::Plain, ty, self.operand()?)));
        }
        if let Some(ty) = self.enclosed_type("{", "}")? {
            return Ok(Some(Node::At(ty, self.operand()?)));
        }
        self.maybe(|parser| {
            Ok(Some(match parser.next()? {
                Token::Mark("-") => Node::Unary(Unary::Negate, parser.operand()?),
                Token::Mark("+") => Node::Unary(Unary::Plus, parser.operand()?),
                Token::Mark("~") => Node::Unary(Unary::Complement, parser.operand()?),
                Token::Mark("!") => Node::Not(parser.operand()?),
                Token::Mark("*") => Node::Dereference(parser.operand()?),
                Token::Mark("&") => Node::AddressOf(parser.operand()?),
                Token::Mark(mark @ ("++" | "--")) => {
                    parser.has_effects = true;
                    step(mark, false, parser.operand()?)
                }
                Token::Name("sizeof") => Node::SizeOf(match parser.enclosed_type("(", ")")? {
                    Some(ty) => Box::new(Node::Type(ty)),
                    None => parser.operand()?,
                }),
                Token::Name(name) if parser.eat("#") => {
                    Node::InSpace(parser.space(name)?, parser.operand()?)
                }
                _ => return Ok(None),
            }))
        })
    }

    fn space(&self, name: &str) -> Result<Space> {
        match Space::from_name(name) {
            Some(space) if self.is_gpu || space == Space::Global => Ok(space),
            Some(_) => fail!("Address space `{name}' exists only when a GPU wave is selected."),
            None => fail!("There is no address space named `{name}'."),
        }
    }

    fn postfixed(&mut self, mut node: Node) -> Result<Node> {
        while let Ok(Token::Mark(mark @ ("[" | "(" | "." | "->" | ".*" | "->*" | "++" | "--"))) =
            self.peek()
        {
            self.next()?;
            self.count_operator()?;
            self.has_effects |= matches!(mark, "(" | "++" | "--");
            let object = Box::new(node);
            node = match mark {
                "[" => {
                    let index = self.expression(COMMA)?;
                    self.expect("]")?;
                    Node::Index(object, Box::new(index))
                }
                "(" => Node::Call(object, self.list(")")?),
                "." | "->" => self.member(object, mark == "->")?,
                "++" | "--" => step(mark, true, object),
                _ => Node::ThroughMemberPointer(object, self.operand()?),
            };
        }
        Ok(node)
    }

    fn member(&mut self, object: Box<Node>, is_arrow: bool) -> Result<Node> {
        let mut path = vec![self.member_name()?];
        while self.eat("::") {
            path.push(self.member_name()?);
        }
        let name = path.pop().expect("one name at least");
        let axis = ["x", "y", "z"].iter().position(|axis| *axis == name);
        if let (Node::Hip(variable, None), Some(axis)) = (&*object, axis)
            && variable.has_axes()
        {
            return Ok(Node::Hip(*variable, Some(axis)));
        }
        let class = match path.join("::") {
            class if class.is_empty() => None,
            class => match self.cx.program().lookup_type(&class, &self.scope) {
                None => return Err(self.no_symbol(&class)),
                found => found,
            },
        };
        Ok(Node::Member(Member { object, class, name, is_arrow }))
    }

    fn primary(&mut self) -> Result<Node> {
        let token = self.peek()?;
        let value = match token {
            Token::Mark("(") => return self.parenthesized(),
            Token::Mark("{") => return self.next().and_then(|_| self.list("}")).map(Node::Array),
            Token::Text(..) => return self.text().map(Node::Constant),
            Token::Dollar(name) => return self.next().map(|_| self.dollar(name)),
            Token::Name(word) => return self.word(word),
            Token::Quoted(_) | Token::Mark("::") => return self.named_operand(),
            Token::Number(number) => self.number(&number)?,
            Token::Character(encoding, unit) => {
                Value::from_integer(self.character_type(encoding), unit.into())
            }
            _ => return Err(self.syntax_error()),
        };
        self.next()?;
        Ok(Node::Constant(value))
    }

    fn word(&mut self, word: &str) -> Result<Node> {
        let is_cpp = self.lexer.is_cpp;
        let cast = match word {
            "true" | "false" if is_cpp => {
                self.next()?;
                let truth = i128::from(word == "true");
                return Ok(Node::Constant(Value::from_integer(Builtin::Bool.ty(), truth)));
            }
            "nullptr" if is_cpp => {
                self.next()?;
                let ty = Type::new(Some("std::nullptr_t"), 8, symbols::Kind::NullPointer);
                return Ok(Node::Constant(Value::from_integer(ty, 0)));
            }
            "_Alignof" | "alignof" | "__alignof__" => {
                self.next()?;
                let alignment = self.type_or_type_of(false)?.alignment().into();
                return Ok(Node::Constant(Value::from_integer(
                    Builtin::UnsignedLong.ty(),
                    alignment,
                )));
            }
            "static_cast" | "const_cast" if is_cpp => Cast::Plain,
            "dynamic_cast" if is_cpp => Cast::Dynamic,
            "reinterpret_cast" if is_cpp => Cast::Reinterpret,
            _ => return self.construction_or_name(),
        };
        self.next()?;
        let ty = self.enclosed_type("<", ">")?.ok_or_else(|| self.syntax_error())?;
        Ok(Node::Cast(cast, ty, Box::new(self.parenthesized()?)))
    }

    /// `T(value)`, or an operand that is not a type.
    fn construction_or_name(&mut self) -> Result<Node> {
        match self.specifiers()? {
            Some(ty) if self.sees("(") => {
                Ok(Node::Cast(Cast::Plain, ty, Box::new(self.parenthesized()?)))
            }
            Some(_) => Err(self.syntax_error()),
            None => self.named_operand(),
        }
    }

    pub(super) fn number(&mut self, number: &Number) -> Result<Value> {
        let (ty, bits) = match *number {
            Number::Integer { value, longs, is_unsigned } => {
                let signed = [Builtin::Int, Builtin::Long, Builtin::LongLong];
                let unsigned =
                    [Builtin::UnsignedInt, Builtin::UnsignedLong, Builtin::UnsignedLongLong];
                (if is_unsigned { unsigned[longs] } else { signed[longs] }, value.into())
            }
            Number::Float { bits, layout: Layout::SINGLE } => (Builtin::Float, bits),
            Number::Float { bits, layout: Layout::DOUBLE } => (Builtin::Double, bits),
            Number::Float { bits, .. } => (Builtin::LongDouble, bits),
            Number::Imaginary(ref part) => {
                let part = self.number(part)?;
                return Value::complex(self.cx, &Value::from_integer(part.ty().clone(), 0), &part);
            }
        };
        Value::from_integer(ty.ty(), bits as i128).convert(self.cx, &ty.ty_on(self.is_gpu))
    }

    fn character_type(&self, encoding: Encoding) -> Type {
        match encoding {
            Encoding::Narrow => Builtin::Char.ty_on(self.is_gpu),
            Encoding::Utf16 => Builtin::Char16.ty(),
            Encoding::Utf32 => Builtin::Char32.ty(),
            Encoding::Wide => Builtin::WideChar.ty(),
        }
    }

    /// Adjacent strings, joined.
    fn text(&mut self) -> Result<Value> {
        let (mut encoding, mut units) = (Encoding::Narrow, Vec::new());
        while let Ok(Token::Text(own, more)) = self.peek() {
            self.next()?;
            match encoding {
                Encoding::Narrow => encoding = own,
                _ if own == Encoding::Narrow || own == encoding => {}
                _ => fail!("Undefined string concatenation."),
            }
            units.extend(more);
        }
        let element = self.character_type(encoding);
        let width = element.size() as usize;
        let bytes = units.iter().flat_map(|unit| unit.to_le_bytes().into_iter().take(width));
        Ok(Value::from_bytes(
            element.array(Some(units.len() as u64 + 1)),
            &bytes.collect::<Vec<_>>(),
        ))
    }

    /// What `$name` stands for.
    fn dollar(&mut self, name: &str) -> Node {
        let count = |digits: &str| {
            let is_number = digits.bytes().all(|byte| byte.is_ascii_digit());
            is_number.then(|| digits.parse().unwrap_or(i64::MAX))
        };
        let history = match name {
            "" => Some(0),
            "$" => Some(-1),
            _ => name.strip_prefix('$').map_or_else(|| count(name), |back| Some(-count(back)?)),
        };
        if let Some(number) = history {
            return Node::History(number);
        }
        if let Some(register) = RegisterView::named(name, self.is_gpu) {
            self.uses_registers = true;
            return Node::Register(register);
        }
        ThreadVariable::named(name).map_or_else(|| Node::Convenience(name.into()), Node::Thread)
    }
}
