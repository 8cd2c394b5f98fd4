//! One access's visit to the cells that it touches.

use std::ops::Range;

use super::cells::{Cell, OTHERS, UPDATE, Visitor, WRITE};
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
    /// The number that its stamp was last given, and for what.
    own: Option<(What, u32)>,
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
        let (listens, origin, is_unchanged, latest, own) =
            (false, 0, None, Change::default(), None);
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
            own,
        }
    }

    #[inline(always)]
    fn number(&mut self, what: What) -> u32 {
        match self.own {
            Some((known, number)) if known == what => number,
            _ => {
                let is_plain = matches!(what.class, Class::Read | Class::Write);
                let since = if is_plain { self.wave.latest_atomic } else { self.wave.latest_plain };
                self.own.insert((what, self.stamps.number(&Stamp { what, ..self.stamp }, since))).1
            }
        }
    }

    fn change(&mut self, from: Cell, bytes: u8, repeats: bool) -> Change {
        let (class, me) = (self.stamp.what.class, &self.wave.who);
        let mut what = What { bytes, repeats, ..self.stamp.what };
        // The slots whose stamps are not before this access, and those that it makes needless.
        let (mut unordered, mut conflicts, mut to) = (0, 0, from);
        for (slot, number) in from.into_iter().enumerate().filter(|(_, number)| *number != 0) {
            let other = &self.stamps[number];
            let is_before = self.wave.follows(other, class, self.tasks, self.released);
            let is_shared = other.what.bytes & bytes != 0;
            if !is_before && is_shared {
                unordered |= 1 << slot;
                let is_echo = other.what.repeats
                    && class == Class::Read
                    && self.wave.stored & store_bit(other) != 0;
                conflicts |=
                    u8::from(class != Class::Poll && clash(&what, &other.what) && !is_echo) << slot;
            }
            let is_live =
                slot < OTHERS.start && is_shared && !self.tasks.follows(me.task, other.who.task);
            let is_own = other.who.wave == me.wave;
            what.relays |=
                is_live && slot == UPDATE && class.is_update() && (!is_own || other.what.relays);
            if is_live && self.listens && !is_own && self.encounters.heard.last() != Some(&number) {
                self.encounters.heard.push(number);
            }
            let is_like = other.what.class == class && is_before && slot != WRITE;
            if other.what.bytes & !bytes == 0 && (class.is_store() || is_like) {
                to[slot] = 0;
            }
        }
        let may_repeat = class.is_store()
            && (unordered & 1 << WRITE != 0 || self.stamps[from[WRITE]].what.repeats);
        if class == Class::Poll {
            return Change { from, bytes, to: from, conflicts, may_repeat };
        }
        let mut spare = self.number(what);
        if class != Class::Read {
            std::mem::swap(&mut to[if class.is_store() { WRITE } else { UPDATE }], &mut spare);
        }
        // With no room, the oldest stays: it is the least likely to be this group's own.
        if spare != 0 {
            to[if to[OTHERS.start] == 0 { OTHERS.start } else { OTHERS.start + 1 }] = spare;
        }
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
