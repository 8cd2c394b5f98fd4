//! The LDS instructions that move values between lanes, and touch no memory.

use alu::{LANES, Registers};
use isa::{Generation, Instruction};
use machine::LaneMask;

use super::row_of;

#[derive(Clone, Copy, PartialEq)]
enum Route {
    /// `ds_bpermute_b32`: each lane names the lane that it reads.
    Pull { from_inactive: bool },
    /// `ds_permute_b32`: each lane names the lane that it writes.
    Push,
    /// `ds_swizzle_b32`: the offset is a pattern.
    Swizzle,
}

#[derive(Clone)]
pub(crate) struct Permute {
    route: Route,
    address: u16,
    data: u16,
    result: u16,
    offset: u32,
    /// How many lanes can reach each other: RDNA 2 and 3 permute each half of a wave64 alone.
    reach: u32,
    all_lanes: u64,
}

impl Permute {
    pub fn compile(instruction: &Instruction) -> Option<Self> {
        let route = match instruction.op.name() {
            "ds_bpermute_b32" => Route::Pull { from_inactive: false },
            "ds_bpermute_fi_b32" => Route::Pull { from_inactive: true },
            "ds_permute_b32" => Route::Push,
            "ds_swizzle_b32" => Route::Swizzle,
            _ => return None,
        };
        let memory = &instruction.memory;
        // A swizzle has one operand, which is encoded as an address.
        let (address, data) = (row_of(memory.address), row_of(memory.data[0]));
        let by_halves =
            matches!(instruction.chip.generation, Generation::Gfx10 | Generation::Gfx11);
        Some(Self {
            route,
            address: address.or(data)?,
            data: data.or(address)?,
            result: row_of(instruction.dst)?,
            offset: memory.offset as u32 & 0xffff,
            reach: if by_halves { 32 } else { instruction.wave_size },
            all_lanes: LaneMask::first(instruction.wave_size).0,
        })
    }

    /// The lane whose value each lane would get. An active lane with none gets zero, as does one
    /// whose source is inactive, unless `reads_inactive`.
    #[inline]
    pub fn sources(&self, registers: &Registers) -> [Option<u8>; LANES] {
        let addresses = registers.row(self.address);
        let named = |lane: usize| {
            let within = (addresses[lane].wrapping_add(self.offset) / 4) & (self.reach - 1);
            (within | lane as u32 & !(self.reach - 1)) as u8
        };
        match self.route {
            Route::Pull { .. } => std::array::from_fn(|lane| Some(named(lane))),
            Route::Swizzle => std::array::from_fn(|lane| Some(swizzle(self.offset, lane as u32))),
            Route::Push => {
                let mut sources = [None; LANES];
                for lane in LaneMask(registers.exec() & self.all_lanes).iter() {
                    sources[usize::from(named(lane as usize))] = Some(lane as u8);
                }
                sources
            }
        }
    }

    pub fn run(&self, registers: &mut Registers) {
        let active = LaneMask(registers.exec() & self.all_lanes);
        let mut data = *registers.row(self.data);
        if self.route != (Route::Pull { from_inactive: true }) {
            LaneMask(!active.0 & self.all_lanes).iter().for_each(|lane| data[lane as usize] = 0);
        }
        let sources = self.sources(registers);
        let result = registers.row_mut(self.result);
        let deliver = |lane: u32| {
            let lane = lane as usize % LANES;
            result[lane] = sources[lane].map_or(0, |source| data[usize::from(source) % LANES]);
        };
        match active.0 == self.all_lanes {
            true => (0..active.count()).for_each(deliver),
            false => active.iter().for_each(deliver),
        }
    }
}

fn swizzle(pattern: u32, lane: u32) -> u8 {
    let (mask, within) = (pattern & 31, lane & 31);
    let source = match pattern {
        0xe000.. => within.reverse_bits() >> 27 >> mask.count_ones() | within & mask,
        0xc000.. => {
            let by = pattern >> 5 & 31;
            let rotated = if pattern & 0x400 != 0 { within + 32 - by } else { within + by };
            within & mask | rotated & !mask
        }
        0x8000.. => within & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (within & mask | pattern >> 5) ^ pattern >> 10,
    };
    (source & 31 | lane & 32) as u8
}
