//! Colours, and the settings that choose them.

use std::fmt::Display;

use crate::{Class, Command, Session, Setting, Shell};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Address,
    File,
    Function,
    Variable,
    /// Such as `<optimized out>`, and line numbers.
    Metadata,
    Title,
    Highlight,
}

/// In the order of `Style`: its name in the settings, its colour and its intensity.
const DEFAULTS: [(&str, &str, &str); 7] = [
    ("address", "blue", "normal"),
    ("filename", "green", "normal"),
    ("function", "yellow", "normal"),
    ("variable", "cyan", "normal"),
    ("metadata", "none", "dim"),
    ("title", "none", "bold"),
    ("highlight", "red", "normal"),
];

/// In the order of their ANSI codes, after the one that has none.
const COLOURS: [&str; 9] =
    ["none", "black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
const INTENSITIES: [&str; 3] = ["normal", "bold", "dim"];

/// What can be set about a style: its name, its choices, and the ANSI code of the second choice.
const ATTRIBUTES: [(&str, &[&str], usize); 3] =
    [("foreground", &COLOURS, 30), ("background", &COLOURS, 40), ("intensity", &INTENSITIES, 1)];

pub(crate) fn register(shell: &Shell) {
    shell.add(Command::prefix("set style", Class::Support, "Set how output is coloured."));
    shell.add_setting(
        Setting::boolean("style enabled", true, "whether output to a terminal is coloured.")
            .shows_with(|_, value| {
                format!(
                    "CLI output styling is {}.",
                    if value.is_on() { "enabled" } else { "disabled" }
                )
            }),
    );
    for (style, colour, intensity) in DEFAULTS {
        for ((attribute, choices, _), default) in
            ATTRIBUTES.into_iter().zip([colour, "none", intensity])
        {
            let what = if attribute == "intensity" {
                "display intensity".into()
            } else {
                format!("{attribute} color")
            };
            let help = format!("the {what} of the \"{style}\" style.");
            let setting =
                Setting::choice(&format!("style {style} {attribute}"), choices, default, &help);
            shell.add_setting(
                setting.shows_with(move |_, value| {
                    format!("The \"{style}\" style {what} is: {value}")
                }),
            );
        }
    }
}

impl Session<'_> {
    pub fn shows_colour(&self) -> bool {
        self.shell.sink().shows_colour() && self.shell.boolean("style enabled")
    }

    /// `text` in colour, if the output takes colour.
    pub fn styled(&self, style: Style, text: impl Display) -> String {
        if !self.shows_colour() {
            return text.to_string();
        }
        let (name, ..) = DEFAULTS[style as usize];
        let codes = ATTRIBUTES.iter().filter_map(|(attribute, choices, first_code)| {
            let chosen = self.shell.text(&format!("style {name} {attribute}"));
            Some(
                (first_code + choices[1..].iter().position(|&choice| choice == chosen)?)
                    .to_string(),
            )
        });
        format!("\x1b[{}m{text}\x1b[m", codes.collect::<Vec<_>>().join(";"))
    }
}

/// The pieces of `text` between its colour codes.
pub(super) fn uncoloured(text: &str) -> impl Iterator<Item = &str> {
    let mut parts = text.split('\x1b');
    let first = parts.next();
    first.into_iter().chain(parts.map(|part| part.split_once('m').map_or(part, |(_, rest)| rest)))
}

/// The columns that `text` takes on a terminal.
pub fn visible_width(text: &str) -> usize {
    uncoloured(text).map(|piece| piece.chars().filter(|letter| !letter.is_control()).count()).sum()
}
