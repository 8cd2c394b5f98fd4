//! Counts what each instruction does: executions, active lanes, coalescing and LDS bank conflicts.

mod banks;
mod coalescing;

use std::collections::BTreeMap;

use machine::Space;
use machine::gpu::{Dim3, DispatchId, StopReason};
use sim::{Launch, MemoryAccess, Observer, Step, WaveView};

pub use banks::{Collision, Cost, LdsAccess};
pub use coalescing::line_bytes;

/// The most LDS accesses whose addresses are kept.
pub const TRACE_LIMIT: usize = 200_000;

/// Sums over the executions of some instructions, each by one wave.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub executions: u64,
    pub active_lanes: u64,
    /// All lanes, active or not.
    pub lanes: u64,
    /// The cache lines that vector accesses to global memory touched.
    pub global_lines: u64,
    /// The fewest lines that could have held those bytes.
    pub ideal_global_lines: u64,
    pub lds: Cost,
    /// Whether a bank rule behind `lds` is assumed.
    pub is_assumed: bool,
    /// The first of the accesses with the most ways.
    pub worst_lds: Option<Box<LdsAccess>>,
}

impl Counts {
    pub fn add(&mut self, other: &Self) {
        self.executions += other.executions;
        self.active_lanes += other.active_lanes;
        self.lanes += other.lanes;
        self.global_lines += other.global_lines;
        self.ideal_global_lines += other.ideal_global_lines;
        if let Some(worst) = &other.worst_lds {
            self.add_lds(other.lds, worst);
            self.is_assumed |= other.is_assumed;
        }
    }

    fn add_lds(&mut self, cost: Cost, worst: &LdsAccess) {
        if cost.ways > self.lds.ways {
            (self.lds.ways, self.worst_lds) = (cost.ways, Some(Box::new(worst.clone())));
        }
        self.lds.cycles += cost.cycles;
        self.lds.ideal_cycles += cost.ideal_cycles;
    }
}

/// One LDS access of the traced work-group.
pub struct Traced {
    pub pc: u64,
    pub dispatch: DispatchId,
    pub wave: u32,
    pub access: LdsAccess,
}

/// What was counted since the last time. The runtime's own kernels are left out.
#[derive(Default)]
pub struct Harvest {
    /// By PC.
    pub instructions: Vec<(u64, Counts)>,
    /// The dispatches and waves of each kernel, by its entry.
    pub kernels: BTreeMap<u64, (u64, u64)>,
    /// In the order of execution.
    pub trace: Vec<Traced>,
    /// The accesses that were left out of the trace.
    pub untraced: u64,
}

pub struct Profiler {
    traced_group: Option<Dim3>,
    /// Its instructions are indexed by site.
    harvest: Harvest,
}

impl Profiler {
    /// It keeps every LDS address of `traced_group`, in each dispatch.
    pub fn new(traced_group: Option<Dim3>) -> Self {
        Self { traced_group, harvest: Harvest::default() }
    }

    /// Take this before code is unloaded, since other code may come to the same addresses.
    pub fn harvest(&mut self) -> Harvest {
        let mut harvest = std::mem::take(&mut self.harvest);
        harvest.instructions.retain(|(_, counts)| counts.executions > 0);
        harvest
    }

    fn count_lds(&mut self, step: &Step, access: &MemoryAccess) {
        let access = LdsAccess {
            chip: step.instruction.chip,
            wave_size: step.wave.size(),
            kind: access.kind,
            bytes: access.bytes,
            lanes: access.lanes,
            addresses: access.addresses.map(|address| address as u32),
        };
        let counts = &mut self.harvest.instructions[step.site].1;
        counts.add_lds(access.cost(), &access);
        counts.is_assumed = counts.is_assumed || access.is_assumed();
        if self.traced_group.is_none_or(|group| group != step.wave.describe().group) {
            return;
        }
        if self.harvest.trace.len() == TRACE_LIMIT {
            self.harvest.untraced += 1;
        } else {
            let (dispatch, wave) = (step.wave.dispatch().id, step.wave.index_in_group());
            self.harvest.trace.push(Traced { pc: step.pc, dispatch, wave, access });
        }
    }
}

impl Observer for Profiler {
    fn sees_results(&self) -> bool {
        false
    }

    fn dispatch_began(&mut self, launch: &Launch) {
        if !launch.internal {
            self.harvest.kernels.entry(launch.dispatch.entry).or_default().0 += 1;
        }
    }

    fn wave_began(&mut self, wave: &WaveView) {
        if !wave.is_internal() {
            self.harvest.kernels.entry(wave.dispatch().entry).or_default().1 += 1;
        }
    }

    fn before(&mut self, step: &Step) -> Option<StopReason> {
        if step.wave.is_internal() {
            return None;
        }
        if self.harvest.instructions.len() <= step.site {
            self.harvest.instructions.resize_with(step.site + 1, Default::default);
        }
        let (pc, counts) = &mut self.harvest.instructions[step.site];
        *pc = step.pc;
        counts.executions += 1;
        counts.active_lanes += u64::from(step.wave.active_lanes().count());
        counts.lanes += u64::from(step.wave.size());
        for access in step.accesses.iter().filter(|access| !access.scalar) {
            match access.space {
                Space::Global => {
                    let (lines, ideal) =
                        coalescing::lines(access, line_bytes(step.instruction.chip));
                    let counts = &mut self.harvest.instructions[step.site].1;
                    counts.global_lines += lines;
                    counts.ideal_global_lines += ideal;
                }
                Space::Local => self.count_lds(step, access),
                _ => {}
            }
        }
        None
    }
}
