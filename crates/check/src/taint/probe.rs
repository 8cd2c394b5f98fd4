//! Learns which bits of a result depend on tainted bits, by trying.
//!
//! The instruction is run a few times on spare registers, each time with other values in the
//! tainted bits. A bit of the result that changes does depend on them, so no instruction needs a
//! rule of its own, and a value that is masked or not selected raises no alarm.

use alu::{LANES, Registers, Routing, Sequence};
use isa::Instruction;
use machine::LaneMask;

use super::origins::{Origins, Sink};
use super::{Taint, Taints, lanes_of};
use crate::log::Log;
use crate::registers::{Register, RegisterSet, word_of};
use crate::site::Now;

/// What an instruction makes of its operands.
#[derive(Clone, Copy, PartialEq)]
enum Work {
    /// It moves, selects, masks or packs them, as a copy of a record may.
    Copy,
    /// A copy if it moves whole bytes.
    Shift,
    Integer,
    /// Any tainted bit spoils the whole result.
    Float,
    Compare,
}

pub(super) struct Plan {
    operation: Sequence,
    routing: Option<Routing>,
    work: Work,
    /// Whether it sets every bit of the active lanes, each from its own lane.
    is_plain: bool,
    /// What chooses between its operands.
    condition: Option<Register>,
}

impl Plan {
    fn of(instruction: &Instruction) -> Option<Box<Self>> {
        let has = |parts: &[&str]| {
            instruction.halves().any(|it| parts.iter().any(|part| it.op.name().contains(part)))
        };
        let (modifiers, routing) = (&instruction.modifiers, Routing::of(instruction));
        let is_partial = instruction.op.is_matrix_product()
            || has(&["16", "writelane", "cmov", "_fp8", "_bf8", "mix"]);
        Some(Box::new(Self {
            operation: alu::compile(instruction)?,
            work: instruction
                .halves()
                .map(work_of)
                .reduce(|a, b| if b == Work::Copy { b } else { a })?,
            is_plain: routing.is_none() && modifiers.sdwa.is_none() && !is_partial,
            routing,
            condition: match () {
                () if has(&["s_cselect", "s_cmov"]) => Some(Register::SCC),
                () => Register::of(instruction.src[2])
                    .filter(|_| instruction.op.name().contains("cndmask")),
            },
        }))
    }
}

fn work_of(instruction: &Instruction) -> Work {
    #[rustfmt::skip]
    const COPIES: [&str; 20] = [
        "mov", "cmov", "pk_mov", "accvgpr_", "cndmask", "cselect", "readlane", "readfirstlane", "writelane",
        "perm", "swap", "pack_", "and", "or", "bfi", "bfe", "bitop", "lshl_or", "align", "sext",
    ];
    let name = instruction.op.name().get(2..).unwrap_or_default();
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match () {
        () if starts(&COPIES) => Work::Copy,
        () if starts(&["lshlrev", "lshrrev", "ashrrev", "lshl_b", "lshr_b", "ashr_i"]) => {
            Work::Shift
        }
        () if starts(&["cmp"]) => Work::Compare,
        () if (name.ends_with("f32") || name.ends_with("f64")) && !starts(&["cvt_", "fma_mix"]) => {
            Work::Float
        }
        () => Work::Integer,
    }
}

/// What a trial puts in the tainted bits.
#[derive(Clone, Copy)]
enum Filling {
    Zeros,
    Ones,
    /// Differs by register and lane, so that two tainted values do not cancel.
    Noise,
    InverseNoise,
    /// The other operand of a comparison, which is what makes an equality hold.
    Counterpart,
}

impl Filling {
    fn word(self, now: &Now, register: Register, lane: u32) -> u32 {
        let noise = (register.index() as u32 * 64 + lane + 1).wrapping_mul(0x9e37_79b9);
        match self {
            Self::Zeros => 0,
            Self::Ones => u32::MAX,
            Self::Noise => noise ^ noise >> 15,
            Self::InverseNoise => !(noise ^ noise >> 15),
            Self::Counterpart => {
                let (instruction, registers) = (now.step.instruction, now.step.wave.registers());
                let [a, b, ..] = instruction.src;
                let word = [(a, b), (b, a)].into_iter().find_map(|(own, other)| {
                    let word = register
                        .index()
                        .checked_sub(Register::of(own)?.index())
                        .filter(|it| *it < 2)?;
                    word_of(other?, word as u32, registers, lane)
                });
                word.unwrap_or(instruction.immediate.into())
            }
        }
    }
}

/// What the trials made of one register.
struct Trials {
    with_noise: [u32; LANES],
    /// The bits that differed from trial to trial.
    changed: [u32; LANES],
}

#[derive(Default)]
pub(super) struct Prober {
    spare: Option<Box<Registers>>,
}

impl Prober {
    pub fn follow(&mut self, now: &Now, taints: &mut Taints, origins: &mut Origins, log: &mut Log) {
        let (site, active) = (now.site, now.active_lanes());
        let plan = site.taint.plan.get_or_init(|| Plan::of(now.step.instruction)).as_deref();
        let is_reached = |plan: &&Plan| match plan.is_plain {
            true => site.reads.iter().any(|it| taints.among(it, active).is_some()),
            false => site.reads.iter().chain(site.writes.iter()).any(|it| taints.get(it).is_some()),
        };
        let Some(plan) = plan.filter(is_reached) else {
            return site.writes.iter().for_each(|register| taints.cleanse(register, active));
        };
        let trials = self.try_fillings(now, plan, taints);
        let results: Vec<_> = (site.writes.iter().zip(trials))
            .map(|(register, trials)| {
                (register, result(now, plan, taints, origins, register, &trials))
            })
            .collect();
        for (register, taint) in results {
            if !register.is_exec() {
                taints.set(register, taint);
            } else if let (bits @ 1.., origin) = taint.at(0) {
                let lanes = LaneMask(u64::from(bits) << (32 * (register.index() % 2)));
                origins.report(origin, Sink::Branch, now, lanes, log);
            }
        }
    }

