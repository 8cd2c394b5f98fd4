//! x86-64 instructions, spelt as GDB spells them.

use iced_x86::{
    Code, Decoder, DecoderError, DecoderOptions, Formatter, GasFormatter, Instruction,
    IntelFormatter, MemorySizeOptions, Mnemonic, OpKind, Register,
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
    // Padding, which compilers lengthen with prefixes that do nothing.
    let sizes = bytes.iter().take_while(|&&byte| byte == 0x66).count();
    let mut mnemonic = "data16 ".repeat(sizes.saturating_sub(1));
    if instruction.segment_prefix() == Register::CS && instruction.mnemonic() == Mnemonic::Nop {
        instruction.set_segment_prefix(Register::None);
        mnemonic += "cs ";
    }
    let mut formatter = formatter(flavor);
    formatter.format_mnemonic(&instruction, &mut mnemonic);
    let mnemonic = mnemonic
        .replace("repe ", "repz ")
        .replace("repne ", "repnz ")
        .replace("rep ret", "repz ret");
    let mut operands = vec![String::new(); formatter.operand_count(&instruction) as usize];
    for (text, index) in operands.iter_mut().zip(0..) {
        // It fails only for an index that is not below the count.
        formatter.format_operand(&instruction, text, index).unwrap_or_default();
    }
    let mut spelling = Spelling { mnemonic, operands };
    spelling.add_implied_operands(&instruction, flavor);
    match flavor {
        Flavor::Att => spelling.respell_att(&instruction),
        Flavor::Intel => spelling.respell_intel(&instruction),
    }
    (spelling.mnemonic, spelling.operands.join(","))
}

/// iced's text, on its way to GDB's.
struct Spelling {
    mnemonic: String,
    operands: Vec<String>,
}

impl Spelling {
    fn replace(&mut self, old: &str, new: &str) {
        self.operands.iter_mut().for_each(|operand| *operand = operand.replace(old, new));
    }

    /// Writes out the operands that iced leaves implied or spells differently.
    fn add_implied_operands(&mut self, instruction: &Instruction, flavor: Flavor) {
        let pick =
            |att: &str, intel: &str| if flavor == Flavor::Att { att } else { intel }.to_owned();
        let is_short = self.operands.len() < instruction.op_count() as usize;
        match instruction.mnemonic() {
            Mnemonic::Nop if instruction.code() == Code::Nopw => {
                (self.mnemonic, self.operands) = ("xchg".into(), vec![pick("%ax,%ax", "ax,ax")]);
            }
            Mnemonic::Imul if is_short => {
                self.operands.insert(1, self.operands[usize::from(flavor == Flavor::Att)].clone());
            }
            Mnemonic::Fxch if self.operands.is_empty() => {
                self.operands.push(pick("%st(1)", "st(1)"))
            }
            _ if self.operands.is_empty() && instruction.op0_register().is_st() => {
                self.operands.push(pick("%st,%st(1)", "st(1),st"));
            }
            // A shift whose opcode gives the count.
            _ if self.operands.len() == 2
                && format!("{:?}", instruction.code()).ends_with("_1") =>
            {
                self.operands[usize::from(flavor == Flavor::Intel)] = pick("$1", "1");
            }
            _ => {}
        }
    }

    fn respell_att(&mut self, instruction: &Instruction) {
        use Mnemonic::{Call, Jmp, Pop, Push};
        self.replace(",)", ")");
        if matches!(instruction.mnemonic(), Call | Jmp | Pop | Push) {
            self.mnemonic = self.mnemonic.trim_end_matches('q').into();
        }
        if instruction.is_string_instruction() {
            self.replace("(%rsi)", "%ds:(%rsi)");
            self.replace("(%rdi)", "%es:(%rdi)");
        }
    }

    fn respell_intel(&mut self, instruction: &Instruction) {
        if instruction.is_string_instruction() {
            let stores = self.mnemonic.contains("stos");
            let accumulator = ["al", "ax", "eax", "rax"]
                [instruction.memory_size().size().clamp(1, 8).ilog2() as usize];
            self.operands.extend(stores.then(|| accumulator.into()));
            self.mnemonic.pop();
            self.replace("[rsi]", "ds:[rsi]");
            self.replace("[rdi]", "es:[rdi]");
        }
        if instruction.code() == Code::Mov_r64_imm64 {
            self.mnemonic = "movabs".into();
        }
        let address = instruction.memory_displacement64();
        if instruction.is_ip_rel_memory_operand() {
            let back = instruction.next_ip().wrapping_sub(address);
            self.replace(&format!("[rip-{back:#x}]"), &format!("[rip+{:#x}]", back.wrapping_neg()));
        }
        self.replace(&format!(":[{address:#x}]"), &format!(":{address:#x}"));
        self.replace(&format!("[{address:#x}]"), &format!("ds:{address:#x}"));
        if self.operands.len() as u32 > instruction.op_count() {
            // The top of the x87 stack, where the instruction does not name it.
            self.operands.retain(|operand| operand != "st");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected texts are GDB's.
    #[test]
    fn instructions_are_spelt_as_gdb_spells_them() {
        let cases: [(&[u8], &str, &str); 10] = [
            (b"\x55", "push   %rbp", "push   rbp"),
            (b"\xc7\x45\xfc\0\0\0\0", "movl   $0x0,-0x4(%rbp)", "mov    DWORD PTR [rbp-0x4],0x0"),
            (b"\x8d\x14\x00", "lea    (%rax,%rax,1),%edx", "lea    edx,[rax+rax*1]"),
            (b"\xeb\x1b", "jmp    0x101d", "jmp    0x101d"),
            (b"\xd1\xe8", "shr    $1,%eax", "shr    eax,1"),
            (b"\xde\xc9", "fmulp  %st,%st(1)", "fmulp  st(1),st"),
            (b"\x66\x90", "xchg   %ax,%ax", "xchg   ax,ax"),
            (b"\x6b\xc0\x03", "imul   $0x3,%eax,%eax", "imul   eax,eax,0x3"),
            (b"\xf3\xab", "rep stos %eax,%es:(%rdi)", "rep stos DWORD PTR es:[rdi],eax"),
            (
                b"\xff\x25\x10\0\0\0",
                "jmp    *0x10(%rip)        # 0x1016",
                "jmp    QWORD PTR [rip+0x10]        # 0x1016",
            ),
        ];
        for (bytes, att, intel) in cases {
            let text = |flavor| disassemble(bytes, 0x1000, flavor).unwrap().text;
            assert_eq!([text(Flavor::Att), text(Flavor::Intel)], [att, intel]);
        }
        assert_eq!(disassemble(b"\x48\x8b", 0, Flavor::Att), None);
    }
}
