//! The GPU's part of a core: its memory, and what a driver and a runtime would have added to that.

use std::collections::HashMap;
use std::ops::Range;

use isa::Chip;
use kfd::{
    AgentEntry, Area, CodeEntry, CodeList, Control, PACKET_BYTES, PAGE, Runtime, Snapshot, Trap,
    Uri, Waves,
};
use machine::gpu::{Agent, Dispatch, DispatchId, Fault, Queue, Wave, WaveId};
use target::{Error, Extent, Result};

use super::Piece;
use crate::elf::{GPU_STATE, READABLE, WRITABLE, encode_note};
use crate::faults::{self, FAULTS};

/// Where to start looking for addresses that the program does not use.
const SPARE_ADDRESSES: u64 = 0x6000_0000_0000;
/// More than the save areas and the scratch memory of any GPU.
const SPARE_BYTES: u64 = 1 << 40;

pub struct GpuState<'a> {
    pub agents: Vec<Agent>,
    pub queues: Vec<Queue>,
    pub dispatches: Vec<Dispatch>,
    pub waves: Vec<Wave>,
    /// The waves that stand at a fault.
    pub faults: HashMap<WaveId, Fault>,
    /// Each code object's URI, load bias and ELF file.
    pub code: Vec<(String, u64, &'a [u8])>,
    /// The memory that is not among the host's mappings.
    pub memory: Vec<Extent>,
    pub source: &'a mut dyn Waves,
}

/// The memory that we add to the program's.
pub(super) struct Added {
    pub range: Range<u64>,
    pub notes: Vec<u8>,
    /// Bytes, and where they go.
    tables: Vec<(u64, Vec<u8>)>,
    queues: Vec<(Queue, Area, Vec<Held>)>,
}

type Held = (Wave, Dispatch, Control);

fn borrowed(waves: &[Held]) -> Vec<(&Wave, &Dispatch, Control)> {
    waves.iter().map(|(wave, dispatch, control)| (wave, dispatch, control.clone())).collect()
}

impl GpuState<'_> {
    pub(super) fn pieces(&self) -> impl Iterator<Item = Piece> {
        self.memory.iter().cloned().map(|Extent { range, touched }| Piece {
            range,
            flags: READABLE | WRITABLE,
            touched,
            is_on_gpu: true,
        })
    }

    pub(super) fn plan(&mut self, pieces: &[Piece]) -> Result<Added> {
        let start = spare_addresses(pieces);
        let (mut end, mut tables, mut entries) = (start, Vec::new(), Vec::new());
        let mut add = |encode: &dyn Fn(u64) -> Vec<u8>| {
            let (address, bytes) = (end, encode(end));
            end = (end + bytes.len() as u64).next_multiple_of(PAGE);
            tables.push((address, bytes));
            address
        };
        for (uri, load_bias, image) in &self.code {
            let mut entry = CodeEntry { uri: uri.clone(), load_bias: *load_bias };
            // The program may have freed it since it was loaded.
            if Uri::parse(&entry.uri).is_some_and(|uri| uri.path.is_none()) {
                let (process, copy) = (entry.uri.split('#').next(), add(&|_| image.to_vec()));
                let process = process.unwrap_or_default();
                entry.uri = format!("{process}#offset={copy:#x}&size={}", image.len());
            }
            entries.push(entry);
        }
        let list = CodeList { version: CodeList::VERSION, hook: 0, entries };
        let runtime = Runtime::enabled(add(&|address| list.encode(address)));

        let (mut snapshot, mut queues) = (Snapshot { runtime, ..Snapshot::default() }, Vec::new());
        let mut details = Vec::new();
        for agent in self.agents.clone() {
            let Some(chip) = Chip::from_name(&agent.chip) else { continue };
            let xccs = Area::xccs_for(chip, self.waves.len());
            snapshot.agents.push(AgentEntry::new(&agent, chip, xccs));
            for queue in self.queues.clone().into_iter().filter(|queue| queue.agent == agent.id) {
                let waves = self.waves_of(&queue, chip)?;
                let area = Area::fitting(chip, end, xccs, &borrowed(&waves));
                end = area.end(&borrowed(&waves));
                let mut entry = area.entry(&queue, agent.gpu_id);
                for (wave, _, control) in &waves {
                    if let Some((fault, identity)) =
                        self.faults.get(&wave.id).zip(control.identity())
                    {
                        entry.exceptions |= Trap::for_fault(fault).exception();
                        details.extend(faults::encode((queue.os_id, identity), fault));
                    }
                }
                snapshot.queues.push(entry);
                queues.push((queue, area, waves));
            }
        }
        if queues.iter().map(|(.., waves)| waves.len()).sum::<usize>() < self.waves.len() {
            return Err(Error::Refused(
                "Some waves began before the debugger came, and cannot be saved. \
                 Start the program with HSA_ENABLE_DEBUG=1."
                    .into(),
            ));
        }
        let mut notes = encode_note(GPU_STATE, &snapshot.encode());
        if !details.is_empty() {
            notes.extend(encode_note(FAULTS, &details));
        }
        Ok(Added { range: start..end, notes, tables, queues })
    }

    fn waves_of(&mut self, queue: &Queue, chip: &'static Chip) -> Result<Vec<Held>> {
        let in_queue = self.dispatches.iter().filter(|dispatch| dispatch.queue == queue.id);
        let dispatches: HashMap<DispatchId, _> = in_queue.map(|it| (it.id, it)).collect();
        let mut waves = Vec::new();
        for wave in &self.waves {
            let Some(&dispatch) = dispatches.get(&wave.dispatch) else { continue };
            let slot = dispatch.packet % (queue.ring_bytes / PACKET_BYTES).max(1);
            let mut control = Control::at_launch(chip, wave, slot as u32);
            control.refresh(self.source, wave.id)?;
            self.faults
                .get(&wave.id)
                .inspect(|fault| control.enter_handler(Trap::for_fault(fault)));
            waves.push((wave.clone(), dispatch.clone(), control));
        }
        waves.sort_by_key(|(wave, ..)| crate::read::place_in_grid(wave));
        Ok(waves)
    }

    pub(super) fn save(
        &mut self,
        added: &Added,
        sink: &mut dyn FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        added.tables.iter().try_for_each(|(address, bytes)| sink(*address, bytes))?;
        for (queue, area, waves) in &added.queues {
            area.save(queue, &borrowed(waves), self.source, sink)?;
        }
        Ok(())
    }
}

fn spare_addresses(pieces: &[Piece]) -> u64 {
    let mut start = SPARE_ADDRESSES;
    while pieces.iter().any(|piece| super::overlap(&piece.range, &(start..start + SPARE_BYTES))) {
        start += SPARE_BYTES;
    }
    start
}
