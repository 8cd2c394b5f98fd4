//! `gdb.Type` and `gdb.Field`.

use commands::{Result, bail};
use machine::Space;
use serde_json::{Value as Json, json};
use symbols::{Base, BaseOffset, Field, Kind, Members, Qualifiers, RecordKind, StaticField, Type};
use values::{Builtin, Context as _, Value, classify};

use super::{Call, raise, stale, unknown};

/// What `Type.fields` lists for a record.
pub enum Entry<'a> {
    Base(&'a Base),
    Field(&'a Field),
    Static(&'a StaticField),
}

pub fn entries(members: &Members) -> Vec<Entry<'_>> {
    let mut all: Vec<_> = members.bases.iter().map(Entry::Base).collect();
    for position in 0..=members.fields.len() {
        all.extend(
            members.statics.iter().filter(|field| field.position == position).map(Entry::Static),
        );
        all.extend(members.fields.get(position).map(Entry::Field));
    }
    all
}

/// The end of the name of GDB's `TYPE_CODE_` constant.
fn code(ty: &Type) -> &'static str {
    match ty.kind() {
        Kind::Void => "VOID",
        Kind::Bool => "BOOL",
        Kind::Char { .. }
            if ty.name().is_some_and(|name| name.starts_with("char") && name.ends_with("_t")) =>
        {
            "CHAR"
        }
        Kind::Int { .. } | Kind::Char { .. } => "INT",
        Kind::Float(_) => "FLT",
        Kind::Complex(_) => "COMPLEX",
        Kind::Pointer { .. } | Kind::NullPointer => "PTR",
        Kind::Reference { rvalue: false, .. } => "REF",
        Kind::Reference { rvalue: true, .. } => "RVALUE_REF",
        Kind::MemberPointer { target, .. } if classify::as_function(target).is_some() => {
            "METHODPTR"
        }
        Kind::MemberPointer { .. } => "MEMBERPTR",
        Kind::Array(_) => "ARRAY",
        Kind::Record(record) if record.kind == RecordKind::Union => "UNION",
        Kind::Record(_) if values::is_flags(ty) => "FLAGS",
        Kind::Record(_) => "STRUCT",
        Kind::Enum(_) => "ENUM",
        Kind::Function(signature) if signature.artificial > 0 => "METHOD",
        Kind::Function(_) => "FUNC",
        Kind::Typedef(_) => "TYPEDEF",
        Kind::Qualified { target, .. } => code(target),
        Kind::Namespace => "NAMESPACE",
        Kind::Unknown => "ERROR",
    }
}

impl Call<'_, '_> {
    pub(super) fn ty(&self, index: usize) -> Result<Type> {
        self.python.handles.borrow().ty(self.get(index)?).ok_or_else(stale)
    }

    /// Its number, with what Python nearly always wants to know next.
    pub fn give_type(&self, ty: &Type) -> Json {
        let number = self.python.handles.borrow_mut().type_number(ty);
        json!([number, code(ty), ty.unqualified().name()])
    }

    fn completed(&self, ty: &Type) -> Type {
        self.session.engine.program().complete(ty)
    }
}

pub fn serve(call: &mut Call, name: &str) -> Result<Json> {
    if name == "lookup" {
        return lookup(call).map(|ty| call.give_type(&ty));
    }
    if name == "integer" {
        let (bits, signed): (u64, bool) = (call.get(0)?, call.get(1)?);
        let name = format!("{}int{bits}_t", if signed { "" } else { "u" });
        return Ok(call.give_type(&Type::int(&name, bits / 8, signed)));
    }
    let ty = call.ty(0)?;
    let derived = match name {
        "text" => return Ok(values::type_name(&ty, call.context().language()).into()),
        "size" => return Ok(call.completed(&ty).size().into()),
        "alignment" => return Ok(ty.alignment().into()),
        "is_signed" => return Ok(classify::is_signed(&ty).into()),
        "count" => {
            return Ok(json!(
                classify::as_array(&ty).map(|array| (array.count, array.is_variable_length))
            ));
        }
        "equals" => return Ok(is_identical(&ty, &call.ty(1)?).into()),
        "fields" => return fields(call, &call.completed(&ty)),
        "template_argument" => return template_argument(call, &ty),
        "target" => match ty.unqualified().target() {
            Some(target) => target.clone(),
            None => return Err(raise("RuntimeError", "Type does not have a target.")),
        },
        "strip_typedefs" => call.completed(&ty).qualified(ty.strip_typedefs().qualifiers()),
        "unqualified" => ty.unqualified().clone(),
        "const" => ty.qualified(Qualifiers::CONST),
        "volatile" => ty.qualified(Qualifiers { is_volatile: true, ..Qualifiers::default() }),
        "pointer" => ty.pointer(),
        "reference" => ty.reference(Space::Global, false),
        "array" => ty.array(Some(call.get(1)?)),
        "vector" => ty.vector(call.get(1)?),
        _ => return Err(unknown(name)),
    };
    Ok(call.give_type(&derived))
}

