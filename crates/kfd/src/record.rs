//! Where the hardware puts one wave in a save area, and the words that describe it.
//!
//! A save area has a *control stack* of words, and the waves' records, which grow down from its end.
//! A state word gives the sizes of the waves that follow it, and each wave has a word of its own.

use isa::{Chip, Family, Generation};
use machine::Register;
use machine::gpu::Wave;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::Field;

pub(crate) const IS_STATE: u32 = 1 << 31;
pub(crate) const IS_EVENT: u32 = 1 << 30;
/// The commands that open a control stack.
pub(crate) const STACK_PREFIX: usize = 2;
const CONTROL_BYTES: u64 = 128;

/// The start of a save area. The offsets count from there.
#[derive(Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct Header {
    pub stack_offset: u32,
    pub stack_bytes: u32,
    /// Where the records end.
    pub waves_offset: u32,
    pub waves_bytes: u32,
    /// Room for the instructions that a debugger moves out of line.
    pub debugger_offset: u32,
    pub debugger_bytes: u32,
}

/// The part of the runtime's `amd_queue_t` that starts at the read index.
#[derive(Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct QueueTail {
    pub read_index: u64,
    pub _own_offset: u32,
    /// `COMPUTE_TMPRING_SIZE`: how many waves have room in scratch memory, and how much.
    pub scratch_shape: u32,
    pub _descriptor: [u32; 4],
    pub scratch: u64,
    /// For each die.
    pub scratch_bytes: u64,
}

/// Where one kind of chip has each field.
pub(crate) struct Format {
    vector_blocks: Field,
    lds_blocks: Field,
    lds_granule: u32,
    pub scratch_slot: Field,
    pub engine: Field,
    pub has_scratch: Field,
    pub is_first: Field,
    pub is_last: Field,
    pub scratch_waves: Field,
    pub scratch_granules: Field,
    pub scratch_granule: u64,
}

const SCALAR_BLOCKS: Field = Field(6, 3);
const ACCUMULATOR_START: Field = Field(24, 6);
const IS_WAVE32: Field = Field(24, 1);
const SHARED_BLOCKS: Field = Field(26, 4);
const TAKES_ALL_LDS: Field = Field(6, 1);

impl Format {
    pub fn of(chip: &Chip) -> Self {
        let gfx9 = Self {
            vector_blocks: Field(0, 6),
            lds_blocks: Field(9, 9),
            lds_granule: 512,
            scratch_slot: Field(0, 9),
            engine: Field(11, 2),
            has_scratch: Field(15, 1),
            is_first: Field(17, 1),
            is_last: Field(16, 1),
            scratch_waves: Field(0, 12),
            scratch_granules: Field(12, 13),
            scratch_granule: 1024,
        };
        let mi300 = Self { lds_blocks: Field(9, 8), engine: Field(9, 2), ..gfx9 };
        let gfx10 = Self {
            lds_blocks: Field(10, 8),
            scratch_slot: Field(0, 10),
            engine: Field(24, 2),
            has_scratch: Field(11, 1),
            is_first: Field(12, 1),
            is_last: Field(29, 1),
            ..gfx9
        };
        match chip.family {
            Family::Gfx900 | Family::Gfx906 => gfx9,
            Family::Gfx908 => Self { engine: Field(11, 3), ..gfx9 },
            Family::Gfx90a => Self { engine: Field(9, 3), ..mi300 },
            Family::Gfx942 => mi300,
            // Assumed: gfx942's words, counting LDS in the unit in which this chip allocates it.
            Family::Gfx950 => Self { lds_granule: 1280, ..mi300 },
            Family::Gfx1030 => gfx10,
            Family::Gfx1100 | Family::Gfx1151 | Family::Gfx1201 => Self {
                engine: Field(24, 3),
                scratch_granules: Field(12, 15),
                scratch_granule: 256,
                ..gfx10
            },
        }
    }
}

/// The state word for a wave whose work-group has this much LDS.
pub(crate) fn state_word(chip: &Chip, wave: &Wave, lds_bytes: u32) -> u32 {
    let format = Format::of(chip);
    let [scalars, vectors, accumulators] =
        [wave.scalar_registers, wave.vector_registers, wave.accumulator_registers].map(u32::from);
    let blocks = |registers: u32, granule: u32| registers.div_ceil(granule).max(1) - 1;
    // On gfx9 the last six scalar registers double as VCC and others, so ours need more beyond.
    let scalar_blocks = SCALAR_BLOCKS.with((scalars + 6).div_ceil(16));
    let registers = match (chip.generation, wave.architecture.wave_size()) {
        (Generation::Gfx9, _) if chip.has_unified_registers() => {
            let all = format.vector_blocks.with(blocks(vectors + accumulators, 8));
            all | ACCUMULATOR_START.with(blocks(vectors, 4)) | scalar_blocks
        }
        (Generation::Gfx9, _) => format.vector_blocks.with(blocks(vectors, 4)) | scalar_blocks,
        (_, 32) => format.vector_blocks.with(blocks(vectors, 8)) | IS_WAVE32.with(1),
        _ => format.vector_blocks.with(blocks(vectors, 4)),
    };
    IS_STATE | registers | format.lds_blocks.with(lds_bytes.div_ceil(format.lds_granule))
}

