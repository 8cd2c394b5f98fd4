//! Taint that comes from memory, and goes to it.

use machine::LaneMask;
use machine::gpu::Access;
use sim::MemoryAccess;

use super::origins::Sink;
use super::{Stain, Taints, Tracker};
use crate::Kind;
use crate::log::Log;
use crate::memory::{Located, Memory, Subject};
use crate::registers::{Register, Span};
use crate::site::Now;

/// The registers of an access's data or result, each with the bytes of a lane that it holds.
fn words(
    access: &MemoryAccess,
    registers: Option<isa::RegisterRange>,
) -> impl Iterator<Item = (Register, std::ops::Range<u64>)> {
    let bytes = u64::from(access.bytes);
    let registers = registers.map(Span::of).unwrap_or_default().iter();
    registers
        .zip((0..).step_by(4))
        .map(move |(register, first)| (register, first..bytes.min(first + 4)))
}

impl Tracker {
    #[inline]
    pub fn access(
        &mut self,
        now: &Now,
        access: &MemoryAccess,
        located: &Located,
        memory: &mut Memory,
        taints: &mut Taints,
        log: &mut Log,
    ) {
        let is_written = access.kind == Access::Write
            || located.has_strayed
            || !log.kinds.has(Kind::Uninitialized)
            || match &*memory {
                Memory::Private(private) => private.is_written(access),
                _ => {
                    located.pieces.iter().all(|piece| memory.shadow(piece).is_written(&piece.range))
                }
            };
        let is_clean = is_written && located.widened.is_empty();
        let is_tainted = taints.outline.meets(now.site.outline);
        match access.kind {
            Access::Read if is_clean && !is_tainted => {}
            Access::Read => self.load(now, access, (!is_clean).then_some(memory), taints, log),
            Access::Write => {
                write(access, located, memory);
                if is_tainted {
                    self.store(now, access, memory, taints, log);
                }
            }
            Access::ReadWrite if is_clean && !is_tainted => {}
            Access::ReadWrite => self.update(now, access, located, memory, taints, log),
        }
    }

    /// The taint of a byte that a lane reads.
    fn byte(
        &mut self,
        now: &Now,
        memory: &mut Memory,
        lane: u32,
        address: u64,
        log: &Log,
    ) -> Option<Stain> {
        let range = address..address.saturating_add(1);
        let piece = memory.locate(&range, !now.step.wave.is_internal());
        if piece.as_ref().is_some_and(|piece| memory.shadow(piece).is_written(&range)) {
            return None;
        }
        let (kind, stored) = match (piece, &*memory) {
            (_, Memory::Private(private)) => {
                (Kind::Uninitialized, private.unwritten(address, lane)?)
            }
            (None, _) => (Kind::OutOfBounds, None),
            (_, Memory::Local(lds)) => (Kind::Uninitialized, lds.stains.get(&address).copied()),
            (_, Memory::Global(_)) => (Kind::Uninitialized, None),
        };
        stored.or_else(|| {
            // Allocations are never this close to each other.
            let allocation = address >> 21;
            let subject = || Some(Subject::at(now, memory, address, &log.atlas));
            let origin = log
                .kinds
                .has(kind)
                .then(|| self.origins.loaded(kind, now.spot, allocation, subject))?;
            Some(Stain { bits: u8::MAX, origin })
        })
    }

    /// `memory` is none if it is all clean.
    fn load(
        &mut self,
        now: &Now,
        access: &MemoryAccess,
        mut memory: Option<&mut Memory>,
        taints: &mut Taints,
        log: &Log,
    ) {
        let (facts, lanes) = (&now.site.taint, LaneMask(access.lanes.0 | access.discarded.0));
        for (register, bytes) in words(access, access.result) {
            if memory.is_none() && facts.kept == 0 {
                taints.cleanse(register, lanes);
                continue;
            }
            let mut taint = taints.copy_of(register);
            for lane in lanes.iter() {
                let (old_bits, mut origin) = taint.at(lane);
                let (mut bits, range) = (0u32, Located::range(access, lane));
                // A lane that is wholly out of bounds has been reported already.
                let is_valid = |memory: &&mut Memory| {
                    matches!(memory, Memory::Private(_))
                        || memory.locate(&range, !now.step.wave.is_internal()).is_some()
                };
                if let Some(memory) =
                    memory.as_deref_mut().filter(|it| access.lanes.contains(lane) && is_valid(it))
                {
                    for offset in bytes.clone() {
                        if let Some(stain) =
                            self.byte(now, memory, lane, range.start.saturating_add(offset), log)
                        {
                            if bits == 0 || self.origins.is_harmless(stain.origin) {
                                origin = stain.origin;
                            }
                            bits |= u32::from(stain.bits) << (8 * (offset % 4));
                        }
                    }
                }
                let spare = 32 - 8 * access.bytes.clamp(1, 4);
                let bits =
                    if facts.is_signed { ((bits << spare) as i32 >> spare) as u32 } else { bits };
                taint.set(lane, bits << facts.shift & facts.field | old_bits & facts.kept, origin);
            }
            taints.set(register, taint);
        }
    }

