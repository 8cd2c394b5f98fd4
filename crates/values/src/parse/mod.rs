//! Reads C and C++ expressions. Names are looked up on the way, since they decide the grammar.

mod lexer;
mod literal;
pub mod macros;
mod names;
mod operands;
mod tree;
mod types;

use symbols::{Block, Language, Scope};

use lexer::{Lexer, Token};
pub use literal::{control_character, take_digits};
pub use tree::{Member, Node};

use crate::error::{Error, Result, fail};
use crate::{Binary, Context, Until};

/// These keep parsing and evaluation within the stack.
const MAX_NESTING: usize = 100;
const MAX_OPERATORS: usize = 500;

pub struct Parser<'a> {
    cx: &'a mut dyn Context,
    pub scope: Scope,
    pub language: Language,
    is_gpu: bool,
    lexer: Lexer,
    text: &'a str,
    /// Where the next token starts.
    at: usize,
    until: Until,
    nesting: usize,
    operators: usize,
    pub block: Option<Block>,
    pub uses_registers: bool,
    pub has_effects: bool,
}

enum Infix {
    Binary(Binary),
    Assign(Option<Binary>),
    And,
    Or,
    Conditional,
    Repeat,
    Comma,
}

const COMMA: u8 = 0;
const ASSIGNMENT: u8 = 1;

/// The operator and how tightly it binds.
fn infix(mark: &str) -> Option<(Infix, u8)> {
    let binary = |op, power| (Infix::Binary(op), power);
    Some(match mark {
        "," => (Infix::Comma, COMMA),
        "=" => (Infix::Assign(None), ASSIGNMENT),
        "?" => (Infix::Conditional, 2),
        "||" => (Infix::Or, 3),
        "&&" => (Infix::And, 4),
        "|" => binary(Binary::Or, 5),
        "^" => binary(Binary::Xor, 6),
        "&" => binary(Binary::And, 7),
        "==" => binary(Binary::Equal, 8),
        "!=" => binary(Binary::NotEqual, 8),
        "<" => binary(Binary::Less, 9),
        "<=" => binary(Binary::LessOrEqual, 9),
        ">" => binary(Binary::Greater, 9),
        ">=" => binary(Binary::GreaterOrEqual, 9),
        "<<" => binary(Binary::ShiftLeft, 10),
        ">>" => binary(Binary::ShiftRight, 10),
        "@" => (Infix::Repeat, 11),
        "+" => binary(Binary::Add, 12),
        "-" => binary(Binary::Subtract, 12),
        "*" => binary(Binary::Multiply, 13),
        "/" => binary(Binary::Divide, 13),
        "%" => binary(Binary::Remainder, 13),
        _ => match infix(mark.strip_suffix('=')?)? {
            (Infix::Binary(op), _) => (Infix::Assign(Some(op)), ASSIGNMENT),
            _ => return None,
        },
    })
}

/// Whether `text` starts with a word that ends a condition or a watched expression.
fn is_keyword(text: &str) -> bool {
    let (word, rest) = text.split_at(text.find([' ', '\t', '(']).unwrap_or(text.len()));
    let is_numbered = rest.trim_start().starts_with(|c: char| c.is_ascii_digit());
    let is_short_for = |keyword: &str| !word.is_empty() && keyword.starts_with(word);
    matches!(word, "if" | "-force-condition")
        || is_numbered && ["thread", "task", "lane"].into_iter().any(is_short_for)
}

impl<'a> Parser<'a> {
    pub fn new(cx: &'a mut dyn Context, text: &'a str, scope: Scope, until: Until) -> Self {
        let language = cx.language_in(&scope);
        let is_own_scope = cx.has_frame() && Scope { pc: scope.pc, ..cx.scope() } == scope;
        let is_gpu = match &scope.module {
            Some(module) if !is_own_scope => module.is_gpu(),
            _ => cx.architecture() != machine::Architecture::X86_64,
        };
        let is_cpp = language.is_cpp();
        let lexer = Lexer { radix: cx.state().input_radix, is_cpp };
        let at = text.len() - text.trim_start().len();
        Self {
            cx,
            scope,
            language,
            is_gpu,
            lexer,
            text,
            at,
            until,
            nesting: 0,
            operators: 0,
            block: None,
            uses_registers: false,
            has_effects: false,
        }
    }

