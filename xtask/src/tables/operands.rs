//! Learns an opcode's operands: which field each comes from, its kind, width and modifiers.

use std::collections::HashSet;

use isa::table::{Condition, Constants, Field, Words};
use isa::{Encoding, Generation, InlineFloat};

use super::probe::{LITERAL, Probe};
use super::spellings::Spellings;

/// A register that suits every width and alignment, and that is easy to spot in the text.
const MARKER: u32 = 40;
const FIRST_VECTOR: u32 = 256;

/// The pieces of the opcode's operands, in the order of the text.
pub fn learn(probe: &Probe, spellings: &mut Spellings) -> Result<Vec<String>, String> {
    let mut pieces = Vec::new();
    for field in probe.format.fields.iter().filter(|field| field.is_operand()) {
        if let Some(operand) = Operand::locate(probe, field) {
            pieces.push((operand.rank, operand.piece(spellings)?));
        }
    }
    let base = probe.ask(probe.base).ok_or("no answer")?;
    for (rank, word) in base.operands.iter().rev().enumerate() {
        if pieces.iter().all(|piece| piece.0 != rank) {
            pieces.push((rank, implied(probe, word, base.operands.len() - 1 - rank)?));
        }
    }
    pieces.sort_by_key(|piece| std::cmp::Reverse(piece.0));
    Ok(pieces.into_iter().map(|piece| piece.1).collect())
}

/// The piece of an operand that has no field.
fn implied(probe: &Probe, word: &str, position: usize) -> Result<String, String> {
    let role = ["dst", "carry"].get(position).unwrap_or(&"mask");
    match word {
        "vcc" => Ok(format!("{role}=c2")),
        "vcc_lo" => Ok(format!("{role}=c1,c2")),
        "off" => Ok("unused=off".into()),
        _ if word == format!("{LITERAL:#x}") && probe.format.encoding == Encoding::Sopk => {
            Ok("constant=k/imm".into())
        }
        _ if word == format!("{LITERAL:#x}") => Ok("constant=k/hex".into()),
        _ => Err(format!("no field gives the operand {word}")),
    }
}

#[derive(Clone, Copy)]
struct Operand<'a> {
    probe: &'a Probe<'a>,
    field: &'a Field,
    /// The instruction that is varied.
    base: Words,
    /// The field's value for the marker register.
    marker: u32,
    /// Its position in the text, from the end.
    rank: usize,
}

impl<'a> Operand<'a> {
    /// Finds the operand that changes with `field`.
    fn locate(probe: &'a Probe, field: &'a Field) -> Option<Self> {
        let register = MARKER / field.scale;
        let vector = (field.bits.width() == 9).then_some((FIRST_VECTOR + register, 8));
        // The last is for fields that hold only small numbers.
        let markers = vector.into_iter().chain([(register, 8 / field.scale), (0, 1)]);
        let choices = || 0..1 << field.switches.len();
        let mut attempts = markers.flat_map(|pair| choices().map(move |choice| (pair, choice)));
        attempts.find_map(|((marker, step), choice)| {
            let mut operand = Self { probe, field, base: probe.base, marker, rank: 0 };
            let before = probe.ask(operand.words(marker + step, choice))?;
            let after = probe.ask(operand.words(marker, choice))?;
            let mut changed = (0..after.operands.len())
                .filter(|&rank| before.operand(rank) != after.operand(rank));
            operand.rank = changed.next()?;
            // The scalar result shares its bits with the modifiers of other instructions.
            let is_carry = || after.operand(operand.rank).is_some_and(|word| word.contains("40"));
            (field.name != "carry" || is_carry()).then_some(operand)
        })
    }

    /// The base instruction with `value` in the field, and the switches of `choice` on.
    fn words(&self, value: u32, choice: usize) -> Words {
        let switches = || self.field.switches.iter().enumerate();
        let cleared = switches().fold(self.base, |words, (_, s)| s.bits.with(words, 0));
        let chosen = switches().filter(|(index, _)| choice >> index & 1 != 0);
        chosen.fold(self.field.bits.with(cleared, value), |words, (_, switch)| switch.met(words))
    }

    fn word(&self, words: Words) -> Option<String> {
        Some(self.probe.ask(words)?.operand(self.rank).unwrap_or_default().to_owned())
    }

    fn piece(&self, spellings: &mut Spellings) -> Result<String, String> {
        let choices = 1 << self.field.switches.len();
        let mut forms = self.richest_forms();
        let Some(register) =
            forms.iter().position(|form| form.starts_with(['s', 'v', 'a', 'h', 'l']))
        else {
            let text = |words| self.word(words);
            return spellings
                .learn(self.probe, self.field, &text)?
                .ok_or("an empty operand".into());
        };
        let scalar = forms.iter().position(|form| form.starts_with('s'));
        let mut flags = self.signs(register % choices);
        if self.field.bits.width() == 9 || (scalar.is_some() && self.field.bits.width() == 8) {
            flags.extend(self.constants(scalar.unwrap_or(register) % choices)?);
        }
        while forms.len() > 1 && forms[..forms.len() / 2] == forms[forms.len() / 2..] {
            forms.truncate(forms.len() / 2);
        }
        let flags: String = flags.into_iter().flat_map(|flag| ["/", flag]).collect();
        Ok(format!("{}={}{flags}", self.field.name, forms.join(",")))
    }

