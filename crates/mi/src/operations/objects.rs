//! The commands on variable objects.

use commands::{Result, bail};
use values::Format;

use super::{Call, Operation, PrintValues, Quiet, operation};
use crate::objects::{Change, Object, Objects, Presence};
use crate::record::{Fields, Item, field, list};
use crate::request::Arguments;

pub const OPERATIONS: &[Operation] = &[
    operation("var-create", |call| with_objects(call, create)),
    operation("var-delete", |call| with_objects(call, delete)),
    operation("var-update", |call| with_objects(call, update)),
    operation("var-assign", |call| with_objects(call, assign)).quiet(Quiet::Memory),
    operation("var-list-children", |call| with_objects(call, list_children)),
    operation("var-evaluate-expression", |call| with_objects(call, evaluate)),
    operation("var-set-format", |call| with_objects(call, set_format)),
    operation("var-set-frozen", |call| with_objects(call, set_frozen)),
    operation("var-set-update-range", |call| with_objects(call, set_update_range)),
    operation("var-set-visualizer", |call| with_objects(call, set_visualizer)),
    operation("var-show-format", |call| show(call, |it| field("format", format_name(it.format)))),
    operation("var-show-attributes", |call| {
        show(call, |it| field("attr", if it.is_editable() { "editable" } else { "noneditable" }))
    }),
    operation("var-info-num-children", |call| show(call, |it| field("numchild", it.child_count()))),
    operation("var-info-type", |call| {
        show(call, |it| field("type", it.type_name().unwrap_or_default()))
    }),
    operation("var-info-expression", |call| {
        show(call, |it| field("lang", it.language_name()).text("exp", &it.label))
    }),
    operation("var-info-path-expression", |call| with_objects(call, path_expression)),
    operation("enable-pretty-printing", |call| {
        with_objects(call, |_, objects, _| {
            objects.uses_printers = true;
            Ok(Fields::default())
        })
    }),
];

const FORMATS: [(&str, Option<Format>); 6] = [
    ("natural", None),
    ("binary", Some(Format::Binary)),
    ("decimal", Some(Format::Signed)),
    ("hexadecimal", Some(Format::Hex)),
    ("octal", Some(Format::Octal)),
    ("zero-hexadecimal", Some(Format::PaddedHex)),
];

fn format_name(format: Option<Format>) -> &'static str {
    FORMATS.iter().find(|(_, it)| *it == format).map_or("natural", |(name, _)| name)
}

fn parse_format(word: &str) -> Result<Option<Format>> {
    match FORMATS.iter().find(|(name, _)| commands::words::abbreviates(word, name)) {
        Some(&(_, format)) => Ok(format),
        None => bail!(
            "Must specify the format as: \"natural\", \"binary\", \"decimal\", \"hexadecimal\", \"octal\" or \"zero-hexadecimal\""
        ),
    }
}

fn with_objects(
    call: &mut Call,
    run: impl FnOnce(&mut Call, &mut Objects, Arguments) -> Result<Fields>,
) -> Result<Fields> {
    let Ok(mut objects) = call.mi.objects.try_borrow_mut() else {
        bail!("A pretty-printer cannot use variable objects.")
    };
    run(call, &mut objects, call.request.arguments()?)
}

fn show(call: &mut Call, describe: fn(&Object) -> Fields) -> Result<Fields> {
    with_objects(call, |_, objects, arguments| {
        let [name] = arguments.exactly("NAME.")?;
        Ok(describe(objects.find(&name)?))
    })
}

fn path_expression(_: &mut Call, objects: &mut Objects, arguments: Arguments) -> Result<Fields> {
    let [name] = arguments.exactly("NAME.")?;
    let object = objects.find(&name)?;
    if object.is_under_printer {
        bail!("Invalid variable object (child of a dynamic varobj)");
    }
    Ok(field("path_expr", &object.path))
}

fn shown_value(object: &Object, values: PrintValues) -> Option<String> {
    let is_shown = values.shows(&object.ty)
        || values == PrintValues::Simple
            && (object.dynamic.is_some() || object.type_name().is_none());
    is_shown.then(|| object.text())
}

