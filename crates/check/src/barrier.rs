//! Waves of one work-group that meet at different barriers.

use crate::atlas::Spot;
use crate::log::{Hit, Log};
use crate::site::Now;
use crate::{Finding, Kind};

/// Where the first wave came to the barrier that the group is gathering at.
#[derive(Default)]
pub struct Meeting {
    spot: Spot,
    wave: u32,
    /// Another copy of the same source barrier, which is slow to recognise.
    twin: Spot,
}

impl Meeting {
    pub fn arrive(&mut self, now: &Now, log: &mut Log) {
        let wave = &now.step.wave;
        if wave.signalled_waves() == 0 {
            *self = Self { spot: now.spot, wave: wave.index_in_group(), twin: now.spot };
        }
        if now.spot == self.spot || now.spot == self.twin || wave.is_internal() {
            return;
        }
        if log.atlas.are_one_in_source(now.spot, self.spot) {
            return self.twin = now.spot;
        }
        let lanes = now.active_lanes();
        log.report(Hit::of(Kind::Barrier, now, lanes, self.spot), |atlas| {
            let message = format!(
                "wave {} waits at this barrier, while wave {} of its work-group waits at another",
                wave.index_in_group(),
                self.wave
            );
            let other = atlas
                .place(self.spot, "the other barrier")
                .by_wave(wave.describe().group, self.wave);
            Finding::new(Kind::Barrier, message, vec![atlas.here(now, lanes, "barrier"), other])
        });
    }
}
