//! What stepping needs to know about the instruction that a thread executes next.

use iced_x86::{Decoder, DecoderOptions, FlowControl};
use isa::{Chip, Instruction, Operand, Place, slot};
use machine::Address;
use symbols::Line;

use crate::{Engine, Result, ThreadId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    Call {
        returns_to: u64,
    },
    /// Switches on lanes that the source has off, to save or restore whole registers.
    BorrowsLanes,
    /// Sets the active lanes from a register, as the end of such a stretch does.
    RestoresLanes,
    #[default]
    Other,
}

/// Of x86 instructions, in bytes.
const LONGEST: usize = 15;

/// More than any run of copies that a compiler leaves in another line's code.
const LONGEST_STRAY: u64 = 64;

impl Engine {
    pub(crate) fn next_effect(&mut self, thread: ThreadId) -> Result<Effect> {
        let pc = self.pc(thread)?;
        if self.threads.get(thread)?.wave().is_some() {
            return Ok(self.gpu_effect(pc));
        }
        Ok(host_effect(&self.host_instruction(pc)))
    }

    pub(crate) fn host_instruction(&mut self, pc: u64) -> iced_x86::Instruction {
        let mut bytes = [0; LONGEST];
        // The code may end with its page.
        let readable = (1..=LONGEST).rev().find(|&size| {
            self.read_memory_as(None, Address::global(pc), &mut bytes[..size]).is_ok()
        });
        Decoder::with_ip(64, &bytes[..readable.unwrap_or(0)], pc, DecoderOptions::NONE).decode()
    }

    pub(crate) fn gpu_effect(&self, pc: u64) -> Effect {
        self.gpu_instruction(pc, None).map(|it| gpu_effect(&it, pc)).unwrap_or_default()
    }

    /// The wave size only says how wide masks are.
    pub(crate) fn gpu_instruction(&self, pc: u64, wave_size: Option<u32>) -> Option<Instruction> {
        let module = self.program().module_at(pc).filter(|module| module.is_gpu())?;
        let chip = Chip::from_elf_flags(module.elf_flags())?;
        isa::decode(chip, wave_size.unwrap_or(chip.default_wave_size()), module.bytes_at(pc)?).ok()
    }

    /// Whether a row of the line table only copies registers, in the midst of later lines. LLVM
    /// gives such a copy the line that made the value, and a step should not go back to that.
    pub(crate) fn is_stray_copy(&self, row: &Line) -> bool {
        let is_later = |it: Line| it.file == row.file && it.line > row.line;
        let mut pc = row.range.start;
        while let Some(instruction) = self.gpu_instruction(pc, None)
            && pc < row.range.end.min(row.range.start.saturating_add(LONGEST_STRAY))
            && ["v_mov_b", "v_pk_mov_b", "s_mov_b"]
                .iter()
                .any(|it| instruction.op.name().starts_with(it))
        {
            pc += u64::from(instruction.size);
        }
        pc == row.range.end
            && [row.range.start.wrapping_sub(1), pc]
                .into_iter()
                .all(|it| self.program().line_at(it).is_some_and(is_later))
    }
}

fn host_effect(instruction: &iced_x86::Instruction) -> Effect {
    match instruction.flow_control() {
        // A system call has the flow of a call too, but pushes nothing.
        FlowControl::Call | FlowControl::IndirectCall if instruction.is_stack_instruction() => {
            Effect::Call { returns_to: instruction.next_ip() }
        }
        _ => Effect::Other,
    }
}

fn gpu_effect(instruction: &Instruction, pc: u64) -> Effect {
    let place = |operand: Option<Operand>| operand.map(|operand| operand.place);
    let is_from_all_ones = place(instruction.src[0]) == Some(Place::Integer(-1));
    let is_to_exec = place(instruction.dst) == Some(Place::Scalar(slot::EXEC));
    match instruction.op.name() {
        "s_swappc_b64" | "s_call_b64" => {
            Effect::Call { returns_to: pc.wrapping_add(instruction.size.into()) }
        }
        name if is_from_all_ones && name.contains("_saveexec_") => Effect::BorrowsLanes,
        "s_mov_b32" | "s_mov_b64" if is_to_exec && !is_from_all_ones => Effect::RestoresLanes,
        _ => Effect::Other,
    }
}
