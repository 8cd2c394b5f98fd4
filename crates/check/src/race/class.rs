//! Tells plain accesses from atomic ones.
//!
//! An atomic load or store is an ordinary instruction. Where the target marks it with cache bits,
//! those tell. Where it does not, as in LDS, the source line does, or a loop that can only be
//! waiting for another wave.

use std::cell::OnceCell;

use isa::{Family, Generation, Instruction};
use machine::gpu::Access;
use machine::{Address, Space};
use sim::MemoryAccess;

use crate::atlas::Atlas;
use crate::registers::{Register, RegisterSet, Span};
use crate::site::Now;

/// A loop that polls has no more instructions than this.
const LONGEST_SPIN: usize = 40;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Read,
    /// An atomic or volatile load. It races with nothing, since any store may be atomic.
    Poll,
    Write,
    AtomicWrite,
    Update,
    Exchange,
    /// A compare-and-swap, or an update that changes nothing. Loops of these start with a plain
    /// load, even those that the compiler makes.
    Compare,
}

impl Class {
    pub fn is_store(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub fn is_update(self) -> bool {
        matches!(self, Self::Update | Self::Exchange | Self::Compare)
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Read | Self::Poll => "read",
            Self::Write => "write",
            Self::AtomicWrite => "atomic write",
            Self::Update | Self::Exchange | Self::Compare => "atomic update",
        }
    }

    #[inline]
    pub fn of(now: &Now, access: &MemoryAccess, atlas: &Atlas) -> Self {
        let facts = &now.site.race;
        if access.kind == Access::ReadWrite {
            let is_idle =
                facts.zero_changes_nothing && access.result.is_some() && is_zero(now, access);
            return if is_idle { Self::Compare } else { facts.update };
        }
        // Cache bits on LDS mostly mean `volatile` data; a flag is the same word for every lane.
        let is_flag = || {
            access.lanes.iter().all(|lane| {
                Some(access.address(lane)) == access.lanes.lowest().map(|it| access.address(it))
            })
        };
        let is_atomic = facts.has_scope && (access.space == Space::Global || is_flag())
            || !access.scalar
                && *facts.is_atomic.get_or_init(|| is_atomic(now, access.kind, atlas));
        match (access.kind, is_atomic) {
            (Access::Read, false) => Self::Read,
            (Access::Read, true) => Self::Poll,
            (_, false) => Self::Write,
            (_, true) => Self::AtomicWrite,
        }
    }
}

pub struct Facts {
    has_scope: bool,
    update: Class,
    zero_changes_nothing: bool,
    /// Whether it invalidates the caches that other work-groups do not share.
    pub acquires: bool,
    /// Whether it is a fence that reaches beyond the work-group.
    pub is_wide_fence: bool,
    is_atomic: OnceCell<bool>,
    is_relaxed_call: OnceCell<bool>,
    is_fence: OnceCell<bool>,
}

impl Facts {
    pub fn of(instruction: &Instruction) -> Self {
        let (name, memory, chip) = (instruction.op.name(), &instruction.memory, instruction.chip);
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let acquires = match name {
            "buffer_inv" => memory.scc,
            "global_inv" | "global_wbinv" => memory.scope >= 2,
            _ => has(&["buffer_wbinvl1", "buffer_invl2", "buffer_gl1_inv"]),
        };
        Self {
            has_scope: match chip.generation {
                Generation::Gfx12 => memory.scope > 0,
                Generation::Gfx9 if chip.family >= Family::Gfx942 => memory.glc || memory.scc,
                // With `slc` the bits mean a streaming access.
                _ => (memory.glc || memory.dlc) && !memory.slc,
            },
            update: match () {
                () if has(&["cmpswap", "cmpst"]) => Class::Compare,
                () if has(&["swap", "xchg"]) => Class::Exchange,
                () => Class::Update,
            },
            zero_changes_nothing: has(&["_add", "_or"]),
            acquires,
            is_wide_fence: acquires || has(&["buffer_wbl2", "global_wb"]),
            is_atomic: OnceCell::new(),
            is_relaxed_call: OnceCell::new(),
            is_fence: OnceCell::new(),
        }
    }
}