fn dynamic_fields(object: &Object) -> Fields {
    let dynamic = object.dynamic.as_ref();
    Fields::default()
        .optional("displayhint", dynamic.and_then(|it| it.hint))
        .optional("dynamic", dynamic.map(|_| 1))
}

fn describe(object: &Object, values: PrintValues, is_child: bool) -> Fields {
    field("name", &object.name)
        .optional("exp", is_child.then_some(&object.label))
        .text("numchild", object.child_count())
        .optional("value", shown_value(object, values))
        .optional("type", object.type_name())
        .optional("thread-id", object.owner.map(|owner| owner.thread))
        .optional("lane-id", object.owner.and_then(|owner| owner.lane))
        .optional("frozen", object.is_frozen.then_some(1))
        .and(dynamic_fields(object))
}

fn create(call: &mut Call, objects: &mut Objects, arguments: Arguments) -> Result<Fields> {
    let [name, frame, expression] = arguments.exactly("NAME FRAME EXPRESSION.")?;
    if name != "-" && !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Err(arguments.error("name of object must begin with a letter"));
    }
    let focus = match frame.as_str() {
        "*" | "@" => call.session.engine.selection(),
        address => {
            let stack = call.session.evaluate_address(address)?;
            let innermost = call.session.engine.focus()?.at_level(0);
            let frames = call.session.engine.backtrace(innermost, usize::MAX)?.frames;
            let is_named = |frame: &&engine::Frame| {
                let cx = &mut call.session.engine.context_at(frame.focus);
                let base = values::evaluate(cx, "$fp").and_then(|base| base.to_address(cx));
                [frame.id.stack].iter().chain(&base).any(|known| known.offset == stack.offset)
            };
            let found = frames.iter().find(is_named);
            Some(found.ok_or_else(|| arguments.error("no frame has that address"))?.focus)
        }
    };
    let name = Some(name).filter(|name| name != "-");
    let Some(object) = objects.create(call.session, name, &expression, focus, frame == "@")? else {
        return Err(arguments.error("unable to create variable object"));
    };
    Ok(describe(object, PrintValues::All, false).text("has_more", u8::from(object.has_more(0))))
}

fn delete(_: &mut Call, objects: &mut Objects, mut arguments: Arguments) -> Result<Fields> {
    let children_only = arguments.take_flag("-c");
    let [name] = arguments.exactly("[-c] EXPRESSION.")?;
    let descendants = objects.find(&name)?.delete_children();
    if !children_only {
        objects.remove(&name);
    }
    Ok(field("ndeleted", descendants + usize::from(!children_only)))
}

fn evaluate(call: &mut Call, objects: &mut Objects, mut arguments: Arguments) -> Result<Fields> {
    let format = arguments.take_options(&["-f="])?.value("-f").map(parse_format).transpose()?;
    let [name] = arguments.exactly("[-f FORMAT] NAME")?;
    let text = objects.within(call.session, &name, |cx, object| match format {
        Some(format) => Ok(object.text_in(cx, format)),
        None => Ok(object.text()),
    });
    Ok(field("value", text?))
}

fn set_format(call: &mut Call, objects: &mut Objects, arguments: Arguments) -> Result<Fields> {
    let [name, format] = arguments.exactly("NAME FORMAT.")?;
    let format = parse_format(&format)?;
    objects.within(call.session, &name, |cx, object| {
        object.set_format(cx, format);
        Ok(field("format", format_name(format)).text("value", object.text()))
    })
}

fn set_frozen(_: &mut Call, objects: &mut Objects, arguments: Arguments) -> Result<Fields> {
    let [name, flag] = arguments.exactly("NAME FROZEN_FLAG.")?;
    objects.find(&name)?.is_frozen = arguments.number::<u8>(&flag)? != 0;
    Ok(Fields::default())
}

/// A negative bound means all of the children.
fn range(arguments: &Arguments, from: &str, to: &str) -> Result<std::ops::Range<u64>> {
    let (from, to) = (arguments.number::<i64>(from)?, arguments.number::<i64>(to)?);
    Ok(if from < 0 || to < 0 { 0..u64::MAX } else { from as u64..to as u64 })
}

