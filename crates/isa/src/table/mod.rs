//! The instruction tables. Public only for their generator, `cargo xtask tables`.
//!
//! `formats.txt` says where each format's fields lie. Each generation's generated file has
//! numbered spellings, then groups of opcodes: a heading `FORMAT FAMILIES PIECE...`, and indented
//! lines of `OPCODE:MNEMONIC`. They are text so that they cost nothing to compile; a family's rows
//! are indexed when it is first used.

mod bits;
mod constants;
mod format;
mod shape;
mod spelling;

use std::sync::OnceLock;

pub use bits::{Bits, Condition, Words};
pub use constants::Constants;
pub use format::{Field, Format};
pub(crate) use shape::{Form, OperandRule, Piece};
pub use spelling::{Spelling, Syntax};

use crate::{Family, Op, canonical};

const GENERATED: [&str; 4] = [
    include_str!("../../tables/gfx9.txt"),
    include_str!("../../tables/gfx10.txt"),
    include_str!("../../tables/gfx11.txt"),
    include_str!("../../tables/gfx12.txt"),
];

/// One opcode in one format.
pub(crate) struct Row {
    pub format: &'static Format,
    pub mnemonic: &'static str,
    pub pieces: &'static [Piece],
    op: OnceLock<String>,
}

impl Row {
    pub fn op(&'static self) -> Op {
        Op(self.op.get_or_init(|| canonical::name(self.mnemonic)))
    }
}

/// A family's rows, by format and opcode.
pub(crate) struct Table {
    formats: &'static [Format],
    rows: Vec<Vec<Option<Row>>>,
}

impl Table {
    pub fn of(family: Family) -> &'static Self {
        static TABLES: [OnceLock<Table>; Family::ALL.len()] =
            [const { OnceLock::new() }; Family::ALL.len()];
        TABLES[family as usize]
            .get_or_init(|| Self::read(family).expect("the table is well formed"))
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().flatten().flatten()
    }

    /// The rows that `words` fit, the right one first.
    pub fn find(&self, words: &Words) -> impl Iterator<Item = &Row> {
        let matching = self.formats.iter().zip(&self.rows).filter(|(f, _)| f.matches(words));
        matching.filter_map(|(format, rows)| rows[format.opcode.get(words) as usize].as_ref())
    }

    fn read(family: Family) -> Option<Self> {
        let text = GENERATED[family.generation() as usize];
        let formats = Format::all(family.generation());
        let spellings = text.lines().filter_map(|line| line.strip_prefix("spelling "));
        let spellings = spellings.map(|line| Spelling::parse(line.split_once(' ')?.1));
        let spellings: &[Spelling] = spellings.collect::<Option<Vec<_>>>()?.leak();
        let empty = |format: &Format| (0..1 << format.opcode.width()).map(|_| None).collect();
        let mut rows: Vec<Vec<_>> = formats.iter().map(empty).collect();
        for group in text.split("\n\n").skip(1) {
            let (heading, opcodes) = group.split_once('\n')?;
            let mut words = heading.split(' ');
            let (name, families) = (words.next()?, words.next()?);
            if families != "all" && !families.contains(family.chip().name) {
                continue;
            }
            let index = formats.iter().position(|format| format.name == name)?;
            let format = &formats[index];
            let pieces = words.map(|word| Piece::parse(word, format, spellings));
            let pieces: &[Piece] = pieces.collect::<Option<Vec<_>>>()?.leak();
            for entry in opcodes.split_ascii_whitespace() {
                let (opcode, mnemonic) = entry.split_once(':')?;
                let row = Row { format, mnemonic, pieces, op: OnceLock::new() };
                *rows[index].get_mut(opcode.parse::<usize>().ok()?)? = Some(row);
            }
        }
        Some(Self { formats, rows })
    }
}
