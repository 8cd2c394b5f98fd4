//! Scalar memory instructions.

use alu::{LANES, Registers};
use isa::{Generation, Instruction, RegisterRange};
use machine::gpu::Access;
use machine::{LaneMask, Space};

use super::buffer::Buffer;
use super::{Combine, MemoryAccess, Narrow, Scalar, Transferred, general, slot_of};
use crate::execute::Context;
use crate::memory::Hint;

/// The size of the data that a word of a name stands for, and whether it is signed.
pub(super) fn data_type(word: &str) -> Option<(u32, bool)> {
    Some(match word {
        "ubyte" | "byte" | "u8" | "b8" => (1, false),
        "sbyte" | "i8" => (1, true),
        "ushort" | "short" | "u16" | "b16" => (2, false),
        "sshort" | "i16" => (2, true),
        "dword" | "b32" => (4, false),
        "b64" => (8, false),
        "b96" => (12, false),
        "b128" => (16, false),
        _ => (4 * word.strip_prefix("dwordx")?.parse::<u32>().ok()?, false),
    })
}

#[derive(Clone)]
pub(crate) struct ScalarTransfer {
    base: u8,
    is_buffer: bool,
    scalar_offset: Scalar,
    offset: i32,
    bytes: u32,
    signed: bool,
    combine: Option<Combine>,
    data: Option<u8>,
    result: Option<u8>,
    generation: Generation,
    /// Whether it loads whole words through a plain pointer, as nearly all do.
    is_plain_load: bool,
    hint: Hint,
}

impl ScalarTransfer {
    pub fn compile(instruction: &Instruction) -> Option<Self> {
        let memory = &instruction.memory;
        let name = instruction.op.name().strip_prefix("s_")?;
        let (verb, rest) = name.trim_start_matches("buffer_").split_once('_')?;
        let (combine, (bytes, signed)) = match verb {
            "load" | "store" => (None, data_type(rest)?),
            "atomic" => {
                Combine::parse(rest).map(|(combine, bytes)| (Some(combine), (bytes, false)))?
            }
            _ => return None,
        };
        let (is_buffer, result) = (name.starts_with("buffer_"), slot_of(instruction.dst));
        let fits = result.is_some_and(|slot| u32::from(slot) + bytes / 4 <= 128);
        Some(Self {
            base: slot_of(memory.base)?,
            is_buffer,
            scalar_offset: Scalar::new(memory.scalar_offset)?,
            offset: memory.offset,
            bytes,
            signed,
            combine,
            data: if verb == "load" { None } else { Some(slot_of(memory.data[0])?) },
            result,
            generation: instruction.chip.generation,
            is_plain_load: verb == "load" && !is_buffer && bytes >= 4 && fits,
            hint: Hint::default(),
        })
    }

    #[inline(always)]
    pub fn run(&self, context: &mut Context) -> Transferred {
        if self.run_fast(context) { Ok(()) } else { self.run_generally(context) }
    }

    /// Runs the instruction, or changes nothing and returns false.
    #[inline(always)]
    pub fn run_fast(&self, context: &mut Context) -> bool {
        self.is_plain_load && self.load_directly(context).is_some()
    }

    #[inline(always)]
    fn offset(&self, registers: &Registers) -> u64 {
        u64::from(self.scalar_offset.read(registers)).wrapping_add_signed(self.offset.into())
    }

