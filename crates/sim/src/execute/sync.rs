//! Global wave sync: the barriers and semaphores that span a GPU's work-groups.

use alu::Registers;
use isa::Instruction;
use rustc_hash::FxHashMap;

use super::Context;
use crate::transfer::row_of;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Initialize,
    Barrier,
    Acquire,
    Release,
    ReleaseMany,
    ReleaseAll,
}

/// A `ds_gws_*` instruction.
pub(crate) struct Sync {
    kind: Kind,
    offset: u32,
    data: u16,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Resource {
    counter: i64,
    /// How often all its waiters have been let go.
    releases: u64,
}

/// The resources in use, by GPU and number.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct SyncResources(FxHashMap<(u64, u32), Resource>);

/// A wave's wait on a resource.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct SyncWait {
    key: (u64, u32),
    releases: u64,
    is_semaphore: bool,
}

impl Sync {
    pub fn compile(instruction: &Instruction) -> Option<Self> {
        let kind = match instruction.op.name().strip_prefix("ds_gws_")? {
            "init" => Kind::Initialize,
            "barrier" => Kind::Barrier,
            "sema_p" => Kind::Acquire,
            "sema_v" => Kind::Release,
            "sema_br" => Kind::ReleaseMany,
            "sema_release_all" => Kind::ReleaseAll,
            _ => return None,
        };
        let memory = &instruction.memory;
        let data = row_of(memory.data[0].or(memory.address)).unwrap_or(0);
        Some(Self { kind, offset: memory.offset as u32, data })
    }

    /// Returns what the wave must now wait for.
    pub fn run(&self, context: &Context) -> Option<SyncWait> {
        let registers = &context.wave.registers;
        let number = (registers.scalar(Registers::M0) >> 16).wrapping_add(self.offset) % 64;
        let key = (context.group.kernel().dispatch().agent.0, number);
        let lane = registers.exec().trailing_zeros() as usize % alu::LANES;
        let value = i64::from(registers.row(self.data)[lane]);

        let mut resources = context.surroundings.sync();
        let resource = resources.0.entry(key).or_default();
        let is_semaphore = self.kind == Kind::Acquire;
        let wait = SyncWait { key, releases: resource.releases, is_semaphore };
        match self.kind {
            Kind::Initialize => resource.counter = value,
            Kind::Barrier if resource.counter > 0 => resource.counter -= 1,
            Kind::Barrier => *resource = Resource { counter: value, releases: wait.releases + 1 },
            Kind::Acquire => {}
            Kind::Release => resource.counter += 1,
            Kind::ReleaseMany => resource.counter += value,
            Kind::ReleaseAll => resource.releases += 1,
        }
        matches!(self.kind, Kind::Barrier | Kind::Acquire).then_some(wait)
    }
}

impl SyncResources {
    /// Says whether a wait is over, and takes the semaphore if so.
    pub fn try_pass(&mut self, wait: SyncWait) -> bool {
        let resource = self.0.entry(wait.key).or_default();
        if resource.releases != wait.releases {
            return true;
        }
        let takes = wait.is_semaphore && resource.counter > 0;
        resource.counter -= i64::from(takes);
        takes
    }
}
