//! Questions about the past, answered by replaying the stretches that could hold the answer.

use std::borrow::Cow;
use std::ops::Range;

use machine::LaneMask;
use machine::gpu::{DispatchId, StopReason, WaveId};

use super::replay::Audience;
use super::{Entry, Moment, Turn};
use crate::group::Group;
use crate::observe::Observers;
use crate::schedule::FIRST_INTERNAL_WAVE;
use crate::{Error, Observer, Result, Simulator, Step};

/// A wave, about to execute an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub moment: Moment,
    pub pc: u64,
    pub exec: LaneMask,
    /// How many calls it is in.
    pub depth: u32,
}

/// A place where a wave would stop.
#[derive(Clone, Debug, PartialEq, Eq)]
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
struct Trail(Vec<Footprint>);

impl Observer for Trail {
    fn before(&mut self, step: &Step) -> Option<StopReason> {
        let (exec, depth) = (step.wave.active_lanes(), step.wave.calls().len() as u32);
        self.0.push(Footprint { moment: step.time, pc: step.pc, exec, depth });
        None
    }
}

struct Hits {
    found: Vec<Hit>,
    /// Whether there are watchpoints, or the like, which need to see every instruction.
    is_observed: bool,
}

impl Audience for Hits {
    fn observes(&self, group: &Group, _wave: u32) -> bool {
        self.is_observed && !group.is_internal()
    }

    fn stopped(&mut self, now: Moment, wave: WaveId, reason: StopReason) {
        let moment = if reason == StopReason::Breakpoint { now } else { now - 1 };
        self.found.push(Hit { moment, wave, reason });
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
    /// The first instruction of any of the user's waves at or after a moment.
    pub fn next_instruction(&self, from: Moment) -> Option<(Moment, WaveId)> {
        let mut turns = self.turns(from..Moment::MAX).map(|(wave, turn)| (turn.start, wave));
        turns.find(|(_, wave)| wave.0 < FIRST_INTERNAL_WAVE)
    }

    /// Up to `most` of a wave's last instructions before a moment, oldest first; none only where
    /// the wave or history begins. It leaves any moment on show, since a journey usually follows.
    pub fn trail(&mut self, wave: WaveId, mut before: Moment, most: u64) -> Result<Vec<Footprint>> {
        self.log_copies();
        while let Some(stretch) = self.stretch_before(before) {
            let own = self.turns(stretch.clone()).filter(|(id, _)| *id == wave);
            let own: Vec<_> = own.map(|(_, turn)| turn).collect();
            let mut left = most;
            before = stretch.start;
            for turn in own.iter().rev() {
                before = turn.start.max(turn.end.saturating_sub(left));
                left -= turn.end - before;
                if left == 0 {
                    break;
                }
            }
            let trail =
                self.observe_turns(before..stretch.end, Trail::default(), &|id| id == wave)?;
            if !trail.0.is_empty() {
                return Ok(trail.0);
            }
        }
        Ok(Vec::new())
    }

    /// The breakpoints, watchpoints and NaNs that waves met, and every step of those that are
    /// `stepped`, oldest first. It too leaves any moment on show.
    pub fn stops(&mut self, within: Range<Moment>, stepped: &[WaveId]) -> Result<Vec<Hit>> {
        self.log_copies();
        self.go_to_afresh(within.start)?;
        let mut hits = Hits { found: Vec::new(), is_observed: !self.observers.list.is_empty() };
        for (wave, turn) in self.turns(within.clone()).filter(|(id, _)| stepped.contains(id)) {
            hits.found.extend(turn.map(|moment| Hit { moment, wave, reason: StopReason::Step }));
        }
        self.replay(within.end, &mut hits)?;
        hits.found.sort_by_key(|hit| (hit.moment, hit.reason != StopReason::Breakpoint));
        Ok(hits.found)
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

    /// From the last checkpoint before a moment up to that moment.
    pub(super) fn stretch_before(&self, end: Moment) -> Option<Range<Moment>> {
        let start = self.recording.as_ref()?.checkpoint_at(end.checked_sub(1)?)?;
        Some(start..end)
    }

    /// The entries that lie at least partly within a stretch, each with the moment of its start.
    pub(super) fn entries(
        &self,
        within: Range<Moment>,
    ) -> impl Iterator<Item = (Moment, Cow<'_, Entry>)> {
        let logs =
            self.recording.iter().flat_map(move |it| it.logs.range(it.log_at(within.start)..));
        logs.flat_map(|log| log.entries())
            .skip_while(move |(moment, entry)| moment + entry.ticks() <= within.start)
            .take_while(move |(moment, _)| *moment < within.end)
    }

    /// The waves' turns, cut to a stretch.
    pub(super) fn turns(
        &self,
        within: Range<Moment>,
    ) -> impl Iterator<Item = (WaveId, Range<Moment>)> {
        self.entries(within.clone()).filter_map(move |(moment, entry)| match &*entry {
            Entry::Turn { wave, .. } => {
                Some((*wave, moment.max(within.start)..(moment + entry.ticks()).min(within.end)))
            }
            _ => None,
        })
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
    pub(super) fn observe_turns<T: Observer>(
        &mut self,
        stretch: Range<Moment>,
        observer: T,
        is_wanted: &dyn Fn(WaveId) -> bool,
    ) -> Result<T> {
        let turns = self.turns(stretch).filter(|(wave, _)| is_wanted(*wave)).map(|(_, turn)| turn);
        let Some(stretch) = turns.reduce(|all, last| all.start..last.end) else {
            return Ok(observer);
        };
        self.go_to_afresh(stretch.start)?;
        let own = Observers { list: vec![Box::new(observer)], ..Observers::default() };
        let others = std::mem::replace(&mut self.observers, own);
        let replayed = self.replay(stretch.end, &mut Only(is_wanted));
        let mut own = std::mem::replace(&mut self.observers, others);
        replayed.and(own.remove().ok_or(Error::NoHistory))
    }
}
