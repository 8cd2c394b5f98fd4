//! Casts and implicit conversions.

use machine::{Address, Space};
use symbols::{Base, BaseOffset, Kind, Type};

use super::access::completed;
use super::{Value, routes_to_base};
use crate::classify::{
    as_array, as_vector, float_layout, is_integer, is_number, is_record, is_reference, is_void,
    pointee, referent, space_of,
};
use crate::error::{Error, Result, fail};
use crate::{Context, registers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    /// C's cast, which also serves for `static_cast` and `const_cast`.
    Plain,
    Dynamic,
    Reinterpret,
}

impl Value {
    /// `(ty) value`. A pointer stays in its address space unless `ty` names another.
    pub fn cast(&self, cx: &mut dyn Context, ty: &Type) -> Result<Self> {
        let source = referent(&self.ty);
        let own_space = match source.strip().kind() {
            Kind::Array(_) => self.follow_reference(cx)?.address().map(|address| address.space),
            _ => space_of(source),
        };
        match (ty.strip().kind(), own_space) {
            (Kind::Pointer { target, space: Space::Global }, Some(own)) if own != Space::Global => {
                self.convert(cx, &target.pointer_in(own).qualified(ty.qualifiers()))
            }
            _ => self.convert(cx, ty),
        }
    }

    pub fn cast_as(&self, cx: &mut dyn Context, cast: Cast, ty: &Type) -> Result<Self> {
        match cast {
            Cast::Plain => self.cast(cx, ty),
            Cast::Dynamic => self.dynamic_cast(cx, ty),
            Cast::Reinterpret => self.reinterpret(cx, ty),
        }
    }

    /// To exactly this type, as an assignment or an argument is converted.
    pub fn convert(&self, cx: &mut dyn Context, ty: &Type) -> Result<Self> {
        if self.ty.identity() == ty.identity() {
            return Ok(self.clone());
        }
        let value = self.follow_reference(cx)?;
        let bits = match ty.strip().kind() {
            Kind::Void => return Ok(Self::from_bytes(ty.clone(), &[])),
            Kind::Reference { target, rvalue, .. } => {
                return value.relabel(cx, target)?.reference(cx, *rvalue);
            }
            Kind::Array(_) => return value.to_array(cx, ty),
            Kind::Complex(part) => return value.to_complex(cx, ty, part),
            Kind::Pointer { target, space } => match value.to_pointer(cx, target, *space)? {
                Some(offset) => offset.into(),
                None => return value.relabel(cx, ty),
            },
            _ => match value.to_scalar(cx, ty)? {
                Some(bits) => bits,
                None => return value.relabel(cx, ty),
            },
        };
        Ok(Self::from_integer(ty.clone(), bits))
    }

    /// The bits of a number of type `ty`, if the value converts to one.
    fn to_scalar(&self, cx: &mut dyn Context, ty: &Type) -> Result<Option<i128>> {
        let source = self.ty.strip();
        if let (Kind::Complex(part), true) = (source.kind(), is_number(ty)) {
            return self.part(part.clone(), 0).to_scalar(cx, ty);
        }
        if let Some(layout) = float_layout(ty).filter(|_| is_number(source)) {
            return Ok(Some(layout.encode(self.to_real(cx)?) as i128));
        }
        let is_whole = is_integer(ty) || registers::is_flags(ty);
        let is_address = match source.kind() {
            Kind::Pointer { .. } | Kind::Function(_) | Kind::NullPointer => true,
            Kind::Array(array) if array.is_vector && is_whole && ty.size() != source.size() => {
                fail!("can only cast vector to scalar of same size")
            }
            Kind::Array(array) => !array.is_vector,
            _ => false,
        };
        Ok(Some(match ty.strip().kind() {
            Kind::MemberPointer { target, .. } if is_integer(source) && !self.is_true(cx)? => {
                -i128::from(!matches!(target.strip().kind(), Kind::Function(_)))
            }
            Kind::Bool if is_address || is_number(source) => self.is_true(cx)?.into(),
            _ if is_whole && is_address => {
                // The generic address is the number that leads back to the same bytes.
                let address = self.to_address(cx)?;
                address.to_generic().unwrap_or(address).offset.into()
            }
            _ if is_whole && (is_number(source) || registers::is_flags(source)) => {
                self.to_integer(cx)?
            }
            _ if is_whole && matches!(source.kind(), Kind::MemberPointer { .. }) => {
                self.bits(cx)?
            }
            _ => return Ok(None),
        }))
    }

