//! What orders the waves of running kernels: barriers, releases and acquires.
//!
//! In machine code a release is a wait for the wave's stores and then any write, and an acquire
//! is an atomic read and then an invalidation of the cache. Within a work-group, which shares a
//! cache, neither the wait nor the invalidation is needed.

use isa::{Counter, Generation};
use rustc_hash::{FxHashMap, FxHashSet};
use sim::{Synchronisation, WaveView};

use super::class::{Class, is_fence};
use super::stamps::{Stamp, Who};
use super::tasks::Tasks;
use crate::atlas::Atlas;
use crate::site::Now;

/// A wave keeps this many releases apart, and older ones only as a time.
const EXACT: usize = 16;

/// All that a wave had done by some moment, and its group before the last barrier.
#[derive(Clone, Copy)]
pub struct Release {
    who: Who,
    time: u64,
    flushed: u64,
}

impl Release {
    pub fn by(stamp: &Stamp) -> Self {
        Self { who: stamp.who, time: stamp.latest, flushed: stamp.flushed }
    }

    fn covers(&self, stamp: &Stamp, is_near: bool) -> bool {
        let needs_flush = !is_near && stamp.what.class == Class::Write && stamp.first < self.time;
        stamp.who.group() == self.who.group() && stamp.who.phase < self.who.phase
            || stamp.who.wave == self.who.wave
                && stamp.first <= self.time
                && (!needs_flush || stamp.first < self.flushed)
    }
}

/// The latest release of each wave, and the latest phase in which each group made one.
#[derive(Default)]
pub struct Released {
    waves: FxHashMap<u64, Release>,
    groups: FxHashMap<u64, u32>,
}

impl Released {
    pub fn add(&mut self, release: Release) {
        let known = self.waves.entry(release.who.wave).or_insert(release);
        if known.time < release.time {
            *known = Release { flushed: known.flushed.max(release.flushed), ..release };
        }
        let phase = self.groups.entry(release.who.group()).or_default();
        *phase = release.who.phase.max(*phase);
    }

    fn covers(&self, stamp: &Stamp, is_near: bool) -> bool {
        self.groups.get(&stamp.who.group()).is_some_and(|phase| stamp.who.phase < *phase)
            || self.waves.get(&stamp.who.wave).is_some_and(|release| release.covers(stamp, is_near))
    }

    pub fn keep_only_for<'a>(&mut self, stamps: impl Iterator<Item = &'a Stamp>) {
        if !self.groups.is_empty() {
            let groups: FxHashSet<u64> = stamps.map(|stamp| stamp.who.group()).collect();
            self.groups.retain(|group, _| groups.contains(group));
            self.waves.retain(|_, release| groups.contains(&release.who.group()));
        }
    }
}

/// The releases that a wave has heard of.
///
/// A flag tells of one release. A counter or a lock tells of many, and to keep that cheap it is
/// taken to tell of every release so far. That can hide a race, but never invents one.
#[derive(Clone, Default)]
struct Knowledge {
    releases: Vec<Release>,
    /// It knows every release of what was done up to this time.
    horizon: u64,
}

impl Knowledge {
    fn is_empty(&self) -> bool {
        self.horizon == 0 && self.releases.is_empty()
    }

    fn add(&mut self, release: Release) {
        match self.releases.iter_mut().find(|known| known.who.wave == release.who.wave) {
            Some(known) if known.time < release.time => *known = release,
            Some(_) => {}
            None => self.releases.push(release),
        }
        if self.releases.len() > EXACT {
            self.horizon = self.horizon.max(self.releases.remove(0).time);
        }
    }

    fn join(&mut self, other: &Self) {
        self.horizon = self.horizon.max(other.horizon);
        other.releases.iter().for_each(|release| self.add(*release));
    }

    fn covers(&self, stamp: &Stamp, is_near: bool, released: &Released) -> bool {
        self.releases.iter().any(|release| release.covers(stamp, is_near))
            || stamp.first <= self.horizon && released.covers(stamp, is_near)
    }
}

/// What a wave, or any wave of a group, has heard of, and the part of it that it has acquired.
#[derive(Default)]
pub struct Group {
    seen: Knowledge,
    acquired: Knowledge,
}

#[derive(Default)]
pub struct Wave {
    pub who: Who,
    known: Group,
    /// The time of its oldest store to global memory that it has not waited for.
    unflushed: Option<u64>,
    /// Likewise of its oldest since a fence, and of its latest relaxed read of LDS since one.
    unfenced_store: Option<u64>,
    pub unfenced_read: Option<u64>,
    /// When it last invalidated the cache, if that was since the last barrier.
    invalidated: Option<u64>,
    /// Whether it came to that barrier straight from an invalidation. AMD's grid barrier puts its
    /// fence there, before its atomics, and so the next barrier acquires what they have read.
    is_invalidated: bool,
    pub synchronises: bool,
    /// The times of its latest plain access and of its latest atomic write. A stamp cannot serve
    /// again across an access of the other sort.
    pub latest_plain: u64,
    pub latest_atomic: u64,
    /// The instructions by which it has stored, hashed to a bit each.
    pub stored: u64,
}

