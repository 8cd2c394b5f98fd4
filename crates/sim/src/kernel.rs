//! A dispatch with its kernel descriptor read: all that is needed to start its waves.

use alu::{LANES, Mode, Registers, Row};
use codeobj::Descriptor;
use isa::{Chip, Family, Generation};
use machine::gpu::{Dim3, Dispatch};
use machine::{Architecture, LaneMask};

use crate::memory::{Memory, SCRATCH_BASE};
use crate::{Error, Launch, Result};

const MAX_GROUP_ITEMS: u64 = 1024;
const MAX_PRIVATE_BYTES: u32 = 256 << 10;
/// The hardware's unit of LDS allocation. An access past the request but within it succeeds.
const LDS_GRANULE: u32 = 512;
const USER_SLOTS: usize = 32;

pub(crate) struct Kernel {
    pub launch: Launch,
    pub chip: &'static Chip,
    pub wave_size: u32,
    pub scalar_registers: u16,
    pub vector_registers: u16,
    pub accumulator_registers: u16,
    /// As allocated, so rounded up.
    pub lds_bytes: u32,
    pub private_bytes: u32,
    pub argument_bytes: u32,
    /// The grid's size in work-groups.
    groups: Dim3,
    mode: Mode,
    resources2: u32,
    user_scalars: [u32; USER_SLOTS],
    /// The packed work-item indices of each wave of a whole group.
    work_items: Vec<Row>,
}

impl Kernel {
    pub fn new(mut launch: Launch, chip: &'static Chip, memory: &Memory) -> Result<Self> {
        let mut descriptor = Descriptor([0; 64]);
        let dispatch = &mut launch.dispatch;
        memory
            .read(dispatch.descriptor, &mut descriptor.0)
            .map_err(|at| Error::Launch(format!("its descriptor at {at:#x} is not mapped")))?;
        dispatch.lds_bytes = dispatch.lds_bytes.max(descriptor.lds_bytes());
        dispatch.private_bytes = dispatch.private_bytes.max(descriptor.private_bytes());
        check_limits(dispatch, chip)?;
        // Hardware that preloads arguments skips the 256 bytes that would load them.
        let skipped = if preloads(&descriptor, chip) { 256 } else { 0 };
        dispatch.entry = descriptor.entry(dispatch.descriptor).wrapping_add(skipped);

        let wave_size =
            if chip.generation > Generation::Gfx9 { descriptor.wave_size() } else { 64 };
        let [scalar_registers, vector_registers, accumulator_registers] =
            register_counts(&descriptor, chip, wave_size);
        let Dispatch { grid, group, lds_bytes, private_bytes, .. } = *dispatch;
        let waves = group.iter().product::<u32>().div_ceil(wave_size);
        let has_ieee_bit = chip.generation < Generation::Gfx12;
        Ok(Self {
            chip,
            wave_size,
            scalar_registers,
            vector_registers,
            accumulator_registers,
            lds_bytes: lds_bytes.next_multiple_of(LDS_GRANULE),
            private_bytes: private_bytes.next_multiple_of(16),
            argument_bytes: descriptor.kernarg_bytes(),
            groups: [0, 1, 2].map(|axis| grid[axis].div_ceil(group[axis])),
            mode: Mode::at_launch(descriptor.resources1(), descriptor.resources2(), has_ieee_bit),
            resources2: descriptor.resources2(),
            user_scalars: user_scalars(&descriptor, &launch, chip, wave_size, memory)?,
            work_items: (0..waves).map(|wave| work_items(group, wave * wave_size)).collect(),
            launch,
        })
    }

    pub fn dispatch(&self) -> &Dispatch {
        &self.launch.dispatch
    }

    pub fn architecture(&self) -> Architecture {
        let wave_scaled_stack = !self.chip.has_architected_flat_scratch();
        Architecture::Amdgcn { wave_size: self.wave_size, wave_scaled_stack }
    }

