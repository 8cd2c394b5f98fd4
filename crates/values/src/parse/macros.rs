//! Expands preprocessor macros in an expression's text: the program's, and the user's own.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use symbols::{Macros, Scope};

use super::lexer::{MARKS, is_name_character};
use crate::Context;
use crate::error::{Result, fail};

const MOST_TOKENS: usize = 1 << 18;
const DEEPEST_NESTING: usize = 100;

/// What `NULL`, `INFINITY`, `HUGE_VAL` and `NAN` expand to, which only a compiler knows.
const BUILT_IN: [&str; 5] = [
    "__null 0L",
    "__builtin_inff() (1.0f / 0)",
    "__builtin_huge_valf() (1.0f / 0)",
    "__builtin_huge_val() (1.0 / 0)",
    "__builtin_nanf(payload) (0.0f / 0)",
];

#[derive(Clone, Default)]
struct Token {
    text: Rc<str>,
    follows_space: bool,
    /// The macros that it came from, which it must not call again.
    hidden: Rc<[Rc<str>]>,
    /// Where it starts in the user's text, if it is a part of that.
    origin: Option<usize>,
}

struct Definition {
    /// `None` unless it is called with parentheses.
    parameters: Option<Vec<Rc<str>>>,
    /// Whether the last parameter takes all remaining arguments.
    is_variadic: bool,
    body: Vec<Token>,
}

/// A text after expansion.
pub struct Expansion {
    pub text: String,
    /// The offsets of each token that was left alone, in this text and in the original.
    kept: Vec<(usize, usize)>,
}

struct Expander<'a> {
    own: &'a BTreeMap<String, String>,
    program: Option<Macros>,
    tokens: usize,
    has_expanded: bool,
}

/// `None` if the text uses no macro.
pub fn expand(cx: &dyn Context, text: &str, scope: &Scope) -> Result<Option<Expansion>> {
    let (own, program) = (&cx.state().macros, cx.program().macros_in(scope));
    if own.is_empty() && program.is_none() && !text.contains("hip") {
        return Ok(None);
    }
    let mut expander = Expander { own, program, tokens: 0, has_expanded: false };
    let tokens = expander.expand(tokenize(text), 0)?;
    Ok(expander.has_expanded.then(|| spell(&tokens)))
}

/// Checks what follows `#define`, and gives the macro's name.
pub fn defined_name(definition: &str) -> Result<String> {
    Definition::parse(definition).map(|(name, _)| name.to_string())
}

impl Expansion {
    /// The end of `original` that stands for the last `left` bytes of the expansion.
    pub fn rest_of<'a>(&self, original: &'a str, left: usize) -> Result<&'a str> {
        match self.kept.iter().find(|(at, _)| at + left == self.text.len()) {
            Some(&(_, at)) => Ok(&original[at..]),
            None if left == 0 => Ok(""),
            None => fail!("The expression ends in the middle of a macro."),
        }
    }
}

/// HIP's older names, such as `hipThreadIdx_x`. Its own definitions call functions that are inlined.
fn hip_index(name: &str) -> Option<String> {
    let (variable, axis) = name.strip_prefix("hip")?.split_once('_')?;
    let known = ["ThreadIdx", "BlockIdx", "BlockDim", "GridDim"].contains(&variable);
    let (first, rest) = variable.split_at_checked(1).filter(|_| known)?;
    matches!(axis, "x" | "y" | "z").then(|| format!("{name} {}{rest}.{axis}", first.to_lowercase()))
}

fn token_length(text: &str) -> usize {
    let Some(first) = text.chars().next() else { return 0 };
    let word = text.find(|c| !is_name_character(c)).unwrap_or(text.len());
    let prefix = if matches!(&text[..word], "L" | "u" | "U" | "u8") { word } else { 0 };
    if let Some(quote) = text[prefix..].chars().next().filter(|c| matches!(c, '"' | '\'')) {
        let mut is_escaped = false;
        let closes = |c| {
            let closes = c == quote && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            closes
        };
        return text[prefix + 1..].find(closes).map_or(text.len(), |end| prefix + end + 2);
    }
    if text.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit())
        && !text.starts_with("..")
    {
        return text.find(|c| !is_name_character(c) && c != '.').unwrap_or(text.len());
    }
    let mark = MARKS.iter().chain(&["##"]).find(|mark| text.starts_with(**mark));
    mark.map_or(word.max(first.len_utf8()), |mark| mark.len())
}

