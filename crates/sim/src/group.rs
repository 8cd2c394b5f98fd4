//! The state of a resident work-group and of its waves.

use std::sync::Arc;

use alu::Registers;
use isa::Generation;
use machine::gpu::{self, Dim3, Fault, Slot, WaveId};
use machine::{Address, LaneMask, Space};

use crate::Config;
use crate::execute::SyncWait;
use crate::history::SavedGroup;
use crate::kernel::Kernel;
use crate::memory::Scratch;

/// Bit N stands for wave N of a group.
pub(crate) type WaveSet = u32;

/// Where the dispatcher has put a work-group.
#[derive(Clone)]
pub(crate) struct Placement {
    pub kernel: Arc<Kernel>,
    pub position: Dim3,
    pub size: Dim3,
    /// How many groups of its dispatch started before it.
    pub ordinal: u64,
    /// Its waves' ids run on from this.
    pub first_wave: WaveId,
    /// The id of the first visible wave that started no earlier: groups are sorted by it.
    pub order: u64,
    /// The compute unit, counted over all GPUs.
    pub unit: u32,
    /// The same unit, counted on its own GPU.
    pub local_unit: u32,
    /// The unit's wave slots that the group fills, in the order of its waves.
    pub slots: u32,
}

/// The barrier of a work-group.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Barrier {
    /// The waves that have not ended.
    pub members: WaveSet,
    pub signalled: WaveSet,
    /// The waves that have yet to make use of its last completion.
    pub completed: WaveSet,
    pub waiting: WaveSet,
}

impl Barrier {
    #[inline]
    pub fn signal(&mut self, wave: u32) {
        self.signalled |= 1 << wave;
        self.complete_if_full();
    }

    #[inline]
    pub fn leave(&mut self, wave: u32) {
        self.members &= !(1 << wave);
        self.complete_if_full();
    }

    #[inline]
    fn complete_if_full(&mut self) {
        if self.signalled != 0 && self.members & !self.signalled == 0 {
            (self.signalled, self.completed) = (0, self.members);
        }
    }
}

/// What the waves of a group share.
#[derive(Clone)]
pub(crate) struct Shared {
    pub place: Placement,
    pub lds: Vec<u8>,
    pub barrier: Barrier,
}

impl Shared {
    #[inline(always)]
    pub fn kernel(&self) -> &Kernel {
        &self.place.kernel
    }

    #[inline]
    pub fn first_seat(&self) -> u32 {
        self.place.unit * Config::WAVES_PER_UNIT + self.place.slots.trailing_zeros()
    }

    /// Whether a wave is one of the group's, even if it has ended.
    pub fn has_had(&self, id: WaveId) -> bool {
        id.0.wrapping_sub(self.place.first_wave.0) < self.place.slots.count_ones().into()
    }

    pub fn slot(&self, wave: u32) -> Slot {
        let simds = if self.kernel().chip.generation == Generation::Gfx9 { 4 } else { 2 };
        let unit = self.place.local_unit;
        let slot = members(self.place.slots).nth(wave as usize).unwrap_or(0);
        Slot {
            engine: (unit / 16) as u8,
            array: 0,
            unit: (unit % 16) as u8,
            simd: (slot % simds) as u8,
            wave: (slot / simds) as u8,
        }
    }

    pub fn wave_id(&self, wave: u32) -> WaveId {
        WaveId(self.place.first_wave.0 + u64::from(wave))
    }

    pub fn describe(&self, wave: u32) -> gpu::Wave {
        let kernel = self.kernel();
        gpu::Wave {
            id: self.wave_id(wave),
            dispatch: kernel.dispatch().id,
            architecture: kernel.architecture(),
            group: self.place.position,
            group_size: self.place.size,
            index_in_group: wave,
            slot: self.slot(wave),
            scalar_registers: kernel.scalar_registers,
            vector_registers: kernel.vector_registers,
            accumulator_registers: kernel.accumulator_registers,
        }
    }
}

/// An instruction that has begun but not ended. The PC stays on it, and leaving it is a step of
/// its own, so that no wave's PC ever moves by another's doing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Held {
    pub until: Until,
    pub next: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Until {
    Barrier,
    Sync(SyncWait),
    /// It has raised an exception, and its results are written.
    Resumed,
}

/// What the debugger has asked of a wave.
#[derive(Clone, Default)]
pub(crate) struct Control {
    pub stepping: bool,
    /// The instruction at the PC runs even if it has a breakpoint.
    pub over_breakpoint: bool,
    /// Observers have been told that the instruction at the PC is about to run.
    pub announced: bool,
    /// Why it stopped last, if for a fault.
    pub fault: Option<Box<Fault>>,
    /// Its fault has gone to the runtime, so it never runs again.
    pub halted: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Wave<R = Registers> {
    pub registers: R,
    pub pc: u64,
    /// Its number in its group.
    pub index: u32,
    /// Its slot, counted over all units: a small number that no other resident wave has.
    pub seat: u32,
    pub held: Option<Held>,
    pub scratch: Scratch,
    /// RDNA's FLAT_SCRATCH, which is no scalar slot.
    pub flat_scratch: u64,
    /// Return addresses, outermost first.
    pub calls: Vec<u64>,
    pub control: Control,
}

impl<R> Wave<R> {
    /// Its return addresses, innermost first.
    pub fn call_stack(&self) -> Vec<u64> {
        self.calls.iter().rev().copied().collect()
    }

