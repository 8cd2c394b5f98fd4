//! Decoded code. Each thread of the simulator keeps its own.

use std::collections::BTreeSet;

use isa::{Chip, Instruction, MAX_INSTRUCTION_SIZE};
use machine::gpu::Fault;
use rustc_hash::FxHashMap;

use super::action::{Action, Rare, is_group_fence};
use crate::memory::Memory;
use crate::observe::Synchronisation;

/// The most instructions in a block.
pub(crate) const LONGEST_BLOCK: u32 = 128;
/// The entries of the direct-mapped table.
const RECENT: usize = 4096;

/// One instruction, for running with care.
pub(crate) struct Site {
    /// Absent where there is no valid instruction.
    pub instruction: Option<Instruction>,
    pub action: Action,
    pub synchronisation: Option<Synchronisation>,
    pub next: u64,
    /// No other site of this thread has had it.
    pub number: usize,
}

/// An instruction of a block, and the arithmetic that leads up to it.
pub(crate) struct Step {
    pub arithmetic: alu::Sequence,
    pub action: Action,
    /// From the block's start, in bytes.
    pub offset: u16,
    pub size: u8,
    /// How many of the block's instructions come before it.
    pub index: u8,
}

/// Instructions that run one after another unless a conditional branch leaves them. Those that do
/// nothing are left out. It stops short of a breakpoint, so one that starts at a breakpoint is
/// empty, and breakpoints cost nothing elsewhere.
///
/// Its arithmetic cannot stop at an exception, so it ends wherever one might be enabled.
pub(crate) struct Block {
    pub steps: Box<[Step]>,
    /// In instructions.
    pub length: u32,
    pub end: u64,
}

/// What decoding depends on.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub chip: &'static Chip,
    pub wave_size: u32,
    pub memory: &'a Memory,
    pub breakpoints: &'a BTreeSet<u64>,
}

impl Source<'_> {
    fn decode(&self, pc: u64) -> (Option<Instruction>, Action, u64) {
        let mut buffer = [0; MAX_INSTRUCTION_SIZE];
        let decoded = self.memory.fetch(pc, &mut buffer).ok_or(Fault::BadPc).and_then(|bytes| {
            isa::decode(self.chip, self.wave_size, bytes).map_err(|_| Fault::IllegalInstruction)
        });
        match decoded {
            Ok(instruction) => {
                let (action, next) =
                    (Action::new(&instruction, pc), pc + u64::from(instruction.size));
                (Some(instruction), action, next)
            }
            Err(fault) => (None, Action::Rare(Rare::Fault(fault)), pc.wrapping_add(4)),
        }
    }

    #[cold]
    fn block(&self, start: u64) -> Block {
        let (mut steps, mut length, mut pc) = (Vec::new(), 0, start);
        let mut arithmetic = alu::Sequence::default();
        let mut is_over = self.breakpoints.contains(&pc);
        while !is_over {
            let (instruction, mut action, next) = self.decode(pc);
            let sets_mode = |it: &Instruction| it.op.name().starts_with("s_setreg");
            is_over = action.ends_block()
                || instruction.as_ref().is_some_and(sets_mode)
                || length + 1 == LONGEST_BLOCK
                || self.breakpoints.contains(&next);
            if let Action::Alu(sequence) = action {
                arithmetic.append(sequence);
                action = Action::Nothing;
            } else if instruction.as_ref().is_some_and(is_group_fence) {
                action = Action::Nothing;
            }
            if is_over || !matches!(action, Action::Nothing) {
                let (offset, size) = (pc.wrapping_sub(start) as u16, next.wrapping_sub(pc) as u8);
                let arithmetic = std::mem::take(&mut arithmetic);
                steps.push(Step { arithmetic, action, offset, size, index: length as u8 });
            }
            (length, pc) = (length + 1, next);
        }
        Block { steps: steps.into(), length, end: pc }
    }
}

/// Values by PC, with a direct-mapped table in front of the hash map.
struct Table<T> {
    values: Vec<(u64, T)>,
    indices: FxHashMap<u64, u32>,
    recent: Box<[u32; RECENT]>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { values: Vec::new(), indices: FxHashMap::default(), recent: Box::new([0; RECENT]) }
    }
}

impl<T> Table<T> {
    #[inline(always)]
    fn get(&mut self, pc: u64, make: impl FnOnce() -> T) -> &T {
        let mut index = self.recent[(pc / 4) as usize % RECENT] as usize;
        if self.values.get(index).is_none_or(|(key, _)| *key != pc) {
            index = self.find(pc, make);
        }
        // SAFETY: the index has just been checked, or found.
        unsafe { &self.values.get_unchecked(index).1 }
    }

    #[cold]
    fn find(&mut self, pc: u64, make: impl FnOnce() -> T) -> usize {
        let index = *self.indices.entry(pc).or_insert_with(|| {
            self.values.push((pc, make()));
            self.values.len() as u32 - 1
        });
        self.recent[(pc / 4) as usize % RECENT] = index;
        index as usize
    }

    fn remove(&mut self, pc: u64) {
        if let Some(index) = self.indices.remove(&pc) {
            self.values.swap_remove(index as usize);
            if let Some((moved, _)) = self.values.get(index as usize) {
                self.indices.insert(*moved, index);
            }
        }
    }
}

/// The same bytes mean different things in waves of 32 and of 64 lanes, so each has its tables.
#[derive(Default)]
pub(crate) struct Code {
    blocks: [Table<Block>; 2],
    sites: [Table<Site>; 2],
    sites_made: usize,
}

impl Code {
    #[inline(always)]
    pub fn block(&mut self, pc: u64, source: &Source) -> &Block {
        self.blocks[usize::from(source.wave_size == 64)].get(pc, || source.block(pc))
    }

    #[inline(always)]
    pub fn site(&mut self, pc: u64, source: &Source) -> &Site {
        self.sites[usize::from(source.wave_size == 64)].get(pc, || {
            let (instruction, action, next) = source.decode(pc);
            self.sites_made += 1;
            let synchronisation = action.synchronisation();
            Site { instruction, action, synchronisation, next, number: self.sites_made - 1 }
        })
    }

    /// Forgets the blocks that a breakpoint at `address` would change.
    pub fn forget_blocks_at(&mut self, address: u64) {
        let reach = u64::from(LONGEST_BLOCK) * MAX_INSTRUCTION_SIZE as u64;
        for table in self.blocks.iter_mut().filter(|table| !table.values.is_empty()) {
            for start in (address.saturating_sub(reach)..=address).rev().step_by(4) {
                let block = table.indices.get(&start).map(|index| &table.values[*index as usize].1);
                if block.is_some_and(|block| block.end >= address) {
                    table.remove(start);
                }
            }
        }
    }

    pub fn forget_all(&mut self) {
        *self = Self { sites_made: self.sites_made, ..Self::default() };
    }
}
