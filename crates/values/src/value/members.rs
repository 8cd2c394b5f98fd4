//! The members and base classes of records.

use std::cell::OnceCell;

use machine::Address;
use rustc_hash::FxHashSet;
use symbols::{Base, BaseOffset, Field, Kind, Method, StaticField, Type};

use super::access::completed;
use super::{Absence, Value};
use crate::classify::{MAX_NESTING, as_function, as_vector, is_void, pointee, referent};
use crate::error::{Result, fail};
use crate::{Builtin, Context, call};

/// One move from an object to a part of it that holds more members.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Base(&'a Base),
    Anonymous(&'a Field),
}

pub enum Item<'a> {
    Field(&'a Field),
    Static(&'a StaticField),
    /// The overloads of one name.
    Methods(Vec<&'a Method>),
}

pub struct Found<'a> {
    pub route: Vec<Step<'a>>,
    /// The class that declares it.
    pub owner: &'a Type,
    pub item: Item<'a>,
}

impl Found<'_> {
    /// The subobject that holds it: the last virtual base on its route, and the offset from there.
    fn identity(&self) -> (Option<&str>, u64) {
        if !matches!(self.item, Item::Field(_)) {
            return (self.owner.name(), 0);
        }
        self.route.iter().fold((None, 0), |(root, offset), step| match step {
            Step::Base(Base { offset: BaseOffset::Virtual(_), ty, .. }) => (ty.strip().name(), 0),
            Step::Base(Base { offset: BaseOffset::Fixed(more), .. })
            | Step::Anonymous(Field { offset: more, .. }) => (root, offset.wrapping_add(*more)),
        })
    }

    /// From the start of the object, unless the way there leads through a virtual base.
    pub fn fixed_offset(&self) -> Option<u64> {
        let Item::Field(field) = self.item else { return None };
        let (root, offset) = self.identity();
        root.is_none().then_some(offset.wrapping_add(field.offset))
    }

    fn describe(&self, class: &Type, name: &str) -> String {
        let bases = self.route.iter().filter_map(|step| match step {
            Step::Base(base) => base.ty.strip().name(),
            Step::Anonymous(_) => None,
        });
        let path: Vec<_> = class.strip().name().into_iter().chain(bases).collect();
        let Item::Field(field) = self.item else { return String::new() };
        let owner = self.owner.name().unwrap_or_default();
        format!("\n  '{} {owner}::{name}' ({})", field.ty.declaration(""), path.join(" -> "))
    }
}

fn own_member<'a>(class: &'a Type, name: &str) -> Option<Item<'a>> {
    let members = class.members()?;
    if let Some(field) = members.fields.iter().find(|field| field.name == name) {
        return Some(Item::Field(field));
    }
    if let Some(field) = members.statics.iter().find(|field| field.name == name) {
        return Some(Item::Static(field));
    }
    let letters = |name: &str| name.replace(' ', "");
    let is_operator = name.starts_with("operator");
    let is_named = |method: &&Method| {
        let own = method.name.as_str();
        own == name
            || is_operator && letters(own) == letters(name)
            || !is_operator && own.strip_prefix(name).is_some_and(|rest| rest.starts_with('<'))
    };
    let methods: Vec<_> = members.methods.iter().filter(is_named).collect();
    (!methods.is_empty()).then_some(Item::Methods(methods))
}

/// `barren` collects the classes that are being searched, or were searched in vain.
fn search<'a>(
    class: &'a Type,
    name: &str,
    route: &mut Vec<Step<'a>>,
    found: &mut Vec<Found<'a>>,
    barren: &mut FxHashSet<usize>,
) {
    let Some(members) = class.members().filter(|_| route.len() < MAX_NESTING) else { return };
    if let Some(item) = own_member(class, name) {
        return found.push(Found { route: route.clone(), owner: class.strip(), item });
    } else if !barren.insert(class.strip().identity()) {
        return;
    }
    let before = found.len();
    let mut enter = |step, ty| {
        route.push(step);
        search(ty, name, route, found, barren);
        route.pop();
        found.len() > before
    };
    let mut anonymous = members.fields.iter().filter(|field| field.name.is_empty());
    if !anonymous.any(|field| enter(Step::Anonymous(field), &field.ty)) {
        for base in &members.bases {
            enter(Step::Base(base), &base.ty);
        }
    }
    if found.len() > before {
        barren.remove(&class.strip().identity());
    }
}

