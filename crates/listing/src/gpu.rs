//! Runs of GPU instructions, and the chip and wave size that they are meant for.

use codeobj::CodeObject;
use isa::{Chip, DecodeError, Instruction};

use crate::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub chip: &'static Chip,
    pub wave_size: u32,
}

/// An instruction, or one word that starts none.
pub struct Decoded<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
    pub instruction: Result<Instruction, DecodeError>,
}

impl Target {
    /// With the chip's usual wave size.
    pub fn of(chip: &'static Chip) -> Self {
        Self { chip, wave_size: chip.default_wave_size() }
    }

    /// The instructions in `bytes`, which lie at `address`.
    pub fn decode(self, mut address: u64, mut bytes: &[u8]) -> impl Iterator<Item = Decoded<'_>> {
        std::iter::from_fn(move || {
            let instruction = isa::decode(self.chip, self.wave_size, bytes);
            let size = instruction.as_ref().map_or(bytes.len().min(4), |known| known.size as usize);
            let decoded = Decoded { address, bytes: bytes.split_off(..size)?, instruction };
            address = address.wrapping_add(size as u64);
            (size > 0).then_some(decoded)
        })
    }
}

impl Decoded<'_> {
    pub fn words(&self) -> impl Iterator<Item = u32> {
        self.bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word))
    }

    /// LLVM's text.
    pub fn assembly(&self) -> String {
        self.instruction.as_ref().map_or("<illegal instruction>".into(), Instruction::to_string)
    }

    pub fn branch_target(&self) -> Option<u64> {
        self.instruction.as_ref().ok()?.branch_target(self.address)
    }

    /// LLVM's text, with the target of a direct branch after it.
    pub fn text(&self) -> Text {
        let reference = self.branch_target();
        let comment = reference.map_or(String::new(), |target| format!("  # {target:#x}"));
        Text { size: self.bytes.len(), text: self.assembly() + &comment, reference }
    }
}

/// The target of each part of a code object. On RDNA, each kernel has a wave size of its own.
#[derive(Clone, Debug)]
pub struct Targets {
    pub chip: &'static Chip,
    /// The kernels' entries in ascending order, with their wave sizes.
    kernels: Vec<(u64, u32)>,
}

impl Targets {
    /// `None` if the chip is not one that we know.
    pub fn of(object: &CodeObject) -> Option<Self> {
        let chip = Chip::from_elf_flags(object.flags())?;
        let kernels = object.kernels().unwrap_or_default();
        let mut kernels: Vec<_> =
            kernels.iter().map(|k| (k.entry(), k.descriptor.wave_size())).collect();
        kernels.sort_unstable();
        Some(Self { chip, kernels })
    }

    /// The same target everywhere.
    pub fn uniform(target: Target) -> Self {
        Self { chip: target.chip, kernels: vec![(0, target.wave_size)] }
    }

    /// For the function that starts at this address of the file. If it is no kernel, it goes by the
    /// next kernel, since compilers put callees first.
    pub fn at(&self, function: u64) -> Target {
        let next = self.kernels.partition_point(|&(entry, _)| entry < function);
        let kernel = self.kernels.get(next).or(self.kernels.last());
        let wave_size = kernel.map_or(self.chip.default_wave_size(), |kernel| kernel.1);
        Target { chip: self.chip, wave_size }
    }
}
