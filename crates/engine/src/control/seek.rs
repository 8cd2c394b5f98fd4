//! Finds a work-item's lane, running the dispatch on until its wave exists.

use machine::gpu::{Dim3, Dispatch, DispatchId, Wave};

use super::judge::Verdict;
use crate::error::refuse;
use crate::model::thread::commas;
use crate::{Cause, Engine, Focus, Result, ThreadId, WorkItem};

pub struct Seek {
    dispatch: DispatchId,
    group: Dim3,
    /// The work-item's place in its group, flattened.
    index: u32,
    /// Where the wave is stopped: at the start of the kernel's body.
    pub address: u64,
}

impl Seek {
    fn new(dispatch: &Dispatch, wanted: WorkItem, address: u64) -> Result<Self> {
        let (grid, size) = (
            dispatch.grid.map(|it| u64::from(it.max(1))),
            dispatch.group.map(|it| u64::from(it.max(1))),
        );
        let (group, item): ([u64; 3], [u64; 3]) = match wanted {
            WorkItem::Flat(flat) => {
                let position = [flat % grid[0], flat / grid[0] % grid[1], flat / grid[0] / grid[1]];
                (
                    std::array::from_fn(|d| position[d] / size[d]),
                    std::array::from_fn(|d| position[d] % size[d]),
                )
            }
            WorkItem::InGroup { group, item } => (group.map(u64::from), item.map(u64::from)),
        };
        // A group at the grid's edge is smaller.
        let real: [u64; 3] = std::array::from_fn(|d| {
            grid[d].saturating_sub(group[d].saturating_mul(size[d])).min(size[d])
        });
        if (0..3).any(|d| item[d] >= real[d]) {
            let (grid, size) = (commas(dispatch.grid), commas(dispatch.group));
            return refuse(format!(
                "No such work-item in a grid of [{grid}] with work-groups of [{size}]."
            ));
        }
        let index = (item[0] + real[0] * (item[1] + real[1] * item[2])) as u32;
        Ok(Self { dispatch: dispatch.id, group: group.map(|it| it as u32), index, address })
    }

    fn lane_in(&self, wave: &Wave) -> Option<u32> {
        let size = wave.architecture.wave_size();
        let is_its_wave = (wave.dispatch, wave.group, wave.index_in_group)
            == (self.dispatch, self.group, self.index / size);
        is_its_wave.then_some(self.index % size)
    }

    /// Work-groups start in order, x fastest.
    fn has_started_before(&self, wave: &Wave) -> bool {
        wave.dispatch == self.dispatch && self.group.iter().rev().le(wave.group.iter().rev())
    }
}

impl Engine {
    /// A work-item of the selected wave's dispatch, or of the only one. `None` if its wave has yet
    /// to start, which `Motion::WorkItem` waits for.
    pub fn find_work_item(&mut self, item: WorkItem) -> Result<Option<Focus>> {
        let seek = self.seek_for(item)?;
        self.update_waves()?;
        for thread in self.threads.those(|_| true) {
            if let Some(lane) = self.threads.get(thread)?.wave().and_then(|wave| seek.lane_in(wave))
            {
                return Ok(Some(Focus { thread, lane, level: 0 }));
            }
        }
        if self.threads.any(|entry| entry.wave().is_some_and(|wave| seek.has_started_before(wave)))
        {
            return refuse("That work-item has already finished.");
        }
        Ok(None)
    }

    fn seek_for(&mut self, item: WorkItem) -> Result<Seek> {
        let dispatch = self.current_dispatch()?;
        Seek::new(&dispatch, item, self.program().after_prologue(dispatch.entry))
    }

    /// The selected wave's, or the only one.
    pub(super) fn current_dispatch(&mut self) -> Result<Dispatch> {
        let selected =
            self.selection.and_then(|it| self.threads.get(it.thread).ok()?.dispatch().cloned());
        match (selected, self.dispatches()?.as_slice()) {
            (Some(selected), _) => Ok(selected),
            (None, [only]) => Ok(only.clone()),
            (None, []) => refuse("No dispatches are currently active."),
            (None, _) => refuse("Several dispatches are active: select a wave of one first."),
        }
    }

    pub(super) fn begin_seek(&mut self, item: WorkItem) -> Result<()> {
        self.control.seek = Some(self.seek_for(item)?);
        self.breakpoints.traps.are_stale = true;
        Ok(())
    }

    /// The dispatch's other waves pass their breakpoints, or they would never make room.
    pub(super) fn judge_seek(&mut self, thread: ThreadId, pc: u64) -> Result<Option<Verdict>> {
        let entry = self.threads.get_mut(thread)?;
        let (Some(seek), Some(wave)) = (&self.control.seek, entry.wave()) else { return Ok(None) };
        if wave.dispatch != seek.dispatch {
            return Ok(None);
        }
        let Some(lane) = seek.lane_in(wave).filter(|_| pc == seek.address) else {
            return Ok(Some(Verdict::GoOn));
        };
        entry.lane = lane;
        self.breakpoints.traps.are_stale = true;
        Ok(Some(Verdict::Stop(Cause::LocationReached)))
    }
}

#[cfg(test)]
mod tests {
    use machine::gpu::{AgentId, FenceScope, QueueId};

    use super::*;

    fn seek(grid: Dim3, group: Dim3, item: WorkItem) -> Result<(Dim3, u32)> {
        let dispatch = Dispatch {
            id: DispatchId(1),
            agent: AgentId(1),
            queue: QueueId(1),
            packet: 0,
            dimensions: 3,
            grid,
            group,
            barrier: false,
            acquire: FenceScope::None,
            release: FenceScope::None,
            lds_bytes: 0,
            private_bytes: 0,
            descriptor: 0,
            entry: 0,
            kernarg: 0,
            completion_signal: 0,
        };
        Seek::new(&dispatch, item, 0).map(|seek| (seek.group, seek.index))
    }

    #[test]
    fn a_work_item_is_placed_in_its_groups_real_size() {
        assert_eq!(
            seek([4096, 1, 1], [256, 1, 1], WorkItem::Flat(1000)).unwrap(),
            ([3, 0, 0], 232)
        );
        // (9, 5) lies in the last column of groups, which is two wide.
        assert_eq!(seek([10, 8, 1], [4, 4, 1], WorkItem::Flat(59)).unwrap(), ([2, 1, 0], 3));
        assert!(seek([10, 8, 1], [4, 4, 1], WorkItem::Flat(80)).is_err());
        let past_edge = WorkItem::InGroup { group: [2, 0, 0], item: [2, 0, 0] };
        assert!(seek([10, 8, 1], [4, 4, 1], past_edge).is_err());
    }
}
