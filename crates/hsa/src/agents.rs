//! The agents: one CPU, then the GPUs, which share one instruction set.

use std::ffi::c_void;

use wire::{Request, Status};

use crate::abi::{Answer, Result, Visitor, status, visit};
use crate::runtime::{Runtime, runtime};
use crate::sys;

/// The handle is the node's number plus one.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Agent(pub u64);

const ISA: u64 = 1;
const GROUP_ITEMS: u16 = 1024;

impl Agent {
    pub const CPU: Self = Self(1);

    pub fn of_gpu(gpu: u32) -> Self {
        Self(u64::from(gpu) + 2)
    }

    pub fn all() -> Result<impl Iterator<Item = u64>> {
        Ok(Self::CPU.0..Self::of_gpu(runtime()?.machine.gpus).0)
    }

    /// Which GPU it is, from 0.
    pub fn gpu(self) -> Result<u32> {
        let gpus = runtime()?.machine.gpus.into();
        self.0
            .checked_sub(2)
            .filter(|&gpu| gpu < gpus)
            .map(|gpu| gpu as u32)
            .ok_or(Status::INVALID_AGENT)
    }

    /// The same, but none for the CPU.
    pub fn gpu_or_cpu(self) -> Result<Option<u32>> {
        if self == Self::CPU { Ok(None) } else { self.gpu().map(Some) }
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_iterate_agents(visitor: Visitor, data: *mut c_void) -> Status {
    status(|| visit(Agent::all()?, visitor, data))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_get_info(agent: Agent, attribute: u32, answer: Answer) -> Status {
    status(|| {
        let (runtime, gpu) = (runtime()?, agent.gpu_or_cpu()?);
        match attribute {
            0x3000..0x4000 => image_limit(attribute, answer),
            0xa000.. => amd_attribute(runtime, gpu, attribute, answer),
            _ => standard_attribute(runtime, gpu, attribute, answer),
        }
    })
}

fn standard_attribute(runtime: &Runtime, gpu: Option<u32>, which: u32, answer: Answer) -> Result {
    const IMAGES: u8 = 1 << 1;
    let is_gpu = u32::from(gpu.is_some());
    match which {
        0 => answer.set_text(gpu.map_or("CPU", |_| &runtime.machine.chip), 64),
        1 => answer.set_text(gpu.map_or("CPU", |_| "AMD"), 64),
        2 | 17 => answer.set(is_gpu), // runs kernels; device type
        3 => answer.set(1u32),        // 64-bit addresses
        4 => answer.set(1 - is_gpu),  // base profile for a GPU
        5 => answer.set(2u32),        // rounds to nearest
        6 => answer.set(runtime.machine.wave_size * is_gpu),
        7 => answer.set([GROUP_ITEMS; 3]),
        8 => answer.set(u32::from(GROUP_ITEMS)),
        9 => answer.set([u32::MAX; 3]), // grid size, by dimension
        10 => answer.set(u32::MAX),     // and in all
        11 => answer.set(32u32),        // barriers
        12 => answer.set(128 * is_gpu), // queues
        13 => answer.set(64u32),        // the fewest packets in one
        14 => answer.set(wire::QUEUE_LIMIT),
        15 => answer.set(0u32), // queues take many producers
        16 => answer.set(gpu.map_or(0, |gpu| gpu + 1)), // node
        18 => answer.set([16u32 << 10, 8 << 20, 0, 0]), // cache sizes
        19 => answer.set(ISA),
        // Without the images extension, HIP has no alignment for pitched memory.
        20 => {
            answer.set::<[u8; 128]>(std::array::from_fn(|byte| if byte == 0 { IMAGES } else { 0 }))
        }
        21 | 22 => answer.set(1u16), // version
        23 => answer.set(1u32 << 2), // rounding modes
        24 => answer.set(true),      // fast f16
        _ => Err(Status::INVALID_ARGUMENT),
    }
}

fn amd_attribute(runtime: &Runtime, gpu: Option<u32>, which: u32, answer: Answer) -> Result {
    let (gpus, node) = (&runtime.machine, gpu.map_or(0, |gpu| gpu + 1));
    match which {
        0xa000 => answer.set(0x7400u32), // chip id
        0xa001 => answer.set(64u32),     // cache line
        0xa002 | 0xa014 => answer.set(gpus.compute_units),
        0xa003 | 0xa008 => answer.set(1000u32), // clocks, in MHz
        0xa004 | 0xa112 => answer.set(node),    // the driver's node and id
        0xa005 => answer.set(4u32),             // watchpoints
        0xa006 => answer.set(node << 8),        // PCI bus, device and function
        0xa007 => answer.set(4096u32),          // memory width
        0xa009 => answer.set_text(gpu.map_or("CPU", |_| &gpus.product), 64),
        0xa00a => answer.set(gpus.waves_per_unit),
        0xa00b => answer.set(gpus.wave_size / 16), // SIMDs in a unit
        0xa00c | 0xa00d | 0xa111 => answer.set(1u32), // engines, arrays in each, dies
        0xa00e => answer.set([0u64; 2]),           // HDP flush registers
        // PCI domain, revision, family, two firmware versions, XGMI engines, IOMMU.
        0xa00f | 0xa012 | 0xa107..=0xa109 | 0xa10b | 0xa110 => answer.set(0u32),
        0xa010 => answer.set(true), // cooperative queues
        0xa011 => answer.set_text(&gpu.map_or("CPU-XX".into(), |_| format!("GPU-{node:016x}")), 21),
        0xa013 => answer.set(false), // the host reaches SVM directly
        0xa015 => {
            let gpu = gpu.ok_or(Status::INVALID_ARGUMENT)?;
            answer.set(runtime.ask_number(Request::FreeMemory { gpu })?)
        }
        0xa016 => answer.set(100_000_000u64), // the rate of `s_memrealtime`
        0xa10a => answer.set(2u32),           // copy engines
        0xa113 => answer.set(Agent::CPU),
        0xa114 | 0xa115 => answer.set([0u8; 8]), // memory properties, AQL extensions
        _ => Err(Status::INVALID_ARGUMENT),
    }
}

/// With no read-write handles, HIP reports that there are no images. HIP 5 then refuses pitched
/// memory too, so it is told otherwise.
fn image_limit(which: u32, answer: Answer) -> Result {
    const SIDE: u32 = 16384;
    match which {
        0x3000 | 0x3001 | 0x3002 | 0x3008 => answer.set(SIDE),
        0x3003..=0x3006 => answer.set([SIDE; 2]),
        0x3007 => answer.set([SIDE; 3]),
        0x3009..=0x300b => answer.set(16 * u32::from(is_hip_5())), // read-only, read-write and sampler handles
        0x300c => answer.set(256u32),                              // row alignment
        _ => Err(Status::INVALID_ARGUMENT),
    }
}

fn is_hip_5() -> bool {
    // SAFETY: the name is a C string, and nothing gets loaded.
    !unsafe { sys::dlopen(c"libamdhip64.so.5".as_ptr(), sys::RTLD_LAZY | sys::RTLD_NOLOAD) }
        .is_null()
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_iterate_isas(agent: Agent, visitor: Visitor, data: *mut c_void) -> Status {
    status(|| visit(agent.gpu_or_cpu()?.map(|_| ISA), visitor, data))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_isa_get_info_alt(_isa: u64, attribute: u32, answer: Answer) -> Status {
    status(|| {
        let name = &runtime()?.machine.isa;
        match attribute {
            0 => answer.set(name.len() as u32 + 1),
            1 => answer.set_text(name, name.len() + 1),
            5 => answer.set([false, true]), // machine models: large
            6 => answer.set([true, false]), // profiles: base
            7 | 8 => answer.set([false, false, true]), // rounding: to nearest
            9 => answer.set(true),          // fast f16
            12 => answer.set([GROUP_ITEMS; 3]),
            13 => answer.set(u32::from(GROUP_ITEMS)),
            14 => answer.set([u32::MAX; 3]), // grid size, by dimension
            16 => answer.set(u64::MAX),      // and in all
            17 => answer.set(32u32),         // barriers
            _ => Err(Status::INVALID_ARGUMENT),
        }
    })
}