/// What `name` means in a class, as C++ looks it up.
pub fn find_member<'a>(class: &'a Type, name: &str) -> Result<Option<Found<'a>>> {
    let mut found = Vec::new();
    search(class, name, &mut Vec::new(), &mut found, &mut FxHashSet::default());
    let mut distinct: Vec<Found> = Vec::new();
    for candidate in found {
        if !distinct.iter().any(|known| known.identity() == candidate.identity()) {
            distinct.push(candidate);
        }
    }
    if distinct.len() > 1 && distinct.iter().all(|found| matches!(found.item, Item::Field(_))) {
        let list: String = distinct.iter().map(|found| found.describe(class, name)).collect();
        let class = class.strip().name().unwrap_or_default();
        fail!("Request for member '{name}' is ambiguous in type '{class}'. Candidates are:{list}");
    }
    Ok(distinct.into_iter().next())
}

/// Every chain of direct bases that leads from `class` to `wanted`; one empty chain if they are
/// the same.
pub fn routes_to_base<'a>(class: &'a Type, wanted: &Type) -> Vec<Vec<&'a Base>> {
    fn walk<'a>(
        class: &'a Type,
        wanted: &Type,
        depth: usize,
        barren: &mut FxHashSet<usize>,
    ) -> Vec<Vec<&'a Base>> {
        if class == wanted {
            return vec![Vec::new()];
        }
        let identity = class.strip().identity();
        let Some(members) =
            class.members().filter(|_| depth < MAX_NESTING && barren.insert(identity))
        else {
            return Vec::new();
        };
        let through = |base: &'a Base| {
            let onward = walk(&base.ty, wanted, depth + 1, barren).into_iter();
            onward.map(move |rest| [vec![base], rest].concat())
        };
        let routes: Vec<_> = members.bases.iter().flat_map(through).collect();
        if !routes.is_empty() {
            barren.remove(&identity);
        }
        routes
    }
    walk(class, wanted, 0, &mut FxHashSet::default())
}

impl Value {
    /// One of the fields of its own type.
    #[must_use]
    pub fn field(&self, field: &Field) -> Self {
        let mut qualifiers = self.ty.strip_typedefs().qualifiers();
        qualifiers.is_restrict = false;
        let is_qualifiable = !matches!(field.ty.kind(), Kind::Reference { .. } | Kind::Array(_));
        let ty = if is_qualifiable { field.ty.qualified(qualifiers) } else { field.ty.clone() };
        let Some(bits) = field.bits else { return self.part(ty, field.offset as i64) };
        let data = self.data.get().map(|data| data.bit_field(field.bit_offset(), bits.size, &ty));
        Self {
            ty,
            place: self.place.offset(field.offset as i64, bits.offset),
            bit_size: Some(bits.size.min(128) as u32),
            is_read_only: false,
            data: data.map_or_else(OnceCell::new, OnceCell::from),
        }
    }

    /// One of the direct bases of its own type.
    pub fn base(&self, cx: &mut dyn Context, base: &Base) -> Result<Self> {
        let offset = match base.offset {
            BaseOffset::Fixed(offset) => offset as i64,
            BaseOffset::Virtual(entry) => self.vtable_entry(cx, entry)?,
        };
        Ok(self.part(completed(cx, &base.ty), offset))
    }

    pub(crate) fn vtable(&self, cx: &mut dyn Context) -> Result<Address> {
        self.part(Builtin::DataPointer.ty(), 0).to_address(cx)
    }