fn tokenize(text: &str) -> Vec<Token> {
    let (mut tokens, mut end) = (Vec::new(), 0);
    while let Some(gap) = text[end..].find(|c: char| !c.is_whitespace()) {
        let start = end + gap;
        end = start + token_length(&text[start..]);
        let text = text[start..end].into();
        tokens.push(Token {
            text,
            follows_space: gap > 0,
            origin: Some(start),
            ..Token::default()
        });
    }
    tokens
}

fn spell(tokens: &[Token]) -> Expansion {
    let (mut text, mut kept, mut last) = (String::new(), Vec::new(), "");
    for token in tokens {
        let would_fuse = || token_length(&format!("{last}{}", token.text)) > last.len();
        if !last.is_empty() && (token.follows_space || would_fuse()) {
            text.push(' ');
        }
        kept.extend(token.origin.map(|origin| (text.len(), origin)));
        text.push_str(&token.text);
        last = &token.text;
    }
    Expansion { text, kept }
}

fn quoted(text: &str) -> Token {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
    Token { text: format!("\"{escaped}\"").into(), ..Token::default() }
}

/// Takes what stands between the parenthesis at the front and its partner, and the commas in that.
fn take_parenthesized(tokens: &mut VecDeque<Token>) -> Option<(Vec<Token>, Vec<usize>)> {
    let (mut inside, mut commas, mut depth) = (Vec::new(), Vec::new(), 0);
    tokens.pop_front().filter(|first| &*first.text == "(")?;
    loop {
        let token = tokens.pop_front()?;
        match &*token.text {
            ")" if depth == 0 => return Some((inside, commas)),
            "," if depth == 0 => commas.push(inside.len()),
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => {}
        }
        inside.push(token);
    }
}

impl Definition {
    fn parse(text: &str) -> Result<(Rc<str>, Self)> {
        let is_name = |text: &str| text.starts_with(|c: char| c.is_alphabetic() || c == '_');
        let mut tokens = VecDeque::from(tokenize(text));
        let Some(name) = tokens.pop_front().filter(|name| is_name(&name.text)) else {
            fail!("Invalid macro name.")
        };
        let (mut parameters, mut is_variadic) = (None, false);
        if tokens.front().is_some_and(|it| &*it.text == "(" && !it.follows_space) {
            let Some((list, _)) = take_parenthesized(&mut tokens) else {
                fail!("The macro's parameters lack a \")\".")
            };
            let words: Vec<_> = list.iter().map(|it| &*it.text).collect();
            let names = parameters.insert(Vec::new());
            for parameter in words.split(|word| *word == ",").filter(|_| !words.is_empty()) {
                names.push(match parameter {
                    ["..."] if !is_variadic => "__VA_ARGS__".into(),
                    [name] | [name, "..."] if !is_variadic && is_name(name) => (*name).into(),
                    _ => fail!("Macro is missing an argument."),
                });
                is_variadic = parameter.ends_with(&["..."]);
            }
        }
        Ok((name.text, Self { parameters, is_variadic, body: tokens.into() }))
    }

    fn take_arguments(&self, name: &str, input: &mut VecDeque<Token>) -> Result<Vec<Vec<Token>>> {
        let Some(wanted) = self.parameters.as_ref().map(Vec::len) else { return Ok(Vec::new()) };
        let Some((inside, mut commas)) = take_parenthesized(input) else {
            fail!("Malformed argument list for macro `{name}'.")
        };
        if self.is_variadic {
            commas.truncate(wanted - 1);
        }
        let starts = std::iter::once(0).chain(commas.iter().map(|comma| comma + 1));
        let ends = commas.iter().copied().chain([inside.len()]);
        let mut arguments: Vec<_> = starts.zip(ends).map(|(a, b)| inside[a..b].to_vec()).collect();
        if self.is_variadic && arguments.len() + 1 == wanted || wanted == 0 && inside.is_empty() {
            arguments.resize(wanted, Vec::new());
        }
        if arguments.len() != wanted {
            let given = arguments.len();
            fail!("Wrong number of arguments to macro `{name}' (expected {wanted}, got {given}).");
        }
        Ok(arguments)
    }
}

