//! Types as `whatis` and `ptype` show them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use symbols::{Enum, Kind, Language, Qualifiers, Signature, Type};

use crate::Context;
use crate::classify::MAX_NESTING;
use crate::value::completed;

/// The flags of `ptype`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeOptions {
    /// Do not put a class's own typedefs and template parameters in place of their types.
    pub raw: bool,
    pub methods: bool,
    pub typedefs: bool,
    /// Show where each field lies, and the holes between them.
    pub offsets: bool,
    pub hex: bool,
    /// How many levels of types declared in a class are shown.
    pub nested_types: usize,
}

impl Default for TypeOptions {
    fn default() -> Self {
        Self {
            raw: false,
            methods: true,
            typedefs: true,
            offsets: false,
            hex: false,
            nested_types: 0,
        }
    }
}

/// How much of a record or an enumeration is spelled out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// Its name, or `{...}`.
    Name,
    /// Its body only if it has no name.
    Anonymous,
    /// Its body, through any typedefs.
    Body,
}

/// Records that each hold several of the next multiply, long before they nest too deep.
const MOST_BODIES: usize = 10_000;

#[derive(Clone)]
pub(super) struct Describer<'a> {
    pub debugger: Option<&'a dyn Debugger>,
    pub is_cpp: bool,
    pub options: TypeOptions,
    /// How many bodies are open around it.
    pub level: usize,
    /// How many have been opened in all.
    bodies: Rc<Cell<usize>>,
    /// Of the record that is being described, from the outermost one.
    pub offset: u64,
    /// The short names that types go by in the class that is being described.
    pub aliases: Vec<(String, String)>,
}

/// What a description may ask of the context, from any depth of its recursion.
pub(super) trait Debugger {
    fn completed(&self, ty: &Type) -> Type;
    fn alias(&self, ty: &Type) -> Option<String>;
}

impl Debugger for RefCell<&mut dyn Context> {
    fn completed(&self, ty: &Type) -> Type {
        completed(*self.borrow(), ty)
    }

    fn alias(&self, ty: &Type) -> Option<String> {
        self.borrow_mut().type_alias(ty)
    }
}

impl Describer<'_> {
    fn new(language: Language, options: TypeOptions) -> Self {
        let is_cpp = language.is_cpp();
        let (bodies, aliases) = Default::default();
        Self { debugger: None, is_cpp, options, level: 0, bodies, offset: 0, aliases }
    }
}

/// As `whatis` shows the type of a value.
pub fn type_name(ty: &Type, language: Language) -> String {
    declare(ty, "", language)
}

/// A declaration of `name`, such as `int (*name)[3]`.
pub fn declare(ty: &Type, name: &str, language: Language) -> String {
    Describer::new(language, TypeOptions::default()).declare(ty, name, Detail::Name)
}

/// As `ptype` shows it, after `type = `.
pub fn describe_type(cx: &mut dyn Context, ty: &Type, options: &TypeOptions) -> String {
    describe(cx, ty, options, Detail::Body)
}

/// As [`type_name`], but with the names that scripts give types, unless the options are raw.
pub fn short_type_name(cx: &mut dyn Context, ty: &Type, options: &TypeOptions) -> String {
    describe(cx, ty, options, Detail::Name)
}

fn describe(cx: &mut dyn Context, ty: &Type, options: &TypeOptions, detail: Detail) -> String {
    let describer = Describer::new(cx.language(), *options);
    Describer { debugger: Some(&RefCell::new(cx)), ..describer }.declare(ty, "", detail)
}

