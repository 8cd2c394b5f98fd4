//! The GPU's queues, dispatches and waves, as a core has them.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::{PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};
use std::rc::Rc;

use isa::Chip;
use kfd::{AgentEntry, CodeList, Memory, PACKET_BYTES, QueueEntry, QueueState, Saved, Snapshot};
use machine::gpu::{
    Agent, AgentId, Dispatch, DispatchId, Fault, Lane, Queue, QueueId, Resume, Slot, StopReason,
    Watch, WatchId, Wave, WaveId,
};
use machine::{Address, Register, Space};
use target::{Error, Gpu, GpuEvent, Result};
use zerocopy::FromBytes;

use super::files::Finder;
use super::memory::Image;
use super::{code, place_in_grid, unchangeable};
use crate::faults::Identity;

/// Far beyond any machine's.
const MOST_QUEUES: usize = 16_384;
const MOST_WAVES: usize = 1 << 20;
/// A wave takes at most three words of a control stack.
const MOST_STACK_BYTES: usize = 16 * MOST_WAVES;
/// The most that a lane can have.
const MOST_PRIVATE_BYTES: u64 = 256 << 10;

pub struct SavedGpu {
    memory: Rc<Image>,
    agents: Vec<Agent>,
    queues: Vec<Queue>,
    dispatches: Vec<Dispatch>,
    /// By ascending id, from 1.
    waves: Vec<(Wave, Saved)>,
    events: VecDeque<GpuEvent>,
    /// A notifier that never becomes readable.
    silence: (PipeReader, PipeWriter),
}

/// What the core lacks, counted over all queues.
#[derive(Default)]
struct Gaps {
    waves: usize,
    areas: usize,
    packets: usize,
    identities: usize,
}

impl SavedGpu {
    pub fn new(
        note: &[u8],
        mut details: HashMap<Identity, Fault>,
        memory: &Rc<Image>,
        finder: &Finder,
        warnings: &mut Vec<String>,
    ) -> std::result::Result<Self, String> {
        let Snapshot { runtime, agents, queues } = Snapshot::decode(note)?;
        let list = CodeList::read(&**memory, runtime.r_debug);
        let version = list.as_ref().map_or(CodeList::VERSION, |list| list.version);
        let mut gpu = Self {
            memory: memory.clone(),
            agents: agents
                .iter()
                .zip(1..)
                .map(|(entry, id)| describe(entry, AgentId(id)))
                .collect(),
            queues: Vec::new(),
            dispatches: Vec::new(),
            waves: Vec::new(),
            events: VecDeque::new(),
            silence: std::io::pipe().map_err(|error| error.to_string())?,
        };
        let (mut gaps, mut all, mut stack_bytes) = (Gaps::default(), Vec::new(), 0);
        for entry in queues.iter().filter(|queue| queue.kind == QueueEntry::AQL) {
            let Some(index) = agents.iter().position(|it| it.gpu_id == entry.gpu_id) else {
                continue;
            };
            let (agent, name) = (&agents[index], &gpu.agents[index].chip);
            let Some(chip) = Chip::from_name(name) else {
                warnings.push(format!("The waves of a {name} cannot be read."));
                continue;
            };
            let state = QueueState::read(&**memory, chip, agent, entry);
            // Damaged save areas give no waves, but take as long to read as sound ones.
            stack_bytes += state.stack_bytes as usize;
            if gpu.queues.len() == MOST_QUEUES
                || all.len() + state.waves.len() > MOST_WAVES
                || stack_bytes > MOST_STACK_BYTES
            {
                return Err(format!("it has over {MOST_QUEUES} queues, or {MOST_WAVES} waves"));
            }
            let has_ttmps = runtime.ttmp_setup != 0 || agent.always_sets_ttmps();
            for (wave, mut saved) in gpu.add_queue(index, entry, state, has_ttmps, &mut gaps) {
                let detail =
                    saved.control.identity().and_then(|it| details.remove(&(entry.queue_id, it)));
                let fault = detail.or_else(|| saved.control.fault(has_ttmps));
                saved.control.hide_handler(has_ttmps, version);
                all.push((wave, saved, fault));
            }
        }
        all.sort_by_key(|(wave, ..)| place_in_grid(wave));
        let pcs = all.iter().filter_map(|(_, saved, _)| gpu.number(saved, Register::Pc)).collect();
        let code = code::find(list, pcs, memory, finder, warnings);
        gpu.events.extend(code.into_iter().map(GpuEvent::CodeLoaded));
        for ((wave, saved, fault), id) in all.into_iter().zip((1..).map(WaveId)) {
            let reason = fault.map(StopReason::Fault);
            gpu.events.extend(reason.map(|reason| GpuEvent::Stopped { wave: id, reason }));
            gpu.waves.push((Wave { id, ..wave }, saved));
        }
        warnings.dedup();
        warnings.extend(gaps.warnings());
        Ok(gpu)
    }

