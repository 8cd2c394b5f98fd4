//! Watchpoints, of any size and in any address space.

use machine::gpu::{Access, StopReason, Watch, WatchId};
use machine::{Address, LaneMask, Space};

use super::{Observer, Step, WaveView};
use crate::MemoryAccess;

#[derive(Default)]
pub(crate) struct Watches(pub Vec<(WatchId, Watch)>);

impl Watches {
    /// The watchpoints that the runtime sets off when it accesses global memory.
    pub fn touched(&self, address: u64, bytes: u64, kind: Access) -> impl Iterator<Item = WatchId> {
        let is_touched = move |watch: &Watch| {
            wants(watch, kind)
                && watch.address.space == Space::Global
                && overlaps(watch, address, bytes)
        };
        self.0.iter().filter(move |(_, watch)| is_touched(watch)).map(|(id, _)| *id)
    }
}

impl Observer for Watches {
    fn sees_replays(&self) -> bool {
        true
    }

    fn after(&mut self, step: &Step) -> Option<StopReason> {
        for access in step.accesses {
            for (id, watch) in self.0.iter().filter(|(_, watch)| wants(watch, access.kind)) {
                let lanes = touching(watch, access, &step.wave);
                if !lanes.is_empty() {
                    let lanes = if access.scalar { step.wave.active_lanes() } else { lanes };
                    return Some(StopReason::Watch { id: *id, lanes, access: access.kind });
                }
            }
        }
        None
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
