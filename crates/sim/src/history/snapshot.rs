//! The state of all waves at one moment. Groups that have not run since the last are shared.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use alu::{Exceptions, Mode, Registers, Row};

use crate::execute::SyncResources;
use crate::group::{Control, Group, Shared, Wave, members};
use crate::kernel::Kernel;
use crate::schedule::{Dispatcher, Worker};

/// The registers that a wave was allocated.
#[derive(Clone)]
pub(crate) struct SavedRegisters {
    pub scalars: [u32; Registers::SCALAR_SLOTS as usize],
    pub scc: bool,
    pub mode: Mode,
    exceptions: Exceptions,
    /// The lanes of each of `Kernel::rows` in turn.
    pub lanes: Vec<u32>,
}

impl SavedRegisters {
    pub fn of(registers: &Registers, kernel: &Kernel) -> Self {
        let width = kernel.wave_size as usize;
        let mut lanes = Vec::with_capacity(kernel.rows().count() * width);
        kernel.rows().for_each(|row| lanes.extend_from_slice(&registers.row(row)[..width]));
        let scalars = std::array::from_fn(|slot| registers.scalar(slot as u8));
        Self {
            scalars,
            scc: registers.scc,
            mode: registers.mode,
            exceptions: registers.exceptions,
            lanes,
        }
    }

    pub fn restore(&self, registers: &mut Registers, kernel: &Kernel) {
        registers.scalars_mut().copy_from_slice(&self.scalars);
        (registers.scc, registers.mode, registers.exceptions) =
            (self.scc, self.mode, self.exceptions);
        for (row, lanes) in kernel.rows().zip(self.lanes.chunks(kernel.wave_size as usize)) {
            registers.row_mut(row)[..lanes.len()].copy_from_slice(lanes);
        }
    }
}

/// Counts the bytes of the snapshots that exist, however much they share.
#[derive(Default)]
pub(crate) struct Meter(Arc<AtomicU64>);

/// Bytes that a meter counts for as long as this lives.
struct Charge(Meter, u64);

impl Meter {
    pub fn read(&self) -> u64 {
        self.0.load(Relaxed)
    }

    fn charge(&self, bytes: u64) -> Charge {
        self.0.fetch_add(bytes, Relaxed);
        Charge(Self(Arc::clone(&self.0)), bytes)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.0.0.fetch_sub(self.1, Relaxed);
    }
}

pub(crate) struct SavedGroup {
    shared: Shared,
    /// Those that have not ended.
    waves: Vec<Wave<SavedRegisters>>,
    _charge: Charge,
}

impl Group {
    /// About what saving it takes.
    pub fn saved_size(&self) -> u64 {
        let kernel = self.shared.kernel();
        let rows =
            kernel.rows().count() * size_of::<Row>() * kernel.wave_size as usize / alu::LANES;
        let each = |index: u32| {
            let wave = &self.waves[index as usize];
            size_of::<Wave<SavedRegisters>>()
                + rows
                + wave.scratch.touched().len()
                + 8 * wave.calls.len()
        };
        (size_of::<SavedGroup>()
            + self.shared.lds.len()
            + members(self.live()).map(each).sum::<usize>()) as u64
    }

    fn save(&mut self, meter: &Meter) -> Arc<SavedGroup> {
        if let Some(saved) = &self.saved {
            return Arc::clone(saved);
        }
        let waves = members(self.live()).map(|index| {
            let wave = &self.waves[index as usize];
            wave.with_registers(SavedRegisters::of(&wave.registers, self.shared.kernel()))
        });
        let saved = SavedGroup {
            shared: self.shared.clone(),
            waves: waves.collect(),
            _charge: meter.charge(self.saved_size()),
        };
        Arc::clone(self.saved.insert(Arc::new(saved)))
    }

    /// A group as it was saved, with all its waves stopped.
    fn restore(saved: &Arc<SavedGroup>, spare: Option<Box<Self>>) -> Box<Self> {
        let mut waves = spare.map(|spare| spare.waves).unwrap_or_default();
        let count = saved.shared.place.slots.count_ones() as usize;
        waves.resize_with(count.max(waves.len()), Wave::default);
        for old in &saved.waves {
            let mut registers = waves.swap_remove(old.index as usize).registers;
            old.registers.restore(&mut registers, saved.shared.kernel());
            waves.push(Wave { control: Control::default(), ..old.with_registers(registers) });
            let last = waves.len() - 1;
            waves.swap(old.index as usize, last);
        }
        let (shared, saved) = (saved.shared.clone(), Some(Arc::clone(saved)));
        Box::new(Self { shared, waves, stopped: u32::MAX, saved })
    }
}

pub(crate) struct Snapshot {
    groups: Vec<Arc<SavedGroup>>,
    pub dispatcher: Dispatcher,
    pub sync: SyncResources,
    _charge: Charge,
}

impl Snapshot {
    pub fn take(
        worker: &mut Worker,
        dispatcher: Dispatcher,
        sync: SyncResources,
        meter: &Meter,
    ) -> Self {
        Self {
            groups: worker.groups.iter_mut().map(|group| group.save(meter)).collect(),
            dispatcher,
            sync,
            _charge: meter.charge(1024 + 8 * worker.groups.len() as u64),
        }
    }

    /// Replaces a worker's groups.
    pub fn restore_groups(&self, worker: &mut Worker) {
        worker.groups.iter_mut().for_each(|group| group.saved = None);
        worker.spares.append(&mut worker.groups);
        worker.groups =
            self.groups.iter().map(|saved| Group::restore(saved, worker.spares.pop())).collect();
    }
}
