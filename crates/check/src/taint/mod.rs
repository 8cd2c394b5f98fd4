//! Follows values that the program has no right to, until it uses them.
//!
//! Unwritten memory, the excess of a widened load and a shuffle from an inactive lane all give
//! tainted bits. Those may be moved about freely, as padding is, and are reported only when they
//! reach an address, a branch, an atomic, or global memory. Unwritten data may even go to global
//! memory, if nothing has been computed from it.

mod facts;
mod origins;
mod probe;
mod transfer;

use alu::LANES;
use machine::LaneMask;
use rustc_hash::FxHashMap;

pub use facts::Facts;
use facts::Role;
pub use origins::Stain;
use origins::{Origins, Sink};
use probe::Prober;

use crate::Kind;
use crate::log::Log;
use crate::registers::{Outline, Register};
use crate::site::Now;

/// The tainted bits of one register. A scalar register has only lane 0.
#[derive(Clone)]
struct Taint {
    bits: [u32; LANES],
    origins: [u32; LANES],
    /// Those with any.
    lanes: u64,
}

impl Taint {
    const NONE: Self = Self { bits: [0; LANES], origins: [0; LANES], lanes: 0 };

    fn set(&mut self, lane: u32, bits: u32, origin: u32) {
        (self.bits[lane as usize], self.origins[lane as usize]) = (bits, origin);
        self.lanes = self.lanes & !(1 << lane) | u64::from(bits != 0) << lane;
    }

    fn at(&self, lane: u32) -> (u32, u32) {
        (self.bits[lane as usize], self.origins[lane as usize])
    }
}

/// One wave's tainted registers. Most waves have none.
#[derive(Default)]
pub struct Taints {
    pub outline: Outline,
    registers: FxHashMap<Register, Box<Taint>>,
}

/// Which of a register's lanes an instruction with these active lanes uses.
fn lanes_of(register: Register, active: LaneMask) -> u64 {
    if register.row().is_some() { active.0 } else { 1 }
}

impl Taints {
    pub fn clear(&mut self) {
        self.registers.clear();
        self.outline = Outline::default();
    }

    fn get(&self, register: Register) -> Option<&Taint> {
        self.outline
            .meets(register.outline())
            .then(|| self.registers.get(&register))?
            .map(Box::as_ref)
    }

    fn copy_of(&self, register: Register) -> Taint {
        self.get(register).cloned().unwrap_or(Taint::NONE)
    }

    fn set(&mut self, register: Register, taint: Taint) {
        if taint.lanes != 0 {
            self.outline.add(register.outline());
            self.registers.insert(register, Box::new(taint));
        } else if self.get(register).is_some() {
            self.registers.remove(&register);
            self.outline = self.registers.keys().map(|it| it.outline()).collect();
        }
    }

    fn cleanse(&mut self, register: Register, active: LaneMask) {
        let lanes = self.get(register).map_or(0, |taint| taint.lanes & lanes_of(register, active));
        if lanes != 0 {
            let mut taint = self.copy_of(register);
            LaneMask(lanes).iter().for_each(|lane| taint.set(lane, 0, 0));
            self.set(register, taint);
        }
    }

    /// The active lanes to which a register gives tainted bits, and the first one's origin.
    fn among(&self, register: Register, active: LaneMask) -> Option<(LaneMask, u32)> {
        let taint = self.get(register)?;
        let lanes = LaneMask(taint.lanes & lanes_of(register, active));
        let (_, origin) = taint.at(lanes.lowest()?);
        Some((if register.row().is_some() { lanes } else { active }, origin))
    }
}

#[derive(Default)]
pub struct Tracker {
    origins: Origins,
    prober: Prober,
}

impl Tracker {
    /// Follows all that an instruction does but its accesses to memory.
    #[inline(always)]
    pub fn compute(&mut self, now: &Now, taints: &mut Taints, log: &mut Log) {
        if taints.outline.meets(now.site.outline) || now.site.taint.is_always_followed {
            self.follow(now, taints, log);
        }
    }

    fn follow(&mut self, now: &Now, taints: &mut Taints, log: &mut Log) {
        let (facts, active) = (&now.site.taint, now.active_lanes());
        match facts.role {
            Role::Arithmetic => self.prober.follow(now, taints, &mut self.origins, log),
            Role::Memory => {
                let lanes = if facts.is_scalar { LaneMask(1) } else { active };
                let tainted = facts.addressing.iter().find_map(|it| taints.among(it, lanes));
                if let Some((lanes, origin)) = tainted.filter(|_| !now.step.accesses.is_empty()) {
                    self.origins.report(
                        origin,
                        Sink::Address,
                        now,
                        if facts.is_scalar { active } else { lanes },
                        log,
                    );
                }
            }
            Role::Branch => {
                // One lane that is known to be set decides a test for any.
                let registers = now.step.wave.registers();
                let is_set = |it: Register| {
                    it.read(registers, 0) & !taints.get(it).map_or(0, |it| it.bits[0]) != 0
                };
                let tainted = now.site.reads.iter().find_map(|it| taints.among(it, active));
                if let Some((lanes, origin)) =
                    tainted.filter(|_| !now.site.reads.iter().any(is_set))
                {
                    self.origins.report(origin, Sink::Branch, now, lanes, log);
                }
            }
            Role::Shuffle => _ = self.shuffle(now, taints, log),
            Role::Indexed => taints.clear(),
        }
    }

    fn shuffle(&mut self, now: &Now, taints: &mut Taints, log: &Log) -> Option<()> {
        let (instruction, active) = (now.step.instruction, now.active_lanes());
        let is_whole = active == LaneMask::first(now.step.wave.size());
        if is_whole && !taints.outline.meets(now.site.outline) {
            return None;
        }
        let (target, sources) = (Register::of(instruction.dst)?, now.step.permuted_from()?);
        let (address, data) =
            (Register::of(instruction.memory.address), Register::of(instruction.memory.data[0]));
        // Only a shuffle by lane number promises the other lane's value. Libraries use the zero
        // that a swizzle takes from an inactive lane.
        let is_checked =
            instruction.op.name() == "ds_bpermute_b32" && log.kinds.has(Kind::InactiveLane);
        let mut result = taints.copy_of(target);
        for lane in active.iter() {
            let tainted = |register: Option<Register>, lane| {
                Some(taints.get(register?)?.at(lane)).filter(|it| it.0 != 0)
            };
            let (bits, origin) = match (
                sources[lane as usize].map(u32::from),
                tainted(address.filter(|_| is_checked), lane),
            ) {
                (_, Some((_, origin))) => (u32::MAX, self.origins.used(origin, now.spot)),
                (Some(source), _) if active.contains(source) => {
                    tainted(data.or(address), source).unwrap_or_default()
                }
                (Some(_), _) if is_checked => (u32::MAX, self.origins.shuffled(now.spot)),
                _ => (0, 0),
            };
            result.set(lane, bits, origin);
        }
        taints.set(target, result);
        Some(())
    }
}
