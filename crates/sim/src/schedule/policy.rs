//! Who runs next.
//!
//! Groups take turns, and within a group its waves do. A new group starts only when all the
//! resident ones have had their turn, so a short kernel runs in one warm register file while a
//! long one fills the GPU. Every wave that can run soon does, since waves spin on each other.

use machine::gpu::{DispatchId, StopReason, WaveId};

use super::worker::Shift;
use crate::execute::{Exit, Length};
use crate::group::{Group, members};
use crate::{Event, Progress, Turn};

/// The lengths of turns, in steps.
const WAVE_TURN: u64 = 4096;
const GROUP_TURN: u64 = 16384;
/// What a stop takes from its group's turn, so that a wave that is always resumed at once
/// keeps its place for a while, but not for ever.
const STOP_COST: u64 = 64;
/// How many groups may start before the resident ones have another turn.
const STARTS_PER_ROUND: u32 = 256;
/// How many single steps jump the queue before the other waves have a turn.
const URGENT_STEPS: u32 = 2048;
/// A wave that sleeps within so few steps of waking is only polling.
const POLL_LENGTH: u64 = 256;
const POLLING_ROUNDS: u32 = 64;
/// How far each wave may run to catch up with one that has hit a breakpoint.
const SETTLING_SLICE: u64 = 50_000;

/// The scheduler's place in its round.
#[derive(Clone)]
pub(crate) struct Policy {
    group: usize,
    wave: u32,
    /// Of the current group's turn.
    spent: u64,
    starts: u32,
    /// How many rounds have passed with nothing but polling.
    quiet_rounds: u32,
    /// Waves that are being stepped, and go first.
    pub urgent: Vec<WaveId>,
    urgent_steps: u32,
    /// Turns to give before any of its own choosing, last first.
    pub script: Vec<(DispatchId, Turn)>,
    /// Shuffles the turns, if there is a seed.
    random: Option<fastrand::Rng>,
}

impl Policy {
    pub fn new(seed: u64) -> Self {
        let random = (seed != 0).then(|| fastrand::Rng::with_seed(seed));
        let urgent = Vec::new();
        Self {
            group: 0,
            wave: 0,
            spent: 0,
            starts: 0,
            quiet_rounds: 0,
            urgent,
            urgent_steps: 0,
            script: Vec::new(),
            random,
        }
    }

    /// Runs until `budget` steps are taken, `is_called_off`, or there is an event.
    pub fn run(
        &mut self,
        shift: &mut Shift,
        budget: u64,
        is_called_off: impl Fn() -> bool,
    ) -> Progress {
        let end = shift.worker.clock.saturating_add(budget);
        self.run_urgent(shift);
        while shift.worker.events.is_empty() && shift.worker.clock < end && !is_called_off() {
            if !self.script.is_empty() && self.follow_script(shift) {
                continue;
            }
            if self.group < shift.worker.groups.len() {
                self.group_turn(shift);
            } else if let Some(progress) = self.end_round(shift) {
                return progress;
            }
        }
        Progress::Busy
    }

    fn run_urgent(&mut self, shift: &mut Shift) {
        if self.urgent_steps >= URGENT_STEPS {
            return self.urgent.clear();
        }
        for id in std::mem::take(&mut self.urgent) {
            let Some((group, index)) = shift.worker.locate(id) else { continue };
            // An instruction that waits takes a second step to leave.
            for _ in 0..2 {
                let state = &shift.worker.groups[group];
                if state.ready() >> index & 1 != 0 && state.waves[index as usize].control.stepping {
                    rare_turn(shift, group, index, Length::Exactly(1));
                }
            }
            self.retire_if_done(shift, group);
            self.urgent_steps += 1;
        }
    }

    /// Takes the script's next turn, and says whether it could. A turn that no longer fits what the
    /// waves do is dropped; one that a stopped wave is to take waits for it.
    fn follow_script(&mut self, shift: &mut Shift) -> bool {
        let Some((dispatch, mut turn)) = self.script.pop() else { return false };
        let is_wanted = |group: &Group| {
            group.shared.place.ordinal == turn.group
                && group.shared.kernel().dispatch().id == dispatch
        };
        let Some(group) = shift.worker.groups.iter().rposition(|group| is_wanted(group)) else {
            let is_to_come =
                shift.dispatcher().find(dispatch).is_some_and(|it| it.started <= turn.group);
            if is_to_come && shift.start_group() {
                self.script.push((dispatch, turn));
            }
            return true;
        };
        let (state, start) = (&shift.worker.groups[group], shift.worker.steps);
        let is_held = (state.live() & state.stopped).unbounded_shr(turn.wave) & 1 != 0;
        if state.ready().unbounded_shr(turn.wave) & 1 != 0 {
            rare_turn(shift, group, turn.wave, Length::Exactly(turn.steps.min(1 << 16).into()));
        }
        let taken = (shift.worker.steps - start) as u32;
        turn.steps = turn.steps.saturating_sub(taken);
        if turn.steps > 0 && (taken > 0 || is_held || !shift.worker.events.is_empty()) {
            self.script.push((dispatch, turn));
        }
        self.retire_if_done(shift, group);
        !is_held
    }

