//! ROCgdb's words for the GPU's entities.

use machine::gpu::{Agent, Dim3, Dispatch, FenceScope, Queue};

pub fn agent_target_id(agent: &Agent) -> String {
    format!("AMDGPU Agent (GPUID {})", agent.gpu_id)
}

pub fn queue_target_id(queue: &Queue) -> String {
    format!("AMDGPU Queue {}:{} (QID {})", queue.agent.0, queue.id.0, queue.os_id)
}

pub fn dispatch_target_id(dispatch: &Dispatch) -> String {
    let Dispatch { agent, queue, id, packet, .. } = dispatch;
    format!("AMDGPU Dispatch {}:{}:{} (PKID {packet})", agent.0, queue.0, id.0)
}

/// `[256,1,1]`: a dispatch's grid or work-group, in as many dimensions as it has.
pub fn extent(dispatch: &Dispatch, size: Dim3) -> String {
    let sizes = size.iter().take(dispatch.dimensions.max(1).into()).map(u32::to_string);
    format!("[{}]", sizes.collect::<Vec<_>>().join(","))
}

/// `B|Aa|Rs`: the barrier bit, and the scopes of the acquire and the release.
pub fn fence(dispatch: &Dispatch) -> String {
    let scoped = |letter, scope| match scope {
        FenceScope::None => None,
        FenceScope::Agent => Some(format!("{letter}a")),
        FenceScope::System => Some(format!("{letter}s")),
    };
    let parts = [
        dispatch.barrier.then(|| "B".into()),
        scoped('A', dispatch.acquire),
        scoped('R', dispatch.release),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("|")
}

pub fn address_spaces(dispatch: &Dispatch) -> String {
    format!("Shared({}), Private({})", dispatch.lds_bytes, dispatch.private_bytes)
}
