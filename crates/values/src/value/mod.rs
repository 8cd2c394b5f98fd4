//! A value: a type, a place, and contents that are read when first wanted.

mod access;
mod arithmetic;
mod assign;
mod cast;
mod data;
mod members;
mod rtti;

use std::cell::OnceCell;
use std::rc::Rc;

use machine::{Address, Architecture, Space};
use symbols::{Kind, Location, Storage, Symbol, Type};

pub(crate) use access::completed;
pub use arithmetic::{Binary, Unary};
pub(crate) use assign::overwrite_bits;
pub use cast::Cast;
pub use data::Absence;
pub(crate) use data::Data;
pub(crate) use members::{Item, find_member, routes_to_base};

use crate::classify::{self, float_layout, is_signed, space_of};
use crate::error::{Error, Result, fail};
use crate::float::Real;
use crate::{Builtin, Context};

/// No setting lets one value hold more.
const LARGEST_VALUE: u64 = 1 << 30;

#[derive(Clone, Debug)]
pub struct Value {
    ty: Type,
    place: Place,
    /// Of a bit-field, whose contents are widened to its type.
    bit_size: Option<u32>,
    is_read_only: bool,
    /// Only a value in memory is ever without its contents.
    data: OnceCell<Data>,
}

#[derive(Clone, Debug)]
enum Place {
    Nowhere,
    Program(Location),
    /// In a convenience variable: the whole of it, or a part.
    Variable {
        name: Rc<str>,
        bit_offset: Option<u64>,
    },
}

/// Making values.
impl Value {
    fn unplaced(ty: Type, data: Data) -> Self {
        Self { ty, place: Place::Nowhere, bit_size: None, is_read_only: false, data: data.into() }
    }

    /// The bytes are cut or padded with zeros to the type's size.
    pub fn from_bytes(ty: Type, bytes: &[u8]) -> Self {
        let data = Data::sized(bytes, ty.size().min(LARGEST_VALUE) as usize);
        Self::unplaced(ty, data)
    }

    /// Any type of at most 16 bytes, from the low bits of `integer`.
    pub fn from_integer(ty: Type, integer: i128) -> Self {
        Self::from_bytes(ty, &integer.to_le_bytes())
    }

    pub fn int(integer: i32) -> Self {
        Self::from_integer(Builtin::Int.ty(), integer.into())
    }

    pub fn double(number: f64) -> Self {
        Self::from_bytes(Builtin::Double.ty(), &number.to_le_bytes())
    }

    pub fn void() -> Self {
        Self::from_bytes(Builtin::Void.ty(), &[])
    }

    /// An array of `char` that ends with a zero.
    pub fn text(text: &str) -> Self {
        Self::from_bytes(Builtin::Char.ty().array(Some(text.len() as u64 + 1)), text.as_bytes())
    }

    pub fn pointer(target: &Type, address: Address) -> Self {
        Self::from_integer(target.pointer_in(address.space), address.offset.into())
    }

    pub fn absent(ty: Type, why: Absence) -> Self {
        let data = Data::absent(ty.size(), why);
        Self::unplaced(ty, data)
    }

    /// It is not read until its contents are wanted.
    pub fn at(ty: Type, address: Address) -> Self {
        let place = Place::Program(Location::memory(address));
        Self { ty, place, bit_size: None, is_read_only: false, data: OnceCell::new() }
    }

    /// Anywhere but in memory it is read at once, since that needs this very frame.
    pub fn located(cx: &mut dyn Context, ty: Type, location: Location) -> Result<Self> {
        if let Some(address) = location.address() {
            return Ok(Self::at(ty, address));
        }
        let data = match location.storage {
            Storage::Undefined => Data::absent(ty.size(), Absence::OptimizedOut),
            _ => {
                let size = checked_size(cx, &ty)?;
                Data::from_contents(location.read(cx, size)?, Absence::OptimizedOut)
            }
        };
        Ok(Self { place: Place::Program(location), ..Self::unplaced(ty, data) })
    }