    /// Starts a group, or else the next round. Says so if there is no point in going on.
    fn end_round(&mut self, shift: &mut Shift) -> Option<Progress> {
        if self.starts < STARTS_PER_ROUND && shift.start_group() {
            self.starts += 1;
            return None;
        }
        let may_start_more = self.starts == STARTS_PER_ROUND;
        (self.group, self.starts, self.urgent_steps) = (0, 0, 0);
        self.quiet_rounds += 1;
        if !may_start_more && shift.worker.groups.iter().all(|group| group.ready() == 0) {
            self.quiet_rounds = 0;
            return Some(Progress::Idle);
        }
        (self.quiet_rounds > POLLING_ROUNDS).then_some(Progress::Polling)
    }

    /// Goes on with the current group's turn, until it is over or there is an event.
    fn group_turn(&mut self, shift: &mut Shift) {
        if self.spent == 0 && self.passes_over() {
            return self.next_group();
        }
        loop {
            let ready = shift.worker.groups[self.group].ready();
            let Some(index) = members(ready & u32::MAX.unbounded_shl(self.wave)).next() else {
                self.wave = 0;
                if ready != 0 && self.spent < GROUP_TURN {
                    continue;
                }
                if !self.retire_if_done(shift, self.group) {
                    self.next_group();
                }
                return;
            };
            self.wave = index + 1;
            if !self.passes_over() {
                self.wave_turn(shift, index);
            }
            if !shift.worker.events.is_empty() {
                self.retire_if_done(shift, self.group);
                return;
            }
        }
    }

    #[inline(always)]
    fn wave_turn(&mut self, shift: &mut Shift, index: u32) {
        let start = shift.worker.clock;
        let length = self.random.as_mut().map_or(WAVE_TURN, |random| {
            let longest = WAVE_TURN >> random.u32(0..10);
            self.spent += random.u64(..GROUP_TURN);
            random.u64(1..=longest)
        });
        let exit = shift.turn(self.group, index, Length::About(length));
        let steps = shift.worker.clock - start;
        self.spent += steps;
        if exit != Exit::Yielded || steps > POLL_LENGTH {
            self.quiet_rounds = 0;
        }
        match exit {
            Exit::Yielded => self.spent = self.spent.max(GROUP_TURN),
            Exit::Stopped(_) if self.spent < GROUP_TURN => {
                (self.wave, self.spent) = (index, self.spent + STOP_COST);
            }
            _ => {}
        }
    }

    /// With a seed, half of all turns are skipped, which shuffles their order.
    #[inline]
    fn passes_over(&mut self) -> bool {
        self.random.as_mut().is_some_and(fastrand::Rng::bool)
    }

    fn next_group(&mut self) {
        (self.group, self.wave, self.spent) = (self.group + 1, 0, 0);
    }

    #[inline]
    fn retire_if_done(&mut self, shift: &mut Shift, group: usize) -> bool {
        let is_done = shift.worker.groups[group].live() == 0;
        if is_done {
            shift.retire_group(group);
            if group == self.group {
                (self.wave, self.spent) = (0, 0);
            }
            self.group -= usize::from(group < self.group);
        }
        is_done
    }

    /// Fills the GPU, and runs each wave until it stops, waits, ends or has had its slice.
    /// Any stop but a breakpoint's stops everything.
    pub fn settle(&mut self, shift: &mut Shift) {
        while shift.start_group() {}
        let mut group = 0;
        while group < shift.worker.groups.len() {
            let seen = shift.worker.events.len();
            settle_group(shift, group);
            group += usize::from(!self.retire_if_done(shift, group));
            if shift.worker.events[seen..].iter().any(is_pressing) {
                return;
            }
        }
    }
}

/// Keeps the interpreter, which is inlined into `Policy::wave_turn`, out of all other callers.
#[inline(never)]
fn rare_turn(shift: &mut Shift, group: usize, index: u32, length: Length) -> Exit {
    shift.turn(group, index, length)
}

fn is_pressing(event: &Event) -> bool {
    matches!(event, Event::Stopped { reason, .. } if !matches!(reason, StopReason::Breakpoint | StopReason::Step))
}

fn settle_group(shift: &mut Shift, group: usize) {
    let mut left = [SETTLING_SLICE; u32::BITS as usize];
    let mut has_run = true;
    while std::mem::take(&mut has_run) {
        for index in members(shift.worker.groups[group].ready()) {
            let (left, start) = (&mut left[index as usize], shift.worker.clock);
            if *left == 0 {
                continue;
            }
            let seen = shift.worker.events.len();
            let exit = rare_turn(shift, group, index, Length::About(WAVE_TURN.min(*left)));
            let sleep = if exit == Exit::Yielded { WAVE_TURN } else { 1 };
            *left = left.saturating_sub(shift.worker.clock - start + sleep);
            has_run = true;
            if shift.worker.events[seen..].iter().any(is_pressing) {
                return;
            }
        }
    }
}
