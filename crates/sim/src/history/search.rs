//! Questions about the past, answered by replaying the stretches that could hold the answer.

use std::collections::VecDeque;
use std::ops::Range;

use machine::LaneMask;
use machine::gpu::{DispatchId, StopReason, WaveId};
use serde::{Deserialize, Serialize};

use super::replay::Audience;
use super::{Entry, Moment, Turn};
use crate::group::Group;
use crate::observe::Observers;
use crate::{Error, Observer, Result, Simulator, Step};

/// The most footprints in one trail.
const LONGEST_TRAIL: usize = 1 << 16;

/// A wave, about to execute an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    pub moment: Moment,
    pub pc: u64,
    pub exec: LaneMask,
    /// How many calls it is in.
    pub depth: u32,
}

/// A place where a wave would stop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    /// Just before the instruction, whatever the reason: going backwards, that is where a write
    /// has just been undone.
    pub moment: Moment,
    pub wave: WaveId,
    pub reason: StopReason,
}

/// Observes the turns of some waves.
pub(super) struct Only<'a>(pub &'a dyn Fn(WaveId) -> bool);

impl Audience for Only<'_> {
    fn observes(&self, group: &Group, wave: u32) -> bool {
        self.0(group.shared.wave_id(wave))
    }
}

#[derive(Default)]
struct Trail(VecDeque<Footprint>);

impl Observer for Trail {
    fn before(&mut self, step: &Step) -> Option<StopReason> {
        if self.0.len() == LONGEST_TRAIL {
            self.0.pop_front();
        }
        let (exec, depth) = (step.wave.active_lanes(), step.wave.calls().len() as u32);
        self.0.push_back(Footprint { moment: step.time, pc: step.pc, exec, depth });
        None
    }
}

#[derive(Default)]
struct LastHit(Option<Hit>);

impl Audience for LastHit {
    fn observes(&self, group: &Group, _wave: u32) -> bool {
        !group.is_internal()
    }

    fn stopped(&mut self, now: Moment, wave: WaveId, reason: StopReason) {
        let moment = if reason == StopReason::Breakpoint { now } else { now - 1 };
        self.0 = Some(Hit { moment, wave, reason });
    }
}

struct Schedule(DispatchId, Vec<Turn>);

impl Audience for Schedule {
    fn ran(&mut self, group: &Group, wave: u32, steps: u64) {
        let (ordinal, steps) = (group.shared.place.ordinal, steps as u32);
        match self.1.last_mut() {
            _ if steps == 0 || group.shared.kernel().dispatch().id != self.0 => {}
            Some(last) if (last.group, last.wave) == (ordinal, wave) && last.steps < 1 << 30 => {
                last.steps += steps;
            }
            _ => self.1.push(Turn { group: ordinal, wave, steps }),
        }
    }
}

impl Simulator {
    /// The latest stretch of a wave's instructions before a moment, oldest first. Ask again from
    /// its first footprint for more; it is empty where the wave or history begins.
    pub fn trail(&mut self, wave: WaveId, before: Moment) -> Result<Vec<Footprint>> {
        let is_wanted = |id| id == wave;
        self.look_around(|this| {
            for stretch in this.stretches(before) {
                let Some(turns) = this.turns_within(&stretch, &is_wanted) else { continue };
                let trail = this.replay_observed(turns, Trail::default(), &is_wanted)?;
                if !trail.0.is_empty() {
                    return Ok(trail.0.into());
                }
            }
            Ok(Vec::new())
        })
    }

    /// The latest breakpoint, watchpoint or NaN that a wave met between two moments.
    pub fn previous_stop(&mut self, not_before: Moment, before: Moment) -> Result<Option<Hit>> {
        if self.surroundings.breakpoints.is_empty()
            && !self.observers.list.iter().any(|it| it.sees_replays())
        {
            return Ok(None);
        }
        self.look_around(|this| {
            for stretch in this.stretches(before).into_iter().take_while(|it| it.end > not_before) {
                let mut last = LastHit::default();
                this.go_to_afresh(stretch.start.max(not_before))?;
                this.replay(stretch.end, &mut last)?;
                if last.0.is_some() {
                    return Ok(last.0);
                }
            }
            Ok(None)
        })
    }

    /// The turns that a dispatch's waves have taken up to the present, for `follow`.
    pub fn schedule(&mut self, dispatch: DispatchId) -> Result<Vec<Turn>> {
        let start = self.dispatch_start(dispatch).ok_or(Error::NoHistory)?;
        self.look_around(|this| {
            let mut schedule = Schedule(dispatch, Vec::new());
            this.go_to(start)?;
            this.replay(this.history().map_or(start, |span| span.present), &mut schedule)?;
            Ok(schedule.1)
        })
    }

    /// History before a moment, cut at its checkpoints, latest first.
    pub(super) fn stretches(&self, before: Moment) -> Vec<Range<Moment>> {
        let (Some(recording), Some(span)) = (&self.recording, self.history()) else {
            return Vec::new();
        };
        let mut end = before.min(span.present);
        let starts = recording.checkpoints().rev().map(|(_, start)| start);
        let earlier = starts.filter(move |start| *start < end);
        earlier.map(|start| start..std::mem::replace(&mut end, start)).collect()
    }

    /// The entries that start within a stretch.
    pub(super) fn entries_within(
        &self,
        stretch: &Range<Moment>,
    ) -> impl Iterator<Item = (Moment, &Entry)> {
        let epochs = self.recording.iter().flat_map(|recording| {
            recording
                .epochs
                .range(recording.epochs.partition_point(|it| it.start < stretch.start)..)
        });
        epochs.flat_map(|epoch| epoch.entries()).take_while(|(moment, _)| *moment < stretch.end)
    }

    /// The part of a stretch from the first turn of some waves to their last.
    pub(super) fn turns_within(
        &self,
        stretch: &Range<Moment>,
        is_wanted: &dyn Fn(WaveId) -> bool,
    ) -> Option<Range<Moment>> {
        let turns = self.entries_within(stretch).filter_map(|(moment, entry)| match entry {
            Entry::Turn { wave, .. } if is_wanted(*wave) => Some(moment..moment + entry.ticks()),
            _ => None,
        });
        turns
            .reduce(|first, last| first.start..last.end)
            .map(|all| all.start..all.end.min(stretch.end))
    }

    /// Like `go_to`, but no wave is then past a breakpoint that it stands on.
    fn go_to_afresh(&mut self, moment: Moment) -> Result<()> {
        self.go_to(moment)?;
        let waves = self.worker.groups.iter_mut().flat_map(|group| &mut group.waves);
        waves.for_each(|wave| {
            (wave.control.over_breakpoint, wave.control.announced) = (false, false)
        });
        Ok(())
    }

    /// Shows one observer, and no other, what some waves did in a stretch.
    pub(super) fn replay_observed<T: Observer>(
        &mut self,
        stretch: Range<Moment>,
        observer: T,
        is_wanted: &dyn Fn(WaveId) -> bool,
    ) -> Result<T> {
        self.go_to_afresh(stretch.start)?;
        let own = Observers { list: vec![Box::new(observer)], ..Observers::default() };
        let others = std::mem::replace(&mut self.observers, own);
        let replayed = self.replay(stretch.end, &mut Only(is_wanted));
        let mut own = std::mem::replace(&mut self.observers, others);
        replayed.and(own.remove().ok_or(Error::NoHistory))
    }
}