    /// The rows of the vector and accumulator registers that a wave is allocated.
    #[inline]
    pub fn rows(&self) -> impl Iterator<Item = u16> {
        let first = Registers::FIRST_ACCUMULATOR;
        (0..self.vector_registers).chain(first..first + self.accumulator_registers)
    }

    pub fn group_count(&self) -> u64 {
        self.groups.iter().fold(1u64, |count, &size| count.saturating_mul(size.into()))
    }

    /// The position after `position`, with x moving fastest.
    #[inline]
    pub fn next_position(&self, [x, y, z]: Dim3) -> Dim3 {
        match (x + 1 < self.groups[0], y + 1 < self.groups[1]) {
            (true, _) => [x + 1, y, z],
            (false, true) => [0, y + 1, z],
            (false, false) => [0, 0, z + 1],
        }
    }

    /// A group is smaller at the grid's edge.
    #[inline]
    pub fn group_size(&self, position: Dim3) -> Dim3 {
        let Dispatch { grid, group, .. } = self.dispatch();
        [0, 1, 2].map(|axis| group[axis].min(grid[axis] - position[axis] * group[axis]))
    }

    #[inline]
    pub fn wave_count(&self, group_size: Dim3) -> u32 {
        let items = group_size.iter().product::<u32>();
        (items + self.wave_size - 1) >> self.wave_size.trailing_zeros()
    }

    /// Sets the registers that hardware sets when wave `index` of a group starts.
    #[inline]
    pub fn initialize(&self, registers: &mut Registers, position: Dim3, size: Dim3, index: u32) {
        registers.scalars_mut()[..USER_SLOTS].copy_from_slice(&self.user_scalars);
        self.set_system_scalars(registers, position, self.wave_count(size), index);
        let left = size.iter().product::<u32>() - index * self.wave_size;
        registers.set_exec(LaneMask::first(left.min(self.wave_size)).0);
        registers.mode = self.mode;
        registers.exceptions = alu::Exceptions::NONE;

        if size == self.dispatch().group {
            self.set_work_items(registers, &self.work_items[index as usize]);
        } else {
            self.set_work_items(registers, &work_items(size, index * self.wave_size));
        }
    }

    #[inline]
    fn set_system_scalars(&self, registers: &mut Registers, at: Dim3, waves: u32, index: u32) {
        let is_gfx12 = self.chip.generation >= Generation::Gfx12;
        let mut slot = (self.resources2 >> 1 & 31) as u8;
        let mut push = |bit: u32, exists: bool, value: u32| {
            if exists && self.resources2 >> bit & 1 != 0 {
                registers.set_scalar(slot, value);
                slot += 1;
            }
        };
        push(7, !is_gfx12, at[0]);
        push(8, !is_gfx12, at[1]);
        push(9, !is_gfx12, at[2]);
        push(10, true, u32::from(index == 0) << 31 | index << 20 | waves);
        // The wave's offset in the scratch memory, which here is all its own.
        push(0, !self.chip.has_architected_flat_scratch(), 0);

        let packet = self.dispatch().packet as u32 & 0x1ff_ffff;
        let temporaries = match is_gfx12 {
            true => [at[2] << 16 | at[1] & 0xffff, 1 << 30 | index << 25 | packet, at[0], 0, 0],
            false => [0, at[0], at[1], at[2], index],
        };
        registers.scalars_mut()[Registers::TTMP0 as usize + 7..][..5].copy_from_slice(&temporaries);
    }

    #[inline]
    fn set_work_items(&self, registers: &mut Registers, packed: &Row) {
        let axes = (self.resources2 >> 11 & 3).min(2) + 1;
        if self.chip.has_packed_work_item_ids() {
            let enabled = (1 << (10 * axes)) - 1;
            registers.row_mut(0).iter_mut().zip(packed.0).for_each(|(to, ids)| *to = ids & enabled);
            return;
        }
        for axis in 0..axes {
            let lanes = registers.row_mut(axis as u16).iter_mut().zip(packed.0);
            lanes.for_each(|(to, ids)| *to = ids >> (10 * axis) & 1023);
        }
    }
}

