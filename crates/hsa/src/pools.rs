//! The memory pools that each agent has, and who can reach them.

use std::ffi::c_void;

use wire::Status;

use crate::abi::{Answer, Result, Visitor, status, visit};
use crate::agents::Agent;
use crate::runtime::runtime;

/// The handle is the agent's, then a byte of `HSA_AMD_MEMORY_POOL_GLOBAL_FLAG` bits.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Pool(u64);

const LDS: u32 = 0;
const KERNARG: u32 = 1;
pub const FINE: u32 = 2;
pub const COARSE: u32 = 4;
const PAGE: u64 = 4096;

impl Pool {
    fn owner(self) -> Agent {
        Agent(self.0 >> 8)
    }

    fn flags(self) -> u32 {
        self.0 as u32 & 0xff
    }

    /// The pool as the device knows it.
    pub fn for_allocation(self) -> Result<wire::Pool> {
        match self.owner().gpu_or_cpu().map_err(|_| Status::INVALID_POOL)? {
            _ if self.flags() == LDS => Err(Status::INVALID_ALLOCATION),
            Some(gpu) => Ok(wire::Pool::Gpu { gpu }),
            None => Ok(wire::Pool::Host),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agent_iterate_memory_pools(
    agent: Agent,
    visitor: Visitor,
    data: *mut c_void,
) -> Status {
    status(|| {
        let pools = match agent.gpu_or_cpu()? {
            Some(_) => [COARSE, FINE, LDS],
            None => [FINE, FINE | KERNARG, COARSE],
        };
        visit(pools.map(|flags| agent.0 << 8 | u64::from(flags)), visitor, data)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_get_info(pool: Pool, attribute: u32, answer: Answer) -> Status {
    status(|| {
        let on_gpu = pool.owner().gpu_or_cpu().map_err(|_| Status::INVALID_POOL)?.is_some();
        let global = pool.flags() != LDS;
        let size = if global { wire::GPU_MEMORY } else { runtime()?.machine.lds_bytes.into() };
        match attribute {
            0 => answer.set(if global { 0u32 } else { 3 }), // segment
            1 => answer.set(pool.flags()),
            2 | 16 => answer.set(size), // in all, and in one allocation
            5 => answer.set(global),    // allocation is allowed
            6 | 7 | 18 => answer.set(PAGE), // granules and alignment
            15 => answer.set(!on_gpu),  // all agents reach it
            17 => answer.set(u32::from(on_gpu)), // location
            _ => Err(Status::INVALID_ARGUMENT),
        }
    })
}

/// An `hsa_amd_memory_pool_link_info_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Link {
    latency_and_bandwidth: [u32; 4],
    /// 32-bit and 64-bit atomics, without which HIP refuses to run printf, then coherence.
    abilities: [bool; 4],
    kind: u32,
    numa_distance: u32,
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agent_memory_pool_get_info(
    agent: Agent,
    pool: Pool,
    attribute: u32,
    answer: Answer,
) -> Status {
    const NEVER: u32 = 0;
    const ALWAYS: u32 = 1;
    const ON_REQUEST: u32 = 2;
    const PCIE: u32 = 2;
    let own = agent == pool.owner();
    status(|| match attribute {
        0 if own => answer.set(ALWAYS),
        // Were the CPU to reach device memory, HIP would copy without telling the device.
        0 if agent == Agent::CPU || pool.flags() == LDS => answer.set(NEVER),
        0 => answer.set(ON_REQUEST),
        1 => answer.set(u32::from(!own)), // hops
        2 => answer.set(Link {
            latency_and_bandwidth: [0, 0, 32_000, 32_000],
            abilities: [true, true, true, false],
            kind: PCIE,
            numa_distance: 20,
        }),
        _ => Err(Status::INVALID_ARGUMENT),
    })
}

/// All GPUs share one address space.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agents_allow_access() -> Status {
    Status::SUCCESS
}
