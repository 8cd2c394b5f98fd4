//! Watchpoints, of any size and in any address space.

use machine::gpu::{Access, StopReason, Watch, WatchId, WaveId};
use machine::{Address, LaneMask, Register, Space};

use super::{Observer, Step, WaveView};
use crate::MemoryAccess;

/// A register of one wave, watched for changes.
pub(crate) struct RegisterWatch {
    pub id: WatchId,
    pub wave: WaveId,
    pub register: Register,
    /// Of a vector register.
    pub lanes: LaneMask,
    /// What it held before the wave's current instruction.
    pub value: Vec<u8>,
}

impl RegisterWatch {
    fn changed(&self, step: &Step) -> Option<StopReason> {
        let value = step.wave.register(self.register).ok().filter(|value| *value != self.value)?;
        let lanes = match self.register {
            Register::Vector(_) | Register::Accumulator(_) => {
                let pairs = value.chunks(4).zip(self.value.chunks(4)).zip(0..);
                let changed =
                    pairs.filter(|((new, old), lane)| new != old && self.lanes.contains(*lane));
                Some(changed.map(|(_, lane)| lane).collect::<LaneMask>())
                    .filter(|it| !it.is_empty())?
            }
            _ => step.wave.active_lanes(),
        };
        Some(StopReason::Watch { id: self.id, lanes, access: Access::Write })
    }
}

#[derive(Default)]
pub(crate) struct Watches {
    pub memory: Vec<(WatchId, Watch)>,
    pub registers: Vec<RegisterWatch>,
}

impl Watches {
    /// The watchpoints that the runtime sets off when it accesses global memory.
    pub fn touched(&self, address: u64, bytes: u64, kind: Access) -> impl Iterator<Item = WatchId> {
        let is_touched = move |watch: &Watch| {
            wants(watch, kind)
                && watch.address.space == Space::Global
                && overlaps(watch, address, bytes)
        };
        self.memory.iter().filter(move |(_, watch)| is_touched(watch)).map(|(id, _)| *id)
    }
}

impl Observer for Watches {
    fn sees_replays(&self) -> bool {
        true
    }

    fn before(&mut self, step: &Step) -> Option<StopReason> {
        for watch in self.registers.iter_mut().filter(|watch| watch.wave == step.wave.id()) {
            watch.value = step.wave.register(watch.register).unwrap_or_default();
        }
        None
    }

    fn after(&mut self, step: &Step) -> Option<StopReason> {
        let own = |watch: &&RegisterWatch| watch.wave == step.wave.id();
        self.accessed(step)
            .or_else(|| self.registers.iter().filter(own).find_map(|it| it.changed(step)))
    }
}

impl Watches {
    fn accessed(&self, step: &Step) -> Option<StopReason> {
        step.accesses.iter().find_map(|access| {
            self.memory.iter().filter(|(_, watch)| wants(watch, access.kind)).find_map(
                |(id, watch)| {
                    let mut lanes = touching(watch, access, &step.wave);
                    if access.scalar && !lanes.is_empty() {
                        lanes = step.wave.active_lanes();
                    } else if lanes.is_empty() {
                        return None;
                    }
                    Some(StopReason::Watch { id: *id, lanes, access: access.kind })
                },
            )
        })
    }
}

fn wants(watch: &Watch, kind: Access) -> bool {
    watch.access == kind || watch.access == Access::ReadWrite || kind == Access::ReadWrite
}

#[inline]
fn overlaps(watch: &Watch, address: u64, bytes: u64) -> bool {
    address.wrapping_sub(watch.address.offset) < watch.bytes
        || watch.address.offset.wrapping_sub(address) < bytes
}

/// The lanes of an access that touch what is watched.
fn touching(watch: &Watch, access: &MemoryAccess, wave: &WaveView) -> LaneMask {
    let is_own_wave = watch.owner.is_some_and(|owner| owner.wave == wave.id());
    let candidates = match (watch.address.space, access.space) {
        (Space::Global, Space::Global) => access.lanes,
        (Space::Local, Space::Local) if watch.owner.is_some_and(|o| wave.group.has_had(o.wave)) => {
            access.lanes
        }
        (Space::PrivateLane, Space::PrivateLane) if is_own_wave => {
            let own: LaneMask = watch.owner.iter().map(|owner| owner.index).collect();
            LaneMask(access.lanes.0 & own.0)
        }
        (Space::PrivateWave, Space::PrivateLane) if is_own_wave => {
            let touches = |lane: &u32| {
                let Address { offset, .. } = access.address(*lane);
                let bytes = offset..offset + u64::from(access.bytes);
                bytes
                    .map(|at| wave.wave.scratch.index(*lane, at))
                    .any(|at| overlaps(watch, at as u64, 1))
            };
            return access.lanes.iter().filter(touches).collect();
        }
        _ => return LaneMask(0),
    };
    let touches =
        |lane: &u32| overlaps(watch, access.addresses[*lane as usize], access.bytes.into());
    candidates.iter().filter(touches).collect()
}
