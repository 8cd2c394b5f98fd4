//! Finds the last write to a register or to a byte of memory.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use alu::Registers;
use isa::{RegisterRange, slot};
use machine::gpu::{Access, StopReason, WaveId};
use machine::{Address, Register, Space};
use rustc_hash::FxHashMap;

use super::operand::{self, Write};
use super::{Link, Number, Source};
use crate::history::{Edit, Entry, Moment};
use crate::kernel::Kernel;
use crate::{Error, MemoryAccess, Observer, Result, Simulator, Step, WaveView};

/// How many writes to one place a replay keeps, and how many are kept for all places.
const MOST_WRITES: usize = 1 << 15;
const MOST_KNOWN: usize = 1 << 19;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    Row(u16),
    Slot(u8),
    Byte(Address),
}

impl Holder {
    pub fn of(register: Register) -> Option<Self> {
        Some(match register {
            Register::Vector(number) => Self::Row(number),
            Register::Accumulator(number) => Self::Row(Registers::FIRST_ACCUMULATOR + number),
            Register::Scalar(number) => Self::Slot(number as u8),
            Register::Trap(number) => Self::Slot(slot::TTMP + number as u8),
            Register::Vcc => Self::Slot(slot::VCC),
            Register::M0 => Self::Slot(slot::M0),
            Register::Exec => Self::Slot(slot::EXEC),
            _ => return None,
        })
    }

    /// Its position among some registers.
    pub fn word_in(self, range: RegisterRange) -> Option<u8> {
        let (number, first, count) = match (self, range) {
            (Self::Row(row), RegisterRange::Vector { first, count }) => (row, first, count),
            (Self::Row(row), RegisterRange::Accumulator { first, count }) => {
                (row.checked_sub(Registers::FIRST_ACCUMULATOR)?, first, count)
            }
            (Self::Slot(slot), RegisterRange::Scalar { first, count }) => {
                (slot.into(), first, count)
            }
            _ => return None,
        };
        number.checked_sub(first.into()).filter(|word| *word < count.into()).map(|word| word as u8)
    }

    /// The register or byte so many on.
    pub fn plus(self, count: i8) -> Self {
        match self {
            Self::Row(row) => Self::Row(row.wrapping_add_signed(count.into())),
            Self::Slot(slot) => Self::Slot(slot.wrapping_add_signed(count)),
            Self::Byte(address) => Self::Byte(address.wrapping_add(i64::from(count) as u64)),
        }
    }

    /// A register's value, or as many bytes of memory as are asked for, up to 4.
    pub fn read(self, wave: &WaveView, lane: u32, bytes: u32) -> u32 {
        match self {
            Self::Row(row) => wave.registers().row(row)[lane as usize],
            Self::Slot(slot) => wave.registers().scalar(slot),
            Self::Byte(address) => {
                let mut word = [0; 4];
                wave.read(lane, address, &mut word[..bytes.min(4) as usize]);
                u32::from_le_bytes(word)
            }
        }
    }
}

pub(super) fn row_register(row: u16) -> Register {
    row.checked_sub(Registers::FIRST_ACCUMULATOR)
        .map_or(Register::Vector(row), Register::Accumulator)
}

pub(super) fn slot_register(number: u8) -> Register {
    match number {
        ..slot::VCC => Register::Scalar(number.into()),
        slot::VCC..slot::TTMP => Register::Vcc,
        slot::TTMP..slot::M0 => Register::Trap((number - slot::TTMP).into()),
        slot::M0..slot::EXEC => Register::M0,
        _ => Register::Exec,
    }
}

/// A place, with all that gives it meaning.
#[derive(Clone)]
pub(super) struct Target {
    pub wave: WaveId,
    /// The ids of the waves that share its LDS.
    group: Range<u64>,
    pub kernel: Arc<Kernel>,
    pub lane: u32,
    pub holder: Holder,
}

impl Target {
    pub fn new(wave: &WaveView, lane: u32, holder: Holder) -> Self {
        let place = &wave.group.place;
        let group = place.first_wave.0..place.first_wave.0 + u64::from(place.slots.count_ones());
        Self { wave: wave.id(), group, kernel: Arc::clone(&place.kernel), lane, holder }
    }

    /// What two targets share if they are the same place.
    fn key(&self) -> Key {
        match self.holder {
            Holder::Byte(Address { space: Space::Global, .. }) => (self.holder, 0, 0),
            Holder::Byte(Address { space: Space::Local, .. }) => (self.holder, self.group.start, 0),
            _ => (self.holder, self.wave.0, self.lane),
        }
    }

    fn can_be_written_by(&self, wave: WaveId) -> bool {
        match self.holder {
            Holder::Byte(Address { space: Space::Global, .. }) => true,
            Holder::Byte(Address { space: Space::Local, .. }) => self.group.contains(&wave.0),
            _ => wave == self.wave,
        }
    }

    /// The lanes of an access that write the target's byte, each with where in its bytes that is.
    pub fn written_by(&self, access: &MemoryAccess) -> Vec<(u32, u32)> {
        let Holder::Byte(address) = self.holder else { return Vec::new() };
        if access.kind == Access::Read || access.space != address.space {
            return Vec::new();
        }
        let lanes = access
            .lanes
            .iter()
            .filter(|lane| address.space != Space::PrivateLane || *lane == self.lane);
        let within = |lane: u32| address.offset.wrapping_sub(access.addresses[lane as usize]);
        lanes
            .filter(|lane| within(*lane) < access.bytes.into())
            .map(|lane| (lane, within(lane) as u32))
            .collect()
    }

