//! Registers and LDS that are used before the wait for their load.
//!
//! Each counter's operations finish in order, so a wait for at most N leaves only the latest N.
//! Scalar loads are the exception: they finish in any order, and only a wait for none is sure.

use std::ops::Range;

use isa::{Counter, Encoding, Generation, Instruction, Wait};
use machine::Space;
use machine::gpu::Access;
use sim::MemoryAccess;

use crate::atlas::Spot;
use crate::log::{Hit, Log};
use crate::memory::Located;
use crate::registers::{Outline, Register, Span};
use crate::site::Now;
use crate::{Finding, Kind};

pub struct Facts {
    /// Whether it raises a counter or waits for one.
    pub counts: bool,
    pub waits: Vec<Wait>,
    raises: &'static [Counter],
    result: Option<(Span, Outline)>,
    is_unordered: bool,
}

impl Facts {
    pub fn of(instruction: &Instruction) -> Self {
        let (waits, raises) = (instruction.waits(), instruction.counters());
        // From gfx11 on, the other half of the register is free for use meanwhile.
        let is_half = instruction.chip.generation >= Generation::Gfx11
            && instruction.op.name().contains("_d16");
        let result = instruction
            .dst
            .filter(|_| !is_half && !instruction.memory.lds)
            .and_then(Span::of_operand);
        Self {
            counts: !waits.is_empty() || !raises.is_empty(),
            waits,
            raises,
            result: result.map(|span| (span, span.iter().map(Register::outline).collect())),
            is_unordered: matches!(
                instruction.encoding,
                Encoding::Smem | Encoding::Sop1 | Encoding::Sopp
            ),
        }
    }
}

/// An operation that may not have finished.
#[derive(Clone, Copy)]
struct Ticket {
    counter: Counter,
    /// Its number among the counter's ordered operations, from 1.
    number: Option<u64>,
    spot: Spot,
}

struct Load {
    ticket: Ticket,
    span: Span,
    outline: Outline,
}

/// One wave's counters.
#[derive(Default)]
pub struct Counters {
    /// Of all the loads' registers.
    pub outline: Outline,
    loads: Vec<Load>,
    issued: [u64; Counter::ALL.len()],
    /// How many of those may not have finished.
    open: [u64; Counter::ALL.len()],
}

/// How many operations a counter can hold. Another is issued only when the oldest has finished.
fn capacity(counter: Counter, generation: Generation) -> u64 {
    if counter == Counter::Lds && generation == Generation::Gfx9 { 15 } else { 63 }
}

/// The instruction that leaves `pending` operations of a counter.
fn spelling(counter: Counter, pending: u64, generation: Generation) -> String {
    match (counter, generation) {
        (Counter::Lds, Generation::Gfx12) => format!("s_wait_dscnt {pending}"),
        (Counter::Scalar, _) => format!("s_wait_kmcnt {pending}"),
        (_, Generation::Gfx12) => format!("s_wait_loadcnt {pending}"),
        (Counter::Lds, _) => format!("s_waitcnt lgkmcnt({pending})"),
        _ => format!("s_waitcnt vmcnt({pending})"),
    }
}

impl Counters {
    pub fn clear(&mut self) {
        self.loads.clear();
        self.outline = Outline::default();
    }

    #[inline(always)]
    pub fn check(&self, now: &Now, log: &mut Log) {
        if self.outline.meets(now.site.outline) {
            self.check_each(now, log);
        }
    }

    fn check_each(&self, now: &Now, log: &mut Log) {
        let (site, facts) = (now.site, &now.site.waits);
        for Load { ticket, span, .. } in
            self.loads.iter().filter(|it| it.outline.meets(site.outline))
        {
            // A later result of the same counter also arrives later.
            let follows = facts.raises.contains(&ticket.counter)
                && !facts.is_unordered
                && ticket.number.is_some();
            let read = site.reads.shared_with(*span).map(|register| (register, "read"));
            let written = site.writes.shared_with(*span).filter(|_| !follows);
            let Some((register, verb)) = read.or(written.map(|it| (it, "overwritten"))) else {
                continue;
            };
            let later =
                ticket.number.map_or(0, |number| self.issued[ticket.counter as usize] - number);
            let generation = now.step.instruction.chip.generation;
            return report(now, ticket.spot, log, || {
                let wait = spelling(ticket.counter, later, generation);
                format!("{register} is {verb} before its load has finished: needs `{wait}`")
            });
        }
    }

