//! The registers of both processors, with their names and DWARF numbers.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The kind of processor that a thread runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Architecture {
    X86_64,
    Amdgcn {
        wave_size: u32,
        /// Whether the stack pointer counts the whole wave's bytes rather than one lane's.
        /// It does where scratch is reached through buffer instructions.
        wave_scaled_stack: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Register {
    /// The program counter of either processor.
    Pc,
    X86(X86Register),
    /// `vN`: four bytes for each lane.
    Vector(u16),
    /// `aN`: four bytes for each lane.
    Accumulator(u16),
    Scalar(u16),
    /// `ttmpN`.
    Trap(u16),
    Exec,
    Vcc,
    M0,
    Status,
    Mode,
    TrapStatus,
    FlatScratch,
    XnackMask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[rustfmt::skip]
pub enum X86Register {
    Rax, Rbx, Rcx, Rdx, Rsi, Rdi, Rbp, Rsp, R8, R9, R10, R11, R12, R13, R14, R15,
    Eflags, Cs, Ss, Ds, Es, Fs, Gs, FsBase, GsBase, OrigRax, Mxcsr,
    /// An x87 register: ten bytes.
    St(u8),
    Xmm(u8),
}

impl X86Register {
    /// The integer registers in DWARF's order.
    #[rustfmt::skip]
    const DWARF_ORDER: [Self; 16] = [
        Self::Rax, Self::Rdx, Self::Rcx, Self::Rbx, Self::Rsi, Self::Rdi, Self::Rbp, Self::Rsp,
        Self::R8, Self::R9, Self::R10, Self::R11, Self::R12, Self::R13, Self::R14, Self::R15,
    ];

    fn size(self) -> usize {
        match self {
            Self::Eflags | Self::Mxcsr => 4,
            Self::Cs | Self::Ss | Self::Ds | Self::Es | Self::Fs | Self::Gs => 4,
            Self::St(_) => 10,
            Self::Xmm(_) => 16,
            _ => 8,
        }
    }
}

impl Architecture {
    pub fn register_from_dwarf(self, number: u64) -> Option<Register> {
        let number = u16::try_from(number).ok()?;
        Some(match self {
            _ if number == 16 => Register::Pc,
            Self::X86_64 => Register::X86(match number {
                0..=15 => X86Register::DWARF_ORDER[usize::from(number)],
                17..33 => X86Register::Xmm((number - 17) as u8),
                33..41 => X86Register::St((number - 33) as u8),
                49 => X86Register::Eflags,
                58 => X86Register::FsBase,
                _ => return None,
            }),
            Self::Amdgcn { .. } => match number {
                1 | 17 => Register::Exec,
                32..96 => Register::Scalar(number - 32),
                128 => Register::Status,
                512 | 768 => Register::Vcc,
                1088..1130 => Register::Scalar(number - 1024),
                // Wave32 and wave64 each have a block of numbers, at a multiple of 512.
                1536..1792 | 2560..2816 => Register::Vector(number % 512),
                2048..2304 | 3072..3328 => Register::Accumulator(number % 512),
                _ => return None,
            },
        })
    }

    /// The number of lanes; a host thread has one.
    pub fn wave_size(self) -> u32 {
        match self {
            Self::X86_64 => 1,
            Self::Amdgcn { wave_size, .. } => wave_size,
        }
    }

    /// A register's size in bytes, all lanes together.
    pub fn register_size(self, register: Register) -> usize {
        let lanes = self.wave_size() as usize;
        match register {
            Register::X86(register) => register.size(),
            Register::Pc | Register::FlatScratch => 8,
            Register::Vector(_) | Register::Accumulator(_) => 4 * lanes,
            Register::Exec | Register::Vcc | Register::XnackMask => lanes / 8,
            _ => 4,
        }
    }
}

/// The name without its `$`. The program counter is `pc` on both processors.
impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Vector(n) => write!(f, "v{n}"),
            Self::Accumulator(n) => write!(f, "a{n}"),
            Self::Scalar(n) => write!(f, "s{n}"),
            Self::Trap(n) => write!(f, "ttmp{n}"),
            Self::TrapStatus => f.write_str("trapsts"),
            Self::FlatScratch => f.write_str("flat_scratch"),
            Self::XnackMask => f.write_str("xnack_mask"),
            Self::X86(X86Register::St(n)) => write!(f, "st{n}"),
            Self::X86(X86Register::Xmm(n)) => write!(f, "xmm{n}"),
            Self::X86(X86Register::FsBase) => f.write_str("fs_base"),
            Self::X86(X86Register::GsBase) => f.write_str("gs_base"),
            Self::X86(X86Register::OrigRax) => f.write_str("orig_rax"),
            Self::X86(plain) => f.write_str(&format!("{plain:?}").to_lowercase()),
            plain => f.write_str(&format!("{plain:?}").to_lowercase()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dwarf_numbers_name_the_abi_registers() {
        let wave = Architecture::Amdgcn { wave_size: 64, wave_scaled_stack: true };
        let name = |arch: Architecture, n| arch.register_from_dwarf(n).unwrap().to_string();
        assert_eq!([1, 7, 18].map(|n| name(Architecture::X86_64, n)), ["rdx", "rsp", "xmm1"]);
        let numbers = [17, 65, 1088, 1539, 2600, 3073];
        assert_eq!(numbers.map(|n| name(wave, n)), ["exec", "s33", "s64", "v3", "v40", "a1"]);
    }
}
