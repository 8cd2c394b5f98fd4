//! The driver's lists of GPUs and queues, as its ioctls and a core file's note give them.

use isa::Chip;
use machine::Address;
use machine::gpu::Agent;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// `kfd_runtime_info`.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Runtime {
    /// Where the list of code objects starts.
    pub r_debug: u64,
    /// 0 until the runtime starts, then 1.
    pub state: u32,
    /// Whether waves were told their work-group and packet when they started.
    pub ttmp_setup: u32,
}

impl Runtime {
    pub fn enabled(r_debug: u64) -> Self {
        Self { r_debug, state: 1, ttmp_setup: 1 }
    }
}

/// `kfd_dbg_device_info_entry`.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct AgentEntry {
    pub exceptions: u64,
    /// The first and last addresses of LDS, of scratch and of global memory.
    apertures: [[u64; 2]; 3],
    pub gpu_id: u32,
    /// The PCI bus, device and function.
    pub location: u32,
    pub vendor: u32,
    pub device: u32,
    revision: u32,
    subsystem: [u32; 2],
    firmware: u32,
    /// 90402 for gfx942.
    pub gfx_version: u32,
    pub simds: u32,
    pub waves_per_simd: u32,
    arrays: u32,
    arrays_per_engine: u32,
    /// The dies that share a queue's waves. Each has a save area of its own.
    pub xccs: u32,
    pub capability: u32,
    debug_properties: u32,
}

impl AgentEntry {
    /// The bits of `capability` that say that the GPU and its firmware can be debugged.
    pub const DEBUGGABLE: u32 = 1 << 15 | 1 << 29;
    /// In each die of the GPUs that we describe.
    pub(crate) const ENGINES: u32 = 4;
    const ALWAYS_SETS_TTMPS: u32 = 1 << 10;

    pub fn new(agent: &Agent, chip: &Chip, xccs: u32) -> Self {
        const AMD: u32 = 0x1002;
        const FOUR_WATCHES: u32 = 1 << 7 | 2 << 8;
        const LAUNCH_CONTROL_AND_PRECISE_MEMORY: u32 = 7 << 16;
        const WATCH_MASK_BITS_6_TO_29: u32 = 6 | 29 << 4;
        let window = |start: u64| [start, start + u64::from(u32::MAX)];
        let (major, minor, stepping) = chip.version();
        let mut pci = agent.pci_location.split([':', '.']).skip(1);
        let mut next = || pci.next().and_then(|it| u32::from_str_radix(it, 16).ok()).unwrap_or(0);
        Self {
            apertures: [
                window(Address::LOCAL_APERTURE),
                window(Address::PRIVATE_APERTURE),
                [0, (1 << 47) - 1],
            ],
            gpu_id: agent.gpu_id,
            location: next() << 8 | next() << 3 | next(),
            vendor: AMD,
            gfx_version: major * 10_000 + minor * 100 + stepping,
            simds: agent.simds,
            waves_per_simd: agent.max_waves / agent.simds.max(1),
            arrays: Self::ENGINES,
            arrays_per_engine: 1,
            xccs,
            capability: Self::DEBUGGABLE | FOUR_WATCHES | LAUNCH_CONTROL_AND_PRECISE_MEMORY,
            debug_properties: WATCH_MASK_BITS_6_TO_29 | Self::ALWAYS_SETS_TTMPS,
            ..Self::default()
        }
    }

    /// Such as `gfx90a`, for a `gfx_version`.
    pub fn chip_name(version: u32) -> String {
        format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100)
    }

    /// Such as `0000:4a:00.0`.
    pub fn pci_location(domain: u32, location: u32) -> String {
        format!("{domain:04x}:{:02x}:{:02x}.{}", location >> 8, location >> 3 & 31, location & 7)
    }

    pub fn always_sets_ttmps(&self) -> bool {
        self.debug_properties & Self::ALWAYS_SETS_TTMPS != 0
    }

    /// In each die.
    pub(crate) fn engines(&self) -> u32 {
        self.arrays.checked_div(self.arrays_per_engine).unwrap_or(1).max(1)
    }
}

/// `kfd_queue_snapshot_entry`.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct QueueEntry {
    pub exceptions: u64,
    pub ring: u64,
    pub write_index_at: u64,
    pub read_index_at: u64,
    pub save_area: u64,
    pub queue_id: u32,
    pub gpu_id: u32,
    pub ring_bytes: u32,
    pub kind: u32,
    /// For each die.
    pub save_area_bytes: u32,
    pub(crate) reserved: u32,
}

impl QueueEntry {
    /// The kind of queue that dispatches kernels.
    pub const AQL: u32 = 2;
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct NoteHeader {
    version: u64,
    driver_version: [u32; 2],
    runtime_bytes: u64,
    agents: u32,
    agent_bytes: u32,
    queues: u32,
    queue_bytes: u32,
}

/// The body of a core file's `AMDGPU` note.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub runtime: Runtime,
    pub agents: Vec<AgentEntry>,
    pub queues: Vec<QueueEntry>,
}

impl Snapshot {
    /// The first version of the driver that can be debugged.
    pub const DRIVER_VERSION: [u32; 2] = [1, 13];
    const VERSION: u64 = 1;

    pub fn encode(&self) -> Vec<u8> {
        let header = NoteHeader {
            version: Self::VERSION,
            driver_version: Self::DRIVER_VERSION,
            runtime_bytes: size_of::<Runtime>() as u64,
            agents: self.agents.len() as u32,
            agent_bytes: size_of::<AgentEntry>() as u32,
            queues: self.queues.len() as u32,
            queue_bytes: size_of::<QueueEntry>() as u32,
        };
        let lists = [self.agents.as_bytes(), self.queues.as_bytes()];
        [header.as_bytes(), self.runtime.as_bytes(), &lists.concat()].concat()
    }

    pub fn decode(note: &[u8]) -> Result<Self, String> {
        let damaged = || "its AMDGPU note is damaged".to_owned();
        let (header, mut rest) = NoteHeader::read_from_prefix(note).map_err(|_| damaged())?;
        if header.version != Self::VERSION {
            return Err(format!("its AMDGPU note has version {}, not 1", header.version));
        }
        let mut lists = || {
            Some(Self {
                runtime: entries(&mut rest, 1, header.runtime_bytes)?[0],
                agents: entries(&mut rest, header.agents, header.agent_bytes.into())?,
                queues: entries(&mut rest, header.queues, header.queue_bytes.into())?,
            })
        };
        lists().ok_or_else(damaged)
    }
}

/// Later drivers may add fields, so the stored size is the step.
fn entries<T: FromBytes>(rest: &mut &[u8], count: u32, bytes: u64) -> Option<Vec<T>> {
    let entry = |_| Some(T::read_from_prefix(rest.split_off(..bytes as usize)?).ok()?.0);
    (0..count).map(entry).collect()
}
