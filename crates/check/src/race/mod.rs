//! Races, by happens-before: two accesses race if nothing orders them, however this run went.
//!
//! Each word of global memory and LDS has a cell that names the stamps of its latest accesses.
//! `tasks` orders whole dispatches and copies, and `order` the waves of those that are running.

mod cells;
mod class;
mod order;
mod stamps;
mod tasks;
mod visit;

use std::ops::Range;
use std::sync::Arc;

use machine::gpu::{Access, OtherAccess, WaveId};
use machine::{Address, LaneMask, Space};
use sim::{Actor, MemoryAccess, Synchronisation};

pub use cells::Cells;
use class::Class;
pub use class::Facts;
pub use order::{Group, Wave};
use order::{Release, Released};
use stamps::{Stamp, Stamps, What, Who};
use tasks::Tasks;
use visit::{Encounters, Visit};

use crate::atlas::{Atlas, Spot};
use crate::log::{Hit, Log};
use crate::memory::{Extent, Heap, Located, Memory, Piece, Shadow, Subject, deed, overlap};
use crate::registers::Span;
use crate::site::Now;
use crate::{Kind, Place};

#[derive(Default)]
pub struct Races {
    pub tasks: Tasks,
    stamps: Stamps,
    released: Released,
    /// Kept for the sake of their storage.
    encounters: Encounters,
}

#[inline(always)]
fn visit(shadow: &mut Shadow, addresses: &Range<u64>, visitor: &mut Visit) {
    let offsets = shadow.offsets(addresses);
    visitor.origin = addresses.start - offsets.start;
    shadow.cells.visit(&offsets, visitor);
}

impl Races {
    pub fn access(
        &mut self,
        now: &Now,
        access: &MemoryAccess,
        located: &Located,
        memory: &mut Memory,
        (wave, group): (&mut Wave, &mut Group),
        log: &mut Log,
    ) {
        let (class, time) = (Class::of(now, access, &log.atlas), now.step.time);
        let what = What {
            class,
            relays: class != Class::Read && wave.has_heard(),
            synchronises: class == Class::Write && wave.synchronises,
            ..What::default()
        };
        let is_relaxed = class.is_update() && class::is_relaxed_call(now, &log.atlas);
        // What is released through LDS stays in the group, whose waves share their cache.
        let flushed = match access.space {
            Space::Global if is_relaxed => wave.fenced(time),
            Space::Global => wave.flushed(time),
            _ => time,
        };
        let stamp =
            Stamp { who: wave.who, what, spot: now.spot, first: time, latest: time, flushed };
        let mut listens = class == Class::Poll || class.is_update() && access.result.is_some();
        if is_relaxed && access.space == Space::Local {
            (wave.unfenced_read, listens) = (Some(time), false);
        }

        let mut changing = None;
        let mut is_unchanged = |range: Range<u64>| {
            let changed = changing.get_or_insert_with(|| changed_bytes(now, access));
            changed.iter().all(|bytes| overlap(bytes, &range).is_none())
        };
        let mut visitor = Visit::new(self, wave, stamp);
        visitor.listens = listens;
        visitor.is_unchanged = Some(&mut is_unchanged);
        for piece in &located.pieces {
            visit(memory.shadow(piece), &piece.range, &mut visitor);
        }
        if !self.encounters.conflicts.is_empty() {
            self.report(now, access, &stamp, memory, log);
        }

        if matches!(class, Class::Read | Class::Write) {
            wave.latest_plain = time;
        } else if class != Class::Poll {
            (wave.latest_atomic, wave.synchronises) = (time, true);
            self.released.add(Release::by(&stamp));
        }
        if class.is_store() {
            wave.stored |= visit::store_bit(&stamp);
        }
        if class == Class::Write && access.space == Space::Global {
            wave.note_store(time);
        }
        if listens {
            self.listen(wave, group);
            // The host may pass on what any wave has told it.
            if matches!(memory, Memory::Global(heap) if located.pieces.iter().any(|it| heap.is_host_memory(it.region)))
            {
                wave.hear_of_all(time, group);
            }
        }
    }

    fn listen(&mut self, wave: &mut Wave, group: &mut Group) {
        self.encounters.heard.sort_unstable();
        self.encounters.heard.dedup();
        for stamp in self.encounters.heard.drain(..).map(|number| &self.stamps[number]) {
            if stamp.who.task != wave.who.task {
                self.tasks.inherit(wave.who.task, stamp.who.task);
            }
            self.released.add(Release::by(stamp));
            wave.hear(stamp, group);
        }
    }

    #[cold]
    fn report(
        &mut self,
        now: &Now,
        access: &MemoryAccess,
        own: &Stamp,
        memory: &Memory,
        log: &mut Log,
    ) {
        for (number, range) in self.encounters.conflicts.drain(..) {
            let other = &self.stamps[number];
            if now.step.wave.is_internal() && other.who.task == own.who.task {
                continue;
            }
            let lanes = if access.scalar { now.active_lanes() } else { lanes_in(access, &range) };
            let address = Address::new(access.space, range.start);
            let other_access =
                OtherAccess { wave: WaveId(other.who.wave), pc: other.spot.pc, address };
            let hit = Hit {
                other: (other.spot != Spot::NONE).then_some(other_access),
                ..Hit::of(Kind::Race, now, lanes, other.spot)
            };
            log.report(hit, |atlas| {
                let here = atlas.here(now, lanes, &deed(access.kind, access.bytes.into()));
                finding(
                    own,
                    other,
                    here,
                    &Subject::at(now, memory, range.start, atlas),
                    range.start,
                    atlas,
                )
            });
        }
    }

