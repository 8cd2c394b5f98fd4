//! The `set print` settings for values and types.

use values::{PrintOptions, State};

use crate::{Class, Command, Dashed, Options, Result, Session, Setting, SettingValue, Shell};

/// A `set print` setting: its name, the sentence that shows it, its help, and where it is kept.
type Entry<T> = (&'static str, &'static str, &'static str, fn(&mut PrintOptions) -> &mut T);

#[rustfmt::skip]
const SWITCHES: [Entry<bool>; 14] = [
    ("address", "Printing of addresses is {}.",
     "whether addresses are shown.", |print| &mut print.address),
    ("array", "Pretty formatting of arrays is {}.",
     "whether arrays print one element a line.", |print| &mut print.pretty_arrays),
    ("array-indexes", "Printing of array indexes is {}.",
     "whether elements are shown with their indexes.", |print| &mut print.array_indexes),
    ("nibbles", "Printing binary values in groups is {}.",
     "whether binary digits are grouped in fours.", |print| &mut print.nibbles),
    ("null-stop", "Printing of char arrays to stop at first null char is {}.",
     "whether a character array ends at its first zero.", |print| &mut print.null_stop),
    ("object", "Printing of object's derived type based on vtable info is {}.",
     "whether an object is shown as its most derived class.", |print| &mut print.object),
    ("pretty", "Pretty formatting of structures is {}.",
     "whether structures print one member a line.", |print| &mut print.pretty_structures),
    ("raw-values", "Whether to print values in raw form is {}.",
     "whether pretty-printers are bypassed.", |print| &mut print.raw),
    ("static-members", "Printing of C++ static members is {}.",
     "whether objects are shown with their static members.", |print| &mut print.static_members),
    ("symbol", "Printing of symbols when printing pointers is {}.",
     "whether a pointer names the variable that it points into.", |print| &mut print.symbol),
    ("union", "Printing of unions interior to structures is {}.",
     "whether unions inside other values are shown.", |print| &mut print.unions),
    ("demangle", "Demangling of encoded C++/ObjC names when displaying symbols is {}.",
     "whether the symbols that pointers name are demangled.", |print| &mut print.demangle),
    ("sevenbit-strings", "Printing of 8-bit characters in strings as \\nnn is {}.",
     "whether characters outside ASCII are escaped.", |print| &mut print.seven_bit_strings),
    ("symbol-filename", "Printing of source filename and line number with <symbol> is {}.",
     "whether a code address also names its line.", |print| &mut print.symbol_filename),
];

#[rustfmt::skip]
const LIMITS: [Entry<usize>; 4] = [
    ("elements", "Limit on string chars or array elements to print is {}.",
     "the most elements or characters that are shown.", |print| &mut print.elements),
    ("max-depth", "Maximum print depth is {}.",
     "how deeply nested values are shown.", |print| &mut print.max_depth),
    ("repeats", "Threshold for repeated print elements is {}.",
     "how many equal elements are shown before they are folded.", |print| &mut print.repeats),
    ("max-symbolic-offset", "The largest offset that will be printed in <symbol+1234> form is {}.",
     "how far into a symbol an address still names it.", |print| &mut print.max_symbolic_offset),
];

pub(super) fn register(shell: &Shell) {
    for (verb, summary) in [("set", "Set how things print."), ("show", "Show how things print.")] {
        let aliases: &[&str] =
            if verb == "set" { &["set p", "set pr"] } else { &["show p", "show pr"] };
        shell.add(Command::prefix(&format!("{verb} print"), Class::Data, summary).aliases(aliases));
    }
    let mut defaults = PrintOptions::default();
    for (name, sentence, help, field) in SWITCHES {
        let setting = Setting::boolean(&format!("print {name}"), *field(&mut defaults), help);
        add(shell, setting.shows(sentence), move |state, value| {
            *field(&mut state.print) = value.is_on()
        });
    }
    for (name, sentence, help, field) in LIMITS {
        let new = if name == "max-depth" { Setting::limit_from_zero } else { Setting::limit };
        let setting =
            new(&format!("print {name}"), (*field(&mut defaults)).try_into().unwrap_or(0), help);
        add(shell, setting.shows(sentence), move |state, value| {
            *field(&mut state.print) = limit(value)
        });
    }
    let help =
        "the most characters of a string that are shown: a number, \"unlimited\" or \"elements\".";
    let characters = Setting::text("print characters", "elements", help);
    shell.add_setting(
        characters.shows("Limit on string characters to print is {}.").on_change(set_characters),
    );
    register_type_settings(shell);
}

/// Adds a setting whose value `store` hands to the evaluator.
pub(super) fn add(
    shell: &Shell,
    setting: Setting,
    store: impl Fn(&mut State, &SettingValue) + 'static,
) {
    shell.add_setting(setting.on_change(move |session, value| {
        store(&mut session.engine.values, value);
        Ok(())
    }));
}

fn set_characters(session: &mut Session, value: &SettingValue) -> Result {
    session.engine.values.print.characters = match value.to_string().trim() {
        "elements" => None,
        "unlimited" | "0" => Some(usize::MAX),
        number => Some(usize::try_from(session.evaluate_integer(number)?)?),
    };
    Ok(())
}

/// The number, which for `unlimited` is the largest.
pub(super) fn limit(value: &SettingValue) -> usize {
    value.limit().unwrap_or(usize::MAX)
}

/// The settings that `print` also takes as options.
pub(super) fn dashed_options() -> Vec<Dashed> {
    let switches = SWITCHES[..11].iter().map(|entry| Dashed::Switch(entry.0));
    switches.chain(LIMITS[..3].iter().map(|entry| Dashed::Valued(entry.0))).collect()
}

pub(super) fn apply_options(
    session: &mut Session,
    given: &Options,
    mut options: PrintOptions,
) -> Result<PrintOptions> {
    for (name, .., field) in SWITCHES.iter().filter(|entry| given.value(entry.0).is_some()) {
        *field(&mut options) = given.is_on(name);
    }
    for (name, .., field) in LIMITS {
        if let (Some(text), Some(setting)) =
            (given.value(name), session.shell.setting(&format!("print {name}")))
        {
            *field(&mut options) = limit(&setting.kind().parse(session, text)?);
        }
    }
    Ok(options)
}

fn register_type_settings(shell: &Shell) {
    let methods =
        Setting::boolean("print type methods", true, "whether ptype shows a class's methods.");
    add(shell, methods, |state, value| state.print_types.methods = value.is_on());
    let typedefs =
        Setting::boolean("print type typedefs", true, "whether ptype shows a class's typedefs.");
    add(shell, typedefs, |state, value| state.print_types.typedefs = value.is_on());
    let hex = Setting::boolean("print type hex", false, "whether ptype/o uses hexadecimal.");
    add(shell, hex, |state, value| state.print_types.hex = value.is_on());
    let nested = Setting::limit_from_zero(
        "print type nested-type-limit",
        0,
        "how many levels of nested types ptype shows.",
    );
    let describe = |_: &mut Session, value: &SettingValue| match value.limit() {
        Some(0) => "Will not print nested types defined in a class".into(),

        _ => format!("Will print {value} nested types defined in a class"),
    };
    add(shell, nested.shows_with(describe), |state, value| {
        state.print_types.nested_types = limit(value)
    });
}
