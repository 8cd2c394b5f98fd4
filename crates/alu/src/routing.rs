//! Which other lane each lane reads: DPP, and the lane permutations.

use isa::{DppControl, Instruction};
use machine::LaneMask;

use crate::lower::fixed_source;
use crate::operation::Source;
use crate::types::Type;
use crate::{LANES, Operation, Registers};

/// Stands in a table for a source lane that does not exist.
const OUTSIDE: u8 = LANES as u8;

/// How an instruction passes its first source between lanes.
#[derive(Clone, Debug)]
pub struct Routing {
    pattern: Pattern,
    wave64: bool,
    /// The lanes that may write.
    enabled: u64,
    /// A lane with nothing to read takes zero, instead of sitting the instruction out.
    reads_zero: bool,
    reads_inactive: bool,
}

#[derive(Clone, Debug)]
enum Pattern {
    /// `inside` has the lanes that have a source.
    Fixed {
        table: [u8; LANES],
        inside: u64,
    },
    /// Two words hold a lane number for each lane of a row, to be read in the row `row_flip` away.
    Listed {
        numbers: [Source; 2],
        row_flip: usize,
    },
    /// Each lane holds the number of the lane to read, in the row `row_flip` away.
    PerLane {
        number: Source,
        row_flip: usize,
    },
    /// Every lane reads the lane that a scalar names.
    Named(Source),
    FirstActive,
}

impl Routing {
    /// The routing of an instruction in which a lane reads another lane's register, apart from
    /// matrix products and the permutations that go through LDS.
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let (modifiers, wave64) = (&instruction.modifiers, instruction.wave_size == 64);
        if let Some(dpp) = modifiers.dpp {
            let is_enabled = |lane: &usize| {
                dpp.row_mask >> (lane / 16) & dpp.bank_mask >> (lane / 4 % 4) & 1 != 0
            };
            return Some(Self {
                pattern: fixed(wave64, |lane| dpp_source(dpp.control, lane)),
                wave64,
                enabled: (0..LANES).filter(is_enabled).map(|lane| 1 << lane).sum(),
                reads_zero: dpp.bound_ctrl || matches!(dpp.control, DppControl::Permute8(_)),
                reads_inactive: dpp.fetch_inactive,
            });
        }
        let name = instruction.op.name();
        let source = |position: usize| fixed_source(&instruction.src[position]?, Type::U32);
        let row_flip = if name.starts_with("v_permlanex") { 16 } else { 0 };
        let pattern = match name {
            "v_permlane16_b32" | "v_permlanex16_b32" => {
                Pattern::Listed { numbers: [source(1)?, source(2)?], row_flip }
            }
            "v_permlane16_var_b32" | "v_permlanex16_var_b32" => {
                Pattern::PerLane { number: source(1)?, row_flip }
            }
            "v_permlane16_swap_b32" => fixed(wave64, |lane| Some(lane ^ 16)),
            "v_permlane32_swap_b32" | "v_permlane64_b32" => fixed(wave64, |lane| Some(lane ^ 32)),
            "v_readlane_b32" => Pattern::Named(source(1)?),
            "v_readfirstlane_b32" => Pattern::FirstActive,
            _ => return None,
        };
        let ignores_exec = name == "v_permlane64_b32" || name.starts_with("v_read");
        let (reads_inactive, reads_zero) =
            (ignores_exec || modifiers.op_sel & 1 != 0, modifiers.op_sel & 2 != 0);
        Some(Self { pattern, wave64, enabled: u64::MAX, reads_zero, reads_inactive })
    }

    /// The lane that the pattern has `lane` read, active or not, given the registers before the
    /// instruction. There is none if the lane is masked off, or its source lies outside its row.
    pub fn source_lane(&self, lane: u32, registers: &Registers) -> Option<u32> {
        let source = *self.sources(registers).get(lane as usize)?;
        (source != OUTSIDE && self.enabled >> lane & 1 != 0).then_some(source.into())
    }

    pub(crate) fn only(self, lanes: u64) -> Self {
        Self { enabled: self.enabled & lanes, ..self }
    }

    fn sources(&self, registers: &Registers) -> [u8; LANES] {
        let in_row = |lane: usize, row_flip: usize, number: u32| {
            ((lane ^ row_flip) & !15) as u8 | number as u8 & 15
        };
        let last_lane = if self.wave64 { 63 } else { 31 };
        match &self.pattern {
            Pattern::Fixed { table, .. } => *table,
            Pattern::Listed { numbers, row_flip } => {
                let numbers = numbers.map(|word| word.read(registers, 0, 0));
                std::array::from_fn(|lane| {
                    in_row(lane, *row_flip, numbers[lane / 8 % 2] >> (lane % 8 * 4))
                })
            }
            Pattern::PerLane { number, row_flip } => {
                std::array::from_fn(|lane| in_row(lane, *row_flip, number.read(registers, 0, lane)))
            }
            Pattern::Named(number) => [number.read(registers, 0, 0) as u8 & last_lane; LANES],
            Pattern::FirstActive => {
                [registers.mask(Registers::EXEC, self.wave64).trailing_zeros() as u8 & last_lane;
                    LANES]
            }
        }
    }

    /// Fills the step's target with what each lane reads of its source, and its scalar target with
    /// the lanes that go on.
    pub(crate) fn gather(&self, step: &Operation, words: usize, registers: &mut Registers) {
        let active = step.active_lanes(registers);
        let readable = if self.reads_inactive { u64::MAX } else { active };
        let sources = &self.sources(registers)[..if self.wave64 { 64 } else { 32 }];
        for word in 0..words {
            // Any byte indexes this, and what is no readable lane gives zero.
            let mut values = [0; 256];
            let source = step.sources[0].word(word as u8);
            if source.is_uniform() {
                values[..LANES].fill(source.uniform_word(registers, 0));
            } else {
                values[..LANES].copy_from_slice(registers.lanes(source.first_row()));
            }
            for lane in LaneMask(!readable & LaneMask::first(sources.len() as u32).0).iter() {
                values[lane as usize] = 0;
            }
            let target = registers.lanes_mut(step.target.first_row() + word as u16);
            for (value, &source) in target.iter_mut().zip(sources) {
                *value = values[usize::from(source)];
            }
        }
        let served = match &self.pattern {
            _ if self.reads_zero => u64::MAX,
            Pattern::Fixed { inside, .. } if readable.trailing_ones() as usize >= sources.len() => {
                *inside
            }
            _ => lanes_reading(sources, readable),
        };
        let going_on = active & self.enabled & served;
        registers.set_pair(step.scalar_target, going_on);
    }
}

