//! What the user can choose about how values print.

/// A letter of `print/F` and `x/F`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Hex,
    /// Hexadecimal with leading zeros.
    PaddedHex,
    Octal,
    Binary,
    Signed,
    Unsigned,
    Address,
    Character,
    Float,
    /// Strings as strings, and everything else in its natural form.
    String,
    /// Only `x` and `display` take it.
    Instruction,
}

impl Format {
    const LETTERS: [(char, Self); 11] = [
        ('x', Self::Hex),
        ('z', Self::PaddedHex),
        ('o', Self::Octal),
        ('t', Self::Binary),
        ('d', Self::Signed),
        ('u', Self::Unsigned),
        ('a', Self::Address),
        ('c', Self::Character),
        ('f', Self::Float),
        ('s', Self::String),
        ('i', Self::Instruction),
    ];

    pub fn from_letter(letter: char) -> Option<Self> {
        Self::LETTERS.into_iter().find(|entry| entry.0 == letter).map(|entry| entry.1)
    }

    pub fn letter(self) -> char {
        Self::LETTERS[self as usize].0
    }
}

/// The `set print` settings, and the choices of one command. A limit of `usize::MAX` is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PrintOptions {
    pub format: Option<Format>,
    /// Give hexadecimal and binary numbers their leading zeros, as `x` does.
    pub padded: bool,
    /// Show `...` in place of anything but a scalar, as frame arguments do.
    pub summary: bool,
    /// Show what a reference refers to, after its address.
    pub follow_references: bool,
    /// Bypass pretty-printers.
    pub raw: bool,
    /// 8, 10 or 16.
    pub output_radix: u32,
    pub elements: usize,
    /// The limit for strings, where it is not that of `elements`.
    pub characters: Option<usize>,
    pub repeats: usize,
    pub max_depth: usize,
    pub address: bool,
    pub symbol: bool,
    pub symbol_filename: bool,
    pub max_symbolic_offset: usize,
    pub demangle: bool,
    pub pretty_arrays: bool,
    pub array_indexes: bool,
    pub pretty_structures: bool,
    pub unions: bool,
    pub static_members: bool,
    /// Show an object as its most derived class.
    pub object: bool,

    pub null_stop: bool,
    pub nibbles: bool,
    pub seven_bit_strings: bool,
    /// Whether the program's strings are UTF-8, rather than ASCII.
    pub utf8: bool,
}

impl Default for PrintOptions {
    fn default() -> Self {
        Self {
            format: None,
            padded: false,
            summary: false,
            follow_references: true,
            raw: false,
            output_radix: 10,
            elements: 200,
            characters: None,
            repeats: 10,
            max_depth: 20,
            address: true,
            symbol: true,
            symbol_filename: false,
            max_symbolic_offset: usize::MAX,
            demangle: true,
            pretty_arrays: false,
            array_indexes: false,
            pretty_structures: false,
            unions: true,
            static_members: true,
            object: false,

            null_stop: false,
            nibbles: false,
            seven_bit_strings: false,
            utf8: locale_is_utf8(),
        }
    }
}

impl PrintOptions {
    pub(crate) fn most_characters(&self) -> usize {
        self.characters.unwrap_or(self.elements)
    }

    /// The format of numbers: the one asked for, else the output radix's.
    pub(crate) fn number_format(&self) -> Option<Format> {
        let of_radix = match self.output_radix {
            8 => Some(Format::Octal),
            16 => Some(Format::Hex),
            _ => None,
        };
        self.explicit_format().or(of_radix)
    }

    /// The format that was asked for, unless it leaves values in their natural form.
    pub(crate) fn explicit_format(&self) -> Option<Format> {
        self.format.filter(|&format| format != Format::String)
    }
}

fn locale_is_utf8() -> bool {
    let setting = |name| std::env::var(name).ok().filter(|locale| !locale.is_empty());
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(setting).unwrap_or_default();
    locale.to_ascii_lowercase().replace('-', "").contains("utf8")
}
