//! The table of supported processors.

use std::collections::BTreeSet;
use std::fmt;

use crate::table::Table;
use crate::{Encoding, Op};

/// The major version of the instruction set. CDNA is `Gfx9`; RDNA 2, 3 and 4 follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

impl Generation {
    pub const fn number(self) -> u32 {
        9 + self as u32
    }
}

/// Processors that share one instruction set, named after the best known of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    Gfx900,
    Gfx906,
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
    Gfx1030,
    Gfx1100,
    Gfx1151,
    Gfx1201,
}

impl Family {
    pub const ALL: [Self; 10] = [
        Self::Gfx900,
        Self::Gfx906,
        Self::Gfx908,
        Self::Gfx90a,
        Self::Gfx942,
        Self::Gfx950,
        Self::Gfx1030,
        Self::Gfx1100,
        Self::Gfx1151,
        Self::Gfx1201,
    ];

    pub const fn generation(self) -> Generation {
        match self {
            Self::Gfx1030 => Generation::Gfx10,
            Self::Gfx1100 | Self::Gfx1151 => Generation::Gfx11,
            Self::Gfx1201 => Generation::Gfx12,
            _ => Generation::Gfx9,
        }
    }

    /// The processor that the family is named after.
    pub fn chip(self) -> &'static Chip {
        &CHIPS[self as usize]
    }
}

/// A processor, or a generic target, that code can be compiled for.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Chip {
    /// LLVM's name, such as `gfx90a`.
    pub name: &'static str,
    /// The `EF_AMDGPU_MACH` value in the low byte of an ELF file's flags.
    pub elf_machine: u8,
    pub family: Family,
    pub generation: Generation,
    /// What the hardware is sold as.
    pub product: &'static str,
}

const fn row(name: &'static str, elf_machine: u8, family: Family, product: &'static str) -> Chip {
    Chip { name, elf_machine, family, generation: family.generation(), product }
}

/// The first rows are in the order of [`Family`].
static CHIPS: [Chip; 34] = [
    row("gfx900", 0x2c, Family::Gfx900, "Radeon RX Vega"),
    row("gfx906", 0x2f, Family::Gfx906, "Instinct MI50"),
    row("gfx908", 0x30, Family::Gfx908, "Instinct MI100"),
    row("gfx90a", 0x3f, Family::Gfx90a, "Instinct MI210"),
    row("gfx942", 0x4c, Family::Gfx942, "Instinct MI300X"),
    row("gfx950", 0x4f, Family::Gfx950, "Instinct MI350X"),
    row("gfx1030", 0x36, Family::Gfx1030, "Radeon RX 6800"),
    row("gfx1100", 0x41, Family::Gfx1100, "Radeon RX 7900 XTX"),
    row("gfx1151", 0x4a, Family::Gfx1151, "Radeon 8060S"),
    row("gfx1201", 0x4e, Family::Gfx1201, "Radeon RX 9070"),
    row("gfx902", 0x2d, Family::Gfx900, "Radeon Vega 8"),
    row("gfx909", 0x31, Family::Gfx900, "Radeon Vega 3"),
    row("gfx90c", 0x32, Family::Gfx900, "Radeon Vega 7"),
    row("gfx1031", 0x37, Family::Gfx1030, "Radeon RX 6700 XT"),
    row("gfx1032", 0x38, Family::Gfx1030, "Radeon RX 6600"),
    row("gfx1033", 0x39, Family::Gfx1030, "Van Gogh"),
    row("gfx1034", 0x3e, Family::Gfx1030, "Radeon RX 6500 XT"),
    row("gfx1035", 0x3d, Family::Gfx1030, "Radeon 680M"),
    row("gfx1036", 0x45, Family::Gfx1030, "Radeon 610M"),
    row("gfx1101", 0x46, Family::Gfx1100, "Radeon RX 7800 XT"),
    row("gfx1102", 0x47, Family::Gfx1100, "Radeon RX 7600"),
    row("gfx1103", 0x44, Family::Gfx1100, "Radeon 780M"),
    row("gfx1150", 0x43, Family::Gfx1151, "Radeon 890M"),
    row("gfx1152", 0x55, Family::Gfx1151, "Radeon 860M"),
    row("gfx1153", 0x58, Family::Gfx1151, "Radeon 820M"),
    row("gfx1200", 0x48, Family::Gfx1201, "Radeon RX 9060 XT"),
    row("gfx940", 0x40, Family::Gfx942, "Instinct MI300 prototype"),
    row("gfx941", 0x4b, Family::Gfx942, "Instinct MI300 prototype"),
    row("gfx9-generic", 0x51, Family::Gfx900, "any Vega"),
    row("gfx9-4-generic", 0x5f, Family::Gfx942, "any CDNA 3 or 4"),
    row("gfx10-3-generic", 0x53, Family::Gfx1030, "any RDNA 2"),
    row("gfx11-generic", 0x54, Family::Gfx1100, "any RDNA 3 or 3.5"),
    row("gfx12-generic", 0x59, Family::Gfx1201, "any RDNA 4"),
    row("gfx904", 0x2e, Family::Gfx906, "Radeon Pro Vega 20"),
];

