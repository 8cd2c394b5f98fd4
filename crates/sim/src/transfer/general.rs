//! Carries out any vector memory instruction, one lane at a time.
//!
//! Nothing changes unless every lane's access is allowed. LDS never faults: beyond the group's
//! allocation it reads zero and ignores writes, as on hardware.

use alu::{LANES, Registers};
use isa::RegisterRange;
use machine::gpu::Access;
use machine::{LaneMask, Space};

use super::{Combine, Effect, MemoryAccess, Refusal, Transfer, Transferred};
use crate::execute::Context;
use crate::memory::PAGE;

/// The most that one lane moves in one access.
const WIDEST: usize = 16;
/// Remote memory is read in one piece when the lanes lie within this many bytes.
const NEARBY: u64 = 16 << 10;

/// What each lane has read, or is to write.
pub(super) type Data = [[u8; WIDEST]; LANES];

impl Transfer {
    #[inline(never)]
    pub(super) fn run_generally(&self, context: &mut Context) -> Transferred {
        let mut accesses = Vec::new();
        self.accesses(&context.wave.registers, &mut accesses);
        accesses.iter().try_for_each(|access| check(context, access))?;
        if self.effect == Effect::LoadToLds {
            return self.load_to_lds(context, &accesses);
        }
        // A result may share registers with an operand, so all are written last.
        let mut results = Vec::new();
        for access in &accesses {
            results.push(match self.effect {
                Effect::Atomic { combine, second } => update(context, access, combine, second)?,
                Effect::Count(combine) => count(context, access, combine)?,
                Effect::Store => {
                    write(context, access, &self.stored(&context.wave.registers, access))?;
                    continue;
                }
                Effect::Load | Effect::LoadToLds => read(context, access)?,
                Effect::LoadTransposed(how) => how.apply(&read(context, access)?),
            });
        }
        for (access, data) in accesses.iter().zip(&results) {
            self.deliver(&mut context.wave.registers, access, data);
        }
        Ok(())
    }

    fn stored(&self, registers: &Registers, access: &MemoryAccess) -> Data {
        let mut data = [[0; WIDEST]; LANES];
        for (word, row) in rows(access.data).enumerate() {
            for (bytes, value) in data.iter_mut().zip(registers.row(row)) {
                bytes.as_chunks_mut().0[word] = (value >> self.narrow.shift).to_le_bytes();
            }
        }
        data
    }

    fn deliver(&self, registers: &mut Registers, access: &MemoryAccess, data: &Data) {
        let lanes = match self.effect {
            Effect::LoadTransposed(_) => self.active_lanes(registers),
            _ => LaneMask(access.lanes.0 | access.discarded.0),
        };
        for (word, row) in rows(access.result).enumerate() {
            let row = registers.row_mut(row);
            for lane in lanes.iter() {
                let value = u32::from_le_bytes(data[lane as usize].as_chunks().0[word]);
                row[lane as usize] = self.narrow.widen(value, access.bytes, row[lane as usize]);
            }
        }
    }

    fn load_to_lds(&self, context: &mut Context, accesses: &[MemoryAccess]) -> Transferred {
        let Some((destination, sources)) = accesses.split_last() else { return Ok(()) };
        let mut data = [[0; WIDEST]; LANES];
        // Several sources are the words of one buffer load.
        for (word, source) in sources.iter().enumerate() {
            let bytes = source.bytes as usize;
            for (to, from) in data.iter_mut().zip(read(context, source)?) {
                to[4 * word..][..bytes].copy_from_slice(&from[..bytes]);
            }
        }
        for first in data.iter_mut().map(|bytes| &mut bytes.as_chunks_mut().0[0]) {
            *first = self.narrow.widen(u32::from_le_bytes(*first), self.bytes, 0).to_le_bytes();
        }
        write(context, destination, &data)
    }
}

fn rows(range: Option<RegisterRange>) -> std::ops::Range<u16> {
    let (first, count) = match range {
        Some(RegisterRange::Vector { first, count }) => (first.into(), count),
        Some(RegisterRange::Accumulator { first, count }) => {
            (Registers::FIRST_ACCUMULATOR + u16::from(first), count)
        }
        _ => (0, 0),
    };
    first..first + u16::from(count)
}

pub(super) fn check(context: &mut Context, access: &MemoryAccess) -> Transferred {
    let addresses = || access.lanes.iter().map(|lane| access.addresses[lane as usize]);
    let (Some(lowest), Some(highest)) = (addresses().min(), addresses().max()) else {
        return Ok(());
    };
    let (bytes, write) = (u64::from(access.bytes), access.kind != Access::Read);
    let memory = context.memory;
    // Lanes that lie close together are checked as one.
    let span = (highest - lowest).saturating_add(bytes);
    let is_together =
        access.space == Space::Global && span <= PAGE && memory.allows(lowest, span, write);
    let is_allowed = |address: u64| match access.space {
        Space::Local => true,
        Space::Global if access.kind == Access::ReadWrite && !address.is_multiple_of(bytes) => {
            false
        }
        Space::Global => is_together || memory.allows(address, bytes, write),
        _ => context.wave.scratch.holds(address, bytes),
    };
    let refused = access.lanes.iter().filter(|lane| !is_allowed(access.addresses[*lane as usize]));
    let refused: LaneMask = refused.collect();
    if !refused.is_empty() {
        return Err(access.fault(refused));
    }

    let mut needs = Vec::new();
    match access.space {
        // Even a read brings scratch into use, so that the next one can take the fast path.
        Space::PrivateLane => context.wave.scratch.touch(highest + bytes),
        _ if access.space == Space::Local || !memory.is_guarded() => {}
        _ if is_together => memory.find_needs(lowest, span, write, &mut needs),
        _ => addresses().for_each(|address| memory.find_needs(address, bytes, write, &mut needs)),
    }
    if needs.is_empty() { Ok(()) } else { Err(Box::new(Refusal::Unprepared(needs))) }
}

