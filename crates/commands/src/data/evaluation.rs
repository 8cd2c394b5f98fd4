//! The settings of how expressions are evaluated: language, calls, character sets and sizes.

use symbols::Language;
use values::{Context, PrintOptions};

use super::settings::{add, limit};
use crate::{Result, Session, Setting, SettingValue, Shell};

const LANGUAGES: [Language; 6] = [
    Language::C,
    Language::Cpp,
    Language::Hip,
    Language::OpenCl,
    Language::Assembly,
    Language::Other,
];

pub(super) fn register(shell: &Shell) {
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
