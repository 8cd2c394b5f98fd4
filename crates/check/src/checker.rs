//! The observer, which shows each instruction and each event of the runtime to the checkers.

use machine::Space;
use machine::gpu::{Access, DispatchId, StopReason};
use sim::{
    Allocation, AllocationKind, Launch, MemoryAccess, Observer, RuntimeEvent, Step,
    Synchronisation, WaveView,
};

use crate::atlas::{CallStack, Spot};
use crate::log::Log;
use crate::memory::{Arrays, Heap, Lds, Located, Memory, Pointers, Private};
use crate::race::Races;
use crate::site::{Now, Sites};
use crate::taint::{Taints, Tracker};
use crate::{Kind, barrier, hazard, race, waits};

/// What is kept for the wave in a seat.
#[derive(Default)]
struct Wave {
    /// The runtime's kernels are checked only for what they do to the program's memory.
    is_internal: bool,
    has_private_memory: bool,
    calls: CallStack,
    waits: waits::Counters,
    recent: hazard::Recent,
    taints: Taints,
    pointers: Pointers,
    private: Private,
    order: race::Wave,
}

/// Likewise for a work-group.
#[derive(Default)]
struct Group {
    /// It began before the checker did, so how its waves are ordered is unknown.
    is_late: bool,
    lds: Lds,
    meeting: barrier::Meeting,
    overdue: waits::Overdue,
    order: race::Group,
}

pub struct Checker {
    pub log: Log,
    /// Whether it has been told of all that was running when it was added.
    pub has_caught_up: bool,
    sites: Sites,
    waves: Vec<Wave>,
    groups: Vec<Group>,
    heap: Heap,
    arrays: Arrays,
    tracker: Tracker,
    races: Races,
    /// Kept for the sake of its storage.
    located: Located,
}

impl Checker {
    pub fn new(log: Log, allocations: Vec<Allocation>) -> Self {
        Self {
            log,
            has_caught_up: false,
            sites: Sites::default(),
            waves: Vec::new(),
            groups: Vec::new(),
            heap: Heap::with(allocations),
            arrays: Arrays::default(),
            tracker: Tracker::default(),
            races: Races::default(),
            located: Located::default(),
        }
    }

    #[inline(never)]
    fn examine(&mut self, step: &Step) -> Option<StopReason> {
        let seat = step.wave.seat();
        if self.waves[seat].calls.depth() != step.wave.calls().len() {
            self.follow_calls(step);
        }
        self.sites.prepare(step);
        let Self { log, sites, waves, groups, tracker, .. } = self;
        let (wave, site) = (&mut waves[seat], sites.get(step.site));
        let spot = Spot { pc: step.pc, context: wave.calls.context() };
        let now = Now { step, site, spot, calls: &wave.calls };
        if !wave.is_internal {
            wave.waits.check(&now, log);
            wave.recent.check(&now, sites, log);
        }
        tracker.compute(&now, &mut wave.taints, log);
        if site.waits.counts {
            let group = &mut groups[step.wave.group_seat()];
            wave.waits.count(&now);
            wave.order.wait(&now, &mut group.order, &log.atlas);
        }
        if let Some(synchronisation) = step.synchronisation {
            let group = &mut groups[step.wave.group_seat()];
            if matches!(synchronisation, Synchronisation::Barrier | Synchronisation::BarrierSignal)
                && !group.is_late
            {
                group.meeting.arrive(&now, log);
                wave.waits.arrive(&now, &mut group.overdue);
            }
            self.races.arrive(&now, synchronisation, (&mut wave.order, &mut group.order));
        }
        if !step.accesses.is_empty() {
            step.accesses.iter().for_each(|access| self.access(step, spot, access));
            self.collect_stamps();
        }
        let wave = &mut self.waves[seat];
        if wave.has_private_memory {
            wave.pointers.follow(step, self.sites.get(step.site));
        }
        self.log.stop.is_some().then(|| self.log.stop.take())?
    }

    #[cold]
    fn follow_calls(&mut self, step: &Step) {
        let wave = &mut self.waves[step.wave.seat()];
        if let Some(top) = wave.calls.follow(step, &mut self.log.atlas) {
            wave.private.forget_from(top);
        }
        // The compiler does not look for hazards across a call either.
        wave.recent.clear();
    }