    fn is_changed_by(&self, edit: &Edit) -> bool {
        let covers = |start: Address, bytes: &[u8]| matches!(self.holder, Holder::Byte(at) if at.space == start.space && at.offset.wrapping_sub(start.offset) < bytes.len() as u64);
        match edit {
            Edit::Register { wave, register, .. } => {
                *wave == self.wave && Holder::of(*register) == Some(self.holder)
            }
            Edit::Own { lane, address, bytes } => {
                let is_own_lane = address.space == Space::Local || lane.index == self.lane;
                self.can_be_written_by(lane.wave) && is_own_lane && covers(*address, bytes)
            }
            Edit::Global(patch) => covers(Address::global(patch.address), &patch.bytes),
        }
    }
}

/// A link, and what it had the value from or else why there is nothing.
pub(super) type Explained = (Link, std::result::Result<Input, Source>);

#[derive(Clone)]
pub(super) struct Input {
    pub target: Target,
    /// When the target held it.
    pub moment: Moment,
    /// Unless the link only moved it.
    pub number: Option<Number>,
}

#[derive(Clone)]
pub(super) enum Found {
    Wave(Box<Explained>),
    Outside,
    Nothing,
}

type Key = (Holder, u64, u32);

/// What replays have shown so far. A chain through a loop comes to the same few places again and
/// again, and must not cost a replay each time.
#[derive(Default)]
pub(super) struct Known {
    places: FxHashMap<Key, Writes>,
    count: usize,
}

/// All the writes to one place within a stretch, oldest first.
struct Writes {
    within: Range<Moment>,
    list: Vec<(Moment, Found)>,
}

struct Finder {
    target: Target,
    /// By site: the registers that it writes, once they are known.
    writes: Vec<Option<Vec<RegisterRange>>>,
    /// The write that the current instruction is making.
    pending: Option<Write>,
    /// What the target's word held before it.
    old: u32,
    found: VecDeque<(Moment, Found)>,
}

impl Finder {
    fn may_write(&mut self, step: &Step) -> bool {
        if let Holder::Byte(_) = self.target.holder {
            return !step.accesses.is_empty();
        }
        if self.writes.len() <= step.site {
            self.writes.resize(step.site + 1, None);
        }
        let writes = self.writes[step.site].get_or_insert_with(|| step.instruction.writes());
        writes.iter().any(|range| self.target.holder.word_in(*range).is_some())
    }
}

impl Observer for Finder {
    fn before(&mut self, step: &Step) -> Option<StopReason> {
        self.pending = self.may_write(step).then(|| operand::explain(step, &self.target)).flatten();
        self.old = self.pending.as_ref()?.value(&step.wave) as u32;
        None
    }

    fn after(&mut self, step: &Step) -> Option<StopReason> {
        let write = self.pending.take()?;
        let value = write.value(&step.wave);
        // An atomic that leaves memory as it was, such as a failed attempt at a lock, is no source.
        if write.is_update() && value as u32 == self.old {
            return None;
        }
        let write = write.decisive(value);
        let link = Link {
            moment: step.time - 1,
            wave: step.wave.describe(),
            lane: write.lane,
            pc: step.pc,
            calls: step.wave.wave.call_stack(),
            kind: write.kind,
            instruction: step.instruction.op.name(),
            value: write.float.map(|float| Number { bits: value, float: Some(float) }),
            operands: write.operands.clone(),
        };
        let moment = link.moment + u64::from(write.is_from_own_instruction(value));
        let next = write.source(value).map(|(lane, holder, number)| Input {
            target: Target::new(&step.wave, lane, holder),
            moment,
            number,
        });
        if self.found.len() == MOST_WRITES {
            self.found.pop_front();
        }
        self.found.push_back((link.moment, Found::Wave(Box::new((link, next)))));
        None
    }
}

impl Simulator {
    pub(super) fn last_write(
        &mut self,
        target: &Target,
        mut before: Moment,
        known: &mut Known,
        give_up: &dyn Fn() -> bool,
    ) -> Result<Found> {
        loop {
            let covers = |it: &&Writes| it.within.start < before && before <= it.within.end;
            if let Some(Writes { within, list }) = known.places.get(&target.key()).filter(covers) {
                let earlier = &list[..list.partition_point(|(moment, _)| *moment < before)];
                match earlier.last() {
                    Some((_, found)) => return Ok(found.clone()),
                    None => before = within.start,
                }
            }
            let Some(stretch) = self.stretch_before(before) else { return Ok(Found::Nothing) };
            if give_up() {
                return Err(Error::Interrupted);
            }
            if known.count > MOST_KNOWN {
                *known = Known::default();
            }
            let writes = self.writes(target, stretch)?;
            known.count += writes.list.len();
            known.places.insert(target.key(), writes);
        }
    }

    /// Those in a stretch that starts at a checkpoint, or if they are many, in its last part.
    fn writes(&mut self, target: &Target, mut within: Range<Moment>) -> Result<Writes> {
        if let Holder::Byte(Address { space: Space::Global, offset }) = target.holder
            && !self.surroundings.memory.was_written(offset, within.clone())
        {
            return Ok(Writes { within, list: Vec::new() });
        }
        let is_wanted = |wave| target.can_be_written_by(wave);
        let (writes, found) = (Vec::new(), VecDeque::new());
        let finder = Finder { target: target.clone(), writes, pending: None, old: 0, found };
        let mut list = Vec::from(self.observe_turns(within.clone(), finder, &is_wanted)?.found);
        if list.len() == MOST_WRITES {
            within.start = list[0].0;
        }
        list.extend(self.entries(within.clone()).filter_map(|(moment, entry)| match &*entry {
            Entry::Edit(edit) if target.is_changed_by(edit) => Some((moment, Found::Outside)),
            _ => None,
        }));
        list.sort_by_key(|(moment, _)| *moment);
        Ok(Writes { within, list })
    }
}