fn read(context: &mut Context, access: &MemoryAccess) -> Transferred<Data> {
    let mut data = [[0; WIDEST]; LANES];
    if access.space == Space::Global && read_together(context, access, &mut data).is_some() {
        return Ok(data);
    }
    for lane in access.lanes.iter() {
        let (address, bytes) = (access.address(lane), &mut data[lane as usize]);
        let bytes = &mut bytes[..access.bytes as usize];
        if access.space == Space::Global {
            context.memory.read(address.offset, bytes).map_err(|_| access.fault(only(lane)))?;
            continue;
        }
        for (word, offset) in bytes.chunks_mut(4).zip((0..).step_by(4)) {
            context.wave.read_own(&context.group.lds, lane, address.wrapping_add(offset), word);
        }
    }
    Ok(data)
}

/// Reads lanes that are close to each other in one piece, since remote memory is slow to reach.
fn read_together(context: &mut Context, access: &MemoryAccess, data: &mut Data) -> Option<()> {
    let addresses = || access.lanes.iter().map(|lane| access.addresses[lane as usize]);
    let (lowest, bytes) = (addresses().min()?, access.bytes as usize);
    let spread = Some(addresses().max()? - lowest).filter(|spread| *spread < NEARBY)?;
    let mut span = vec![0; spread as usize + bytes];
    context.memory.read(lowest, &mut span).ok()?;
    for (lane, address) in access.lanes.iter().zip(addresses()) {
        data[lane as usize][..bytes].copy_from_slice(&span[(address - lowest) as usize..][..bytes]);
    }
    Some(())
}

fn write(context: &mut Context, access: &MemoryAccess, data: &Data) -> Transferred {
    let bytes = |lane: u32| &data[lane as usize][..access.bytes as usize];
    if access.space != Space::Global {
        for lane in access.lanes.iter() {
            for (word, offset) in bytes(lane).chunks(4).zip((0..).step_by(4)) {
                let address = access.address(lane).wrapping_add(offset);
                context.wave.write_own(&mut context.group.lds, lane, address, word);
            }
        }
        return Ok(());
    }
    // Lanes that follow each other in memory are written in one piece.
    let lanes: Vec<u32> = access.lanes.iter().collect();
    let follows = |a: &u32, b: &u32| {
        access.address(*a).wrapping_add(access.bytes.into()) == access.address(*b)
    };
    for run in lanes.chunk_by(follows) {
        let piece: Vec<u8> = run.iter().flat_map(|lane| bytes(*lane)).copied().collect();
        let written = context.memory.write(access.address(run[0]).offset, &piece);
        written.map_err(|_| access.fault(run.iter().copied().collect()))?;
    }
    Ok(())
}

/// A lane's 4 or 8 bytes from row `first` on.
#[inline(always)]
pub(super) fn operand(registers: &Registers, first: u16, lane: u32, bytes: u32) -> u64 {
    let word = |row| u64::from(registers.row(row)[lane as usize % LANES]);
    if bytes == 8 { word(first) | word(first + 1) << 32 } else { word(first) }
}

fn update(
    context: &mut Context,
    access: &MemoryAccess,
    combine: Combine,
    second: Option<u16>,
) -> Transferred<Data> {
    let mut results = [[0; WIDEST]; LANES];
    for lane in access.lanes.iter() {
        let value = |row| operand(&context.wave.registers, row, lane, access.bytes);
        let (data, second) = (value(rows(access.data).start), second.map_or(0, value));
        let old =
            replace(context, access, lane, |old| combine.apply(access.bytes, old, data, second))?;
        results[lane as usize] = u128::from(old).to_le_bytes();
    }
    Ok(results)
}

fn count(context: &mut Context, access: &MemoryAccess, combine: Combine) -> Transferred<Data> {
    let (lane, count) = (access.lanes.lowest().unwrap_or(0), access.lanes.count().into());
    let old = replace(context, access, lane, |old| combine.apply(4, old, count, 0))?;
    Ok([u128::from(old).to_le_bytes(); LANES])
}

/// Changes one lane's value in memory, and returns what it was.
pub(super) fn replace(
    context: &mut Context,
    access: &MemoryAccess,
    lane: u32,
    change: impl Fn(u64) -> u64,
) -> Transferred<u64> {
    let (address, bytes) = (access.address(lane), access.bytes as usize);
    if access.space == Space::Global {
        let old = context.memory.update(address.offset, access.bytes, change);
        return old.ok_or_else(|| access.fault(only(lane)));
    }
    let mut old = [0; 8];
    context.wave.read_own(&context.group.lds, lane, address, &mut old[..bytes]);
    let old = u64::from_le_bytes(old);
    let new = change(old).to_le_bytes();
    context.wave.write_own(&mut context.group.lds, lane, address, &new[..bytes]);
    Ok(old)
}

fn only(lane: u32) -> LaneMask {
    LaneMask(1 << lane)
}