    /// A variable, constant or function, as the context's frame sees it.
    pub fn of_symbol(cx: &mut dyn Context, symbol: &Symbol) -> Result<Self> {
        if !cx.has_frame() && symbol.needs_frame() {
            fail!("No frame selected.");
        }
        let location = match symbol.location(cx) {
            Err(symbols::Error::OptimizedOut) => Location::UNDEFINED,
            other => other?,
        };
        let ty = symbol.type_in(cx);
        Self::located(cx, ty, location)
    }

    /// The same place and contents, seen as another type of the same size.
    #[must_use]
    pub(crate) fn retyped(&self, ty: Type) -> Self {
        Self { ty, ..self.clone() }
    }

    /// With other contents, such as a record's as they were when it was returned.
    #[must_use]
    pub fn with_bytes(self, bytes: &[u8]) -> Self {
        Self { data: Self::from_bytes(self.ty.clone(), bytes).data, ..self }
    }

    /// The contents alone, which cannot be assigned to.
    pub fn detached(&self, cx: &mut dyn Context) -> Result<Self> {
        Ok(Self::unplaced(self.ty.clone(), self.data(cx)?.clone()))
    }

    pub(crate) fn in_variable(mut self, name: Rc<str>) -> Self {
        if self.data.get().is_some() && classify::as_function(&self.ty).is_none() {
            self.place = Place::Variable { name, bit_offset: None };
            (self.bit_size, self.is_read_only) = (None, false);
        }
        self
    }

    #[must_use]
    pub(crate) fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// Adds it to the history, and returns its number there.
    pub fn record(&self, cx: &mut dyn Context) -> Result<usize> {
        self.fetch(cx)?;
        Ok(cx.state_mut().push_history(self.clone().read_only()))
    }
}

/// Looking at values.
impl Value {
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    pub fn location(&self) -> Option<&Location> {
        match &self.place {
            Place::Program(location) => Some(location),
            _ => None,
        }
    }

    /// Where it is in memory. A bit-field has no address, only a [location](Self::location).
    pub fn address(&self) -> Option<Address> {
        self.location()?.address().filter(|_| self.bit_size.is_none())
    }

    /// The width of a bit-field.
    pub fn bit_size(&self) -> Option<u32> {
        self.bit_size
    }

    pub fn is_assignable(&self) -> bool {
        !self.is_read_only && !matches!(self.place, Place::Nowhere)
    }

    pub fn is_lazy(&self) -> bool {
        self.data.get().is_none()
    }

    /// Reads the contents if they have not been read. They never change afterwards.
    pub fn fetch(&self, cx: &mut dyn Context) -> Result<()> {
        self.data(cx).map(drop)
    }

    pub(crate) fn data(&self, cx: &mut dyn Context) -> Result<&Data> {
        if let Some(data) = self.data.get() {
            return Ok(data);
        }
        let location = self.location().expect("a lazy value is in memory");
        let data = match (self.bit_size, location.address()) {
            (None, Some(address)) => {
                let size = checked_size(cx, &self.ty)?;
                Data::read(size, |bytes| Ok(cx.read_memory(address, bytes)?))?
            }
            (bits, _) => {
                let bits = bits.map_or(self.ty.size().saturating_mul(8), u64::from).min(128);
                let start = Location::from(location.storage.clone());
                let size = (location.bit_offset + bits).div_ceil(8) as usize;
                let bytes = Data::from_contents(start.read(cx, size)?, Absence::OptimizedOut);
                bytes.bit_field(location.bit_offset, bits, &self.ty)
            }
        };
        Ok(self.data.get_or_init(|| data))
    }

    /// All the contents. It is an error if any part is absent.
    pub fn bytes(&self, cx: &mut dyn Context) -> Result<&[u8]> {
        self.data(cx)?.whole()
    }

    /// The contents, if they have been read and no part is absent.
    pub fn known_bytes(&self) -> Option<&[u8]> {
        self.data.get()?.whole().ok()
    }

