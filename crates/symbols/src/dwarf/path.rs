//! The qualified names of entries, and whether they are what a user wrote.

use std::borrow::Cow;

use gimli::constants;

use super::{Die, TypeReader};
use crate::names::{self, ANONYMOUS_NAMESPACE};
use crate::{Kind, Type};

const DEEPEST_NESTING: usize = 64;

/// A name to look for, in its canonical spelling.
pub(crate) struct Pattern {
    components: Vec<String>,
    parameters: String,
    /// Whether it may stand in any scope, and a template's arguments may be left out.
    is_wild: bool,
}

/// A scope that qualifies a name.
struct Component {
    name: &'static str,
    /// Whether what it holds can be named without it.
    is_transparent: bool,
}

impl Die {
    /// The entry in whose scope it is declared.
    pub fn declaring_scope(self) -> Option<Self> {
        self.lineage().last()?.parent()
    }

    /// The scopes around it, innermost first, out to the nearest function.
    fn qualifiers(self) -> impl Iterator<Item = Component> {
        let is_scoped = self.unit.language().is_cpp();
        let scopes = std::iter::successors(self.declaring_scope(), |die| die.declaring_scope());
        let scopes =
            scopes.take(DEEPEST_NESTING).take_while(move |d| is_scoped && !d.is_function());
        scopes.filter_map(|die| {
            let name = die.name().or_else(|| die.reference(constants::DW_AT_signature)?.name());
            let (name, is_transparent) = match (die.tag, name) {
                (constants::DW_TAG_namespace, None) => (ANONYMOUS_NAMESPACE, true),
                (constants::DW_TAG_enumeration_type, _)
                    if !die.flag(constants::DW_AT_enum_class) =>
                {
                    return None;
                }
                (constants::DW_TAG_namespace, Some(name)) => (name, die.is_inline_namespace()),
                (_, name) => (name?, false),
            };
            Some(Component { name, is_transparent })
        })
    }

    fn is_inline_namespace(self) -> bool {
        // Before DWARF 5, only a directive right beside the namespace says so.
        let imports_it = |directive: Self| {
            directive.reference(constants::DW_AT_import) == Some(self)
                && directive.parent() == self.parent()
                && self.parent().is_some()
        };
        self.flag(constants::DW_AT_export_symbols) || self.unit.using_directives().any(imports_it)
    }

    /// The names of the scopes around it, outermost first.
    pub fn scope_names(self) -> Vec<Cow<'static, str>> {
        let mut all: Vec<_> = self.qualifiers().map(|scope| names::canonical(scope.name)).collect();
        all.reverse();
        all
    }

    /// Its own name. A `using` declaration has that of what it imports.
    pub fn plain_name(self) -> Option<&'static str> {
        self.name().or_else(|| match self.tag {
            constants::DW_TAG_namespace => Some(ANONYMOUS_NAMESPACE),
            _ => self.reference(constants::DW_AT_import)?.name(),
        })
    }

    pub fn qualified_name(self) -> Option<String> {
        let mut all = self.scope_names();
        all.push(names::canonical(self.plain_name()?));
        Some(all.join("::"))
    }

    /// A function's qualified name, with its parameters if its language has overloads.
    pub fn function_name(self) -> String {
        if let Some(name) = self.linkage_name().and_then(names::demangle_function) {
            return name;
        }
        let name = self.qualified_name().or_else(|| self.linkage_name().map(String::from));
        let name = name.unwrap_or_else(|| "??".into());
        match self.unit.language().is_cpp() {
            true => name + &self.parameter_list(),
            false => name,
        }
    }

    /// Such as `(int, size_t) const`, with typedefs as the source has them.
    fn parameter_list(self) -> String {
        let ty = TypeReader::default().read(self);
        let Kind::Function(signature) = ty.kind() else { return "()".into() };
        let (hidden, declared) = signature.parameters.split_at(signature.artificial);
        let mut list: Vec<_> = declared.iter().map(|ty| ty.unqualified().declaration("")).collect();
        list.extend(signature.is_variadic.then(|| "...".into()));
        let object = hidden.first().map(Type::strip).and_then(Type::target);
        let qualifiers = object.map(|object| object.qualifiers().words()).unwrap_or_default();
        names::canonical(&format!("({}) {qualifiers}", list.join(", "))).into_owned()
    }
}

impl Pattern {
    pub fn new(name: &str, is_wild: bool) -> Self {
        let name = names::canonical(name.trim());
        let name = names::without_abi_tags(&name);
        let relative = name.strip_prefix("::");
        let (path, parameters) = names::split_parameters(relative.unwrap_or(&name));
        Self {
            components: names::components(path).into_iter().map(String::from).collect(),
            parameters: parameters.into(),
            is_wild: is_wild && relative.is_none(),
        }
    }

    pub fn key(&self) -> &str {
        self.components.last().map_or("", |last| names::base(last))
    }

    pub fn matches(&self, die: Die) -> bool {
        let Some(name) = die.plain_name() else { return false };
        let own = Component { name, is_transparent: false };
        let path = std::iter::once(own).chain(die.qualifiers());
        let path = path.map(|component| (component.name, component.is_transparent));
        if !die.is_function() {
            return self.parameters.is_empty() && self.matches_path(path, false);
        }
        // The two spellings differ in typedefs, and in how template arguments are written.
        self.matches_path(path, true)
            && (self.parameters.is_empty()
                || names::parameters_match(&self.parameters, &die.parameter_list()))
            || (self.components.len() > 1 || !self.parameters.is_empty() || name.contains('<'))
                && self.matches_text(&die.function_name())
    }

    /// Whether it names the function or variable with this demangled name.
    pub fn matches_text(&self, name: &str) -> bool {
        let (path, parameters) = names::split_parameters(name);
        let path = names::components(path).into_iter().rev();
        self.matches_path(path.map(|name| (name, name == ANONYMOUS_NAMESPACE)), true)
            && !parameters.contains("[clone .cold")
            && names::parameters_match(&self.parameters, parameters)
    }

    /// `path` starts with the innermost component; each says whether it is transparent.
    fn matches_path<'a>(&self, path: impl Iterator<Item = (&'a str, bool)>, is_code: bool) -> bool {
        let mut wanted = self.components.iter().rev().peekable();
        for (index, (name, is_transparent)) in path.enumerate() {
            let any_arguments = is_code && (self.is_wild || index == 0);
            match wanted.peek() {
                Some(next) if names::component_matches(next, name, any_arguments) => {
                    wanted.next();
                }
                None if self.is_wild => return true,
                _ if is_transparent => {}
                _ => return false,
            }
        }
        wanted.peek().is_none()
    }
}
