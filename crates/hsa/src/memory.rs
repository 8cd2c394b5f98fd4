//! Allocating, locking and looking up memory.

use wire::{Reply, Request, Status};

use crate::abi::{Answer, Out, status};
use crate::agents::Agent;
use crate::pools::{COARSE, FINE, Pool};
use crate::runtime::runtime;

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_allocate(
    pool: Pool,
    bytes: u64,
    _: u32,
    out: Out<u64>,
) -> Status {
    status(|| {
        let (runtime, pool) = (runtime()?, pool.for_allocation()?);
        out.set(runtime.ask_number(Request::Allocate { pool, bytes, stack: runtime.stack() })?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_free(address: u64) -> Status {
    status(|| {
        let runtime = runtime()?;
        if address != 0 {
            runtime.ask(Request::Free { address, stack: runtime.stack() })?;
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_free(address: u64) -> Status {
    hsa_amd_memory_pool_free(address)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_lock(
    address: u64,
    bytes: u64,
    _agents: usize,
    _agent_count: i32,
    out: Out<u64>,
) -> Status {
    status(|| out.set(runtime()?.ask_number(Request::Lock { address, bytes })?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_lock_to_pool(
    address: u64,
    bytes: u64,
    agents: usize,
    agent_count: i32,
    _pool: Pool,
    _flags: u32,
    out: Out<u64>,
) -> Status {
    hsa_amd_memory_lock(address, bytes, agents, agent_count, out)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_unlock(address: u64) -> Status {
    status(|| runtime()?.ask(Request::Unlock { address }).map(drop))
}

// Registering is only a hint, and memory is always coherent.
export!("hsa_memory" ["register" "deregister"] () -> Status { Status::SUCCESS });
export!("hsa_amd_coherency" ["set_type"] () -> Status { Status::SUCCESS });

/// `info` is an `hsa_amd_pointer_info_t`, which begins with how much of it the caller has.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_pointer_info(
    address: u64,
    info: Answer,
    allocate: Option<extern "C" fn(usize) -> Answer>,
    agent_count: Out<u32>,
    agents_out: Out<u64>,
) -> Status {
    const ALLOCATED: u64 = 1;
    const LOCKED: u64 = 2;
    status(|| {
        let size = info.given::<u32>()?.min(56);
        let mut words = [size.into(), 0, 0, 0, 0, 0, 0];
        let mut agents = Vec::new();
        if let Reply::Located { located } = runtime()?.ask(Request::Locate { address })? {
            let (gpu_address, host_address) = (located.gpu_address, located.host_address);
            let kind = if gpu_address == host_address { ALLOCATED } else { LOCKED };
            let (owner, flags) = match located.pool {
                wire::Pool::Gpu { gpu } => (Agent::of_gpu(gpu), COARSE),
                _ => (Agent::CPU, FINE),
            };
            let head = words[0] | kind << 32;
            words = [head, gpu_address, host_address, located.bytes, 0, owner.0, flags.into()];
            agents.extend(Agent::all()?);
        }
        info.set_all(&words[..size as usize / 8])?;
        let Some(allocate) = allocate else { return Ok(()) };
        let list = allocate(size_of_val(&agents[..]).max(1));
        agent_count.set(agents.len() as u32)?;
        agents_out.set(list.address())?;
        list.set_all(&agents)
    })
}
