//! The parts into which a value opens.

use symbols::{Access, Base, DataMember, Field, Kind, Language, RecordKind, StaticField, Type};
use values::{Context, Result, Value, classify, type_name};

#[derive(Clone)]
pub enum Part {
    Element { index: u64, ty: Type },
    Pointee(Type),
    Base(Base),
    Field(Field),
    Static { class: Type, field: StaticField },
}

/// An array's elements are made only when asked for, since there may be millions.
#[derive(Clone)]
pub enum Parts {
    Elements { count: u64, ty: Type },
    Listed(Vec<Part>),
}

impl Parts {
    /// A pointer to a record opens straight into that record's members.
    pub fn of(cx: &dyn Context, ty: &Type) -> Self {
        let ty = classify::referent(ty);
        let record = cx.program().complete(classify::pointee(ty).unwrap_or(ty));
        if let Some(members) = record.members() {
            let data = members.data().into_iter().filter_map(|member| match member {
                DataMember::Field(field) if field.is_artificial => None,
                DataMember::Field(field) => Some(Part::Field(field.clone())),
                DataMember::Static(field) => {
                    Some(Part::Static { class: record.clone(), field: field.clone() })
                }
            });
            return Self::Listed(
                members.bases.iter().cloned().map(Part::Base).chain(data).collect(),
            );
        }
        match (classify::as_array(ty), classify::pointee(ty)) {
            (Some(array), _) => {
                Self::Elements { count: array.count.unwrap_or(0), ty: array.element.clone() }
            }
            (_, Some(target))
                if !classify::is_void(target) && classify::as_function(target).is_none() =>
            {
                Self::Listed(vec![Part::Pointee(target.clone())])
            }
            _ => Self::Listed(Vec::new()),
        }
    }

    pub fn count(&self) -> u64 {
        match self {
            Self::Elements { count, .. } => *count,
            Self::Listed(parts) => parts.len() as u64,
        }
    }

    pub fn get(&self, index: u64) -> Option<Part> {
        match self {
            Self::Elements { count, ty } => {
                (index < *count).then(|| Part::Element { index, ty: ty.clone() })
            }
            Self::Listed(parts) => parts.get(index as usize).cloned(),
        }
    }
}

impl Part {
    pub fn ty(&self) -> &Type {
        match self {
            Self::Element { ty, .. } | Self::Pointee(ty) => ty,
            Self::Base(Base { ty, .. }) | Self::Field(Field { ty, .. }) => ty,
            Self::Static { field, .. } => &field.ty,
        }
    }

    /// Of a data member.
    pub fn access(&self) -> Option<Access> {
        match self {
            Self::Field(field) => Some(field.access),
            Self::Static { field, .. } => Some(field.access),
            _ => None,
        }
    }

    pub fn is_anonymous(&self) -> bool {
        matches!(self, Self::Field(field) if field.name.is_empty())
    }

    /// What it is called, under a value called `parent`.
    pub fn label(&self, parent: &str) -> String {
        match (self, self.ty().strip().kind()) {
            (_, Kind::Record(record)) if self.is_anonymous() => {
                let is_union = record.kind == RecordKind::Union;
                format!("<anonymous {}>", if is_union { "union" } else { "struct" })
            }
            (Self::Element { index, .. }, _) => index.to_string(),
            (Self::Pointee(_), _) => format!("*{parent}"),
            (Self::Base(base), _) => type_name(&base.ty, Language::Cpp),
            (Self::Field(field), _) => field.name.clone(),
            (Self::Static { field, .. }, _) => field.name.clone(),
        }
    }

    /// An expression for it, given one for its parent. An anonymous member has none of its own.
    pub fn path(&self, parent: &str, parent_type: &Type, language: Language) -> String {
        let through_pointer = classify::pointee(classify::referent(parent_type)).is_some();
        let name = self.label(parent);
        match self {
            _ if self.is_anonymous() => String::new(),
            Self::Element { index, .. } => format!("({parent})[{index}]"),
            Self::Pointee(_) => format!("*({parent})"),
            Self::Base(_) if through_pointer => format!("(*(class {name}*) {parent})"),
            Self::Base(_) => format!("((class {name}) {parent})"),
            Self::Field(_) | Self::Static { .. } => {
                let member =
                    format!("({parent}){}{name}", if through_pointer { "->" } else { "." });
                if language == Language::C { member } else { format!("({member})") }
            }
        }
    }

    pub fn value(&self, cx: &mut dyn Context, parent: &Value) -> Result<Value> {
        let mut whole = parent.follow_reference(cx)?;
        if classify::pointee(whole.ty()).is_some() {
            whole = whole.dereference(cx)?;
        }
        match self {
            Self::Element { index, .. } => whole.index(cx, *index as i64),
            Self::Pointee(_) => Ok(whole),
            Self::Base(base) => whole.base(cx, base),
            Self::Field(field) => Ok(whole.field(field)),
            Self::Static { class, field } => Value::static_member(cx, class, field),
        }
    }
}
