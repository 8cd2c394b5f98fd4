//! A decoded instruction, in terms that are the same on every chip.

use std::fmt;

use crate::decode::Encoded;
use crate::{Chip, Modifiers, Operand};

/// What an instruction does, whatever the chip calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Op(pub(crate) &'static str);

impl Op {
    /// The mnemonic without an encoding suffix: CDNA's spelling where CDNA has the operation, else
    /// the newest RDNA spelling. Each half of a dual issue has the plain name (`v_mov_b32`).
    pub fn name(self) -> &'static str {
        self.0
    }

    /// Whether it is a matrix product: MFMA, WMMA, or the sparse form of either.
    pub fn is_matrix_product(self) -> bool {
        self.0.contains("mfma") || self.0.contains("wmma")
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.0)
    }
}

/// The instruction formats. DPP and SDWA are [`Modifiers`] of the vector formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    /// Packed math, dot products and matrix instructions.
    Vop3p,
    /// Dual issue.
    Vopd,
    Ds,
    Flat,
    Global,
    Scratch,
    Buffer,
    TypedBuffer,
    Image,
    /// gfx12's image instructions that take a sampler.
    Sample,
    Export,
    Interpolation,
    LdsDirect,
}

impl Encoding {
    #[rustfmt::skip]
    pub(crate) const ALL: [Self; 23] = [
        Self::Sop1, Self::Sop2, Self::Sopc, Self::Sopk, Self::Sopp, Self::Smem,
        Self::Vop1, Self::Vop2, Self::Vopc, Self::Vop3, Self::Vop3p, Self::Vopd,
        Self::Ds, Self::Flat, Self::Global, Self::Scratch, Self::Buffer, Self::TypedBuffer,
        Self::Image, Self::Sample, Self::Export, Self::Interpolation, Self::LdsDirect,
    ];
}

/// A decoded instruction. It displays as LLVM's assembly text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub chip: &'static Chip,
    pub wave_size: u32,
    /// In bytes.
    pub size: u32,
    pub op: Op,
    pub encoding: Encoding,
    /// The result. A comparison has its mask here, VCC included, but RDNA's `v_cmpx_*` have none.
    /// A load has its data here, and an atomic only when it returns the old value.
    pub dst: Option<Operand>,
    /// The second, scalar result, VCC included: a carry, or `v_div_scale_*`'s flag.
    pub carry: Option<Operand>,
    /// An ALU or program-flow instruction's sources, in the order of the assembly text. So the VCC
    /// of `v_cndmask_b32` and `v_addc_co_u32` is third, `v_fmamk_f32` and `v_fmaak_f32` both give
    /// `src[0] * src[1] + src[2]`, the register of `s_cmpk_*` and `s_setreg_b32` is first, and the
    /// scales of `v_mfma_scale_*` are fourth and fifth. A destination that is also read
    /// (`v_fmac_f32`, `s_addk_i32`) is not repeated here.
    pub src: [Option<Operand>; 5],
    /// The 16-bit constant of the SOPK and SOPP formats; also the message of
    /// `s_sendmsg_rtn_*` and the mode of `s_set_gpr_idx_on`.
    pub immediate: u16,
    pub modifiers: Modifiers,
    pub memory: Memory,
    /// The second half of a dual issue. Both halves read before either writes.
    pub dual: Option<Box<Instruction>>,
    pub(crate) encoded: Encoded,
}