    /// An expression or a type's name, and how many bytes of the text are left.
    pub fn whole(&mut self) -> Result<(Node, usize)> {
        let start = self.at;
        let node = match self.type_id()? {
            Some(ty) if self.is_finished() => Node::Type(ty),
            _ => {
                self.at = start;
                self.expression(if self.until == Until::Comma { ASSIGNMENT } else { COMMA })?
            }
        };
        if !self.is_finished() {
            self.peek()?;
            if self.rest().starts_with(')') {
                fail!("Junk after end of expression.");
            }
            return Err(self.syntax_error());
        }
        Ok((node, self.rest().len()))
    }

    fn is_finished(&self) -> bool {
        self.rest().is_empty()
            || self.until == Until::Comma && self.rest().starts_with(',')
            || self.until == Until::Keyword && is_keyword(self.rest())
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn skip(&mut self, bytes: usize) {
        self.at = self.text.len() - self.rest()[bytes..].trim_start().len();
    }

    fn peek(&self) -> Result<Token<'a>> {
        Ok(self.lexer.token(self.rest())?.0)
    }

    fn next(&mut self) -> Result<Token<'a>> {
        let (token, length) = self.lexer.token(self.rest())?;
        self.skip(length);
        Ok(token)
    }

    fn sees(&self, mark: &str) -> bool {
        matches!(self.peek(), Ok(Token::Mark(next) | Token::Name(next)) if next == mark)
    }

    /// Takes the next token if it is this mark or word.
    fn eat(&mut self, mark: &str) -> bool {
        self.sees(mark) && self.next().is_ok()
    }

    fn expect(&mut self, mark: &str) -> Result<()> {
        self.peek()?;
        if self.eat(mark) { Ok(()) } else { Err(self.syntax_error()) }
    }

    fn syntax_error(&self) -> Error {
        Error::new(format!("A syntax error in expression, near `{}'.", self.rest()))
    }

    /// Goes back to where it was if `attempt` finds nothing.
    fn maybe<T>(
        &mut self,
        attempt: impl FnOnce(&mut Self) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let start = self.at;
        let found = attempt(self)?;
        if found.is_none() {
            self.at = start;
        }
        Ok(found)
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            fail!("Expression is nested more than {MAX_NESTING} levels deep.");
        }
        self.nesting += 1;
        let result = work(self);
        self.nesting -= 1;
        result
    }

    fn count_operator(&mut self) -> Result<()> {
        self.operators += 1;
        if self.operators > MAX_OPERATORS {
            fail!("Expression has more than {MAX_OPERATORS} operators.");
        }
        Ok(())
    }

    /// Operands joined by operators that bind at least as tightly as `least`.
    fn expression(&mut self, least: u8) -> Result<Node> {
        let mut node = self.unary()?;
        while let Ok(Token::Mark(mark)) = self.peek()
            && let Some((operator, power)) = infix(mark).filter(|(_, power)| *power >= least)
            && !(self.until == Until::Keyword && is_keyword(self.rest()))
        {
            self.next()?;
            self.count_operator()?;
            node = self.nested(|parser| parser.operation(Box::new(node), operator, power))?;
        }
        Ok(node)
    }

    fn operation(&mut self, left: Box<Node>, operator: Infix, power: u8) -> Result<Node> {
        self.has_effects |= matches!(operator, Infix::Assign(_));
        let mut right = |least| self.expression(least).map(Box::new);
        Ok(match operator {
            Infix::Binary(op) => Node::Binary(op, left, right(power + 1)?),
            Infix::Assign(op) => Node::Assign(op, left, right(power)?),
            Infix::And => Node::And(left, right(power + 1)?),
            Infix::Or => Node::Or(left, right(power + 1)?),
            Infix::Repeat => Node::Repeat(left, right(power + 1)?),
            Infix::Comma => Node::Comma(left, right(power + 1)?),
            Infix::Conditional => {
                let then = right(COMMA)?;
                self.expect(":")?;
                Node::Conditional(left, then, Box::new(self.expression(power)?))
            }
        })
    }

    /// Expressions between commas, and the mark that closes them.
    fn list(&mut self, close: &str) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        while !self.eat(close) {
            if !nodes.is_empty() {
                self.expect(",")?;
            }
            nodes.push(self.expression(ASSIGNMENT)?);
        }
        Ok(nodes)
    }

    fn parenthesized(&mut self) -> Result<Node> {
        self.expect("(")?;
        let node = self.expression(COMMA)?;
        self.expect(")")?;
        Ok(node)
    }
}
