//! Follows the arithmetic that makes a private address, to learn which array it starts from.

use isa::{Instruction, Operand, Place};
use machine::{Address, LaneMask};
use sim::Step;

use crate::registers::{Register, word_of};
use crate::site::Site;

/// The high half of a generic pointer to private memory.
const APERTURE: u32 = (Address::PRIVATE_APERTURE >> 32) as u32;

/// What an instruction does, as far as addresses go.
#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Other,
    Move,
    Scale,
    AddThree,
    /// `wide` if it is the low half of 64 bits; `scaled` if it scales one term itself.
    Add {
        wide: bool,
        scaled: bool,
    },
}

impl Arithmetic {
    pub fn of(instruction: &Instruction) -> Self {
        let modifiers = &instruction.modifiers;
        match instruction.op.name() {
            _ if modifiers.dpp.is_some() || instruction.dual.is_some() => Self::Other,
            "v_lshlrev_b32" | "v_lshlrev_b64" | "v_mul_u32_u24" | "v_mul_lo_u32" => Self::Scale,
            "s_lshl_b32" | "s_lshl_b64" | "s_mul_i32" => Self::Scale,
            _ if modifiers.sdwa.is_some() => Self::Other,
            "v_mov_b32" | "v_mov_b64" | "s_mov_b32" | "s_mov_b64" => Self::Move,
            "v_pk_mov_b32" if modifiers.op_sel & 1 == 0 => Self::Move,
            "s_lshl1_add_u32" | "s_lshl2_add_u32" | "s_lshl3_add_u32" | "s_lshl4_add_u32" => {
                Self::Add { wide: false, scaled: true }
            }
            "v_add3_u32" => Self::AddThree,
            "v_add_u32" | "s_add_i32" => Self::Add { wide: false, scaled: false },
            "v_add_co_u32" | "s_add_u32" | "s_add_nc_u64" => {
                Self::Add { wide: true, scaled: false }
            }
            "v_lshl_add_u32" | "v_lshl_or_b32" | "v_mad_u32_u24" | "v_mad_i32_i24" => {
                Self::Add { wide: false, scaled: true }
            }
            "v_lshl_add_u64"
                if instruction.src[1].is_some_and(|it| it.place == Place::Integer(0)) =>
            {
                Self::Add { wide: true, scaled: false }
            }
            "v_lshl_add_u64" | "v_mad_u64_u32" | "v_mad_i64_i32" => {
                Self::Add { wide: true, scaled: true }
            }
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tag {
    #[default]
    None,
    /// An index times an element's size, plus a number that is the same in every lane.
    Indexed(u32),
    /// Anything plus a constant, which is how an array of bytes is indexed.
    Offset(u32),
    /// The low half of a generic pointer, and what that was before anything was added to it,
    /// if it was the same in every lane.
    Pointer(Option<u32>),
}

/// For each register, a tag and the lanes in which it holds.
#[derive(Default)]
pub struct Pointers(Vec<(Tag, LaneMask)>);

impl Pointers {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn tag(&self, register: Register, lanes: LaneMask) -> Tag {
        self.0
            .get(register.index())
            .filter(|(_, held)| lanes.0 & !held.0 == 0)
            .map_or(Tag::None, |it| it.0)
    }

    pub fn follow(&mut self, step: &Step, site: &Site) {
        let tag = self.result(step, site.arithmetic);
        for register in site.writes.iter() {
            self.0.get_mut(register.index()).into_iter().for_each(|held| held.0 = Tag::None);
        }
        if let Some(target) = Register::of(step.instruction.dst).filter(|_| tag != Tag::None) {
            self.0.resize(self.0.len().max(target.index() + 1), Default::default());
            self.0[target.index()] = (tag, step.wave.active_lanes());
        }
    }

    fn result(&self, step: &Step, arithmetic: Arithmetic) -> Tag {
        let [first, second, third, ..] = step.instruction.src;
        let term = |operand, wide| (self.tag_of(step, operand, wide), operand);
        match arithmetic {
            Arithmetic::Other => Tag::None,
            Arithmetic::Move => self.tag_of(step, first, true),
            Arithmetic::Scale => Tag::Indexed(0),
            Arithmetic::Add { wide, scaled: false } => {
                sum(step, wide, [first, third.or(second)].map(|it| term(it, wide)))
            }
            Arithmetic::Add { wide, scaled: true } => {
                sum(step, wide, [(Tag::Indexed(0), None), term(third.or(second), wide)])
            }
            Arithmetic::AddThree => {
                let mut terms = [first, second, third].map(|it| term(it, false));
                terms.sort_by_key(|(tag, _)| !matches!(tag, Tag::Indexed(_)));
                sum(step, false, [(sum(step, false, [terms[0], terms[1]]), None), terms[2]])
            }
        }
    }

    /// With `wide`, a register below one that holds the aperture is taken for a pointer.
    fn tag_of(&self, step: &Step, operand: Option<Operand>, wide: bool) -> Tag {
        let lanes = step.wave.active_lanes();
        let (Some(register), Some(lane)) = (Register::of(operand), lanes.lowest()) else {
            return Tag::None;
        };
        match self.tag(register, lanes) {
            Tag::None | Tag::Offset(_)
                if wide && register.plus(1).read(step.wave.registers(), lane) == APERTURE =>
            {
                Tag::Pointer(uniform(step, operand))
            }
            tag => tag,
        }
    }
}

fn sum(step: &Step, wide: bool, terms: [(Tag, Option<Operand>); 2]) -> Tag {
    match terms {
        [(Tag::Pointer(_), _), (Tag::Pointer(_), _)] => Tag::Pointer(None),
        [(pointer @ Tag::Pointer(_), _), _] | [_, (pointer @ Tag::Pointer(_), _)] if wide => {
            pointer
        }
        [(Tag::Indexed(a), _), (Tag::Indexed(b), _)] => Tag::Indexed(a.wrapping_add(b)),
        [(Tag::Indexed(base), _), (_, other)] | [(_, other), (Tag::Indexed(base), _)] => {
            uniform(step, other).map_or(Tag::None, |value| Tag::Indexed(base.wrapping_add(value)))
        }
        [(_, Some(constant)), _] if !wide && Register::of(Some(constant)).is_none() => {
            uniform(step, Some(constant)).map_or(Tag::None, Tag::Offset)
        }
        _ => Tag::None,
    }
}

fn uniform(step: &Step, operand: Option<Operand>) -> Option<u32> {
    let (operand, lanes) = (operand?, step.wave.active_lanes());
    let mut values = lanes.iter().map(|lane| word_of(operand, 0, step.wave.registers(), lane));
    let first = values.next()?;
    first.filter(|_| values.all(|value| value == first))
}
