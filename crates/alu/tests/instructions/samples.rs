//! Instructions of every opcode, found by trying bit patterns on the decoder.

use std::sync::OnceLock;

use fastrand::Rng;
use isa::table::{Format, Words};
use isa::{Family, Instruction};

/// One opcode in one format.
pub struct Sample {
    format: &'static Format,
    words: Words,
    pub instruction: Instruction,
}

fn decode(family: Family, wave_size: u32, words: Words) -> Option<Instruction> {
    isa::decode(family.chip(), wave_size, words.map(u32::to_le_bytes).as_flattened()).ok()
}

pub fn samples(family: Family) -> &'static [Sample] {
    static FOUND: [OnceLock<Vec<Sample>>; Family::ALL.len()] = [const { OnceLock::new() }; _];
    FOUND[family as usize].get_or_init(|| {
        let formats = Format::all(family.generation()).iter();
        formats.flat_map(|format| samples_of(family, format)).collect()
    })
}

fn samples_of(family: Family, format: &'static Format) -> Vec<Sample> {
    const FIRST_VECTOR_REGISTER: u32 = 256;
    let required = format.conditions.iter().chain(&format.sets);
    let plain = required.fold(Words::default(), |words, condition| condition.met(words));
    let sources =
        format.fields.iter().filter(|field| field.is_operand() && field.bits.width() == 9);
    let mut starts = vec![plain];
    for field in sources {
        let on_vectors = starts.iter().map(|&words| field.bits.with(words, FIRST_VECTOR_REGISTER));
        starts = starts.iter().copied().chain(on_vectors).collect();
    }
    for condition in &format.tries {
        starts.extend(starts.clone().into_iter().map(|words| condition.met(words)));
    }
    let sample = |opcode, start: &Words| {
        let words = format.opcode.with(*start, opcode);
        let instruction = decode(family, family.chip().default_wave_size(), words)?;
        (instruction.encoding == format.encoding).then_some(Sample { format, words, instruction })
    };
    (0..1 << format.opcode.width())
        .filter_map(|opcode| starts.iter().find_map(|start| sample(opcode, start)))
        .collect()
}

impl Sample {
    pub fn in_wave(&self, wave_size: u32) -> Instruction {
        decode(self.instruction.chip.family, wave_size, self.words).unwrap()
    }

    /// The same opcode with one operand or constant set to each of `values`.
    pub fn with_each(&self, values: &[u32]) -> Vec<Instruction> {
        let Instruction { chip, wave_size, op, .. } = self.instruction;
        let changed = self
            .format
            .fields
            .iter()
            .flat_map(|field| values.iter().map(|&value| field.bits.with(self.words, value)));
        changed
            .filter_map(|words| decode(chip.family, wave_size, words))
            .filter(|new| new.op == op)
            .collect()
    }

    pub fn varied(&self, wave_size: u32, random: &mut Rng) -> Instruction {
        decode(self.instruction.chip.family, wave_size, self.varied_words(wave_size, random))
            .unwrap_or_else(|| self.instruction.clone())
    }

    /// The same opcode with random operands and modifiers. Registers are few, so that they overlap.
    pub fn varied_words(&self, wave_size: u32, random: &mut Rng) -> Words {
        let family = self.instruction.chip.family;
        let mut words = self.words;
        if let Some(literal) = words.get_mut(self.format.size / 4) {
            *literal = random.u32(..);
        }
        for field in &self.format.fields {
            let value = match random.u8(..8) {
                _ if !field.is_operand() => random.u32(..) * random.u32(..2),
                0 => random.u32(..),
                1 => random.u32(..8),
                _ => 256 + random.u32(..8),
            };
            let mut tried = field.bits.with(words, value % field.limit);
            for sign in [&field.neg, &field.abs, &field.sext, &field.high].into_iter().flatten() {
                tried = if random.u8(..6) == 0 { sign.met(tried) } else { tried };
            }
            if decode(family, wave_size, tried).is_some_and(|new| new.op == self.instruction.op) {
                words = tried;
            }
        }
        words
    }
}
