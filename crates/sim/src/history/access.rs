//! Finds the moment of an access to memory that a checker remembers.

use machine::gpu::{Lane, OtherAccess, StopReason};

use super::Moment;
use crate::{Observer, Result, Simulator, Step};

struct Seeker {
    wanted: OtherAccess,
    last: Option<(Moment, Lane)>,
}

impl Observer for Seeker {
    fn before(&mut self, step: &Step) -> Option<StopReason> {
        let OtherAccess { wave, pc, address } = self.wanted;
        for access in step.accesses.iter().filter(|it| step.pc == pc && it.space == address.space) {
            let touches = |lane: &u32| {
                address.offset.wrapping_sub(access.address(*lane).offset) < access.bytes.into()
            };
            if let Some(index) = access.lanes.iter().find(touches) {
                self.last = Some((step.time, Lane { wave, index }));
            }
        }
        None
    }
}

impl Simulator {
    /// When an instruction of a wave last touched an address, and in which lane.
    pub fn last_access(&mut self, wanted: OtherAccess) -> Result<Option<(Moment, Lane)>> {
        self.look_around(|this| {
            let mut before = this.worker.clock;
            while let Some(stretch) = this.stretch_before(before) {
                before = stretch.start;
                let seeker = Seeker { wanted, last: None };
                let seen = this.observe_turns(stretch, seeker, &|wave| wave == wanted.wave)?;
                if seen.last.is_some() {
                    return Ok(seen.last);
                }
            }
            Ok(None)
        })
    }
}
