//! What each instruction does to the facts.

use isa::{Instruction, Operand, Place, RegisterRange, slot};
use machine::Register;

use super::facts::{Base, Contents, Coverage, Facts, Holder, STACK_POINTER, Value};

pub enum Flow {
    Next,
    /// To the target or the next instruction.
    Branch(u64),
    /// To the target, or out of the function.
    Jump(Option<u64>),
}

/// What an instruction is known to leave in a place. All else that it writes becomes unknown.
enum Outcome {
    Scalar(u8, Option<Value>),
    Vector(Holder, Contents),
}

fn holder(operand: Option<Operand>, word: u8) -> Option<Holder> {
    Some(Holder::Register(match operand?.place {
        Place::Vector(first) => Register::Vector(u16::from(first) + u16::from(word)),
        Place::Accumulator(first) => Register::Accumulator(u16::from(first) + u16::from(word)),
        _ => return None,
    }))
}

fn scalar_place(operand: Option<Operand>) -> Option<u8> {
    match operand?.place {
        Place::Scalar(register) => Some(register),
        _ => None,
    }
}

impl Facts {
    pub fn apply(&mut self, instruction: &Instruction, pc: u64, stack_scale: u32) -> Flow {
        let name = instruction.op.name();
        let flow = self.flow(instruction, pc);
        let outcomes = match name.split('_').next() {
            Some("s") => self.scalar_outcomes(instruction, pc),
            Some("v") => {
                let halves = std::iter::once(instruction).chain(instruction.dual.as_deref());
                halves.filter_map(|half| self.vector_outcome(half)).collect()
            }
            Some("buffer" | "scratch") => {
                self.spill_outcomes(instruction, stack_scale).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        let comparison = self.comparison_outcomes(instruction);
        instruction.writes().into_iter().for_each(|range| self.forget(range));
        for outcome in outcomes.into_iter().chain(comparison) {
            match outcome {
                Outcome::Scalar(register, value) => self.set_scalar(register, value),
                Outcome::Vector(holder, contents) => self.set_contents(holder, contents),
            }
        }
        if matches!(name, "s_swappc_b64" | "s_call_b64") {
            self.cross_call();
        }
        flow
    }

    fn flow(&self, instruction: &Instruction, pc: u64) -> Flow {
        match (instruction.op.name(), instruction.branch_target(pc)) {
            ("s_call_b64", _) => Flow::Next,
            ("s_branch", target) => Flow::Jump(target),
            (_, Some(target)) => Flow::Branch(target),
            // A branch too long for `s_branch` adds a constant to the result of `s_getpc_b64`.
            ("s_setpc_b64", _) => {
                let low = self.value(instruction.src[0], 0).and_then(Value::as_constant);
                Flow::Jump(low.map(|low| pc & !0xffff_ffff | u64::from(low.cast_unsigned())))
            }
            (name, _) if name.starts_with("s_endpgm") => Flow::Jump(None),
            _ => Flow::Next,
        }
    }

    fn forget(&mut self, range: RegisterRange) {
        let (first, count, register): (_, _, fn(u16) -> Register) = match range {
            RegisterRange::Scalar { first, count } => {
                return (first..first.saturating_add(count))
                    .for_each(|at| self.set_scalar(at, None));
            }
            RegisterRange::Vector { first, count } => (first, count, Register::Vector),
            RegisterRange::Accumulator { first, count } => (first, count, Register::Accumulator),
            RegisterRange::Scc => return,
        };
        for number in u16::from(first)..u16::from(first) + u16::from(count) {
            self.set_contents(Holder::Register(register(number)), Contents::default());
        }
    }

    /// Every version of the calling convention keeps s32 to s39, EXEC, and v40 to v47.
    fn cross_call(&mut self) {
        self.crossed_call = !(0xff << STACK_POINTER | 3 << slot::EXEC);
        for (holder, contents) in &mut self.holders {
            contents.has_crossed_call =
                !matches!(holder, Holder::Slot(..) | Holder::Register(Register::Vector(40..48)));
        }
    }

    /// One word of a scalar operand.
    fn value(&self, operand: Option<Operand>, word: u8) -> Option<Value> {
        match (operand?.place, word) {
            (Place::Scalar(register), _) => self.scalar(register.checked_add(word)?),
            (Place::Null, _) => Some(Value::ZERO),
            (Place::Integer(value), 0) => Some(Value::constant(value.into())),
            (Place::Integer(value), _) => Some(Value::constant(i32::from(value) >> 31)),
            (Place::Literal(value), 0) => Some(Value::constant(value.cast_signed())),
            _ => None,
        }
    }

    fn scalar_outcomes(&self, instruction: &Instruction, pc: u64) -> Vec<Outcome> {
        let name = instruction.op.name();
        let Some(target) = scalar_place(instruction.dst) else { return Vec::new() };
        let mut outcomes = Vec::new();
        for word in 0..instruction.dst.map_or(0, |dst| dst.dwords).min(2) {
            let source = |index: usize| self.value(instruction.src[index], word);
            let immediate = Value::constant(instruction.immediate.cast_signed().into());
            let operation = name.split('_').nth(1).unwrap_or_default();
            let exec = self.scalar(slot::EXEC + word);
            let value = match name {
                "s_mov_b32" | "s_mov_b64" => source(0),
                "s_movk_i32" => Some(immediate),
                "s_getpc_b64" if word == 0 => Some(Value::constant((pc as i32).wrapping_add(4))),
                "s_addk_i32" => add(self.scalar(target), Some(immediate)),
                "s_add_i32" | "s_add_u32" => add(source(0), source(1)),
                "s_sub_i32" | "s_sub_u32" => {
                    let negated = source(1).and_then(Value::as_constant).map(i32::wrapping_neg);
                    add(source(0), negated.map(Value::constant))
                }
                _ if name.contains("_saveexec_") => {
                    outcomes.push(Outcome::Scalar(
                        slot::EXEC + word,
                        logic(operation, source(0), exec, word),
                    ));
                    exec
                }
                _ => logic(operation, source(0), source(1), word),
            };
            outcomes.push(Outcome::Scalar(target + word, value));
        }
        outcomes
    }

    /// A comparison's mask has active lanes only.
    fn comparison_outcomes(&self, instruction: &Instruction) -> Vec<Outcome> {
        let name = instruction.op.name();
        let exec = name.starts_with("v_cmpx_").then_some(slot::EXEC);
        let targets = scalar_place(instruction.dst)
            .filter(|_| name.starts_with("v_cmp"))
            .into_iter()
            .chain(exec);
        let words = targets.flat_map(|first| {
            (0..(instruction.wave_size / 32) as u8).map(move |word| (first, word))
        });
        let outcome = |(first, word)| {
            Outcome::Scalar(first + word, logic("and", None, self.scalar(slot::EXEC + word), word))
        };
        words.map(outcome).collect()
    }

    fn vector_outcome(&self, instruction: &Instruction) -> Option<Outcome> {
        let (source, target) = (holder(instruction.src[0], 0), holder(instruction.dst, 0));
        let lane = || Some(self.value(instruction.src[1], 0)?.as_constant()? as u8);
        let is_plain = instruction.modifiers == isa::Modifiers::default();
        Some(match instruction.op.name() {
            "v_writelane_b32" => {
                let mut contents =
                    Contents { lanes: self.contents(target?).lanes, ..Contents::default() };
                match self.value(instruction.src[0], 0) {
                    Some(value) => contents.lanes.insert(lane()?, value),
                    None => contents.lanes.remove(&lane()?),
                };
                Outcome::Vector(target?, contents)
            }
            "v_readlane_b32" => {
                let value = self.contents(source?).lanes.get(&lane()?).copied();
                Outcome::Scalar(scalar_place(instruction.dst)?, value)
            }
            "v_readfirstlane_b32" => {
                Outcome::Scalar(scalar_place(instruction.dst)?, self.contents(source?).uniform)
            }
            "v_mov_b32" | "v_accvgpr_write_b32" | "v_accvgpr_read_b32" | "v_accvgpr_mov_b32"
                if is_plain =>
            {
                let uniform =
                    self.value(instruction.src[0], 0).filter(|v| v.as_constant().is_none());
                let contents = source
                    .map_or(Contents { uniform, ..Contents::default() }, |s| self.contents(s));
                self.copy(contents, target?, instruction.wave_size)
            }
            _ => return None,
        })
    }

    /// Loads and stores at a known distance from the stack pointer.
    fn spill_outcomes(&self, instruction: &Instruction, stack_scale: u32) -> Option<Vec<Outcome>> {
        let (name, memory) = (instruction.op.name(), &instruction.memory);
        let pointer = if name.starts_with("buffer") { memory.scalar_offset } else { memory.base };
        let Value::Sum(base @ (Base::Entry(STACK_POINTER) | Base::Aligned { .. }), offset) = self
            .value(pointer, 0)
            .filter(|_| memory.address.is_none() && name.contains("_dword"))?
        else {
            return None;
        };
        let offset = (offset / stack_scale.cast_signed()).wrapping_add(memory.offset);
        let data = memory.data[0].or(instruction.dst)?;
        let copy_word = |word: u8| {
            let slot = Holder::Slot(base, offset.wrapping_add(4 * i32::from(word)));
            let register = holder(Some(data), word)?;
            let (from, to) =
                if name.contains("_store_") { (register, slot) } else { (slot, register) };
            Some(self.copy(self.contents(from), to, instruction.wave_size))
        };
        (0..data.dwords).map(copy_word).collect()
    }

    /// Copies the lanes that are active now.
    fn copy(&self, mut contents: Contents, to: Holder, wave_size: u32) -> Outcome {
        let halves = 0..(wave_size / 32) as u8;
        let exec = |half: u8| self.scalar(slot::EXEC + half);
        let is_constant =
            halves.clone().all(|half| exec(half).and_then(Value::as_constant).is_some());
        let is_full = halves.clone().all(|half| exec(half) == Some(Value::constant(-1)));
        let is_as_on_entry =
            halves.clone().all(|half| exec(half) == Some(Value::entry(slot::EXEC + half)));
        let is_inverted = exec(0) == Some(INVERTED_ENTRY_MASK);
        contents.entry = contents.entry.and_then(|(register, coverage)| match coverage {
            // The lanes that were not saved were not changed either.
            Coverage::All | Coverage::ActiveOnEntry if to == Holder::Register(register) => {
                Some((register, Coverage::All))
            }
            _ if is_full => Some((register, coverage)),
            Coverage::All | Coverage::ActiveOnEntry if is_as_on_entry => {
                Some((register, Coverage::ActiveOnEntry))
            }
            Coverage::All if is_inverted => Some((register, Coverage::InactiveOnEntry)),
            _ => None,
        });
        if !is_constant {
            contents.lanes.clear();
        }
        // An epilogue reads it back with all the lanes that came in, whatever became of EXEC between.
        let is_reload = matches!(to, Holder::Register(_));
        contents.uniform = contents.uniform.filter(|_| is_full || is_as_on_entry || is_reload);
        contents.has_crossed_call = false;
        Outcome::Vector(to, contents)
    }
}

/// Stands for the complement of EXEC on entry, with which a prologue saves the inactive lanes.
const INVERTED_ENTRY_MASK: Value = Value::Sum(Base::Entry(u8::MAX), 0);

fn add(a: Option<Value>, b: Option<Value>) -> Option<Value> {
    match (a?, b?) {
        (Value::Sum(base, x), Value::Sum(Base::Zero, y))
        | (Value::Sum(Base::Zero, y), Value::Sum(base, x)) => {
            Some(Value::Sum(base, x.wrapping_add(y)))
        }
        _ => None,
    }
}

/// A bitwise operation on one half of two masks, or the rounding of the stack pointer.
fn logic(operation: &str, a: Option<Value>, b: Option<Value>, half: u8) -> Option<Value> {
    let ones = Some(Value::constant(-1));
    let is_mask =
        |value: Option<Value>| value.is_some_and(|value| value.is_within_entry_mask(half));
    let is_within = match (operation, a, b) {
        (
            "and",
            Some(Value::Sum(Base::Entry(STACK_POINTER), add)),
            Some(Value::Sum(Base::Zero, mask)),
        ) => {
            return Some(Value::Sum(Base::Aligned { add, mask }, 0));
        }
        ("or", ..) if a == ones || b == ones => return ones,
        ("xor", ..) if a == ones && b == Some(Value::entry(slot::EXEC + half)) => {
            return Some(INVERTED_ENTRY_MASK);
        }
        ("and", ..) => is_mask(a) || is_mask(b),
        ("andn2", ..) => is_mask(a),
        ("andn1", ..) => is_mask(b),
        ("or" | "xor", ..) => is_mask(a) && is_mask(b),
        _ => false,
    };
    is_within.then_some(Value::Lanes(half))
}
