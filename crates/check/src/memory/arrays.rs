//! The bounds of private arrays.
//!
//! The debug information says where each array lies, but an access that leaves one lands in its
//! neighbour. So the array that an instruction is meant for comes from how its address was made.

use isa::Encoding;
use machine::gpu::WaveId;
use machine::{LaneMask, Space};
use rustc_hash::FxHashMap;
use sim::MemoryAccess;

use super::pointers::{Pointers, Tag};
use super::{Subject, deed};
use crate::Kind;
use crate::atlas::{Spot, Variable};
use crate::log::{Hit, Log};
use crate::registers::Register;
use crate::site::Now;

/// The array that an instruction is meant for.
struct Owner {
    array: Variable,
    /// A variable that ends where it starts. A pointer to the start may be that one's end.
    below: Option<Variable>,
    /// For an address that a loop steps: the wave, the latest address, and the latest step.
    walk: Option<(WaveId, u64, u64)>,
}

/// By the instruction, and the constant part of its address if that is known.
#[derive(Default)]
pub struct Arrays(FxHashMap<(Spot, Option<u32>), Option<Owner>>);

impl Arrays {
    pub fn check(
        &mut self,
        now: &Now,
        access: &MemoryAccess,
        pointers: &Pointers,
        log: &mut Log,
    ) -> Option<()> {
        let (instruction, lane) = (now.step.instruction, access.lanes.lowest()?);
        let (memory, is_flat) = (&instruction.memory, instruction.encoding == Encoding::Flat);
        let scalar = memory.base.filter(|_| instruction.encoding == Encoding::Scratch);
        let register = Register::of(memory.address.or(scalar))?;
        let address = access.addresses[lane as usize];
        let tag = pointers.tag(register, access.lanes);
        let offset = (address as u32).wrapping_sub(register.read(now.step.wave.registers(), lane));
        let base = match (tag, is_flat) {
            (Tag::Pointer(Some(base)), true) => Some(base),
            (_, true) => return None,
            (Tag::Indexed(base), false) => Some(base.wrapping_add(offset)),
            (Tag::Offset(base), false) if access.bytes == 1 => Some(base.wrapping_add(offset)),
            (Tag::None, false) if access.bytes == 1 && offset != 0 => Some(offset),
            (_, false) => None,
        };
        let find = || Owner::find(log.atlas.variables(now, Space::PrivateLane), access, base, tag);
        let owner = self.0.entry((now.spot, base)).or_insert_with(find).as_mut()?;
        if base.is_none() && !owner.walks_on(now.step.wave.id(), address) {
            return None;
        }
        // Only a lane's first byte counts, since the compiler may have widened the access.
        let strays = |lane: &u32| {
            let holds = |it: &Variable| it.range.contains(&access.addresses[*lane as usize]);
            !holds(&owner.array) && !owner.below.as_ref().is_some_and(holds)
        };
        let lanes: LaneMask = access
            .lanes
            .iter()
            .take(if base.is_some() { usize::MAX } else { 1 })
            .filter(strays)
            .collect();
        let address = access.addresses[lanes.lowest()? as usize];
        log.report(Hit::of(Kind::OutOfBounds, now, lanes, Spot::NONE), |atlas| {
            let subject = Subject::of_variable(owner.array.clone(), Space::PrivateLane);
            let what = deed(access.kind, access.bytes.into());
            let message = subject.access(&what, address);
            subject.finding(Kind::OutOfBounds, message, vec![atlas.here(now, lanes, &what)], atlas)
        });
        Some(())
    }
}

impl Owner {
    fn find(
        mut variables: Vec<Variable>,
        access: &MemoryAccess,
        base: Option<u32>,
        tag: Tag,
    ) -> Option<Self> {
        // Variables that are never live together may share a place; the largest is the safe choice.
        variables.sort_by_key(|it| std::cmp::Reverse(it.range.end - it.range.start));
        let base = base.map(u64::from);
        let is_reached = |it: &&Variable| {
            access.lanes.iter().any(|lane| it.range.contains(&access.addresses[lane as usize]))
        };
        let arrays = || variables.iter().filter(|it| it.is_aggregate && !it.range.is_empty());
        let based = arrays().find(|it| base.is_some_and(|base| it.range.contains(&base)));
        let started = based.filter(|it| Some(it.range.start) == base);
        let is_flat = matches!(tag, Tag::Pointer(_)) && base.is_some();
        let array = match tag {
            _ if is_flat => started?,
            Tag::Offset(_) | Tag::None if base.is_some() => based.filter(is_reached)?,
            // The optimiser folds constants into the base, which may then lie in another array.
            _ => based.filter(is_reached).or_else(|| arrays().find(is_reached)).or(based)?,
        };
        let below = arrays().find(|it| is_flat && it.range.end == array.range.start).cloned();
        Some(Self { array: array.clone(), below, walk: None })
    }

    /// Whether a wave has come to an address from inside the array, by a step like its last.
    fn walks_on(&mut self, wave: WaveId, address: u64) -> bool {
        let earlier = self.walk.filter(|(walker, ..)| *walker == wave);
        let step = earlier.map_or(0, |(_, latest, _)| address.wrapping_sub(latest));
        self.walk = Some((wave, address, step));
        earlier.is_some_and(|(_, latest, last_step)| {
            step == last_step && self.array.range.contains(&latest)
        })
    }
}
