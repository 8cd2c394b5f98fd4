//! Finds what a name means, following `::` through files, functions, namespaces and classes.

use symbols::{Class, ElfSymbol, Kind, Language, Qualifiers, Scope, Symbol, Type};

use super::lexer::{Token, template_arguments_length};
use super::{Node, Parser};
use crate::classify::{as_function, is_void, pointee};
use crate::error::{Error, Result, fail};
use crate::hierarchy::with_bases;
use crate::thread::HipVariable;
use crate::value::find_member;
use crate::{Builtin, Value};

/// What stands to the left of a `::`.
enum Container {
    File(String),
    Function(Symbol),
    Type(Type),
}

/// A type that a class declares or inherits, or one of its bases.
fn nested_type(class: &Type, name: &str) -> Option<Type> {
    let is_named =
        |ty: &&Type| ty.name().is_some_and(|own| own.replace(' ', "") == name.replace(' ', ""));
    with_bases(class).find_map(|(_, members)| {
        let own = members.nested.iter().find(|nested| nested.name == name);
        let base = || members.bases.iter().map(|base| &base.ty).find(is_named);
        own.map(|nested| &nested.ty).or_else(base).cloned()
    })
}

fn enumerator(ty: &Type, name: &str) -> Option<Node> {
    let Kind::Enum(enumeration) = ty.strip().kind() else { return None };
    let mut enumerators = enumeration.enumerators.iter();
    let found = enumerators.find(|known| known.name.rsplit("::").next() == Some(name))?;
    Some(Node::Constant(Value::from_integer(ty.strip().clone(), found.value)))
}

/// An enumerator that a class declares or inherits.
fn nested_enumerator(class: &Type, name: &str) -> Option<Node> {
    let is_plain = |ty: &&Type| matches!(ty.kind(), Kind::Enum(listed) if !listed.is_scoped);
    let nested = with_bases(class).flat_map(|(_, members)| &members.nested);
    nested.map(|nested| &nested.ty).filter(is_plain).find_map(|ty| enumerator(ty, name))
}