    #[inline(always)]
    fn load_directly(&self, context: &mut Context) -> Option<()> {
        let registers = &mut context.wave.registers;
        let address = registers.pair(self.base).wrapping_add(self.offset(registers)) & !3;
        let memory = context.memory;
        let region = memory.find_hinted(address, &self.hint)?;
        let (first, offset) = (memory.pointer(region, false)?, address - region.mapping.address);
        let last = offset + u64::from(self.bytes) - 1;
        let is_ready =
            || memory.is_ready(region, offset, false) && memory.is_ready(region, last, false);
        if last >= region.mapping.bytes || memory.is_guarded() && !is_ready() {
            return None;
        }
        let to = registers.scalars_mut()[self.result?.into()..].as_mut_ptr().cast::<u8>();
        // SAFETY: the bytes lie inside the mapping, and `compile` saw that they fit the slots.
        // Copies of known sizes need no call.
        unsafe {
            let from = first.add(offset as usize);
            match self.bytes {
                4 => to.copy_from_nonoverlapping(from, 4),
                8 => to.copy_from_nonoverlapping(from, 8),
                16 => to.copy_from_nonoverlapping(from, 16),
                32 => to.copy_from_nonoverlapping(from, 32),
                bytes => to.copy_from_nonoverlapping(from, bytes as usize),
            }
        }
        Some(())
    }

    /// Appends what the instruction would touch.
    pub fn accesses(&self, registers: &Registers, accesses: &mut Vec<MemoryAccess>) {
        accesses.push(self.access(registers));
    }

    /// Words beyond the end of a buffer are left out.
    #[inline(always)]
    fn access(&self, registers: &Registers) -> MemoryAccess {
        let (offset, alignment) = (self.offset(registers), u64::from(self.bytes.min(4)));
        let (base, bytes) = if self.is_buffer {
            let buffer = Buffer::at(registers, self.base, self.generation);
            let room = buffer.scalar_size().saturating_sub(offset).min(self.bytes.into());
            let unit = if self.combine.is_some() { self.bytes.into() } else { alignment };
            (buffer.base(), (room - room % unit) as u32)
        } else {
            (registers.pair(self.base), self.bytes)
        };
        let range = |first| RegisterRange::Scalar { first, count: self.bytes.div_ceil(4) as u8 };
        MemoryAccess {
            kind: match (self.combine, self.data) {
                (Some(_), _) => Access::ReadWrite,
                (None, Some(_)) => Access::Write,
                (None, None) => Access::Read,
            },
            space: Space::Global,
            lanes: LaneMask((bytes > 0).into()),
            scalar: true,
            discarded: LaneMask((bytes == 0).into()),
            bytes,
            addresses: [base.wrapping_add(offset) & !(alignment - 1); LANES],
            data: self.data.map(range),
            result: self.result.map(range),
        }
    }

    #[inline(never)]
    fn run_generally(&self, context: &mut Context) -> Transferred {
        let access = self.access(&context.wave.registers);
        general::check(context, &access)?;
        let words = |first: u8, count: u32| -> Vec<u8> {
            let slots = (0..count as u8).map(|word| first.wrapping_add(word));
            slots.flat_map(|slot| context.wave.registers.scalar(slot).to_le_bytes()).collect()
        };
        let (address, bytes) = (access.addresses[0], access.bytes as usize);
        let mut result = vec![0; self.bytes.next_multiple_of(4) as usize];
        match (self.combine, self.data) {
            _ if bytes == 0 => Ok(()),
            (Some(combine), Some(slot)) => {
                let operands = words(slot, 4);
                let value =
                    |bytes: &[u8]| bytes.iter().rev().fold(0, |all, b| all << 8 | u64::from(*b));
                let (data, second) =
                    (value(&operands[..bytes]), value(&operands[bytes..2 * bytes]));
                let change = |old| combine.apply(self.bytes, old, data, second);
                let old = general::replace(context, &access, 0, change)?;
                result.copy_from_slice(&old.to_le_bytes()[..bytes]);
                Ok(())
            }
            (None, Some(slot)) => context.memory.write(address, &words(slot, access.bytes / 4)),
            (_, None) => context.memory.read(address, &mut result[..bytes]),
        }
        .map_err(|_| access.fault(access.lanes))?;

        let narrow = Narrow { signed: self.signed, ..Narrow::default() };
        let slots = self.result.into_iter().flat_map(|first| first..Registers::SCALAR_SLOTS);
        for (slot, word) in slots.zip(result.as_chunks().0) {
            let value = narrow.widen(u32::from_le_bytes(*word), self.bytes, 0);
            context.wave.registers.set_scalar(slot, value);
        }
        Ok(())
    }
}
