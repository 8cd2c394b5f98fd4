//! Registers and LDS that are used before the wait for what fills them.
//!
//! Each counter's operations finish in order, so a wait for at most N leaves only the latest N.
//! Scalar loads are the exception: they finish in any order, and only a wait for none is sure.

use std::ops::Range;

use isa::{Counter, Encoding, Generation, Instruction, Wait};
use machine::Space;
use machine::gpu::Access;

use crate::atlas::Spot;
use crate::log::{Hit, Log};
use crate::memory::{Located, overlap};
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

/// A run of bytes on their way to LDS.
#[derive(Clone)]
struct Store {
    ticket: Ticket,
    range: Range<u64>,
    /// Whether they come straight from global memory.
    is_fill: bool,
}

/// One wave's counters.
#[derive(Default)]
pub struct Counters {
    /// Of all the loads' registers.
    pub outline: Outline,
    loads: Vec<Load>,
    stores: Vec<Store>,
    has_fills: bool,
    /// How many it has come to.
    barriers: u64,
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
        self.stores.clear();
        (self.outline, self.has_fills, self.barriers) = Default::default();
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
            return report(now, ticket.spot, "the load", log, || {
                let wait = spelling(ticket.counter, later, generation);
                format!("{register} is {verb} before its load has finished: needs `{wait}`")
            });
        }
    }

    /// Follows an instruction that raises a counter or waits for one.
    pub fn count(&mut self, now: &Now) {
        let (facts, accesses) = (&now.site.waits, now.step.accesses);
        for wait in &facts.waits {
            self.finish(wait.counter, wait.pending.into());
        }
        let (Some(&first), Some(&last)) = (facts.raises.first(), facts.raises.last()) else {
            return;
        };
        for &counter in facts.raises.iter().filter(|_| !facts.is_unordered) {
            self.issued[counter as usize] += 1;
            self.open[counter as usize] += 1;
            let capacity = capacity(counter, now.step.instruction.chip.generation);
            if self.open[counter as usize] > capacity {
                self.finish(counter, capacity);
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
        }
        let is_fill = accesses.iter().any(|access| access.kind == Access::Read);
        for access in
            accesses.iter().filter(|it| it.space == Space::Local && it.kind == Access::Write)
        {
            Located::runs(access, |range| self.stores.push(Store { ticket, range, is_fill }));
            self.has_fills |= is_fill;
        }
    }

    #[inline]
    fn finish(&mut self, counter: Counter, pending: u64) {
        let issued = self.issued[counter as usize];
        self.open[counter as usize] = pending.min(self.open[counter as usize]);
        let is_open = |ticket: &Ticket| {
            ticket.counter != counter
                || ticket.number.map_or(pending > 0, |number| issued - number < pending)
        };
        self.loads.retain(|load| is_open(&load.ticket));
        self.outline = self.loads.iter().map(|load| load.outline).collect();
        self.stores.retain(|store| is_open(&store.ticket));
    }

    /// The wave comes to a barrier, which does not wait for its stores.
    pub fn arrive(&mut self, now: &Now, overdue: &mut Overdue) {
        self.barriers += 1;
        let (wave, barriers) = (now.step.wave.index_in_group(), self.barriers);
        overdue.0.retain(|(_, passed, _)| passed + 1 >= barriers);
        overdue.0.extend(self.stores.iter().map(|store| (wave, barriers, store.clone())));
    }

    /// A wave's own reads of LDS follow its stores, but not its loads into LDS.
    #[inline]
    pub fn check_lds(&self, now: &Now, located: &Located, overdue: &Overdue, log: &mut Log) {
        if !self.has_fills && overdue.0.is_empty() {
            return;
        }
        let me = now.step.wave.index_in_group();
        let own = self.stores.iter().filter(|store| store.is_fill).map(|store| (me, store));
        let others =
            overdue.0.iter().filter(|(wave, passed, _)| *wave != me && *passed == self.barriers);
        let is_read = |store: &Store| {
            located.pieces.iter().any(|it| overlap(&it.range, &store.range).is_some())
        };
        let mut stores = own.chain(others.map(|(wave, _, store)| (*wave, store)));
        let Some((wave, store)) = stores.find(|(_, store)| is_read(store)) else { return };
        let noun = if store.is_fill { "the load into it" } else { "the store to it" };
        report(now, store.ticket.spot, noun, log, || {
            let wait = spelling(store.ticket.counter, 0, now.step.instruction.chip.generation);
            let need = match wave == me {
                true => format!("needs `{wait}`"),
                false => format!("wave {wave} needs `{wait}` before its barrier"),
            };
            format!("LDS is read before {noun} has finished: {need}")
        });
    }
}

/// What a group's waves had not waited for when they came to a barrier: the wave, the number of
/// the barrier, and the store.
#[derive(Default)]
pub struct Overdue(Vec<(u32, u64, Store)>);

fn report(now: &Now, earlier: Spot, noun: &str, log: &mut Log, message: impl FnOnce() -> String) {
    let lanes = now.active_lanes();
    log.report(Hit::of(Kind::MissingWait, now, lanes, earlier), |atlas| {
        let places = vec![atlas.here(now, lanes, "use"), atlas.place(earlier, noun)];
        Finding::new(Kind::MissingWait, message(), places)
    });
}
