//! Turns the library's handles into our records.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use isa::Chip;
use kfd::AgentEntry;
use machine::Register;
use machine::gpu::{
    Agent, AgentId, Dispatch, DispatchId, FenceScope, Queue, QueueId, Slot, Wave, WaveId,
};
use target::{Error, Result};

use super::Hardware;
use super::motion::Motion;
use crate::api::{self, Api, Handle, List};

/// What the waves of a dispatch have in common.
pub struct Kernel {
    pub dispatch: Dispatch,
    pub architecture: Handle,
    /// Whether one of its waves has been resumed.
    pub has_run: Cell<bool>,
    chip: &'static Chip,
    /// Each with its size.
    registers: HashMap<Register, (Handle, u64)>,
}

impl Kernel {
    pub fn register(&self, register: Register) -> Result<(Handle, u64)> {
        self.registers.get(&register).copied().ok_or(Error::Register(register))
    }

    fn count(&self, kind: fn(u16) -> Register) -> u16 {
        (0..256).take_while(|&number| self.registers.contains_key(&kind(number))).count() as u16
    }
}

pub struct Known {
    pub wave: Wave,
    pub kernel: Rc<Kernel>,
    pub motion: Motion,
}

impl Hardware {
    /// In ascending order.
    pub(super) fn list(&self, function: List) -> Result<Vec<Handle>> {
        let mut handles =
            api::list(|count, first| function(self.process.handle, count, first, None))?;
        handles.sort_unstable();
        Ok(handles)
    }

    pub(super) fn describe_agents(&self) -> Result<Vec<Agent>> {
        use api::agent::*;
        let api = self.api;
        let describe = |agent| {
            let chip =
                ARCHITECTURE.try_ask(api, agent)?.map(|it| chip_name(api, it)).transpose()?;
            let (domain, slot) = (PCI_DOMAIN.ask(api, agent)?, PCI_SLOT.ask(api, agent)?);
            let simds = EXECUTION_UNIT_COUNT.ask(api, agent)?;
            Ok(Agent {
                id: AgentId(agent),
                gpu_id: OS_ID.ask(api, agent)? as u32,
                chip: chip.unwrap_or_else(|| "unknown".into()),
                name: NAME.ask(api, agent)?.into(),
                simds: simds as u32,
                max_waves: (simds * MAX_WAVES_PER_EXECUTION_UNIT.ask(api, agent)?) as u32,
                pci_location: AgentEntry::pci_location(domain.into(), slot.into()),
            })
        };
        self.list(api.process_agent_list)?.into_iter().map(describe).collect()
    }

    /// Those that dispatch kernels.
    pub(super) fn describe_queues(&self) -> Result<Vec<Queue>> {
        use api::queue::*;
        const AQL: u32 = 1;
        let (api, mut queues) = (self.api, Vec::new());
        for queue in self.list(api.process_queue_list)? {
            if TYPE.ask(api, queue)? != AQL {
                continue;
            }
            let (mut read_index, mut write_index) = (0, 0);
            (api.queue_packet_list)(queue, &mut read_index, &mut write_index, &mut 0, None)
                .check()?;
            queues.push(Queue {
                id: QueueId(queue),
                agent: AgentId(AGENT.ask(api, queue)?),
                os_id: OS_ID.ask(api, queue)? as u32,
                read_index,
                write_index,
                ring_address: ADDRESS.ask(api, queue)?,
                ring_bytes: SIZE.ask(api, queue)?,
            });
        }
        Ok(queues)
    }

    pub(super) fn known(&mut self, id: WaveId) -> Result<&mut Known> {
        if !self.process.waves.contains_key(&id) {
            let known = self.describe_wave(id)?;
            self.process.waves.insert(id, known);
        }
        self.process.waves.get_mut(&id).ok_or(Error::ThreadGone)
    }

    /// A wave that started before the debugger came may not know its place. It has dispatch 0.
    fn describe_wave(&mut self, id: WaveId) -> Result<Known> {
        use api::wave::*;
        let api = self.api;
        let dispatch = DISPATCH.try_ask(api, id.0)?.map(DispatchId);
        let kernel = match dispatch.and_then(|it| self.process.kernels.get(&it)) {
            Some(kernel) => kernel.clone(),
            None => Rc::new(kernel_of(api, id, dispatch)?),
        };
        self.process.kernels.insert(kernel.dispatch.id, kernel.clone());
        let lanes = LANE_COUNT.ask(api, id.0)? as u32;
        let group = WORKGROUP_COORD.try_ask(api, id.0)?;
        let wave = Wave {
            id,
            dispatch: kernel.dispatch.id,
            architecture: kfd::architecture(kernel.chip, lanes),
            group: group.unwrap_or_default(),
            group_size: group.map_or([lanes, 1, 1], |it| kfd::group_size(&kernel.dispatch, it)),
            index_in_group: WAVE_NUMBER_IN_WORKGROUP.try_ask(api, id.0)?.unwrap_or(0),
            slot: Slot::default(),
            scalar_registers: kernel.count(Register::Scalar),
            vector_registers: kernel.count(Register::Vector),
            accumulator_registers: kernel.count(Register::Accumulator),
        };
        Ok(Known { wave, kernel, motion: Motion::default() })
    }
}