impl Wave {
    pub fn new(view: &WaveView, tasks: &Tasks) -> Self {
        let (task, wave, index) =
            (tasks.of(view.dispatch().id), view.id().0, view.index_in_group() as u8);
        Self::of(Who { task, wave, position: view.group_position(), phase: 0, index })
    }

    pub fn of(who: Who) -> Self {
        Self { who, ..Self::default() }
    }

    /// Whether an access happened before what this wave does now. Only a plain read of global
    /// memory can be served by a stale cache, and so needs an acquire.
    #[inline(always)]
    pub fn follows(&self, stamp: &Stamp, class: Class, tasks: &Tasks, released: &Released) -> bool {
        let (me, other) = (&self.who, &stamp.who);
        let is_near = other.task == me.task && other.group() == me.group();
        if is_near && (other.phase < me.phase || other.wave == me.wave)
            || tasks.follows(me.task, other.task)
        {
            return true;
        }
        let known =
            if class == Class::Read && !is_near { &self.known.acquired } else { &self.known.seen };
        !known.is_empty() && known.covers(stamp, is_near, released)
    }

    pub fn has_heard(&self) -> bool {
        !self.known.seen.is_empty()
    }

    pub fn flushed(&self, time: u64) -> u64 {
        self.unflushed.unwrap_or(time)
    }

    pub fn fenced(&self, time: u64) -> u64 {
        self.unfenced_store.unwrap_or(time).min(self.flushed(time))
    }

    pub fn note_store(&mut self, time: u64) {
        self.unflushed.get_or_insert(time);
        self.unfenced_store.get_or_insert(time);
    }

    pub fn fence(&mut self, group: &mut Group) {
        self.unfenced_store = None;
        if let Some(time) = self.unfenced_read.take() {
            self.hear_of_all(time, group);
        }
    }

    #[inline(always)]
    pub fn wait(&mut self, now: &Now, group: &mut Group, atlas: &Atlas) {
        let is_unfenced = self.unfenced_store.or(self.unfenced_read).is_some();
        if is_unfenced && !now.site.waits.waits.is_empty() && is_fence(now, atlas) {
            self.fence(group);
        }
        if self.unflushed.is_some() {
            let is_split = now.step.instruction.chip.generation > Generation::Gfx9;
            let counter = if is_split { Counter::Store } else { Counter::Load };
            if now.site.waits.waits.iter().any(|wait| wait.counter == counter && wait.pending == 0)
            {
                self.unflushed = None;
            }
        }
    }

    pub fn release(&self, time: u64) -> Release {
        Release { who: self.who, time, flushed: self.flushed(time) }
    }

    /// It has read, atomically, what another wave wrote.
    pub fn hear(&mut self, stamp: &Stamp, group: &mut Group) {
        if stamp.who.group() == self.who.group() {
            self.known.acquired.join(&group.acquired);
        }
        for seen in [&mut self.known.seen, &mut group.seen] {
            seen.add(Release::by(stamp));
        }
        if stamp.what.relays {
            self.hear_of_all(stamp.latest, group);
        }
    }

    pub fn hear_of_all(&mut self, time: u64, group: &mut Group) {
        for seen in [&mut self.known.seen, &mut group.seen] {
            seen.horizon = seen.horizon.max(time);
        }
    }

    pub fn acquire(&mut self, time: u64, group: &mut Group) {
        self.invalidated = Some(time);
        self.known.acquired.clone_from(&self.known.seen);
        group.acquired.join(&self.known.seen);
    }

    /// Its wait at a barrier is over.
    pub fn leave(&mut self, time: u64, synchronisation: Synchronisation, group: &mut Group) {
        match synchronisation {
            Synchronisation::Barrier | Synchronisation::BarrierWait => {
                self.who.phase = self.who.phase.saturating_add(1);
                self.known.seen.join(&group.seen);
                self.known.acquired.join(&group.acquired);
                if self.is_invalidated {
                    self.known.acquired.join(&group.seen);
                }
                self.is_invalidated =
                    self.invalidated.take().is_some_and(|it| it > self.latest_plain);
            }
            Synchronisation::Grid => self.hear_of_all(time, group),
            Synchronisation::BarrierSignal | Synchronisation::Cache => {}
        }
    }
}