    /// The offset that a pointer to `target` in `space` would hold, if the value converts to one.
    fn to_pointer(&self, cx: &mut dyn Context, target: &Type, space: Space) -> Result<Option<u64>> {
        let source = self.decay(cx)?;
        let Some(from) = pointee(&source.ty) else {
            let converts =
                is_integer(&source.ty) || matches!(source.ty.strip().kind(), Kind::NullPointer);
            return converts.then(|| Ok(source.to_integer(cx)? as u64)).transpose();
        };
        let mut address = source.to_address(cx)?;
        if is_record(from) && is_record(target) && source.is_true(cx)? {
            let related = source.dereference(cx)?.to_related_class(cx, target)?;
            address = related.and_then(|object| object.address()).unwrap_or(address);
        }
        move_to_space(address, space).map(Some)
    }

    /// The same bytes as another type, which is how records and odd pairs of types convert.
    fn relabel(&self, cx: &mut dyn Context, ty: &Type) -> Result<Self> {
        let ty = completed(cx, ty);
        if is_record(&ty)
            && is_record(&self.ty)
            && let Some(related) = self.to_related_class(cx, &ty)?
        {
            Ok(related.retyped(ty))
        } else if ty.size() == self.ty.size() || self.address().is_some() {
            Ok(self.part(ty, 0))
        } else {
            fail!("Invalid cast.")
        }
    }

    fn subobject(&self, cx: &mut dyn Context, class: &Type) -> Result<Option<Self>> {
        let mut found: Option<Self> = None;
        for route in routes_to_base(&self.ty, class) {
            let object =
                route.iter().try_fold(self.clone(), |object, base| object.base(cx, base))?;
            if found.as_ref().is_some_and(|first| first.address() != object.address()) {
                let [class, own] =
                    [class, &self.ty].map(|ty| ty.strip().name().unwrap_or_default());
                fail!("base class '{class}' is ambiguous in type '{own}'");
            }
            found = Some(object);
        }
        Ok(found)
    }

    /// The object as one of its bases, or as a class derived from it.
    fn to_related_class(&self, cx: &mut dyn Context, class: &Type) -> Result<Option<Self>> {
        if let Some(base) = self.subobject(cx, class)? {
            return Ok(Some(base));
        }
        let routes = routes_to_base(class, &self.ty);
        let Some(route) = routes.first().filter(|_| self.address().is_some()) else {
            return Ok(None);
        };
        if let Some(whole) = self.whole_object(cx)
            && let Some(derived) = whole.subobject(cx, class)?
        {
            return Ok(Some(derived));
        }
        let fixed = |base: &&Base| match base.offset {
            BaseOffset::Fixed(offset) => Some(offset as i64),
            BaseOffset::Virtual(_) => None,
        };
        let offset = route.iter().try_fold(0i64, |sum, base| Some(sum.wrapping_sub(fixed(base)?)));
        Ok(offset.map(|offset| self.part(class.clone(), offset)))
    }

    fn to_array(&self, cx: &mut dyn Context, ty: &Type) -> Result<Self> {
        let array = as_array(ty).expect("an array type");
        let (size, element_size) = (self.ty.size(), array.element.size());
        if array.count.is_none() && element_size > 0 {
            if !size.is_multiple_of(element_size) {
                cx.warn("array element type size does not divide object size in cast");
            }
            return Ok(self.part(array.element.array(Some(size / element_size)), 0));
        }
        if array.is_vector && size != ty.size() {
            if as_vector(&self.ty).is_some() {
                fail!("Cannot convert between vector values of different sizes");
            } else if is_number(&self.ty) {
                fail!("can only cast scalar to vector of same size");
            }
        }
        super::checked_size(cx, ty)?;
        self.relabel(cx, ty)
    }

