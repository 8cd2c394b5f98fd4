//! The layouts of the instruction formats, read from `tables/formats.txt`.

use std::sync::OnceLock;

use super::{Bits, Condition, Words};
use crate::{Encoding, Generation};

const FORMATS: &str = include_str!("../../tables/formats.txt");

/// One layout of an [`Encoding`]. The head of `formats.txt` explains the members.
#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    pub encoding: Encoding,
    /// In bytes, without a literal.
    pub size: usize,
    pub conditions: Vec<Condition>,
    pub opcode: Bits,
    pub fields: Vec<Field>,
    pub tries: Vec<Condition>,
    pub sets: Vec<Condition>,
}

#[derive(Debug, Default)]
pub struct Field {
    pub name: &'static str,
    pub bits: Bits,
    /// How a modifier's words begin. An operand has none.
    pub keywords: Vec<&'static str>,
    /// A register's number is the field's value times this.
    pub scale: u32,
    /// The values from this one on are reserved.
    pub limit: u32,
    pub switches: Vec<Condition>,
    pub neg: Option<Condition>,
    pub abs: Option<Condition>,
    pub sext: Option<Condition>,
    pub high: Option<Condition>,
    pub then: Vec<Bits>,
}

impl Field {
    pub fn is_operand(&self) -> bool {
        self.keywords.is_empty()
    }

    fn parse(kind: &str, words: &[&'static str]) -> Option<Self> {
        let [name, bits, rest @ ..] = words else { return None };
        let bits = Bits::parse(bits)?;
        let keywords = if kind == "modifier" { vec![*name] } else { Vec::new() };
        let limit = 1 << bits.width();
        let mut field = Self { name, bits, keywords, scale: 1, limit, ..Self::default() };
        let mut halves = rest.split(|word| *word == "if");
        for option in halves.next()? {
            match option.split_once('=')? {
                ("as", list) => field.keywords = list.split(',').collect(),
                ("scale", number) => field.scale = number.parse().ok()?,
                ("below", number) => field.limit = number.parse().ok()?,
                ("neg", bit) => field.neg = Some(Condition::parse(bit)?),
                ("abs", bit) => field.abs = Some(Condition::parse(bit)?),
                ("sext", bit) => field.sext = Some(Condition::parse(bit)?),
                ("high", bit) => field.high = Some(Condition::parse(bit)?),
                ("then", list) => {
                    field.then = list.split(',').map(Bits::parse).collect::<Option<_>>()?;
                }
                _ => return None,
            }
        }
        field.switches = conditions(halves.next().unwrap_or_default())?;
        Some(field)
    }
}

impl Format {
    /// A generation's formats, in the order in which they are tried.
    pub fn all(generation: Generation) -> &'static [Format] {
        static ALL: [OnceLock<Vec<Format>>; 4] = [const { OnceLock::new() }; 4];
        ALL[generation as usize].get_or_init(|| {
            let sections = sections(generation);
            let formats = sections.iter().filter(|section| section[0][0] == "format");
            formats
                .map(|lines| Self::parse(lines, &sections).expect("formats.txt is well formed"))
                .collect()
        })
    }

    pub fn matches(&self, words: &Words) -> bool {
        self.conditions.iter().all(|condition| condition.holds(words))
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    fn parse(lines: &[Line], sections: &[Vec<Line>]) -> Option<Self> {
        let [_, name, encoding, size] = lines[0][..] else { return None };
        let mut format = Self {
            name,
            encoding: Encoding::ALL.into_iter().find(|known| format!("{known:?}") == encoding)?,
            size: size.parse().ok()?,
            conditions: Vec::new(),
            opcode: Bits::default(),
            fields: Vec::new(),
            tries: Vec::new(),
            sets: Vec::new(),
        };
        format.add(&lines[1..], sections)?;
        Some(format)
    }

    fn add(&mut self, lines: &[Line], sections: &[Vec<Line>]) -> Option<()> {
        for line in lines {
            match (line[0], &line[1..]) {
                ("match", words) => self.conditions.extend(conditions(words)?),
                ("try", words) => self.tries.extend(conditions(words)?),
                ("set", words) => self.sets.extend(conditions(words)?),
                ("opcode", [bits]) => self.opcode = Bits::parse(bits)?,
                ("size", [size]) => self.size = size.parse().ok()?,
                ("use", names) => {
                    for name in names {
                        let part = sections.iter().find(|lines| lines[0] == ["part", name])?;
                        self.add(&part[1..], sections)?;
                    }
                }
                (kind, words) => self.fields.push(Field::parse(kind, words)?),
            }
        }
        Some(())
    }
}

type Line = Vec<&'static str>;

fn conditions(words: &[&str]) -> Option<Vec<Condition>> {
    words.iter().map(|word| Condition::parse(word)).collect()
}

/// The formats and parts that a generation has, each as its heading and its lines.
fn sections(generation: Generation) -> Vec<Vec<Line>> {
    let mut sections: Vec<Vec<Line>> = Vec::new();
    let mut section_applies = false;
    for line in FORMATS.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (applies, text) = match line.trim_start().split_once(": ") {
            Some((range, text)) => (includes(range, generation), text),
            None => (true, line),
        };
        if !line.starts_with(' ') {
            section_applies = applies;
            sections.extend(applies.then(Vec::new));
        }
        if let Some(section) = sections.last_mut().filter(|_| applies && section_applies) {
            section.push(text.split_whitespace().collect());
        }
    }
    sections
}

fn includes(range: &str, generation: Generation) -> bool {
    let (low, high) = range.split_once('-').unwrap_or((range, range));
    (low.parse().ok()..=high.parse().ok()).contains(&Some(generation.number()))
}
