//! Turning an instruction into steps: its operands, its modifiers and its meaning.

mod moves;
mod operands;
mod packed;
mod plain;
mod scaled;

use std::sync::Arc;

use isa::{Generation, Instruction};

pub use operands::fixed_source;

use crate::lane::{self, PerLane};
use crate::operation::{Detail, Source};
use crate::registers::spare;
use crate::simd::Cpu;
use crate::types::Type;
use crate::vector::Definition;
use crate::{Operation, Registers, Sequence, matrix, scalar};

/// As [`crate::compile`], for a particular kind of host processor.
pub fn compile_for(cpu: Cpu, instruction: &Instruction) -> Option<Sequence> {
    assert!(Cpu::available().contains(&cpu), "this processor lacks {cpu:?}");
    let mut plan = Plan::new(instruction, cpu);
    let name = instruction.op.name();
    if let Some(name) = name.strip_prefix("s_") {
        if name.contains("_f32") || name.contains("_f16") {
            plan.scalar_float(name)?;
        } else {
            scalar::lower(&mut plan, name)?;
        }
    } else {
        plan.vector(name.strip_prefix("v_")?)?;
    }
    Some(Sequence(plan.steps))
}

/// The steps of one instruction, as they are put together.
pub struct Plan<'a> {
    pub instruction: &'a Instruction,
    cpu: Cpu,
    steps: Vec<Operation>,
    /// The slot of the lanes that the next steps compute.
    exec: u8,
    next_row: u16,
    next_slot: u8,
}

impl<'a> Plan<'a> {
    fn new(instruction: &'a Instruction, cpu: Cpu) -> Self {
        let (next_row, next_slot) = (spare::FIRST_ROW, spare::FIRST_SLOT);
        Self { instruction, cpu, steps: Vec::new(), exec: Registers::EXEC, next_row, next_slot }
    }

    fn vector(&mut self, name: &str) -> Option<()> {
        if let Some(second) = &self.instruction.dual {
            self.dual(name, second)
        } else if let Some(product) = matrix::Product::of(self.instruction) {
            self.push(product.into_operation(self.cpu));
            Some(())
        } else if let Some(name) = name.strip_prefix("s_") {
            self.scalar_float(name)
        } else if let Some(name) = name.strip_prefix("pk_") {
            self.packed(name)
        } else if let Some(name) = name.strip_prefix("cvt_scalef32_") {
            self.scaled_conversion(name)
        } else if let Some((stem, result)) = name.split_once("_mix") {
            self.mixed(stem, result)
        } else if name == "mqsad_u32_u8" {
            self.window_distances()
        } else {
            self.plain(name).or_else(|| self.movement(name))
        }
    }

    pub fn wave64(&self) -> bool {
        self.instruction.wave_size == 64
    }

    pub fn push(&mut self, step: Operation) {
        self.steps.push(step);
    }

    fn spare_rows(&mut self, count: u16) -> Source {
        self.next_row += count;
        Source::row(self.next_row - count)
    }

    fn spare_pair(&mut self) -> u8 {
        self.next_slot += 2;
        self.next_slot - 2
    }

    /// The step that computes `definition`. If `saturates`, an integer result does not wrap.
    fn step(
        &self,
        definition: &Definition,
        mut sources: [Source; 3],
        saturates: bool,
    ) -> Operation {
        let saturates = saturates && definition.result.format().is_none();
        let needs_lanes =
            saturates && definition.function.is_some() && definition.result != Type::Mask;
        let kernels = definition.kernels.filter(|_| !needs_lanes);
        let mut types = definition.sources;
        if definition.swaps {
            sources.swap(0, 1);
            types.swap(0, 1);
        }
        let rules = definition.function.map(|function| PerLane {
            function,
            sources: types,
            result: definition.result,
            parameter: definition.parameter,
            saturates,
            flushes: definition.flushes,
            has_kernels: kernels.is_some(),
            is_gfx12: self.instruction.chip.generation >= Generation::Gfx12,
        });
        Operation {
            sources,
            exec: self.exec,
            inverts: definition.inverts,
            detail: rules.map_or(Detail::None, |rules| Detail::Lanes(Arc::new(rules))),
            ..Operation::new(
                kernels.map_or(lane::run, |kernels| kernels.on(self.cpu, self.wave64())),
                self.wave64(),
            )
        }
    }

    /// Adds a step that computes `definition` into `target`.
    fn write(&mut self, target: Source, definition: &Definition, sources: &[Source]) -> Source {
        let sources = std::array::from_fn(|at| sources.get(at).copied().unwrap_or(Source::ZERO));
        self.push(Operation { target, ..self.step(definition, sources, false) });
        target
    }

    /// Adds a step that computes `definition` into spare rows.
    fn compute(&mut self, definition: &Definition, sources: &[Source]) -> Source {
        let target = self.spare_rows(definition.result.words());
        self.write(target, definition, sources)
    }
}
