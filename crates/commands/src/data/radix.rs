//! The radixes in which numbers are read and printed.

use super::settings::limit;
use crate::{
    Class, Command, Result, Session, Setting, SettingKind, SettingValue, Shell, bail, outln,
};

pub(super) fn register(shell: &Shell) {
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
