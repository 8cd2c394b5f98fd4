//! From one value to another: through pointers, into arrays, and back to addresses.

use std::cell::OnceCell;

use symbols::{Kind, Storage, Type};

use super::{Absence, Data, Place, Value, seen_by};
use crate::classify::{as_array, as_function, element_of, is_integer, is_void, space_of};
use crate::error::{Error, Result, fail};
use crate::{Builtin, Context};

impl Place {
    pub(super) fn offset(&self, bytes: i64, bits: u64) -> Self {
        match self {
            Self::Nowhere => Self::Nowhere,
            Self::Program(location) => {
                Self::Program(location.offset_bytes(bytes).offset_bits(bits))
            }
            Self::Variable { name, bit_offset } => {
                let moved = bytes.wrapping_mul(8).cast_unsigned().wrapping_add(bits);
                let bit_offset = Some(bit_offset.unwrap_or(0).wrapping_add(moved));
                Self::Variable { name: name.clone(), bit_offset }
            }
        }
    }
}

/// The type, or its definition from another module if its own only declares it.
pub fn completed(cx: &dyn Context, ty: &Type) -> Type {
    match ty.strip().kind() {
        Kind::Record(record) if record.is_incomplete() => {
            let whole = cx.program().complete(ty);
            if whole.size() == 0 { ty.clone() } else { whole.qualified(ty.qualifiers()) }
        }
        _ => ty.clone(),
    }
}

impl Value {
    /// What lies `offset` bytes from its start. In memory that may be outside it.
    pub(crate) fn part(&self, ty: Type, offset: i64) -> Self {
        let sliced = self.data.get().and_then(|data| data.slice(offset as u64, ty.size()));
        let data = match sliced {
            Some(data) => data.into(),
            None if self.address().is_some() => OnceCell::new(),
            None => Data::absent(ty.size(), Absence::Unavailable).into(),
        };
        let place = self.place.offset(offset, 0);
        Self { ty, place, bit_size: None, is_read_only: false, data }
    }

    /// What a reference refers to; any other value itself.
    pub fn follow_reference(&self, cx: &mut dyn Context) -> Result<Self> {
        match self.ty.strip().kind() {
            Kind::Reference { target, .. } => self.follow(cx, target),
            _ => Ok(self.clone()),
        }
    }

    pub(crate) fn is_implicit_pointer(&self) -> bool {
        self.implicit_target().is_some()
    }

    fn implicit_target(&self) -> Option<(symbols::Symbol, i64)> {
        self.data.get()?.absence()?;
        match &self.location()?.pieces(self.ty.size().min(8) * 8).first()?.location.storage {
            Storage::ImplicitPointer { target, offset } => Some((target.clone(), *offset)),
            _ => None,
        }
    }

    fn follow(&self, cx: &mut dyn Context, target: &Type) -> Result<Self> {
        let target = completed(cx, target);
        if let Some((symbol, offset)) = self.implicit_target() {
            let whole = cx.outer_variable(&symbol)?.ok_or(Error::OptimizedOut)?;
            return Ok(whole.part(target, offset));
        }
        let space = space_of(&self.ty).unwrap_or_default();
        let address = machine::Address::new(space, self.bits(cx)? as u64);
        Ok(Self::at(target, seen_by(cx, address)))
    }

    /// As an operand: references are followed, and arrays and functions become pointers.
    pub fn decay(&self, cx: &mut dyn Context) -> Result<Self> {
        let value = self.follow_reference(cx)?;
        match value.ty.strip().kind() {
            Kind::Array(array) if !array.is_vector => {
                value.in_memory(cx)?.part(array.element.clone(), 0).address_of(cx)
            }
            Kind::Function(_) => value.address_of(cx),
            _ => Ok(value),
        }
    }

    /// A string or array that only the debugger holds is copied into the program's heap.
    pub(crate) fn in_memory(&self, cx: &mut dyn Context) -> Result<Self> {
        if matches!(self.place, Place::Program(_)) && self.address().is_some() {
            return Ok(self.clone());
        }
        let bytes = self.bytes(cx)?;
        let address = crate::call::allocate(cx, self.ty.size())?;
        cx.write_memory(address, bytes)?;
        Ok(Self::at(self.ty.clone(), address))
    }

