//! Where tainted bits came from, and the findings that say so.

use std::sync::Arc;

use machine::LaneMask;
use rustc_hash::FxHashMap;

use crate::atlas::Spot;
use crate::log::{Hit, Log};
use crate::memory::Subject;
use crate::site::Now;
use crate::{Finding, Kind};

/// The tainted bits of a byte of memory.
#[derive(Clone, Copy)]
pub struct Stain {
    pub(super) bits: u8,
    pub(super) origin: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Sink {
    Address,
    Branch,
    Store,
    Atomic,
    /// The memory that an atomic updates.
    Updated,
}

#[derive(Clone)]
struct Origin {
    kind: Kind,
    source: Spot,
    /// The first instruction that computed something from it.
    used_at: Option<Spot>,
    subject: Option<Arc<Subject>>,
}

#[derive(Default)]
pub(super) struct Origins {
    all: Vec<Origin>,
    /// By kind, instruction and allocation.
    sources: FxHashMap<(Kind, Spot, u64), u32>,
    uses: FxHashMap<(u32, Spot), u32>,
}

impl Origins {
    /// For a load. `allocation` tells apart the memories that one instruction reads.
    pub fn loaded(
        &mut self,
        kind: Kind,
        source: Spot,
        allocation: u64,
        subject: impl FnOnce() -> Option<Subject>,
    ) -> u32 {
        *self.sources.entry((kind, source, allocation)).or_insert_with(|| {
            self.all.push(Origin { kind, source, used_at: None, subject: subject().map(Arc::new) });
            self.all.len() as u32 - 1
        })
    }

    pub fn shuffled(&mut self, source: Spot) -> u32 {
        self.loaded(Kind::InactiveLane, source, 0, || None)
    }

    /// The origin of what an instruction computes from a tainted value.
    pub fn used(&mut self, origin: u32, spot: Spot) -> u32 {
        if self.all[origin as usize].used_at.is_some() {
            return origin;
        }
        *self.uses.entry((origin, spot)).or_insert_with(|| {
            self.all.push(Origin { used_at: Some(spot), ..self.all[origin as usize].clone() });
            self.all.len() as u32 - 1
        })
    }

    /// Whether it is no more than a copy of unwritten memory.
    pub fn is_harmless(&self, origin: u32) -> bool {
        matches!(self.all[origin as usize], Origin { kind: Kind::Uninitialized, used_at: None, .. })
    }

    pub fn report(&self, origin: u32, sink: Sink, now: &Now, lanes: LaneMask, log: &mut Log) {
        let Origin { kind, source, used_at, ref subject } = self.all[origin as usize];
        let mut hit = Hit::of(kind, now, lanes, source);
        hit.spots[2] = used_at.unwrap_or_default();
        if now.step.wave.is_internal() {
            return;
        }
        log.report(hit, |atlas| {
            let memory = subject.as_ref().map_or_else(String::new, |subject| subject.name());
            let (value, read) = match kind {
                Kind::InactiveLane => {
                    ("a value that a shuffle took from an inactive lane".into(), "the shuffle")
                }
                Kind::OutOfBounds => (
                    format!("data from past the end of {memory}"),
                    "the read, which is partly inside",
                ),
                _ => (format!("unwritten data in {memory}"), "the read of unwritten memory"),
            };
            let (message, what) = match sink {
                Sink::Address => ("an address depends on", "access"),
                Sink::Branch => ("a branch depends on", "branch"),
                Sink::Store => ("a stored result depends on", "store"),
                Sink::Atomic => ("an atomic's operand depends on", "atomic update"),
                Sink::Updated => ("an atomic updates", "atomic update"),
            };
            let (message, mut places) =
                (format!("{message} {value}"), vec![atlas.here(now, lanes, what)]);
            places.extend((source != now.spot).then(|| atlas.place(source, read)));
            let first_use = used_at.map(|spot| atlas.place(spot, "the first computation with it"));
            places
                .extend(first_use.filter(|it| places.iter().all(|known| !known.is_on_line_of(it))));
            match subject {
                Some(subject) => subject.finding(kind, message, places, atlas),
                None => Finding::new(kind, message, places),
            }
        });
    }
}
