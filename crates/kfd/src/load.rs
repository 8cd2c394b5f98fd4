//! Finds the waves in a queue's save areas. Nothing that it reads is trusted.

use std::ops::Range;

use isa::{Chip, Generation};
use machine::{Address, Register, Space};
use target::{Error, Result};
use zerocopy::IntoBytes;

use crate::record::{Format, Header, IS_EVENT, IS_STATE, QueueTail, STACK_PREFIX};
use crate::{AgentEntry, Control, Memory, QueueEntry, Record};

/// Far beyond any GPU's.
const MOST_XCCS: u32 = 64;
const MOST_STACK_BYTES: u32 = 1 << 20;

/// A wave in a save area.
#[derive(Clone, Debug)]
pub struct Saved {
    pub record: Record,
    pub control: Control,
    /// Which of the queue's work-groups it is in.
    pub group: usize,
    /// How many waves of that work-group were saved before it.
    pub ordinal: u32,
    pub lds: Range<u64>,
    /// `None` if the queue's own record is missing.
    pub scratch: Option<Range<u64>>,
}

impl Saved {
    pub fn register(&self, memory: &dyn Memory, register: Register) -> Result<Vec<u8>> {
        let size =
            crate::architecture(self.control.chip, self.record.lanes).register_size(register);
        if let Some(index) = self.control.index_of(register) {
            return Ok(self.control.words[index..].as_bytes()[..size].into());
        }
        let is_freed =
            matches!(register, Register::Vector(_)) && self.control.has_freed_vector_registers();
        let mut bytes = vec![0; size];
        match self.record.address_of(register).map(|at| memory.read(at, &mut bytes)) {
            Some(Ok(())) if !is_freed => Ok(bytes),
            _ => Err(Error::Register(register)),
        }
    }

    /// Reads LDS or scratch, as a lane sees it.
    pub fn read(
        &self,
        memory: &dyn Memory,
        lane: u32,
        at: Address,
        bytes: &mut [u8],
    ) -> Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            let (here, left) = (at.wrapping_add(done as u64), bytes.len() - done);
            let (range, offset, length) = match here.space {
                Space::Local => (Some(&self.lds), here.offset, left),
                Space::PrivateWave => (self.scratch.as_ref(), here.offset, left),
                // The lanes are interleaved word by word.
                _ => {
                    let (word, byte) = (here.offset / 4, here.offset % 4);
                    let row = word.saturating_mul((4 * self.record.lanes).into());
                    let offset = row.saturating_add(u64::from(4 * lane) + byte);
                    (self.scratch.as_ref(), offset, left.min(4 - byte as usize))
                }
            };
            let start = range.and_then(|range| {
                let start = range.start.checked_add(offset)?;
                (start.checked_add(length as u64)? <= range.end).then_some(start)
            });
            let read = start.and_then(|at| memory.read(at, &mut bytes[done..][..length]).ok());
            read.ok_or(Error::Memory(here))?;
            done += length;
        }
        Ok(())
    }
}

/// What memory says about a suspended queue.
#[derive(Default)]
pub struct QueueState {
    /// The read and write indices, which are in the host's memory.
    pub indices: Option<[u64; 2]>,
    pub waves: Vec<Saved>,
    /// How many waves are listed, but have no registers in the memory.
    pub missing_waves: usize,
    /// How many save areas are absent or make no sense.
    pub bad_areas: usize,
}

impl QueueState {
    pub fn read(
        memory: &dyn Memory,
        chip: &'static Chip,
        agent: &AgentEntry,
        queue: &QueueEntry,
    ) -> Self {
        let tail = memory.get::<QueueTail>(queue.read_index_at).ok();
        let indices = tail.as_ref().zip(memory.get(queue.write_index_at).ok());
        let indices = indices.map(|(tail, write_index)| [tail.read_index, write_index]);
        let mut state = Self { indices, ..Self::default() };
        for xcc in 0..u64::from(agent.xccs.clamp(1, MOST_XCCS)) {
            let area = queue.save_area.wrapping_add(xcc * u64::from(queue.save_area_bytes));
            let scratch = |word| Some(scratch_slot(chip, agent, tail.as_ref()?, xcc, word));
            let known = state.waves.len();
            if state.read_area(memory, chip, area, &scratch).is_none() {
                state.waves.truncate(known);
                state.bad_areas += 1;
            }
        }
        state
    }

    fn read_area(
        &mut self,
        memory: &dyn Memory,
        chip: &'static Chip,
        area: u64,
        scratch: &dyn Fn(u32) -> Option<Range<u64>>,
    ) -> Option<()> {
        let (format, header) = (Format::of(chip), memory.get::<Header>(area).ok()?);
        let stack_end = header.stack_offset.checked_add(header.stack_bytes)?;
        if header.stack_bytes > MOST_STACK_BYTES
            || header.waves_offset.checked_sub(header.waves_bytes)? != stack_end
        {
            return None;
        }
        let mut stack = vec![0u32; header.stack_bytes as usize / 4];
        memory.read(area.checked_add(header.stack_offset.into())?, stack.as_mut_bytes()).ok()?;
        let (floor, mut end) =
            (area.checked_add(stack_end.into())?, area.checked_add(header.waves_offset.into())?);
        let mut group = self.waves.last().map_or(0, |wave| wave.group);
        let (mut words, mut state, mut lds, mut ordinal) =
            (stack.iter().skip(STACK_PREFIX), 0, 0..0, 0);
        while let Some(&word) = words.next() {
            if word & IS_EVENT != 0 {
                continue;
            } else if word & IS_STATE != 0 {
                state = word;
                if chip.generation > Generation::Gfx9 {
                    words.next();
                }
                continue;
            }
            let is_first = format.is_first.get(word) == 1;
            let record = Record::below(end, chip, state, is_first);
            end = Some(record.start).filter(|start| (floor..end).contains(start))?;
            ordinal += 1;
            if is_first {
                lds = record.lds()..record.lds() + u64::from(record.lds_bytes);
                (group, ordinal) = (group + 1, 0);
            }
            match memory.get(record.control) {
                Ok(words) => {
                    let (control, lds, scratch) =
                        (Control { chip, words }, lds.clone(), scratch(word));
                    self.waves.push(Saved { record, control, group, ordinal, lds, scratch });
                }
                Err(_) => self.missing_waves += 1,
            }
        }
        (end == floor).then_some(())
    }
}

/// The scratch memory of the wave that has this word in the control stack.
fn scratch_slot(
    chip: &Chip,
    agent: &AgentEntry,
    tail: &QueueTail,
    xcc: u64,
    word: u32,
) -> Range<u64> {
    let format = Format::of(chip);
    let bytes = u64::from(format.scratch_granules.get(tail.scratch_shape)) * format.scratch_granule;
    let engines = if chip.generation >= Generation::Gfx11 { 1 } else { agent.engines() };
    let per_engine = format.scratch_waves.get(tail.scratch_shape) / engines;
    let slot = per_engine * format.engine.get(word) + format.scratch_slot.get(word);
    let die = tail.scratch.wrapping_add(tail.scratch_bytes.wrapping_mul(xcc));
    let start = die.wrapping_add(u64::from(slot) * bytes);
    start..start.saturating_add(bytes * u64::from(format.has_scratch.get(word)))
}