    /// Returns its waves, which have no ids yet.
    fn add_queue(
        &mut self,
        agent: usize,
        entry: &QueueEntry,
        state: QueueState,
        has_ttmps: bool,
        gaps: &mut Gaps,
    ) -> Vec<(Wave, Saved)> {
        let [read_index, write_index] = state.indices.unwrap_or_default();
        let queue = Queue {
            id: QueueId(self.queues.len() as u64 + 1),
            agent: self.agents[agent].id,
            os_id: entry.queue_id,
            read_index,
            write_index,
            ring_address: entry.ring,
            ring_bytes: entry.ring_bytes.into(),
        };
        (gaps.waves, gaps.areas) = (gaps.waves + state.missing_waves, gaps.areas + state.bad_areas);
        let (mut known, mut waves) = (BTreeMap::new(), Vec::new());
        for mut saved in state.waves {
            let identity = saved.control.identity().filter(|_| has_ttmps);
            let slot = identity.map(|(slot, ..)| slot);
            let index = *known.entry(slot).or_insert_with(|| self.add_dispatch(&queue, slot));
            let (group, index_in_group) = identity
                .map_or(([saved.group as u32, 0, 0], saved.ordinal % 64), |it| (it.1, it.2));
            let (dispatch, lanes) = (&self.dispatches[index], saved.record.lanes);
            let size = kfd::group_size(dispatch, group);
            let is_known =
                (1..=1024).contains(&size.iter().map(|&it| u128::from(it)).product::<u128>());
            gaps.identities += usize::from(identity.is_none());
            gaps.packets += usize::from(identity.is_some() && !is_known);
            saved.scratch = saved.scratch.take().or_else(|| self.scratch_by_register(&saved));
            let [scalar_registers, vector_registers, accumulator_registers] =
                saved.record.register_counts();
            let wave = Wave {
                id: WaveId(0),
                dispatch: dispatch.id,
                architecture: kfd::architecture(saved.control.chip, lanes),
                group,
                group_size: if is_known { size } else { [(index_in_group + 1) * lanes, 1, 1] },
                index_in_group,
                slot: Slot::default(),
                scalar_registers,
                vector_registers,
                accumulator_registers,
            };
            waves.push((wave, saved));
        }
        self.queues.push(queue);
        waves
    }

    /// From the packet in a slot of the ring. All that a missing packet would say is zero.
    fn add_dispatch(&mut self, queue: &Queue, slot: Option<u32>) -> usize {
        let (memory, slots) =
            (&*self.memory as &dyn Memory, (queue.ring_bytes / PACKET_BYTES).max(1));
        let slot = slot.map(u64::from).filter(|&slot| slot < slots);
        let words =
            slot.and_then(|it| memory.get(queue.ring_address.wrapping_add(it * PACKET_BYTES)).ok());
        let ahead = slot.unwrap_or(0).wrapping_sub(queue.read_index) % slots;
        let (id, index) =
            (DispatchId(self.dispatches.len() as u64 + 1), queue.read_index.wrapping_add(ahead));
        let mut dispatch =
            target::read_dispatch(words.unwrap_or_default(), id, queue.agent, queue.id, index);
        if let Ok([_, _, offset]) = memory.get::<[u64; 3]>(dispatch.descriptor) {
            dispatch.entry = dispatch.descriptor.wrapping_add(offset);
        }
        self.dispatches.push(dispatch);
        self.dispatches.len() - 1
    }

    /// A GPU core alone lacks the queue's record of its scratch memory, but a wave that uses any
    /// has its start in a register.
    fn scratch_by_register(&self, saved: &Saved) -> Option<std::ops::Range<u64>> {
        let start = self.number(saved, Register::FlatScratch)?;
        self.memory.segment_at(start)?;
        Some(start..start.checked_add(MOST_PRIVATE_BYTES * u64::from(saved.record.lanes))?)
    }

    fn number(&self, saved: &Saved, register: Register) -> Option<u64> {
        u64::read_from_bytes(&saved.register(&*self.memory, register).ok()?).ok()
    }

    fn find(&self, id: WaveId) -> Result<&(Wave, Saved)> {
        self.waves.get((id.0 as usize).wrapping_sub(1)).ok_or(Error::ThreadGone)
    }
}

fn describe(entry: &AgentEntry, id: AgentId) -> Agent {
    let chip = AgentEntry::chip_name(entry.gfx_version);
    Agent {
        id,
        gpu_id: entry.gpu_id,
        chip,
        name: format!("Device {:04x}:{:04x}", entry.vendor, entry.device),
        simds: entry.simds,
        max_waves: entry.simds.saturating_mul(entry.waves_per_simd),
        pci_location: AgentEntry::pci_location(0, entry.location),
    }
}

