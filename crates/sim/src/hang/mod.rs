//! What each wave waits on, and whether any can ever move again.
//!
//! Nothing here is a guess from how long something took: a wave is said to spin only when a copy
//! of it, run against frozen memory, is proved to repeat itself.

mod probe;
mod rest;
mod taint;

use machine::gpu::Lane;
use machine::standing::{Activity, Standing};

use crate::Simulator;
use crate::group::{Until, members};
use probe::Spin;
pub(crate) use rest::Quiet;

/// Whether the waves can go on by themselves. Packets and copies that are still queued, and may
/// set them going again, are the user's to think of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Some wave can move, or there is none.
    Moving,
    /// None can, unless the host writes memory that one of them polls.
    AwaitsHost,
    /// None can, and none polls memory that the host can write.
    Deadlocked,
}

enum State {
    Moving,
    AtBarrier,
    AtGridBarrier,
    Halted,
    Spinning(Spin),
}

impl Simulator {
    /// This takes about a millisecond if the first waves that it tries are moving.
    pub fn verdict(&mut self) -> Verdict {
        let groups = &self.worker.groups;
        let is_held = groups.iter().any(|group| group.live() & group.stopped != 0);
        if groups.is_empty()
            || is_held
            || self.past.is_some()
            || self.dispatcher().clone().admit(true).is_some()
        {
            return Verdict::Moving;
        }
        let mut verdict = Verdict::Deadlocked;
        for group in 0..groups.len() {
            for (_, state) in self.states(group, true) {
                match state {
                    State::Moving => return Verdict::Moving,
                    State::Spinning(spin) if spin.polls_host => verdict = Verdict::AwaitsHost,
                    _ => {}
                }
            }
        }
        verdict
    }

    /// What each of the user's waves is doing, or would be if it were resumed.
    pub fn standings(&mut self) -> Vec<Standing> {
        let mut standings = Vec::new();
        for group in 0..self.worker.groups.len() {
            for (index, state) in self.states(group, false) {
                let group = &self.worker.groups[group];
                let activity = match state {
                    _ if group.is_internal() => continue,
                    State::Moving => Activity::Moving,
                    State::AtBarrier => Activity::AtBarrier,
                    State::AtGridBarrier => Activity::AtGridBarrier,
                    State::Halted => Activity::Halted,
                    State::Spinning(spin) => {
                        Activity::Spinning(spin.polled.map(|(_, polled)| polled))
                    }
                };
                let (wave, pc) = (group.shared.wave_id(index), group.waves[index as usize].pc);
                let calls = group.waves[index as usize].call_stack();
                standings.push(Standing { wave, pc, calls, activity });
            }
        }
        self.find_writers(&mut standings);
        standings
    }

    /// Each search is a replay, so only the first few places get one. History knows when a page of
    /// global memory was written, but for LDS all of it may have to be replayed.
    fn find_writers(&mut self, standings: &mut [Standing]) {
        const MOST_SEARCHES: usize = 8;
        const LONGEST_REPLAY: u64 = 200_000_000;
        let is_long = self.history().is_some_and(|span| span.now - span.start > LONGEST_REPLAY);
        let mut known = Vec::new();
        for standing in standings {
            let Activity::Spinning(Some(polled)) = &mut standing.activity else { continue };
            let Ok(view) = self.view(standing.wave) else { continue };
            let owner = (polled.address.space != machine::Space::Global).then(|| view.group_seat());
            if is_long && owner.is_some() {
                continue;
            }
            let place = (polled.address, owner);
            if known.len() < MOST_SEARCHES && known.iter().all(|(other, _)| *other != place) {
                known.push((
                    place,
                    self.last_writer(Lane { wave: standing.wave, index: 0 }, polled.address),
                ));
            }
            if let Some((_, writer)) = known.iter().find(|(other, _)| *other == place) {
                polled.writer = writer.clone();
            }
        }
    }

    /// The state of each live wave of a group. With `hasty`, the first that moves ends the list.
    fn states(&mut self, index: usize, hasty: bool) -> Vec<(u32, State)> {
        let group = &self.worker.groups[index];
        let barrier = &group.shared.barrier;
        let (live, waiting) = (group.live(), barrier.waiting & !barrier.completed);
        let mut states = Vec::new();
        for wave in members(live) {
            let state =
                if waiting >> wave & 1 != 0 { State::AtBarrier } else { self.state(index, wave) };
            let is_moving = matches!(state, State::Moving);
            states.push((wave, state));
            if is_moving && hasty {
                return states;
            }
        }

        // A loop with a barrier in it is a spin only if the whole group goes round it for ever.
        let meets_barrier =
            |state: &State| matches!(state, State::Spinning(spin) if spin.meets_barrier);
        if states.iter().any(|(_, state)| meets_barrier(state)) {
            let others: Vec<_> =
                members(waiting).map(|wave| (wave, self.state(index, wave))).collect();
            let running = states.iter().filter(|(_, state)| !matches!(state, State::AtBarrier));
            if running.chain(&others).all(|(_, state)| meets_barrier(state)) {
                states.retain(|(_, state)| meets_barrier(state));
                states.extend(others);
                states.sort_by_key(|(wave, _)| *wave);
            } else {
                states
                    .iter_mut()
                    .filter(|(_, state)| meets_barrier(state))
                    .for_each(|(_, state)| *state = State::Moving);
            }
        }
        states
    }

    /// The state of one wave, if every barrier let it pass.
    fn state(&mut self, group: usize, index: u32) -> State {
        let group = &self.worker.groups[group];
        let wave = &group.waves[index as usize];
        match wave.held.map(|held| held.until) {
            _ if wave.control.halted => State::Halted,
            Some(Until::Sync(wait)) if self.surroundings.sync().clone().try_pass(wait) => {
                State::Moving
            }
            Some(Until::Sync(_)) => State::AtGridBarrier,
            _ => {
                self.surroundings.memory.set_frozen(true);
                let spin = probe::prove_spin(
                    wave,
                    &group.shared,
                    &self.surroundings,
                    &mut self.worker.code,
                );
                self.surroundings.memory.set_frozen(false);
                spin.map_or(State::Moving, State::Spinning)
            }
        }
    }
}