impl Parser<'_> {
    pub(super) fn no_symbol(&self, name: &str) -> Error {
        if self.cx.program().modules().is_empty() {
            return Error::new("No symbol table is loaded.  Use the \"file\" command.");
        }
        Error::new(format!("No symbol \"{name}\" in current context."))
    }

    /// One name without `::`: an identifier, an operator, a destructor or anything in quotes.
    fn identifier(&mut self) -> Result<String> {
        let error = self.syntax_error();
        match self.next()? {
            Token::Name("operator") if self.lexer.is_cpp => self.operator_name(),
            Token::Name(name) | Token::Quoted(name) => Ok(name.into()),
            Token::Character(_, unit) => char::from_u32(unit).map(String::from).ok_or(error),
            Token::Mark("~") => Ok(format!("~{}", self.nested(Self::identifier)?)),
            _ => Err(error),
        }
    }

    fn operator_name(&mut self) -> Result<String> {
        if let Some(mut ty) = self.specifiers()? {
            while self.eat("*") {
                ty = ty.pointer();
            }
            return Ok(format!("operator {}", ty.declaration("")));
        }
        let error = self.syntax_error();
        Ok(match self.next()? {
            Token::Mark("(") if self.eat(")") => "operator()".into(),
            Token::Mark("[") if self.eat("]") => "operator[]".into(),
            Token::Mark(mark) => format!("operator{mark}"),
            Token::Name(word @ ("new" | "delete")) => {
                let is_array = self.eat("[") && self.eat("]");
                format!("operator {word}{}", if is_array { " []" } else { "" })
            }
            _ => return Err(error),
        })
    }

    /// Adds the `<...>` that comes next to `name`, if `accepts` the name and the text after it.
    fn with_arguments(
        &mut self,
        name: String,
        accepts: impl Fn(&Self, &str, &str) -> bool,
    ) -> String {
        let rest = self.rest();
        let may_follow = self.lexer.is_cpp && rest.starts_with('<');
        let Some(length) = may_follow.then(|| template_arguments_length(rest)).flatten() else {
            return name;
        };
        let whole = format!("{name}{}", &rest[..length]);
        if !accepts(self, &whole, rest[length..].trim_start()) {
            return name;
        }
        self.skip(length);
        whole
    }

    /// A name after `.` or `struct`, where nothing says whether it is a template.
    pub(super) fn member_name(&mut self) -> Result<String> {
        let name = self.identifier()?;
        let is_operand = |c: char| c.is_alphanumeric() || "_$-'=>".contains(c);
        Ok(self.with_arguments(name, |_, whole, after| {
            !after.starts_with(is_operand) && !whole.contains("&&")
        }))
    }

    /// A name that is looked up with `prefix` before it. After a variable, `<` means "less".
    fn component(&mut self, prefix: &str) -> Result<String> {
        let name = self.identifier()?;
        let plain = format!("{prefix}{name}");
        Ok(self.with_arguments(name, |parser, whole, after| {
            let lookup = |name: &str| parser.cx.program().lookup(name, &parser.scope);
            let is_data = |symbol: Symbol| !matches!(symbol.class(), Class::Type | Class::Function);
            let is_known = || lookup(&format!("{prefix}{whole}")).is_some();
            after.starts_with("::")
                || !lookup(&plain).is_some_and(is_data)
                    && (is_known() || parser.through_this(&plain).is_none())
        }))
    }

    /// The type whose name comes next, if one does.
    pub(super) fn type_by_name(&mut self) -> Option<Type> {
        if !matches!(self.peek(), Ok(Token::Name(_) | Token::Quoted(_) | Token::Mark("::"))) {
            return None;
        }
        let start = self.at;
        if let Ok(Node::Type(ty)) = self.nested(Self::named_operand) {
            return Some(ty);
        }
        self.at = start;
        None
    }

    fn sees_scope_operator(&self) -> bool {
        self.rest().strip_prefix("::").is_some_and(|after| !after.trim_start().starts_with('*'))
    }

    pub(super) fn named_operand(&mut self) -> Result<Node> {
        let root = if self.eat("::") { "::" } else { "" };
        let name = format!("{root}{}", self.component(root)?);
        let mut node = match self.sees_scope_operator() {
            true => self.first_container(&name).and_then(|container| self.inside(container))?,
            false => self.unqualified(&name)?,
        };
        loop {
            node = self.chosen_overload(node)?;
            if !self.sees_scope_operator() {
                return Ok(node);
            }
            let container = self.as_container(node).ok_or_else(|| self.syntax_error())?;
            node = self.inside(container)?;
        }
    }

    fn first_container(&mut self, name: &str) -> Result<Container> {
        let program = self.cx.program();
        let function =
            || program.lookup(name, &self.scope).filter(|s| s.class() == Class::Function);
        if let Some(ty) =
            program.lookup_type(name, &self.scope).or_else(|| program.lookup_tag(name, &self.scope))
        {
            Ok(Container::Type(ty))
        } else if let Some(function) = function() {
            Ok(Container::Function(function))
        } else if !program.files_named(name).is_empty() {
            Ok(Container::File(name.into()))
        } else {
            Err(self.no_symbol(name))
        }
    }

    fn as_container(&self, node: Node) -> Option<Container> {
        Some(match node {
            Node::Type(ty) => Container::Type(ty),
            Node::Variable(symbol) | Node::Overloaded { symbol: Some(symbol), .. } => {
                Container::Function(symbol)
            }
            Node::Scoped(class, name) => {
                let name = format!("::{}::{name}", class.strip().name()?);
                Container::Function(self.cx.program().lookup(&name, &self.scope)?)
            }
            _ => return None,
        })
    }

    /// What follows the `::` that comes next.
    fn inside(&mut self, container: Container) -> Result<Node> {
        self.expect("::")?;
        let (name, symbol) = match container {
            Container::Type(ty) => return self.inside_type(&ty),
            Container::File(file) => {
                let name = self.identifier()?;
                let symbol = self.cx.program().lookup_in_file(&file, &name);
                (name, symbol)
            }
            Container::Function(function) => {
                let name = self.identifier()?;
                let scope = function.block().map(Scope::from).unwrap_or_default();
                let symbol = self.cx.program().lookup(&name, &scope);
                (name, symbol)
            }
        };
        match symbol {
            Some(symbol) if symbol.needs_frame() => {
                self.note_block(&symbol);
                Ok(Node::OuterVariable(symbol))
            }
            Some(symbol) if symbol.class() == Class::Function => Ok(Node::Variable(symbol)),
            Some(symbol) => Ok(self.symbol_node(symbol, &name)),
            None => fail!("No symbol \"{name}\" in specified context."),
        }
    }

    fn inside_type(&mut self, container: &Type) -> Result<Node> {
        let container = self.cx.program().complete(container);
        let owner = container.name().unwrap_or_default();
        let name = self.component(&format!("::{owner}::"))?;
        let qualified = format!("::{owner}::{name}");
        let program = self.cx.program();
        let inner = || {
            nested_type(&container, &name).or_else(|| program.lookup_type(&qualified, &self.scope))
        };
        if self.sees_scope_operator() {
            if let Some(ty) = inner() {
                return Ok(Node::Type(ty));
            } else if program.lookup(&qualified, &self.scope).is_none() {
                fail!("No type \"{name}\" within class or namespace \"{owner}\".");
            }
        }
        if find_member(&container, &name)?.is_some() {
            return Ok(Node::Scoped(container, name));
        } else if let Some(constant) = enumerator(&container, &name) {
            return Ok(constant);
        } else if let Some(symbol) = program.lookup(&qualified, &self.scope) {
            return Ok(self.symbol_node(symbol, &qualified));
        }
        let linked = || program.lookup_elf(&qualified[2..], &self.scope).map(Node::Linked);
        match (inner().map(Node::Type).or_else(linked), container.kind()) {
            (Some(node), _) => Ok(node),
            (_, Kind::Namespace) => fail!("No symbol \"{name}\" in namespace \"{owner}\"."),
            (_, Kind::Record(_)) => fail!("There is no field named {name}"),
            (_, Kind::Enum(_)) => fail!("no constant named \"{name}\" in enum \"{owner}\""),
            _ => fail!("`{owner}' is not defined as an aggregate type."),
        }
    }

    fn unqualified(&mut self, name: &str) -> Result<Node> {
        if let Some(symbol) = self.cx.program().lookup_local(name, &self.scope) {
            return Ok(self.symbol_node(symbol, name));
        }
        if let Some((this, node)) = self.through_this(name) {
            self.note_block(&this);
            return Ok(node);
        }
        if let Some((_, class)) = self.this()
            && let Some(node) = nested_type(&class, name)
                .map(Node::Type)
                .or_else(|| nested_enumerator(&class, name))
        {
            return Ok(node);
        }
        let has_hip =
            self.language == Language::Hip || self.is_gpu && self.cx.state().language.is_none();
        if let Some(variable) = HipVariable::named(name).filter(|_| has_hip) {
            return Ok(Node::Hip(variable, None));
        }
        let program = self.cx.program();
        if let Some(symbol) = program.lookup(name, &self.scope) {
            // HIP's headers declare stand-ins for the built-in variables, which hold nothing.
            let is_stand_in = |_: &HipVariable| {
                symbol.ty().strip().name().is_some_and(|ty| ty.to_lowercase().starts_with("__hip_"))
            };
            return Ok(match HipVariable::named(name).filter(is_stand_in) {
                Some(variable) => Node::Hip(variable, None),
                None => self.symbol_node(symbol, name),
            });
        }
        let linked = || program.lookup_elf(name.trim_start_matches("::"), &self.scope);
        let ty = program.lookup_type(name, &self.scope).or_else(|| Builtin::named(name));
        // Another name for a function that is described has that one's type.
        let described = |symbol: ElfSymbol| {
            let function = program
                .function_at(symbol.address)
                .filter(|_| symbol.is_code && !symbol.is_indirect);
            let is_alias = |function: &Symbol| {
                function.address().is_some_and(|at| at.offset == symbol.address)
            };
            function.filter(is_alias).map_or(Node::Linked(symbol), Node::Variable)
        };
        if let Some(node) = ty.map(Node::Type).or_else(|| linked().map(described)) {
            return Ok(node);
        }
        if self.lexer.is_cpp && self.sees("(") && !program.modules().is_empty() {
            return Ok(Node::Overloaded { name: name.into(), symbol: None });
        }
        if let Ok(number) = super::literal::number(name, self.lexer.radix) {
            return self.number(&number).map(Node::Constant);
        }
        if name == "this" && self.lexer.is_cpp {
            fail!("current stack frame does not contain a variable named `this'");
        }
        Err(self.no_symbol(name.trim_start_matches("::")))
    }

    /// In a method, `this` and its class.
    fn this(&self) -> Option<(Symbol, Type)> {
        let this =
            self.cx.program().lookup_local("this", &self.scope).filter(|_| self.lexer.is_cpp)?;
        let class = self.cx.program().complete(pointee(&this.ty())?);
        Some((this, class))
    }

    /// In a method, a member of `this`; in a lambda, a capture or a member of the captured `this`.
    fn through_this(&self, name: &str) -> Option<(Symbol, Node)> {
        let (this, class) = self.this()?;
        let has = |class: &Type| !matches!(find_member(class, name), Ok(None));
        let mut object = Node::Variable(this.clone());
        if name == crate::classify::constructor_name(&class) {
            return None;
        } else if !has(&class) {
            let mut fields = class.members()?.fields.iter();
            let captured = fields.find(|field| matches!(&*field.name, "this" | "__this"))?;
            pointee(&captured.ty).filter(|outer| has(outer))?;
            object = Node::member(object, &captured.name);
        }
        Some((this, Node::member(object, name)))
    }

    fn symbol_node(&mut self, symbol: Symbol, name: &str) -> Node {
        match symbol.class() {
            Class::Type | Class::Namespace => Node::Type(symbol.ty()),
            Class::Function
                if self.lexer.is_cpp
                    && !name.ends_with([')', ' '])
                    && !name.ends_with(" const") =>
            {
                Node::Overloaded { name: name.into(), symbol: Some(symbol) }
            }
            _ => {
                self.note_block(&symbol);
                Node::Variable(symbol)
            }
        }
    }

    fn note_block(&mut self, symbol: &Symbol) {
        let Some(block) = symbol.block().filter(|_| symbol.needs_frame()) else { return };
        if self.block.as_ref().is_none_or(|known| known.encloses(&block)) {
            self.block = Some(block);
        }
    }

    /// Narrows a function's name by the `(int, char *) const` that comes next, if that does.
    fn chosen_overload(&mut self, node: Node) -> Result<Node> {
        let name = match &node {
            _ if !self.sees("(") => return Ok(node),
            Node::Overloaded { name, symbol: Some(_) } => name.clone(),
            Node::Scoped(class, name) => format!("::{}::{name}", class.name().unwrap_or_default()),
            _ => return Ok(node),
        };
        let choice = self.maybe(|parser| {
            let Some((mut types, _)) = parser.parameter_types()? else { return Ok(None) };
            let qualifiers = std::iter::from_fn(|| parser.qualifier()).reduce(Qualifiers::union);
            let is_call = types.is_empty() && qualifiers.is_none() && !parser.sees("::");
            types.retain(|ty| !is_void(ty));
            Ok((!is_call).then_some((types, qualifiers.unwrap_or_default())))
        })?;
        let Some((types, qualifiers)) = choice else { return Ok(node) };
        let fits = |symbol: &Symbol| {
            let ty = symbol.ty();
            as_function(&ty).is_some_and(|own| own.parameters.get(own.artificial..) == Some(&types))
        };
        let overloads = self.cx.program().overloads(&name, &self.scope).into_iter().filter(fits);
        let of_this = |symbol: &Symbol| {
            let ty = symbol.ty();
            Some(pointee(as_function(&ty)?.parameters.first()?)?.qualifiers())
        };
        match overloads.min_by_key(|symbol| of_this(symbol) != Some(qualifiers)) {
            Some(symbol) => Ok(Node::Variable(symbol)),
            None => fail!("no member function matches that type instantiation"),
        }
    }
}
