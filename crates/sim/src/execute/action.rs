//! Sorts instructions by who carries them out.

use alu::Registers;
use isa::{Encoding, Generation, Instruction, Place};
use machine::gpu::Fault;

use super::sync::Sync;
use super::system::System;
use crate::observe::Synchronisation;
use crate::transfer::{Permute, Scalar, ScalarTransfer, Transfer, slot_of};

/// When a conditional branch is taken.
#[derive(Clone, Copy)]
pub(crate) enum Condition {
    Scc(bool),
    /// Whether any lane is set in the mask at `slot`.
    Any {
        slot: u8,
        wave64: bool,
        wanted: bool,
    },
}

impl Condition {
    #[inline(always)]
    pub fn holds(self, registers: &Registers) -> bool {
        match self {
            Self::Scc(wanted) => registers.scc == wanted,
            Self::Any { slot, wave64, wanted } => (registers.mask(slot, wave64) != 0) == wanted,
        }
    }
}

/// An instruction, ready to run.
#[repr(u8)]
pub(crate) enum Action {
    /// A wait, a hint or a cache operation: here every instruction is complete when it ends.
    Nothing,
    Alu(alu::Sequence),
    Transfer(Box<Transfer>),
    ScalarTransfer(ScalarTransfer),
    Branch(Condition, u64),
    Jump(u64),
    /// Signals the work-group's barrier, and waits for it.
    Barrier,
    End,
    Rare(Rare),
}

/// What is not worth a place in the interpreter's inner loop.
pub(crate) enum Rare {
    Permute(Permute),
    Call {
        target: Target,
        link: Option<u8>,
    },
    /// `s_setpc_b64`: a return, a tail call or a long branch.
    JumpTo(u8),
    Constant {
        slot: u8,
        value: u64,
    },
    SignalBarrier {
        tell_if_first: bool,
    },
    WaitForBarrier,
    Sync(Sync),
    System(System),
    Fence,
    Sleep,
    Interrupt,
    Trap(u16),
    Fault(Fault),
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Address(u64),
    Slot(u8),
}

impl Action {
    pub fn new(instruction: &Instruction, pc: u64) -> Self {
        Self::of(instruction, pc)
            .unwrap_or_else(|| Self::Rare(Rare::Fault(Fault::Unsupported(instruction.to_string()))))
    }

    pub fn of(instruction: &Instruction, pc: u64) -> Option<Self> {
        let name = instruction.op.name();
        if does_nothing(name) {
            return Some(Self::Nothing);
        }
        if is_fence(name) {
            return Some(Self::Rare(Rare::Fence));
        }
        if let Some(operation) = alu::compile(instruction) {
            return Some(Self::Alu(operation));
        }
        if let Some(system) = System::compile(instruction) {
            return Some(Self::Rare(Rare::System(system)));
        }
        let transfer = || Transfer::compile(instruction).map(Box::new).map(Self::Transfer);
        match instruction.encoding {
            Encoding::Smem => ScalarTransfer::compile(instruction).map(Self::ScalarTransfer),
            Encoding::Ds => (Permute::compile(instruction).map(Rare::Permute))
                .or_else(|| Sync::compile(instruction).map(Rare::Sync))
                .map(Self::Rare)
                .or_else(transfer),
            Encoding::Flat | Encoding::Global | Encoding::Scratch => transfer(),
            Encoding::Buffer | Encoding::TypedBuffer => transfer(),
            _ => Self::flow(instruction, pc),
        }
    }

    fn flow(instruction: &Instruction, pc: u64) -> Option<Self> {
        let name = instruction.op.name();
        if let Some(condition) = name.strip_prefix("s_cbranch_") {
            let wave64 = instruction.wave_size == 64;
            let any = |slot, wanted| Condition::Any { slot, wave64, wanted };
            let condition = match condition {
                "scc0" => Condition::Scc(false),
                "scc1" => Condition::Scc(true),
                "vccz" => any(Registers::VCC, false),
                "vccnz" => any(Registers::VCC, true),
                "execz" => any(Registers::EXEC, false),
                "execnz" => any(Registers::EXEC, true),
                // Nothing sets the conditional debug flags.
                _ => return condition.starts_with("cdbg").then_some(Self::Nothing),
            };
            return Some(Self::Branch(condition, instruction.branch_target(pc)?));
        }
        Some(match name {
            "s_branch" => Self::Jump(instruction.branch_target(pc)?),
            "s_barrier" => Self::Barrier,
            "s_endpgm" | "s_endpgm_saved" | "s_endpgm_ordered_ps_done" => Self::End,
            "s_sendmsg" => return Self::message(instruction),
            _ => Self::Rare(Rare::flow(instruction, pc)?),
        })
    }