    /// A wave comes to a barrier or a fence.
    pub fn arrive(
        &mut self,
        now: &Now,
        synchronisation: Synchronisation,
        (wave, group): (&mut Wave, &mut Group),
    ) {
        if now.site.race.is_wide_fence {
            wave.synchronises = true;
            wave.fence(group);
        }
        if now.site.race.acquires {
            wave.acquire(now.step.time, group);
        } else if synchronisation == Synchronisation::Grid {
            wave.latest_atomic = now.step.time;
            self.released.add(wave.release(now.step.time));
        }
    }

    /// One side of a copy by the runtime.
    pub fn copy(&mut self, by: Actor, kind: Access, piece: &Piece, heap: &mut Heap, log: &mut Log) {
        let shadow = heap.shadow(piece.region);
        let Actor::Copy(number) = by else {
            return shadow.cells.forget(&shadow.offsets(&piece.range));
        };
        let wave = Wave::of(Who { task: self.tasks.copy(number), ..Who::default() });
        let what = What {
            class: if kind == Access::Read { Class::Read } else { Class::Write },
            ..What::default()
        };
        let own = Stamp { who: wave.who, what, ..Stamp::default() };
        visit(shadow, &piece.range, &mut Visit::new(self, &wave, own));
        for (number, range) in self.encounters.conflicts.drain(..) {
            let other = &self.stamps[number];
            let Some(extent) = heap.nearest(range.start) else { continue };
            log.report(Hit::of_runtime(Kind::Race, other.spot), |atlas| {
                let here = atlas.place(Spot::NONE, what.class.noun());
                finding(&own, other, here, &Subject::of_extent(&extent, None), range.start, atlas)
            });
        }
    }

    /// Reports the accesses that a free does not wait for.
    pub fn free(&mut self, by: Actor, freed: &Arc<Extent>, heap: &mut Heap, log: &mut Log) {
        let is_seen = freed.freed.as_ref().is_some_and(|stack| !stack.is_empty());
        let Some(piece) = heap.locate(&freed.range, false).filter(|_| is_seen) else { return };
        let (shadow, mut latest, mut numbers) = (heap.shadow(piece.region), [0; 4], Vec::new());
        for cell in shadow.cells.within(shadow.offsets(&piece.range)) {
            if std::mem::replace(&mut latest, *cell) != latest {
                let is_open = |number: &u32| {
                    *number != 0 && !self.tasks.has_awaited(by, self.stamps[*number].who.task)
                };
                numbers.extend(latest.into_iter().filter(is_open));
            }
        }
        numbers.sort_unstable();
        numbers.dedup();
        for other in numbers.into_iter().map(|number| &self.stamps[number]) {
            log.report(Hit::of_runtime(Kind::UseAfterFree, other.spot), |atlas| {
                let (subject, noun) = (Subject::of_extent(freed, None), other.what.class.noun());
                let message =
                    format!("{noun} of {}, and the free does not wait for it", subject.name());
                subject.finding(
                    Kind::UseAfterFree,
                    message,
                    vec![place_of(other, noun, atlas)],
                    atlas,
                )
            });
        }
    }

    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.stamps.is_crowded()
    }

    #[cold]
    pub fn collect(&mut self, memories: Vec<&mut Cells>) {
        self.released.keep_only_for(self.stamps.collect(memories));
    }
}

fn lanes_in(access: &MemoryAccess, range: &Range<u64>) -> LaneMask {
    access
        .lanes
        .iter()
        .filter(|lane| overlap(&Located::range(access, *lane), range).is_some())
        .collect()
}

/// The runs of a store's bytes that are not what memory holds.
fn changed_bytes(now: &Now, access: &MemoryAccess) -> Vec<Range<u64>> {
    let (wave, shift) = (&now.step.wave, now.site.taint.shift);
    let mut changed: Vec<Range<u64>> = Vec::new();
    for lane in access.lanes.iter() {
        let (range, mut buffer) = (Located::range(access, lane), [0; 16]);
        let mut held = buffer.get_mut(..access.bytes as usize);
        held.take_if(|held| !wave.read(lane, access.address(lane), held));
        let Some((data, held)) = access.data.zip(held) else {
            changed.push(range);
            continue;
        };
        let stored = Span::of(data)
            .iter()
            .flat_map(|it| (it.read(wave.registers(), lane) >> shift).to_le_bytes());
        for (at, _) in range.zip(stored.zip(held)).filter(|(_, (new, old))| new != *old) {
            match changed.last_mut() {
                Some(run) if run.end == at => run.end += 1,
                _ => changed.push(at..at + 1),
            }
        }
    }
    changed
}

fn place_of(stamp: &Stamp, what: &str, atlas: &Atlas) -> Place {
    atlas.place(stamp.spot, what).by_wave(stamp.who.position, stamp.who.index.into())
}

fn finding(
    own: &Stamp,
    other: &Stamp,
    here: Place,
    subject: &Subject,
    address: u64,
    atlas: &Atlas,
) -> crate::Finding {
    let (rival, remedy) = match (own.who, other.who) {
        (me, it) if me.task != it.task => ("in another stream", "no event or synchronisation"),
        (me, it) if me.group() != it.group() => ("by another work-group", "no release and acquire"),
        _ => ("by another wave", "no barrier"),
    };
    let (noun, other_noun) = (own.what.class.noun(), other.what.class.noun());
    let message =
        format!("{noun} races with an earlier {other_noun} {rival}, {}", subject.relation(address));
    let earlier = place_of(other, &format!("the earlier {other_noun}, with {remedy} since"), atlas);
    subject.finding(Kind::Race, message, vec![here, earlier], atlas)
}