impl Chip {
    pub fn all() -> &'static [Chip] {
        &CHIPS
    }

    /// Finds a processor by name. Target features, as in `gfx90a:xnack-`, are ignored.
    pub fn from_name(name: &str) -> Option<&'static Chip> {
        let name = name.split(':').next()?;
        CHIPS.iter().find(|chip| chip.name == name)
    }

    /// Finds the processor that a code object's `e_flags` name.
    pub fn from_elf_flags(flags: u32) -> Option<&'static Chip> {
        CHIPS.iter().find(|chip| u32::from(chip.elf_machine) == flags & 0xff)
    }

    pub fn is_generic(&self) -> bool {
        self.name.ends_with("-generic")
    }

    /// Whether this processor runs code that was compiled for `target`.
    pub fn runs(&self, target: &Chip) -> bool {
        let families: &[Family] = match target.family {
            _ if !target.is_generic() => return self == target,
            Family::Gfx900 => &[Family::Gfx900, Family::Gfx906],
            Family::Gfx942 => &[Family::Gfx942, Family::Gfx950],
            Family::Gfx1100 => &[Family::Gfx1100, Family::Gfx1151],
            _ => &[target.family],
        };
        families.contains(&self.family)
    }

    /// The major version, minor version and stepping: (9, 0, 10) for gfx90a.
    pub fn version(&self) -> (u32, u32, u32) {
        let name = if self.is_generic() { self.family.chip().name } else { self.name };
        let digits = u32::from_str_radix(&name[3..], 16).unwrap_or(0);
        ((digits >> 12) * 10 + (digits >> 8 & 15), digits >> 4 & 15, digits & 15)
    }

    /// The wave size that compilers choose unless told otherwise. RDNA also runs wave64.
    pub fn default_wave_size(&self) -> u32 {
        if self.generation == Generation::Gfx9 { 64 } else { 32 }
    }

    /// The number of general scalar registers.
    pub fn scalar_registers(&self) -> u16 {
        if self.generation == Generation::Gfx9 { 102 } else { 106 }
    }

    /// Whether there are accumulator registers, `a0` to `a255`.
    pub fn has_accumulators(&self) -> bool {
        (Family::Gfx908..=Family::Gfx950).contains(&self.family)
    }

    /// Whether vector and accumulator registers share one allocation, split at `accum_offset`.
    pub fn has_unified_registers(&self) -> bool {
        (Family::Gfx90a..=Family::Gfx950).contains(&self.family)
    }

    /// Whether a wave starts with its three work-item indices packed in `v0`.
    pub fn has_packed_work_item_ids(&self) -> bool {
        self.has_unified_registers() || self.generation >= Generation::Gfx11
    }

    /// Whether the hardware sets up `flat_scratch`; compilers then use `scratch_*` instructions.
    pub fn has_architected_flat_scratch(&self) -> bool {
        matches!(self.family, Family::Gfx942 | Family::Gfx950)
            || self.generation >= Generation::Gfx11
    }

    /// Every operation that decodes, once for each encoding that has it.
    pub fn operations(&self) -> Vec<(Encoding, Op)> {
        let rows = Table::of(self.family).rows();
        let operations: BTreeSet<_> = rows.map(|row| (row.format.encoding, row.op())).collect();
        operations.into_iter().collect()
    }

    /// The most LDS that one work-group can have, in bytes.
    pub fn lds_size(&self) -> u32 {
        if self.family == Family::Gfx950 { 160 << 10 } else { 64 << 10 }
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name)
    }
}