/// Unlike `==`, this minds the outermost qualifiers.
fn is_identical(a: &Type, b: &Type) -> bool {
    a == b && a.strip_typedefs().qualifiers() == b.strip_typedefs().qualifiers()
}

fn lookup(call: &mut Call) -> Result<Type> {
    let (text, scope) = (call.text(0)?, call.scope(1)?);
    let program = call.session.engine.program();
    let (keyword, name) = match text.split_once(' ') {
        Some((keyword @ ("struct" | "class" | "union" | "enum"), name)) => {
            (format!("{keyword} "), name)
        }
        _ => (String::new(), &*text),
    };
    let found = match keyword.is_empty() {
        true => Builtin::named(&symbols::canonical(name))
            .filter(|_| !name.ends_with("_t"))
            .or_else(|| program.lookup_type(name, &scope))
            .or_else(|| Builtin::named(name)),
        false => program.lookup_tag(name, &scope),
    };
    let Some(ty) = found else { bail!("No {keyword}type named {name}.") };
    Ok(ty)
}

fn fields(call: &mut Call, ty: &Type) -> Result<Json> {
    let field = |name: Option<&str>, ty: &Type, bitpos: Option<u64>| json!({ "name": name.filter(|name| !name.is_empty()), "type": call.give_type(ty), "bitpos": bitpos });
    let describe = |entry: &Entry| match entry {
        Entry::Base(base) => {
            let offset = if let BaseOffset::Fixed(offset) = base.offset {
                Some(offset.wrapping_mul(8))
            } else {
                None
            };
            json!([field(base.ty.strip().name(), &base.ty, offset), { "is_base_class": true }])
        }
        Entry::Field(member) => json!([
            field(Some(&member.name), &member.ty, Some(member.bit_offset())),
            { "artificial": member.is_artificial, "bitsize": member.bits.map_or(0, |bits| bits.size) }
        ]),
        Entry::Static(member) => {
            json!([field(Some(&member.name), &member.ty, None), { "static": true }])
        }
    };
    Ok(match ty.kind() {
        Kind::Record(record) => entries(record.members()).iter().map(describe).collect(),
        Kind::Function(signature) => {
            signature.parameters.iter().map(|ty| json!([field(None, ty, Some(0)), {}])).collect()
        }
        Kind::Enum(enumeration) => {
            let enumerators = enumeration.enumerators.iter();
            enumerators
                .map(|e| json!([{ "name": e.name }, { "enumval": e.value.to_string() }]))
                .collect()
        }
        _ => {
            return Err(raise(
                "TypeError",
                "Type is not a structure, union, enum, or function type.",
            ));
        }
    })
}

/// `["type", TYPE]` or `["value", VALUE]`.
fn template_argument(call: &mut Call, ty: &Type) -> Result<Json> {
    let (ty, index) = (call.completed(classify::referent(ty)), call.get::<usize>(1)?);
    let described = ty.members().map_or(&[][..], |members| &members.template_arguments);
    let spelt = ty.name().map(symbols::template_arguments).unwrap_or_default();
    // gcc leaves out the parameters that have no name, so then only the type's name tells.
    let is_complete = described.len() >= spelt.len();
    match (described.get(index).filter(|_| is_complete), spelt.get(index)) {
        (Some(argument), _) => Ok(match &argument.value {
            Some(bytes) => {
                json!(["value", call.give_value(Value::from_bytes(argument.ty.clone(), bytes))])
            }
            None => json!(["type", call.give_type(&argument.ty)]),
        }),
        (None, Some(text)) => Ok(match call.session.engine.evaluate(&format!("({text} *) 0")) {
            Ok(pointer) => json!([
                "type",
                call.give_type(classify::pointee(pointer.ty()).unwrap_or(pointer.ty()))
            ]),
            Err(_) => {
                let value = call.session.engine.evaluate(text)?;
                json!(["value", call.give_value(value)])
            }
        }),
        (None, None) if spelt.is_empty() => Err(raise("RuntimeError", "Type is not a template.")),
        (None, None) => Err(raise("RuntimeError", format!("No argument {index} in template."))),
    }
}
