//! The wait states that one instruction needs after another.

use std::fmt;

use isa::{Encoding, Family, Generation, Instruction, Op};

use super::matrix::Matrix;
use crate::registers::{Register, RegisterSet};
use crate::site::Site;

#[derive(Clone, Copy, Default, PartialEq)]
enum Class {
    Vector,
    Dot(Op),
    Transcendental,
    Scalar,
    /// Global, flat, scratch and buffer instructions.
    Memory,
    Lds,
    #[default]
    Other,
}

impl Class {
    fn is_vector(self) -> bool {
        matches!(self, Self::Vector | Self::Dot(_) | Self::Transcendental)
    }
}

/// Operands that are read too early to be forwarded from an instruction just before.
struct Early {
    registers: RegisterSet,
    /// Whether it is the vector unit's writes that come late, or else the scalar unit's.
    from_vector: bool,
    needs: u8,
    reader: &'static str,
}

#[derive(Default)]
pub struct Facts {
    /// How many wait states it is.
    pub states: u8,
    /// How far back an ordinary instruction can be a hazard to it.
    pub looks_back: u8,
    /// How far ahead it can be a hazard to an ordinary instruction.
    pub alerts: u8,
    class: Class,
    matrix: Option<Box<Matrix>>,
    early: Vec<Early>,
    /// The wait states that it needs after the vector unit writes EXEC.
    after_exec: u8,
    writes_exec: bool,
    /// The data of a store that goes on reading it after it is issued.
    lingering: RegisterSet,
}

impl Facts {
    /// Whether it neither starts nor ends a hazard, unless some other instruction says so.
    pub fn is_routine(&self) -> bool {
        self.looks_back == 0 && self.alerts == 0
    }

    pub fn of(instruction: &Instruction, reads: &RegisterSet, writes: &RegisterSet) -> Self {
        let (name, family) = (instruction.op.name(), instruction.chip.family);
        if instruction.chip.generation != Generation::Gfx9 {
            return Self { states: 1, ..Self::default() };
        }
        let matrix = Matrix::of(instruction).map(Box::new);
        let class = if matrix.is_some() { Class::Other } else { class_of(instruction) };
        let early = early_operands(instruction, class, matrix.as_deref(), reads);
        let after_exec = match (instruction.modifiers.dpp, &matrix) {
            (Some(_), _) => 5,
            (None, Some(_)) => 4,
            (None, None) => 0,
        };
        let memory = &instruction.memory;
        let has_offset_register = Register::of(memory.scalar_offset).is_some();
        let lingering = memory.data[0]
            .filter(|data| class == Class::Memory && data.dwords > 2 && !has_offset_register);
        Self {
            states: match &matrix {
                Some(matrix) => matrix.passes,
                None if name == "s_nop" => (instruction.immediate & 15) as u8 + 1,
                None => 1,
            },
            looks_back: early.iter().map(|it| it.needs).fold(after_exec, u8::max),
            alerts: match (&matrix, class) {
                (Some(matrix), _) => matrix.before_read.max(matrix.before_memory),
                (_, Class::Dot(_)) => 3,
                (_, Class::Transcendental) => 1,
                _ if lingering.is_some() => 1 + u8::from(family >= Family::Gfx942),
                _ => 0,
            },
            class,
            matrix,
            early,
            after_exec,
            writes_exec: writes.iter().any(Register::is_exec),
            lingering: RegisterSet::of_operands(&[lingering]),
        }
    }
}

fn class_of(instruction: &Instruction) -> Class {
    const TRANSCENDENTAL: [&str; 7] =
        ["v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_"];
    let (name, family) = (instruction.op.name(), instruction.chip.family);
    match instruction.encoding {
        Encoding::Flat
        | Encoding::Global
        | Encoding::Scratch
        | Encoding::Buffer
        | Encoding::TypedBuffer => Class::Memory,
        Encoding::Ds => Class::Lds,
        Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopk => Class::Scalar,
        _ if family >= Family::Gfx90a && name.starts_with("v_dot") => Class::Dot(instruction.op),
        _ if family >= Family::Gfx942 && TRANSCENDENTAL.iter().any(|it| name.starts_with(it)) => {
            Class::Transcendental
        }
        _ if name.starts_with("v_") => Class::Vector,
        _ => Class::Other,
    }
}

