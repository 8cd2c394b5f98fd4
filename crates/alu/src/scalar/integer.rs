//! What the scalar integer instructions compute.

use super::{Definition, Input, NewExec, Outcome, Value, scalar, tested};

pub fn define(name: &str) -> Option<Definition> {
    let (stem, suffix) = name.rsplit_once('_')?;
    arithmetic(name).or_else(|| match suffix {
        "b32" => words::bitwise(stem).or_else(|| words::masking(stem)),
        "b64" => pairs::bitwise(stem).or_else(|| pairs::masking(stem)),
        "u32" => unsigned_words::ordered(stem),
        "i32" => signed_words::ordered(stem),
        _ => None,
    })
}

fn arithmetic(name: &str) -> Option<Definition> {
    Some(match name {
        "add_u32" => scalar!(|a: u32, b: u32| a.overflowing_add(b)),
        "sub_u32" => scalar!(|a: u32, b: u32| a.overflowing_sub(b)),
        "add_i32" => scalar!(|a: i32, b: i32| a.overflowing_add(b)),
        "sub_i32" => scalar!(|a: i32, b: i32| a.overflowing_sub(b)),
        "addc_u32" => scalar!(|a: u32, b: u32, scc| a.carrying_add(b, scc)),
        "subb_u32" => scalar!(|a: u32, b: u32, scc| a.borrowing_sub(b, scc)),
        "add_nc_u64" => scalar!(|a: u64, b: u64| a.wrapping_add(b)),
        "sub_nc_u64" => scalar!(|a: u64, b: u64| a.wrapping_sub(b)),
        "mul_u64" => scalar!(|a: u64, b: u64| a.wrapping_mul(b)),
        "mul_i32" => scalar!(|a: i32, b: i32| a.wrapping_mul(b)),
        "mul_hi_u32" => scalar!(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        "mul_hi_i32" => scalar!(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "lshl1_add_u32" => scalar!(|a: u32, b: u32| shift_and_add(a, 1, b)),
        "lshl2_add_u32" => scalar!(|a: u32, b: u32| shift_and_add(a, 2, b)),
        "lshl3_add_u32" => scalar!(|a: u32, b: u32| shift_and_add(a, 3, b)),
        "lshl4_add_u32" => scalar!(|a: u32, b: u32| shift_and_add(a, 4, b)),
        "abs_i32" => scalar!(|a: i32| tested(a.wrapping_abs())),
        "absdiff_i32" => scalar!(|a: i32, b: i32| tested(a.wrapping_sub(b).wrapping_abs())),
        "ashr_i32" => scalar!(|a: i32, b: u32| tested(a.wrapping_shr(b))),
        "ashr_i64" => scalar!(|a: i64, b: u32| tested(a.wrapping_shr(b))),
        "sext_i32_i8" => scalar!(|a: u32| i32::from(a as i8)),
        "sext_i32_i16" => scalar!(|a: u32| i32::from(a as i16)),

        "bfe_u32" => {
            scalar!(|a: u32, b: u32| tested(field(a.wrapping_shr(b).into(), b, false) as u32))
        }
        "bfe_i32" => {
            scalar!(|a: i32, b: u32| tested(field(a.wrapping_shr(b).into(), b, true) as u32))
        }
        "bfe_u64" => scalar!(|a: u64, b: u32| tested(field(a.wrapping_shr(b) as i64, b, false))),
        "bfe_i64" => scalar!(|a: i64, b: u32| tested(field(a.wrapping_shr(b), b, true))),
        "flbit_i32" => scalar!(|a: i32| position((a ^ a >> 31).leading_zeros(), 32)),
        "flbit_i32_i64" => scalar!(|a: i64| position((a ^ a >> 63).leading_zeros(), 64)),
        "bitreplicate_b64_b32" => {
            scalar!(|a: u32| (0..32)
                .map(|bit| (u64::from(a >> bit & 1) * 3) << (2 * bit))
                .sum::<u64>())
        }
        "pack_ll_b32_b16" => scalar!(|a: u32, b: u32| a & 0xffff | b << 16),
        "pack_lh_b32_b16" => scalar!(|a: u32, b: u32| a & 0xffff | b & !0xffff),
        "pack_hl_b32_b16" => scalar!(|a: u32, b: u32| a >> 16 | b << 16),
        "pack_hh_b32_b16" => scalar!(|a: u32, b: u32| a >> 16 | b & !0xffff),
        "cmp_eq_u64" => scalar!(|a: u64, b: u64| a == b),
        "cmp_lg_u64" => scalar!(|a: u64, b: u64| a != b),

        "movk_i32" => scalar!(|a: i32| a).of(Input::Immediate, Input::Zero),
        "cmovk_i32" => scalar!(|a: i32, b: i32, scc| if scc { a } else { b })
            .of(Input::Immediate, Input::Destination),
        "addk_i32" => arithmetic("add_i32")?.of(Input::Destination, Input::Immediate),
        "mulk_i32" => arithmetic("mul_i32")?.of(Input::Destination, Input::Immediate),
        _ => return None,
    })
}

fn shift_and_add(value: u32, count: u32, addend: u32) -> (u32, bool) {
    let sum = (u64::from(value) << count) + u64::from(addend);
    (sum as u32, sum >> 32 != 0)
}

/// The low bits of `value`, as many as `s_bfe_*`'s second source says.
fn field(value: i64, control: u32, is_signed: bool) -> i64 {
    let unused = 64u32.saturating_sub(control >> 16 & 0x7f);
    let top = value.unbounded_shl(unused);
    if is_signed { top.unbounded_shr(unused) } else { (top as u64).unbounded_shr(unused) as i64 }
}

/// The position of a bit, or -1 if the search ran off the value.
fn position(zeros: u32, width: u32) -> u32 {
    if zeros == width { u32::MAX } else { zeros }
}

/// Calls `bit` with the number of each group of four lanes that has a lane set, and sums the results.
fn quads(lanes: u64, bit: fn(u32) -> u64) -> u64 {
    (0..16).filter(|quad| lanes >> (4 * quad) & 15 != 0).map(bit).sum()
}

/// The comparisons, minimum and maximum of one type.
macro_rules! ordered {
    ($module:ident, $type:ty) => {
        mod $module {
            use super::{Definition, Input, Outcome, Value, scalar};

            pub fn ordered(stem: &str) -> Option<Definition> {
                Some(match stem {
                    "min" => scalar!(|a: $type, b: $type| (a.min(b), a < b)),
                    "max" => scalar!(|a: $type, b: $type| (a.max(b), a >= b)),
                    "cmp_eq" => scalar!(|a: $type, b: $type| a == b),
                    "cmp_lg" => scalar!(|a: $type, b: $type| a != b),
                    "cmp_lt" => scalar!(|a: $type, b: $type| a < b),
                    "cmp_le" => scalar!(|a: $type, b: $type| a <= b),
                    "cmp_gt" => scalar!(|a: $type, b: $type| a > b),
                    "cmp_ge" => scalar!(|a: $type, b: $type| a >= b),
                    _ => ordered(&format!("cmp_{}", stem.strip_prefix("cmpk_")?))?
                        .of(Input::Source(0), Input::Immediate),
                })
            }
        }
    };
}

ordered!(unsigned_words, u32);
ordered!(signed_words, i32);

/// The instructions that come in a `b32` and a `b64` form.
macro_rules! bitwise {
    ($module:ident, $type:ty) => {
        mod $module {
            use super::{
                Definition, Input, NewExec, Outcome, Value, position, quads, scalar, tested,
            };

            type Bits = $type;
            const ONE: Bits = 1;

            pub fn bitwise(stem: &str) -> Option<Definition> {
                Some(match stem {
                    "mov" => scalar!(|a: Bits| a),
                    "cselect" => scalar!(|a: Bits, b: Bits, scc| if scc { a } else { b }),
                    "cmov" => bitwise("cselect")?.of(Input::Source(0), Input::Destination),
                    "not" => scalar!(|a: Bits| tested(!a)),
                    "and" => scalar!(|a: Bits, b: Bits| tested(a & b)),
                    "or" => scalar!(|a: Bits, b: Bits| tested(a | b)),
                    "xor" => scalar!(|a: Bits, b: Bits| tested(a ^ b)),
                    "andn2" => scalar!(|a: Bits, b: Bits| tested(a & !b)),
                    "orn2" => scalar!(|a: Bits, b: Bits| tested(a | !b)),
                    "nand" => scalar!(|a: Bits, b: Bits| tested(!(a & b))),
                    "nor" => scalar!(|a: Bits, b: Bits| tested(!(a | b))),
                    "xnor" => scalar!(|a: Bits, b: Bits| tested(!(a ^ b))),
                    "lshl" => scalar!(|a: Bits, b: u32| tested(a.wrapping_shl(b))),
                    "lshr" => scalar!(|a: Bits, b: u32| tested(a.wrapping_shr(b))),
                    "bfm" => scalar!(|a: u32, b: u32| (ONE.wrapping_shl(a) - 1).wrapping_shl(b)),
                    "brev" => scalar!(|a: Bits| a.reverse_bits()),
                    "bcnt0_i32" => scalar!(|a: Bits| tested(a.count_zeros())),
                    "bcnt1_i32" => scalar!(|a: Bits| tested(a.count_ones())),
                    "ff0_i32" => scalar!(|a: Bits| position(a.trailing_ones(), Bits::BITS)),
                    "ff1_i32" => scalar!(|a: Bits| position(a.trailing_zeros(), Bits::BITS)),
                    "flbit_i32" => scalar!(|a: Bits| position(a.leading_zeros(), Bits::BITS)),
                    "bitcmp0" => scalar!(|a: Bits, b: u32| a.wrapping_shr(b) & 1 == 0),
                    "bitcmp1" => scalar!(|a: Bits, b: u32| a.wrapping_shr(b) & 1 != 0),
                    "bitset0" => scalar!(|a: Bits, b: u32| a & !ONE.wrapping_shl(b))
                        .of(Input::Destination, Input::Source(0)),
                    "bitset1" => scalar!(|a: Bits, b: u32| a | ONE.wrapping_shl(b))
                        .of(Input::Destination, Input::Source(0)),
                    "wqm" => {
                        scalar!(|a: Bits| tested(quads(a as _, |quad| 15 << (4 * quad)) as Bits))
                    }
                    "quadmask" => {
                        scalar!(|a: Bits| tested(quads(a as _, |quad| 1 << quad) as Bits))
                    }
                    _ => return None,
                })
            }

            /// The instructions that combine a source with EXEC, and write EXEC.
            pub fn masking(stem: &str) -> Option<Definition> {
                let saving = match stem {
                    "and_saveexec" => {
                        scalar!(|a: Bits, old: Bits| NewExec { exec: a & old, result: old })
                    }
                    "or_saveexec" => {
                        scalar!(|a: Bits, old: Bits| NewExec { exec: a | old, result: old })
                    }
                    "xor_saveexec" => {
                        scalar!(|a: Bits, old: Bits| NewExec { exec: a ^ old, result: old })
                    }
                    "andn1_saveexec" => {
                        scalar!(|a: Bits, old: Bits| NewExec { exec: !a & old, result: old })
                    }
                    "andn2_saveexec" => {
                        scalar!(|a: Bits, old: Bits| NewExec { exec: a & !old, result: old })
                    }
                    "orn1_saveexec" => {
                        scalar!(|a: Bits, old: Bits| NewExec { exec: !a | old, result: old })
                    }
                    "orn2_saveexec" => {
                        scalar!(|a: Bits, old: Bits| NewExec { exec: a | !old, result: old })
                    }
                    "nand_saveexec" => {
                        scalar!(|a: Bits, old: Bits| NewExec { exec: !(a & old), result: old })
                    }
                    "nor_saveexec" => {
                        scalar!(|a: Bits, old: Bits| NewExec { exec: !(a | old), result: old })
                    }
                    "xnor_saveexec" => {
                        scalar!(|a: Bits, old: Bits| NewExec { exec: !(a ^ old), result: old })
                    }
                    "andn1_wrexec" => {
                        scalar!(|a: Bits, old: Bits| NewExec { exec: !a & old, result: !a & old })
                    }
                    "andn2_wrexec" => {
                        scalar!(|a: Bits, old: Bits| NewExec { exec: a & !old, result: a & !old })
                    }
                    _ => return None,
                };
                Some(saving.of(Input::Source(0), Input::Exec))
            }
        }
    };
}

bitwise!(words, u32);
bitwise!(pairs, u64);