fn joined(words: &[&str]) -> String {
    words.iter().copied().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Describer<'_> {
    pub fn declare(&self, ty: &Type, name: &str, detail: Detail) -> String {
        let (mut ty, mut declarator) = (ty.clone(), name.to_owned());
        let mut is_indirect = false;
        // Each turn moves the outermost layer of the type into the declarator.
        loop {
            if detail == Detail::Body {
                ty = ty.strip_typedefs();
            }
            let (qualifiers, bare) = (self.qualifiers(ty.qualifiers()), ty.unqualified());
            let alias = if detail == Detail::Body { None } else { self.alias(bare) };
            let is_named =
                bare.name().is_some() && !(detail == Detail::Body && bare.target().is_some());
            let sigil = match bare.kind() {
                _ if alias.is_some() || is_named => None,
                Kind::Pointer { .. } => Some("*".into()),
                Kind::Reference { rvalue, .. } => Some(if *rvalue { "&&" } else { "&" }.into()),
                Kind::MemberPointer { class, .. } => {
                    Some(format!("{}::*", class.name().unwrap_or("?")))
                }
                _ => None,
            };
            let enclosed = if is_indirect { format!("({declarator})") } else { declarator.clone() };
            is_indirect = sigil.is_some();
            (declarator, ty) = match (sigil, bare.kind()) {
                (Some(sigil), _) => {
                    let gap = if qualifiers.is_empty()
                        || declarator.is_empty()
                        || declarator.starts_with('[')
                    {
                        ""
                    } else {
                        " "
                    };
                    let head = joined(&[&sigil, &qualifiers]);
                    (
                        format!("{head}{gap}{declarator}"),
                        bare.target().expect("an indirection").clone(),
                    )
                }
                (_, Kind::Array(array)) if alias.is_none() && !is_named => {
                    let count = array.count.map(|count| count.to_string());
                    let count = count.unwrap_or_else(|| {
                        if array.is_variable_length { "variable length" } else { "" }.into()
                    });
                    let declarator = match array.is_vector {
                        true => {
                            joined(&[&enclosed, &format!("__attribute__ ((vector_size({count})))")])
                        }
                        false => format!("{enclosed}[{count}]"),
                    };
                    (declarator, array.element.qualified(ty.qualifiers()))
                }
                (_, Kind::Function(signature)) if alias.is_none() && !is_named => (
                    format!("{enclosed}({})", self.parameters(signature, 0)),
                    signature.returns.clone(),
                ),
                _ => {
                    let base = alias.unwrap_or_else(|| self.base(bare, detail));
                    return joined(&[&qualifiers, &base, &declarator]);
                }
            };
        }
    }

    fn qualifiers(&self, qualifiers: Qualifiers) -> String {
        let words = qualifiers.words();
        if self.is_cpp { words.replace("restrict", "__restrict__") } else { words }
    }

    fn alias(&self, ty: &Type) -> Option<String> {
        let text = if self.aliases.is_empty() { String::new() } else { ty.declaration("") };
        let own =
            self.aliases.iter().find(|(long, _)| *long == text).map(|(_, short)| short.clone());
        own.or_else(|| {
            self.debugger.filter(|_| !self.options.raw && ty.name().is_some())?.alias(ty)
        })
    }

    /// A template's name with the short names of its arguments.
    pub fn with_aliases(&self, name: &str) -> String {
        let mut name = name.to_owned();
        for (long, short) in &self.aliases {
            for (before, after) in ["<", ", "]
                .into_iter()
                .flat_map(|before| [">", " >", ",", "*", "&"].map(|after| (before, after)))
            {
                name = name
                    .replace(&format!("{before}{long}{after}"), &format!("{before}{short}{after}"));
            }
        }
        name
    }

    /// What stands between the parentheses, without the first `skipped` parameters.
    pub fn parameters(&self, signature: &Signature, skipped: usize) -> String {
        let shown =
            signature.parameters.iter().enumerate().skip(skipped).map(|(index, ty)| match index {
                _ if index >= signature.artificial => ty.clone(),
                0 => ty.qualified(Qualifiers::CONST),
                _ => ty.unqualified().clone(),
            });
        let mut list: Vec<_> = shown.map(|ty| self.declare(&ty, "", Detail::Name)).collect();
        if signature.is_variadic && (signature.is_prototyped || !list.is_empty()) {
            list.push("...".into());
        } else if list.is_empty() && (signature.is_prototyped || self.is_cpp) {
            list.push("void".into());
        }
        list.join(", ")
    }

    fn base(&self, ty: &Type, detail: Detail) -> String {
        let name = ty.name().unwrap_or_default();
        let keyword = match ty.kind() {
            Kind::Record(record) => record.kind.keyword(),
            Kind::Enum(_) => "enum",
            Kind::Namespace if detail == Detail::Body => return format!("namespace {name}"),
            _ => return name.into(),
        };
        let has_body = detail == Detail::Body || detail == Detail::Anonymous && name.is_empty();
        match ty.kind() {
            Kind::Enum(enumeration) if has_body => self.enumeration(name, enumeration),
            _ if has_body && self.level < MAX_NESTING && self.bodies.get() < MOST_BODIES => {
                self.bodies.update(|count| count + 1);
                let ty =
                    self.debugger.map_or_else(|| ty.clone(), |debugger| debugger.completed(ty));
                self.record(ty.strip(), detail)
            }
            _ if name.is_empty() => format!("{keyword} {{...}}"),
            _ if self.is_cpp => self.with_aliases(name),
            _ => format!("{keyword} {name}"),
        }
    }

    fn enumeration(&self, name: &str, enumeration: &Enum) -> String {
        let mut expected = 0;
        let mut list = Vec::new();
        for symbols::Enumerator { name, value } in &enumeration.enumerators {
            list.push(if *value == expected { name.clone() } else { format!("{name} = {value}") });
            expected = value.wrapping_add(1);
        }
        let stored = enumeration.underlying.as_ref().filter(|_| self.is_cpp);
        let stored = stored.map(|ty| format!(": {}", ty.strip().name().unwrap_or_default()));
        let keyword = if enumeration.is_scoped { "enum class" } else { "enum" };
        joined(&[keyword, name, &stored.unwrap_or_default(), &format!("{{{}}}", list.join(", "))])
    }
}