    /// Gives the trials of each register that is written.
    fn try_fillings(&mut self, now: &Now, plan: &Plan, taints: &Taints) -> Vec<Trials> {
        use Filling::{Counterpart, InverseNoise, Noise, Ones, Zeros};
        let (site, real, spare) =
            (now.site, now.step.wave.registers(), self.spare.get_or_insert_default());
        let mut all = Vec::new();
        let count = if plan.work == Work::Compare { 5 } else { 4 };
        for filling in [Noise, InverseNoise, Zeros, Ones, Counterpart].into_iter().take(count) {
            spare.set_exec(real.exec());
            spare.mode = real.mode;
            for register in site.writes.iter().chain(site.reads.iter()) {
                let mut values = register.values(real);
                if let Some(taint) = taints.get(register) {
                    for lane in LaneMask(taint.lanes).iter() {
                        let (value, (bits, _)) = (&mut values[lane as usize], taint.at(lane));
                        *value = *value & !bits | filling.word(now, register, lane) & bits;
                    }
                }
                register.set_values(spare, &values);
            }
            plan.operation.run(spare);
            for (index, register) in site.writes.iter().enumerate() {
                let values = register.values(spare);
                let Some(Trials { with_noise, changed }) = all.get_mut(index) else {
                    all.push(Trials { with_noise: values, changed: [0; LANES] });
                    continue;
                };
                (0..LANES).for_each(|lane| changed[lane] |= values[lane] ^ with_noise[lane]);
            }
        }
        all
    }
}

/// Whether a result has an operand's tainted bits as they were. The compiler may add to one field
/// of a record with an instruction that also passes the padding beside it along.
fn is_passed_on(now: &Now, taints: &Taints, lane: u32, bits: u32, with_noise: u32) -> bool {
    let is_passed = |operand: Register| {
        taints.get(operand).is_some_and(|taint| taint.at(lane).0 == bits)
            && (Filling::Noise.word(now, operand, lane) ^ with_noise) & bits == 0
    };
    let is_float = now.step.instruction.op.name().contains("f16");
    !is_float && bits != u32::MAX && now.site.reads.iter().any(is_passed)
}

/// Gives the changed bits of a register their origins.
fn result(
    now: &Now,
    plan: &Plan,
    taints: &Taints,
    origins: &mut Origins,
    register: Register,
    trials: &Trials,
) -> Taint {
    let (old, mut new, is_vector) =
        (taints.copy_of(register), Taint::NONE, register.row().is_some());
    let written = lanes_of(register, now.active_lanes());
    for (lane, &bits) in
        (0..now.step.wave.size()).zip(&trials.changed).filter(|(_, bits)| **bits != 0)
    {
        let (old_bits, old_origin) = old.at(lane);
        // A scalar result of a vector instruction has a bit for each lane.
        let reader = if is_vector {
            lane
        } else {
            bits.trailing_zeros() + 32 * (mask_half(&now.site.writes, register))
        };
        let source = source_of(now, plan, taints, origins, reader);
        let is_kept = written >> lane & 1 == 0
            || !plan.is_plain && plan.work == Work::Copy && bits == old_bits && is_vector;
        let Some(origin) = source.filter(|_| !is_kept) else {
            new.set(lane, bits & old_bits, old_origin);
            continue;
        };
        let is_copy = match plan.work {
            Work::Shift => bits.to_le_bytes().iter().all(|byte| matches!(*byte, 0 | u8::MAX)),
            Work::Integer => {
                is_passed_on(now, taints, lane, bits, trials.with_noise[lane as usize])
            }
            work => work == Work::Copy,
        };
        let bits = if plan.work == Work::Float && is_vector { u32::MAX } else { bits };
        new.set(lane, bits, if is_copy { origin } else { origins.used(origin, now.spot) });
    }
    new
}

/// 1 for the second of a pair of scalar results.
fn mask_half(writes: &RegisterSet, register: Register) -> u32 {
    writes.iter().any(|first| first.plus(1) == register && first.index() % 2 == 0).into()
}

/// The origin of the tainted operand that a lane reads. Of several, it is the most innocent.
fn source_of(
    now: &Now,
    plan: &Plan,
    taints: &Taints,
    origins: &mut Origins,
    lane: u32,
) -> Option<u32> {
    if let Some(condition) = plan.condition {
        let (register, bit) = if condition == Register::SCC {
            (condition, 0)
        } else {
            (condition.plus(lane / 32), lane % 32)
        };
        if let Some((_, origin)) =
            taints.get(register).map(|it| it.at(0)).filter(|(bits, _)| bits >> bit & 1 != 0)
        {
            return Some(origins.used(origin, now.spot));
        }
    }
    let routed =
        plan.routing.as_ref().and_then(|it| it.source_lane(lane, now.step.wave.registers()));
    let is_data = |it: &Register| {
        plan.condition
            .is_none_or(|first| ![first, first.plus(1)].contains(it) || first == Register::SCC)
    };
    let most_innocent = |lanes: u64| {
        let tainted = now
            .site
            .reads
            .iter()
            .filter(is_data)
            .filter_map(|it| taints.among(it, LaneMask(lanes)));
        tainted.map(|(_, origin)| origin).max_by_key(|origin| origins.is_harmless(*origin))
    };
    let own = 1u64.unbounded_shl(lane);
    (routed.and_then(|source| most_innocent(1 << source)))
        .or_else(|| most_innocent(own))
        .or_else(|| most_innocent(u64::MAX).filter(|_| !plan.is_plain))
}
