//! `object.name`, `Class::name`, and pointers to members.

use machine::Address;
use symbols::{Kind, Signature, Type};

use super::Evaluator;
use crate::classify::{MAX_NESTING, as_function, is_record, is_reference, pointee};
use crate::error::{Error, Result, fail};
use crate::parse::{Member, Node};
use crate::value::{Item, find_member, routes_to_base};
use crate::{Builtin, Value, call};

impl Evaluator<'_> {
    /// The object to the left of `.` or `->`, as the class that qualifies the name, if one does.
    pub(super) fn object(&mut self, member: &Member) -> Result<Value> {
        let mut object = self.operand(&member.object)?;
        for _ in 0..MAX_NESTING {
            let has_arrow = || matches!(find_member(object.ty(), "operator->"), Ok(Some(_)));
            if !member.is_arrow || !self.is_cpp || !has_arrow() {
                break;
            }
            object = self.call_operator("->", vec![object])?.follow_reference(self.cx)?;
        }
        if member.is_arrow || member.class.is_some() {
            object = object.record_behind(self.cx, member.is_arrow)?;
        }
        match &member.class {
            Some(class) if routes_to_base(object.ty(), class).is_empty() => {
                fail!("`{}' is not a base class of the object.", class.declaration(""))
            }
            Some(class) => object.convert(self.cx, class),
            None => Ok(object),
        }
    }

    pub(super) fn member(&mut self, member: &Member) -> Result<Value> {
        let object = self.object(member)?;
        let mut result = object.member(self.cx, &member.name);
        if result.is_err() && self.cx.state().print.object {
            result = object.with_dynamic_type(self.cx).member(self.cx, &member.name);
        }
        if let (Err(Error::Memory(_)), true) = (&result, self.is_dry) {
            let class = object.record_behind(self.cx, member.is_arrow)?;
            return self.scoped(class.ty(), &member.name);
        }
        result
    }

    /// `this`, if the expression stands in a method of `class` or of a class derived from it.
    pub(super) fn this_as(&mut self, class: &Type) -> Option<Value> {
        let this = self.cx.program().lookup_local("this", self.scope)?;
        let object = self.variable(&this).ok()?.dereference(self.cx).ok()?;
        routes_to_base(object.ty(), class).first()?;
        object.convert(self.cx, class).ok()
    }

    /// `Class::name`.
    pub(super) fn scoped(&mut self, class: &Type, name: &str) -> Result<Value> {
        let Some(found) = find_member(class, name)? else {
            fail!("There is no field named {name}")
        };
        match &found.item {
            Item::Static(field) => Value::static_member(self.cx, found.owner, field),
            Item::Methods(methods) => match call::sole(methods, name) {
                Ok(method) if self.is_dry => call::method_value(self.cx, None, found.owner, method)
                    .or_else(|_| Ok(Value::at(method.ty.clone(), Address::default()))),
                method => call::method_value(self.cx, None, found.owner, method?),
            },
            Item::Field(field) if self.is_dry => {
                Ok(Value::at(field.ty.clone(), Address::default()))
            }
            Item::Field(_) => match self.this_as(class) {
                Some(object) => object.member(self.cx, name),
                None => fail!("Cannot reference non-static field \"{name}\""),
            },
        }
    }

    /// `&Class::name`.
    pub(super) fn scoped_address(&mut self, class: &Type, name: &str) -> Result<Value> {
        let Some(found) = find_member(class, name)? else {
            fail!("There is no field named {name}")
        };
        match &found.item {
            Item::Field(field) if field.bits.is_some() || is_reference(&field.ty) => {
                fail!("pointers to bitfield and reference members are not allowed")
            }
            Item::Field(field) => match found.fixed_offset() {
                Some(offset) => {
                    Ok(Value::from_integer(field.ty.member_pointer(class), offset.into()))
                }
                None => Ok(Value::from_integer(
                    field.ty.member_pointer(found.owner),
                    field.offset.into(),
                )),
            },
            Item::Methods(methods) if !methods[0].is_static => {
                let method = call::sole(methods, name)?;
                let word = match method.vtable_slot.filter(|_| method.is_virtual) {
                    Some(slot) => slot.wrapping_mul(8) | 1,
                    None => self.scoped(class, name)?.to_address(self.cx)?.offset,
                };
                Ok(Value::from_integer(method.ty.member_pointer(found.owner), word.into()))
            }
            _ => self.scoped(class, name)?.address_of(self.cx),
        }
    }

    /// The object and the member that `object.*pointer` names. A method is a function value.
    pub(super) fn bound_member(&mut self, object: &Node, pointer: &Node) -> Result<(Value, Value)> {
        let (object, pointer) = (self.operand(object)?, self.operand(pointer)?);
        let Kind::MemberPointer { class, target } = pointer.ty().strip().kind() else {
            fail!("non-pointer-to-member value used in pointer-to-member construct")
        };
        let object =
            if pointee(object.ty()).is_some() { object.dereference(self.cx)? } else { object };
        if !is_record(object.ty()) {
            fail!("Attempt to extract a component of a value that is not a structure.");
        }
        let object = object.convert(self.cx, class)?;
        let word = pointer.part(Builtin::Long.ty(), 0).bits(self.cx)? as i64;
        let Some(signature) = as_function(target) else {
            return Ok((object.clone(), object.part(target.clone(), word)));
        };
        let adjustment = pointer.part(Builtin::Long.ty(), 8).bits(self.cx)? as i64;
        let object = object.part(class.clone(), adjustment);
        let is_virtual = word & 1 != 0 && !self.is_dry;
        let code = if is_virtual { object.vtable_entry(self.cx, word - 1)? } else { word };
        Ok((object, Value::at(with_this(signature, class), Address::global(code as u64))))
    }

    pub(super) fn pointed_member(&mut self, object: &Node, pointer: &Node) -> Result<Value> {
        Ok(self.bound_member(object, pointer)?.1)
    }
}

/// A method's type, with `this` first even if the type was typed without it.
fn with_this(signature: &Signature, class: &Type) -> Type {
    let mut signature = signature.clone();
    if signature.artificial == 0 {
        signature.parameters.insert(0, class.pointer());
        signature.artificial = 1;
    }
    Type::function(signature)
}