fn fixed(wave64: bool, source: impl Fn(usize) -> Option<usize>) -> Pattern {
    let lanes = if wave64 { 64 } else { 32 };
    let table = std::array::from_fn(|lane| {
        source(lane).filter(|&source| source < lanes).map_or(OUTSIDE, |source| source as u8)
    });
    Pattern::Fixed { table, inside: lanes_reading(&table, u64::MAX) }
}

/// The lanes whose source is one of `readable`.
fn lanes_reading(sources: &[u8], readable: u64) -> u64 {
    sources
        .iter()
        .rev()
        .fold(0, |lanes, &source| lanes << 1 | readable.unbounded_shr(source.into()) & 1)
}

fn dpp_source(control: DppControl, lane: usize) -> Option<usize> {
    let (row, within) = (lane & !15, lane & 15);
    Some(match control {
        DppControl::QuadPermute(order) => lane & !3 | usize::from(order[lane % 4]),
        DppControl::Permute8(order) => lane & !7 | usize::from(order[lane % 8]),
        DppControl::RowShiftLeft(count) => {
            row + Some(within + usize::from(count)).filter(|&at| at < 16)?
        }
        DppControl::RowShiftRight(count) => row + within.checked_sub(count.into())?,
        DppControl::RowRotateRight(count) => row + within.wrapping_sub(count.into()) % 16,
        DppControl::WaveShiftLeft => lane + 1,
        DppControl::WaveRotateLeft => (lane + 1) % LANES,
        DppControl::WaveShiftRight => lane.checked_sub(1)?,
        DppControl::WaveRotateRight => lane.wrapping_sub(1) % LANES,
        DppControl::RowMirror => lane ^ 15,
        DppControl::RowHalfMirror => lane ^ 7,
        DppControl::RowBroadcast15 => row.checked_sub(1)?,
        DppControl::RowBroadcast31 => (lane & 32).checked_sub(1)?,
        DppControl::RowShare(source) => row | usize::from(source & 15),
        DppControl::RowXorMask(mask) => lane ^ usize::from(mask & 15),
    })
}
