//! What an observer is shown.

use alu::{LANES, Registers};
use isa::Instruction;
use machine::gpu::{self, Dispatch, WaveId};
use machine::{Address, LaneMask, Space};

use crate::MemoryAccess;
use crate::group::{Shared, Wave};
use crate::memory::Memory;
use crate::transfer::Permute;

/// A resident wave.
#[derive(Clone, Copy)]
pub struct WaveView<'a> {
    pub(crate) wave: &'a Wave,
    pub(crate) group: &'a Shared,
    pub(crate) memory: &'a Memory,
}

impl<'a> WaveView<'a> {
    #[inline(always)]
    pub(crate) fn new(wave: &'a Wave, group: &'a Shared, memory: &'a Memory) -> Self {
        Self { wave, group, memory }
    }

    #[inline]
    pub fn id(&self) -> WaveId {
        self.group.wave_id(self.wave.index)
    }

    #[inline]
    pub fn index_in_group(&self) -> u32 {
        self.wave.index
    }

    /// Its work-group's, in the grid.
    #[inline]
    pub fn group_position(&self) -> gpu::Dim3 {
        self.group.place.position
    }

    /// A small number that no other resident wave has: an index for an observer's own tables.
    #[inline]
    pub fn seat(&self) -> usize {
        self.wave.seat as usize
    }

    /// Likewise for the work-group. It is the seat that its first wave had.
    #[inline]
    pub fn group_seat(&self) -> usize {
        self.group.first_seat() as usize
    }

    /// Its position, size, slot and register counts.
    pub fn describe(&self) -> gpu::Wave {
        self.group.describe(self.wave.index)
    }

    #[inline]
    pub fn dispatch(&self) -> &'a Dispatch {
        self.group.kernel().dispatch()
    }

    #[inline]
    pub fn is_internal(&self) -> bool {
        self.group.kernel().launch.internal
    }

    #[inline]
    pub fn size(&self) -> u32 {
        self.group.kernel().wave_size
    }

    #[inline]
    pub fn pc(&self) -> u64 {
        self.wave.pc
    }

    #[inline]
    pub fn registers(&self) -> &'a Registers {
        &self.wave.registers
    }

    #[inline]
    pub fn active_lanes(&self) -> LaneMask {
        LaneMask(self.wave.registers.exec() & u64::MAX >> (64 - self.size()))
    }

    /// The return addresses of the calls that it is in, outermost first.
    #[inline]
    pub fn calls(&self) -> &'a [u64] {
        &self.wave.calls
    }

    /// The waves of its group that have signalled the barrier since it last completed: bit N for
    /// wave N. It completes when all that have not ended have.
    #[inline]
    pub fn signalled_waves(&self) -> u32 {
        self.group.barrier.signalled
    }

    /// Whether the host can write an address without the runtime's help.
    pub fn is_host_writable(&self, address: Address) -> bool {
        let region = self.memory.find(address.offset).filter(|_| address.space == Space::Global);
        region.is_some_and(|region| region.mapping.host_writable)
    }

    /// Reads memory in any space as `lane` sees it, and says whether it exists.
    pub fn read(&self, lane: u32, address: Address, bytes: &mut [u8]) -> bool {
        match address.resolve_generic() {
            Address { space: Space::Global, offset } => self.memory.read(offset, bytes).is_ok(),
            own => lane < self.size() && self.wave.read_own(&self.group.lds, lane, own, bytes),
        }
    }
}

/// How an instruction orders its wave against others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Synchronisation {
    /// `s_barrier`: a signal at `before`, and a wait that is over at `after`.
    Barrier,
    BarrierSignal,
    BarrierWait,
    /// `ds_gws_*`, across work-groups.
    Grid,
    /// A write-back or an invalidation of a vector cache.
    Cache,
}

/// One instruction of one wave.
pub struct Step<'a> {
    pub wave: WaveView<'a>,
    pub pc: u64,
    pub instruction: &'a Instruction,
    /// Stands for this decoded instruction and never for another. These count up from 0, so they
    /// can index a table of whatever an observer works out once.
    pub site: usize,
    /// The simulator's clock, which every step of every wave advances.
    pub time: u64,
    /// What it touches, worked out before it ran.
    pub accesses: &'a [MemoryAccess],
    pub synchronisation: Option<Synchronisation>,
    pub(crate) permute: Option<&'a Permute>,
}

impl Step<'_> {
    /// For `ds_bpermute_b32`, `ds_permute_b32` and `ds_swizzle_b32`, before they run: the lane
    /// whose value each lane gets.
    pub fn permuted_from(&self) -> Option<[Option<u8>; LANES]> {
        Some(self.permute?.sources(self.wave.registers()))
    }
}
