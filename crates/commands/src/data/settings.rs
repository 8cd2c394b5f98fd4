//! The settings for printing values and types, for radixes and for the language.

use symbols::Language;
use values::{Context, PrintOptions, State};

use crate::{
    Class, Command, Dashed, Options, Result, Session, Setting, SettingKind, SettingValue, Shell,
    bail, outln,
};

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

/// Settings that GDB's users keep in their init files, with the values that change nothing here.
#[rustfmt::skip]
const INERT: [(&str, &[&str], &str); 9] = [
    ("print vtbl", &["off", "on"], "nothing: \"info vtbl\" lists an object's virtual functions."),
    ("print entry-values", &["no", "default"], "nothing: frames show only the present values of arguments."),
    ("print symbol-loading", &["off", "brief", "full"], "nothing: libraries load without a message."),
    ("demangle-style", &["auto", "gnu-v3"], "the style of mangled names, of which there is one."),
    ("cp-abi", &["auto", "gnu-v3"], "the C++ ABI, of which there is one."),
    ("opaque-type-resolution", &["on"], "whether declared types are completed, as they always are."),
    ("multiple-symbols", &["all"], "what an ambiguous location means, which is every match."),
    ("index-cache enabled", &["off", "on"], "nothing: symbols are found without an index."),
    ("auto-solib-add", &["on", "off"], "nothing: a library's symbols are read when first needed."),
];

const LANGUAGES: [Language; 6] = [
    Language::C,
    Language::Cpp,
    Language::Hip,
    Language::OpenCl,
    Language::Assembly,
    Language::Other,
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
    register_radixes(shell);
    register_evaluation(shell);
    for (name, choices, help) in INERT {
        shell.add_setting(Setting::choice(name, choices, choices[0], help));
    }
}

