//! The disassembler: an instruction's text, as LLVM writes it.

pub(crate) mod immediate;

use std::fmt;

use crate::decode::{Encoded, Value};
use crate::table::{Constants, OperandRule, Piece};
use crate::{Generation, Instruction, Operand, Place, Special, slot};

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let encoded = &self.encoded;
        f.write_str(encoded.row.mnemonic)?;
        let mut separator = " ";
        for piece in encoded.row.pieces {
            let (text, is_operand) = match piece {
                Piece::Space => {
                    separator = "  ";
                    continue;
                }
                Piece::Operand(rule) => (value_text(encoded, rule), true),
                Piece::Spelled(field, spelling) => {
                    let text = spelling.spell(field.bits.get(&encoded.words), encoded.generation);
                    (text, field.is_operand() && field.name != "target")
                }
            };
            if !text.is_empty() {
                write!(f, "{}{text}", if is_operand { separator } else { " " })?;
                separator = if is_operand { ", " } else { " " };
            }
        }
        self.dual.iter().try_for_each(|second| write!(f, " :: {second}"))
    }
}

fn value_text(encoded: &Encoded, rule: &OperandRule) -> String {
    let constants = rule.constants.unwrap_or(Constants::B32);
    let plain = |operand: &Operand| plain_text(operand, constants, encoded.generation);
    match encoded.value(rule) {
        None | Some(Value::Absent) => String::new(),
        Some(Value::Off) => "off".into(),
        Some(Value::Whole(operand)) => with_modifiers(plain(&operand), &operand),
        Some(Value::Half { operand, high }) => {
            let suffix = match encoded.generation {
                _ if high => ".h",
                Generation::Gfx11 => ".l",
                _ => "",
            };
            with_modifiers(plain(&operand) + suffix, &operand)
        }
        Some(Value::List(operands)) => {
            format!("[{}]", operands.iter().map(plain).collect::<Vec<_>>().join(", "))
        }
    }
}

fn with_modifiers(text: String, operand: &Operand) -> String {
    let is_number =
        matches!(operand.place, Place::Integer(_) | Place::Float(_) | Place::Literal(_))
            && !text.starts_with("lit");
    match (operand.neg, operand.abs) {
        _ if operand.sext => format!("sext({text})"),
        (true, true) => format!("-|{text}|"),
        (false, true) => format!("|{text}|"),
        (true, false) if is_number => format!("neg({text})"),
        (true, false) => format!("-{text}"),
        (false, false) => text,
    }
}

fn plain_text(operand: &Operand, constants: Constants, generation: Generation) -> String {
    match operand.place {
        Place::Scalar(first) => scalar_name(first, operand.dwords, generation),
        Place::Vector(first) => range("v", first, operand.dwords),
        Place::Accumulator(first) => range("a", first, operand.dwords),
        Place::Null => "null".into(),
        Place::Integer(value) => value.to_string(),
        Place::Float(value) => constants.float(value),
        Place::Literal(value) => constants.literal(value),
        Place::Special(special) => special_name(special).into(),
    }
}

fn range(prefix: &str, first: u8, count: u8) -> String {
    match count {
        1 => format!("{prefix}{first}"),
        _ => format!("{prefix}[{first}:{}]", first + (count - 1)),
    }
}

fn scalar_name(first: u8, count: u8, generation: Generation) -> String {
    let pair = match first & !1 {
        slot::FLAT_SCRATCH if generation == Generation::Gfx9 => "flat_scratch",
        slot::XNACK_MASK if generation == Generation::Gfx9 => "xnack_mask",
        slot::VCC => "vcc",
        slot::EXEC => "exec",
        slot::M0 => return "m0".into(),
        slot::TTMP.. => return range("ttmp", first - slot::TTMP, count),
        _ => return range("s", first, count),
    };
    let half = if count > 1 { "" } else { ["_lo", "_hi"][usize::from(first & 1)] };
    format!("{pair}{half}")
}

fn special_name(special: Special) -> &'static str {
    match special {
        Special::SharedBase => "src_shared_base",
        Special::SharedLimit => "src_shared_limit",
        Special::PrivateBase => "src_private_base",
        Special::PrivateLimit => "src_private_limit",
        Special::PopsExitingWaveId => "src_pops_exiting_wave_id",
        Special::Vccz => "src_vccz",
        Special::Execz => "src_execz",
        Special::Scc => "src_scc",
        Special::LdsDirect => "src_lds_direct",
    }
}
