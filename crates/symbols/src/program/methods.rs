//! Finds the code of a method that a class declares.

use super::{Program, Scope};
use crate::dwarf::Pattern;
use crate::{Kind, Method, Symbol, Type, names};

impl Program {
    /// The address of a method of `class`, unless it was always inlined or never used.
    pub fn method_code(&self, class: &Type, method: &Method, scope: &Scope) -> Option<u64> {
        let linked = method.linkage_name.as_deref().and_then(|name| {
            // gcc declares constructors and destructors under names that no code has.
            self.lookup_elf(name, scope)
                .or_else(|| self.lookup_elf(&names::demangle_function(name)?, scope))
        });
        linked.map(|symbol| symbol.address).or_else(|| {
            let Some(class_name) = class.strip().name() else {
                return self.lambda_code(class, method, scope);
            };
            let name = format!("::{class_name}::{}", method.name);
            let declared = |ty: &Type| match ty.kind() {
                Kind::Function(signature) => signature.parameters[signature.artificial..].to_vec(),
                _ => Vec::new(),
            };
            let is_it = |function: &Symbol| {
                declared(&function.ty()) == declared(&method.ty)
                    && function.full_name().ends_with("const") == method.is_const
            };
            Some(self.overloads(&name, scope).into_iter().find(is_it)?.address()?.offset)
        })
    }

    /// A closure's class has no name, so its method is known by the type of its `this`.
    fn lambda_code(&self, class: &Type, method: &Method, scope: &Scope) -> Option<u64> {
        let (module, pattern) = (scope.module.as_ref()?, Pattern::new(&method.name, true));
        let is_it = |function: &Symbol| match function.ty().kind() {
            Kind::Function(signature) => {
                signature.parameters.first().and_then(|this| this.strip().target()) == Some(class)
            }
            _ => false,
        };
        let named = module.named(pattern.key()).filter(|die| die.is_function());
        let functions = named.map(|die| Symbol::new(module, die, None));
        Some(functions.filter(is_it).find_map(|function| function.address())?.offset)
    }
}
