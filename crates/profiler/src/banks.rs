//! LDS bank conflicts, by each chip's own rules.
//!
//! An access is served in phases, each for a fixed group of lanes. A phase takes as many cycles as
//! the most distinct words that it asks of any one bank. The read phases of gfx942, gfx950, gfx1100
//! and gfx1201 are those that nod-ai/amd-shark-ai measured on hardware; the rest are assumed.

use isa::{Chip, Family, Generation};
use machine::LaneMask;
use machine::gpu::Access;

/// The 16-byte read phases of the first 32 lanes: on CDNA 3 and RDNA 3, and on CDNA 4.
const INTERLEAVED: [u32; 4] = [0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000];
const WIDE_INTERLEAVED: [u32; 2] = [0x0ff0_f00f, 0xf00f_0ff0];

/// What the lanes of one instruction ask of LDS at one address each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LdsAccess {
    pub chip: &'static Chip,
    pub wave_size: u32,
    pub kind: Access,
    /// For each lane.
    pub bytes: u32,
    pub lanes: LaneMask,
    pub addresses: [u32; 64],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub cycles: u64,
    /// One for each phase that has an active lane.
    pub ideal_cycles: u64,
    /// The cycles of the slowest phase; 1 where there is no conflict.
    pub ways: u32,
}

/// Lanes of one phase that want different words of one bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collision {
    pub phase: usize,
    pub bank: u32,
    pub lanes: LaneMask,
    pub cycles: u32,
}

impl LdsAccess {
    pub fn banks(&self) -> u32 {
        if self.chip.family == Family::Gfx950 && self.kind == Access::Read { 64 } else { 32 }
    }

    /// The lanes of each phase.
    pub fn phases(&self) -> impl Iterator<Item = LaneMask> {
        let pattern: &[u32] = match self.chip.family {
            _ if self.bytes <= 8 || self.kind != Access::Read => &[],
            Family::Gfx1201 => &[],
            Family::Gfx950 => &WIDE_INTERLEAVED,
            _ => &INTERLEAVED,
        };
        let lanes = self.banks() / self.bytes.div_ceil(4).next_power_of_two().min(4);
        (0..(self.wave_size / lanes) as usize).map(move |phase| match pattern.len() {
            0 => LaneMask(LaneMask::first(lanes).0 << (phase as u32 * lanes)),
            count => LaneMask(u64::from(pattern[phase % count]) << (32 * (phase / count))),
        })
    }

    /// Whether nobody has measured such an access on this chip.
    pub fn is_assumed(&self) -> bool {
        let is_measured = match (self.chip.family, self.kind) {
            (Family::Gfx942 | Family::Gfx950 | Family::Gfx1100 | Family::Gfx1201, Access::Read) => {
                matches!(self.bytes, 4 | 8 | 16)
            }
            (Family::Gfx942, Access::Write) => self.bytes == 16,
            _ => false,
        };
        let is_usual_wave = self.chip.generation == Generation::Gfx9 || self.wave_size == 32;
        let bits = || self.lanes.iter().fold(0, |bits, lane| bits | self.addresses[lane as usize]);
        !(is_measured && is_usual_wave && bits().is_multiple_of(self.bytes))
    }

    /// Each lane's address; `None` for an inactive lane.
    pub fn by_lane(&self) -> impl Iterator<Item = Option<u32>> {
        (0..self.wave_size)
            .map(|lane| self.lanes.contains(lane).then(|| self.addresses[lane as usize]))
    }

    /// The numbers of the words that a lane touches.
    pub fn words(&self, lane: u32) -> std::ops::Range<u32> {
        let address = self.addresses[lane as usize];
        address / 4..address.saturating_add(self.bytes.max(1)).div_ceil(4)
    }

    pub fn cost(&self) -> Cost {
        let mut cost = Cost::default();
        for phase in self.phases() {
            let cycles = match phase.0 & self.lanes.0 {
                0 => 0,
                active if self.fits_one_cycle(LaneMask(active)) => 1,
                _ => self.demand(phase).into_iter().max().unwrap_or(0),
            };
            cost.cycles += u64::from(cycles);
            cost.ideal_cycles += u64::from(cycles > 0);
            cost.ways = cost.ways.max(cycles);
        }
        cost
    }

    /// The slowest first.
    pub fn collisions(&self) -> Vec<Collision> {
        let mut collisions = Vec::new();
        for (phase, lanes) in self.phases().enumerate() {
            for (cycles, bank) in
                self.demand(lanes).into_iter().zip(0..).filter(|&(cycles, _)| cycles > 1)
            {
                let in_bank =
                    |&lane: &u32| self.words(lane).any(|word| word % self.banks() == bank);
                let lanes = LaneMask(lanes.0 & self.lanes.0).iter().filter(in_bank).collect();
                collisions.push(Collision { phase, bank, lanes, cycles });
            }
        }
        collisions.sort_by_key(|collision| std::cmp::Reverse(collision.cycles));
        collisions
    }