    fn access(&mut self, step: &Step, spot: Spot, access: &MemoryAccess) {
        let Self { log, sites, waves, groups, heap, located, races, .. } = self;
        let (wave, group) = (&mut waves[step.wave.seat()], &mut groups[step.wave.group_seat()]);
        let now = Now { step, site: sites.get(step.site), spot, calls: &wave.calls };
        let mut memory = match access.space {
            Space::Global => Memory::Global(heap),
            Space::Local => Memory::Local(&mut group.lds),
            _ => Memory::Private(&mut wave.private),
        };
        located.find(&now, access, &mut memory, log);
        match access.space {
            Space::Global => {}
            Space::Local if access.kind != Access::Read || wave.is_internal => {}
            Space::Local => wave.waits.check_lds(&now, located, &group.overdue, log),
            _ => {
                located.has_strayed = self.arrays.check(&now, access, &wave.pointers, log).is_some()
            }
        }
        self.tracker.access(&now, access, located, &mut memory, &mut wave.taints, log);
        let is_wanted = log.kinds.has(Kind::Race) || log.kinds.has(Kind::UseAfterFree);
        if is_wanted && !group.is_late && !located.pieces.is_empty() {
            races.access(
                &now,
                access,
                located,
                &mut memory,
                (&mut wave.order, &mut group.order),
                log,
            );
        }
    }

    fn collect_stamps(&mut self) {
        if self.races.is_crowded() {
            let lds = self.groups.iter_mut().map(|group| &mut group.lds.shadow.cells);
            self.races.collect(self.heap.cells().chain(lds).collect());
        }
    }
}

impl Observer for Checker {
    fn sees_results(&self) -> bool {
        false
    }

    fn runtime(&mut self, event: &RuntimeEvent) {
        let Self { log, heap, races, .. } = self;
        match event {
            RuntimeEvent::Allocated(allocation) => heap.allocate(allocation),
            RuntimeEvent::Freed { address, kind, by, host_stack } => {
                let freed = heap.freed(*address, *kind, host_stack);
                if let Some(freed) = &freed
                    && matches!(kind, AllocationKind::Device | AllocationKind::Block)
                {
                    races.free(*by, freed, heap, log);
                }
                freed.into_iter().for_each(|freed| heap.free(freed));
            }
            &RuntimeEvent::Copy { by, to, from, bytes } => {
                for (address, kind) in [(from, Access::Read), (to, Access::Write)] {
                    if let Some(piece) = address.and_then(|at| heap.copied(at, bytes, kind, log)) {
                        races.copy(by, kind, &piece, heap, log);
                    }
                }
                to.into_iter().for_each(|to| heap.copy_written(to, from, bytes));
                self.collect_stamps();
            }
            other => races.tasks.follow(other),
        }
    }

    fn dispatch_began(&mut self, launch: &Launch) {
        self.log.outcome.dispatches += u64::from(!launch.internal);
        self.races.tasks.begin(&launch.dispatch);
    }

    fn dispatch_ended(&mut self, dispatch: DispatchId) {
        self.races.tasks.end(dispatch);
    }

    fn wave_began(&mut self, view: &WaveView) {
        let (seat, group_seat, is_late) = (view.seat(), view.group_seat(), !self.has_caught_up);
        self.waves.resize_with(self.waves.len().max(seat + 1), Wave::default);
        self.groups.resize_with(self.groups.len().max(group_seat + 1), Group::default);
        if view.index_in_group() == 0 || is_late {
            let group = &mut self.groups[group_seat];
            group.is_late = is_late;
            group.lds.reset(view.dispatch().lds_bytes, is_late);
            (group.meeting, group.overdue, group.order) = Default::default();
        }
        let wave = &mut self.waves[seat];
        wave.is_internal = view.is_internal();
        wave.has_private_memory = view.dispatch().private_bytes > 0;
        wave.calls.reset(view, &mut self.log.atlas);
        wave.waits.clear();
        wave.recent.clear();
        wave.taints.clear();
        wave.pointers.clear();
        wave.private.reset(is_late);
        wave.order = race::Wave::new(view, &self.races.tasks);
    }

    /// Most instructions only compute, on registers that no checker has an eye on.
    #[inline]
    fn before(&mut self, step: &Step) -> Option<StopReason> {
        if let (Some(wave), Some(outline)) =
            (self.waves.get_mut(step.wave.seat()), self.sites.routine(step.site))
            && !(wave.has_private_memory
                | wave.recent.is_alert()
                | wave.waits.outline.meets(outline)
                | wave.taints.outline.meets(outline))
            && wave.calls.depth() == step.wave.calls().len()
        {
            wave.recent.note(step);
            return None;
        }
        self.examine(step)
    }

    #[inline]
    fn after(&mut self, step: &Step) -> Option<StopReason> {
        let synchronisation = step.synchronisation?;
        let (wave, group) =
            (&mut self.waves[step.wave.seat()], &mut self.groups[step.wave.group_seat()]);
        wave.order.leave(step.time, synchronisation, &mut group.order);
        None
    }
}
