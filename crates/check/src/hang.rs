//! Makes a finding of waves that can never move again.

use std::collections::BTreeMap;

use listing::counted;
use machine::gpu::{StopReason, Wave, WaveId};
use machine::standing::Activity;
use sim::Simulator;

use crate::atlas::Spot;
use crate::checker::Checker;
use crate::log::Hit;
use crate::{Finding, Kind};

/// So many different places are named.
const PLACE_LIMIT: usize = 16;

/// If findings stop waves and this one is new, returns the wave to stop and why.
pub fn report(simulator: &mut Simulator) -> Option<(WaveId, StopReason)> {
    // Spins sort first, since they are what keeps the others waiting.
    let mut stuck: BTreeMap<(bool, Spot), (&str, Wave, u64)> = BTreeMap::new();
    for standing in simulator.standings() {
        let wave = simulator.wave(standing.wave).ok()?;
        let entry = simulator.dispatch(wave.dispatch)?.entry;
        let (pc, calls) = match &standing.activity {
            Activity::Spinning(Some(polled)) => (polled.load_pc, &polled.calls),
            _ => (standing.pc, &standing.calls),
        };
        let deed = match &standing.activity {
            Activity::Spinning(Some(_)) => "spinning on a value that nothing will change",
            Activity::Spinning(None) => "in a loop that never ends",
            Activity::AtBarrier => "waiting at a barrier",
            Activity::AtGridBarrier => "waiting for other work-groups",
            Activity::Moving | Activity::Halted => continue,
        };
        let atlas = &mut simulator.observer::<Checker>()?.log.atlas;
        let root = atlas.kernel_context(entry, wave.architecture.wave_size());
        let context = calls.iter().rev().fold(root, |outer, call| atlas.call_context(outer, *call));
        let waits = !matches!(standing.activity, Activity::Spinning(_));
        stuck.entry((waits, Spot { pc, context })).or_insert((deed, wave, 0)).2 += 1;
    }
    let (&(_, first), (deed, wave, count)) = stuck.first_key_value()?;
    let message = format!("the GPU hangs, with {} {deed}", counted(*count, "wave"));
    let culprit = Some((wave.id, simulator.view(wave.id).ok()?.active_lanes()));
    let log = &mut simulator.observer::<Checker>()?.log;
    log.report(Hit { culprit, ..Hit::of_runtime(Kind::Hang, first) }, |atlas| {
        let places = stuck.iter().take(PLACE_LIMIT).map(|((_, spot), (deed, wave, count))| {
            let what = format!("{} {deed}", counted(*count, "wave"));
            atlas.place(*spot, &what).by_wave(wave.group, wave.index_in_group)
        });
        Finding::new(Kind::Hang, message, places.collect())
    });
    Some((wave.id, log.stop.take()?))
}