/// The place of one wave's state. From its start: vector, accumulator, shared and scalar registers,
/// the [`crate::Control`] words, and in the first wave of a work-group the LDS.
#[derive(Clone, Debug)]
pub struct Record {
    chip: &'static Chip,
    pub lanes: u32,
    vectors: u32,
    accumulators: u32,
    scalars: u32,
    /// Of the work-group, whichever record holds it.
    pub lds_bytes: u32,
    pub(crate) start: u64,
    pub(crate) control: u64,
}

impl Record {
    /// The record that ends at `end`. Its addresses wrap if the words are damaged.
    pub(crate) fn below(end: u64, chip: &'static Chip, state: u32, holds_lds: bool) -> Self {
        let (format, is_gfx9) = (Format::of(chip), chip.generation == Generation::Gfx9);
        let lanes = if !is_gfx9 && IS_WAVE32.get(state) == 1 { 32 } else { 64 };
        let blocks = format.vector_blocks.get(state) + 1;
        let (vectors, accumulators) = if chip.has_unified_registers() {
            let vectors = (ACCUMULATOR_START.get(state) + 1) * 4;
            (vectors, (blocks * 8).saturating_sub(vectors))
        } else {
            let vectors = blocks * 256 / lanes;
            (vectors, if chip.has_accumulators() { vectors } else { 0 })
        };
        let (scalars, shared_bytes, padding) = match is_gfx9 {
            true => (SCALAR_BLOCKS.get(state) * 16, 0, 64),
            false => (128, SHARED_BLOCKS.get(state) * 8 * 128, 0),
        };
        let lds_bytes = match chip.generation {
            Generation::Gfx12 if TAKES_ALL_LDS.get(state) == 1 => 128 << 10,
            _ => format.lds_blocks.get(state) * format.lds_granule,
        };
        let above = u64::from(padding + if holds_lds { lds_bytes } else { 0 });
        let control = end.wrapping_sub(above + CONTROL_BYTES);
        let below = (vectors + accumulators) * lanes * 4 + shared_bytes + scalars * 4;
        let start = control.wrapping_sub(below.into());
        Self { chip, lanes, vectors, accumulators, scalars, lds_bytes, start, control }
    }

    /// Where the LDS is, in the first wave of a work-group.
    pub(crate) fn lds(&self) -> u64 {
        self.control.wrapping_add(CONTROL_BYTES)
    }

    /// How many scalar, vector and accumulator registers a program can name.
    pub fn register_counts(&self) -> [u16; 3] {
        let scalars = self.scalars.min(self.chip.scalar_registers().into());
        [scalars, self.vectors.min(256), self.accumulators.min(256)].map(|count| count as u16)
    }

    /// Those that [`Self::address_of`] knows. The ones that lie over others come last.
    pub fn registers(&self) -> impl Iterator<Item = Register> + use<> {
        let [scalars, vectors, accumulators] = self.register_counts();
        let is_gfx9 = self.chip.generation == Generation::Gfx9;
        ((0..vectors).map(Register::Vector))
            .chain((0..accumulators).map(Register::Accumulator))
            .chain((0..scalars).map(Register::Scalar))
            .chain([Register::Vcc])
            .chain(is_gfx9.then_some(Register::FlatScratch))
    }

    /// For a register that is not among the control words.
    pub(crate) fn address_of(&self, register: Register) -> Option<u64> {
        let [scalars, vectors, accumulators] = self.register_counts();
        let row = |number: u32| self.start.wrapping_add((number * self.lanes * 4).into());
        let scalar = |number: u32| self.control.wrapping_sub(((self.scalars - number) * 4).into());
        let last_but = |count: u32| self.scalars.min(108).checked_sub(count).map(scalar);
        match register {
            Register::Vector(n) if n < vectors => Some(row(n.into())),
            Register::Accumulator(n) if n < accumulators => Some(row(self.vectors + u32::from(n))),
            Register::Scalar(n) if n < scalars => Some(scalar(n.into())),
            Register::Vcc => last_but(2),
            Register::FlatScratch if self.chip.generation == Generation::Gfx9 => last_but(6),
            _ => None,
        }
    }
}