fn chip_name(api: &Api, architecture: Handle) -> Result<String> {
    let triple = String::from(api::architecture::NAME.ask(api, architecture)?);
    Ok(triple.rsplit("--").next().unwrap_or_default().into())
}

fn kernel_of(api: &Api, wave: WaveId, id: Option<DispatchId>) -> Result<Kernel> {
    let architecture = api::wave::ARCHITECTURE.ask(api, wave.0)?;
    let name = chip_name(api, architecture)?;
    let chip = Chip::from_name(&name)
        .ok_or_else(|| Error::Refused(format!("wavedbg cannot debug a {name}.")))?;
    let mut registers = HashMap::new();
    for handle in api::list(|count, first| (api.wave_register_list)(wave.0, count, first))? {
        if let Some(register) = register_named(&String::from(api::register::NAME.ask(api, handle)?))
        {
            registers.entry(register).or_insert((handle, api::register::SIZE.ask(api, handle)?));
        }
    }
    let dispatch = match id {
        Some(id) => dispatch(api, id.0)?,
        None => {
            let (agent, queue) =
                (api::wave::AGENT.ask(api, wave.0)?, api::wave::QUEUE.ask(api, wave.0)?);
            target::read_dispatch([0; 8], DispatchId(0), AgentId(agent), QueueId(queue), 0)
        }
    };
    Ok(Kernel { dispatch, architecture, has_run: false.into(), chip, registers })
}

fn register_named(name: &str) -> Option<Register> {
    let (kind, number) =
        name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(name.len()));
    Some(match (kind, number.parse()) {
        ("v", Ok(number)) => Register::Vector(number),
        ("a", Ok(number)) => Register::Accumulator(number),
        ("s", Ok(number)) => Register::Scalar(number),
        ("ttmp", Ok(number)) => Register::Trap(number),
        ("m", Ok(0)) => Register::M0,
        ("pc", _) => Register::Pc,
        ("exec", _) => Register::Exec,
        ("vcc", _) => Register::Vcc,
        ("status", _) => Register::Status,
        ("mode", _) => Register::Mode,
        ("trapsts" | "excp_flag_user", _) => Register::TrapStatus,
        ("flat_scratch" | "scratch_base", _) => Register::FlatScratch,
        ("xnack_mask", _) => Register::XnackMask,
        _ => return None,
    })
}

pub fn dispatch(api: &Api, id: Handle) -> Result<Dispatch> {
    use api::dispatch::*;
    let scope = |number| match number {
        0 => FenceScope::None,
        1 => FenceScope::Agent,
        _ => FenceScope::System,
    };
    Ok(Dispatch {
        id: DispatchId(id),
        agent: AgentId(AGENT.ask(api, id)?),
        queue: QueueId(QUEUE.ask(api, id)?),
        packet: OS_QUEUE_PACKET_ID.ask(api, id)?,
        dimensions: GRID_DIMENSIONS.ask(api, id)? as u8,
        grid: GRID_SIZES.ask(api, id)?,
        group: WORKGROUP_SIZES.ask(api, id)?.map(u32::from),
        barrier: BARRIER.ask(api, id)? != 0,
        acquire: scope(ACQUIRE_FENCE.ask(api, id)?),
        release: scope(RELEASE_FENCE.ask(api, id)?),
        lds_bytes: GROUP_SEGMENT_SIZE.ask(api, id)? as u32,
        private_bytes: PRIVATE_SEGMENT_SIZE.ask(api, id)? as u32,
        descriptor: KERNEL_DESCRIPTOR_ADDRESS.ask(api, id)?,
        entry: KERNEL_CODE_ENTRY_ADDRESS.ask(api, id)?,
        kernarg: KERNEL_ARGUMENT_SEGMENT_ADDRESS.ask(api, id)?,
        completion_signal: KERNEL_COMPLETION_ADDRESS.ask(api, id)?,
    })
}