fn is_zero(now: &Now, access: &MemoryAccess) -> bool {
    let mut operand = access.data.map(Span::of).unwrap_or_default().iter();
    operand.all(|register| {
        access.lanes.iter().all(|lane| register.read(now.step.wave.registers(), lane) == 0)
    })
}

/// Whether an instruction's line, or its function if that is a library's, has a word in it.
fn mentions(now: &Now, word: &str, atlas: &Atlas) -> bool {
    let [function, line] = atlas.source_at(now.spot.pc);
    let mut code = [line].into_iter().chain(Some(function).filter(|it| it.starts_with("__")));
    code.any(|text| {
        text.split("//").next().is_some_and(|it| it.replace('_', "").to_lowercase().contains(word))
    })
}

#[cold]
fn is_atomic(now: &Now, kind: Access, atlas: &Atlas) -> bool {
    match kind {
        Access::Read => mentions(now, "atomicload", atlas) || is_spin(now),
        _ => mentions(now, "atomicstore", atlas),
    }
}

/// Whether an update is in a real call of `atomicAdd` or its like, which are relaxed. Unoptimised
/// code waits for every access, so there a wait is no sign of a fence.
pub fn is_relaxed_call(now: &Now, atlas: &Atlas) -> bool {
    now.calls.depth() > 0
        && *now.site.race.is_relaxed_call.get_or_init(|| {
            atlas
                .function_at(now.spot.pc)
                .strip_prefix("atomic")
                .is_some_and(|it| it.starts_with(char::is_uppercase))
        })
}

/// Whether the source asks for a wait.
pub fn is_fence(now: &Now, atlas: &Atlas) -> bool {
    *now.site
        .race
        .is_fence
        .get_or_init(|| ["fence", "waitcnt"].iter().any(|it| mentions(now, it, atlas)))
}

/// The instructions from an address on, each with its own.
fn code_from(now: &Now, start: u64) -> impl Iterator<Item = (u64, Instruction)> {
    let decode = |pc: u64| {
        let (mut bytes, wave) = ([0; isa::MAX_INSTRUCTION_SIZE], &now.step.wave);
        wave.read(0, Address::global(pc), &mut bytes).then_some(())?;
        Some((pc, isa::decode(now.step.instruction.chip, wave.size(), &bytes).ok()?))
    };
    std::iter::successors(decode(start), move |(pc, it)| decode(pc + u64::from(it.size)))
        .take(LONGEST_SPIN)
}

/// Whether the load is in a loop that reads one address over and over and writes no memory, or is
/// such a loop's first round. The compiler would have moved a plain load out of it.
fn is_spin(now: &Now) -> bool {
    let (load, body) = (now.step.instruction, loop_after(now).unwrap_or_default());
    let addressing = RegisterSet::of_operands(&[load.memory.address, load.memory.base]);
    let sets_address =
        |it: &&Instruction| RegisterSet::of_ranges(it.writes()).shared(&addressing).is_some();
    let is_constant =
        |it: &Instruction| it.op.name() == "v_mov_b32" && Register::of(it.src[0]).is_none();
    let is_busy = |it: &Instruction| {
        it.memory.data[0].is_some()
            || ["barrier", "pc_b64"].iter().any(|part| it.op.name().contains(part))
    };
    let Some(index) = body.iter().position(|it| it.op == load.op && it.memory == load.memory)
    else {
        return false;
    };
    // Going back from the load round the loop, the last to set its address must set a constant.
    let setter = body[index..].iter().chain(&body[..index]).rfind(sets_address);
    let moves_on = body.iter().filter(sets_address).any(|it| !is_constant(it) && it.op != load.op);
    setter.is_none_or(is_constant) && !moves_on && !body.iter().any(is_busy)
}

/// The short loop that ends at the next backward branch.
fn loop_after(now: &Now) -> Option<Vec<Instruction>> {
    let is_backward = |(pc, it): (u64, Instruction)| {
        Some((it.branch_target(pc).filter(|target| *target <= pc)?, pc))
    };
    let (start, end) = code_from(now, now.spot.pc).find_map(is_backward)?;
    let (pcs, body): (Vec<_>, _) = code_from(now, start).take_while(|(pc, _)| *pc <= end).unzip();
    (pcs.last() == Some(&end)).then_some(body)
}
