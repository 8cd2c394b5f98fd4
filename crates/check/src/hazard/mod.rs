//! Too few wait states between two instructions, where gfx9 hardware does not interlock.
//!
//! Each instruction that is issued is one wait state, and `s_nop N` is N + 1 of them.

mod matrix;
mod rules;

pub use rules::Facts;
use sim::Step;

use crate::atlas::Spot;
use crate::log::{Hit, Log};
use crate::site::{Now, Sites};
use crate::{Finding, Kind};

/// More instructions than any rule has wait states.
const REMEMBERED: usize = 32;

/// A wave's latest instructions.
#[derive(Default)]
pub struct Recent {
    /// Sites and PCs, as a ring.
    ring: [(usize, u64); REMEMBERED],
    issued: usize,
    /// For so many more wait states, some instruction in the ring may be a hazard to any other.
    alert: u8,
}

impl Recent {
    pub fn clear(&mut self) {
        (self.issued, self.alert) = (0, 0);
    }

    #[inline(always)]
    pub fn is_alert(&self) -> bool {
        self.alert > 0
    }

    #[inline(always)]
    pub fn note(&mut self, step: &Step) {
        self.ring[self.issued % REMEMBERED] = (step.site, step.pc);
        self.issued += 1;
    }

    #[inline(always)]
    pub fn check(&mut self, now: &Now, sites: &Sites, log: &mut Log) {
        let facts = &now.site.hazard;
        let reach = if self.is_alert() { REMEMBERED as u8 } else { facts.looks_back };
        if reach > 0 {
            self.look_back(reach, now, sites, log);
        }
        self.note(now.step);
        self.alert = self.alert.saturating_sub(facts.states).max(facts.alerts);
    }

    fn look_back(&self, reach: u8, now: &Now, sites: &Sites, log: &mut Log) {
        let mut has = 0;
        for index in (self.issued.saturating_sub(REMEMBERED)..self.issued).rev() {
            let (site, pc) = self.ring[index % REMEMBERED];
            let earlier = sites.get(site);
            if let Some(rule) = rules::between(earlier, now.site).filter(|rule| has < rule.needs) {
                let (lanes, spot) = (now.active_lanes(), Spot { pc, ..now.spot });
                return log.report(Hit::of(Kind::Hazard, now, lanes, spot), |atlas| {
                    let message =
                        format!("too few wait states: {rule} needs {}, has {has}", rule.needs);
                    let places = vec![
                        atlas.here(now, lanes, "use"),
                        atlas.place(spot, "the earlier instruction"),
                    ];
                    Finding::new(Kind::Hazard, message, places)
                });
            }
            has += earlier.hazard.states;
            if has >= reach {
                return;
            }
        }
    }
}