    fn forms(&self) -> Vec<String> {
        let choices = 1 << self.field.switches.len();
        let indices = 0..choices * self.probe.llvm.len();
        indices.map(|index| self.form(index % choices, index / choices)).collect()
    }

    /// LLVM sizes an image's data and its address only when both make sense. So each is probed
    /// beside every size of the other, and the most telling answers count.
    fn richest_forms(&self) -> Vec<String> {
        let format = self.probe.format;
        let other = match (format.encoding, self.field.name) {
            (Encoding::Image | Encoding::Sample, "data") => format.field("address"),
            (Encoding::Image | Encoding::Sample, "address") => format.field("data"),
            _ => None,
        };
        let Some(other) = other else { return self.forms() };
        let bases = (0..1 << other.switches.len())
            .map(|choice| Self { field: other, ..*self }.words(0, choice));
        let answers = bases.rev().map(|base| Self { base, ..*self }.forms());
        let variety = |forms: &Vec<String>| {
            forms.iter().filter(|form| *form != "!").collect::<HashSet<_>>().len()
        };
        answers.max_by_key(variety).unwrap_or_default()
    }

    fn form(&self, choice: usize, wave: usize) -> String {
        let Some(answer) = self.probe.ask_in(self.words(self.marker, choice), wave) else {
            return "!".into();
        };
        let word = answer.operand(self.rank).unwrap_or_default();
        if let Some(list) = word.strip_prefix('[').and_then(|word| word.strip_suffix(']')) {
            let widths = list.split(", ").filter_map(register).map(|r| r.2.to_string());
            return format!("l{}", widths.collect::<Vec<_>>().join("+"));
        }
        match (word, register(word)) {
            ("off", _) => "off".into(),
            ("vcc", _) => "c2".into(),
            ("vcc_lo", _) => "c1".into(),
            ("v40.l", _) => "h".into(),
            ("v40", _) if self.is_unmarked_half(choice) => "h".into(),
            (_, Some((file, MARKER, width))) => format!("{file}{width}"),
            _ => "-".into(),
        }
    }

    /// LLVM 22 writes gfx12's low halves as whole registers, and refuses most high ones.
    fn is_unmarked_half(&self, choice: usize) -> bool {
        let high = || match &self.field.high {
            Some(bit) => bit.met(self.words(self.marker, choice)),
            None => self.words(self.marker + 128, choice),
        };
        self.probe.generation == Generation::Gfx12
            && self.field.scale == 1
            && self.word(high()).map_or(self.field.high.is_none(), |word| word == "v40.h")
    }

    fn signs(&self, choice: usize) -> Vec<&'static str> {
        let plain = self.words(self.marker, choice);
        let start = |bit: &Option<Condition>| self.word(bit.as_ref()?.met(plain))?.chars().next();
        let extends = |bit: &Option<Condition>| {
            let word = bit.as_ref().and_then(|bit| self.word(bit.met(plain)));
            word.is_some_and(|word| word.starts_with("sext("))
        };
        let flags = [
            ("neg", start(&self.field.neg) == Some('-')),
            ("abs", start(&self.field.abs) == Some('|')),
            ("sext", extends(&self.field.sext)),
            ("negsext", extends(&self.field.neg)),
        ];
        flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0).collect()
    }

    /// Which scalar sources the operand takes, and how its constants are written.
    fn constants(&self, choice: usize) -> Result<Vec<&'static str>, String> {
        const LITERALS: [u32; 8] =
            [0, 0xffff, 0x3c00, 0x3f80, 0x3f80_0000, 0x3c00_3c00, 0x1234_3c00, 0xffff_ffff];
        let source = |code| self.word(self.words(code, choice));
        let literal = |value| {
            let mut words = self.words(255, choice);
            *words.get_mut(self.probe.format.size / 4)? = value;
            self.word(words)
        };
        let mut flags = Vec::new();
        flags.extend((self.marker >= FIRST_VECTOR && source(MARKER).is_some()).then_some("sgpr"));
        let Some(float) = source(248).filter(|word| word.starts_with("0.") || word == "0x3118")
        else {
            return Ok(flags);
        };
        let literals = LITERALS.map(literal);
        let agrees = |style: &Constants| {
            let mut pairs = LITERALS.iter().zip(&literals);
            style.float(InlineFloat::InverseTwoPi) == float
                && pairs
                    .all(|(&value, text)| text.as_ref().is_none_or(|t| *t == style.literal(value)))
        };
        let style = Constants::ALL.into_iter().find(agrees);
        flags.push(style.ok_or(format!("unknown constants: {float} {literals:?}"))?.name());
        flags.extend(literals[0].is_some().then_some("lit"));
        Ok(flags)
    }
}

/// The file, first number and width of `v1` or `s[2:3]`.
fn register(word: &str) -> Option<(&str, u32, u32)> {
    let (file, numbers) = word.split_at_checked(1).filter(|parts| "sva".contains(parts.0))?;
    let numbers = numbers.trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
    Some((file, first, last + 1 - first))
}
