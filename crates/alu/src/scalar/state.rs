//! The scalar instructions that read or change MODE and the exception flags, or index by M0.

use isa::{Generation, HardwareRegister};

use crate::lower::Plan;
use crate::operation::Source;
use crate::types::Type;
use crate::{Exceptions, Mode, Operation, Registers};

pub fn define(plan: &mut Plan, name: &str) -> Option<Operation> {
    let instruction = plan.instruction;
    let immediate = Source::constant(instruction.immediate.into());
    let mode_field =
        |offset, width| Field { home: Home::Mode, mask: bits(offset, width), shift: offset };
    let field = || Field::named(instruction.hardware_register(), instruction.chip.generation);
    Some(match name {
        "getreg_b32" => {
            let (field, slot) = (field()?, Plan::scalar_target(instruction.dst)?);
            Operation::closure(false, move |_, registers| {
                registers.set_scalar(slot, field.read(registers))
            })
        }
        "setreg_b32" | "setreg_imm32_b32" => field()?.writer(plan.source(0, Type::U32)?),
        "round_mode" => mode_field(0, 4).writer(immediate),
        "denorm_mode" => mode_field(4, 4).writer(immediate),
        "set_gpr_idx_off" => mode_field(27, 1).writer(Source::ZERO),
        "set_gpr_idx_idx" => Field::INDEX.writer(plan.source(0, Type::U32)?),
        "set_gpr_idx_mode" => Field::INDEXED_OPERANDS.writer(immediate),
        "set_gpr_idx_on" => {
            let index = plan.source(0, Type::U32)?;
            plan.push(Field::INDEX.writer(index));
            plan.push(Field::INDEXED_OPERANDS.writer(immediate));
            mode_field(27, 1).writer(Source::constant(1))
        }
        "movrels_b32" => relative_move(plan, 1, |m0| m0, |_| 0)?,
        "movrels_b64" => relative_move(plan, 2, |m0| m0, |_| 0)?,
        "movreld_b32" => relative_move(plan, 1, |_| 0, |m0| m0)?,
        "movreld_b64" => relative_move(plan, 2, |_| 0, |m0| m0)?,
        "movrelsd_2_b32" => relative_move(plan, 1, |m0| m0 & 0x3ff, |m0| m0 >> 16 & 0x3ff)?,
        _ => return None,
    })
}

fn bits(offset: u32, width: u32) -> u32 {
    (!u32::MAX.unbounded_shl(width)) << offset
}

#[derive(Clone, Copy)]
enum Home {
    Mode,
    Exceptions,
    M0,
}

/// Some bits of the wave's state. A value goes in shifted left by `shift`.
#[derive(Clone, Copy)]
struct Field {
    home: Home,
    mask: u32,
    shift: u32,
}

impl Field {
    const INDEX: Self = Self { home: Home::M0, mask: 0xff, shift: 0 };
    const INDEXED_OPERANDS: Self = Self { home: Home::M0, mask: 0xf000, shift: 12 };

    /// gfx12 moved the enabled exceptions out of MODE, but here they stay where they were.
    fn named(register: HardwareRegister, generation: Generation) -> Option<Self> {
        const EXCP_FLAG_USER: u8 = 18;
        const TRAP_CTRL: u8 = 19;
        let (home, present, base) = match (register.id, generation >= Generation::Gfx12) {
            (HardwareRegister::MODE, false) => (Home::Mode, u32::MAX, 0),
            (HardwareRegister::MODE, true) => (Home::Mode, !Mode::EXCEPTIONS, 0),
            (TRAP_CTRL, true) => (Home::Mode, Mode::EXCEPTIONS, Mode::EXCEPTIONS_SHIFT),
            (HardwareRegister::TRAP_STATUS, false) | (EXCP_FLAG_USER, true) => {
                (Home::Exceptions, 0x7f, 0)
            }
            _ => return None,
        };
        let mask = bits(register.offset.into(), register.width.into()) << base & present;
        Some(Self { home, mask, shift: base + u32::from(register.offset) })
    }

    fn whole(self, registers: &Registers) -> u32 {
        match self.home {
            Home::Mode => registers.mode.0,
            Home::Exceptions => registers.exceptions.0.into(),
            Home::M0 => registers.scalar(Registers::M0),
        }
    }

    fn read(self, registers: &Registers) -> u32 {
        (self.whole(registers) & self.mask).unbounded_shr(self.shift)
    }

    fn writer(self, source: Source) -> Operation {
        Operation::closure(false, move |_, registers| {
            let value = source.read(registers, 0, 0).unbounded_shl(self.shift);
            let whole = self.whole(registers) & !self.mask | value & self.mask;
            match self.home {
                Home::Mode => registers.mode = Mode(whole),
                Home::Exceptions => registers.exceptions = Exceptions(whole as u8),
                Home::M0 => registers.set_scalar(Registers::M0, whole),
            }
        })
    }
}

/// A copy between slots whose numbers M0 adds to. Past the last slot, a read gives `s0` and a write
/// does nothing.
fn relative_move(
    plan: &mut Plan,
    words: u8,
    from: fn(u32) -> u32,
    to: fn(u32) -> u32,
) -> Option<Operation> {
    let source = plan.source(0, Type::Unsigned(32 * words))?;
    let target = Plan::scalar_target(plan.instruction.dst)?;
    let indexed = move |slot: u8, index: u32| {
        let last = u32::from(Registers::SCALAR_SLOTS - words);
        u32::from(slot).checked_add(index).filter(|&slot| slot <= last).map(|slot| slot as u8)
    };
    source.is_uniform().then(|| {
        Operation::closure(false, move |_, registers| {
            let m0 = registers.scalar(Registers::M0);
            let source = match (source.as_slot(), from(m0)) {
                (Some(slot), index @ 1..) => Source::slot(indexed(slot, index).unwrap_or(0)),
                _ => source,
            };
            if let Some(target) = indexed(target, to(m0)) {
                registers.set_mask(target, words == 2, source.uniform_pair(registers));
            }
        })
    })
}
