//! A client's GPU address space, and the simulator that has it mapped.

mod arena;
mod capture;
mod copy;
mod describe;
mod extents;
mod locks;
mod process;
mod slots;

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::atomic::Ordering::SeqCst;

use machine::gpu::DispatchId;
use sim::{Actor, Allocation, AllocationKind, Backing, Mapping, RuntimeEvent, Simulator};
use wire::{ARENA_ALIGNMENT, GPU_MEMORY, Header, Located, Pool, Status};

pub use arena::Arena;
pub use capture::{Kind, Range, write_page};
pub use describe::{NEAR, distance, grouped, relation};
pub use extents::Extent;
pub use process::Process;
use slots::Slots;

use crate::Failure;

pub const PAGE: u64 = 4096;
/// How many freed allocations keep their addresses, so that a use after free faults and is named.
const QUARANTINE: usize = 256;

pub struct Memory {
    /// Before the arena, so that it is dropped first.
    pub simulator: Simulator,
    pub arena: Arena,
    /// None for a launch file.
    pub process: Option<Process>,
    slots: Slots,
    regions: BTreeMap<u64, Region>,
    freed: VecDeque<(u64, Region)>,
    /// The starts and ends of the locked pages that are mapped at the host's own addresses.
    locked: BTreeMap<u64, u64>,
    /// The bytes allocated on each GPU.
    used: Vec<u64>,
}

#[derive(Clone, Debug)]
pub struct Region {
    pub bytes: u64,
    pub role: Role,
    /// What a launch file calls it.
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Gpu(u32),
    Host,
    /// The program's runtime asked for it, for its own use.
    Runtime,
    /// The device made it, and the program may not free it.
    Device,
    Image,
    /// A second address for ordinary memory, which starts at `host`.
    Alias {
        host: u64,
    },
}

impl Role {
    fn observed_as(self) -> AllocationKind {
        match self {
            Self::Gpu(_) => AllocationKind::Device,
            Self::Image => AllocationKind::Image,
            _ => AllocationKind::Host,
        }
    }
}

impl Memory {
    pub fn new(
        config: sim::Config,
        process: Option<Process>,
        base: u64,
        bytes: u64,
    ) -> io::Result<Self> {
        Ok(Self {
            simulator: Simulator::new(config),
            arena: Arena::new(base, bytes)?,
            process,
            slots: Slots::new(base + ARENA_ALIGNMENT, bytes - ARENA_ALIGNMENT),
            regions: BTreeMap::new(),
            freed: VecDeque::new(),
            locked: BTreeMap::new(),
            used: vec![0; config.gpus as usize],
        })
    }

    pub fn check_gpu(&self, gpu: u32) -> Result<(), Status> {
        self.free_bytes(gpu).map(drop)
    }

    pub fn free_bytes(&self, gpu: u32) -> Result<u64, Status> {
        self.used.get(gpu as usize).map(|used| GPU_MEMORY - used).ok_or(Status::INVALID_AGENT)
    }

    /// New memory holds zeros.
    pub fn allocate(
        &mut self,
        role: Role,
        bytes: u64,
        host_stack: Vec<u64>,
    ) -> Result<u64, Status> {
        self.allocate_at(None, role, bytes, host_stack)
    }

    pub fn allocate_at(
        &mut self,
        wanted: Option<u64>,
        role: Role,
        bytes: u64,
        host_stack: Vec<u64>,
    ) -> Result<u64, Status> {
        if bytes == 0 {
            return Err(Status::INVALID_ARGUMENT);
        }
        let room = if let Role::Gpu(gpu) = role { self.free_bytes(gpu)? } else { GPU_MEMORY };
        if bytes > room {
            return Err(Status::OUT_OF_RESOURCES);
        }
        // A capture from a physical GPU has addresses anywhere, and the arena only holds the bytes.
        let is_outside =
            |at: &u64| !self.arena.contains(*at) && at.is_multiple_of(PAGE) && *at < 1 << 47;
        let outside = wanted.filter(is_outside);
        let slot = match wanted.filter(|_| outside.is_none()) {
            Some(address) => self.slots.take_at(address, bytes).ok_or(Status::OUT_OF_RESOURCES)?,
            None => self.take_slot(bytes)?,
        };
        let (address, mapped) = (outside.unwrap_or(slot), bytes.next_multiple_of(PAGE));
        let first = self.arena.pointer(slot, mapped).ok_or(Status::OUT_OF_RESOURCES)?;
        self.map(
            address,
            mapped,
            Backing::Direct(first),
            !matches!(role, Role::Gpu(_) | Role::Image),
        )?;
        if let Role::Gpu(gpu) = role {
            self.used[gpu as usize] += bytes;
        }
        self.record(address, Region { bytes, role, name: None }, host_stack);
        Ok(address)
    }