fn add(shell: &Shell, setting: Setting, store: impl Fn(&mut State, &SettingValue) + 'static) {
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

fn limit(value: &SettingValue) -> usize {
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

fn register_evaluation(shell: &Shell) {
    let names = LANGUAGES.map(|language| language.to_string());
    let choices: Vec<_> =
        ["auto", "local"].into_iter().chain(names.iter().map(String::as_str)).collect();
    let language = Setting::choice(
        "language",
        &choices,
        "auto",
        "the language of expressions; \"auto\" follows the frame.",
    );
    add(shell, language.shows_with(describe_language), |state, value| {
        state.language = LANGUAGES.into_iter().find(|known| known.to_string() == value.to_string());
    });
    let overloads = Setting::boolean(
        "overload-resolution",
        true,
        "whether a call chooses among overloaded functions.",
    )
    .shows("Overload resolution in evaluating C++ functions is {}.");
    add(shell, overloads, |state, value| state.overload_resolution = value.is_on());
    let calls = Setting::boolean(
        "may-call-functions",
        true,
        "whether expressions may call the program's functions.",
    )
    .shows("Permission to call functions in the program is {}.");
    add(shell, calls, |state, value| state.may_call_functions = value.is_on());
    let strict = Setting::boolean(
        "check type",
        true,
        "whether C++ calls refuse a number in place of a pointer.",
    )
    .shows("Strict type checking is {}.");
    add(shell, strict, |state, value| state.strict_types = value.is_on());
    let endian = Setting::choice(
        "endian",
        &["auto", "little"],
        "auto",
        "the byte order, which is little on every target.",
    );
    shell.add_setting(endian.shows_with(|_, value| match value.to_string().as_str() {
        "auto" => "The target endianness is set automatically (currently little endian).".into(),
        _ => "The target is set to little endian.".into(),
    }));
    for name in ["charset", "host-charset", "target-charset"] {
        let choices = ["auto", "ASCII", "ANSI_X3.4-1968", "UTF-8"];
        let charset = Setting::choice(
            name,
            &choices,
            "auto",
            "the encoding of the program's strings; \"auto\" is the locale's.",
        );
        add(shell, charset.shows_with(describe_charset), |state, value| {
            let choice = value.to_string();
            state.print.utf8 =
                choice == "UTF-8" || choice == "auto" && PrintOptions::default().utf8;
        });
    }
    shell.add_setting(
        Setting::limit_from_zero(
            "max-value-size",
            65536,
            "the most bytes that one value may hold.",
        )
        .shows_with(|_, value| {
            format!(
                "Maximum value size is {value}{}.",
                if value.limit().is_some() { " bytes" } else { "" }
            )
        })
        .on_change(set_max_value_size),
    );
}

fn describe_language(session: &mut Session, _: &SettingValue) -> String {
    let mode = if session.engine.values.language.is_none() { "auto; currently " } else { "" };
    format!("The current source language is \"{mode}{}\".", session.engine.context().language())
}

fn describe_charset(session: &mut Session, value: &SettingValue) -> String {
    let mode = if value.to_string() == "auto" { "auto; currently " } else { "" };
    let name = if session.engine.values.print.utf8 { "UTF-8" } else { "ASCII" };
    format!("The target character set is \"{mode}{name}\".")
}

fn set_max_value_size(session: &mut Session, value: &SettingValue) -> Result {
    const LEAST: usize = 16;
    if limit(value) < LEAST {
        session.warn(format_args!("max-value-size set too low, increasing to {LEAST} bytes"));
        session.shell.store("max-value-size", SettingValue::Integer(LEAST as i64));
    }
    session.engine.values.max_value_size = limit(value).max(LEAST) as u64;
    Ok(())
}

fn register_radixes(shell: &Shell) {
    let radix = |name, help| {
        Setting::new(
            name,
            SettingKind::Integer(0..=u32::MAX.into()),
            SettingValue::Integer(10),
            help,
        )
    };
    shell.add_setting(
        radix("input-radix", "the radix of numbers in expressions.")
            .shows("Default input radix for entering numbers is {}.")
            .read_with(|session| SettingValue::Integer(session.engine.values.input_radix.into()))
            .on_change(|session, value| {
                let radix = checked_input_radix(limit(value) as i64)?;
                session.engine.values.input_radix = radix;
                announce_radix(session, "Input radix", radix);
                Ok(())
            }),
    );
    shell.add_setting(
        radix("output-radix", "the radix in which integers print: 8, 10 or 16.")
            .shows("Default output radix for printing of values is {}.")
            .read_with(|session| {
                SettingValue::Integer(session.engine.values.print.output_radix.into())
            })
            .on_change(|session, value| {
                let radix = checked_output_radix(limit(value) as i64)?;
                session.engine.values.print.output_radix = radix;
                announce_radix(session, "Output radix", radix);
                Ok(())
            }),
    );
    shell.add(Command::new(
        "set radix",
        Class::Support,
        set_radix,
        "Set the input and output radixes together.\nUsage: set radix [8 | 10 | 16]",
    ));
    shell.add(Command::new(
        "show radix",
        Class::Status,
        show_radix,
        "Show the input and output radixes.",
    ));
}

fn checked_input_radix(radix: i64) -> Result<u32> {
    match radix {
        2..=36 => Ok(radix as u32),
        _ => bail!("Nonsense input radix ``decimal {radix}''; input radix unchanged."),
    }
}

fn checked_output_radix(radix: i64) -> Result<u32> {
    match radix {
        8 | 10 | 16 => Ok(radix as u32),
        _ => bail!("Unsupported output radix ``decimal {radix}''; output radix unchanged."),
    }
}

fn spelled(radix: u32) -> String {
    format!("decimal {radix}, hex {radix:x}, octal {radix:o}")
}

fn announce_radix(session: &Session, subject: &str, radix: u32) {
    if session.is_interactive() {
        outln!(session, "{subject} now set to {}.", spelled(radix));
    }
}

fn set_radix(session: &mut Session, text: &str) -> Result {
    let radix =
        checked_output_radix(if text.is_empty() { 10 } else { session.evaluate_integer(text)? })?;
    (session.engine.values.input_radix, session.engine.values.print.output_radix) = (radix, radix);
    announce_radix(session, "Input and output radices", radix);
    Ok(())
}

fn show_radix(session: &mut Session, _: &str) -> Result {
    match [session.engine.values.input_radix, session.engine.values.print.output_radix].map(spelled)
    {
        [input, output] if input == output => {
            outln!(session, "Input and output radices set to {input}.")
        }
        [input, output] => {
            outln!(session, "Input radix set to {input}.\nOutput radix set to {output}.")
        }
    }
    Ok(())
}
