//! Asks LLVM about variations of one opcode, and splits its answers into words.

use isa::table::{Field, Format, Words};
use isa::{Encoding, Generation};

use crate::llvm::Llvm;

/// The word that follows each probe, in case it wants a literal.
pub const LITERAL: u32 = 0x1234_5678;

pub struct Answer {
    pub mnemonic: String,
    pub operands: Vec<String>,
    modifiers: Vec<String>,
}

impl Answer {
    /// Operands are counted from the end, since those that come and go are at the start.
    pub fn operand(&self, rank: usize) -> Option<&str> {
        self.operands.iter().rev().nth(rank).map(String::as_str)
    }

    pub fn modifier(&self, field: &Field) -> String {
        let words = self.modifiers.iter().filter(|word| owns(field, word));
        words.map(String::as_str).collect::<Vec<_>>().join(" ")
    }
}

fn owns(field: &Field, word: &str) -> bool {
    field.keywords.iter().any(|keyword| {
        let rest = word.strip_prefix(keyword);
        // DPP has so many keywords that the format lists their beginnings.
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(':') || field.name == "dpp")
    })
}

/// One opcode of one format.
pub struct Probe<'a> {
    /// For the default wave size, then for wave64 where that is another.
    pub llvm: &'a [Llvm],
    pub generation: Generation,
    pub format: &'static Format,
    /// A valid instruction, with as few bits set as can be.
    pub base: Words,
    pub mnemonic: String,
}

impl<'a> Probe<'a> {
    /// Looks for a valid instruction with this opcode.
    pub fn find(
        llvm: &'a [Llvm],
        generation: Generation,
        format: &'static Format,
        opcode: u32,
    ) -> Option<Self> {
        let conditions = format.conditions.iter().chain(&format.sets);
        let mut bare = conditions.fold(Words::default(), |words, condition| condition.met(words));
        bare = format.opcode.with(bare, opcode);
        if let Some(literal) = bare.get_mut(format.size / 4) {
            *literal = LITERAL;
        }
        let mut candidates = vec![bare];
        for source in format.fields.iter().filter(|f| f.is_operand() && f.bits.width() == 9) {
            candidates.extend(candidates.clone().iter().map(|&words| source.bits.with(words, 256)));
        }
        for condition in &format.tries {
            candidates.extend(candidates.clone().iter().map(|&words| condition.met(words)));
        }
        let mut probe = Self { llvm, generation, format, base: bare, mnemonic: String::new() };
        let (base, answer) =
            candidates.into_iter().find_map(|words| Some((words, probe.read(words, 0)?)))?;
        (probe.base, probe.mnemonic) = (base, answer.mnemonic);
        Some(probe)
    }

    /// LLVM's text for `words`, if they are still this instruction.
    pub fn ask(&self, words: Words) -> Option<Answer> {
        (0..self.llvm.len()).find_map(|wave| self.ask_in(words, wave))
    }

    pub fn ask_in(&self, words: Words, wave: usize) -> Option<Answer> {
        self.read(words, wave).filter(|answer| answer.mnemonic == self.mnemonic)
    }

    /// LLVM's size and text, if `words` are of this format and are not among those that crash it.
    pub fn disassemble(&self, words: &Words, wave: usize) -> Option<(usize, String)> {
        let first = Format::all(self.generation).iter().find(|format| format.matches(words))?.name;
        let is_ours =
            first == self.format.name || (first, self.format.name) == ("vopd.x", "vopd.y");
        (is_ours && !self.would_crash(words)).then(|| self.llvm[wave].disassemble(words))?
    }

    /// LLVM crashes on these constants, where the hardware takes none.
    fn would_crash(&self, words: &Words) -> bool {
        let refuses_literals = (self.generation == Generation::Gfx9 && self.format.size > 4)
            || self.mnemonic.contains("barrier");
        let is_resized =
            |field: &Field| self.mnemonic.contains("f8f6f4") && field.switches.len() > 1;
        self.format.fields.iter().filter(|field| field.is_operand()).any(|field| {
            let code = field.bits.get(words);
            (refuses_literals && code == 255) || (is_resized(field) && code < 256)
        })
    }

    fn read(&self, words: Words, wave: usize) -> Option<Answer> {
        let (size, text) = self.disassemble(&words, wave)?;
        if size != self.format.size && size != self.format.size + 4 {
            return None;
        }
        let text = match text.split_once(" :: ") {
            Some((first, _)) if self.format.name == "vopd.x" => first,
            Some((_, second)) => second,
            None => &text,
        };
        let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
        let (modifiers, operands) = match self.format.encoding {
            Encoding::Sopp if !rest.is_empty() => (Vec::new(), vec![rest.to_owned()]),
            _ => split(rest).partition(|word| self.format.fields.iter().any(|f| owns(f, word))),
        };
        Some(Answer { mnemonic: mnemonic.to_owned(), operands, modifiers })
    }
}

/// Splits at the spaces that are outside brackets.
fn split(text: &str) -> impl Iterator<Item = String> {
    let mut depth = 0;
    let words = text.split(move |character| {
        depth +=
            i32::from(matches!(character, '(' | '[')) - i32::from(matches!(character, ')' | ']'));
        character == ' ' && depth == 0
    });
    words.filter(|word| !word.is_empty()).map(|word| word.trim_end_matches(',').to_owned())
}