    fn store(
        &mut self,
        now: &Now,
        access: &MemoryAccess,
        memory: &mut Memory,
        taints: &Taints,
        log: &mut Log,
    ) {
        let (mut guilty, mut first) = (0, None);
        for (register, bytes) in words(access, access.data) {
            let Some(taint) = taints.get(register) else { continue };
            for lane in LaneMask(taint.lanes & access.lanes.0).iter() {
                let (bits, origin) = taint.at(lane);
                for offset in bytes.clone() {
                    let stain = Stain {
                        bits: (bits >> now.site.taint.shift >> (8 * (offset % 4))) as u8,
                        origin,
                    };
                    if stain.bits != 0
                        && matches!(memory, Memory::Global(_))
                        && !self.origins.is_harmless(origin)
                    {
                        guilty |= 1 << lane;
                        first.get_or_insert(origin);
                    } else if stain.bits != 0 {
                        leave(
                            memory,
                            access.addresses[lane as usize].saturating_add(offset),
                            lane,
                            stain,
                        );
                    }
                }
            }
        }
        if let Some(origin) = first {
            self.origins.report(origin, Sink::Store, now, LaneMask(guilty), log);
        }
    }

    fn update(
        &mut self,
        now: &Now,
        access: &MemoryAccess,
        located: &Located,
        memory: &mut Memory,
        taints: &mut Taints,
        log: &mut Log,
    ) {
        let name = now.step.instruction.op.name();
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        if has(&["swap", "xchg", "cmpst"]) {
            // An exchange is a load and a store. The result may take the operand's register.
            let operands: Vec<_> =
                words(access, access.data).map(|(it, _)| (it, taints.copy_of(it))).collect();
            self.load(now, access, Some(memory), taints, log);
            let mut stored = Taints::default();
            operands.into_iter().for_each(|(register, taint)| stored.set(register, taint));
            write(access, located, memory);
            return self.store(now, access, memory, &stored, log);
        }
        if let Some((lanes, origin)) =
            words(access, access.data).find_map(|(it, _)| taints.among(it, access.lanes))
        {
            self.origins.report(origin, Sink::Atomic, now, lanes, log);
        }
        let mut unwritten = Vec::new();
        for lane in access.lanes.iter() {
            let range = Located::range(access, lane);
            if memory.locate(&range, true).is_none_or(|piece| piece.range != range) {
                continue;
            }
            let operand =
                words(access, access.data).map(|(it, _)| it.read(now.step.wave.registers(), lane));
            // The bits that it sets or clears no longer depend on what was there.
            let left = operand.flat_map(u32::to_le_bytes).map(|byte| match () {
                () if has(&["_or_"]) || name.ends_with("_or") => !byte,
                () if has(&["_and"]) => byte,
                () => u8::MAX,
            });
            for (address, left) in range.zip(left) {
                let stain =
                    self.byte(now, memory, lane, address, log).filter(|it| it.bits & left != 0);
                unwritten
                    .extend(stain.map(|it| (lane, address, Stain { bits: it.bits & left, ..it })));
            }
        }
        self.load(now, access, None, taints, log);
        write(access, located, memory);
        if let (Memory::Global(_), Some((.., stain))) = (&*memory, unwritten.first()) {
            // Part of a word may be padding, or a neighbour that is not yet in use.
            let by_lane = unwritten.chunk_by(|a, b| a.0 == b.0);
            let lanes: LaneMask =
                by_lane.filter(|it| it.len() == access.bytes as usize).map(|it| it[0].0).collect();
            if !lanes.is_empty() {
                self.origins.report(stain.origin, Sink::Updated, now, lanes, log);
            }
            return;
        }
        // A bin in LDS that nothing reads may hold anything.
        for (lane, address, stain) in unwritten {
            let origin = self.origins.used(stain.origin, now.spot);
            leave(memory, address, lane, Stain { origin, ..stain });
        }
    }
}

#[inline]
fn write(access: &MemoryAccess, located: &Located, memory: &mut Memory) {
    match memory {
        Memory::Private(private) => private.write(access),
        _ => located.pieces.iter().for_each(|piece| memory.shadow(piece).write(&piece.range)),
    }
}

/// Global memory keeps only whether a byte is written, and one that is partly so counts as written.
fn leave(memory: &mut Memory, address: u64, lane: u32, stain: Stain) {
    match memory {
        Memory::Private(private) => return private.stain(address, lane, stain),
        Memory::Local(lds) => _ = lds.stains.insert(address, stain),
        Memory::Global(_) if stain.bits != u8::MAX => return,
        Memory::Global(_) => {}
    }
    if let Some(piece) = memory.locate(&(address..address.saturating_add(1)), false) {
        memory.shadow(&piece).unwrite(&piece.range);
    }
}
