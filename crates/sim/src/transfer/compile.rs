//! Reads what a vector memory instruction does from its name and operands.

use isa::{Encoding, Family, Instruction};

use super::{
    Addressing, Combine, Effect, Narrow, Part, Scalar, Transfer, Transposition, row_of, slot_of,
};
use crate::memory::Hint;

impl Transfer {
    pub fn compile(instruction: &Instruction) -> Option<Self> {
        let memory = &instruction.memory;
        if memory.gds || memory.tfe {
            return None;
        }
        let (_, name) = instruction.op.name().split_once('_')?;
        let mut transfer = Self {
            addressing: addressing(instruction, name)?,
            effect: Effect::Load,
            bytes: 4,
            narrow: Narrow::default(),
            parts: vec![Part {
                offset: memory.offset,
                data: row_of(memory.data[0]),
                result: row_of(instruction.dst),
            }],
            chosen_by_m0: false,
            generation: instruction.chip.generation,
            wave_size: instruction.wave_size,
            hint: Hint::default(),
            #[cfg(target_arch = "x86_64")]
            fast: None,
        };
        match (Transposition::of(instruction), instruction.encoding) {
            (Some(how), _) => {
                (transfer.effect, transfer.bytes) = (Effect::LoadTransposed(how), how.bytes());
            }
            (_, Encoding::Ds) => transfer.read_lds_name(instruction, name)?,
            _ => transfer.read_memory_name(instruction, name)?,
        }
        #[cfg(target_arch = "x86_64")]
        {
            transfer.fast = super::fast::Shape::of(&transfer, alu::Cpu::best());
        }
        transfer.has_its_registers().then_some(transfer)
    }

    fn has_its_registers(&self) -> bool {
        self.parts.iter().all(|part| match self.effect {
            Effect::Load | Effect::LoadTransposed(_) | Effect::Count(_) => part.result.is_some(),
            Effect::Store | Effect::Atomic { .. } => part.data.is_some(),
            Effect::LoadToLds => true,
        })
    }

    fn read_memory_name(&mut self, instruction: &Instruction, name: &str) -> Option<()> {
        let (verb, rest) = name.split_once('_')?;
        let to_lds = instruction.memory.lds || rest.starts_with("lds_");
        self.effect = match (verb, to_lds) {
            ("load", false) => Effect::Load,
            ("load", true) => Effect::LoadToLds,
            ("store", false) => Effect::Store,
            ("atomic", false) => return self.read_memory_atomic(instruction, rest),
            _ => return None,
        };
        if rest == "block" {
            let first = self.parts[0];
            self.parts = (0..32).map(|word| first.word(word)).collect();
            self.chosen_by_m0 = true;
            return Some(());
        }
        self.read_type(instruction, rest.trim_start_matches("lds_"))
    }

    fn read_memory_atomic(&mut self, instruction: &Instruction, name: &str) -> Option<()> {
        let (mut combine, bytes) = Combine::parse(name)?;
        if matches!(instruction.chip.family, Family::Gfx908 | Family::Gfx90a) && name == "add_f32" {
            combine = Combine::AddFloatFlushed;
        }
        let after_data = self.parts[0].data? + bytes as u16 / 4;
        self.effect = Effect::Atomic { combine, second: combine.compares().then_some(after_data) };
        self.bytes = bytes;
        Some(())
    }

    fn read_lds_name(&mut self, instruction: &Instruction, name: &str) -> Option<()> {
        let second = row_of(instruction.memory.data[1]);
        let (verb, rest) = name.split_once('_').unwrap_or((name, ""));
        let is_paired = verb.ends_with('2') && verb != "condxchg32" || verb.ends_with("2st64");
        match verb {
            "append" => self.effect = Effect::Count(Combine::Add),
            "consume" => self.effect = Effect::Count(Combine::Subtract),
            "read" | "read2" | "read2st64" => self.read_type(instruction, rest)?,
            "write" | "write2" | "write2st64" => {
                self.effect = Effect::Store;
                self.read_type(instruction, rest)?;
            }
            _ => {
                let (combine, bytes) = Combine::parse(&name.replace("_rtn", ""))?;
                let mut second = second.filter(|_| !is_paired);
                if combine.compares() {
                    std::mem::swap(&mut second, &mut self.parts[0].data);
                }
                (self.effect, self.bytes) = (Effect::Atomic { combine, second }, bytes);
            }
        }
        if is_paired {
            let step = self.bytes as i32 * if verb.ends_with("st64") { 64 } else { 1 };
            let result = self.parts[0].result.map(|row| row + self.bytes as u16 / 4);
            let offset = i32::from(instruction.memory.offset1) * step;
            self.parts[0].offset *= step;
            self.parts.push(Part { offset, data: second, result });
        }
        Some(())
    }

    /// Reads a suffix such as `dwordx2`, `sbyte_d16_hi` or `addtid_b32`.
    fn read_type(&mut self, instruction: &Instruction, suffix: &str) -> Option<()> {
        let words = || suffix.split('_');
        let mut types = words().filter(|word| !matches!(*word, "d16" | "hi" | "addtid"));
        (self.bytes, self.narrow.signed) = super::scalar::data_type(types.next()?)?;
        if words().any(|word| word == "d16") {
            self.narrow.shift = if words().any(|word| word == "hi") { 16 } else { 0 };
            self.narrow.field = 0xffff << self.narrow.shift;
            // With ECC, which CDNA always has, the other half of the register is cleared.
            let has_ecc = instruction.chip.has_accumulators();
            self.narrow.kept = if has_ecc { 0 } else { !self.narrow.field };
        }
        types.next().is_none().then_some(())
    }
}

impl Part {
    /// The part that starts `word` words further on.
    pub(super) fn word(self, word: u16) -> Self {
        Self {
            offset: self.offset + 4 * i32::from(word),
            data: self.data.map(|row| row + word),
            result: self.result.map(|row| row + word),
        }
    }
}

fn addressing(instruction: &Instruction, name: &str) -> Option<Addressing> {
    let memory = &instruction.memory;
    let row = row_of(memory.address);
    let by_lane = name.contains("addtid");
    Some(match (instruction.encoding, slot_of(memory.base)) {
        (Encoding::Ds, _) if by_lane => Addressing::LocalByLane,
        (Encoding::Ds, _) if matches!(name, "append" | "consume") => Addressing::LocalFixed,
        (Encoding::Ds, _) => Addressing::Local { row: row? },
        (Encoding::Flat, _) => Addressing::Pointer { row: row?, generic: true },
        (Encoding::Global, None) => Addressing::Pointer { row: row?, generic: false },
        (Encoding::Global, Some(base)) if by_lane => Addressing::Based { base, row: None },
        (Encoding::Global, Some(base)) => Addressing::Based { base, row: Some(row?) },
        (Encoding::Scratch, _) => Addressing::Scratch { scalar: Scalar::new(memory.base)?, row },
        (Encoding::Buffer, Some(slot)) => Addressing::Buffer {
            slot,
            scalar: Scalar::new(memory.scalar_offset)?,
            index: row.filter(|_| memory.idxen),
            row: row.filter(|_| memory.offen).map(|row| row + u16::from(memory.idxen)),
        },
        _ => return None,
    })
}