fn early_operands(
    instruction: &Instruction,
    class: Class,
    matrix: Option<&Matrix>,
    reads: &RegisterSet,
) -> Vec<Early> {
    let (name, family, source) = (instruction.op.name(), instruction.chip.family, &instruction.src);
    let mut early = Vec::new();
    let mut add = |applies: bool, registers: RegisterSet, from_vector, needs, reader| {
        if applies && registers.iter().any(|register| !register.is_exec()) {
            early.push(Early { registers, from_vector, needs, reader });
        }
    };
    let operands = RegisterSet::of_operands;
    let (vectors, scalars) =
        (reads.only(|it| it.row().is_some()), reads.only(|it| it.row().is_none()));
    let is_lane_move = matches!(name, "v_readlane_b32" | "v_writelane_b32");
    add(class == Class::Memory, scalars, true, 5, "a memory instruction");
    add(instruction.modifiers.dpp.is_some(), operands(&source[..1]), true, 2, "a DPP instruction");
    add(is_lane_move, operands(&source[1..2]), true, 4, "a lane selection");
    add(
        name.starts_with("v_div_fmas"),
        reads.only(|it| it == Register::VCC),
        true,
        4,
        "`v_div_fmas`",
    );
    let uses_m0 = name.starts_with("s_movrel") || name.contains("addtid") || instruction.memory.lds;
    add(uses_m0, reads.only(|it| it == Register::M0), false, 1, "an instruction");
    if let Some(matrix) = matrix {
        // On gfx908 an accumulator is forwarded as the addend, after one wait state.
        let read = if family == Family::Gfx908 { matrix.factors.clone() } else { vectors.clone() };
        add(true, read, true, 2, "an MFMA");
        add(true, matrix.addend.clone(), true, 1, "an MFMA");
    }
    if family >= Family::Gfx942 && class.is_vector() {
        let constants = operands(&source[..2]).only(|it| it.row().is_none());
        add(true, constants, true, 2, "a vector instruction");
        add(
            matches!(name, "v_readlane_b32" | "v_readfirstlane_b32"),
            vectors,
            true,
            1,
            "a lane read",
        );
    }
    early
}

/// Why wait states are needed.
pub struct Rule {
    pub needs: u8,
    register: Option<Register>,
    second: &'static str,
    verb: &'static str,
    first: &'static str,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { second, verb, first, .. } = self;
        let register = self.register.map_or("exec".into(), |register| register.to_string());
        write!(f, "{second} that {verb} {register} after {first}")
    }
}

/// The strictest rule that holds between two instructions.
pub fn between(first: &Site, second: &Site) -> Option<Rule> {
    let (earlier, later) = (&first.hazard, &second.hazard);
    let from_vector = earlier.class.is_vector();
    let writer =
        if from_vector { "a vector instruction wrote it" } else { "a scalar instruction wrote it" };
    let exec = (from_vector && earlier.writes_exec && later.after_exec > 0).then_some(Rule {
        needs: later.after_exec,
        register: None,
        second: "an instruction",
        verb: "depends on",
        first: writer,
    });
    if !first.outline.meets(second.outline) {
        return exec;
    }
    let mut strictest = exec;
    let mut apply = |register: Option<Register>, needs, second, verb, first| {
        if register.is_some() && strictest.as_ref().is_none_or(|rule| rule.needs < needs) {
            strictest = Some(Rule { needs, register, second, verb, first });
        }
    };
    for early in &later.early {
        let is_late = if early.from_vector { from_vector } else { earlier.class == Class::Scalar };
        if is_late {
            apply(
                first.writes.shared(&early.registers),
                early.needs,
                early.reader,
                "reads",
                writer,
            );
        }
    }
    let (read, written) = (first.writes.shared(&second.reads), first.writes.shared(&second.writes));
    let (any, is_vector) = ("an instruction", later.class.is_vector());
    match (earlier.class, earlier.matrix.as_deref()) {
        (_, Some(matrix)) => {
            let product = "an MFMA wrote it";
            if let Some(next) = &later.matrix {
                apply(
                    first.writes.shared(&next.factors),
                    matrix.before_factor,
                    "an MFMA",
                    "multiplies",
                    product,
                );
                let overlaps = next.unit == matrix.unit && next.addend != first.writes;
                let addend = first.writes.shared(&next.addend).filter(|_| overlaps);
                apply(addend, matrix.before_addend, "an MFMA", "adds", product);
            } else if is_vector {
                apply(read, matrix.before_read, any, "reads", product);
                apply(written, matrix.before_write, any, "writes", product);
                let addend = matrix.addend.shared(&second.writes);
                apply(addend, matrix.before_addend_is_written, any, "writes", "an MFMA read it");
            } else if matches!(later.class, Class::Memory | Class::Lds) {
                apply(read, matrix.before_memory, "a memory instruction", "reads", product);
            }
        }
        (Class::Dot(_), _) if later.class != earlier.class => {
            apply(read, 3, any, "reads", "a dot product wrote it")
        }
        (Class::Transcendental, _) if is_vector && later.class != earlier.class => {
            apply(read, 1, any, "reads", "a transcendental instruction wrote it");
        }
        (Class::Memory, _) if is_vector => {
            apply(
                earlier.lingering.shared(&second.writes),
                earlier.alerts,
                any,
                "writes",
                "a wide store read it",
            );
        }
        _ => {}
    }
    strictest
}
