//! Unwinds a wave by analysing its machine code.
//!
//! A function arrives with its return address in s[30:31] and its stack pointer in s32, and may move
//! them and its caller's registers through scalar registers, lanes of vector registers and scratch
//! memory. Following every copy along every path says where each is at each instruction.

mod effects;
mod facts;
mod recover;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use isa::{Chip, Instruction};
use machine::{Address, Architecture, Space};
use rustc_hash::FxHashMap;
use symbols::{Error, Machine, Module, Result};

use crate::Unwound;
use effects::Flow;
use facts::Facts;

/// Keyed by the address of a module's file in this process, which stays mapped, and an address in it.
#[derive(Default)]
pub struct Analyses {
    functions: FxHashMap<(usize, u64), Analysis>,
    facts: FxHashMap<(usize, u64), Option<Rc<Facts>>>,
}

struct Code {
    chip: &'static Chip,
    wave_size: u32,
    /// How many units of the stack pointer make one byte of a lane.
    stack_scale: u32,
    range: Range<u64>,
    bytes: &'static [u8],
}

struct Analysis {
    code: Code,
    /// What holds at the entry and at the target of each branch, taken or not.
    blocks: BTreeMap<u64, Facts>,
}

impl Analyses {
    pub fn unwind(&mut self, module: &Module, frame: &mut dyn Machine) -> Result<Unwound> {
        let unknown = |why: &str| Error::Other(why.into());
        let pc = frame.lookup_pc();
        let function =
            module.function_range(pc).ok_or_else(|| unknown("no function holds this code"))?;
        // A label with no size is a place in hand-written assembly, not a function.
        let is_label = || module.elf_symbol_at(pc).is_some_and(|symbol| symbol.size == 0);
        let cfa = Address::new(Space::PrivateWave, 0);
        let outermost =
            Unwound { cfa, return_address: None, is_signal_frame: false, saved: Vec::new() };
        if module.is_kernel(function.start) {
            return Ok(outermost);
        }
        let code = Code::new(module, function, frame.architecture());
        let code = code.ok_or_else(|| unknown("this code cannot be decoded"))?;
        let scale = code.stack_scale;
        let facts = self.facts_at(module, code, pc.wrapping_sub(module.bias()));
        let facts = facts.ok_or_else(|| unknown("no path from the function's entry leads here"));
        match facts.and_then(|facts| recover::caller(&facts, scale, frame)) {
            Ok(unwound)
                if !is_label() || unwound.return_address.is_some_and(|pc| module.contains(pc)) =>
            {
                Ok(unwound)
            }
            Err(error) if !is_label() => Err(error),
            _ => Ok(outermost),
        }
    }

    fn facts_at(&mut self, module: &Module, code: Code, pc: u64) -> Option<Rc<Facts>> {
        let file = module.image().as_ptr().addr();
        let facts = self.facts.entry((file, pc)).or_insert_with(|| {
            let function = self.functions.entry((file, code.range.start));
            function.or_insert_with(|| Analysis::new(code)).facts_at(pc).map(Rc::new)
        });
        facts.clone()
    }
}

impl Code {
    fn new(module: &Module, function: Range<u64>, architecture: Architecture) -> Option<Self> {
        let Architecture::Amdgcn { wave_size, wave_scaled_stack } = architecture else {
            return None;
        };
        Some(Self {
            chip: Chip::from_elf_flags(module.elf_flags())?,
            wave_size,
            stack_scale: if wave_scaled_stack { wave_size.max(1) } else { 1 },
            bytes: module.bytes_at(function.start)?,
            range: function.start.wrapping_sub(module.bias())
                ..function.end.wrapping_sub(module.bias()),
        })
    }

    fn decode(&self, pc: u64) -> Option<Instruction> {
        let offset = self.range.contains(&pc).then(|| pc - self.range.start)?;
        isa::decode(self.chip, self.wave_size, self.bytes.get(offset.try_into().ok()?..)?).ok()
    }
}

impl Analysis {
    fn new(code: Code) -> Self {
        let mut pending = BTreeSet::from([code.range.start]);
        let blocks = BTreeMap::from([(code.range.start, Facts::on_entry())]);
        let mut analysis = Self { code, blocks };
        // Merging only ever forgets, so this ends.
        while let Some(start) = pending.pop_first() {
            let (facts, successors) = analysis.walk(start);
            for next in
                successors.into_iter().flatten().filter(|pc| analysis.code.range.contains(pc))
            {
                let is_changed = match analysis.blocks.get_mut(&next) {
                    Some(known) => known.merge(&facts),
                    None => {
                        // The block that ran on through this address must now stop at it.
                        let earlier = analysis.blocks.range(..next).next_back();
                        pending.extend(earlier.map(|(start, _)| *start));
                        analysis.blocks.insert(next, facts.clone());
                        true
                    }
                };
                pending.extend(is_changed.then_some(next));
            }
        }
        analysis
    }

    /// What holds at the end of a block, and where it goes on.
    fn walk(&self, start: u64) -> (Facts, [Option<u64>; 2]) {
        let (mut facts, mut pc) = (self.blocks[&start].clone(), start);
        while let Some(instruction) = self.code.decode(pc) {
            let flow = facts.apply(&instruction, pc, self.code.stack_scale);
            pc += u64::from(instruction.size);
            match flow {
                Flow::Next if !self.blocks.contains_key(&pc) => {}
                Flow::Next => return (facts, [Some(pc), None]),
                Flow::Branch(target) => return (facts, [Some(pc), Some(target)]),
                Flow::Jump(target) => return (facts, [target, None]),
            }
        }
        (facts, [None, None])
    }

    /// An address inside an instruction, as a caller's is, counts as after it.
    fn facts_at(&self, wanted: u64) -> Option<Facts> {
        let (start, facts) = self.blocks.range(..=wanted).next_back()?;
        let (mut facts, mut pc) = (facts.clone(), *start);
        while pc < wanted {
            let instruction = self.code.decode(pc)?;
            if let Flow::Jump(_) = facts.apply(&instruction, pc, self.code.stack_scale) {
                return None;
            }
            pc += u64::from(instruction.size);
        }
        Some(facts)
    }
}