    /// Follows an instruction that raises a counter or waits for one.
    pub fn count(&mut self, now: &Now, fills: &mut Fills) {
        let (facts, accesses) = (&now.site.waits, now.step.accesses);
        let wave = now.step.wave.index_in_group();
        for wait in &facts.waits {
            self.finish(wait.counter, wait.pending.into(), wave, fills);
        }
        let (Some(&first), Some(&last)) = (facts.raises.first(), facts.raises.last()) else {
            return;
        };
        for &counter in facts.raises.iter().filter(|_| !facts.is_unordered) {
            self.issued[counter as usize] += 1;
            self.open[counter as usize] += 1;
            let capacity = capacity(counter, now.step.instruction.chip.generation);
            if self.open[counter as usize] > capacity {
                self.finish(counter, capacity, wave, fills);
            }
        }
        // A flat instruction raises two counters, and its data comes with that of its space.
        let is_local = accesses.iter().all(|access| access.space == Space::Local);
        let counter = if is_local { last } else { first };
        let number = (!facts.is_unordered).then(|| self.issued[counter as usize]);
        let ticket = Ticket { counter, number, spot: now.spot };
        if let Some((span, outline)) =
            facts.result.filter(|_| facts.raises.len() == 1 || !accesses.is_empty())
        {
            self.loads.retain(|load| load.span != span);
            self.loads.push(Load { ticket, span, outline });
            self.outline.add(outline);
        } else if let [source, .., target] = accesses
            && (source.kind, target.kind) == (Access::Read, Access::Write)
        {
            let mut ranges: Vec<Range<u64>> = Vec::new();
            Located::runs(target, |run| ranges.push(run));
            fills.0.push(Fill { ticket, wave, ranges });
        }
    }

    #[inline]
    fn finish(&mut self, counter: Counter, pending: u64, wave: u32, fills: &mut Fills) {
        let issued = self.issued[counter as usize];
        self.open[counter as usize] = pending.min(self.open[counter as usize]);
        let is_open = |ticket: &Ticket| {
            ticket.counter != counter
                || ticket.number.map_or(pending > 0, |number| issued - number < pending)
        };
        self.loads.retain(|load| is_open(&load.ticket));
        self.outline = self.loads.iter().map(|load| load.outline).collect();
        fills.0.retain(|fill| fill.wave != wave || is_open(&fill.ticket));
    }
}

/// A load straight into LDS.
struct Fill {
    ticket: Ticket,
    wave: u32,
    ranges: Vec<Range<u64>>,
}

/// Those of a work-group that may not have finished. A barrier does not wait for them.
#[derive(Default)]
pub struct Fills(Vec<Fill>);

impl Fills {
    pub fn check(&self, now: &Now, access: &MemoryAccess, located: &Located, log: &mut Log) {
        if self.0.is_empty() || access.kind == Access::Write {
            return;
        }
        let is_read = |range: &Range<u64>| {
            located
                .pieces
                .iter()
                .any(|piece| piece.range.start < range.end && range.start < piece.range.end)
        };
        let live = now.step.wave.live_waves();
        let mut open = self.0.iter().filter(|fill| live >> fill.wave & 1 != 0);
        if let Some(fill) = open.find(|fill| fill.ranges.iter().any(is_read)) {
            report(now, fill.ticket.spot, log, || {
                let wait = spelling(fill.ticket.counter, 0, now.step.instruction.chip.generation);
                format!(
                    "LDS is read before the load that fills it has finished: wave {} needs `{wait}`",
                    fill.wave
                )
            });
        }
    }
}

fn report(now: &Now, load: Spot, log: &mut Log, message: impl FnOnce() -> String) {
    let lanes = now.active_lanes();
    log.report(Hit::of(Kind::MissingWait, now, lanes, load), |atlas| {
        let places = vec![atlas.here(now, lanes, "use"), atlas.place(load, "the load")];
        Finding::new(Kind::MissingWait, message(), places)
    });
}
