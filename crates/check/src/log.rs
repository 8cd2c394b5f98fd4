//! Turns hits into findings: one for each defect, with a count.

use std::sync::Arc;

use machine::LaneMask;
use machine::gpu::{OtherAccess, StopReason, WaveId};
use rustc_hash::FxHashMap;

use crate::atlas::{Atlas, Spot};
use crate::report::Identity;
use crate::site::Now;
use crate::{Finding, Kind, Kinds, Options, Outcome, Suppressions};

/// One occurrence of a defect.
pub struct Hit {
    pub kind: Kind,
    /// The instructions that take part. Hits that agree in these are the same defect.
    pub spots: [Spot; 3],
    /// The wave that is running and its guilty lanes, unless the runtime is at fault.
    pub culprit: Option<(WaveId, LaneMask)>,
    pub other: Option<OtherAccess>,
}

impl Hit {
    /// By the running instruction, and perhaps an earlier one.
    pub fn of(kind: Kind, now: &Now, lanes: LaneMask, earlier: Spot) -> Self {
        let wave = &now.step.wave;
        let culprit = (!wave.is_internal()).then(|| (wave.id(), lanes));
        Self { kind, spots: [now.spot, earlier, Spot::NONE], culprit, other: None }
    }

    pub fn of_runtime(kind: Kind, earlier: Spot) -> Self {
        Self { kind, spots: [Spot::NONE, earlier, Spot::NONE], culprit: None, other: None }
    }
}

pub struct Log {
    pub atlas: Atlas,
    pub kinds: Kinds,
    /// What the running wave is to stop for.
    pub stop: Option<StopReason>,
    /// The wave and PC of the latest access that was reported for where it points.
    pub latest_stray: Option<(WaveId, u64)>,
    pub outcome: Outcome,
    stops_waves: bool,
    seed: u64,
    suppressions: Arc<Suppressions>,
    announce: fn(u32, &Finding),
    /// Each defect's place among the findings; none if it is suppressed.
    known: FxHashMap<(Kind, [Spot; 3]), Option<usize>>,
    identities: FxHashMap<Identity, usize>,
}

impl Log {
    pub fn new(atlas: Atlas, options: &Options) -> Self {
        Self {
            atlas,
            kinds: options.kinds,
            stop: None,
            latest_stray: None,
            outcome: Outcome::default(),
            stops_waves: options.stops_waves,
            seed: options.seed,
            suppressions: Arc::clone(&options.suppressions),
            announce: options.announce,
            known: FxHashMap::default(),
            identities: FxHashMap::default(),
        }
    }

    /// `describe` is called only for a defect's first hit.
    pub fn report(&mut self, hit: Hit, describe: impl FnOnce(&Atlas) -> Finding) {
        if !self.kinds.has(hit.kind) {
            return;
        }
        let key = (hit.kind, hit.spots);
        let index = self.known.get(&key).copied().unwrap_or_else(|| {
            let index = self.enter(&hit, describe(&self.atlas));
            self.known.insert(key, index);
            index
        });
        let count = u64::from(hit.culprit.map_or(1, |(_, lanes)| lanes.count().max(1)));
        let Some(index) = index else { return self.outcome.suppressed += count };
        self.outcome.findings[index].count += count;
        if matches!(hit.kind, Kind::OutOfBounds | Kind::UseAfterFree) {
            self.latest_stray = hit.culprit.map(|(wave, _)| (wave, hit.spots[0].pc));
        }
    }

    /// Other instructions of the same source lines may have made the finding already.
    #[cold]
    fn enter(&mut self, hit: &Hit, mut finding: Finding) -> Option<usize> {
        if self.suppressions.silence(&finding) {
            return None;
        }
        let findings = &mut self.outcome.findings;
        let index = *self.identities.entry(finding.identity()).or_insert(findings.len());
        if index < findings.len() {
            return Some(index);
        }
        finding.seed = self.seed;
        match hit.culprit.filter(|_| self.stops_waves && self.stop.is_none()) {
            Some((_, lanes)) => {
                let (kind, report) = (hit.kind.to_string(), finding.to_string());
                self.stop = Some(StopReason::Finding { kind, report, lanes, other: hit.other });
            }
            None => (self.announce)(self.atlas.pid, &finding),
        }
        findings.push(finding);
        Some(index)
    }
}
