//! x86-64 instructions, spelt as GDB spells them.

use iced_x86::{
    Code, Decoder, DecoderError, DecoderOptions, FormatMnemonicOptions, Formatter, GasFormatter,
    Instruction, IntelFormatter, MemorySizeOptions, Mnemonic, OpKind, Register,
};

use crate::Text;

pub const MAX_INSTRUCTION_SIZE: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Att,
    Intel,
}

/// The instruction that `bytes` start with, or `None` if they end too soon.
pub fn disassemble(bytes: &[u8], address: u64, flavor: Flavor) -> Option<Text> {
    let mut decoder = Decoder::with_ip(64, bytes, address, DecoderOptions::MPX);
    let instruction = decoder.decode();
    match decoder.last_error() {
        DecoderError::None => {}
        DecoderError::NoMoreBytes => return None,
        _ => return Some(Text { size: 1, text: "(bad)".into(), reference: None }),
    }
    let size = instruction.len();
    let (mnemonic, operands) = spell(instruction, &bytes[..size], flavor);
    let mut text = if operands.is_empty() { mnemonic } else { format!("{mnemonic:<6} {operands}") };
    let mut reference =
        (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch_target());
    if instruction.is_ip_rel_memory_operand() {
        let target = instruction.ip_rel_memory_address();
        text += &format!("        # {target:#x}");
        reference = Some(target);
    }
    Some(Text { size, text, reference })
}

fn formatter(flavor: Flavor) -> Box<dyn Formatter> {
    let mut formatter: Box<dyn Formatter> = match flavor {
        Flavor::Att => Box::new(GasFormatter::new()),
        Flavor::Intel => Box::new(IntelFormatter::new()),
    };
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_small_hex_numbers_in_decimal(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_rip_relative_addresses(true);
    options.set_show_zero_displacements(true);
    options.set_always_show_scale(true);
    options.set_prefer_st0(false);
    if flavor == Flavor::Intel {
        options.set_memory_size_options(MemorySizeOptions::Always);
        options.set_uppercase_keywords(true);
    }
    formatter
}

/// The mnemonic with its prefixes, and the operands.
fn spell(mut instruction: Instruction, bytes: &[u8], flavor: Flavor) -> (String, String) {
    let (mut mnemonic, mut operands) = (String::new(), String::new());
    // Padding, which compilers lengthen with prefixes that do nothing.
    let sizes = bytes.iter().take_while(|&&byte| byte == 0x66).count();
    mnemonic += &"data16 ".repeat(sizes.saturating_sub(1));
    if instruction.segment_prefix() == Register::CS && instruction.mnemonic() == Mnemonic::Nop {
        instruction.set_segment_prefix(Register::None);
        mnemonic += "cs ";
    }
    let mut formatter = formatter(flavor);
    formatter.format_mnemonic_options(&instruction, &mut mnemonic, FormatMnemonicOptions::NONE);
    formatter.format_all_operands(&instruction, &mut operands);
    match flavor {
        Flavor::Att => respell_att(&instruction, mnemonic, operands),
        Flavor::Intel => respell_intel(&instruction, mnemonic, operands),
    }
}

fn shifts_by_one(instruction: &Instruction) -> bool {
    use Mnemonic::{Rcl, Rcr, Rol, Ror, Sar, Shl, Shr};
    matches!(instruction.mnemonic(), Rcl | Rcr | Rol | Ror | Sar | Shl | Shr)
        && format!("{:?}", instruction.code()).ends_with("_1")
}

fn respell_att(instruction: &Instruction, mnemonic: String, operands: String) -> (String, String) {
    let mnemonic = mnemonic.replace("repe ", "repz ").replace("repne ", "repnz ");
    if instruction.is_string_instruction() {
        let operands = operands.replace("(%rsi)", "%ds:(%rsi)").replace("(%rdi)", "%es:(%rdi)");
        return (mnemonic, operands);
    }
    if shifts_by_one(instruction) {
        return (mnemonic, operands.replace("$0x1,", "$1,"));
    }
    if instruction.code() == Code::Nopw {
        return ("xchg".into(), "%ax,%ax".into());
    }
    (mnemonic, operands)
}

fn respell_intel(
    instruction: &Instruction,
    mnemonic: String,
    operands: String,
) -> (String, String) {
    if shifts_by_one(instruction) {
        return (mnemonic, operands.replace(",0x1", ",1"));
    }
    if instruction.code() == Code::Nopw {
        return ("xchg".into(), "ax,ax".into());
    }
    (mnemonic, operands)
}
