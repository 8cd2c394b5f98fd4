//! `whatis`, `ptype` and `info vtbl`.

use machine::Address;
use symbols::{Kind, Type};
use values::{Builtin, Context, Expression, TypeOptions, Value, classify};

use super::command;
use crate::{Result, Session, Shell, bail, outln};

pub(super) fn register(shell: &Shell) {
    shell.add(command(
        "whatis",
        |session, text| show_type(session, text, false),
        "Show the name of an expression's type.\nUsage: whatis EXPRESSION | TYPE\n\
         Given a typedef, it shows what that stands for. Nothing is called or assigned.",
    ));
    shell.add(command(
        "ptype",
        |session, text| show_type(session, text, true),
        "Show the whole definition of a type, or of an expression's type.\n\
         Usage: ptype[/FLAGS] EXPRESSION | TYPE\n\
         o adds each field's offset and size and the holes between them, x in hexadecimal and d\n\
         in decimal. m leaves out methods and M shows them; t and T do that for typedefs.\n\
         r spells out the types that typedefs and template parameters stand for.",
    ));
    shell.add(command(
        "info vtbl",
        show_vtables,
        "List the virtual functions of an object.\nUsage: info vtbl EXPRESSION",
    ));
}

fn take_flags(mut options: TypeOptions, text: &str) -> Result<(TypeOptions, &str)> {
    let Some(text) = text.strip_prefix('/') else { return Ok((options, text)) };
    let (flags, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    for flag in flags.chars() {
        match flag {
            'r' => options.raw = true,
            'm' | 'M' => options.methods = flag == 'M',
            't' | 'T' => options.typedefs = flag == 'T',
            'x' | 'd' => options.hex = flag == 'x',
            'o' => (options.offsets, options.methods, options.typedefs) = (true, false, false),
            _ => bail!("unrecognized flag '{flag}'"),
        }
    }
    match (flags, rest.trim_start()) {
        ("", _) => bail!("flag expected"),
        (_, "") => bail!("expected space after format"),
        (_, rest) => Ok((options, rest)),
    }
}

fn show_type(session: &mut Session, text: &str, has_body: bool) -> Result {
    let (mut options, text) = take_flags(session.engine.values.print_types, text)?;
    let cx = &mut session.engine.context();
    let expression = Expression::parse(cx, if text.is_empty() { "$" } else { text })?;
    let mut ty = expression.evaluate_type(cx)?;
    let mut remark = String::new();
    if expression.as_type().is_some() {
        if let Kind::Typedef(target) = ty.unqualified().kind() {
            ty = target.qualified(ty.qualifiers());
        }
    } else if cx.state().print.object {
        let real = expression.evaluate_dynamic_type(cx)?;
        if real.identity() != ty.identity() && classify::has_vtable(real.target().unwrap_or(&real))
        {
            remark = format!("/* real type = {} */\n", values::type_name(&real, cx.language()));
        }
    }
    options.offsets &= has_body && classify::is_record(&ty);
    let heading = if options.offsets { "/* offset      |    size */  " } else { "" };
    let text = if has_body {
        values::describe_type(cx, &ty, &options)
    } else {
        values::short_type_name(cx, &ty, &options)
    };
    outln!(session, "{heading}type = {remark}{text}");
    Ok(())
}

/// Each subobject that has its own vtable pointer, with the number of slots that it uses.
fn collect_vtables(
    cx: &mut dyn Context,
    object: &Value,
    depth: usize,
    tables: &mut Vec<(Value, u64)>,
) -> Result {
    let Some(members) = object.ty().members().filter(|_| classify::has_vtable(object.ty())) else {
        return Ok(());
    };
    let slots =
        members.methods.iter().filter_map(|method| method.vtable_slot?.checked_add(1)).max();
    match tables.iter_mut().find(|(known, _)| known.address() == object.address()) {
        Some((_, known)) => *known = slots.unwrap_or(0).max(*known),
        None => tables.push((object.clone(), slots.unwrap_or(0))),
    }
    for base in members.bases.iter().filter(|_| depth < classify::MAX_NESTING) {
        let base = object.base(cx, base)?;
        collect_vtables(cx, &base, depth + 1, tables)?;
    }
    Ok(())
}

fn show_vtables(session: &mut Session, text: &str) -> Result {
    let value = session.engine.evaluate(text)?;
    let cx = &mut session.engine.context();
    let value = value.follow_reference(cx)?;
    let object =
        if classify::pointee(value.ty()).is_some() { value.dereference(cx)? } else { value };
    let mut tables = Vec::new();
    let object = object.with_dynamic_type(cx);
    collect_vtables(cx, &object, 0, &mut tables)?;
    tables.retain(|(_, slots)| *slots > 0);
    tables.sort_by_key(|(object, _)| object.address());
    let listings = tables.iter().map(|(object, slots)| vtable_text(cx, object, *slots));
    match listings.collect::<Result<Vec<_>>>()?.join("\n\n") {
        text if text.is_empty() => {
            outln!(session, "This object does not have a virtual function table")
        }
        text => outln!(session, "{text}"),
    }
    Ok(())
}

fn vtable_text(cx: &mut dyn Context, object: &Value, slots: u64) -> Result<String> {
    let word =
        |cx: &mut dyn Context, at: Address| Value::at(Builtin::DataPointer.ty(), at).to_address(cx);
    let at = object.address_of(cx)?.to_address(cx)?;
    let table = word(cx, at)?;
    let class = Type::strip(object.ty()).name().unwrap_or_default();
    let mut text = format!("vtable for '{class}' @ {table} (subobject @ {at}):");
    for slot in 0..slots {
        let function = word(cx, table.wrapping_add(8 * slot))?;
        text += &format!("\n[{slot}]: {}", values::format_address(cx, function, &cx.state().print));
    }
    Ok(text)
}