fn set_update_range(_: &mut Call, objects: &mut Objects, arguments: Arguments) -> Result<Fields> {
    let [name, from, to] = arguments.exactly("VAROBJ FROM TO")?;
    objects.find(&name)?.update_range = range(&arguments, &from, &to)?;
    Ok(Fields::default())
}

fn set_visualizer(call: &mut Call, objects: &mut Objects, arguments: Arguments) -> Result<Fields> {
    let [name, visualizer] = arguments.exactly("NAME VISUALIZER_FUNCTION.")?;
    let uses_printers = match visualizer.as_str() {
        "None" => false,
        "gdb.default_visualizer" => true,
        _ => return Err(arguments.error("Only None and gdb.default_visualizer are supported")),
    };
    objects.within(call.session, &name, |cx, object| {
        object.use_printers(cx, uses_printers);
        Ok(Fields::default())
    })
}

fn assign(call: &mut Call, objects: &mut Objects, arguments: Arguments) -> Result<Fields> {
    let [name, expression] = arguments.exactly("NAME EXPRESSION.")?;
    if !objects.find(&name)?.is_editable() {
        return Err(arguments.error("Variable object is not editable"));
    }
    let refusal = |_| arguments.error("Could not assign expression to variable object");
    let source =
        call.session.engine.evaluate(&expression).map_err(|error| refusal(error.to_string()))?;
    objects.within(call.session, &name, |cx, object| {
        object.assign(cx, &source).map_err(|error| refusal(error.to_string()))?;
        Ok(field("value", object.text()))
    })
}

fn list_children(call: &mut Call, objects: &mut Objects, arguments: Arguments) -> Result<Fields> {
    let (values, name, range) = match &arguments.words[..] {
        [name] => (PrintValues::None, name, 0..u64::MAX),
        [values, name] => (PrintValues::parse(values)?, name, 0..u64::MAX),
        [name, from, to] => (PrintValues::None, name, range(&arguments, from, to)?),
        [values, name, from, to] => {
            (PrintValues::parse(values)?, name, range(&arguments, from, to)?)
        }
        _ => return Err(arguments.usage("[PRINT_VALUES] NAME [FROM TO]")),
    };
    objects.within(call.session, name, |cx, object| {
        let children = object.list_children(cx, range.clone())?;
        let children: Vec<Item> =
            children.map(|child| describe(child, values, true).tuple().named("child")).collect();
        let fields = field("numchild", children.len())
            .optional("displayhint", object.dynamic.as_ref().and_then(|it| it.hint));
        let fields =
            if children.is_empty() { fields } else { fields.item("children", list(children)) };
        Ok(fields.text("has_more", u8::from(object.has_more(range.end))))
    })
}

fn update(call: &mut Call, objects: &mut Objects, arguments: Arguments) -> Result<Fields> {
    let (values, name) = match &arguments.words[..] {
        [name] => (PrintValues::None, name),
        [values, name] => (PrintValues::parse(values)?, name),
        _ => return Err(arguments.usage("[PRINT_VALUES] NAME.")),
    };
    let mut changes = Vec::new();
    objects.update(call.session, name, &mut |object, change| {
        changes.push(changed(object, change, values))
    })?;
    Ok(list(changes).into_field("changelist"))
}

fn changed(object: &Object, change: Change, values: PrintValues) -> Item {
    let named = field("name", &object.name);
    let fields = match change.presence {
        Presence::InScope => {
            named.optional("value", shown_value(object, values)).text("in_scope", true)
        }
        Presence::OutOfScope => named.text("in_scope", false),
        Presence::Invalid => return named.text("in_scope", "invalid").text("has_more", 0).tuple(),
    };
    let count = (change.has_new_type || change.has_new_count).then(|| object.child_count());
    let fields = fields
        .text("type_changed", change.has_new_type)
        .optional("new_type", object.type_name().filter(|_| change.has_new_type))
        .optional("new_num_children", count)
        .and(dynamic_fields(object))
        .text("has_more", u8::from(object.has_more(object.update_range.end)));
    let new: Vec<Item> = object
        .children_in(change.new_children)
        .map(|it| describe(it, values, true).tuple())
        .collect();
    if new.is_empty() { fields } else { fields.item("new_children", list(new)) }.tuple()
}
