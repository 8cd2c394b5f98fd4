//! The text of immediates that pack several fields.

use crate::effects::packed_waits;
use crate::{Counter, Generation, HardwareRegister};

fn field(value: u32, low: u32, width: u32) -> u32 {
    value >> low & ((1 << width) - 1)
}

/// Writes `name(value)` for each (name, value, maximum) below its maximum, or else for all.
fn below_maximum(fields: &[(&str, u32, u32)]) -> String {
    let all = fields.iter().all(|(_, value, maximum)| value == maximum);
    let shown = fields.iter().filter(|(_, value, maximum)| all || value != maximum);
    shown.map(|(name, value, _)| format!("{name}({value})")).collect::<Vec<_>>().join(" ")
}

pub(crate) fn wait_counts(value: u32, generation: Generation) -> String {
    below_maximum(&packed_waits(value, generation).map(|(counter, count, maximum)| match counter {
        Counter::Load => ("vmcnt", count, maximum),
        Counter::Export => ("expcnt", count, maximum),
        _ => ("lgkmcnt", count, maximum),
    }))
}

pub(crate) fn dependencies(value: u32) -> String {
    const UNUSED: u32 = 0x60;
    const FIELDS: [(&str, u32, u32); 7] = [
        ("depctr_hold_cnt", 7, 1),
        ("depctr_sa_sdst", 0, 1),
        ("depctr_va_vdst", 12, 4),
        ("depctr_va_sdst", 9, 3),
        ("depctr_va_ssrc", 8, 1),
        ("depctr_va_vcc", 1, 1),
        ("depctr_vm_vsrc", 2, 3),
    ];
    if value & UNUSED != 0 {
        return format!("{value:#x}");
    }
    below_maximum(&FIELDS.map(|(name, low, bits)| (name, field(value, low, bits), (1 << bits) - 1)))
}

pub(crate) fn delay(value: u32) -> String {
    let dependency = |id| match id {
        1..=4 => format!("VALU_DEP_{id}"),
        5..=7 => format!("TRANS32_DEP_{}", id - 4),
        8 => "FMA_ACCUM_CYCLE_1".into(),
        9..=11 => format!("SALU_CYCLE_{}", id - 8),
        _ => "/* invalid instid value */".into(),
    };
    let skip = |count| match count {
        1 => "NEXT".into(),
        2..=5 => format!("SKIP_{}", count - 1),
        _ => "/* invalid instskip value */".to_owned(),
    };
    let (first, gap, second) = (field(value, 0, 4), field(value, 4, 3), field(value, 7, 4));
    let parts = [
        (first != 0).then(|| format!("instid0({})", dependency(first))),
        (gap != 0).then(|| format!("instskip({})", skip(gap))),
        (second != 0).then(|| format!("instid1({})", dependency(second))),
    ];
    let text = parts.into_iter().flatten().collect::<Vec<_>>().join(" | ");
    if text.is_empty() { "0".into() } else { text }
}

pub(crate) fn hardware_register(value: u32, names: &[String]) -> String {
    let HardwareRegister { id, offset, width } = HardwareRegister::from_bits(value as u16);
    let name = names.get(usize::from(id)).cloned().unwrap_or_else(|| id.to_string());
    match (offset, width) {
        (0, 32) => format!("hwreg({name})"),
        _ => format!("hwreg({name}, {offset}, {width})"),
    }
}

pub(crate) fn version(value: u32) -> String {
    let mut text = match field(value, 0, 8) {
        _ if field(value, 8, 5) != 0 => return format!("{value:#x}"),
        0 => "UC_VERSION_GFX7".into(),
        4 => "UC_VERSION_GFX10".into(),
        6 => "UC_VERSION_GFX11".into(),
        9 => "UC_VERSION_GFX12".into(),
        other => other.to_string(),
    };
    for (bit, name) in [(13, "W64"), (14, "W32"), (15, "MDP")] {
        if field(value, bit, 1) != 0 {
            let left = if text.contains('|') { format!("({text})") } else { text };
            text = format!("{left}|UC_VERSION_{name}_BIT");
        }
    }
    text
}

/// `count` lane numbers of `width` bits each, with commas.
pub(crate) fn lanes(value: u32, count: u32, width: u32) -> String {
    let lanes = (0..count).map(|lane| field(value, lane * width, width).to_string());
    lanes.collect::<Vec<_>>().join(",")
}

pub(crate) fn swizzle(value: u32) -> String {
    let (and, or, xor) = (field(value, 0, 5), field(value, 5, 5), field(value, 10, 5));
    let group = 32 - and;
    let pattern = match value {
        0 => return String::new(),
        0xe000.. => format!("FFT,{and}"),
        0xc000.. => format!("ROTATE,{},{or}", xor & 1),
        0x8100.. => return format!("offset:{value}"),
        0x8000.. => format!("QUAD_PERM,{}", lanes(value, 4, 2)),
        _ if and == 31 && or == 0 && xor.is_power_of_two() => format!("SWAP,{xor}"),
        _ if and == 31 && or == 0 && xor > 0 && (xor + 1).is_power_of_two() => {
            format!("REVERSE,{}", xor + 1)
        }
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
            format!("BROADCAST,{group},{or}")
        }
        _ => {
            let (from_zero, from_one) = (or ^ xor, (and | or) ^ xor);
            let letter = |bit: u32| (from_zero >> bit & 1) * 2 + (from_one >> bit & 1);
            let mask: String =
                (0..5).rev().map(|bit| ['0', 'p', 'i', '1'][letter(bit) as usize]).collect();
            format!("BITMASK_PERM,\"{mask}\"")
        }
    };
    format!("offset:swizzle({pattern})")
}
