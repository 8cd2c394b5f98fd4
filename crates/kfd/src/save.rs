//! Lays waves out in memory, as the hardware does when their queue is suspended.

use std::ops::Range;

use isa::{Chip, Family, Generation};
use machine::gpu::{Dispatch, Lane, Queue, Wave, WaveId};
use machine::{Address, Register, Space};
use target::{Error, Gpu, Result};
use zerocopy::IntoBytes;

use crate::record::{Format, Header, QueueTail, STACK_PREFIX, state_word};
use crate::{AgentEntry, Control, PAGE, QueueEntry, Record};

/// Offsets in the runtime's `amd_queue_t`.
const WRITE_INDEX: u64 = 0x38;
const READ_INDEX: u64 = 0x80;
const DEBUGGER_BYTES: u64 = 64 << 10;
/// Few enough that each gets a scratch slot, even after a whole work-group too many.
const WAVES_PER_XCC: usize = 2000;

/// Where the state of stopped waves can be read.
pub trait Waves {
    fn register(&mut self, wave: WaveId, register: Register) -> Result<Vec<u8>>;
    fn memory(&mut self, lane: Option<Lane>, address: Address, bytes: &mut [u8]) -> Result<()>;
}

impl Waves for sim::Simulator {
    fn register(&mut self, wave: WaveId, register: Register) -> Result<Vec<u8>> {
        Ok(self.read_register(wave, register)?)
    }

    fn memory(&mut self, lane: Option<Lane>, address: Address, bytes: &mut [u8]) -> Result<()> {
        Ok(self.read_memory(lane, address, bytes)?)
    }
}

impl Waves for Box<dyn Gpu> {
    fn register(&mut self, wave: WaveId, register: Register) -> Result<Vec<u8>> {
        self.read_register(wave, register)
    }

    fn memory(&mut self, lane: Option<Lane>, address: Address, bytes: &mut [u8]) -> Result<()> {
        self.read_memory(lane, address, bytes)
    }
}

/// A wave to save. Those of one work-group must follow each other.
type Resident<'a> = (&'a Wave, &'a Dispatch, Control);
/// Takes bytes for an address.
type Sink<'a> = &'a mut dyn FnMut(u64, &[u8]) -> Result<()>;

/// All the memory that belongs to one queue, but for its ring: a page for its `amd_queue_t`, a save
/// area for each die, room for the debugger, and then scratch memory.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub chip: &'static Chip,
    pub base: u64,
    pub xccs: u32,
    pub bytes_per_xcc: u32,
}

impl Area {
    /// How many dies to spread this many waves over.
    pub fn xccs_for(chip: &Chip, waves: usize) -> u32 {
        let least = if matches!(chip.family, Family::Gfx942 | Family::Gfx950) { 8 } else { 1 };
        waves.div_ceil(WAVES_PER_XCC).max(least) as u32
    }

    /// One that is just large enough.
    pub fn fitting(chip: &'static Chip, base: u64, xccs: u32, waves: &[Resident]) -> Self {
        let area = Self { chip, base, xccs, bytes_per_xcc: 0 };
        let bytes = area.shares(waves).map(|share| area.plan(share).0.waves_offset).max();
        Self { bytes_per_xcc: bytes.unwrap_or(0).next_multiple_of(PAGE as u32), ..area }
    }

    pub fn entry(&self, queue: &Queue, gpu_id: u32) -> QueueEntry {
        QueueEntry {
            ring: queue.ring_address,
            write_index_at: self.base + WRITE_INDEX,
            read_index_at: self.base + READ_INDEX,
            save_area: self.save_area(0),
            queue_id: queue.os_id,
            gpu_id,
            ring_bytes: queue.ring_bytes as u32,
            kind: QueueEntry::AQL,
            save_area_bytes: self.bytes_per_xcc,
            ..QueueEntry::default()
        }
    }

    fn save_area(&self, xcc: u32) -> u64 {
        self.base + PAGE + u64::from(xcc) * u64::from(self.bytes_per_xcc)
    }

    /// Where a debugger puts the instructions that it moves out of line.
    pub fn debugger_memory(&self) -> Range<u64> {
        self.save_area(self.xccs)..self.save_area(self.xccs) + DEBUGGER_BYTES
    }

    /// Where it ends, with the scratch memory of these waves.
    pub fn end(&self, waves: &[Resident]) -> u64 {
        let (slots, bytes) = self.scratch_slots(waves);
        (self.debugger_memory().end + u64::from(self.xccs * slots) * bytes).next_multiple_of(PAGE)
    }

    /// How many waves of a die have room in scratch memory, and how much each has.
    fn scratch_slots(&self, waves: &[Resident]) -> (u32, u64) {
        let format = Format::of(self.chip);
        let most = self.shares(waves).map(<[_]>::len).max().unwrap_or(0) as u32;
        let bytes = waves.iter().map(|(wave, dispatch, _)| scratch_bytes(wave, dispatch)).max();
        let granules = bytes.unwrap_or(0).div_ceil(format.scratch_granule);
        let granules = granules.min(format.scratch_granules.get(u32::MAX).into());
        (most.next_multiple_of(AgentEntry::ENGINES), granules * format.scratch_granule)
    }