    /// The word `offset` bytes from where the object's vtable pointer points.
    pub(crate) fn vtable_entry(&self, cx: &mut dyn Context, offset: i64) -> Result<i64> {
        let address = self.vtable(cx)?.wrapping_add(offset as u64);
        Ok(Self::at(Builtin::Long.ty(), address).bits(cx)? as i64)
    }

    pub(crate) fn along(&self, cx: &mut dyn Context, route: &[Step]) -> Result<Self> {
        route.iter().try_fold(self.clone(), |object, step| match step {
            Step::Base(base) => object.base(cx, base),
            Step::Anonymous(field) => Ok(object.field(field)),
        })
    }

    /// A static data member of `class`. One that was never defined is optimized out.
    pub fn static_member(cx: &mut dyn Context, class: &Type, field: &StaticField) -> Result<Self> {
        let name = format!("{}::{}", class.strip().name().unwrap_or_default(), field.name);
        let scope = cx.scope();
        let symbol = cx.program().lookup(&format!("::{name}"), &scope);
        let defined = symbol.and_then(|symbol| Self::of_symbol(cx, &symbol).ok());
        let defined = defined.filter(|value| value.absence().is_none());
        let constant = || Some(Self::from_bytes(field.ty.clone(), field.constant.as_ref()?));
        let linked = || {
            let symbol = cx.program().lookup_elf(&name, &scope).filter(|s| !s.is_thread_local)?;
            Some(Self::at(field.ty.clone(), Address::global(symbol.address)))
        };
        let found = defined.or_else(constant).or_else(linked);
        Ok(found.unwrap_or_else(|| Self::absent(field.ty.clone(), Absence::OptimizedOut)))
    }

    /// The record that it is, or that it leads to through any pointers and references.
    pub(crate) fn record_behind(&self, cx: &mut dyn Context, is_arrow: bool) -> Result<Self> {
        let mut value = self.follow_reference(cx)?;
        for _ in 0..MAX_NESTING {
            let is_array =
                matches!(value.ty.strip().kind(), Kind::Array(array) if !array.is_vector);
            let is_data = |target: &Type| as_function(target).is_none() && !is_void(target);
            if !is_array && !pointee(&value.ty).is_some_and(is_data) {
                break;
            }
            value = value.dereference(cx)?.follow_reference(cx)?;
        }
        match value.ty.strip().kind() {
            Kind::Record(record) if record.is_incomplete() && value.is_lazy() => {
                Ok(value.retyped(completed(cx, &value.ty)))
            }
            Kind::Record(_) => Ok(value),
            _ if is_arrow => {
                fail!("Attempt to extract a component of a value that is not a structure pointer.")
            }
            _ => fail!("Attempt to extract a component of a value that is not a structure."),
        }
    }

    /// `value.name`, or `value->name` for a pointer.
    pub fn member(&self, cx: &mut dyn Context, name: &str) -> Result<Self> {
        if let Some(component) = self.vector_component(cx, name) {
            return component;
        }
        let object = self.record_behind(cx, false)?;
        let Some(found) = find_member(&object.ty, name)? else {
            let has_methods = object.ty.members().is_some_and(|m| !m.methods.is_empty());
            let what = if has_methods { "member or method" } else { "member" };
            fail!("There is no {what} named {name}.")
        };
        match &found.item {
            Item::Field(field) if found.route.is_empty() => Ok(object.field(field)),
            Item::Field(field) => Ok(object.along(cx, &found.route)?.field(field)),
            Item::Static(field) => Self::static_member(cx, found.owner, field),
            Item::Methods(methods) => {
                let owner = object.along(cx, &found.route)?;
                call::method_value(cx, Some(&owner), found.owner, call::sole(methods, name)?)
            }
        }
    }

    /// `.x`, `.y`, `.z` or `.w` of a vector.
    fn vector_component(&self, cx: &mut dyn Context, name: &str) -> Option<Result<Self>> {
        let index = ["x", "y", "z", "w"].iter().position(|known| *known == name)?;
        as_vector(referent(&self.ty))?;
        Some(self.index(cx, index as i64))
    }
}
