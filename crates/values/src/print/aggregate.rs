//! Arrays and records.

use symbols::{Array, Base, BaseOffset, DataMember, Field, Kind, RecordKind, StaticField, Type};

use super::{Format, Spelling, Writer};
use crate::Value;
use crate::classify::{element_of, is_integer, is_record, spelling};
use crate::error::Result;

impl Writer<'_> {
    /// How elements of this type spell a string, if they are to be shown as one.
    pub(super) fn spelling(&self, element: &Type) -> Option<Spelling> {
        match self.options.format {
            None => spelling(element),
            Some(Format::String) if is_integer(element) && element.size() == 1 => {
                Some(Spelling::NARROW)
            }
            Some(Format::String) => spelling(element),
            Some(_) => None,
        }
    }

    pub(super) fn array(&mut self, value: &Value, array: &Array, depth: usize) -> Result<()> {
        let count = value.ty().size().checked_div(array.element.size()).unwrap_or(0);
        if count == 0 {
            // Its length is unknown, so it is shown as the pointer that it decays to.
            return match value.address() {
                Some(address) => self.pointer(&array.element, address),
                None => {
                    self.put("{}");
                    Ok(())
                }
            };
        }
        let text = self.spelling(&array.element).filter(|_| !array.is_vector);
        if let (Some(spelling), Some(bytes)) = (text, value.known_bytes()) {
            self.character_array(spelling, bytes);
            return Ok(());
        }
        self.put("{");
        self.elements(value, &element_of(array), count, depth)?;
        if self.options.pretty_arrays {
            self.new_line(depth);
        }
        self.put("}");
        Ok(())
    }

    fn character_array(&mut self, spelling: Spelling, bytes: &[u8]) {
        let count = bytes.len() / spelling.width;
        let mut units = spelling.units(bytes);
        let length = match self.options.null_stop {
            true => units.position(|unit| unit == 0).unwrap_or(count),
            false => count - usize::from(units.last() == Some(0)),
        };
        let shown = if self.options.null_stop {
            length.min(self.options.most_characters())
        } else {
            length
        };
        self.out +=
            &spelling.string(&bytes[..shown * spelling.width], shown < length, &self.options);
    }

    fn elements(&mut self, array: &Value, element: &Type, count: u64, depth: usize) -> Result<()> {
        let at = |index: u64| array.part(element.clone(), (index * element.size()) as i64);
        let (mut index, mut shown) = (0, 0);
        while index < count && shown < self.options.elements {
            self.separate(index == 0, self.options.pretty_arrays, depth);
            if self.options.array_indexes {
                self.put(&format!("[{index}] = "));
            }
            let first = at(index);
            let most = if self.options.repeats == usize::MAX { index + 1 } else { count };
            let run = 1
                + (index + 1..most).take_while(|&next| at(next).has_same_contents(&first)).count();
            let statics = self.statics.len();
            self.inner(Ok(first), depth + 1)?;
            self.statics.truncate(statics);
            if run > self.options.repeats {
                self.put(&format!(" <repeats {run} times>"));
                (index, shown) = (index + run as u64, shown + self.options.repeats);
            } else {
                (index, shown) = (index + 1, shown + 1);
            }
        }
        self.put(if index < count { "..." } else { "" });
        Ok(())
    }

    /// `float2` and its kin, without the classes and unions that implement them.
    pub(super) fn hip_vector(&mut self, value: &Value, axes: &[Field], depth: usize) -> Result<()> {
        self.put("{");
        for (index, axis) in axes.iter().enumerate() {
            self.separate(index == 0, false, depth);
            self.field(value, axis, depth + 1)?;
        }
        self.put("}");
        Ok(())
    }

    /// What comes before an element or a member.
    pub(super) fn separate(&mut self, is_first: bool, is_pretty: bool, depth: usize) {
        if !is_first {
            self.put(if is_pretty { "," } else { ", " });
        }
        if is_pretty {
            self.new_line(depth + 1);
        }
    }

    /// `shared` collects the virtual bases that have been shown.
    pub(super) fn record(
        &mut self,
        value: &Value,
        depth: usize,
        shared: &mut Vec<Type>,
    ) -> Result<()> {
        let Kind::Record(record) = value.ty().strip().kind() else { return Ok(()) };
        if record.kind == RecordKind::Union && depth > 0 && !self.options.unions {
            self.put("{...}");
            return Ok(());
        }
        let (members, is_pretty) = (record.members(), self.options.pretty_structures);
        self.put("{");
        for base in &members.bases {
            self.base(value, base, depth + 1, shared)?;
        }
        let mut data = members.data();
        if data.is_empty() {
            self.put("<No data fields>}");
            return Ok(());
        }
        data.retain(|member| self.options.static_members || matches!(member, DataMember::Field(_)));
        if is_pretty && !members.bases.is_empty() && !data.is_empty() {
            self.new_line(depth + 1);
            self.put(&format!("members of {}:", value.ty().strip().name().unwrap_or_default()));
        }
        for (index, member) in data.iter().enumerate() {
            self.separate(index == 0, is_pretty, depth);
            match member {
                DataMember::Field(field) => self.field(value, field, depth + 1)?,
                DataMember::Static(field) => self.static_member(value.ty(), field, depth + 1)?,
            }
        }
        if is_pretty {
            self.new_line(depth);
        }
        self.put("}");
        Ok(())
    }

    fn base(
        &mut self,
        object: &Value,
        base: &Base,
        depth: usize,
        shared: &mut Vec<Type>,
    ) -> Result<()> {
        if matches!(base.offset, BaseOffset::Virtual(_)) {
            if shared.contains(&base.ty) {
                return Ok(());
            }
            shared.push(base.ty.clone());
        }
        if self.options.pretty_structures {
            self.new_line(depth);
        }
        self.put(&format!("<{}> = ", base.ty.strip().name().unwrap_or_default()));
        match object.base(self.cx, base).and_then(|part| part.fetch(self.cx).map(|()| part)) {
            Err(_) => self.put("<invalid address>"),
            Ok(part) if part.ty().size() == 0 => self.put("<incomplete type>"),
            Ok(_) if self.is_too_deep(depth) => self.put("{...}"),
            Ok(part) if self.with_printer(&part, depth)? => {}
            Ok(part) => self.record(&part, depth, shared)?,
        }
        self.put(", ");
        self.may_go_on()
    }

    fn field(&mut self, object: &Value, field: &Field, depth: usize) -> Result<()> {
        if !field.name.is_empty() {
            self.put(&format!("{} = ", field.name));
        }
        // An anonymous member is no level of its own.
        let saved = self.options;
        self.options.max_depth = saved.max_depth.saturating_add(field.name.is_empty().into());
        self.options.follow_references = false;
        if field.is_artificial && field.name.starts_with("_vptr") {
            self.options.format = None;
        }
        let result = self.inner(Ok(object.field(field)), depth);
        self.options = saved;
        result
    }

    fn static_member(&mut self, class: &Type, field: &StaticField, depth: usize) -> Result<()> {
        self.put(&format!("static {} = ", field.name));
        let value = Value::static_member(self.cx, class, field);
        let holds_records = |ty: &Type| is_record(ty) || ty.strip().target().is_some_and(is_record);
        let Some(address) =
            value.as_ref().ok().and_then(Value::address).filter(|_| holds_records(&field.ty))
        else {
            return self.inner(value, depth);
        };
        if self.statics.contains(&address) {
            self.put("<same as static member of an already seen type>");
            return Ok(());
        }
        self.statics.push(address);
        self.inner(value, depth)
    }
}