    fn record(&mut self, address: u64, region: Region, host_stack: Vec<u64>) {
        let (bytes, kind) = (region.bytes, region.role.observed_as());
        self.regions.insert(address, region);
        let allocation = Allocation { address, bytes, kind, host_stack };
        self.simulator.notify(&RuntimeEvent::Allocated(allocation));
    }

    /// What is allocated now, for an observer that comes late.
    pub fn allocations(&self) -> Vec<Allocation> {
        let allocation = |(&address, region): (&u64, &Region)| Allocation {
            address,
            bytes: region.bytes,
            kind: region.role.observed_as(),
            host_stack: Vec::new(),
        };
        self.regions.iter().map(allocation).collect()
    }

    pub fn name(&mut self, address: u64, name: String) {
        self.regions.entry(address).and_modify(|region| region.name = Some(name));
    }

    /// Frees what a pool gave out.
    pub fn free(&mut self, address: u64, host_stack: Vec<u64>) -> Result<(), Status> {
        match self.regions.get(&address).map(|region| region.role) {
            Some(Role::Gpu(_) | Role::Host | Role::Runtime) => self.release(address, host_stack),
            _ => return Err(Status::INVALID_ALLOCATION),
        }
        Ok(())
    }

    /// Frees a region of any role.
    pub fn release(&mut self, address: u64, host_stack: Vec<u64>) {
        let Some(region) = self.regions.remove(&address) else { return };
        let kind = region.role.observed_as();
        self.simulator.notify(&RuntimeEvent::Freed { address, kind, by: Actor::Host, host_stack });
        self.simulator.unmap(address - address % PAGE);
        if let Role::Gpu(gpu) = region.role {
            self.used[gpu as usize] -= region.bytes;
        }
        if self.arena.contains(address) {
            self.arena.discard(address - address % PAGE, region.bytes.next_multiple_of(PAGE));
            self.freed.push_back((address, region));
        }
        if self.freed.len() > QUARANTINE {
            self.reuse_oldest();
        }
    }

    fn take_slot(&mut self, bytes: u64) -> Result<u64, Status> {
        loop {
            if let Some(address) = self.slots.take(bytes) {
                return Ok(address);
            }
            self.reuse_oldest().ok_or(Status::OUT_OF_RESOURCES)?;
        }
    }

    fn reuse_oldest(&mut self) -> Option<()> {
        let (address, Region { bytes, .. }) = self.freed.pop_front()?;
        let start = address - address % PAGE;
        // The host may have written there since it was freed.
        self.arena.discard(start, Slots::span(bytes));
        self.slots.give_back(start, bytes);
        Some(())
    }

    fn map(
        &mut self,
        address: u64,
        bytes: u64,
        backing: Backing,
        host_writable: bool,
    ) -> Result<(), Status> {
        let mapping = Mapping { address, bytes, backing, writable: true, host_writable };
        // SAFETY: every direct backing is one of this value's own, which outlive its simulator.
        unsafe { self.simulator.map(mapping) }.map_err(|_| Status::INVALID_ARGUMENT)
    }

    /// The region whose pages hold an address, and where it starts.
    pub fn region_at(&self, address: u64) -> Option<(u64, &Region)> {
        let (&start, region) = self.regions.range(..=address | (PAGE - 1)).next_back()?;
        (address < (start + region.bytes).next_multiple_of(PAGE)).then_some((start, region))
    }

    pub fn locate(&self, address: u64) -> Option<Located> {
        let (gpu_address, region) =
            self.region_at(address).or_else(|| self.lock_around(address))?;
        let (host_address, pool) = match region.role {
            Role::Gpu(gpu) => (gpu_address, Pool::Gpu { gpu }),
            Role::Image => (gpu_address, Pool::Gpu { gpu: 0 }),
            Role::Alias { host } => (host, Pool::Host),
            Role::Host | Role::Runtime | Role::Device => (gpu_address, Pool::Host),
        };
        Some(Located { gpu_address, host_address, bytes: region.bytes, pool })
    }

    pub fn signal(&self, handle: u64) -> Result<&wire::Signal, Failure> {
        let signal = self.arena.get(handle);
        signal
            .ok_or_else(|| Failure::defect(format!("{handle:#x} is used as a signal, but is none")))
    }

    /// Decrements a completion signal, unless the handle is null.
    pub fn complete(
        &mut self,
        handle: u64,
        started: u64,
        by: Actor,
        dispatch: Option<DispatchId>,
    ) -> Result<(), Failure> {
        if handle == 0 {
            return Ok(());
        }
        self.simulator.notify(&RuntimeEvent::Signalled { by, signal: handle, dispatch });
        let (signal, header) = (self.signal(handle)?, self.arena.header());
        signal.started.store(started, SeqCst);
        signal.ended.store(wire::now(), SeqCst);
        signal.unseen.store(header.observed.load(SeqCst), SeqCst);
        signal.value.fetch_sub(1, SeqCst);
        header.wake(Header::channel_of(handle));
        Ok(())
    }
}