    /// A copy, with other registers.
    pub fn with_registers<S>(&self, registers: S) -> Wave<S> {
        let Self { pc, index, seat, held, flat_scratch, .. } = *self;
        let (scratch, calls, control) =
            (self.scratch.clone(), self.calls.clone(), self.control.clone());
        Wave { registers, pc, index, seat, held, scratch, flat_scratch, calls, control }
    }
}

impl Wave {
    /// Reads LDS or scratch, and says whether the range exists.
    pub fn read_own(&self, lds: &[u8], lane: u32, address: Address, bytes: &mut [u8]) -> bool {
        let Address { space, offset } = address;
        match space {
            Space::Local => lds_range(lds, offset, bytes.len())
                .map(|range| bytes.copy_from_slice(&lds[range]))
                .is_some(),
            Space::PrivateWave => self.scratch.read_interleaved(offset, bytes),
            _ => (self.scratch.holds(offset, bytes.len() as u64))
                .then(|| self.scratch.read(lane, offset, bytes))
                .is_some(),
        }
    }

    /// Writes LDS or scratch, and says whether the range exists.
    pub fn write_own(&mut self, lds: &mut [u8], lane: u32, address: Address, bytes: &[u8]) -> bool {
        let Address { space, offset } = address;
        match space {
            Space::Local => lds_range(lds, offset, bytes.len())
                .map(|range| lds[range].copy_from_slice(bytes))
                .is_some(),
            Space::PrivateWave => bytes.chunks(1).zip(0..).all(|(byte, index)| {
                let (lane, at) = self.scratch.locate(offset.saturating_add(index));
                self.write_own(lds, lane, Address::new(Space::PrivateLane, at), byte)
            }),
            _ => (self.scratch.holds(offset, bytes.len() as u64))
                .then(|| self.scratch.write(lane, offset, bytes))
                .is_some(),
        }
    }
}

pub(crate) fn lds_range(lds: &[u8], address: u64, bytes: usize) -> Option<std::ops::Range<usize>> {
    let end = (address as usize).checked_add(bytes).filter(|end| *end <= lds.len())?;
    Some(address as usize..end)
}

#[repr(align(64))] // Threads must not share its cache lines.
pub(crate) struct Group {
    pub shared: Shared,
    /// May be longer than the group: register files are kept for the next one.
    pub waves: Vec<Wave>,
    /// The waves that the debugger holds.
    pub stopped: WaveSet,
    /// Its copy in the last checkpoint, if it has not changed since.
    pub saved: Option<Arc<SavedGroup>>,
}

impl Group {
    /// Starts a group, in the storage of one that has ended if there is any. Registers and LDS
    /// keep what that one left, as on hardware, unless `cleared`, and `place` gets its placement.
    #[inline]
    pub fn start(place: &mut Placement, spare: Option<Box<Self>>, cleared: bool) -> Box<Self> {
        let mut group = match spare {
            Some(mut group) => {
                std::mem::swap(&mut group.shared.place, place);
                group
            }
            None => {
                let (place, barrier) = (place.clone(), Barrier::default());
                let shared = Shared { place, lds: Vec::new(), barrier };
                Box::new(Self { shared, waves: Vec::new(), stopped: 0, saved: None })
            }
        };
        group.reset(cleared);
        group
    }

    #[inline]
    fn reset(&mut self, cleared: bool) {
        let Shared { place, lds, barrier } = &mut self.shared;
        let kernel = &*place.kernel;
        let count = kernel.wave_count(place.size);
        if cleared {
            lds.clear();
        }
        lds.resize(kernel.lds_bytes as usize, 0);
        *barrier = Barrier { members: LaneMask::first(count).0 as u32, ..Barrier::default() };
        (self.stopped, self.saved) = (0, None);
        if self.waves.len() < count as usize {
            self.waves.resize_with(count as usize, Wave::default);
        }
        for ((wave, slot), index) in self.waves.iter_mut().zip(members(place.slots)).zip(0..) {
            if cleared {
                clear(&mut wave.registers, kernel);
            }
            kernel.initialize(&mut wave.registers, place.position, place.size, index);
            (wave.pc, wave.index, wave.held) = (kernel.dispatch().entry, index, None);
            wave.seat = place.unit * Config::WAVES_PER_UNIT + slot;
            wave.scratch.reset(kernel.private_bytes, kernel.wave_size);
            wave.flat_scratch = crate::memory::SCRATCH_BASE;
            wave.calls.clear();
            wave.control = Control::default();
        }
    }

    /// The waves that have not ended.
    #[inline]
    pub fn live(&self) -> WaveSet {
        self.shared.barrier.members
    }

    /// The waves that can take a turn.
    #[inline]
    pub fn ready(&self) -> WaveSet {
        let barrier = &self.shared.barrier;
        barrier.members & !self.stopped & (!barrier.waiting | barrier.completed)
    }

    pub fn is_internal(&self) -> bool {
        self.shared.kernel().launch.internal
    }

    /// The number in this group of a wave that has not ended.
    pub fn index_of(&self, id: WaveId) -> Option<u32> {
        let index = u32::try_from(id.0.checked_sub(self.shared.place.first_wave.0)?).ok()?;
        (self.live().unbounded_shr(index) & 1 != 0).then_some(index)
    }
}

/// The numbers of the waves in a set.
pub(crate) fn members(set: WaveSet) -> impl Iterator<Item = u32> {
    LaneMask(set.into()).iter()
}

fn clear(registers: &mut Registers, kernel: &Kernel) {
    registers.scalars_mut().fill(0);
    registers.scc = false;
    match kernel.wave_size {
        32 => kernel.rows().for_each(|row| registers.row_mut(row)[..32].fill(0)),
        _ => kernel.rows().for_each(|row| registers.row_mut(row).fill(0)),
    }
}
