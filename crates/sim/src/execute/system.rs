//! Hardware registers and clocks.
//!
//! Time is the count of instructions executed, so that it is the same in every run: each takes
//! one tick of the 100 MHz clock, which is about what it really takes to simulate.

use isa::{Generation, HardwareRegister, Instruction};
use machine::Address;

use super::Context;
use crate::group::{Shared, Until, Wave};
use crate::transfer::{Scalar, slot_of};

/// Cycles of the shader clock for each tick.
const CYCLES_PER_TICK: u64 = 16;

#[derive(Clone, Copy)]
pub(crate) enum Source {
    Ticks,
    Cycles,
    Hardware(HardwareRegister),
    BarrierState,
    Queue,
}

pub(crate) enum System {
    Read { source: Source, slot: Option<u8>, wide: bool },
    Write { register: HardwareRegister, value: Scalar },
}

/// gfx9's HW_ID; on gfx12, STATE_PRIV.
const HARDWARE_ID: u8 = 4;
const REGISTER_ALLOCATION: u8 = 5;
const LDS_ALLOCATION: u8 = 6;
const WAIT_COUNTS: u8 = 7;
/// On gfx9, XCC_ID.
const FLAT_SCRATCH_LOW: u8 = 20;
const FLAT_SCRATCH_HIGH: u8 = 21;
const HARDWARE_ID1: u8 = 23;
const HARDWARE_ID2: u8 = 24;
const SCHEDULING_MODE: u8 = 26;
const CYCLES_LOW: u8 = 29;
const CYCLES_HIGH: u8 = 30;

impl System {
    pub fn compile(instruction: &Instruction) -> Option<Self> {
        let register = instruction.hardware_register();
        let is_rdna = instruction.chip.generation > Generation::Gfx9;
        let source = match instruction.op.name() {
            "s_memtime" => Source::Cycles,
            "s_memrealtime" => Source::Ticks,
            "s_get_barrier_state" => Source::BarrierState,
            "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => message(instruction)?,
            "s_getreg_b32" => match register.id {
                HardwareRegister::STATUS..=WAIT_COUNTS => Source::Hardware(register),
                HardwareRegister::APERTURES | FLAT_SCRATCH_LOW => Source::Hardware(register),
                FLAT_SCRATCH_HIGH | HARDWARE_ID1 | HARDWARE_ID2 | CYCLES_LOW | CYCLES_HIGH
                    if is_rdna =>
                {
                    Source::Hardware(register)
                }
                _ => return None,
            },
            "s_setreg_b32" | "s_setreg_imm32_b32" => {
                let is_writable =
                    matches!(register.id, FLAT_SCRATCH_LOW | FLAT_SCRATCH_HIGH | SCHEDULING_MODE);
                let value = Scalar::new(instruction.src[0])?;
                return (is_rdna && is_writable).then_some(Self::Write { register, value });
            }
            _ => return None,
        };
        let wide = instruction.dst.is_some_and(|dst| dst.dwords == 2);
        Some(Self::Read { source, slot: slot_of(instruction.dst), wide })
    }

    pub fn run(&self, context: &mut Context, now: u64) {
        match *self {
            Self::Read { slot: None, .. } => {}
            Self::Read { source, slot: Some(slot), wide } => {
                let value = read(source, context.wave, context.group, now);
                let registers = &mut context.wave.registers;
                if wide {
                    registers.set_pair(slot, value)
                } else {
                    registers.set_scalar(slot, value as u32)
                }
            }
            Self::Write { register: HardwareRegister { id: SCHEDULING_MODE, .. }, .. } => {}
            Self::Write { register, value } => {
                let half = if register.id == FLAT_SCRATCH_HIGH { 32 } else { 0 };
                let field = u64::from(mask(register) << register.offset) << half;
                let value =
                    u64::from(value.read(&context.wave.registers) << register.offset) << half;
                context.wave.flat_scratch = context.wave.flat_scratch & !field | value & field;
            }
        }
    }
}

