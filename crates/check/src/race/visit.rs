//! One access's visit to the cells that it touches.

use std::ops::Range;

use super::cells::{Cell, NEWER, OLDER, UPDATE, Visitor, WRITE};
use super::class::Class;
use super::order::{Released, Wave};
use super::stamps::{Stamp, Stamps, What};
use super::tasks::Tasks;

/// What an access does to a cell. Neighbouring cells are mostly equal, so it is worked out once.
#[derive(Clone, Copy, Default)]
struct Change {
    from: Cell,
    bytes: u8,
    to: Cell,
    /// A bit for each of the old cell's stamps that it races with.
    conflicts: u8,
    /// Whether it would be no race if it stored the value that is there.
    may_repeat: bool,
}

#[derive(Clone, Copy, Default)]
struct Relation {
    number: u32,
    bytes: u8,
    flags: u8,
}

const CONFLICTS: u8 = 1;
/// As the latest write, it excuses a store of the same value.
const MAY_REPEAT: u8 = 2;
/// As the latest update, its release goes on in this one.
const IS_RELAYED: u8 = 4;
/// As the latest write or update, it is what this access reads atomically.
const IS_HEARD: u8 = 8;
/// There is no need to remember it beside this one.
const IS_REPLACED: u8 = 16;

/// What a visit comes upon.
#[derive(Default)]
pub struct Encounters {
    /// The stamps that it races with, and at which addresses.
    pub conflicts: Vec<(u32, Range<u64>)>,
    /// The writes that an atomic read has read.
    pub heard: Vec<u32>,
}

pub struct Visit<'a> {
    stamps: &'a mut Stamps,
    tasks: &'a Tasks,
    released: &'a Released,
    wave: &'a Wave,
    stamp: Stamp,
    encounters: &'a mut Encounters,
    /// Whether it reads atomically.
    pub listens: bool,
    /// What to add to an offset in the cells to make an address.
    pub origin: u64,
    /// Whether it stores to a range the bytes that are there already.
    pub is_unchanged: Option<&'a mut dyn FnMut(Range<u64>) -> bool>,
    latest: Change,
    /// Some that have been worked out, by the stamp's number.
    relations: [Relation; 32],
    /// The numbers that its own stamp was last given, without relaying and with, and for what.
    own: [(u8, u32); 2],
}

/// The bit that stands for a store's instruction in `Wave::stored`.
pub fn store_bit(stamp: &Stamp) -> u64 {
    1 << (stamp.spot.pc / 4 % 61)
}

/// Whether two accesses to the same bytes need to be ordered.
#[inline(always)]
fn clash(a: &What, b: &What) -> bool {
    use Class::{Compare, Exchange, Read, Write};
    let (plain, other) =
        if a.class == Write || a.class == Read && b.class != Write { (a, b) } else { (b, a) };
    match (plain.class, other.class) {
        (Read, Read | Compare) => false,
        // An atomic on part of a word is made of a compare-and-swap on all of it.
        (Write, Compare) if plain.bytes != 0xf => false,
        // This may be the store that opens a lock.
        (Write, Compare | Exchange) => !plain.synchronises,
        (Read | Write, _) => true,
        _ => false,
    }
}

impl<'a> Visit<'a> {
    pub fn new(races: &'a mut super::Races, wave: &'a Wave, stamp: Stamp) -> Self {
        let super::Races { stamps, tasks, released, encounters } = races;
        let (listens, origin, is_unchanged, latest, relations, own) = Default::default();
        Self {
            stamps,
            tasks,
            released,
            wave,
            stamp,
            encounters,
            listens,
            origin,
            is_unchanged,
            latest,
            relations,
            own,
        }
    }

    #[inline(always)]
    fn number(&mut self, bytes: u8, relays: bool, repeats: bool) -> u32 {
        let (key, slot) = (bytes | u8::from(repeats) << 4, usize::from(relays));
        if self.own[slot].0 != key {
            let what = What { bytes, relays, repeats, ..self.stamp.what };
            let is_plain = matches!(what.class, Class::Read | Class::Write);
            let since = if is_plain { self.wave.latest_atomic } else { self.wave.latest_plain };
            self.own[slot] = (key, self.stamps.number(&Stamp { what, ..self.stamp }, since));
        }
        self.own[slot].1
    }

    /// What an earlier access is to this one, as a set of the flags above.
    #[inline(always)]
    fn relation(&mut self, number: u32, bytes: u8) -> u8 {
        let index = number as usize % self.relations.len();
        if self.relations[index].number != number || self.relations[index].bytes != bytes {
            self.relations[index] = Relation { number, bytes, flags: self.relate(number, bytes) };
        }
        self.relations[index].flags
    }

