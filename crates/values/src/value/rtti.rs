//! The class that an object really has, which its vtable tells.

use symbols::{Kind, Type};

use super::Value;
use crate::Context;
use crate::classify::{has_vtable, referent};

/// Where a vtable keeps the distance from an object to the whole object that holds it.
const OFFSET_TO_TOP: i64 = -16;

impl Value {
    /// The most derived object of which this one is a part, if its vtable is intact.
    pub fn whole_object(&self, cx: &mut dyn Context) -> Option<Self> {
        if !has_vtable(&self.ty) {
            return None;
        }
        // The pointer is at the very end of a table that has no functions.
        let inside = self.vtable(cx).ok()?.offset.checked_sub(1)?;
        let table = cx.program().elf_symbol_at(inside)?.name();
        let scope = cx.scope();
        let class = cx.program().lookup_type(table.strip_prefix("vtable for ")?, &scope)?;
        let class = cx.program().complete(&class).qualified(self.ty.strip_typedefs().qualifiers());
        // While a base's constructor or destructor runs, the vtable is that base's.
        if class != self.ty && !super::routes_to_base(&self.ty, &class).is_empty() {
            return None;
        }
        let offset = self.vtable_entry(cx, OFFSET_TO_TOP).ok()?;
        (self.address().is_some() || class == self.ty).then(|| self.part(class, offset))
    }

    /// An object, or a pointer or reference to one, as its most derived class. Others are unchanged.
    #[must_use]
    pub fn with_dynamic_type(&self, cx: &mut dyn Context) -> Self {
        let derived = match self.ty.strip().kind() {
            Kind::Pointer { target, .. } if has_vtable(target) => {
                let whole = self.dereference(cx).ok().and_then(|object| object.whole_object(cx));
                whole.and_then(|whole| whole.address_of(cx).ok())
            }
            Kind::Reference { rvalue, .. } if has_vtable(referent(&self.ty)) => {
                let object = self.follow_reference(cx).ok();
                let whole = object.and_then(|object| object.whole_object(cx));
                whole.and_then(|whole| whole.reference(cx, *rvalue).ok())
            }
            _ => return self.whole_object(cx).unwrap_or_else(|| self.clone()),
        };
        let requalified = |value: Self| value.retyped(value.ty.qualified(self.ty.qualifiers()));
        derived.map_or_else(|| self.clone(), requalified)
    }

    pub fn dynamic_type(&self, cx: &mut dyn Context) -> Type {
        self.with_dynamic_type(cx).ty
    }
}
