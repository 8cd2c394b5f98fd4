//! Types as C++ declarations, as they appear in the names of functions.

use super::{Kind, Qualifiers, Signature, Type};

impl Type {
    /// Declares `name`, which may be empty, to have this type: `int (*name)[3]`.
    pub fn declaration(&self, name: &str) -> String {
        let qualifiers = self.qualifiers().words();
        let ty = self.unqualified();
        let indirect = |target: &Type, sigil: &str| {
            let spaced = if qualifiers.is_empty() { "" } else { " " };
            let gap = if name.is_empty() { "" } else { spaced };
            let inner = format!("{sigil}{spaced}{qualifiers}{gap}{name}");
            match target.unqualified().kind() {
                Kind::Array(_) | Kind::Function(_) => target.declaration(&format!("({inner})")),
                _ => target.declaration(&inner),
            }
        };
        match ty.kind() {
            _ if ty.name().is_some() => {}
            Kind::Pointer { target, .. } => return indirect(target, "*"),
            Kind::Reference { target, rvalue, .. } => {
                return indirect(target, if *rvalue { "&&" } else { "&" });
            }
            Kind::MemberPointer { class, target } => {
                return indirect(target, &format!("{}::*", class.name().unwrap_or("?")));
            }
            Kind::Array(array) => {
                let count = array.count.map(|count| count.to_string()).unwrap_or_default();
                let element = array.element.qualified(self.qualifiers());
                return element.declaration(&format!("{name}[{count}]"));
            }
            Kind::Function(signature) => {
                return signature.returns.declaration(&format!("{name}({})", signature.list()));
            }
            _ => {}
        }
        let base = ty.base_name();
        let words = [qualifiers.as_str(), &base, name];
        words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    }

    fn base_name(&self) -> String {
        match (self.kind(), self.name()) {
            (Kind::Record(record), Some(name)) if record.is_c => {
                format!("{} {name}", record.kind.keyword())
            }
            (Kind::Record(record), None) => format!("{} {{...}}", record.kind.keyword()),
            (Kind::Enum(_), None) => "enum {...}".into(),
            (_, name) => name.unwrap_or("?").into(),
        }
    }
}

impl Qualifiers {
    /// Such as `const volatile`.
    pub fn words(self) -> String {
        let all = [
            (self.is_const, "const"),
            (self.is_volatile, "volatile"),
            (self.is_restrict, "restrict"),
            (self.is_atomic, "_Atomic"),
        ];
        all.into_iter().filter(|(set, _)| *set).map(|(_, word)| word).collect::<Vec<_>>().join(" ")
    }
}

impl Signature {
    /// What stands between the parentheses.
    fn list(&self) -> String {
        let mut list: Vec<_> = self.parameters.iter().map(|ty| ty.declaration("")).collect();
        if self.is_variadic {
            list.push("...".into());
        } else if list.is_empty() && self.is_prototyped {
            list.push("void".into());
        }
        list.join(", ")
    }
}