    /// The waves of each die, in whole work-groups.
    fn shares<'a, 'b>(
        &self,
        mut waves: &'a [Resident<'b>],
    ) -> impl Iterator<Item = &'a [Resident<'b>]> + use<'a, 'b> {
        let even = waves.len().div_ceil(self.xccs as usize);
        (0..self.xccs).map(move |_| {
            let mut count = 0;
            for group in waves.chunk_by(are_together) {
                count += group.len();
                if count >= even {
                    break;
                }
            }
            waves.split_off(..count).unwrap_or_default()
        })
    }

    /// The header of a die's save area, and its control stack.
    fn plan(&self, waves: &[Resident]) -> (Header, Vec<u32>) {
        let format = Format::of(self.chip);
        let (mut stack, mut start, mut number) = (vec![0; STACK_PREFIX], 0, 0);
        for group in waves.chunk_by(are_together) {
            let state = state_word(self.chip, group[0].0, group[0].1.lds_bytes);
            stack.push(state);
            stack.extend((self.chip.generation > Generation::Gfx9).then_some(0));
            for (index, (_, dispatch, _)) in group.iter().enumerate() {
                stack.push(
                    format.engine.with(number % AgentEntry::ENGINES)
                        | format.scratch_slot.with(number / AgentEntry::ENGINES)
                        | format.has_scratch.with((dispatch.private_bytes > 0).into())
                        | format.is_first.with((index == 0).into())
                        | format.is_last.with((index + 1 == group.len()).into()),
                );
                start = Record::below(start, self.chip, state, index == 0).start;
                number += 1;
            }
        }
        let (stack_bytes, waves_bytes) = (4 * stack.len() as u32, start.wrapping_neg() as u32);
        let stack_end = (size_of::<Header>() as u32 + stack_bytes).next_multiple_of(PAGE as u32);
        let header = Header {
            stack_offset: stack_end - stack_bytes,
            stack_bytes,
            waves_offset: stack_end + waves_bytes,
            waves_bytes,
            debugger_offset: self.xccs * self.bytes_per_xcc,
            debugger_bytes: DEBUGGER_BYTES as u32,
        };
        (header, stack)
    }

    /// Writes the queue's state and that of its waves.
    pub fn save(
        &self,
        queue: &Queue,
        waves: &[Resident],
        source: &mut dyn Waves,
        sink: Sink,
    ) -> Result<()> {
        let (format, (slots, slot_bytes)) = (Format::of(self.chip), self.scratch_slots(waves));
        let per_engine = slots / AgentEntry::ENGINES;
        let counted = if self.chip.generation >= Generation::Gfx11 { per_engine } else { slots };
        let tail = QueueTail {
            read_index: queue.read_index,
            scratch_shape: format.scratch_waves.with(counted)
                | format.scratch_granules.with((slot_bytes / format.scratch_granule) as u32),
            scratch: self.debugger_memory().end,
            scratch_bytes: u64::from(slots) * slot_bytes,
            ..QueueTail::default()
        };
        sink(self.base + WRITE_INDEX, queue.write_index.as_bytes())?;
        sink(self.base + READ_INDEX, tail.as_bytes())?;
        for (share, xcc) in self.shares(waves).zip(0..) {
            let ((header, stack), area) = (self.plan(share), self.save_area(xcc));
            if header.waves_offset > self.bytes_per_xcc {
                return Err(Error::Refused("The waves do not fit in their save area.".into()));
            }
            sink(area, header.as_bytes())?;
            sink(area + u64::from(header.stack_offset), stack.as_bytes())?;
            let mut end = area + u64::from(header.waves_offset);
            for (index, resident @ (wave, dispatch, _)) in share.iter().enumerate() {
                let is_first = index == 0 || !are_together(&share[index - 1], resident);
                let state = state_word(self.chip, wave, dispatch.lds_bytes);
                let record = Record::below(end, self.chip, state, is_first);
                let (engine, slot) =
                    (index as u32 % AgentEntry::ENGINES, index as u32 / AgentEntry::ENGINES);
                let slot = xcc * slots + engine * per_engine + slot;
                let scratch = tail.scratch + u64::from(slot) * slot_bytes;
                sink(record.start, &self.registers(&record, resident, scratch, source)?)?;
                let mut copy = |space, bytes: u64, to| {
                    let (mut bytes, lane) =
                        (vec![0; bytes as usize], Lane { wave: wave.id, index: 0 });
                    if !bytes.is_empty() {
                        source.memory(Some(lane), Address::new(space, 0), &mut bytes)?;
                    }
                    sink(to, &bytes)
                };
                if is_first {
                    copy(Space::Local, dispatch.lds_bytes.into(), record.lds())?;
                }
                copy(Space::PrivateWave, scratch_bytes(wave, dispatch).min(slot_bytes), scratch)?;
                end = record.start;
            }
        }
        Ok(())
    }

    /// A record, up to its LDS.
    fn registers(
        &self,
        record: &Record,
        (wave, _, control): &Resident,
        scratch: u64,
        source: &mut dyn Waves,
    ) -> Result<Vec<u8>> {
        let mut control = control.clone();
        let mut image = vec![0; (record.control - record.start) as usize];
        for register in record.registers().chain([Register::FlatScratch, Register::XnackMask]) {
            let bytes = match source.register(wave.id, register) {
                // Where the hardware sets it, a debugger checks it against the scratch slot.
                _ if register == Register::FlatScratch
                    && self.chip.has_architected_flat_scratch() =>
                {
                    scratch.to_le_bytes().into()
                }
                Err(Error::Register(_)) => continue,
                bytes => bytes?,
            };
            match record.address_of(register) {
                Some(at) => {
                    image[(at - record.start) as usize..][..bytes.len()].copy_from_slice(&bytes)
                }
                None => control.set(register, &bytes),
            }
        }
        image.extend(control.words.as_bytes());
        Ok(image)
    }
}

fn are_together((one, ..): &Resident, (other, ..): &Resident) -> bool {
    (one.dispatch, one.group) == (other.dispatch, other.group)
}

fn scratch_bytes(wave: &Wave, dispatch: &Dispatch) -> u64 {
    u64::from(dispatch.private_bytes).next_multiple_of(4) * u64::from(wave.architecture.wave_size())
}