    fn to_complex(&self, cx: &mut dyn Context, ty: &Type, part: &Type) -> Result<Self> {
        let Some([real, imaginary]) = self.complex_parts() else {
            fail!("cannot cast non-number to complex")
        };
        let parts = [real.convert(cx, part)?, imaginary.convert(cx, part)?];
        Ok(Self::array(cx, &parts)?.retyped(ty.clone()))
    }

    /// The real and imaginary parts of any number.
    pub(crate) fn complex_parts(&self) -> Option<[Self; 2]> {
        match self.ty.strip().kind() {
            Kind::Complex(part) => {
                Some([0, part.size()].map(|at| self.part(part.clone(), at as i64)))
            }
            _ if is_number(&self.ty) => {
                Some([self.clone(), Self::from_bytes(self.ty.clone(), &[])])
            }
            _ => None,
        }
    }

    fn reinterpret(&self, cx: &mut dyn Context, ty: &Type) -> Result<Self> {
        if let Kind::Reference { target, rvalue, .. } = ty.strip().kind() {
            let address = self.address_of(cx)?.to_address(cx)?;
            return Self::at(target.clone(), address).reference(cx, *rvalue);
        }
        let value = self.decay(cx)?;
        match (value.ty.strip().kind(), ty.strip().kind()) {
            (Kind::Pointer { .. }, Kind::Pointer { .. }) => {
                Self::pointer(&Type::void(), value.to_address(cx)?).cast(cx, ty)
            }
            (Kind::Pointer { .. } | Kind::Int { .. }, Kind::Pointer { .. } | Kind::Int { .. })
            | (Kind::MemberPointer { .. }, Kind::MemberPointer { .. } | Kind::Int { .. }) => {
                value.cast(cx, ty)
            }
            _ if value.ty == *ty => value.cast(cx, ty),
            _ => fail!("Invalid reinterpret_cast"),
        }
    }

    fn dynamic_cast(&self, cx: &mut dyn Context, ty: &Type) -> Result<Self> {
        let Some(class) = ty.strip().target().filter(|_| space_of(ty).is_some()) else {
            fail!("Argument to dynamic_cast must be a pointer or reference type")
        };
        if !is_record(class) && !is_void(class) {
            fail!("Argument to dynamic_cast must be pointer to class or `void *'");
        }
        let mut object = self.follow_reference(cx)?;
        if !is_reference(ty) {
            if !object.is_true(cx)? {
                return Ok(Self::from_integer(ty.clone(), 0));
            } else if pointee(&object.ty).is_none() {
                fail!("Argument to dynamic_cast does not have pointer type");
            }
            object = object.dereference(cx)?;
        }
        if !is_record(&object.ty) {
            fail!("Argument to dynamic_cast does not have class type");
        }
        let mut found = object.subobject(cx, class)?;
        if found.is_none() {
            let whole = object.whole_object(cx).ok_or_else(|| {
                Error::new("Couldn't determine value's most derived type for dynamic_cast")
            })?;
            found = if is_void(class) {
                Some(whole)
            } else {
                whole.subobject(cx, class).ok().flatten()
            };
        }
        match found {
            Some(found) if is_reference(ty) => found.convert(cx, ty),
            Some(found) => found.address_of(cx)?.cast(cx, ty),
            None if is_reference(ty) => fail!("dynamic_cast failed"),
            None => Ok(Self::from_integer(ty.clone(), 0)),
        }
    }
}

/// The offset by which a pointer in `space` reaches `address`.
fn move_to_space(address: Address, space: Space) -> Result<u64> {
    let resolved = address.resolve_generic();
    match (space, address.to_generic()) {
        _ if address.space == space => Ok(address.offset),
        _ if address.offset == address.space.null() => Ok(space.null()),
        // Older compilers give generic pointers no space of their own.
        (Space::Generic | Space::Global, Some(generic)) => Ok(generic.offset),
        _ if resolved.space == space => Ok(resolved.offset),
        _ => fail!(
            "Cannot convert pointer-to-'{}' to a pointer-to-'{}'",
            address.space.name(),
            space.name()
        ),
    }
}