impl Expander<'_> {
    fn definition(&self, name: &str) -> Result<Option<Definition>> {
        let built_in = BUILT_IN.into_iter().find(|it| it.split([' ', '(']).next() == Some(name));
        let of_program = || built_in.or_else(|| self.program.as_ref()?.get(name)?.definition);
        let of_hip = hip_index(name);
        if let Some(text) =
            self.own.get(name).or(of_hip.as_ref()).map(String::as_str).or_else(of_program)
        {
            return Ok(Some(Definition::parse(text)?.1));
        }
        let body = match (name, self.program.as_ref().map(|it| &it.position)) {
            ("__FILE__", Some(position)) => vec![quoted(position.file.name())],
            ("__LINE__", Some(position)) => tokenize(&position.line.to_string()),
            _ => return Ok(None),
        };
        Ok(Some(Definition { parameters: None, is_variadic: false, body }))
    }

    fn expand(&mut self, tokens: Vec<Token>, depth: usize) -> Result<Vec<Token>> {
        if depth > DEEPEST_NESTING {
            fail!("Macro calls are nested more than {DEEPEST_NESTING} levels deep.");
        }
        let (mut input, mut output) = (VecDeque::from(tokens), Vec::new());
        while let Some(token) = input.pop_front() {
            let is_called = input.front().is_some_and(|next| &*next.text == "(");
            let applies = |it: &Definition| is_called || it.parameters.is_none();
            let is_hidden = token.hidden.contains(&token.text);
            let definition = self.definition(&token.text)?;
            self.count(definition.as_ref().map_or(0, |it| it.body.len()))?;
            let Some(definition) = definition.filter(|it| !is_hidden && applies(it)) else {
                output.push(token);
                continue;
            };
            self.has_expanded = true;
            let arguments = definition.take_arguments(&token.text, &mut input)?;
            let mut result = self.substitute(&definition, &arguments, depth)?;
            result.iter_mut().take(1).for_each(|first| first.follows_space = token.follows_space);
            for part in result.into_iter().rev() {
                let mut hidden = [&token.hidden, &part.hidden, &[token.text.clone()][..]].concat();
                hidden.sort_unstable();
                hidden.dedup();
                self.count(hidden.len())?;
                input.push_front(Token { hidden: hidden.into(), origin: None, ..part });
            }
        }
        Ok(output)
    }

    fn count(&mut self, more: usize) -> Result<()> {
        self.tokens += more;
        if self.tokens > MOST_TOKENS {
            fail!("Expanding the macros takes more than {MOST_TOKENS} steps.");
        }
        Ok(())
    }

    /// The body with the arguments put in, and `#`, `##` and `__VA_OPT__` carried out.
    fn substitute(
        &mut self,
        definition: &Definition,
        arguments: &[Vec<Token>],
        depth: usize,
    ) -> Result<Vec<Token>> {
        let names = definition.parameters.as_deref().unwrap_or_default();
        let position = |token: &Token| names.iter().position(|name| *name == token.text);
        let is_rest = |index| definition.is_variadic && index + 1 == names.len();
        let mut body = VecDeque::from(definition.body.clone());
        let (mut result, mut pastes, mut was_empty) = (Vec::<Token>::new(), false, true);
        while let Some(token) = body.pop_front() {
            let next = body.front();
            let is_pasted = pastes || next.is_some_and(|next| &*next.text == "##");
            let mut part = match (&*token.text, position(&token), next.and_then(position)) {
                ("##", ..) => {
                    pastes = true;
                    continue;
                }
                ("#", _, Some(index)) => {
                    body.pop_front();
                    vec![quoted(&spell(&arguments[index]).text)]
                }
                ("__VA_OPT__", ..) if definition.is_variadic => {
                    let Some((optional, _)) = take_parenthesized(&mut body) else {
                        fail!("__VA_OPT__ must be followed by parentheses.")
                    };
                    self.count(optional.len())?;
                    if arguments.last().is_some_and(|rest| !rest.is_empty()) {
                        optional.into_iter().rev().for_each(|it| body.push_front(it));
                    }
                    continue;
                }
                (_, Some(index), _) if is_pasted => arguments[index].clone(),
                (_, Some(index), _) => self.expand(arguments[index].clone(), depth + 1)?,
                _ => vec![token.clone()],
            };
            self.count(part.len() + 1)?;
            part.iter_mut().take(1).for_each(|first| first.follows_space = token.follows_space);
            let is_empty = part.is_empty() && (was_empty || !pastes);
            match result.last_mut().filter(|_| pastes && !was_empty) {
                // GNU's `, ## __VA_ARGS__` loses its comma when there are no arguments.
                Some(left) if &*left.text == "," && position(&token).is_some_and(is_rest) => {
                    _ = result.pop_if(|_| part.is_empty());
                }
                Some(left) if !part.is_empty() => {
                    left.text = format!("{}{}", left.text, part.remove(0).text).into();
                    self.count(left.text.len())?;
                }
                _ => {}
            }
            result.extend(part);
            (pastes, was_empty) = (false, is_empty);
        }
        Ok(result)
    }
}
