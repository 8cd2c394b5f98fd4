//! The body of a struct, class or union, as `ptype` and `ptype/o` show it.

use symbols::{
    Access, BaseOffset, DataMember, Field, Kind, Members, Method, NestedType, RecordKind, Type,
};

use super::types::{Describer, Detail};
use crate::classify::{as_function, constructor_name};
use crate::registers;

/// The width of the comments that give offsets and sizes.
const MARGIN: usize = 27;

struct Body<'a> {
    describer: Describer<'a>,
    class: &'a Type,
    members: &'a Members,
    is_union: bool,
    /// Of the members.
    detail: Detail,
    out: String,
    section: Option<Access>,
    /// Whether any member's access differs from the default.
    has_labels: bool,
    /// Where the last field ended, in bits.
    end: u64,
}

fn access_word(access: Access) -> &'static str {
    match access {
        Access::Public => "public",
        Access::Protected => "protected",
        Access::Private => "private",
    }
}

fn is_typedef(nested: &&NestedType) -> bool {
    matches!(nested.ty.kind(), Kind::Typedef(_))
}

fn flags(ty: &Type) -> String {
    let line = |field: &Field| {
        let (first, size) = (field.bit_offset(), field.bits.map_or(1, |bits| bits.size));
        let last = if size > 1 { format!("-{}", first + size - 1) } else { String::new() };
        format!("    {} @{first}{last};\n", field.ty.declaration(&field.name))
    };
    let lines: String = registers::flag_fields(ty).iter().map(line).collect();
    format!("flag {} {{\n{lines}}}", ty.name().unwrap_or_default())
}

impl Describer<'_> {
    pub(super) fn record(&self, class: &Type, detail: Detail) -> String {
        let Kind::Record(record) = class.kind() else { return String::new() };
        if registers::is_flags(class) {
            return flags(class);
        }
        let members = record.members();
        let default =
            if record.kind == RecordKind::Class { Access::Private } else { Access::Public };
        let fields = members.fields.iter();
        let fields =
            fields.map(|field| if field.is_artificial { Access::Private } else { field.access });
        let mut accesses = fields
            .chain(members.statics.iter().map(|field| field.access))
            .chain(members.methods.iter().map(|method| method.access))
            .chain(members.nested.iter().filter(is_typedef).map(|nested| nested.access));
        let mut body = Body {
            describer: self.clone(),
            class,
            members,
            is_union: record.kind == RecordKind::Union,
            detail: if detail == Detail::Body { Detail::Anonymous } else { Detail::Name },
            out: record.kind.keyword().into(),
            section: None,
            has_labels: accesses.any(|access| access != default),
            end: 0,
        };
        body.heading();
        body.describer.level += 1;
        if record.is_incomplete() {
            body.line("", "<incomplete type>");
        } else {
            body.contents();
        }
        body.close()
    }
}

