//! What is worked out once for each instruction.

use isa::Instruction;
use machine::LaneMask;
use sim::Step;

use crate::atlas::{CallStack, Spot};
use crate::memory::Arithmetic;
use crate::registers::{Outline, RegisterSet};
use crate::{hazard, race, taint, waits};

pub struct Site {
    /// Of all that it reads and writes.
    pub outline: Outline,
    pub reads: RegisterSet,
    pub writes: RegisterSet,
    pub waits: waits::Facts,
    pub hazard: hazard::Facts,
    pub taint: taint::Facts,
    pub race: race::Facts,
    pub arithmetic: Arithmetic,
}

impl Site {
    pub fn new(instruction: &Instruction) -> Self {
        let reads = RegisterSet::of_ranges(instruction.reads());
        let writes = RegisterSet::of_ranges(instruction.writes());
        Self {
            outline: [reads.outline, writes.outline].into_iter().collect(),
            waits: waits::Facts::of(instruction),
            hazard: hazard::Facts::of(instruction, &reads, &writes),
            taint: taint::Facts::of(instruction),
            race: race::Facts::of(instruction),
            arithmetic: Arithmetic::of(instruction),
            reads,
            writes,
        }
    }
}

/// The sites by the simulator's numbers for them.
#[derive(Default)]
pub struct Sites {
    all: Vec<Option<Box<Site>>>,
    /// The outlines of those that matter only for the registers that they touch.
    routine: Vec<Option<Outline>>,
}

impl Sites {
    #[inline(always)]
    pub fn routine(&self, number: usize) -> Option<Outline> {
        *self.routine.get(number)?
    }

    #[inline(always)]
    pub fn prepare(&mut self, step: &Step) {
        if self.all.get(step.site).is_none_or(Option::is_none) {
            self.add(step);
        }
    }

    #[cold]
    fn add(&mut self, step: &Step) {
        let (site, length) = (Site::new(step.instruction), self.all.len().max(step.site + 1));
        let is_routine = !site.waits.counts
            && site.hazard.is_routine()
            && site.taint.is_routine()
            && step.synchronisation.is_none();
        self.all.resize_with(length, || None);
        self.routine.resize(length, None);
        self.routine[step.site] = is_routine.then_some(site.outline);
        self.all[step.site] = Some(Box::new(site));
    }

    #[inline(always)]
    pub fn get(&self, number: usize) -> &Site {
        self.all[number].as_deref().expect("a site is prepared before it runs")
    }
}

/// The instruction that a wave is about to run.
pub struct Now<'a> {
    pub step: &'a Step<'a>,
    pub site: &'a Site,
    pub spot: Spot,
    pub calls: &'a CallStack,
}

impl Now<'_> {
    pub fn active_lanes(&self) -> LaneMask {
        self.step.wave.active_lanes()
    }
}