/// The operands and fields of a memory instruction. What is `off` or `null` is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// Each lane's address or offset. With both `idxen` and `offen`, the index comes first.
    pub address: Option<Operand>,
    /// The scalar base address, or the four registers of a buffer's descriptor.
    pub base: Option<Operand>,
    /// The `soffset` of scalar and buffer instructions.
    pub scalar_offset: Option<Operand>,
    /// What is stored, or an atomic's operand; only DS instructions have a second. Wherever the
    /// operation is `ds_cmpst_*`, the first is the value to compare with.
    pub data: [Option<Operand>; 2],
    /// In bytes, sign-extended; but in elements in the DS instructions that have two addresses.
    pub offset: i32,
    /// The second offset of those instructions.
    pub offset1: u8,
    pub offen: bool,
    pub idxen: bool,
    /// The data goes to (or comes from) LDS instead of registers.
    pub lds: bool,
    pub gds: bool,
    pub tfe: bool,
    /// A typed buffer instruction's format; on gfx9, `dfmt | nfmt << 4`.
    pub format: u8,
    /// Also CDNA 3's `sc0`.
    pub glc: bool,
    /// Also CDNA 3's `nt`.
    pub slc: bool,
    pub dlc: bool,
    /// Also CDNA 3's `sc1`.
    pub scc: bool,
    /// gfx12's temporal hint.
    pub temporal_hint: u8,
    /// gfx12's scope: 0 CU, 1 shader engine, 2 device, 3 system.
    pub scope: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the instruction is cut off")]
    Truncated,
    #[error("{word:#010x} does not start a valid instruction")]
    Invalid { word: u32 },
}

/// The bits that `s_getreg_b32` or `s_setreg_*` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HardwareRegister {
    pub id: u8,
    pub offset: u8,
    pub width: u8,
}

impl HardwareRegister {
    pub const MODE: u8 = 1;
    pub const STATUS: u8 = 2;
    /// TRAPSTS, before gfx12.
    pub const TRAP_STATUS: u8 = 3;
    /// SH_MEM_BASES: where LDS and scratch lie among generic addresses.
    pub const APERTURES: u8 = 15;

    pub(crate) fn from_bits(bits: u16) -> Self {
        Self {
            id: (bits & 63) as u8,
            offset: (bits >> 6 & 31) as u8,
            width: (bits >> 11) as u8 + 1,
        }
    }
}

/// A count of a wave's unfinished memory operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    /// `vmcnt`, which on gfx9 counts stores too; gfx12's `loadcnt`.
    Load,
    /// RDNA's `vscnt` or `storecnt`.
    Store,
    /// `lgkmcnt`, which counts scalar memory and messages too; gfx12's `dscnt`.
    Lds,
    /// gfx12's `kmcnt`.
    Scalar,
    Export,
    Sample,
    Bvh,
}

impl Counter {
    pub const ALL: [Self; 7] =
        [Self::Load, Self::Store, Self::Lds, Self::Scalar, Self::Export, Self::Sample, Self::Bvh];
}

/// Waits until at most `pending` operations of `counter` are unfinished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    pub counter: Counter,
    pub pending: u8,
}

/// Registers that an instruction reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterRange {
    Scalar { first: u8, count: u8 },
    Vector { first: u8, count: u8 },
    Accumulator { first: u8, count: u8 },
    Scc,
}

impl Instruction {
    /// Itself, and then the second half if it is a dual issue.
    #[inline]
    pub fn halves(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |first| first.dual.as_deref())
    }

    /// Where a direct branch or `s_call_b64` at `pc` goes.
    pub fn branch_target(&self, pc: u64) -> Option<u64> {
        let name = self.op.name();
        let is_direct = matches!(self.encoding, Encoding::Sopp | Encoding::Sopk)
            && (name == "s_branch" || name == "s_call_b64" || name.starts_with("s_cbranch_"));
        is_direct.then(|| pc.wrapping_add_signed(4 + 4 * i64::from(self.immediate as i16)))
    }

    /// The immediate, read as `s_getreg_b32` and `s_setreg_*` read it.
    pub fn hardware_register(&self) -> HardwareRegister {
        HardwareRegister::from_bits(self.immediate)
    }

    /// What this chip calls the instruction, with any encoding suffix.
    pub fn mnemonic(&self) -> &'static str {
        self.encoded.row.mnemonic
    }
}
