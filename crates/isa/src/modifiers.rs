//! The modifiers of vector ALU instructions.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    pub clamp: bool,
    pub output_scale: OutputScale,
    /// Bits 0 to 2 select the high half of each source, and bit 3 that of the destination, however
    /// many sources there are. Registers spelt `v1.h` set these bits too. In a packed instruction,
    /// bits 0 to 2 choose the halves that make the low result.
    pub op_sel: u8,
    /// In a packed instruction, the halves that make the high result.
    pub op_sel_hi: u8,
    pub dpp: Option<Dpp>,
    pub sdwa: Option<Sdwa>,
    pub matrix: Matrix,
    /// The truth table of `v_bitop3_*`.
    pub truth_table: u8,
    /// The `byte_sel` of gfx12's 8-bit float conversions.
    pub byte_sel: u8,
}

/// What a floating-point result is multiplied by (`omod`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutputScale {
    #[default]
    One,
    Two,
    Four,
    Half,
}

/// Which lane's value of the first source each lane reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    pub control: DppControl,
    /// 0xf for `Permute8`.
    pub row_mask: u8,
    /// 0xf for `Permute8`.
    pub bank_mask: u8,
    /// A lane with no valid source reads zero, instead of being disabled.
    pub bound_ctrl: bool,
    pub fetch_inactive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DppControl {
    QuadPermute([u8; 4]),
    /// `dpp8`: the source within each group of eight lanes.
    Permute8([u8; 8]),
    RowShiftLeft(u8),
    RowShiftRight(u8),
    RowRotateRight(u8),
    WaveShiftLeft,
    WaveRotateLeft,
    WaveShiftRight,
    WaveRotateRight,
    RowMirror,
    RowHalfMirror,
    RowBroadcast15,
    RowBroadcast31,
    /// `row_share`, and CDNA's `row_newbcast`: every lane of a row reads this lane of it.
    RowShare(u8),
    RowXorMask(u8),
}

/// Which parts of its registers an instruction uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    pub src: [Select; 2],
    /// `Dword` for a comparison.
    pub dst: Select,
    pub unused: Unused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Select {
    Byte(u8),
    Word(u8),
    Dword,
}

/// What becomes of the destination's bits outside the selected part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    Pad,
    SignExtend,
    Preserve,
}

/// The fields of matrix instructions, as AMD's manuals name them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Matrix {
    /// The size of A's broadcast; A's format in `*_f8f6f4`.
    pub cbsz: u8,
    pub abid: u8,
    /// B's lane pattern; B's format in `*_f8f6f4`; from gfx942 on, the `neg` bits of the f64 forms.
    pub blgp: u8,
    /// Which part of the index register a `v_swmmac_*` uses.
    pub index_key: u8,
}
