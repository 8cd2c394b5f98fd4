//! Works out which bytes each lane of a vector memory instruction touches.

use alu::{LANES, Registers};
use isa::RegisterRange;
use machine::gpu::Access;
use machine::{Address, LaneMask, Space};

use super::buffer::{Buffer, Element};
use super::{Addressing, Effect, MemoryAccess, Part, Transfer};

impl Transfer {
    /// Appends what the instruction would touch, given these registers.
    pub fn accesses(&self, registers: &Registers, accesses: &mut Vec<MemoryAccess>) {
        #[cfg(target_arch = "x86_64")]
        if self.fast.is_some() {
            // SAFETY: an instruction has a fast path only where the processor has AVX2.
            return unsafe { self.append_with_avx2(registers, accesses) };
        }
        self.append(registers, accesses);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn append_with_avx2(&self, registers: &Registers, accesses: &mut Vec<MemoryAccess>) {
        self.append(registers, accesses);
    }

    #[inline(always)]
    fn append(&self, registers: &Registers, accesses: &mut Vec<MemoryAccess>) {
        let lanes = LaneMask(self.active_lanes(registers).0 & u64::MAX >> (32 * self.halvings()));
        if lanes.is_empty() {
            return;
        }
        let chosen = if self.chosen_by_m0 { registers.scalar(Registers::M0) } else { u32::MAX };
        for (part, _) in self.parts.iter().zip(0..).filter(|(_, bit)| chosen >> bit & 1 != 0) {
            self.part_accesses(registers, *part, lanes, accesses);
        }
        if self.effect == Effect::LoadToLds {
            accesses.push(self.lds_destination(registers, lanes));
        }
    }

    /// 1 if only the low half of the lanes read, and each lane receives half as much; else 0.
    fn halvings(&self) -> u32 {
        matches!(self.effect, Effect::LoadTransposed(how) if how.is_halved).into()
    }

    /// An access with all but its addresses.
    #[inline(always)]
    fn blank(&self, part: Part, bytes: u32, space: Space, lanes: LaneMask) -> MemoryAccess {
        let range = |row: u16| {
            let (first, count) = (row as u8, bytes.div_ceil(4) as u8 >> self.halvings());
            match row < Registers::FIRST_ACCUMULATOR {
                true => RegisterRange::Vector { first, count },
                false => RegisterRange::Accumulator { first, count },
            }
        };
        let (kind, data, result) = match self.effect {
            Effect::Load | Effect::LoadTransposed(_) => (Access::Read, None, part.result),
            Effect::LoadToLds => (Access::Read, None, None),
            Effect::Store => (Access::Write, part.data, None),
            Effect::Atomic { .. } | Effect::Count(_) => (Access::ReadWrite, part.data, part.result),
        };
        MemoryAccess {
            kind,
            space,
            lanes,
            scalar: false,
            discarded: LaneMask(0),
            bytes,
            addresses: [0; LANES],
            data: data.map(range),
            result: result.map(range),
        }
    }

    #[inline(always)]
    fn part_accesses(
        &self,
        registers: &Registers,
        part: Part,
        lanes: LaneMask,
        accesses: &mut Vec<MemoryAccess>,
    ) {
        let row = |row: Option<u16>| row.map_or(&[0; LANES], |row| registers.row(row));
        let (wide_offset, offset) = (i64::from(part.offset) as u64, part.offset as u32);
        let blank = |space| self.blank(part, self.bytes, space, lanes);
        match self.addressing {
            Addressing::Pointer { row, generic } => {
                let (low, high) = (registers.row(row), registers.row(row + 1));
                let pointer = |n: usize| u64::from(low[n]) | u64::from(high[n]) << 32;
                push(accesses, blank(Space::Global), |n| pointer(n).wrapping_add(wide_offset));
                if generic {
                    split_by_aperture(accesses);
                }
            }
            Addressing::Based { base, row } => {
                let base = registers.pair(base).wrapping_add(wide_offset);
                let offsets = row.map_or(&LANE_WORDS, |row| registers.row(row));
                push(accesses, blank(Space::Global), |n| base.wrapping_add(offsets[n].into()));
            }
            Addressing::Scratch { scalar, row: number } => {
                let origin = scalar.read(registers).wrapping_add(offset);
                push(accesses, blank(Space::PrivateLane), narrow(row(number), origin));
            }
            Addressing::Local { row } => {
                push(accesses, blank(Space::Local), narrow(registers.row(row), offset));
            }
            Addressing::LocalByLane => {
                let origin = (registers.scalar(Registers::M0) & 0xffff).wrapping_add(offset);
                push(accesses, blank(Space::Local), narrow(&LANE_WORDS, origin));
            }
            Addressing::LocalFixed => push(accesses, blank(Space::Local), |_| offset.into()),
            Addressing::Buffer { slot, scalar, index, row: number } => {
                let buffer = Buffer::at(registers, slot, self.generation);
                let scalar_offset = scalar.read(registers);
                let origin = buffer.private_origin(scalar_offset, self.wave_size);
                if let (Some(origin), None) = (origin, index) {
                    let addresses = narrow(row(number), origin.wrapping_add(offset));
                    return push(accesses, blank(Space::PrivateLane), addresses);
                }
                let element = |lane: u32| Element {
                    lane,
                    index: index.map(|row| registers.row(row)[lane as usize]),
                    offset: row(number)[lane as usize],
                    scalar_offset,
                };
                self.buffer_accesses(buffer, &element, part, lanes, accesses);
            }
        }
    }

    /// A load or store of several words is checked and swizzled word by word. It stays one access
    /// as long as that makes no difference.
    fn buffer_accesses(
        &self,
        buffer: Buffer,
        element: &dyn Fn(u32) -> Element,
        part: Part,
        lanes: LaneMask,
        accesses: &mut Vec<MemoryAccess>,
    ) {
        let locate = |part: Part, bytes: u32| {
            let mut access = self.blank(part, bytes, Space::Global, lanes);
            for lane in lanes.iter() {
                let mut element = element(lane);
                element.offset = element.offset.wrapping_add(part.offset as u32);
                match buffer.address(element, bytes) {
                    Some(address) => access.addresses[lane as usize] = address,
                    None => access.discarded.0 |= 1 << lane,
                }
            }
            access.lanes.0 &= !access.discarded.0;
            access
        };
        let whole = locate(part, self.bytes);
        if self.bytes <= 4 || whole.kind == Access::ReadWrite {
            return accesses.push(whole);
        }
        let count = self.bytes as u16 / 4;
        let words: Vec<_> = (0..count).map(|word| locate(part.word(word), 4)).collect();
        let is_contiguous = words.iter().zip((0..).step_by(4)).all(|(word, offset)| {
            let follows = |lane| word.address(lane) == whole.address(lane).wrapping_add(offset);
            word.lanes == whole.lanes && word.lanes.iter().all(follows)
        });
        if is_contiguous { accesses.push(whole) } else { accesses.extend(words) }
    }

    fn lds_destination(&self, registers: &Registers, lanes: LaneMask) -> MemoryAccess {
        let part = self.parts[0];
        let origin = (registers.scalar(Registers::M0) & 0x3_fffc).wrapping_add(part.offset as u32);
        let stride = if self.bytes > 4 { 16 } else { 4 };
        MemoryAccess {
            kind: Access::Write,
            addresses: std::array::from_fn(|lane| origin.wrapping_add(lane as u32 * stride).into()),
            ..self.blank(part, self.bytes.max(4), Space::Local, lanes)
        }
    }
}

/// Four times each lane's number.
const LANE_WORDS: [u32; LANES] = {
    let mut words = [0; LANES];
    let mut lane = 0;
    while lane < LANES {
        words[lane] = 4 * lane as u32;
        lane += 1;
    }
    words
};

/// Appends an access, and fills in each lane's address where it then is.
#[inline(always)]
fn push(accesses: &mut Vec<MemoryAccess>, blank: MemoryAccess, address: impl Fn(usize) -> u64) {
    for (lane, place) in accesses.push_mut(blank).addresses.iter_mut().enumerate() {
        *place = address(lane);
    }
}

/// Addresses of 32 bits, which wrap.
#[inline(always)]
fn narrow(row: &[u32; LANES], origin: u32) -> impl Fn(usize) -> u64 {
    move |lane| row[lane].wrapping_add(origin).into()
}

/// Replaces the last access, whose addresses are generic, by one for each space that it reaches.
fn split_by_aperture(accesses: &mut Vec<MemoryAccess>) {
    let Some(mut generic) = accesses.pop() else { return };
    let spaces = [Space::Global, Space::Local, Space::PrivateLane];
    let mut lanes = [0; 3];
    for lane in generic.lanes.iter() {
        let offset = &mut generic.addresses[lane as usize];
        let address = Address::new(Space::Generic, *offset).resolve_generic();
        *offset = address.offset;
        lanes[spaces.iter().position(|space| *space == address.space).unwrap_or(0)] |= 1 << lane;
    }
    for (space, lanes) in spaces.into_iter().zip(lanes).filter(|(_, lanes)| *lanes != 0) {
        accesses.push(MemoryAccess { space, lanes: LaneMask(lanes), ..generic.clone() });
    }
}