fn check_limits(dispatch: &Dispatch, chip: &Chip) -> Result<()> {
    let Dispatch { group: [x, y, z], lds_bytes, private_bytes, .. } = *dispatch;
    let items = (u64::from(x) * u64::from(y)).saturating_mul(z.into());
    let problem = if !(1..=MAX_GROUP_ITEMS).contains(&items) {
        format!("its work-groups are {x}x{y}x{z}, and must have 1 to {MAX_GROUP_ITEMS} work-items")
    } else if lds_bytes > chip.lds_size() {
        format!("it needs {lds_bytes} bytes of LDS, and {chip} has {}", chip.lds_size())
    } else if private_bytes > MAX_PRIVATE_BYTES {
        format!(
            "it needs {private_bytes} bytes of scratch a lane; the limit is {MAX_PRIVATE_BYTES}"
        )
    } else {
        return Ok(());
    };
    Err(Error::Launch(problem))
}

/// The numbers of scalar, vector and accumulator registers.
fn register_counts(descriptor: &Descriptor, chip: &Chip, wave_size: u32) -> [u16; 3] {
    let blocks = (descriptor.resources1() & 63) as u16 + 1;
    let scalars = match chip.generation {
        Generation::Gfx9 => ((descriptor.resources1() >> 6 & 15) as u16 / 2 + 1) * 16,
        _ => u16::MAX,
    };
    let (vectors, accumulators) = if chip.has_unified_registers() {
        let split = (((descriptor.resources3() & 63) as u16 + 1) * 4).min(blocks * 8);
        (split, blocks * 8 - split)
    } else {
        let count = blocks * if wave_size == 32 { 8 } else { 4 };
        (count, if chip.has_accumulators() { count } else { 0 })
    };
    [scalars.min(chip.scalar_registers()), vectors.min(256), accumulators.min(256)]
}

fn preloads(descriptor: &Descriptor, chip: &Chip) -> bool {
    (Family::Gfx90a..=Family::Gfx950).contains(&chip.family) && descriptor.preload().1 > 0
}

/// The registers that are the same in every wave, in the order that the ABI gives them.
fn user_scalars(
    descriptor: &Descriptor,
    launch: &Launch,
    chip: &Chip,
    wave_size: u32,
    memory: &Memory,
) -> Result<[u32; USER_SLOTS]> {
    let dispatch = &launch.dispatch;
    let halves = |value: u64| vec![value as u32, (value >> 32) as u32];
    let offered = [
        crate::transfer::scratch_descriptor(chip.generation, wave_size).to_vec(),
        halves(launch.packet_address),
        halves(launch.queue_address),
        halves(dispatch.kernarg),
        halves(dispatch.packet),
        halves(SCRATCH_BASE),
        vec![dispatch.private_bytes.next_multiple_of(4)],
    ];
    let enabled = offered.into_iter().zip(0..).filter(|(_, bit)| descriptor.has_property(*bit));
    let mut words: Vec<u32> = enabled.flat_map(|(words, _)| words).collect();
    if preloads(descriptor, chip) {
        let (first, count) = descriptor.preload();
        let mut bytes = vec![0; 4 * count as usize];
        memory
            .read(dispatch.kernarg.wrapping_add(4 * u64::from(first)), &mut bytes)
            .map_err(|at| Error::Launch(format!("its arguments at {at:#x} are not mapped")))?;
        words.extend(bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)));
    }
    Ok(std::array::from_fn(|slot| words.get(slot).copied().unwrap_or(0)))
}

/// The indices of the work-items from number `first` on, ten bits for each axis.
fn work_items([x, y, _]: Dim3, first: u32) -> Row {
    Row(std::array::from_fn::<_, LANES, _>(|lane| {
        let item = first + lane as u32;
        (item % x) | (item / x % y) << 10 | (item / (x * y) % 1024) << 20
    }))
}
