//! What stepping needs to know about the instruction that a thread executes next.

use iced_x86::{Decoder, DecoderOptions, FlowControl};
use isa::{Chip, Operand, Place, slot};
use machine::{Address, Architecture};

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

/// On either processor.
const LONGEST: usize = 20;

impl Engine {
    pub(crate) fn next_effect(&mut self, thread: ThreadId) -> Result<Effect> {
        let pc = self.pc(thread)?;
        let mut bytes = [0; LONGEST];
        // The code may end with its page.
        let readable = (1..=LONGEST).rev().find(|&size| {
            self.read_memory_as(None, Address::global(pc), &mut bytes[..size]).is_ok()
        });
        let bytes = &bytes[..readable.unwrap_or(0)];
        Ok(match self.threads.get(thread)?.architecture() {
            Architecture::X86_64 => host_effect(bytes, pc),
            Architecture::Amdgcn { wave_size, .. } => {
                let chip = self
                    .program()
                    .module_at(pc)
                    .and_then(|it| Chip::from_elf_flags(it.elf_flags()));
                chip.and_then(|chip| gpu_effect(chip, wave_size, bytes, pc)).unwrap_or_default()
            }
        })
    }
}

fn host_effect(bytes: &[u8], pc: u64) -> Effect {
    let instruction = Decoder::with_ip(64, bytes, pc, DecoderOptions::NONE).decode();
    match instruction.flow_control() {
        // A system call has the flow of a call too, but pushes nothing.
        FlowControl::Call | FlowControl::IndirectCall if instruction.is_stack_instruction() => {
            Effect::Call { returns_to: instruction.next_ip() }
        }
        _ => Effect::Other,
    }
}

fn gpu_effect(chip: &'static Chip, wave_size: u32, bytes: &[u8], pc: u64) -> Option<Effect> {
    let instruction = isa::decode(chip, wave_size, bytes).ok()?;
    let place = |operand: Option<Operand>| operand.map(|operand| operand.place);
    let is_from_all_ones = place(instruction.src[0]) == Some(Place::Integer(-1));
    let is_to_exec = place(instruction.dst) == Some(Place::Scalar(slot::EXEC));
    Some(match instruction.op.name() {
        "s_swappc_b64" | "s_call_b64" => {
            Effect::Call { returns_to: pc.wrapping_add(instruction.size.into()) }
        }
        name if is_from_all_ones && name.contains("_saveexec_") => Effect::BorrowsLanes,
        "s_mov_b32" | "s_mov_b64" if is_to_exec && !is_from_all_ones => Effect::RestoresLanes,
        _ => Effect::Other,
    })
}