fn message(instruction: &Instruction) -> Option<Source> {
    const DOORBELL: u32 = 0x80;
    const REAL_TIME: u32 = 0x83;
    let number = match instruction.src[0].map(|operand| Scalar::new(Some(operand))) {
        Some(Some(Scalar::Constant(number))) => number,
        _ => instruction.immediate.into(),
    };
    match number {
        DOORBELL => Some(Source::Queue),
        REAL_TIME => Some(Source::Ticks),
        _ => None,
    }
}

fn mask(register: HardwareRegister) -> u32 {
    !u32::MAX.unbounded_shl(register.width.into())
}

fn read(source: Source, wave: &Wave, group: &Shared, now: u64) -> u64 {
    match source {
        Source::Ticks => now,
        Source::Cycles => now * CYCLES_PER_TICK,
        Source::Queue => group.kernel().dispatch().queue.0,
        Source::BarrierState => {
            let barrier = &group.barrier;
            (barrier.signalled.count_ones() << 16 | barrier.members.count_ones() << 4 | 1).into()
        }
        Source::Hardware(register) => {
            (hardware(register.id, wave, group, now) >> register.offset & mask(register)).into()
        }
    }
}

fn hardware(id: u8, wave: &Wave, group: &Shared, now: u64) -> u32 {
    let kernel = group.kernel();
    let slot = group.slot(wave.index);
    let [engine, unit, simd, number] =
        [slot.engine, slot.unit, slot.simd, slot.wave].map(u32::from);
    let cycles = now * CYCLES_PER_TICK;
    match (id, kernel.chip.generation) {
        (HardwareRegister::STATUS, _) => status(wave, group),
        (HARDWARE_ID, Generation::Gfx12) => u32::from(wave.registers.scc) << 9,
        (HARDWARE_ID, _) => (engine & 7) << 13 | unit << 8 | simd << 4 | number,
        (HARDWARE_ID1, _) => {
            (engine & 7) << 18 | (unit / 2) << 10 | (unit % 2 * 2 + simd) << 8 | number
        }
        (REGISTER_ALLOCATION, generation) => {
            let granule = if kernel.chip.has_unified_registers() { 8 } else { 4 };
            let shift = match generation {
                Generation::Gfx9 if granule == 8 => 6,
                Generation::Gfx9 | Generation::Gfx10 => 8,
                _ => 12,
            };
            (u32::from(kernel.vector_registers).div_ceil(granule) - 1) << shift
        }
        (LDS_ALLOCATION, _) => (kernel.lds_bytes / 256) << 12,
        (HardwareRegister::APERTURES, _) => {
            (Address::LOCAL_APERTURE >> 32 | Address::PRIVATE_APERTURE >> 48) as u32
        }
        (FLAT_SCRATCH_LOW, Generation::Gfx9) => 0,
        (FLAT_SCRATCH_LOW, _) => wave.flat_scratch as u32,
        (FLAT_SCRATCH_HIGH, _) => (wave.flat_scratch >> 32) as u32,
        (CYCLES_LOW, Generation::Gfx12) => cycles as u32,
        (CYCLES_LOW, _) => cycles as u32 & 0xf_ffff,
        (CYCLES_HIGH, _) => (cycles >> 32) as u32,
        // No operation is ever pending, and there is one pipe.
        _ => 0,
    }
}

/// The STATUS register, with SCC at bit 0 as before gfx12.
pub(crate) fn status(wave: &Wave, group: &Shared) -> u32 {
    let lanes = u64::MAX >> (64 - group.kernel().wave_size);
    let registers = &wave.registers;
    let flags = [
        (0, registers.scc),
        (6, true), // TRAP_EN
        (9, registers.exec() & lanes == 0),
        (10, registers.vcc() & lanes == 0),
        (11, group.place.slots.count_ones() > 1), // IN_TG
        (12, wave.held.is_some_and(|held| held.until == Until::Barrier)),
        (16, true), // VALID
    ];
    flags.into_iter().map(|(bit, is_set)| u32::from(is_set) << bit).sum()
}
