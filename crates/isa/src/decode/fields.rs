//! Gives meaning to the fields that are not registers.

use crate::table::Spelling;
use crate::{Dpp, DppControl, Encoding, Instruction, OutputScale, Sdwa, Select, Unused};

/// Stores the value of the field called `name`. `None` if that value is reserved.
pub(super) fn store(to: &mut Instruction, name: &str, value: u32, how: &Spelling) -> Option<()> {
    let (modifiers, memory) = (&mut to.modifiers, &mut to.memory);
    let (flag, byte) = (value != 0, value as u8);
    match name {
        "imm" => to.immediate = value as u16,
        // A source that names no register: a message, or an indexing mode.
        "src0" | "src1" => to.immediate = value as u16,
        "offset" | "offset0" => memory.offset = how.number(value),
        "offset1" => memory.offset1 = byte,
        "offen" => memory.offen = flag,
        "idxen" => memory.idxen = flag,
        "lds" => memory.lds = flag,
        "gds" => memory.gds = flag,
        "tfe" => memory.tfe = flag,
        "format" => memory.format = byte,
        "glc" => memory.glc = flag,
        "slc" => memory.slc = flag,
        "dlc" => memory.dlc = flag,
        "scc" => memory.scc = flag,
        "policy" => (memory.temporal_hint, memory.scope) = (byte & 7, byte >> 3),
        "scalar_policy" => (memory.temporal_hint, memory.scope) = (byte >> 2, byte & 3),
        "clamp" => modifiers.clamp = flag,
        "omod" => {
            use OutputScale::{Four, Half, One, Two};
            modifiers.output_scale = [One, Two, Four, Half][value as usize];
        }
        "op_sel" => modifiers.op_sel |= byte,
        "swap_fi" => modifiers.op_sel |= byte,
        "swap_bound_ctrl" => modifiers.op_sel |= byte << 1,
        "bitop3" => modifiers.truth_table = byte,
        "byte_sel" | "dst_byte_sel" => modifiers.byte_sel = byte,
        "cbsz" => modifiers.matrix.cbsz = byte,
        "abid" => modifiers.matrix.abid = byte,
        "blgp" => modifiers.matrix.blgp = byte,
        "index_key" => modifiers.matrix.index_key = byte,
        "neg_lo" | "neg_hi" => {
            for (index, source) in to.src.iter_mut().flatten().enumerate() {
                let sign = if name == "neg_lo" { &mut source.neg } else { &mut source.abs };
                *sign = value >> index & 1 != 0;
            }
        }
        "dpp" => modifiers.dpp = Some(unmasked(dpp_control(value)?)),
        "dpp8" => {
            let lanes = std::array::from_fn(|lane| (value >> (3 * lane) & 7) as u8);
            modifiers.dpp = Some(unmasked(DppControl::Permute8(lanes)));
        }
        "row_mask" => modifiers.dpp.as_mut()?.row_mask = byte,
        "bank_mask" => modifiers.dpp.as_mut()?.bank_mask = byte,
        "bound_ctrl" => modifiers.dpp.as_mut()?.bound_ctrl = flag,
        "fi" => {
            let dpp = modifiers.dpp.as_mut()?;
            let is_permute8 = matches!(dpp.control, DppControl::Permute8(_));
            dpp.fetch_inactive = if is_permute8 { value == 2 } else { flag };
        }
        "dst_sel" => modifiers.sdwa.get_or_insert(WHOLE).dst = select(byte),
        "src0_sel" => modifiers.sdwa.get_or_insert(WHOLE).src[0] = select(byte),
        "src1_sel" => modifiers.sdwa.get_or_insert(WHOLE).src[1] = select(byte),
        "dst_unused" => {
            let unused = [Unused::Pad, Unused::SignExtend, Unused::Preserve];
            modifiers.sdwa.get_or_insert(WHOLE).unused = *unused.get(value as usize)?;
        }
        // The rest, most of them for graphics, matter only to the text.
        _ => {}
    }
    Some(())
}

/// Stores the half selections that the hardware obeys even where LLVM's text leaves them out.
pub(super) fn store_unspelled(to: &mut Instruction) {
    let encoded = &to.encoded;
    let raw = |name| encoded.row.format.field(name).map_or(0, |f| f.bits.get(&encoded.words) as u8);
    if to.encoding == Encoding::Vop3p {
        to.modifiers.op_sel_hi = raw("op_sel_hi");
    }
    let has_halves = to.op.name().contains("16") && to.carry.is_none();
    if to.encoding == Encoding::Vop3 && encoded.generation >= crate::Generation::Gfx11 && has_halves
    {
        to.modifiers.op_sel = raw("op_sel");
    }
}

const WHOLE: Sdwa = Sdwa { src: [Select::Dword; 2], dst: Select::Dword, unused: Unused::Pad };

fn select(value: u8) -> Select {
    match value {
        0..4 => Select::Byte(value),
        4..6 => Select::Word(value - 4),
        _ => Select::Dword,
    }
}

fn unmasked(control: DppControl) -> Dpp {
    Dpp { control, row_mask: 15, bank_mask: 15, bound_ctrl: false, fetch_inactive: false }
}

fn dpp_control(value: u32) -> Option<DppControl> {
    let low = value as u8 & 15;
    Some(match value {
        0..=0xff => DppControl::QuadPermute([0, 2, 4, 6].map(|shift| value as u8 >> shift & 3)),
        0x101..=0x10f => DppControl::RowShiftLeft(low),
        0x111..=0x11f => DppControl::RowShiftRight(low),
        0x121..=0x12f => DppControl::RowRotateRight(low),
        0x130 => DppControl::WaveShiftLeft,
        0x134 => DppControl::WaveRotateLeft,
        0x138 => DppControl::WaveShiftRight,
        0x13c => DppControl::WaveRotateRight,
        0x140 => DppControl::RowMirror,
        0x141 => DppControl::RowHalfMirror,
        0x142 => DppControl::RowBroadcast15,
        0x143 => DppControl::RowBroadcast31,
        0x150..=0x15f => DppControl::RowShare(low),
        0x160..=0x16f => DppControl::RowXorMask(low),
        _ => return None,
    })
}