    /// `*value`.
    pub fn dereference(&self, cx: &mut dyn Context) -> Result<Self> {
        let value = self.follow_reference(cx)?;
        match value.ty.strip().kind() {
            Kind::Pointer { target, .. } if is_void(target) => {
                fail!("Attempt to dereference a generic pointer.")
            }
            Kind::Pointer { target, .. } => value.follow(cx, target),
            Kind::Array(array) if !array.is_vector => {
                let is_program_value = value.location().is_some() || !cx.has_frame();
                let array_value =
                    if is_program_value { value.clone() } else { value.in_memory(cx)? };
                Ok(array_value.part(array.element.clone(), 0))
            }
            Kind::Function(_) => Ok(value),
            Kind::MemberPointer { .. } => {
                fail!("Attempt to dereference pointer to member without an object")
            }
            Kind::Int { .. } => Ok(Self::at(Builtin::Int.ty(), value.to_address(cx)?)),
            _ => fail!("Attempt to take contents of a non-pointer value."),
        }
    }

    /// `&value`.
    pub fn address_of(&self, cx: &mut dyn Context) -> Result<Self> {
        let value = self.follow_reference(cx)?;
        let is_held_array = value.location().is_none() && as_array(&value.ty).is_some();
        let value = if is_held_array { value.in_memory(cx)? } else { value };
        match value.address() {
            Some(address) => Ok(Self::pointer(&value.ty, address)),
            None => fail!("Attempt to take address of value not located in memory."),
        }
    }

    /// A reference to it, which holds its address.
    pub fn reference(&self, cx: &mut dyn Context, is_rvalue: bool) -> Result<Self> {
        let pointer = self.address_of(cx)?;
        let target = pointer.ty.target().expect("a pointer has a target");
        Ok(pointer.retyped(target.reference(space_of(&pointer.ty).unwrap_or_default(), is_rvalue)))
    }

    /// `value[index]`, of an array or a pointer.
    pub fn index(&self, cx: &mut dyn Context, index: i64) -> Result<Self> {
        let value = self.follow_reference(cx)?;
        match value.ty.strip().kind() {
            Kind::Array(array) => {
                let is_inside = u64::try_from(index).is_ok_and(|at| Some(at) < array.count);
                if !is_inside && (array.is_vector || value.address().is_none()) {
                    fail!("no such vector element");
                }
                let element = completed(cx, &element_of(array));
                let offset = index.wrapping_mul(element.size() as i64);
                Ok(value.part(element, offset))
            }
            Kind::Pointer { target, .. } if as_function(target).is_none() => {
                if value.is_implicit_pointer() && index == 0 {
                    return value.dereference(cx);
                }
                value.advance(cx, index.into())?.dereference(cx)
            }
            _ => match value.ty.strip().name() {
                Some(name) => fail!("cannot subscript something of type `{name}'"),
                None => fail!("cannot subscript requested type"),
            },
        }
    }

    /// `value[index]` with an index of any integer type.
    pub fn subscript(&self, cx: &mut dyn Context, index: &Self) -> Result<Self> {
        let index = index.follow_reference(cx)?;
        if !is_integer(&index.ty) {
            fail!("Can't do that binary op on that type");
        }
        let index = index.to_integer(cx)?;
        self.index(cx, index as i64)
    }

    /// The size of what a pointer points to, for its arithmetic.
    pub(super) fn stride(&self, cx: &dyn Context) -> Result<u64> {
        let target = completed(cx, self.ty.strip().target().unwrap_or(&self.ty));
        match target.size() {
            0 => fail!(
                "Cannot perform pointer math on incomplete type \"{}\", try casting to a known \
                 type, or void *.",
                target.strip().name().unwrap_or_default()
            ),
            size => Ok(size),
        }
    }

    /// A pointer moved by `count` elements.
    pub(super) fn advance(&self, cx: &mut dyn Context, count: i128) -> Result<Self> {
        let moved = self.bits(cx)?.wrapping_add(count.wrapping_mul(self.stride(cx)?.into()));
        Ok(Self::from_integer(self.ty.clone(), moved))
    }

    /// `value@count`.
    pub fn repeat(&self, count: i128) -> Result<Self> {
        let Some(address) = self.address() else {
            fail!("Only values in memory can be extended with '@'.")
        };
        match u64::try_from(count) {
            Ok(count @ 1..) => Ok(Self::at(self.ty.array(Some(count)), address)),
            _ => fail!("Invalid number {count} of repetitions."),
        }
    }

    /// `{a, b, c}`: an array that only the debugger holds.
    pub fn array(cx: &mut dyn Context, elements: &[Self]) -> Result<Self> {
        let Some(first) = elements.first() else { fail!("bad array bounds (0, -1)") };
        let ty = first.ty.array(Some(elements.len() as u64));
        let mut bytes = Vec::with_capacity(super::checked_size(cx, &ty)?);
        for element in elements {
            if element.ty.size() != first.ty.size() {
                fail!("array elements must all be the same size");
            }
            bytes.extend(element.bytes(cx)?);
        }
        Ok(Self::from_bytes(ty, &bytes))
    }
}
