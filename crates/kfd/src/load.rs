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
/// For all the control stacks of a queue together.
const MOST_STACK_BYTES: u32 = 4 << 20;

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
    /// The size of the control stacks that were walked, sound or not, which is what reading cost.
    pub stack_bytes: u32,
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
        if header.stack_bytes > MOST_STACK_BYTES - self.stack_bytes
            || header.waves_offset.checked_sub(header.waves_bytes)? != stack_end
        {
            return None;
        }
        self.stack_bytes += header.stack_bytes;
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

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Memory from address 0, which counts the bytes that are asked for.
    struct Counted(Vec<u8>, Cell<usize>);

    impl Memory for Counted {
        fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
            self.1.set(self.1.get() + bytes.len());
            let known = self.0.get(address as usize..).unwrap_or_default();
            let length = known.len().min(bytes.len());
            bytes[..length].copy_from_slice(&known[..length]);
            let missing = Error::Memory(Address::global(address + length as u64));
            if length == bytes.len() { Ok(()) } else { Err(missing) }
        }
    }

    #[test]
    fn a_damaged_count_of_dies_cannot_multiply_the_work() {
        let (stack_offset, stack_bytes) = (size_of::<Header>() as u32, 1 << 20);
        let waves_offset = stack_offset + stack_bytes;
        let header = Header { stack_offset, stack_bytes, waves_offset, ..Header::default() };
        let stack = vec![IS_EVENT; stack_bytes as usize / 4];
        let memory = Counted([header.as_bytes(), stack.as_bytes()].concat(), Cell::new(0));
        let mut agent = AgentEntry::default();
        agent.xccs = u32::MAX;
        let chip = Chip::from_name("gfx90a").unwrap();
        let state = QueueState::read(&memory, chip, &agent, &QueueEntry::default());
        assert!(state.bad_areas > 0 && memory.1.get() < 5 << 20);
    }

    #[test]
    fn a_name_is_read_no_further_than_it_goes() {
        let memory = Counted([&b"short\0"[..], &[b'x'; 600]].concat(), Cell::new(0));
        assert_eq!(<dyn Memory>::text(&memory, 0), b"short");
        assert!(memory.1.get() <= 256);
        assert_eq!(<dyn Memory>::text(&memory, 6), [b'x'; 600]);
    }
}
