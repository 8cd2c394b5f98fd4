//! Walks over the classes that make up a class.
//!
//! Each class is visited once. A limit on depth would not do: in broken debug information a class
//! can be its own base twice over, and even sound classes can share a base along very many paths.

use rustc_hash::FxHashSet;
use symbols::{Members, Type};

/// The class and then its bases, depth first. Nothing if it is no class.
pub fn with_bases(class: &Type) -> impl Iterator<Item = (&Type, &Members)> {
    with_parts(class, |_| Vec::new())
}

/// As [`with_bases`], also entering the types that `held` picks in each class, before its bases.
pub fn with_parts<'a>(
    class: &'a Type,
    held: impl Fn(&'a Members) -> Vec<&'a Type>,
) -> impl Iterator<Item = (&'a Type, &'a Members)> {
    let (mut pending, mut seen) = (vec![class], FxHashSet::default());
    std::iter::from_fn(move || {
        loop {
            let class = pending.pop()?.strip();
            if let Some(members) = class.members().filter(|_| seen.insert(class.identity())) {
                pending.extend(members.bases.iter().rev().map(|base| &base.ty));
                pending.extend(held(members).into_iter().rev());
                return Some((class, members));
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use symbols::{Access, Base, BaseOffset, Field, Kind, Record, RecordKind};

    use super::*;
    use crate::Builtin;
    use crate::classify::{has_vtable, is_passed_by_reference};
    use crate::value::{find_member, routes_to_base};

    #[test]
    fn a_class_that_is_met_along_many_paths_is_visited_once() {
        let mut class = Type::structure(Some("root"), &[("x", Builtin::Int.ty())]);
        for level in 0..60 {
            let base =
                Base { ty: class.clone(), access: Access::Public, offset: BaseOffset::Fixed(0) };
            let members = Members {
                bases: vec![base; 2],
                fields: vec![Field::new("held", class, 0)],
                ..Members::default()
            };
            let record = Kind::Record(Record::new(RecordKind::Struct, members));
            class = Type::new(Some(&format!("level{level}")), 4, record);
        }
        assert_eq!(with_bases(&class).count(), 61);
        assert!(!has_vtable(&class) && !is_passed_by_reference(&class));
        assert_eq!(class.alignment(), 4);
        assert!(find_member(&class, "absent").unwrap().is_none());
        assert!(routes_to_base(&class, &Builtin::Int.ty()).is_empty());
    }
}