    fn message(instruction: &Instruction) -> Option<Self> {
        const INTERRUPT: u16 = 1;
        const DEALLOCATE_REGISTERS: u16 = 3;
        let is_recent = instruction.chip.generation >= Generation::Gfx11;
        match instruction.immediate & if is_recent { 0xff } else { 0xf } {
            INTERRUPT => Some(Self::Rare(Rare::Interrupt)),
            DEALLOCATE_REGISTERS if is_recent => Some(Self::Nothing),
            _ => None,
        }
    }

    pub fn synchronisation(&self) -> Option<Synchronisation> {
        Some(match self {
            Self::Barrier => Synchronisation::Barrier,
            Self::Rare(Rare::SignalBarrier { .. }) => Synchronisation::BarrierSignal,
            Self::Rare(Rare::WaitForBarrier) => Synchronisation::BarrierWait,
            Self::Rare(Rare::Sync(_)) => Synchronisation::Grid,
            Self::Rare(Rare::Fence) => Synchronisation::Cache,
            _ => return None,
        })
    }

    /// Whether the next instruction in memory is never, or not at once, the next to run.
    pub fn ends_block(&self) -> bool {
        match self {
            Self::Jump(_) | Self::Barrier | Self::End => true,
            Self::Rare(rare) => matches!(
                rare,
                Rare::Call { .. }
                    | Rare::JumpTo(_)
                    | Rare::WaitForBarrier
                    | Rare::Sleep
                    | Rare::Interrupt
                    | Rare::Fault(_)
            ),
            _ => false,
        }
    }
}

impl Rare {
    fn flow(instruction: &Instruction, pc: u64) -> Option<Self> {
        let (link, source) = (slot_of(instruction.dst), instruction.src[0]);
        // Barrier -1 is the work-group's; the only other one is the trap handler's.
        let is_group_barrier = match source.map(|operand| operand.place) {
            Some(Place::Scalar(_)) => false,
            Some(_) => matches!(Scalar::new(source), Some(Scalar::Constant(u32::MAX))),
            None => instruction.immediate == u16::MAX,
        };
        Some(match instruction.op.name() {
            "s_getpc_b64" => {
                Self::Constant { slot: link?, value: pc + u64::from(instruction.size) }
            }
            "s_setpc_b64" => Self::JumpTo(slot_of(source)?),
            "s_swappc_b64" => Self::Call { target: Target::Slot(slot_of(source)?), link },
            "s_call_b64" => {
                Self::Call { target: Target::Address(instruction.branch_target(pc)?), link }
            }
            "s_barrier_signal" if is_group_barrier => Self::SignalBarrier { tell_if_first: false },
            "s_barrier_signal_isfirst" if is_group_barrier => {
                Self::SignalBarrier { tell_if_first: true }
            }
            "s_barrier_wait" if is_group_barrier => Self::WaitForBarrier,
            "s_sleep" | "s_sleep_var" => Self::Sleep,
            "s_trap" => Self::Trap(instruction.immediate & 0xff),
            "s_code_end" => Self::Fault(Fault::IllegalInstruction),
            _ => return None,
        })
    }
}

fn does_nothing(name: &str) -> bool {
    const PREFIXES: [&str; 7] = [
        "s_wait",
        "s_dcache_",
        "s_prefetch_",
        "s_buffer_prefetch_",
        "s_atc_probe",
        "s_ttracedata",
        "s_icache_inv",
    ];
    const NAMES: [&str; 13] = [
        "s_nop",
        "ds_nop",
        "s_delay_alu",
        "s_clause",
        "s_setprio",
        "s_wakeup",
        "s_version",
        "s_gl1_inv",
        "s_inst_prefetch",
        "s_set_inst_prefetch_distance",
        "s_incperflevel",
        "s_decperflevel",
        "s_singleuse_vdst",
    ];
    NAMES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn is_fence(name: &str) -> bool {
    const PREFIXES: [&str; 5] = ["buffer_wb", "buffer_inv", "buffer_gl", "global_wb", "global_inv"];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether it orders memory within a work-group only, all of whose waves one thread runs.
pub(super) fn is_group_fence(instruction: &Instruction) -> bool {
    const DEVICE_SCOPE: u8 = 2;
    match instruction.op.name() {
        "buffer_gl0_inv" => true,
        "global_inv" | "global_wb" => instruction.memory.scope < DEVICE_SCOPE,
        _ => false,
    }
}
