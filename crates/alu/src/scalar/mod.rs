//! The scalar instructions on integers.

mod integer;
mod state;

use crate::lower::Plan;
use crate::operation::{Kernel, Source};
use crate::types::Type;
use crate::{Operation, Registers};

/// Adds the steps of the instruction that is called `s_` and then `name`.
pub fn lower(plan: &mut Plan, name: &str) -> Option<()> {
    let step = match integer::define(name) {
        Some(definition) => definition.resolve(plan)?,
        None => state::define(plan, name)?,
    };
    plan.push(step);
    Some(())
}

/// Where a value that an instruction computes with comes from.
#[derive(Clone, Copy)]
enum Input {
    Source(usize),
    Destination,
    /// SOPK's constant, extended as the value's type is.
    Immediate,
    Exec,
    Zero,
}

#[derive(Clone, Copy)]
struct Definition {
    kernel: Kernel,
    types: [Type; 2],
    inputs: [Input; 2],
}

impl Definition {
    fn of(self, first: Input, second: Input) -> Self {
        Self { inputs: [first, second], ..self }
    }

    fn resolve(self, plan: &mut Plan) -> Option<Operation> {
        let instruction = plan.instruction;
        let mut step = Operation::new(self.kernel, plan.wave64());
        for (position, kind) in self.types.into_iter().enumerate() {
            step.sources[position] = match self.inputs[position] {
                Input::Source(position) => plan.source(position, kind)?,
                Input::Destination => plan.operand(&instruction.dst?, kind, 3)?,
                Input::Immediate if kind.is_signed() => {
                    Source::constant(instruction.immediate as i16 as u64)
                }
                Input::Immediate => Source::constant(instruction.immediate.into()),
                Input::Exec => Source::slot(Registers::EXEC),
                Input::Zero => Source::ZERO,
            };
        }
        step.scalar_target = Plan::scalar_target(instruction.dst)?;
        step.sources.iter().all(Source::is_uniform).then_some(step)
    }
}

/// An integer in one or two slots.
trait Value: Copy + Default + PartialEq {
    const TYPE: Type;

    fn read(source: &Source, registers: &Registers) -> Self;
    fn write(self, slot: u8, registers: &mut Registers);
}

macro_rules! values {
    ($($type:ty: $kind:ident, |$source:ident, $registers:ident| $read:expr, $write:ident;)*) => {
        $(impl Value for $type {
            const TYPE: Type = Type::$kind;

            #[inline(always)]
            fn read($source: &Source, $registers: &Registers) -> Self {
                $read as Self
            }

            #[inline(always)]
            fn write(self, slot: u8, registers: &mut Registers) {
                registers.$write(slot, self as _);
            }
        })*
    };
}

values! {
    u32: U32, |source, registers| source.uniform_word(registers, 0), set_scalar;
    i32: I32, |source, registers| source.uniform_word(registers, 0), set_scalar;
    u64: U64, |source, registers| source.uniform_pair(registers), set_pair;
    i64: I64, |source, registers| source.uniform_pair(registers), set_pair;
}

/// What an instruction gives: a result, SCC, or both.
trait Outcome {
    fn commit(self, slot: u8, registers: &mut Registers);
}

impl<T: Value> Outcome for T {
    #[inline(always)]
    fn commit(self, slot: u8, registers: &mut Registers) {
        self.write(slot, registers);
    }
}

impl Outcome for bool {
    #[inline(always)]
    fn commit(self, _: u8, registers: &mut Registers) {
        registers.scc = self;
    }
}

impl<T: Value> Outcome for (T, bool) {
    #[inline(always)]
    fn commit(self, slot: u8, registers: &mut Registers) {
        self.0.write(slot, registers);
        registers.scc = self.1;
    }
}

/// A new EXEC, which SCC tests, and a result.
struct NewExec<T> {
    exec: T,
    result: T,
}

impl<T: Value> Outcome for NewExec<T> {
    #[inline(always)]
    fn commit(self, slot: u8, registers: &mut Registers) {
        self.result.write(slot, registers);
        tested(self.exec).commit(Registers::EXEC, registers);
    }
}

/// A result, with SCC set if it is not zero.
#[inline(always)]
fn tested<T: Value>(result: T) -> (T, bool) {
    (result, result != T::default())
}

/// A [`Definition`] from a function of one or two typed values, and perhaps SCC, to an [`Outcome`].
macro_rules! scalar {
    (|$a:ident: $first:ty| $body:expr) => {
        scalar!(|$a: $first, _zero: u32| $body).of(Input::Source(0), Input::Zero)
    };
    (|$a:ident: $first:ty, $b:ident: $second:ty $(, $scc:ident)?| $body:expr) => {
        Definition {
            kernel: |cursor, registers| {
                let step = cursor.operation();
                let $a = <$first>::read(&step.sources[0], registers);
                let $b = <$second>::read(&step.sources[1], registers);
                $(let $scc = registers.scc;)?
                Outcome::commit($body, step.scalar_target, registers);
                cursor.proceed(registers)
            },
            types: [<$first>::TYPE, <$second>::TYPE],
            inputs: [Input::Source(0), Input::Source(1)],
        }
    };
}
use scalar;
