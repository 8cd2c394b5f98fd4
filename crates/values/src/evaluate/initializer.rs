//! Braces that give a record or an array its members, as in `set var point = {1, 2.5}`.

use symbols::{Base, BaseOffset, Field, Kind, Type};

use super::Evaluator;
use crate::Value;
use crate::classify::{has_vtable, hip_vector_fields};
use crate::error::{Result, fail};
use crate::parse::Node;
use crate::value::{checked_size, overwrite_bits};

impl Evaluator<'_> {
    /// A `ty` made from `node`. What the braces leave out is zero.
    pub(super) fn initializer(&mut self, ty: &Type, node: &Node) -> Result<Value> {
        let Node::Array(nodes) = node else { return self.value(node)?.fitted(self.cx, ty) };
        let fields = match ty.strip().kind() {
            Kind::Array(array) => (0..array.count.unwrap_or(0))
                .take(nodes.len())
                .map(|index| {
                    Field::new(
                        "",
                        array.element.clone(),
                        index.saturating_mul(array.element.size()),
                    )
                })
                .collect(),
            Kind::Record(record) => hip_vector_fields(ty).unwrap_or_else(|| {
                let members = record.members();
                let base = |base: &Base| match base.offset {
                    BaseOffset::Fixed(offset) => Some(Field::new("", base.ty.clone(), offset)),
                    BaseOffset::Virtual(_) => None,
                };
                members.bases.iter().filter_map(base).chain(members.fields.clone()).collect()
            }),
            _ => return self.value(node)?.fitted(self.cx, ty),
        };
        if nodes.len() > fields.len() || has_vtable(ty) {
            fail!("The braces do not match the members of `{}'.", ty.declaration(""));
        }
        let mut bytes = vec![0; checked_size(self.cx, ty)?];
        for (field, node) in fields.iter().zip(nodes) {
            let member = self.initializer(&field.ty, node)?;
            let source = member.bytes(self.cx)?;
            let bits = field.bits.map_or(source.len() as u64 * 8, |bits| bits.size);
            overwrite_bits(&mut bytes, field.bit_offset(), source, bits)?;
        }
        Ok(Value::from_bytes(ty.clone(), &bytes))
    }
}
