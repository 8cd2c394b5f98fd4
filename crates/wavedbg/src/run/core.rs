//! `--core`: saves the GPU as ROCm's runtime does when a program faults.

use std::path::Path;

use cores::GpuState;
use device::Device;
use machine::gpu::{Fault, WaveId};

/// Returns a line that says how it went, if a core is wanted.
pub fn save(
    path: Option<&Path>,
    device: &mut Device,
    pid: u32,
    fault: Option<(WaveId, Fault)>,
) -> String {
    let Some(path) = path else { return String::new() };
    let agents = device.agents(pid);
    let Some(client) = device.client(pid) else { return String::new() };
    let code: Vec<_> = client.code_objects().cloned().collect();
    let gpu = GpuState {
        agents,
        queues: client.queues(),
        dispatches: client.simulator().dispatches(),
        waves: client.simulator().waves(),
        faults: fault.into_iter().collect(),
        code: code.iter().map(|it| (it.uri.clone(), it.load_bias, &it.image[..])).collect(),
        memory: client.memory_map(),
        source: client.simulator(),
    };
    match cores::write(path, None, Some(gpu)) {
        Ok(()) => format!("wavedbg: saved the GPU's core as {}\n", path.display()),
        Err(error) => format!("wavedbg: {error}\n"),
    }
}