impl Body<'_> {
    fn heading(&mut self) {
        self.out.extend(self.class.name().map(|name| format!(" {name}")));
        let is_raw = self.describer.options.raw;
        let arguments = self.members.template_arguments.iter();
        let named = arguments
            .filter(|argument| !is_raw && argument.value.is_none() && !argument.name.is_empty());
        let (mut with, mut aliases) = (Vec::new(), Vec::new());
        for argument in named {
            with.push(format!("{} = {}", argument.name, self.name_of(&argument.ty)));
            aliases.push((argument.ty.declaration(""), argument.name.clone()));
        }
        if !with.is_empty() {
            self.out += &format!(" [with {}]", with.join(", "));
        }
        let typedefs = self.members.nested.iter().filter(is_typedef).filter(|_| !is_raw);
        aliases.extend(typedefs.map(|nested| (nested.ty.declaration(""), nested.name.clone())));
        self.describer.aliases.splice(..0, aliases);
        for (index, base) in self.members.bases.iter().enumerate() {
            let sharing =
                if matches!(base.offset, BaseOffset::Virtual(_)) { " virtual" } else { "" };
            let (mark, name) = (
                if index == 0 { " :" } else { "," },
                self.describer.with_aliases(base.ty.name().unwrap_or_default()),
            );
            self.out += &format!("{mark} {}{sharing} {name}", access_word(base.access));
        }
        self.out += " {\n";
    }

    fn name_of(&self, ty: &Type) -> String {
        self.describer.declare(ty, "", Detail::Name)
    }

    fn indented(&mut self, comment: &str, columns: usize, text: &str) {
        let margin = if self.describer.options.offsets { MARGIN } else { 0 };
        self.out += &format!("{comment:margin$}{:columns$}{text}", "");
    }

    fn line(&mut self, comment: &str, text: &str) {
        self.indented(comment, 4 * self.describer.level, &format!("{text}\n"));
    }

    fn label(&mut self, access: Access) {
        if self.section.replace(access) != Some(access) {
            self.indented("", 4 * self.describer.level - 2, &format!("{}:\n", access_word(access)));
        }
    }

    fn label_if_needed(&mut self, access: Access) {
        if self.has_labels {
            self.label(access);
        }
    }

    fn contents(&mut self) {
        let (members, options) = (self.members, self.describer.options);
        let data = members.data();
        let has_members =
            !data.is_empty() || !members.bases.is_empty() || !members.methods.is_empty();
        if !has_members && !members.nested.iter().any(|nested| is_typedef(&nested)) {
            self.line("", "<no data fields>");
        }
        for member in data {
            match member {
                DataMember::Field(field)
                    if field.is_artificial && field.name.starts_with("_vptr") => {}
                DataMember::Field(field) => self.field(field),
                DataMember::Static(field) => {
                    self.label_if_needed(field.access);
                    let declaration = self.describer.declare(&field.ty, &field.name, self.detail);
                    self.line("", &format!("static {declaration};"));
                }
            }
        }
        if options.methods {
            self.methods();
        }
        let (typedefs, others): (Vec<_>, Vec<_>) = members.nested.iter().partition(is_typedef);
        if options.nested_types > 0 && !others.is_empty() {
            self.out += if has_members { "\n" } else { "" };
            others.into_iter().for_each(|nested| self.nested_type(nested));
        }
        if options.typedefs && !typedefs.is_empty() {
            self.out += if has_members { "\n" } else { "" };
            typedefs.into_iter().for_each(|nested| self.typedef(nested));
        }
    }

    fn field(&mut self, field: &Field) {
        self.label_if_needed(field.access);
        let mut describer = self.describer.clone();
        describer.offset = describer.offset.wrapping_add(field.offset);
        let is_opened =
            describer.options.offsets && matches!(field.ty.unqualified().kind(), Kind::Record(_));
        let declaration = describer.declare(
            &field.ty,
            &field.name,
            if is_opened { Detail::Body } else { self.detail },
        );
        let width = field.bits.map(|bits| format!(" : {}", bits.size)).unwrap_or_default();
        let comment = if describer.options.offsets {
            self.position(field, describer.offset)
        } else {
            String::new()
        };
        self.line(&comment, &format!("{declaration}{width};"));
    }

    /// The comment that gives a field's offset and size, after any for the hole before it.
    fn position(&mut self, field: &Field, offset: u64) -> String {
        let is_hex = self.describer.options.hex;
        let number =
            |number: u64| if is_hex { format!("{number:#06x}") } else { format!("{number:6}") };
        let size = number(field.ty.size());
        if self.is_union {
            return format!("/*                {size} */");
        }
        self.gap(field.bit_offset(), "hole");
        let bits = field.bits.map_or(field.ty.size().wrapping_mul(8), |bits| bits.size);
        self.end = field.bit_offset().wrapping_add(bits);
        let bit = match field.bits {
            Some(bits) if is_hex => format!(": {:#x}", bits.offset),
            Some(bits) => format!(":{:2}  ", bits.offset),
            None => String::new(),
        };
        format!("/* {}{bit:5} |  {size} */", number(offset))
    }

    fn gap(&mut self, until: u64, what: &str) {
        let bits = if self.end == 0 { 0 } else { until.saturating_sub(self.end) };
        for (count, unit) in [(bits % 8, "bit"), (bits / 8, "byte")] {
            if count > 0 {
                self.out += &format!("/* XXX {count:2}-{:15}*/\n", format!("{unit} {what}"));
            }
        }
    }

    /// Overloads stay together, where the first of them stands.
    fn methods(&mut self) {
        let all = &self.members.methods;
        let mut methods: Vec<_> = all.iter().filter(|method| !method.is_artificial).collect();
        methods.sort_by_cached_key(|method| all.iter().position(|first| first.name == method.name));
        if !methods.is_empty() && self.section.is_some() {
            self.out.push('\n');
        }
        for method in methods {
            self.label(method.access);
            let declaration = self.method(method);
            self.line("", &declaration);
        }
    }

    fn method(&self, method: &Method) -> String {
        let Some(signature) = as_function(&method.ty) else { return format!("{};", method.name) };
        let prefix = match method.vtable_slot {
            Some(_) if method.is_virtual => "virtual ",
            _ if method.is_static => "static ",
            _ => "",
        };
        let name = method.name.as_str();
        let converts = name
            .strip_prefix("operator ")
            .is_some_and(|to| !to.starts_with("new") && !to.starts_with("delete"));
        let is_special = converts
            || name.starts_with('~')
            || name.split('<').next() == Some(constructor_name(self.class));
        let returns =
            if is_special { String::new() } else { self.name_of(&signature.returns) + " " };
        let parameters = self.describer.parameters(signature, signature.artificial);
        let is_const = if method.is_const { " const" } else { "" };
        let is_volatile = if method.is_volatile { " volatile" } else { "" };
        format!("{prefix}{returns}{name}({parameters}){is_const}{is_volatile};")
    }

    fn nested_type(&mut self, nested: &NestedType) {
        self.label_if_needed(nested.access);
        let mut describer = self.describer.clone();
        describer.options.nested_types -= 1;
        self.line("", &(describer.declare(&nested.ty, "", Detail::Body) + ";"));
    }

    fn typedef(&mut self, nested: &NestedType) {
        self.label_if_needed(nested.access);
        let target = nested.ty.target().unwrap_or(&nested.ty);
        let declaration = self.describer.declare(target, &nested.name, self.detail);
        self.line("", &format!("typedef {declaration};"));
    }

    fn close(mut self) -> String {
        let mut columns = 4 * (self.describer.level - 1);
        if self.describer.options.offsets {
            let size = self.class.size();
            self.gap(size.wrapping_mul(8), "padding");
            self.out.push('\n');
            self.line("", &format!("/* total size (bytes): {size:4} */"));
            columns = columns.max(2);
        }
        self.indented("", columns, "}");
        self.out
    }
}