impl Gaps {
    fn warnings(&self) -> impl Iterator<Item = String> {
        // Each for one, and for several.
        let kinds = [
            (
                self.areas,
                "save area is missing or damaged, and its waves are not shown.",
                "save areas are missing or damaged, and their waves are not shown.",
            ),
            (
                self.waves,
                "wave has no registers in the core, and is not shown.",
                "waves have no registers in the core, and are not shown.",
            ),
            (
                self.packets,
                "wave has no dispatch packet in the core, so its grid and its work-items' \
                 positions are unknown. The host's core has the packets.",
                "waves have no dispatch packet in the core, so their grid and their work-items' \
                 positions are unknown. The host's core has the packets.",
            ),
            (
                self.identities,
                "wave was not told its place in the grid, so its position is made up. \
                 Running with HSA_ENABLE_DEBUG=1 keeps the real one.",
                "waves were not told their place in the grid, so their positions are made up. \
                 Running with HSA_ENABLE_DEBUG=1 keeps the real ones.",
            ),
        ];
        let warning =
            |(count, one, many)| format!("{count} {}", if count == 1 { one } else { many });
        kinds.into_iter().filter(|kind| kind.0 > 0).map(warning)
    }
}

impl Gpu for SavedGpu {
    fn notifier(&self) -> BorrowedFd<'_> {
        self.silence.0.as_fd()
    }

    fn advance(&mut self) -> Result<bool> {
        Ok(false)
    }

    fn next_event(&mut self) -> Option<GpuEvent> {
        self.events.pop_front()
    }

    fn agents(&mut self) -> Result<Vec<Agent>> {
        Ok(self.agents.clone())
    }

    fn queues(&mut self) -> Result<Vec<Queue>> {
        Ok(self.queues.clone())
    }

    fn dispatches(&mut self) -> Result<Vec<Dispatch>> {
        Ok(self.dispatches.clone())
    }

    fn dispatch(&mut self, id: DispatchId) -> Result<Dispatch> {
        self.dispatches.get((id.0 as usize).wrapping_sub(1)).cloned().ok_or(Error::ThreadGone)
    }

    fn waves(&mut self) -> Result<Vec<Wave>> {
        Ok(self.waves.iter().map(|(wave, _)| wave.clone()).collect())
    }

    fn wave(&mut self, id: WaveId) -> Result<Wave> {
        Ok(self.find(id)?.0.clone())
    }

    fn stop(&mut self, _: &[WaveId]) -> Result<()> {
        Ok(())
    }

    fn resume(&mut self, _: &[(WaveId, Resume)]) -> Result<()> {
        unchangeable()
    }

    fn allow_new_waves(&mut self, _: bool) -> Result<()> {
        Ok(())
    }

    fn set_host_held(&mut self, _: bool) -> Result<()> {
        Ok(())
    }

    fn read_register(&mut self, wave: WaveId, register: Register) -> Result<Vec<u8>> {
        self.find(wave)?.1.register(&*self.memory, register)
    }

    fn write_register(&mut self, _: WaveId, _: Register, _: &[u8]) -> Result<()> {
        unchangeable()
    }

    fn read_memory(
        &mut self,
        lane: Option<Lane>,
        address: Address,
        bytes: &mut [u8],
    ) -> Result<()> {
        match (address.resolve_generic(), lane) {
            (Address { space: Space::Global, offset }, _) => self.memory.read(offset, bytes),
            (own, Some(lane)) => {
                self.find(lane.wave)?.1.read(&*self.memory, lane.index, own, bytes)
            }
            (_, None) => Err(Error::Memory(address)),
        }
    }

    fn write_memory(&mut self, _: Option<Lane>, _: Address, _: &[u8]) -> Result<()> {
        unchangeable()
    }

    fn insert_breakpoint(&mut self, _: u64) -> Result<()> {
        Ok(())
    }

    fn remove_breakpoint(&mut self, _: u64) -> Result<()> {
        Ok(())
    }

    fn insert_watch(&mut self, _: WatchId, _: Watch) -> Result<()> {
        Ok(())
    }

    fn remove_watch(&mut self, _: WatchId) -> Result<()> {
        Ok(())
    }

    fn detach(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_agree_in_number() {
        let warnings = Vec::from_iter(Gaps { areas: 2, waves: 1, ..Gaps::default() }.warnings());
        assert_eq!(
            warnings,
            [
                "2 save areas are missing or damaged, and their waves are not shown.",
                "1 wave has no registers in the core, and is not shown."
            ]
        );
    }
}
