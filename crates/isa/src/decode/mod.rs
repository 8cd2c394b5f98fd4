//! The decoder: finds an instruction's row, and sorts its operands by role.

mod fields;
mod operands;

pub(crate) use operands::{Encoded, Value};

use crate::table::{Piece, Table, Words};
use crate::{Chip, DecodeError, Encoding, Instruction, Memory, Modifiers, Operand, Place, slot};

/// The size of the longest instruction, in bytes.
pub const MAX_INSTRUCTION_SIZE: usize = size_of::<Words>();

/// Decodes the instruction at the start of `bytes`.
pub fn decode(
    chip: &'static Chip,
    wave_size: u32,
    bytes: &[u8],
) -> Result<Instruction, DecodeError> {
    if bytes.len() < 4 {
        return Err(DecodeError::Truncated);
    }
    let mut words = Words::default();
    for (word, chunk) in words.iter_mut().zip(bytes.as_chunks().0) {
        *word = u32::from_le_bytes(*chunk);
    }
    let invalid = DecodeError::Invalid { word: words[0] };
    let mut rows = Table::of(chip.family).find(&words);
    let mut next = || {
        let row = rows.next().ok_or(invalid)?;
        let encoded = Encoded { row, words, generation: chip.generation, wave64: wave_size == 64 };
        let error = if row.format.size > bytes.len() { DecodeError::Truncated } else { invalid };
        build(chip, wave_size, encoded).ok_or(error)
    };
    let mut instruction = next()?;
    if instruction.encoding == Encoding::Vopd {
        let second = next()?;
        instruction.size = instruction.size.max(second.size);
        instruction.dual = Some(Box::new(second));
    }
    if instruction.size as usize > bytes.len() {
        return Err(DecodeError::Truncated);
    }
    instruction.encoded.words[instruction.size as usize / 4..].fill(0);
    Ok(instruction)
}

fn build(chip: &'static Chip, wave_size: u32, encoded: Encoded) -> Option<Instruction> {
    let row = encoded.row;
    let mut instruction = Instruction {
        chip,
        wave_size,
        size: row.format.size as u32,
        op: row.op(),
        encoding: row.format.encoding,
        dst: None,
        carry: None,
        src: [None; 5],
        immediate: 0,
        modifiers: Modifiers::default(),
        memory: Memory::default(),
        dual: None,
        encoded,
    };
    let mut data = None;
    for piece in row.pieces {
        match piece {
            Piece::Space => {}
            Piece::Spelled(field, spelling) => {
                let value = field.bits.get(&instruction.encoded.words);
                (value < field.limit && spelling.allows(value)).then_some(())?;
                fields::store(&mut instruction, field.name, value, spelling)?;
            }
            Piece::Operand(rule) => match instruction.encoded.value(rule)? {
                Value::Absent | Value::Off => {}
                Value::Whole(operand) if rule.role == "data" => data = Some(operand),
                Value::Whole(operand) => place(&mut instruction, rule.role, operand, false),
                Value::Half { operand, high } => place(&mut instruction, rule.role, operand, high),
                Value::List(list) => instruction.memory.address = list.first().copied(),
            },
        }
    }
    data.inspect(|&data| place_data(&mut instruction, data));
    fields::store_unspelled(&mut instruction);
    even_out(&mut instruction);
    Some(instruction)
}

fn place(to: &mut Instruction, role: &str, operand: Operand, high: bool) {
    if let Place::Literal(_) = operand.place {
        to.size = to.encoded.row.format.size as u32 + 4;
    }
    let unless_null = Some(operand).filter(|operand| operand.place != Place::Null);
    match role {
        "dst" if !reads_its_destination_field(to) => {
            to.dst = Some(operand);
            to.modifiers.op_sel |= u8::from(high) << 3;
        }
        "carry" => to.carry = Some(operand),
        "address" => to.memory.address = Some(operand),
        "base" => to.memory.base = unless_null,
        "soffset" => to.memory.scalar_offset = unless_null,
        "data0" => to.memory.data[0] = Some(operand),
        "data1" => to.memory.data[1] = Some(operand),
        _ => {
            let index = to.src.iter().flatten().count();
            to.src[index] = Some(operand);
            to.modifiers.op_sel |= u8::from(high) << index;
        }
    }
}

fn reads_its_destination_field(instruction: &Instruction) -> bool {
    let starts = |prefix: &&str| instruction.op.name().starts_with(prefix);
    instruction.encoding == Encoding::Sopk
        && ["s_cmpk_", "s_setreg_", "s_waitcnt_", "s_cbranch_"].iter().any(starts)
}

/// Places the one field that these formats have for what is loaded, stored, or both.
fn place_data(to: &mut Instruction, data: Operand) {
    let name = to.op.name();
    if !name.contains("store") && !name.contains("atomic") {
        to.dst = Some(data);
        return;
    }
    to.memory.data[0] = Some(data);
    if name.contains("atomic") && (to.memory.glc || to.memory.temporal_hint & 1 != 0) {
        let dwords = if name.contains("cmpswap") { data.dwords.div_ceil(2) } else { data.dwords };
        to.dst = Some(Operand { dwords, ..data });
    }
}

/// Removes the differences between spellings that share an operation.
fn even_out(instruction: &mut Instruction) {
    let mnemonic = instruction.mnemonic();
    if mnemonic.starts_with("ds_cmpstore") {
        instruction.memory.data.reverse();
    }
    if mnemonic == "v_dual_cndmask_b32" {
        instruction.src[2] = Some(Operand::new(Place::Scalar(slot::VCC), 1));
    }
    instruction.memory.lds |= mnemonic.contains("_load_lds_");
}