    /// Why all of it is absent, if it is.
    pub fn absence(&self) -> Option<Absence> {
        self.data.get()?.entire_absence()
    }

    pub fn is_partly_absent(&self) -> bool {
        self.data.get().is_some_and(|data| data.absence().is_some())
    }

    /// Whether both have been read and hold the same, absent parts included.
    pub fn has_same_contents(&self, other: &Self) -> bool {
        !self.is_lazy() && self.data == other.data
    }

    /// The first 16 bytes, sign-extended if the type is signed.
    pub(crate) fn bits(&self, cx: &mut dyn Context) -> Result<i128> {
        Ok(data::integer(self.bytes(cx)?, is_signed(&self.ty)))
    }

    /// A number, or the offset that a pointer holds. A fraction is dropped.
    pub fn to_integer(&self, cx: &mut dyn Context) -> Result<i128> {
        match self.ty.strip().kind() {
            Kind::Int { .. } | Kind::Char { .. } | Kind::Bool | Kind::Enum(_) => self.bits(cx),
            Kind::Pointer { .. } | Kind::NullPointer | Kind::MemberPointer { .. } => self.bits(cx),
            Kind::Reference { .. } | Kind::Function(_) => self.decay(cx)?.to_integer(cx),
            Kind::Array(array) if !array.is_vector => self.decay(cx)?.to_integer(cx),
            _ if float_layout(&self.ty).is_some() => Ok(self.to_real(cx)?.to_integer()),
            _ if crate::registers::is_flags(&self.ty) => self.bits(cx),
            _ => fail!("Value can't be converted to integer."),
        }
    }

    pub fn to_f64(&self, cx: &mut dyn Context) -> Result<f64> {
        Ok(self.follow_reference(cx)?.to_real(cx)?.to_f64())
    }

    pub(crate) fn to_real(&self, cx: &mut dyn Context) -> Result<Real> {
        Ok(match float_layout(&self.ty) {
            Some(layout) => layout.decode(self.bits(cx)? as u128),
            None => Real::from_integer(self.to_integer(cx)?, is_signed(&self.ty)),
        })
    }

    /// Where a pointer, an array, a function or a number points.
    pub fn to_address(&self, cx: &mut dyn Context) -> Result<Address> {
        let value = self.decay(cx)?;
        let space = space_of(&value.ty).unwrap_or(Space::Global);
        let offset = value.to_integer(cx)? as u64;
        Ok(seen_by(cx, Address::new(space, offset)))
    }

    /// Whether a condition with this value holds.
    pub fn is_true(&self, cx: &mut dyn Context) -> Result<bool> {
        match self.ty.strip().kind() {
            Kind::Float(_) => Ok(!self.to_real(cx)?.is_zero()),
            Kind::Pointer { space, .. } => Ok(self.bits(cx)? as u64 != space.null()),
            Kind::Reference { .. } => self.follow_reference(cx)?.is_true(cx),
            Kind::Function(_) => Ok(true),
            Kind::Array(array) if !array.is_vector => Ok(true),
            _ => Ok(self.bytes(cx)?.iter().any(|&byte| byte != 0)),
        }
    }
}

/// The size of a value that is about to be read.
pub(crate) fn checked_size(cx: &dyn Context, ty: &Type) -> Result<usize> {
    let size = ty.size();
    if size <= 16 || size <= cx.state().max_value_size.min(LARGEST_VALUE) {
        return Ok(size as usize);
    }
    let of_type = ty.name().map(|name| format!(" of type `{name}'")).unwrap_or_default();
    Err(Error::new(format!(
        "value{of_type} requires {size} bytes, which is more than max-value-size"
    )))
}

/// On a wave, a plain number that lies in an aperture is a generic address.
fn seen_by(cx: &dyn Context, address: Address) -> Address {
    let generic = Address::new(Space::Generic, address.offset);
    let is_windowed = address.space == Space::Global && generic.resolve_generic() != address;
    if is_windowed && cx.architecture() != Architecture::X86_64 { generic } else { address }
}
