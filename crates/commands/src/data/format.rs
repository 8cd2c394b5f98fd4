//! The `/NFU` after `print`, `x` and their kin.

use values::{Format, PrintOptions};

use crate::{Result, Session, bail};

/// What was typed; each part is `None` if it was left out.
#[derive(Clone, Copy, Default)]
pub(super) struct Modifiers {
    pub count: Option<i32>,
    pub format: Option<Format>,
    /// In bytes.
    pub size: Option<u64>,
    pub raw: bool,
}

/// The format that `print` or `x` was last given.
#[derive(Default)]
pub(super) struct LastFormat(pub Option<Format>);

const SIZES: [(char, u64); 4] = [('b', 1), ('h', 2), ('w', 4), ('g', 8)];

pub(super) fn size_letter(size: u64) -> char {
    SIZES.iter().find(|known| known.1 == size).map_or('w', |known| known.0)
}

pub(super) fn size_of_letter(letter: char) -> Option<u64> {
    SIZES.iter().find(|known| known.0 == letter).map(|known| known.1)
}

impl Modifiers {
    /// Reads a leading `/NFU`, and returns the rest.
    pub fn take(text: &str) -> Result<(Option<Self>, &str)> {
        let Some(text) = text.strip_prefix('/') else { return Ok((None, text)) };
        let digits = text.strip_prefix('-').unwrap_or(text);
        let letters = digits.trim_start_matches(|c: char| c.is_ascii_digit());
        let rest = letters.trim_start_matches(|c: char| c.is_ascii_lowercase());
        let count = match &text[..text.len() - letters.len()] {
            "" => None,
            "-" => Some(-1),
            number => match number.parse() {
                Ok(count) => Some(count),
                Err(_) => bail!("Item count {number} is too large."),
            },
        };
        let mut modifiers = Self { count, ..Self::default() };
        for letter in letters[..letters.len() - rest.len()].chars() {
            match (size_of_letter(letter), Format::from_letter(letter)) {
                (Some(size), _) => modifiers.size = Some(size),
                (_, Some(format)) => modifiers.format = Some(format),
                _ if letter == 'r' => modifiers.raw = true,
                _ => bail!("Undefined output format \"{letter}\"."),
            }
        }
        Ok((Some(modifiers), rest.trim_start()))
    }

    pub fn apply(self, options: PrintOptions) -> PrintOptions {
        PrintOptions { format: self.format, raw: options.raw || self.raw, ..options }
    }
}

/// The options of a `command` that shows one value, with its `/F`, and the text after that.
pub(super) fn print_options<'a>(
    session: &Session,
    command: &str,
    options: PrintOptions,
    text: &'a str,
) -> Result<(PrintOptions, &'a str)> {
    let (Some(mut modifiers), rest) = Modifiers::take(text)? else { return Ok((options, text)) };
    if modifiers.size.is_some() {
        bail!("Size letters are meaningless in \"{command}\" command.");
    } else if modifiers.count.is_some_and(|count| count != 1) {
        bail!("Item count other than 1 is meaningless in \"{command}\" command.");
    } else if modifiers.format == Some(Format::Instruction) {
        bail!("Format letter \"i\" is meaningless in \"{command}\" command.");
    }
    let last = session.shell.state::<LastFormat>();
    modifiers.format =
        modifiers.format.or(last.borrow().0.filter(|&last| last != Format::Instruction));
    last.borrow_mut().0 = modifiers.format;
    Ok((modifiers.apply(options), rest))
}