    /// The usual case, which needs no sorting.
    fn fits_one_cycle(&self, lanes: LaneMask) -> bool {
        let (mut words, mut taken, last_bank) = ([0; 64], 0u64, self.banks() - 1);
        for lane in lanes.iter() {
            for word in self.words(lane) {
                let bank = (word & last_bank) as usize;
                if taken >> bank & 1 != 0 && (words[bank] != word || self.kind == Access::ReadWrite)
                {
                    return false;
                }
                (words[bank], taken) = (word, taken | 1 << bank);
            }
        }
        true
    }

    /// The cycles that each bank needs in a phase. Lanes share a word, except in an atomic.
    fn demand(&self, phase: LaneMask) -> [u32; 64] {
        // An unaligned lane touches one more word: at most 128 in a phase.
        let (mut words, mut count) = ([0; 128], 0);
        let wanted = LaneMask(phase.0 & self.lanes.0).iter().flat_map(|lane| self.words(lane));
        for (slot, word) in words.iter_mut().zip(wanted) {
            (*slot, count) = (word, count + 1);
        }
        words[..count].sort_unstable();
        let (mut demand, banks) = ([0; 64], self.banks());
        for same in words[..count].chunk_by(|a, b| a == b && self.kind != Access::ReadWrite) {
            demand[(same[0] % banks) as usize] += 1;
        }
        demand
    }

    /// Whole lines on the worst `most` collisions, each after `indent`.
    pub fn describe_collisions(&self, indent: &str, most: usize) -> String {
        let collisions = self.collisions();
        let line = |Collision { phase, bank, lanes, cycles }: &Collision| {
            format!("{indent}bank {bank}: lanes {lanes} take {cycles} cycles in phase {phase}\n")
        };
        let mut text: String = collisions.iter().take(most).map(line).collect();
        if collisions.len() > most {
            text += &format!("{indent}and {} more\n", collisions.len() - most);
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(chip: &str, bytes: u32, address: fn(u32) -> u32) -> LdsAccess {
        let chip = Chip::from_name(chip).unwrap();
        let (wave_size, addresses) =
            (chip.default_wave_size(), std::array::from_fn(|lane| address(lane as u32)));
        LdsAccess {
            chip,
            wave_size,
            kind: Access::Read,
            bytes,
            lanes: LaneMask::first(wave_size),
            addresses,
        }
    }

    fn cycles(access: &LdsAccess) -> (u64, u64, u32) {
        let Cost { cycles, ideal_cycles, ways } = access.cost();
        (cycles, ideal_cycles, ways)
    }

    #[test]
    fn phases_are_the_measured_ones() {
        let phases = |chip, bytes| {
            read(chip, bytes, |_| 0).phases().map(|lanes| lanes.to_string()).collect::<Vec<_>>()
        };
        assert_eq!(phases("gfx942", 4), ["0-31", "32-63"]);
        assert_eq!(
            phases("gfx942", 16)[..5],
            ["0-3 20-23", "4-7 16-19", "8-11 28-31", "12-15 24-27", "32-35 52-55"]
        );
        assert_eq!(phases("gfx950", 4), ["0-63"]);
        assert_eq!(phases("gfx950", 16)[..2], ["0-3 12-15 20-27", "4-11 16-19 28-31"]);
        assert_eq!(phases("gfx1100", 8), ["0-15", "16-31"]);
        assert_eq!(phases("gfx1201", 16), ["0-7", "8-15", "16-23", "24-31"]);
    }

    #[test]
    fn only_distinct_words_in_a_phase_conflict() {
        assert_eq!(cycles(&read("gfx942", 4, |lane| 4 * lane)), (2, 2, 1));
        assert_eq!(cycles(&read("gfx942", 16, |lane| 16 * lane)), (8, 8, 1));
        assert_eq!(cycles(&read("gfx942", 4, |_| 8)), (2, 2, 1));
        assert_eq!(cycles(&read("gfx942", 4, |lane| 128 * lane)), (64, 2, 32));
        assert_eq!(cycles(&read("gfx950", 4, |lane| 128 * lane)), (32, 1, 32));
        let few =
            LdsAccess { lanes: LaneMask(0b1011), ..read("gfx1100", 4, |lane| 4 + 128 * lane) };
        assert_eq!(
            few.describe_collisions("", 1),
            "bank 1: lanes 0-1 3 take 3 cycles in phase 0\n"
        );
        assert_eq!(
            cycles(&LdsAccess { kind: Access::ReadWrite, ..read("gfx1100", 4, |_| 0) }),
            (32, 1, 32)
        );
    }

    #[test]
    fn what_was_not_measured_says_so() {
        assert!(!read("gfx942", 8, |lane| 8 * lane).is_assumed());
        assert!(read("gfx942", 8, |lane| 4 * lane).is_assumed());
        assert!(read("gfx90a", 4, |_| 0).is_assumed());
        assert!(LdsAccess { wave_size: 64, ..read("gfx1100", 4, |_| 0) }.is_assumed());
    }
}