    #[inline(never)]
    fn relate(&self, number: u32, bytes: u8) -> u8 {
        if number == 0 {
            return 0;
        }
        let (what, me, other) =
            (What { bytes, ..self.stamp.what }, &self.wave.who, &self.stamps[number]);
        let (class, is_shared) = (what.class, other.what.bytes & bytes != 0);
        let is_before = self.wave.follows(other, class, self.tasks, self.released);
        let is_echo =
            other.what.repeats && class == Class::Read && self.wave.stored & store_bit(other) != 0;
        let (is_live, is_own) =
            (is_shared && !self.tasks.follows(me.task, other.who.task), other.who.wave == me.wave);
        let is_covered = other.what.bytes & !bytes == 0;
        let flag = |flag, holds: bool| if holds { flag } else { 0 };
        flag(
            CONFLICTS,
            !is_before
                && is_shared
                && class != Class::Poll
                && clash(&what, &other.what)
                && !is_echo,
        ) | flag(MAY_REPEAT, class.is_store() && (!is_before && is_shared || other.what.repeats))
            | flag(IS_RELAYED, is_live && class.is_update() && (!is_own || other.what.relays))
            | flag(IS_HEARD, is_live && self.listens && !is_own)
            | flag(
                IS_REPLACED,
                is_covered && (class.is_store() || other.what.class == class && is_before),
            )
    }

    #[inline(always)]
    fn change(&mut self, from: Cell, bytes: u8, repeats: bool) -> Change {
        let class = self.stamp.what.class;
        let (mut flags, mut conflicts, mut to) = ([0; 4], 0, from);
        for slot in 0..from.len() {
            flags[slot] = self.relation(from[slot], bytes);
            conflicts |= (flags[slot] & CONFLICTS) << slot;
            to[slot] = if flags[slot] & IS_REPLACED != 0 { 0 } else { from[slot] };
        }
        for slot in [WRITE, UPDATE] {
            if flags[slot] & IS_HEARD != 0 && self.encounters.heard.last() != Some(&from[slot]) {
                self.encounters.heard.push(from[slot]);
            }
        }
        let may_repeat = flags[WRITE] & MAY_REPEAT != 0;
        if class == Class::Poll {
            return Change { from, bytes, to: from, conflicts, may_repeat };
        }
        let mut spare =
            self.number(bytes, self.stamp.what.relays | (flags[UPDATE] & IS_RELAYED != 0), repeats);
        if class.is_store() {
            std::mem::swap(&mut to[WRITE], &mut spare);
        } else if class != Class::Read {
            std::mem::swap(&mut to[UPDATE], &mut spare);
        }
        // With no room, the oldest stays: it is the least likely to be this group's own.
        let (older, newer) = (to[OLDER], to[NEWER]);
        to[OLDER] = if older == 0 { spare } else { older };
        to[NEWER] = if older != 0 && spare != 0 { spare } else { newer };
        Change { from, bytes, to, conflicts, may_repeat }
    }

    #[inline(always)]
    fn recall(&mut self, cell: &Cell, bytes: u8) {
        if self.latest.from != *cell || self.latest.bytes != bytes {
            self.latest = self.change(*cell, bytes, false);
        }
    }

    #[cold]
    fn conflict(&mut self, cell: &mut Cell, offset: u64, bytes: u8) {
        let (Change { from, conflicts, may_repeat, .. }, word) =
            (self.latest, self.origin + offset);
        let range =
            word + u64::from(bytes.trailing_zeros())..word + u64::from(8 - bytes.leading_zeros());
        if may_repeat
            && self.is_unchanged.as_mut().is_some_and(|is_unchanged| is_unchanged(range.clone()))
        {
            return *cell = self.change(from, bytes, true).to;
        }
        for (_, number) in
            from.into_iter().enumerate().filter(|(slot, _)| conflicts >> slot & 1 != 0)
        {
            let mut known = self.encounters.conflicts.iter_mut().rev().take(from.len());
            match known.find(|(other, run)| *other == number && run.end == range.start) {
                Some((_, run)) => run.end = range.end,
                None => self.encounters.conflicts.push((number, range.clone())),
            }
        }
    }
}

impl Visitor for Visit<'_> {
    #[inline(always)]
    fn chunk(&mut self, cell: &mut Cell) -> bool {
        self.recall(cell, 0xf);
        let is_quiet = self.latest.conflicts == 0;
        if is_quiet {
            *cell = self.latest.to;
        }
        is_quiet
    }

    #[inline(always)]
    fn word(&mut self, cell: &mut Cell, offset: u64, bytes: u8) {
        self.recall(cell, bytes);
        *cell = self.latest.to;
        if self.latest.conflicts != 0 {
            self.conflict(cell, offset, bytes);
        }
    }
}
