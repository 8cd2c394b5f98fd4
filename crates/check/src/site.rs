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
pub struct Sites(Vec<Option<Box<Site>>>);

impl Sites {
    #[inline(always)]
    pub fn prepare(&mut self, step: &Step) {
        if self.0.get(step.site).is_none_or(Option::is_none) {
            self.add(step);
        }
    }

    #[cold]
    fn add(&mut self, step: &Step) {
        self.0.resize_with(self.0.len().max(step.site + 1), || None);
        self.0[step.site] = Some(Box::new(Site::new(step.instruction)));
    }

    #[inline(always)]
    pub fn get(&self, number: usize) -> &Site {
        self.0[number].as_deref().expect("a site is prepared before it runs")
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
