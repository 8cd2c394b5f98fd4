//! Gives an operation one name on every chip: CDNA 3's, else the newest RDNA one.

/// Whole names that follow no pattern.
const RENAMED: &[(&str, &str)] = &[
    ("export", "exp"),
    ("lds_direct_load", "ds_direct_load"),
    ("lds_param_load", "ds_param_load"),
    ("s_add_co_ci_u32", "s_addc_u32"),
    ("s_add_co_i32", "s_add_i32"),
    ("s_add_co_u32", "s_add_u32"),
    ("s_addk_co_i32", "s_addk_i32"),
    ("s_cls_i32", "s_flbit_i32"),
    ("s_cls_i32_i64", "s_flbit_i32_i64"),
    ("s_clz_i32_u32", "s_flbit_i32_b32"),
    ("s_clz_i32_u64", "s_flbit_i32_b64"),
    ("s_ctz_i32_b32", "s_ff1_i32_b32"),
    ("s_ctz_i32_b64", "s_ff1_i32_b64"),
    ("s_inst_prefetch", "s_set_inst_prefetch_distance"),
    ("s_sub_co_ci_u32", "s_subb_u32"),
    ("s_sub_co_i32", "s_sub_i32"),
    ("s_sub_co_u32", "s_sub_u32"),
    ("s_waitcnt_depctr", "s_wait_alu"),
    ("v_add_co_ci_u32", "v_addc_co_u32"),
    ("v_cls_i32", "v_ffbh_i32"),
    ("v_clz_i32_u32", "v_ffbh_u32"),
    ("v_ctz_i32_b32", "v_ffbl_b32"),
    ("v_cvt_floor_i32_f32", "v_cvt_flr_i32_f32"),
    ("v_cvt_nearest_i32_f32", "v_cvt_rpi_i32_f32"),
    ("v_fma_legacy_f32", "v_fma_dx9_zero_f32"),
    ("v_fmac_legacy_f32", "v_fmac_dx9_zero_f32"),
    ("v_mad_co_i64_i32", "v_mad_i64_i32"),
    ("v_mad_co_u64_u32", "v_mad_u64_u32"),
    ("v_mul_dx9_zero_f32", "v_mul_legacy_f32"),
    ("v_sub_co_ci_u32", "v_subb_co_u32"),
    ("v_subrev_co_ci_u32", "v_subbrev_co_u32"),
];

/// For the names with a prefix, a part and what replaces it. They apply in this order.
const RESPELT: &[(&str, &str, &str)] = &[
    ("v_", "_dual_", "_"),
    ("v_", "_nc_", "_"),
    ("v_", "dot2acc", "dot2c"),
    ("v_cvt_", "pk_norm", "pknorm"),
    ("v_cvt_", "pk_rtz", "pkrtz"),
    ("v_cmp", "_t_f", "_tru_f"),
    ("", "_num_", "_"),
    ("s_", "_not0", "n1"),
    ("s_", "_not1", "n2"),
    ("ds_", "_2addr", "2"),
    ("ds_", "_stride64", "st64"),
    ("ds_", "ds_load", "ds_read"),
    ("ds_", "cmpstore", "cmpst"),
    ("ds_", "storexchg", "wrxchg"),
    ("ds_", "ds_store", "ds_write"),
    ("", "_load_lds_", "_load_"),
    ("", "dword_addtid", "addtid_b32"),
    ("", "_d16_hi_format_x", "_format_d16_hi_x"),
    ("", "_d16_format_", "_format_d16_"),
];

pub(crate) fn name(mnemonic: &str) -> String {
    let suffixes = ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"];
    let bare = suffixes.iter().find_map(|suffix| mnemonic.strip_suffix(suffix)).unwrap_or(mnemonic);
    let respelt = RESPELT.iter().fold(bare.to_owned(), |name, (prefix, part, replacement)| {
        if name.starts_with(prefix) { name.replace(part, replacement) } else { name }
    });
    let renamed = RENAMED.iter().find(|pair| pair.0 == respelt).map(|pair| pair.1.to_owned());
    renamed
        .or_else(|| transfer(&respelt))
        .or_else(|| atomic(&respelt))
        .or_else(|| matrix(&respelt))
        .unwrap_or(respelt)
}

/// `global_load_d16_hi_u8` is `global_load_ubyte_d16_hi`.
fn transfer(name: &str) -> Option<String> {
    let (rest, data) = name.rsplit_once('_')?;
    let (verb, half) = rest.split_at(rest.find("_d16").unwrap_or(rest.len()));
    let size = match data {
        "b8" => "byte",
        "u8" => "ubyte",
        "i8" => "sbyte",
        "b16" => "short",
        "u16" => "ushort",
        "i16" => "sshort",
        "b32" => "dword",
        "b64" => "dwordx2",
        "b96" => "dwordx3",
        "b128" => "dwordx4",
        "b256" => "dwordx8",
        "b512" => "dwordx16",
        _ => return None,
    };
    (verb.ends_with("_load") || verb.ends_with("_store")).then(|| format!("{verb}_{size}{half}"))
}

/// `global_atomic_max_i64` is `global_atomic_smax_x2`.
fn atomic(name: &str) -> Option<String> {
    let (space, operation) = name.split_once("_atomic_").filter(|parts| parts.0 != "image")?;
    let operation = match operation {
        "fmin" | "fmax" | "fcmpswap" => format!("{}_f32", &operation[1..]),
        "fmin_x2" | "fmax_x2" | "fcmpswap_x2" => operation[1..].replace("x2", "f64"),
        "csub" | "csub_u32" => "sub_clamp_u32".into(),
        "sub_clamp_u32" | "cond_sub_u32" | "ordered_add_b64" => return None,
        _ => {
            let (verb, data) = operation.rsplit_once('_')?;
            let (sign, wide) = match data {
                "i32" | "i64" => ("s", data == "i64"),
                "u32" | "u64" | "b32" | "b64" => ("u", data.ends_with("64")),
                _ => return None,
            };
            let sign = if matches!(verb, "min" | "max") { sign } else { "" };
            format!("{sign}{verb}{}", if wide { "_x2" } else { "" })
        }
    };
    Some(format!("{space}_atomic_{operation}"))
}

/// CDNA 3 added the number of blocks: `v_mfma_f32_4x4x1f32` is `v_mfma_f32_4x4x1_16b_f32`.
fn matrix(name: &str) -> Option<String> {
    let (result, rest) = name.strip_prefix("v_mfma_")?.split_once('_')?;
    let (shape, input) = rest.split_at(rest.find(['f', 'b', 'i', '_'])?);
    let blocks = match (shape, input) {
        // The first bf16 forms, with half the depth, were dropped rather than renamed.
        (_, "bf16") => return None,
        _ if shape.is_empty() || input.starts_with('_') => return None,
        ("4x4x4", "f64") | ("16x16x1", _) | ("16x16x4", "f16" | "i8" | "bf16_1k") => "_4b",
        ("4x4x1" | "4x4x4", _) => "_16b",
        ("32x32x1" | "32x32x4", _) => "_2b",
        _ => "",
    };
    Some(format!("v_mfma_{result}_{shape}{blocks}_{}", input.trim_end_matches("_1k")))
}
