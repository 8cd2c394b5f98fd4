//! Hands out work-groups, for as long as compute units have room for them.

use std::sync::Arc;

use machine::LaneMask;
use machine::gpu::{Dim3, DispatchId, WaveId};

use crate::Config;
use crate::group::Placement;
use crate::kernel::Kernel;

/// The ids of internal waves start here, out of the way of those that users see.
pub(crate) const FIRST_INTERNAL_WAVE: u64 = 1 << 62;

/// A dispatch that has work-groups left to start or to finish.
#[derive(Clone)]
pub(crate) struct Running {
    pub kernel: Arc<Kernel>,
    next: Dim3,
    pub started: u64,
    pub ended: u64,
    pub total: u64,
}

/// What a group holds of the GPU.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub dispatch: DispatchId,
    unit: u32,
    slots: u32,
    lds_bytes: u32,
}

impl Room {
    #[inline]
    pub fn of(place: &Placement) -> Self {
        let Placement { ref kernel, unit, slots, .. } = *place;
        Self { dispatch: kernel.dispatch().id, unit, slots, lds_bytes: kernel.lds_bytes }
    }
}

#[derive(Clone, Copy)]
struct Unit {
    free_slots: u32,
    free_lds: u32,
}

#[derive(Clone)]
pub(crate) struct Dispatcher {
    pub dispatches: Vec<Running>,
    /// Each GPU's units, and then one more for the runtime's own kernels, which must run even
    /// while stopped waves fill the others.
    units: Vec<Unit>,
    units_per_gpu: u32,
    /// Dispatches take turns, and so do units.
    next_dispatch: usize,
    next_unit: u32,
    next_wave: u64,
    next_internal_wave: u64,
}

impl Dispatcher {
    pub fn new(config: &Config) -> Self {
        let unit = Unit { free_slots: u32::MAX, free_lds: config.chip.lds_size() };
        Self {
            dispatches: Vec::new(),
            units: vec![unit; (config.gpus * config.compute_units + 1) as usize],
            units_per_gpu: config.compute_units,
            next_dispatch: 0,
            next_unit: 0,
            next_wave: 1,
            next_internal_wave: FIRST_INTERNAL_WAVE,
        }
    }

    pub fn add(&mut self, kernel: Arc<Kernel>) {
        let total = kernel.group_count();
        self.dispatches.push(Running { kernel, next: [0; 3], started: 0, ended: 0, total });
    }

    /// The id that the next of the user's waves will have.
    pub fn next_wave(&self) -> WaveId {
        WaveId(self.next_wave)
    }

    pub fn find(&self, id: DispatchId) -> Option<&Running> {
        self.dispatches.iter().find(|running| running.kernel.dispatch().id == id)
    }

    pub fn remove(&mut self, id: DispatchId) {
        self.dispatches.retain(|running| running.kernel.dispatch().id != id);
    }

    /// The waves that one GPU holds.
    pub fn capacity(&self) -> u32 {
        self.units_per_gpu * Config::WAVES_PER_UNIT
    }

    /// How many work-groups have yet to start.
    pub fn waiting(&self) -> u64 {
        self.dispatches.iter().fold(0, |sum, each| sum.saturating_add(each.total - each.started))
    }

    /// Places the next work-group that fits; only an internal one, unless `any`.
    #[inline]
    pub fn admit(&mut self, any: bool) -> Option<Placement> {
        let first = self.next_dispatch.min(self.dispatches.len());
        (first..self.dispatches.len()).chain(0..first).find_map(|index| {
            let is_allowed = any || self.dispatches[index].kernel.launch.internal;
            is_allowed.then(|| self.admit_from(index))?
        })
    }

    #[inline]
    fn admit_from(&mut self, index: usize) -> Option<Placement> {
        let running = self.dispatches.get_mut(index).filter(|each| each.started < each.total)?;
        let kernel = &running.kernel;
        let (position, size) = (running.next, kernel.group_size(running.next));
        let waves = kernel.wave_count(size);
        let (first_unit, count, start) = match kernel.launch.internal {
            true => (self.units.len() as u32 - 1, 1, 0),
            false => {
                let gpu = kernel.dispatch().agent.0 as u32 - 1;
                (gpu * self.units_per_gpu, self.units_per_gpu, self.next_unit)
            }
        };
        let local_unit = (start..count).chain(0..start).find(|local| {
            let unit = self.units[(first_unit + local) as usize];
            unit.free_slots.count_ones() >= waves && unit.free_lds >= kernel.lds_bytes
        })?;

        let unit = &mut self.units[(first_unit + local_unit) as usize];
        let slots = LaneMask(unit.free_slots.into()).iter().take(waves as usize);
        let slots = slots.collect::<LaneMask>().0 as u32;
        unit.free_slots &= !slots;
        unit.free_lds -= kernel.lds_bytes;
        let order = self.next_wave;
        let ids = match kernel.launch.internal {
            true => &mut self.next_internal_wave,
            false => {
                self.next_unit = local_unit + 1;
                &mut self.next_wave
            }
        };
        let first_wave = WaveId(std::mem::replace(ids, *ids + u64::from(waves)));
        running.next = kernel.next_position(position);
        let ordinal = running.started;
        running.started += 1;
        self.next_dispatch = index + 1;
        let (kernel, unit) = (Arc::clone(kernel), first_unit + local_unit);
        Some(Placement {
            kernel,
            position,
            size,
            ordinal,
            first_wave,
            order,
            unit,
            local_unit,
            slots,
        })
    }

    /// Takes back a group's room, and says whether it was the last of its dispatch.
    #[inline]
    pub fn retire(&mut self, place: &Placement) -> bool {
        self.vacate(Room::of(place))
    }

    #[inline]
    pub fn vacate(&mut self, room: Room) -> bool {
        let unit = &mut self.units[room.unit as usize];
        unit.free_slots |= room.slots;
        unit.free_lds += room.lds_bytes;
        let is_own = |running: &Running| running.kernel.dispatch().id == room.dispatch;
        let Some(index) = self.dispatches.iter().position(is_own) else { return false };
        let running = &mut self.dispatches[index];
        running.ended += 1;
        let is_done = running.ended == running.total;
        if is_done {
            self.dispatches.remove(index);
        }
        is_done
    }
}
